"""Asks a problem again what it has answered, which shows chance from any source.

The work is bounded by a count of outcomes. A small problem is asked everything hundreds of times,
a middling one once more, and a large one only in part.
"""

import pickle
from collections.abc import Iterator
from functools import partial
from itertools import islice, repeat
from typing import Any

import numpy as np

from ..arrays import Ints, ranges
from .branches import Branches
from .calls import CheckedProblem, Outcome
from .enumeration import Enumeration
from .masks import MaskReader
from .purity import attributes_of

BUDGET = 100_000  # Outcomes, for each of the ways of asking below.
MOST_ASKED_IN_FULL = 1_000_000  # Outcomes. A larger problem is not asked everything again.
_MOST_TIMES, _TIMES_TO_RULE_OUT_LUCK = 500, 10


def ask_again(
    problem: CheckedProblem, masks: MaskReader, listed: Enumeration, at_first: bytes | None
) -> None:
    """Raises `ImpureError` if an answer is not the one in the enumeration, which may be partial.

    `at_first` has the problem's attributes from before the enumeration.
    """
    # After a guess, the enumeration starts all over.
    if problem.is_ours or masks.had_to_guess or not listed.branches.moves:
        return
    _ask_start(problem, listed)
    _ask_step(problem, listed)
    if at_first and attributes_of(problem.problem) != at_first:
        _ask_as_at_first(problem, listed, at_first)
    if problem.defines("observe"):
        places = [*zip(listed.states, listed.seen_in, strict=False)]
        places += [*zip(listed.endings, listed.seen_at_end, strict=False)][1:]
        known = listed.seen + listed.seen_last
        for at, times in _spread(len(places), len(places)):
            state, place = places[at]
            for _ in range(max(1, times // 2)):
                problem.check_same(("observe", state), known[place], problem.observe(state))
    if problem.defines("allowed"):
        answers = [*zip(listed.seen, listed.masks, strict=True)]
        for at, times in _spread(len(answers), len(answers) * len(problem.action_names)):
            seen, mask = answers[at]
            for _ in range(times):
                problem.check_same(("allowed", seen), mask, masks.mask(seen))


def _spread(calls: int, outcomes: int) -> Iterator[tuple[int, int]]:
    """Which of so many calls to repeat, and how often."""
    if outcomes <= MOST_ASKED_IN_FULL:
        return zip(range(calls), repeat(_times(outcomes or 1)))
    return zip(np.sort(_sample(calls, calls * BUDGET // outcomes)).tolist(), repeat(1))


def _times(outcomes: int) -> int:
    return max(1, min(_MOST_TIMES, BUDGET // outcomes))


def _sample(count: int, size: int) -> Ints:
    """The same each time, so that a problem is always refused or always taken."""
    return np.random.default_rng(0).choice(count, min(count, max(1, size)), replace=False)


def _ask_start(problem: CheckedProblem, listed: Enumeration) -> None:
    recorded = [(chance, listed.states[number], 0, False) for number, chance in listed.start]
    problem.check_same(("start",), recorded, problem.start())
    problem.repeats("start", (), _times(len(recorded)))


def _ask_step(problem: CheckedProblem, listed: Enumeration) -> None:
    branches = listed.branches
    firsts = branches.sizes.cumsum() - branches.sizes
    plan = dict(_spread(branches.moves, branches.count))
    for move, times in _one_of_each_kind(branches, firsts, len(problem.action_names)):
        plan[move] = max(times, plan.get(move, 0))
    # Last to first, so that a late move cannot rely on what an early one has stored.
    moves = sorted(plan.keys() - listed.rejected, reverse=True)
    for move, recorded in zip(moves, _recorded(listed, firsts, moves), strict=True):
        _, state, action = call = listed.call_of(move)
        outcomes = problem.step_if_not(state, action, recorded)
        if outcomes is not None and listed.branches_of(outcomes) != listed.branches_of(recorded):
            raise problem.impure(call, "answered differently when asked again")
        if plan[move] > 1:
            problem.repeats("step", (state, action), plan[move])


def _ask_as_at_first(problem: CheckedProblem, listed: Enumeration, attributes: bytes) -> None:
    """What it stores on itself may be a cache, or a draw that is kept. Order matters to neither."""
    branches = listed.branches
    firsts = branches.sizes.cumsum() - branches.sizes
    moves = sorted(dict(_spread(branches.moves, branches.count)).keys() - listed.rejected)

    give_attributes = partial(object.__setattr__, problem.problem, "__dict__")

    def first_change(order: list[int]) -> tuple[Any, ...] | None:
        give_attributes(pickle.loads(attributes))
        problem.start()
        for move, recorded in zip(order, _recorded(listed, firsts, order), strict=True):
            _, state, action = call = listed.call_of(move)
            if not (outcomes := problem.step(state, action, masked=True)):
                break  # It may number its states as it meets them, and so not know this one yet.
            now, then = (np.array(listed.branches_of(one), float) for one in (outcomes, recorded))
            if now.shape != then.shape or not np.allclose(now, then, 1e-9, 0):
                return call
        return None

    kept = vars(problem.problem)
    try:
        for _ in range(min(_TIMES_TO_RULE_OUT_LUCK, _times(branches.count))):
            if not (call := first_change(moves[::-1])) or first_change(moves):
                return
        kept = pickle.loads(attributes)  # Or what it has stored would hide the slip next time.
    finally:
        give_attributes(kept)
    assert call
    raise problem.impure(call, "depends on what an earlier call has stored on the problem")


def _recorded(listed: Enumeration, firsts: Ints, moves: list[int]) -> Iterator[list[Outcome]]:
    """The outcomes of these moves, in the form in which `step` gives them."""
    branches = listed.branches
    rows = ranges(firsts[moves], sizes := branches.sizes[moves])
    codes = branches.codes[rows]
    by_code = listed.states + listed.endings[::-1]  # A negative code counts from the end.
    outcomes = zip(
        branches.chance[rows].tolist(),
        map(by_code.__getitem__, codes.tolist()),
        branches.reward[rows].tolist(),
        (codes < 0).tolist(),
        strict=True,
    )
    return (list(islice(outcomes, size)) for size in sizes.tolist())


def _one_of_each_kind(branches: Branches, firsts: Ints, actions: int) -> Iterator[tuple[int, int]]:
    """Moves that differ in their action, rewards or chances, and how often to repeat each.

    A branch of the code that few states take would be lost in a sample, but it tends to give
    answers of a kind of its own.
    """
    sizes, chance = branches.sizes, branches.chance
    rewards = np.add.reduceat(branches.reward, firsts)
    endings = np.diff(
        np.flatnonzero(branches.codes < 0).searchsorted(np.append(firsts, len(chance)))
    )
    # Any mix that seldom gives two kinds the same number will do.
    kinds = np.arange(len(sizes)) % actions + np.pi * chance[firsts] + np.e * rewards
    kinds += 2**0.5 * endings
    moves = np.unique(kinds, return_index=True)[1]
    moves = moves[_sample(len(moves), len(moves) * BUDGET // sizes[moves].sum())]
    times = _times(int(sizes[moves].sum()))
    return ((move, times) for move in moves.tolist())
