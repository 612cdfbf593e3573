"""A game as a table of transitions between states that the player may not see."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .model import END, Graph, Model, move_of_branches
from .sweeps import divide_chances, sort_nodes

MOST_STATES, MOST_TRANSITIONS = 2_500_000, 40_000_000


def graph_of_states(
    start: Floats, allowed: Bools, sizes: Array, leads_to: Array, chance: Array, reward: Array
) -> Graph:
    """A graph with one state per node, from the number of branches that each move has.

    Arrays by branch that have the right type become the graph's own, and are not copied.
    """
    chance = np.ascontiguousarray(chance, np.float64)
    first_branch = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    totals = np.add.reduceat(chance, first_branch[:-1])  # Near 1, but loops magnify any gap.
    lazy_kernel(divide_chances)(first_branch, totals, chance)
    return Graph(
        start / start.sum(),
        np.arange(len(start) + 1),
        np.ones(len(start)),
        np.array(allowed, bool),
        first_branch,
        np.ascontiguousarray(leads_to, np.int32),
        chance,
        np.ascontiguousarray(reward, np.float64),
    )


def order_and_longest(graph: Graph) -> tuple[Ints, int] | tuple[None, None]:
    """A model's `order` and `longest`, for a graph with one state per node."""
    count = len(graph.start)
    waiting, order, depth = np.zeros((3, count), np.int64)
    if lazy_kernel(sort_nodes)(graph, waiting, order, depth) < count:
        return None, None
    return order, int(depth.max()) + 1


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """Observations are numbered, and two states that look the same share a number."""

    graph: Graph
    observation_of: Ints  # [state]
    shown: Array  # [branch]: the observation that follows it, even if it ends the episode.
    observations: Array  # [observation]: as the env gives it.

    @cached_property
    def hides_state(self) -> bool:
        return bool((np.diff(np.sort(self.observation_of)) == 0).any())

    def without_masked_moves(self) -> "TransitionTable":
        """Masked moves, and all moves in states that only those reach, end with no reward."""
        from .connectivity import Connectivity  # SciPy is slow to import.

        graph = self.graph
        in_play = graph.allowed & Connectivity(graph).reached_by(graph.allowed)[:, None]
        kept = in_play.ravel()[move_of_branches(graph)]
        leads_to, reward = np.where(kept, graph.leads_to, END), np.where(kept, graph.reward, 0)
        return replace(self, graph=graph._replace(leads_to=leads_to, reward=reward))

    @cached_property
    def digest(self) -> str:
        """Equal for two tables only if they are the same game."""
        digest = hashlib.sha256()
        for array in *self.graph, self.observation_of, self.shown, self.observations:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


class Wording(Protocol):
    @property
    def action_names(self) -> tuple[str, ...]: ...

    def describe_observation(self, number: int) -> str: ...

    def describe_states(self, states: list[int]) -> list[str]: ...


class TableModel(Model):
    """The model over a table's own states, which grades any policy that has no memory."""

    def __init__(
        self, graph: Graph, observation_of: Ints, observations: Array, wording: Wording
    ) -> None:
        self.graph, self.tallies = graph, {}
        self.order, self.longest = order_and_longest(graph)
        self._observation_of, self._observations = observation_of, observations
        self._wording = wording

    def observe(self, states: Ints, stage: int) -> Array:
        return self._observations[self._observation_of[states]]

    def describe(self, state: int) -> str:
        return self._wording.describe_observation(int(self._observation_of[state]))

    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        name = self._wording.action_names[action]
        name = name if name == f"action {action}" else f'"{name}"'
        return f"chooses {name}", f"choose {name}"
