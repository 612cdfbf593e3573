"""Records all that a problem's code can change between calls, so that it can be put back.

That is its attributes and slots, those of its class, the globals and closures that its functions
name, and whatever those hold. It is put back in place. A copy would bring copies of the author's
own classes with it, whose instances are not equal to the author's states.
"""

import pickle
import random
import sys
from collections import UserDict, UserList, deque
from collections.abc import Iterable, Iterator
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

from ..problem import Problem
from ..stores import (
    GENERATORS,
    MISSING,
    ClassStore,
    DictStore,
    GlobalStore,
    Items,
    OpaqueStore,
    SlotStore,
    Store,
    parts_of,
)

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, np.int64, np.float64}
_CACHED_FUNCTION = type(cache(len))
# Of Python's and NumPy's own classes, these hold a problem's data or its code.
_DATA = tuple, frozenset, list, set, dict, deque, bytearray, SimpleNamespace, UserDict, UserList
_CODE = MethodType, BuiltinMethodType, staticmethod, classmethod, property, cached_property, partial
_HOLDERS = *_DATA, Queue, np.ndarray, *_CODE, FunctionType, CellType, _CACHED_FUNCTION


class _PickledStore(Store):
    """A library's object that hands out its state only as a whole, such as a data frame."""

    holds_objects = False

    def read(self) -> Items:
        return (pickle.dumps(self.thing.__getstate__()),)

    def write(self, items: Items) -> None:
        self.thing.__setstate__(pickle.loads(items[0]))


@dataclass(eq=False)
class Place:
    """A store, with what it held at one time.

    Attributes:
        name: What to call it in a message. It is None for variables, which have their own names.
    """

    name: str | None
    store: Store
    saved: Items

    @property
    def key(self) -> tuple[object, ...]:
        return id(self.store.thing), type(self.store), getattr(self.store, "name", None)

    @property
    def size(self) -> int:
        return len(self.saved) if self.store.holds_objects else len(self.saved[0]) // 8

    def again(self) -> "Place":
        """The same store, with what it holds now."""
        return Place(self.name, self.store, self.store.read())

    def has_changed(self) -> bool:
        return not self.store.holds(self.saved)

    def variables(self) -> dict[str, Any]:
        """The saved value of each variable, where the store holds variables."""
        if isinstance(self.store, SlotStore):
            return dict(zip((slot.__name__ for slot in self.store.slots), self.saved, strict=True))
        assert isinstance(self.store, DictStore)
        return dict(self.store.pairs(self.saved))

    def changed_names(self) -> list[str]:
        if self.name:
            return [self.name] if self.has_changed() else []
        then, now = self.variables(), self.again().variables()
        return [
            name for name in then | now if then.get(name, MISSING) is not now.get(name, MISSING)
        ]


def restore(places: Iterable[Place]) -> None:
    """Put back what these held."""
    for place in filter(Place.has_changed, places):
        place.store.write(place.saved)
        place.saved = place.store.read()  # An equal set may have another order.


class StoredState:
    """What can be reached from an object, as it is now.

    Attributes:
        places: Each container and each set of variables.
        generators: The random generators, which are never put back.
        cached_functions: Those under `functools.cache`, whose entries cannot be read.
        size: How many items the places hold.
    """

    def __init__(self, root: Any, apart_from: "StoredState | None" = None) -> None:
        self.places: list[Place] = []
        self.generators: list[Any] = []
        self.cached_functions: list[Any] = []
        self._package = type(root).__module__.partition(".")[0]
        self._globals: set[tuple[int, str]] = set()
        self._met: dict[int, Any] = {}  # They are held, so that no other object gets their ids.
        waiting, known = deque([("self", root)]), apart_from._met if apart_from else {}
        while waiting:
            name, thing = waiting.popleft()
            if id(thing) not in self._met and id(thing) not in known:
                self._met[id(thing)] = thing
                waiting += (part for part in self._look_into(name, thing) if _may_change(part[1]))
        self.size = sum(place.size for place in self.places)

    def _look_into(self, name: str, thing: Any) -> Iterator[tuple[str, Any]]:
        """Record what a thing holds, and yield each of its parts with a name."""
        kind = type(thing)  # Not `isinstance`, which would wake a lazy object.
        if issubclass(kind, GENERATORS):
            self.generators += [] if kind is random.SystemRandom else [thing]
        elif issubclass(kind, type):
            if self._is_users_class(thing):
                yield from self._record(None, ClassStore(thing))
                yield name, thing.__bases__
        elif issubclass(kind, _HOLDERS) or self._is_users_class(kind) or _is_plain(kind):
            if kind is FunctionType:
                yield from self._named_by(thing)
                name = f"a default of {thing.__name__}"
            self.cached_functions += [thing] if kind is _CACHED_FUNCTION else []
            fixed, stores = parts_of(thing)
            if kind.__dictoffset__:
                self._met[id(vars(thing))] = vars(thing)
                yield from self._record(None, DictStore(vars(thing)))
            yield from ((name, part) for part in (*fixed, kind))
            for store in stores:
                if type(store) is not OpaqueStore:
                    has_slots = type(store) is SlotStore and kind not in (FunctionType, CellType)
                    yield from self._record(None if has_slots else name, store)
        elif hasattr(kind, "__setstate__"):
            with suppress(Exception):  # Each class refuses to be pickled in its own way.
                pickled = _PickledStore(thing)
                if pickled.holds(pickled.read()):
                    yield from self._record(name, pickled)

    def _record(self, name: str | None, store: Store) -> Iterable[tuple[str, Any]]:
        self.places.append(place := Place(name, store, store.read()))
        return place.variables().items() if name is None else ((name, item) for item in place.saved)

    def _named_by(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        """Its closure and its globals, also those in a module of the user's, as in `maze.walls`."""
        codes = [function.__code__]
        yield from zip(codes[0].co_freevars, function.__closure__ or (), strict=True)
        if not self._is_users(function.__globals__.get("__name__")):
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
                is_users = type(module) is ModuleType and self._is_users(module.__name__)
                if is_users and id(vars(module)) not in namespaces:
                    waiting.append(namespaces.setdefault(id(vars(module)), vars(module)))

    def _is_users_class(self, kind: type) -> bool:
        """A subclass of `Problem` that was made by calling `type` names `abc` as its module."""
        is_made_by_a_call = kind.__module__ == "abc" and issubclass(kind, Problem)
        return is_made_by_a_call or self._is_users(kind.__module__)

    def _is_users(self, module_name: object) -> bool:
        """Whether a module is no library's, or is in the package of the object itself."""
        package = str(module_name).partition(".")[0]
        if package in sys.stdlib_module_names or package == "knowwhen":
            return False
        file = vars(sys.modules.get(package, SimpleNamespace())).get("__file__") or ""
        return package == self._package or "-packages" not in file  # As in site-packages.


def _may_change(thing: Any) -> bool:
    """False for a number or a tuple of numbers, which most of a large table is."""
    kind = type(thing)
    return kind not in _ATOMS and not (kind is tuple and _ATOMS.issuperset(map(type, thing)))


def _is_plain(kind: type) -> bool:
    """Whether a library's class keeps all that it has in its attributes, as pickle assumes."""
    if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        return False
    hooks = "__reduce_ex__", "__reduce__", "__getstate__", "__del__"
    return all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in hooks)
