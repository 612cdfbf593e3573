"""Asks a problem again what it has answered, which shows chance from any source.

The work is bounded by a count of outcomes. A small problem is asked everything hundreds of times,
a middling one once more, and a large one only in part.
"""

from collections.abc import Iterator
from itertools import islice, repeat

import numpy as np

from ..arrays import Ints, ranges
from .branches import Branches
from .calls import CheckedProblem, Outcome
from .enumeration import Enumeration
from .masks import MaskReader

BUDGET = 100_000  # Outcomes, for each of the ways of asking below.
MOST_ASKED_IN_FULL = 1_000_000  # Outcomes. A larger problem is not asked everything again.
_MOST_TIMES = 500


def ask_again(problem: CheckedProblem, masks: MaskReader, listed: Enumeration) -> None:
    """Raises `ImpureError` if an answer is not the one in the enumeration, which may be partial."""
    _ask_start(problem, listed)
    _ask_step(problem, listed)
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
    return zip(sorted(sample_of(calls, calls * BUDGET // outcomes)), repeat(1))


def _times(outcomes: int) -> int:
    return max(1, min(_MOST_TIMES, BUDGET // outcomes))


def sample_of(count: int, size: int) -> list[int]:
    """Numbers below `count`, the same each time, so that no verdict comes by chance."""
    chosen = np.random.default_rng(0).choice(count, min(count, max(1, size)), replace=False)
    return list(chosen.tolist())


def _ask_start(problem: CheckedProblem, listed: Enumeration) -> None:
    recorded = [(chance, listed.states[number], 0, False) for number, chance in listed.start]
    problem.check_same(("start",), recorded, problem.start())
    problem.repeats("start", (), _times(len(recorded)))


def _ask_step(problem: CheckedProblem, listed: Enumeration) -> None:
    branches = listed.branches
    firsts = first_branches(branches)
    plan = dict(_spread(branches.moves, branches.count))
    kinds = moves_of_each_kind(branches, firsts, len(problem.action_names))
    times = _times(int(branches.sizes[kinds].sum()))
    for move in kinds:
        plan[move] = max(times, plan.get(move, 0))
    # Last to first, so that a late move cannot rely on what an early one has stored.
    moves = sorted(plan.keys() - listed.rejected, reverse=True)
    for move, recorded in zip(moves, recorded_outcomes(listed, firsts, moves), strict=True):
        _, state, action = call = listed.call_of(move)
        outcomes = problem.step_if_not(state, action, recorded)
        if outcomes is not None and listed.branches_of(outcomes) != listed.branches_of(recorded):
            raise problem.impure(call, "answered differently when asked again")
        if plan[move] > 1:
            problem.repeats("step", (state, action), plan[move])


def first_branches(branches: Branches) -> Ints:
    """[move]: the number of its first branch."""
    return np.asarray(branches.sizes.cumsum() - branches.sizes)


def recorded_outcomes(
    listed: Enumeration, firsts: Ints, moves: list[int]
) -> Iterator[list[Outcome]]:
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


def moves_of_each_kind(branches: Branches, firsts: Ints, actions: int) -> list[int]:
    """Moves that differ in their action, rewards or chances, as many as the budget allows.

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
    return list(moves[sample_of(len(moves), len(moves) * BUDGET // sizes[moves].sum())].tolist())
