"""A trained policy, and whatever it shows of its critic."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...agents.agent import Agent
from ...core.arrays import Array, Bools, Floats
from ...core.checks import number
from ...core.outline import GameOutline, Identity
from ...core.signatures import parameters_of
from ...interop.code.errors import describe_error
from ...interop.envs.resolved import ResolvedEnv
from ...interop.policies.declared import DeclaredPolicy, as_plain
from ...interop.policies.user_agent import UserAgent
from ...interop.policies.wrapped_model import WrappedModel, model_in
from .probe import END
from .probe_env import ProbeEnvs

_HUGE = 1e6  # What stands for a value that has diverged.
_SAMPLES = 48  # Of a policy that draws its actions.


class Subject:
    """A user's own policy.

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
        self._envs = envs
        if model := model_in(policy):
            if model.get_env() is None:
                raise ValueError(
                    "the model has no env, so its wrappers are unknown; return it as trained"
                )
            policy = WrappedModel(model)
            if policy.normalises_rewards:
                self.why_no_critic = "its rewards are normalised, so its values have no fixed unit"
        source = policy.source if isinstance(policy, DeclaredPolicy) else policy
        self._owners = policy, source, getattr(source, "__self__", None)
        gamma = self._attribute("gamma")
        self.gamma = None if gamma is None else number("the policy's gamma", float(gamma))
        self._agent = policy if isinstance(policy, Agent) else self._as_agent(policy)
        self.takes_mask = self._agent.takes_masks and not isinstance(policy, Agent)
        self.has_memory = self._claims_memory()
        self.has_reset = self.has_memory or (
            callable(self._attribute("reset")) and not isinstance(policy, Agent | WrappedModel)
        )
        if not (self._critic("action_values") or self._critic("value")):
            self.why_no_critic = "the policy has neither value(obs) nor action_values(obs)"

    def _attribute(self, name: str) -> Any:
        found = (getattr(owner, name, None) for owner in self._owners)
        return next((one for one in found if one is not None), None)

    def _critic(self, name: str) -> Callable[[Any], Any] | None:
        method = self._attribute(name)
        is_usable = callable(method) and not (name == "action_values" and self._envs.is_continuous)
        return method if is_usable else None

    def _as_agent(self, policy: Any) -> Agent:
        answer = getattr(policy, "act", policy)
        if not callable(answer):
            raise TypeError(
                "the training function must return a function, an object with act(obs) or a "
                f"Stable-Baselines3 model, not a {type(policy).__name__}"
            )
        spaces = self._envs.observation_space(), self._envs.action_space()
        game = GameOutline(Identity(self._envs.probe.name, {}, {}, ()), *spaces)
        agent = UserAgent(policy, ResolvedEnv(game))
        if not isinstance(policy, WrappedModel):
            agent.takes_masks |= self._attribute("takes_mask") is True or _has_mask_argument(answer)
        return agent

    def _claims_memory(self) -> bool:
        """A `reset` that does nothing may be there only for form's sake."""
        stated, reset = self._attribute("memoryless"), self._attribute("reset")
        if stated is not None:
            return not stated
        code = getattr(reset, "__code__", None)
        return callable(reset) and not (code and not code.co_names and not code.co_freevars)

    def reset(self) -> None:
        if reset := self._attribute("reset"):
            reset()

    def hear(self, reward: float) -> None:
        if observe_reward := self._attribute("observe_reward"):
            observe_reward(reward)

    def answer(self, obs: Any, mask: Bools) -> float:
        """A continuous action as a share of its range, or the chance of the second action."""
        if self._envs.is_continuous:
            return self._envs.share(self._agent.choose(obs, None, True))
        if isinstance(self._agent, UserAgent):
            return float(self._agent.action_probs([obs], True, mask[None])[0, 1])
        return float(self._agent.choose(obs, mask, True))

    def values(self, obs: Any) -> Array:
        """The value of each action, or one value for both."""
        critic = self._critic("action_values") or self._critic("value")
        assert critic
        return np.ravel(np.asarray(as_plain(critic(obs)), np.float64))

    def shares(self) -> Floats:
        """Its answer in each situation, as a mean if it draws at random."""
        return np.array([self._mean_answer(name) for name in self._envs.probe.names])

    def _mean_answer(self, name: str) -> float:
        answers = [self._answer_in(name) for _ in range(6)]
        if len(set(answers)) > 1:
            answers += [self._answer_in(name) for _ in range(_SAMPLES - len(answers))]
        return float(np.mean(answers))

    def _answer_in(self, name: str) -> float:
        probe, answer = self._envs.probe, 0.0
        self.reset()
        for step in (*probe.situations[name].after * self.has_reset, name):
            if step == END:
                self.reset()
                continue
            mask = np.array(probe.allowed(probe.names.index(step)))
            answer = self.answer(self._envs.observation(probe.look_of(step)), mask)
            self.hear(probe.situations[step].moves[round(answer)].reward)
        return answer

    def all_values(self) -> Floats | None:
        """The value of both actions at each observation, or None if there is no critic to read."""
        if self.has_memory:
            self.why_no_critic = "the values of a policy with memory depend on more than obs"
        if self.why_no_critic:
            return None
        looks = range(len(self._envs.probe.looks))
        try:
            rows = [np.broadcast_to(self.values(self._envs.observation(one)), 2) for one in looks]
        except Exception as error:
            self.why_no_critic = f"asking for a value failed with {describe_error(error)}"
            return None
        return np.asarray(np.nan_to_num(rows, nan=_HUGE).clip(-_HUGE, _HUGE))


def _has_mask_argument(function: Callable[..., Any]) -> bool:
    try:
        names = list(parameters_of(function))
    except ValueError:  # Some built-in functions do not tell.
        return False
    return len(names) > 1 and "mask" in names[1]
