"""Turn a file, however it was saved, into plain text with Unix line ends."""

import codecs
import re
import sys
import unicodedata
from pathlib import Path

MAX_SIZE = 100_000_000

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_ENCODING_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_PLAIN_FORMS = {
    "[\u2018\u2019\u02bc\u00b4]": "'",
    "[\u201c\u201d\u201e]": '"',
    "[\u2010-\u2014\u2212]": "-",
    "[\u200b-\u200f\u2060\ufeff]": "",
    "[\u2028\u2029\x85]": "\n",
}
_MARKDOWN_FENCE = re.compile(r"```[\w+]*")


def read_text(source: str | Path) -> str:
    """Read and decode a file, or standard input if `source` is "-"."""
    if str(source) == "-":
        content = sys.stdin.buffer.read(MAX_SIZE + 1)
    else:
        with open(source, "rb") as file:
            content = file.read(MAX_SIZE + 1)
    _check_size(len(content))
    return _decoded(content)


def normalized(text: str) -> str:
    """Undo what editors and word processors do to text, keeping each line's number."""
    _check_size(len(text))
    if "\0" in text:
        raise ValueError("the input is not text; save a spreadsheet as CSV first")
    if not text.isascii():
        for fancy, plain in _PLAIN_FORMS.items():
            text = re.sub(fancy, plain, text)
        # One character at a time: on a whole text, a long run of accents takes quadratic time.
        text = text.translate({ord(c): unicodedata.normalize("NFKC", c) for c in set(text)})
    text = _MARKDOWN_FENCE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.strip():
        raise ValueError("the input is empty")
    return text


def line_at(text: str, offset: int) -> int:
    """The number of the line that holds `text[offset]`."""
    return text.count("\n", 0, offset) + 1


def quoted(value: str) -> str:
    """Quote part of the input for a message, cut short if it is long."""
    value = value.strip()
    return repr(value if len(value) <= 40 else value[:37] + "...")


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise ValueError(f"the input is larger than the limit of {MAX_SIZE // 10**6} MB")


def _decoded(content: bytes) -> str:
    # Undecodable bytes are harmless in a title, and in a value they get that value refused.
    for mark, encoding in _ENCODING_MARKS.items():
        if content.startswith(mark):
            return content.decode(encoding, errors="replace")
    # In UTF-16 without a mark, every other byte of ASCII text is zero.
    start = content[:1000]
    for encoding, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if 2 * high_bytes.count(0) > len(high_bytes):
            return content.decode(encoding, errors="replace")
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")
