"""Exact grading, and the conditions under which it may be claimed."""

from ..agents.agent import Agent
from ..core.arrays import Array
from ..core.exact.model import Model, NotExactError, PolicyFn
from ..core.exact.solver import follow
from .intake.envs import ResolvedEnv
from .intake.policies import UserAgent


def exact_view(agent: Agent, resolved: ResolvedEnv, deterministic: bool, trusted: bool) -> PolicyFn:
    """The agent as a function of observations, or `NotExactError` if it may not be one."""
    if resolved.why_not_exact:
        raise NotExactError(resolved.why_not_exact)
    if not agent.memoryless:
        raise NotExactError(f"{agent.name} has memory")
    if isinstance(agent, UserAgent) and not (trusted or agent.vouched_for):
        raise NotExactError(
            f"{agent.name} may have memory or draw random numbers; "
            "if it does neither, ask for exact grading or give it `memoryless = True`"
        )

    def action_probs(observations: Array) -> Array:
        return agent.action_probs(observations, deterministic, resolved.game.masks(observations))

    return action_probs


def grade(model: Model, policy: PolicyFn) -> tuple[float, dict[str, float]]:
    """The policy's value, and the means of the facts that the model tallies."""
    value, means = 0.0, dict.fromkeys(model.tallies, 0.0)
    for occupancy in follow(model, policy):
        value += occupancy.earned
        for name, added in model.tallies.items():
            means[name] += float((occupancy.flow * added[occupancy.states]).sum())
    return value, means
