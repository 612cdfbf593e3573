"""Asks a problem again what it has answered, which shows chance from any source.

The work is bounded by a count of outcomes. A small problem is asked everything hundreds of times,
a middling one once more, and a large one only in part.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Ints
from ..problem import Problem
from .calls import CheckedProblem
from .enumeration import Enumeration
from .masks import MaskReader

BUDGET = 100_000  # Outcomes, for each of the ways of asking below.
MOST_ASKED_IN_FULL = 1_000_000  # Outcomes. A larger problem is not asked everything again.
_MOST_TIMES = 500


def ask_again(problem: CheckedProblem, masks: MaskReader, listed: Enumeration) -> None:
    """Raises `ImpureError` if an answer is not the one in the enumeration, which may be partial."""
    if problem.is_ours or masks.had_to_guess or not listed.sizes:  # A guess starts all over.
        return
    _ask_start(problem, listed)
    _ask_step(problem, listed)
    if type(problem.problem).observe is not Problem.observe:
        places = [*zip(listed.states, listed.seen_in, strict=False)]
        places += listed.ending_states().items()
        for at, times in _spread(len(places), len(places)):
            state, place = places[at]
            for _ in range(max(1, times // 2)):
                problem.check_same(("observe", state), listed.seen[place], problem.observe(state))
    if type(problem.problem).allowed is not Problem.allowed:
        answers = [(listed.seen[place], mask) for place, mask in listed.masks.items()]
        for at, times in _spread(len(answers), len(answers) * len(problem.action_names)):
            seen, mask = answers[at]
            for _ in range(times):
                problem.check_same(("allowed", seen), mask, masks.mask(seen))


def _spread(calls: int, outcomes: int) -> Iterator[tuple[int, int]]:
    """Which of so many calls to repeat, and how often."""
    if outcomes <= MOST_ASKED_IN_FULL:
        return ((call, _times(outcomes)) for call in range(calls))
    return ((call, 1) for call in _sample(calls, calls * BUDGET // outcomes).tolist())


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
    actions, sizes = len(problem.action_names), np.array(listed.sizes)
    ends = sizes.cumsum()
    if ends[-1] > len(listed.reward):  # The enumeration stopped in the middle of a move.
        sizes, ends = sizes[:-1], ends[:-1]
    if not len(sizes):
        return
    plan = dict(_spread(len(sizes), int(ends[-1])))
    for move, times in _one_of_each_kind(listed, sizes, actions):
        plan[move] = max(times, plan.get(move, 0))
    for move, times in plan.items():
        if move in listed.rejected:
            continue
        call = "step", listed.states[move // actions], move % actions
        rows = slice(ends[move] - sizes[move], ends[move])
        recorded = zip(listed.chance[rows], listed.leads_to[rows], listed.reward[rows], strict=True)
        outcomes = problem.step(*call[1:], masked=True)
        if listed.branches_of(outcomes) != [*recorded]:
            raise problem.impure(call, "answered differently when asked again")
        if times > 1:
            problem.repeats("step", call[1:], times)


def _one_of_each_kind(listed: Enumeration, sizes: Ints, actions: int) -> Iterator[tuple[int, int]]:
    """Moves that differ in their action, rewards or chances, and how often to repeat each.

    A branch of the code that few states take would be lost in a sample, but it tends to give
    answers of a kind of its own.
    """
    ends = sizes.cumsum()
    firsts = ends - sizes
    chance, reward, leads_to = (
        np.asarray(one)[: ends[-1]] for one in (listed.chance, listed.reward, listed.leads_to)
    )
    rewards, endings = np.add.reduceat(reward, firsts), np.add.reduceat(leads_to < 0, firsts)
    # Any mix that seldom gives two kinds the same number will do.
    kinds = np.arange(len(sizes)) % actions + np.pi * chance[firsts] + np.e * rewards
    kinds += 2**0.5 * endings
    moves = np.unique(kinds, return_index=True)[1]
    moves = moves[_sample(len(moves), len(moves) * BUDGET // sizes[moves].sum())]
    times = _times(int(sizes[moves].sum()))
    return ((move, times) for move in moves.tolist())
