"""The decisions that a policy's regret comes from."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..agents.strategies.solved import may_need_memory
from ..core.checks import count_up_to
from ..core.display.display import display_of
from ..core.exact.model import Model, NotExactError, UnsolvableError
from ..core.exact.occupancy import Occupancy
from ..core.exact.solver import Solution
from ..core.optimum import solution_of
from ..core.seeds import choose_seed
from ..core.tabled_game import TabledGame
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from .decisions import DecisionLog
from .exact_play import exact_play
from .mistakes import Losses, Mistakes
from .mistakes import Mistake as Mistake  # Pickles from version 0.1 look for it here.
from .simulation import default_episodes, simulate

_MOST_SITUATIONS = 100  # Whose chances are kept, unless `limit` says otherwise.


def explain(
    policy: Any,
    env: Any,
    *,
    deterministic: bool = True,
    limit: int | None = None,
    gamma: float | None = None,
    episodes: int | None = None,
    seed: int | None = None,
) -> Mistakes:
    """List where a policy departs from the best action.

    The list is exact where `evaluate(..., exact=True)` would be. For a policy with memory it is
    estimated from simulated play, and its `exact` is False.

    Args:
        policy: As for `evaluate`. A function is taken to depend on the observation alone.
        env: An id, a problem or an env.
        deterministic: False explains a network's action probabilities, not its greedy action.
        limit: List at most this many.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        episodes: Simulate this many episodes, up to 20,000.
        seed: Fixes a simulation.

    Returns:
        The mistakes, most costly first. Their costs sum to the regret, unless `limit` cuts the
        list short. The list's `note` says if it is an estimate, or if some regret may be
        unavoidable without memory. Its `chances` has the chances of what is hidden in each
        situation that the policy meets, even if it makes no mistake.

    Raises:
        ValueError: If best play is not known.

    Example:
        >>> print(explain("skip:30", "HighCard-v0")[0])
        card 31 is the highest so far: takes it, should go on
    """
    agent, resolved = agent_and_env(policy, env, gamma)
    if episodes is not None:
        episodes = count_up_to("episodes", episodes)
    try:
        if resolved.why_no_optimum:
            raise NotExactError(resolved.why_no_optimum)
        solution = solution_of(resolved.game, resolved.objective)
        why = "that was asked for"
        if episodes is None:
            try:
                parts = exact_play(agent, resolved, deterministic, True, True).occupancy(
                    resolved.objective
                )
                mistakes = _listed(solution, parts, resolved, limit)
                mistakes.note = memory_note(resolved) if mistakes else None
                return mistakes
            except UnsolvableError:
                raise
            except NotExactError as refusal:
                why = str(refusal)
        log, seed = DecisionLog(resolved), choose_seed(seed)
        episodes = min(
            episodes or default_episodes(agent, resolved, deterministic), log.most_episodes
        )
        simulate(agent, resolved, episodes, seed, deterministic, log=log)
        mistakes = _listed(solution, log.occupancy(), resolved, limit)
    except NotExactError as refusal:
        raise NotExactError(f"mistakes cannot be listed: {refusal}") from None
    mistakes.exact = False
    mistakes.note = (
        f"These are estimates from {log.episodes:,} simulated episodes with seed {seed}, as {why}."
    )
    return mistakes


def _listed(
    solution: Solution, parts: Iterable[Occupancy], resolved: ResolvedEnv, limit: int | None
) -> Mistakes:
    chances: dict[str, dict[str, float]] = {}
    if solution.model.beliefs(0):
        parts = _noting_chances(solution.model, parts, chances, limit or _MOST_SITUATIONS)
    mistakes = Mistakes(Losses(solution, parts).most_costly(limit))
    mistakes.chances, mistakes.chances_label = chances, display_of(resolved.game).belief_label
    return mistakes


def _noting_chances(
    model: Model, parts: Iterable[Occupancy], chances: dict[str, dict[str, float]], most: int
) -> Iterator[Occupancy]:
    """Passes the parts on, and adds the first situations that they meet to `chances`."""
    met: set[int] = set()
    for part in parts:
        for state in part.states[part.flow.any(axis=1)].tolist() if len(met) < most else []:
            if state not in met and len(met) < most:
                met.add(state)
                words = model.describe(state)  # A user's game may word two situations alike.
                chances[f"{words} ({len(met)})" if words in chances else words] = model.beliefs(
                    state
                )
        yield part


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
