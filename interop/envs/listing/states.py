"""Saves the state of an env, and puts the env back into a state that was saved.

Everything starts out as a *constant*, which is watched but never copied. Once play is seen to
change a constant, it becomes a *variable*, and the search starts again. A state is the values of
the variables, with the *heap* of mutable objects that those values refer to.
"""

import pickle
import random
import sys
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from operator import is_
from typing import Any, NamedTuple, NoReturn

import gymnasium as gym
import numpy as np

from ....agents.global_generators import borrowed_generators
from ....core.stores import (
    MISSING,
    DictStore,
    GeneratorStore,
    Items,
    OpaqueStore,
    Snapshot,
    Store,
    is_atom,
    parts_of,
)
from ..borrowing import quiet
from ..hooks import reserved
from ..layers import layers_of
from .forks import CannotList
from .generators import GENERATOR, stand_in_for
from .inventory import Inventory, NestedValue, cannot_copy

# Constants are checked after every step, up to so many items in one value and so many in all.
_MOST_ITEMS_IN_A_VALUE, _MOST_ITEMS_IN_ALL = 1000, 4000
_ITEMS_PER_STEP = 100  # The rest are checked at intervals, which average this many items a step.
_BYTES_PER_ITEM = 64
_PLAIN = frozenset({int, str, type(None), bool, float, np.int64, np.float64, object})


class NewVariable(BaseException):
    """Play changed what was taken for a constant, so the states so far are incomplete."""


class Variable(NamedTuple):
    namespace: DictStore
    name: str


class Heap(NamedTuple):
    """The contents of the mutable objects that the variables refer to."""

    number: int  # Equal for two heaps that hold the same.
    roots: list[Any]  # The objects that the variables refer to directly.
    snapshot: Snapshot
    size: int  # Roughly the bytes that it takes.


class SavedState(NamedTuple):
    key: tuple[Hashable, ...]  # The variables' keys, but for ignored ones, and the heap's number.
    values: list[Any]
    heap: Heap


@contextmanager
def preserved(env: gym.Env[Any, Any], seed: int | None = None) -> Iterator[Inventory]:
    """Restores all that the env can reach on leaving, with its classes, globals and generators."""
    with reserved(env.unwrapped), quiet(env), borrowed_generators(seed):
        inventory = Inventory(layers_of(env))
        original = Snapshot(inventory.stores)
        try:
            yield inventory
        finally:
            original.restore()


def replace_generators(inventory: Inventory) -> None:
    """Replaces each generator that the env can reach with its stand-in.

    An object that cannot be restored in place is replaced with a copy, to spare the original.
    """
    for thing in inventory.objects.values():
        can_draw = isinstance(thing, gym.Env | gym.Space) and not isinstance(thing, gym.Wrapper)
        if can_draw and getattr(thing, "_np_random", MISSING) is None:  # It is made on first use.
            thing._np_random = GENERATOR
    original, copies = Snapshot(inventory.stores), dict[int, Any]()
    for store, contents in zip(original.stores, original.contents, strict=True):
        if type(store) is OpaqueStore and contents:
            with suppress(Exception):
                copies[id(store.thing)] = deepcopy(store.thing)

    def replaced(value: Any) -> Any:
        if type(value) is tuple:
            parts = tuple(map(replaced, value))
            return value if all(map(is_, parts, value)) else parts
        if type(value) is partial and (function := replaced(value.func)) is not value.func:
            return partial(function, *value.args, **value.keywords)
        if type(value) in _PLAIN:
            return value
        stand_in = stand_in_for(value)
        return copies.get(id(value), value) if stand_in is value else stand_in

    for store, contents in zip(original.stores, original.contents, strict=True):
        if store.holds_objects and (items := replaced(contents)) is not contents:
            store.write(items)


class _KeyMaker:
    """Makes hashable keys that are equal only for equal values with the same sharing of objects.

    Attributes:
        objects: The mutable objects that were met, in the order of their numbers.
        stores, contents: The stores of those objects, and what each holds.
        ignored: The values that were met under an ignored name.
        uncopyable: The store of an object that was met and cannot be saved, if there is one.
    """

    def __init__(self, constants: dict[int, Any], ignore: Collection[str]) -> None:
        self._constants, self._ignore = constants, ignore
        self._numbers: dict[int, int] = {}
        self._objects_read = 0
        self.objects: list[Any] = []
        self.stores: list[Store] = []
        self.contents: list[Items] = []
        self.ignored: list[Any] = []
        self.uncopyable: Store | None = None

    def shallow_key(self, value: Any) -> Hashable:
        """Returns a key in which each mutable object is a number. `heap_key` has their contents."""
        cls: Any = type(value)
        if cls is int or cls is str:
            return value  # type: ignore[no-any-return]
        if cls is tuple:
            return self._items_key(value)
        if cls in _PLAIN or is_atom(cls):
            return cls, value
        if id(value) in self._constants:
            return "constant", id(value)
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return "object", self._numbers[id(value)]

    def heap_key(self) -> tuple[Hashable, ...]:
        """Returns a key for the contents of the mutable objects that have not been read yet."""
        keys: list[Any] = []
        while self._objects_read < len(self.objects):  # The list grows meanwhile.
            thing = self.objects[self._objects_read]
            self._objects_read += 1
            fixed, stores = parts_of(thing)
            keys += type(thing), self._items_key(fixed), *map(self._store_key, stores)
        return tuple(keys)

    def deep_key(self, value: Any) -> Hashable:
        return self.shallow_key(value), self.heap_key()

    def _items_key(self, items: Items) -> Hashable:
        classes = tuple(map(type, items))
        if _PLAIN.issuperset(classes):
            return classes, items
        return (), *map(self.shallow_key, items)

    def _store_key(self, store: Store) -> Hashable:
        if type(store) in (OpaqueStore, GeneratorStore):
            self.uncopyable = store
            return None
        self.stores.append(store)
        self.contents.append(items := store.read())
        if not store.holds_objects:
            return items
        if isinstance(store.thing, set):
            return frozenset(map(self.shallow_key, items))
        if self._ignore and isinstance(store, DictStore):
            pairs = list(store.pairs(items))
            self.ignored += [value for name, value in pairs if name in self._ignore]
            items = tuple(pair for pair in pairs if pair[0] not in self._ignore)
        return self._items_key(items)


def fingerprint(layers: list[Any]) -> Hashable:
    """Returns a key that is equal for envs whose attributes are equal, apart from generators."""
    return _KeyMaker({}, ["_np_random_seed"]).deep_key(layers)


class StateKeeper:
    """Loads and saves the states of one env, and finds out which of its names are variables.

    Between `save` and the next `load`, the variables are missing from their namespaces. Any other
    change to a namespace therefore shows a new variable.

    Attributes:
        items_handled: A measure of the time and the memory that it has taken so far.
    """

    def __init__(self, layers: list[Any], ignore: Collection[str]) -> None:
        inventory = Inventory(layers, ignore)
        if inventory.refusals:
            raise CannotList(inventory.refusals[0])
        self._ignore, self._constants = ignore, inventory.objects
        self._namespaces, self._nested_values = inventory.namespaces, inventory.nested_values
        self._initial = Snapshot(inventory.stores)
        self._generator_states = _global_generator_states()
        self._variables: list[Variable] = []  # The ignored ones come last.
        self.items_handled = 0

    def restart(self) -> SavedState:
        """Puts the env back as it was found, and returns that state."""
        self._initial.restore()
        self._variables.sort(key=lambda variable: variable.name in self._ignore)
        self._key_length = sum(variable.name not in self._ignore for variable in self._variables)
        self._heap_numbers: dict[Hashable, int] = {}
        self._current_heap: Heap | None = None  # None while the env may be changing it.
        self._loaded_heap: Heap | None = None
        values = self._take_values()
        self._watch_constants()
        return self._state_of(values)

    def _watch_constants(self) -> None:
        """Records the constants, split into those to check often and those to check seldom."""
        often: list[Store] = [store for store, is_inert in self._namespaces if not is_inert]
        seldom: list[Store] = [store for store, is_inert in self._namespaces if is_inert]
        room = _MOST_ITEMS_IN_ALL
        sizes = [(_size_of(Snapshot(value.stores)), value) for value in self._nested_values]
        for size, value in sorted(sizes, key=lambda pair: pair[0]):
            is_slow = any(type(store) is OpaqueStore for store in value.stores)
            if value.is_inert or is_slow or size > min(_MOST_ITEMS_IN_A_VALUE, room):
                seldom += value.stores
            else:
                often += value.stores
                room -= size
        self._often, self._seldom = Snapshot(often), Snapshot(seldom)
        self._items_per_step = _size_of(self._often) // 10
        self._saves, self._interval = 0, 100 + _size_of(self._seldom) // _ITEMS_PER_STEP

    def load(self, state: SavedState) -> None:
        for (namespace, name), value in zip(self._variables, state.values, strict=True):
            namespace.put(name, value)
        if state.heap is not self._current_heap:
            state.heap.snapshot.restore()
        self._current_heap, self._loaded_heap = None, state.heap

    def save(self) -> SavedState:
        """Returns the env's state after a call. A state must be loaded before the next call."""
        values = self._take_values()
        self._saves += 1
        self.items_handled += self._items_per_step
        if not self._often.is_intact():
            self._find_new_variables()
        elif self._saves % self._interval == 0 or self._saves in (2, 8, 32):
            self.check_constants()
        return self._state_of(values)

    def _take_values(self) -> list[Any]:
        """Removes the variables from their namespaces, and returns their values."""
        return [namespace.take(name) for namespace, name in self._variables]

    def _key_maker(self) -> _KeyMaker:
        return _KeyMaker(self._constants, self._ignore)

    def _state_of(self, values: list[Any]) -> SavedState:
        """Builds the state with these values. It shares the loaded heap, if that is unchanged."""
        keys, ignored = self._key_maker(), values[self._key_length :]
        key = tuple(map(keys.shallow_key, values[: self._key_length]))
        roots, heap = [*keys.objects, *ignored], self._loaded_heap
        same_roots = heap and len(roots) == len(heap.roots) and all(map(is_, roots, heap.roots))
        if not (heap and same_roots and heap.snapshot.is_intact()):
            number = self._heap_numbers.setdefault(keys.heap_key(), len(self._heap_numbers))
            if keys.uncopyable:
                self._refuse_uncopyable(values)
            keys.ignored += ignored
            for value in keys.ignored:  # They are saved too, but make no difference to the key.
                keys.deep_key(value)
            snapshot = Snapshot(keys.stores, keys.contents)
            items = 8 * len(keys.objects) + _size_of(snapshot)
            heap = Heap(number, roots, snapshot, 2 * _BYTES_PER_ITEM * items)
            self.items_handled += items
        self._current_heap = heap
        return SavedState((*key, heap.number), values, heap)

    def _refuse_uncopyable(self, values: list[Any]) -> NoReturn:
        """Raises `CannotList` with the name of the variable whose value cannot be saved."""
        for variable, value in zip(self._variables, values, strict=True):
            keys = self._key_maker()
            keys.deep_key(value)
            if type(keys.uncopyable) is GeneratorStore:
                raise CannotList(
                    f"it makes the generator in `{variable.name}` anew in play, from a fixed seed, "
                    "so its draws repeat and are not random; draw from self.np_random"
                )
            if keys.uncopyable:
                raise CannotList(cannot_copy(variable.name, keys.uncopyable.thing))
        raise AssertionError("the object was found among these values")

    def check_constants(self) -> None:
        """Checks every constant and the global generators. Raises if any has changed."""
        self._take_values()
        for name, state in _global_generator_states().items():
            if state != self._generator_states.get(name, state):
                raise _unseen_draw(f"the global generator of {name}")
        if not (self._seldom.is_intact() and self._often.is_intact()):
            self._find_new_variables()

    def _find_new_variables(self) -> None:
        """Makes a variable of each constant that has changed, and then raises `NewVariable`."""
        changes = [*self._often.changes(), *self._seldom.changes()]
        old_contents = {id(store): contents for store, contents in changes}
        known = len(self._variables)
        for namespace, _ in self._namespaces:
            if id(namespace) in old_contents:
                before = dict(namespace.pairs(old_contents[id(namespace)]))
                now = dict(namespace.pairs(namespace.read()))
                for name in before | now:
                    if before.get(name, MISSING) is not now.get(name, MISSING):
                        self._variables.append(Variable(namespace, name))
        for value in list(self._nested_values):
            if changed := [store for store in value.stores if id(store) in old_contents]:
                self._make_variable(value, changed)
        if len(self._variables) > known:
            raise NewVariable
        self._often.restore()  # Only the order of some attributes has changed.

    def _make_variable(self, value: NestedValue, changed: list[Store]) -> None:
        """Makes a variable of objects that play changes in place."""
        for store in changed if value.name not in self._ignore else ():
            if type(store) is GeneratorStore:
                raise _unseen_draw(f"the generator in `{value.name}`")
            if type(store) is OpaqueStore:
                raise CannotList(cannot_copy(value.name, store.thing))
        self._nested_values.remove(value)
        objects = [thing for thing in value.objects if not _is_opaque(thing)]
        for thing in objects:
            del self._constants[id(thing)]
        # Nothing else refers to this namespace. It keeps the objects in the heap, in one order.
        namespace = DictStore({value.name: tuple(objects)})
        stores, contents = self._initial.stores, self._initial.contents
        self._initial = Snapshot([*stores, namespace], [*contents, namespace.read()])
        self._variables.append(Variable(namespace, value.name))

    def load_variables(self, state: SavedState) -> list[tuple[str, Any]]:
        """Loads a state, and returns the name and value of each variable that is not ignored."""
        self.load(state)
        names = [variable.name for variable in self._variables[: self._key_length]]
        return list(zip(names, state.values, strict=False))

    def keys_by_name(self, state: SavedState) -> dict[str, Hashable]:
        """Returns a key for each variable in a state, and for attributes such as `player.bag`."""
        keys: dict[str, Hashable] = {}
        named = self.load_variables(state)
        for name, value in named:  # The list grows meanwhile.
            if len(named) < 200 and id(value) not in self._constants and not is_atom(type(value)):
                inner = getattr(value, "__dict__", {}).items()
                named += [(f"{name}.{key}", part) for key, part in inner if key not in self._ignore]
            keys[name] = keys.get(name), self._key_maker().deep_key(value)  # Names may repeat.
        return keys


def _is_opaque(thing: Any) -> bool:
    return any(type(store) in (OpaqueStore, GeneratorStore) for store in parts_of(thing)[1])


def _size_of(snapshot: Snapshot) -> int:
    """Returns roughly how many items a snapshot holds."""
    return sum(
        2 + (len(contents) if store.holds_objects else sum(map(len, contents)) // _BYTES_PER_ITEM)
        for store, contents in zip(snapshot.stores, snapshot.contents, strict=True)
    )


def _unseen_draw(generator: str) -> CannotList:
    return CannotList(
        f"it drew from {generator} in a way that cannot be followed; draw from self.np_random"
    )


# These are looked up before the modules get their stand-ins.
_GET_STATES: dict[str, Callable[[], Any]] = {
    "the random module": random.getstate,
    "numpy.random": np.random.get_state,
}


def _global_generator_states() -> dict[str, bytes]:
    states = {name: get_state() for name, get_state in _GET_STATES.items()}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.default_generator.get_state().numpy()
    return {name: pickle.dumps(state) for name, state in states.items()}
