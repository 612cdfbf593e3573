"""Reads bar brawl records, and answers to them, in the formats that people keep them in.

`reader.py` is the entry point. Delimited text and workbooks go through `rows.py` and `headings.py`,
and code and JSON through `values.py` or `scanner.py` and then `shapes.py`. Both ways give a
`CellTable`. `columns.py` decides what its columns are, and `cells.py` converts it to a `Record`.
"""

from .answers import parse_answers, read_answers
from .reader import parse_record, read_record
from .record import Choices, Record

__all__ = ["Choices", "Record", "parse_answers", "parse_record", "read_answers", "read_record"]
