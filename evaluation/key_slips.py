"""Names the usual slip behind a table of wrong values, if making that slip reproduces the table."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.engine.jit import kernel
from ..core.exact.mdp import highest
from ..core.exact.model import END, Graph
from ..core.exact.sweeps import back_up
from .key_rows import KeyRows, Solved

_MOST_SWEEPS, _MOST_BRANCHES_SWEPT = 2000, 50_000_000
_FITS = 0.02  # A slip must explain all but this share of what is wrong.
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


class _Backup(NamedTuple):
    """A Bellman backup, as it should be or with a slip in it."""

    graph: Graph
    gamma: float
    probs: Floats | None  # Of the policy that is evaluated, or None for the best action.
    slip: str | None = None


def likely_slip(
    rows: KeyRows, key: Solved, values: Floats | None, action_values: Floats | None
) -> str | None:
    """Sweep from zero with each usual slip, and name the first that arrives at the given table."""
    right = _Backup(rows.model.graph, key.gamma, key.action_probs)
    if values is not None and action_values is not None:
        is_sound = _distance(rows, _filled(rows, values), key.values) <= key.usual_tolerance
        values = None if is_sound else values

    def given_under(backup: _Backup) -> Floats:
        if values is not None:
            return _filled(rows, values)
        assert action_values is not None
        return state_values(backup.graph, backup.probs, np.nan_to_num(action_values))

    given = given_under(right)
    if not (np.isfinite(given).all() and np.isfinite(key.values).all() and given.any()):
        return None
    if (error := _distance(rows, given, key.values)) <= key.usual_tolerance:
        return None
    margin = min(_FITS * error, _precision_of(given, key))
    if sweeps := _sweeps_to(rows, right, given, margin):
        if key.horizon:
            return f"These are the values after {sweeps}, where {key.horizon:,} were asked for."
        return f"Too few sweeps: these are the values after {sweeps}, which have not settled."
    for backup in _slips(rows, right, given):
        if _sweeps_to(rows, backup, given_under(backup), margin):
            return backup.slip
    return None


def _filled(rows: KeyRows, values: Floats) -> Floats:
    """The values, with 0 for each that was rightly left out."""
    return np.where(np.isnan(values) & ~rows.is_needed[: rows.live], 0, values)


def _precision_of(given: Floats, key: Solved) -> float:
    """How far a table may be from the one that its code computed, as it may have been rounded."""
    rounding = [0.5 / 10**digits for digits in (2, 3) if (given.round(digits) == given).all()]
    return max([key.usual_tolerance, *rounding]) + 1e-6 * float(abs(given).max())


def _slips(rows: KeyRows, right: _Backup, given: Floats) -> Iterator[_Backup]:
    graph = right.graph
    if endless := _without_endings(rows):
        yield right._replace(graph=endless, slip=_PAST_THE_END)
    if right.probs is None:
        evenly = graph.allowed / graph.allowed.sum(axis=1, keepdims=True)
        yield right._replace(probs=evenly, slip=_MEAN_FOR_MAX)
    if rows.table and len(graph.chance) > graph.allowed.size:
        first = graph.first_branch[:-1]
        chance, reward = graph.chance[first], graph.reward[first]
        # Its probability may be dropped, or weigh the whole outcome, or weigh only the next value.
        for weight, earned in (
            (np.ones_like(chance), reward),
            (chance, reward),
            (chance, reward / chance),
        ):
            only_first = graph._replace(
                first_branch=np.arange(len(first) + 1),
                leads_to=graph.leads_to[first],
                chance=weight,
                reward=earned,
            )
            yield right._replace(graph=only_first, slip=_FIRST_OUTCOME)
    # The fit is a little off for a table that stopped early, so round discounts near it come first.
    fitted = _fitting_discount(rows, right, given)
    near = [round(fitted + shift, 2) for shift in (0, 0.01, -0.01, 0.02, -0.02)]
    near += [round(fitted + shift, 3) for shift in (0, 0.001, 0.002)] + [round(fitted, 4)]
    for gamma in dict.fromkeys(near):
        if 0 <= gamma <= 1 and abs(gamma - right.gamma) > 1e-6:
            words = (
                f"Another discount: these are the values for gamma {gamma:zg}, not {right.gamma:g}."
            )
            yield right._replace(gamma=gamma, slip=words)


def _sweeps_to(rows: KeyRows, backup: _Backup, given: Floats, margin: float) -> str | None:
    """Words for the sweeps from zero that give these values, or None if no number of them does."""
    graph, gamma, probs, _ = backup
    after, action_values = backed_up(rows, graph, gamma, probs, given)
    residual = _distance(rows, after, given)
    # Policy iteration ends with sweeps under its last policy, which is greedy for its values.
    policies = [probs] if probs is not None else [None, _greedy(graph, action_values)]
    for policy, in_place in product(policies, (False, True)):
        values, gaps = np.zeros(rows.live), []
        for _ in range(min(_MOST_SWEEPS, _MOST_BRANCHES_SWEPT // len(graph.chance))):
            before, values = values, backed_up(rows, graph, gamma, policy, values, in_place)[0]
            gaps.append(_distance(rows, values, given))
            # Sweeps only get smaller, so none that follows could leave as large a residual.
            if abs(values - before).max() < max(residual / 2 - margin, margin / 10_000):
                break
        if gaps and min(gaps) <= margin:
            count = int(np.argmin(gaps)) + 1
            return f"{count:,} sweep{'s' * (count > 1)}{' in place' * in_place} from zero"
    return None


def _distance(rows: KeyRows, values: Floats, others: Floats) -> float:
    return float(errors_of(values, others).max(where=rows.is_counted, initial=0))


def _greedy(graph: Graph, action_values: Floats) -> Floats:
    """The chances of a policy that plays the first of the best actions."""
    best = np.where(graph.allowed, action_values, -np.inf).argmax(axis=1)
    return np.asarray(np.eye(action_values.shape[1])[best])


def state_values(graph: Graph, probs: Floats | None, action_values: Floats) -> Floats:
    """V from Q, under a policy or else under the best action."""
    if probs is None:
        return highest(np.where(graph.allowed, action_values, -np.inf))
    return np.asarray((probs * np.where(probs > 0, action_values, 0)).sum(axis=1))


def backed_up(
    rows: KeyRows,
    graph: Graph,
    gamma: float,
    probs: Floats | None,
    values: Floats,
    in_place: bool = False,
) -> tuple[Floats, Floats]:
    """The values and the action values after one sweep. One in place starts at the first row."""
    ahead = np.bincount(rows.model.node_of, graph.arrival * values, len(graph.start))
    order, action_values = np.arange(len(ahead))[::-1].copy(), np.empty(graph.allowed.shape)
    worth = ahead if in_place else np.empty_like(ahead)
    kernel(back_up)(graph, order, gamma, probs, ahead, worth, action_values)
    return state_values(graph, probs, action_values), action_values


def _without_endings(rows: KeyRows) -> Graph | None:
    """The graph as it would be if play went on from the state that an ending shows."""
    if not (table := rows.table):
        return None
    state_of = np.full(len(table.observations), END, np.int32)
    state_of[table.observation_of] = np.arange(rows.live)
    leads_to = table.graph.leads_to
    return table.graph._replace(leads_to=np.where(leads_to == END, state_of[table.shown], leads_to))


def _fitting_discount(rows: KeyRows, right: _Backup, values: Floats) -> float:
    """The discount under which the values best satisfy Bellman's equation, by least squares."""
    graph, gamma, probs, _ = right
    rewards = backed_up(rows, graph, 0.0, probs, values)[1]
    later = backed_up(rows, graph, 1.0, probs, values)[1] - rewards
    for _ in range(20):  # The best actions depend on the discount, so the two are fitted in turn.
        weights = _greedy(graph, rewards + gamma * later) if probs is None else probs
        now, ahead = ((weights * part).sum(axis=1) * rows.is_counted for part in (rewards, later))
        gamma = float(ahead @ (values - now) / max(ahead @ ahead, 1e-300))
    return gamma


def errors_of(given: Floats, right: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.where(given == right, 0, abs(given - right))
