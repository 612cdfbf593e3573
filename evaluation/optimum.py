"""The optimum of a user's env, its optimal policy, and notes on what that policy relies on."""

from contextlib import suppress
from typing import Any

from ..agents.strategies.solved import may_need_memory
from ..core.exact.model import NotExactError, UnsolvableError
from ..core.exact.solver import Solution
from ..core.optimum import optimum_of, solution_of
from ..core.tabled_game import TabledGame
from ..interop.envs.any_env import FULL
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_env
from .need_for_memory import surely_needs_memory


def optimal_value(env: Any, *, gamma: float | None = None) -> float | None:
    """Compute the best mean return of any policy, including those with memory.

    Args:
        env: An id, a problem or an env. Its time limit, if it has one, is the horizon.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.

    Returns:
        The optimum, or None where it is not known: for a game that is too large, under a wrapper
        that may change one of knowwhen's own, and for an env that cannot be listed, where
        `from_env` says why.

    Raises:
        ValueError: If the optimum is unbounded or undefined, or the player's beliefs about a
            hidden state grow without end.

    Example:
        >>> round(optimal_value("FrozenLake-v1"), 6)
        0.74419
    """
    optimum = optimum_or_refusal(resolve_env(env, gamma, FULL))
    if isinstance(optimum, UnsolvableError):
        raise optimum
    return None if isinstance(optimum, NotExactError) else optimum


def optimum_or_refusal(resolved: ResolvedEnv) -> float | NotExactError:
    """Returns the optimum, or the error that says why there is none."""
    if resolved.why_no_optimum:
        return NotExactError(resolved.why_no_optimum)
    try:
        return optimum_of(resolved.game, resolved.objective)
    except NotExactError as refusal:
        return refusal


def known_optimum(resolved: ResolvedEnv) -> float | None:
    optimum = optimum_or_refusal(resolved)
    return None if isinstance(optimum, NotExactError) else optimum


def best_play(resolved: ResolvedEnv) -> Solution:
    """Returns the solved game. Raises `NotExactError` if best play is not known."""
    if resolved.why_no_optimum:
        raise NotExactError(resolved.why_no_optimum)
    return solution_of(resolved.game, resolved.objective)


def reward_note(resolved: ResolvedEnv) -> str | None:
    """Returns a note if best play infers the hidden state from the rewards."""
    game = resolved.game
    if isinstance(game, TabledGame) and game.table.hides_state:
        with suppress(NotExactError):
            if best_play(resolved).model.learns_from_rewards:
                return "best play reads the rewards as evidence, which textbooks' players do not"
    return None


def memory_note(resolved: ResolvedEnv, *, in_our_games: bool = False) -> str | None:
    """Returns a note if the optimum is, or may be, out of reach for a policy without memory.

    The docs of knowwhen's own games say what they hide, so those get one only with `in_our_games`.
    """
    game, objective = resolved.game, resolved.objective
    hides_state = isinstance(game, TabledGame) and game.table.hides_state
    if resolved.why_no_optimum or not (objective.horizon or hides_state or in_our_games):
        return None
    try:
        solution = solution_of(game, objective)
        model = solution.model
        needs = ["a clock"] if objective.horizon and not model.stages else []  # Stages are shown.
        needs += ["the past"] if model.hidden_history else []
        if not needs or not (in_our_games if model.stages else may_need_memory(game, objective)):
            return None
        may_show_more = resolved.why_not_exact or resolved.has_own_masks
        is_certain = not may_show_more and surely_needs_memory(solution)
    except NotExactError:
        return None
    if is_certain:
        return (
            "A policy without memory cannot reach the optimum: best play needs "
            f"{' or '.join(needs)}, which the observation lacks."
        )
    return (
        f"Best play may need {' or '.join(needs)}, which the observation lacks, "
        "so some regret may be unavoidable without memory."
    )
