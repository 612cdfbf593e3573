"""Lets knowwhen play in a user's env and leave no trace in it.

A layer is a wrapper, a vector env or a base env. Play must use the user's own layers, since a
policy may read them. So each layer's `__dict__` is swapped for a deep copy during play, and swapped
back afterwards. So is that of each plain object among the attributes, so that references to it stay
valid. Arrays are restored in place, since a copy of one would be cut off from its views.

A user's policy may hold a list that belongs to the user's own env, and must see it change. So for
such a policy, objects of the user's own classes are not copied, and stay as play leaves them.
"""

import ctypes
import io
import pickle
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.global_generators import borrowed_generators
from ...core.adapters.toy_text import ToyText
from ...core.adapters.views import View
from ...core.game import Game
from ...core.stores import BufferStore, BytesStore, Items, ObjectArrayStore, Snapshot, Store
from .hooks import attributes_set, reserved, watched_for_other_threads
from .layers import is_from_sb3, layers_of, package_and_class

_DATA = {type(None), bool, int, float, str, bytes, tuple, list, dict, set}
_CONSTANT = type, ModuleType, FunctionType, BuiltinFunctionType, partial, Game, View, ToyText
_KNOWN_PACKAGES = "gymnasium", "knowwhen", "numpy", "sb3_contrib", "stable_baselines3"
_PROTOCOL = 4  # Of pickle. A later one would hand over an object's own memory.
_READING_METHODS = "action_masks", "call", "env_method", "get_attr"


@contextmanager
def quiet(env: Any) -> Iterator[None]:
    """Turns off rendering and logging, and a VecNormalize's learning and reward scaling."""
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
            stack.enter_context(attributes_set(layer, settings))
        yield


class _AttributesStore(Store):
    """Saves and restores an object's attributes, by swapping its whole `__dict__`."""

    def views(self) -> Sequence[Iterable[Any]]:
        return ([vars(self.thing)],)

    def write(self, items: Items) -> None:
        object.__setattr__(self.thing, "__dict__", items[0])


class _TensorStore(Store):
    """Saves and restores a tensor's bytes. It avoids `.numpy()`, which forbids later resizing."""

    holds_objects = False

    def read(self) -> Items:
        return (self.thing.clone(),)

    def write(self, items: Items) -> None:
        self.thing.copy_(items[0])

    def holds(self, items: Items) -> bool:
        return bool(self.thing.equal(items[0]))


class _Copier(pickle.Pickler):
    """Deep-copies the attributes of layers, but shares constants and whatever cannot be copied.

    `copy.deepcopy` would fail on an open file, and its copy of a connection would close the real
    one when it is collected.

    Attributes:
        stores: The attributes and arrays that must be restored after play.
        met_native_state: Whether it found state that it cannot copy, such as a physics engine's.
    """

    def __init__(self, env: Any, layers: list[Any], shares_users_objects: bool = False) -> None:
        """Pickles the attributes of `layers`, which are some of those of `env`."""
        super().__init__(file := io.BytesIO(), _PROTOCOL)
        shared = layers_of(env)
        # `P` is a toy-text env's transition table, which is large and taken to be constant.
        shared += [vars(layer)["P"] for layer in shared if isinstance(vars(layer).get("P"), dict)]
        self._file, self._shared = file, {id(thing): thing for thing in shared}
        self._shares_users_objects = shares_users_objects
        self.met_native_state = False
        self.stores: list[Store] = [*map(_AttributesStore, layers)]
        for store in self.stores:  # The list grows meanwhile.
            if store.holds_objects:
                self.dump(store.read())

    def persistent_id(self, thing: Any) -> int | None:
        """Returns the id of an object that is to be shared, and None for one that is copied."""
        if id(thing) not in self._shared:
            if type(thing) in _DATA or isinstance(thing, MethodType):
                return None
            is_constant = isinstance(thing, _CONSTANT) or type(thing) is object
            if not (is_constant or (self._shares_users_objects and _is_user_defined(thing))):
                if stores := _stores_of(thing):
                    self.stores += stores
                elif _recipe_to_copy(thing):
                    return None
                else:
                    self.met_native_state |= not _is_from_stdlib(thing)
            self._shared[id(thing)] = thing
        return id(thing)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, MethodType):  # Pickle's lookup by name might find another method.
            return MethodType, (thing.__func__, thing.__self__)
        return NotImplemented

    def swap_in_copies(self) -> None:
        """Writes to each store a copy of the objects in it. Aliases among them are preserved."""
        unpickler = pickle.Unpickler(io.BytesIO(self._file.getvalue()))
        unpickler.persistent_load = self._shared.__getitem__  # type: ignore[method-assign]
        copies = [(store, unpickler.load()) for store in self.stores if store.holds_objects]
        for store, items in copies:
            store.write(items)


def _stores_of(thing: Any) -> list[Store]:
    """Returns the stores that restore an object in place, or [] if it cannot be so restored."""
    if isinstance(thing, np.ndarray):
        if thing.dtype.hasobject and thing.dtype.names:  # Each record pickles as a new array.
            return []
        plain = np.asarray(thing)
        store = ObjectArrayStore(plain) if plain.dtype.hasobject else BytesStore(plain)
        return [store, _AttributesStore(thing)] if hasattr(thing, "__dict__") else [store]
    # Some have no plain memory to restore, such as an array of pointers or a sparse tensor.
    with suppress(TypeError, RuntimeError):
        if isinstance(thing, bytearray | array | ctypes.Array):
            BufferStore(thing).read()
            return [BufferStore(thing)]
        torch = sys.modules.get("torch")
        if torch and type(thing) is torch.Tensor and not thing.requires_grad:
            memory = thing.new_empty(0, dtype=torch.uint8).set_(thing.untyped_storage())
            return [_TensorStore(memory)]
    return [_AttributesStore(thing)] if _is_plain_object(thing) else []


def _is_from_stdlib(thing: Any) -> bool:
    return package_and_class(thing)[0] in sys.stdlib_module_names


def _is_user_defined(thing: Any) -> bool:
    return package_and_class(thing)[0] not in _KNOWN_PACKAGES and not _is_from_stdlib(thing)


def _recipe_to_copy(thing: Any) -> Any:
    """Returns pickle's recipe for an object, or None if it has none or owns a resource."""
    try:
        return None if hasattr(type(thing), "__del__") else thing.__reduce_ex__(_PROTOCOL)
    except Exception:  # Each class refuses in its own way.
        return None


def _is_plain_object(thing: Any) -> bool:
    """Tells whether all of an object's state is in its `__dict__`, as pickle sees it."""
    # A thread may be waiting on one of Python's own, such as a queue.
    if _is_from_stdlib(thing) or not hasattr(thing, "__dict__"):
        return False
    match _recipe_to_copy(thing):
        case (_, (kind,), state, None, None) if kind is type(thing):
            return state is vars(thing) or (state is None and not vars(thing))
    return False


def _layers_to_borrow(env: Any, users_policy: bool) -> list[Any]:
    return [
        layer
        for layer in layers_of(env)
        if not (users_policy and _is_user_defined(layer))
        # Half a copy of an env with state outside Python could crash it.
        if not (_is_innermost(layer) and _Copier(env, [layer]).met_native_state)
    ]


def _is_innermost(layer: Any) -> bool:
    return isinstance(layer, gym.Env) and layer.unwrapped is layer


def can_be_borrowed(env: Any, users_policy: bool = False) -> bool:
    """Tells whether `borrowed` can undo all that play does to this env."""
    return len(_layers_to_borrow(env, users_policy)) == len(layers_of(env))


@contextmanager
def borrowed(env: Any, seed: int = 0, users_policy: bool = False) -> Iterator[None]:
    """Restores the env and the global random generators on leaving.

    Args:
        env: The user's env, or None where play is in one that knowwhen has made for itself.
        seed: Seeds the global generators meanwhile.
        users_policy: Whether the policy that plays is the user's code. The user's own layers are
            then left as play leaves them.

    Raises:
        ValueError: If another thread plays the env meanwhile.
    """
    if env is None:
        with borrowed_generators(seed):
            yield
        return
    base_envs = [*filter(_is_innermost, layers_of(env))]
    with ExitStack() as stack:
        for base_env in base_envs:
            stack.enter_context(reserved(base_env))
        stack.enter_context(quiet(env))
        stack.enter_context(borrowed_generators(seed))
        layers = _layers_to_borrow(env, users_policy)
        copier = _Copier(env, layers, users_policy)
        stack.callback(Snapshot(copier.stores).restore)
        copier.swap_in_copies()
        for base_env in base_envs:
            stack.enter_context(watched_for_other_threads(base_env))
        yield


@contextmanager
def sealed(layers: Iterable[Any]) -> Iterator[None]:
    """Makes reading these vector envs an error. Play steps the env inside, so they go stale."""

    def refuse(*_: Any, **__: Any) -> None:
        raise ValueError(
            "the policy reads a vector env; give it and knowwhen one env, from gym.make"
        )

    with ExitStack() as stack:
        for layer in layers:
            names = ["get_original_obs"] if "venv" in vars(layer) else _READING_METHODS
            stack.enter_context(attributes_set(layer, dict.fromkeys(names, refuse)))
        yield
