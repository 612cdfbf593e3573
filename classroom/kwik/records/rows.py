"""Splits delimited text, or the sheets of a workbook, into rows of cells."""

import csv
import io
import re
import warnings
from collections import Counter

from .cell_table import Row
from .text import check_size, error_at, plain_characters
from .vocabulary import NOTE, count_yes_no, is_named, outcome_indices

MAX_CELLS = 5_000_000
_MOST_LINES_IN_A_CELL = 200
_DELIMITERS = "\t;|,\uff0c\uff1b "
# A spreadsheet's #N/A, #DIV/0! or ##### is a value, and a column may be headed "#".
_COMMENT = re.compile(r"\s*+(?://|%|(?!#N/A|#[A-Z/0]++[!?]|#++[,;|\t])#)[#/% ]*+")
_END_COMMENT = re.compile(  # Its groups are the text before the comment, and its last word.
    r"""(?=.*[#/])((?:[^"#/]|"\w*+")*?(?<![\w.])"?([\w.]++)"?\s*+)(?:#|//|/\*)"""
)
_BLOCK_COMMENT = re.compile(r"^ */\*.{0,9999}?\*/ *(?=$|#|//)", re.MULTILINE | re.DOTALL)
_HORIZONTAL_RULE = re.compile(r"[\s|+:]*+[-=_]{3}[-=_|+:\s]*+")  # Such as |---|---|.


def split_rows(text: str) -> tuple[list[Row], str]:
    """Splits CSV-like text into rows, and returns them with the delimiter that it detected.

    A comment line is kept as a row with `is_comment` set. Block comments are dropped.
    """
    text = _BLOCK_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text)
    lines, delimiter = text.split("\n"), _delimiter(text)
    rows, number, notes_header = [], 0, list[str]()  # The header, if it has a notes column.
    while number < len(lines):
        line, number = lines[number], number + 1
        following = lines[number : number + _MOST_LINES_IN_A_CELL] if line.count('"') % 2 else []
        cells, extra_lines = _cells(line, following, delimiter, number)
        # A note may contain # or //, so these start no comment in a row that fills every column.
        is_full_row = len(cells) == len(notes_header) > 2
        comment = None if is_full_row and is_named(notes_header[0], NOTE) else _COMMENT.match(line)
        if _HORIZONTAL_RULE.fullmatch(line) or not line.strip(" "):
            continue
        if comment:
            cells, extra_lines = _cells(line[comment.end() :], [], delimiter, number)
        elif not is_full_row and line.startswith("/*"):
            raise error_at(number, "'/*' is never closed")
        elif not is_full_row and (end := _END_COMMENT.match(line)) and count_yes_no([end[2]]):
            cells, extra_lines = _cells(end[1], [], delimiter, number)
        elif number < 20 and len(notes_header) <= 2 and outcome_indices(cells):
            notes_header = cells if any(is_named(cell, NOTE) for cell in cells) else notes_header
        rows.append(Row(number, [plain_characters(cell).strip() for cell in cells], bool(comment)))
        number += extra_lines
    return rows, delimiter


def _delimiter(text: str) -> str:
    """Returns the delimiter that yields the most yes/no cells. Titles mislead `csv.Sniffer`."""
    sample = re.sub('"[^"]*"', lambda cell: "1" * count_yes_no([cell[0][1:-1]]), text[:50_000])
    votes = Counter({",": 0})
    for line in re.sub(r"(?:^|\s)(?:# |//|%).*", "", sample).split("\n")[:200]:
        counts = {char: count_yes_no(line.split(char)) for char in _DELIMITERS if char in line}
        preferred = [char for char in counts if counts[char] > 1 and char != " "]
        if any(counts.values()):
            best = max(preferred or counts, key=counts.__getitem__)
            # A lone yes/no cell counts for little, as it may be the 1 of a title like "Problem 1".
            votes[best] += 1 + 1000 * (counts[best] - 1)
    return votes.most_common()[0][0]


def _cells(line: str, following: list[str], delimiter: str, number: int) -> tuple[list[str], int]:
    """Returns a row's cells, and how many of the following lines its quoted cells take up."""
    if delimiter == "|" and line.startswith("|"):
        return re.split(r"(?<!\\)\|", line)[1:], 0  # Markdown has no quoting.
    line = " ".join(line.split()) if delimiter == " " else line
    lines = [f"{text}\n" for text in (line, *following)]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(following))
    try:
        cells = next(reader, [])
    except csv.Error as error:
        if not following:
            raise error_at(number, str(error)) from None
        return _cells(line, [], delimiter, number)  # A stray quote must not swallow later rows.
    if reader.line_num > 1 and all(text.endswith(f'{delimiter}"\n') for text in lines[:2]):
        return _cells(line, [], delimiter, number)  # These quotes are ditto marks.
    return cells, reader.line_num - 1


def read_sheets(content: bytes) -> dict[str, list[Row]]:
    """Reads the rows of each sheet in an .xlsx file. A formula gives the value saved with it."""
    import zipfile

    import openpyxl

    sheets, count = {}, 0
    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and charts.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # The size that a sheet states is often wrong.
                rows, widest = [], 1
                for line, values in enumerate(sheet.values, start=1):
                    widest = max(widest, len(values))
                    if count + line * widest > MAX_CELLS:
                        raise ValueError(f"it has more than the limit of {MAX_CELLS:,} cells")
                    texts = ("" if value is None else str(value) for value in values)
                    rows.append([plain_characters(text).strip() for text in texts])
                count += len(rows) * widest
                padded = [cells + [""] * (widest - len(cells)) for cells in rows]
                sheets[sheet.title] = [Row(line, cells) for line, cells in enumerate(padded, 1)]
    except Exception as error:  # A damaged workbook raises errors of many types.
        raise ValueError(f"the input cannot be read as an .xlsx workbook: {error}") from None
    return sheets
