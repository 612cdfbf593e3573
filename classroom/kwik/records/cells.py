"""Turn the cells of a table into a record, and refuse any cell that is no yes or no."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from .cell_table import Column, Row, Table, columns_of
from .columns import patrons_and_outcome
from .record import Choices, Record
from .text import error_at, quoted
from .vocabulary import BOUND, FIGHT, PATRON_COUNT, count_marks, is_named, truth

_BLANKS = {"", "-"}
_NOBODY = {"", "-", "none", "nobody", "no one", "empty"}
_WHOLE_NUMBER = re.compile(r"\s*(-?\d{1,18}+)(?:\.0*+)?+(?![\w.]|\s*+[-+*/^])")


def record_from_table(table: Table, choices: Choices) -> Record:
    if len(table.columns) == 1 and table.columns[0].lists_crowds:
        table = _with_fights_inside(table, choices)
    patrons, outcome = patrons_and_outcome(table, choices)
    unused = [column for column in table.columns if column not in (*patrons, outcome)]
    has_ticks = bool(patrons[1:]) and all(one.name for one in patrons) and _are_ticks(patrons)
    if not patrons[1:] and not patrons[0].is_yes_or_no:
        patrons = _column_for_each_patron(patrons[0])
    crowds = np.column_stack([_truths(column, has_ticks) for column in patrons])
    is_ticked = has_ticks or not set(outcome.cells).isdisjoint("xX✓✔")
    fights = _truths(outcome, is_ticked and _are_ticks([outcome]))
    if len(crowds) != len(fights):
        where = [f" on line {line}" * bool(line) for line in (table.line, outcome.lines[0])]
        hint = "; each row must be an evening, not a patron" * (len(patrons) == len(fights))
        fault = f"{len(crowds)} evenings, but the fights{where[1]} cover {len(fights)}"
        raise ValueError(f"the crowds{where[0]} cover {fault}{hint}")
    if has_ticks and table.empty_lines and not any(all(column.cells) for column in unused):
        if choices.keep_empty_rows is None:
            fault = "among ticks, an empty row could be an evening when nobody came; pass"
            raise error_at(table.empty_lines[0], f"{fault} --keep-empty-rows or --skip-empty-rows")
        places = [bisect(outcome.lines, n) for n in table.empty_lines if choices.keep_empty_rows]
        crowds, fights = np.insert(crowds, places, False, 0), np.insert(fights, places, False)
    _check_patron_count(table, len(patrons))
    names = [column.name or str(column) for column in patrons]
    left_out = [str(column) for column in unused if column.name or any(column.cells)]
    return Record(crowds, fights, _bound(table), names, str(outcome), left_out)


def _with_fights_inside(matrix: Table, choices: Choices) -> Table:
    """A matrix without a list of fights must have them as one of its columns."""
    rows = _rows(matrix.columns[0])
    header = rows.pop(0) if rows[1:] and count_marks(rows[0].cells) < 2 < rows[0].width else None
    if not header and not choices.outcome:
        fault = "there are crowds, but no list of fights such as [0, 1]; if the fights are"
        raise error_at(matrix.line, f"{fault} the last column, pass --outcome {rows[0].width}")
    return replace(matrix, columns=columns_of(rows, header))


def _rows(crowds: Column) -> list[Row]:
    texts = [cell.strip("[](){} ") for cell in crowds.cells]
    signs = re.compile(r"[,;|&+\n]| and ")
    split = signs.split if any(map(signs.search, texts)) else str.split
    return [Row(line, split(text)) for line, text in zip(crowds.lines, texts, strict=True)]


def _column_for_each_patron(crowds: Column) -> list[Column]:
    """Expand a column whose cells each hold a crowd, as yeses and noes or as names."""
    rows = _rows(crowds)
    cells = [cell for row in rows[:100] for cell in row.cells]
    marks, is_ragged = count_marks(cells), len({row.width for row in rows}) > 1
    # Some names look like values, as patron 1 or T does.
    if 2 * marks >= len(cells) or (marks and not is_ragged) or re.fullmatch("[01]{2,}", cells[0]):
        columns = columns_of(rows)
        return [replace(one, number=0, name=f"patron {one.number}") for one in columns]
    written = [[" ".join(cell.split()).strip("'\"") for cell in row.cells] for row in rows]
    present = [{normalize("NFKD", name).casefold(): name for name in crowd} for crowd in written]
    names = {key: name for crowd in present for key, name in crowd.items() if key not in _NOBODY}
    if not 2 <= len(names) <= 1000:
        raise ValueError(f"{crowds} must name from 2 to 1,000 patrons, not {len(names):,}")
    return [
        Column(0, name, ["1" if key in crowd else "0" for crowd in present], crowds.lines)
        for key, name in names.items()
    ]


def _are_ticks(columns: list[Column]) -> bool:
    """Whether only the yeses are marked, all in one way, so that a blank is a no."""
    marks = {cell.lower() for column in columns for cell in set(column.cells)} - _BLANKS
    return len(marks) < 2 and all(mark == "x" or truth(mark) for mark in marks)


def _truths(column: Column, are_ticks: bool) -> NDArray[np.bool_]:
    cells = column.cells
    if are_ticks:
        return np.array([cell not in _BLANKS for cell in cells])
    values = list(map(truth, cells))
    if None in values:
        index = values.index(None)
        value = quoted(cells[index]) if cells[index].strip() else "an empty value"
        fault = f"{value} is not a yes or a no (such as 1 or 0)"
        if column.number and not column.is_yes_or_no and not is_named(column.name, FIGHT):
            fault += f"; leave the column out with --ignore {column.flag}"
        raise error_at(column.lines[index], fault, f"evening {index + 1}", str(column))
    return np.array(values, dtype=np.bool_)


def _stated(table: Table, kind: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    for name, value, line in table.statements:
        if (number := _WHOLE_NUMBER.match(value)) and is_named(name, kind):
            yield int(number[1]), line


def _check_patron_count(table: Table, patrons: int) -> None:
    counts = dict(_stated(table, PATRON_COUNT))
    if counts and patrons not in counts:
        count, line = counts.popitem()
        where = f"line {line}" if line else "the file"
        raise ValueError(f"{where} states {count} patrons, but each evening lists {patrons}")


def _bound(table: Table) -> int | None:
    bound = None
    for stated, line in _stated(table, BOUND):
        if stated < 0 or bound not in (None, stated):
            fault = "is negative" if stated < 0 else f"was already given as {bound}"
            raise error_at(line, f'the limit of {stated} "I don\'t know"s {fault}')
        bound = stated
    return bound
