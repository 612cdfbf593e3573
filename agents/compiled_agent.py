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
from ..core.engine.rules import HasActionCount
from ..core.engine.streams import STREAM, below, substream
from ..core.game import Game
from ..core.seeds import stream_key
from .agent import Agent, one_hot

# An agent's memory is a row of integers: its random stream, a flag that is 0 as an episode starts,
# and from NOTES on whatever its strategy wants to remember.
STARTED, NOTES = 1, 2


class Strategy(Protocol):
    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        """Returns an action for the observation and its mask. The game's state is hidden."""


@jit_struct
class ActionCount(NamedTuple):
    """Stands in for the rules where an agent acts outside the compiled engine."""

    number: int

    def choices(self) -> int:
        return self.number


@compiled
def forget(memory: Ints, key: int, episode: int) -> None:
    """Resets the memory for a new episode, with that episode's own random stream."""
    memory[STREAM], memory[STARTED] = substream(key, episode), False


@compiled
def any_allowed(actions: HasActionCount, mask: Array, rng: Ints) -> int:
    """Returns an unmasked action, uniformly at random. It has no branches, to stay in SIMD."""
    allowed = 0
    for action in range(actions.choices()):
        allowed += int(mask[action])
    to_skip, chosen = below(rng, allowed), 0
    for action in range(actions.choices()):
        to_skip -= int(mask[action])
        chosen += to_skip >= 0
    return chosen


@compiled
def as_note(reward: float) -> np.int64:
    """Returns a reward's bits as an integer, which memory can hold. -0.0 becomes 0.0."""
    return np.float64(reward + 0.0).view(np.int64)


def _act_on_all(
    strategy: Strategy,
    actions: HasActionCount,
    observations: Array,
    masks: Array,
    memories: Ints,
    starts: Bools,
    key: int,
    episode: int,
    chosen: Ints,
) -> int:
    """Fills `chosen` with an action per observation. Returns the number of the next episode."""
    for row in range(len(observations)):
        if starts[row]:
            forget(memories[row], key, episode)
            episode += 1
        chosen[row] = strategy.act(actions, observations[row], masks[row], memories[row])
    return episode


class CompiledAgent(Agent):
    """Plays a compiled `Strategy`, which needs `notes` integers of memory.

    A strategy that draws random numbers must come with `action_probs`, a function that gives its
    action probabilities for a batch of observations.
    """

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
            raise ValueError(f"a mask needs {self.game.actions} flags, with at least one set")
        chosen = np.empty(count, np.int64)
        self._episodes = lazy_kernel(_act_on_all, self.strategy)(
            ActionCount(self.game.actions),
            observations.reshape(count, math.prod(observations.shape[1:])),
            (masks != 0).astype(np.int8),
            state,
            starts,
            self._key,
            self._episodes,
            chosen,
        )
        self.write_checksum(state)
        return chosen, state

    @property
    def _state_width(self) -> int:
        """The memory's size, and one more column for a checksum if it has notes."""
        return self.memory_size + (not self.memoryless)

    @cached_property
    def _checksum_weights(self) -> Ints:
        """Random odd weights, which differ for each kind of agent and game."""
        sizes = [getattr(field, "shape", field) for field in cast(tuple[Any, ...], self.strategy)]
        salt = zlib.crc32(f"{type(self.strategy).__name__} {self.game} {sizes}".encode())
        weights = np.random.default_rng(salt).integers(2**62, size=self.memory_size) * 2 + 1
        if self.hears_rewards:  # The last reward may be written at any time.
            weights[NOTES] = 0
        return weights

    def write_checksum(self, state: Ints) -> None:
        """Writes a checksum of each row's memory in the last column."""
        if not self.memoryless:
            state[:, -1] = state[:, :-1] @ self._checksum_weights

    def _checked_state(self, state: Any, count: int) -> Ints:
        """Refuses another agent's memory, since compiled code follows its indices unchecked."""
        is_integers = isinstance(state, np.ndarray) and state.dtype == np.int64
        if is_integers and state.shape == (count, self._state_width):
            memory: Ints = np.require(state, requirements=["C", "W", "A", "E"])
            if self.memoryless or (memory[:, -1] == memory[:, :-1] @ self._checksum_weights).all():
                return memory
        raise ValueError(f"state must be what {self.name} returned for a batch of this size")
