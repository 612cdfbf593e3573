"""A policy's action values in every state of a model, and how often it meets each state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from ..objective import Objective
from .model import END, Model, check_size, move_of_branches
from .occupancy import StatePolicy, all_answers
from .solver import stages_within_budget
from .sweeps import back_up, push_forward


class StageValues(NamedTuple):
    """The arrays are by state. Visits are counted without the discount."""

    stage: int
    possible: Bools  # Whether any play can be in the state at this stage.
    action_probs: Floats
    action_values: Floats
    visits: Floats
    endless_visits: Floats  # Per step, in the long run, where play never ends.


def policy_values(model: Model, policy: StatePolicy, objective: Objective) -> Iterator[StageValues]:
    if stages := model.steps_under(objective):
        yield from _by_stage(model, policy, stages, objective.gamma)
        return
    graph, probs = model.graph, all_answers(model, policy)
    action_values = action_values_under(model, probs, objective.gamma)
    if model.order is None:
        visits, endless = _visits_with_loops(model, probs)
    else:
        reach, states = graph.start.copy(), np.argsort(np.argsort(model.order)[model.node_of])
        _push(model, states, probs, reach, reach)
        visits, endless = reach[model.node_of] * graph.arrival, np.zeros(len(probs))
    action_values = model.with_blanks_unknown(action_values)
    yield StageValues(0, graph.arrival > 0, probs, action_values, visits, endless)


def action_values_under(
    model: Model, probs: Floats, gamma: float, horizon: int | None = None
) -> Floats:
    """[state, action], for a policy that is given as each state's action probabilities."""
    graph, stages = model.graph, model.steps_under(Objective(horizon))
    if model.order is None and not stages:
        return _values_with_loops(model, probs, gamma)
    worth, action_values = np.zeros(len(graph.start)), np.empty(probs.shape)
    if not stages:
        lazy_kernel(back_up)(graph, model.order, gamma, probs, worth, worth, action_values)
    for _ in stages_within_budget(model, stages or 0):
        ahead, worth = worth, np.empty_like(worth)
        lazy_kernel(back_up)(
            graph, np.arange(len(worth)), gamma, probs, ahead, worth, action_values
        )
    return action_values


def _push(model: Model, states: Ints, probs: Floats, reach: Floats, ahead: Floats) -> None:
    lazy_kernel(push_forward)(model.graph, states, model.node_of, 1.0, reach, ahead, probs[states])


def _by_stage(
    model: Model, policy: StatePolicy, stages: int, gamma: float
) -> Iterator[StageValues]:
    graph, states = model.graph, np.arange(len(model.node_of))
    check_size(f"the game over {stages:,} steps", stages * graph.allowed.size, 10**8)
    reach, open_, forward = graph.start, np.sign(graph.start), []
    for stage in stages_within_budget(model, stages):
        probs = all_answers(model, lambda asked, _, stage=stage: policy(asked, stage))  # type: ignore[misc]
        visits, ways_in = (one[model.node_of] * graph.arrival for one in (reach, open_))
        forward.append((stage, ways_in > 0, probs, visits))
        ahead, open_ahead = np.zeros((2, len(reach)))
        _push(model, states, probs, reach, ahead)
        _push(model, states, np.ones(probs.shape), open_, open_ahead)
        reach, open_ = ahead, np.sign(open_ahead)
    worth, nodes = np.zeros(len(reach)), np.arange(len(reach))
    for stage, possible, probs, visits in reversed(forward):
        ahead, worth, action_values = worth, np.empty_like(worth), np.empty(probs.shape)
        lazy_kernel(back_up)(graph, nodes, gamma, probs, ahead, worth, action_values)
        action_values = model.with_blanks_unknown(action_values)
        yield StageValues(stage, possible, probs, action_values, visits, np.zeros(len(states)))


def _values_with_loops(model: Model, probs: Floats, gamma: float) -> Floats:
    """A value is NaN where the sum of rewards is undefined."""
    from .chain import Equations, chain_of, endless_loops, steps_from  # SciPy is slow to import.

    graph, move_of = model.graph, move_of_branches(model.graph)
    chain, values = chain_of(graph, probs), np.zeros(len(probs))
    loop_of, totals = endless_loops(chain) if gamma == 1 else (np.full(len(probs), -1), np.zeros(0))
    total_of = np.append(totals, 0)[loop_of]
    with np.errstate(invalid="ignore"):
        for total, is_such in (np.inf, np.isposinf), (-np.inf, np.isneginf), (np.nan, np.isnan):
            values[np.isfinite(steps_from(chain.moves.T, is_such(total_of)))] += total
        if len(finite := np.flatnonzero((loop_of < 0) & (values == 0))):
            rewards = (chain.gains - chain.losses)[finite]
            values[finite] = Equations(chain.within(finite), gamma).values(rewards)
        later = np.where((graph.leads_to == END) | (gamma == 0), 0, gamma * values[graph.leads_to])
        sums = np.bincount(move_of, graph.chance * (graph.reward + later))
    return sums.astype(np.float64).reshape(probs.shape)


def _visits_with_loops(model: Model, probs: Floats) -> tuple[Floats, Floats]:
    from .chain import chain_of, long_run, shares_of_time

    run = long_run(chain_of(model.graph, probs), model.graph.start, 1.0)
    visits, endless = np.zeros((2, len(probs)))
    visits[run.states] = run.visits
    endless[run.states] = (
        shares_of_time(run.chain, run.loop_of) * np.append(run.trapped, 0)[run.loop_of]
    )
    return visits, endless
