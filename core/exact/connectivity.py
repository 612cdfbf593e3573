"""Where play can go in a graph with loops: round for ever, or surely to an end."""

from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Bools, Ints
from ..engine.lazy import lazy_kernel
from .chain import components, steps_from
from .model import END, Graph, move_of_branches
from .sweeps import STOP, drop_dead_ends


class Connectivity:
    """Sets of moves are flags of the shape [state, action]. Each node must own one state."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.move_of = graph, move_of_branches(graph)
        self._count, self._actions = graph.allowed.shape
        self._source, self._live = self.move_of // self._actions, graph.leads_to != END
        self._may_end = self.moves_with(~self._live)
        self._stays = ~self.moves_with(graph.leads_to != self._source)

    def moves_with(self, branches: Bools) -> Bools:
        """The moves that have one of these branches."""
        found = np.zeros(self._graph.allowed.size, bool)
        found[self.move_of[branches]] = True
        return found.reshape(self._count, self._actions)

    def _links(self, moves: Bools) -> Any:
        used = moves.ravel()[self.move_of] & self._live
        pairs = self._source[used], self._graph.leads_to[used]
        return sparse.csr_array((np.ones(used.sum()), pairs), (self._count, self._count))

    def reached_by(self, moves: Bools) -> Bools:
        """[state]: whether these moves can lead there from the start."""
        return np.isfinite(steps_from(self._links(moves), self._graph.start > 0))

    def _without_dead_ends(self, moves: Bools, safe: Bools) -> Bools:
        """Drop the moves that may lead to a state that has none left and is not `safe`."""
        used = moves.ravel()[self.move_of] & self._live
        pairs = self._graph.leads_to[used], self.move_of[used]
        entries = sparse.csr_matrix((np.ones(used.sum()), pairs), (self._count, moves.size))
        kept, queue = moves.flatten(), np.empty(self._count, np.int64)
        left = moves.sum(axis=1, dtype=np.int64) + safe
        lazy_kernel(drop_dead_ends)(
            entries.indptr, entries.indices, self._actions, kept, left, queue
        )
        return kept.reshape(moves.shape)

    def endless(self, moves: Bools) -> Bools:
        """Those of the moves that can be played again and again for ever (the end components)."""
        kept, nowhere = moves & ~self._may_end & ~self._stays, np.zeros(self._count, bool)
        while True:
            kept = self._without_dead_ends(kept, nowhere)
            labels = components(self._links(kept))
            leaving = kept & self.moves_with(labels[self._source] != labels[self._graph.leads_to])
            if not leaving.any():
                return kept | (moves & self._stays)
            kept &= ~leaving

    def sure_to_end(self, may_stop: Bools) -> Bools:
        """The allowed moves after which play can still be sure to end or to stop."""
        kept = self._graph.allowed & ~self._stays
        while True:
            kept = self._without_dead_ends(kept, may_stop)
            lost = np.isinf(self.steps_to_end(kept, may_stop))
            if not kept[lost].any():
                return kept
            kept[lost] = False

    def steps_to_end(self, moves: Bools, may_stop: Bools) -> Any:
        """[state]: the fewest of these moves before one that may end the episode, or a stop."""
        return steps_from(self._links(moves).T, may_stop | (moves & self._may_end).any(axis=1))

    def ending_policy(self, moves: Bools, may_stop: Bools) -> Ints:
        """A policy of these moves that heads for an end wherever it can. Elsewhere it stops."""
        graph = self._graph
        steps = np.minimum(self.steps_to_end(moves, may_stop), self._count)
        after = np.where(self._live, steps[graph.leads_to], -1)
        nearer = moves & self.moves_with(after < steps[self._source])
        mean_after = np.bincount(self.move_of, graph.chance * after).reshape(moves.shape)
        best = np.where(nearer, mean_after, np.inf).argmin(axis=1)
        return np.where(nearer.any(axis=1), best, STOP)
