"""Reads a record's file, cleans its text, and quotes parts of it in error messages."""

import re
import sys
import unicodedata
from pathlib import Path

MAX_SIZE = 100_000_000
_PLAIN_FORMS = str.maketrans(
    "\u2018\u2019\u02bc\u00b4\u201c\u201d\u201e\u2010\u2011\u2012\u2013\u2014\u2212\u2028\u2029\x85",
    "''''\"\"\"------\n\n\n",
    "\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff",
)


def read_bytes(source: str | Path) -> bytes:
    """Reads a file, or standard input if `source` is "-"."""
    if str(source) == "-":
        content = sys.stdin.buffer.read(MAX_SIZE + 1)
    else:
        with open(source, "rb") as file:
            content = file.read(MAX_SIZE + 1)
    check_size(len(content))
    return content


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise ValueError(f"the input is larger than the limit of {MAX_SIZE // 10**6} MB")


def clean_text(text: str) -> str:
    """Gives the text Unix line ends, and drops the code fences that come with a paste."""
    check_size(len(text))
    if re.search(r"[\x00-\x08]", text):
        raise ValueError("the input is not text; save it as UTF-8, or a spreadsheet as .xlsx")
    text = re.sub(r"```[\w+]*", "", text.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.strip():
        raise ValueError("the input is empty")
    return text.lstrip("\ufeff")


def plain_characters(text: str) -> str:
    """Replaces a word processor's curly quotes, long dashes and wide digits with ASCII."""
    if text.isascii():
        return text
    # One character at a time: on a whole text, a long run of accents takes quadratic time.
    forms = {ord(letter): unicodedata.normalize("NFKC", letter) for letter in set(text)}
    return text.translate(forms | _PLAIN_FORMS)


def quoted(value: str) -> str:
    """Quotes part of the input for a message, cut short if it is long."""
    value = value.strip()
    return repr(value if len(value) <= 40 else value[:37] + "...")


def error_at(line: int, problem: str, *details: str) -> ValueError:
    """Returns an error whose message begins with its place. Line 0 stands for an unknown line."""
    place = ", ".join([f"line {line}", *details] if line else details)
    return ValueError(f"{place}: {problem}" if place else problem)
