"""What a problem's moves gave, gathered in lists and then checked and stored a batch at a time."""

from collections.abc import Callable, Iterable

import numpy as np

from ..arrays import Array, Bools, Floats, floats_of, packed
from ..exact.table import MOST_STATES
from .calls import SUM_TOLERANCE
from .rounding import may_have_remainders

Branch = tuple[float, int, float]  # A chance, the code of the next state, and a reward.


class Batch:
    """Moves as `step` gave them, unchecked. Each list but `stops` has an entry per outcome.

    Attributes:
        stops: For each move, how many outcomes there are up to its end.
    """

    def __init__(self) -> None:
        self.chances: list[float] = []
        self.codes: list[int] = []
        self.rewards: list[float] = []
        self.stops = [0]

    def drop_unfinished_move(self) -> None:
        for column in self.chances, self.codes, self.rewards:
            del column[self.stops[-1] :]

    def add(self, branches: Iterable[Branch]) -> None:
        for chance, code, reward in branches:
            self.chances.append(chance)
            self.codes.append(code)
            self.rewards.append(reward)

    def take(self) -> tuple[Array, Floats, Array, Floats]:
        """Empty the batch into arrays: each move's size, and the chances, codes and rewards."""
        self.drop_unfinished_move()
        taken = (
            np.diff(packed(self.stops, np.int32)),
            floats_of(self.chances),
            packed(self.codes, np.int32),
            floats_of(self.rewards),
        )
        del self.stops[1:]
        self.drop_unfinished_move()
        return taken


class Branches:
    """The checked moves. `sizes` has how many branches each has, and the rest are by branch."""

    def __init__(self) -> None:
        self.sizes, self.codes = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self.chance, self.reward = np.zeros(0), np.zeros(0)
        self.moves = self.count = 0  # Until `trim`, the arrays have room for more.

    def store(self, batch: Batch, reread: Callable[[int, bool], list[Branch]]) -> None:
        """`reread` gives an odd move's branches, from its number and whether it looked sound."""
        sizes, *columns = batch.take()
        if not len(sizes):
            return
        stops = sizes.cumsum()
        firsts = stops - sizes
        chance, _, reward = columns
        is_sound = _are_sound(sizes, chance, reward)
        odd = np.flatnonzero(~is_sound | may_have_remainders(sizes, chance)).tolist()
        if odd:
            parts, done = [], 0
            for move in odd:
                branches = reread(self.moves + move, bool(is_sound[move]))
                parts += [
                    [one[done : firsts[move]] for one in columns],
                    [*zip(*branches, strict=True)],
                ]
                sizes[move], done = len(branches), stops[move]
            parts.append([one[done:] for one in columns])
            columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
        if not (possible := columns[0] > 0).all():  # One below zero is a rounded remainder.
            sizes = np.add.reduceat(possible, sizes.cumsum() - sizes)
            columns = [one[possible] for one in columns]
        _append(self.sizes, self.moves, sizes)
        kept: list[Array] = [self.chance, self.codes, self.reward]
        for stored, new in zip(kept, columns, strict=True):
            _append(stored, self.count, new)
        self.moves, self.count = self.moves + len(sizes), self.count + len(columns[0])

    def trim(self) -> None:
        self.sizes.resize(self.moves, refcheck=False)
        for column in self.chance, self.codes, self.reward:
            column.resize(self.count, refcheck=False)


def _are_sound(sizes: Array, chance: Floats, reward: Floats) -> Bools:
    """[move]: whether its numbers pass the checks of `CheckedProblem`."""
    with np.errstate(invalid="ignore"):
        counted = np.where((chance >= -SUM_TOLERANCE) & np.isfinite(reward), chance.clip(0), np.nan)
        totals = np.add.reduceat(np.append(counted, 0), sizes.cumsum() - sizes)
    return np.asarray((abs(totals - 1) <= SUM_TOLERANCE) & (sizes > 0) & (sizes <= MOST_STATES))


def _append(column: Array, used: int, more: Array) -> None:
    """The array grows in place, since a copy of a large game's would double its memory."""
    if (needed := used + len(more)) > len(column):
        column.resize(needed + needed // 16, refcheck=False)
    column[used:needed] = more
