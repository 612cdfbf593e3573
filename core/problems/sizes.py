"""Counts the memory that a problem's states take, so that a game that grows is refused in time."""

import sys
from collections.abc import Hashable, Iterable
from enum import Enum
from typing import Any

MOST_BYTES = 400_000_000
MOST_PARTS_PER_STATE = 5_000  # The numbers and such in it. A longer one is slow even to hash.
_BYTES_PER_PART = 64  # So a long string counts as several parts.
_MOST_BITS = 33_220  # 10,000 digits. Powers of 2 share a few hashes, so a dict of them is slow.


class MemoryCount:
    """The bytes in a sample of states. A part that several of them share is counted once."""

    def __init__(self) -> None:
        self._bytes = 0
        self._counted: set[int] = set()

    def has_room_for(self, state: Hashable, stands_for: int, most_parts: float) -> bool:
        """Add a state, which stands for so many others, and say if all is within the limits."""
        parts, waiting = 0, [state]
        while waiting and parts <= most_parts:
            part, parts = waiting.pop(), parts + 1
            if type(part) is int and -5 <= part <= 256:  # Python shares these.
                continue
            if type(part) is int and part.bit_length() > _MOST_BITS:
                return False
            size, inside = sys.getsizeof(part), len(waiting)
            waiting += _parts_in(part)
            if len(waiting) == inside:
                parts += size // _BYTES_PER_PART
            if id(part) not in self._counted:
                self._counted.add(id(part))
                self._bytes += size * stands_for
        return parts <= most_parts and self._bytes <= MOST_BYTES


def _parts_in(value: Any) -> Iterable[Any]:
    """What it holds. An object that compares by identity is made beforehand, and does not grow."""
    if isinstance(value, tuple | frozenset | list):
        return value
    kind: Any = type(value)
    if isinstance(value, str | int | float | Enum) or kind.__eq__ is object.__eq__:
        return ()
    names = *getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())
    return [getattr(value, name, None) for name in names]
