"""A game's optimal value and policy, with caches."""

from functools import lru_cache

from .exact.model import NotExactError
from .exact.solver import Solution, solve
from .game import Game
from .objective import Objective


def _solve(game: Game, objective: Objective) -> Solution:
    """Solves the game's MDP (over beliefs, if state is hidden), or else without masked actions."""
    try:
        return solve(game.model_of_knowledge(objective), objective)
    except NotExactError:
        if (model := game.model_of_allowed_play(objective)) is None:
            raise
    return solve(model, objective)


@lru_cache(maxsize=4)
def _solution_or_refusal(game: Game, objective: Objective) -> Solution | NotExactError:
    """Returns the solution or the error, so that a failure, which may take seconds, is cached."""
    try:
        return _solve(game, objective)
    except NotExactError as refusal:
        return type(refusal)(str(refusal))  # A copy has no traceback to keep the model alive.


def solution_of(game: Game, objective: Objective) -> Solution:
    """Returns the solver's solution. Raises `NotExactError` with the reason if there is none."""
    result = _solution_or_refusal(game, objective)
    if isinstance(result, NotExactError):
        raise type(result)(game.why_no_formula or str(result))
    return result


@lru_cache(maxsize=8)
def optimum_of(game: Game, objective: Objective) -> float:
    """Returns the optimal expected return, in closed form if possible, or else by the solver."""
    known = game.optimum_by_formula() if objective.is_plain else None
    return solution_of(game, objective).value if known is None else known
