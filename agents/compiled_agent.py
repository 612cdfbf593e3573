"""Agents whose decisions are compiled, so that the simulator can run them in its own loop."""

import math
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol, cast

import gymnasium as gym
import numpy as np

from ..core.arrays import Array, Bools, Ints
from ..core.engine.jit import compiled, jit_struct
from ..core.engine.lazy import lazy_kernel
from ..core.engine.rules import Actions
from ..core.engine.streams import STREAM, below, substream
from ..core.game import Game
from ..core.seeds import stream_key
from .agent import Agent, one_hot

# An agent's memory after its stream. STARTED is 0 as an episode starts; the rest is its own.
STARTED, NOTES = 1, 2


class Strategy(Protocol):
    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        """Choose from the observation and its mask. The game's state is out of reach."""


@jit_struct
class ActionCount(NamedTuple):
    """Stands in for the rules where an agent acts outside the compiled engine."""

    number: int

    def choices(self) -> int:
        return self.number


@compiled
def forget(memory: Ints, key: int, episode: int) -> None:
    memory[STREAM], memory[STARTED] = substream(key, episode), False


@compiled
def any_allowed(actions: Actions, mask: Array, rng: Ints) -> int:
    allowed = 0
    for action in range(actions.choices()):
        allowed += int(mask[action])
    ticket, chosen = below(rng, allowed), 0
    for action in range(actions.choices()):
        ticket -= int(mask[action])
        chosen += ticket >= 0
    return chosen


@compiled
def as_note(reward: float) -> np.int64:
    """A reward's bits, as memory holds only whole numbers."""
    return np.float64(reward + 0.0).view(np.int64)


def _act_on_all(
    strategy: Strategy,
    actions: Actions,
    observations: Array,
    masks: Array,
    memories: Ints,
    starts: Bools,
    key: int,
    episode: int,
    chosen: Ints,
) -> int:
    for row in range(len(observations)):
        if starts[row]:
            forget(memories[row], key, episode)
            episode += 1
        chosen[row] = strategy.act(actions, observations[row], masks[row], memories[row])
    return episode


class CompiledAgent(Agent):
    """A strategy that draws random numbers comes with `action_probs`, its probabilities."""

    game: Game
    hears_rewards = False  # If so, its first note is the last reward, as `as_note` gives it.

    def __init__(
        self,
        game: Game,
        strategy: Strategy,
        *,
        notes: int = 0,
        action_probs: Callable[[Array], Array] | None = None,
    ) -> None:
        self.name = type(strategy).__name__
        self.game, self.strategy = game, strategy
        self.observation_space = game.observation_space
        self.action_space = gym.spaces.Discrete(game.actions)
        self.memory_size, self.memoryless = NOTES + notes, notes == 0
        self._action_probs = action_probs
        self.seed(None)

    def seed(self, seed: int | None) -> None:
        self._key, self._episodes = stream_key(seed), 0
        self.reset()

    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        if self._action_probs:
            return self._action_probs(observations)
        actions, _ = self.predict(observations, action_masks=masks)
        return one_hot(actions, self.game.actions)

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        count = len(observations)
        if state is None:
            state, starts = np.zeros((count, self._state_width), np.int64), np.ones(count, bool)
        else:
            state = self._checked_state(state, count)
        masks = self.game.masks(observations) if masks is None else masks
        if masks.shape != (count, self.game.actions) or not masks.any(axis=1).all():
            raise ValueError(
                f"a mask needs {self.game.actions} flags, of which one at least is set"
            )
        chosen, rows = (
            np.empty(count, np.int64),
            observations.reshape(count, math.prod(observations.shape[1:])),
        )
        self._episodes = lazy_kernel(_act_on_all, self.strategy)(
            ActionCount(self.game.actions),
            rows,
            (masks != 0).astype(np.int8),
            state,
            starts,
            self._key,
            self._episodes,
            chosen,
        )
        self.seal(state)
        return chosen, state

    @property
    def _state_width(self) -> int:
        """Compiled code follows the indices in a memory unchecked, so one with notes is sealed."""
        return self.memory_size + (not self.memoryless)

    @cached_property
    def _seal_weights(self) -> Ints:
        """Different for each kind of agent and game. The last reward may be written at any time."""
        sizes = [getattr(one, "shape", one) for one in cast(tuple[Any, ...], self.strategy)]
        salt = zlib.crc32(f"{type(self.strategy).__name__} {self.game} {sizes}".encode())
        weights = np.random.default_rng(salt).integers(2**62, size=self.memory_size) * 2 + 1
        weights[NOTES] *= not self.hears_rewards
        return weights

    def seal(self, state: Ints) -> None:
        """Write a checksum of each row's memory after it."""
        if not self.memoryless:
            state[:, -1] = state[:, :-1] @ self._seal_weights

    def _checked_state(self, state: Any, count: int) -> Ints:
        fits = isinstance(state, np.ndarray) and state.dtype == np.int64
        if fits and state.shape == (count, self._state_width):
            own: Ints = np.require(state, requirements=["C", "W", "A", "E"])
            if self.memoryless or np.array_equal(own[:, -1], own[:, :-1] @ self._seal_weights):
                return own
        raise ValueError(f"state must be what {self.name} returned for a batch of this size")
