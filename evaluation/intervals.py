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
    mean: float, variance: float, episodes: int, bounds: tuple[float, float], scale: float = 0
) -> tuple[float, float]:
    """Student's interval, widened for an extreme return that is too rare to have been seen.

    On a side where the return has no bound, such a return is taken to be `scale` away. If neither
    that nor the sample shows any spread, nothing can be said.
    """
    spread = math.inf
    if episodes > 1:
        spread = special.stdtrit(episodes - 1, 1 - _TAIL) * math.sqrt(variance / episodes)
    unseen = win_rate_interval(0, episodes)[1]

    def reach(room: float) -> float:
        if math.isinf(room):
            return math.hypot(spread, unseen * scale) or math.inf
        return math.hypot(spread, unseen * room)

    lowest, highest = bounds
    low, high = mean - reach(mean - lowest), mean + reach(highest - mean)
    return float(max(low, lowest)), float(min(high, highest))
