"""The high-card game's Gymnasium entry points."""

from ...core.adapters.single import GameEnv
from ...core.adapters.vector import GameVectorEnv
from .game import HighCard


class HighCardEnv(GameEnv):
    """A shuffled deck is turned card by card. Take the card or go on; there is no going back.

    Action: `Discrete(2)`: 0 go on, 1 take.
    Observation: `Box`: the share of the deck turned, and 1 if this card is the highest so far.
        Some goals add 1 / its rank so far, and some decks its value and the highest so far.
    Reward: by the goal; by default 1 for the highest card, else 0.
    Episode end: when a card is taken. The last card must be.
    Arguments: `deck_size`, `goal`, `top`, `deck`.
    """

    game_class = HighCard


class HighCardVectorEnv(GameVectorEnv):
    game_class = HighCard
