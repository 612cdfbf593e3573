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


class Encoding:
    """Converts between the values that `observe` returns and a declared observation space."""

    def __init__(self, space: Space[Any]) -> None:
        if not isinstance(space, ARRAY_SPACES):
            raise ProblemError(
                "observation_space must be a Discrete, MultiDiscrete, MultiBinary or Box, "
                f"not {space}"
            )
        self.space = space

    def encode(self, value: Hashable) -> Array | None:
        """Returns a value's observation, or None if the value does not fit the space."""
        rows = self.encode_all([value])
        return None if rows is None else rows[0, ...]

    def encode_all(self, values: Sequence[Any]) -> Array | None:
        """Returns the observations of these values, or None if any does not fit the space."""
        try:
            numbers = np.array(values, np.float64).reshape(len(values), *self.space.shape or ())
        except (TypeError, ValueError, OverflowError):
            return None
        with np.errstate(all="ignore"):
            rows = (numbers + 0.0).astype(self.space.dtype)  # Adding 0 makes -0.0 the same as 0.0.
        exact = rows.dtype.kind == "f" or np.array_equal(rows, numbers)
        # Each of these spaces is a box, so it is enough to test the two extreme corners.
        corners = rows if len(rows) == 1 else (rows.min(axis=0), rows.max(axis=0))
        fits = exact and all(self.space.contains(np.asarray(corner)) for corner in corners)
        return rows if fits else None

    def decode(self, obs: Any) -> Hashable:
        """Returns the number or tuple that an observation stands for. Whole numbers are ints."""

        def plain(value: Any) -> Hashable:
            if isinstance(value, list):
                return tuple(map(plain, value))
            return int(value) if float(value).is_integer() else float(value)

        return plain(np.asarray(obs).tolist())


class Observations(NamedTuple):
    """The observation space of an enumerated problem, and the observation of each value."""

    space: Space[Any]
    rows: Array  # The observation of each value that fits the space.
    fits: Bools  # [value]
    layout: tuple[str, ...] = ()  # For `Game.layout`, so that no agent misreads the numbers.


Encoder = Callable[[Sequence[Any]], Array | None]  # It gives None if any value does not fit.


def observations_of(in_play: list[Hashable], at_end: list[Hashable], declared: Any) -> Observations:
    """Encodes the values `in_play + at_end` that `observe` returned.

    Unless a space is `declared`, it is the first of these that keeps the values in play apart:
    whole numbers, float32, float64, or a number for each value.
    """
    if declared is not None:
        encode = Encoding(declared).encode_all
        return Observations(declared, *_encode_what_fits(encode, in_play, encode(in_play), at_end))
    width = len(in_play[0]) if isinstance(in_play[0], tuple) else 0
    as_floats = partial(_tuples_as_floats, width) if width else _as_floats
    for encode in _as_integers, partial(as_floats, np.float32), partial(as_floats, np.float64):
        if (rows := encode(in_play)) is not None and _keeps_apart(rows, in_play):
            rows, fits = _encode_what_fits(encode, in_play, rows, at_end)
            layout = ("float64",) if rows.dtype == np.float64 else ()
            return Observations(_space_around(rows), rows, fits, layout)
    return _numbered(in_play + at_end)


def _keeps_apart(rows: Array, values: list[Hashable]) -> bool:
    count = len(distinct(rows)[0])
    return count == len(values) or count == len(set(values))


def _encode_what_fits(
    encode: Encoder, in_play: list[Hashable], rows_in_play: Array | None, at_end: list[Hashable]
) -> tuple[Array, Bools]:
    """Returns the observations of the values that fit, and whether each value does."""
    pieces: list[Array] = []
    fits: list[Bools] = []
    for values, rows in (in_play, rows_in_play), (at_end, encode(at_end) if at_end else None):
        if rows is None:  # Only then are the values encoded one at a time, which is slow.
            singles = [encode([value]) for value in values]
            pieces += [row for row in singles if row is not None]
            fits.append(np.array([row is not None for row in singles], bool))
        else:
            pieces.append(rows)
            fits.append(np.ones(len(rows), bool))
    return np.concatenate(pieces or [np.zeros(0)]), np.concatenate(fits)


def _all_are(base: Any, values: Sequence[Any]) -> bool:
    return all(issubclass(cls, base) for cls in set(map(type, values)))


def _as_integers(values: Sequence[Any]) -> Array | None:
    fit = _all_are(Integral, values) and min(values) >= 0 and max(values) < 2**62
    return np.array(values, np.int64) if fit else None


def _as_floats(dtype: Any, values: Sequence[Any]) -> Array | None:
    if not _all_are((Real, np.bool_), values):
        return None
    numbers = floats_of(values)
    if not (abs(numbers) <= np.finfo(dtype).max / 4).all():  # With room for the space's bounds.
        return None
    return np.asarray(numbers.astype(dtype)[:, None] + 0)  # Adding 0 makes -0.0 the same as 0.0.


def _tuples_as_floats(width: int, dtype: Any, values: Sequence[Any]) -> Array | None:
    if not (_all_are(tuple, values) and set(map(len, values)) == {width}):
        return None
    numbers = _as_floats(dtype, reduce(iconcat, values, []))  # The quickest way to flatten.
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
    digest = hashlib.sha256(repr([texts[index] for index in order]).encode()).hexdigest()[:12]
    rows = np.argsort(order).astype(np.int64)
    return Observations(spaces.Discrete(len(rows)), rows, np.ones(len(rows), bool), (digest,))


def _stable_text(value: Any) -> str:
    """Returns a text like `repr` that depends on no set's order and no object's address."""
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(_stable_text, value)))}}}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_stable_text, value))})"
    if isinstance(value, Enum) or not hasattr(value, "__dict__"):
        return repr(value)
    return type(value).__name__ + _stable_text(tuple(vars(value).values()))


def distinct(rows: Array) -> tuple[Ints, Ints]:
    """Returns the index of each distinct row's first use, and each row's number among those."""
    words = rows.reshape(len(rows), -1).view(f"u{rows.itemsize}")
    hashes = words @ np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    if np.diff(np.sort(hashes)).all():  # The usual case: all rows differ.
        return np.arange(len(rows)), np.arange(len(rows))
    known: dict[bytes, int] = {}
    numbers = np.array([known.setdefault(row.tobytes(), len(known)) for row in words])
    return np.unique(numbers, return_index=True)[1], numbers


def really_differ(first: Hashable, second: Hashable) -> bool:
    """Whether two values that became one observation differ by more than rounding error."""
    numbers = (np.array(value, object).flat for value in (first, second))
    return any(
        a != b if isinstance(a, Integral) else not math.isclose(float(a), float(b), rel_tol=1e-12)
        for a, b in zip(*numbers, strict=True)
    )
