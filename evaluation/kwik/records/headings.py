"""Find where a table's evenings begin, and which of the rows above them is the header."""

import re
from dataclasses import replace
from statistics import mode

from .rows import SAMPLE_LINES, Row
from .vocabulary import count_truths, outcome_indices, truth

_NOT_A_NAME = re.compile(r"nan|n/?a|null|none|inf|\?+|#.+[!?a]|-?[\d.]+", re.IGNORECASE)


def split_headings(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The titles, headers and comments on top, and the evenings below them."""
    content = [row for row in rows if not row.is_comment]
    sample = content[:SAMPLE_LINES]
    widths = [row.width for row in sample if 2 * count_truths(row.cells) >= row.width > 1]
    width = mode(widths or [row.width for row in content] or [0])
    for index, row in enumerate(content):
        if is_evening(row, width):
            return [above for above in rows if above.line < row.line], content[index:]
    raise ValueError(
        "found no evenings: expected a matrix of crowds and a list of fights, "
        "or a table with one row of yeses and noes for each evening"
    )


def is_evening(row: Row, width: int) -> bool:
    """Whether a row is data. A damaged row counts, so that it is refused and not skipped."""
    cells = row.filled
    # Patrons may be headed 0, 1, 2 or A to Z, and some of those read as a yes or a no.
    if len(set(cells)) == len(cells) and (outcome_indices(cells) or _numbers_patrons(cells)):
        return False
    if 2 * count_truths(cells) > len(cells) or _is_surely_a_value(cells[0]):
        return True
    is_damaged = any(map(_is_surely_a_value, cells)) or all(map(_NOT_A_NAME.fullmatch, cells))
    return row.width == width and is_damaged


def find_header(headings: list[Row], body: list[Row], delimiter: str) -> Row | None:
    """The row that names the columns, if there is one."""
    width = mode(row.width for row in body)
    candidates = [row for row in headings if _could_be_header(row, width, delimiter)]
    if not candidates:
        return None
    # A header may have a row of groups above it, or a row of units below.
    fitting = [row for row in candidates if row.width >= width] or candidates
    header = ([row for row in fitting if outcome_indices(row.cells)] or fitting)[-1]
    if delimiter == " " and set(outcome_indices(header.cells)) - {0, header.width - 1}:
        raise ValueError(
            f"line {header.line} could be a title or a header; "
            "start a title with #, or separate the columns with commas"
        )
    for row in headings:
        if row.line > header.line and not row.is_comment and count_truths(row.cells):
            raise ValueError(f"line {row.line}, under the header, is not a row of yeses and noes")
    return _completed(header, headings)


def _completed(header: Row, headings: list[Row]) -> Row:
    """Fill a header's blanks from the row above, where a merged cell leaves its text."""
    above = [row for row in headings if row.line == header.line - 1 and len(row.filled) > 1]
    if not above or above[0].is_comment or len(above[0].cells) != len(header.cells):
        return header
    names = [name or upper for name, upper in zip(header.cells, above[0].cells, strict=True)]
    return replace(header, cells=names)


def _could_be_header(row: Row, width: int, delimiter: str) -> bool:
    starts_with_outcome = 0 in outcome_indices(row.cells)
    if row.is_comment:
        # numpy.savetxt writes its header as a comment. It matters only if it moves the outcome.
        return row.width == width and starts_with_outcome
    if delimiter == " ":
        # Every title splits into words, so only one that lines up can be a header.
        return row.width == width or (starts_with_outcome and row.width >= width - 1)
    return len(row.filled) >= 2 and row.width >= min(width, 3)


def _numbers_patrons(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if cell.isdigit()]
    return len(numbers) > 2 and any(
        numbers == [str(first + step) for step in range(len(numbers))] for first in (0, 1)
    )


def _is_surely_a_value(cell: str) -> bool:
    """A yes or a no that could not be a patron's initial, or "No" for the evening's number."""
    return truth(cell) is not None and cell.lower() not in {"t", "f", "y", "n", "no"}
