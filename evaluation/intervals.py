"""95% intervals for a mean return, which stay honest when the sample shows little."""

import math

from scipy import special

_TAIL = 0.025


def win_rate_interval(wins: int, episodes: int) -> tuple[float, float]:
    """Clopper and Pearson's interval, whose coverage is never below 95%."""
    losses = episodes - wins
    low = special.betaincinv(wins, losses + 1, _TAIL) if wins else 0
    high = special.betaincinv(wins + 1, losses, 1 - _TAIL) if losses else 1
    return float(low), float(high)


def mean_interval(
    mean: float, variance: float, episodes: int, bounds: tuple[float, float] | None
) -> tuple[float, float]:
    """Student's interval, widened for an extreme return that is too rare to have been seen.

    Without bounds on the return, a sample with no spread says nothing about the mean.
    """
    spread = math.inf
    if episodes > 1 and (variance > 0 or bounds):
        spread = special.stdtrit(episodes - 1, 1 - _TAIL) * math.sqrt(variance / episodes)
    if bounds is None:
        return float(mean - spread), float(mean + spread)
    lowest, highest = bounds
    unseen = win_rate_interval(0, episodes)[1]
    low = mean - math.hypot(spread, unseen * (mean - lowest))
    high = mean + math.hypot(spread, unseen * (highest - mean))
    return float(max(low, lowest)), float(min(high, highest))
