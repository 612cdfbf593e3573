"""Best play under a discount, by modified policy iteration, with a proven bound on its error.

Each round finds the best action in every state, and then sweeps the values under those actions,
which is several times cheaper. Sweeps come in two kinds:

- Where play never ends and soon forgets where it began, all values are off by about the same
  amount after a few sweeps of the old values (Jacobi's). MacQueen's bounds then tell that amount.
- Elsewhere each sweep works in place (Gauss and Seidel's), outward from where the reward is, and
  leaves out the states whose values have stopped moving.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .mdp import DenseRows, Mdp, Rows, as_sparse, blank_rows, highest, rows_kernel, take_rows

_MOST_ROUNDS, _SWEEPS_PER_ROUND = 400, 30
_SLOW_MIXING = 0.05  # Jacobi's sweeps are given up if a round leaves this share of the spread.
_SMALLEST_SHARE = 1e-10  # Of the largest value. A smaller one is known only as well as that is.
_DOUBT = 30  # A value far from the reward adds up the errors of all the states on the way.
_ROUNDING = 4 * np.finfo(float).eps  # Of the largest value: what one sweep may be off by.
_ROUNDING_OF_LONG_ROWS = 8 * _ROUNDING


class Estimate(NamedTuple):
    values: Floats
    doubt: Floats  # [state]: two of its action values that are this close may be equal.
    is_settled: bool  # False if it gave up, as it may with a discount very near 1.


def best_values(mdp: Mdp, gamma: float, tolerance: float) -> Estimate:
    """Values within `tolerance` times the largest of them, or as near as rounding lets them be."""
    # Where no loss can cancel a gain, even a tiny value can be known to many digits.
    floor = _SMALLEST_SHARE if mdp.rewards.min() >= 0 else 1.0
    if not mdp.allowed.all():
        mdp = mdp._replace(rewards=np.where(mdp.allowed, mdp.rewards, -np.inf))
    best_rewards = highest(mdp.rewards)
    goal = max(tolerance * (1 - gamma), _ROUNDING)  # For the change in one sweep.
    values, is_settled = np.full(len(best_rewards), min(best_rewards.min(), 0) / (1 - gamma)), False
    if not mdp.may_end.any():
        goal = max(goal, _ROUNDING_OF_LONG_ROWS) if isinstance(mdp.transitions, DenseRows) else goal
        mixed, error, is_settled = _by_mixing(mdp, gamma, goal)
        values, floor = (mixed, 1.0) if is_settled else (np.maximum(values, mixed - error), floor)
    if not is_settled:
        rows = as_sparse(mdp.transitions)
        order = _outward_order(rows, best_rewards, mdp)
        values, is_settled = _by_spreading(rows, mdp.rewards, order, gamma, goal, floor, values)
    sizes = abs(values) + floor * abs(values).max()
    return Estimate(values, _DOUBT * goal / (1 - gamma) * sizes, is_settled)


def _by_mixing(mdp: Mdp, gamma: float, goal: float) -> tuple[Floats, float, bool]:
    """The values, a bound on their error, and whether that is small enough."""
    (count, actions), rows, rewards = mdp.rewards.shape, mdp.transitions, mdp.rewards.reshape(-1)
    states, ahead = np.arange(count), gamma / (1 - gamma)
    moves, ceilings = states * actions + mdp.rewards.argmax(axis=1), rewards.copy()
    values, best = np.zeros(count), rewards[moves]  # `best` is always one sweep ahead.
    chosen = blank_rows(count, len(rows.entries)) if isinstance(rows, Rows) else rows
    spread, is_slow = np.inf, False
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        low, high = (change := best - values).min(), change.max()
        progress, spread, shift = (high - low) / spread, high - low, ahead * (low + high) / 2
        enough = goal * max(abs(best.min() + shift), abs(best.max() + shift))
        if spread <= 2 * enough or is_slow or not rounds_left:
            break
        # While the policy is still changing, there is little point in knowing its values well.
        wanted = max(enough, spread * min(progress or 0.1, 0.1) ** 2)
        if isinstance(rows, Rows):  # Side by side, short rows are read several times as fast.
            lazy_kernel(take_rows)(rows, moves, chosen)
        places, before = states if isinstance(rows, Rows) else moves, values.copy()
        left = rows_kernel(_sweep_old_values, chosen, _SWEEPS_PER_ROUND)(
            places, rewards[moves], gamma, wanted, values, best
        )
        is_slow = left > max(wanted, _SLOW_MIXING * spread)
        rise = gamma * (values - before).max()
        rows_kernel(_choose_among_rivals, rows)(rewards, gamma, rise, values, ceilings, moves, best)
    return best + shift, ahead * spread / 2, spread <= 2 * enough


def _sweep_old_values(
    rows: Rows,
    places: Ints,
    rewards: Floats,
    gamma: float,
    wanted: float,
    values: Floats,
    best: Floats,
) -> float:
    """Sweep until the changes spread by no more than `wanted`, and return what they spread by."""
    low = high = 0.0
    for _ in range(_SWEEPS_PER_ROUND):
        for state in range(len(values)):
            values[state] = best[state]
        low, high = np.inf, -np.inf
        for state in range(len(values)):
            best[state] = value = rewards[state] + gamma * rows.dot(places[state], values)
            low, high = min(low, value - values[state]), max(high, value - values[state])
        if high - low <= wanted:
            break
    return high - low


def _choose_among_rivals(
    rows: Rows,
    rewards: Floats,
    gamma: float,
    rise: float,
    values: Floats,
    ceilings: Floats,
    moves: Ints,
    best: Floats,
) -> None:
    """No action has gained more than `rise`, so only those that were that close need a look."""
    actions = len(rewards) // len(values)
    for state in range(len(values)):
        current = moves[state]
        for move in range(state * actions, (state + 1) * actions):
            ceilings[move] += rise
        ceilings[current] = best[state]
        for move in range(state * actions, (state + 1) * actions):
            if ceilings[move] > best[state] and move != current:
                ceilings[move] = rewards[move] + gamma * rows.dot(move, values)
                if ceilings[move] > best[state]:
                    best[state], moves[state] = ceilings[move], move


def _by_spreading(
    transitions: Rows,
    rewards: Floats,
    order: Ints,
    gamma: float,
    goal: float,
    floor: float,
    lower_bounds: Floats,
) -> tuple[Floats, bool]:
    """The values, and whether they have settled."""
    (count, actions), entries = rewards.shape, int(transitions.first[-1])
    place = np.empty(count, np.int64)
    place[order] = np.arange(count)
    rows, earned = blank_rows(rewards.size, entries), np.empty(rewards.size)
    lazy_kernel(_prepare)(transitions, rewards, gamma, order, place, rows, earned)
    values, chosen, moving = lower_bounds[order], blank_rows(count, entries), np.empty_like(order)
    for _ in range(_MOST_ROUNDS):
        least = floor * abs(values).max()
        found, has_settled = lazy_kernel(_choose)(rows, earned, goal, least, values, moving)
        if has_settled and least <= 2 * floor * abs(values).max():
            return values[place], True
        moves = moving[:found]
        lazy_kernel(take_rows)(rows, moves, chosen)
        states = (moves // actions).astype(np.uint32)
        sweep = lazy_kernel(_sweep, passes=_SWEEPS_PER_ROUND)
        sweep(chosen, earned[moves], states, _SWEEPS_PER_ROUND, values)
    return values[place], False


def _outward_order(rows: Rows, best_rewards: Floats, mdp: Mdp) -> Ints:
    """The states by their distance from those that pay best, or else from an ending."""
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
    """A breadth-first search from the states that are placed, which `order` starts with."""
    count = len(order)
    for at in range(rows.first[count * actions]):
        first_source[rows.columns[at] + 2] += 1
    placed = 0
    for state in range(count):
        first_source[state + 2] += first_source[state + 1]
        placed += is_placed[state]
    for state in range(count):
        for at in range(rows.first[state * actions], rows.first[(state + 1) * actions]):
            sources[first_source[rows.columns[at] + 1]] = state
            first_source[rows.columns[at] + 1] += 1
    for place in range(count):
        if place == placed:
            break
        for at in range(first_source[order[place]], first_source[order[place] + 1]):
            if not is_placed[sources[at]]:
                is_placed[sources[at]], order[placed] = True, sources[at]
                placed += 1
    return placed


def _prepare(
    rows: Rows, rewards: Floats, gamma: float, order: Ints, place: Ints, new: Rows, earned: Floats
) -> None:
    """Put the states in order, discount the entries, and repeat each move until it leaves."""
    actions, size = rewards.shape[1], 0
    for new_state, state in enumerate(order):
        for action in range(actions):
            move, first, stays = state * actions + action, size, 0.0
            for at in range(rows.first[move], rows.first[move + 1]):
                if rows.columns[at] == state:
                    stays += rows.entries[at]
                else:
                    new.columns[size], new.entries[size] = place[rows.columns[at]], rows.entries[at]
                    size += 1
            repeats = 1 / (1 - gamma * stays)
            for entry in range(first, size):
                new.entries[entry] *= gamma * repeats
            earned[new_state * actions + action] = rewards[state, action] * repeats
            new.first[new_state * actions + action + 1] = size


def _choose(
    rows: Rows, rewards: Floats, goal: float, least: float, values: Floats, moving: Ints
) -> tuple[int, bool]:
    """One sweep of the best actions. `moving` gets the moves of the states that still move.

    It returns how many those are, and whether each moved by less than `goal` times its value, or
    times `least` if that is more.
    """
    actions, found, has_settled = len(rewards) // len(values), 0, True
    for state in range(len(values)):
        best, best_move = -np.inf, 0
        for move in range(np.uint64(state * actions), np.uint64((state + 1) * actions)):
            value = rewards[move]
            for at in range(rows.first[move], rows.first[move + np.uint64(1)]):
                value += rows.entries[at] * values[rows.columns[at]]
            best_move = np.int64(move) if value > best else best_move  # type: ignore[assignment]
            best = max(best, value)
        moved, enough = abs(best - values[state]), goal * max(abs(best), least)
        values[state], moving[found] = best, best_move
        found += moved > enough / 8  # With a margin, as its neighbours may yet move it.
        has_settled &= moved <= enough
    return found, has_settled


def _sweep(rows: Rows, rewards: Floats, states: Array, sweeps: int, values: Floats) -> None:
    for _ in range(sweeps):
        for row, state in enumerate(states):
            value = rewards[row]
            for at in range(rows.first[row], rows.first[row + 1]):
                value += rows.entries[at] * values[rows.columns[at]]
            values[state] = value
