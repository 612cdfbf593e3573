"""The best value of a game."""

from functools import lru_cache

from .exact.model import NotExactError
from .exact.solver import Solution
from .game import Game, model_of


def solved_value(game: Game) -> float | None:
    """The optimum by the generic solver, or None if the game has no model."""
    try:
        return Solution(model_of(game)).value
    except NotExactError:
        return None


@lru_cache(maxsize=256)
def optimum_of(game: Game) -> float | None:
    """The optimum by the game's formula, else by the solver."""
    known = game.optimum_by_formula()
    return solved_value(game) if known is None else known
