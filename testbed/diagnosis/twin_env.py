"""The env of twin runs. Its observations and rewards ignore the actions.

Two runs with one seed therefore get exactly the same data, unless a `Change` alters some of it.
"""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from .fingerprints import Fingerprints
from .probe import framed, plain
from .probe_env import ProbeEnv, ProbeEnvs, StepResult, StopRun
from .spaces import Spaces

# Only the names of this probe are used. The first half of its situations mostly pay, and the
# second half mostly cost, so that a critic soon gives them different values.
TWIN_PROBE = framed("twin-runs", "", {f"situation {number}": plain(0) for number in range(4)}, {})
_SITUATIONS = list(TWIN_PROBE.situations)
_OPPOSITE = dict(zip(_SITUATIONS, reversed(_SITUATIONS), strict=True))
_SMALL, LARGE = 0.375, 3  # Sums of these are exact in floating point.
_REWARDS = 1, 1, 1, -1, _SMALL, -_SMALL
_SHORTEST_EPISODE, _ENDING_CHANCE = 3, 0.3


class TwinStep(NamedTuple):
    situation: str
    reward: float
    terminated: bool
    truncated: bool
    next_start: str


def _other_observation(step: TwinStep) -> TwinStep:
    return step._replace(situation=_OPPOSITE[step.situation])


def _opposite_reward(step: TwinStep) -> TwinStep:
    return step._replace(reward=-step.reward)


def _is_ordinary(step: TwinStep) -> bool:
    return step.situation == _SITUATIONS[0] and not (step.terminated or step.truncated)


# For each datum, the steps that have it, and how it is changed.
_CHANGES: dict[str, tuple[Callable[[TwinStep], bool], Callable[[TwinStep], TwinStep]]] = {
    "ordinary reward": (_is_ordinary, _opposite_reward),
    "last reward": (lambda step: step.terminated, _opposite_reward),
    "small reward": (lambda step: abs(step.reward) < 1, _opposite_reward),
    "large reward": (
        lambda step: abs(step.reward) == 1,
        lambda step: step._replace(reward=LARGE * step.reward),
    ),
    "any reward": (
        lambda step: True,
        lambda step: step._replace(reward=-LARGE if step.reward > 0 else LARGE),
    ),
    "terminal observation": (lambda step: step.terminated, _other_observation),
    "truncated observation": (lambda step: step.truncated, _other_observation),
    "next observation": (
        lambda step: True,
        lambda step: _other_observation(step)._replace(next_start=_OPPOSITE[step.next_start]),
    ),
    "truncated flag": (
        lambda step: step.truncated,
        lambda step: step._replace(terminated=True, truncated=False),
    ),
}


class Change(NamedTuple):
    """What the second of two twin runs changes.

    Attributes:
        datum: A key of `_CHANGES`, or "reset reward", "timing of rewards" or "gamma". If it is
            empty, nothing is changed.
        period: With `phase`, it confines the change to turns where `turn % period == phase`.
    """

    datum: str = ""
    period: int = 1
    phase: int = 0


class Scenario(NamedTuple):
    """Something that happens at one turn in both of two twin runs. A change is made only there.

    Attributes:
        event: "goes on" or "terminates" says how that step ends, and it pays 0. With "never ends",
            no episode ends from that turn on, and the change is made at each later turn too.
            With "time limit", every episode is truncated after `turn` steps, and ends no sooner.
    """

    event: str = ""
    turn: int = 0


NO_CHANGE, NO_SCENARIO = Change(), Scenario()


class TwinEnvs(ProbeEnvs):
    """Makes the envs of one twin run.

    Attributes:
        changes: How many steps have been changed.
    """

    def __init__(
        self, spaces: Spaces, seed: int, change: Change, scenario: Scenario, prints: Fingerprints
    ) -> None:
        super().__init__(TWIN_PROBE, spaces, seed)
        self.change, self.scenario, self.fingerprints = change, scenario, prints
        self.changes = 0

    def single(self) -> gym.Env[Any, Any]:
        return TwinEnv(self)


class TwinEnv(ProbeEnv):
    _record: TwinEnvs

    def __init__(self, record: TwinEnvs) -> None:
        super().__init__(record)
        self._data = random.Random(f"twin {self._stream}")  # No seed of the learner's resets it.
        self._rewards_held_back = 0.0

    def reset_step(self, action: Any) -> float:
        super().reset_step(action)
        is_changed = self._record.change.datum == "reset reward"
        self._record.changes += is_changed
        return LARGE if is_changed else 0

    def _take_turn(self) -> None:
        super()._take_turn()
        self._record.fingerprints.begin_turn(self._turns)

    def _first_situation(self, seed: int | None) -> str:
        event, turn = self._record.scenario
        if event == "never ends" and self._turns >= turn:
            raise StopRun  # The learner's own loop has ended the episode.
        return self._next_start or _SITUATIONS[0]

    def _result_of(self, shares: list[float]) -> StepResult:
        step = self._changed(self._in_scenario(self._drawn_step()))
        self._next_start = step.next_start
        self._record.fingerprints.add_step(shares, step.terminated or step.truncated)
        return StepResult(step.situation, step.reward, step.terminated, step.truncated)

    def _drawn_step(self) -> TwinStep:
        data = self._data
        sign = 1 if _SITUATIONS.index(self._situation) < len(_SITUATIONS) / 2 else -1
        ends = data.random() < _ENDING_CHANCE and len(self._episode) + 1 >= _SHORTEST_EPISODE
        is_time_limit = data.random() < 0.5 and self._record.has_time_limits
        following, next_start = data.choices(_SITUATIONS, k=2)
        reward = sign * data.choice(_REWARDS)
        terminated, truncated = ends and not is_time_limit, ends and is_time_limit
        return TwinStep(following, reward, terminated, truncated, next_start)

    def _in_scenario(self, step: TwinStep) -> TwinStep:
        event, turn = self._record.scenario
        if event == "time limit":
            return step._replace(terminated=False, truncated=len(self._episode) + 1 == turn)
        if event and self._turns == turn:
            return step._replace(reward=0, terminated=event == "terminates", truncated=False)
        # An ending at the turn before would make that turn one that only resets.
        if (event and self._turns == turn - 1) or (event == "never ends" and self._turns > turn):
            return step._replace(terminated=False, truncated=False)
        return step

    def _changed(self, step: TwinStep) -> TwinStep:
        datum, period, phase = self._record.change
        event, turn = self._record.scenario
        if datum == "timing of rewards":  # Each episode's total is paid at its last step.
            self._record.changes += 1
            total = self._rewards_held_back + step.reward
            self._rewards_held_back = 0 if step.terminated or step.truncated else total
            return step._replace(reward=total - self._rewards_held_back)
        is_due = self._turns >= turn if event == "never ends" else self._turns == turn
        is_due |= event in ("", "time limit")
        if datum in _CHANGES and is_due and self._turns % period == phase:
            has_datum, change = _CHANGES[datum]
            if has_datum(step):
                self._record.changes += 1
                return change(step)
        return step
