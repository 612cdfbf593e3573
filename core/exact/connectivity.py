"""Reachability in a graph with loops: which moves can go on for ever, and which surely end."""

from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, Bools, Ints
from ..engine.lazy import lazy_kernel
from .chain import steps_from, strong_components
from .model import END, Graph, move_of_branches

STOP = -1  # In place of an action: stay for ever in a loop that pays nothing.


class Connectivity:
    """Answers questions about sets of moves, which are flags of the shape [state, action].

    Each node of the graph must own one state.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph, self.move_of = graph, move_of_branches(graph)
        self._count, self._actions = graph.allowed.shape
        self._source, self._continues = self.move_of // self._actions, graph.leads_to != END
        self._may_end = self.moves_with(~self._continues)
        self._stays = ~self.moves_with(graph.leads_to != self._source)

    def moves_with(self, branches: Bools) -> Bools:
        """Returns the moves that have one of these branches."""
        flags = np.zeros(self._graph.allowed.size, bool)
        flags[self.move_of[branches]] = True
        return flags.reshape(self._count, self._actions)

    def _links(self, moves: Bools) -> Any:
        """Returns a sparse [state, next state] matrix of the steps that these moves can make."""
        used = moves.ravel()[self.move_of] & self._continues
        pairs = self._source[used], self._graph.leads_to[used]
        return sparse.csr_array((np.ones(used.sum()), pairs), (self._count, self._count))

    def reached_by(self, moves: Bools) -> Bools:
        """Flags the states to which these moves can lead from the start."""
        return np.isfinite(steps_from(self._links(moves), self._graph.start > 0))

    def _without_dead_ends(self, moves: Bools, safe: Bools) -> Bools:
        """Drops the moves that may lead to a state that has none left and is not `safe`."""
        used = moves.ravel()[self.move_of] & self._continues
        pairs = self._graph.leads_to[used], self.move_of[used]
        sources = sparse.csr_matrix((np.ones(used.sum()), pairs), (self._count, moves.size))
        kept, queue = moves.flatten(), np.empty(self._count, np.int64)
        moves_left = moves.sum(axis=1, dtype=np.int64) + safe
        lazy_kernel(_drop_dead_ends)(
            sources.indptr, sources.indices, self._actions, kept, moves_left, queue
        )
        return kept.reshape(moves.shape)

    def end_components(self, moves: Bools) -> Bools:
        """Returns those of the moves that can be replayed for ever: the maximal end components."""
        kept, nowhere = moves & ~self._may_end & ~self._stays, np.zeros(self._count, bool)
        while True:
            kept = self._without_dead_ends(kept, nowhere)
            labels = strong_components(self._links(kept))
            leaving = kept & self.moves_with(labels[self._source] != labels[self._graph.leads_to])
            if not leaving.any():
                return kept | (moves & self._stays)
            kept &= ~leaving

    def sure_to_end(self, may_stop: Bools) -> Bools:
        """Returns the allowed moves after which the player can still be sure to end or stop."""
        kept = self._graph.allowed & ~self._stays
        while True:
            kept = self._without_dead_ends(kept, may_stop)
            cannot_end = np.isinf(self.steps_to_end(kept, may_stop))
            if not kept[cannot_end].any():
                return kept
            kept[cannot_end] = False

    def steps_to_end(self, moves: Bools, may_stop: Bools) -> Any:
        """Returns each state's fewest moves to a state where play may end or stop."""
        return steps_from(self._links(moves).T, may_stop | (moves & self._may_end).any(axis=1))

    def ending_policy(self, moves: Bools, may_stop: Bools) -> Ints:
        """Returns a policy of these moves that heads for an ending, with `STOP` where none does."""
        graph = self._graph
        steps = np.minimum(self.steps_to_end(moves, may_stop), self._count)
        steps_after = np.where(self._continues, steps[graph.leads_to], -1)
        nearer = moves & self.moves_with(steps_after < steps[self._source])
        mean_steps = np.bincount(self.move_of, graph.chance * steps_after).reshape(moves.shape)
        best = np.where(nearer, mean_steps, np.inf).argmin(axis=1)
        return np.where(nearer.any(axis=1), best, STOP)


def _drop_dead_ends(
    first_source: Array, sources: Array, actions: int, kept: Bools, moves_left: Ints, queue: Ints
) -> None:
    """Drops each `kept` move that may lead to a state with no moves left, until none does.

    `sources` lists, for each state, the moves that may lead to it.
    """
    queued = 0
    for state in range(len(moves_left)):
        if moves_left[state] == 0:
            queue[queued] = state
            queued += 1
    while queued:
        queued -= 1
        state = queue[queued]
        for move in sources[first_source[state] : first_source[state + 1]]:
            if kept[move]:
                kept[move] = False
                moves_left[move // actions] -= 1
                if moves_left[move // actions] == 0:
                    queue[queued] = move // actions
                    queued += 1
