"""Read a record in two steps: parse its container, then find the evenings in the values."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....interop.code.text import decode
from .cell_table import Table
from .cells import record_from_table
from .columns import split_episodes
from .headings import tables_in_rows
from .record import Choices, Record
from .rows import read_sheets, split_rows
from .scanner import scan
from .shapes import Part, parts_of, tables_in_parts
from .text import error_at, quoted, read_bytes, tidy
from .values import parse_json, parse_python, refuse_if_changed
from .vocabulary import count_marks

_NO_CHOICES = Choices()
_VALUE = r"""["']?\b(?:[01](?:\.0*+)?|true|false|yes|no|[tfynx])(?!\w)["']?"""
# Whichever comes first tells code from a table, whose notes may hold anything.
_FIRST_SIGN = re.compile(
    rf"""
      ^[ ]*+(?:\#|//|%).*  # A comment is neither.
    | (?P<code> (?:\A\s*+|=\s*+[\w.(]{{,40}}+)(?:[\[{{]|"{{3}}|'{{3}})  # crowds = [
              | [\[{{(]\s*+[\w.]*+(?:[\[{{(]|"{{3}})  # [[
              | [\[{{(]\s*+{_VALUE}[,;\s]++{_VALUE}[,;\s] )  # [0, 1,
    | (?P<table> {_VALUE}[,;|\t ]++{_VALUE}[ ]*+(?:[,;|\t\n]|{_VALUE})  # 0,1,
               | [,;|\t][ "]*+(?:fight|brawl|outcome)[\w?]*+[ "]*+(?:[,;|\t]|$) )  # ,fight
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def read_record(source: str | Path, choices: Choices = _NO_CHOICES) -> Record:
    """Read the record in a file, or on standard input if `source` is "-".

    Raises ValueError for bad content, and OSError if the file cannot be read.
    """
    content = read_bytes(source)
    if not content.startswith(b"PK\3\4"):
        return parse_record(decode(content), choices)
    sheets, tables = read_sheets(content), []
    for title, rows in sheets.items():
        try:
            tables += [replace(table, name=title) for table in tables_in_rows(rows)]
        except ValueError as fault:
            # Other sheets may hold a summary or instructions.
            if len(sheets) == 1 or any(count_marks(row.cells) > 2 for row in rows):
                raise ValueError(f"sheet {quoted(title)}: {fault}") from None
    return _chosen_record([*filter(Table.holds_evenings, tables)] or tables, choices)


def parse_record(text: str, choices: Choices = _NO_CHOICES) -> Record:
    """Parse one record, in any notation. Raises ValueError if it is malformed or ambiguous."""
    tables = _tables_in_text(text := tidy(text), choices.outcome)
    names = [table.name for table in tables]
    names += [column.name for table in tables for column in table.columns if not column.number]
    for name in dict.fromkeys(names):
        refuse_if_changed(name, text)
    return _chosen_record(tables, choices)


def _tables_in_text(text: str, outcome: str | None, look_in_strings: bool = True) -> list[Table]:
    """Read JSON, or else a table or code, whichever shows first. The other gets a second try."""
    document = parse_json(text)
    if not document and _first_sign(text) != "code":
        try:
            if tables := tables_in_rows(*split_rows(text)):
                return tables
        except ValueError:
            with suppress(ValueError):  # Prose above a matrix can look like a table's first row.
                if tables := tables_in_parts(_parts_in_code(text), outcome):
                    return tables
            raise
    parts = list(parts_of(document)) if document else _parts_in_code(text)
    tables = tables_in_parts(parts, outcome)
    if not tables and look_in_strings:  # Beside a record, a string is more likely a comment.
        tables = _tables_in_strings([part[1] for part in parts if isinstance(part, tuple)], outcome)
    if not tables and not document:
        with suppress(ValueError):  # A title in brackets makes a table look like code.
            tables += filter(Table.holds_evenings, tables_in_rows(*split_rows(text)))
    return tables


def _tables_in_strings(strings: list[str], outcome: str | None) -> list[Table]:
    tables, faults = list[Table](), []
    for string in filter(_first_sign, strings):
        try:
            tables += filter(Table.holds_evenings, _tables_in_text(string, outcome, False))
        except ValueError as fault:
            faults.append(f"in the text {quoted(string)}: {fault}")
    if faults and not tables:
        raise ValueError(faults[0])
    return tables


def _first_sign(text: str) -> str | None:
    return next((sign.lastgroup for sign in _FIRST_SIGN.finditer(text) if sign.lastgroup), None)


def _parts_in_code(text: str) -> list[Part]:
    if not (program := parse_python(text)):
        return list(parts_of(scan(text)))
    parts = list(parts_of(program))
    if not tables_in_parts(parts, None):
        with suppress(ValueError):  # A grader's `crowds [[1, 0]]` is Python only by accident.
            scanned = list(parts_of(scan(text)))
            return scanned if tables_in_parts(scanned, None) else parts
    return parts


def _chosen_record(tables: list[Table], choices: Choices) -> Record:
    tables = [episode for table in tables for episode in split_episodes(table, choices)]
    if not tables:
        raise ValueError(
            "found no evenings: there is no matrix of crowds such as [[1, 0], [1, 1]], "
            "and no table with a row of yeses and noes for each evening"
        )
    if choices.record is None and tables[1:]:
        names = dict.fromkeys(quoted(table.name) for table in tables[:10] if table.name)
        kind = "table" if tables[1].columns[-1].number else "matrix"
        fault = f"a second {kind} begins, so there are several records; choose one record"
        known = f" ({', '.join(names)})" * (len(names) > 1)
        raise error_at(tables[1].line, f"{fault} with --record, from 1 to {len(tables)}{known}")
    if choices.record is not None and not 1 <= choices.record <= len(tables):
        raise ValueError(f"--record must be from 1 to {len(tables)}, the number of records found")
    return record_from_table(tables[(choices.record or 1) - 1], choices)
