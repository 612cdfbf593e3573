"""95% confidence intervals for a mean return, which keep their coverage in small samples."""

import math

from scipy import special

_TAIL = 0.025


def win_rate_interval(wins: int, episodes: int) -> tuple[float, float]:
    """Returns the Clopper-Pearson interval, whose coverage is never below 95%."""
    losses = episodes - wins
    low = special.betaincinv(wins, losses + 1, _TAIL) if wins else 0
    high = special.betaincinv(wins + 1, losses, 1 - _TAIL) if losses else 1
    return float(low), float(high)


def mean_interval(
    mean: float, variance: float, episodes: int, bounds: tuple[float, float], scale: float = 0
) -> tuple[float, float]:
    """Returns Student's t interval, widened for an extreme return too rare to have been seen.

    Such a return lies at one of the `bounds`, or `scale` from the mean where that is infinite. If
    the variance and `scale` are both 0, an unbounded side of the interval is infinite.
    """
    t_width = math.inf
    if episodes > 1:
        t_width = special.stdtrit(episodes - 1, 1 - _TAIL) * math.sqrt(variance / episodes)
    unseen_chance = win_rate_interval(0, episodes)[1]  # Of an outcome that never came up.

    def half_width(to_bound: float) -> float:
        if math.isinf(to_bound):
            return math.hypot(t_width, unseen_chance * scale) or math.inf
        return math.hypot(t_width, unseen_chance * to_bound)

    lowest, highest = bounds
    low, high = mean - half_width(mean - lowest), mean + half_width(highest - mean)
    return float(max(low, lowest)), float(min(high, highest))
