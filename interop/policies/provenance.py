"""Whether a learned agent is graded on the kind of observations that it was trained on."""

from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.agent import Agent
from ...agents.sb3.network import NetworkAgent
from ..envs.layers import Kind, is_from_sb3, kind_of, layers_of, origin, plays_as_shipped
from ..envs.preserving import can_be_restored
from ..envs.resolved import ResolvedEnv, key_of
from ..envs.trial_play import play_at_random
from ..envs.vector import in_this_process, is_vector_env

_VOUCH = "or vouch for it with knowwhen.as_policy(model)"
# The first two count steps and scale rewards, and a model turns images round by itself.
_IMMATERIAL = {"_CountedEnv", "_ScaledRewards", "VecTransposeImage"}


def wrappers_that_change(env: Any) -> tuple[str, ...]:
    """The layers that stand between a policy and the game's own observations and actions."""
    if not is_vector_env(env):
        suspects = [one for one in layers_of(env)[:-1] if not _leaves_observations(one)]
        if not (suspects and can_be_restored(env)):
            return tuple(type(one).__name__ for one in suspects)
        trial = play_at_random(env)
        outer, inner = (
            [key_of(one[:2]) for one in events] for events in (trial.outer, trial.inner)
        )
        return () if outer == inner else tuple(type(one).__name__ for one in suspects)
    names: list[str] = []
    for layer in layers_of(in_this_process(env)):
        if not is_vector_env(layer):
            return (*names, *wrappers_that_change(layer))
        is_wrapper = any(link in vars(layer) for link in ("venv", "env"))
        if (
            is_wrapper
            and not _leaves_observations(layer)
            and not is_from_sb3(layer, "VecNormalize")
        ):
            names.append(type(layer).__name__)
    return tuple(names)


def _leaves_observations(layer: Any) -> bool:
    is_reward_wrapper = getattr(layer.step, "__func__", None) is gym.RewardWrapper.step
    if is_reward_wrapper and type(layer).reset is gym.Wrapper.reset:
        return True
    package, name = origin(layer)
    return kind_of(layer) in (Kind.HARMLESS, Kind.TIME_LIMIT) or (
        name in _IMMATERIAL and plays_as_shipped(layer, package)
    )


def check_provenance(agent: Agent, resolved: ResolvedEnv) -> str | None:
    """Refuse an agent that learned from other observations. Returns a note if that is unknown."""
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
    if (
        not isinstance(agent, NetworkAgent)
        or agent.training
        or agent.normalizer
        or "VecNormalize" in resolved.wrappers
    ):
        return None
    _check_last_observations(agent, resolved)
    if agent.model.get_env() or resolved.wrappers:
        return None
    return (
        f"{agent.name} does not say which wrappers it was trained under, and is graded under none"
    )


def _check_last_observations(agent: NetworkAgent, resolved: ResolvedEnv) -> None:
    """A saved model keeps what it saw last, and under a VecNormalize also a raw observation."""
    model, space = agent.model, resolved.observation_space
    seen, raw = model._last_obs, model._last_original_obs
    if not isinstance(space, gym.spaces.Box | gym.spaces.Dict) or model.get_vec_normalize_env():
        return
    is_off_policy = hasattr(model, "replay_buffer")  # Those always keep a raw observation.
    fits = seen is not None and _lies_in(space, seen)
    if raw is None:
        was_normalised = False
    elif is_off_policy:
        was_normalised = seen is not None and _looks_raw(raw) and not _looks_raw(seen)
    else:  # Unless only the rewards were.
        was_normalised = not (fits and _looks_raw(seen))
    if was_normalised:
        raise ValueError(
            f"{agent.name} was trained under a VecNormalize, whose statistics it lacks; pass that "
            f"VecNormalize as env (VecNormalize.load restores a saved one), {_VOUCH}"
        )
    if raw is not None and seen is None and is_off_policy:
        raise ValueError(
            f"{agent.name} may have been trained under a VecNormalize, and loading it with env= "
            f"has erased the evidence; load it without env=, pass that VecNormalize as env, "
            f"{_VOUCH}"
        )
    if seen is not None and not fits and not model.get_env():
        raise ValueError(
            f"{agent.name} last saw observations outside {space}, so it was trained under a "
            f"VecNormalize or another wrapper; pass an env that is wrapped alike, {_VOUCH}"
        )


def _lies_in(space: gym.Space[Any], batch: Any) -> bool:
    if isinstance(space, gym.spaces.Dict):
        return all(_lies_in(part, batch[name]) for name, part in space.items())
    if not isinstance(space, gym.spaces.Box) or np.shape(batch)[1:] != space.shape:
        return True
    return bool(((batch >= space.low) & (batch <= space.high)).all())


def _looks_raw(batch: Any) -> bool:
    """Games show flags and counts, and normalising all but never leaves a small whole number."""
    if isinstance(batch, dict):
        return all(map(_looks_raw, batch.values()))
    return bool(np.any((batch == np.round(batch)) & (abs(batch) < 5)))
