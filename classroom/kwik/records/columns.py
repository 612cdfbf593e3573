"""Decides which of a table's columns are patrons, which is the outcome, and which are neither."""

import re
from collections.abc import Sequence

from . import vocabulary as words
from .cell_table import CellColumn, CellTable
from .record import Choices
from .text import error_at, quoted
from .vocabulary import count_yes_no, is_named, outcome_indices

_LABELS = (words.EPISODE, words.EVENING, words.INDEX, words.NOTE)
_LABELS_OR_PEOPLE = {"run", "game", "day", "night", "round"}  # A patron may have such a name.
_OUTCOME_ROWS = {"fights", "fight", "outcome"}


def _select(table: CellTable, flags: Sequence[str]) -> list[CellColumn]:
    """Returns the columns that flags pick, by name or else by number. Commas separate several."""
    selected = []
    for flag in map(str.strip, flags):
        columns = [column for column in table.columns if column.name.casefold() == flag.casefold()]
        columns = columns or [column for column in table.columns if str(column.number) == flag]
        if not columns and "," not in flag:
            known = ", ".join(map(str, table.columns[:60]))
            raise ValueError(f"there is no column {quoted(flag)}; the record has {known}")
        selected += columns or _select(table, flag.split(","))
    return selected


def split_episodes(table: CellTable, choices: Choices) -> list[CellTable]:
    """Splits a table into one for each value of a column such as "episode", if it has one."""
    for column in table.columns:
        if column.is_separate_list or not is_named(column.name, words.EPISODE):
            continue
        if (
            _is_named_as_patron(column, table)
            or outcome_indices([column.name])
            or column.lists_crowds
        ):
            continue
        episodes: dict[str, list[int]] = {}
        for index, cell in enumerate(column.cells):
            episodes.setdefault(f"{column.name} {cell}", []).append(index)
        is_settled = column in _select(table, [*choices.ignore, *choices.patron])
        if 1 < len(episodes) < len(column.cells) and not is_settled:
            if column.is_yes_or_no and not choices.record:
                raise _unclear_role(
                    column, table, "could mark several records, one for each --record"
                )
            return [table.select_rows(rows, name) for name, rows in episodes.items()]
    return [table]


def patrons_and_outcome(table: CellTable, choices: Choices) -> tuple[list[CellColumn], CellColumn]:
    """Returns the patrons' columns, or a single column of whole crowds, and the outcome's."""
    declared, ignored = _select(table, choices.patron), _select(table, choices.ignore)
    declared_outcome = _select(table, [choices.outcome] if choices.outcome else [])
    columns = [
        col
        for col in table.columns
        if col not in ignored and (col in declared + declared_outcome or not _is_label(col, table))
    ]
    outcome = _outcome(declared_outcome, [col for col in columns if col not in declared], table)
    if is_named(outcome.name, words.NO_FIGHT):
        problem = f"under the name {quoted(outcome.name)}, a yes could mean a fight or none"
        raise error_at(outcome.lines[0], f"{problem}; name it 'fight' and write 1 for a fight")
    rest = [col for col in columns if col is not outcome and not col.is_separate_list]
    rest = [col for col in rest if col in declared or not is_named(col.name, words.GUESS)] or rest
    crowds = [col for col in rest if col.lists_crowds or (col in declared and not col.is_yes_or_no)]
    crowds = [col for col in crowds if is_named(col.name, words.CROWD)] or crowds
    if crowds and sum(col.is_yes_or_no for col in rest) < 2:
        if len(crowds) > 1:
            raise ValueError(f"{crowds[0]} and {crowds[1]} could both be the crowds; --ignore one")
        return crowds, outcome
    return _patron_columns(rest, outcome, declared, table), outcome


def _patron_columns(
    columns: list[CellColumn], outcome: CellColumn, declared: list[CellColumn], table: CellTable
) -> list[CellColumn]:
    """Returns the columns that are patrons. `declared` are those given by `--patron`."""
    before = [col for col in columns if col.number < outcome.number or outcome.is_separate_list]
    # Text to the right of the outcome, or anywhere in an object, is a note under any name.
    notes = [col for col in columns if _is_text(col) and not (table.is_ordered and col in before)]
    patrons = [col for col in columns if col in declared or col not in notes]
    stems = [_stem(col) for col in before if col in patrons]
    for column in patrons:
        if column in declared or _is_named_as_patron(column, table):
            continue
        is_apart = column not in before and len(stems) > 1 and _stem(column) not in stems
        if is_apart or is_named(column.name, words.RESULT):
            raise _unclear_role(column, table, "could be a patron, or a remark on the outcome")
    if not patrons:
        raise error_at(table.line, "a table needs columns for the patrons and for the fight")
    if len(set(map(_stem, patrons))) == 1:  # So that patron1, patron2, ... keep their numbers.
        patrons.sort(key=lambda column: int("0" + re.sub(r"\D", "", column.name[-9:])))
    return patrons


def _outcome(declared: list[CellColumn], columns: list[CellColumn], table: CellTable) -> CellColumn:
    """Finds the outcome: declared, a separate list, named so, a y among x's, or else the last."""
    named = [columns[index] for index in outcome_indices([col.name for col in columns])]
    candidates = declared or [col for col in columns if col.is_separate_list] or named
    if len(candidates) > 1:
        first, second = candidates[:2]
        both = f"{first} and {second}"
        if first.is_separate_list and first.lines[0] != second.lines[0]:
            both = f"the lists on lines {first.lines[0]} and {second.lines[0]}"
        raise ValueError(f"{both} could both be the outcome; name one with --outcome")
    if candidates:
        return candidates[0]
    letters = [re.sub(r"[\d_]", "", column.name.lower()) for column in columns]
    if set(letters) == {"x", "y"} and letters.count("y") == 1:
        return columns[letters.index("y")]
    if columns and table.is_ordered and not is_named(columns[-1].name, words.PATRON):
        return columns[-1]
    problem = f"no column is named 'fight', and the last is {table.columns[-1]}"
    raise error_at(table.line, f"{problem}; name the outcome with --outcome")


def _is_label(column: CellColumn, table: CellTable) -> bool:
    """Whether a column numbers, dates or annotates the evenings."""
    name, cells, is_note = column.name, column.cells, is_named(column.name, words.NOTE)
    holds_data = column.is_separate_list or (column.lists_crowds and not is_note)
    if holds_data or _is_named_as_patron(column, table):
        return False
    if outcome_indices([name]):
        return is_named(name, words.EVENING, words.NOTE) and not column.is_yes_or_no
    if name != "#" and not is_named(name, *_LABELS):
        return not (name or any(cells)) or _is_index(column, table)
    if is_named(name, words.EPISODE) and len(set(cells)) == 1 and name not in ("Run", "Game"):
        return True
    # A blank is a no among ticks, but among notes it says nothing.
    is_patron_like = 2 * count_yes_no(cells) > len(cells) if is_note else column.is_yes_or_no
    if is_patron_like and not _is_numbering(cells):
        raise _unclear_role(column, table, "is named like a label but filled like a patron")
    return True


def _is_index(column: CellColumn, table: CellTable) -> bool:
    """Whether a column at the left is an index of the evenings, judging by its values."""
    first_named = next((col.number for col in table.columns if col.name), 0)
    if column.number >= max(2, first_named):
        return False
    cells, yes_no = column.cells, count_yes_no(column.cells)
    is_distinct = len(set(cells)) == len(cells)
    if is_distinct and yes_no < 2 < len(cells) and _OUTCOME_ROWS & {*map(str.lower, cells)}:
        raise error_at(table.line, "each row must be an evening, but these rows are patrons")
    if column.number < first_named:  # Pandas leaves its index unnamed.
        if yes_no == len(cells) and not _is_numbering(cells):
            raise _unclear_role(column, table, "has no name, and could be an index or a patron")
        return True
    if _is_numbering(cells):
        return len(cells) > 2  # In two rows, 0 and 1 could also be a patron's values.
    return is_distinct and len(cells) > 1 and not yes_no


def _is_numbering(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(str.isdecimal, cells))


def _is_named_as_patron(column: CellColumn, table: CellTable) -> bool:
    """Whether a column has a patron's name. Labels come first, so "Run" after a patron is one."""
    previous = table.columns[column.number - 2].name if column.number > 1 else ""
    if column.name.lower() in _LABELS_OR_PEOPLE and (column.is_yes_or_no or not any(column.cells)):
        return bool(previous) and not is_named(previous, words.FIGHT, *_LABELS)
    return is_named(column.name, words.PATRON)


def _is_text(column: CellColumn) -> bool:
    yes_no = count_yes_no(column.cells)
    is_prose = not yes_no or sum(len(cell) > 5 for cell in column.cells) > yes_no
    is_crowds = column.lists_crowds and is_named(column.name, words.CROWD)
    return any(column.cells) and is_prose and not (is_crowds or is_named(column.name, words.PATRON))


def _stem(column: CellColumn) -> str:
    """Returns the column's name with # for a final number, so patron1 and patron2 are alike."""
    return re.sub(r"\d{1,9}$", "#", column.name.lower())


def _unclear_role(column: CellColumn, table: CellTable, problem: str) -> ValueError:
    flags = f"--patron {column.flag} or --ignore {column.flag}"
    return error_at(table.line, f"{column} {problem}; settle it with {flags}")
