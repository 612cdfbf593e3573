"""A table of results, as text for a terminal and as HTML for a notebook or a page."""

import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .pages import render

if TYPE_CHECKING:
    from rich.console import Console

_USUAL_WIDTH, _WIDTH_OFF_SCREEN = 80, 200


class Shaded(str):
    """A cell's text, with its colour on a page ("high", "middle" or "low") and its small print."""

    shade: str
    detail: str

    def __new__(cls, text: str, shade: str, detail: str = "") -> "Shaded":
        cell = super().__new__(cls, text)
        cell.shade, cell.detail = shade, detail
        return cell


class Table(NamedTuple):
    """A table of strings. The first `words` columns are text and may wrap. Figures never do."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    notes: Sequence[str] = ()

    def _narrowest_columns(self) -> list[int]:
        """Returns the length of each column's longest word, or longest cell if it cannot wrap."""
        return [
            max(map(len, " ".join(column).split() if index < self.words else column), default=0)
            for index, column in enumerate(zip(self.headers, *self.rows, strict=True))
        ]

    def narrowest(self, gap: int = 1) -> int:
        """Returns the least width that the table needs, with this many spaces between columns."""
        return sum(self._narrowest_columns()) + gap * (len(self.headers) - 1)

    def print_on(self, console: "Console") -> None:
        from rich import box
        from rich.padding import Padding
        from rich.table import Table as RichTable
        from rich.text import Text

        # Figures cannot wrap, so their columns close up where that saves the lines from breaking.
        to_fit = console.width if console.is_terminal else _USUAL_WIDTH
        is_tight = not self.words and self.narrowest() <= to_fit < self.narrowest(2)
        # The cells are padded here, as versions of Rich differ on how padding counts in a width.
        gaps = [0 if is_tight else 1] * (len(self.headers) - 1) + [0]
        headers, *rows = (
            [Padding(Text(cell), (0, gap, 0, 0)) for cell, gap in zip(row, gaps, strict=True)]
            for row in [self.headers, *self.rows]
        )
        table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        for index, width in enumerate(self._narrowest_columns()):
            table.add_column(
                headers[index],
                justify="left" if index < self.words else "right",
                overflow="fold",
                min_width=width + gaps[index],
                no_wrap=index >= self.words,
            )
        for row in rows:
            table.add_row(*row)
        room = console.width if console.is_terminal else _WIDTH_OFF_SCREEN
        console.width = max(room, self.narrowest(2) + 2)
        console.print(Text(self.title, "bold"), soft_wrap=True)
        console.print(table)
        for note in self.notes:
            print(note, file=console.file)

    def text(self) -> str:
        from rich.console import Console

        file = io.StringIO()
        self.print_on(Console(file=file, force_terminal=False, force_jupyter=False))
        return "\n".join(line.rstrip() for line in file.getvalue().splitlines())

    def html(self) -> str:
        return render("reports/table.html", table=self)

    def __html__(self) -> str:
        """Makes Jinja insert the table as markup, without escaping it."""
        return self.html()


class ShownAsTable(ABC):
    """A result that prints as its table, and that a notebook shows as one."""

    @abstractmethod
    def table(self) -> Table: ...

    def __repr__(self) -> str:
        return self.table().text()

    def _repr_html_(self) -> str:
        return self.table().html()
