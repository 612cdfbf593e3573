"""A policy's value: exact where that is sound, else simulated."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..agents.agent import Agent
from ..core.checks import count_up_to, flag
from ..core.exact.model import NotExactError, UnsolvableError
from ..core.optimum import optimum_of
from ..core.seeds import choose_seed
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_env
from ..interop.policies.adapting import agent_and_env
from .decisions import DecisionLog
from .exact_play import exact_play, grade
from .result import Result
from .simulation import default_episodes, returns_of_random_play, simulate

_ROUNDING = 1e-12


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


def evaluate(
    policy: Any,
    env: Any,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    exact: bool | None = None,
    deterministic: bool = True,
    progress: bool = False,
    gamma: float | None = None,
) -> Result:
    """Grade a policy: exactly where that is sound, and else by simulation.

    Args:
        policy: One of our agents or its name, a Stable-Baselines3 model, an object with
            `act(obs)`, a function from an observation to an action or to action probabilities,
            or what `as_policy` makes of a torch module or a table.
        env: An id, a problem, an env or a vector env.
        episodes: Simulate this many episodes.
        seed: Fixes a simulation. By default a fresh one is drawn, and the result tells it.
        exact: False asks for simulation. True vouches that a function depends on the observation
            alone, and insists on an exact value.
        deterministic: False grades a network by its action probabilities, not its greedy action.
        progress: Show a progress bar on a terminal.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.

    Returns:
        A `Result`, with the value, its interval, the optimum and the regret.

    Raises:
        ValueError: If `exact=True` cannot be met, the value is undefined, or a simulated episode
            does not end.

    Example:
        >>> print(evaluate("keep", "MontyHall-v0"))
        0.333333 (exact), optimum 0.666667, regret 0.333333
    """
    if exact is not None:
        exact = flag("exact", exact)
    if episodes is not None:
        episodes = count_up_to("episodes", episodes)
        if exact:
            raise ValueError("an exact value takes no episodes; ask for one or the other")
    (agent, resolved), seed, reason = agent_and_env(policy, env, gamma), choose_seed(seed), None
    if episodes is None and exact is not False:
        try:
            return exact_result(agent, resolved, deterministic, trusted=bool(exact))
        except NotExactError as refusal:
            if exact or isinstance(refusal, UnsolvableError):
                raise type(refusal)(f"no exact value: {refusal}") from None
            reason = str(refusal)
    episodes = episodes or default_episodes(agent, resolved, deterministic)
    log = None
    with suppress(NotExactError):  # There is no best play to measure decisions against.
        log = DecisionLog(resolved)
    return replace(
        simulated_result(agent, resolved, episodes, seed, deterministic, progress, log),
        reason=reason,
    )


def exact_result(agent: Agent, resolved: ResolvedEnv, deterministic: bool, trusted: bool) -> Result:
    value, means = grade(exact_play(agent, resolved, deterministic, trusted), resolved.objective)
    optimal = known_optimum(resolved)
    regret = None if optimal is None else optimal - value
    if regret is not None and abs(regret) < _ROUNDING * max(1, abs(value)):
        regret = 0.0
    stats = resolved.game.stats(means) if means else {}
    return Result(value, value, value, True, None, optimal, regret, stats, note=agent.caveat)


def simulated_result(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool = False,
    log: DecisionLog | None = None,
) -> Result:
    from .intervals import mean_interval, win_rate_interval  # SciPy is slow to import.

    game, optimal = resolved.game, known_optimum(resolved)
    sample = simulate(agent, resolved, episodes, seed, deterministic, progress, log)
    value = sample.total / episodes
    if counts_wins(resolved):
        low, high = win_rate_interval(round(sample.total), episodes)
    else:
        bounds = _return_range(resolved)
        tried = [
            value,
            *([] if all(map(math.isfinite, bounds)) else returns_of_random_play(resolved)),
        ]
        low, high = mean_interval(value, sample.variance, episodes, bounds, max(tried) - min(tried))
    means = {name: amount / episodes for name, amount in sample.facts.items()}
    stats = game.stats(means) if sample.with_facts == episodes else {}
    regret = None if optimal is None else optimal - value
    by_decisions: tuple[float | None, float | None, float | None] = None, None, None
    with suppress(NotExactError):  # The episodes were too long to follow.
        by_decisions = log.regret() if log else by_decisions
    return Result(
        value,
        low,
        high,
        False,
        episodes,
        optimal,
        regret,
        stats,
        seed,
        None,
        *by_decisions,
        note=agent.caveat,
    )


def counts_wins(resolved: ResolvedEnv) -> bool:
    """Whether every return is 0 or 1."""
    return resolved.game.win_or_lose and resolved.keeps_rewards and resolved.objective.gamma == 1


def _return_range(resolved: ResolvedEnv) -> tuple[float, float]:
    horizon, gamma = resolved.objective
    if not resolved.keeps_rewards:
        return -math.inf, math.inf
    steps = min(horizon or math.inf, 1 / (1 - gamma) if gamma < 1 else math.inf)
    low, high = resolved.game.return_range(steps)
    return (low, high) if resolved.objective.is_plain else (min(low, 0), max(high, 0))
