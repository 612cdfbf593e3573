"""Cheap and certain signs that a call of a problem's method drew a number or changed a state."""

import marshal
import pickle
import random
import sys
from collections.abc import Iterable, Sized
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ..problem import Problem

_GENERATORS = random.Random, np.random.Generator, np.random.RandomState
_UNCHANGING = int, float, str, bytes, type(None), Enum, type
_MOST_PARTS = 500


class Generators:
    """The global random generators, and those that a problem, its class or its module holds."""

    def __init__(self, problem: Problem) -> None:
        holders = problem, *type(problem).__mro__, sys.modules.get(type(problem).__module__)
        self._held = [
            one
            for holder in holders
            for one in list(getattr(holder, "__dict__", {}).values())
            if issubclass(type(one), _GENERATORS) and type(one) is not random.SystemRandom
        ]

    def positions(self) -> list[object]:
        """A value that differs once any of them has been drawn from."""
        return [_position(one) for one in (random, np.random, *self._held)]


def attributes_of(problem: Problem) -> bytes | None:
    """A record of them as they are now, if they can be pickled."""
    try:
        return pickle.dumps(vars(problem))
    except Exception:  # Each class refuses in its own way.
        return None


def _position(generator: Any) -> object:
    if hasattr(generator, "getstate"):
        return generator.getstate()
    if isinstance(generator, np.random.Generator):
        return contents(generator.bit_generator.state)
    return contents(generator.get_state(legacy=False))


def contents(value: Any) -> Sized:
    """A record of the first parts that a state holds, even where its hash leaves them out."""
    try:
        return marshal.dumps(value, 2)  # Far quicker, for built-in types. Version 2 goes by value.
    except ValueError:
        pass
    record: list[object] = []
    parts = [value]
    for part in parts:  # The list grows meanwhile.
        if isinstance(part, _UNCHANGING):
            record.append(part)
        elif isinstance(part, np.ndarray | np.generic):
            record.append(part.tobytes())
        else:
            parts += islice(_parts_in(part), _MOST_PARTS - len(parts))
            record.append(len(parts))
    return record


def size_of(record: Sized) -> int:
    """About how many parts a record of `contents` has. In bytes, a whole number takes five."""
    return min(_MOST_PARTS, len(record) // 5) if isinstance(record, bytes) else len(record)


def _parts_in(value: Any) -> Iterable[Any]:
    """Private attributes and cached properties are left out, as to fill a cache changes nothing."""
    if isinstance(value, tuple | list | set | frozenset | bytearray):
        return value
    if isinstance(value, dict):
        return value.items()
    kind = type(value)
    return [
        getattr(value, name, None)
        for name in (*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ()))
        if not (name.startswith("_") or isinstance(getattr(kind, name, None), cached_property))
    ]
