"""Exact policy evaluation: a policy's action values in every state, and its visits to each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..engine.lazy import lazy_kernel
from ..objective import Objective
from .model import END, Model, check_size, move_of_branches
from .occupancy import StatePolicy, action_probs_by_state
from .solver import stages_within_budget
from .sweeps import backup_acyclic, backup_step, push_forward


class StageValues(NamedTuple):
    """A policy's values at one stage, in arrays by state. Visits are not discounted."""

    stage: int
    possible: Bools  # Whether any play can be in the state at this stage.
    action_probs: Floats
    action_values: Floats
    visits: Floats
    endless_visits: Floats  # Per step, in the long run, where play never ends.


def policy_values(model: Model, policy: StatePolicy, objective: Objective) -> Iterator[StageValues]:
    """Yields a policy's values at each stage, or just once if there is no horizon."""
    if stages := model.steps_under(objective):
        yield from _by_stage(model, policy, stages, objective.gamma)
        return
    graph, probs = model.graph, action_probs_by_state(model, policy)
    action_values = action_values_under(model, probs, objective.gamma)
    if model.order is None:
        visits, endless = _visits_with_loops(model, probs)
    else:
        reach = graph.start.copy()
        states = np.argsort(np.argsort(model.order)[model.node_of])  # In topological order.
        lazy_kernel(push_forward)(graph, states, model.node_of, 1.0, reach, reach, probs[states])
        visits, endless = reach[model.node_of] * graph.arrival, np.zeros(len(probs))
    action_values = model.with_masked_unknown(action_values)
    yield StageValues(0, graph.arrival > 0, probs, action_values, visits, endless)


def action_values_under(
    model: Model, probs: Floats, gamma: float, horizon: int | None = None
) -> Floats:
    """Returns a policy's Q by [state, action], given its action probabilities in each state."""
    if stages := model.steps_under(Objective(horizon)):
        values = np.zeros(len(model.graph.start))
        for _ in stages_within_budget(model, stages):
            values, action_values = backup_step(model.graph, gamma, values, probs)
        return action_values
    if model.order is None:
        return _values_with_loops(model, probs, gamma)
    return backup_acyclic(model.graph, model.order, gamma, probs)[1]


def _next_reach(model: Model, probs: Floats, reach: Floats) -> Floats:
    """Returns the chance of being at each node one step later."""
    states, later = np.arange(len(probs)), np.zeros(len(reach))
    lazy_kernel(push_forward)(model.graph, states, model.node_of, 1.0, reach, later, probs.copy())
    return later


def _by_stage(
    model: Model, policy: StatePolicy, stages: int, gamma: float
) -> Iterator[StageValues]:
    """Counts the visits in a forward pass, and then yields the stages from last to first."""
    graph = model.graph
    check_size(f"the game over {stages:,} steps", stages * graph.allowed.size, 10**8)
    reach, reachable, forward = graph.start, np.sign(graph.start), []
    for stage in stages_within_budget(model, stages):
        probs = action_probs_by_state(model, policy, stage)
        possible = reachable[model.node_of] * graph.arrival > 0
        forward.append((stage, possible, probs, reach[model.node_of] * graph.arrival))
        reach = _next_reach(model, probs, reach)
        reachable = np.sign(_next_reach(model, np.ones(probs.shape), reachable))
    values = np.zeros(len(reach))
    for stage, possible, probs, visits in reversed(forward):
        values, action_values = backup_step(graph, gamma, values, probs)
        action_values = model.with_masked_unknown(action_values)
        yield StageValues(stage, possible, probs, action_values, visits, np.zeros(len(probs)))


def _values_with_loops(model: Model, probs: Floats, gamma: float) -> Floats:
    """Returns Q from the linear equations, with NaN where the sum of rewards is undefined.

    A state that can reach a recurrent class with rewards takes that class's infinite total.
    """
    from .chain import ChainEquations, chain_of, recurrent_classes, steps_from  # Loads SciPy.

    graph, move_of = model.graph, move_of_branches(model.graph)
    chain, values = chain_of(graph, probs), np.zeros(len(probs))
    class_of, totals = recurrent_classes(chain, gamma)
    total_of = np.append(totals, 0)[class_of]
    with np.errstate(invalid="ignore"):
        for total, is_total in (np.inf, np.isposinf), (-np.inf, np.isneginf), (np.nan, np.isnan):
            values[np.isfinite(steps_from(chain.transitions.T, is_total(total_of)))] += total
        if len(finite := np.flatnonzero((class_of < 0) & (values == 0))):
            rewards = (chain.gains - chain.losses)[finite]
            values[finite] = ChainEquations(chain.within(finite), gamma).values(rewards)
        later = np.where((graph.leads_to == END) | (gamma == 0), 0, gamma * values[graph.leads_to])
        sums = np.bincount(move_of, graph.chance * (graph.reward + later))
    return sums.astype(np.float64).reshape(probs.shape)


def _visits_with_loops(model: Model, probs: Floats) -> tuple[Floats, Floats]:
    """Returns the visits to transient states, and the long-run share of time in the others."""
    from .chain import chain_of, long_run, stationary_distributions

    run = long_run(chain_of(model.graph, probs), model.graph.start, 1.0)
    visits, endless = np.zeros((2, len(probs)))
    visits[run.states] = run.visits
    entry_chances = np.append(run.entry_chances, 0)[run.class_of]
    endless[run.states] = stationary_distributions(run.chain, run.class_of) * entry_chances
    return visits, endless
