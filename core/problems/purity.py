"""Cheap and certain signs that a call of a problem's method drew a number or changed a state."""

import marshal
import random
from collections.abc import Iterable, Sized
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

_UNCHANGING = int, float, str, bytes, type(None), Enum, type
_MOST_PARTS = 500


class Generators:
    """The global random generators, and those that a problem holds."""

    def __init__(self, held: Iterable[Any]) -> None:
        self._generators = random, np.random, *held

    def positions(self) -> list[object]:
        """A value that differs once any of them has been drawn from."""
        return [*map(_position, self._generators)]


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
