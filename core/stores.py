"""Reads what Python objects hold, and writes it back in place.

This saves and restores both a user's env and what a `Problem` stores between calls. No object is
ever rebuilt, so closures, globals and array views that refer to one still do after it is restored.
"""

import datetime
import gc
import logging
import pickle
import random
import re
import struct
import types
import weakref
from array import array
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import chain
from operator import is_
from pathlib import PurePath
from typing import Any

import numpy as np

MISSING: Any = object()  # In place of an attribute that is not set.
Items = tuple[Any, ...]

_ATOMS = (  # Classes whose instances are treated as values that cannot change.
    *(types.NoneType, int, float, complex, str, bytes, range, Enum, Fraction, Decimal, PurePath),
    *(np.number, np.bool_, np.dtype, np.ufunc, datetime.date, datetime.timedelta, re.Pattern),
    *(type, types.ModuleType, types.CodeType, logging.Logger),
)
_CONTAINERS = OrderedDict, defaultdict, dict, list, set, deque, tuple, frozenset, np.ndarray
# These cannot change, but what they refer to can.
_REFERRERS: tuple[type, ...] = (
    *(types.MethodType, types.MappingProxyType, property, staticmethod, classmethod, slice),
    *(type({}.keys()), type({}.values()), type({}.items())),
)
GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_POINTER = struct.calcsize("P")


class Store:
    """The mutable contents of one object, `thing`. This base class serves lists, sets and deques.

    `read` returns the contents as a tuple of items, which `write` puts back.
    """

    __slots__ = ("thing",)
    holds_objects = True  # Otherwise it holds bytes, which are compared by value.

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def views(self) -> Sequence[Iterable[Any]]:
        """Returns live iterables over the items, which always show the current ones."""
        return (self.thing,)

    def read(self) -> Items:
        return tuple(chain.from_iterable(self.views()))

    def write(self, items: Items) -> None:
        if isinstance(self.thing, bytearray):  # It cannot be cleared while a view of it exists.
            self.thing[:] = items
        else:
            self.thing.clear()
            (self.thing.update if isinstance(self.thing, set) else self.thing.extend)(items)

    def holds(self, items: Items) -> bool:
        """Whether the contents are still these items, as `read` returned them."""
        now = self.read()
        if not self.holds_objects:
            return now == items
        return len(now) == len(items) and all(map(is_, now, items))


class DictStore(Store):
    """A dict, such as an object's attributes. Its items are the keys and then the values."""

    __slots__ = ()

    def views(self) -> Sequence[Iterable[Any]]:
        return self.thing.keys(), self.thing.values()

    def pairs(self, items: Items) -> Iterator[tuple[Any, Any]]:
        return zip(items, items[len(items) // 2 :], strict=False)

    def write(self, items: Items) -> None:
        base: Any = OrderedDict if isinstance(self.thing, OrderedDict) else dict
        base.clear(self.thing)
        for key, value in self.pairs(items):
            base.__setitem__(self.thing, key, value)

    def put(self, name: str, value: Any) -> None:
        """Sets one entry, or removes it if the value is `MISSING`."""
        if value is MISSING:
            self.thing.pop(name, None)
        else:
            self.thing[name] = value

    def take(self, name: str) -> Any:
        """Removes one entry, and returns its value or `MISSING`."""
        return self.thing.pop(name, MISSING)


class GlobalStore(DictStore):
    """One global variable of a module."""

    __slots__ = ("name",)

    def __init__(self, thing: dict[str, Any], name: str) -> None:
        self.thing, self.name = thing, name

    def __iter__(self) -> Iterator[Any]:
        return iter((self.name, self.thing.get(self.name, MISSING)))

    def views(self) -> Sequence[Iterable[Any]]:
        return (self,)

    def write(self, items: Items) -> None:
        self.put(*items)


class ClassStore(DictStore):
    """The attributes of a class."""

    __slots__ = ()

    def views(self) -> Sequence[Iterable[Any]]:
        return vars(self.thing).keys(), vars(self.thing).values()

    def write(self, items: Items) -> None:
        wanted = dict.fromkeys(vars(self.thing), MISSING) | dict(self.pairs(items))
        for name, value in wanted.items():
            self.put(name, value)

    def put(self, name: str, value: Any) -> None:
        if vars(self.thing).get(name, MISSING) is value:
            return
        if value is MISSING:
            type.__delattr__(self.thing, name)
        else:
            type.__setattr__(self.thing, name, value)

    def take(self, name: str) -> Any:
        value = vars(self.thing).get(name, MISSING)
        self.put(name, MISSING)
        return value


class SlotStore(Store):
    """Values behind descriptors: `__slots__`, a closure's cell, or a function's defaults."""

    __slots__ = ("slots",)

    def __init__(self, thing: Any, slots: Sequence[Any]) -> None:
        self.thing, self.slots = thing, slots

    def __iter__(self) -> Iterator[Any]:
        for slot in self.slots:
            try:
                yield slot.__get__(self.thing)
            except (AttributeError, ValueError):
                yield MISSING

    def views(self) -> Sequence[Iterable[Any]]:
        return (self,)

    def write(self, items: Items) -> None:
        for slot, now, value in zip(self.slots, self.read(), items, strict=True):
            if value is MISSING and now is not MISSING:
                slot.__delete__(self.thing)
            elif value is not now:
                slot.__set__(self.thing, value)


class ObjectArrayStore(Store):
    """A NumPy array of objects."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        yield from self.thing.flat

    def views(self) -> Sequence[Iterable[Any]]:
        return (self,)

    def write(self, items: Items) -> None:
        for index, item in zip(np.ndindex(self.thing.shape), items, strict=True):
            self.thing[index] = item


class BytesStore(Store):
    """A NumPy array of numbers."""

    __slots__ = ()
    holds_objects = False

    def read(self) -> Items:
        return self.thing.tobytes(), self.thing.shape

    def write(self, items: Items) -> None:
        content, shape = items
        if self.thing.shape != shape:
            self.thing.resize(shape, refcheck=False)
        if self.thing.flags.writeable:
            self.thing[...] = np.ndarray(shape, self.thing.dtype, content)


class BufferStore(Store):
    """An object with the buffer protocol, such as an `array.array` or a `ctypes` structure."""

    __slots__ = ()
    holds_objects = False

    def read(self) -> Items:
        with memoryview(self.thing) as view:
            has_pointers = re.search("[&OPXZz]", re.sub(r":\w+:", "", view.format))
            if view.readonly or has_pointers:  # An old pointer may dangle.
                raise TypeError("this buffer cannot be written back")
            return (view.tobytes(),)

    def write(self, items: Items) -> None:
        if isinstance(self.thing, array):  # Its length may have changed.
            self.thing[:] = array(self.thing.typecode, items[0])
        elif isinstance(self.thing, bytearray):
            self.thing[:] = items[0]
        else:
            memoryview(self.thing).cast("B")[:] = items[0]


class GeneratorStore(Store):
    """The state of a random generator."""

    __slots__ = ()
    holds_objects = False

    def read(self) -> Items:
        if isinstance(self.thing, np.random.Generator):
            return (pickle.dumps(self.thing.bit_generator.state),)
        if isinstance(self.thing, random.SystemRandom):
            return ()
        return (pickle.dumps(self.thing.__getstate__()),)

    def write(self, items: Items) -> None:
        if isinstance(self.thing, np.random.Generator):
            self.thing.bit_generator.state = pickle.loads(items[0])
        else:
            self.thing.__setstate__(pickle.loads(items[0]))


class OpaqueStore(Store):
    """An object with state outside Python. Its pickle, if it has one, shows whether it changes."""

    __slots__ = ()
    holds_objects = False

    def read(self) -> Items:
        with suppress(Exception):  # Each class refuses in its own way.
            return (pickle.dumps(self.thing),)
        return ()

    def write(self, items: Items) -> None:
        """Does nothing, since this state cannot be written back."""


def is_atom(cls: type) -> bool:
    """Whether objects of this class count as values that cannot change."""
    return cls is object or issubclass(cls, _ATOMS)


@lru_cache(maxsize=4096)
def _layout(cls: Any) -> tuple[type | None, list[Any]]:
    """Returns the built-in container that a class extends, or `object`, and its slots.

    The first is None for a class with further state in C, which its instances' size gives away.
    """
    base = next((base for base in _CONTAINERS if issubclass(cls, base)), object)
    slots = [
        slot
        for parent in cls.__mro__
        if "__slots__" in vars(parent)
        for slot in vars(parent).values()
        if isinstance(slot, types.MemberDescriptorType)
    ]
    pointers = len(slots) + (cls.__weakrefoffset__ > 0) + (cls.__dictoffset__ != 0)
    is_python = cls.__basicsize__ <= base.__basicsize__ + pointers * _POINTER
    return (base if is_python else None), slots


_CELL = [vars(types.CellType)["cell_contents"]]
_DEFAULTS = [vars(types.FunctionType)[name] for name in ("__defaults__", "__kwdefaults__")]


def parts_of(thing: Any) -> tuple[Items, list[Store]]:
    """Returns an object's fixed references, and the stores in which it can change."""
    cls: Any = type(thing)
    if cls is list:
        return (), [Store(thing)]
    if cls is dict:
        return (), [DictStore(thing)]
    base, slots = _layout(cls)
    fixed, stores = _parts_of_native(thing) if base is None else _parts_of_base(thing, base)
    if cls.__dictoffset__ and not (stores and type(stores[0]) is OpaqueStore):
        fixed = (*fixed, vars(thing))
    return fixed, [*stores, SlotStore(thing, slots)] if slots else stores


def _parts_of_base(thing: Any, base: type) -> tuple[Items, list[Store]]:
    """Returns `parts_of` for the built-in container that an object's class extends."""
    if base is object:
        return (), []
    if base is np.ndarray:
        form = thing.dtype, thing.shape, thing.strides
        if isinstance(thing.base, np.ndarray):
            return (*form, thing.ctypes.data - thing.base.ctypes.data, thing.base), []
        plain = np.asarray(thing)
        return form, [ObjectArrayStore(plain) if plain.dtype.hasobject else BytesStore(plain)]
    if base in (tuple, frozenset):
        return tuple(thing), []
    if issubclass(base, dict):
        return (thing.default_factory,) if base is defaultdict else (), [DictStore(thing)]
    return (thing.maxlen,) if base is deque else (), [Store(thing)]


def _parts_of_native(thing: Any) -> tuple[Items, list[Store]]:
    """Returns `parts_of` for an object whose class is written in C."""
    if isinstance(thing, types.FunctionType):
        return (thing.__code__, *(thing.__closure__ or ())), [SlotStore(thing, _DEFAULTS)]
    if isinstance(thing, types.CellType):
        return (), [SlotStore(thing, _CELL)]
    if isinstance(thing, types.BuiltinFunctionType | types.MethodWrapperType):
        return (thing.__name__, thing.__self__), []
    if isinstance(thing, partial):
        return (thing.func, thing.args, thing.keywords), []
    if isinstance(thing, _REFERRERS):
        return tuple(gc.get_referents(thing)), []
    if isinstance(thing, weakref.ref):
        return (thing(),), []
    if isinstance(thing, GENERATORS):
        return (), [GeneratorStore(thing)]
    if isinstance(thing, bytearray):
        return (), [Store(thing)]
    if isinstance(thing, types.SimpleNamespace):
        return (), []
    if wrapped := getattr(thing, "cache_info", None) and getattr(thing, "__wrapped__", None):
        return (wrapped,), []
    return (), [OpaqueStore(thing)]


class Snapshot:
    """What some stores held at one time."""

    def __init__(self, stores: Sequence[Store], contents: Sequence[Items] | None = None) -> None:
        self.stores = stores
        self.contents = [store.read() for store in stores] if contents is None else contents

    @cached_property
    def _flattened(self) -> tuple[list[Iterable[Any]], list[Any], list[tuple[Store, Items]]]:
        """The stores' views and saved items, in a row, and the stores that are compared by value.

        A mark follows each store, so that a change of length shows.
        """
        views: list[Iterable[Any]] = []
        items: list[Any] = []
        by_value = []
        for store, held in zip(self.stores, self.contents, strict=True):
            if store.holds_objects:
                views += *store.views(), _MARK
                items += *held, _MARK[0]
            else:
                by_value.append((store, held))
        return views, items, by_value

    def is_intact(self) -> bool:
        """Whether no store has changed. It runs after every step, so it loops in C."""
        views, items, by_value = self._flattened
        if not all(map(is_, chain.from_iterable(views), items)):
            return False
        return not by_value or all(store.read() == held for store, held in by_value)

    def changes(self) -> list[tuple[Store, Items]]:
        """Returns the stores that have changed, each with what it held."""
        pairs = zip(self.stores, self.contents, strict=True)
        return [(store, held) for store, held in pairs if not store.holds(held)]

    def restore(self) -> None:
        for store, held in self.changes():
            store.write(held)


_MARK = (object(),)
