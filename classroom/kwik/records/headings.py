"""Finds the tables among rows of cells: their titles, their headers and their evenings."""

import re
from collections.abc import Iterator
from statistics import mode

from .cell_table import CellTable, Row, columns_of
from .text import error_at, quoted
from .vocabulary import FIGHT, count_yes_no, is_named, outcome_indices, parse_yes_no

_DAMAGED = re.compile(r"nan|n/?a|null|none|inf|\?+|#.+[!?a]|-?[\d.]+", re.IGNORECASE)
_STATEMENT = re.compile(r"""([^=:,;]{1,60})(?:[=:]|,(?=\d+,*$))[\s,"']*+(?=([^=:,;]{1,60}))""")
# These yeses and noes could also be initials, "No" for the evening's number, or headings.
_ALSO_HEADINGS = {"t", "f", "y", "n", "no", "fight", "brawl", "no fight", "no_fight", "present"}


def tables_in_rows(rows: list[Row], delimiter: str = ",") -> list[CellTable]:
    """Groups rows into tables. One begins wherever a title or a header interrupts the evenings."""
    sections: list[tuple[list[Row], list[Row]]] = [([], [])]
    for row, is_evening in _classified(_unflattened(rows)):
        if is_evening is False and sections[-1][1]:
            sections.append(([], []))
        above, body = sections[-1]
        (body if is_evening or body else above).append(row)
    if len(sections) > 1 and not sections[-1][1]:
        row = sections[-1][0][0]
        problem = f"{quoted(' '.join(row.cells))} is not an evening; notes must start with #"
        raise error_at(row.line, problem)
    return [_table(above, body, delimiter) for above, body in sections if body]


def _unflattened(rows: list[Row]) -> list[Row]:
    """Makes a row per evening from three lines: the patron count, the fights and all the crowds."""
    content = [row for row in rows if row.has_content]
    if len(content) == 3:
        count, fights, crowds = sorted(content, key=lambda row: count_yes_no(row.cells))
        size, rest = divmod(crowds.width, fights.width)
        if size > 1 and not rest and re.findall(r"\d+", " ".join(count.cells)) == [str(size)]:
            starts = zip(range(0, crowds.width, size), fights.cells, strict=False)
            return [Row(crowds.line, [*crowds.cells[n : n + size], fight]) for n, fight in starts]
    return rows


def _classified(rows: list[Row]) -> Iterator[tuple[Row, bool | None]]:
    """Yields each row and whether it is an evening, with None for a comment or an empty row."""
    sample = [row for row in rows if row.has_content][:100]
    widths = [row.width for row in sample if 2 * count_yes_no(row.cells) >= row.width > 1]
    width = mode(widths or [row.width for row in sample] or [0])
    values = [
        cell for row in sample[1:] for cell in row.cells[1:] if parse_yes_no(cell) is not None
    ]
    # Where outcomes are written as FIGHT and NO FIGHT, that word is not the sign of a header.
    has_words = 2 * sum(is_named(cell, FIGHT) for cell in values) >= len(sample) - 1 > 0
    has_ticks, header = all(map(parse_yes_no, values)), None
    for row in rows:
        yes_no = (cell for cell in row.cells if count_yes_no([cell]))
        values_in_row = (cell for cell in yes_no if has_words or not is_named(cell, FIGHT))
        fits = header and len(row.cells) >= header.width and row.cells != header.cells
        if not row.has_content:
            yield row, None
        elif (fits and (has_ticks or any(values_in_row))) or _is_evening(row, width, has_words):
            yield row, True
        else:
            if row.width >= max(2, width) and outcome_indices(row.cells):
                header = row
            yield row, False


def _is_evening(row: Row, width: int, has_words: bool) -> bool:
    """Whether a row is data. A damaged row counts, so that it is refused and not skipped."""
    cells = list(filter(None, row.cells))
    is_all_values = has_words and count_yes_no(cells) >= max(3, width)
    if len(set(cells)) == len(cells) and not is_all_values:
        # Patrons may be headed 0, 1, 2 or A to Z, and some of those read as a yes or a no.
        numbers = [cell for cell in cells if cell.isdigit()]
        counts = [[str(first + step) for step in range(len(numbers))] for first in (0, 1)]
        if (numbers[2:] and numbers in counts) or outcome_indices(cells) or cells[:2] == ["x", "y"]:
            return False
    if 2 * count_yes_no(cells) > len(cells):
        return True
    is_value = [
        parse_yes_no(cell) is not None and cell.lower() not in _ALSO_HEADINGS for cell in cells
    ]
    is_damaged = all(map(_DAMAGED.fullmatch, cells))
    return is_value[0] or (row.width == width and (any(is_value) or is_damaged))


def _table(above: list[Row], below: list[Row], delimiter: str) -> CellTable:
    """Builds a table from the titles and header `above` its first evening, and the rows `below`."""
    body = [row for row in below if row.has_content]
    width = mode(row.width for row in body)
    header = _header(above, width, delimiter)
    has_index = len({row.cells[0] for row in body}) > (1 if delimiter == " " else 2)
    if header and header.width == width - 1 and has_index:
        header.cells.insert(0, "")  # R and printed data frames give the index no heading.
    titles = [row for row in above if row.has_content]
    statements = [
        (name, value, row.line)
        for row in titles
        for name, value in _STATEMENT.findall(",".join(row.cells))
    ]
    start = (header or body[0]).line
    empty = [row.line for row in above + below if not row.width and row.line > start]
    line = titles[0].line if titles and not header else start
    columns = columns_of(body, header)
    return CellTable(columns, line, is_ordered=True, statements=statements, empty_lines=empty)


def _header(above: list[Row], width: int, delimiter: str) -> Row | None:
    """Returns the row that names the columns. A row of groups may be above it, or units below."""
    candidates = [row for row in above if _could_be_header(row, width, delimiter)]
    if not candidates:
        return None
    fitting = [row for row in candidates if row.width >= width] or candidates
    header = ([row for row in fitting if outcome_indices(row.cells)] or fitting)[-1]
    names = header.cells
    if delimiter == " " and set(outcome_indices(names)) - {0, header.width - 1}:
        problem = "start a title with #, or separate the columns with commas"
        raise ValueError(f"line {header.line} could be a title or a header; {problem}")
    for row in (row for row in above if not row.is_comment):
        if row.line > header.line and count_yes_no(row.cells):
            raise ValueError(f"line {row.line}, under the header, is not a row of yeses and noes")
        if row.line == header.line - 1 and len(row.cells) == len(names) and row.width > 1:
            # A merged cell leaves its text in the upper row.
            names = [name or upper for name, upper in zip(names, row.cells, strict=True)]
    return Row(header.line, names[: Row(0, names).width])


def _could_be_header(row: Row, width: int, delimiter: str) -> bool:
    starts_with_outcome = 0 in outcome_indices(row.cells)
    if row.is_comment:  # As numpy.savetxt writes it. It matters only if it moves the outcome.
        return row.width == width and starts_with_outcome
    if delimiter == " ":  # Every title splits into words, so a header has to line up.
        lacks_index = row.width == width - 1 and row.cells[-1:] == ["fight"]
        return row.width == width or lacks_index or (starts_with_outcome and row.width >= width - 1)
    return len(row.cells) - row.cells.count("") >= 2 and row.width >= min(width, 3)
