"""Reads a record in two steps: it parses the file's format, then finds the evenings in it."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....interop.code.text import decode
from .cell_table import CellTable
from .cells import record_from_table
from .columns import split_episodes
from .headings import tables_in_rows
from .record import Choices, Record
from .rows import read_sheets, split_rows
from .scanner import scan
from .shapes import Part, parts_of, tables_in_parts
from .text import clean_text, error_at, quoted, read_bytes
from .values import parse_json, parse_python, refuse_if_changed
from .vocabulary import count_yes_no

_NO_CHOICES = Choices()
_VALUE = r"""["']?\b(?:[01](?:\.0*+)?|true|false|yes|no|[tfynx])(?!\w)["']?"""
# Whichever comes first tells code from a table, whose notes may hold anything.
_CODE_OR_TABLE = re.compile(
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
    """Reads the record in a file, or on standard input if `source` is "-".

    Raises `ValueError` for bad content, and `OSError` if the file cannot be read.
    """
    content = read_bytes(source)
    if not content.startswith(b"PK\3\4"):  # An .xlsx file is a zip, which begins so.
        return parse_record(decode(content), choices)
    sheets, tables = read_sheets(content), []
    for title, rows in sheets.items():
        try:
            tables += [replace(table, name=title) for table in tables_in_rows(rows)]
        except ValueError as problem:
            # Other sheets may hold a summary or instructions.
            if len(sheets) == 1 or any(count_yes_no(row.cells) > 2 for row in rows):
                raise ValueError(f"sheet {quoted(title)}: {problem}") from None
    return _chosen_record([*filter(CellTable.holds_evenings, tables)] or tables, choices)


def parse_record(text: str, choices: Choices = _NO_CHOICES) -> Record:
    """Parses one record, in any format. Raises ValueError if it is malformed or ambiguous."""
    tables = _tables_in_text(text := clean_text(text), choices.outcome)
    names = [table.name for table in tables]
    names += [col.name for table in tables for col in table.columns if col.is_separate_list]
    for name in dict.fromkeys(names):
        refuse_if_changed(name, text)
    return _chosen_record(tables, choices)


def _tables_in_text(text: str, outcome: str | None, in_strings: bool = True) -> list[CellTable]:
    """Parses JSON, or else a table or code: first what the text looks like, and then the other."""
    document = parse_json(text)
    if not document and _looks_like(text) != "code":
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
    if not tables and in_strings:  # Beside a record, a string is more likely a comment.
        tables = _tables_in_strings([part[1] for part in parts if isinstance(part, tuple)], outcome)
    if not tables and not document:
        with suppress(ValueError):  # A title in brackets makes a table look like code.
            tables += filter(CellTable.holds_evenings, tables_in_rows(*split_rows(text)))
    return tables


def _tables_in_strings(strings: list[str], outcome: str | None) -> list[CellTable]:
    """Finds the records inside a program's strings, as in `read_csv(StringIO("..."))`."""
    tables, problems = list[CellTable](), []
    for string in filter(_looks_like, strings):
        try:
            tables += filter(CellTable.holds_evenings, _tables_in_text(string, outcome, False))
        except ValueError as problem:
            problems.append(f"in the text {quoted(string)}: {problem}")
    if problems and not tables:
        raise ValueError(problems[0])
    return tables


def _looks_like(text: str) -> str | None:
    """Returns "code" or "table", whichever the text shows a sign of first, or else None."""
    return next(filter(None, (match.lastgroup for match in _CODE_OR_TABLE.finditer(text))), None)


def _parts_in_code(text: str) -> list[Part]:
    """Parses code as Python, or with the bracket scanner if that fails or finds no table."""
    if not (program := parse_python(text)):
        return list(parts_of(scan(text)))
    parts = list(parts_of(program))
    if not tables_in_parts(parts, None):
        with suppress(ValueError):  # A grader's `crowds [[1, 0]]` is Python only by accident.
            scanned = list(parts_of(scan(text)))
            return scanned if tables_in_parts(scanned, None) else parts
    return parts


def _chosen_record(tables: list[CellTable], choices: Choices) -> Record:
    """Converts the only table, or the one that `--record` picks."""
    tables = [episode for table in tables for episode in split_episodes(table, choices)]
    if not tables:
        raise ValueError(
            "found no evenings: there is no matrix of crowds such as [[1, 0], [1, 1]], "
            "and no table with a row of yeses and noes for each evening"
        )
    if choices.record is None and len(tables) > 1:
        names = dict.fromkeys(quoted(table.name) for table in tables[:10] if table.name)
        kind = "matrix" if tables[1].columns[-1].is_separate_list else "table"
        problem = f"a second {kind} begins, so there are several records; choose one record"
        known = f" ({', '.join(names)})" if len(names) > 1 else ""
        raise error_at(tables[1].line, f"{problem} with --record, from 1 to {len(tables)}{known}")
    if choices.record is not None and not 1 <= choices.record <= len(tables):
        raise ValueError(f"--record must be from 1 to {len(tables)}, the number of records found")
    return record_from_table(tables[(choices.record or 1) - 1], choices)
