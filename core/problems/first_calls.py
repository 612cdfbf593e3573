"""Catches a problem that keeps part of its state outside its states, but lets it keep a cache.

A cache changes no answer. So the problem is put back as it was at the start of an episode, and one
call is made, which must get the answer that it got during the enumeration. That is done for a
sample of the calls, each of which is thus made as the first.
"""

import random
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain, starmap, zip_longest
from typing import Any

import numpy as np

from ..arrays import Floats
from .calls import MethodCall, ProblemError, StepOutcome
from .repetition import BUDGET, MOST_ASKED_IN_FULL, RecordedMoves, sample_of
from .stored_state import SavedStore, StoredState, restore

_MOST_CALLS = 20_000
# State may end up as it began, so a problem that stores few items gets some calls in any case.
_CALLS_IF_UNCHANGED, _FEW_ITEMS = 100, 1000
# Each call may have to fill a whole cache again, so the fills and the items handled are limited.
_MOST_FILLS, _MOST_ITEMS = 300, 5_000_000
_TRIES_FOR_A_DRAW, _WALKS, _STEPS_PER_WALK = 20, 100, 100


class FirstCallCheck:
    """Runs the check on a problem that has just been enumerated."""

    def __init__(self, recorded: RecordedMoves, initial: StoredState) -> None:
        """`initial` is what the problem had stored before the enumeration."""
        self._recorded, self._initial = recorded, initial
        self._listed, self._problem = recorded.listed, recorded.listed.problem

    def run(self) -> None:
        """Raises `ImpureError` if an answer depends on earlier calls. Any cache is left filled."""
        initial = self._initial
        changed = [saved for saved in initial.stores if saved.has_changed()]
        is_large = initial.size > _FEW_ITEMS or self._listed.branches.count > MOST_ASKED_IN_FULL
        if is_large and not changed:
            return
        self._watched = initial.stores if initial.size <= _FEW_ITEMS else changed
        self._after_enumeration = {saved.key: saved.current() for saved in self._watched}
        restore(self._watched)
        for function in initial.cached_functions if changed else ():
            function.cache_clear()  # Or it would repeat an answer that came from stored state.
        self._problem.start()
        if any(saved.has_changed() for saved in self._watched):  # Watch what `start` made too.
            unwatched = {saved.key for saved in initial.stores} - self._after_enumeration.keys()
            after_start = StoredState(self._problem.problem).stores
            self._watched = [saved for saved in after_start if saved.key not in unwatched]
        try:
            self._make_each_call_first(_MOST_CALLS if changed else _CALLS_IF_UNCHANGED)
        finally:
            restore(self._after_enumeration.values())

    def _make_each_call_first(self, most_calls: int) -> None:
        watched_size = sum(saved.size for saved in self._watched)
        items, fills = 0, 0.0
        for call, ask, expected in self._sample_calls(most_calls):
            agrees = _agree(ask(), expected)
            changed = [saved for saved in self._watched if saved.has_changed()]
            new_contents = [saved.current().items for saved in changed]
            fills += max(map(self._share_filled, changed), default=0)
            restore(changed)
            if not (agrees or self._caches_a_draw(ask)):
                if self._numbers_its_states():
                    return
                raise self._problem.impurity(call, "depends on what an earlier call has stored")
            items += watched_size
            if new_contents:
                items += StoredState(new_contents, apart_from=self._initial).size
            if fills >= _MOST_FILLS or items > _MOST_ITEMS:
                return

    def _share_filled(self, saved: SavedStore) -> float:
        """Returns what the last call added to a store, as a share of what the enumeration added."""
        now, final = saved.current(), self._after_enumeration.get(saved.key, saved)
        if saved.name is None:
            values, final_values = now.variables(), final.variables()
            pairs = ((values.get(name), final_values.get(name)) for name in saved.changed_names())
            return 0 if all(starmap(_is_a_counter, pairs)) else 1
        growth = final.size - saved.size
        return (now.size - saved.size) / growth if growth > 0 else 1

    def _sample_calls(self, most_calls: int) -> Iterator[tuple[MethodCall, Callable[[], Any], Any]]:
        """Yields (call, a function that makes it, its recorded answer), alternating the methods."""
        problem, listed, branches = self._problem, self._listed, self._listed.branches
        count = min(most_calls, branches.moves * BUDGET // branches.count)
        sampled = self._recorded.representatives[:most_calls] + sample_of(branches.moves, count)
        moves = [move for move in dict.fromkeys(sampled) if move not in listed.rejected]
        answers = zip(map(listed.call_of, moves), self._recorded.outcomes(moves), strict=True)
        steps = (
            (call, partial(self._sorted_step, *call[1:]), self._sorted(outcomes))
            for call, outcomes in answers
        )
        others = []
        for state in sample_of(len(listed.observed_in), count) if listed.masks else ():
            index = listed.observed_in[state]
            for method, ask, argument, expected in (
                ("observe", problem.observe, listed.states[state], listed.observed[index]),
                ("allowed", listed.mask_reader.mask, listed.observed[index], listed.masks[index]),
            ):
                if problem.defines(method):
                    others.append(((method, argument), partial(_or_none, ask, argument), expected))
        return filter(None, chain.from_iterable(zip_longest(steps, others)))

    def _sorted_step(self, state: Hashable, action: int) -> Floats:
        return self._sorted(self._problem.step(state, action, masked=True))

    def _sorted(self, outcomes: list[StepOutcome]) -> Floats:
        """Returns outcomes as sorted rows, since a restored set may iterate in another order."""
        rows = np.array(self._listed.encode(outcomes), np.float64).reshape(-1, 3)
        chance, code, reward = rows.T
        return rows[np.lexsort((chance, reward, code))]

    def _caches_a_draw(self, ask: Callable[[], Any]) -> bool:
        """Whether a first call draws a random number. To draw one once and keep it is allowed."""
        generator_states, answers = self._initial.read_generators(), []
        for _ in range(_TRIES_FOR_A_DRAW):
            answers.append(ask())
            restore(self._watched)
            has_drawn = self._initial.read_generators() != generator_states
            if has_drawn or not _agree(answers[0], answers[-1]):
                return True
        return False

    def _numbers_its_states(self) -> bool:
        """Whether the problem only stores a table of ids, which it gives to states as they come.

        Then `step` fails on any state that it has not yet produced, and the game is the same
        whatever ids the states get.
        """
        listed = self._listed
        starts = {state for state, _ in listed.start}
        for state in set(sample_of(len(listed.states), _WALKS)) - starts:
            is_known = bool(self._problem.step(listed.states[state], 0, masked=True))
            restore(self._watched)
            if is_known:
                return False
        rng = random.Random(0)
        return len(starts) < len(listed.states) and all(
            self._walk_agrees(rng) for _ in range(_WALKS)
        )

    def _walk_agrees(self, rng: random.Random) -> bool:
        """Whether a random walk meets the recorded outcomes, up to a renaming of the states."""
        listed, actions = self._listed, len(self._problem.action_names)
        restore(self._watched)
        renamed = {listed.states[state]: listed.states[state] for state, _ in listed.start}
        state = rng.choice([*renamed])
        for _ in range(_STEPS_PER_WALK):
            action = rng.randrange(actions)
            move = listed.state_numbers[state] * actions + action
            if move >= listed.branches.moves or move in listed.rejected:
                continue
            [expected] = self._recorded.outcomes([move])
            outcomes = self._problem.step(renamed[state], action, masked=True)
            if len(outcomes) != len(expected):
                return False
            for outcome, (chance, old_id, reward, ends) in zip(outcomes, expected, strict=True):
                new_id = outcome[1] if ends else renamed.setdefault(old_id, outcome[1])
                if outcome != (chance, new_id, reward, ends):
                    return False
            _, state, _, ends = rng.choice(expected)
            if ends:
                break
        return len(set(renamed.values())) == len(renamed)


def _is_a_counter(value: Any, final_value: Any) -> bool:
    """Whether a variable holds a number that changes again later, which a cache does not."""
    return type(value) is type(final_value) in (int, float) and value != final_value


def _or_none(ask: Callable[[Hashable], Any], argument: Hashable) -> Any:
    try:
        return ask(argument)
    except ProblemError:
        return None


def _agree(answer: Any, other: Any) -> bool:
    """Whether two answers are the same, up to the rounding of a cached number."""
    if isinstance(answer, np.ndarray):
        return answer.shape == other.shape and np.allclose(answer, other, 1e-9, 0, equal_nan=True)
    return bool(answer == other)
