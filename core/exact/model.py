"""The exact model of a game: its probabilities over what the player can know."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from ..arrays import Array, Floats, Ints

END = -1  # In place of a node: the episode is over.
MOST_CELLS = 25_000_000  # Of any one table, which keeps a model within about a gigabyte.


class NotExactError(ValueError):
    """No exact answer is possible. The message says why."""


def check_size(game: object, cells: float, limit: float = MOST_CELLS) -> None:
    if cells > limit:
        raise NotExactError(f"{game} is too large to enumerate")


class PolicyFn(Protocol):
    def __call__(self, observations: Array, /) -> Array:
        """A row of action probabilities per observation."""


class Model(ABC):
    """A graph in which chance and the player take turns.

    At a *node*, chance picks one of that node's *states*. At a state the player acts, and
    the action splits into a few *branches*, each with a reward and a next node or `END`.
    Play starts at node 0, and branches lead only to later nodes.

    A `looped` model is instead one round that is played `stages` times. Its branches lead to any
    node of the next stage, which saves storing the round again for each tick of the clock.
    """

    first_state: Ints  # Junction j owns the states from first_state[j] up to first_state[j + 1].
    arrival: Floats  # [state]: its chance, given its node.
    leads_to: Array  # [state, action, branch]
    chance: Floats  # [state, action, branch]
    reward: Floats  # [state, action, branch]
    tallies: dict[str, Array]  # [state, action]: what it adds, on average, to a fact.
    looped = False
    stages = 1
    hidden_history: str | None = None  # Why an observation does not fix the state, if it does not.

    def _allocate(self, node_sizes: Array, actions: int, branches: int) -> None:
        self.first_state = np.concatenate([[0], np.cumsum(node_sizes)]).astype(np.int64)
        shape = (self.first_state[-1], actions, branches)
        self.leads_to = np.full(shape, END, np.int32)
        self.chance, self.reward = np.zeros(shape), np.zeros(shape)

    @property
    def nodes(self) -> int:
        return len(self.first_state) - 1

    @property
    def node_of(self) -> Ints:
        return np.repeat(np.arange(self.nodes), np.diff(self.first_state))

    @abstractmethod
    def observe(self, states: Ints, stage: int) -> Array:
        """The observations of these states, bit for bit as the env gives them."""

    @abstractmethod
    def describe(self, state: int) -> str: ...

    @abstractmethod
    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        """The action as a deed ("takes it") and as advice ("take it")."""

    def topics(self, states: Ints) -> Ints:
        """A number per state, shared by states that `describe` does not tell apart."""
        return states

    def beliefs(self, state: int) -> dict[str, float]:
        """The chances of what is hidden, given what was seen, where they teach something."""
        return {}
