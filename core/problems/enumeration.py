"""Lists every state that a problem can reach, with what each action does there."""

import sys
from array import array
from collections.abc import Container, Hashable
from typing import Any

from ..exact.model import END
from ..exact.table import MOST_STATES, MOST_TRANSITIONS
from .calls import CheckedProblem, Outcome, TooLargeError, brief
from .masks import MaskReader

MOST_PARTS_PER_STATE, MOST_PARTS = 5_000, 10_000_000  # The numbers and such that states hold.
REPEATS = -1  # In place of a last observation: the one before is shown again.
_SIZED_ONE_IN = 16  # Sizing a state is slow, so after the first thousand only some are sized.
_FORFEIT: list[Outcome] = [(1.0, None, 0.0, True)]


class Enumeration:
    """States are numbered as they are found, breadth first, and so is what is seen of them.

    Attributes:
        states: Those in which the player acts.
        seen: What `observe` returned, each value once.
        seen_in: [state]: its place in `seen`.
        rejected: The moves that the rules reject. Here each ends the game with no reward.
        sizes: [move]: how many branches it has. The arrays below are by branch.
        last_seen: For a branch that ends the game, a place in `seen` or `REPEATS`.
    """

    def __init__(self, problem: CheckedProblem, mask_reader: MaskReader) -> None:
        self._problem, self._mask_reader = problem, mask_reader
        self.states: list[Hashable] = []
        self.seen: list[Hashable] = []
        self.masks: dict[int, tuple[bool, ...]] = {}  # By place in `seen`.
        self._numbers: dict[Hashable, int] = {}
        self._places: dict[Hashable, int] = {}
        self._last_places: dict[Hashable, int] = {None: REPEATS}
        self.seen_in, self.sizes, self.leads_to, self.last_seen = (array("q") for _ in range(4))
        self.chance, self.reward = array("d"), array("d")
        self.rejected: set[int] = set()
        self.start: list[tuple[int, float]] = []
        self._parts, self.has_huge_states = 0, False
        self._call: tuple[Any, ...] = ("start",)

    def run(self, within: Container[Hashable] | None, with_masked_moves: bool) -> None:
        """A masked move counts as rejected if it may lead to a state that is not `within` these."""
        problem, mask_reader = self._problem, self._mask_reader
        self.start = [(self._number(state), chance) for chance, state, _, _ in problem.start()]
        for number, state in enumerate(self.states):  # The list grows meanwhile.
            for action, allowed in enumerate(self.masks[self.seen_in[number]]):
                self._call = "step", state, action
                if allowed:
                    outcomes = problem.step(state, action, mask_reader.had_to_guess is not None)
                else:
                    outcomes = problem.step(state, action, True) if with_masked_moves else []
                    if within is not None:
                        outcomes = self._if_within(within, outcomes)
                if not outcomes:
                    self.rejected.add(len(self.sizes))
                self._add(outcomes or _FORFEIT)

    @staticmethod
    def _if_within(within: Container[Hashable], outcomes: list[Outcome]) -> list[Outcome]:
        """An ending outside is kept, but its state is not shown, as `observe` may fail on it."""
        if not all(ends or state in within for _, state, _, ends in outcomes):
            return []
        return [
            (chance, state if state in within else None, reward, ends)
            for chance, state, reward, ends in outcomes
        ]

    def ending_states(self) -> dict[Hashable, int]:
        """The states in which the game ends, with their places in `seen`."""
        return {state: at for state, at in self._last_places.items() if at != REPEATS}

    def only_ending_states(self) -> list[Hashable]:
        """Those of them in which the player never acts."""
        return [state for state in self.ending_states() if state not in self._numbers]

    def branches_of(self, outcomes: list[Outcome]) -> list[tuple[float, int | None, float]]:
        """Outcomes as the arrays hold them: chance, where it leads, and reward."""
        return [
            (chance, END if ends else self._numbers.get(state), reward)
            for chance, state, reward, ends in outcomes
        ]

    def _add(self, outcomes: list[Outcome]) -> None:
        self.sizes.append(len(outcomes))
        for chance, state, reward, ends in outcomes:
            self.leads_to.append(END if ends else self._number(state))
            self.last_seen.append(self._last_place(state) if ends else REPEATS)
            self.chance.append(chance)
            self.reward.append(reward)
        if len(self.chance) > MOST_TRANSITIONS:
            raise self._too_large(f"over {MOST_TRANSITIONS:,} transitions", outcomes[0][1])

    def _number(self, state: Hashable) -> int:
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
            self.seen_in.append(place := self._place(state, number))
            if place not in self.masks:
                self.masks[place] = self._mask_reader.mask(self.seen[place])
        return number

    def _last_place(self, state: Hashable) -> int:
        if state not in self._last_places:
            self._last_places[state] = self._place(state, len(self._last_places))
        return self._last_places[state]

    def _place(self, state: Hashable, found: int) -> int:
        """Where in `seen` a new state's observation is. `found` counts the states like it."""
        if found >= MOST_STATES:
            raise self._too_large(f"over {MOST_STATES:,} states", state)
        if found < 1000 or found % _SIZED_ONE_IN == 0:
            parts = _parts_of(state)
            self._parts += parts * (1 if found < 1000 else _SIZED_ONE_IN)
            if parts > MOST_PARTS_PER_STATE or self._parts > MOST_PARTS:
                self.has_huge_states = True
                raise self._too_large("states that hold too much to be listed", state)
        seen = self._problem.observe(state)
        place = self._places.setdefault(seen, len(self.seen))
        if place == len(self.seen):
            self.seen.append(seen)
        return place

    def _too_large(self, what: str, state: Hashable) -> TooLargeError:
        return TooLargeError(
            f"{self._problem.name} is too large to enumerate, or grows without end: it has {what}. "
            f"{self._problem.call_text(*self._call)} gave the state {brief(state)}"
        )


def _parts_of(state: Hashable) -> int:
    """Roughly how many numbers a state holds. The count stops once it is past the limit."""
    parts, waiting = 0, [state]
    while waiting and parts <= MOST_PARTS_PER_STATE:
        part = waiting.pop()
        if isinstance(part, tuple | frozenset):
            waiting += part
        elif hasattr(part, "__dataclass_fields__"):
            waiting += [getattr(part, name) for name in part.__dataclass_fields__]
        elif hasattr(part, "denominator"):  # Whole numbers and fractions have no fixed size.
            parts += int(abs(part.numerator) + part.denominator).bit_length() // 1024  # type: ignore[attr-defined]
        else:
            parts += sys.getsizeof(part) // 128
        parts += 1
    return parts
