"""Compiled rules that play any table of transitions."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from .jit import compiled, jit_struct
from .lazy import lazy_kernel
from .registers import VARYING
from .streams import uniform

STATE, SHOWN, STATE_SIZE = range(1, 4)  # The state's slots after its stream.


@jit_struct
class TableRules(NamedTuple):
    """Rules that draw each transition by Walker's alias method, in constant time.

    Moves and branches are as in `exact.model.Graph`, and the start is one more move, the last.
    Indices are unsigned, which spares Numba's check for a negative one at each use.
    """

    first_branch: Array  # [move]
    keep: Floats  # [branch]: the chance of keeping it when it is drawn.
    alias: Array  # [branch]: the branch that is taken otherwise.
    leads_to: Array  # [branch]: the next state, or a negative number at the end of the game.
    shown: Array  # [branch]: the number of the next observation.
    reward: Floats  # [branch]
    observations: Array  # [observation, column]
    masks: Bools  # [observation, action]
    longest: int

    def widths(self) -> tuple[int, int, int]:
        return VARYING

    def play(self, state: Ints, move: int) -> tuple[float, bool]:
        first = self.first_branch[np.uint64(move)]
        position = uniform(state) * (self.first_branch[np.uint64(move + 1)] - first)
        drawn = first + np.uint32(position)
        alias = self.alias[drawn]
        branch = drawn if position - np.uint32(position) < self.keep[drawn] else alias
        state[STATE], state[SHOWN] = self.leads_to[branch], self.shown[branch]
        return self.reward[branch], state[STATE] < 0

    def deal(self, state: Ints) -> None:
        self.play(state, len(self.first_branch) - 2)

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        return self.play(state, state[STATE] * self.choices() + action)

    def prefetch(self, state: Ints) -> None:
        """The state is small, so it needs no help."""

    def observe(self, state: Ints, obs: Array) -> None:
        for column in range(len(obs)):
            obs[column] = self.observations[np.uint64(state[SHOWN]), column]

    def choices(self) -> int:
        return int(self.masks.shape[1])

    def most_steps(self) -> int:
        return self.longest

    def allows(self, state: Ints, action: int) -> bool:
        return bool(self.masks[np.uint64(state[SHOWN]), action])

    def report(self, state: Ints, out: Ints) -> None:
        """A table has no facts to report."""

    def tally(self, state: Ints, counts: Ints) -> None:
        """A table has no facts to tally."""


def alias_tables(first_branch: Ints, chance: Floats) -> tuple[Floats, Array]:
    """Returns the `keep` and `alias` arrays of `TableRules`."""
    sizes = np.diff(first_branch)
    keep, alias = chance * np.repeat(sizes, sizes), np.arange(len(chance), dtype=np.uint32)
    lazy_kernel(_pair_branches)(first_branch, keep, alias)
    return keep, alias


@compiled
def _next_branch(keep: Floats, branch: int, end: int, underfull: bool) -> int:
    """Returns the next branch from `branch` on that is underfull, or is not, or else `end`."""
    while branch < end and (keep[branch] < 1) != underfull:
        branch += 1
    return branch


def _pair_branches(first_branch: Ints, keep: Floats, alias: Array) -> None:
    """Fills in the alias table: each underfull branch is topped up from an overfull one."""
    for move in range(len(first_branch) - 1):
        first, end = first_branch[move], first_branch[move + 1]
        small = scanned = _next_branch(keep, first, end, True)
        large = _next_branch(keep, first, end, False)
        while small < end and large < end:
            alias[small] = large
            keep[large] -= 1 - keep[small]
            became_small = keep[large] < 1
            if became_small and large < scanned:  # The scan has passed it, so it is served now.
                small = large
            else:
                small = scanned = _next_branch(keep, scanned + 1, end, True)
            if became_small:
                large = _next_branch(keep, large + 1, end, False)
