"""Decide which of a table's columns are patrons, which is the outcome, and which are neither."""

import re
from dataclasses import dataclass
from itertools import pairwise

from .text import quoted
from .vocabulary import count_truths, outcome_indices, words_of

_EVENING_WORDS = {"evening", "night", "day", "date", "time", "timestamp", "weekday", "step"}
_INDEX_WORDS = {"index", "idx", "id", "row", "number", "no", "nr", "round", "unnamed"}
_RECORD_WORDS = {"episode", "record", "problem", "run", "game", "trial"}
_NOTE_WORDS = {"note", "notes", "remark", "remarks", "comment", "comments", "description"}
_PATRON_WORDS = {"patron", "person", "guest", "customer"}


@dataclass(frozen=True)
class Column:
    number: int
    name: str | None  # None in a table without a header.
    cells: tuple[str, ...]

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({quoted(self.name)})" if self.name else "")

    @property
    def words(self) -> list[str]:
        return words_of(self.name or "")

    def is_named(self, words: set[str]) -> bool:
        return not words.isdisjoint(self.words)

    @property
    def is_yes_or_no(self) -> bool:
        return 2 * count_truths(self.cells) > len(self.cells)

    @property
    def counts_up(self) -> bool:
        if not all(cell.isdecimal() and len(cell) < 19 for cell in self.cells):
            return False
        return all(earlier < later for earlier, later in pairwise(map(int, self.cells)))


def patrons_and_outcome(columns: list[Column], line: int) -> tuple[list[Column], Column]:
    """The outcome is the column named for it, else the last. The table starts on `line`."""
    columns = [column for column in columns if not _is_label(column, line)]
    if len(columns) < 2:
        raise ValueError(f"line {line}: a table needs columns for the patrons and for the fight")
    named = [columns[index] for index in outcome_indices([column.name or "" for column in columns])]
    if len(named) > 1:
        raise ValueError(f"line {line}: {named[0]} and {named[1]} could both be the outcome")
    outcome = named[0] if named else _unnamed_outcome(columns, line)
    # Free text to the right of the outcome is a note under any name.
    position = columns.index(outcome)
    after = [column for column in columns[position + 1 :] if not _is_prose(column)]
    return _in_own_order(columns[:position] + after), outcome


def _in_own_order(patrons: list[Column]) -> list[Column]:
    """Put patron1, patron2, ... in that order, so that their numbers are the file's own."""
    names = [re.fullmatch(r"(\D*+)(\d{1,9})", column.name or "") for column in patrons]
    numbers = [int(name[2]) for name in names if name]
    if len(numbers) < len(patrons) or len({name[1].lower() for name in names if name}) > 1:
        return patrons
    return [patrons[index] for index in sorted(range(len(patrons)), key=numbers.__getitem__)]


def _unnamed_outcome(columns: list[Column], line: int) -> Column:
    first, *others = columns
    if first.words == ["y"] and all(column.words == ["x"] for column in others):
        return first
    if columns[-1].is_named(_PATRON_WORDS):
        raise ValueError(
            f"line {line}: no column is named 'fight', and the last, {columns[-1]}, is a patron"
        )
    return columns[-1]


def _is_label(column: Column, line: int) -> bool:
    """Whether a column numbers, dates or annotates the evenings."""
    if column.is_named(_PATRON_WORDS):
        return False
    if not column.name and not any(column.cells):
        return True
    if outcome_indices([column.name or ""]):
        return column.is_named(_EVENING_WORDS | _NOTE_WORDS) and not column.is_yes_or_no
    if column.is_named(_RECORD_WORDS):
        if 1 < len(set(column.cells)) < len(column.cells):
            raise ValueError(f"line {line}: {column} divides the table into several records")
        return True
    if column.name == "#" or column.is_named(_EVENING_WORDS | _INDEX_WORDS | _NOTE_WORDS):
        if column.is_yes_or_no and not column.counts_up:
            raise ValueError(
                f"line {line}: {column} is named like a label but filled like a patron; "
                "remove it, or put 'patron' in its name"
            )
        return True
    return column.number == 1 and _tells_evenings_apart(column, line)


def _tells_evenings_apart(column: Column, line: int) -> bool:
    """Whether a first column holds row numbers or dates, going by its values."""
    if column.counts_up:
        # Up to two rows, 0 and 1 are also a patron's values. Pandas leaves its index unnamed.
        return len(column.cells) > 2 or column.name == ""
    if count_truths(column.cells) or len(set(column.cells)) < max(2, len(column.cells)):
        return False
    if outcome_indices(column.cells):
        raise ValueError(f"line {line}: each row must be an evening, but these rows are patrons")
    return True


def _is_prose(column: Column) -> bool:
    if count_truths(column.cells) or column.is_named(_PATRON_WORDS):
        return False
    return any(len(cell) > 1 and cell[0].isalpha() for cell in column.cells)
