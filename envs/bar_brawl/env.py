"""The bar brawl's Gymnasium entry points."""

from ...core.adapters.single import GameEnv
from ...core.adapters.vector import GameVectorEnv
from .game import BarBrawl


class BarBrawlEnv(GameEnv):
    """Predict fights, which break out when the instigator is in and the peacemaker is not.

    Action: `Discrete(3)`: 0 no fight, 1 fight, 2 I don't know.
    Observation: `Box`: who is in, the clock, and the last outcome if you asked for it.
        `suspects=True` adds the pairs still possible.
    Reward: 1 if right, 0 for "I don't know", and minus the number of pairs if wrong.
    Episode end: after the last evening or a wrong answer.
    Arguments: `patrons`, `evenings`, `attendance`, `suspects`, `crowd`.
    """

    game_class = BarBrawl


class BarBrawlVectorEnv(GameVectorEnv):
    game_class = BarBrawl
