"""Judges a student's tables by a question's limits, and lays them beside the answer key."""

from copy import copy
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.exact.model import END, move_of_branches
from ...evaluation.key_check import UserTables, largest_error, named_actions, shown
from ...evaluation.key_slips import backed_up, errors_of, state_values
from .question import Question

_SETTLED = 0.001  # Of the largest reward. Courses commonly tell their students to stop there.
_MOST_STATES_SHOWN, _STATES_SHOWN_OF_MANY = 64, 20
_VALUE_TABLES = {"values": "V", "action_values": "Q"}


class Pair(NamedTuple):
    """An entry of the student's beside the key's, in words."""

    given: str
    right: str
    is_wrong: bool


class TableMarks(NamedTuple):
    """What was found in a student's tables.

    Attributes:
        is_judged: Whether V or Q counts towards the points.
        faults: Why the tables do not pass, in sentences that show none of the key.
        largest_error: Of any value or action value, or else the most that an action loses.
        slip: The usual slip that reproduces the table, in words.
        headers, rows: Some of the states, each with its entries. Of many, wrong ones are kept.
        states, wrong_states: How many there are in all.
    """

    is_judged: bool
    faults: list[str]
    largest_error: float
    slip: str | None
    headers: list[str]
    rows: list[tuple[str, list[Pair]]]
    states: int
    wrong_states: int


def mark_tables(tables: UserTables, question: Question, from_play: bool) -> TableMarks:
    tables = _allowing_zero_at_endings(tables)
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


def _allowing_zero_at_endings(tables: UserTables) -> UserTables:
    """Textbooks give 0 to a state that ends the game, though `P` may list moves from it.

    A table that does so is held to the key only where play can be.
    """
    listing = getattr(tables.rows.game, "listing", None)
    if listing is None:
        return tables
    is_ending = np.zeros(tables.rows.live, bool)
    is_ending[listing.table.shown[listing.table.graph.leads_to == END]] = True
    is_ending &= ~listing.reached & (tables.key.values != 0)
    given = [
        table[is_ending] for table in (tables.values, tables.action_values) if table is not None
    ]
    if not is_ending.any() or any(np.nan_to_num(entries).any() for entries in given):
        return tables
    rows = copy(tables.rows)
    rows.is_counted = rows.is_counted & listing.reached
    return tables._replace(rows=rows)


def _value_faults(
    tables: UserTables, errors: dict[str, Floats], question: Question
) -> tuple[float, list[str]]:
    """The error above which an entry is marked as wrong, and what is wrong with V and Q."""
    errors = {letter: errors[name] for name, letter in _VALUE_TABLES.items() if name in errors}
    has_tolerance = question.tolerance is not None or question.horizon is not None
    limit = tables.key.usual_tolerance if question.tolerance is None else question.tolerance
    if not has_tolerance:
        graph = tables.rows.model.graph
        rewards = graph.reward[graph.allowed.ravel()[move_of_branches(graph)]]
        allowed = _SETTLED * float(abs(rewards).max())
        change = _change_in_a_sweep(tables)
        # Where the largest reward is rare, even a table of zeros would seem to have settled.
        largest_value = abs(tables.key.values).max()
        is_near = all(table.max() < largest_value or not table.any() for table in errors.values())
        if change <= allowed and is_near:
            return np.inf, []
        if allowed < change < np.inf:
            fault = (
                f"The values are not right: one more sweep would move one of them by {change:.3g}, "
                f"and at most {allowed:.3g} is allowed."
            )
            return allowed / 2, [fault]  # Such a move takes an error of at least half its size.
    return limit, [
        f"{letter} is missing, or off by more than {limit:g}, in {_states(count)}."
        if np.isinf(table).any()
        else f"{letter} is off by more than {limit:g} in {_states(count)}."
        for letter, table in errors.items()
        if (count := (table > limit).any(axis=1).sum())
    ]


def _change_in_a_sweep(tables: UserTables) -> float:
    """The Bellman residual of V and of Q. It is infinite if an entry is missing."""
    rows, key, graph = tables.rows, tables.key, tables.rows.model.graph
    is_needed, changes = rows.is_counted & ~rows.is_optional[: rows.live], []

    def swept(values: Floats) -> tuple[Floats, Floats]:
        values = np.where(np.isnan(values), key.values, values)
        return backed_up(rows, graph, key.gamma, key.action_probs, values)

    if (values := tables.values) is not None:
        changes.append(errors_of(swept(values)[0], values))
    if (action_values := tables.action_values) is not None:
        after = swept(state_values(graph, key.action_probs, action_values))[1]
        changes.append(np.where(graph.allowed, errors_of(after, action_values), 0).max(axis=1))
    change = np.max(changes, axis=0)
    change = np.where(np.isnan(change), np.where(is_needed, np.inf, 0), change)
    return float(change.max(where=rows.is_counted, initial=0))


def _policy_faults(errors: dict[str, Floats], question: Question, value_error: float) -> list[str]:
    """For the policy that comes with sound values, unless the question judges it by its play."""
    if "policy" not in errors or (question.is_about_best_play and question.regret is not None):
        return []
    # An action that is greedy for values with some error can lose twice that error, and no more.
    limit = 2 * value_error if question.regret is None else question.regret
    count = (errors["policy"] > limit).sum()
    return [f"The policy has no best action in {_states(count)}."] if count else []


def _states(count: int) -> str:
    return "1 state" if count == 1 else f"{count:,} states"


def _beside_the_key(
    tables: UserTables, wrong: dict[str, Bools]
) -> tuple[list[str], list[tuple[str, list[Pair]]], int, int]:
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
    columns: dict[str, list[Pair]] = {}
    if tables.action_probs is not None:
        columns["action"] = [
            Pair(
                named_actions(rows, tables.action_probs[row] > 0),
                "any" if is_best[row].all() else named_actions(rows, is_best[row]),
                "policy" in wrong and bool(wrong["policy"][row, 0]),
            )
            for row in kept
        ]

    def pairs(given: Floats, right: Floats, marks: Bools) -> list[Pair]:
        return [Pair(shown(given[row]), shown(right[row]), bool(marks[row])) for row in kept]

    if tables.values is not None:
        columns["V"] = pairs(tables.values, key.values, wrong["values"][:, 0])
    if tables.action_values is not None:
        by_action = tables.action_values.T, key.action_values.T, wrong["action_values"].T
        for name, *column in zip(names, *by_action, strict=True):
            columns[f"Q({name})"] = pairs(*column)
    entries = map(list, zip(*columns.values(), strict=True))
    lines = [*zip(map(rows.words, kept), entries, strict=True)]
    return [*columns], lines, len(order), int(is_wrong.sum())
