"""The best value of a game, and best play."""

from functools import lru_cache

from .exact.model import NotExactError
from .exact.solver import Solution, solve
from .game import Game
from .objective import Objective


def _solve(game: Game, objective: Objective) -> Solution:
    """Masked moves are valued where they can be, but what they lead to never blocks the optimum."""
    try:
        return solve(game.model_of_knowledge(objective), objective)
    except NotExactError:
        if (model := game.model_of_allowed_play(objective)) is None:
            raise
    return solve(model, objective)


@lru_cache(maxsize=4)
def _solution_or_refusal(game: Game, objective: Objective) -> Solution | NotExactError:
    """A refusal is kept too, as it may have taken seconds to reach."""
    try:
        return _solve(game, objective)
    except NotExactError as refusal:
        return type(refusal)(str(refusal))


def solution_of(game: Game, objective: Objective) -> Solution:
    """Best play by the generic solver. Raises `NotExactError` with the reason if there is none."""
    found = _solution_or_refusal(game, objective)
    if isinstance(found, NotExactError):
        raise type(found)(game.why_no_formula or str(found))
    return found


@lru_cache(maxsize=8)
def optimum_of(game: Game, objective: Objective) -> float:
    """The optimum by the game's formula, else by the solver, which may raise `NotExactError`."""
    known = game.optimum_by_formula() if objective.is_plain else None
    return solution_of(game, objective).value if known is None else known
