"""What all our agents have in common."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import gymnasium as gym
import numpy as np

from ..core.arrays import Array, Bools, Ints
from ..core.game import Game
from .files import replacing

FORMAT_VERSION = 1
MANIFEST = "knowwhen.json"


class Point(NamedTuple):
    """A policy's grade after some steps of training."""

    steps: int
    value: float
    low: float
    high: float
    exact: bool
    stats: dict[str, float]


@dataclass
class Training:
    seed: int
    steps: int = 0
    curve: list[Point] = field(default_factory=list)


class Agent(ABC):
    name: str
    game: Game | None  # What it was made for. A plain Stable-Baselines3 model does not say.
    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    memoryless: bool
    training: Training | None = None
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

    def act(self, obs: Array) -> int:
        action, _ = self.predict(obs)
        return action.item()  # type: ignore[no-any-return]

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
                manifest = {
                    "format": FORMAT_VERSION,
                    "learner": self.name,
                    "game": self.game.id,
                    "options": self.game.options,
                    "seed": self.training.seed,
                    "steps": self.training.steps,
                    "curve": [point._asdict() for point in self.training.curve],
                }
                archive.writestr(MANIFEST, json.dumps(manifest, indent=1))

    def write_to(self, archive: ZipFile) -> None:
        raise ValueError(f"{self.name} is hand-coded, so there is nothing to save; use its name")

    def __repr__(self) -> str:
        return f"<{self.name} for {self.game}>" if self.game else f"<{self.name}>"


def one_hot(actions: Array, count: int) -> Array:
    return np.asarray(actions[:, None] == np.arange(count), np.float64)
