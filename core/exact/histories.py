"""Traces played episodes through a model, to find the state behind each decision."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from ..engine.jit import compiled
from ..engine.lazy import lazy_kernel
from .model import END, Graph, Model, NotExactError

_NOT_FOUND = -1


class Episodes(NamedTuple):
    """Some episodes laid end to end, with an entry for each step."""

    lengths: Ints  # [episode]
    observations: Array  # [step, column]: the game's own, before the action.
    actions: Ints
    rewards: Floats


class _StateIndex(NamedTuple):
    """The states sorted by node and then by the hash of their observation, for binary search."""

    hashes: Floats
    states: Ints
    start_hashes: Floats  # The same for all the states in which play can start.
    start_states: Ints


def moves_played(model: Model, episodes: Episodes) -> Array:
    """Returns the model's move for each step, which is `state * actions + action`."""
    moves = np.empty(len(episodes.actions), np.int32)
    obs_hashes = _hashes(model, episodes.observations)
    arguments = episodes.lengths, obs_hashes, episodes.actions, episodes.rewards, moves
    if not lazy_kernel(_trace_episodes)(model.graph, _index_of(model), *arguments):
        raise NotExactError("an episode went where the model says that it cannot")
    if model.omits_masked_moves:
        model.check_has_moves(*np.divmod(moves, model.graph.allowed.shape[1]))
    return moves


@lru_cache(maxsize=2)
def _index_of(model: Model) -> _StateIndex:
    batches = model.batches(np.arange(len(model.node_of)))
    hashes = np.concatenate([_hashes(model, model.observe(states, 0)) for states in batches])
    by_node = np.lexsort((-model.graph.arrival, hashes, model.node_of))
    starts = np.flatnonzero(model.graph.start[model.node_of] * model.graph.arrival)
    starts = starts[np.argsort(hashes[starts])]
    return _StateIndex(hashes[by_node], by_node, hashes[starts], starts)


@lru_cache(maxsize=8)
def _hash_weights(columns: int, clock_column: int | None) -> Floats:
    weights = np.random.default_rng(0).random(columns)
    return np.asarray(weights * (np.arange(columns) != clock_column))


def _hashes(model: Model, observations: Array) -> Floats:
    """Hashes each observation to a random weighted sum of its columns, without the clock."""
    rows = np.ascontiguousarray(observations).reshape(len(observations), -1)
    hashes = np.empty(len(rows))
    lazy_kernel(_weighted_sums)(rows, _hash_weights(rows.shape[1], model.clock_column), hashes)
    return hashes


def _weighted_sums(rows: Array, weights: Floats, sums: Floats) -> None:
    """Computes `rows @ weights`. BLAS would round a row differently in batches of other sizes."""
    for row in range(len(rows)):
        total = 0.0
        for column in range(len(weights)):
            total += weights[column] * rows[row, column]
        sums[row] = total


@compiled
def _look_up(hashes: Floats, states: Ints, first: int, last: int, wanted: float) -> int:
    """Returns the state with the wanted hash, by binary search from `first` up to `last`."""
    low, high = first, last - 1
    while low < high:
        middle = (low + high) >> 1
        if hashes[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return int(states[low]) if low < last and hashes[low] == wanted else _NOT_FOUND


@compiled
def _state_after(
    graph: Graph, index: _StateIndex, move: int, reward: float, obs_hash: float
) -> int:
    """Returns the state that follows a move, given the reward and the next observation."""
    for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
        node = graph.leads_to[branch]
        if node != END and graph.chance[branch] > 0 and graph.reward[branch] == reward:
            first, last = graph.first_state[node], graph.first_state[node + 1]
            state = _look_up(index.hashes, index.states, first, last, obs_hash)
            if state != _NOT_FOUND:
                return state
    return _NOT_FOUND


def _trace_episodes(
    graph: Graph,
    index: _StateIndex,
    lengths: Ints,
    obs_hashes: Floats,
    actions: Ints,
    rewards: Floats,
    moves: Array,
) -> bool:
    """Fills in `moves`. Returns False at a step that is impossible in the model."""
    first, starts = 0, len(index.start_states)
    for length in lengths:
        state = _look_up(index.start_hashes, index.start_states, 0, starts, obs_hashes[first])
        last = first + length - 1
        for step in range(first, last + 1):
            if state == _NOT_FOUND:
                return False
            moves[step] = move = state * graph.allowed.shape[1] + actions[step]
            if step < last:
                state = _state_after(graph, index, move, rewards[step], obs_hashes[step + 1])
        first = last + 1
    return True
