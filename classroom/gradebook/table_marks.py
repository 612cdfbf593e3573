"""Compares a student's V, Q and policy tables with the answer key, by a question's limits."""

from copy import copy
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.display.scene import counted
from ...core.exact.model import END, move_of_branches
from ...evaluation.key_check import UserTables, largest_error, named_actions, shown
from ...evaluation.key_rows import absolute_errors
from ...evaluation.key_slips import bellman_sweep, state_values
from .question import HomeworkQuestion

_MOST_RESIDUAL = 0.001  # As a share of the largest reward. Courses commonly say to stop there.
_MOST_STATES_SHOWN, _STATES_SHOWN_OF_MANY = 64, 20
_VALUE_TABLES = {"values": "V", "action_values": "Q"}


class EntryWithKey(NamedTuple):
    """One entry of the student's table and the key's entry, as text."""

    given: str
    right: str
    is_wrong: bool


class TableMarks(NamedTuple):
    """The result of comparing a student's tables with the key.

    Attributes:
        is_judged: Whether V or Q counts towards the points.
        faults: Why the tables do not pass, in sentences that show none of the key.
        largest_error: The largest error in V or Q, or without them the most that an action loses.
        slip: The common bug that reproduces the table, in words.
        headers, rows: The table to show. With many states, it has only the first wrong ones.
        states, wrong_states: How many there are in all.
    """

    is_judged: bool
    faults: list[str]
    largest_error: float
    slip: str | None
    headers: list[str]
    rows: list[tuple[str, list[EntryWithKey]]]
    states: int
    wrong_states: int


def mark_tables(tables: UserTables, question: HomeworkQuestion, from_play: bool) -> TableMarks:
    """Judges the tables. Values that were learned `from_play` count only under a tolerance."""
    tables = _allow_zero_at_terminals(tables)
    errors, slip = tables.errors()
    largest, has_values = largest_error(errors), errors.keys() != {"policy"}
    is_judged = has_values and (question.tolerance is not None or not from_play)
    limit, faults = _value_faults(tables, errors, question) if is_judged else (np.inf, [])
    if faults or (has_values and not is_judged):
        slip = tables.likely_slip()
    elif is_judged:
        faults = _policy_faults(errors, question, largest)
    wrong = {name: errors[name] > limit for name in _VALUE_TABLES if name in errors}
    if "policy" in errors and not from_play:  # A page shows the marks only if the question fails.
        wrong["policy"] = errors["policy"] > 0
    return TableMarks(is_judged, faults, largest, slip, *_beside_the_key(tables, wrong))


def _allow_zero_at_terminals(tables: UserTables) -> UserTables:
    """Compares only the reachable states, if the tables give 0 to all terminal states.

    Textbooks give them 0, but the key may not, since `P` may list moves from them.
    """
    listing = getattr(tables.rows.game, "listing", None)
    if listing is None:
        return tables
    is_terminal = np.zeros(tables.rows.live, bool)
    is_terminal[listing.table.shown[listing.table.graph.leads_to == END]] = True
    is_terminal &= ~listing.reached & (tables.key.values != 0)
    given = [table for table in (tables.values, tables.action_values) if table is not None]
    if not is_terminal.any() or any(np.nan_to_num(table[is_terminal]).any() for table in given):
        return tables
    rows = copy(tables.rows)
    rows.is_counted = rows.is_counted & listing.reached
    return tables._replace(rows=rows)


def _value_faults(
    tables: UserTables, errors: dict[str, Floats], question: HomeworkQuestion
) -> tuple[float, list[str]]:
    """Returns the error above which an entry is marked as wrong, and the faults in V and Q."""
    errors = {letter: errors[name] for name, letter in _VALUE_TABLES.items() if name in errors}
    has_tolerance = question.tolerance is not None or question.horizon is not None
    limit = tables.key.usual_tolerance if question.tolerance is None else question.tolerance
    if not has_tolerance:
        graph = tables.rows.model.graph
        rewards = graph.reward[graph.allowed.ravel()[move_of_branches(graph)]]
        allowed = _MOST_RESIDUAL * float(abs(rewards).max())
        residual = _bellman_residual(tables)
        # Where the largest reward is rare, even a table of zeros would seem to have settled.
        largest_value = abs(tables.key.values).max()
        is_near = all(table.max() < largest_value or not table.any() for table in errors.values())
        if residual <= allowed and is_near:
            return np.inf, []
        if allowed < residual < np.inf:
            fault = (
                f"The values are not right: one more sweep would move one of them by "
                f"{residual:.3g}, and at most {allowed:.3g} is allowed."
            )
            return allowed / 2, [fault]  # Such a move takes an error of at least half its size.
    return limit, [
        f"{letter} is missing, or off by more than {limit:g}, in {counted(count, 'state')}."
        if np.isinf(table).any()
        else f"{letter} is off by more than {limit:g} in {counted(count, 'state')}."
        for letter, table in errors.items()
        if (count := (table > limit).any(axis=1).sum())
    ]


def _bellman_residual(tables: UserTables) -> float:
    """Returns the larger of max |TV - V| and max |TQ - Q|, or infinity if an entry is missing."""
    rows, key, graph = tables.rows, tables.key, tables.rows.model.graph

    def bellman_backup(values: Floats) -> tuple[Floats, Floats]:
        values = np.where(np.isnan(values), key.values, values)
        return bellman_sweep(rows, graph, key.gamma, key.action_probs, values)

    changes = []
    if (values := tables.values) is not None:
        changes.append(absolute_errors(bellman_backup(values)[0], values))
    if (action_values := tables.action_values) is not None:
        after = bellman_backup(state_values(graph, key.action_probs, action_values))[1]
        changes.append(
            np.where(graph.allowed, absolute_errors(after, action_values), 0).max(axis=1)
        )
    change = np.max(changes, axis=0)
    change = np.where(np.isnan(change), np.where(rows.is_needed[: rows.live], np.inf, 0), change)
    return float(change.max(where=rows.is_counted, initial=0))


def _policy_faults(
    errors: dict[str, Floats], question: HomeworkQuestion, value_error: float
) -> list[str]:
    """Judges the policy table beside right values, unless the question judges it by its regret."""
    if "policy" not in errors or (question.is_about_best_play and question.regret is not None):
        return []
    # An action that is greedy for values with some error can lose twice that error, and no more.
    limit = 2 * value_error if question.regret is None else question.regret
    count = (errors["policy"] > limit).sum()
    return [f"The policy has no best action in {counted(count, 'state')}."] if count else []


def _beside_the_key(
    tables: UserTables, wrong: dict[str, Bools]
) -> tuple[list[str], list[tuple[str, list[EntryWithKey]]], int, int]:
    """Returns the `headers`, `rows`, `states` and `wrong_states` of `TableMarks`."""
    rows, key = tables.rows, tables.key
    order = rows.order[rows.order < rows.live]
    order = order[np.broadcast_to(rows.is_counted, rows.live)[order]]
    is_wrong = np.zeros(rows.live, bool)
    for table in wrong.values():
        is_wrong |= table.any(axis=1)
    kept = order
    if len(order) > _MOST_STATES_SHOWN:
        kept = (order[is_wrong[order]] if is_wrong.any() else order)[:_STATES_SHOWN_OF_MANY]
    names, is_best = rows.game.action_names, key.losses() == 0
    columns: dict[str, list[EntryWithKey]] = {}
    if tables.action_probs is not None:
        columns["action"] = [
            EntryWithKey(
                named_actions(rows, tables.action_probs[row] > 0),
                "any" if is_best[row].all() else named_actions(rows, is_best[row]),
                "policy" in wrong and bool(wrong["policy"][row, 0]),
            )
            for row in kept
        ]

    def column_of(given: Floats, right: Floats, marks: Bools) -> list[EntryWithKey]:
        return [EntryWithKey(shown(given[n]), shown(right[n]), bool(marks[n])) for n in kept]

    if tables.values is not None:
        columns["V"] = column_of(tables.values, key.values, wrong["values"][:, 0])
    if tables.action_values is not None:
        by_action = tables.action_values.T, key.action_values.T, wrong["action_values"].T
        for name, *column in zip(names, *by_action, strict=True):
            columns[f"Q({name})"] = column_of(*column)
    entries = map(list, zip(*columns.values(), strict=True))
    lines = [*zip(map(rows.words, kept), entries, strict=True)]
    return [*columns], lines, len(order), int(is_wrong.sum())
