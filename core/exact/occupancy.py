"""A policy's occupancy measure: how often it plays each action in each state of a model."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from ..engine.lazy import lazy_kernel
from ..objective import Objective
from .model import Model, PolicyFn, UnsolvableError
from .solver import Solution, stages_within_budget
from .sweeps import push_forward

_NEGLIGIBLE = 1e-18  # Of the largest reward: what the rest of a long horizon may add, at most.
_PLAIN = Objective()

StatePolicy = Callable[[Ints, int], Array]  # Action probabilities, from states and the stage.


class Occupancy(NamedTuple):
    """The discounted number of times per episode that a policy plays each action in some states."""

    stage: int
    states: Ints
    flow: Floats  # [state, action]. It is infinite in a recurrent class.
    earned: float  # These states' part of the expected return.
    trapped: float = 0.0  # If the states are a recurrent class, the chance of entering it.


def policy_occupancy(
    model: Model, policy: PolicyFn, objective: Objective = _PLAIN
) -> Iterator[Occupancy]:
    """Yields a memoryless policy's occupancy in parts, and asks the policy in batches."""

    def ask(states: Ints, stage: int) -> Array:
        return policy(model.observe(states, stage))

    if model.stages or not model.steps_under(objective):
        parts = _occupancy(model, ask, objective)
    else:
        # Observations do not show the clock, so ask once.
        action_probs = action_probs_by_state(model, ask)
        parts = _occupancy(model, lambda states, stage: action_probs[states], objective)
    return _refusing_masked_moves(model, parts) if model.omits_masked_moves else parts


def _refusing_masked_moves(model: Model, parts: Iterator[Occupancy]) -> Iterator[Occupancy]:
    for part in parts:
        rows, actions = np.nonzero(part.flow)
        model.check_has_moves(part.states[rows], actions)
        yield part


def optimal_occupancy(solution: Solution, objective: Objective) -> Iterator[Occupancy]:
    """Yields the occupancy of the solver's policy, which may use the past and the clock."""
    return _occupancy(solution.model, plan_as_policy(solution), objective)


def plan_as_policy(solution: Solution) -> StatePolicy:
    actions = np.arange(solution.model.graph.allowed.shape[1])
    return lambda states, stage: solution.best_actions(stage)[states, None] == actions


def action_probs_by_state(model: Model, ask: StatePolicy, stage: int = 0) -> Floats:
    """Returns the policy's action probabilities in every possible state."""
    action_probs = np.zeros(model.graph.allowed.shape)
    for states in model.batches(np.flatnonzero(model.graph.arrival)):
        action_probs[states] = ask(states, stage)
    return action_probs


def _occupancy(model: Model, ask: StatePolicy, objective: Objective) -> Iterator[Occupancy]:
    """Pushes the start's probabilities forward: by stage, in topological order, or by equations."""
    graph, node_of, gamma = model.graph, model.node_of, objective.gamma
    reach, possible = graph.start.copy(), graph.arrival > 0

    def push(asked: Ints, stage: int, next_reach: Floats) -> Iterator[Occupancy]:
        for states in model.batches(asked):
            flow = np.array(ask(states, stage), np.float64, order="C")
            earned = lazy_kernel(push_forward)(
                graph, states, node_of, gamma, reach, next_reach, flow
            )
            yield Occupancy(stage, states, flow, earned)

    if stages := model.steps_under(objective):
        for stage in stages_within_budget(model, stages):
            next_reach = np.zeros_like(reach)
            yield from push(np.flatnonzero(possible & (reach[node_of] > 0)), stage, next_reach)
            reach = next_reach
            if reach.sum() * (stages - stage) < _NEGLIGIBLE:
                return
    elif model.order is not None:
        position = np.empty_like(model.order)
        position[model.order] = np.arange(len(position))
        in_order = np.argsort(position[node_of], kind="stable")
        yield from push(in_order[possible[in_order]], 0, reach)
    else:
        yield from _occupancy_with_loops(model, action_probs_by_state(model, ask), gamma)


def _occupancy_with_loops(model: Model, action_probs: Floats, gamma: float) -> Iterator[Occupancy]:
    """Yields the occupancy of the transient states, and then that of each recurrent class."""
    from .chain import chain_of, long_run  # SciPy is slow to import.

    whole = chain_of(model.graph, action_probs)
    states, chain, visits, class_of, totals, chances = long_run(whole, model.graph.start, gamma)
    if np.isnan(totals).any() or (np.isposinf(totals).any() and np.isneginf(totals).any()):
        raise UnsolvableError(
            "the policy's value is undefined, as it can go round for ever with both gains and "
            "losses; set max_episode_steps, or a gamma below 1"
        )
    by_class = np.argsort(class_of, kind="stable")
    class_starts = np.searchsorted(class_of[by_class], np.arange(len(totals)))
    transient, *classes = np.split(by_class, class_starts)
    flow = visits[transient, None] * action_probs[states[transient]]
    yield Occupancy(0, states[transient], flow, float(visits @ (chain.gains - chain.losses)))
    for members, total, chance in zip(classes, totals.tolist(), chances.tolist(), strict=True):
        flow = np.where(action_probs[states[members]] > 0, np.inf, 0)
        yield Occupancy(0, states[members], flow, total, chance)
