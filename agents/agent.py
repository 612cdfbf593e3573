"""What all our agents have in common."""

from abc import ABC, abstractmethod
from os import PathLike
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import gymnasium as gym
import numpy as np

from ..core.arrays import Array, Bools, Ints, WritableWhenUnpickled
from ..core.game import Game
from .features import PLAIN
from .files import replacing
from .manifest import Point as Point  # Pickles from version 0.1 look for it here.
from .manifest import Training, write_manifest


class Agent(WritableWhenUnpickled, ABC):
    """A hand-coded or learned policy.

    Attributes:
        name: Its name, such as "switch" or "q-learning".
        game: What it was made for. A plain Stable-Baselines3 model does not say.
        memoryless: Whether its action depends on the observation alone.
        training: For a learned agent, its seed, its steps and its learning curve.
    """

    name: str
    game: Game | None
    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    memoryless: bool
    training: Training | None = None
    features = PLAIN  # How a learned agent reads an observation.
    takes_masks = True
    caveat: str | None = None  # What to bear in mind about its grade.
    _state: Any = None

    @abstractmethod
    def seed(self, seed: int | None) -> None:
        """Seed the agent's own random numbers, which are apart from the env's."""

    @abstractmethod
    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        """A memoryless agent's action probabilities, a row per observation."""

    @abstractmethod
    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        """An action per observation and the memory to pass back in, which is None at first."""

    def reset(self) -> None:
        """Forget the episode so far."""
        self._state = None

    def observe_reward(self, reward: float) -> None:
        """Hear what the last action paid. Only an agent with memory can make use of it."""

    def observe_action(self, action: int) -> None:
        """Hear that this action was played, which need not be the one that the agent chose."""

    def act(self, obs: Any) -> Any:
        """The action for one observation."""
        action, _ = self.predict(obs)
        return action if action.ndim else action.item()

    def choose(self, obs: Any, mask: Bools | None, deterministic: bool) -> Any:
        """The action for one observation, with the env's mask if the agent `takes_masks`."""
        return self.predict(obs, None, None, deterministic, mask)[0][()]

    def predict(
        self,
        observation: Array,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Array | None = None,
    ) -> tuple[Array, Any]:
        """Act on one observation or a batch, as a Stable-Baselines3 model does."""
        given, shape = np.asarray(observation), self.observation_space.shape or ()
        single = given.shape == shape
        if not single and given.shape[1:] != shape:
            raise ValueError(f"{self.name} takes observations of shape {shape}, not {given.shape}")
        batch = np.array(given.reshape(-1, *shape), self.observation_space.dtype, order="C")
        starts = np.zeros(len(batch), bool)
        if episode_start is not None:
            starts[:] = episode_start
        masks = None if action_masks is None else np.reshape(action_masks, (len(batch), -1))
        if not single:
            return self.decide(batch, state, starts, deterministic, masks)
        state = self._state if state is None else state
        actions, self._state = self.decide(batch, state, starts, deterministic, masks)
        return np.asarray(actions[0]), self._state

    def save(self, path: str | PathLike[str]) -> None:
        """Write a learned agent to a file that `knowwhen.load` reads."""
        with replacing(path) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
            self.write_to(archive)
            if self.game and self.training:
                write_manifest(archive, self.name, self.game, self.training, self.features)

    def write_to(self, archive: ZipFile) -> None:
        raise ValueError(f"{self.name} is hand-coded, so there is nothing to save; use its name")

    def __repr__(self) -> str:
        return f"<{self.name} for {self.game}>" if self.game else f"<{self.name}>"


def one_hot(actions: Array, count: int) -> Array:
    return np.asarray(actions[:, None] == np.arange(count), np.float64)
