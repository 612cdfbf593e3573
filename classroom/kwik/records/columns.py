"""Decide which of a table's columns are patrons, which is the outcome, and which are neither."""

import re
from collections.abc import Sequence

from . import vocabulary as words
from .cell_table import Column, Table
from .record import Choices
from .text import error_at, quoted
from .vocabulary import count_marks, is_named, outcome_indices

_LABELS = (words.EPISODE, words.EVENING, words.INDEX, words.NOTE)
_ALSO_NAMES = {"run", "game", "day", "night", "round"}
_OUTCOME_ROWS = {"fights", "fight", "outcome"}


def chosen(table: Table, choices: Sequence[str]) -> list[Column]:
    """The columns that a flag picks: by name, else by number, one or several with commas."""
    found = []
    for choice in map(str.strip, choices):
        columns = [one for one in table.columns if one.name.casefold() == choice.casefold()]
        columns = columns or [one for one in table.columns if str(one.number) == choice]
        if not columns and "," not in choice:
            known = ", ".join(map(str, table.columns[:60]))
            raise ValueError(f"there is no column {quoted(choice)}; the record has {known}")
        found += columns or chosen(table, choice.split(","))
    return found


def split_episodes(table: Table, choices: Choices) -> list[Table]:
    """One table for each value of a column such as "episode"."""
    for column in table.columns:
        if not column.number or not is_named(column.name, words.EPISODE):
            continue
        if _is_patron(column, table) or outcome_indices([column.name]) or column.lists_crowds:
            continue
        episodes: dict[str, list[int]] = {}
        for index, cell in enumerate(column.cells):
            episodes.setdefault(f"{column.name} {cell}", []).append(index)
        is_settled = column in chosen(table, [*choices.ignore, *choices.patron])
        if 1 < len(episodes) < len(column.cells) and not is_settled:
            if column.is_yes_or_no and not choices.record:
                raise _unclear(column, table, "could mark several records, one for each --record")
            return [table.only(rows, name) for name, rows in episodes.items()]
    return [table]


def patrons_and_outcome(table: Table, choices: Choices) -> tuple[list[Column], Column]:
    """The patrons are a column each, or a single column that lists each evening's crowd."""
    sure, ignored = chosen(table, choices.patron), chosen(table, choices.ignore)
    picked = chosen(table, [choices.outcome] if choices.outcome else [])
    columns = [one for one in table.columns if one not in ignored]
    columns = [one for one in columns if one in sure + picked or not _is_label(one, table)]
    outcome = _outcome(picked, [one for one in columns if one not in sure], table)
    if is_named(outcome.name, words.NO_FIGHT):
        fault = f"under the name {quoted(outcome.name)}, a yes could mean a fight or none"
        raise error_at(outcome.lines[0], f"{fault}; name it 'fight' and write 1 for a fight")
    others = [one for one in columns if one is not outcome and one.number]
    others = [one for one in others if one in sure or not is_named(one.name, words.GUESS)] or others
    crowds = [one for one in others if one.lists_crowds or (one in sure and not one.is_yes_or_no)]
    crowds = [one for one in crowds if is_named(one.name, words.CROWD)] or crowds
    if crowds and sum(one.is_yes_or_no for one in others) < 2:
        if crowds[1:]:
            raise error_at(0, f"{crowds[0]} and {crowds[1]} could both be the crowds; --ignore one")
        return crowds, outcome
    return _patron_columns(others, outcome, sure, table), outcome


def _patron_columns(
    others: list[Column], outcome: Column, sure: list[Column], table: Table
) -> list[Column]:
    before = [one for one in others if one.number < outcome.number or not outcome.number]
    # Text to the right of the outcome, or anywhere in an object, is a note under any name.
    notes = [one for one in others if _is_text(one) and not (table.is_ordered and one in before)]
    patrons = [one for one in others if one in sure or one not in notes]
    stems = [_stem(one) for one in before if one in patrons]
    for column in (one for one in patrons if one not in sure and not _is_patron(one, table)):
        is_apart = column not in before and stems[1:] and _stem(column) not in stems
        if is_apart or is_named(column.name, words.RESULT):
            raise _unclear(column, table, "could be a patron, or a remark on the outcome")
    if not patrons:
        raise error_at(table.line, "a table needs columns for the patrons and for the fight")
    if len(set(map(_stem, patrons))) == 1:  # So that patron1, patron2, ... keep their numbers.
        patrons.sort(key=lambda column: int("0" + re.sub(r"\D", "", column.name[-9:])))
    return patrons


def _outcome(picked: list[Column], columns: list[Column], table: Table) -> Column:
    named = [columns[index] for index in outcome_indices([one.name for one in columns])]
    found = picked or [one for one in columns if not one.number] or named
    if found[1:]:
        both = f"{found[0]} and {found[1]}"
        if not found[0].number and found[0].lines[0] != found[1].lines[0]:
            both = f"the lists on lines {found[0].lines[0]} and {found[1].lines[0]}"
        raise ValueError(f"{both} could both be the outcome; name one with --outcome")
    letters = [re.sub(r"[\d_]", "", column.name.lower()) for column in columns]
    if found or (set(letters) == {"x", "y"} and letters.count("y") == 1):
        return found[0] if found else columns[letters.index("y")]
    if columns and table.is_ordered and not is_named(columns[-1].name, words.PATRON):
        return columns[-1]
    fault = f"no column is named 'fight', and the last is {table.columns[-1]}"
    raise error_at(table.line, f"{fault}; name the outcome with --outcome")


def _is_label(column: Column, table: Table) -> bool:
    """Whether a column numbers, dates or annotates the evenings."""
    name, cells, is_note = column.name, column.cells, is_named(column.name, words.NOTE)
    if _is_patron(column, table) or not column.number or (column.lists_crowds and not is_note):
        return False
    if outcome_indices([name]):
        return is_named(name, words.EVENING, words.NOTE) and not column.is_yes_or_no
    if name != "#" and not is_named(name, *_LABELS):
        return not (name or any(cells)) or _is_index(column, table)
    if is_named(name, words.EPISODE) and len(set(cells)) == 1 and name not in ("Run", "Game"):
        return True
    # A blank is a no among ticks, but among notes it says nothing.
    is_patron_like = 2 * count_marks(cells) > len(cells) if is_note else column.is_yes_or_no
    if is_patron_like and not _is_numbering(cells):
        raise _unclear(column, table, "is named like a label but filled like a patron")
    return True


def _is_index(column: Column, table: Table) -> bool:
    """Whether a leading column tells the evenings apart, going by its values."""
    first_named = next((one.number for one in table.columns if one.name), 0)
    if column.number >= max(2, first_named):
        return False
    cells, marks = column.cells, count_marks(column.cells)
    is_distinct = len(set(cells)) == len(cells)
    if is_distinct and marks < 2 < len(cells) and _OUTCOME_ROWS & {*map(str.lower, cells)}:
        raise error_at(table.line, "each row must be an evening, but these rows are patrons")
    if column.number < first_named:  # Pandas leaves its index unnamed.
        if marks == len(cells) and not _is_numbering(cells):
            raise _unclear(column, table, "has no name, and could be an index or a patron")
        return True
    # Up to two rows, 0 and 1 are also a patron's values.
    return len(cells) > 2 if _is_numbering(cells) else is_distinct and len(cells) > 1 and not marks


def _is_numbering(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(str.isdecimal, cells))


def _is_patron(column: Column, table: Table) -> bool:
    """Whether its name says so. Labels come first, so "Run" after a patron is a patron too."""
    previous = table.columns[column.number - 2].name if column.number > 1 else ""
    if column.name.lower() in _ALSO_NAMES and (column.is_yes_or_no or not any(column.cells)):
        return bool(previous) and not is_named(previous, words.FIGHT, *_LABELS)
    return is_named(column.name, words.PATRON)


def _is_text(column: Column) -> bool:
    marks = count_marks(column.cells)
    is_prose = not marks or sum(len(cell) > 5 for cell in column.cells) > marks
    is_crowds = column.lists_crowds and is_named(column.name, words.CROWD)
    return any(column.cells) and is_prose and not (is_crowds or is_named(column.name, words.PATRON))


def _stem(column: Column) -> str:
    return re.sub(r"\d{1,9}$", "#", column.name.lower())


def _unclear(column: Column, table: Table, fault: str) -> ValueError:
    flags = f"--patron {column.flag} or --ignore {column.flag}"
    return error_at(table.line, f"{column} {fault}; settle it with {flags}")
