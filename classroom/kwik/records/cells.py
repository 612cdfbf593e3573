"""Converts a table of text to a `Record`, and refuses any cell that is not a yes or a no."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from ....core.arrays import Bools
from .cell_table import CellColumn, CellTable, Row, columns_of
from .columns import patrons_and_outcome
from .record import Choices, Record
from .text import error_at, quoted
from .vocabulary import BOUND, FIGHT, PATRON_COUNT, count_yes_no, is_named, parse_yes_no

_BLANKS = {"", "-"}
_NOBODY = {"", "-", "none", "nobody", "no one", "empty"}
_WHOLE_NUMBER = re.compile(r"\s*(-?\d{1,18}+)(?:\.0*+)?+(?![\w.]|\s*+[-+*/^])")


def record_from_table(table: CellTable, choices: Choices) -> Record:
    if len(table.columns) == 1 and table.columns[0].lists_crowds:
        table = _split_matrix(table, choices)
    patrons, outcome = patrons_and_outcome(table, choices)
    unused = [column for column in table.columns if column not in (*patrons, outcome)]
    has_ticks = len(patrons) > 1 and all(column.name for column in patrons) and _are_ticks(patrons)
    if len(patrons) == 1 and not patrons[0].is_yes_or_no:
        patrons = _column_for_each_patron(patrons[0])
    crowds = np.column_stack([_to_booleans(column, has_ticks) for column in patrons])
    is_ticked = has_ticks or not set(outcome.cells).isdisjoint("xX✓✔")
    fights = _to_booleans(outcome, is_ticked and _are_ticks([outcome]))
    if len(crowds) != len(fights):
        hint = "; each row must be an evening, not a patron" if len(patrons) == len(fights) else ""
        raise ValueError(
            f"the crowds{_on_line(table.line)} cover {len(crowds)} evenings, "
            f"but the fights{_on_line(outcome.lines[0])} cover {len(fights)}{hint}"
        )
    # If some column, such as a date, is filled on every evening, an empty row is not an evening.
    if has_ticks and table.empty_lines and not any(all(column.cells) for column in unused):
        if choices.keep_empty_rows is None:
            problem = "among ticks, an empty row could be an evening when nobody came; pass"
            raise error_at(
                table.empty_lines[0], f"{problem} --keep-empty-rows or --skip-empty-rows"
            )
        if choices.keep_empty_rows:
            rows = [bisect(outcome.lines, line) for line in table.empty_lines]
            crowds, fights = np.insert(crowds, rows, False, 0), np.insert(fights, rows, False)
    _check_patron_count(table, len(patrons))
    names = [column.name or str(column) for column in patrons]
    left_out = [str(column) for column in unused if column.name or any(column.cells)]
    return Record(crowds, fights, _stated_bound(table), names, str(outcome), left_out)


def _on_line(line: int) -> str:
    return f" on line {line}" if line else ""


def _split_matrix(matrix: CellTable, choices: Choices) -> CellTable:
    """Splits a matrix into columns. It has no list of fights, so one column must hold them."""
    rows = _split_crowds(matrix.columns[0])
    has_header = len(rows) > 1 and rows[0].width > 2 and count_yes_no(rows[0].cells) < 2
    header = rows.pop(0) if has_header else None
    if not header and not choices.outcome:
        problem = "there are crowds, but no list of fights such as [0, 1]; if the fights are"
        raise error_at(matrix.line, f"{problem} the last column, pass --outcome {rows[0].width}")
    return replace(matrix, columns=columns_of(rows, header))


def _split_crowds(crowds: CellColumn) -> list[Row]:
    """Splits each cell that holds a crowd into a row of its values or names."""
    texts = [cell.strip("[](){} ") for cell in crowds.cells]
    separator = re.compile(r"[,;|&+\n]| and ")
    split = separator.split if any(map(separator.search, texts)) else str.split
    return [Row(line, split(text)) for line, text in zip(crowds.lines, texts, strict=True)]


def _column_for_each_patron(crowds: CellColumn) -> list[CellColumn]:
    """Expands a column whose cells each hold a crowd, as yeses and noes or as names."""
    rows = _split_crowds(crowds)
    cells = [cell for row in rows[:100] for cell in row.cells]
    yes_no, is_ragged = count_yes_no(cells), len({row.width for row in rows}) > 1
    # Some names look like values, as patron 1 or T does.
    if 2 * yes_no >= len(cells) or (yes_no and not is_ragged) or re.fullmatch("[01]{2,}", cells[0]):
        return [replace(old, number=0, name=f"patron {old.number}") for old in columns_of(rows)]
    written = [[" ".join(cell.split()).strip("'\"") for cell in row.cells] for row in rows]
    present = [{normalize("NFKD", name).casefold(): name for name in crowd} for crowd in written]
    names = {key: name for crowd in present for key, name in crowd.items() if key not in _NOBODY}
    if not 2 <= len(names) <= 1000:
        raise ValueError(f"{crowds} must name from 2 to 1,000 patrons, not {len(names):,}")
    return [
        CellColumn(0, name, ["1" if key in crowd else "0" for crowd in present], crowds.lines)
        for key, name in names.items()
    ]


def _are_ticks(columns: list[CellColumn]) -> bool:
    """Whether only the yeses are marked, all in one way, so that a blank is a no."""
    marks = {cell.lower() for column in columns for cell in set(column.cells)} - _BLANKS
    return len(marks) < 2 and all(mark == "x" or parse_yes_no(mark) for mark in marks)


def _to_booleans(column: CellColumn, are_ticks: bool) -> Bools:
    cells = column.cells
    if are_ticks:
        return np.array([cell not in _BLANKS for cell in cells])
    values = list(map(parse_yes_no, cells))
    if None in values:
        index = values.index(None)
        value = quoted(cells[index]) if cells[index].strip() else "an empty value"
        problem = f"{value} is not a yes or a no (such as 1 or 0)"
        if column.number and not column.is_yes_or_no and not is_named(column.name, FIGHT):
            problem += f"; leave the column out with --ignore {column.flag}"
        raise error_at(column.lines[index], problem, f"evening {index + 1}", str(column))
    return np.array(values, dtype=np.bool_)


def _stated_numbers(table: CellTable, kind: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Yields the value and the line of each statement such as `numOfPatrons = 4` of this kind."""
    for name, value, line in table.statements:
        if (number := _WHOLE_NUMBER.match(value)) and is_named(name, kind):
            yield int(number[1]), line


def _check_patron_count(table: CellTable, patrons: int) -> None:
    counts = dict(_stated_numbers(table, PATRON_COUNT))
    if counts and patrons not in counts:
        count, line = counts.popitem()
        where = f"line {line}" if line else "the file"
        raise ValueError(f"{where} states {count} patrons, but each evening lists {patrons}")


def _stated_bound(table: CellTable) -> int | None:
    """Returns the file's own limit on "I don't know" answers, if it states one."""
    bound = None
    for stated, line in _stated_numbers(table, BOUND):
        if stated < 0 or bound not in (None, stated):
            problem = "is negative" if stated < 0 else f"was already given as {bound}"
            raise error_at(line, f'the limit of {stated} "I don\'t know"s {problem}')
        bound = stated
    return bound
