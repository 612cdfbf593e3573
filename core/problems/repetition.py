"""Repeats the calls of an enumeration, to catch a problem whose answers are random.

The work is bounded by a count of outcomes. A small problem is asked everything hundreds of times,
a medium one once more, and a large one only in part.
"""

from collections.abc import Iterator
from itertools import islice, repeat

import numpy as np

from ..arrays import ranges
from .calls import ANSWERED_DIFFERENTLY, StepOutcome
from .enumeration import Enumeration
from .rounding import first_branches

BUDGET = 100_000  # Outcomes, for each method and again for the representative moves.
MOST_ASKED_IN_FULL = 1_000_000  # Outcomes. A larger problem is asked only a sample again.
_MOST_TIMES = 500


class RecordedMoves:
    """Looks up what `step` answered during an enumeration, which may be partial.

    Attributes:
        representatives: One move for each distinct mix of action, chance, rewards and endings, as
            far as the budget allows. A sample would miss code that only a few states reach, but
            such code tends to give answers of its own.
    """

    def __init__(self, listed: Enumeration) -> None:
        self.listed, branches = listed, listed.branches
        self._firsts = firsts = first_branches(branches.sizes)
        actions = np.arange(branches.moves) % len(listed.problem.action_names)
        rewards = np.add.reduceat(branches.reward, firsts)
        endings = np.flatnonzero(branches.codes < 0)
        ending_counts = np.diff(endings.searchsorted(np.append(firsts, branches.count)))
        # Irrational weights seldom give two different moves the same signature.
        signatures = actions + np.pi * branches.chance[firsts] + np.e * rewards
        signatures += 2**0.5 * ending_counts
        moves = np.unique(signatures, return_index=True)[1]
        affordable = len(moves) * BUDGET // branches.sizes[moves].sum()
        self.representatives: list[int] = moves[sample_of(len(moves), affordable)].tolist()

    def outcomes(self, moves: list[int]) -> Iterator[list[StepOutcome]]:
        """Yields the outcomes of each of these moves, in the form in which `step` gives them."""
        listed, branches = self.listed, self.listed.branches
        rows = ranges(self._firsts[moves], sizes := branches.sizes[moves])
        codes = branches.codes[rows]
        state_by_code = listed.states + listed.endings[::-1]  # A negative code counts from the end.
        outcomes = zip(
            branches.chance[rows].tolist(),
            map(state_by_code.__getitem__, codes.tolist()),
            branches.reward[rows].tolist(),
            (codes < 0).tolist(),
            strict=True,
        )
        return (list(islice(outcomes, size)) for size in sizes.tolist())


def check_repeated_calls(recorded: RecordedMoves) -> None:
    """Raises `ImpureError` if a method answers otherwise than it did in the enumeration."""
    listed, problem = recorded.listed, recorded.listed.problem
    starts = [(chance, listed.states[state], 0.0, False) for state, chance in listed.start]
    problem.check_same(("start",), starts, problem.repeat(("start",), _times(len(starts)), starts))
    _repeat_steps(recorded)
    if problem.defines("observe"):
        pairs = [*zip(listed.states, listed.observed_in, strict=False)]
        pairs += [*zip(listed.endings, listed.observed_in_ending, strict=False)][1:]
        observed = listed.observed + listed.observed_only_at_end
        for pair, times in _schedule(len(pairs), len(pairs)):
            state, index = pairs[pair]
            for _ in range(max(1, times // 2)):
                problem.check_same(("observe", state), observed[index], problem.observe(state))
    if problem.defines("allowed"):
        count = len(listed.observed)
        for index, times in _schedule(count, count * len(problem.action_names)):
            obs, mask = listed.observed[index], listed.masks[index]
            for _ in range(times):
                problem.check_same(("allowed", obs), mask, listed.mask_reader.mask(obs))


def _repeat_steps(recorded: RecordedMoves) -> None:
    listed, branches = recorded.listed, recorded.listed.branches
    times_by_move = dict(_schedule(branches.moves, branches.count))
    times = _times(int(branches.sizes[recorded.representatives].sum()))
    for move in recorded.representatives:
        times_by_move[move] = max(times, times_by_move.get(move, 0))
    # Last to first, so that a late move cannot rely on what an early one has stored.
    moves = sorted(times_by_move.keys() - listed.rejected, reverse=True)
    for move, expected in zip(moves, recorded.outcomes(moves), strict=True):
        outcomes = listed.problem.repeat(listed.call_of(move), times_by_move[move], expected)
        if outcomes is not expected and listed.encode(outcomes) != listed.encode(expected):
            raise listed.problem.impurity(listed.call_of(move), ANSWERED_DIFFERENTLY)


def _schedule(calls: int, outcomes: int) -> Iterator[tuple[int, int]]:
    """Yields (index, times) for the calls to repeat, given their number and total outcomes."""
    if outcomes <= MOST_ASKED_IN_FULL:
        return zip(range(calls), repeat(_times(outcomes or 1)))
    return zip(sorted(sample_of(calls, calls * BUDGET // outcomes)), repeat(1))


def _times(outcomes: int) -> int:
    """Returns how often the budget lets calls with this many outcomes in all be repeated."""
    return max(1, min(_MOST_TIMES, BUDGET // outcomes))


def sample_of(count: int, size: int) -> list[int]:
    """Returns `size` numbers below `count`. The seed is fixed, so that verdicts are repeatable."""
    chosen = np.random.default_rng(0).choice(count, min(count, max(1, size)), replace=False)
    return list(chosen.tolist())
