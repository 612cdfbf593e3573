"""A user's function, object or declared policy as an agent."""

from typing import Any

import numpy as np

from ...agents.agent import Agent
from ...agents.sb3.network import NetworkAgent
from ...core.arrays import Array, Bools, Ints
from ...core.checks import action_in
from ..envs.resolved import ResolvedEnv, each_of
from .authors_states import GivenStates, refuse_if_written_for_states
from .declared import DeclaredPolicy
from .table_policy import TablePolicy, actions_of
from .tables import SUM_TOLERANCE, as_plain, is_table


class UserAgent(Agent):
    _first_action = 0  # A `Discrete` space may start at another number.

    def __init__(self, policy: Any, resolved: ResolvedEnv) -> None:
        self.answer = getattr(policy, "act", policy)
        declared: DeclaredPolicy = policy
        if not isinstance(policy, DeclaredPolicy):
            takes_mask = getattr(policy, "takes_mask", None) is True
            declared = DeclaredPolicy(policy, "action", False, takes_mask)
        self._returns, self.batched, self.takes_masks = (
            declared.returns,
            declared.batched,
            declared.takes_mask,
        )
        self.source = declared.source
        self.is_data = type(declared.source) in (np.ndarray, dict)  # With no code to check.
        self._forget = getattr(policy, "reset", None)
        self._hear_reward = getattr(policy, "observe_reward", None)
        self.name, self.game = declared.__name__, None
        self.observation_space, self.action_space = (
            resolved.observation_space,
            resolved.action_space,
        )
        if labels := actions_of(resolved).labels:
            self._first_action = labels[0]  # type: ignore[assignment]
        self._actions = len(labels)
        self.vouched_for = getattr(policy, "memoryless", None) is True
        denies = getattr(policy, "memoryless", None) is False
        self.memoryless = self.vouched_for or not (denies or self._forget or self._hear_reward)
        self._rng = np.random.default_rng()
        if is_table(declared.source) and not callable(declared.source):
            self.answer = TablePolicy(declared, resolved)
        elif declared.takes == "observations" and not self.batched:
            refuse_if_written_for_states(self.name, self._first_answer, resolved)
        if declared.takes == "states":
            self.answer = GivenStates(self.answer, resolved, self.batched)

    def _first_answer(self, obs: Any) -> Any:
        self.reset()
        return self.answer_for(obs, None)

    def seed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        if self._forget:
            self._forget()

    def observe_reward(self, reward: float) -> None:
        if self._hear_reward:
            self._hear_reward(reward)

    def act(self, obs: Any) -> Any:
        return self.choose(obs, None, True)

    def answer_for(self, obs: Any, mask: Bools | None) -> Any:
        """What the policy itself returns."""
        if self.batched or self.takes_masks:
            return self._answers([obs], None if mask is None else mask[None])[0]
        answer = self.answer(obs)
        return answer if type(answer) is int else as_plain(answer)

    def choose(self, obs: Any, mask: Bools | None, deterministic: bool) -> Any:
        answer = self.answer_for(obs, mask)
        if not self._actions:  # The env has its own kind of action.
            return answer
        if (type(answer) is int and self._returns == "action") or self._is_action(answer):
            return self._action(answer)
        return self.draw(self.row_of(answer, obs, deterministic))

    def draw(self, action_probs: Array) -> int:
        place = action_probs.cumsum()[:-1].searchsorted(self._rng.random(), "right")
        return self._first_action + int(place)

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        return np.array(
            [self.draw(row) for row in self.action_probs(observations, deterministic, masks)]
        ), None

    def action_probs(self, observations: Any, deterministic: bool, masks: Bools | None) -> Array:
        each = each_of(observations)
        answers = zip(self._answers(each, masks), each, strict=True)
        return np.array([self.row_of(answer, obs, deterministic) for answer, obs in answers])

    def _answers(self, observations: list[Any], masks: Bools | None) -> Any:
        if masks is None and self.takes_masks:
            masks = np.ones((len(observations), self._actions), bool)
        more = [masks.copy()] if masks is not None and self.takes_masks else []
        if not self.batched:
            return [as_plain(self.answer(*one)) for one in zip(observations, *more, strict=True)]
        first = observations[0]
        batch = (
            {name: np.array([obs[name] for obs in observations]) for name in first}
            if isinstance(first, dict)
            else np.array(observations)
        )
        answers = self.answer(batch, *more)
        if isinstance(answers, tuple) or np.shape(answers)[:1] != (len(observations),):
            raise ValueError(
                f"{self.name} is batched, so it must return an array with a row per observation"
            )
        return answers

    def _is_action(self, answer: Any) -> bool:
        if self._returns != "action":
            return False
        if isinstance(answer, list | tuple):
            return (
                len(answer) == 1 and isinstance(answer[0], int | np.integer) and self._actions > 1
            )
        is_whole = isinstance(answer, np.ndarray) and answer.dtype.kind in "iub"
        return np.ndim(answer) == 0 or (is_whole and answer.size == 1)

    def _action(self, answer: Any) -> int:
        is_wrapped = isinstance(answer, list | tuple | np.ndarray)
        action = np.ravel(answer)[0] if is_wrapped else answer
        return action_in(self._actions, action, self._first_action)

    def row_of(self, answer: Any, obs: Any, deterministic: bool) -> Array:
        """An answer as action probabilities."""
        if self._is_action(answer):
            place = self._action(answer) - self._first_action
            return np.asarray(np.arange(self._actions) == place, np.float64)
        try:
            row = np.array(answer, np.float64)
        except (TypeError, ValueError, RuntimeError):
            row = np.zeros(0)
        row = row[0] if row.shape == (1, self._actions) else row
        kind = self._returns if self._returns in ("logits", "values") else "probabilities"
        if row.shape != (self._actions,):
            fault = (
                f"{'an action or ' * (self._returns == 'action')}{self._actions} {kind} are needed"
            )
        elif np.isnan(row).any():
            fault = f"one of the {kind} is NaN"
        elif kind == "values" or (kind == "logits" and (deterministic or np.isinf(row.max()))):
            return np.asarray((row == row.max()) / (row == row.max()).sum())
        elif kind == "logits":
            odds = np.exp(row - row.max())
            return np.asarray(odds / odds.sum())
        elif row.min() < 0 or abs(row.sum() - 1) > SUM_TOLERANCE:
            fault = (
                "a probability is negative"
                if row.min() < 0
                else f"the probabilities sum to {row.sum():.6g}, not to 1"
            )
            fault += '. For logits or values, use knowwhen.as_policy(..., returns="logits")'
        else:
            return np.asarray(row / row.sum())
        raise ValueError(f"{self.name} returned {answer!r} for the observation {obs}: {fault}")


def is_users_code(agent: Agent) -> bool:
    """Whether a policy runs code of the user's, which may hold parts of the env that it plays."""
    if isinstance(agent, NetworkAgent):
        return has_own_predict(agent.model)
    return isinstance(agent, UserAgent) and not is_table(agent.source)


def has_own_predict(model: Any) -> bool:
    """Whether a Stable-Baselines3 model's `predict` is the user's, and so may do anything."""
    home = getattr(model.predict, "__module__", "")
    return not home.startswith(("stable_baselines3.", "sb3_contrib."))
