"""Writes results as JSON and CSV."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from ..agents.files import write_text

FORMAT_VERSION = 1  # Of every exported table, as its `format` field or column.
# These come last, so that every column of an earlier version keeps its place.
_NEWER_COLUMNS = "gamma", "decision_regret", "decision_low", "decision_high", "note"
_NEWEST_COLUMNS = "games_checked", "steps_checked"
ExportRow = Mapping[str, Any]


def to_json(data: Any) -> str:
    return json.dumps(_finite(data), indent=2, allow_nan=False, default=repr)


def _finite(data: Any) -> Any:
    """Returns the data with None for each infinity or NaN, which JSON cannot hold."""
    if isinstance(data, Mapping):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def versioned(row: ExportRow) -> dict[str, Any]:
    """Returns the row with its `format` field."""
    return {**row, "format": FORMAT_VERSION}


def write_csv(
    path: str | PathLike[str], rows: Sequence[ExportRow], last: Sequence[str] = ()
) -> None:
    """Writes the rows, with the columns that are named in `last` after all others.

    Each of a row's `stats` gets a column, and other nested values are written as JSON.
    """
    flat = [
        {
            name: _cell(value)
            for name, value in versioned({**row, **row.get("stats", {})}).items()
            if name != "stats"
        }
        for row in rows
    ]
    text = io.StringIO()
    columns = dict.fromkeys(name for row in flat for name in row)
    in_order = sorted(columns, key=lambda name: (name in _NEWEST_COLUMNS, name in _NEWER_COLUMNS))
    in_order = [name for name in in_order if name not in last] + [*last]
    writer = csv.DictWriter(text, in_order, lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    write_text(path, text.getvalue())


def _cell(value: Any) -> Any:
    """Formats a value. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, dict | list):
        return json.dumps(value, default=repr, ensure_ascii=False)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
