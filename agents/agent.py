"""`Agent`, the base class of every policy that knowwhen can play.

A subclass implements `decide`, which acts on a batch, and `action_probs`, which exact grading
needs. The other ways to ask are built on `decide`: `predict` is Stable-Baselines3's interface,
`choose` gives one action to pass to an env, and `act` is its short form for users.
"""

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
        game: The game that it was made for, or None for a plain Stable-Baselines3 model.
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
    caveat: str | None = None  # A note to show beside its grade.
    _state: Any = None  # Its memory of the episode that `act` is playing.

    @abstractmethod
    def seed(self, seed: int | None) -> None:
        """Seeds the agent's own random numbers, which are separate from the env's."""

    @abstractmethod
    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        """Returns a memoryless agent's action probabilities, with a row per observation."""

    @abstractmethod
    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        """Returns an action per observation, and the memory to pass as `state` in the next call.

        `state` is None in the first call. `starts` flags the rows whose episode has just begun.
        """

    def reset(self) -> None:
        """Forgets the episode so far."""
        self._state = None

    def observe_reward(self, reward: float) -> None:
        """Tells the agent the last action's reward. An agent without memory ignores it."""

    def observe_action(self, action: int) -> None:
        """Tells the agent which action was played, which need not be the one that it chose."""

    def act(self, obs: Any) -> Any:
        """Returns the action for one observation."""
        action = self.choose(obs, None, True)
        return action.item() if isinstance(action, np.generic) else action

    def choose(self, obs: Any, mask: Bools | None, deterministic: bool) -> Any:
        """Returns the action for one observation, within the env's mask if it `takes_masks`."""
        actions, _ = self.predict(obs, None, None, deterministic, mask)
        return actions[()]  # An array without dimensions becomes a NumPy number.

    def predict(
        self,
        observation: Array,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Array | None = None,
    ) -> tuple[Array, Any]:
        """Returns actions and memory for one observation or a batch, as in Stable-Baselines3."""
        given, shape = np.asarray(observation), self.observation_space.shape or ()
        is_single = given.shape == shape
        if not is_single and given.shape[1:] != shape:
            raise ValueError(f"{self.name} takes observations of shape {shape}, not {given.shape}")
        batch = np.array(given.reshape(-1, *shape), self.observation_space.dtype, order="C")
        starts = np.zeros(len(batch), bool)
        if episode_start is not None:
            starts[:] = episode_start
        masks = None if action_masks is None else np.reshape(action_masks, (len(batch), -1))
        if not is_single:
            return self.decide(batch, state, starts, deterministic, masks)
        state = self._state if state is None else state
        actions, self._state = self.decide(batch, state, starts, deterministic, masks)
        return np.asarray(actions[0]), self._state

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a learned agent to a file that `knowwhen.load` reads."""
        with replacing(path) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
            self.write_to(archive)
            if self.game and self.training:
                write_manifest(archive, self.name, self.game, self.training, self.features)

    def write_to(self, archive: ZipFile) -> None:
        """Adds what the agent has learned to the zip that `save` is writing."""
        raise ValueError(f"{self.name} is hand-coded, so there is nothing to save; use its name")

    def __repr__(self) -> str:
        return f"<{self.name} for {self.game}>" if self.game else f"<{self.name}>"


def one_hot(actions: Array, count: int) -> Array:
    return np.asarray(actions[:, None] == np.arange(count), np.float64)
