"""Exact grading, and the conditions under which it may be claimed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ..agents.agent import Agent
from ..agents.strategies.solved import TrackingAgent
from ..core.exact.model import Model, NotExactError
from ..core.exact.occupancy import Occupancy, follow, follow_plan
from ..core.game import CompiledGame, model_of
from ..core.objective import Objective
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.user_agent import UserAgent
from .policy_check import CheckedPolicy, checked_policy


class ExactPlay(NamedTuple):
    """A model, and how often a policy plays each of its moves under an objective."""

    model: Model
    occupancy: Callable[[Objective], Iterator[Occupancy]]


def exact_view(
    agent: Agent, resolved: ResolvedEnv, deterministic: bool, trusted: bool
) -> CheckedPolicy:
    """The agent as a function of observations, or `NotExactError` if it may not be one."""
    if resolved.why_not_exact:
        raise NotExactError(resolved.why_not_exact)
    if not isinstance(resolved.game, CompiledGame):
        model_of(resolved.game)  # It raises, with a reason that no change to the policy would mend.
    if not agent.memoryless:
        raise NotExactError(f"{agent.name} has memory")
    if isinstance(agent, UserAgent) and not (trusted or agent.vouched_for):
        raise NotExactError(
            f"{agent.name} may have memory or draw random numbers; "
            "if it does neither, ask for exact grading or give it `memoryless = True`"
        )
    if resolved.has_own_masks and agent.takes_masks:
        raise NotExactError(f"{agent.name} takes masks, and those of this env are not in its model")
    return checked_policy(agent, resolved, deterministic)


def exact_play(
    agent: Agent,
    resolved: ResolvedEnv,
    deterministic: bool,
    trusted: bool,
    on_beliefs: bool = False,
) -> ExactPlay:
    """`on_beliefs` asks for the model on which best play is found, to compare with that."""
    game, objective = resolved.game, resolved.objective
    if isinstance(agent, TrackingAgent) and agent.game == game and resolved.is_bare:
        solution = agent.solution
        if solution.objective.horizon == objective.horizon and not resolved.has_own_masks:
            return ExactPlay(solution.model, partial(follow_plan, solution))
    policy = exact_view(agent, resolved, deterministic, trusted)
    model = game.model_of_knowledge(objective) if on_beliefs else model_of(game)

    def occupancy(objective: Objective) -> Iterator[Occupancy]:
        for part in follow(model, policy, objective):
            if policy.has_gaps:
                policy.check_reached(model.observe(part.states[part.flow.any(axis=1)], part.stage))
            yield part

    return ExactPlay(model, occupancy)


def grade(play: ExactPlay, objective: Objective) -> tuple[float, dict[str, float]]:
    """The policy's value, and the means of the facts that the model tallies.

    A game tells its facts as it terminates, so under a time limit there are none.
    """
    tallies = {} if objective.horizon else play.model.tallies
    value, means = 0.0, dict.fromkeys(tallies, 0.0)
    for part in play.occupancy(objective):
        value += part.earned
        for name, added in tallies.items():
            means[name] += float((part.flow * added[part.states]).sum())
    if tallies and objective.gamma < 1:  # Facts are counted without the discount.
        means = grade(play, Objective())[1]
    return value, means
