"""Checks that a learned agent is graded on the kind of observations that it was trained on."""

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.agent import Agent
from ...agents.sb3.network import NetworkAgent
from ...core.adapters.masks import mask_reader
from ...core.spaces import count_of
from ..envs.borrowing import borrowed, can_be_borrowed
from ..envs.hooks import spying_on
from ..envs.layers import (
    LayerKind,
    is_from_sb3,
    kind_of,
    layers_of,
    package_and_class,
    plays_as_shipped,
)
from ..envs.resolved import ResolvedEnv, observation_key
from ..envs.single import can_show
from ..envs.vector import in_this_process, is_vector_env

_TRIAL_STEPS = 150
_VOUCH = "or vouch for it with knowwhen.as_policy(model)"
# The first two count steps and scale rewards, and a model transposes images by itself.
_IGNORED_WRAPPERS = {"_CountedEnv", "_ScaledRewards", "VecTransposeImage"}


def wrappers_that_change(env: Any) -> tuple[str, ...]:
    """Returns the names of the wrappers that change the game's observations or actions."""
    if not is_vector_env(env):
        suspects = [layer for layer in layers_of(env)[:-1] if not _keeps_observations(layer)]
        change_nothing = suspects and can_be_borrowed(env) and _passes_play_through(env)
        return () if change_nothing else tuple(type(layer).__name__ for layer in suspects)
    names: list[str] = []
    for layer in layers_of(in_this_process(env)):
        if not is_vector_env(layer):
            return (*names, *wrappers_that_change(layer))
        is_wrapper = any(link in vars(layer) for link in ("venv", "env"))
        if is_wrapper and not (_keeps_observations(layer) or is_from_sb3(layer, "VecNormalize")):
            names.append(type(layer).__name__)
    return tuple(names)


def _passes_play_through(env: Any) -> bool:
    """Whether, in a short trial, actions and observations pass through the wrappers unchanged.

    The trial plays any allowed action. That is safe in a learner's env, since exploring does too.
    """
    actions, read_mask = deepcopy(env.action_space), mask_reader(env)
    outer, is_over = [], True
    actions.seed(0)
    with borrowed(env), spying_on(env.unwrapped) as inner:
        for step in range(_TRIAL_STEPS):
            if is_over:
                obs, info = env.reset(seed=None if step else 0)
                outer.append(observation_key((None, obs)))
            mask = read_mask(info).astype(np.int8) if count_of(actions) else None
            obs, _, terminated, truncated, info = env.step(action := actions.sample(mask))
            outer.append(observation_key((action, obs)))
            is_over = terminated or truncated
    return outer == [observation_key(event[:2]) for event in inner]


def _keeps_observations(layer: Any) -> bool:
    """Whether the layer's class is known to leave observations and actions alone."""
    is_reward_wrapper = getattr(layer.step, "__func__", None) is gym.RewardWrapper.step
    if is_reward_wrapper and type(layer).reset is gym.Wrapper.reset:
        return True
    package, name = package_and_class(layer)
    return kind_of(layer) in (LayerKind.HARMLESS, LayerKind.TIME_LIMIT) or (
        name in _IGNORED_WRAPPERS and plays_as_shipped(layer, package)
    )


def check_provenance(agent: Agent, resolved: ResolvedEnv) -> str | None:
    """Refuses an agent that learned from other observations. Returns a note if that is unknown."""
    model = agent.model if isinstance(agent, NetworkAgent) else None
    if agent.training:
        trained_under = agent.training.wrappers
    elif model and model.get_env():
        trained_under = wrappers_that_change(model.get_env())
    else:
        trained_under = ()
    if missing := [name for name in trained_under if name not in resolved.wrappers]:
        raise ValueError(
            f"{agent.name} was trained under {', '.join(missing)}, which this env lacks, "
            "so it would see other observations or mean other actions; "
            "pass an env that is wrapped alike"
            + (f", such as model.get_env(), {_VOUCH}" if model else "")
        )
    if not isinstance(agent, NetworkAgent) or agent.training:
        return None
    if agent.normalizer or "VecNormalize" in resolved.wrappers:
        return None
    _check_last_observations(agent, resolved)
    # Loading a model with `env=` gives it an env that it has not played in.
    has_played = agent.model._last_obs is not None or not agent.model.num_timesteps
    if agent.model.get_env() and has_played:
        return None
    unknown = f"{agent.name} does not say which wrappers it was trained under"
    return f"{unknown}, and is graded under {', '.join(resolved.wrappers) or 'none'}"


def _check_last_observations(agent: NetworkAgent, resolved: ResolvedEnv) -> None:
    """Refuses a model whose last observations, which are saved with it, do not fit this env."""
    model, space = agent.model, resolved.observation_space
    last, raw = model._last_obs, model._last_original_obs
    if not isinstance(space, gym.spaces.Box | gym.spaces.Dict) or model.get_vec_normalize_env():
        return
    if hasattr(model, "replay_buffer"):  # An off-policy model always keeps a raw observation.
        was_normalised = can_show(resolved, raw) and last is not None and not _lies_in(space, last)
    else:  # Others keep one only under a VecNormalize, which may have normalised rewards alone.
        was_normalised = raw is not None and not can_show(resolved, last)
    if was_normalised:
        raise ValueError(
            f"{agent.name} was trained under a VecNormalize, whose statistics it lacks; pass that "
            f"VecNormalize as env (VecNormalize.load restores a saved one), {_VOUCH}"
        )
    if model.observation_space != space and last is not None and not _lies_in(space, last):
        raise ValueError(
            f"{agent.name} was trained on observations in {model.observation_space}, and saw some "
            f"outside {space}; pass an env that is wrapped alike, {_VOUCH}"
        )


def _lies_in(space: gym.Space[Any], batch: Any) -> bool:
    """False if some observation of the batch is outside the bounds of a `Box`."""
    if isinstance(space, gym.spaces.Dict):
        return all(_lies_in(part, batch[name]) for name, part in space.items())
    if not isinstance(space, gym.spaces.Box) or np.shape(batch)[1:] != space.shape:
        return True
    return bool(((batch >= space.low) & (batch <= space.high)).all())
