"""Records all that a problem's code can change between calls, so that it can be put back.

That is its attributes and slots, those of its class, the globals and closures that its functions
name, and whatever those hold. It is put back in place. A copy would bring copies of the author's
own classes with it, whose instances are not equal to the author's states.
"""

import pickle
import random
import sys
from array import array
from collections import UserDict, UserList, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from inspect import iscode
from operator import is_
from queue import Queue
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ..problem import Problem

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, np.int64, np.float64}
_GENERATORS = random.Random, np.random.Generator, np.random.RandomState
_CACHED_FUNCTION = type(cache(len))
_ABSENT = object()
# The attributes by which each kind of callable holds the code that it runs.
_CODE_INSIDE: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    BuiltinMethodType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    cached_property: ("func",),
    partial: ("func", "args", "keywords"),
    _CACHED_FUNCTION: ("__wrapped__",),
}


class Container:
    """A list, set, dict or array, with the items that it had when this was made."""

    def __init__(self, name: str, thing: Any) -> None:
        self.name, self.thing, self.key = name, thing, id(thing)
        self.saved = self._items()

    def _items(self) -> Any:
        if isinstance(self.thing, dict):
            return [*self.thing, *self.thing.values()]
        if isinstance(self.thing, np.ndarray):
            return self.thing.flatten()
        return set(self.thing) if isinstance(self.thing, set) else list(self.thing)

    def again(self) -> "Container":
        return Container(self.name, self.thing)

    def changed_names(self) -> list[str]:
        saved, now = self.saved, self._items()
        if isinstance(now, np.ndarray):
            is_same = saved.tobytes() == now.tobytes()
        elif isinstance(self.thing, set | array):
            is_same = saved == now
        else:
            is_same = len(saved) == len(now) and all(map(is_, saved, now))
        return [] if is_same else [self.name]

    def restore(self) -> None:
        thing, saved = self.thing, self.saved
        if isinstance(thing, np.ndarray):
            thing.flat[:] = saved
        elif isinstance(thing, dict):
            thing.clear()
            for key, value in zip(saved, saved[len(saved) // 2 :], strict=False):
                thing[key] = value
        elif isinstance(thing, set):
            thing.clear()
            thing.update(saved)
        else:
            while thing:
                thing.pop()
            thing.extend(saved)


class Variables:
    """Named variables, with the values that they had when this was made.

    They are those of a class, of a dict such as a module's globals, or of an object's slots.
    """

    def __init__(self, owner: Any, names: list[str] | None = None, label: str = "") -> None:
        """With no `names` it has all that the owner has. A `label` stands for them in messages."""
        self.thing, self._names, self.label = owner, names, label
        self.key = (id(owner), *(names or ()))  # Each function names its own part of the globals.
        self.saved = self._values()

    def _values(self) -> dict[str, Any]:
        owner = vars(self.thing) if isinstance(self.thing, type) else self.thing
        if self._names is None:
            return dict(owner)
        if isinstance(owner, Mapping):
            return {name: owner[name] for name in self._names if name in owner}
        values = {}
        for name in self._names:
            with suppress(AttributeError, ValueError):  # It has not been set.
                values[name] = getattr(owner, name)
        return values

    def again(self) -> "Variables":
        return Variables(self.thing, self._names, self.label)

    def _changed(self) -> list[str]:
        saved, now = self.saved, self._values()
        return [
            name for name in saved | now if saved.get(name, _ABSENT) is not now.get(name, _ABSENT)
        ]

    def has_only_counted(self, at_end: Mapping[str, Any]) -> bool:
        """Whether each that has changed is a number that changes again later, as no cache does."""
        now = self._values()
        return all(
            type(now.get(name)) is type(at_end.get(name)) in (int, float)
            and now[name] != at_end[name]
            for name in self._changed()
        )

    def changed_names(self) -> list[str]:
        return [self.label or name for name in self._changed()]

    def restore(self) -> None:
        # Not by the owner's own methods, which a frozen dataclass has made to refuse.
        base: Any = type if isinstance(self.thing, type) else object
        put, drop = base.__setattr__, base.__delattr__
        if isinstance(self.thing, dict):
            put, drop = dict.__setitem__, dict.__delitem__
        for name in self._changed():
            if name in self.saved:
                put(self.thing, name, self.saved[name])
            else:
                drop(self.thing, name)


class Pickled:
    """A library's object that hands out its state only as a whole, such as a data frame."""

    def __init__(self, name: str, thing: Any) -> None:
        self.name, self.thing, self.key = name, thing, id(thing)
        self.saved = pickle.dumps(thing.__getstate__())

    def again(self) -> "Pickled":
        return Pickled(self.name, self.thing)

    def changed_names(self) -> list[str]:
        return [] if self.again().saved == self.saved else [self.name]

    def restore(self) -> None:
        self.thing.__setstate__(pickle.loads(self.saved))
        self.saved = self.again().saved  # Equal objects may pickle to other bytes.


Place = Container | Variables | Pickled


def restore(places: Iterable[Place]) -> list[Place]:
    """Put back what these held. It returns those that had changed."""
    changed = [place for place in places if place.changed_names()]
    for place in changed:
        place.restore()
    return changed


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
        self._met: dict[int, Any] = {}  # They are held, so that no other object gets their ids.
        waiting, known = deque([("self", root)]), apart_from._met if apart_from else {}
        while waiting:
            name, thing = waiting.popleft()
            if id(thing) not in self._met and id(thing) not in known:
                self._met[id(thing)] = thing
                waiting += self._look_into(name, thing)
        self.size = sum(len(place.saved) for place in self.places)

    def _look_into(self, name: str, thing: Any) -> Iterator[tuple[str, Any]]:
        """Record what a thing holds, and yield each part that may hold more, with a name."""
        kind = type(thing)  # Not `isinstance`, which would wake a lazy object.
        if issubclass(kind, _GENERATORS):
            self.generators += [] if kind is random.SystemRandom else [thing]
            return
        if kind is _CACHED_FUNCTION:
            self.cached_functions.append(thing)
        parts: Iterable[Any] = [getattr(thing, inside) for inside in _CODE_INSIDE.get(kind, ())]
        if issubclass(kind, tuple | frozenset):
            parts = thing
        elif issubclass(kind, list | set | dict | deque | bytearray | array) or kind is np.ndarray:
            self.places.append(container := Container(name, thing))
            parts = container.saved if kind is not np.ndarray or thing.dtype.hasobject else ()
        yield from ((name, part) for part in parts if _may_change(part))
        if kind not in (tuple, list, set, dict):
            for variables in self._variables_of(thing):
                self.places.append(variables)
                named = variables.saved.items()
                yield from (
                    (variables.label or key, part) for key, part in named if _may_change(part)
                )
            yield from self._code_of(name, thing)
            if hasattr(kind, "__setstate__") and not self._has_open_attributes(kind):
                with suppress(Exception):  # Each class refuses to be pickled in its own way.
                    pickled = Pickled(name, thing)
                    self.places += [] if pickled.changed_names() else [pickled]

    def _variables_of(self, thing: Any) -> Iterator[Variables]:
        kind = type(thing)
        if kind is FunctionType:
            yield Variables(vars(thing))
            for variable, cell in zip(
                thing.__code__.co_freevars, thing.__closure__ or (), strict=True
            ):
                yield Variables(cell, ["cell_contents"], variable)
            if self._is_users(thing.__globals__.get("__name__")):
                yield from self._globals_named_by(thing)
        elif issubclass(kind, type):
            if self._is_users_class(thing):
                yield Variables(thing)
        elif self._has_open_attributes(kind):
            if hasattr(thing, "__dict__"):
                yield Variables(vars(thing))
            bases = (base for base in kind.__mro__ if "__slots__" in vars(base))
            members = (member for base in bases for member in vars(base).items())
            if slots := [key for key, member in members if type(member) is MemberDescriptorType]:
                yield Variables(thing, slots)

    def _globals_named_by(self, function: FunctionType) -> Iterator[Variables]:
        """With them come those that it may name in a module of the user's, as in `maze.walls`."""
        codes = [function.__code__]
        for code in codes:  # The list grows with those of inner functions.
            codes += filter(iscode, code.co_consts)
        names = [*dict.fromkeys(name for code in codes for name in code.co_names)]
        namespaces = [function.__globals__]
        for namespace in namespaces:  # And this one with the modules that are named.
            yield Variables(namespace, names)
            for name in names:
                module: Any = namespace.get(name, sys.modules.get(name))
                is_new = type(module) is ModuleType and not any(
                    vars(module) is known for known in namespaces
                )
                if is_new and self._is_users(module.__name__):
                    namespaces.append(vars(module))

    def _code_of(self, name: str, thing: Any) -> Iterator[tuple[str, Any]]:
        kind = type(thing)
        if kind is FunctionType:
            yield f"a default of {thing.__name__}", (thing.__defaults__, thing.__kwdefaults__)
        elif issubclass(kind, type):
            yield name, thing.__bases__
        else:
            yield name, kind

    def _has_open_attributes(self, kind: type) -> bool:
        return self._is_users_class(kind) or _is_plain(kind)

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
        return issubclass(kind, SimpleNamespace | UserDict | UserList | Queue)
    hooks = "__reduce_ex__", "__reduce__", "__getstate__", "__del__"
    return all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in hooks)
