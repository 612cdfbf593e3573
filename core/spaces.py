"""Gymnasium's spaces as plain arrays, and as JSON."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

ARRAY_SPACES = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


def as_array_space(space: Space[Any]) -> Space[Any]:
    """Converts a `Tuple` of `Discrete` spaces, such as Blackjack's, to a `MultiDiscrete`."""
    if not isinstance(space, spaces.Tuple):
        return space
    parts = [part for part in space if isinstance(part, spaces.Discrete)]
    if len(parts) < len(space):
        return space
    return spaces.MultiDiscrete([part.n for part in parts], start=[part.start for part in parts])


def count_of(space: Space[Any]) -> int:
    """Returns the size of a `Discrete` space that starts at 0, and 0 for any other space."""
    return int(space.n) if isinstance(space, spaces.Discrete) and space.start == 0 else 0


def to_json(space: Space[Any]) -> dict[str, Any]:
    """Returns the arguments that rebuild one of the `ARRAY_SPACES`."""
    kind = next(kind for kind in ARRAY_SPACES if isinstance(space, kind))
    names = [name for name in ("n", "nvec", "start", "low", "high") if hasattr(space, name)]
    arguments = {name: np.asarray(getattr(space, name)).tolist() for name in names}
    return {"kind": kind.__name__, "dtype": str(space.dtype), **arguments}


def from_json(saved: dict[str, Any]) -> Space[Any]:
    """Rebuilds the space that `to_json` was given."""
    dtype = np.dtype(saved["dtype"]).type
    if saved["kind"] == "Box":
        low, high = np.array(saved["low"], dtype), np.array(saved["high"], dtype)
        return spaces.Box(low, high, dtype=dtype)
    if saved["kind"] == "MultiDiscrete":
        return spaces.MultiDiscrete(saved["nvec"], dtype, start=saved["start"])
    if saved["kind"] == "MultiBinary":
        return spaces.MultiBinary(saved["n"])
    return spaces.Discrete(saved["n"], start=saved["start"])
