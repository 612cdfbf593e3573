"""What each layer of a user's env may do. One that is not known to be harmless may do anything."""

import sys
from enum import Enum, auto
from pathlib import Path
from typing import Any

import gymnasium as gym

from .hooks import without_hooks

# By exact class, since a subclass may do anything. By name, so as not to import torch.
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
_PLAY = "step", "reset", "step_async", "step_wait"


class Kind(Enum):
    HARMLESS = auto()
    TIME_LIMIT = auto()
    OBSERVATION_MAP = auto()  # It may still keep state or read the env, which play has to show.
    ACTION_MAP = auto()
    UNKNOWN = auto()


def origin(thing: object) -> tuple[str, str]:
    """The package and the name of an object's class."""
    return type(thing).__module__.partition(".")[0], type(thing).__name__


def is_from_sb3(thing: object, class_name: str) -> bool:
    return any(
        base.__name__ == class_name and base.__module__.startswith("stable_baselines3.")
        for base in type(thing).__mro__
    )


def layers_of(env: Any) -> list[Any]:
    """An env and all the envs inside it, outermost first."""
    state = getattr(env, "__dict__", {})
    inner: Any = next((state[link] for link in _LINKS if link in state), [])
    inner = inner if isinstance(inner, list) else [inner]
    return [env, *(layer for one in inner if hasattr(one, "step") for layer in layers_of(one))]


def is_defined_in(code: Any, package: str) -> bool:
    """By the file that holds the code, which `functools.wraps` does not disguise."""
    home = Path(getattr(sys.modules.get(package), "__file__", None) or "?/?").parent
    return Path(getattr(getattr(code, "__code__", None), "co_filename", "")).is_relative_to(home)


def plays_as_shipped(layer: Any, package: str) -> bool:
    """Whether it is of this package's own class, with no method replaced on it or on the class."""
    cls = type(layer)
    replaced = any(callable(getattr(cls, name, None)) for name in without_hooks(vars(layer)))
    methods = [getattr(cls, name) for name in _PLAY if hasattr(cls, name)]
    shipped = all(
        any(is_defined_in(one, home) for home in (package, "gymnasium", "stable_baselines3"))
        for one in methods
    )
    return origin(layer)[0] == package and shipped and not replaced


def kind_of(layer: Any) -> Kind:
    package, name = origin(layer)
    if name in _HARMLESS.get(package, ()) and plays_as_shipped(layer, package):
        return Kind.HARMLESS
    if type(layer) is gym.wrappers.TimeLimit and plays_as_shipped(layer, "gymnasium"):
        return Kind.TIME_LIMIT
    bases = {
        gym.ObservationWrapper: Kind.OBSERVATION_MAP,
        gym.ActionWrapper: Kind.ACTION_MAP,
        gym.Wrapper: Kind.HARMLESS,
    }
    for base, kind in bases.items():
        own = [getattr(getattr(layer, method), "__func__", None) for method in ("step", "reset")]
        if isinstance(layer, base) and own == [base.step, base.reset]:  # type: ignore[attr-defined]
            return kind
    return Kind.UNKNOWN


def is_as_shipped(env: Any) -> bool:
    """Whether it is one of Gymnasium's own envs, under wrappers that at most limit its time."""
    *wrappers, core = layers_of(env)
    is_plain = all(kind_of(one) in (Kind.HARMLESS, Kind.TIME_LIMIT) for one in wrappers)
    return is_plain and core is env.unwrapped and plays_as_shipped(core, "gymnasium")


def may_change_play(layer: object) -> str:
    return f"{type(layer).__name__} may change the observations, actions, rewards or episode length"
