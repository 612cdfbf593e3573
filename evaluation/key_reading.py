"""Reads a user's array, dict or policy into an array with a row for each live row of the key."""

from collections.abc import Mapping
from contextlib import suppress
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


def read_table(rows: KeyRows, name: str, given: Any) -> Floats:
    """Reads a user's "values", "action_values" or "policy", with NaN where it has no entry.

    Values have one number in a row. The others have one for each action, which for a policy is
    the action's probability.

    Raises:
        ValueError: For an entry that is no action, no state or no number. Rows that are not
            graded, such as those of terminal states, may hold anything.
    """
    if not is_table(given := as_plain(given)) and not hasattr(given, "__array__"):
        raise TypeError(f"{name} must be an array of numbers or a dict, not {given!r:.80}")
    if name == "policy":
        given = _one_hot_tuples_as_lists(rows, given)
    reader = _TableReader(rows, name)
    if isinstance(given, Mapping):
        reader.read_dict(by_state(given) if name == "action_values" else given)
    else:
        reader.read_array(as_array(given, keeps_tuples=name == "policy"))
    return reader.table[: rows.live]


def read_policy(rows: KeyRows, given: Any, resolved: ResolvedEnv) -> Floats:
    """Returns the action probabilities of a table or of any other policy without memory."""
    if is_table(as_plain(given)):
        return read_table(rows, "policy", given)
    if isfunction(given) and rows.action_keys and not resolved.is_listed:
        raise ValueError(
            f"a function could mean P's own actions, such as {rows.action_keys[0]!r}, or the env's "
            "numbers for them; give the policy as a dict or a list"
        )
    policy = policy_table(*agent_and_env(given, resolved), trust=Trust.VOUCHED)
    observations = rows.observations()
    probs = np.array(policy(observations), float)
    probs[policy.gaps(observations)] = np.nan
    return probs


class _TableReader:
    """Fills `table`, which has every row of the key, from one of a user's tables."""

    def __init__(self, rows: KeyRows, name: str) -> None:
        self._rows, self._name, self._is_needed = rows, name, rows.is_needed
        shape = (len(rows.keys),) if name == "values" else (len(rows.keys), rows.game.actions)
        self.table = np.full(shape, np.nan)

    def _read_entry(self, row: int, entry: Any) -> Any:
        rows = self._rows
        try:
            if self._name == "values":
                return read_number(entry)
            if self._name == "policy":
                return rows.actions.read_chances(entry)
            allowed = rows.model.graph.allowed[row] if row < rows.live else None
            return rows.actions.read_row(entry, allowed=allowed)
        except EntryError as error:
            if self._is_needed[row]:
                raise error.in_table(self._name, rows.words(row)) from None
            return np.nan

    def read_dict(self, given: Mapping[Any, Any]) -> None:
        rows, is_filled, unknown = self._rows, np.zeros(len(self.table), bool), []
        for state, entry in given.items():
            if (row := rows.find(state)) is None:
                unknown.append(state)
            else:
                self.table[row], is_filled[row] = self._read_entry(row, entry), True
        if unknown and not is_filled.any():
            raise ValueError(
                f"none of the table's keys, such as {unknown[0]!r}, is a state of {rows.game}, "
                f"such as {rows.keys[rows.order[0]]!r}"
            )
        missing = np.flatnonzero(self._is_needed & ~is_filled)
        default = getattr(given, "default_factory", None)
        for state in unknown:
            if not rows.may_be_unreachable_state(state, bool(default) or not len(missing)):
                raise ValueError(
                    f"in {self._name}, the key {state!r:.80} is not a state of {rows.game}"
                )
        if default and len(missing):  # A row that may be left out does not get the default.
            self.table[missing] = self._read_entry(missing[0], default())

    def read_array(self, array: Array) -> None:
        rows, name = self._rows, self._name
        positions = None if name == "values" else rows.positions_of_rows(array.shape)
        has_action_axis = positions is not None
        if not has_action_axis and name != "action_values":
            is_column = array.shape[1:] == (1,)
            positions = rows.positions_in(array.shape[:1] if is_column else array.shape)
        if positions is None:
            raise ValueError(
                f"{name} has the shape {array.shape}, but {rows.game} has {rows.live:,} states and "
                f"{rows.game.actions} actions; give an array that goes by state first, or a dict"
            )
        unread = np.flatnonzero(positions >= 0)
        entries = array.reshape((-1, rows.game.actions) if has_action_axis else -1)
        if entries.dtype != object and not (name == "policy" and rows.action_keys):
            unread = self._read_in_bulk(unread, entries[positions[unread]])
        for row in unread.tolist():
            self.table[row] = self._read_entry(row, entries[positions[row]])

    def _read_in_bulk(self, rows: Ints, entries: Array) -> Ints:
        """Fills in the plainly valid entries, for speed, and returns the rows that are left."""
        if self._name == "policy":
            actions = np.arange(self.table.shape[1])
            probs = entries if entries.ndim == 2 else entries[:, None] == actions
            sums = probs.sum(axis=1, dtype=np.float64)
            is_valid = (abs(sums - 1) <= SUM_TOLERANCE) & (probs >= 0).all(axis=1)
            self.table[rows[is_valid]] = probs[is_valid] / sums[is_valid, None]
        else:
            is_valid = ~np.isnan(entries).reshape(len(rows), -1).any(axis=1)
            self.table[rows[is_valid]] = entries[is_valid]
        return np.asarray(rows[~is_valid])


def as_array(given: Any, keeps_tuples: bool = False) -> Array:
    """Returns a numeric array if all entries are numbers, and else an array of objects.

    With `keeps_tuples`, a tuple in a list stays one entry, as it may list actions that tie.
    """
    has_tuples = False
    if isinstance(given, list | tuple):
        given = [*map(as_plain, given)]
        has_tuples = keeps_tuples and any(isinstance(entry, tuple) for entry in given)
    if not has_tuples:
        with suppress(ValueError):  # Its entries differ in length.
            array = np.asarray(given)
            return array if array.dtype.kind in "biuf" else np.array(given, object)
    return np.fromiter(given, object, len(given))


def _one_hot_tuples_as_lists(rows: KeyRows, policy: Any) -> Any:
    """Marks a policy whose entries are all like `(0, 1, 0)` as probabilities, by making lists.

    Any other tuple lists actions that tie, as in `best_actions`.
    """

    def is_one_hot(entry: Any) -> bool:
        fits = isinstance(entry, tuple) and len(entry) == rows.game.actions > 1
        return fits and entry not in rows.action_keys and {*entry} <= {0, 1} and sum(entry) <= 1

    if isinstance(policy, dict) and policy and all(map(is_one_hot, policy.values())):
        return {state: [*entry] for state, entry in policy.items()}
    if isinstance(policy, list | tuple) and all(map(is_one_hot, policy)):
        return [[*entry] for entry in policy]
    return policy


def with_gaps_uniform(rows: KeyRows, probs: Floats) -> Floats:
    """Returns the probabilities, with each row of NaN made uniform over its allowed actions."""
    allowed, is_gap = rows.model.graph.allowed, np.isnan(probs).any(axis=1, keepdims=True)
    return np.where(is_gap, allowed / allowed.sum(axis=1, keepdims=True), probs)


def policy_by_row(rows: KeyRows, probs: Floats, resolved: ResolvedEnv) -> DeclaredPolicy:
    """Returns the policy that has these action probabilities in each live row."""
    is_gap, probs = np.isnan(probs).any(axis=1), with_gaps_uniform(rows, probs)
    observations = resolved.shown(rows.observations())
    # Of rows with the same observation the last is kept, so gaps and twins are sorted first.
    order = np.lexsort([~rows.is_twin, ~is_gap])
    table = {hashable(observations[row]): probs[row] for row in order}
    return as_policy(table, returns="probabilities")
