"""Turns what `Problem.observe` returns into the observations of a Gymnasium space."""

import hashlib
from collections.abc import Hashable, Sequence
from enum import Enum
from numbers import Integral, Real
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..arrays import Array
from ..spaces import ARRAY_SPACES
from .calls import ProblemError, brief

_NUMBER = Real, np.bool_
_LARGEST = float(np.finfo(np.float32).max)


class Encoding:
    """A space, and the observation in it for each value that `observe` returns."""

    meaning: tuple[str, ...] = ()  # For `Game.layout`, where numbers stand for other things.

    def __init__(self, space: Space[Any]) -> None:
        if not isinstance(space, ARRAY_SPACES):
            raise ProblemError(
                "observation_space must be a Discrete, MultiDiscrete, MultiBinary or Box, "
                f"not {space}"
            )
        self.space = space

    def encode(self, seen: Hashable) -> Array | None:
        """The observation, or None if the value does not fit the space."""
        try:
            numbers = np.array(seen, np.float64).reshape(self.space.shape or ())
        except (TypeError, ValueError, OverflowError):
            return None
        with np.errstate(all="ignore"):
            obs = (numbers + 0.0).astype(self.space.dtype)  # Adding 0 makes -0.0 the same as 0.0.
        exact = obs.dtype.kind == "f" or np.array_equal(obs, numbers)
        return obs[...] if exact and self.space.contains(obs) else None

    def decode(self, obs: Any) -> Hashable:
        """As near to what `observe` returned as the observation tells."""

        def plain(value: Any) -> Hashable:
            if isinstance(value, list):
                return tuple(map(plain, value))
            return int(value) if float(value).is_integer() else float(value)

        return plain(np.asarray(obs).tolist())


class _Measured(Encoding):
    """A space that was made to hold just these numbers, so none needs checking."""

    def __init__(self, values: Sequence[Hashable], whole: bool) -> None:
        rows = np.array(values, np.int64) if whole else np.array(values, np.float32) + 0
        if whole:
            super().__init__(spaces.Discrete(rows.max() + 1))
        else:
            rows = rows.reshape(len(rows), -1)
            low, high = rows.min(axis=0), rows.max(axis=0)
            # Gymnasium's checker objects to a column whose bounds are equal.
            super().__init__(spaces.Box(low, np.where(low < high, high, low + 1 + abs(low))))
        self._known = dict(zip(values, rows, strict=True))

    def encode(self, seen: Hashable) -> Array | None:
        return self._known.get(seen)


class _Numbered(Encoding):
    """Numbers any values in the order of their text, which is the same in every process."""

    def __init__(self, values: Sequence[Hashable]) -> None:
        super().__init__(spaces.Discrete(len(values)))
        texts = {seen: _stable_text(seen) for seen in values}
        ordered = sorted(values, key=texts.__getitem__)
        self._numbers = {seen: number for number, seen in enumerate(ordered)}
        self.meaning = (hashlib.sha256(repr(sorted(texts.values())).encode()).hexdigest()[:12],)

    def encode(self, seen: Hashable) -> Array | None:
        return np.array(self._numbers[seen], np.int64)


def _stable_text(value: Any) -> str:
    """Like `repr`, without the order of sets and the addresses of objects."""
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(_stable_text, value)))}}}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_stable_text, value))})"
    if isinstance(value, Enum) or not hasattr(value, "__dict__"):
        return repr(value)
    return type(value).__name__ + _stable_text(tuple(vars(value).values()))


def encoding_for(live: Sequence[Hashable], last: Sequence[Hashable]) -> Encoding:
    """What is seen in play decides the space. A `last` value of another kind is left out."""

    def is_whole(seen: Any) -> bool:
        return isinstance(seen, Integral) and 0 <= int(seen) < 2**62

    def is_number(seen: Any) -> bool:
        if isinstance(seen, _NUMBER) and not abs(seen) <= _LARGEST:  # type: ignore[operator]
            raise ProblemError(f"the observation {brief(seen)} does not fit a float32")
        return isinstance(seen, _NUMBER)

    width = len(live[0]) if isinstance(live[0], tuple) else 0

    def is_row(seen: Any) -> bool:
        return isinstance(seen, tuple) and 0 < len(seen) == width and all(map(is_number, seen))

    for fits in is_whole, is_number, is_row:
        if all(map(fits, live)):
            return _Measured([*live, *filter(fits, last)], whole=fits is is_whole)
    return _Numbered([*dict.fromkeys([*live, *last])])
