"""The best value of a user's env, and best play in it."""

from typing import Any

from ..agents.strategies.solved import may_need_memory
from ..core.exact.model import NotExactError, UnsolvableError
from ..core.exact.solver import Solution
from ..core.optimum import optimum_of, solution_of
from ..core.tabled_game import TabledGame
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_env


def optimal_value(env: Any, *, gamma: float | None = None) -> float | None:
    """The best mean return of any policy, including those with memory.

    Args:
        env: An id, a problem or an env. Its time limit, if it has one, is the horizon.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.

    Returns:
        The optimum, or None where it is not known: for a game that is too large or does not give
        its probabilities, and under a wrapper that may change it.

    Raises:
        ValueError: If the optimum is unbounded or undefined, or the player's beliefs about a
            hidden state grow without end.

    Example:
        >>> round(optimal_value("FrozenLake-v1"), 6)
        0.74419
    """
    found = optimum_or_refusal(resolve_env(env, gamma))
    if isinstance(found, UnsolvableError):
        raise found
    return None if isinstance(found, NotExactError) else found


def optimum_or_refusal(resolved: ResolvedEnv) -> float | NotExactError:
    """The optimum, or the error that says why there is none."""
    if resolved.why_no_optimum:
        return NotExactError(resolved.why_no_optimum)
    try:
        return optimum_of(resolved.game, resolved.objective)
    except NotExactError as refusal:
        return refusal


def known_optimum(resolved: ResolvedEnv) -> float | None:
    found = optimum_or_refusal(resolved)
    return None if isinstance(found, NotExactError) else found


def best_play(resolved: ResolvedEnv) -> Solution:
    """Raises `NotExactError` if it is not known."""
    if resolved.why_no_optimum:
        raise NotExactError(resolved.why_no_optimum)
    return solution_of(resolved.game, resolved.objective)


def memory_note(resolved: ResolvedEnv) -> str | None:
    """Says so if the optimum may be out of reach for a policy without memory."""
    game, objective = resolved.game, resolved.objective
    if resolved.why_no_optimum or not (
        objective.horizon or (isinstance(game, TabledGame) and game.table.hides_state)
    ):
        return None
    try:
        model = solution_of(game, objective).model
        if model.stages or not may_need_memory(game, objective):  # Stages show in the observation.
            return None
    except NotExactError:
        return None
    needs = ["a clock"] * bool(objective.horizon) + ["the past"] * bool(model.hidden_history)
    return (
        f"Best play may need {' or '.join(needs)}, which the observation lacks, "
        "so some regret may be unavoidable without memory."
    )
