"""`explain`: lists the decisions that a policy's regret comes from."""

from typing import Any

from ..core.checks import count_up_to, whole_number
from ..core.exact.model import NotExactError
from ..interop.envs.resolving import with_model
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.policy_table import Trust
from .decisions import MOST_EPISODES
from .evaluate import assess
from .memory_advice import memory_advice
from .mistakes import Mistake as Mistake  # Pickles from version 0.1 look for it here.
from .mistakes import Mistakes
from .optimum import best_play
from .result import Result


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
    return result_and_mistakes(policy, env, deterministic, limit, gamma, episodes, seed)[1]


def result_and_mistakes(
    policy: Any,
    env: Any,
    deterministic: bool,
    limit: int | None,
    gamma: float | None,
    episodes: int | None,
    seed: int | None,
) -> tuple[Result, Mistakes]:
    """Does the work of `explain`, and also returns the result, which the command prints."""
    agent, resolved = agent_and_env(policy, with_model(env, gamma), gamma)
    if limit is not None:
        limit = whole_number("limit", limit, 0)
    if episodes is not None:
        episodes = min(count_up_to("episodes", episodes), MOST_EPISODES)
    try:
        best_play(resolved)  # Raises if best play is not known, before any time goes into play.
        assessment = assess(
            agent,
            resolved,
            exact=False if episodes else None,
            trust=Trust.VOUCHED,
            episodes=episodes,
            most_episodes=MOST_EPISODES,
            seed=seed,
            deterministic=deterministic,
        )
        mistakes = assessment.mistakes(limit)
    except NotExactError as refusal:
        raise NotExactError(f"mistakes cannot be listed: {refusal}") from None
    if mistakes and mistakes.exact and (advice := memory_advice(agent, resolved)):
        mistakes.note = f"Some of this regret cannot be avoided, as {advice}."
    return assessment.result, mistakes
