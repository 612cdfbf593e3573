"""Parsers give groups or rows. Both become a table, whose columns have a cell per evening."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import mode
from typing import cast

from .text import error_at, quoted
from .vocabulary import CROWD, is_named, mostly_marks, outcome_indices

MAX_COLUMNS = 2000
Statement = tuple[str, str, int]  # The name, value and line of `int numOfPatrons = 4;`.


@dataclass
class Group:
    """A list, or an object or a block of code if it has `names`. An unknown line is 0."""

    items: list["str | Group"]
    line: int = 0
    names: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lines = self.lines or [self.line] * len(self.items)
        self.groups = [item for item in self.items if type(item) is Group]
        self.cells = list(map(str, self.items)) if self.groups else cast(list[str], self.items)

    def __str__(self) -> str:
        return "{...}" if self.names else "[[...]]" if self.groups else f"[{','.join(self.cells)}]"


@dataclass
class Row:
    line: int
    cells: list[str]
    is_comment: bool = False

    @cached_property
    def width(self) -> int:
        """The number of cells, less the empty ones that spreadsheets pad a row with."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)


@dataclass(eq=False)
class Column:
    number: int  # From 1, or 0 for a list that stands alone.
    name: str
    cells: Sequence[str]  # A cell may hold a whole crowd, as in "[1,0,1]" or "Ada, Bo".
    lines: Sequence[int]

    def __str__(self) -> str:
        if not self.number:
            return self.name or "fight"
        return f"column {self.number}" + (f" ({quoted(self.name)})" if self.name else "")

    @property
    def flag(self) -> str:
        """How to name this column on a command line."""
        return self.name if self.name.isalnum() else str(self.number)

    @cached_property
    def is_yes_or_no(self) -> bool:
        return mostly_marks(self.cells)

    @cached_property
    def lists_crowds(self) -> bool:
        is_lists = all(cell.startswith("[") for cell in self.cells)
        return is_lists or (is_named(self.name, CROWD) and not self.is_yes_or_no)


@dataclass
class Table:
    columns: list[Column]
    line: int
    name: str = ""
    is_ordered: bool = False  # Whether a column's position says anything about its role.
    statements: Sequence[Statement] = ()
    empty_lines: Sequence[int] = ()

    def holds_evenings(self) -> bool:
        """Whether this is a record, as opposed to settings, a summary or prose."""
        marks = [column.name for column in self.columns if column.is_yes_or_no]
        has_crowds = len(marks) > 2 or any(column.lists_crowds for column in self.columns)
        return has_crowds and bool(outcome_indices(marks) or (marks and self.columns[0].cells[1:]))

    def only(self, rows: list[int], name: str) -> "Table":
        columns = [
            replace(one, cells=[one.cells[n] for n in rows], lines=[one.lines[n] for n in rows])
            for one in self.columns
        ]
        return replace(self, columns=columns, line=columns[0].lines[0], name=name)


def columns_of(rows: list[Row], header: Row | None = None) -> list[Column]:
    names = header.cells if header else [""] * mode([r.width for r in rows if r.width] or [1])
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"the record has more than the limit of {MAX_COLUMNS:,} columns")
    expected = f"the header on line {header.line} has" if header and header.line else "others have"
    for evening, row in enumerate(rows, start=1):
        if not row.width <= len(names) <= len(row.cells):
            fault = f"the row has {row.width} values, but {expected} {len(names)}"
            raise error_at(row.line, fault, f"evening {evening}")
    lines, cells = [row.line for row in rows], zip(*(row.cells for row in rows), strict=False)
    return [
        Column(n + 1, *column, lines) for n, column in enumerate(zip(names, cells, strict=False))
    ]
