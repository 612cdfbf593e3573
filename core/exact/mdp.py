"""A game in the textbook form of an MDP: a transition matrix and a table of mean rewards."""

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
    """A sparse matrix in CSR form. Its unsigned indices save compiled code a check of the sign."""

    first: Array  # Row r owns the entries from first[r] up to first[r + 1].
    columns: Array
    entries: Floats

    def dot(self, row: int, values: Floats) -> float:
        total = 0.0
        for entry in range(self.first[row], self.first[row + 1]):
            total += self.entries[entry] * values[self.columns[entry]]
        return total


@jit_struct
class DenseRows(NamedTuple):
    """A dense matrix with the interface of `Rows`."""

    entries: Floats

    def dot(self, row: int, values: Floats) -> float:
        return float(np.dot(self.entries[row], values))


def rows_kernel(
    loop: Callable[..., Returned], rows: Rows | DenseRows, passes: int = 1
) -> Callable[..., Returned]:
    """Returns a kernel over these rows. Dense ones always compile, as NumPy rounds differently."""
    return lazy_kernel(loop, rows, passes=passes) if isinstance(rows, Rows) else kernel(loop, rows)


def blank_rows(rows: int, entries: int) -> Rows:
    return Rows(np.zeros(rows + 1, np.uint32), np.empty(entries, np.uint32), np.empty(entries))


class Mdp(NamedTuple):
    transitions: Rows | DenseRows  # [move, next state]
    rewards: Floats  # [state, action]: their means.
    allowed: Bools
    may_end: Bools  # [state]: whether an allowed action may end the episode.


def mdp_of(graph: Graph) -> Mdp:
    """Returns the MDP of a graph that has one state per node."""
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
    """Returns Q(s, a) = r(s, a) + gamma * sum over s' of P(s' | s, a) values[s']."""
    by_move = np.empty(mdp.rewards.size)
    rows_kernel(_back_up_rows, mdp.transitions)(mdp.rewards.reshape(-1), gamma, values, by_move)
    return by_move.reshape(mdp.rewards.shape)


def row_max(table: Floats) -> Floats:
    """Returns each row's maximum. For short rows this is many times quicker than `max(axis=1)`."""
    return np.asarray(reduce(np.maximum, table.T) if table.shape[1] < 16 else table.max(axis=1))


def _join_branches(
    graph: Graph, last_entry: Ints, rows: Rows, rewards: Floats, may_end: Bools
) -> None:
    """Fills in an MDP's arrays, adding up a move's branches that lead to the same state."""
    actions, size = graph.allowed.shape[1], 0
    for move in range(len(rewards)):
        first, reward = size, 0.0
        for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
            target, chance = graph.leads_to[branch], graph.chance[branch]
            reward += chance * graph.reward[branch]
            if target == END:
                may_end[move // actions] |= graph.allowed[move // actions, move % actions]
            elif last_entry[target] >= first:  # This row has an entry for it already.
                rows.entries[last_entry[target]] += chance
            else:
                last_entry[target], rows.columns[size], rows.entries[size] = size, target, chance
                size += 1
        rewards[move], rows.first[move + 1] = reward, size


def _back_up_rows(rows: Rows, rewards: Floats, gamma: float, values: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        sums[row] = rewards[row] + gamma * rows.dot(row, values)


def take_rows(rows: Rows, wanted: Ints, taken: Rows) -> None:
    """Copies the `wanted` rows of a matrix into `taken`."""
    size = np.uint64(0)
    for new_row, row in enumerate(wanted):
        for entry in range(rows.first[row], rows.first[row + 1]):
            taken.columns[size], taken.entries[size] = rows.columns[entry], rows.entries[entry]
            size += np.uint64(1)
        taken.first[new_row + 1] = size
