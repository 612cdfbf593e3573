"""Compiled passes over a model's graph: values flow backward, and probabilities forward."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .model import END, Graph


def back_up(
    graph: Graph,
    order: Ints,
    gamma: float,
    action_probs: Floats | None,
    next_values: Floats,
    values: Floats,
    action_values: Floats,
) -> None:
    """Applies the Bellman operator to the nodes, from the last in `order` to the first.

        Q(s, a) = sum over branches of chance * (reward + gamma * next_values[next node])
        values[node] = sum over its states s of arrival(s) * V(s)

    V(s) is the mean of Q(s, a) under `action_probs`, or with None its maximum over allowed actions.
    """
    actions = graph.allowed.shape[1]
    for index in range(len(order) - 1, -1, -1):
        node, node_value = order[index], 0.0
        for state in range(graph.first_state[node], graph.first_state[node + 1]):
            state_value = -np.inf if action_probs is None else 0.0
            for action in range(actions):
                move, value = state * actions + action, 0.0
                for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
                    target = graph.leads_to[branch]
                    later = 0.0 if target == END else gamma * next_values[target]
                    value += graph.chance[branch] * (graph.reward[branch] + later)
                action_values[state, action] = value
                if action_probs is not None:
                    state_value += action_probs[state, action] * value
                elif graph.allowed[state, action]:
                    state_value = max(state_value, value)
            node_value += graph.arrival[state] * state_value
        values[node] = node_value


def backup_step(
    graph: Graph, gamma: float, next_values: Floats, action_probs: Floats | None = None
) -> tuple[Floats, Floats]:
    """Returns the node values and action values with one more step to go than `next_values`."""
    values, action_values = np.empty_like(next_values), np.empty(graph.allowed.shape)
    nodes = np.arange(len(values))
    lazy_kernel(back_up)(graph, nodes, gamma, action_probs, next_values, values, action_values)
    return values, action_values


def backup_acyclic(
    graph: Graph, order: Ints, gamma: float, action_probs: Floats | None = None
) -> tuple[Floats, Floats]:
    """Returns the exact node values and action values of a graph without loops, in one sweep."""
    values, action_values = np.zeros(len(graph.start)), np.empty(graph.allowed.shape)
    lazy_kernel(back_up)(graph, order, gamma, action_probs, values, values, action_values)
    return values, action_values


def push_forward(
    graph: Graph,
    states: Ints,
    node_of: Ints,
    gamma: float,
    reach: Floats,
    next_reach: Floats,
    flow: Floats,
) -> float:
    """Plays one step in these states, and returns the expected reward.

    `reach` has the discounted chance of being at each node, and what moves on is added to
    `next_reach`. `flow` comes in as the policy's action probabilities, and leaves as the expected
    number of times that each action is played.
    """
    earned, actions = 0.0, graph.allowed.shape[1]
    for row in range(len(states)):
        state = states[row]
        visits = reach[node_of[state]] * graph.arrival[state]
        for action in range(actions):
            flow[row, action] *= visits
            move = state * actions + action
            for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
                mass = flow[row, action] * graph.chance[branch]
                earned += mass * graph.reward[branch]
                if graph.leads_to[branch] != END:
                    next_reach[graph.leads_to[branch]] += gamma * mass
    return earned


def mark_reached(graph: Graph, reached: Bools, stack: Ints) -> None:
    """Flags every state that is reachable from a flagged one, by depth-first search."""
    actions, height = graph.allowed.shape[1], 0
    for state in range(len(reached)):
        stack[height] = state
        height += reached[state]
        if height == len(stack):
            return
    while height:
        height -= 1
        move = stack[height] * actions
        for target in graph.leads_to[graph.first_branch[move] : graph.first_branch[move + actions]]:
            if target != END and not reached[target]:
                reached[target], stack[height] = True, target
                height += 1
