"""Computes a shuffled deck from its random stream, either whole or one card at a time.

The *heights* of a continuous deck are its values from highest to lowest, which are the order
statistics of n uniform numbers. Counting from 0, height[k] = height[k - 1] * u[k] ** (1 / (n - k))
for uniform draws u. Each is stored as a whole multiple of 1 / UNIT. A power per card is slow, so a
height's slot first holds an estimate of its logarithm, which is told apart by being negative.
"""

import math

import numpy as np

from ...core.arrays import Ints
from ...core.engine.jit import compiled, compiled_apart
from ...core.engine.logarithm import simd_log
from ...core.engine.streams import as_uniform, scale, substream

UNIT = 2.0**40
_LOG_UNIT = 2.0**53
_BLOCK = 8
_ROUNDING = 2.0**-53  # The largest relative error of one operation on floats.


@compiled
def _whole_blocks(count: int) -> int:
    """Rounds up to whole SIMD blocks, so that no cards are left over for a slow scalar loop."""
    return (count + _BLOCK - 1) & -_BLOCK


@compiled
def _swapped_with(stream: int, card: int) -> int:
    """Returns the place, from 0 to `card`, that the shuffle swaps this card into."""
    return scale(substream(stream, card), card + 1)


@compiled
def shuffle(ranks: Ints, stream: int) -> None:
    """Fills `ranks` by the inside-out Fisher-Yates shuffle. The draws come first, for SIMD."""
    for card in range(len(ranks)):
        ranks[card] = _swapped_with(stream, card)
    for card in range(len(ranks)):
        other = np.uint64(ranks[card])  # Unsigned, which spares the check for a negative index.
        ranks[card] = ranks[other]
        ranks[other] = card + 1


@compiled
def rank_at(stream: int, size: int, place: int) -> int:
    """Returns the rank that `shuffle` would leave in one place, without shuffling.

    That is the last card swapped into the place. If there is none, the place holds what its own
    swap moved there, and the search repeats for that place among the earlier cards.
    """
    rank = 0
    while not rank:
        for card in range(_whole_blocks(size)):
            lands = (_swapped_with(stream, card) == place) & (card < size)
            rank = max(rank, (card + 1) * lands)
        size, place = place, _swapped_with(stream, place)
    return rank


@compiled_apart
def compute_heights(heights: Ints, stream: int) -> None:
    """Fills in the exact heights. The estimates below must round to the same observations."""
    height = 1.0
    for card in range(len(heights)):
        height *= as_uniform(substream(stream, card)) ** (1 / (len(heights) - card))
        heights[card] = height * UNIT


@compiled
def _log_of_root(stream: int, size: int, card: int) -> int:
    return int(simd_log(as_uniform(substream(stream, card))) / (size - card) * _LOG_UNIT)


@compiled
def estimate_height(stream: int, size: int, rank: int) -> int:
    """Returns the estimated logarithm of one card's height, times `_LOG_UNIT`."""
    total = -1
    for card in range(_whole_blocks(rank)):
        if card < rank:
            total += _log_of_root(stream, size, card)
    return total


@compiled
def estimate_heights(heights: Ints, stream: int) -> None:
    """Fills in `estimate_height` for every rank."""
    for card in range(len(heights)):
        heights[card] = _log_of_root(stream, len(heights), card)
    total = -1
    for card in range(len(heights)):
        total += heights[card]
        heights[card] = total


@compiled
def height_bounds(estimate: int, rank: int) -> tuple[int, int]:
    """Returns bounds on the exact height of the card of this rank, given its estimate.

    Each card down to this rank adds at most 4 roundings to the estimate's error: 2 in its root,
    1 in the product and 1 in the sum of logarithms. All other errors come to less than 8.
    """
    height = math.exp(estimate / _LOG_UNIT)
    max_error = (4 * rank * height + 8) * _ROUNDING
    return int(max(height - max_error, 0.0) * UNIT), int((height + max_error) * UNIT)
