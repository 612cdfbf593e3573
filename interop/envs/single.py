"""Takes one env apart. It counts as the game, or a map of it, only on evidence."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.global_generators import generator_states
from ...core.adapters.problem_envs import env_of
from ...core.adapters.single import GameEnv
from ...core.adapters.untabled_env import UntabledEnv
from ...core.adapters.views import observations_of
from ...core.arrays import Array, Ints
from ...core.checks import action_in
from ...core.exact.model import NotExactError
from ...core.game import CompiledGame, Game, model_of
from ...core.objective import shortest
from ...core.spaces import count_of
from .layers import Kind, kind_of, layers_of, may_change_play, origin, plays_as_shipped
from .preserving import preserved
from .resolved import BatchMap, ResolvedEnv, bare, each_of, key_of
from .state import fingerprint, parts_of
from .toy_text import game_of_env
from .trial_play import SEED, Event, TrialPlay, away_from_play, play_at_random

_MOST_MAPPED = 500_000  # Observations, as a wrapper takes some microseconds for each.
_LOSSLESS = {"FlattenObservation", "ReshapeObservation", "RescaleObservation"}  # Of Gymnasium's.


def outline_of(env: gym.Env[Any, Any]) -> tuple[ResolvedEnv, list[Any]]:
    """The bare game with its time limit, and the layers that may change it, outermost first."""
    core, time_limit = env.unwrapped, None
    changing: list[Any] = []
    layer = env
    while isinstance(layer, gym.Wrapper):
        if (kind := kind_of(layer)) is Kind.TIME_LIMIT:
            time_limit = shortest(time_limit, vars(layer)["_max_episode_steps"])
        elif kind is not Kind.HARMLESS:
            changing.append(layer)
        layer = layer.env
    if isinstance(core, GameEnv | UntabledEnv):
        found = bare(core.game, time_limit, core.view)
        is_sound = plays_as_shipped(core, "knowwhen")
    else:
        found, is_sound = bare(game_of_env(core), time_limit), True
    own_masks = any(
        "action_masks" in {*vars(one), *dir(type(one))} for one in layers_of(env) if one is not core
    )
    # A proxy that is no `gym.Wrapper` can stand between the last wrapper and the game.
    changing += [layer] * (layer is not core or not is_sound)
    names = tuple(type(one).__name__ for one in changing)
    return replace(found, env=env, has_own_masks=own_masks, wrappers=names), changing


def resolve_single(env: gym.Env[Any, Any]) -> ResolvedEnv:
    resolved, changing = outline_of(env)
    if unknown := [one for one in changing if kind_of(one) is Kind.UNKNOWN]:
        return played_through(resolved, may_change_play(unknown[0]))
    if not isinstance(resolved.game, CompiledGame):  # It has no model for the wrappers to change.
        return (
            played_through(resolved, may_change_play(changing[0]), True) if changing else resolved
        )

    trial = play_at_random(env)
    is_ours = isinstance(env.unwrapped, GameEnv)
    own_masks = resolved.has_own_masks or (
        not is_ours and (trial.info_has_masks or hasattr(env.unwrapped, "action_masks"))
    )
    resolved = replace(resolved, live_state=trial.live_state, has_own_masks=own_masks)
    maps_actions = any(kind_of(one) is Kind.ACTION_MAP for one in changing)
    fits = maps_actions or env.action_space == resolved.game.action_space
    if not (fits and _plays_as_the_game(resolved, trial, is_ours)):
        return played_through(resolved, f"{env} did not play as {resolved.game} does")
    try:
        return with_maps(resolved, changing, trial) if changing else resolved
    except NotExactError as refusal:
        lossless = all(
            one.__class__.__name__ in _LOSSLESS and origin(one)[0] == "gymnasium"
            for one in changing
        )
        simulated = played_through(resolved, str(refusal), keeps_rewards=True)
        return replace(simulated, why_no_optimum=None) if lossless else simulated


def played_through(resolved: ResolvedEnv, why: str, keeps_rewards: bool = False) -> ResolvedEnv:
    keeps_rewards &= resolved.keeps_rewards
    return replace(resolved, why_not_exact=why, why_no_optimum=why, keeps_rewards=keeps_rewards)


def _plays_as_the_game(resolved: ResolvedEnv, trial: TrialPlay, is_ours: bool) -> bool:
    """Rewards and ends pass through unchanged, and one of our envs plays as a new one does."""
    if [event[2:] for event in trial.outer] != [event[2:] for event in trial.inner]:
        return False
    if not is_ours:  # Its `P` has been checked already.
        return True
    twin = env_of(resolved.game, None, None, resolved.observation_setting)
    for step, event in enumerate(trial.inner):
        if event.action is None:
            same = Event(None, twin.reset(seed=None if step else SEED)[0])
        else:
            same = Event(event.action, *twin.step(event.action)[:3])  # type: ignore[arg-type]
        if key_of(same.obs) != key_of(event.obs) or same[2:] != event[2:]:
            return False
    return True


@lru_cache(maxsize=2)
def all_observations(game: Game) -> Array:
    """Every observation that the game can show in mid-episode."""
    observations = observations_of(game, model_of(game))
    if len(observations) > _MOST_MAPPED:
        raise NotExactError(f"{game} has too many observations to put each through the wrappers")
    return observations


def tabulate_maps(resolved: ResolvedEnv, layers: list[Any]) -> tuple[dict[Any, Any], Ints | None]:
    """What these wrappers make of each observation, by its key, and of each action."""
    observing = [
        one.observation for one in reversed(layers) if kind_of(one) is Kind.OBSERVATION_MAP
    ]
    acting = [one.action for one in layers if kind_of(one) is Kind.ACTION_MAP]
    outer_actions = count_of(layers[0].action_space)
    if not outer_actions:
        raise NotExactError(f"the actions {layers[0].action_space} cannot be listed")
    own = all_observations(resolved.game) if observing else np.zeros(0)
    inner = resolved.view.encode(own) if resolved.view and observing else own

    def through(functions: list[Callable[[Any], Any]], value: Any) -> Any:
        for function in functions:
            value = function(value)
        return deepcopy(value)  # A wrapper may hand out the same buffer each time.

    def state() -> Any:
        inside = [vars(one).get("P") for one in layers_of(layers[0])]
        return generator_states(), fingerprint(
            parts_of([*observing, *acting], inside, into_code=True)
        )

    with preserved(layers[0]), away_from_play(resolved):
        before = state()
        try:
            table = {key_of(obs): through(observing, obs) for obs in each_of(inner)}
            actions = [
                action_in(resolved.game.actions, through(acting, one))
                for one in range(outer_actions)
            ]
        except Exception:  # Most often it read the env. If it is simply broken, play will say so.
            raise _not_a_map(layers) from None
        if state() != before:
            raise _not_a_map(layers)
    return table, np.array(actions) if acting else None


def _not_a_map(layers: list[Any]) -> NotExactError:
    names = " or ".join(dict.fromkeys(type(one).__name__ for one in layers))
    return NotExactError(f"{names} keeps state, draws random numbers or reads the env")


def with_maps(resolved: ResolvedEnv, layers: list[Any], trial: TrialPlay) -> ResolvedEnv:
    """Hold the wrappers' tables to real play, and see whether they lose anything."""
    table, actions = tabulate_maps(resolved, layers)
    for outer, inner in zip(trial.outer, trial.inner, strict=True):
        if (
            table
            and not inner.terminated
            and key_of(table.get(key_of(inner.obs))) != key_of(outer.obs)
        ):
            raise _not_a_map(layers)
        if (
            actions is not None
            and outer.action is not None
            and actions[outer.action] != inner.action
        ):
            raise _not_a_map(layers)
    if actions is not None and len(set(actions.tolist())) < resolved.game.actions:
        resolved = replace(resolved, why_no_optimum="a wrapper puts some actions out of reach")
    resolved = replace(resolved, action_map=actions)
    if not table:
        return resolved
    return with_observation_map(
        resolved, lambda batch: as_batch([table[key_of(obs)] for obs in batch])
    )


def as_batch(observations: list[Any]) -> Any:
    """One array if they are arrays or numbers of one shape and type, and else the list."""
    first = observations[0] if observations else 0
    if not isinstance(first, np.ndarray | np.generic | int):
        return observations
    alike = all(
        np.shape(obs) == np.shape(first) and type(obs) is type(first) for obs in observations
    )
    return np.array(observations) if alike else observations


def with_observation_map(resolved: ResolvedEnv, apply: BatchMap) -> ResolvedEnv:
    """The optimum holds only if different observations stay different."""
    resolved = replace(resolved, observation_maps=(*resolved.observation_maps, apply))
    try:
        observations = all_observations(resolved.game)
    except NotExactError:  # Only a VecNormalize gets this far, and it loses next to nothing.
        return resolved
    if len({key_of(obs) for obs in resolved.shown(observations)}) < len(observations):
        return replace(
            resolved, why_no_optimum="a wrapper makes different observations look the same"
        )
    return resolved
