"""Resolves a Gymnasium or Stable-Baselines3 vector env into one env that stands for it."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.game import CompiledGame, Game
from ...core.outline import GameOutline, Identity
from .layers import (
    LayerKind,
    is_from_sb3,
    kind_of,
    layers_of,
    may_change_play,
    package_and_class,
    plays_as_shipped,
)
from .resolved import Author, ResolvedEnv, bare
from .single import as_batch, outline_of, resolve_single, with_observation_map
from .vector_play import InTurn, OneOfMany, autoreset_mode_of, copies_from_workers

_IN_WORKERS = "SubprocVecEnv", "AsyncVectorEnv"
_IN_THIS_PROCESS = "DummyVecEnv", "SyncVectorEnv"
_LIBRARIES = "gymnasium", "stable_baselines3"


def is_vector_env(env: object) -> bool:
    return isinstance(env, gym.vector.VectorEnv) or is_from_sb3(env, "VecEnv")


def _inner_link(venv: Any) -> str | None:
    """Returns the attribute that holds the vector env inside a wrapper, or None for no wrapper."""
    return next((link for link in ("venv", "env") if is_vector_env(vars(venv).get(link))), None)


def _is_shipped(venv: Any, *names: str) -> bool:
    """Whether it is an unaltered instance of one of these library classes."""
    package, name = package_and_class(venv)
    return name in names and package in _LIBRARIES and plays_as_shipped(venv, package)


def in_this_process(venv: Any) -> Any:
    """Returns the same stack of wrappers over local copies of any envs that run in workers."""
    if link := _inner_link(venv):
        inner = in_this_process(vars(venv)[link])
        if inner is vars(venv)[link]:
            return venv
        twin = object.__new__(type(venv))
        vars(twin).update(vars(venv), **{link: inner})
        return twin
    if not _is_shipped(venv, *_IN_WORKERS) or not (copies := copies_from_workers(venv)):
        return venv
    makers: list[Any] = [lambda env=env: env for env in copies]
    if isinstance(venv, gym.vector.VectorEnv):
        return gym.vector.SyncVectorEnv(makers, autoreset_mode=autoreset_mode_of(venv))
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv(makers)


def resolve_vector(venv: Any) -> ResolvedEnv:
    """Resolves a vector env, and notes the layers that play bypasses, so no policy reads them."""
    resolved = _resolve_stack(in_this_process(venv))
    played = layers_of(resolved.env) if resolved.env else []
    # A vector of single envs may be read, as it asks the very env that is being played.
    has_single_envs = "envs" in vars(venv.unwrapped)
    unplayed = [
        layer
        for layer in layers_of(venv)
        if is_vector_env(layer) and not any(layer is other for other in played)
        if is_from_sb3(layer, "VecNormalize") or (layer is venv.unwrapped and not has_single_envs)
    ]
    return replace(resolved, unplayed=tuple(unplayed))


def _resolve_stack(venv: Any) -> ResolvedEnv:
    """Resolves the innermost vector env, and then each wrapper around it."""
    if link := _inner_link(venv):
        return _resolve_wrapper(venv, _resolve_stack(vars(venv)[link]))
    if plays_as_shipped(venv, "knowwhen"):
        return bare(venv.game, venv.max_episode_steps, venv.view)
    if isinstance(envs := vars(venv).get("envs"), list):
        resolved = _resolve_alike(envs)
        if _is_shipped(venv, *_IN_THIS_PROCESS):
            return resolved
    else:
        resolved = bare(_game_of(venv), None, vars(venv).get("view"))
    return _played_as_a_whole(venv, resolved)


def _game_of(venv: Any) -> Game:
    if isinstance(game := vars(venv).get("game"), Game):
        return game
    single, name = OneOfMany(venv), type(venv).__name__
    return GameOutline(Identity(name, {}, {}, ()), single.observation_space, single.action_space)


def _played_as_a_whole(venv: Any, inner: ResolvedEnv) -> ResolvedEnv:
    """Falls back on simulating through the whole vector env, since its effects are not known."""
    wrappers = (type(venv).__name__, *inner.wrappers)
    return replace(
        inner.played_through(may_change_play(venv)),
        env=OneOfMany(venv),
        wrappers=wrappers,
        peers=(),
    )


def _resolve_wrapper(venv: Any, inner: ResolvedEnv) -> ResolvedEnv:
    """Adds a vector wrapper. Only a normaliser or an image transposer keeps the grade exact."""
    if kind_of(venv) is LayerKind.HARMLESS:
        return inner
    if not _is_shipped(venv, "VecNormalize", "VecTransposeImage"):
        return _played_as_a_whole(venv, inner)
    # Rewards are graded as the game gives them, as Stable-Baselines3's own evaluation does.
    is_normalizer = package_and_class(venv)[1] == "VecNormalize"
    if not (venv.norm_obs if is_normalizer else not venv.skip):
        return inner
    convert = venv.normalize_obs if is_normalizer else venv.transpose_observations

    def convert_all(batch: Any) -> Any:
        is_array = isinstance(batch, np.ndarray)
        return convert(batch) if is_array else as_batch([convert(obs) for obs in batch])

    # Through a lambda, as Gymnasium would deep-copy a method along with its vector env.
    env, *peers = (
        gym.wrappers.TransformObservation(base, lambda obs: convert(obs), venv.observation_space)
        for base in (inner.playable_env(), *inner.peers)
    )
    wrappers = ("VecNormalize", *inner.wrappers) if is_normalizer else inner.wrappers
    resolved = replace(inner, env=env, peers=tuple(peers), wrappers=wrappers)
    return resolved if inner.why_not_exact else with_observation_map(resolved, convert_all)


def _resolve_alike(envs: list[gym.Env[Any, Any]]) -> ResolvedEnv:
    """Resolves the first env to stand for all, or raises `ValueError` if they differ."""
    first, others = resolve_single(envs[0]), [outline_of(env)[0] for env in envs[1:]]
    for other in others:
        differs = str(other) != str(first) or (
            isinstance(first.game, CompiledGame) and other.game != first.game
        )
        if differs or other.wrappers != first.wrappers:
            raise ValueError(
                f"the vector env holds different envs, such as {envs[0]} for {first} and "
                f"{other.env} for {other}; grade each on its own"
            )
    if first.why_not_exact or not isinstance(first.game, CompiledGame):
        return replace(first, env=InTurn(envs)) if others and first.wrappers else first
    author = max(resolved.author for resolved in [first, *others])
    return replace(
        first,
        author=author,
        has_own_masks=any(resolved.has_own_masks for resolved in [first, *others]),
        peers=tuple(envs[1:]) if author is not Author.KNOWWHEN else (),
    )
