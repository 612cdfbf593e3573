"""Lists every state that a problem can reach, with what each action does there.

There may be tens of millions of outcomes, so the inner loop does little but number each state, and
the rest is checked a batch at a time. A move that is odd in any way is asked again through
`CheckedProblem`, which has the last word on it and names any slip.
"""

import math
from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice, repeat
from typing import Any

import numpy as np

from ..arrays import Bools
from ..exact.model import END
from ..exact.table import MOST_STATES, MOST_TRANSITIONS
from ..progress import Show, progress_bar
from .branches import Batch, Branch, Branches
from .calls import CheckedProblem, Outcome, ProblemError, TooLargeError, brief, is_unchanged
from .masks import MaskReader
from .rounding import SUSPECT
from .sizes import MOST_PARTS_PER_STATE, MemoryCount

REPEATS = -1  # In place of a last observation: the one before is shown again.
BATCH = 16_384  # Outcomes. So many stay in the processor's cache.
_WORTH_A_BAR = 300_000  # Outcomes.
# Sizing a state is slow, so after the first thousand only some are sized. It is a prime, so that
# the sample does not fall in step with the actions.
_SIZED_ONE_IN = 17
_FORFEIT: list[Branch] = [(1.0, END, 0.0)]
_ends = (False, True).index  # It raises for whatever is neither.

Moves = Sequence[tuple[int, bool]]  # Each action, and whether it is surely allowed.


class _DoubtError(Exception):
    """A new state comes by an outcome that may not count, which only the whole move can tell."""


class Enumeration:
    """States are numbered as they are found, breadth first, and so is what is seen of them.

    A state's *code* is its number in `states`, or if the game ends there, -1 minus its number in
    `endings`.

    Attributes:
        states: Those in which the player acts.
        endings: Those in which the game ends. The first is None, whose code is `END`.
        seen: What `observe` returned in play, each value once.
        masks: For each of those, the allowed actions.
        seen_in: [state]: its place in `seen`.
        seen_last: What `observe` returned only at the end of the game.
        seen_at_end: [ending]: its place in `seen` and then `seen_last`, or `REPEATS`.
        rejected: The moves that the rules reject. Here each ends the game with no reward.
    """

    def __init__(
        self,
        problem: CheckedProblem,
        mask_reader: MaskReader,
        within: Container[Hashable] | None,
        with_masked_moves: bool,
    ) -> None:
        """A masked move counts as rejected if it may lead to a state that is not `within` these."""
        self._problem, self._mask_reader = problem, mask_reader
        self._within, self._with_masked_moves = within, with_masked_moves
        self.states: list[Hashable] = []
        self.endings: list[Hashable] = [None]
        self.seen: list[Hashable] = []
        self.masks: list[tuple[bool, ...]] = []
        self.seen_in: list[int] | range = []
        self.seen_last: list[Hashable] = []
        self.seen_at_end = [REPEATS]
        self.start: list[tuple[int, float]] = []
        self.branches, self._batch = Branches(), Batch()
        self.rejected: set[int] = set()
        self.has_huge_states = False
        self._actions = len(problem.action_names)
        self._is_plain = not (problem.defines("observe") or problem.defines("allowed"))
        self._numbers: dict[Hashable, int] = {}
        self._ending_codes: dict[Hashable, int] = {None: END}
        self._places: dict[Hashable, int] = {}
        self._memory = MemoryCount()
        self._bar = ExitStack()
        self._show: Show | None = None

    def run(self) -> None:
        """If it raises, what was listed until then is kept."""
        with self._bar:
            try:
                self.start = [
                    (self._code(state, False), chance)
                    for chance, state, _, _ in self._problem.start()
                ]
                self._list_moves()
            except ProblemError:
                self._store()  # An earlier slip may be the cause of this one.
                raise
            else:
                self._store()
            finally:
                self.branches.trim()
        self._observe_the_rest()

    def _list_moves(self) -> None:
        step, batch = self._problem.problem.step, self._batch
        chances, codes, rewards, stops = batch.chances, batch.codes, batch.rewards, batch.stops
        numbers, ending_codes, most = self._numbers, self._ending_codes, MOST_STATES + 1
        is_quick = False
        for state, moves in self._situations():
            before = hash(state)
            for action, is_allowed in moves:
                if is_quick and (is_allowed or self._takes_any_move):
                    try:
                        for chance, after, reward, ends in islice(step(state, action), most):
                            if ends is False or not _ends(ends):
                                code = numbers.get(after)
                            else:
                                code = ending_codes.get(after)
                            if code is None:
                                if is_allowed and chance > SUSPECT:
                                    code = self._new_code(after, ends)
                                elif chance == 0:
                                    code = END  # It will be dropped.
                                else:
                                    raise _DoubtError
                            chances.append(chance)
                            codes.append(code)
                            rewards.append(reward)
                        if hash(state) != before:
                            raise _DoubtError
                    except Exception as error:
                        self._recover(state, action, before, error)
                else:
                    batch.add(self._read(self._next_move()))
                    is_quick = not self._problem.is_watched
                stops.append(stop := len(codes))
                if stop > BATCH:
                    self._store()

    @property
    def _takes_any_move(self) -> bool:
        return self._with_masked_moves and self._within is None

    def _situations(self) -> Iterable[tuple[Hashable, Moves]]:
        """Each state with its moves. The list of states grows meanwhile."""
        if self._is_plain:
            return zip(self.states, repeat(_moves_of((True,) * self._actions)))
        return map(self._observed, self.states)

    def _observed(self, state: Hashable) -> tuple[Hashable, Moves]:
        seen = self._problem.observe(state)
        if (place := self._places.setdefault(seen, len(self.seen))) == len(self.seen):
            if seen is not state and not place % _SIZED_ONE_IN:
                self._check_memory(seen, _SIZED_ONE_IN, math.inf)
            self.masks.append(self._mask_reader.mask(seen))
            self.seen.append(seen)
        assert isinstance(self.seen_in, list)
        self.seen_in.append(place)
        is_a_guess = self._mask_reader.had_to_guess
        return state, _moves_of((False,) * self._actions if is_a_guess else self.masks[place])

    def _observe_the_rest(self) -> None:
        last: Iterable[Hashable] = map(self._problem.observe, self.endings[1:])
        places = self._places
        if self._is_plain:
            self.seen, places = self._problem.seen_whole(self.states), self._numbers
            self.seen_in, last = range(len(self.seen)), self._problem.seen_whole(self.endings[1:])
        new_places: dict[Hashable, int] = {}
        for seen in last:
            if (place := places.get(seen)) is None:
                place = new_places.setdefault(seen, len(self.seen) + len(new_places))
            self.seen_at_end.append(place)
        self.seen_last = [*new_places]

    def _next_move(self) -> int:
        return self.branches.moves + len(self._batch.stops) - 1

    def call_of(self, move: int) -> tuple[Any, ...]:
        return "step", self.states[move // self._actions], move % self._actions

    def _read(self, move: int) -> list[Branch]:
        """The slow way, with every check."""
        problem, (_, state, action) = self._problem, self.call_of(move)
        if self._is_plain or self.masks[self.seen_in[move // self._actions]][action]:
            outcomes = problem.step(state, action, self._mask_reader.had_to_guess is not None)
        else:
            outcomes = problem.step(state, action, True) if self._with_masked_moves else []
            if self._within is not None:
                outcomes = _if_within(self._within, outcomes)
        if not outcomes:
            self.rejected.add(move)
            return _FORFEIT
        return [(chance, self._code(after, ends), paid) for chance, after, paid, ends in outcomes]

    def _recover(self, state: Hashable, action: int, before: int, error: Exception) -> None:
        """Finish a move that the quick way could not."""
        if not is_unchanged(state, hash, before):
            raise self._problem.changed_its_state(("step", state, action))
        if isinstance(error, TooLargeError):
            raise error
        self._batch.drop_unfinished_move()
        self._batch.add(self._read(move := self._next_move()))
        if not (isinstance(error, _DoubtError) or move in self.rejected):
            raise self._answered_differently(move)

    def _reread(self, move: int, seemed_sound: bool) -> list[Branch]:
        """Settle a move that the check of its batch found odd. Its states have their numbers."""
        known = len(self.states), len(self.endings)
        branches = self._read(move)
        is_alike = seemed_sound or move in self.rejected
        if not is_alike or known != (len(self.states), len(self.endings)):
            raise self._answered_differently(move)
        return branches

    def _answered_differently(self, move: int) -> ProblemError:
        return self._problem.impure(self.call_of(move), "answered differently when asked again")

    def _store(self) -> None:
        self.branches.store(self._batch, self._reread)
        if self.branches.count > MOST_TRANSITIONS:
            raise self._too_large(f"over {MOST_TRANSITIONS:,} transitions", self.states[-1])
        if self.branches.count > _WORTH_A_BAR:
            label, found = f"listing the states of {self._problem.name}", len(self.states)
            self._show = self._show or self._bar.enter_context(progress_bar(label, found, True))
            self._show(self.branches.moves // self._actions, found)

    def _code(self, state: Hashable, ends: bool) -> int:
        code = (self._ending_codes if ends else self._numbers).get(state)
        return self._new_code(state, ends) if code is None else code

    def _new_code(self, state: Hashable, ends: bool) -> int:
        kept = self.endings if ends else self.states
        found = len(kept)
        if found < 1000 or not found % _SIZED_ONE_IN:
            self._check_size(state, found)
        kept.append(state)
        if ends:
            self._ending_codes[state] = found = -1 - found
        else:
            self._numbers[state] = found
        return found

    def _check_size(self, state: Hashable, found: int) -> None:
        """`found` counts the states of its kind before it."""
        if found >= MOST_STATES:
            raise self._too_large(f"over {MOST_STATES:,} states", state)
        self._check_memory(state, 1 if found < 1000 else _SIZED_ONE_IN, MOST_PARTS_PER_STATE)

    def _check_memory(self, state: Hashable, stands_for: int, most_parts: float) -> None:
        if not self._memory.has_room_for(state, stands_for, most_parts):
            self.has_huge_states = True
            raise self._too_large("states that hold too much to be listed", state)

    def _too_large(self, what: str, state: Hashable) -> TooLargeError:
        move = min(self._next_move(), len(self.states) * self._actions - 1)
        call = self.call_of(move) if self.start else ("start",)
        return TooLargeError(
            f"{self._problem.name} is too large to enumerate, or grows without end: it has {what}. "
            f"It got as far as {self._problem.call_text(*call)} and the state {brief(state)}"
        )

    def number_of(self, state: Hashable) -> int:
        return self._numbers[state]

    def only_ending_states(self) -> list[Hashable]:
        """The endings in which the player never acts."""
        return [state for state in self.endings[1:] if state not in self._numbers]

    def allowed(self) -> Bools:
        """[state, action]"""
        if self._is_plain:
            return np.ones((len(self.states), self._actions), bool)
        return np.array(self.masks)[self.seen_in]

    def branches_of(self, outcomes: list[Outcome]) -> list[tuple[float, int | None, float]]:
        """Outcomes as `branches` holds them, but with `END` for every ending."""
        return [
            (chance, END if ends else self._numbers.get(state), reward)
            for chance, state, reward, ends in outcomes
        ]


@lru_cache(maxsize=256)
def _moves_of(mask: tuple[bool, ...]) -> Moves:
    return [*enumerate(mask)]


def _if_within(within: Container[Hashable], outcomes: list[Outcome]) -> list[Outcome]:
    """An ending outside is kept, but its state is not shown, as `observe` may fail on it."""
    if not all(ends or state in within for _, state, _, ends in outcomes):
        return []
    return [
        (chance, state if state in within else None, reward, ends)
        for chance, state, reward, ends in outcomes
    ]
