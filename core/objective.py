"""The definition of an episode's return: its horizon and its discount."""

import math
from typing import NamedTuple

_NEGLIGIBLE_WEIGHT = 1e-17


class Objective(NamedTuple):
    """The return is the sum of `gamma ** t * reward` over the first `horizon` steps.

    The default is the plain sum over the whole episode.
    """

    horizon: int | None = None
    gamma: float = 1.0

    @property
    def is_plain(self) -> bool:
        return self.horizon is None and self.gamma == 1

    @property
    def steps_that_count(self) -> int | None:
        """The number of steps after which rewards are cut off or negligible, or None if never."""
        if self.gamma == 1:
            return self.horizon
        fading = math.log(_NEGLIGIBLE_WEIGHT * (1 - self.gamma), self.gamma) if self.gamma else 1
        return shortest(self.horizon, math.ceil(fading))

    def __str__(self) -> str:
        parts = [f"at most {self.horizon:,} steps"] if self.horizon else []
        return ", ".join([*parts, f"gamma {self.gamma}"] if self.gamma < 1 else parts)


def shortest(*limits: int | None) -> int | None:
    """Returns the least of some limits on steps, where None stands for no limit."""
    return min((limit for limit in limits if limit is not None), default=None)
