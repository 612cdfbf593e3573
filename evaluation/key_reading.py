"""Reads a user's array or dict into a table with a row for each row of the answer key."""

from collections.abc import Callable, Mapping
from inspect import isfunction
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats, Ints
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.declared import DeclaredPolicy, as_policy
from ..interop.policies.policy_table import Trust
from ..interop.policies.tables import (
    SUM_TOLERANCE,
    EntryError,
    as_plain,
    by_state,
    hashable,
    is_table,
    read_number,
)
from .exact_play import policy_table
from .key_rows import KeyRows

EntryReader = Callable[[int, Any], Any]  # From a row of the key and its entry, to numbers.


def read_table(rows: KeyRows, name: str, given: Any) -> Floats:
    """The user's "values", "action_values" or "policy" by row, with NaN where it has no entry.

    Values have one number in a row. The others have one for each action, which for a policy is
    the action's chance.

    Raises:
        ValueError: For an entry that is no action, no state or no number. Rows that are not
            graded, such as those of endings, may hold anything.
    """
    if not is_table(given := as_plain(given)) and not hasattr(given, "__array__"):
        raise TypeError(f"{name} must be an array of numbers or a dict, not {given!r:.80}")
    if name == "policy":
        given = _with_rows_of_chances_as_lists(rows, given)

    def read(row: int, entry: Any) -> Any:
        try:
            if name == "action_values":
                allowed = rows.model.graph.allowed[row] if row < rows.live else None
                return rows.actions.read_row(entry, allowed=allowed)
            return read_number(entry) if name == "values" else rows.actions.read_chances(entry)
        except EntryError as error:
            if rows.is_needed[row]:
                raise error.in_table(name, rows.words(row)) from None
            return np.nan

    shape = (len(rows.keys),) if name == "values" else (len(rows.keys), rows.game.actions)
    fill = _fill_from_dict if isinstance(given, Mapping) else _fill_from_array
    fill(table := np.full(shape, np.nan), rows, name, given, read)
    return table


def read_policy(rows: KeyRows, given: Any, resolved: ResolvedEnv) -> Floats:
    """As `read_table`, for a table or for any other policy without memory."""
    if is_table(as_plain(given)):
        return read_table(rows, "policy", given)
    if isfunction(given) and rows.action_keys and not resolved.is_listed:
        raise ValueError(
            f"a function could mean P's own actions, such as {rows.action_keys[0]!r}, or the env's "
            "numbers for them; give the policy as a dict or a list"
        )
    chances = np.full((len(rows.keys), rows.game.actions), np.nan)
    table = policy_table(*agent_and_env(given, resolved), trust=Trust.VOUCHED)
    observations = rows.observations()
    chances[: rows.live] = table(observations)
    chances[: rows.live][table.gaps(observations)] = np.nan
    return chances


def _fill_from_dict(
    table: Floats, rows: KeyRows, name: str, given: Mapping[Any, Any], read: EntryReader
) -> None:
    given = by_state(given) if name == "action_values" else given
    is_filled, unknown = np.zeros(len(table), bool), []
    for state, entry in given.items():
        if (row := rows.find(state)) is None:
            unknown.append(state)
        else:
            table[row], is_filled[row] = read(row, entry), True
    if unknown and not is_filled.any():
        raise ValueError(
            f"none of the table's keys, such as {unknown[0]!r}, is a state of {rows.game}, "
            f"such as {rows.keys[rows.order[0]]!r}"
        )
    left_out = np.flatnonzero(rows.is_needed & ~is_filled)
    default = getattr(given, "default_factory", None)
    for state in unknown:
        if not rows.may_be_out_of_reach(state, is_complete=bool(default) or not len(left_out)):
            raise ValueError(f"in {name}, the key {state!r:.80} is not a state of {rows.game}")
    if default and len(left_out):
        table[left_out] = read(left_out[0], default())


def _fill_from_array(
    table: Floats, rows: KeyRows, name: str, given: Any, read: EntryReader
) -> None:
    array = as_array(given, keeps_tuples=name == "policy")
    positions = None if name == "values" else rows.positions_of_rows(array.shape)
    has_rows = positions is not None
    if not has_rows and name != "action_values":
        is_column = array.shape[1:] == (1,)
        positions = rows.positions_in(array.shape[:1] if is_column else array.shape)
    if positions is None:
        raise ValueError(
            f"{name} has the shape {array.shape}, but {rows.game} has {rows.live:,} states and "
            f"{rows.game.actions} actions; give an array that goes by state first, or a dict"
        )
    unread = np.flatnonzero(positions >= 0)
    entries = array.reshape((-1, rows.game.actions) if has_rows else -1)
    if entries.dtype != object and not (name == "policy" and rows.action_keys):
        unread = _fill_at_once(table, name, unread, entries[positions[unread]])
    for row in unread.tolist():
        table[row] = read(row, entries[positions[row]])


def _fill_at_once(table: Floats, name: str, rows: Ints, entries: Array) -> Ints:
    """Fill in the entries that are plainly sound, for speed. It returns the rows that are left."""
    if name != "policy":
        is_sound = ~np.isnan(entries).reshape(len(rows), -1).any(axis=1)
        table[rows[is_sound]] = entries[is_sound]
    else:
        chances = entries if entries.ndim == 2 else entries[:, None] == np.arange(table.shape[1])
        sums = chances.sum(axis=1, dtype=np.float64)
        is_sound = (abs(sums - 1) <= SUM_TOLERANCE) & (chances >= 0).all(axis=1)
        table[rows[is_sound]] = chances[is_sound] / sums[is_sound, None]
    return np.asarray(rows[~is_sound])


def as_array(given: Any, keeps_tuples: bool = False) -> Array:
    """An array of numbers if they all are that, and else one of the entries as they were given."""
    is_list = isinstance(given, list | tuple)
    if is_list:
        given = [*map(as_plain, given)]
    if not (is_list and keeps_tuples and any(isinstance(entry, tuple) for entry in given)):
        try:
            array = np.asarray(given)
            return array if array.dtype.kind in "biuf" else np.array(given, object)
        except ValueError:  # Its entries differ in length.
            pass
    return np.fromiter(given, object, len(given))


def _with_rows_of_chances_as_lists(rows: KeyRows, given: Any) -> Any:
    """Tuples hold actions that tie, as in `best_actions`, unless all are like `(0, 1, 0)`."""

    def is_one_hot(entry: Any) -> bool:
        fits = isinstance(entry, tuple) and len(entry) == rows.game.actions > 1
        return fits and entry not in rows.action_keys and {*entry} <= {0, 1} and sum(entry) <= 1

    if isinstance(given, dict) and given and all(map(is_one_hot, given.values())):
        return {state: [*entry] for state, entry in given.items()}
    if isinstance(given, list | tuple) and all(map(is_one_hot, given)):
        return [[*entry] for entry in given]
    return given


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
