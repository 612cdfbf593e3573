"""Another library's env as a game: a table if it has a toy-text `P`."""

from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.arrays import Array
from ...core.exact.model import END, NotExactError
from ...core.exact.table import MOST_STATES, MOST_TRANSITIONS, TransitionTable, graph_of_states
from ...core.game import Game
from ...core.outline import GameOutline, Identity
from ...core.spaces import count_of
from ...core.tabled_game import TabledGame


def game_of_env(env: gym.Env[Any, Any]) -> Game:
    """The game that an unwrapped env plays."""
    usual = getattr(gym.registry.get(env.spec.id) if env.spec else None, "kwargs", {})
    options = {
        name: one
        for name, one in (env.spec.kwargs if env.spec else {}).items()
        if name != "render_mode"
    }
    changed = {name: one for name, one in options.items() if repr(one) != repr(usual.get(name))}
    name = env.spec.id if env.spec else type(env).__name__
    identity = Identity(name, options, changed, (type(env).__name__,))
    try:
        if getattr(env, "fickle_passenger", False):  # Taxi. It may be too rare for play to show.
            raise NotExactError("does not agree with its P, which leaves out the fickle passenger")
        return TabledGame(identity, env.observation_space, _read_table(env))
    except NotExactError as refusal:
        return GameOutline(identity, env.observation_space, env.action_space, f"{name} {refusal}")


def _read_table(env: Any) -> TransitionTable:
    states, actions = count_of(env.observation_space), count_of(env.action_space)
    if not (states and actions and hasattr(env, "P") and hasattr(env, "initial_state_distrib")):
        raise NotExactError(
            "does not give its probabilities as toy-text's P and initial_state_distrib"
        )
    too_large = NotExactError(
        f"has over {MOST_STATES:,} states or {MOST_TRANSITIONS:,} transitions"
    )
    if states > MOST_STATES or states * actions > MOST_TRANSITIONS:
        raise too_large
    try:
        transitions = env.P
        moves = [
            _entry(row, action)
            for state in range(states)
            for row in [_entry(transitions, state)]
            for action in range(actions)
        ]
        sizes = np.fromiter(map(len, moves), np.int64)
        start = np.array(env.initial_state_distrib, float).reshape(states)
        listed = chain.from_iterable(
            chain.from_iterable(moves if sizes.sum() <= MOST_TRANSITIONS else [])
        )
        numbers = np.fromiter(listed, float)
    except (TypeError, ValueError):
        sizes, numbers = np.ones(1, np.int64), np.zeros(0)
    if sizes.sum() > MOST_TRANSITIONS:
        raise too_large
    if len(numbers) != 4 * sizes.sum():
        raise NotExactError(
            "has a P that does not list (probability, next state, reward, terminated)"
        )
    return _reachable_table(
        start, np.repeat(np.arange(len(moves)), sizes), numbers.reshape(-1, 4), actions
    )


def _entry(table: Any, key: int) -> Any:
    """States that play never reaches are often left out of `P`."""
    try:
        return table[key]
    except LookupError:
        return ()


def _reachable_table(start: Array, move_of: Array, listed: Array, actions: int) -> TransitionTable:
    from scipy import sparse  # It is slow to import.

    from ...core.exact.chain import steps_from

    possible, count = listed[:, 0] != 0, len(start)
    move_of, (chance, after, reward, ends) = move_of[possible], listed[possible].T
    if not (np.isfinite(listed[possible]).all() and np.isin(after, np.arange(count)).all()):
        raise NotExactError("has a P with a next state or a reward that cannot be")
    after, live = after.astype(np.int64), ends == 0
    links = sparse.csr_array(
        (abs(chance[live]), (move_of[live] // actions, after[live])), (count, count)
    )
    reached = np.isfinite(steps_from(links, start > 0))
    sums = np.append(
        np.bincount(move_of, chance, count * actions).reshape(count, actions)[reached], start.sum()
    )
    if not (np.allclose(sums, 1, rtol=0, atol=1e-6) and min(chance.min(), start.min()) >= 0):
        raise NotExactError("has probabilities in P or initial_state_distrib that do not sum to 1")

    kept, number = reached[move_of // actions], np.cumsum(reached) - 1
    graph = graph_of_states(
        start[reached],
        np.ones((reached.sum(), actions), bool),
        np.bincount(move_of, minlength=count * actions).reshape(count, actions)[reached].ravel(),
        np.where(live, number[after], END)[kept],
        chance[kept],
        reward[kept],
    )
    return TransitionTable(graph, np.flatnonzero(reached), after[kept], np.arange(count))
