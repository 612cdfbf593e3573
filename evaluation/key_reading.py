"""Reads a student's arrays and dicts into tables with a row for each row of the answer key."""

from collections.abc import Mapping
from contextlib import suppress
from inspect import isfunction
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.declared import DeclaredPolicy, as_plain, as_policy
from ..interop.policies.policy_table import Trust
from .exact_play import policy_table
from .key_rows import KeyRows, hashable

_TIES = tuple, set, frozenset


def read_values(rows: KeyRows, given: Any) -> Floats:
    """[row], with NaN where the table has no entry."""
    if isinstance(given, Mapping):
        return rows.from_dict(given, _number, np.full(len(rows.keys), np.nan))
    array = _array("values", given)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    return _fitting(rows, "values", array, rows.from_array(array, ()))


def read_action_values(rows: KeyRows, given: Any) -> Floats:
    """[row, action], likewise."""
    game = rows.game
    if not isinstance(given, Mapping):
        array = _array("action_values", given)
        return _fitting(rows, "action_values", array, rows.from_array(array, (game.actions,)))
    unseen = np.full((len(rows.keys), game.actions), np.nan)
    if given and all(np.ndim(one) == 0 and not isinstance(one, Mapping) for one in given.values()):
        if default := getattr(given, "default_factory", None):
            unseen[:] = default()
        for pair, value in given.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise ValueError(
                    f"action_values has one number for {pair!r}, and not one per action"
                )
            with suppress(KeyError):  # Such as a state that play cannot reach.
                unseen[rows.number_of(pair[0]), _action(rows, pair[1])] = _number(value)
        return unseen
    return rows.from_dict(given, lambda entry: _per_action(rows, entry, np.nan), unseen)


def read_policy(rows: KeyRows, given: Any, resolved: ResolvedEnv) -> Floats:
    """[row, action]: the chance of each, likewise. It takes any policy without memory too."""
    count, actions = len(rows.keys), rows.game.actions
    probs = np.full((count, actions), np.nan)
    given = _with_one_hot_lists(rows, as_plain(given))
    if isfunction(given) and rows.action_keys:
        raise ValueError(
            f"a function could mean P's own actions, such as {rows.action_keys[0]!r}, or the env's "
            "numbers for them; give the policy as a dict or a list"
        )
    if isinstance(given, Mapping):
        probs = rows.from_dict(given, lambda entry: _chances(rows, entry), probs)
    elif isinstance(given, np.ndarray | list | tuple):
        probs = _listed_policy(rows, given)
    else:
        table = policy_table(*agent_and_env(given, resolved), trust=Trust.VOUCHED)
        observations = rows.observations()
        probs[: rows.live] = table(observations)
        probs[: rows.live][table.gaps(observations)] = np.nan
    sums = probs.sum(axis=1)
    is_unset = sums == 0  # As in the rows of endings, in many a student's table.
    for row in np.flatnonzero(((abs(sums - 1) > 1e-5) & ~is_unset) | (probs < 0).any(axis=1))[:1]:
        raise ValueError(
            f"the policy's chances at {rows.words(row)} are {probs[row]}, which are no "
            "probabilities; a table of Q goes in as action_values"
        )
    return np.where(is_unset[:, None], np.nan, probs / np.where(is_unset, 1, sums)[:, None])


def _with_one_hot_lists(rows: KeyRows, given: Any) -> Any:
    """A tuple has the actions that tie, unless the table has only the likes of (0, 1, 0)."""

    def is_one_hot(entry: Any) -> bool:
        fits = isinstance(entry, tuple) and len(entry) == rows.game.actions > 1
        return fits and entry not in rows.action_keys and {*entry} <= {0, 1} and sum(entry) <= 1

    if isinstance(given, dict) and given and all(map(is_one_hot, given.values())):
        return {state: [*entry] for state, entry in given.items()}
    if isinstance(given, list | tuple) and all(map(is_one_hot, given)):
        return [[*entry] for entry in given]
    return given


def _listed_policy(rows: KeyRows, given: Any) -> Floats:
    """For each state it has an action, those that tie, or the chance of each."""
    if len(given) >= rows.live and any(isinstance(one, _TIES) for one in given):
        given = [_chances(rows, one) for one in given]
    entries, actions = np.array(given, object), rows.game.actions
    has_names = any(isinstance(one, str | None) for one in entries.flat)
    if (
        not has_names
        and (probs := rows.from_array(_array("policy", given), (actions,))) is not None
    ):
        return probs
    if has_names:
        given = np.vectorize(lambda one: _action(rows, one))(entries)
    elif keys := rows.action_keys:  # Any other number stands for none, as at an ending.
        given = np.vectorize(lambda one: keys.index(one) if one in keys else -1)(entries)
    array = _array("policy", given)
    chosen = _fitting(rows, "policy", array, rows.from_array(array, ()))[:, None]
    return np.where(np.isin(chosen, range(actions)), chosen == np.arange(actions), np.nan)


def policy_by_row(rows: KeyRows, probs: Floats, resolved: ResolvedEnv) -> DeclaredPolicy:
    """The policy with these chances in each row. A row with none plays any allowed move."""
    allowed, probs = rows.model.graph.allowed, probs[: rows.live]
    is_gap = np.isnan(probs.sum(axis=1))
    probs = np.where(is_gap[:, None], allowed / allowed.sum(axis=1, keepdims=True), probs)
    shown = resolved.shown(rows.observations())
    # Of rows that look the same, one with an entry comes last, and so is the one that is kept.
    order = np.lexsort([~rows.is_twin, ~is_gap])
    table = {hashable(shown[row]): probs[row] for row in order}
    return as_policy(table, returns="probabilities")


def _array(name: str, given: Any) -> Floats:
    try:
        return np.asarray(as_plain(given), np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            f"{name} must be an array of numbers or a dict, not {given!r:.80}"
        ) from None


def _fitting(rows: KeyRows, name: str, array: Floats, picked: Floats | None) -> Floats:
    if picked is None:
        raise ValueError(
            f"{name} has the shape {array.shape}, but {rows.game} has {rows.live:,} states and "
            f"{rows.game.actions} actions; give an array that goes by state first, or a dict"
        )
    return picked


def _number(entry: Any) -> float:
    try:
        return float(as_plain(entry))
    except (TypeError, ValueError):
        raise ValueError(f"the table holds {entry!r:.80} where a number belongs") from None


def _action(rows: KeyRows, given: Any) -> int:
    """By its key or number, or by its name. It is -1 for none, as at an ending."""
    names, given = rows.game.action_names, hashable(given)
    for known in rows.action_keys or range(len(names)), names:
        if given in known:
            return known.index(given)
    if given is None or given == -1:
        return -1
    raise ValueError(f"{given!r} is no action of {rows.game}, which has {', '.join(names[:9])}")


def _per_action(rows: KeyRows, entry: Any, absent: float) -> Floats:
    if not isinstance(entry, Mapping):
        if (row := _array("each row", entry)).shape not in ((), (rows.game.actions,)):
            raise ValueError(
                f"a row must have {rows.game.actions} numbers, and one is {entry!r:.80}"
            )
        return np.broadcast_to(row, rows.game.actions)
    default = getattr(entry, "default_factory", None)
    row = np.full(rows.game.actions, _number(default()) if default else absent)
    for action, value in entry.items():
        row[_action(rows, action)] = _number(value)
    return row


def _chances(rows: KeyRows, entry: Any) -> Floats:
    """From an action, a tuple or set of those that tie, or the chance of each."""
    actions = np.arange(rows.game.actions)
    if isinstance(entry, tuple) and entry in rows.action_keys:
        entry = (entry,)
    if isinstance(entry, _TIES) and not any(isinstance(one, float) for one in entry):
        chosen = np.isin(actions, [_action(rows, one) for one in entry])
        return np.asarray(chosen / max(1, chosen.sum()))
    if isinstance(entry, Mapping) or np.ndim(entry):
        return _per_action(rows, entry, 0.0)
    return np.asarray(actions == _action(rows, entry), np.float64)
