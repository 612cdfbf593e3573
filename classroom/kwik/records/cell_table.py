"""The reader's intermediate forms: groups and rows from the parsers, and tables made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import mode
from typing import cast

from .text import error_at, quoted
from .vocabulary import CROWD, is_mostly_yes_no, is_named, outcome_indices

MAX_COLUMNS = 2000
Statement = tuple[str, str, int]  # The name, value and line of `int numOfPatrons = 4;`.


@dataclass
class Group:
    """A parsed list, or a parsed object or block of code if it has `names`. Line 0 is unknown."""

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
    """A line of delimited text or of a sheet, split into cells."""

    line: int
    cells: list[str]
    is_comment: bool = False

    @cached_property
    def width(self) -> int:
        """The number of cells, without the empty ones that spreadsheets pad a row with."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)

    @property
    def has_content(self) -> bool:
        return self.width > 0 and not self.is_comment


@dataclass(eq=False)
class CellColumn:
    """A column of text with a cell for each evening, and the line that each cell is on."""

    number: int  # Counted from 1, or 0 for a separate list.
    name: str
    cells: Sequence[str]  # A cell may hold a whole crowd, as in "[1,0,1]" or "Ada, Bo".
    lines: Sequence[int]

    @property
    def is_separate_list(self) -> bool:
        """Whether it is no part of a table in the file, as with `fights = [0, 1]`."""
        return not self.number

    def __str__(self) -> str:
        if self.is_separate_list:
            return self.name or "fight"
        return f"column {self.number}" + (f" ({quoted(self.name)})" if self.name else "")

    @property
    def flag(self) -> str:
        """How to name this column on a command line."""
        return self.name if self.name.isalnum() else str(self.number)

    @cached_property
    def is_yes_or_no(self) -> bool:
        return is_mostly_yes_no(self.cells)

    @cached_property
    def lists_crowds(self) -> bool:
        """Whether each cell holds a whole crowd."""
        is_lists = all(cell.startswith("[") for cell in self.cells)
        return is_lists or (is_named(self.name, CROWD) and not self.is_yes_or_no)


@dataclass
class CellTable:
    """A table in the file, before the roles of its columns are known."""

    columns: list[CellColumn]
    line: int
    name: str = ""
    is_ordered: bool = False  # Whether a column's position says anything about its role.
    statements: Sequence[Statement] = ()
    empty_lines: Sequence[int] = ()  # The line numbers of its empty rows.

    @property
    def evenings(self) -> int:
        return len(self.columns[0].cells)

    def holds_evenings(self) -> bool:
        """Whether this is a record, as opposed to settings, a summary or prose."""
        yes_no = [column.name for column in self.columns if column.is_yes_or_no]
        if len(yes_no) <= 2 and not any(column.lists_crowds for column in self.columns):
            return False
        return bool(outcome_indices(yes_no) or (yes_no and self.evenings > 1))

    def select_rows(self, rows: list[int], name: str) -> "CellTable":
        columns = [
            replace(old, cells=[old.cells[n] for n in rows], lines=[old.lines[n] for n in rows])
            for old in self.columns
        ]
        return replace(self, columns=columns, line=columns[0].lines[0], name=name)


def columns_of(rows: list[Row], header: Row | None = None) -> list[CellColumn]:
    """Transposes rows into columns. Raises `ValueError` for a row of the wrong width."""
    names = header.cells if header else [""] * mode([row.width for row in rows if row.width] or [1])
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"the record has more than the limit of {MAX_COLUMNS:,} columns")
    expected = f"the header on line {header.line} has" if header and header.line else "others have"
    for evening, row in enumerate(rows, start=1):
        if not row.width <= len(names) <= len(row.cells):
            problem = f"the row has {row.width} values, but {expected} {len(names)}"
            raise error_at(row.line, problem, f"evening {evening}")
    lines, cells = [row.line for row in rows], zip(*(row.cells for row in rows), strict=False)
    named_cells = enumerate(zip(names, cells, strict=False), start=1)
    return [CellColumn(number, name, column, lines) for number, (name, column) in named_cells]
