"""Finds every place where an env can keep state: attributes, classes, closures and globals.

Each such place is a `Store`. A *namespace* is a store whose keys are names, such as an object's
attributes. A place is *inert* if play is not expected to change it, as with a space or a library's
class, so that it need be checked only now and then.
"""

import dis
import io
import sys
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import gymnasium as gym

from ....core.libraries import is_library, is_users_module
from ....core.stores import (
    ClassStore,
    DictStore,
    GlobalStore,
    OpaqueStore,
    Store,
    is_atom,
    parts_of,
)
from .forks import CannotList
from .generators import STAND_INS

_MOST_OBJECTS = 1_000_000
_NOT_IN_PLAY = "__init__", "render", "close"
_DESCRIPTIONS = "spec", "_cached_spec", "_saved_kwargs", "metadata", "_metadata"


@dataclass(eq=False)
class NestedValue:
    """The mutable objects and their stores under one name, such as all lists in a list of lists."""

    name: str  # That of an attribute, a global or a variable of a closure.
    is_inert: bool
    stores: list[Store] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)


class _Route(NamedTuple):
    """How an object was reached."""

    name: str  # The last name on the way.
    is_inert: bool = False
    is_through_code: bool = False  # Whether a class or a function led to it.
    container: NestedValue | None = None  # None if the object is itself the value of the name.


class Inventory:
    """A breadth-first walk of all that an env's layers and their code can reach.

    Attributes:
        objects: Every object but the immutable ones, by id.
        namespaces: Each namespace, with whether it is inert.
        nested_values: All other stores, grouped by name.
        refusals: A message for each object whose state can be neither copied nor watched.
    """

    def __init__(self, layers: list[Any], ignore: Collection[str] = ()) -> None:
        self.objects: dict[int, Any] = {id(stand_in): stand_in for stand_in in STAND_INS}
        self.namespaces: list[tuple[DictStore, bool]] = []
        self.nested_values: list[NestedValue] = []
        self.refusals: list[str] = []
        self._ignore, self._globals = ignore, set[tuple[int, str]]()
        bases = {base for layer in layers for base in type(layer).__mro__}
        self._packages = {_package_of(base.__module__) for base in bases} - sys.stdlib_module_names
        self._queue = deque((layer, _Route(type(layer).__name__)) for layer in layers)
        # Ignored names come last, so that an object with a second name goes by that one.
        self._ignored: list[tuple[Any, _Route]] = []
        self._walk(is_in_ignored=False)
        self._queue += self._ignored
        self._walk(is_in_ignored=True)

    @property
    def stores(self) -> list[Store]:
        nested = (store for value in self.nested_values for store in value.stores)
        return [*(namespace for namespace, _ in self.namespaces), *nested]

    def _walk(self, is_in_ignored: bool) -> None:
        self._is_in_ignored = is_in_ignored
        while self._queue:
            thing, route = self._queue.popleft()
            if id(thing) in self.objects:
                continue
            if isinstance(thing, type | ModuleType):
                self.objects[id(thing)] = thing
                self._visit_class_or_module(thing)
            elif not is_atom(type(thing)):
                self.objects[id(thing)] = thing
                self._visit_object(thing, route)
            if len(self.objects) > _MOST_OBJECTS:
                raise CannotList(f"it holds over {_MOST_OBJECTS:,} objects, as in `{route.name}`")

    def _visit_object(self, thing: Any, route: _Route) -> None:
        """Records an object's stores, and queues all that it refers to."""
        is_function = isinstance(thing, FunctionType)
        if is_function:
            if not self._is_envs_code(thing.__globals__.get("__name__", "")):
                return
            route = self._visit_function(thing)
        elif isinstance(thing, gym.Space):
            route = route._replace(is_inert=True)
        parts, stores = parts_of(thing)
        self._queue.append((type(thing), route))
        # An object that a name refers to directly has attributes that are names in their own right.
        is_named = route.container is None and route.name not in self._ignore
        if is_named and parts and type(thing).__dictoffset__ and parts[-1] is vars(thing):
            parts, attributes = parts[:-1], parts[-1]
            if id(attributes) not in self.objects:
                self.objects[id(attributes)] = attributes
                is_inert = route.is_inert or (is_function and not attributes)
                self._add_namespace(DictStore(attributes), is_inert, route.is_through_code)
        if stores and route.container is None:
            self.nested_values.append(NestedValue(route.name, route.is_inert))
            route = route._replace(container=self.nested_values[-1])
        if route.container:
            route.container.objects.append(thing)
            route.container.stores += stores
        for store in stores:
            if type(store) is OpaqueStore:
                self._check_opaque(store, route)
            elif store.holds_objects:
                parts = (*parts, *store.read())
        self._queue += ((part, route) for part in parts if type(part) not in (int, float, str))

    def _check_opaque(self, store: Store, route: _Route) -> None:
        """Records a refusal for an object that cannot be pickled and may hold the game's state."""
        # Code often names a lock or a file, and seldom keeps the game in one.
        is_iterator = isinstance(store.thing, Iterator) and not isinstance(store.thing, io.IOBase)
        if not (self._is_in_ignored or store.read() or (route.is_through_code and not is_iterator)):
            self.refusals.append(cannot_copy(route.name, store.thing))

    def _add_namespace(self, namespace: DictStore, is_inert: bool, is_through_code: bool) -> None:
        self.namespaces.append((namespace, is_inert))
        for name, value in namespace.pairs(namespace.read()):
            if not (isinstance(namespace, ClassStore) and _is_unused_in_play(name, value)):
                self._add(value, _Route(name, is_inert or name in _DESCRIPTIONS, is_through_code))

    def _add(self, value: Any, route: _Route) -> None:
        is_put_off = route.name in self._ignore and not self._is_in_ignored
        (self._ignored if is_put_off else self._queue).append((value, route))

    def _visit_class_or_module(self, thing: type | ModuleType) -> None:
        if isinstance(thing, ModuleType):
            for name in list(vars(thing)) if is_users_module(thing) else ():
                if not name.startswith("__"):
                    self._add_global(vars(thing), name, is_inert=False)
        elif self._is_envs_code(thing.__module__):
            self._add_namespace(ClassStore(thing), is_library(thing.__module__), True)
            self._queue += ((base, _Route(base.__name__)) for base in thing.__bases__)

    def _visit_function(self, function: FunctionType) -> _Route:
        """Queues a function's globals and closure, and returns the route to its defaults."""
        code, is_inert = function.__code__, is_library(function.__globals__.get("__name__", ""))
        for name, is_assigned in _globals_named_in(code).items():
            if is_assigned or name in function.__globals__:
                self._add_global(function.__globals__, name, is_inert and not is_assigned)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._add(cell, _Route(name, is_inert or name == "__class__", True))
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        are_immutable = all(is_atom(type(default)) for default in defaults)
        return _Route(function.__name__, is_inert or are_immutable, True)

    def _add_global(self, module: dict[str, Any], name: str, is_inert: bool) -> None:
        if (id(module), name) not in self._globals:
            self._globals.add((id(module), name))
            is_module = isinstance(module.get(name), ModuleType)
            self._add_namespace(GlobalStore(module, name), is_inert or is_module, True)

    def _is_envs_code(self, module: str) -> bool:
        """Tells whether a module is a user's own, or belongs to a library that the env is from."""
        return not is_library(module) or _package_of(module) in self._packages


def cannot_copy(name: str, thing: Any) -> str:
    return (
        f"`{name}` holds a {type(thing).__name__}, which cannot be copied; if play does not "
        f"depend on it, use knowwhen.from_env(env, ignore=[{name!r}])"
    )


def _is_unused_in_play(name: str, value: Any) -> bool:
    is_machinery = name.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
    return is_machinery or name in _NOT_IN_PLAY


def _package_of(module: str) -> str:
    return str(module).partition(".")[0]


@lru_cache(maxsize=4096)
def _globals_named_in(code: CodeType) -> dict[str, bool]:
    """Returns the globals that some code uses, each with whether the code assigns to it."""
    uses = [
        (instruction.argval, instruction.opname != "LOAD_GLOBAL")
        for instruction in dis.get_instructions(code)
        if instruction.opname.endswith("_GLOBAL")
    ]
    for constant in code.co_consts:
        uses += _globals_named_in(constant).items() if isinstance(constant, CodeType) else ()
    return dict(sorted(uses))
