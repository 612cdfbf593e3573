"""Monty Hall's Gymnasium entry points."""

from ...core.adapters.single import GameEnv
from ...core.adapters.vector import GameVectorEnv
from .game import MontyHall


class MontyHallEnv(GameEnv):
    """Pick a door, see the host open another, then keep your door or switch.

    Action: `Discrete(doors)`, the door you want. Open doors are masked.
    Observation: `MultiDiscrete([3] * doors)`: 0 closed, 1 held, 2 open.
    Reward: 1 for a prize, else 0.
    Episode end: after the last round, when the host stops, or on naming an open door.
    Arguments: `doors`, `prizes`, `reveals`, `rounds`, `prize_odds`, `host`.
    """

    game_class = MontyHall


class MontyHallVectorEnv(GameVectorEnv):
    game_class = MontyHall
