"""Advice for a policy without memory in a game that needs memory."""

from ..agents.agent import Agent
from ..agents.compiled_agent import CompiledAgent
from ..core.display.display import display_of
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.user_agent import UserAgent
from .result import Result, with_notes


def memory_advice(agent: Agent, resolved: ResolvedEnv) -> str | None:
    """Returns that advice for a learned or a user's policy without memory, and else None."""
    is_hand_coded = isinstance(agent, CompiledAgent) and not agent.training
    may_be_shown_the_past = resolved.why_not_exact  # By a wrapper, such as a stack of frames.
    option = display_of(resolved.game).option_in_place_of_memory
    if not (option and agent.memoryless) or is_hand_coded or may_be_shown_the_past:
        return None
    return f"this game needs a policy with memory, or {option} to put the past in the observation"


def with_memory_advice(result: Result, agent: Agent, resolved: ResolvedEnv) -> Result:
    """Returns the result, with that advice in its note if the policy falls short of the optimum."""
    # A user's function counts as memoryless until it is graded, and may turn out not to be.
    may_remember = isinstance(agent, UserAgent) and not (result.exact or agent.vouched_for)
    if may_remember or result.regret == 0 or not (advice := memory_advice(agent, resolved)):
        return result
    return with_notes(result, advice)
