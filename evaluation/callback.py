"""`GradingCallback`: grades a user's own Stable-Baselines3 model while it trains."""

import warnings
from os import PathLike
from typing import Any

from ..agents.extras import require
from ..agents.manifest import Point
from ..core.checks import count_up_to
from ..interop.envs.borrowing import can_be_borrowed
from ..interop.envs.layers import layers_of
from ..interop.envs.resolving import resolve_env
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.user_agent import has_own_predict
from .memory_advice import memory_advice
from .training import grade_point, write_curves

require("sb3", "GradingCallback")
from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402

_FEWEST_CHECKED_STEPS = 100


class GradingCallback(BaseCallback):
    """Appends the policy's value to `curve` between updates, at most once in `every` steps.

    It also logs `knowwhen/value`, and `to_csv(path)` writes the curve. Under an event callback,
    such as `EveryNTimesteps`, it grades at the start and at each event.

    Args:
        env: The game to grade on: an id, a problem or an env.
        every: The fewest steps between two grades. By default there are 20 per call of `learn`.
        deterministic: False grades the action probabilities, not the greedy action.
        seed: Fixes the deals, where the value has to be simulated.

    Example:
        >>> from stable_baselines3 import A2C
        >>> grading = GradingCallback("MontyHall-v0", every=10)
        >>> model = A2C("MlpPolicy", "MontyHall-v0", device="cpu").learn(20, callback=grading)
        >>> [point.steps for point in grading.curve]
        [0, 10, 20]
    """

    def __init__(
        self, env: Any, every: int | None = None, deterministic: bool = True, seed: int = 0
    ) -> None:
        super().__init__()
        self.curve: list[Point] = []
        self._env = env
        self._resolved = resolve_env(env)
        self._every = None if every is None else count_up_to("every", every)
        self._deterministic, self._seed = deterministic, seed

    def _init_callback(self) -> None:
        in_training = {id(layer) for layer in layers_of(self.training_env)}
        shared = [layer for layer in layers_of(self._env) if id(layer) in in_training]
        if not all(can_be_borrowed(layer, has_own_predict(self.model)) for layer in shared):
            raise ValueError(
                "grading has to play in this env, whose state cannot be put back for the training "
                "that runs on it; give GradingCallback a second one"
            )
        if advice := memory_advice(*agent_and_env(self.model, self._resolved)):
            warnings.warn(f"{self._resolved}: {advice}", stacklevel=1)

    def _on_training_start(self) -> None:
        self._record()

    def _on_rollout_start(self) -> None:
        planned = self.model._total_timesteps - self.model._num_timesteps_at_start
        self._record(fewest_steps=self._every or max(1, planned // 20))

    def _on_step(self) -> bool:
        if self.parent is not None:  # An event callback calls this at each of its events.
            self._record(fewest_steps=self._every or 1)
        return True

    def _on_training_end(self) -> None:
        self._record()

    def _record(self, fewest_steps: int = 1) -> None:
        """Grades the policy, unless the last grade was fewer steps ago than this."""
        steps = self.model.num_timesteps
        # A new call of `learn` counts its steps from 0 again.
        elapsed = abs(steps - self.curve[-1].steps) if self.curve else 0
        if self.curve and elapsed < fewest_steps:
            return
        # The check by real play gets half of each env's steps, which is cheap beside training.
        affordable = elapsed // self.model.n_envs // 2
        point = grade_point(
            self.model,
            self._resolved,
            steps,
            self._seed,
            deterministic=self._deterministic,
            exact=None if all(earlier.exact for earlier in self.curve) else False,
            most_checked_steps=max(affordable, _FEWEST_CHECKED_STEPS),
        )
        self.curve.append(point)
        self.logger.record("knowwhen/value", point.value)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write the curve, with a row for each grade."""
        write_curves(path, {self.model.seed: self.curve})
