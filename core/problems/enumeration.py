"""Lists every state that a problem can reach, with the outcomes of each action there.

There may be tens of millions of outcomes, so there are two paths. The *fast path* calls `step`
directly and only numbers the next states; the chances and rewards are checked in batches. The
*slow path* calls it through `CheckedProblem`, which names any mistake. It takes the first moves,
and again any move that the fast path has doubts about.
"""

import math
from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice, repeat

import numpy as np

from ..arrays import Bools
from ..exact.model import END
from ..exact.table import MOST_STATES, MOST_TRANSITIONS
from ..progress import ShowProgress, progress_bar
from .branches import Branches, CodedBranch, PendingMoves
from .calls import (
    ANSWERED_DIFFERENTLY,
    CheckedProblem,
    MethodCall,
    ProblemError,
    StepOutcome,
    TooLargeError,
    brief,
    observe_by_default,
)
from .masks import MaskReader
from .rounding import LARGEST_REMAINDER
from .state_parts import MOST_PARTS_PER_STATE, MemoryCount

REPEATS = -1  # In index of a last observation: the one before is shown again.
BATCH = 16_384  # Outcomes. This many fit in the processor's cache.
_WORTH_A_BAR = 300_000  # Outcomes.
# Measuring a state's memory is slow, so next_state the first states only a sample is measured. The
# stride is a prime, so that the sample does not fall in step with the actions.
_ALL_MEASURED, _SAMPLE_STRIDE = 1000, 17
_FORFEIT: list[CodedBranch] = [(1.0, END, 0.0)]
_as_flag = (False, True).index  # It raises for a value that equals neither.

ActionFlags = Sequence[tuple[int, bool]]  # Each action, and whether it is known to be allowed.


class _DoubtError(Exception):
    """Sends a move from the fast path to the slow one, though it may have no mistake."""


class Enumeration:
    """A breadth-first search over a problem's states, which numbers them as it finds them.

    A state's *code* is its index in `states`, or if the game ends there, -1 minus its index in
    `endings`. Move number `state * actions + action` is that action in that state.

    Attributes:
        states: The states in which the player acts. `state_numbers` has the index of each.
        endings: The states in which the game ends. The first is None, whose code is `END`.
        start: (state, chance) for each way that the game can start.
        observed: Each distinct value that `observe` returned for `states`.
        masks: The allowed actions for each of those values.
        observed_in: [state]: the index of its value in `observed`.
        observed_only_at_end: The further values that `observe` returned for `endings`.
        observed_in_ending: [ending]: its index in `observed + observed_only_at_end`, or `REPEATS`.
        rejected: The masked moves that have no valid answer. Here each ends the game with reward 0.
        has_huge_states: Whether the search stopped because its states took too much memory.
    """

    def __init__(
        self,
        problem: CheckedProblem,
        mask_reader: MaskReader,
        within: Container[Hashable] | None,
        with_masked_moves: bool,
    ) -> None:
        """Without `with_masked_moves`, every masked move is rejected.

        With `within`, a masked move is rejected if it may go on to a state outside that set.
        """
        self.problem, self.mask_reader = problem, mask_reader
        self._within, self._with_masked_moves = within, with_masked_moves
        self.states: list[Hashable] = []
        self.endings: list[Hashable] = [None]
        self.observed: list[Hashable] = []
        self.masks: list[tuple[bool, ...]] = []
        self.observed_in: list[int] | range = []
        self.observed_only_at_end: list[Hashable] = []
        self.observed_in_ending = [REPEATS]
        self.start: list[tuple[int, float]] = []
        self.branches, self._pending = Branches(), PendingMoves()
        self.rejected: set[int] = set()
        self.has_huge_states = False
        self._actions = len(problem.action_names)
        self._sees_and_allows_all = not (problem.defines("observe") or problem.defines("allowed"))
        self.state_numbers: dict[Hashable, int] = {}
        self._ending_codes: dict[Hashable, int] = {None: END}
        self._observed_indices: dict[Hashable, int] = {}
        self._memory = MemoryCount()
        self._bar = ExitStack()
        self._show: ShowProgress | None = None

    def run(self) -> None:
        """Lists everything. If it raises, what was listed until then is kept."""
        with self._bar:
            try:
                self.start = [
                    (self._code(state, False), chance)
                    for chance, state, _, _ in self.problem.start()
                ]
                self._list_moves()
            except ProblemError:
                self._store()  # An earlier mistake may be the cause of this one.
                raise
            else:
                self._store()
            finally:
                self.branches.trim()
        self._observe_remaining()

    def _list_moves(self) -> None:
        """Asks `step` about every move. The fast path is written inline, for speed."""
        step, pending = self.problem.problem.step, self._pending
        chances, codes, rewards = pending.chances, pending.codes, pending.rewards
        stops = pending.stops
        numbers, ending_codes, most = self.state_numbers, self._ending_codes, MOST_STATES + 1
        is_fast = False
        for state, actions in self._states_with_actions():
            state_hash = hash(state)
            for action, is_allowed in actions:
                if is_fast and (is_allowed or self._keeps_all_moves):
                    try:
                        for chance, next_state, reward, ends in islice(step(state, action), most):
                            if ends is False or not _as_flag(ends):
                                code = numbers.get(next_state)
                            else:
                                code = ending_codes.get(next_state)
                            if code is None:
                                if is_allowed and chance > LARGEST_REMAINDER:
                                    code = self._new_code(next_state, ends)
                                elif chance == 0:
                                    code = END  # It will be dropped.
                                else:  # The outcome may be dropped, so do not add its state.
                                    raise _DoubtError
                            chances.append(chance)
                            codes.append(code)
                            rewards.append(reward)
                        if hash(state) != state_hash:
                            raise _DoubtError
                    except Exception as error:
                        self._recover(state_hash, error)
                else:
                    pending.add(self._ask_slowly(self._next_move()))
                    is_fast = not self.problem.needs_slow_checks
                stops.append(stop := len(codes))
                if stop > BATCH:
                    self._store()

    @property
    def _keeps_all_moves(self) -> bool:
        return self._with_masked_moves and self._within is None

    def _states_with_actions(self) -> Iterable[tuple[Hashable, ActionFlags]]:
        """Yields each state with its actions, including the states that are found meanwhile."""
        if self._sees_and_allows_all:
            return zip(self.states, repeat(_action_flags((True,) * self._actions)))
        return map(self._observe, self.states)

    def _observe(self, state: Hashable) -> tuple[Hashable, ActionFlags]:
        """Records a state's observation and mask, and returns the state with its actions."""
        observed = self.problem.observe(state)
        index = self._observed_indices.setdefault(observed, len(self.observed))
        if index == len(self.observed):
            if observed is not state and not index % _SAMPLE_STRIDE:
                self._check_memory(observed, _SAMPLE_STRIDE, math.inf)
            self.masks.append(self.mask_reader.mask(observed))
            self.observed.append(observed)
        assert isinstance(self.observed_in, list)
        self.observed_in.append(index)
        is_a_guess = self.mask_reader.had_to_guess
        return state, _action_flags((False,) * self._actions if is_a_guess else self.masks[index])

    def _observe_remaining(self) -> None:
        """Records the observations of the endings, and of the states that `_observe` skipped."""
        final_values: Iterable[Hashable] = map(self.problem.observe, self.endings[1:])
        indices = self._observed_indices
        if self._sees_and_allows_all:
            self.observed, indices = observe_by_default(self.states), self.state_numbers
            self.observed_in = range(len(self.observed))
            final_values = observe_by_default(self.endings[1:])
        new_indices: dict[Hashable, int] = {}
        for observed in final_values:
            if (index := indices.get(observed)) is None:
                index = new_indices.setdefault(observed, len(self.observed) + len(new_indices))
            self.observed_in_ending.append(index)
        self.observed_only_at_end = [*new_indices]

    def _next_move(self) -> int:
        return self.branches.moves + len(self._pending.stops) - 1

    def call_of(self, move: int) -> MethodCall:
        return "step", self.states[move // self._actions], move % self._actions

    def _ask_slowly(self, move: int) -> list[CodedBranch]:
        """Returns a move's branches by the slow path."""
        problem, (_, state, action) = self.problem, self.call_of(move)
        if self._sees_and_allows_all or self.masks[self.observed_in[move // self._actions]][action]:
            outcomes = problem.step(state, action, self.mask_reader.had_to_guess is not None)
        else:
            outcomes = problem.step(state, action, True) if self._with_masked_moves else []
            if self._within is not None:
                outcomes = _if_within(self._within, outcomes)
        if not outcomes:
            self.rejected.add(move)
            return _FORFEIT
        return [
            (chance, self._code(next_state, ends), reward)
            for chance, next_state, reward, ends in outcomes
        ]

    def _recover(self, state_hash: int, error: Exception) -> None:
        """Redoes by the slow path the move on which the fast path raised."""
        call = self.call_of(move := self._next_move())
        self.problem.check_unchanged(call, lambda call: hash(call[1]), state_hash)
        if isinstance(error, TooLargeError):
            raise error
        self._pending.drop_unfinished_move()
        self._pending.add(self._ask_slowly(move))
        if not (isinstance(error, _DoubtError) or move in self.rejected):
            raise self.problem.impurity(call, ANSWERED_DIFFERENTLY)

    def _ask_again(self, move: int, seemed_valid: bool) -> list[CodedBranch]:
        """Redoes by the slow path a move that the check of its batch has doubts about."""
        counts = len(self.states), len(self.endings)
        branches = self._ask_slowly(move)
        has_new_states = counts != (len(self.states), len(self.endings))
        if has_new_states or not (seemed_valid or move in self.rejected):
            raise self.problem.impurity(self.call_of(move), ANSWERED_DIFFERENTLY)
        return branches

    def _store(self) -> None:
        self.branches.store(self._pending, self._ask_again)
        if self.branches.count > MOST_TRANSITIONS:
            raise self._too_large(f"over {MOST_TRANSITIONS:,} transitions", self.states[-1])
        if self.branches.count > _WORTH_A_BAR:
            label, total = f"listing the states of {self.problem.name}", len(self.states)
            self._show = self._show or self._bar.enter_context(progress_bar(label, total, True))
            self._show(self.branches.moves // self._actions, total)

    def _code(self, state: Hashable, ends: bool) -> int:
        code = (self._ending_codes if ends else self.state_numbers).get(state)
        return self._new_code(state, ends) if code is None else code

    def _new_code(self, state: Hashable, ends: bool) -> int:
        states = self.endings if ends else self.states
        code = len(states)
        if code < _ALL_MEASURED or not code % _SAMPLE_STRIDE:
            if code >= MOST_STATES:
                raise self._too_large(f"over {MOST_STATES:,} states", state)
            weight = 1 if code < _ALL_MEASURED else _SAMPLE_STRIDE
            self._check_memory(state, weight, MOST_PARTS_PER_STATE)
        states.append(state)
        if ends:
            self._ending_codes[state] = code = -1 - code
        else:
            self.state_numbers[state] = code
        return code

    def _check_memory(self, state: Hashable, weight: int, most_parts: float) -> None:
        if not self._memory.has_room_for(state, weight, most_parts):
            self.has_huge_states = True
            raise self._too_large("states that hold too much to be listed", state)

    def _too_large(self, what: str, state: Hashable) -> TooLargeError:
        move = min(self._next_move(), len(self.states) * self._actions - 1)
        call = self.call_of(move) if self.start else ("start",)
        return TooLargeError(
            f"{self.problem.name} is too large to enumerate, or grows without end: it has {what}. "
            f"It got as far as {self.problem.call_text(call)} and the state {brief(state)}"
        )

    def only_ending_states(self) -> list[Hashable]:
        """Returns the endings that are not also states in which the player acts."""
        return [state for state in self.endings[1:] if state not in self.state_numbers]

    def allowed(self) -> Bools:
        """Returns [state, action]: whether the action is allowed."""
        if self._sees_and_allows_all:
            return np.ones((len(self.states), self._actions), bool)
        return np.array(self.masks)[self.observed_in]

    def encode(self, outcomes: list[StepOutcome]) -> list[tuple[float, int | None, float]]:
        """Returns outcomes as branches, with `END` for every ending and None for a new state."""
        return [
            (chance, END if ends else self.state_numbers.get(state), reward)
            for chance, state, reward, ends in outcomes
        ]


@lru_cache(maxsize=256)
def _action_flags(mask: tuple[bool, ...]) -> ActionFlags:
    return [*enumerate(mask)]


def _if_within(within: Container[Hashable], outcomes: list[StepOutcome]) -> list[StepOutcome]:
    """Returns the outcomes, or none if play may go on outside `within`.

    An ending outside it is kept without its state, on which `observe` might fail.
    """
    if not all(ends or state in within for _, state, _, ends in outcomes):
        return []
    return [
        (chance, state if state in within else None, reward, ends)
        for chance, state, reward, ends in outcomes
    ]
