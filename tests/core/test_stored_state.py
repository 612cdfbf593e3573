"""A problem may keep a cache, and is refused by name if it keeps part of its state on itself."""

import ctypes
import mmap
import sys
import threading
import weakref
from argparse import Namespace
from array import array
from collections import ChainMap, Counter, UserList, UserString, deque
from dataclasses import dataclass
from enum import Enum
from functools import cache
from io import StringIO
from queue import Queue
from types import MappingProxyType, ModuleType, SimpleNamespace

import numpy as np
import pytest
from pandas import DataFrame

import knowwhen

BAG, HAS_KEY = [], False


class KeyAndDoor(knowwhen.Problem):
    """The key lies at cell 0, and the door at cell 3 pays only with it. The optimum is 7."""

    actions = ("left", "right")

    def start(self):
        yield 1, 1

    def step(self, cell, action):
        cell = max(0, cell + (1 if action else -1))
        if cell == 0:
            self.take()
        yield 1, cell, 10 if cell == 3 and self.has_key() else -1, cell == 3


def keeping(take, has_key, **members):
    return type("Kept", (KeyAndDoor,), {"take": take, "has_key": has_key, **members})()


def in_a_closure():
    found = False

    def take(self):
        nonlocal found
        found = True

    return keeping(take, lambda self: found)


def take_globally(self):
    global HAS_KEY
    HAS_KEY = True


def in_a_default():
    def bag(kept=[]):  # noqa: B006
        return kept

    return keeping(lambda self: bag().append(1), lambda self: bool(bag()))


class Pocket:
    __slots__ = ("coin",)


def in_another_module(file=None):
    sys.modules["kept_elsewhere"] = ModuleType("kept_elsewhere")
    sys.modules["kept_elsewhere"].__file__ = file

    def take(self):
        import kept_elsewhere

        kept_elsewhere.taken = True

    return keeping(take, lambda self: hasattr(sys.modules["kept_elsewhere"], "taken"))


def holding(thing, take, has_key=bool):
    return keeping(lambda self: take(self.held), lambda self: has_key(self.held), held=thing)


def fill_frame(frame):
    frame.loc[0, "key"] = 1


def set_first(items):
    items[0] = 1


def set_key(thing):
    thing.key = 1


def has_key(thing):
    return getattr(thing, "key", 0)


class Flags(array):
    pass


class Diary(StringIO):
    pass


class Record(ctypes.Structure):
    _fields_ = (("key", ctypes.c_int), ("Price", ctypes.c_double))


PURSE = Namespace()
WAYS = [
    ("held", lambda: holding(array("i"), lambda held: held.append(1))),
    ("held", lambda: holding(array("d", [0]), set_first, any)),
    ("held", lambda: holding(Flags("b", [0]), set_first, any)),
    ("held", lambda: holding(memoryview(bytearray(4))[::2], set_first, any)),
    ("held", lambda: holding(mmap.mmap(-1, 8), set_first, lambda held: held[0])),
    ("held", lambda: holding((ctypes.c_int * 2)(), set_first, any)),
    ("held", lambda: holding(Record(), set_key, has_key)),
    ("held", lambda: holding(Diary(), lambda held: held.write("key"), Diary.getvalue)),
    ("maps", lambda: holding(ChainMap(), set_first)),
    ("data", lambda: holding(UserString(""), lambda held: setattr(held, "data", "key"))),
    ("data", lambda: holding(weakref.WeakSet(), lambda held: held.add(Pocket))),
    ("key", lambda: holding(Namespace(), set_key, has_key)),
    ("key", lambda: holding(threading.local(), set_key, has_key)),
    (
        "key",
        lambda: holding(
            weakref.ref(PURSE), lambda held: set_key(held()), lambda held: has_key(held())
        ),
    ),
    (
        "held",
        lambda: holding(
            MappingProxyType({0: []}), lambda held: held[0].append(1), lambda held: held[0]
        ),
    ),
    ("held", lambda: holding(DataFrame({"key": [0]}), fill_frame, lambda held: held.key[0])),
    ("unfinished_tasks`, `queue", lambda: holding(Queue(), lambda held: held.put(1), Queue.qsize)),
    ("held", lambda: holding(set(), lambda held: held.add("key"))),
    ("held", lambda: holding(deque(), lambda held: held.append("key"))),
    ("held", lambda: holding(Counter(), lambda held: held.update("k"))),
    ("held", lambda: holding(np.zeros(5000), lambda held: held.fill(1), np.any)),
    (
        "held",
        lambda: holding(
            ({"bag": []},), lambda held: held[0]["bag"].append(1), lambda held: held[0]["bag"]
        ),
    ),
    ("key", lambda: holding(SimpleNamespace(), lambda held: setattr(held, "key", 1), vars)),
    (
        "coin",
        lambda: holding(
            Pocket(), lambda held: setattr(held, "coin", 1), lambda held: hasattr(held, "coin")
        ),
    ),
    (
        "key",
        lambda: keeping(lambda self: setattr(type(self), "key", 1), lambda self: self.key, key=0),
    ),
    ("BAG", lambda: keeping(lambda self: BAG.append("key"), lambda self: bool(BAG))),
    ("HAS_KEY", lambda: keeping(take_globally, lambda self: HAS_KEY)),
    ("found", in_a_closure),
    ("a default of bag", in_a_default),
    ("taken", in_another_module),
    ("taken", lambda: in_another_module("my-packages/kept.py")),
]


@pytest.mark.parametrize(("name", "make"), WAYS)
def test_state_is_refused_by_name_wherever_it_is_kept_and_is_put_back(name, make):
    game = make()
    for _ in range(2):
        with pytest.raises(ValueError, match=rf"earlier call has stored.*change `{name}`"):
            knowwhen.optimal_value(game)
        assert not game.has_key()


def test_a_cache_in_an_array_stays_exact():
    class Cached(knowwhen.Problem):
        actions, squares = 1, array("i")

        def start(self):
            yield 1, 0

        def step(self, place, action):
            self.squares.extend(n * n for n in range(len(self.squares), place + 1))
            yield 1, place + 1, self.squares[place], place == 3

    assert knowwhen.optimal_value(Cached()) == 14
    assert Cached.squares.tolist() == [0, 1, 4, 9]


@pytest.mark.parametrize("make_bag", [list, deque, lambda: array("i"), UserList])
def test_a_container_inside_a_state_may_not_change(make_bag):
    class Player:
        def __init__(self):
            self.bag = make_bag()

    player = Player()

    class Taking(KeyAndDoor):
        def start(self):
            yield 1, player

        def step(self, state, action):
            if action and not state.bag:
                state.bag.append(1)
            yield 1, None, action, True

    with pytest.raises(ValueError, match="changed the state"):
        knowwhen.optimal_value(Taking())


def test_a_global_that_the_first_call_uses_up_is_refused_each_time():
    coins = {1}

    class Coin(KeyAndDoor):
        def step(self, cell, action):
            cell = max(0, cell + (1 if action else -1))
            found = cell in coins
            coins.discard(cell)
            yield 1, cell, int(found), cell == 3

    for _ in range(2):
        with pytest.raises(ValueError, match="change `coins`"):
            knowwhen.optimal_value(Coin())


@pytest.mark.parametrize("method", ["observe", "allowed", "step"])
def test_stored_state_is_found_behind_any_method(method):
    class Stepping(KeyAndDoor):
        def take(self):
            self.key = True

        def has_key(self):
            return False

        key = False

    methods = {
        "observe": lambda self, cell: (cell, cell == 2 and self.key),
        "allowed": lambda self, cell: [True, cell != 2 or self.key],
        "step": cache(lambda self, cell, action: [*KeyAndDoor.step(self, cell, action)]),
    }
    has_key = {"has_key": lambda self: self.key} if method == "step" else {}
    with pytest.raises(ValueError, match=rf"{method}\(.*change `key`"):
        knowwhen.optimal_value(type("Mine", (Stepping,), {method: methods[method], **has_key}))


def test_a_counter_and_a_cache_do_not_hide_the_one_move_that_needs_the_key():
    class Corridor(knowwhen.Problem):
        actions, calls, bag, moved = 2, 0, set(), {}

        def start(self):
            yield 1, 1

        def step(self, cell, action):
            self.calls += 1
            after = self.moved.setdefault((cell, action), max(0, cell + 2 * action - 1))
            self.bag.update(["key"] * (after == 0))
            yield 1, cell if after == 1500 and not self.bag else after, -1, after == 2000

    with pytest.raises(ValueError, match=r"step\(state 1499, action 1\).*`bag`"):
        knowwhen.optimal_value(Corridor())


class Side(Enum):
    LEFT, RIGHT = -1, 1


@dataclass(frozen=True)
class Cell:
    place: int
    has_key: bool


def test_a_cache_stays_exact_and_the_states_stay_the_authors_own():
    class Cached(KeyAndDoor):
        answers, calls = {}, 0

        def start(self):
            yield 1, Cell(1, False)

        def step(self, cell, action):
            type(self).calls += 1
            if (cell, action) not in self.answers:
                place = max(0, cell.place + [*Side][action].value)
                reward = 10 if place == 3 and cell.has_key else -1
                after = Cell(place, cell.has_key or place == 0)
                self.answers[cell, action] = [(1, after, reward, place == 3)]
            return self.answers[cell, action]

    assert knowwhen.solve(Cached()).values[Cell(1, False)] == 7
    assert len(Cached.answers) == 10


def test_a_large_table_that_is_built_on_first_use_is_built_only_a_few_times(capsys):
    class Lazy(knowwhen.Problem):
        actions, prizes = 2, None

        def start(self):
            yield 1, 0

        def step(self, place, action):
            if self.prizes is None:
                self.prizes = np.ones(1_000_000)
                print("built")
            yield 1, place + 1, self.prizes[place], place == 499

    assert knowwhen.optimal_value(Lazy()) == 500
    assert capsys.readouterr().out.count("built") < 10


def test_an_interrupted_enumeration_leaves_no_trace():
    def take(self):
        self.held.add("key")
        raise KeyboardInterrupt

    game = keeping(take, bool, held=set())
    with pytest.raises(KeyboardInterrupt):
        knowwhen.optimal_value(game)
    assert not game.held
