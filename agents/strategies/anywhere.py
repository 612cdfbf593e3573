"""Strategies for any game."""

from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ...core.arrays import Array, Bools, Ints
from ...core.engine.jit import jit_struct
from ...core.engine.rules import HasActionCount
from ...core.game import Game
from ...core.spaces import ARRAY_SPACES, count_of
from ..agent import Agent
from ..compiled_agent import CompiledAgent, any_allowed
from .playbook import Recipe


@jit_struct
class RandomAction(NamedTuple):
    unused: int = 0  # Numba cannot pass an empty record.

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        return any_allowed(actions, mask, memory)


Random = RandomAction  # The name in pickles from earlier versions.


@jit_struct
class Always(NamedTuple):
    action: int

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        return self.action


def _even_chances(game: Game, observations: Array) -> Array:
    """Returns the action probabilities of `RandomAction`."""
    masks = game.masks(observations)
    return masks / masks.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


class RandomInAnySpace(Agent):
    """Draws from the action space, whatever the spaces are."""

    memoryless = True

    def __init__(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> None:
        self.game, self.observation_space = None, observation_space
        self.name, self.action_space = "random", action_space

    def seed(self, seed: int | None) -> None:
        self.action_space = deepcopy(self.action_space)  # The env's own keeps its generator.
        self.action_space.seed(seed)

    def choose(self, obs: Any, mask: Bools | None, deterministic: bool) -> Any:
        return self.action_space.sample(None if mask is None else mask.astype(np.int8))

    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        if masks is None:
            masks = np.ones((len(observations), count_of(self.action_space)), bool)
        return np.asarray(masks / masks.sum(axis=1, keepdims=True))

    def decide(self, observations: Array, *unused: Any) -> tuple[Ints, None]:
        return np.array([self.action_space.sample() for _ in observations]), None


def _random(game: Game) -> Agent:
    if game.actions and isinstance(game.observation_space, ARRAY_SPACES):
        return CompiledAgent(game, RandomAction(), action_probs=partial(_even_chances, game))
    return RandomInAnySpace(game.observation_space, game.action_space)


RANDOM = Recipe("any unmasked action", _random)
