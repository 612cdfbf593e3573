"""How often a policy meets each state of a model and plays each action there."""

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
    """How often, per episode and discounted, a policy plays each action in some states."""

    stage: int
    states: Ints
    flow: Floats  # [state, action]. It is infinite in a loop that is never left.
    earned: float
    trapped: float = 0.0  # If the states are such a loop, the chance of entering it.


def follow(model: Model, policy: PolicyFn, objective: Objective = _PLAIN) -> Iterator[Occupancy]:
    """Push the chance of every history through a memoryless policy, asking it in batches."""

    def ask(states: Ints, stage: int) -> Array:
        return policy(model.observe(states, stage))

    if model.stages or not model.steps_under(objective):
        parts = _follow(model, ask, objective)
    else:
        answers = all_answers(model, ask)  # Observations do not show the clock, so ask only once.
        parts = _follow(model, lambda states, stage: answers[states], objective)
    return _without_blanks(model, parts) if model.omits_masked_moves else parts


def _without_blanks(model: Model, parts: Iterator[Occupancy]) -> Iterator[Occupancy]:
    for part in parts:
        rows, actions = np.nonzero(part.flow)
        model.check_has_moves(part.states[rows], actions)
        yield part


def follow_plan(solution: Solution, objective: Objective) -> Iterator[Occupancy]:
    """The same for the solver's own play, which may remember the past and watch the clock."""
    return _follow(solution.model, plan_as_policy(solution), objective)


def plan_as_policy(solution: Solution) -> StatePolicy:
    actions = np.arange(solution.model.graph.allowed.shape[1])
    return lambda states, stage: solution.best_actions(stage)[states, None] == actions


def all_answers(model: Model, ask: StatePolicy) -> Floats:
    answers = np.zeros(model.graph.allowed.shape)
    for states in model.batches(np.flatnonzero(model.graph.arrival)):
        answers[states] = ask(states, 0)
    return answers


def _follow(model: Model, ask: StatePolicy, objective: Objective) -> Iterator[Occupancy]:
    graph, node_of, gamma = model.graph, model.node_of, objective.gamma
    reach, possible = graph.start.copy(), graph.arrival > 0

    def push(asked: Ints, stage: int, ahead: Floats) -> Iterator[Occupancy]:
        for states in model.batches(asked):
            flow = np.array(ask(states, stage), np.float64, order="C")
            earned = lazy_kernel(push_forward)(graph, states, node_of, gamma, reach, ahead, flow)
            yield Occupancy(stage, states, flow, earned)

    if stages := model.steps_under(objective):
        for stage in stages_within_budget(model, stages):
            ahead = np.zeros_like(reach)
            yield from push(np.flatnonzero(possible & (reach[node_of] > 0)), stage, ahead)
            reach = ahead
            if reach.sum() * (stages - stage) < _NEGLIGIBLE:
                return
    elif model.order is not None:
        place = np.empty_like(model.order)
        place[model.order] = np.arange(len(place))
        in_order = np.argsort(place[node_of], kind="stable")
        yield from push(in_order[possible[in_order]], 0, reach)
    else:
        yield from _follow_loops(model, all_answers(model, ask), gamma)


def _follow_loops(model: Model, action_probs: Floats, gamma: float) -> Iterator[Occupancy]:
    from .chain import chain_of, long_run  # SciPy is slow to import.

    whole = chain_of(model.graph, action_probs)
    states, chain, visits, loop_of, totals, trapped = long_run(whole, model.graph.start, gamma)
    if np.isnan(totals).any() or (np.isposinf(totals).any() and np.isneginf(totals).any()):
        raise UnsolvableError(
            "the policy's value is undefined, as it can go round for ever with both gains and "
            "losses; set max_episode_steps, or a gamma below 1"
        )
    by_loop = np.argsort(loop_of, kind="stable")
    passing, *loops = np.split(by_loop, np.searchsorted(loop_of[by_loop], np.arange(len(totals))))
    flow = visits[passing, None] * action_probs[states[passing]]
    yield Occupancy(0, states[passing], flow, float(visits @ (chain.gains - chain.losses)))
    for loop, total, chance in zip(loops, totals.tolist(), trapped.tolist(), strict=True):
        flow = np.where(action_probs[states[loop]] > 0, np.inf, 0)
        yield Occupancy(0, states[loop], flow, total, chance)
