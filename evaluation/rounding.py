"""How much of a difference between two values may be rounding, at the scale of a game's rewards."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Floats
from ..core.exact.mdp import highest
from ..core.exact.model import Graph, Model
from ..core.exact.occupancy import Occupancy

_SHARE_OF_A_VALUE = 1e-10
SHARE_OF_REWARDS = 1e-13  # Where gains and losses cancel, their size counts and not their sum.


def reward_sizes(graph: Graph) -> Floats:
    """[state, action]: the mean of the reward's absolute value."""
    sizes = np.add.reduceat(graph.chance * abs(graph.reward), graph.first_branch[:-1])
    return sizes.reshape(graph.allowed.shape)


def finite_sizes(values: Floats) -> Floats:
    return np.where(np.isfinite(values), abs(values), 0)


def cancelled_sizes(graph: Graph) -> Floats:
    """[state, action]: the size of the rewards that may have cancelled in its action value.

    Those are the move's own, and the game's smallest in place of those of later moves.
    """
    sizes = reward_sizes(graph)
    return np.asarray(sizes + (sizes[sizes > 0].min() if sizes.any() else 0))


def tie_margins(graph: Graph, action_values: Floats) -> Floats:
    """[state]: an action that falls short of the best by no more than this ties with it.

    An action that is far worse has no say, however large its penalty is.
    """
    best, sizes = highest(action_values)[:, None], cancelled_sizes(graph)
    sizes += highest(np.where(action_values == best, sizes, 0))[:, None]
    margins = _SHARE_OF_A_VALUE * finite_sizes(best) + SHARE_OF_REWARDS * sizes
    return highest(np.where(action_values >= best - margins, margins, 0))


def total_reward_size(model: Model, play: Iterable[Occupancy]) -> float:
    """The mean return of some play if every loss counted as a gain."""
    sizes = reward_sizes(model.graph)
    return sum(float((finite_sizes(part.flow) * sizes[part.states]).sum()) for part in play)
