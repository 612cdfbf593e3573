"""How much of a difference between two values may be rounding, at the scale of a game's rewards."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Floats
from ..core.exact.mdp import highest
from ..core.exact.model import Graph, Model
from ..core.exact.occupancy import Occupancy

_SHARE_OF_A_VALUE = 1e-10
_SHARE_OF_REWARDS = 1e-14  # Where gains and losses cancel, their size counts and not their sum.


def reward_sizes(graph: Graph) -> Floats:
    """[state, action]: the mean of the reward's absolute value."""
    sizes = np.add.reduceat(graph.chance * abs(graph.reward), graph.first_branch[:-1])
    return sizes.reshape(graph.allowed.shape)


def finite_sizes(values: Floats) -> Floats:
    return np.where(np.isfinite(values), abs(values), 0)


def tie_margins(graph: Graph, action_values: Floats) -> Floats:
    """[state]: an action that falls short of the best by no more than this ties with it.

    An action that is far worse has no say, however large its penalty is.
    """
    best = highest(action_values)[:, None]
    margins = _SHARE_OF_A_VALUE * finite_sizes(best) + _SHARE_OF_REWARDS * reward_sizes(graph)
    return highest(np.where(action_values >= best - margins, margins, 0))


def total_reward_size(model: Model, play: Iterable[Occupancy]) -> float:
    """The mean return of some play if every loss counted as a gain."""
    sizes = reward_sizes(model.graph)
    return sum(float((finite_sizes(part.flow) * sizes[part.states]).sum()) for part in play)
