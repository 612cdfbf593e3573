"""Reads the game of another library's env from its `P`, with the maps of Gymnasium's grids."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs import toy_text

from ...core.display.grid import Grid, GridCell
from ...core.exact.model import NotExactError
from ...core.exact.table import MOST_STATES, MOST_TRANSITIONS
from ...core.game import Game
from ...core.listed_game import SUM_TOLERANCE, ListedGame, Listing, listing_of_moves
from ...core.outline import GameOutline, Identity
from ...core.spaces import count_of
from .blackjack import BlackjackGame
from .layers import is_defined_in
from .toy_text_rules import rules_of

_STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_STEPS |= {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1)}
_LAKE_MARKS = {b"S": "start", b"H": "hole", b"G": "goal"}
_TAXI_STANDS = "red", "green", "yellow", "blue"


def game_of_env(env: gym.Env[Any, Any]) -> Game:
    """Returns the game that an unwrapped env claims to play. Without a table it is an outline."""
    usual = getattr(gym.registry.get(env.spec.id) if env.spec else None, "kwargs", {})
    options = dict(env.spec.kwargs if env.spec else {})
    options.pop("render_mode", None)
    changed = {key: value for key, value in options.items() if repr(value) != repr(usual.get(key))}
    name = env.spec.id if env.spec else type(env).__name__
    identity = Identity(name, options, changed, (type(env).__name__,))
    try:
        if isinstance(env, toy_text.BlackjackEnv):
            # Another dealer or deck shifts the odds by less than play can show.
            is_shipped = all(is_defined_in(method, "gymnasium") for method in (env.step, env.reset))
            if not is_shipped or sorted(toy_text.blackjack.deck) != [*range(1, 10), *[10] * 4]:
                raise NotExactError("has another deck, step or reset than Gymnasium's Blackjack")
            return BlackjackGame(identity, env)
        if getattr(env, "fickle_passenger", False):  # Taxi. It may be too rare for play to show.
            raise NotExactError("does not agree with its P, which leaves out the fickle passenger")
        listing = _read_listing(env)
    except NotExactError as refusal:
        return GameOutline(identity, env.observation_space, env.action_space, f"{name} {refusal}")
    actions, grid = _action_names_and_grid(env)
    # A subclass may have other states or actions than the map.
    if grid and len(grid.cells) == len(listing.start) and len(actions) == listing.actions:
        return ListedGame(identity, listing, actions, None, grid, rules_of(env, options))
    return ListedGame(identity, listing)


def _read_listing(env: Any) -> Listing:
    """Reads `P` and the start distribution. Raises `NotExactError` if they are absent or wrong."""
    states, actions = count_of(env.observation_space), count_of(env.action_space)
    start = getattr(env, "initial_state_distrib", getattr(env, "isd", None))
    if not (states and actions and hasattr(env, "P") and start is not None):
        raise NotExactError("does not give its probabilities as a table")
    if states > MOST_STATES or states * actions > MOST_TRANSITIONS:
        raise NotExactError(f"has over {MOST_STATES:,} states or {MOST_TRANSITIONS:,} transitions")
    bad_sum = NotExactError("has probabilities in P or initial_state_distrib that do not sum to 1")
    try:
        start, moves = np.array(start, float).reshape(states), _moves(env.P, states, actions)
    except (TypeError, ValueError):
        raise NotExactError("has a P or an initial_state_distrib of another shape") from None
    if not (abs(start.sum() - 1) <= SUM_TOLERANCE and start.min() >= 0):
        raise bad_sum
    listing = listing_of_moves(start, moves, np.ones((states, actions), bool))
    if listing.unsound.any() and listing.unsound[listing.reached].any():
        raise bad_sum
    return listing


def _moves(table: Any, states: int, actions: int) -> list[Any]:
    """Returns `P[state][action]` for every state and action, in one flat list."""
    try:
        rows = map(table.__getitem__, range(states))
        return [row[action] for row in rows for action in range(actions)]
    except (LookupError, AttributeError):  # States that play never reaches are often left out.
        sparse_rows = (_entry(table, state) for state in range(states))
        return [_entry(row, action) for row in sparse_rows for action in range(actions)]


def _entry(table: Any, key: int) -> Any:
    try:
        return table[key]
    except LookupError:
        return ()


def _action_names_and_grid(env: Any) -> tuple[tuple[str, ...], Grid | None]:
    """Returns the action names and the map, if the env is FrozenLake, CliffWalking or Taxi."""
    actions: tuple[str, ...]
    if isinstance(env, toy_text.FrozenLakeEnv) and hasattr(env, "desc"):
        actions = "left", "down", "right", "up"
        marks = {mark: np.asarray(env.desc) == letter for letter, mark in _LAKE_MARKS.items()}
        return actions, _plain_grid(np.shape(env.desc), actions, marks)
    if isinstance(env, toy_text.CliffWalkingEnv) and hasattr(env, "_cliff"):
        actions, states = ("up", "right", "down", "left"), np.arange(env.nS).reshape(env.shape)
        ends = {"start": states == env.start_state_index, "goal": states == env.nS - 1}
        return actions, _plain_grid(env.shape, actions, {"cliff": env._cliff, **ends})
    if isinstance(env, toy_text.TaxiEnv) and hasattr(env, "locs"):
        actions = "south", "north", "east", "west", "pick up", "drop off"
        squares, layers = np.divmod(np.arange(500), 20)
        places = [*(f"at {stand}" for stand in _TAXI_STANDS), "on board"]
        names = [f"passenger {place}, going to {goal}" for place in places for goal in _TAXI_STANDS]
        layer_marks = [
            {"destination": goal, "passenger": place}
            for place in [*env.locs, None]
            for goal in env.locs
        ]
        return actions, _plain_grid((5, 5), actions, {})._replace(
            cells=np.column_stack(np.divmod(squares, 5)),
            marks=dict(zip(env.locs, _TAXI_STANDS, strict=False)),
            layers=layers,
            layer_names=tuple(names),
            walls=tuple(_cells_where(env.desc[1:-1, 2:-1:2] == b"|")),
            layer_marks=tuple(layer_marks),
            piece="taxi",
        )
    return (), None


def _plain_grid(shape: tuple[int, ...], actions: tuple[str, ...], marks: dict[str, Any]) -> Grid:
    """Returns a grid with a state for each cell, row by row. `marks` has a mask for each label."""
    cells = np.column_stack(np.divmod(np.arange(shape[0] * shape[1]), shape[1]))
    words = {cell: mark for mark, where in marks.items() for cell in _cells_where(where)}
    return Grid(range(shape[0]), range(shape[1]), cells, tuple(map(_STEPS.get, actions)), words)


def _cells_where(flags: Any) -> list[GridCell]:
    return list(zip(*(axis.tolist() for axis in np.nonzero(flags)), strict=True))
