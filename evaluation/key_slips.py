"""Names the usual slip behind a table of wrong values, if one fits."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Floats
from ..core.engine.jit import kernel
from ..core.exact.mdp import highest
from ..core.exact.model import END, Graph
from ..core.exact.sweeps import back_up
from .key_rows import KeyRows, Solved

_MOST_SWEEPS, _MOST_BRANCHES_SWEPT = 2000, 200_000_000
_FITS = 0.02  # A slip must explain all but this share of what is wrong.


def likely_slip(
    rows: KeyRows, key: Solved, values: Floats | None, action_values: Floats | None, slack: float
) -> str | None:
    graph, probs = rows.model.graph, key.action_probs
    if values is None or (
        action_values is not None and _distance(rows, values, key.values) <= slack
    ):
        assert action_values is not None
        values = _state_values(graph, probs, np.nan_to_num(action_values))
    values = np.where(np.isnan(values) & rows.is_optional[: rows.live], 0, values)
    values = np.where(rows.is_counted, values, 0)
    if not (np.isfinite(values).all() and np.isfinite(key.values).all()):
        return None
    error = _distance(rows, values, key.values)
    if error <= slack or not values.any():
        return None

    for in_place in False, True:
        gaps = [_distance(rows, values, swept) for swept in _sweeps(rows, key, in_place, error / 2)]
        if gaps and min(gaps) <= min(slack, _FITS * error):
            sweeps = f"{np.argmin(gaps) + 1:,} sweeps{' in place' * in_place} from zero"
            if key.horizon:
                return f"These are the values after {sweeps}, where {key.horizon:,} were asked for."
            return f"Too few sweeps: these are the values after {sweeps}, which have not settled."
    if key.horizon:
        return None

    def residual(graph: Graph, gamma: float) -> float:
        return _distance(rows, backed_up(rows, graph, gamma, probs, values)[0], values)

    enough = _FITS * residual(graph, key.gamma)
    if (endless := _without_endings(rows)) and residual(endless, key.gamma) <= enough:
        return (
            "Value is carried past the end: a step that terminates should earn its reward alone, "
            "with nothing from the next state."
        )
    gamma = _fitting_discount(rows, probs, values, key.gamma)
    if abs(gamma - key.gamma) > 1e-6 and 0 <= gamma <= 1 and residual(graph, gamma) <= enough:
        return f"Another discount: these are the values for gamma {gamma:g}, not {key.gamma:g}."
    return None


def _distance(rows: KeyRows, one: Floats, other: Floats) -> float:
    return float(errors_of(one, other).max(where=rows.is_counted, initial=0))


def _state_values(graph: Graph, probs: Floats | None, action_values: Floats) -> Floats:
    if probs is None:
        return highest(np.where(graph.allowed, action_values, -np.inf))
    return np.asarray((probs * action_values).sum(axis=1))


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
    return _state_values(graph, probs, action_values), action_values


def _sweeps(rows: KeyRows, key: Solved, in_place: bool, near: float) -> Iterator[Floats]:
    """The values after each sweep from zero, until they are that near to the key's."""
    graph, values = rows.model.graph, np.zeros(rows.live)
    for _ in range(min(_MOST_SWEEPS, _MOST_BRANCHES_SWEPT // len(graph.chance))):
        yield (values := backed_up(rows, graph, key.gamma, key.action_probs, values, in_place)[0])
        if not key.horizon and _distance(rows, values, key.values) < near:
            return


def _without_endings(rows: KeyRows) -> Graph | None:
    """The graph as it would be if play went on from the state that an ending shows."""
    if not (table := rows.table):
        return None
    state_of = np.full(len(table.observations), END, np.int32)
    state_of[table.observation_of] = np.arange(rows.live)
    leads_to = table.graph.leads_to
    return table.graph._replace(leads_to=np.where(leads_to == END, state_of[table.shown], leads_to))


def _fitting_discount(rows: KeyRows, probs: Floats | None, values: Floats, gamma: float) -> float:
    """The one under which the values best satisfy Bellman's equation, by least squares."""
    graph, states = rows.model.graph, np.arange(rows.live)
    rewards = backed_up(rows, graph, 0.0, probs, values)[1]
    later = backed_up(rows, graph, 1.0, probs, values)[1] - rewards
    for _ in range(20):  # The best actions depend on the discount, so the two are fitted in turn.
        weights = probs
        if weights is None:
            weights = np.zeros(rewards.shape)
            weights[states, np.where(graph.allowed, rewards + gamma * later, -np.inf).argmax(1)] = 1
        now, ahead = ((weights * one).sum(axis=1) * rows.is_counted for one in (rewards, later))
        gamma = float(ahead @ (values - now) / max(ahead @ ahead, 1e-300))
    return round(gamma, 4)


def errors_of(given: Floats, right: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.where(given == right, 0, abs(given - right))
