"""Resolves a single env into its game and tables of what its wrappers do.

The result is only a hypothesis. `play_check.py` then tests it against real play.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.global_generators import generator_states
from ...core.adapters.single import GameEnv
from ...core.adapters.untabled_env import UntabledEnv
from ...core.adapters.views import observations_of
from ...core.arrays import Array
from ...core.checks import action_in
from ...core.exact.model import NotExactError
from ...core.game import CompiledGame, Game, model_of
from ...core.objective import shortest
from ...core.spaces import count_of
from .borrowing import borrowed
from .layers import LayerKind, kind_of, layers_of, may_change_play, plays_as_shipped
from .resolved import Author, BatchMap, ResolvedEnv, bare, observation_key, split_batch
from .toy_text import game_of_env

_MOST_MAPPED = 500_000  # The most observations to pass through wrappers, at some microseconds each.
# Gymnasium's wrappers that lose no information, and those that take no function of the user's.
_LOSSLESS = {"FlattenObservation", "ReshapeObservation", "RescaleObservation"}
_LIBRARY_MAPS = {*_LOSSLESS, "DtypeObservation"}


def outline_of(env: gym.Env[Any, Any]) -> tuple[ResolvedEnv, list[Any]]:
    """Returns the game with its time limit, and the layers that may change it, outermost first."""
    core, time_limit = env.unwrapped, None
    changing: list[Any] = []
    inner = env
    while isinstance(inner, gym.Wrapper):
        if (kind := kind_of(inner)) is LayerKind.TIME_LIMIT:
            time_limit = shortest(time_limit, vars(inner)["_max_episode_steps"])
        elif kind is not LayerKind.HARMLESS:
            changing.append(inner)
        inner = inner.env
    if isinstance(core, GameEnv | UntabledEnv):
        resolved = bare(core.game, time_limit, core.view)
        is_altered = not plays_as_shipped(core, "knowwhen")
    else:
        resolved, is_altered = _resolve_foreign(core, time_limit), False
    # A proxy that is no `gym.Wrapper` can stand between the last wrapper and the game.
    if inner is not core or is_altered:
        changing.append(inner)
    own_masks = resolved.has_own_masks or any(
        "action_masks" in {*vars(layer), *dir(type(layer))}
        for layer in layers_of(env)
        if layer is not core
    )
    author = resolved.author
    for layer in changing:
        author = max(author, Author.LIBRARY if _is_one_of(layer, _LIBRARY_MAPS) else Author.USER)
    names = tuple(type(layer).__name__ for layer in changing)
    resolved = replace(resolved, env=env, has_own_masks=own_masks, wrappers=names, author=author)
    return resolved, changing


def _resolve_foreign(core: gym.Env[Any, Any], time_limit: int | None) -> ResolvedEnv:
    """Resolves an innermost env that is not one of knowwhen's."""
    resolved = replace(bare(game_of_env(core), time_limit), is_foreign=True, must_play_env=True)
    if not isinstance(resolved.game, CompiledGame):
        return resolved
    with borrowed(core):
        has_masks = "action_mask" in core.reset(seed=0)[1] or hasattr(core, "action_masks")
    author = Author.LIBRARY if plays_as_shipped(core, "gymnasium") else Author.USER
    return replace(resolved, author=author, has_own_masks=has_masks)


def _is_one_of(layer: Any, names: set[str]) -> bool:
    return type(layer).__name__ in names and plays_as_shipped(layer, "gymnasium")


def resolve_single(env: gym.Env[Any, Any]) -> ResolvedEnv:
    """Resolves an env. Exact grading needs wrappers that only map observations or actions."""
    resolved, changing = outline_of(env)
    if unknown := [layer for layer in changing if kind_of(layer) is LayerKind.UNKNOWN]:
        return resolved.played_through(may_change_play(unknown[0]))
    if not isinstance(resolved.game, CompiledGame):  # It has no model for the wrappers to change.
        return resolved.played_through(may_change_play(changing[0]), True) if changing else resolved
    maps_actions = any(kind_of(layer) is LayerKind.ACTION_MAP for layer in changing)
    if not (maps_actions or env.action_space == resolved.game.action_space):
        return resolved.played_through(f"{env} has other actions than {resolved.game}")
    try:
        return _with_maps(resolved, changing) if changing else resolved
    except NotExactError as refusal:
        simulated = resolved.played_through(str(refusal), keeps_rewards=True)
        is_lossless = all(_is_one_of(layer, _LOSSLESS) for layer in changing)
        if is_lossless and resolved.author is not Author.USER:
            return replace(simulated, why_no_optimum=None)
        return simulated


@lru_cache(maxsize=2)
def _all_observations(game: Game) -> Array:
    """Returns every observation that the game can show in mid-episode."""
    observations = observations_of(game, model_of(game))
    if len(observations) > _MOST_MAPPED:
        raise NotExactError(f"{game} has too many observations to put each through the wrappers")
    return observations


def can_show(resolved: ResolvedEnv, observations: Any) -> bool:
    """Whether the env is known to be able to give each of a batch of observations."""
    if resolved.why_not_exact or not isinstance(observations, np.ndarray):
        return False
    try:
        shown = resolved.shown(_all_observations(resolved.game))
    except NotExactError:
        return False
    return {*map(observation_key, observations)} <= {*map(observation_key, shown)}


def _with_maps(resolved: ResolvedEnv, layers: list[Any]) -> ResolvedEnv:
    """Tabulates what these wrappers make of each observation and of each action."""
    observation_maps = [
        layer.observation
        for layer in reversed(layers)
        if kind_of(layer) is LayerKind.OBSERVATION_MAP
    ]
    action_maps = [layer.action for layer in layers if kind_of(layer) is LayerKind.ACTION_MAP]
    if not (outer_actions := count_of(resolved.action_space)):
        raise NotExactError(f"the actions {resolved.action_space} cannot be listed")
    inner = (
        split_batch(resolved.shown(_all_observations(resolved.game))) if observation_maps else []
    )
    with borrowed(resolved.env):
        generators = generator_states()
        try:
            table = {observation_key(obs): _apply_all(observation_maps, obs) for obs in inner}
            actions = [
                action_in(resolved.game.actions, _apply_all(action_maps, action))
                for action in range(outer_actions)
            ]
        except Exception:  # Most often it read the env. If it is simply broken, play will say so.
            raise _not_a_map(resolved) from None
        if generator_states() != generators:
            raise _not_a_map(resolved)
    if action_maps:
        resolved = replace(resolved, action_map=np.array(actions))
        if len(set(actions)) < resolved.game.actions:
            resolved = replace(resolved, why_no_optimum="a wrapper puts some actions out of reach")
    if not observation_maps:
        return resolved
    return with_observation_map(
        resolved, lambda batch: as_batch([table[observation_key(obs)] for obs in batch])
    )


def _apply_all(functions: list[Callable[[Any], Any]], value: Any) -> Any:
    for function in functions:
        value = function(value)
    return deepcopy(value)  # A wrapper may hand out the same buffer each time.


def _not_a_map(resolved: ResolvedEnv) -> NotExactError:
    names = " or ".join(dict.fromkeys(resolved.wrappers))
    return NotExactError(f"{names} keeps state, draws random numbers or reads the env")


def as_batch(observations: list[Any]) -> Any:
    """Stacks arrays or numbers of one shape and type, and returns any other list as it is."""
    first = observations[0] if observations else 0
    if not isinstance(first, np.ndarray | np.generic | int):
        return observations
    alike = all(
        np.shape(obs) == np.shape(first) and type(obs) is type(first) for obs in observations
    )
    return np.array(observations) if alike else observations


def with_observation_map(resolved: ResolvedEnv, apply: BatchMap) -> ResolvedEnv:
    """Adds a map of observations. The optimum holds only if it keeps different ones different."""
    resolved = replace(resolved, observation_maps=(*resolved.observation_maps, apply))
    try:
        observations = _all_observations(resolved.game)
    except NotExactError:  # Only a VecNormalize gets this far, and it loses next to nothing.
        return resolved
    if len({observation_key(obs) for obs in resolved.shown(observations)}) < len(observations):
        reason = "a wrapper makes different observations look the same"
        return replace(resolved, why_no_optimum=reason)
    return resolved
