"""Records everything that a problem's code can change between calls, so that it can be put back.

That is the problem's attributes and slots, those of its class, the globals and closures that its
functions name, and whatever those hold. It is put back in place, since a deep copy would also copy
the author's classes, and their instances would not equal the author's states.
"""

import pickle
import random
import sys
import threading
import weakref
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from inspect import iscode
from queue import Queue
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ..libraries import is_library
from ..problem import Problem
from ..stores import (
    GENERATORS,
    MISSING,
    BufferStore,
    ClassStore,
    DictStore,
    GeneratorStore,
    GlobalStore,
    Items,
    OpaqueStore,
    SlotStore,
    Store,
    parts_of,
)

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, np.int64, np.float64}
_CACHED_FUNCTION = type(cache(len))
# These classes of Python and NumPy hold a problem's data or its code. Other library objects may be
# in use by other threads or processes, so most of them are left alone.
_CONTAINERS = tuple, frozenset, list, set, dict, deque, bytearray, Queue, np.ndarray, weakref.ref
_NAMESPACES = SimpleNamespace, Namespace, threading.local
_CODE = MethodType, BuiltinMethodType, staticmethod, classmethod, property, cached_property, partial
_HOLDERS = *_CONTAINERS, *_NAMESPACES, *_CODE, FunctionType, CellType, _CACHED_FUNCTION


class _PickledStore(Store):
    """A library's object that gives its state only as a whole, such as a data frame."""

    holds_objects = False

    def read(self) -> Items:
        return (pickle.dumps(self.thing.__getstate__()),)

    def write(self, items: Items) -> None:
        self.thing.__setstate__(pickle.loads(items[0]))


@dataclass(eq=False)
class SavedStore:
    """A store, with the items that it held at one time.

    Attributes:
        name: The variable through which it was reached, for messages. It is None for a store of
            variables, such as an object's attributes, which have names of their own.
    """

    name: str | None
    store: Store
    items: Items

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the store, across `StoredState`s."""
        return id(self.store.thing), type(self.store), getattr(self.store, "name", None)

    @property
    def size(self) -> int:
        return len(self.items) if self.store.holds_objects else len(self.items[0]) // 8

    def current(self) -> "SavedStore":
        """Returns the same store, with what it holds now."""
        return SavedStore(self.name, self.store, self.store.read())

    def has_changed(self) -> bool:
        return not self.store.holds(self.items)

    def variables(self) -> dict[str, Any]:
        """Returns the saved value of each variable, for a store whose `name` is None."""
        if isinstance(self.store, SlotStore):
            return dict(zip((slot.__name__ for slot in self.store.slots), self.items, strict=True))
        assert isinstance(self.store, DictStore)
        return dict(self.store.pairs(self.items))

    def changed_names(self) -> list[str]:
        if self.name:
            return [self.name] if self.has_changed() else []
        then, now = self.variables(), self.current().variables()
        return [
            name for name in then | now if then.get(name, MISSING) is not now.get(name, MISSING)
        ]


def restore(stores: Iterable[SavedStore]) -> None:
    """Puts back what these stores held."""
    for saved in filter(SavedStore.has_changed, stores):
        saved.store.write(saved.items)
        saved.items = saved.store.read()  # An equal set may have another order.


class StoredState:
    """Everything that can be reached from an object, saved as it is now.

    Attributes:
        stores: Each container and each set of variables.
        cached_functions: The functions under `functools.cache`, whose entries cannot be read.
        size: How many items the stores hold.
    """

    def __init__(self, root: Any, apart_from: "StoredState | None" = None) -> None:
        """Objects that `apart_from` has already reached are left out."""
        self.stores: list[SavedStore] = []
        self._generators: list[GeneratorStore] = []  # These are never put back.
        self.cached_functions: list[Any] = []
        self._package = type(root).__module__.partition(".")[0]
        self._globals: set[tuple[int, str]] = set()
        self._visited: dict[int, Any] = {}  # Held, so that no other object gets their ids.
        waiting, known = deque([("self", root)]), apart_from._visited if apart_from else {}
        while waiting:
            name, thing = waiting.popleft()
            if id(thing) not in self._visited and id(thing) not in known:
                self._visited[id(thing)] = thing
                waiting += (part for part in self._visit(name, thing) if _may_change(part[1]))
        self.size = sum(saved.size for saved in self.stores)

    def read_generators(self) -> object:
        """Returns the states of the global random generators and of those that were reached."""
        numpy_state = pickle.dumps(np.random.get_state(legacy=False))
        return random.getstate(), numpy_state, [store.read() for store in self._generators]

    def _visit(self, name: str, thing: Any) -> Iterator[tuple[str, Any]]:
        """Saves what an object holds, and yields each of its parts with a name for messages."""
        cls = type(thing)  # `isinstance` could make a lazy proxy load its object.
        if issubclass(cls, GENERATORS):
            self._generators.append(GeneratorStore(thing))
        elif issubclass(cls, type):
            if self._is_users_class(thing):
                yield from self._record(None, ClassStore(thing))
                yield name, thing.__bases__
        elif cls is memoryview:
            with suppress(ValueError):  # It has been released.
                yield name, thing.obj
        elif self._is_users_class(cls) or _holds_only_data(cls):
            if cls is FunctionType:
                yield from self._names_used_by(thing)
                name = f"a default of {thing.__name__}"
            elif cls is _CACHED_FUNCTION:
                self.cached_functions.append(thing)
            fixed, own_stores = parts_of(thing)
            if cls.__dictoffset__ or issubclass(cls, threading.local):
                self._visited[id(vars(thing))] = vars(thing)
                yield from self._record(None, DictStore(vars(thing)))
            yield from ((name, part) for part in (*fixed, cls))
            for store in own_stores:
                if type(store) is OpaqueStore:
                    self._record_as_bytes(name, thing)
                else:
                    has_slots = type(store) is SlotStore and cls not in (FunctionType, CellType)
                    yield from self._record(None if has_slots else name, store)
        else:
            self._record_as_bytes(name, thing)

    def _record_as_bytes(self, name: str, thing: Any) -> None:
        """Saves an object whose parts cannot be visited, if its state can be read and written."""
        stores: list[Store] = [BufferStore(thing)]
        if hasattr(type(thing), "__setstate__"):
            stores.append(_PickledStore(thing))
        for store in stores:
            with suppress(Exception):  # Each class refuses in its own way.
                if store.holds(store.read()):
                    self._record(name, store)
                    return

    def _record(self, name: str | None, store: Store) -> Iterable[tuple[str, Any]]:
        """Saves a store, and returns its items with their names."""
        self.stores.append(saved := SavedStore(name, store, store.read()))
        return saved.variables().items() if name is None else ((name, item) for item in saved.items)

    def _names_used_by(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        """Yields a function's closure and globals, and those that it names as in `maze.walls`."""
        codes = [function.__code__]
        yield from zip(codes[0].co_freevars, function.__closure__ or (), strict=True)
        if not self._is_users_module(function.__globals__.get("__name__")):
            return
        for code in codes:  # The list grows with those of inner functions.
            codes += filter(iscode, code.co_consts)
        names = [name for code in codes for name in code.co_names]
        namespaces = {id(function.__globals__): function.__globals__}
        for namespace in (waiting := [function.__globals__]):  # It grows with the modules named.
            for name in names:
                if (id(namespace), name) not in self._globals:
                    self._globals.add((id(namespace), name))
                    yield from self._record(None, GlobalStore(namespace, name))
                module: Any = namespace.get(name, sys.modules.get(name))
                is_users = type(module) is ModuleType and self._is_users_module(module.__name__)
                if is_users and id(vars(module)) not in namespaces:
                    waiting.append(namespaces.setdefault(id(vars(module)), vars(module)))

    def _is_users_class(self, cls: type) -> bool:
        # A subclass of `Problem` that was made by calling `type` names `abc` as its module.
        is_made_by_a_call = cls.__module__ == "abc" and issubclass(cls, Problem)
        return is_made_by_a_call or self._is_users_module(cls.__module__)

    def _is_users_module(self, module_name: object) -> bool:
        """Whether a module is outside any library, or in the same package as the problem."""
        package = str(module_name).partition(".")[0]
        if package in sys.stdlib_module_names or package == "knowwhen":
            return False
        return package == self._package or not is_library(package)


def _may_change(thing: Any) -> bool:
    """Quickly rules out numbers and tuples of numbers, which make up most of a large table."""
    cls = type(thing)
    return cls not in _ATOMS and not (cls is tuple and _ATOMS.issuperset(map(type, thing)))


def _holds_only_data(cls: type) -> bool:
    """Whether a library's class is safe to visit and to put back part by part."""
    if issubclass(cls, _HOLDERS):
        return True
    is_collection = issubclass(cls, Mapping | MappingView | Sequence | Set)
    if is_collection and not (hasattr(cls, "__setstate__") or hasattr(cls, "__del__")):
        return True
    if cls.__module__.partition(".")[0] in sys.stdlib_module_names:
        return False
    # Without these hooks, pickle too assumes that an object is just its attributes.
    hooks = "__reduce_ex__", "__reduce__", "__getstate__", "__del__"
    return all(getattr(cls, hook, None) is getattr(object, hook, None) for hook in hooks)
