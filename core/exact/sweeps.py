"""The compiled passes over a model's graph."""

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from .model import END, Graph

STOP = -1  # In place of an action: stay for ever in a loop that pays nothing.
_ROUNDING = 1e-14  # A gain below this share of the rewards at stake is no gain.


def back_up(
    graph: Graph,
    order: Ints,
    gamma: float,
    action_probs: Floats | None,
    ahead: Floats,
    worth: Floats,
    action_values: Floats,
) -> None:
    """Find each node's `worth` from the worth `ahead`, under a policy or else under best play."""
    actions = graph.allowed.shape[1]
    for at in range(len(order) - 1, -1, -1):
        node, total = order[at], 0.0
        for state in range(graph.first_state[node], graph.first_state[node + 1]):
            best = -np.inf if action_probs is None else 0.0
            for action in range(actions):
                move, value = state * actions + action, 0.0
                for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
                    target = graph.leads_to[branch]
                    later = 0.0 if target == END else gamma * ahead[target]
                    value += graph.chance[branch] * (graph.reward[branch] + later)
                action_values[state, action] = value
                if action_probs is not None:
                    best += action_probs[state, action] * value
                elif graph.allowed[state, action]:
                    best = max(best, value)
            total += graph.arrival[state] * best
        worth[node] = total


def push_forward(
    graph: Graph,
    states: Ints,
    node_of: Ints,
    gamma: float,
    reach: Floats,
    ahead: Floats,
    flow: Floats,
) -> float:
    """Turn the policy's probabilities in `flow` into how often each action is played."""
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
                    ahead[graph.leads_to[branch]] += gamma * mass
    return earned


def improve(
    graph: Graph, gamma: float, sweeps: int, policy: Ints, values: Floats, stakes: Floats
) -> bool:
    """Gauss-Seidel value iteration from a policy's own values. Says whether the policy changed.

    `stakes` are the values with every reward taken as positive, which rounding errors scale with.
    An action replaces another only if it is clearly better, so ties never lead into a loop.
    """
    count, actions = graph.allowed.shape
    changed, highest = False, 0.0
    for stake in stakes:
        highest = max(highest, stake)
    for sweep in range(sweeps):
        floor, moved = 1e-6 * _ROUNDING * highest, False
        for at in range(count):
            state = at if sweep % 2 else count - 1 - at
            held = chosen = policy[state]
            best, best_stake = values[state], stakes[state]
            for turn in range(-1 if held != STOP else 0, actions):
                action = held if turn < 0 else turn  # The action in use sets the mark to beat.
                if not graph.allowed[state, action] or turn == held:
                    continue
                move, value, stake, leaving = state * actions + action, 0.0, 0.0, 0.0
                for at_branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
                    branch = np.uint64(at_branch)  # Unsigned, so Numba need not check its sign.
                    target, chance = graph.leads_to[branch], graph.chance[branch]
                    value += chance * graph.reward[branch]
                    stake += chance * abs(graph.reward[branch])
                    leaving += chance * (1 - gamma) if target == state else chance
                    if target != END and target != state:
                        value += gamma * chance * values[np.uint32(target)]
                        stake += gamma * chance * stakes[np.uint32(target)]
                if leaving > 0:  # As if the action were repeated until it leaves the state.
                    value, stake = value / leaving, stake / leaving
                    if turn < 0 or value > best + _ROUNDING * max(stake, best_stake) + floor:
                        chosen, best, best_stake = action, value, stake
                elif value > _ROUNDING * stake:  # It gains for ever, which the caller will find.
                    policy[state] = action
                    return True
            changed, highest = changed | (chosen != held), max(highest, best_stake)
            moved |= best > values[state] + 1e-6 * best_stake + floor
            policy[state], values[state], stakes[state] = chosen, best, best_stake
        if not (moved and changed):
            break
    return changed


def divide_chances(first_branch: Ints, totals: Floats, chance: Floats) -> None:
    for move in range(len(totals)):
        for branch in range(first_branch[move], first_branch[move + 1]):
            chance[branch] /= totals[move]


def sort_nodes(graph: Graph, waiting: Ints, order: Ints, depth: Ints) -> int:
    """Kahn's topological sort, for a state per node. Returns how many nodes no loop comes before.

    `waiting` gets the number of branches into each node, and `depth` gets the longest path to it.
    """
    actions, placed = graph.allowed.shape[1], 0
    for target in graph.leads_to:
        if target != END:
            waiting[target] += 1
    for node in range(len(order)):
        if waiting[node] == 0:
            order[placed] = node
            placed += 1
    for at in range(len(order)):
        if at == placed:
            break
        node = order[at]
        first, last = graph.first_branch[node * actions], graph.first_branch[(node + 1) * actions]
        for target in graph.leads_to[first:last]:
            if target != END:
                depth[target] = max(depth[target], depth[node] + 1)
                waiting[target] -= 1
                if waiting[target] == 0:
                    order[placed] = target
                    placed += 1
    return placed


def mark_reached(graph: Graph, reached: Bools, queue: Ints) -> None:
    """Flag every state that play can get to from those that are flagged. A node has one state."""
    actions, waiting = graph.allowed.shape[1], 0
    for state in range(len(reached)):
        queue[waiting] = state
        waiting += reached[state]
        if waiting == len(queue):
            return
    while waiting:
        waiting -= 1
        first = queue[waiting] * actions
        for target in graph.leads_to[
            graph.first_branch[first] : graph.first_branch[first + actions]
        ]:
            if target != END and not reached[target]:
                reached[target], queue[waiting] = True, target
                waiting += 1


def drop_dead_ends(
    first_entry: Array, entries: Array, actions: int, kept: Bools, left: Ints, queue: Ints
) -> None:
    """Drop each `kept` move that may lead to a state with no move `left`, until none does.

    `entries` lists, for each state, the moves that may lead to it.
    """
    count = 0
    for state in range(len(left)):
        if left[state] == 0:
            queue[count] = state
            count += 1
    while count:
        count -= 1
        state = queue[count]
        for move in entries[first_entry[state] : first_entry[state + 1]]:
            if kept[move]:
                kept[move] = False
                left[move // actions] -= 1
                if left[move // actions] == 0:
                    queue[count] = move // actions
                    count += 1
