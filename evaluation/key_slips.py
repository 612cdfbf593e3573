"""Diagnoses a wrong table of values, by running value iteration with each common bug ("slip")."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.display.scene import counted
from ..core.engine.jit import kernel
from ..core.exact.mdp import row_max
from ..core.exact.model import END, Graph
from ..core.exact.sweeps import back_up
from .key_rows import KeyRows, Solved, absolute_errors

_MOST_SWEEPS, _MOST_BRANCHES_SWEPT = 2000, 50_000_000
_UNEXPLAINED = 0.02  # A slip must explain all but this share of the table's error.
_PAST_THE_END = (
    "Value is carried past the end: a step that terminates should earn its reward alone, "
    "with nothing from the next state."
)
_MEAN_FOR_MAX = (
    "A mean for the max: these values average over the actions, and do not take the best."
)
_FIRST_OUTCOME = (
    "Only the first outcome: these values use P[s][a][0] alone, and should add up all the outcomes "
    "in P[s][a], each times its probability."
)


def state_values(graph: Graph, probs: Floats | None, action_values: Floats) -> Floats:
    """Returns V(s): the mean of Q(s, a) under `probs`, or with None the highest allowed Q(s, a)."""
    if probs is None:
        return row_max(np.where(graph.allowed, action_values, -np.inf))
    with np.errstate(invalid="ignore"):  # Infinite values of both signs sum to NaN.
        return np.asarray((probs * np.where(probs > 0, action_values, 0)).sum(axis=1))


def bellman_sweep(
    rows: KeyRows,
    graph: Graph,
    gamma: float,
    probs: Floats | None,
    values: Floats,
    in_place: bool = False,
) -> tuple[Floats, Floats]:
    """Returns V and Q after one sweep of the Bellman backup Q(s, a) = E[r + gamma V(s')].

    A sweep `in_place` (Gauss-Seidel) starts at the first row, and uses each new value at once.
    """
    before = np.bincount(rows.model.node_of, graph.arrival * values, len(graph.start))
    after = before if in_place else np.empty_like(before)
    order, action_values = np.arange(len(before))[::-1].copy(), np.empty(graph.allowed.shape)
    kernel(back_up)(graph, order, gamma, probs, before, after, action_values)
    return state_values(graph, probs, action_values), action_values


class _Backup(NamedTuple):
    """A Bellman backup, either the correct one or one with a slip in it."""

    graph: Graph
    gamma: float
    probs: Floats | None  # Of the policy that is evaluated, or None for the best action.
    slip: str | None = None


def likely_slip(
    rows: KeyRows, key: Solved, values: Floats | None, action_values: Floats | None
) -> str | None:
    """Describes the first slip whose sweeps from zero reproduce the user's V, or else their Q."""
    correct = _Backup(rows.model.graph, key.gamma, key.action_probs)
    if values is not None:
        values = np.where(np.isnan(values) & ~rows.is_needed[: rows.live], 0, values)
        if action_values is not None and _distance(rows, values, key.values) <= key.usual_tolerance:
            values = None  # V is right, so the slip is in Q.

    def users_values(backup: _Backup) -> Floats:
        if values is not None:
            return values
        assert action_values is not None
        return state_values(backup.graph, backup.probs, np.nan_to_num(action_values))

    given = users_values(correct)
    if not (np.isfinite(given).all() and np.isfinite(key.values).all() and given.any()):
        return None
    if (error := _distance(rows, given, key.values)) <= key.usual_tolerance:
        return None
    margin = min(_UNEXPLAINED * error, _precision_of(given, key))
    if sweeps := _sweeps_that_give(rows, correct, given, margin):
        if key.horizon:
            return f"These are the values after {sweeps}, where {key.horizon:,} were asked for."
        return f"Too few sweeps: these are the values after {sweeps}, which have not settled."
    for backup in _faulty_backups(rows, correct, given):
        if _sweeps_that_give(rows, backup, users_values(backup), margin):
            return backup.slip
    return None


def _distance(rows: KeyRows, values: Floats, others: Floats) -> float:
    """Returns the largest difference in any graded state."""
    return float(absolute_errors(values, others).max(where=rows.is_counted, initial=0))


def _precision_of(given: Floats, key: Solved) -> float:
    """Returns how far a table may be from what the user's code computed, if it was rounded."""
    rounding = [0.5 / 10**digits for digits in (2, 3) if (given.round(digits) == given).all()]
    return max([key.usual_tolerance, *rounding]) + 1e-6 * float(abs(given).max())


def _faulty_backups(rows: KeyRows, correct: _Backup, given: Floats) -> Iterator[_Backup]:
    """Yields the backup with each slip that can occur in this game."""
    graph = correct.graph
    if table := rows.table:  # Play goes on from the state that a terminal step shows.
        state_of = np.full(len(table.observations), END, np.int32)
        state_of[table.observation_of] = np.arange(rows.live)
        ends = table.graph.leads_to == END
        leads_to = np.where(ends, state_of[table.shown], table.graph.leads_to)
        yield correct._replace(graph=table.graph._replace(leads_to=leads_to), slip=_PAST_THE_END)
    if correct.probs is None:
        uniform = graph.allowed / graph.allowed.sum(axis=1, keepdims=True)
        yield correct._replace(probs=uniform, slip=_MEAN_FOR_MAX)
    if rows.table and len(graph.chance) > graph.allowed.size:
        first = graph.first_branch[:-1]
        chance, reward = graph.chance[first], graph.reward[first]
        only_first = graph._replace(
            first_branch=np.arange(len(first) + 1), leads_to=graph.leads_to[first]
        )
        for faulty in (
            only_first._replace(chance=np.ones_like(chance), reward=reward),  # r + gamma V
            only_first._replace(chance=chance, reward=reward),  # p (r + gamma V)
            only_first._replace(chance=chance, reward=reward / chance),  # r + p gamma V
        ):
            yield correct._replace(graph=faulty, slip=_FIRST_OUTCOME)
    # The fit is a little off for a table that stopped early, so round discounts near it come first.
    fitted = _fitted_discount(rows, correct, given)
    near = [round(fitted + shift, 2) for shift in (0, 0.01, -0.01, 0.02, -0.02)]
    near += [round(fitted + shift, 3) for shift in (0, 0.001, 0.002)] + [round(fitted, 4)]
    for gamma in dict.fromkeys(near):
        if 0 <= gamma <= 1 and abs(gamma - correct.gamma) > 1e-6:
            slip = f"these are the values for gamma {gamma:zg}, not {correct.gamma:g}"
            yield correct._replace(gamma=gamma, slip=f"Another discount: {slip}.")


def _sweeps_that_give(rows: KeyRows, backup: _Backup, given: Floats, margin: float) -> str | None:
    """Says how many sweeps from zero come within `margin` of these values, or None if none do."""
    graph, gamma, probs, _ = backup
    after, action_values = bellman_sweep(rows, graph, gamma, probs, given)
    residual = _distance(rows, after, given)
    # Policy iteration ends with sweeps under its last policy, which is greedy for its values.
    policies = [probs] if probs is not None else [None, _greedy(graph, action_values)]
    for policy, in_place in product(policies, (False, True)):
        values, distances = np.zeros(rows.live), []
        for _ in range(min(_MOST_SWEEPS, _MOST_BRANCHES_SWEPT // len(graph.chance))):
            before, values = values, bellman_sweep(rows, graph, gamma, policy, values, in_place)[0]
            distances.append(_distance(rows, values, given))
            # Changes only shrink, so no later sweep could have the table's Bellman residual.
            if abs(values - before).max() < max(residual / 2 - margin, margin / 10_000):
                break
        if distances and min(distances) <= margin:
            count = int(np.argmin(distances)) + 1
            return f"{counted(count, 'sweep')}{' in place' * in_place} from zero"
    return None


def _greedy(graph: Graph, action_values: Floats) -> Floats:
    """Returns the action probabilities of the policy that plays the first best action."""
    best = np.where(graph.allowed, action_values, -np.inf).argmax(axis=1)
    return np.asarray(np.eye(action_values.shape[1])[best])


def _fitted_discount(rows: KeyRows, correct: _Backup, values: Floats) -> float:
    """Returns the gamma that best satisfies V = r + gamma P V, by least squares."""
    graph, gamma, probs, _ = correct
    rewards = bellman_sweep(rows, graph, 0.0, probs, values)[1]
    next_values = bellman_sweep(rows, graph, 1.0, probs, values)[1] - rewards
    for _ in range(20):  # The best actions depend on the discount, so the two are fitted in turn.
        policy = _greedy(graph, rewards + gamma * next_values) if probs is None else probs
        reward = (policy * rewards).sum(axis=1) * rows.is_counted
        next_value = (policy * next_values).sum(axis=1) * rows.is_counted
        gamma = float(next_value @ (values - reward) / max(next_value @ next_value, 1e-300))
    return gamma
