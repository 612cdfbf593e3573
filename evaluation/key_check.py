"""Holds a student's tables to the answer key."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.exact.model import NotExactError
from ..core.exact.values import action_values_under
from ..reports.tables import Table
from .key_rows import KeyRows, Solved
from .key_slips import errors_of, likely_slip

_MOST_SHOWN, _MOST_BESIDE = 10, 100


class WrongEntry(NamedTuple):
    """A state's worst entry in a student's tables, in words."""

    state: str
    entry: str
    given: str
    right: str


@dataclass(frozen=True, repr=False)
class KeyCheck:
    """What `AnswerKey.check` found. It counts as true if it passed.

    Attributes:
        passed: Whether every entry is within the tolerance.
        largest_error: Of any value or action value, or else the most that an action loses.
        wrong: The states that have a wrong or a missing entry, the worst first.
        slip: The usual slip that gives such a table, in words, if one does.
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
        if self.details and all(one.entry == "action" for one in self.details):
            title = f"{verdict}, by the action."  # The values may well be right.
        notes = [self.slip] if self.slip else []
        return Table(title, ["state", "entry", "given", "right"], self.details, 2, notes)

    def __repr__(self) -> str:
        return self.table().text() if self.details else self.table().title

    def _repr_html_(self) -> str:
        return self.table().html()


def compared(
    rows: KeyRows,
    key: Solved,
    values: Floats | None,
    action_values: Floats | None,
    action_probs: Floats | None,
    tolerance: float | None,
) -> KeyCheck:
    """The student's tables are as `key_reading` gives them."""
    live, allowed, names = rows.live, rows.model.graph.allowed, rows.game.action_names
    slack = key.usual_tolerance if tolerance is None else tolerance
    errors: dict[str, Floats] = {}  # By table, for each live row.
    if values is not None:
        errors["value"] = key.errors_beyond_rounding(values := values[:live], key.values)
    if action_values is not None:
        by_action = key.errors_beyond_rounding(action_values[:live], key.action_values)
        by_action = np.where(allowed, by_action, 0)
        errors["action value"], action_values = by_action.max(axis=1), action_values[:live]
    slip = None
    if action_probs is not None:
        errors["action"], slip = _policy_losses(rows, key, action_probs := action_probs[:live])
    for own in errors.values():
        own[~np.broadcast_to(rows.is_counted, live)] = 0
        if np.isnan(own).any():
            own[np.isnan(own) & rows.is_optional[:live]] = 0
    table = np.nan_to_num(np.array([*errors.values()]), nan=np.inf, posinf=np.inf)
    limits = np.array([[tolerance or 0 if kind == "action" else slack] for kind in errors])
    excess = np.where(table > limits, table, 0)
    wrong = np.argsort(-excess.max(axis=0), kind="stable")[: np.count_nonzero(excess.any(axis=0))]

    def detail(row: int) -> WrongEntry:
        kind = [*errors][excess[:, row].argmax()]
        entry: tuple[str, ...]
        if kind == "value":
            assert values is not None
            entry = "V", _shown(values[row]), _shown(key.values[row])
        elif kind == "action value":
            assert action_values is not None
            action = by_action[row].argmax()
            given, right = action_values[row, action], key.action_values[row, action]
            entry = f"Q({names[action]})", _shown(given), _shown(right)
        else:
            assert action_probs is not None
            played, best = action_probs[row] > 0, key.losses()[row] == 0
            entry = (
                "action",
                *(", ".join(np.array(names)[one]) or "missing" for one in (played, best)),
            )
        return WrongEntry(rows.words(row), *entry)

    of_values = [at for at, kind in enumerate(errors) if kind != "action"]
    if excess[of_values].any():
        slip = likely_slip(rows, key, values, action_values, slack)
    return KeyCheck(
        not len(wrong),
        float(table[of_values or slice(None)].max()),
        [rows.keys[row] for row in wrong],
        slip,
        [detail(row) for row in wrong[:_MOST_SHOWN]],
    )


def side_by_side(
    rows: KeyRows,
    key: Solved,
    values: Floats | None,
    action_values: Floats | None,
    action_probs: Floats | None,
) -> Table:
    """The same tables as `compared` takes, each beside the key's."""
    live = rows.order[rows.order < rows.live]
    counted = live[np.broadcast_to(rows.is_counted, rows.live)[live]]
    shown, names = counted[:_MOST_BESIDE], np.array(rows.game.action_names)
    columns = {"state": [rows.words(row) for row in shown]}
    if action_probs is not None:
        for title, chosen in ("your action", action_probs > 0), ("best", key.losses() == 0):
            columns[title] = [", ".join(names[chosen[row]]) or "missing" for row in shown]
    words = len(columns)
    pairs = [("V", values, key.values)] if values is not None else []
    if action_values is not None:
        by_action = zip(names, action_values.T, key.action_values.T, strict=True)
        pairs += [(f"Q({name})", given, right) for name, given, right in by_action]
    for name, given, right in pairs:
        columns[f"your {name}"] = [_shown(one, 4) for one in given[shown]]
        columns[f"right {name}"] = [_shown(one, 4) for one in right[shown]]
    cut = f"These are the first {len(shown)} of {len(counted):,} states."
    notes = [cut] if len(shown) < len(counted) else []
    return Table("", [*columns], [*zip(*columns.values(), strict=True)], words, notes)


def _shown(number: float, digits: int = 6) -> str:
    return "missing" if np.isnan(number) else f"{number:z.{digits}f}"


def _policy_losses(rows: KeyRows, key: Solved, probs: Floats) -> tuple[Floats, str | None]:
    """What each state's action loses, or NaN where there is none, and perhaps a slip."""
    with np.errstate(invalid="ignore"):
        losses = np.where(probs == 0, 0, probs * key.losses()).sum(axis=1)
    if key.gamma < 1 or key.horizon or key.action_probs is not None or np.nansum(losses):
        return losses, None
    # Without a discount, actions that each tie for the best can together go round for ever.
    played = np.where(np.isnan(probs), 1 / probs.shape[1], probs)
    with suppress(NotExactError), np.errstate(invalid="ignore"):
        own = action_values_under(rows.model, played, 1.0)
        lost = errors_of(np.where(played > 0, played * own, 0).sum(axis=1), key.values)
        if (is_lost := lost > 0.01 * key.usual_tolerance + 1e-6 * abs(key.values)).any():
            slip = "Each action ties for the best, but together they go round without ever ending."
            return losses + np.where(is_lost, lost, 0), slip
    return losses, None
