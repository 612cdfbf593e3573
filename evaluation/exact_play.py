"""Follows a policy through a game's model, or raises the reason why that would not be exact."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..agents.agent import Agent
from ..agents.strategies.solved import TrackingAgent
from ..agents.text_agent import TextAgent
from ..core.exact.model import Model, NotExactError
from ..core.exact.occupancy import Occupancy, optimal_occupancy, policy_occupancy
from ..core.game import CompiledGame, model_of
from ..core.objective import Objective
from ..interop.envs.resolved import Author, Play, ResolvedEnv
from ..interop.policies.policy_table import PolicyTable, Trust
from ..interop.policies.user_agent import UserAgent
from .optimum import best_play
from .text_play import PromptTable


class ExactPlay(NamedTuple):
    """A game's model, and a function that gives a policy's occupancy measure in any model of it."""

    model: Model
    occupancy: Callable[[Model, Objective], Iterator[Occupancy]]
    checked: Play | None  # How much real play agreed with it.

    def value_and_facts(self, objective: Objective) -> tuple[float, dict[str, float]]:
        """Returns the policy's value, and the means of the statistics that the model tallies.

        A game reports those when it terminates, so under a time limit there are none.
        """
        tallies = {} if objective.horizon else self.model.tallies
        value, means = 0.0, dict.fromkeys(tallies, 0.0)
        for part in self.occupancy(self.model, objective):
            value += part.earned
            for name, added in tallies.items():
                means[name] += float((part.flow * added[part.states]).sum())
        if tallies and objective.gamma < 1:  # Facts are counted without the discount.
            means = self.value_and_facts(Objective())[1]
        return value, means

    def occupancy_of_knowledge(self, resolved: ResolvedEnv) -> Iterator[Occupancy]:
        """Returns the policy's occupancy in the model on which best play is found."""
        return self.occupancy(best_play(resolved).model, resolved.objective)


def policy_table(
    agent: Agent,
    resolved: ResolvedEnv,
    deterministic: bool = True,
    trust: Trust = Trust.NONE,
    most_steps: int | None = None,
) -> PolicyTable:
    """Returns the agent as a function of observations. Raises `NotExactError` if it is none."""
    if resolved.why_not_exact:
        raise NotExactError(resolved.why_not_exact)
    if not isinstance(resolved.game, CompiledGame):
        model_of(resolved.game)  # A game with no model is the first reason to give.
    if not agent.memoryless:
        raise NotExactError(f"{agent.name} has memory")
    if isinstance(agent, UserAgent) and agent.vouched_for and trust is Trust.NONE:
        trust = Trust.VOUCHED
    if isinstance(agent, UserAgent) and trust is Trust.NONE:
        raise NotExactError(
            f"{agent.name} may have memory or draw random numbers; "
            "if it does neither, ask for exact grading or give it `memoryless = True`"
        )
    if resolved.has_own_masks and agent.takes_masks:
        raise NotExactError(f"{agent.name} takes masks, and those of this env are not in its model")
    model_of(resolved.game)  # Raises for a game that is too large, before the check by play.
    return PolicyTable(agent, resolved, deterministic, trust, most_steps)


def exact_play(
    agent: Agent, resolved: ResolvedEnv, deterministic: bool, trust: Trust, most_steps: int | None
) -> ExactPlay:
    """Returns the means to follow this agent exactly, or raises `NotExactError`."""
    if isinstance(agent, TextAgent):
        if not agent.policy.exact:
            raise NotExactError(
                f"the replies of {agent.name} may vary; if they do not, vouch with exact=True"
            )
        return ExactPlay(agent.text_game.solution.model, PromptTable(agent).occupancy, None)
    if isinstance(agent, TrackingAgent) and agent.game == resolved.game and resolved.is_bare:
        solution = agent.solution
        # Play has been checked only for the plan that is best under the env's own objective.
        is_checked = resolved.author is not Author.USER or solution.objective == resolved.objective
        same_horizon = solution.objective.horizon == resolved.objective.horizon
        if same_horizon and is_checked and not (resolved.has_own_masks and agent.takes_masks):
            return ExactPlay(
                solution.model,
                lambda _, objective: optimal_occupancy(solution, objective),
                resolved.best_play_checked,
            )
    policy = policy_table(agent, resolved, deterministic, trust, most_steps)

    def occupancy(model: Model, objective: Objective) -> Iterator[Occupancy]:
        for part in policy_occupancy(model, policy, objective):
            if policy.has_gaps:
                policy.check_reached(model.observe(part.states[part.flow.any(axis=1)], part.stage))
            yield part

    return ExactPlay(model_of(resolved.game), occupancy, policy.checked)
