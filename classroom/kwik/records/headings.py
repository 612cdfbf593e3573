"""Find the tables among rows of cells: their titles, their headers and their evenings."""

import re
from collections.abc import Iterator
from statistics import mode

from .cell_table import Row, Table, columns_of
from .text import error_at, quoted
from .vocabulary import FIGHT, count_marks, is_named, outcome_indices, truth

_DAMAGED = re.compile(r"nan|n/?a|null|none|inf|\?+|#.+[!?a]|-?[\d.]+", re.IGNORECASE)
_STATEMENT = re.compile(r"""([^=:,;]{1,60})(?:[=:]|,(?=\d+,*$))[\s,"']*+(?=([^=:,;]{1,60}))""")
# These yeses and noes could also be initials, "No" for the evening's number, or headings.
_ALSO_HEADINGS = {"t", "f", "y", "n", "no", "fight", "brawl", "no fight", "no_fight", "present"}


def tables_in_rows(rows: list[Row], delimiter: str = ",") -> list[Table]:
    """A new table begins wherever a title or a header interrupts the evenings."""
    sections: list[tuple[list[Row], list[Row]]] = [([], [])]
    for row, is_evening in _classified(_unflattened(rows)):
        if is_evening is False and sections[-1][1]:
            sections.append(([], []))
        above, body = sections[-1]
        (body if is_evening or body else above).append(row)
    if sections[1:] and not sections[-1][1]:
        row = sections[-1][0][0]
        fault = f"{quoted(' '.join(row.cells))} is not an evening; notes must start with #"
        raise error_at(row.line, fault)
    return [_table(above, body, delimiter) for above, body in sections if body]


def _unflattened(rows: list[Row]) -> list[Row]:
    """Make a table of three lines: the number of patrons, the fights, and all the crowds."""
    content = [row for row in rows if row.width and not row.is_comment]
    if len(content) == 3:
        count, fights, crowds = sorted(content, key=lambda row: count_marks(row.cells))
        size, rest = divmod(crowds.width, fights.width)
        if size > 1 and not rest and re.findall(r"\d+", " ".join(count.cells)) == [str(size)]:
            starts = zip(range(0, crowds.width, size), fights.cells, strict=False)
            return [Row(crowds.line, [*crowds.cells[n : n + size], fight]) for n, fight in starts]
    return rows


def _classified(rows: list[Row]) -> Iterator[tuple[Row, bool | None]]:
    """Each row, and whether it is an evening. None stands for a comment or an empty row."""
    sample = [row for row in rows if row.width and not row.is_comment][:100]
    widths = [row.width for row in sample if 2 * count_marks(row.cells) >= row.width > 1]
    width = mode(widths or [row.width for row in sample] or [0])
    values = [cell for row in sample[1:] for cell in row.cells[1:] if truth(cell) is not None]
    has_words = 2 * sum(is_named(cell, FIGHT) for cell in values) >= len(sample) - 1 > 0
    has_ticks, header = all(map(truth, values)), None
    for row in rows:
        marks = (c for c in row.cells if count_marks([c]) and (has_words or not is_named(c, FIGHT)))
        fits = header and len(row.cells) >= header.width and row.cells != header.cells
        if row.is_comment or not row.width:
            yield row, None
        elif (fits and (has_ticks or any(marks))) or _is_evening(row, width, has_words):
            yield row, True
        else:
            if row.width >= max(2, width) and outcome_indices(row.cells):
                header = row
            yield row, False


def _is_evening(row: Row, width: int, has_words: bool) -> bool:
    """Whether a row is data. A damaged row counts, so that it is refused and not skipped."""
    cells = list(filter(None, row.cells))
    if len(set(cells)) == len(cells) and not (has_words and count_marks(cells) >= max(3, width)):
        # Patrons may be headed 0, 1, 2 or A to Z, and some of those read as a yes or a no.
        numbers = [cell for cell in cells if cell.isdigit()]
        counts = [[str(first + step) for step in range(len(numbers))] for first in (0, 1)]
        if (numbers[2:] and numbers in counts) or outcome_indices(cells) or cells[:2] == ["x", "y"]:
            return False
    if 2 * count_marks(cells) > len(cells):
        return True
    values = [truth(cell) is not None and cell.lower() not in _ALSO_HEADINGS for cell in cells]
    return values[0] or (
        row.width == width and (any(values) or all(map(_DAMAGED.fullmatch, cells)))
    )


def _table(above: list[Row], below: list[Row], delimiter: str) -> Table:
    body = [row for row in below if row.width and not row.is_comment]
    width = mode(row.width for row in body)
    header = _header(above, width, delimiter)
    has_index = len({row.cells[0] for row in body}) > (1 if delimiter == " " else 2)
    if header and header.width == width - 1 and has_index:
        header.cells.insert(0, "")  # R and printed data frames give the index no heading.
    titles = [(",".join(row.cells), row.line) for row in above if not row.is_comment]
    stated = [
        (key, value, line) for text, line in titles for key, value in _STATEMENT.findall(text)
    ]
    start = (header or body[0]).line
    empty = [row.line for row in above + below if not row.width and row.line > start]
    first_line = next((row.line for row in above if row.width and not row.is_comment), start)
    return Table(columns_of(body, header), start if header else first_line, "", True, stated, empty)


def _header(above: list[Row], width: int, delimiter: str) -> Row | None:
    """The row that names the columns. It may have a row of groups above, or of units below."""
    candidates = [row for row in above if _could_be_header(row, width, delimiter)]
    if not candidates:
        return None
    fitting = [row for row in candidates if row.width >= width] or candidates
    header = ([row for row in fitting if outcome_indices(row.cells)] or fitting)[-1]
    names = header.cells
    if delimiter == " " and set(outcome_indices(names)) - {0, header.width - 1}:
        fault = "start a title with #, or separate the columns with commas"
        raise ValueError(f"line {header.line} could be a title or a header; {fault}")
    for row in (row for row in above if not row.is_comment):
        if row.line > header.line and count_marks(row.cells):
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
