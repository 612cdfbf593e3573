"""Split the text of a table into rows of cells."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from statistics import mode

from .vocabulary import count_truths, truth

_DELIMITERS = "\t;|, "
SAMPLE_LINES = 100
_BLOCK_COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.DOTALL)
# A spreadsheet's #N/A, #DIV/0! or ##### is a value, and a column may be headed "#".
_COMMENT_MARK = re.compile(r"\s*+(?://|%|(?!#N/A|#[A-Z/0]++[!?]|#++[,;|\t])#)[#/% ]*+")
_RULE = re.compile(r"[\s|+:]*+[-=_]{3}[-=_|+:\s]*+")


@dataclass
class Row:
    line: int
    cells: list[str]
    is_comment: bool

    @cached_property
    def width(self) -> int:
        """The number of cells, less the empty ones that spreadsheets pad a row with."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def split_rows(text: str) -> tuple[list[Row], str]:
    """The rows that hold anything, and the delimiter between their cells."""
    text = _BLOCK_COMMENT.sub(_line_ends, text)
    lines = {
        number: line
        for number, line in enumerate(text.split("\n"), start=1)
        if line.strip() and not _RULE.fullmatch(line)
    }
    delimiter = _delimiter(lines)
    rows = []
    for number, line in lines.items():
        mark = _COMMENT_MARK.match(line)
        content = line[mark.end() :] if mark else _without_end_comment(line)
        rows.append(Row(number, _cells(number, content, delimiter), is_comment=bool(mark)))
    return [row for row in rows if row.width], delimiter


def _line_ends(comment: re.Match[str]) -> str:
    """What is left of a block comment. One that never closes must not swallow the evenings."""
    return "\n" * comment[0].count("\n") if comment[1] else comment[0]


def _delimiter(lines: dict[int, str]) -> str:
    """The delimiter that parts yeses and noes on most lines. Titles mislead `csv.Sniffer`."""
    votes = []
    for number, line in lines.items():
        if _COMMENT_MARK.match(line):
            continue
        for delimiter in _DELIMITERS:
            if count_truths(_cells(number, _without_end_comment(line), delimiter)) > 1:
                votes.append(delimiter)
                break
        if len(votes) == SAMPLE_LINES:
            break
    return mode(votes) if votes else ","


def _without_end_comment(line: str) -> str:
    """Drop a comment that follows a value, but leave the name "Patron #1" whole."""
    before = line.partition("#")[0].partition("//")[0]
    if before == line:
        return line
    last_cell = re.split(f"[{_DELIMITERS}]", before.rstrip())[-1]
    return line if truth(last_cell) is None else before


def _cells(number: int, line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    elif delimiter not in line:
        return [line.strip()]
    # Line by line, so that a stray quote cannot swallow the evenings after it.
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}") from None
    return list(map(str.strip, cells))
