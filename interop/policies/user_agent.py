"""A user's function, object or declared policy as an agent."""

from typing import Any

import numpy as np

from ...agents.agent import Agent
from ...agents.sb3.network import NetworkAgent, stacked
from ...core.arrays import Array, Bools, Ints
from ...core.checks import action_in
from ..envs.resolved import ResolvedEnv, split_batch
from .authors_states import GivenStates, refuse_if_written_for_states
from .declared import DeclaredPolicy
from .table_policy import TablePolicy, actions_of
from .tables import SUM_TOLERANCE, as_plain, is_table


class UserAgent(Agent):
    """Calls a user's policy, and reads its answer as an action or as action probabilities."""

    _first_action = 0  # A `Discrete` space may start at another number.

    def __init__(self, policy: Any, resolved: ResolvedEnv) -> None:
        self.answer = getattr(policy, "act", policy)
        declared: DeclaredPolicy = policy
        if not isinstance(policy, DeclaredPolicy):
            takes_mask = getattr(policy, "takes_mask", None) is True
            declared = DeclaredPolicy(policy, "action", False, takes_mask)
        self.name, self.game, self.source = declared.__name__, None, declared.source
        self._returns, self.batched = declared.returns, declared.batched
        self.takes_masks = declared.takes_mask
        self.is_data = type(declared.source) in (np.ndarray, dict)  # It has no code to check.
        self._forget = getattr(policy, "reset", None)
        self._hear_reward = getattr(policy, "observe_reward", None)
        self.observation_space = resolved.observation_space
        self.action_space = resolved.action_space
        if labels := actions_of(resolved).labels:
            self._first_action = labels[0]  # type: ignore[assignment]
        self._actions = len(labels)  # 0 unless they are discrete.
        claim = getattr(policy, "memoryless", None)
        self.vouched_for = claim is True
        has_memory = claim is False or self._forget or self._hear_reward
        self.memoryless = self.vouched_for or not has_memory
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

    def choose(self, obs: Any, mask: Bools | None, deterministic: bool) -> Any:
        answer = self.answer_for(obs, mask)
        if not self._actions:
            return answer
        if self._is_action(answer):
            return self._action(answer)
        return self._draw(self.row_of(answer, obs, deterministic))

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        rows = self.action_probs(observations, deterministic, masks)
        return np.array([self._draw(row) for row in rows]), None

    def action_probs(self, observations: Any, deterministic: bool, masks: Bools | None) -> Array:
        singles = split_batch(observations)
        answers = zip(self._answers(singles, masks), singles, strict=True)
        return np.array([self.row_of(answer, obs, deterministic) for answer, obs in answers])

    def answer_for(self, obs: Any, mask: Bools | None) -> Any:
        """Returns the policy's own answer for one observation."""
        if self.batched or self.takes_masks:
            return self._answers([obs], None if mask is None else mask[None])[0]
        answer = self.answer(obs)
        return answer if type(answer) is int else as_plain(answer)

    def _answers(self, observations: list[Any], masks: Bools | None) -> Any:
        inputs: list[Any] = [stacked(observations) if self.batched else observations]
        if self.takes_masks:
            shape = len(observations), self._actions
            inputs.append(np.ones(shape, bool) if masks is None else masks.copy())
        if not self.batched:
            return [as_plain(self.answer(*arguments)) for arguments in zip(*inputs, strict=True)]
        answers = self.answer(*inputs)
        if isinstance(answers, tuple) or np.shape(answers)[:1] != (len(observations),):
            raise ValueError(
                f"{self.name} is batched, so it must return an array with a row per observation"
            )
        return answers

    def _draw(self, action_probs: Array) -> int:
        index = action_probs.cumsum()[:-1].searchsorted(self._rng.random(), "right")
        return self._first_action + int(index)

    def _is_action(self, answer: Any) -> bool:
        """Whether the answer is one action, perhaps in a list, and not a number for each action."""
        if self._returns != "action":
            return False
        if type(answer) is int:  # The usual case comes first, for speed.
            return True
        if isinstance(answer, list | tuple):
            is_single = len(answer) == 1 and self._actions > 1
            return is_single and isinstance(answer[0], int | np.integer)
        is_whole = isinstance(answer, np.ndarray) and answer.dtype.kind in "iub"
        return np.ndim(answer) == 0 or (is_whole and answer.size == 1)

    def _action(self, answer: Any) -> int:
        is_wrapped = isinstance(answer, list | tuple | np.ndarray)
        action = np.ravel(answer)[0] if is_wrapped else answer
        return action_in(self._actions, action, self._first_action)

    def row_of(self, answer: Any, obs: Any, deterministic: bool) -> Array:
        """Converts an answer to action probabilities, or raises `ValueError` if it is invalid."""
        if self._is_action(answer):
            index = self._action(answer) - self._first_action
            return np.asarray(np.arange(self._actions) == index, np.float64)
        try:
            row = np.array(answer, np.float64)
        except (TypeError, ValueError, RuntimeError):
            row = np.zeros(0)
        row = row[0] if row.shape == (1, self._actions) else row
        kind = "probabilities" if self._returns == "action" else self._returns
        if fault := self._fault_in(row, kind):
            raise ValueError(f"{self.name} returned {answer!r} for the observation {obs}: {fault}")
        if kind == "probabilities":
            weights = row
        elif kind == "values" or deterministic or np.isinf(row.max()):
            weights = row == row.max()  # Ties are split evenly.
        else:
            weights = np.exp(row - row.max())
        return np.asarray(weights / weights.sum())

    def _fault_in(self, row: Array, kind: str) -> str | None:
        if row.shape != (self._actions,):
            alternative = "an action or " if self._returns == "action" else ""
            return f"{alternative}{self._actions} {kind} are needed"
        if np.isnan(row).any():
            return f"one of the {kind} is NaN"
        hint = 'For logits or values, use knowwhen.as_policy(..., returns="logits")'
        if kind == "probabilities" and row.min() < 0:
            return f"a probability is negative. {hint}"
        if kind == "probabilities" and abs(row.sum() - 1) > SUM_TOLERANCE:
            return f"the probabilities sum to {row.sum():.6g}, not to 1. {hint}"
        return None


def is_users_code(agent: Agent) -> bool:
    """Whether a policy runs code of the user's, which may hold parts of the env that it plays."""
    if isinstance(agent, NetworkAgent):
        return has_own_predict(agent.model)
    return isinstance(agent, UserAgent) and not is_table(agent.source)


def has_own_predict(model: Any) -> bool:
    """Whether a Stable-Baselines3 model's `predict` is the user's, and so may do anything."""
    module = getattr(model.predict, "__module__", "")
    return not module.startswith(("stable_baselines3.", "sb3_contrib."))
