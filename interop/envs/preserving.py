"""Lets knowwhen use a user's env and leave no trace in it.

Play has to go through the very objects that the user holds, since a policy may read them. So they
are not copied. Their state is noted beforehand and restored in place afterwards.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium as gym

from ...agents.global_generators import borrowed_generators
from .layers import is_from_sb3, layers_of
from .state import is_native, parts_of, undo_steps

ABSENT: Any = object()
_READERS = "action_masks", "call", "env_method", "get_attr"


@contextmanager
def changed(thing: Any, attributes: Mapping[str, Any]) -> Iterator[None]:
    """Set some attributes for a while. One that is set to `ABSENT` is taken away."""
    state = vars(thing)

    def apply(values: Mapping[str, Any]) -> None:
        state.update(values)
        for name in [name for name, value in values.items() if value is ABSENT]:
            del state[name]

    before = {name: state.get(name, ABSENT) for name in attributes}
    apply(attributes)
    try:
        yield
    finally:
        apply(before)


def others_than(layer: Any, layers: list[Any]) -> list[Any]:
    """What is not this layer's own state. A transition table is large, and stays as it is."""
    return [vars(layer).get("P"), *(one for one in layers if one is not layer)]


@contextmanager
def quiet(env: Any) -> Iterator[None]:
    """Nothing is drawn or logged, and a VecNormalize neither learns nor scales rewards."""
    with ExitStack() as stack:
        for layer in layers_of(env):
            settings: dict[str, Any] = {}
            if is_from_sb3(layer, "Monitor") or is_from_sb3(layer, "VecMonitor"):
                settings = {"results_writer": None, "allow_early_resets": True}
            elif is_from_sb3(layer, "VecNormalize"):
                settings = {"training": False, "norm_reward": False}
            elif isinstance(layer, gym.wrappers.RecordVideo):
                settings = {"episode_trigger": None, "step_trigger": None, "recording": False}
            elif vars(layer).get("render_mode") == "human":
                settings = {"render_mode": None}
            stack.enter_context(changed(layer, settings))
        yield


@contextmanager
def preserved(env: Any, seed: int = 0) -> Iterator[None]:
    """Restore the env, its wrappers and the global generators on leaving. `seed` is for those.

    An innermost env with state outside Python is left as play leaves it, as restoring half of it
    could crash it.
    """
    layers = layers_of(env)
    undo = [step for one in layers for step in undo_steps(_restorable_parts(one, layers) or ())]
    try:
        with quiet(env), borrowed_generators(seed):
            yield
    finally:
        for step in undo:
            step()


def _restorable_parts(layer: Any, layers: list[Any]) -> list[Any] | None:
    parts = list(parts_of(layer, others_than(layer, layers)))
    is_innermost = isinstance(layer, gym.Env) and layer.unwrapped is layer
    return None if is_innermost and any(map(is_native, parts)) else parts


def can_be_restored(env: Any) -> bool:
    layers = layers_of(env)
    return all(_restorable_parts(layer, layers) is not None for layer in layers)


@contextmanager
def sealed(layers: Iterable[Any]) -> Iterator[None]:
    """These vector envs are not being played, so what they would tell a policy is stale."""

    def refuse(*_: Any, **__: Any) -> None:
        raise ValueError(
            "the policy reads a vector env; give it and knowwhen one env, from gym.make"
        )

    with ExitStack() as stack:
        for layer in layers:
            names = ["get_original_obs"] if "venv" in vars(layer) else _READERS
            stack.enter_context(changed(layer, dict.fromkeys(names, refuse)))
        yield
