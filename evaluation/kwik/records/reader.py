"""Read a record by its structure: a matrix and a vector in brackets, or else a table."""

from pathlib import Path

from .arrays import holds_arrays, record_from_arrays
from .brackets import bracket_groups, check_opening_depth, without_comments
from .record import Record
from .shapes import find_shapes
from .tables import record_from_table
from .text import normalized, read_text


def read_record(source: str | Path) -> Record:
    """Read the record in a file, or on standard input if `source` is "-".

    Raises ValueError for bad content, and OSError if the file cannot be read.
    """
    return parse_record(read_text(source))


def parse_record(text: str) -> Record:
    """Parse one record, in any notation. The text is never executed.

    Raises ValueError, naming the cause and the place, if it is malformed or ambiguous.
    """
    text = normalized(text)
    check_opening_depth(text)
    code = without_comments(text)
    shapes = list(find_shapes(bracket_groups(code)))
    if holds_arrays(shapes):
        return record_from_arrays(code, shapes)
    return record_from_table(text)
