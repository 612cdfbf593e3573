"""Looks inside a problem's states, to notice a change in place and to count their memory."""

import marshal
import sys
from array import array
from collections import deque
from collections.abc import Hashable, Iterable, Sized
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

MOST_BYTES = 400_000_000
MOST_PARTS_PER_STATE = 5_000  # A state with more numbers than this is slow even to hash.
_BYTES_PER_PART = 64  # So a long string counts as several parts.
_MOST_BITS = 33_220  # 10,000 digits. Powers of 2 share a few hashes, so a dict of them is slow.
_MOST_PARTS_COMPARED = 500
_IMMUTABLE = int, float, str, bytes, type(None), Enum, type


def contents(value: Any) -> Sized:
    """Returns a record of what a value holds, to compare later. It covers what a hash may omit."""
    try:
        return marshal.dumps(value, 2)  # Quick, for built-in types. Version 2 ignores identity.
    except ValueError:
        pass
    record: list[object] = []
    parts = [value]
    for part in parts:  # The list grows meanwhile.
        if isinstance(part, _IMMUTABLE):
            record.append(part)
        elif isinstance(part, np.ndarray | np.generic):
            record.append(part.tobytes())
        else:
            parts += islice(_public_parts(part), _MOST_PARTS_COMPARED - len(parts))
            record.append(len(parts))
    return record


def part_count(record: Sized) -> int:
    """Estimates the parts in a record from `contents`. `marshal` takes 5 bytes for an integer."""
    return min(_MOST_PARTS_COMPARED, len(record) // 5) if isinstance(record, bytes) else len(record)


def _public_parts(value: Any) -> Iterable[Any]:
    """Returns a value's items or attributes, without those that may be caches."""
    if isinstance(value, tuple | list | set | frozenset | deque | bytearray | array):
        return value
    if isinstance(value, dict):
        return value.items()
    cls = type(value)
    return [
        getattr(value, name, None)
        for name in _attribute_names(value)
        if not (name.startswith("_") or isinstance(getattr(cls, name, None), cached_property))
    ]


def _attribute_names(value: Any) -> tuple[str, ...]:
    return *getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())


class MemoryCount:
    """Estimates the bytes in all states from a sample. A part that states share counts once."""

    def __init__(self) -> None:
        self._bytes = 0
        self._counted_ids: set[int] = set()

    def has_room_for(self, state: Hashable, weight: int, most_parts: float) -> bool:
        """Counts a state `weight` times, and returns whether it and the total are within limits."""
        parts, waiting = 0, [state]
        while waiting and parts <= most_parts:
            part, parts = waiting.pop(), parts + 1
            if type(part) is int and -5 <= part <= 256:  # Python shares these.
                continue
            if type(part) is int and part.bit_length() > _MOST_BITS:
                return False
            size, waiting_before = sys.getsizeof(part), len(waiting)
            waiting += _owned_parts(part)
            if len(waiting) == waiting_before:
                parts += size // _BYTES_PER_PART
            if id(part) not in self._counted_ids:
                self._counted_ids.add(id(part))
                self._bytes += size * weight
        return parts <= most_parts and self._bytes <= MOST_BYTES


def _owned_parts(value: Any) -> Iterable[Any]:
    """Returns a value's items or attributes. One that compares by identity is taken as shared."""
    if isinstance(value, tuple | frozenset | list):
        return value
    cls: Any = type(value)
    if isinstance(value, str | int | float | Enum) or cls.__eq__ is object.__eq__:
        return ()
    return [getattr(value, name, None) for name in _attribute_names(value)]
