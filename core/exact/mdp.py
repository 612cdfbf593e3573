"""A game as matrices: the chances of next states and the mean rewards, which values depend on."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..engine.jit import Returned, jit_struct, kernel
from ..engine.lazy import lazy_kernel
from .model import END, Graph


@jit_struct
class Rows(NamedTuple):
    """A sparse matrix. Its indices are unsigned, which saves compiled code a check of the sign."""

    first: Array  # Row r owns the entries from first[r] up to first[r + 1].
    columns: Array
    entries: Floats

    def dot(self, row: int, values: Floats) -> float:
        total = 0.0
        for at in range(self.first[row], self.first[row + 1]):
            total += self.entries[at] * values[self.columns[at]]
        return total


@jit_struct
class DenseRows(NamedTuple):
    entries: Floats

    def dot(self, row: int, values: Floats) -> float:
        return float(np.dot(self.entries[row], values))


def rows_kernel(
    loop: Callable[..., Returned], rows: Rows | DenseRows, passes: int = 1
) -> Callable[..., Returned]:
    """A kernel over these rows. Dense ones need compiling, as NumPy's BLAS rounds differently."""
    return lazy_kernel(loop, rows, passes=passes) if isinstance(rows, Rows) else kernel(loop, rows)


def blank_rows(rows: int, entries: int) -> Rows:
    return Rows(np.zeros(rows + 1, np.uint32), np.empty(entries, np.uint32), np.empty(entries))


class Mdp(NamedTuple):
    transitions: Rows | DenseRows  # [move, next state]
    rewards: Floats  # [state, action]: their means.
    allowed: Bools
    may_end: Bools  # [state]: whether an allowed action may end the episode.


def mdp_of(graph: Graph) -> Mdp:
    """For a graph with one state per node. Branches to the same state are joined."""
    count, moves = len(graph.allowed), graph.allowed.size
    rows = blank_rows(moves, min(len(graph.chance), moves * count))
    rewards, may_end = np.empty(graph.allowed.shape), np.zeros(count, bool)
    lazy_kernel(_join_branches)(graph, np.full(count, -1), rows, rewards.reshape(-1), may_end)
    return Mdp(rows, rewards, graph.allowed, may_end)


def as_sparse(rows: Rows | DenseRows) -> Rows:
    if isinstance(rows, Rows):
        return rows
    moves, columns = np.nonzero(rows.entries)
    first = np.searchsorted(moves, np.arange(len(rows.entries) + 1))
    return Rows(first.astype(np.uint32), columns.astype(np.uint32), rows.entries[moves, columns])


def action_values(mdp: Mdp, gamma: float, values: Floats) -> Floats:
    """[state, action]: the mean reward, and then these values."""
    found = np.empty(mdp.rewards.shape)
    rows_kernel(_multiply, mdp.transitions)(
        mdp.rewards.reshape(-1), gamma, values, found.reshape(-1)
    )
    return found


def highest(table: Floats) -> Floats:
    """Of each row. For short rows this is many times quicker than `max(axis=1)`."""
    return np.asarray(reduce(np.maximum, table.T) if table.shape[1] < 16 else table.max(axis=1))


def _join_branches(graph: Graph, place: Ints, rows: Rows, rewards: Floats, may_end: Bools) -> None:
    """`place` has, for each state, the latest entry that leads to it."""
    actions, size = graph.allowed.shape[1], 0
    for move in range(len(rewards)):
        first, reward = size, 0.0
        for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
            target, chance = graph.leads_to[branch], graph.chance[branch]
            reward += chance * graph.reward[branch]
            if target == END:
                may_end[move // actions] |= graph.allowed[move // actions, move % actions]
            elif place[target] >= first:
                rows.entries[place[target]] += chance
            else:
                place[target], rows.columns[size], rows.entries[size] = size, target, chance
                size += 1
        rewards[move], rows.first[move + 1] = reward, size


def _multiply(rows: Rows, rewards: Floats, gamma: float, values: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        sums[row] = rewards[row] + gamma * rows.dot(row, values)


def take_rows(rows: Rows, wanted: Ints, taken: Rows) -> None:
    size = np.uint64(0)
    for place, row in enumerate(wanted):
        for at in range(rows.first[row], rows.first[row + 1]):
            taken.columns[size], taken.entries[size] = rows.columns[at], rows.entries[at]
            size += np.uint64(1)
        taken.first[place + 1] = size
