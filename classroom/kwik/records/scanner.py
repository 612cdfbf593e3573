"""Scans the formats that no library parses: Java, and the lists that graders and NumPy print."""

import re
from collections.abc import Iterator

from .cell_table import Group
from .text import error_at, plain_characters

MAX_DEPTH = 32
COMMENT = r"(?:\#|//|%).*|/\*(?s:.*?)(?:\*/|\Z)"
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_TOKEN = re.compile(
    rf"""
      (?<=\w)\[["']\w++["']\]  # The key in `data["fights"] =` is part of a name.
    | (?P<skipped> {COMMENT} | (?<=\w)(?:\[\w*+\])++ | \[\]\ ?\[\] )  # As in `new int[14][4]`.
    | (?P<string> (?s:"{{3}}.*?"{{3}}|'{{3}}.*?'{{3}})
                | (?<!\\)"(?:[^"\\\n]|\\.)*+" | (?<!\w)'[^'\n]*+' )
    | (?P<row> \[ [\w., ]*+ \] | \{{ [\w., ]*+ \}} )  # The bulk of a record, a row at a time.
    | (?P<sign> [\[{{(\]}})=:,;\n] )
    | \ ?np\.(?:u?int|float)\d++\([\d.]++\) | [\w. \t]++ | .
    """,
    re.VERBOSE,
)


def scan(text: str) -> Group:
    """Returns the text's brackets as nested groups, with the name before each `=` or `:`."""
    return _group(_tokens(plain_characters(text) + "\n"), "", 0, 0)


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """Yields (the words before it, the token, its line) for each punctuation sign or flat list."""
    words, line = "", 1
    for match in _TOKEN.finditer(text):
        kind, token = match.lastgroup, match[0]
        if kind in ("sign", "row"):
            yield words.strip(" \t\\"), token, line
            words = ""
        elif kind != "skipped":
            string = token.strip(token[0]) if kind else ""
            # A long string stands alone, as it may hold a record. A short one joins the words.
            words = string if len(string) > 5 else words[-200:] + (f" {string}" if kind else token)
        elif token.startswith("/*") and not token.endswith("*/"):
            raise error_at(line, "'/*' is never closed")
        line += token.count("\n")


def _group(tokens: Iterator[tuple[str, str, int]], opener: str, start: int, depth: int) -> Group:
    """Consumes tokens up to the bracket that closes `opener`, which is on the line `start`."""
    if depth > MAX_DEPTH:
        raise error_at(start, f"brackets are nested more than {MAX_DEPTH} deep")
    entries: list[tuple[str, str | Group, int]] = []  # The name, the value and the line.
    name, commas = "", 0
    for words, sign, line in tokens:
        is_call = sign[0] in _CLOSERS and words[:1].isalpha()  # As in `np.array(` or `new int{`.
        is_missing = sign == "," and commas == len(entries)
        if (words and not is_call and (name or sign not in "=:")) or is_missing:
            entries.append((name, words, line))
            name = ""
        commas += sign in ",;"
        if sign in "=:":
            name = words
        elif sign[0] in _CLOSERS:
            row = sign[1:-1].strip().replace(", ", ",")  # The token may be a whole flat list.
            cells = row.removesuffix(",").split(",") if "," in row else row.split()
            is_flat = len(sign) > 1
            inner = Group([*cells], line) if is_flat else _group(tokens, sign, line, depth + 1)
            entries.append((name, inner, line))
            name = ""
        elif sign == _CLOSERS.get(opener):
            break
        elif sign in "]})" and (opener or sign != ")"):  # Prose may hold "1) Problem".
            opened = f"the {opener!r} on line {start}" if opener else "any bracket"
            raise error_at(line, f"{sign!r} does not match {opened}")
    else:
        if opener in ("[", "{"):
            raise error_at(start, f"{opener!r} is never closed")
    is_list = opener and not any(name for name, _, _ in entries)
    if is_list and not commas:  # NumPy prints only spaces between values.
        entries = [
            ("", item, line)
            for _, value, line in entries
            for item in (value.split() if isinstance(value, str) else [value])
        ]
        is_list = opener != "(" or len(entries) > 1  # "Problem (1)" holds no list.
    names = [] if is_list else [name for name, _, _ in entries]
    group = Group([item for _, item, _ in entries], start, names, [line for _, _, line in entries])
    is_call = opener == "(" and len(group.groups) == 1 and not entries[0][0]
    return group.groups[0] if is_call and (len(entries) > 1 or not commas) else group
