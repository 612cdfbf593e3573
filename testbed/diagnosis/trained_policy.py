"""Asks a trained policy for its actions, and for its values if it shows them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...agents.agent import Agent
from ...core.arrays import Array, Floats
from ...core.checks import number
from ...core.outline import GameOutline, Identity
from ...core.signatures import parameters_of
from ...evaluation.learned import read_learned
from ...interop.code.errors import describe_error
from ...interop.envs.resolved import ResolvedEnv
from ...interop.policies.declared import DeclaredPolicy
from ...interop.policies.tables import as_plain
from ...interop.policies.user_agent import UserAgent
from ...interop.policies.wrapped_model import WrappedModel, model_in
from .probe_env import ProbeEnvs

_HUGE = 1e6  # What stands for a value that has diverged.
_FIRST_ANSWERS, _ANSWERS = 12, 200  # A policy that draws its actions is asked more often.


class TrainedPolicy:
    """The policy that a training function returned, which can be asked about each situation.

    Attributes:
        gamma: The discount that it says it was trained with, if it says.
        why_no_critic: Why its values cannot be read, if they cannot.
    """

    gamma: float | None
    has_memory: bool
    has_reset: bool
    takes_mask: bool
    why_no_critic: str | None = None

    def __init__(self, policy: Any, envs: ProbeEnvs) -> None:
        self._envs, self._spaces = envs, envs.spaces
        identity = Identity(envs.probe.name, {}, {}, ())
        game = ResolvedEnv(GameOutline(identity, envs.spaces.observations, envs.spaces.actions))
        if model := model_in(policy):
            if model.get_env() is None:
                raise ValueError(
                    "the model has no env, so its wrappers are unknown; return it as trained"
                )
            policy = WrappedModel(model)
            if policy.normalises_rewards:
                self.why_no_critic = "its rewards are normalised, so its values have no fixed unit"
        policy = read_learned(policy, game, from_play=True).policy
        has_q_values = isinstance(policy, DeclaredPolicy) and policy.returns == "values"
        source = policy.source if isinstance(policy, DeclaredPolicy) else policy
        self._owners = policy, source, getattr(source, "__self__", None)
        gamma = self._attribute("gamma")
        self.gamma = None if gamma is None else number("the policy's gamma", float(gamma))
        self._agent = policy if isinstance(policy, Agent) else self._as_agent(policy, game)
        self.takes_mask = self._agent.takes_masks and not isinstance(policy, Agent)
        self.has_memory = self._claims_memory()
        self.has_reset = self.has_memory or (
            callable(self._attribute("reset")) and not isinstance(policy, Agent | WrappedModel)
        )
        self._critic = self._method("action_values") or self._method("value")
        if has_q_values and isinstance(agent := self._agent, UserAgent):
            self._critic = lambda obs: agent.answer_for(obs, None)
        if not self._critic:
            self.why_no_critic = "the policy has neither value(obs) nor action_values(obs)"

    def _attribute(self, name: str) -> Any:
        """Return an attribute of the policy, of what it wraps, or of its method's object."""
        values = (getattr(owner, name, None) for owner in self._owners)
        return next((value for value in values if value is not None), None)

    def _method(self, name: str) -> Callable[[Any], Any] | None:
        method = self._attribute(name)
        is_usable = callable(method) and not (
            name == "action_values" and self._spaces.is_continuous
        )
        return method if is_usable else None

    def _as_agent(self, policy: Any, game: ResolvedEnv) -> Agent:
        answer = getattr(policy, "act", policy)
        agent = UserAgent(policy, game)
        if not isinstance(policy, WrappedModel):
            agent.takes_masks |= self._attribute("takes_mask") is True or _has_mask_argument(answer)
        return agent

    def _claims_memory(self) -> bool:
        """Whether it says that it has memory, or has a `reset` that does something."""
        stated, reset = self._attribute("memoryless"), self._attribute("reset")
        if stated is not None:
            return not stated
        code = getattr(reset, "__code__", None)
        return callable(reset) and not (code and not code.co_names and not code.co_freevars)

    def _call(self, name: str, *arguments: float) -> None:
        if method := self._attribute(name):
            method(*arguments)

    def _observation(self, name: str) -> Any:
        return self._spaces.observation(self._envs.probe.observation_name(name))

    def _answer(self, name: str) -> list[float]:
        """Return a continuous action as shares of its range, or the chance of the second action."""
        obs = self._observation(name)
        if self._spaces.is_continuous:
            return self._spaces.shares(self._agent.choose(obs, None, True))
        mask = self._spaces.mask(self._envs.probe.situations[name].allowed_action).astype(bool)
        if isinstance(self._agent, UserAgent):
            return [float(self._agent.action_probs([obs], True, mask[None])[0, 1])]
        return [float(self._agent.choose(obs, mask, True))]

    def answers(self, name: str) -> Floats:
        """Return what it does in a situation, in a row for each time that it was asked."""
        rows = [self._answer_in_context(name) for _ in range(_FIRST_ANSWERS)]
        if all(row == rows[0] for row in rows):
            return np.array(rows[:1] * _ANSWERS)
        return np.array(rows + [self._answer_in_context(name) for _ in range(_ANSWERS - len(rows))])

    def _answer_in_context(self, name: str) -> list[float]:
        """Ask it once. A policy with memory is first shown how an episode came to the situation."""
        if self.has_reset:
            self._call("reset")
            for earlier in self._envs.probe.situations[name].shown_before:
                self._answer(earlier)
        self._call("reset")
        episode, length = self._envs.histories.get(name, ([], 0))
        for earlier, reward in episode[: length * self.has_reset]:
            self._answer(earlier)
            self._call("observe_reward", reward)
        return self._answer(name)

    def all_values(self) -> dict[str, Array] | None:
        """Return the values of both actions in each situation, or None if it shows none."""
        if self.has_memory:
            self.why_no_critic = "the values of a policy with memory depend on more than obs"
        if self.why_no_critic or not self._critic:
            return None
        names = self._envs.probe.situations
        try:
            values = [as_plain(self._critic(self._observation(name))) for name in names]
            rows = [np.broadcast_to(np.ravel(np.asarray(row, np.float64)), 2) for row in values]
        except Exception as error:
            self.why_no_critic = f"asking for a value failed with {describe_error(error)}"
            return None
        return dict(zip(names, np.nan_to_num(rows, nan=_HUGE).clip(-_HUGE, _HUGE), strict=True))


def _has_mask_argument(function: Callable[..., Any]) -> bool:
    try:
        names = list(parameters_of(function))
    except ValueError:  # Some built-in functions do not tell.
        return False
    return len(names) > 1 and "mask" in names[1]
