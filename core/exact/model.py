"""The exact model of a game: a sparse graph of its probabilities, and words for its states."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..objective import Objective, shortest

END = -1  # In place of a chance node: the episode is over.
MOST_CELLS = 25_000_000  # Of any one table, which keeps a model within about a gigabyte.
_CELLS_PER_BATCH = 2**19


class NotExactError(ValueError):
    """No exact answer is possible. The message says why."""


class UnsolvableError(NotExactError):
    """The value asked for is unbounded, undefined or out of reach, and the caller must be told."""


def check_size(game: object, cells: float, limit: float = MOST_CELLS) -> None:
    """Raises `NotExactError` if a table of this many cells is over the limit."""
    if cells > limit:
        raise NotExactError(f"{game} is too large to enumerate")


class PolicyFn(Protocol):
    def __call__(self, observations: Array, /) -> Array:
        """Returns a row of action probabilities per observation."""


class Graph(NamedTuple):
    """A graph in which chance and the player take turns.

    At a *chance node*, chance picks one of that node's *states*. At a state the player acts, and
    that *move* splits into *branches*, each with a reward and a next chance node or `END`.
    Move number `state * actions + action` is that action in that state.
    """

    start: Floats  # [node]: the chance that play starts there.
    first_state: Ints  # Node n owns the states from first_state[n] up to first_state[n + 1].
    arrival: Floats  # [state]: its chance, given its node.
    allowed: Bools  # [state, action]: best play chooses among these.
    first_branch: Ints  # Move m owns the branches from first_branch[m] up to first_branch[m + 1].
    leads_to: Array  # [branch], as int32
    chance: Floats  # [branch]
    reward: Floats  # [branch]


def move_of_branches(graph: Graph) -> Ints:
    """Returns the move that each branch belongs to."""
    return np.repeat(np.arange(graph.allowed.size), np.diff(graph.first_branch))


class Model(ABC):
    """A game's graph, with what the player observes in each state.

    Attributes:
        order: The chance nodes in an order in which branches lead only forward. It is None if
            the graph has loops, and then each node must own one state, unless there are `stages`.
        longest: The most steps in an episode, or None if there is no bound.
        stages: For a graph of one round that is played again and again, how many times. That
            saves storing a copy of the round for each step.
        clock_column: With `stages`, the one column of the observation that shows the stage.
        tallies: For each name in `Game.tallied`, what each [state, action] adds on average.
        hidden_history: Why the last observation does not identify the state, or else None.
        learns_from_rewards: Whether a reward may tell what the observations do not.
        omits_masked_moves: Whether masked moves are only placeholders, with unknown values.
    """

    graph: Graph
    order: Ints | None
    longest: int | None
    stages: int | None = None
    clock_column: int | None = None
    tallies: dict[str, Array]
    hidden_history: str | None = None
    learns_from_rewards = False
    omits_masked_moves = False

    @cached_property
    def node_of(self) -> Ints:
        """The chance node that owns each state."""
        return np.repeat(np.arange(len(self.graph.start)), np.diff(self.graph.first_state))

    def steps_under(self, objective: Objective) -> int | None:
        """Returns the horizon to solve for, or None if the clock makes no difference."""
        limit = objective.horizon
        cuts_play_short = limit is not None and (self.longest is None or limit < self.longest)
        return shortest(self.stages, limit if cuts_play_short else None)

    def check_has_moves(self, states: Ints, actions: Array) -> None:
        """Raises `NotExactError` if one of these moves is masked and the model omits it."""
        if self.omits_masked_moves and not (allowed := self.graph.allowed[states, actions]).all():
            state, action = int(states[allowed.argmin()]), int(actions[allowed.argmin()])
            raise NotExactError(
                f"at {self.describe(state)} the policy {self.describe_action(state, action)[0]}, "
                "which is masked, and best play after a masked move is not known in this game"
            )

    def with_masked_unknown(self, action_values: Floats) -> Floats:
        """Returns the action values with NaN for each masked move that the model omits."""
        if self.omits_masked_moves:
            return np.where(self.graph.allowed, action_values, np.nan)
        return action_values

    def batches(self, states: Ints) -> Iterator[Ints]:
        """Splits these states into batches whose observations take little memory."""
        size = max(1, _CELLS_PER_BATCH // self.observe(np.zeros(1, np.int64), 0).size)
        return (states[first : first + size] for first in range(0, len(states), size))

    @abstractmethod
    def observe(self, states: Ints, stage: int) -> Array:
        """Returns the observations of these states, bit for bit as the env gives them."""

    @abstractmethod
    def describe(self, state: int) -> str: ...

    @abstractmethod
    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        """Returns the action as a statement ("takes it") and as advice ("take it")."""

    def topics(self, states: Ints) -> Ints:
        """Returns a number per state, shared by states that `describe` does not tell apart."""
        return states

    def beliefs(self, state: int) -> dict[str, float]:
        """Returns the posterior over what is hidden, by name, or nothing if it is of no use."""
        return {}


class DenseModel(Model):
    """A hand-written model, whose moves all have the same number of branches.

    Play starts at node 0. Branches lead only to later nodes, or with `stages` to any node.
    """

    first_state: Ints
    arrival: Floats
    leads_to: Array  # [state, action, branch], as are the next two.
    chance: Floats
    reward: Floats

    def _allocate(self, node_sizes: Array, actions: int, branches: int, longest: int) -> None:
        """Makes the empty arrays for a subclass to fill. `node_sizes` counts each node's states."""
        self.first_state = np.concatenate([[0], np.cumsum(node_sizes)]).astype(np.int64)
        shape = (self.first_state[-1], actions, branches)
        self.leads_to = np.full(shape, END, np.int32)
        self.chance, self.reward = np.zeros(shape), np.zeros(shape)
        self.order, self.longest = None if self.stages else np.arange(len(node_sizes)), longest

    @cached_property
    def graph(self) -> Graph:  # type: ignore[override]
        start = np.zeros(len(self.first_state) - 1)
        start[0] = 1
        return Graph(
            start,
            self.first_state,
            np.ascontiguousarray(self.arrival, np.float64),
            np.ones(self.chance.shape[:2], bool),
            np.arange(0, self.chance.size + 1, self.chance.shape[2]),
            *(table.ravel() for table in (self.leads_to, self.chance, self.reward)),
        )
