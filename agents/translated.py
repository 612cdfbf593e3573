"""Lets one of our agents play in an env that was made with `observation=`."""

from copy import copy
from os import PathLike
from typing import Any

from ..core.adapters.views import View
from ..core.arrays import Array, Bools, Ints
from .agent import Agent


class TranslatedAgent(Agent):
    """Turns each observation back into the game's own, which is what the `inner` agent reads."""

    def __init__(self, inner: Agent, view: View) -> None:
        self.inner, self._view = inner, view
        self.name, self.game, self.training = inner.name, inner.game, inner.training
        self.observation_space, self.action_space = view.make_space(), inner.action_space
        self.memoryless = inner.memoryless

    def __copy__(self) -> "TranslatedAgent":
        return TranslatedAgent(copy(self.inner), self._view)

    @property
    def model(self) -> Any:
        """The inner agent's Stable-Baselines3 model, which reads the game's own observations."""
        return self.inner.model  # type: ignore[attr-defined]

    def seed(self, seed: int | None) -> None:
        self.inner.seed(seed)
        self.reset()

    def observe_reward(self, reward: float) -> None:
        self.inner._state = self._state
        self.inner.observe_reward(reward)

    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        return self.inner.action_probs(self._view.decode(observations), deterministic, masks)

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        decoded = self._view.decode(observations)
        return self.inner.decide(decoded, state, starts, deterministic, masks)

    def predict(self, observation: Any, *args: Any, **kwargs: Any) -> tuple[Array, Any]:
        """Also takes a single observation that is not an array, such as a dict, and no batch."""
        if not self._view.takes_objects:
            return super().predict(observation, *args, **kwargs)
        self.inner._state = self._state
        [decoded] = self._view.decode([observation])  # type: ignore[arg-type]
        action, self._state = self.inner.predict(decoded, *args, **kwargs)
        return action, self._state

    def save(self, path: str | PathLike[str]) -> None:
        self.inner.save(path)


def translated(agent: Agent, view: View | None) -> Agent:
    return TranslatedAgent(agent, view) if view else agent
