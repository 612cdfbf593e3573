"""Follows episodes that were played through a model, to find the state behind each decision."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, as_keys
from .model import END, Model, NotExactError


class Decisions(NamedTuple):
    """One step of each episode that got that far."""

    episodes: Ints  # Their numbers, rising.
    observations: Array  # The game's own, before the action.
    actions: Ints
    rewards: Floats


def states_behind(model: Model, steps: Iterable[Decisions]) -> Iterator[tuple[Decisions, Ints]]:
    """Each step in turn, with the state that each of its episodes was in."""
    graph, before = model.graph, None
    for stage, step in enumerate(steps):
        if before is None:  # All episodes share one way in.
            ways, way_of = np.zeros((1, 2)), np.zeros(len(step.episodes), np.int64)
            nodes = np.flatnonzero(graph.start)
            owners = np.zeros(len(nodes), np.int64)
        else:  # A way in is a move and its reward.
            ways, way_of = np.unique(
                before[1][np.searchsorted(before[0], step.episodes)], axis=0, return_inverse=True
            )
            owners, branches = _members(graph.first_branch, ways[:, 0].astype(np.int64))
            taken = (graph.leads_to[branches] != END) & (graph.chance[branches] > 0)
            taken &= graph.reward[branches] == ways[owners, 1]
            owners, nodes = owners[taken], graph.leads_to[branches[taken]]
        node_at, candidates = _members(graph.first_state, nodes)
        known = _labelled(owners[node_at], model.observe(candidates, stage))
        wanted = _labelled(way_of.ravel(), step.observations)
        order = np.argsort(known)
        found = order.take(known[order].searchsorted(wanted), mode="clip") if len(order) else order
        if not np.array_equal(known[found], wanted):
            raise NotExactError("an episode went where the model says that it cannot")
        states = candidates[found]
        yield step, states
        moves = states * graph.allowed.shape[1] + step.actions
        before = step.episodes, np.column_stack([moves, step.rewards + 0.0])


def _members(first: Ints, groups: Array) -> tuple[Ints, Ints]:
    """Every member of some groups, after the place in `groups` of the one that it belongs to."""
    sizes = first[groups + 1] - first[groups]
    places = np.repeat(np.arange(len(groups)), sizes)
    return places, np.arange(len(places)) + (first[groups] - np.cumsum(sizes) + sizes)[places]


def _labelled(labels: Ints, observations: Array) -> Array:
    """Each label with its observation, as one item that can be sorted and compared."""
    rows = observations.reshape(-1, math.prod(observations.shape[1:]))
    return as_keys(np.column_stack([labels, rows]).astype(np.float64))
