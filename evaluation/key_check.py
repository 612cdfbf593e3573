"""Compares a user's V, Q and policy with the answer key."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.exact.model import NotExactError
from ..core.exact.values import action_values_under
from ..reports.tables import ShownAsTable, Table
from .key_rows import KeyRows, Solved, absolute_errors
from .key_slips import likely_slip, state_values

_MOST_SHOWN = 10


class WrongEntry(NamedTuple):
    """A state's worst entry in a student's tables, in words."""

    state: str
    entry: str
    given: str
    right: str


@dataclass(frozen=True, repr=False)
class KeyCheck(ShownAsTable):
    """What `AnswerKey.check` found. It counts as true if it passed.

    Attributes:
        passed: Whether every entry is within the tolerance.
        largest_error: The largest error in V or Q. For a policy alone, the most an action loses.
        wrong: The states that have a wrong or a missing entry, the worst first.
        slip: A description of the common bug that reproduces the table, if one does.
        details: For the first ten of those states, the worst entry beside the right one.
    """

    passed: bool
    largest_error: float
    wrong: list[Hashable]
    slip: str | None = None
    details: list[WrongEntry] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.passed

    def table(self) -> Table:
        verdict = "Passed" if self.passed else f"Wrong in {len(self.wrong):,} of the states"
        title = f"{verdict}. The largest error is {self.largest_error:.3g}."
        if self.details and all(detail.entry == "action" for detail in self.details):
            title = f"{verdict}, by the action."  # The values may well be right.
        notes = [self.slip] if self.slip else []
        if len(self.details) < len(self.wrong):
            notes.append(f"These are the {len(self.details)} states with the largest errors.")
        return Table(title, ["state", "entry", "given", "right"], self.details, 2, notes)

    def __repr__(self) -> str:
        return self.table().text() if self.details else self.table().title


class UserTables(NamedTuple):
    """A user's V, Q and policy as `key_reading` gives them, with the key to compare them with."""

    rows: KeyRows
    key: Solved
    values: Floats | None
    action_values: Floats | None
    action_probs: Floats | None

    def errors(self) -> tuple[dict[str, Floats], str | None]:
        """Returns the error of each entry, by the table's name, and any slip in the policy.

        "action_values" has a column for each action, and the others have one. A policy's error is
        what its action loses. A missing entry has an infinite error, unless it is optional.
        """
        rows, key, slip = self.rows, self.key, None
        errors: dict[str, Floats] = {}
        if self.values is not None:
            errors["values"] = key.errors_beyond_rounding(self.values, key.values)[:, None]
        if self.action_values is not None:
            by_action = key.errors_beyond_rounding(self.action_values, key.action_values)
            errors["action_values"] = np.where(rows.model.graph.allowed, by_action, 0)
        if self.action_probs is not None:
            losses, slip = _policy_losses(rows, key, self.action_probs)
            errors["policy"] = losses[:, None]
        if_missing = np.where(rows.is_optional[: rows.live], 0, np.inf)[:, None]
        is_counted = np.broadcast_to(rows.is_counted, rows.live)[:, None]
        for name, table in errors.items():
            errors[name] = np.where(is_counted, np.where(np.isnan(table), if_missing, table), 0)
        return errors, slip

    def likely_slip(self) -> str | None:
        return likely_slip(self.rows, self.key, self.values, self.action_values)


def largest_error(errors: dict[str, Floats]) -> float:
    """Returns the largest error in V or Q, or for a policy alone the most that an action loses."""
    names = errors.keys() - {"policy"} or errors.keys()
    return max(float(errors[name].max()) for name in names)


def check_tables(tables: UserTables, tolerance: float | None) -> KeyCheck:
    """Does the work of `AnswerKey.check`, once the tables have been read."""
    errors, slip = tables.errors()
    value_limit = tables.key.usual_tolerance if tolerance is None else tolerance
    limits = {"values": value_limit, "action_values": value_limit, "policy": tolerance or 0}
    excess = {name: np.where(table > limits[name], table, 0) for name, table in errors.items()}
    by_row = np.max([table.max(axis=1) for table in excess.values()], axis=0)
    wrong = np.argsort(-by_row, kind="stable")[: np.count_nonzero(by_row)]
    if any(table.any() for name, table in excess.items() if name != "policy"):
        slip = tables.likely_slip()
    details = [_worst_entry(tables, excess, row) for row in wrong[:_MOST_SHOWN]]
    keys = [tables.rows.keys[row] for row in wrong]
    return KeyCheck(not keys, largest_error(errors), keys, slip, details)


def _worst_entry(tables: UserTables, excess: dict[str, Floats], row: int) -> WrongEntry:
    rows, key, values, action_values, action_probs = tables
    worst, state = max(excess, key=lambda name: excess[name][row].max()), rows.words(row)
    if worst == "values" and values is not None:
        return WrongEntry(state, "V", shown(values[row]), shown(key.values[row]))
    if worst == "action_values" and action_values is not None:
        action = excess[worst][row].argmax()
        given, right = shown(action_values[row, action]), shown(key.action_values[row, action])
        return WrongEntry(state, f"Q({rows.game.action_names[action]})", given, right)
    assert action_probs is not None
    played, best = action_probs[row] > 0, key.losses()[row] == 0
    return WrongEntry(state, "action", named_actions(rows, played), named_actions(rows, best))


def named_actions(rows: KeyRows, is_chosen: Bools) -> str:
    return ", ".join(compress(rows.game.action_names, is_chosen)) or "missing"


def shown(number: float) -> str:
    return "missing" if np.isnan(number) else f"{number:z.6f}"


def _policy_losses(rows: KeyRows, key: Solved, probs: Floats) -> tuple[Floats, str | None]:
    """Returns what the policy loses in each state, or NaN where it has no action, and any slip."""
    with np.errstate(invalid="ignore"):
        losses = np.where(probs == 0, 0, probs * key.losses()).sum(axis=1)
    if key.gamma < 1 or key.horizon or key.action_probs is not None or np.nansum(losses):
        return losses, None
    # Without a discount, actions that each tie for the best can together go round for ever.
    played = np.where(np.isnan(probs), 1 / probs.shape[1], probs)
    with suppress(NotExactError), np.errstate(invalid="ignore"):
        action_values = action_values_under(rows.model, played, 1.0)
        lost = absolute_errors(state_values(rows.model.graph, played, action_values), key.values)
        if (is_lost := lost > 0.01 * key.usual_tolerance + 1e-6 * abs(key.values)).any():
            slip = "Each action ties for the best, but together they go round without ever ending."
            return losses + np.where(is_lost, lost, 0), slip
    return losses, None
