"""Tells a problem that keeps a cache from one that keeps part of its state on itself.

A cache changes no answer. So the problem is put back as it was when an episode started, and is
asked one question, which must get the answer that it got during the enumeration.
"""

import random
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain, starmap, zip_longest
from typing import Any

import numpy as np

from .calls import CheckedProblem, Outcome, ProblemError
from .enumeration import Enumeration
from .masks import MaskReader
from .purity import Generators
from .repetition import (
    BUDGET,
    MOST_ASKED_IN_FULL,
    first_branches,
    moves_of_each_kind,
    recorded_outcomes,
    sample_of,
)
from .stored_state import Place, StoredState, restore

_MOST_CALLS = 20_000
_CALLS_IF_UNCHANGED, _SMALL = 100, 1000  # State may happen to end up as it began.
_MOST_FILLS, _MOST_ITEMS = 300, 5_000_000  # Each call may have to fill a whole cache again.
_TRIES_FOR_A_DRAW, _WALKS, _STEPS_PER_WALK = 20, 100, 100

Call = tuple[Any, ...]  # A method's name, and its arguments.


class FirstCalls:
    """Puts a sample of the enumeration's calls to a problem, each as its first."""

    def __init__(self, problem: CheckedProblem, masks: MaskReader, listed: Enumeration) -> None:
        self._problem, self._masks, self._listed = problem, masks, listed
        self._firsts = first_branches(listed.branches)
        self._at_end: dict[object, Place] = {}  # Each place as the enumeration left it.

    def check(self, at_first: StoredState) -> None:
        """Raises `ImpureError` if an answer depends on earlier calls. It leaves no trace."""
        changed = [place for place in at_first.places if place.has_changed()]
        is_large = at_first.size > _SMALL or self._listed.branches.count > MOST_ASKED_IN_FULL
        if is_large and not changed:
            return
        watched = at_first.places if at_first.size <= _SMALL else changed
        at_end = [place.again() for place in watched]
        self._at_end = {place.key: place for place in at_end}
        restore(watched)
        for function in at_first.cached_functions if changed else ():
            function.cache_clear()  # Or it would repeat an answer that came from stored state.
        self._problem.start()
        if any(place.has_changed() for place in watched):  # What `start` made may change too.
            unwatched = {place.key for place in at_first.places}
            unwatched -= {place.key for place in watched}
            at_start = StoredState(self._problem.problem).places
            watched = [place for place in at_start if place.key not in unwatched]
        most_calls = _MOST_CALLS if changed else _CALLS_IF_UNCHANGED
        try:
            self._ask_each(watched, at_first, most_calls)
        finally:
            restore(at_end)

    def _ask_each(self, watched: list[Place], at_first: StoredState, most_calls: int) -> None:
        generators = Generators(at_first.generators)
        size = sum(place.size for place in watched)
        items, fills = 0, 0.0
        for call, answer, recorded in self._questions(most_calls):
            agrees = _agree(answer(), recorded)
            changed = [place for place in watched if place.has_changed()]
            stored = [place.again().saved for place in changed]
            fills += max(map(self._share_filled, changed), default=0)
            restore(changed)
            if not (agrees or self._keeps_a_draw(answer, watched, generators)):
                if self._numbers_its_states(watched):
                    return
                raise self._problem.impure(call, "depends on what an earlier call has stored")
            items += size + (StoredState(stored, apart_from=at_first).size if stored else 0)
            if fills >= _MOST_FILLS or items > _MOST_ITEMS:
                return

    def _share_filled(self, place: Place) -> float:
        """How much a call has stored here, as a share of what the whole enumeration did."""
        now, at_end = place.again(), self._at_end.get(place.key, place)
        if place.name is None:
            values, last_values = now.variables(), at_end.variables()
            pairs = ((values.get(name), last_values.get(name)) for name in place.changed_names())
            return 0 if all(starmap(_is_a_counter, pairs)) else 1
        growth = at_end.size - place.size
        return (now.size - place.size) / growth if growth > 0 else 1

    def _questions(self, most_calls: int) -> Iterator[tuple[Call, Callable[[], Any], Any]]:
        """Each call, a function that makes it, and its answer in the enumeration."""
        problem, listed, branches = self._problem, self._listed, self._listed.branches
        count = min(most_calls, branches.moves * BUDGET // branches.count)
        kinds = moves_of_each_kind(branches, self._firsts, len(problem.action_names))
        sampled = dict.fromkeys([*kinds[:most_calls], *sample_of(branches.moves, count)])
        moves = [move for move in sampled if move not in listed.rejected]
        steps = (
            (call, partial(self._branches_of, *call[1:]), self._sorted(outcomes))
            for call, outcomes in zip(
                map(listed.call_of, moves),
                recorded_outcomes(listed, self._firsts, moves),
                strict=True,
            )
        )
        others = []
        for state in sample_of(len(listed.seen_in), count) if listed.masks else ():
            place = listed.seen_in[state]
            for method, ask, given, recorded in (
                ("observe", problem.observe, listed.states[state], listed.seen[place]),
                ("allowed", self._masks.mask, listed.seen[place], listed.masks[place]),
            ):
                if problem.defines(method):
                    others.append(((method, given), partial(_or_none, ask, given), recorded))
        return filter(None, chain.from_iterable(zip_longest(steps, others)))

    def _branches_of(self, state: Hashable, action: int) -> Any:
        return self._sorted(self._problem.step(state, action, masked=True))

    def _sorted(self, outcomes: list[Outcome]) -> Any:
        """A set that was put back may give its items in another order."""
        rows = np.array(self._listed.branches_of(outcomes), np.float64).reshape(-1, 3)
        return rows[np.lexsort(rows.T[[0, 2, 1]])]

    @staticmethod
    def _keeps_a_draw(
        answer: Callable[[], Any], watched: list[Place], generators: Generators
    ) -> bool:
        """A number that is drawn on first use and then kept is a cache too."""
        positions, answers = generators.positions(), []
        for _ in range(_TRIES_FOR_A_DRAW):
            answers.append(answer())
            restore(watched)
            if generators.positions() != positions or not _agree(answers[0], answers[-1]):
                return True
        return False

    def _numbers_its_states(self, watched: list[Place]) -> bool:
        """Whether it knows no state until it has met it, and plays alike under other numbers."""
        problem, listed = self._problem, self._listed
        starts = {state for state, _ in listed.start}
        for state in set(sample_of(len(listed.states), _WALKS)) - starts:
            is_known = bool(problem.step(listed.states[state], 0, masked=True))
            restore(watched)
            if is_known:
                return False
        rng = random.Random(0)
        return len(starts) < len(listed.states) and all(
            self._walks_alike(rng, watched) for _ in range(_WALKS)
        )

    def _walks_alike(self, rng: random.Random, watched: list[Place]) -> bool:
        """Whether a random walk meets the recorded outcomes, but for the names of the states."""
        listed, actions = self._listed, len(self._problem.action_names)
        restore(watched)
        name_of = {listed.states[state]: listed.states[state] for state, _ in listed.start}
        state = rng.choice([*name_of])
        for _ in range(_STEPS_PER_WALK):
            move = listed.number_of(state) * actions + (action := rng.randrange(actions))
            if move >= listed.branches.moves or move in listed.rejected:
                continue
            [recorded] = recorded_outcomes(listed, self._firsts, [move])
            outcomes = self._problem.step(name_of[state], action, masked=True)
            if len(outcomes) != len(recorded):
                return False
            for (chance, name, *paid), then in zip(outcomes, recorded, strict=True):
                is_named_alike = then[3] or name_of.setdefault(then[1], name) == name
                if (chance, *paid) != (then[0], *then[2:]) or not is_named_alike:
                    return False
            _, state, _, ends = rng.choice(recorded)
            if ends:
                break
        return len(set(name_of.values())) == len(name_of)


def _is_a_counter(value: Any, last_value: Any) -> bool:
    """Whether a variable holds a number that changes again later, as no cache does."""
    return type(value) is type(last_value) in (int, float) and value != last_value


def _or_none(ask: Callable[[Hashable], Any], given: Hashable) -> Any:
    try:
        return ask(given)
    except ProblemError:
        return None


def _agree(answer: Any, other: Any) -> bool:
    """A cache may hold a number that was rounded in another way."""
    if isinstance(answer, np.ndarray):
        return answer.shape == other.shape and np.allclose(answer, other, 1e-9, 0, equal_nan=True)
    return bool(answer == other)
