"""All that a learner saw and did in one run, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints
from .probe_env import Clock, ProbeEnvs

LONGEST_ROLLOUT = 256  # The edge of a longer one comes too seldom for anything to be learned there.
_FIRST_VISITS = 40


@dataclass(frozen=True)
class Experience:
    """An entry for each step, with the envs one after another.

    Attributes:
        state: The situation.
        obs: The number of its observation.
        share: The action, from 0 to 1.
        action: The move that it led to. For a discrete action that is the same.
        shown: The observation that the step returned.
        progress: How far through its env's steps it came, from 0 to 1.
    """

    state: Ints
    obs: Ints
    share: Floats
    action: Ints
    reward: Floats
    shown: Ints
    terminated: Bools
    truncated: Bools
    progress: Floats

    @classmethod
    def of(cls, envs: ProbeEnvs) -> "Experience":
        records = [record for record in envs.records if record]
        if not records:
            raise ValueError("the training function took no step in an env from make_env")
        state, *rest = (
            np.array(column)
            for column in zip(*(row for one in records for row in one), strict=True)
        )
        looks = np.array([envs.probe.look_of(name) for name in envs.probe.names])
        progress = np.concatenate([np.linspace(0, 1, len(record)) for record in records])
        share, action, reward, shown, terminated, truncated = rest
        return cls(
            state, looks[state], share, action, reward, shown, terminated, truncated, progress
        )

    @cached_property
    def ended(self) -> Bools:
        return self.terminated | self.truncated

    @cached_property
    def first(self) -> Bools:
        """Whether each step began an episode."""
        return np.roll(self.ended, 1)

    def shares(self, state: int, since: float = 0) -> Array:
        """The actions taken in a situation, from this share of the way through training on."""
        return np.compress((self.state == state) & (self.progress >= since), self.share)

    def late_share(self, state: int) -> float:
        late = self.shares(state, 0.75)
        return float(late.mean()) if len(late) else 0.5

    def hardly_tried(self, state: int, action: int) -> bool:
        """Whether an action was all but never taken, not even at the start."""
        visits = self.state == state
        in_order = self.share[visits][np.argsort(self.progress[visits], kind="stable")]
        taken = abs(in_order - action) < 0.5
        return (
            len(taken) > _FIRST_VISITS and taken[:_FIRST_VISITS].sum() <= 1 and taken.mean() < 0.005
        )


def rollout_length(clocks: list[Clock]) -> int | None:
    """The steps between updates, which show as regular pauses between calls of `step`."""
    pauses = np.diff(max(clocks, key=lambda clock: clock.steps).times)
    for length in range(4, min(LONGEST_ROLLOUT, len(pauses) // 2) + 1):
        at_edges = pauses[length - 1 :: length]
        if np.quantile(at_edges, 0.25, method="lower") > 2.5 * np.median(pauses):
            return length
    return None
