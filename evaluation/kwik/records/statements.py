"""Numbers that a file states about itself, such as `int numOfPatrons = 4;`."""

import re
from collections.abc import Iterator

from .text import line_at
from .vocabulary import words_of

_LONGEST_NAME = 60
# Not the start of a longer list or of a calculation.
_ASSIGNED_NUMBER = re.compile(
    r"""[=:]\s*+["']?(-?\d{1,18}+)(?:\.0*+)?+(?![\w.]|[ \t]*+(?:[-+*/^]|,[ \t]*+\d))"""
)
_PATRON_COUNT = re.compile(
    r"(?:^|(?:^| )(?:int|n|no|num|number|total)(?: of)? ?)patrons$|patrons? (?:count|num|number)$"
)
_BOUND = re.compile(
    r"(?:max|limit|allowed).*(?:dont ?know|idk|unknown)"
    r"|(?:dont ?know|idk).*(?:max|limit|allowed|budget)"
    r"|^(?:int |kwik )?bound$"
)


def name_before(text: str, offset: int) -> str:
    """The variable, key or label whose `=` or `:` comes last before `offset`."""
    nearby = text[max(0, offset - _LONGEST_NAME) : offset]
    pieces = re.split("[=:]", nearby)
    return re.split(r"[\n,;{(]", pieces[-2].rstrip())[-1].strip() if len(pieces) > 1 else ""


def check_patron_count(text: str, patrons: int) -> None:
    """Refuse a text that states a number of patrons other than the one it holds."""
    for offset, stated in _stated_numbers(text, _PATRON_COUNT):
        if stated != patrons:
            raise ValueError(
                f"line {line_at(text, offset)} states {stated} patrons, "
                f"but each evening lists {patrons}"
            )


def stated_bound(text: str) -> int | None:
    """The limit on "I don't know"s that the text states, if any."""
    bound = None
    for offset, stated in _stated_numbers(text, _BOUND):
        if stated < 0 or bound not in (None, stated):
            fault = "is negative" if stated < 0 else f"was already given as {bound}"
            raise ValueError(
                f'line {line_at(text, offset)}: the limit of {stated} "I don\'t know"s {fault}'
            )
        bound = stated
    return bound


def _stated_numbers(text: str, name: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    for match in _ASSIGNED_NUMBER.finditer(text):
        if name.search(" ".join(words_of(name_before(text, match.start() + 1)))):
            yield match.start(), int(match[1])
