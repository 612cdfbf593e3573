"""Lets knowwhen play in a user's env and leave no trace in it.

Play has to go through the very layers that the user holds, since a policy may read them. So each
layer plays with a copy of its attributes, and then gets the originals back untouched. So does each
plain object among those attributes, which thus stays the one that other code knows.

A user's policy may hold a list of the user's own env, and must see it change. So for such a policy,
whatever is of the user's own classes is played as it is, and is left as play leaves it.
"""

import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.global_generators import borrowed_generators
from ...core.adapters.toy_text import ToyText
from ...core.adapters.views import View
from ...core.game import Game
from .hooks import changed, reserved, watched_for_other_threads
from .layers import is_from_sb3, layers_of, origin

_DATA = {type(None), bool, int, float, str, bytes, tuple, list, dict, set, np.ndarray}
_CONSTANT = type, ModuleType, FunctionType, BuiltinFunctionType, partial, Game, View, ToyText
_KNOWN_PACKAGES = "gymnasium", "knowwhen", "numpy", "sb3_contrib", "stable_baselines3"
_PROTOCOL = 4  # Of pickle. A later one would hand over an array's own memory.
_READERS = "action_masks", "call", "env_method", "get_attr"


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


class _Copier(pickle.Pickler):
    """A deep copy that shares what play does not change, and what cannot be copied.

    `copy.deepcopy` would fail on an open file, and its copy of a connection would close the real
    one when it is collected.
    """

    def __init__(self, layers: list[Any], shares_users_objects: bool = False) -> None:
        super().__init__(file := io.BytesIO(), _PROTOCOL)
        tables = [vars(layer)["P"] for layer in layers if isinstance(vars(layer).get("P"), dict)]
        self._file, self._shared = file, {id(one): one for one in [*layers, *tables]}
        self._shares_users_objects = shares_users_objects
        self._owners: list[Any] = []
        self.met_outside_state = False  # Such as a physics engine.

    def persistent_id(self, thing: Any) -> int | None:
        if id(thing) not in self._shared:
            if type(thing) in _DATA or isinstance(thing, MethodType):
                return None
            is_constant = isinstance(thing, _CONSTANT) or type(thing) is object
            if not (is_constant or (self._shares_users_objects and _is_users(thing))):
                if _can_be_lent(thing):
                    self._owners.append(thing)
                elif _recipe_to_copy(thing):
                    return None
                else:
                    self.met_outside_state |= origin(thing)[0] not in sys.stdlib_module_names
            self._shared[id(thing)] = thing
        return id(thing)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, MethodType):  # By name, it might come back as another method.
            return MethodType, (thing.__func__, thing.__self__)
        return NotImplemented

    def record(self, layers: list[Any]) -> None:
        self._owners += layers
        for owner in self._owners:  # The list grows meanwhile.
            self.dump(vars(owner))

    def copies(self) -> list[tuple[Any, dict[str, Any]]]:
        """Each owner with a copy of its attributes. What those had in common, the copies do too."""
        unpickler = pickle.Unpickler(io.BytesIO(self._file.getvalue()))
        unpickler.persistent_load = self._shared.__getitem__  # type: ignore[method-assign]
        return [(owner, unpickler.load()) for owner in self._owners]


def _is_users(thing: Any) -> bool:
    """Whether its class is from none of the packages whose envs and wrappers we know."""
    package = origin(thing)[0]
    return package not in _KNOWN_PACKAGES and package not in sys.stdlib_module_names


def _recipe_to_copy(thing: Any) -> Any:
    try:
        return None if hasattr(type(thing), "__del__") else thing.__reduce_ex__(_PROTOCOL)
    except Exception:  # Each class refuses in its own way.
        return None


def _can_be_lent(thing: Any) -> bool:
    """Whether pickle would make a blank one of its class, and fill in its `__dict__`."""
    # A thread may be waiting on one of Python's own, such as a queue.
    if origin(thing)[0] in sys.stdlib_module_names or not hasattr(thing, "__dict__"):
        return False
    match _recipe_to_copy(thing):
        case (_, (kind,), state, None, None) if kind is type(thing):
            return state is vars(thing) or (state is None and not vars(thing))
    return False


def _layers_to_borrow(env: Any, users_policy: bool) -> list[Any]:
    """An innermost env with state outside Python is left out: half a copy could crash it."""

    def has_outside_state(layer: Any) -> bool:
        (copier := _Copier(layers)).record([layer])
        return copier.met_outside_state

    layers = layers_of(env)
    return [
        layer
        for layer in layers
        if not (users_policy and _is_users(layer))
        if not (_is_innermost(layer) and has_outside_state(layer))
    ]


def _is_innermost(layer: Any) -> bool:
    return isinstance(layer, gym.Env) and layer.unwrapped is layer


def can_be_borrowed(env: Any, users_policy: bool = False) -> bool:
    """Whether play in it leaves no trace."""
    return len(_layers_to_borrow(env, users_policy)) == len(layers_of(env))


@contextmanager
def borrowed(env: Any, seed: int = 0, users_policy: bool = False) -> Iterator[None]:
    """On leaving, the env and the global generators are as they were. `seed` is for those.

    Args:
        env: The user's env, or None where play is in one that knowwhen has made for itself.
        users_policy: Whether the policy that plays is the user's code. The user's own layers are
            then left as play leaves them.

    Raises:
        ValueError: If another thread plays the env meanwhile.
    """
    if env is None:
        with borrowed_generators(seed):
            yield
        return
    cores = [*filter(_is_innermost, layers_of(env))]
    with ExitStack() as stack:
        for core in cores:
            stack.enter_context(reserved(core))
        stack.enter_context(quiet(env))
        stack.enter_context(borrowed_generators(seed))
        (copier := _Copier(layers_of(env), users_policy)).record(
            _layers_to_borrow(env, users_policy)
        )
        for owner, copy in copier.copies():
            stack.callback(object.__setattr__, owner, "__dict__", vars(owner))
            object.__setattr__(owner, "__dict__", copy)
        for core in cores:
            stack.enter_context(watched_for_other_threads(core))
        yield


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
