"""A policy's value: exact where that is sound, else simulated."""

from functools import lru_cache
from typing import Any

from ..agents.agent import Agent
from ..envs.arena import Arena, arena_of
from ..envs.checks import flag, whole_number
from ..envs.game import Game
from ..envs.model import NotExactError, model_of
from ..envs.seeds import choose_seed
from .grading import exact_view, grade
from .policies import agent_for
from .result import Result
from .simulation import default_episodes, simulate

_ROUNDING = 1e-12


def optimal_value(env: Any) -> float | None:
    """The best mean return of any policy, or None where it is not known."""
    return _optimum(arena_of(env))


def _optimum(arena: Arena) -> float | None:
    return _bare_optimum(arena.game) if arena.keeps_rewards else None


@lru_cache(maxsize=256)
def _bare_optimum(game: Game) -> float | None:
    return game.optimum()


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
    arena, seed = arena_of(env), choose_seed(seed)
    agent, reason = agent_for(policy, arena), None
    if episodes is None and exact is not False:
        try:
            return exact_result(agent, arena, deterministic, trusted=bool(exact))
        except NotExactError as obstacle:
            if exact:
                raise NotExactError(f"no exact value: {obstacle}") from None
            reason = str(obstacle)
    episodes = episodes or default_episodes(agent, arena)
    return _simulated_result(agent, arena, episodes, seed, deterministic, progress, reason)


def exact_result(agent: Agent, arena: Arena, deterministic: bool, trusted: bool) -> Result:
    policy = exact_view(agent, arena, deterministic, trusted)
    value, means = grade(model_of(arena.game), policy)
    optimal = _optimum(arena)
    regret = None if optimal is None else optimal - value
    if regret is not None and abs(regret) < _ROUNDING * max(1, abs(value)):
        regret = 0.0
    return Result(value, value, value, True, None, optimal, regret, arena.game.stats(means))


def _simulated_result(
    agent: Agent,
    arena: Arena,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool,
    reason: str | None,
) -> Result:
    from .intervals import mean_interval, win_rate_interval  # SciPy is slow to import.

    game, optimal = arena.game, _optimum(arena)
    sample = simulate(agent, arena, episodes, seed, deterministic, progress)
    value = sample.total / episodes
    if game.win_or_lose and arena.keeps_rewards:
        low, high = win_rate_interval(round(sample.total), episodes)
    else:
        bounds = game.return_range if arena.keeps_rewards else None
        low, high = mean_interval(value, sample.variance, episodes, bounds)
    means = {name: amount / episodes for name, amount in sample.facts.items()}
    stats = game.stats(means) if sample.told == episodes else {}
    regret = None if optimal is None else optimal - value
    return Result(value, low, high, False, episodes, optimal, regret, stats, seed, reason)
