"""`evaluate`: finds a policy's value, exactly where that is sound and else by simulation."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.text_agent import TextAgent
from ..core.checks import count_up_to, flag
from ..core.exact.model import Model, NotExactError, UnsolvableError
from ..core.exact.occupancy import Occupancy, optimal_occupancy
from ..core.game import rejected_move
from ..core.seeds import choose_seed
from ..interop.envs.any_env import can_be_listed, has_optimum
from ..interop.envs.listing.observations import NUMBERED
from ..interop.envs.play_check import FULL_CHECK, after_departure
from ..interop.envs.referee import DepartureError
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import with_model
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.policy_table import Trust
from .decisions import DecisionLog
from .exact_play import ExactPlay, exact_play
from .memory_advice import with_memory_advice
from .mistakes import Mistakes, mistakes_in
from .optimum import best_play, known_optimum, memory_note, reward_note
from .result import Result, with_notes
from .rounding import absolute_return
from .simulation import default_episodes, other_returns, simulate

_ROUNDING = 1e-12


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
            what `as_policy` makes of a torch module or a table, or a `text_policy`.
        env: An id, a problem, an env or a vector env.
        episodes: Simulate this many episodes.
        seed: Fixes a simulation. By default a fresh one is drawn, and the result tells it.
        exact: False asks for simulation. True vouches that a function depends on the observation
            alone, and insists on an exact value, for which an env with no model is listed.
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
    if exact or _needs_the_listing(policy):
        env = with_model(env, gamma)
    agent, resolved = agent_and_env(policy, env, gamma)
    result = assess(
        agent,
        resolved,
        exact=False if episodes else exact,
        episodes=episodes,
        seed=seed,
        deterministic=deterministic,
        progress=progress,
    ).result
    return with_memory_advice(result, agent, resolved)


def _needs_the_listing(policy: Any) -> bool:
    """Whether the policy can play a plain env only after the env's states have been listed."""
    if isinstance(policy, Agent):
        return bool(policy.game and NUMBERED in policy.game.layout)
    return isinstance(policy, str) and policy == "optimal"


@dataclass(frozen=True)
class Assessment:
    """A policy's result, and the play behind it, from which its mistakes can be listed."""

    result: Result
    _resolved: ResolvedEnv
    _occupancy: Callable[[], Iterable[Occupancy]]  # In the model on which best play is found.
    _episodes_followed: int = 0
    play: ExactPlay | None = None  # What an exact result was computed from.

    def mistakes(self, limit: int | None = None) -> Mistakes:
        """Lists the most costly mistakes. Raises `NotExactError` if best play is not known."""
        result, resolved = self.result, self._resolved
        mistakes = mistakes_in(self._occupancy(), best_play(resolved), resolved.game, limit)
        mistakes.exact = result.exact
        if not result.exact:
            mistakes.note = (
                f"These are estimates from {self._episodes_followed:,} simulated episodes with "
                f"seed {result.seed}, as {result.reason or 'that was asked for'}."
            )
        elif mistakes:
            mistakes.note = memory_note(resolved)
        return mistakes

    def rejected_move(self) -> str | None:
        """Describes a move that it played and the rules reject. Raises as `mistakes` does."""
        return _rejected_move(self._resolved, best_play(self._resolved).model, self._occupancy)


def _rejected_move(
    resolved: ResolvedEnv, model: Model, occupancy: Callable[[], Iterable[Occupancy]]
) -> str | None:
    if model.graph.allowed.all():
        return None
    for part in occupancy():
        rows, actions = np.nonzero((part.flow > 0) & ~model.graph.allowed[part.states])
        observations = model.observe(part.states[rows], part.stage)
        for obs, action in zip(observations, actions.tolist(), strict=True):
            if words := rejected_move(resolved.game, obs, action):
                return words
    return None


def assess(
    agent: Agent,
    resolved: ResolvedEnv,
    *,
    exact: bool | None = None,
    trust: Trust = Trust.NONE,
    most_checked_steps: int | None = None,
    episodes: int | None = None,
    most_episodes: int | None = None,
    seed: int | None = None,
    deterministic: bool = True,
    follows_decisions: bool = True,
    progress: bool = False,
) -> Assessment:
    """Grades an agent. This is the one place that chooses between exact and simulated values.

    Args:
        exact: True insists on an exact value, and False on a simulation.
        trust: Whether a user's function is known to have no memory. `exact=True` vouches for that.
        most_checked_steps: A limit on the real play that checks an exact value.
        episodes: How many to simulate, if the value is simulated.
        most_episodes: A limit on the default number of episodes.
        follows_decisions: Whether a simulation also measures each decision against best play.
    """
    seed, reason = choose_seed(seed), None
    if exact and isinstance(agent, TextAgent):  # `trust` alone does not spend requests.
        agent.policy = replace(agent.policy, exact=True)
    if exact is not False:
        try:
            trust = Trust.VOUCHED if exact else trust
            play = exact_play(agent, resolved, deterministic, trust, most_checked_steps)
            return _exact_assessment(play, agent, resolved)
        except NotExactError as refusal:
            if exact or isinstance(refusal, UnsolvableError):
                raise type(refusal)(f"no exact value: {refusal}") from None
            reason = str(refusal)
            if can_be_listed(resolved) and not (resolved.effort_tried or has_optimum(resolved)):
                reason += "; exact=True lists the env's states, by trying every move in it"
            if isinstance(refusal, DepartureError):
                resolved = after_departure(resolved, refusal)
    if episodes is None:
        usual = default_episodes(agent, resolved, deterministic)
        episodes = min(usual, most_episodes or usual)
    log = None
    with suppress(NotExactError):  # There is no best play to measure decisions against.
        log = DecisionLog(resolved) if follows_decisions else None
    result = _simulated_result(agent, resolved, episodes, seed, deterministic, progress, log)

    def occupancy() -> Iterable[Occupancy]:
        return (log or DecisionLog(resolved)).occupancy()  # With no log, this raises.

    return Assessment(
        replace(result, reason=reason), resolved, occupancy, log.episodes if log else 0
    )


def _exact_assessment(play: ExactPlay, agent: Agent, resolved: ResolvedEnv) -> Assessment:
    occupancy = partial(play.occupancy, play.model, resolved.objective)
    if resolved.is_listed and (words := _rejected_move(resolved, play.model, occupancy)):
        raise NotExactError(words)  # The env would raise an error there, so there is no value.
    (value, means), optimal = play.value_and_facts(resolved.objective), known_optimum(resolved)
    regret = None if optimal is None else exact_regret(play, resolved, value, optimal)
    stats = resolved.game.stats(means) if means else {}
    result = Result(value, value, value, True, None, optimal, regret, stats)
    result = with_notes(result, agent.caveat, reward_note(resolved))
    if resolved.is_listed and resolved.has_own_masks and agent.name == "random":
        result = with_notes(result, "it takes no notice of the env's own action masks")
    if play.checked:
        games, steps = play.checked
        result = replace(result, games_checked=games, steps_checked=steps)
        if steps >= FULL_CHECK.steps and games < FULL_CHECK.games / 2:
            few = f"its games are so long that the check by play saw only {games:,}"
            result = with_notes(result, few)
    return Assessment(result, resolved, partial(play.occupancy_of_knowledge, resolved), play=play)


def exact_regret(play: ExactPlay, resolved: ResolvedEnv, value: float, optimal: float) -> float:
    """Returns the optimum minus the value, or 0 if that difference is only rounding."""
    regret, scale = optimal - value, abs(value)
    rewards = play.model.graph.reward
    if _ROUNDING * scale <= abs(regret) < 1e-6 * max(rewards.max(), -rewards.min()):
        # Gains and losses may have cancelled in either figure, and left only their rounding.
        scale = absolute_return(play.model, play.occupancy(play.model, resolved.objective))
        with suppress(NotExactError):
            best = best_play(resolved)
            scale += absolute_return(best.model, optimal_occupancy(best, resolved.objective))
    return 0.0 if abs(regret) < _ROUNDING * scale else regret


def _simulated_result(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool,
    log: DecisionLog | None,
) -> Result:
    from .intervals import mean_interval, win_rate_interval  # SciPy is slow to import.

    sample = simulate(agent, resolved, episodes, seed, deterministic, progress, log)
    value, optimal = sample.total / episodes, known_optimum(resolved)
    if resolved.counts_wins:
        low, high = win_rate_interval(round(sample.total), episodes)
    else:
        bounds, returns = resolved.return_range, [value]
        if not all(map(math.isfinite, bounds)):
            returns += other_returns(resolved)
        spread = max(returns) - min(returns)
        low, high = mean_interval(value, sample.variance, episodes, bounds, spread)
    means = {name: amount / episodes for name, amount in sample.facts.items()}
    stats = resolved.game.stats(means) if sample.with_facts == episodes else {}
    regret = None if optimal is None else optimal - value
    result = Result(value, low, high, False, episodes, optimal, regret, stats, seed)
    result = with_notes(result, agent.caveat, reward_note(resolved))
    with suppress(NotExactError):  # The episodes were too long to follow.
        if log:
            mean, low, high = log.regret()
            result = replace(result, decision_regret=mean, decision_low=low, decision_high=high)
    return result
