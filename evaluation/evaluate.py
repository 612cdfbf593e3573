"""A policy's value: exact where that is sound, else simulated."""

from typing import Any

from ..agents.agent import Agent
from ..core.checks import flag, whole_number
from ..core.exact.model import NotExactError
from ..core.game import model_of
from ..core.optimum import optimum_of
from ..core.seeds import choose_seed
from .grading import exact_view, grade
from .intake.envs import ResolvedEnv, resolve_env
from .intake.policies import agent_for
from .result import Result
from .simulation import default_episodes, simulate

_ROUNDING = 1e-12


def optimal_value(env: Any) -> float | None:
    """The best mean return of any policy, or None where it is not known."""
    return _optimum(resolve_env(env))


def _optimum(resolved: ResolvedEnv) -> float | None:
    return optimum_of(resolved.game) if resolved.keeps_rewards else None


def evaluate(
    policy: Any,
    env: Any,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    exact: bool | None = None,
    deterministic: bool = True,
    progress: bool = False,
) -> Result:
    """Grade a policy on an env or a game's id.

    The policy is one of our agents or its name, a Stable-Baselines3 model, an object with
    `act(obs)`, or a function from an observation to an action or to action probabilities.

    `episodes` or `exact=False` asks for simulation. `exact=True` vouches that a function depends on
    the observation alone, and raises `ValueError` if the value still cannot be exact.
    `deterministic=False` grades a network by its action probabilities and not its greedy action.
    """
    if exact is not None:
        exact = flag("exact", exact)
    if episodes is not None:
        episodes = whole_number("episodes", episodes, 1)
        if exact:
            raise ValueError("an exact value takes no episodes; ask for one or the other")
    resolved, seed = resolve_env(env), choose_seed(seed)
    agent, reason = agent_for(policy, resolved), None
    if episodes is None and exact is not False:
        try:
            return exact_result(agent, resolved, deterministic, trusted=bool(exact))
        except NotExactError as refusal:
            if exact:
                raise NotExactError(f"no exact value: {refusal}") from None
            reason = str(refusal)
    episodes = episodes or default_episodes(agent, resolved)
    return _simulated_result(agent, resolved, episodes, seed, deterministic, progress, reason)


def exact_result(agent: Agent, resolved: ResolvedEnv, deterministic: bool, trusted: bool) -> Result:
    policy = exact_view(agent, resolved, deterministic, trusted)
    value, means = grade(model_of(resolved.game), policy)
    optimal = _optimum(resolved)
    regret = None if optimal is None else optimal - value
    if regret is not None and abs(regret) < _ROUNDING * max(1, abs(value)):
        regret = 0.0
    return Result(value, value, value, True, None, optimal, regret, resolved.game.stats(means))


def _simulated_result(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool,
    reason: str | None,
) -> Result:
    from .intervals import mean_interval, win_rate_interval

    game, optimal = resolved.game, _optimum(resolved)
    sample = simulate(agent, resolved, episodes, seed, deterministic, progress)
    value = sample.total / episodes
    if game.win_or_lose and resolved.keeps_rewards:
        low, high = win_rate_interval(round(sample.total), episodes)
    else:
        bounds = game.return_range if resolved.keeps_rewards else None
        low, high = mean_interval(value, sample.variance, episodes, bounds)
    means = {name: amount / episodes for name, amount in sample.facts.items()}
    stats = game.stats(means) if sample.with_facts == episodes else {}
    regret = None if optimal is None else optimal - value
    return Result(value, low, high, False, episodes, optimal, regret, stats, seed, reason)
