"""Stands in for the sub-envs that our vector envs lack, in `get_attr`, `set_attr` and `call`."""

from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ..game import CompiledGame
from .single import TableEnv
from .views import View

# These are the same in every single env, whatever has been played.
_SHARED = (
    *("action_space", "observation_space", "metadata", "render_mode", "game"),
    *("P", "initial_state_distrib", "state_of"),
)
_NOT_FOR_SINGLE_ENVS = "num_envs", "vectorization_mode", "autoreset_mode", "max_episode_steps"


def shared_attribute(
    name: str, game: CompiledGame, render_mode: str | None, view: View | None
) -> Any:
    """Returns an attribute that all sub-envs would share. Any other raises `AttributeError`."""
    if name not in _SHARED:
        raise AttributeError(
            f"a native vector env has no single envs to ask for {name!r}. It answers for spec, "
            f"action_masks, render, {', '.join(_SHARED)}. For anything else, use "
            'gym.make_vec(..., vectorization_mode="sync") or Stable-Baselines3\'s make_vec_env'
        )
    return getattr(TableEnv(game, render_mode, view.kind if view else None), name)


def set_attr_error(name: str) -> AttributeError:
    return AttributeError(f"cannot set {name}: a game's options are fixed when it is made")


def single_spec(spec: EnvSpec, time_limit: int | None, **options: Any) -> EnvSpec:
    """Returns the spec from which `gym.make` makes one of a vector env's games."""
    given = spec.kwargs | options
    kwargs = {name: value for name, value in given.items() if name not in _NOT_FOR_SINGLE_ENVS}
    return replace(spec, kwargs=kwargs, max_episode_steps=time_limit)
