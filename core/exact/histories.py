"""Follows episodes that were played through a model, to find the state behind each decision."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from ..engine.jit import compiled
from ..engine.lazy import lazy_kernel
from .model import END, Graph, Model, NotExactError

_NOWHERE = -1


class Episodes(NamedTuple):
    """Some episodes laid end to end, with an entry for each step."""

    lengths: Ints  # [episode]
    observations: Array  # [step, column]: the game's own, before the action.
    actions: Ints
    rewards: Floats


class _Index(NamedTuple):
    """Finds a state by a hash of its observation. Each node's states are sorted by that hash."""

    hashes: Floats
    states: Ints
    start_hashes: Floats  # The same for all the states in which play can start.
    start_states: Ints


def moves_played(model: Model, episodes: Episodes) -> Array:
    """[step]: the number of the model's move that was played, which tells its state and action."""
    moves = np.empty(len(episodes.actions), np.int32)
    seen = _hashes(model, episodes.observations)
    arguments = episodes.lengths, seen, episodes.actions, episodes.rewards, moves
    if not lazy_kernel(_follow)(model.graph, _index_of(model), *arguments):
        raise NotExactError("an episode went where the model says that it cannot")
    if model.omits_masked_moves:
        model.check_has_moves(*np.divmod(moves, model.graph.allowed.shape[1]))
    return moves


@lru_cache(maxsize=2)
def _index_of(model: Model) -> _Index:
    batches = model.batches(np.arange(len(model.node_of)))
    hashes = np.concatenate([_hashes(model, model.observe(states, 0)) for states in batches])
    by_node = np.lexsort((-model.graph.arrival, hashes, model.node_of))
    starts = np.flatnonzero(model.graph.start[model.node_of] * model.graph.arrival)
    starts = starts[np.argsort(hashes[starts])]
    return _Index(hashes[by_node], by_node, hashes[starts], starts)


@lru_cache(maxsize=8)
def _weights(columns: int, clock_column: int | None) -> Floats:
    weights = np.random.default_rng(0).random(columns)
    return np.asarray(weights * (np.arange(columns) != clock_column))


def _hashes(model: Model, observations: Array) -> Floats:
    rows = np.ascontiguousarray(observations).reshape(len(observations), -1)
    hashes = np.empty(len(rows))
    lazy_kernel(_weigh)(rows, _weights(rows.shape[1], model.clock_column), hashes)
    return hashes


def _weigh(rows: Array, weights: Floats, sums: Floats) -> None:
    """A matrix product would round a row differently in batches of different sizes."""
    for row in range(len(rows)):
        total = 0.0
        for column in range(len(weights)):
            total += weights[column] * rows[row, column]
        sums[row] = total


@compiled
def _look_up(hashes: Floats, states: Ints, first: int, last: int, wanted: float) -> int:
    """A binary search among the entries from `first` up to `last`."""
    low, high = first, last - 1
    while low < high:
        middle = (low + high) >> 1
        if hashes[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return int(states[low]) if low < last and hashes[low] == wanted else _NOWHERE


@compiled
def _state_after(graph: Graph, index: _Index, move: int, reward: float, seen: float) -> int:
    for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
        node = graph.leads_to[branch]
        if node != END and graph.chance[branch] > 0 and graph.reward[branch] == reward:
            first, last = graph.first_state[node], graph.first_state[node + 1]
            state = _look_up(index.hashes, index.states, first, last, seen)
            if state != _NOWHERE:
                return state
    return _NOWHERE


def _follow(
    graph: Graph,
    index: _Index,
    lengths: Ints,
    seen: Floats,
    actions: Ints,
    rewards: Floats,
    moves: Array,
) -> bool:
    """Fill in `moves`. It returns False at a step that the model cannot give."""
    first, starts = 0, len(index.start_states)
    for length in lengths:
        state = _look_up(index.start_hashes, index.start_states, 0, starts, seen[first])
        last = first + length - 1
        for step in range(first, last + 1):
            if state == _NOWHERE:
                return False
            moves[step] = move = state * graph.allowed.shape[1] + actions[step]
            if step < last:
                state = _state_after(graph, index, move, rewards[step], seen[step + 1])
        first = last + 1
    return True
