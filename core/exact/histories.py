"""Follows episodes that were played through a model, to find the state behind each decision."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from .model import END, Model, NotExactError


class Decisions(NamedTuple):
    """One step of each episode that got that far."""

    episodes: Ints  # Their numbers, rising.
    observations: Array  # The game's own, before the action.
    actions: Ints
    rewards: Floats


def states_behind(model: Model, steps: Iterable[Decisions]) -> Iterator[tuple[Decisions, Ints]]:
    """Each step in turn, with the state that each of its episodes was in."""
    graph = model.graph
    # A way in is a move with its reward. At the start there is only one.
    episodes, way_of = None, np.zeros(1, np.int64)
    nodes = np.flatnonzero(graph.start)
    way_of_node = np.zeros(len(nodes), np.int64)
    for stage, step in enumerate(steps):
        ways = (
            np.zeros_like(step.episodes)
            if episodes is None
            else way_of[episodes.searchsorted(step.episodes)]
        )
        node_at, candidates = _members(graph.first_state, nodes)
        found = _matches(
            way_of_node[node_at], model.observe(candidates, stage), ways, step.observations
        )
        yield step, (states := candidates[found])

        moves = states * graph.allowed.shape[1] + step.actions
        rewards = np.unique(step.rewards)
        codes, way_of = np.unique(
            moves * len(rewards) + rewards.searchsorted(step.rewards), return_inverse=True
        )
        way_of_branch, branches = _members(graph.first_branch, codes // len(rewards))
        taken = (graph.leads_to[branches] != END) & (graph.chance[branches] > 0)
        taken &= graph.reward[branches] == rewards[codes % len(rewards)][way_of_branch]
        episodes, way_of_node, nodes = (
            step.episodes,
            way_of_branch[taken],
            graph.leads_to[branches[taken]],
        )


def _members(first: Ints, groups: Array) -> tuple[Ints, Ints]:
    """Every member of some groups, after the place in `groups` of the one that it belongs to."""
    sizes = first[groups + 1] - first[groups]
    places = np.repeat(np.arange(len(groups)), sizes)
    return places, np.arange(len(places)) + (first[groups] - np.cumsum(sizes) + sizes)[places]


def _matches(known_ways: Ints, known: Array, ways: Ints, seen: Array) -> Ints:
    """For each way in and observation, its place among those known, found by a hash."""
    known, seen = (one.reshape(-1, math.prod(seen.shape[1:])) for one in (known, seen))
    known_codes, codes = known_ways.astype(np.float64), ways.astype(np.float64)
    for column, weight in enumerate(np.random.default_rng(0).random(seen.shape[1])):
        known_codes += weight * known[:, column]
        codes += weight * seen[:, column]
    order = np.argsort(known_codes)
    found = order.take(known_codes[order].searchsorted(codes), mode="clip") if len(order) else order
    if not (np.array_equal(known_ways[found], ways) and np.array_equal(known[found], seen)):
        raise NotExactError("an episode went where the model says that it cannot")
    return found
