"""Tolerances that tell a real difference between two values from floating-point rounding."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Floats
from ..core.exact.mdp import row_max
from ..core.exact.model import Graph, Model
from ..core.exact.occupancy import Occupancy

_VALUE_TOLERANCE = 1e-10  # Relative to a value.
REWARD_TOLERANCE = 1e-13  # Relative to the absolute rewards, as gains and losses may cancel.


def finite_sizes(values: Floats) -> Floats:
    """Returns the absolute values, with 0 for any that is infinite or NaN."""
    return np.where(np.isfinite(values), abs(values), 0)


def _mean_absolute_rewards(graph: Graph) -> Floats:
    sizes = np.add.reduceat(graph.chance * abs(graph.reward), graph.first_branch[:-1])
    return sizes.reshape(graph.allowed.shape)


def reward_scales(graph: Graph) -> Floats:
    """Returns, by state and action, the size of the rewards that may have cancelled in Q.

    That is the move's mean absolute reward, plus the game's smallest to stand for later moves.
    """
    sizes = _mean_absolute_rewards(graph)
    return np.asarray(sizes + (sizes[sizes > 0].min() if sizes.any() else 0))


def tie_margins(graph: Graph, action_values: Floats) -> Floats:
    """Returns, by state, how far an action's Q may fall below the highest and still tie with it.

    Only actions near the best set the margin, so a large penalty on a bad action cannot widen it.
    """
    best, scales = row_max(action_values)[:, None], reward_scales(graph)
    scales += row_max(np.where(action_values == best, scales, 0))[:, None]
    margins = _VALUE_TOLERANCE * finite_sizes(best) + REWARD_TOLERANCE * scales
    return row_max(np.where(action_values >= best - margins, margins, 0))


def absolute_return(model: Model, occupancies: Iterable[Occupancy]) -> float:
    """Returns a policy's mean return with every reward replaced by its absolute value."""
    sizes = _mean_absolute_rewards(model.graph)
    return sum(float((finite_sizes(part.flow) * sizes[part.states]).sum()) for part in occupancies)
