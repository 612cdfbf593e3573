"""How a game lists its hand-coded agents."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...core.game import Game
from ..agent import Agent


class Recipe(NamedTuple):
    """A strategy's description for `knowwhen list`, and the function that builds its agent."""

    meaning: str
    build: Callable[..., Agent]  # Takes the game, and the number after the colon if any.


class Strategies(NamedTuple):
    """A game's hand-coded agents. The solver supplies `optimal` and the hints unless these do.

    Attributes:
        recipes: Each agent's recipe by its listed name, such as `keep` or `skip:K`.
        lineup: Returns the names of the agents that `compare` shows for a game, beside `optimal`.
        advisor: Builds an agent that gives hints, even after its advice was ignored.
        known_optimal: An agent that is optimal under any time limit and discount, and even where
            the optimum's value is not known.
    """

    recipes: dict[str, Recipe]
    lineup: Callable[[Any], list[str]]
    advisor: Callable[[Any], Agent] | None = None
    known_optimal: str | None = None


def no_optimal_agent(game: Game, why: object = None) -> ValueError:
    why = why or game.why_no_formula or "the game is too large to solve"
    return ValueError(f"there is no optimal agent for {game}: {why}")
