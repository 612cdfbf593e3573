"""Calls a user's `train(make_env, steps, seed)`. Its envs are seeded and share one step budget."""

import random
import sys
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from ...core.arrays import Array
from ...core.signatures import call_of, can_be_called
from ..code.errors import describe_error

_PARAMETERS = "make_env", "steps", "seed"
GRACE = 0.05  # The share by which a learner may overrun, to finish an episode or a rollout.


class OverBudgetError(RuntimeError):
    """A learner took more steps than it was allowed."""


class EnvSource(Protocol):
    def single(self) -> gym.Env[Any, Any]: ...

    def vector(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]: ...


class Budget:
    """Makes a learner's envs, and counts the steps that it takes in all of them."""

    def __init__(self, source: EnvSource, steps: int, seed: int, grace: float = GRACE) -> None:
        self.steps, self.used, self._grace = steps, 0, grace
        self._source, self._seeds = source, np.random.default_rng(seed)
        self._is_open, self.has_made_env = True, False

    def close(self) -> None:
        """Stops counting, so that the steps of grading are free."""
        self.spend(0)  # In case the algorithm caught the error.
        self._is_open = False

    def spend(self, steps: int) -> None:
        if not self._is_open:
            return
        self.used += steps
        if self.used > self.steps * (1 + self._grace):
            raise OverBudgetError(
                f"{self.used:,} steps used, over the budget of {self.steps:,} "
                f"and its {self._grace:.0%} of grace"
            )

    def make_env(self, num_envs: int | None = None, **vector_options: Any) -> Any:
        """Returns one env, or with `num_envs` a vector env, which also takes `autoreset_mode`."""
        if vector_options.keys() - {"autoreset_mode"} or (vector_options and num_envs is None):
            raise TypeError("make_env takes num_envs, and with it autoreset_mode; nothing else")
        self.has_made_env = True
        env: _CountedEnv | _CountedVectorEnv
        if num_envs is None:
            env = _CountedEnv(self._source.single(), self)
        else:
            env = _CountedVectorEnv(self._source.vector(num_envs, **vector_options), self)
        # Seeded once, so that a run repeats even if the algorithm never passes a seed.
        env.reset(seed=int(self._seeds.integers(2**62)))
        env.action_space.seed(int(self._seeds.integers(2**62)))
        return env

    def __deepcopy__(self, memo: object) -> "Budget":
        return self  # A copy of an env draws on the same budget.

    def __reduce__(self) -> Any:
        raise TypeError(
            "steps in another process cannot be counted; use make_env(num_envs=n) for many envs, "
            "or with Stable-Baselines3 make_vec_env(make_env, n_envs=n)"
        )


class _CountedEnv(gym.Wrapper[Array, Any, Array, Any]):
    def __init__(self, env: gym.Env[Array, Any], budget: Budget) -> None:
        super().__init__(env)
        self._budget = budget

    def step(self, action: Any) -> Any:
        self._budget.spend(1)
        return self.env.step(action)


class _CountedVectorEnv(gym.vector.VectorWrapper):
    """Counts a step for each env, apart from those that the step only resets."""

    def __init__(self, env: gym.vector.VectorEnv[Any, Any, Any], budget: Budget) -> None:
        super().__init__(env)
        self._budget, self._resetting = budget, np.zeros(env.num_envs, bool)
        # Not from its metadata, which Gymnasium 1.2 and 1.3 share between vector envs.
        self._mode = AutoresetMode(vars(env.unwrapped)["autoreset_mode"])
        self.metadata = env.metadata | {"autoreset_mode": self._mode}

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        self._resetting[(options or {}).get("reset_mask", ...)] = False
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        self._budget.spend(int(np.count_nonzero(~self._resetting)))
        result = self.env.step(actions)
        if self._mode is AutoresetMode.NEXT_STEP:
            _, _, terminated, truncated, _ = result
            self._resetting = terminated | truncated
        return result


def trained_policy(train: Any, budget: Budget, seed: int, global_seed: int, **more: Any) -> Any:
    """Seeds the global generators, calls `train` under the budget, and returns its policy."""
    if not callable(train):
        raise TypeError(f"the algorithm must be a function, not a {type(train).__name__}")
    if not can_be_called(train, *_PARAMETERS, **more):
        if can_be_called(train, *_PARAMETERS):
            raise TypeError(
                f"the learner cannot take {', '.join(more)}: it has {call_of('', train)}"
            )
        raise TypeError(_wrong_signature(train))
    random.seed(global_seed)
    np.random.seed(global_seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(global_seed)
    try:
        policy = train(budget.make_env, budget.steps, seed, **more)
    except AttributeError as error:
        if error.obj is not Budget.make_env:
            raise
        misuse = f"{_wrong_signature(train)}, which uses make_env as an env; call it to get one"
        raise TypeError(misuse).with_traceback(error.__traceback__) from None
    budget.close()
    if policy is None:
        raise TypeError("the training function returned None; it must return the policy")
    return policy


def _wrong_signature(train: Any) -> str:
    name = getattr(train, "__name__", type(train).__name__)
    return f"expected {name}({', '.join(_PARAMETERS)}), but found {call_of(name, train)}"


def describe_training_error(error: BaseException) -> str:
    """Describes an error, and rewords the misleading one that SB3 gives for a vector env."""
    message = str(error)
    if "OpenAI Gym" in message and "vector" in message.lower():
        error = TypeError(
            "Stable-Baselines3 takes no Gymnasium vector env; in place of make_env(num_envs=n), "
            "pass it stable_baselines3.common.env_util.make_vec_env(make_env, n_envs=n)"
        ).with_traceback(error.__traceback__)
    return describe_error(error)
