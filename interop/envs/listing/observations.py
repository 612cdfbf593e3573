"""Converts an env's observations to hashable keys, and to the arrays that a game needs."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from ....core.adapters.views import View
from ....core.arrays import Array, Bools
from ....core.spaces import ARRAY_SPACES, as_array_space

NUMBERED = "numbered observations"


def frozen(obs: Any) -> Hashable:
    """Returns a hashable key that is equal for observations which hold the same values."""
    if type(obs) is int:
        return obs
    if isinstance(obs, np.ndarray) and obs.ndim:
        values = obs.ravel().tolist()
        are_numbers = obs.dtype.kind in "biu" or (obs.dtype.kind == "f" and not np.isnan(obs).any())
        flat = tuple(values if are_numbers else map(frozen, values))
        return flat if obs.ndim == 1 else (obs.shape, flat)
    if isinstance(obs, np.ndarray | np.generic):
        obs = obs.item()
    if isinstance(obs, Mapping):
        return tuple((name, frozen(obs[name])) for name in sorted(obs, key=str))
    if isinstance(obs, list | tuple):
        return tuple(map(frozen, obs))
    if isinstance(obs, set):
        return frozenset(obs)
    hash_method: Any = type(obs).__hash__
    if obs is not None and hash_method in (None, object.__hash__):
        raise TypeError(f"observations of the class {type(obs).__name__} cannot be compared")
    return "nan" if obs != obs else obs


def space_that_holds(observations: Sequence[Any], space: gym.Space[Any]) -> gym.Space[Any] | None:
    """Returns the env's space, or a float64 copy if it would round them. None if neither fits."""
    spaces = [space]
    if isinstance(space, gym.spaces.Box):
        low, high = space.low.astype(np.float64), space.high.astype(np.float64)
        spaces.append(gym.spaces.Box(low, high, dtype=np.float64))
    for candidate in spaces:
        if all(as_array(obs, candidate) is not None for obs in observations):
            return candidate
    return None


def as_array(obs: Any, space: gym.Space[Any]) -> Array | None:
    """Returns the observation with its space's dtype, or None if it does not fit the space."""
    array_space = as_array_space(space)
    if not isinstance(array_space, ARRAY_SPACES):
        return None
    try:
        with np.errstate(all="ignore"):
            given = np.asarray(obs)
            array = given.astype(array_space.dtype)
    except (TypeError, ValueError, OverflowError):
        return None
    is_same = given.shape == array_space.shape and np.array_equal(given, array)
    is_inside = isinstance(space, gym.spaces.Box) or (is_same and array_space.contains(array))
    # Adding 0 turns -0.0 into 0.0, as observations are looked up by their bytes.
    return np.asarray(array + array.dtype.type(0)) if is_same and is_inside else None


class NumberedView(View):
    """Numbers observations such as dicts for the game, and gives a policy the originals."""

    kind = None  # type: ignore[assignment]  # No `observation=` setting gives it.
    takes_objects = True

    def __init__(self, space: gym.Space[Any], observations: Sequence[Any]) -> None:
        self._space, self._observations = deepcopy(space), observations
        self._numbers = {frozen(obs): number for number, obs in enumerate(observations)}

    @property
    def layout(self) -> tuple[str, str]:
        """Identifies this numbering, so that a saved agent is not used with another."""
        return NUMBERED, hashlib.sha256(repr(list(self._numbers)).encode()).hexdigest()[:12]

    def make_space(self) -> gym.Space[Any]:
        return deepcopy(self._space)

    def encode(self, observations: Array, terminated: Bools | bool = False) -> Any:
        return [deepcopy(self._observations[number]) for number in observations.tolist()]

    def encode_one(self, obs: Any, terminated: bool) -> Any:
        return deepcopy(self._observations[obs])

    def decode(self, shown: Any) -> Array:
        try:
            return np.array([self._numbers[frozen(obs)] for obs in shown], np.int64)
        except KeyError:
            raise ValueError(f"the game never shows one of these observations: {shown}") from None
