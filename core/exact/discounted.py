"""Optimal values under a discount, by modified policy iteration, with a bound on their error.

It solves the Bellman optimality equation v = Tv, where

    (Tv)(s) = max over a of  r(s, a) + gamma * sum over s' of P(s' | s, a) v(s').

Each round finds the policy that is greedy for v. It then evaluates that policy partly, by a few
sweeps of v <- r_policy + gamma * P_policy v, which are several times cheaper than applying T.
There are two variants:

- Jacobi sweeps, which read only the values of the sweep before, are tried where no episode ends.
  If the chain mixes quickly, all values are soon off by about the same amount, and MacQueen's
  bounds give that amount.
- Gauss-Seidel sweeps, which update in place, are used otherwise. They go outward from the highest
  rewards, and skip the states whose values have converged.

The compiled loops fill arrays that they are given, as compiled code does not allocate.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .mdp import DenseRows, Mdp, Rows, as_sparse, blank_rows, row_max, rows_kernel, take_rows

_MOST_ROUNDS, _SWEEPS_PER_ROUND = 400, 30
_SLOW_MIXING = 0.05  # Jacobi sweeps are given up if a round leaves this share of the span.
_SMALLEST_SHARE = 1e-10  # Of the largest value. Smaller values get an absolute error bound.
_TIE_SAFETY_FACTOR = 30  # A value far from the reward adds up the errors of the states on the way.
_ROUNDING = 4 * np.finfo(float).eps  # The relative error of one sweep.
_ROUNDING_OF_DENSE_ROWS = 8 * _ROUNDING


class ValueEstimate(NamedTuple):
    values: Floats
    tie_margins: Floats  # [state]: two of its action values that are this close may be equal.
    converged: bool  # It may not converge with a discount very near 1.


def optimal_values(mdp: Mdp, gamma: float, tolerance: float) -> ValueEstimate:
    """Returns the optimal values, to `tolerance` times the largest of them or else to rounding."""
    # A value's error is measured against its size, or this share of the largest value if that is
    # more. Where no loss can cancel a gain, even a tiny value can be known to many digits.
    least_share = _SMALLEST_SHARE if mdp.rewards.min() >= 0 else 1.0
    if not mdp.allowed.all():
        mdp = mdp._replace(rewards=np.where(mdp.allowed, mdp.rewards, -np.inf))
    best_rewards = row_max(mdp.rewards)
    # The bound on the relative change in one sweep, as |v - v*| <= |Tv - v| / (1 - gamma).
    epsilon = max(tolerance * (1 - gamma), _ROUNDING)
    values = np.full(len(best_rewards), min(best_rewards.min(), 0) / (1 - gamma))  # At most v*.
    converged = False
    if not mdp.may_end.any():
        if isinstance(mdp.transitions, DenseRows):
            epsilon = max(epsilon, _ROUNDING_OF_DENSE_ROWS)
        midpoints, error, converged = _jacobi_iteration(mdp, gamma, epsilon)
        if converged:
            values, least_share = midpoints, 1.0
        else:
            values = np.maximum(values, midpoints - error)
    if not converged:
        values, converged = _gauss_seidel_iteration(mdp, gamma, epsilon, least_share, values)
    sizes = abs(values) + least_share * abs(values).max()
    return ValueEstimate(values, _TIE_SAFETY_FACTOR * epsilon / (1 - gamma) * sizes, converged)


def _jacobi_iteration(mdp: Mdp, gamma: float, epsilon: float) -> tuple[Floats, float, bool]:
    """Runs modified policy iteration with Jacobi sweeps, until MacQueen's bounds are tight.

    With c = gamma / (1 - gamma), those are  Tv + c min(Tv - v) <= v* <= Tv + c max(Tv - v).
    Returns their midpoints, half the gap between them, and whether that is small enough.
    """
    (count, actions), rows, rewards = mdp.rewards.shape, mdp.transitions, mdp.rewards.reshape(-1)
    states, factor = np.arange(count), gamma / (1 - gamma)
    policy_moves, upper_bounds = states * actions + mdp.rewards.argmax(axis=1), rewards.copy()
    values, backed_up = np.zeros(count), rewards[policy_moves]  # These are v and Tv.
    policy_rows = blank_rows(count, len(rows.entries)) if isinstance(rows, Rows) else rows
    span, mixes_slowly = np.inf, False
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        change = backed_up - values
        low, high = change.min(), change.max()
        shrinkage, span = (high - low) / span, high - low
        shift = factor * (low + high) / 2
        allowed_change = epsilon * max(abs(backed_up.min() + shift), abs(backed_up.max() + shift))
        if span <= 2 * allowed_change or mixes_slowly or not rounds_left:
            break
        # While the policy is still changing, there is little point in knowing its values well.
        target_span = max(allowed_change, span * min(shrinkage or 0.1, 0.1) ** 2)
        row_of_state, old_values = policy_moves, values.copy()
        if isinstance(policy_rows, Rows):  # Short rows are read far faster when side by side.
            lazy_kernel(take_rows)(rows, policy_moves, policy_rows)
            row_of_state = states
        span_left = rows_kernel(_jacobi_sweeps, policy_rows, _SWEEPS_PER_ROUND)(
            row_of_state, rewards[policy_moves], gamma, target_span, values, backed_up
        )
        mixes_slowly = span_left > max(target_span, _SLOW_MIXING * span)
        most_gain = gamma * (values - old_values).max()
        rows_kernel(_improve_with_action_elimination, rows)(
            rewards, gamma, most_gain, values, upper_bounds, policy_moves, backed_up
        )
    return backed_up + shift, factor * span / 2, span <= 2 * allowed_change


def _jacobi_sweeps(
    rows: Rows,
    row_of_state: Ints,
    rewards: Floats,
    gamma: float,
    target_span: float,
    values: Floats,
    backed_up: Floats,
) -> float:
    """Repeats v <- r + gamma P v for one policy. Returns the span of the last sweep's changes."""
    low = high = 0.0
    for _ in range(_SWEEPS_PER_ROUND):
        for state in range(len(values)):
            values[state] = backed_up[state]
        low, high = np.inf, -np.inf
        for state in range(len(values)):
            value = rewards[state] + gamma * rows.dot(row_of_state[state], values)
            backed_up[state] = value
            low, high = min(low, value - values[state]), max(high, value - values[state])
        if high - low <= target_span:
            break
    return high - low


def _improve_with_action_elimination(
    rows: Rows,
    rewards: Floats,
    gamma: float,
    most_gain: float,
    values: Floats,
    upper_bounds: Floats,
    policy_moves: Ints,
    backed_up: Floats,
) -> None:
    """Makes the policy greedy for `values`, and raises `backed_up` from its backup to Tv.

    No action value has risen by more than `most_gain` since the last call, which gives each an
    upper bound. An action is skipped if its bound does not beat the best so far.
    """
    actions = len(rewards) // len(values)
    for state in range(len(values)):
        current = policy_moves[state]
        for move in range(state * actions, (state + 1) * actions):
            upper_bounds[move] += most_gain
        upper_bounds[current] = backed_up[state]
        for move in range(state * actions, (state + 1) * actions):
            if upper_bounds[move] > backed_up[state] and move != current:
                upper_bounds[move] = rewards[move] + gamma * rows.dot(move, values)
                if upper_bounds[move] > backed_up[state]:
                    backed_up[state], policy_moves[state] = upper_bounds[move], move


def _gauss_seidel_iteration(
    mdp: Mdp, gamma: float, epsilon: float, least_share: float, lower_bounds: Floats
) -> tuple[Floats, bool]:
    """Runs modified policy iteration in place. Returns the values and whether they converged."""
    transitions = as_sparse(mdp.transitions)
    (count, actions), entries = mdp.rewards.shape, int(transitions.first[-1])
    order, position = _sweep_order(transitions, mdp), np.empty(count, np.int64)
    position[order] = np.arange(count)
    rows, rewards = blank_rows(count * actions, entries), np.empty(count * actions)
    lazy_kernel(_reorder_and_discount)(
        transitions, mdp.rewards, gamma, order, position, rows, rewards
    )
    values, policy_rows = lower_bounds[order], blank_rows(count, entries)
    active_moves = np.empty_like(order)
    for _ in range(_MOST_ROUNDS):
        least_size = least_share * abs(values).max()
        active, converged = lazy_kernel(_greedy_sweep)(
            rows, rewards, epsilon, least_size, values, active_moves
        )
        if converged and least_size <= 2 * least_share * abs(values).max():
            return values[position], True
        moves = active_moves[:active]
        lazy_kernel(take_rows)(rows, moves, policy_rows)
        lazy_kernel(_gauss_seidel_sweeps, passes=_SWEEPS_PER_ROUND)(
            policy_rows, rewards[moves], (moves // actions).astype(np.uint32), values
        )
    return values[position], False


def _sweep_order(rows: Rows, mdp: Mdp) -> Ints:
    """Returns the states by their distance to those that pay best, or else to an ending."""
    best_rewards = row_max(mdp.rewards)
    pays_well = best_rewards > (best_rewards.min() + best_rewards.max()) / 2
    is_placed = pays_well if pays_well.any() else mdp.may_end.copy()
    order = np.argsort(~is_placed, kind="stable")
    sources, first_source = np.empty_like(rows.columns), np.zeros(len(order) + 2, np.uint32)
    actions = mdp.rewards.shape[1]
    placed = lazy_kernel(_search_backward)(rows, actions, first_source, sources, is_placed, order)
    order[placed:] = np.flatnonzero(~is_placed)
    return order


def _search_backward(
    rows: Rows, actions: int, first_source: Array, sources: Array, is_placed: Bools, order: Ints
) -> int:
    """Extends `order` by a breadth-first search against the transitions. Returns its length.

    `order` starts with the placed states. A counting sort first lists each state's predecessors
    in `sources`, from `first_source[state]` up to `first_source[state + 1]`.
    """
    count = len(order)
    for entry in range(rows.first[count * actions]):
        first_source[rows.columns[entry] + 2] += 1
    placed = 0
    for state in range(count):
        first_source[state + 2] += first_source[state + 1]
        placed += is_placed[state]
    for state in range(count):
        for entry in range(rows.first[state * actions], rows.first[(state + 1) * actions]):
            sources[first_source[rows.columns[entry] + 1]] = state
            first_source[rows.columns[entry] + 1] += 1
    for head in range(count):
        if head == placed:
            break
        for entry in range(first_source[order[head]], first_source[order[head] + 1]):
            if not is_placed[sources[entry]]:
                is_placed[sources[entry]], order[placed] = True, sources[entry]
                placed += 1
    return placed


def _reorder_and_discount(
    rows: Rows,
    rewards: Floats,
    gamma: float,
    order: Ints,
    position: Ints,
    new_rows: Rows,
    new_rewards: Floats,
) -> None:
    """Copies the MDP with its states in `order`, gamma multiplied in, and no self-loops.

    If a move stays put with the chance p, then v = r + gamma (p v + rest) is solved for v, which
    divides the reward and the other entries by 1 - gamma p.
    """
    actions, size = rewards.shape[1], 0
    for new_state, state in enumerate(order):
        for action in range(actions):
            move, first, stay_chance = state * actions + action, size, 0.0
            for entry in range(rows.first[move], rows.first[move + 1]):
                if rows.columns[entry] == state:
                    stay_chance += rows.entries[entry]
                else:
                    new_rows.columns[size] = position[rows.columns[entry]]
                    new_rows.entries[size] = rows.entries[entry]
                    size += 1
            repeats = 1 / (1 - gamma * stay_chance)
            for new_entry in range(first, size):
                new_rows.entries[new_entry] *= gamma * repeats
            new_rewards[new_state * actions + action] = rewards[state, action] * repeats
            new_rows.first[new_state * actions + action + 1] = size


def _greedy_sweep(
    rows: Rows, rewards: Floats, epsilon: float, least_size: float, values: Floats, moves: Ints
) -> tuple[int, bool]:
    """Applies v <- Tv once in place, and lists in `moves` the best move of each active state.

    A state is active while its value still changes. Returns how many are, and whether every
    change was within `epsilon` times the larger of the value and `least_size`.
    """
    actions, active, converged = len(rewards) // len(values), 0, True
    for state in range(len(values)):
        best, best_move = -np.inf, 0
        for move in range(np.uint64(state * actions), np.uint64((state + 1) * actions)):
            value = rewards[move]
            for entry in range(rows.first[move], rows.first[move + np.uint64(1)]):
                value += rows.entries[entry] * values[rows.columns[entry]]
            best_move = np.int64(move) if value > best else best_move  # type: ignore[assignment]
            best = max(best, value)
        change, allowed_change = abs(best - values[state]), epsilon * max(abs(best), least_size)
        values[state], moves[active] = best, best_move
        active += change > allowed_change / 8  # With a margin, as its neighbours may yet move it.
        converged &= change <= allowed_change
    return active, converged


def _gauss_seidel_sweeps(rows: Rows, rewards: Floats, states: Array, values: Floats) -> None:
    """Repeats v <- r + P v in place for one policy, which has a row for each of `states`."""
    for _ in range(_SWEEPS_PER_ROUND):
        for row, state in enumerate(states):
            value = rewards[row]
            for entry in range(rows.first[row], rows.first[row + 1]):
                value += rows.entries[entry] * values[rows.columns[entry]]
            values[state] = value
