"""A game as a table of transitions between states that the player may not see."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .model import END, Graph, Model, move_of_branches

MOST_STATES, MOST_TRANSITIONS = 2_500_000, 40_000_000


def graph_of_states(
    start: Floats, allowed: Bools, sizes: Array, leads_to: Array, chance: Array, reward: Array
) -> Graph:
    """Builds a graph with one state per node. `sizes` has each move's number of branches.

    Arrays by branch that have the right type become the graph's own, and are not copied.
    """
    chance = np.ascontiguousarray(chance, np.float64)
    first_branch = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    totals = np.add.reduceat(chance, first_branch[:-1])  # Near 1, but loops magnify any gap.
    lazy_kernel(_divide_chances)(first_branch, totals, chance)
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


def _divide_chances(first_branch: Ints, totals: Floats, chance: Floats) -> None:
    for move in range(len(totals)):
        for branch in range(first_branch[move], first_branch[move + 1]):
            chance[branch] /= totals[move]


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """A game's graph with its observations. States that look the same share an observation."""

    graph: Graph
    observation_of: Ints  # [state]
    shown: Array  # [branch]: the number of the next observation, even if it ends the episode.
    observations: Array  # [observation]: as the env gives it.

    @cached_property
    def hides_state(self) -> bool:
        return bool((np.diff(np.sort(self.observation_of)) == 0).any())

    def model(self, wording: "Wording") -> "TableModel":
        return TableModel(self.graph, self.observation_of, self.observations, wording)

    def without_masked_moves(self) -> "TransitionTable":
        """Returns a copy in which masked moves end the episode with no reward.

        So do all moves in the states that only masked moves reach.
        """
        from .connectivity import Connectivity  # SciPy is slow to import.

        graph = self.graph
        in_play = graph.allowed & Connectivity(graph).reached_by(graph.allowed)[:, None]
        kept = in_play.ravel()[move_of_branches(graph)]
        leads_to, reward = np.where(kept, graph.leads_to, END), np.where(kept, graph.reward, 0)
        return replace(self, graph=graph._replace(leads_to=leads_to, reward=reward))

    @cached_property
    def digest(self) -> str:
        """A hash that is equal for two tables only if they are the same game."""
        digest = hashlib.sha256()
        for array in *self.graph, self.observation_of, self.shown, self.observations:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


class Wording(Protocol):
    """What a `TableModel` needs from its game to describe states and actions."""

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
        in_degree, order, depth = np.zeros((3, len(graph.start)), np.int64)
        has_loops = lazy_kernel(_topological_sort)(graph, in_degree, order, depth) < len(order)
        self.order, self.longest = (None, None) if has_loops else (order, int(depth.max()) + 1)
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


def _topological_sort(graph: Graph, in_degree: Ints, order: Ints, depth: Ints) -> int:
    """Fills `order` by Kahn's topological sort. Returns how many nodes it placed.

    That is fewer than all if the graph has a loop. `depth` gets the longest path to each node.
    """
    actions, placed = graph.allowed.shape[1], 0
    for target in graph.leads_to:
        if target != END:
            in_degree[target] += 1
    for node in range(len(order)):
        if in_degree[node] == 0:
            order[placed] = node
            placed += 1
    for head in range(len(order)):
        if head == placed:
            break
        node = order[head]
        first, last = graph.first_branch[node * actions], graph.first_branch[(node + 1) * actions]
        for target in graph.leads_to[first:last]:
            if target != END:
                depth[target] = max(depth[target], depth[node] + 1)
                in_degree[target] -= 1
                if in_degree[target] == 0:
                    order[placed] = target
                    placed += 1
    return placed
