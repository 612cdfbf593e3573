"""A game given as a matrix of transitions for each action, as pymdptoolbox takes it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .arrays import Array, Bools, Floats
from .engine.jit import kernel
from .exact.mdp import DenseRows, Mdp, Rows, as_sparse, blank_rows
from .exact.table import MOST_TRANSITIONS, TransitionTable
from .listed_game import SUM_TOLERANCE, Listing

_MOST_DENSE_CELLS = 200_000_000


class MatrixListing(Listing):
    """A listing that is solved on its matrices, and builds its `table` only if play needs it.

    Matrices have no endings, so a step into an absorbing state that never pays counts as matrix.
    """

    def __init__(self, matrices: list[Any] | Floats, rewards: Any, start: Floats) -> None:
        """`matrices` are as `read_matrices` gives them."""
        self.start, self.actions, count = start, len(matrices), len(start)
        self.unsound = self.is_blank = np.zeros((count, self.actions), bool)
        self._by_branch = None  # The rewards, if they depend on the next state.
        transitions = _normalised_transitions(matrices)
        if _is_sparse_list(rewards) or np.ndim(rewards) == 3:
            self._by_branch = _rewards_by_branch(rewards, self.actions, count)
            rewards = np.column_stack([*map(_weighted_means, matrices, self._by_branch)])
        means = _mean_rewards(rewards, count, self.actions)
        self._mdp = Mdp(transitions, means, np.ones(means.shape, bool), np.zeros(count, bool))

    @property
    def mdp(self) -> Mdp:
        return self._mdp

    @cached_property
    def table(self) -> TransitionTable:
        rows = as_sparse(self._mdp.transitions)
        sizes, targets = np.diff(rows.first).astype(np.int64), rows.columns.astype(np.int64)
        states, actions = np.divmod(np.repeat(np.arange(len(sizes)), sizes), self.actions)
        reward = self._mdp.rewards[states, actions]
        for action, rewards in enumerate(self._by_branch or ()):
            of_action = actions == action
            reward[of_action] = rewards[states[of_action], targets[of_action]]
        goes_on: Bools = np.bincount(states, (targets != states) | (reward != 0)) > 0
        outcomes = np.column_stack([rows.entries, targets, reward, ~goes_on[targets]])
        return Listing(self.start, sizes, outcomes, self._mdp.allowed).table


def _is_sparse_list(given: Any) -> bool:
    is_list = isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.dtype(object)
    return bool(is_list and any(map(sparse.issparse, given)))


def read_matrices(given: Any) -> list[Any] | Floats:
    """Checks `P[action, state, next state]`, and returns one array or a list of CSR matrices."""
    matrices: Any
    if _is_sparse_list(given):
        matrices = [sparse.csr_array(matrix, dtype=np.float64) for matrix in given]
        shapes = {matrix.shape for matrix in matrices}
        too_large = sum(matrix.nnz for matrix in matrices) > MOST_TRANSITIONS
    else:
        matrices = _float_array("P", given)
        shapes, too_large = {matrices.shape[1:]}, matrices.size > _MOST_DENSE_CELLS
    shape = shapes.pop()
    if shapes or len(shape) != 2 or shape[0] != shape[1] or not shape[0] * len(matrices):
        raise ValueError(
            f"P must go by [action, state, next state], but its shape is {(len(matrices), *shape)}"
            "; for an array by [state, action, next state], pass P.transpose(1, 0, 2)"
        )
    if too_large:
        raise ValueError(
            f"P is too large: it may have {MOST_TRANSITIONS:,} entries if it is sparse, "
            f"and {_MOST_DENSE_CELLS:,} if it is dense"
        )
    return matrices  # type: ignore[no-any-return]


def _float_array(name: str, given: Any) -> Floats:
    try:
        holds_objects = getattr(given, "dtype", None) == "O"
        return np.asarray(given.tolist() if holds_objects else given, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers, with rows of one length") from None


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _row_sums(matrix: Any) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1]))


def _weighted_means(chances: Any, rewards: Any) -> Floats:
    """Returns each state's mean reward for one action, from its rewards by next state."""
    products = chances.multiply(rewards) if sparse.issparse(chances) else chances * _dense(rewards)
    return _row_sums(products) / _row_sums(chances)


def _normalised_transitions(matrices: list[Any] | Floats) -> Rows | DenseRows:
    """Checks the matrices, and returns a copy with a row per move that is scaled to sum to 1.

    A loop would magnify even a small error in a sum.
    """
    actions, count = len(matrices), matrices[0].shape[0]
    sums = np.empty((actions, count))  # A row with a negative chance gets -inf.
    by_move: Rows | DenseRows
    if isinstance(matrices, np.ndarray):
        by_move = DenseRows(np.empty((sums.size, count)))
        kernel(_copy_dense)(np.ascontiguousarray(matrices), by_move.entries, np.ones(count), sums)
    else:
        by_move = blank_rows(sums.size, sum(matrix.nnz for matrix in matrices))
        sizes = np.column_stack([np.diff(matrix.indptr) for matrix in matrices])
        np.cumsum(sizes.ravel(), out=by_move.first[1:], dtype=np.uint32)
        for action, matrix in enumerate(matrices):
            first, columns = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
            kernel(_copy_sparse)(Rows(first, columns, matrix.data), action, by_move, sums)
    for action, state in np.argwhere(~(abs(sums - 1) <= SUM_TOLERANCE))[:1]:
        if sums[action, state] == -np.inf:
            raise ValueError(f"P[{action}] has a negative chance")
        raise ValueError(
            f"the chances in P[{action}][{state}] sum to {sums[action, state]:.9g}, and not to 1; "
            "P goes by [action, state, next state], and a final state leads to itself"
        )
    return by_move


def _copy_dense(matrices: Floats, by_move: Floats, ones: Floats, sums: Floats) -> None:
    actions, count = sums.shape
    for state in range(count):
        for action in range(actions):
            row, copy, negatives = matrices[action, state], by_move[state * actions + action], 0
            total = np.dot(row, ones)
            scale = 1 / total if total else 0.0
            for column in range(count):
                copy[column] = row[column] * scale
                negatives += row[column] < 0
            sums[action, state] = -np.inf if negatives else total


def _copy_sparse(rows: Rows, action: int, by_move: Rows, sums: Floats) -> None:
    actions, count = sums.shape
    for state in range(count):
        total, least, copied = 0.0, 0.0, np.uint64(by_move.first[state * actions + action])
        for entry in range(rows.first[state], rows.first[state + 1]):
            total, least = total + rows.entries[entry], min(least, rows.entries[entry])
        scale = 1 / total if total else 0.0
        for entry in range(rows.first[state], rows.first[state + 1]):
            by_move.columns[copied] = rows.columns[entry]
            by_move.entries[copied] = rows.entries[entry] * scale
            copied += np.uint64(1)
        sums[action, state] = -np.inf if least < 0 else total


def _rewards_by_branch(given: Any, actions: int, count: int) -> list[Any]:
    if _is_sparse_list(given):
        matrices = [sparse.csr_array(matrix, dtype=np.float64, copy=True) for matrix in given]
    else:
        matrices = list(_float_array("rewards", given).copy())
    if len(matrices) != actions or any(matrix.shape != (count, count) for matrix in matrices):
        raise _reward_shape_error((len(matrices), *matrices[0].shape), count, actions)
    return matrices


def _mean_rewards(given: Any, count: int, actions: int) -> Floats:
    rewards = _float_array("rewards", _dense(given) if sparse.issparse(given) else given)
    if rewards.shape not in ((count,), (count, actions)):
        raise _reward_shape_error(rewards.shape, count, actions)
    if not np.isfinite(rewards).all():
        raise ValueError("rewards must be finite")
    return np.array(np.broadcast_to(rewards.reshape(count, -1), (count, actions)), order="C")


def _reward_shape_error(shape: tuple[int, ...], count: int, actions: int) -> ValueError:
    return ValueError(
        f"rewards must go by [state], [state, action] or [action, state, next state], which is "
        f"{(count,)}, {(count, actions)} or {(actions, count, count)} here, and not {shape}"
    )
