"""A game's optimal value and policy, with caches."""

from functools import lru_cache

from .exact.model import NotExactError
from .exact.solver import Solution, solve
from .game import Game
from .objective import Objective


def _solve(game: Game, objective: Objective) -> Solution:
    """Solves the game, and if that fails tries again without the masked moves."""
    try:
        return solve(game.model_of_knowledge(objective), objective)
    except NotExactError:
        if (model := game.model_of_allowed_play(objective)) is None:
            raise
    return solve(model, objective)


@lru_cache(maxsize=4)
def _solution_or_refusal(game: Game, objective: Objective) -> Solution | NotExactError:
    """Caches a refusal too, as it may have taken seconds to reach."""
    try:
        return _solve(game, objective)
    except NotExactError as refusal:
        return type(refusal)(str(refusal))


def solution_of(game: Game, objective: Objective) -> Solution:
    """Returns the solver's solution. Raises `NotExactError` with the reason if there is none."""
    result = _solution_or_refusal(game, objective)
    if isinstance(result, NotExactError):
        raise type(result)(game.why_no_formula or str(result))
    return result


@lru_cache(maxsize=8)
def optimum_of(game: Game, objective: Objective) -> float:
    """Returns the optimum by the game's formula, or else from `solution_of`."""
    known = game.optimum_by_formula() if objective.is_plain else None
    return solution_of(game, objective).value if known is None else known
