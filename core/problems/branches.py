"""Stores the outcomes of a problem's moves: first in lists, and then, once checked, in arrays.

As in `Graph`, a *move* is an action in a state, and each of its outcomes is a *branch*.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ..arrays import Array, Bools, Floats, floats_of, packed
from ..exact.table import MOST_STATES
from .calls import SUM_TOLERANCE
from .rounding import first_branches, may_have_remainders

CodedBranch = tuple[float, int, float]  # A chance, the code of the next state, and a reward.


class PendingMoves:
    """Moves as `step` gave them, not yet checked.

    Attributes:
        chances, codes, rewards: [branch]
        stops: Move m has the branches from stops[m] up to stops[m + 1].
    """

    def __init__(self) -> None:
        self.chances: list[float] = []
        self.codes: list[int] = []
        self.rewards: list[float] = []
        self.stops = [0]

    def drop_unfinished_move(self) -> None:
        for column in self.chances, self.codes, self.rewards:
            del column[self.stops[-1] :]

    def add(self, branches: Iterable[CodedBranch]) -> None:
        for chance, code, reward in branches:
            self.chances.append(chance)
            self.codes.append(code)
            self.rewards.append(reward)

    def take(self) -> tuple[Array, list[Array]]:
        """Empties the lists, and returns each move's size and the chances, codes and rewards."""
        self.drop_unfinished_move()
        sizes = np.diff(packed(self.stops, np.int32))
        columns = [floats_of(self.chances), packed(self.codes, np.int32), floats_of(self.rewards)]
        del self.stops[1:]
        self.drop_unfinished_move()
        return sizes, columns


class Branches:
    """The branches of the checked moves. Until `trim`, the arrays have spare room at the end.

    Attributes:
        sizes: [move]: how many branches it has.
        chance, codes, reward: [branch]
        moves, count: How many moves and how many branches are stored.
    """

    def __init__(self) -> None:
        self.sizes, self.codes = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self.chance, self.reward = np.zeros(0), np.zeros(0)
        self.moves = self.count = 0

    def store(
        self, pending: PendingMoves, ask_again: Callable[[int, bool], list[CodedBranch]]
    ) -> None:
        """Checks and appends the pending moves.

        A move that is invalid, or may have a rounding remainder, gets the branches that
        `ask_again(move, is_valid)` returns.
        """
        sizes, columns = pending.take()
        if not len(sizes):
            return
        chance, _, reward = columns
        is_valid = _are_valid(sizes, chance, reward)
        if doubtful := np.flatnonzero(~is_valid | may_have_remainders(sizes, chance)).tolist():
            firsts, copied, pieces = first_branches(sizes), 0, []
            for move in doubtful:
                branches = ask_again(self.moves + move, bool(is_valid[move]))
                pieces.append([column[copied : firsts[move]] for column in columns])
                pieces.append([np.array(column) for column in zip(*branches, strict=True)])
                copied, sizes[move] = firsts[move] + sizes[move], len(branches)
            pieces.append([column[copied:] for column in columns])
            columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
        if not (is_possible := columns[0] > 0).all():  # Just below zero is a rounding error.
            sizes = np.add.reduceat(is_possible, first_branches(sizes))
            columns = [column[is_possible] for column in columns]
        _append(self.sizes, self.moves, sizes)
        for stored, new in zip(self._columns(), columns, strict=True):
            _append(stored, self.count, new)
        self.moves, self.count = self.moves + len(sizes), self.count + len(columns[0])

    def trim(self) -> None:
        self.sizes.resize(self.moves, refcheck=False)
        for column in self._columns():
            column.resize(self.count, refcheck=False)

    def _columns(self) -> list[Array]:
        return [self.chance, self.codes, self.reward]


def _are_valid(sizes: Array, chance: Floats, reward: Floats) -> Bools:
    """Returns whether each move's numbers would pass the checks of `CheckedProblem`."""
    with np.errstate(invalid="ignore"):
        counted = np.where((chance >= -SUM_TOLERANCE) & np.isfinite(reward), chance.clip(0), np.nan)
        totals = np.add.reduceat(np.append(counted, 0), first_branches(sizes))
    return np.asarray((abs(totals - 1) <= SUM_TOLERANCE) & (sizes > 0) & (sizes <= MOST_STATES))


def _append(column: Array, used: int, more: Array) -> None:
    """Appends to an array in place, since a copy would double a large game's memory."""
    if (needed := used + len(more)) > len(column):
        column.resize(needed + needed // 16, refcheck=False)
    column[used:needed] = more
