"""Saves the state of an env, and puts the env back into a state that was saved.

Everything starts out as a constant, which is watched but never copied. Once play is seen to change
something, that becomes a *variable*, and the listing starts again. A state is the values of the
variables, with the *heap* of objects that those refer to.
"""

import pickle
import random
import sys
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from operator import is_
from typing import Any, NamedTuple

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
from .forks import Refusal
from .generators import GENERATOR, stand_in_for
from .inventory import Holding, Inventory, cannot_copy

# A holding of more items than this is not watched after every step, and nor is any past the total.
_LARGE, _MOST_WATCHED = 1000, 4000
_ITEMS_PER_STEP = 100  # Of the rest, about so many are looked at for each step.
_BYTES_PER_ITEM = 64
_PLAIN = frozenset({int, str, type(None), bool, float, np.int64, np.float64, object})


class NewVariable(BaseException):
    """Something changed that was taken for a constant, so the states so far are incomplete."""


class Variable(NamedTuple):
    namespace: DictStore
    name: str


class Heap(NamedTuple):
    number: int  # Equal for two heaps that hold the same.
    roots: list[Any]
    snapshot: Snapshot
    size: int  # Roughly the bytes that it takes.


class State(NamedTuple):
    key: tuple[Hashable, ...]  # A part for each variable that counts, and then the heap's number.
    values: list[Any]
    heap: Heap


@contextmanager
def preserved(env: gym.Env[Any, Any], seed: int | None = None) -> Iterator[Inventory]:
    """On leaving, all that the env can reach is as it was, and so are the global generators."""
    with reserved(env.unwrapped), quiet(env), borrowed_generators(seed):
        inventory = Inventory(layers_of(env))
        original = Snapshot(inventory.stores)
        try:
            yield inventory
        finally:
            original.restore()


def put_in_stand_ins(inventory: Inventory) -> None:
    """Replace each generator that the env can reach. What cannot be restored is copied."""
    for thing in inventory.objects.values():
        has_own = isinstance(thing, gym.Env | gym.Space) and not isinstance(thing, gym.Wrapper)
        if has_own and getattr(thing, "_np_random", MISSING) is None:  # It has yet to be made.
            thing._np_random = GENERATOR
    original, copies = Snapshot(inventory.stores), dict[int, Any]()
    for store, held in zip(original.stores, original.contents, strict=True):
        if type(store) is OpaqueStore and held:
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

    for store, held in zip(original.stores, original.contents, strict=True):
        if store.holds_objects and (items := replaced(held)) is not held:
            store.write(items)


class _Keys:
    """Makes keys that are equal only for equal values in which the same objects are shared."""

    def __init__(self, constants: dict[int, Any], ignore: Collection[str]) -> None:
        self._constants, self._ignore = constants, ignore
        self._numbers: dict[int, int] = {}
        self.objects: list[Any] = []  # Those that were met and can change.
        self.ignored: list[Any] = []
        self.stores: list[Store] = []
        self.contents: list[Items] = []
        self.uncopyable: Any = None
        self._read = 0

    def of(self, value: Any) -> Hashable:
        """An object that can change gets a number, and `of_objects` later tells what it holds."""
        cls: Any = type(value)
        if cls is int or cls is str:
            return value  # type: ignore[no-any-return]
        if cls is tuple:
            return self._of_items(value)
        if cls in _PLAIN or is_atom(cls):
            return cls, value
        if id(value) in self._constants:
            return "constant", id(value)
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return "object", self._numbers[id(value)]

    def _of_items(self, items: Items) -> Hashable:
        classes = tuple(map(type, items))
        return (classes, items) if _PLAIN.issuperset(classes) else ((), *map(self.of, items))

    def of_objects(self) -> tuple[Hashable, ...]:
        keys: list[Any] = []
        while self._read < len(self.objects):  # The list grows meanwhile.
            thing = self.objects[self._read]
            self._read += 1
            fixed, stores = parts_of(thing)
            keys += type(thing), self._of_items(fixed), *map(self._of_store, stores)
        return tuple(keys)

    def _of_store(self, store: Store) -> Hashable:
        if type(store) in (OpaqueStore, GeneratorStore):
            self.uncopyable = store.thing
            return None
        self.stores.append(store)
        self.contents.append(items := store.read())
        if not store.holds_objects:
            return items
        if isinstance(store.thing, set):
            return frozenset(map(self.of, items))
        if self._ignore and isinstance(store, DictStore):
            pairs = list(store.pairs(items))
            self.ignored += [value for name, value in pairs if name in self._ignore]
            items = tuple(pair for pair in pairs if pair[0] not in self._ignore)
        return self._of_items(items)


def fingerprint(layers: list[Any]) -> Hashable:
    """Equal for two envs whose attributes hold the same, apart from their generators."""
    keys = _Keys({}, ["_np_random_seed"])
    return keys.of(layers), keys.of_objects()


class StateKeeper:
    """Loads and saves the states of one env.

    Attributes:
        variables: Those that count come first, and then those that the user ignores.
        items_handled: A measure of the time and the memory that it has taken so far.
    """

    def __init__(self, layers: list[Any], ignore: Collection[str]) -> None:
        inventory = Inventory(layers, ignore)
        if inventory.uncopyable:
            raise Refusal(inventory.uncopyable[0])
        self._ignore, self._constants = ignore, dict(inventory.objects)
        self._namespaces, self._holdings = inventory.namespaces, list(inventory.holdings)
        self._beginning = Snapshot(inventory.stores)
        self._positions = _positions_of_global_generators()
        self.variables: list[Variable] = []
        self.items_handled = 0

    def begin(self) -> State:
        """Put the env back as it was found, and return that state."""
        self._beginning.restore()
        self.variables.sort(key=lambda variable: variable.name in self._ignore)
        self._counted = sum(variable.name not in self._ignore for variable in self.variables)
        self._heap_numbers: dict[Hashable, int] = {}
        self._heap: Heap | None = None  # The one that the env is known to hold.
        self._loaded: Heap | None = None
        values = self._take_values()
        self._watch_constants()
        return self._state_of(values)

    def _watch_constants(self) -> None:
        """The variables are out of their namespaces whenever those are looked at."""
        closely: list[Store] = [store for store, is_inert in self._namespaces if not is_inert]
        seldom: list[Store] = [store for store, is_inert in self._namespaces if is_inert]
        room = _MOST_WATCHED
        sizes = [(_size_of(Snapshot(holding.stores)), holding) for holding in self._holdings]
        for size, holding in sorted(sizes, key=lambda pair: pair[0]):
            is_slow = any(type(store) is OpaqueStore for store in holding.stores)
            if holding.is_inert or is_slow or size > min(_LARGE, room):
                seldom += holding.stores
            else:
                closely += holding.stores
                room -= size
        self._closely, self._seldom = Snapshot(closely), Snapshot(seldom)
        self._items_per_step = _size_of(self._closely) // 10
        self._period = 100 + _size_of(self._seldom) // _ITEMS_PER_STEP
        self._saves = 0

    def load(self, state: State) -> None:
        for (namespace, name), value in zip(self.variables, state.values, strict=True):
            namespace.put(name, value)
        if state.heap is not self._heap:
            state.heap.snapshot.restore()
        self._heap, self._loaded = None, state.heap

    def save(self) -> State:
        """The state that a call has left. The env must be loaded again before the next call."""
        values = self._take_values()
        self._saves += 1
        self.items_handled += self._items_per_step
        if not self._closely.is_intact():
            self._note_changes()
        elif self._saves % self._period == 0 or self._saves in (2, 8, 32):
            self.check_constants()
        return self._state_of(values)

    def _take_values(self) -> list[Any]:
        return [namespace.take(name) for namespace, name in self.variables]

    def _state_of(self, values: list[Any]) -> State:
        keys = _Keys(self._constants, self._ignore)
        parts = tuple(map(keys.of, values[: self._counted]))
        roots, heap = [*keys.objects, *values[self._counted :]], self._loaded
        is_same = heap and len(roots) == len(heap.roots) and all(map(is_, roots, heap.roots))
        if not (heap and is_same and heap.snapshot.is_intact()):
            number = self._heap_numbers.setdefault(keys.of_objects(), len(self._heap_numbers))
            if keys.uncopyable is not None:
                raise self._uncopyable_among(values)
            keys.ignored += values[self._counted :]
            for value in keys.ignored:  # They are saved too, but make no difference to the key.
                keys.of(value)
                keys.of_objects()
            snapshot = Snapshot(keys.stores, keys.contents)
            items = 8 * len(keys.objects) + _size_of(snapshot)
            heap = Heap(number, roots, snapshot, 2 * _BYTES_PER_ITEM * items)
            self.items_handled += items
        self._heap = heap
        return State((*parts, heap.number), values, heap)

    def _uncopyable_among(self, values: list[Any]) -> Refusal:
        for variable, value in zip(self.variables, values, strict=True):
            keys = _Keys(self._constants, self._ignore)
            keys.of(value)
            keys.of_objects()
            if (thing := keys.uncopyable) is None:
                continue
            if type(parts_of(thing)[1][0]) is not GeneratorStore:
                return Refusal(cannot_copy(variable.name, thing))
            return Refusal(
                f"it makes the generator in `{variable.name}` anew in play, from a fixed seed, "
                "so its draws repeat and are not random; draw from self.np_random"
            )
        raise AssertionError("the object was found among these values")

    def check_constants(self) -> None:
        """Look at all that is not watched after every step."""
        self._take_values()
        for name, position in _positions_of_global_generators().items():
            if position != self._positions.get(name, position):
                raise _moved(f"the global generator of {name}")
        if not (self._seldom.is_intact() and self._closely.is_intact()):
            self._note_changes()

    def _note_changes(self) -> None:
        changes = {id(store): held for store, held in self._closely.changes()}
        changes |= {id(store): held for store, held in self._seldom.changes()}
        known = len(self.variables)
        for namespace, _ in self._namespaces:
            if id(namespace) in changes:
                before = dict(namespace.pairs(changes[id(namespace)]))
                now = dict(namespace.pairs(namespace.read()))
                for name in before | now:
                    if before.get(name, MISSING) is not now.get(name, MISSING):
                        self.variables.append(Variable(namespace, name))
        for holding in list(self._holdings):
            if changed := [store for store in holding.stores if id(store) in changes]:
                self._make_variable(holding, changed)
        if len(self.variables) > known:
            raise NewVariable
        self._closely.restore()  # Only the order of some attributes has changed.

    def _make_variable(self, holding: Holding, changed: list[Store]) -> None:
        for store in changed if holding.name not in self._ignore else ():
            if type(store) is GeneratorStore:
                raise _moved(f"the generator in `{holding.name}`")
            if type(store) is OpaqueStore:
                raise Refusal(cannot_copy(holding.name, store.thing))
        self._holdings.remove(holding)
        objects = [thing for thing in holding.objects if not _is_opaque(thing)]
        for thing in objects:
            del self._constants[id(thing)]
        # Nothing else refers to this namespace. It keeps the objects in the heap, in one order.
        namespace = DictStore({holding.name: tuple(objects)})
        self._beginning = Snapshot(
            [*self._beginning.stores, namespace], [*self._beginning.contents, namespace.read()]
        )
        self.variables.append(Variable(namespace, holding.name))

    def contents_by_name(self, state: State) -> dict[str, Hashable]:
        """A key for what each name holds in a state, which may be a name within a variable."""
        self.load(state)
        found: dict[str, Hashable] = {}
        named = [(variable.name, value) for variable, value in self.named_values(state)]
        for name, value in named:  # The list grows with the attributes of the variables' objects.
            if len(named) < 200 and id(value) not in self._constants and not is_atom(type(value)):
                inner = getattr(value, "__dict__", {}).items()
                named += [(f"{name}.{key}", part) for key, part in inner if key not in self._ignore]
            keys = _Keys(self._constants, self._ignore)
            found[name] = found.get(name), keys.of(value), keys.of_objects()
        return found

    def named_values(self, state: State) -> Sequence[tuple[Variable, Any]]:
        return list(zip(self.variables, state.values[: self._counted], strict=False))


def _is_opaque(thing: Any) -> bool:
    return any(type(store) in (OpaqueStore, GeneratorStore) for store in parts_of(thing)[1])


def _size_of(snapshot: Snapshot) -> int:
    return sum(
        2 + (len(held) if store.holds_objects else sum(map(len, held)) // _BYTES_PER_ITEM)
        for store, held in zip(snapshot.stores, snapshot.contents, strict=True)
    )


def _moved(generator: str) -> Refusal:
    return Refusal(
        f"it drew from {generator} by a way that cannot be followed; draw from self.np_random"
    )


_GET_STATES: dict[str, Callable[[], Any]] = {
    "the random module": random.getstate,
    "numpy.random": np.random.get_state,
}


def _positions_of_global_generators() -> dict[str, bytes]:
    states = {name: get_state() for name, get_state in _GET_STATES.items()}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.default_generator.get_state().numpy()
    return {name: pickle.dumps(state) for name, state in states.items()}
