"""Exact grading, and the conditions under which it may be claimed."""

from ..agents.agent import Agent
from ..envs.arena import Arena
from ..envs.arrays import Array
from ..envs.game import Chances
from ..envs.model import Model, NotExactError
from ..envs.solver import follow
from .policies import UserAgent


def exact_view(agent: Agent, arena: Arena, deterministic: bool, trusted: bool) -> Chances:
    """The agent as a function of observations, or `NotExactError` if it may not be one."""
    if arena.obstacle:
        raise NotExactError(arena.obstacle)
    if not agent.memoryless:
        raise NotExactError(f"{agent.name} has memory")
    if isinstance(agent, UserAgent) and not (trusted or agent.vouched_for):
        raise NotExactError(
            f"{agent.name} may have memory or its own dice; "
            "if it has neither, ask for exact grading or give it `memoryless = True`"
        )

    def chances(observations: Array) -> Array:
        return agent.chances(observations, deterministic, arena.game.masks(observations))

    return chances


def grade(model: Model, policy: Chances) -> tuple[float, dict[str, float]]:
    """The policy's value, and the means of the facts that the model tallies."""
    value, means = 0.0, dict.fromkeys(model.tallies, 0.0)
    for traffic in follow(model, policy):
        value += traffic.earned
        for name, added in model.tallies.items():
            means[name] += float((traffic.flow * added[traffic.states]).sum())
    return value, means
