"""Classifies the *layers* of an env, which are its wrappers and the innermost env."""

import sys
from enum import Enum, auto
from pathlib import Path
from typing import Any

import gymnasium as gym

from .hooks import without_hooks

# These are matched by exact class, as a subclass may do anything, and by name, to avoid torch.
_HARMLESS = {
    "gymnasium": {
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordEpisodeStatistics",
        "DictInfoToList",
        "RecordVideo",
    },
    "stable_baselines3": {"Monitor", "VecCheckNan", "VecMonitor"},
    "sb3_contrib": {"ActionMasker"},
}
_LINKS = "env", "venv", "envs"  # From a wrapper or a vector env to the envs inside it.
_PLAY_METHODS = "step", "reset", "step_async", "step_wait"


class LayerKind(Enum):
    """What a wrapper may do to play."""

    HARMLESS = auto()  # It only checks or logs.
    TIME_LIMIT = auto()
    OBSERVATION_MAP = auto()  # It may still keep state or read the env, which play has to show.
    ACTION_MAP = auto()
    UNKNOWN = auto()  # It may do anything.


def package_and_class(thing: object) -> tuple[str, str]:
    """Returns the package and the name of an object's class."""
    return type(thing).__module__.partition(".")[0], type(thing).__name__


def is_from_sb3(thing: object, class_name: str) -> bool:
    """Does `isinstance` for a class of Stable-Baselines3's, without importing the library."""
    return any(
        base.__name__ == class_name and base.__module__.startswith("stable_baselines3.")
        for base in type(thing).__mro__
    )


def layers_of(env: Any) -> list[Any]:
    """Returns an env and all the envs inside it, outermost first."""
    state = getattr(env, "__dict__", {})
    inner: Any = next((state[link] for link in _LINKS if link in state), [])
    inner = inner if isinstance(inner, list) else [inner]
    envs = [child for child in inner if hasattr(child, "step")]
    return [env, *(layer for child in envs for layer in layers_of(child))]


def is_defined_in(code: Any, package: str) -> bool:
    """Tells whether a function's file is in a package. `functools.wraps` cannot disguise that."""
    home = Path(getattr(sys.modules.get(package), "__file__", None) or "?/?").parent
    return Path(getattr(getattr(code, "__code__", None), "co_filename", "")).is_relative_to(home)


def plays_as_shipped(layer: Any, package: str) -> bool:
    """Tells whether a layer is of this package's own class, with none of its methods replaced."""
    cls = type(layer)
    replaced = any(callable(getattr(cls, name, None)) for name in without_hooks(vars(layer)))
    methods = [getattr(cls, name) for name in _PLAY_METHODS if hasattr(cls, name)]
    homes = package, "gymnasium", "stable_baselines3"
    shipped = all(any(is_defined_in(method, home) for home in homes) for method in methods)
    return package_and_class(layer)[0] == package and shipped and not replaced


def kind_of(layer: Any) -> LayerKind:
    package, name = package_and_class(layer)
    if name in _HARMLESS.get(package, ()) and plays_as_shipped(layer, package):
        return LayerKind.HARMLESS
    if type(layer) is gym.wrappers.TimeLimit and plays_as_shipped(layer, "gymnasium"):
        return LayerKind.TIME_LIMIT
    bases = {
        gym.ObservationWrapper: LayerKind.OBSERVATION_MAP,
        gym.ActionWrapper: LayerKind.ACTION_MAP,
        gym.Wrapper: LayerKind.HARMLESS,
    }
    methods = [getattr(getattr(layer, name), "__func__", None) for name in ("step", "reset")]
    for base, kind in bases.items():  # It must have overridden neither method.
        if isinstance(layer, base) and methods == [base.step, base.reset]:  # type: ignore[attr-defined]
            return kind
    return LayerKind.UNKNOWN


def is_as_shipped(env: Any) -> bool:
    """Tells whether an env is Gymnasium's own, under wrappers that at most limit its time."""
    *wrappers, core = layers_of(env)
    is_plain = all(
        kind_of(layer) in (LayerKind.HARMLESS, LayerKind.TIME_LIMIT) for layer in wrappers
    )
    return is_plain and core is env.unwrapped and plays_as_shipped(core, "gymnasium")


def may_change_play(layer: object) -> str:
    return f"{type(layer).__name__} may change the observations, actions, rewards or episode length"
