"""What a probe is: a tiny game, and the checks that a learner trained on it must pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...core.problem import Problem

END = "end"  # The observation after a last step, unless the move names another.


class Move(NamedTuple):
    """What an action does.

    Attributes:
        reward: What it pays.
        to: The situations that may follow, all equally likely. With none, the episode terminates.
        cut: Whether a time limit ends the episode after this step.
        shows: The final observation, if the episode terminates.
        then: Where the next episode starts. A sound learner is blind to that, so it brings out
            value that leaks from one episode into another.
    """

    reward: float
    to: tuple[str, ...] = ()
    cut: bool = False
    shows: str = END
    then: str | None = None


class Situation(NamedTuple):
    """A state of a probe.

    Attributes:
        moves: One for each of the two actions.
        start: How often episodes start here, as a weight.
        looks: The name of its observation, if that is not its own name.
        brightness: What stands in place of the 1 in its one-hot observation.
        only: The one action that its mask allows, if it does not allow both.
        at_step: If set, episodes start here only at this step of a rollout, counted from 1.
        after: The situations that a policy with memory is shown first, when it is asked about this.
        target: For a continuous action, the one that pays most. The reward falls off with distance.
    """

    moves: tuple[Move, Move]
    start: float = 1
    looks: str | None = None
    brightness: float = 1
    only: int | None = None
    at_step: int | None = None
    after: tuple[str, ...] = ()
    target: float | None = None


class Check(NamedTuple):
    """Something that a sound learner gets right.

    Attributes:
        kind: The kind of fault that a failure suggests, unless a faulty rule explains it better.
        where: Begins a sentence about its situations, as in "After a time limit".
        measure: The name of the function in `measures.py` that takes its readings.
        situations: What is measured. For values these come in pairs, whose difference is taken, so
            that an entropy bonus on both cancels.
        control: A check that must pass in the same run for this one to count. The two differ only
            in what is being tested, so slow learning fails both.
        patient: Whether slow learning would look like this fault, so that only the largest budget
            can confirm it.
        optional: Whether it may stay undecided in a learner that passes.
        tolerance: The error below which it passes, if not the usual one for its measure.
    """

    kind: str
    where: str
    measure: str
    situations: tuple[str, ...]
    control: str | None = None
    patient: bool = False
    optional: bool = False
    tolerance: float | None = None


@dataclass(frozen=True, eq=False)
class Probe(Problem):
    """As a `Problem` it has no time limit and hides nothing, so its values are a sound critic's."""

    name: str
    situations: dict[str, Situation]
    checks: dict[str, Check]
    bounds: tuple[float, float] = (-1.0, 1.0)  # Of a continuous action. The ends are the two moves.
    rollout: int | None = None  # The learner's, where situations are tied to its steps.
    cut_chance: float = 1  # That the time limit does strike after a move that has one.
    actions = 2

    @property
    def names(self) -> list[str]:
        return list(self.situations)

    @property
    def looks(self) -> list[str]:
        """The names of its observations."""
        return [*dict.fromkeys(one.looks or name for name, one in self.situations.items()), END]

    def look_of(self, name: str) -> int:
        return self.looks.index(name if name == END else self.situations[name].looks or name)

    def start(self) -> Iterator[tuple[float, int]]:
        """Any situation, so that each has a value. The env starts by their weights."""
        for state in range(len(self.situations)):
            yield 1 / len(self.situations), state

    def step(self, state: int, action: int) -> Iterator[tuple[float, int | None, float, bool]]:
        move = self.situations[self.names[state]].moves[action]
        if not move.to:
            yield 1.0, None, move.reward, True
        for name in move.to:
            yield 1 / len(move.to), self.names.index(name), move.reward, False

    def allowed(self, obs: int) -> list[bool]:
        return [self.situations[self.names[obs]].only in (None, action) for action in (0, 1)]


def plain(reward: float, *to: str, start: float = 1) -> Situation:
    """One in which the action makes no difference, so that its value is that of any policy."""
    return Situation((Move(reward, to),) * 2, start)


def choice_of(right: Move, wrong: Move, right_action: int, start: float = 1) -> Situation:
    return Situation((wrong, right) if right_action else (right, wrong), start)


def choices(
    name: str, right: Move, wrong: Move, copies: int = 2, start: float = 1
) -> dict[str, Situation]:
    """Copies of a choice with the actions swapped, so that a liking for one action cannot pass."""
    return {
        f"{name} {copy + 1}": choice_of(right, wrong, copy % 2, start) for copy in range(copies)
    }
