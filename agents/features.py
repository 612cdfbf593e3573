"""The ways in which a learner may read an observation. They follow from the spaces alone.

"plain" takes it as it is.

"magnified" is for numbers between bounds. It sees them finely near either bound and coarsely in the
middle, so that what is learned at step 400 of 1,000 also serves at step 401.

"by-kind" is for an observation with a column per action, such as a row of doors. The value in a
column is that action's kind. The learner sees how many there are of each kind, chooses a kind, and
plays the first action of it, so that what is learned of one door serves for all.
"""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..core.checks import one_of
from ..core.game import Game

FEATURES = PLAIN, MAGNIFIED, BY_KIND = "plain", "magnified", "by-kind"
_MOST_KINDS = 8


def kinds_of(space: Space[Any]) -> range:
    """Returns the small whole numbers that a column may hold. Other spaces give an empty range."""
    if isinstance(space, spaces.MultiBinary):
        return range(2)
    if isinstance(space, spaces.MultiDiscrete):
        low, high = space.start.min(), (space.start + space.nvec).max() - 1
    elif isinstance(space, spaces.Box):
        low, high = space.low.min(), space.high.max()
    else:
        return range(0)
    are_small_integers = low > -_MOST_KINDS and high < _MOST_KINDS and low % 1 == high % 1 == 0
    return range(int(low), int(high) + 1) if are_small_integers else range(0)


def fits(features: str, game: Game) -> bool:
    """Whether the game's observations can be read in this way."""
    space = game.observation_space
    if features == BY_KIND:
        return game.observation_size == game.actions < 2**15 and bool(kinds_of(space))
    if features == MAGNIFIED:
        return isinstance(space, spaces.Box) and bool(np.abs([space.low, space.high]).max() < 1e30)
    return True


def checked_features(features: Any, game: Game) -> str:
    if not fits(one_of("features", features, FEATURES), game):
        needs = {
            MAGNIFIED: "a Box with finite bounds",
            BY_KIND: "a column per action, holding small whole numbers",
        }
        raise ValueError(
            f"features={features!r} needs observations that are {needs[features]}, "
            f"and {game} does not have those; use features='plain'"
        )
    return str(features)
