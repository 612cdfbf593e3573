"""Best play under a discount, by modified policy iteration, with a proven bound on its error.

Each round finds the best action in every state, and then sweeps the values under those actions,
which is several times cheaper. Sweeps come in two kinds:

- Where play never ends and soon forgets where it began, all values are off by about the same
  amount after a few sweeps of the old values (Jacobi's). MacQueen's bounds then tell that amount.
- Elsewhere each sweep works in place (Gauss and Seidel's), outward from where the reward is, and
  leaves out the states whose values have stopped moving.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..engine.jit import kernel
from .mdp import Mdp, Rows, action_values, highest, rows_of, take_rows

_MOST_ROUNDS, _SWEEPS_PER_ROUND = 400, 30
_SLOW_MIXING = 0.05  # Jacobi's sweeps are given up if a round leaves this share of the spread.
_SMALLEST_SHARE = 1e-10  # Of the largest value. A smaller one is known only as well as that is.
_DOUBT = 30  # A value far from the reward adds up the errors of all the states on the way.
_ROUNDING = 4 * np.finfo(float).eps  # Of the largest value: what one sweep may be off by.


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
        mixed, error, is_settled = _by_mixing(mdp, gamma, goal)
        values, floor = (mixed, 1.0) if is_settled else (np.maximum(values, mixed - error), floor)
    if not is_settled:
        rows = mdp.transitions if isinstance(mdp.transitions, Rows) else rows_of(mdp.transitions)
        order = _outward_order(rows, best_rewards, mdp)
        values, is_settled = _by_spreading(rows, mdp.rewards, order, gamma, goal, floor, values)
    sizes = abs(values) + floor * abs(values).max()
    return Estimate(values, _DOUBT * goal / (1 - gamma) * sizes, is_settled)


def _by_mixing(mdp: Mdp, gamma: float, goal: float) -> tuple[Floats, float, bool]:
    """The values, a bound on their error, and whether that is small enough."""
    count, actions = mdp.rewards.shape
    values, ahead = np.zeros(count), gamma / (1 - gamma)
    ceilings = mdp.rewards.copy()  # Of the action values. Only the highest in a row is exact.
    spread, is_slow = np.inf, False
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        moves = np.arange(count) * actions + ceilings.argmax(axis=1)
        best = ceilings.take(moves)
        low, high = (best - values).min(), (best - values).max()
        progress, spread = (high - low) / spread, high - low
        middle = best + ahead * (low + high) / 2
        enough = goal * abs(middle).max()
        if spread <= 2 * enough or is_slow or not rounds_left:
            break
        # While the policy is still changing, there is little point in knowing its values well.
        wanted = max(enough, spread * min(progress or 0.1, 0.1) ** 2)
        sweep, before, values = _values_of(mdp, gamma, moves), values, best
        for _ in range(_SWEEPS_PER_ROUND):
            if (left := np.ptp((best := sweep(values)) - values)) <= wanted:
                break
            values = best
        else:
            is_slow, best = left > _SLOW_MIXING * spread, sweep(values)
        # No action has gained more than the state that gained most, so few need a second look.
        ceilings += gamma * (values - before).max()
        ceilings.put(moves, -np.inf)
        rivals = np.flatnonzero(ceilings >= best[:, None])
        ceilings.put(rivals, _values_of(mdp, gamma, rivals, once=True)(values))
        ceilings.put(moves, best)
    return middle, ahead * spread / 2, spread <= 2 * enough


def _values_of(
    mdp: Mdp, gamma: float, moves: Ints, once: bool = False
) -> Callable[[Floats], Floats]:
    """A function from the values of the states to those of these moves."""
    transitions, rewards = mdp.transitions, mdp.rewards.take(moves)
    if once and len(moves) > mdp.rewards.size / 3:  # Gathering their rows would cost more.
        return lambda values: action_values(mdp, gamma, values).take(moves)
    if isinstance(transitions, Rows):
        sizes = transitions.first[moves + 1] - transitions.first[moves]
        kernel(take_rows)(transitions, moves, rows := Rows.blank(len(moves), int(sizes.sum())))
        return partial(action_values, mdp._replace(transitions=rows, rewards=rewards), gamma)
    states, actions = np.divmod(moves, mdp.rewards.shape[1])
    matrix = transitions[actions, states]
    return lambda values: rewards + gamma * (matrix @ values)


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
    rows, earned = Rows.blank(rewards.size, entries), np.empty(rewards.size)
    kernel(_prepare)(transitions, rewards, gamma, order, place, rows, earned)
    values, chosen, moving = lower_bounds[order], Rows.blank(count, entries), np.empty_like(order)
    for _ in range(_MOST_ROUNDS):
        least = floor * abs(values).max()
        found, has_settled = kernel(_choose)(rows, earned, goal, least, values, moving)
        if has_settled and least <= 2 * floor * abs(values).max():
            return values[place], True
        moves = moving[:found]
        kernel(take_rows)(rows, moves, chosen)
        states = (moves // actions).astype(np.uint32)
        kernel(_sweep)(chosen, earned[moves], states, _SWEEPS_PER_ROUND, values)
    return values[place], False


def _outward_order(rows: Rows, best_rewards: Floats, mdp: Mdp) -> Ints:
    """The states by their distance from those that pay best, or else from an ending."""
    pays_well = best_rewards > (best_rewards.min() + best_rewards.max()) / 2
    is_placed = pays_well if pays_well.any() else mdp.may_end.copy()
    order = np.argsort(~is_placed, kind="stable")
    sources, first_source = np.empty_like(rows.columns), np.zeros(len(order) + 2, np.uint32)
    actions = mdp.rewards.shape[1]
    placed = kernel(_search_backward)(rows, actions, first_source, sources, is_placed, order)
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
