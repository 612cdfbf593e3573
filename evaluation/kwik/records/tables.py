"""A record written as a table, with one row for each evening."""

from statistics import mode

from .columns import Column, patrons_and_outcome
from .headings import find_header, is_evening, split_headings
from .record import Record
from .rows import Row, split_rows
from .statements import check_patron_count, stated_bound
from .text import quoted
from .vocabulary import check_not_negated, truth_array


def record_from_table(text: str) -> Record:
    """Read a table with any common delimiter, with or without a header."""
    rows, delimiter = split_rows(text)
    headings, body = split_headings(rows)
    header = find_header(headings, body, delimiter)
    first_line = (header or body[0]).line
    patrons, outcome = patrons_and_outcome(_columns(header, body), first_line)
    check_not_negated(outcome.name or "", first_line)
    if not patrons:
        raise ValueError(f"line {first_line}: no column holds a patron's yeses and noes")
    columns = [*patrons, outcome]

    def place_of(index: int) -> str:
        evening, column = divmod(index, len(columns))
        return f"line {body[evening].line}, evening {evening + 1}, {columns[column]}"

    cells = [row.cells[column.number - 1] for row in body for column in columns]
    values = truth_array(cells, place_of).reshape(len(body), -1)
    preamble = _preamble(headings, delimiter)
    check_patron_count(preamble, len(patrons))
    return Record(values[:, :-1].copy(), values[:, -1].copy(), stated_bound(preamble))


def _columns(header: Row | None, body: list[Row]) -> list[Column]:
    width = mode(row.width for row in body)
    names: list[str | None] = [*header.cells[: header.width]] if header else [None] * width
    first_column = Column(1, None, tuple(row.cells[0] for row in body))
    if len(names) == width - 1 and len(body) > 2 and first_column.counts_up:
        names.insert(0, "")  # R and printed data frames give the row numbers no heading.
    expected = f"the header on line {header.line} has" if header else "others have"
    for evening, row in enumerate(body, start=1):
        if not row.width <= len(names) <= len(row.cells) or (header and row.cells == header.cells):
            _check_is_evening(row, width)
            raise ValueError(
                f"line {row.line}, evening {evening}: "
                f"the row has {row.width} values, but {expected} {len(names)}"
            )
    cells_by_column = zip(*(row.cells for row in body), strict=False)
    return [
        Column(number, name, cells)
        for number, (name, cells) in enumerate(zip(names, cells_by_column, strict=False), start=1)
    ]


def _check_is_evening(row: Row, width: int) -> None:
    if not is_evening(row, width):
        raise ValueError(
            f"line {row.line}: {quoted(' '.join(row.filled))} is not an evening; "
            "a file must hold one record, not several, and notes must start with #"
        )


def _preamble(headings: list[Row], delimiter: str) -> str:
    """The text above the evenings, line for line, with `patrons,4` as `patrons=4`."""
    lines = [""] * (headings[-1].line if headings else 0)
    for row in headings:
        if not row.is_comment:
            cells = row.filled
            if len(cells) == 2 and cells[1].isdigit():
                cells = [f"{cells[0].rstrip('=:')}={cells[1]}"]
            lines[row.line - 1] = delimiter.join(cells)
    return "\n".join(lines)
