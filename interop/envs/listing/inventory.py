"""Finds everywhere that an env can keep something: attributes, classes, closures and globals."""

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

from ....core.stores import (
    ClassStore,
    DictStore,
    GlobalStore,
    OpaqueStore,
    Store,
    is_atom,
    parts_of,
)
from ...code.libraries import is_installed, is_users_module
from .forks import Refusal
from .generators import STAND_INS

_MOST_OBJECTS = 1_000_000
_NOT_IN_PLAY = "__init__", "render", "close"
_DESCRIPTIONS = "spec", "_cached_spec", "_saved_kwargs", "metadata", "_metadata"


@dataclass(eq=False)
class Holding:
    """The stores under one name, such as those of a list of lists.

    Attributes:
        name: That of the attribute, the global or the variable of a closure.
        is_inert: Whether play is not expected to change it, as with a space or a library's class.
    """

    name: str
    is_inert: bool
    stores: list[Store] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)


class _Way(NamedTuple):
    """How an object was reached."""

    name: str
    is_inert: bool = False
    is_by_code: bool = False
    holding: Holding | None = None  # None if it is itself the value of the name.


class Inventory:
    """All that an env's layers and their code can reach.

    Attributes:
        objects: All but the atoms, by id.
        namespaces: The stores whose keys are names, each with whether it is inert.
        holdings: All other stores.
        uncopyable: Words for each object whose state can be neither read nor watched.
    """

    def __init__(self, layers: list[Any], ignore: Collection[str] = ()) -> None:
        self.objects: dict[int, Any] = {id(stand_in): stand_in for stand_in in STAND_INS}
        self.namespaces: list[tuple[DictStore, bool]] = []
        self.holdings: list[Holding] = []
        self.uncopyable: list[str] = []
        self._ignore, self._globals = ignore, set[tuple[int, str]]()
        bases = {base for layer in layers for base in type(layer).__mro__}
        self._packages = {_package_of(base.__module__) for base in bases} - sys.stdlib_module_names
        self._waiting = deque((layer, _Way(type(layer).__name__)) for layer in layers)
        self._ignored: list[tuple[Any, _Way]] = []
        self._visit_all(is_ignored=False)
        self._waiting += self._ignored  # Last, so that what has two names goes by the other.
        self._visit_all(is_ignored=True)

    @property
    def stores(self) -> list[Store]:
        held = (store for holding in self.holdings for store in holding.stores)
        return [*(namespace for namespace, _ in self.namespaces), *held]

    def _visit_all(self, is_ignored: bool) -> None:
        self._is_ignored = is_ignored
        while self._waiting:
            thing, way = self._waiting.popleft()
            if id(thing) in self.objects:
                continue
            if isinstance(thing, type | ModuleType):
                self.objects[id(thing)] = thing
                self._visit_definition(thing)
            elif not is_atom(type(thing)):
                self.objects[id(thing)] = thing
                self._visit_object(thing, way)
            if len(self.objects) > _MOST_OBJECTS:
                raise Refusal(f"it holds over {_MOST_OBJECTS:,} objects, as in `{way.name}`")

    def _visit_object(self, thing: Any, way: _Way) -> None:
        is_function = isinstance(thing, FunctionType)
        if is_function and not self._follows(thing.__globals__.get("__name__", "")):
            return
        if is_function:
            way = self._visit_function(thing)
        elif isinstance(thing, gym.Space):
            way = way._replace(is_inert=True)
        fixed, stores = parts_of(thing)
        self._waiting.append((type(thing), way))
        has_own_names = way.holding is None and way.name not in self._ignore
        if has_own_names and fixed and fixed[-1] is _attributes_of(thing):
            *fixed, attributes = fixed  # type: ignore[assignment]
            if id(attributes) not in self.objects:
                self.objects[id(attributes)] = attributes
                is_unused = is_function and not attributes
                self._add_namespace(
                    DictStore(attributes), way.is_inert or is_unused, way.is_by_code
                )
        if stores and way.holding is None:
            way = way._replace(holding=Holding(way.name, way.is_inert))
            self.holdings.append(way.holding)  # type: ignore[arg-type]
        if way.holding:
            way.holding.objects.append(thing)
            way.holding.stores += stores
        for store in stores:
            if type(store) is OpaqueStore:
                self._note_opaque(store, way)
            elif store.holds_objects:
                fixed = (*fixed, *store.read())
        self._waiting += ((part, way) for part in fixed if type(part) not in (int, float, str))

    def _note_opaque(self, store: Store, way: _Way) -> None:
        """Code may well name a lock or a file, and then seldom keeps the game in it."""
        has_position = isinstance(store.thing, Iterator) and not isinstance(store.thing, io.IOBase)
        if not (self._is_ignored or store.read() or (way.is_by_code and not has_position)):
            self.uncopyable.append(cannot_copy(way.name, store.thing))

    def _add_namespace(self, namespace: DictStore, is_inert: bool, is_by_code: bool) -> None:
        self.namespaces.append((namespace, is_inert))
        for name, value in namespace.pairs(namespace.read()):
            if isinstance(namespace, ClassStore) and _is_no_part_of_play(name, value):
                continue
            way = _Way(name, is_inert or name in _DESCRIPTIONS, is_by_code)
            self._add(value, way)

    def _add(self, value: Any, way: _Way) -> None:
        is_put_off = way.name in self._ignore and not self._is_ignored
        (self._ignored if is_put_off else self._waiting).append((value, way))

    def _visit_definition(self, thing: type | ModuleType) -> None:
        if isinstance(thing, ModuleType):
            for name in list(vars(thing)) if is_users_module(thing) else ():
                if not name.startswith("__"):
                    self._add_global(vars(thing), name, False)
        elif self._follows(thing.__module__):
            self._add_namespace(ClassStore(thing), _is_library(thing.__module__), True)
            self._waiting += ((base, _Way(base.__name__)) for base in thing.__bases__)

    def _visit_function(self, function: FunctionType) -> _Way:
        code, is_inert = function.__code__, _is_library(function.__globals__.get("__name__", ""))
        for name, is_assigned in _globals_named_in(code).items():
            if is_assigned or name in function.__globals__:
                self._add_global(function.__globals__, name, is_inert and not is_assigned)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._add(cell, _Way(name, is_inert or name == "__class__", True))
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        return _Way(function.__name__, is_inert or all(is_atom(type(v)) for v in defaults), True)

    def _add_global(self, module: dict[str, Any], name: str, is_inert: bool) -> None:
        if (id(module), name) not in self._globals:
            self._globals.add((id(module), name))
            is_module = isinstance(module.get(name), ModuleType)
            self._add_namespace(GlobalStore(module, name), is_inert or is_module, True)

    def _follows(self, module: str) -> bool:
        """Whether its code counts as the env's: a user's own, or that of the env's library."""
        return not _is_library(module) or _package_of(module) in self._packages


def cannot_copy(name: str, thing: Any) -> str:
    return (
        f"`{name}` holds a {type(thing).__name__}, which cannot be copied; if play does not "
        f"depend on it, use knowwhen.from_env(env, ignore=[{name!r}])"
    )


def _attributes_of(thing: Any) -> Any:
    return vars(thing) if type(thing).__dictoffset__ else NotImplemented


def _is_no_part_of_play(name: str, value: Any) -> bool:
    is_machinery = name.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
    return is_machinery or name in _NOT_IN_PLAY


def _package_of(module: str) -> str:
    return str(module).partition(".")[0]


def _is_library(module: str) -> bool:
    if _package_of(module) in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return module != "__main__" and isinstance(file, str) and is_installed(file)


@lru_cache(maxsize=4096)
def _globals_named_in(code: CodeType) -> dict[str, bool]:
    """Each with whether the code assigns to it."""
    uses = [
        (instruction.argval, instruction.opname != "LOAD_GLOBAL")
        for instruction in dis.get_instructions(code)
        if instruction.opname.endswith("_GLOBAL")
    ]
    for constant in code.co_consts:
        uses += _globals_named_in(constant).items() if isinstance(constant, CodeType) else ()
    return dict(sorted(uses))
