"""What a probe is: a tiny game, and the checks that a learner trained on it must pass."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Floats

# An episode opens and closes with a step at which nothing is at stake. A fault at either end of an
# episode then costs both actions the same, and shows only in the probe that is built for it.
OPENING, CLOSING = "opening", "closing"
_SWEEPS = 200


class Move(NamedTuple):
    """What an action does.

    Attributes:
        reward: What it pays.
        to: The situations that may follow, all equally likely. With none, the episode terminates.
        cut: Whether a time limit ends the episode after this step.
        shows: The situation whose observation is the final one, if the episode terminates.
        then: Where the next episode starts. A sound learner is blind to that, so it brings out
            value that leaks from one episode into another.
    """

    reward: float
    to: tuple[str, ...] = (CLOSING,)
    cut: bool = False
    shows: str = CLOSING
    then: str | None = None


class Situation(NamedTuple):
    """A state of a probe.

    Attributes:
        moves: One for each of the two actions.
        weight: How often the opening leads here.
        looks: The name of its observation, if that is not its own name.
        is_dim: Whether all the numbers of its observation are fractions.
        between: Two situations whose observations its own lies halfway between, in a Box.
        only: The one action that its mask allows, if it does not allow both.
        at_step: If set, it comes at this step of each rollout, counted from 1, and at no other.
        on_reset: What each action is paid by a step that only resets the env, after an episode
            whose final observation was this one.
        target: For a continuous action, the best as a share of the range. Reward falls off from it.
        after: What a policy is shown before it is reset and asked about this situation.
    """

    moves: tuple[Move, Move]
    weight: int = 1
    looks: str | None = None
    is_dim: bool = False
    between: tuple[str, ...] = ()
    only: int | None = None
    at_step: int | None = None
    on_reset: tuple[float, float] = (0, 0)
    target: float | None = None
    after: tuple[str, ...] = ()

    def mirrored(self) -> "Situation":
        return self._replace(
            moves=self.moves[::-1],
            on_reset=self.on_reset[::-1],
            only=None if self.only is None else 1 - self.only,
            target=None if self.target is None else 1 - self.target,
        )


class Check(NamedTuple):
    """Something that a sound learner gets right. Those of a critic are named "values ...".

    Attributes:
        kinds: The kinds of fault that it tests for. With none it is a hint, which cannot fail and
            only helps to tell one cause from another.
        where: Begins a sentence about its situations, as in "Just before a time limit".
        measure: The name of the function in `measures.py` that takes its readings.
        situations: What is measured. For values these come in pairs, whose difference is taken, so
            that what follows both, and any entropy bonus, cancels.
        control: A check that must be right in the same run for this one to count.
        patient: Whether a sound learner may need longer for it than for the simplest probes.
        optional: Whether it may stay undecided in a learner that passes.
    """

    kinds: tuple[str, ...]
    where: str
    measure: str
    situations: tuple[str, ...]
    control: str | None = None
    patient: bool = False
    optional: bool = False


def is_of_values(check_name: str) -> bool:
    return check_name.startswith("values")


@dataclass(frozen=True)
class Probe:
    """A game with two actions. `framed` makes one.

    Attributes:
        asks: The question that it puts to the learner, for the report.
        starts: Where episodes start, all equally likely.
        bounds: The lowest and highest of each dimension of a continuous action.
        rollout: The length of the rollouts to whose steps its situations are tied.
        cut_chance: That the time limit does strike after a move that has one.
        stretches: Whether an episode may repeat it, for a script that plays few episodes.
    """

    name: str
    asks: str
    situations: dict[str, Situation]
    checks: dict[str, Check]
    starts: tuple[str, ...] = (OPENING,)
    bounds: tuple[tuple[float, float], ...] = ((-1, 1),)
    rollout: int | None = None
    cut_chance: float = 1
    stretches: bool = True

    @property
    def looks(self) -> list[str]:
        """The names of its observations."""
        return list(dict.fromkeys(map(self.look_of, self.situations)))

    def look_of(self, name: str) -> str:
        return self.situations[name].looks or name

    def mirrored(self) -> Self:
        """With the two actions swapped."""
        return replace(self, situations={n: one.mirrored() for n, one in self.situations.items()})

    def without_values(self) -> "Probe":
        """For a learner that shows no critic, which then has less to learn."""
        checks = {name: one for name, one in self.checks.items() if not is_of_values(name)}
        valued = {one for n in self.checks.keys() - checks for one in self.checks[n].situations}
        entries = {name for name, one in self.situations.items() if one.weight or one.at_step}
        asked = {name for check in checks.values() for name in check.situations}
        kept = self.reached_from((entries - valued) | asked, across_episodes=True)
        situations = {name: one for name, one in self.situations.items() if name in kept}
        starts = tuple(name for name in self.starts if name in {*kept, OPENING})
        return replace(self, situations=_with_frame(situations), checks=checks, starts=starts)

    def reached_from(self, names: Iterable[str], across_episodes: bool = False) -> set[str]:
        reached, waiting = set[str](), set(names)
        while waiting:
            reached.add(name := waiting.pop())
            for move in self.situations[name].moves:
                others = [move.shows, move.then or CLOSING] if across_episodes else []
                waiting |= {*move.to, *others} - reached
        return reached

    def action_values(self, gamma: float) -> dict[str, Floats]:
        """Those of best play. No time limit is applied, as a sound critic looks past one."""
        names = list(self.situations)
        rewards, chances = np.zeros((len(names), 2)), np.zeros((len(names), 2, len(names)))
        for state, situation in enumerate(self.situations.values()):
            for action, move in enumerate(situation.moves):
                is_allowed = situation.only in (None, action)
                rewards[state, action] = move.reward if is_allowed else -np.inf
                for name in move.to:
                    chances[state, action, names.index(name)] += 1 / len(move.to)
        values = rewards
        for _ in range(_SWEEPS):
            values = rewards + gamma * chances @ values.max(axis=1)
        return dict(zip(names, values, strict=True))


def _with_frame(situations: dict[str, Situation]) -> dict[str, Situation]:
    asked = {name: one for name, one in situations.items() if name not in (OPENING, CLOSING)}
    entries = tuple(name for name, one in asked.items() for _ in range(one.weight))
    frame = {OPENING: plain(0, *entries, weight=0), CLOSING: either(Move(0, ()), weight=0)}
    return asked | frame


def framed(
    name: str, asks: str, situations: dict[str, Situation], checks: dict[str, Check]
) -> Probe:
    return Probe(name, asks, _with_frame(situations), checks)


def either(move: Move, weight: int = 1) -> Situation:
    """One in which the action makes no difference, so that its value is that of any policy."""
    return Situation((move, move), weight)


def plain(reward: float, *to: str, weight: int = 1) -> Situation:
    return either(Move(reward, to or (CLOSING,)), weight)


def choice_of(right: Move, wrong: Move, right_action: int = 0, weight: int = 1) -> Situation:
    return Situation((wrong, right) if right_action else (right, wrong), weight)


def choices(
    name: str, right: Move, wrong: Move, copies: int = 2, weight: int = 1
) -> dict[str, Situation]:
    """Copies of a choice with the actions swapped, so that a liking for one action cannot pass."""
    return {
        f"{name} {copy + 1}": choice_of(right, wrong, copy % 2, weight) for copy in range(copies)
    }
