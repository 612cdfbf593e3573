"""Turns what `Problem.observe` returns into the observations of a Gymnasium space."""

import hashlib
import math
from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from functools import partial, reduce
from numbers import Integral, Real
from operator import iconcat
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ..arrays import Array, Bools, Ints, floats_of
from ..spaces import ARRAY_SPACES
from .calls import ProblemError

_NUMBER = Real, np.bool_


class Encoding:
    """A declared space, and the observation in it for each value that `observe` returns."""

    def __init__(self, space: Space[Any]) -> None:
        if not isinstance(space, ARRAY_SPACES):
            raise ProblemError(
                "observation_space must be a Discrete, MultiDiscrete, MultiBinary or Box, "
                f"not {space}"
            )
        self.space = space

    def encode(self, seen: Hashable) -> Array | None:
        """The observation, or None if the value does not fit the space."""
        rows = self.encode_all([seen])
        return None if rows is None else rows[0, ...]

    def encode_all(self, values: Sequence[Any]) -> Array | None:
        """Their observations, or None if any does not fit."""
        try:
            numbers = np.array(values, np.float64).reshape(len(values), *self.space.shape or ())
        except (TypeError, ValueError, OverflowError):
            return None
        with np.errstate(all="ignore"):
            rows = (numbers + 0.0).astype(self.space.dtype)  # Adding 0 makes -0.0 the same as 0.0.
        exact = rows.dtype.kind == "f" or np.array_equal(rows, numbers)
        # Each of these spaces holds all that lies between two of its members.
        corners = rows if len(rows) == 1 else (rows.min(axis=0), rows.max(axis=0))
        fits = exact and all(self.space.contains(np.asarray(one)) for one in corners)
        return rows if fits else None

    def decode(self, obs: Any) -> Hashable:
        """As near to what `observe` returned as the observation tells."""

        def plain(value: Any) -> Hashable:
            if isinstance(value, list):
                return tuple(map(plain, value))
            return int(value) if float(value).is_integer() else float(value)

        return plain(np.asarray(obs).tolist())


class Observations(NamedTuple):
    """What a list of values that `observe` returned becomes in the env."""

    space: Space[Any]
    rows: Array  # The observation of each value that fits the space.
    fits: Bools  # [value]
    meaning: tuple[str, ...] = ()  # For `Game.layout`, so that no agent misreads the numbers.


def observations_of(live: list[Hashable], last: list[Hashable], declared: Any) -> Observations:
    """What is seen in play decides the space, unless one is `declared`. `last` follows `live`.

    The derived space is the first that keeps all values in play apart.
    """
    if declared is not None:
        read = Encoding(declared).encode_all
        return Observations(declared, *_joined(read, live, read(live), last))
    width = len(live[0]) if isinstance(live[0], tuple) else 0
    as_floats = partial(_rows_of_numbers, width) if width else _numbers
    for read in _whole_numbers, partial(as_floats, np.float32), partial(as_floats, np.float64):
        if (rows := read(live)) is not None and _keeps_apart(rows, live):
            rows, fits = _joined(read, live, rows, last)
            meaning = ("float64",) if rows.dtype == np.float64 else ()
            return Observations(_space_around(rows), rows, fits, meaning)
    return _numbered(live + last)


def _keeps_apart(rows: Array, values: list[Hashable]) -> bool:
    count = len(distinct(rows)[0])
    return count == len(values) or count == len(set(values))


Reader = Callable[[Sequence[Any]], Array | None]  # Observations, or None if any value does not fit.


def _joined(
    read: Reader, live: list[Hashable], live_rows: Array | None, last: list[Hashable]
) -> tuple[Array, Bools]:
    """Values are read one by one only where some do not fit."""
    parts: list[Array | None] = []
    fits: list[Bools] = []
    for values, rows in (live, live_rows), (last, read(last) if last else None):
        if rows is None:
            parts += (each := [read([seen]) for seen in values])
            fits.append(np.array([one is not None for one in each], bool))
        else:
            parts.append(rows)
            fits.append(np.ones(len(rows), bool))
    found = [one for one in parts if one is not None]
    return np.concatenate(found or [np.zeros(0)]), np.concatenate(fits)


def _all_are(kind: Any, values: Sequence[Any]) -> bool:
    return all(issubclass(one, kind) for one in set(map(type, values)))


def _whole_numbers(values: Sequence[Any]) -> Array | None:
    fit = _all_are(Integral, values) and min(values) >= 0 and max(values) < 2**62
    return np.array(values, np.int64) if fit else None


def _numbers(dtype: Any, values: Sequence[Any]) -> Array | None:
    if not _all_are(_NUMBER, values):
        return None
    numbers = floats_of(values)
    if not (abs(numbers) <= np.finfo(dtype).max / 4).all():  # With room for the space's bounds.
        return None
    return np.asarray(numbers.astype(dtype)[:, None] + 0)  # Adding 0 makes -0.0 the same as 0.0.


def _rows_of_numbers(width: int, dtype: Any, values: Sequence[Any]) -> Array | None:
    if not (_all_are(tuple, values) and set(map(len, values)) == {width}):
        return None
    numbers = _numbers(dtype, reduce(iconcat, values, []))
    return None if numbers is None else numbers.reshape(-1, width)


def _space_around(rows: Array) -> Space[Any]:
    if rows.ndim == 1:
        return spaces.Discrete(rows.max() + 1)
    low, high = (columns := rows.T.copy()).min(axis=1), columns.max(axis=1)
    # Gymnasium's checker objects to a column whose bounds are equal.
    return spaces.Box(low, np.where(low < high, high, low + 1 + abs(low)), dtype=rows.dtype.type)


def _numbered(values: list[Hashable]) -> Observations:
    """Numbers any values in the order of their text, which is the same in every process."""
    texts = [*map(_stable_text, values)]
    order = sorted(range(len(texts)), key=texts.__getitem__)
    meaning = hashlib.sha256(repr([texts[at] for at in order]).encode()).hexdigest()[:12]
    rows = np.argsort(order).astype(np.int64)
    return Observations(spaces.Discrete(len(rows)), rows, np.ones(len(rows), bool), (meaning,))


def _stable_text(value: Any) -> str:
    """Like `repr`, without the order of sets and the addresses of objects."""
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(_stable_text, value)))}}}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_stable_text, value))})"
    if isinstance(value, Enum) or not hasattr(value, "__dict__"):
        return repr(value)
    return type(value).__name__ + _stable_text(tuple(vars(value).values()))


def distinct(rows: Array) -> tuple[Ints, Ints]:
    """The first of each set of equal observations, and for every one the number of its set."""
    words = rows.reshape(len(rows), -1).view(f"u{rows.itemsize}")
    hashes = words @ np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    if np.diff(np.sort(hashes)).all():  # They nearly always differ, and this is the quick way.
        return np.arange(len(rows)), np.arange(len(rows))
    known: dict[bytes, int] = {}
    numbers = np.array([known.setdefault(row.tobytes(), len(known)) for row in words])
    return np.unique(numbers, return_index=True)[1], numbers


def really_differ(one: Hashable, other: Hashable) -> bool:
    """Whether two values that became one observation differ by more than rounding errors do."""
    numbers = (np.array(value, object).flat for value in (one, other))
    return any(
        a != b if isinstance(a, Integral) else not math.isclose(float(a), float(b), rel_tol=1e-12)
        for a, b in zip(*numbers, strict=True)
    )
