"""Random streams that fit in one integer (SplitMix64), so that every episode can have its own."""

import numpy as np

from ..arrays import Ints
from .jit import compiled

STREAM = 0  # Slot 0 of a game's state, or of an agent's memory, is its random stream.

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)
_BITS_OF_ONE = int(np.float64(1).view(np.int64))


@compiled
def jump(key: int, draws: int) -> np.int64:
    """Returns the state of the stream `key` after this many draws."""
    return np.int64(np.uint64(np.int64(key)) + np.uint64(draws) * _STRIDE)


@compiled
def scramble(key: int | np.int64) -> np.int64:
    """Returns 64 random bits for a state of the stream, by SplitMix64's output function."""
    bits = np.uint64(np.int64(key))
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIXER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIXER
    return np.int64(bits ^ (bits >> np.uint64(31)))


@compiled
def substream(key: int, index: int) -> np.int64:
    """Returns the stream of episode `index` in the run `key`, which is that draw of `key`."""
    return scramble(jump(key, index + 1))


@compiled
def draw(state: Ints) -> np.int64:
    state[STREAM] = jump(state[STREAM], 1)
    return scramble(state[STREAM])


@compiled
def scale(bits: np.int64, limit: int) -> int:
    """Turns random bits into a whole number below `limit`, which may be up to 2**20."""
    return int(np.int64((np.uint64(bits) >> np.uint64(20)) * np.uint64(limit) >> np.uint64(44)))


@compiled
def below(state: Ints, limit: int) -> int:
    """Draws a whole number from 0 to `limit - 1`."""
    return scale(draw(state), limit)


@compiled
def as_uniform(bits: np.int64) -> float:
    """Turns random bits into a number strictly between 0 and 1."""
    from_one_to_two = np.int64(bits & (2**52 - 1) | _BITS_OF_ONE).view(np.float64)
    return float(from_one_to_two - (1 - 2.0**-53))  # Exact, and cheaper in SIMD than a cast.


@compiled
def uniform(state: Ints) -> float:
    return as_uniform(draw(state))
