"""Reads a student's answers to a record, written as numbers, as digits or as words."""

import re
from pathlib import Path

from ....interop.code.text import decode
from .scanner import COMMENT
from .text import clean_text, error_at, plain_characters, quoted, read_bytes

_ANSWERS = {"no_fight": 0, "fight": 1, "unknown": -1, "0": 0, "1": 1, "-1": -1, "2": -1}
_STYLES = {
    "words": {"no_fight", "fight", "unknown"},
    "numbers": {"0", "1", "-1"},
    "digits": {"0", "1", "2"},
}
# Comments, the brackets of `int[]`, and the bullets that come with a paste from a PDF.
_NOT_ANSWERS = re.compile(
    rf"{COMMENT}|(?<=\w)\[\w*+\]|[•◦▪■●○‣·\uf0a7\uf0b7]|\A\s*+[-*o] (?=[A-Za-z])"
)
_LABEL = re.compile(  # What may come before the first answer, such as `mine = np.array`.
    r"""
    [\s{"']*+
    (?: [a-z][\w "']*+[=:] | (?:answer|prediction|output)s?["']?(?=[ \t]*+\n) )?
    \s*+ (?: [a-z][\w.]*+(?=\(\s*+\[) | new\ \w++ )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = re.compile(
    r"""
      (?: (?P<no_fight> no[ \t_-]*+fight )
        | (?P<fight> fight )
        | (?P<unknown> (?:i[ \t_-]*+)? do(?:n\\?'?t|[ _]not) [ \t_-]*+know | idk )
        | (?P<number> [01](?=\.) | -1 ) (?:\.0*+)?+
        | (?P<digits> [012]++ )
      ) (?![^\s,;|"'\])}])
    | [,;][,; \t]*+(?=\n|\Z)  # A spreadsheet's padding is not a missing answer.
    | (?P<empty> [,;][ \t]*+[,;][,; \t]*+ )
    | dtype=[\w.]++
    | (?P<other> [^\s,;|"'\[\](){}]++ )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def read_answers(source: str | Path) -> list[int]:
    """Reads the answers in a file, or on standard input if `source` is "-"."""
    return parse_answers(decode(read_bytes(source)))


def parse_answers(text: str) -> list[int]:
    """Parses answers into 1 (fight), 0 (no fight) and -1 (I don't know).

    They may be numbers (`0, -1, 1`), digits (`021`) or words (`NO FIGHT, I DON'T KNOW, FIGHT`).
    Raises ValueError, naming the place, for anything else or a mixture.
    """
    text = plain_characters(clean_text(text))
    text = _NOT_ANSWERS.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
    label = _LABEL.match(text)
    matches = _TOKEN.finditer(text, label.end() if label else 0)
    tokens = [match for match in matches if match.lastgroup]
    if not tokens:
        raise ValueError("found no answers")
    answers: list[int] = []
    styles = set(_STYLES)
    for token in tokens:
        symbols = list(token["digits"] or [token["number"] or token.lastgroup or ""])
        styles = {style for style in styles if _STYLES[style].issuperset(symbols)}
        if problem := _problem_with(token, tokens, is_mixed=not styles):
            line = text.count("\n", 0, token.start()) + 1
            raise error_at(line, problem, f"evening {len(answers) + 1}")
        answers.extend(_ANSWERS[symbol] for symbol in symbols)
    return answers


def _problem_with(token: re.Match[str], tokens: list[re.Match[str]], is_mixed: bool) -> str | None:
    """Returns why a token is not a valid answer, or None if it is one."""
    if token["empty"]:
        return "the answer is missing"
    if token["other"]:
        return (
            f"{quoted(token[0])} is not an answer; write 0, 1 and -1, "
            "or 0, 1 and 2, or NO FIGHT, FIGHT and I DON'T KNOW"
        )
    if is_mixed:
        return f"{quoted(token[0])} is in another style than the answers before it"
    # Digits may be wrapped into runs of one length, but "0, 10, 1" has lost a comma.
    length, first_length = len(token["digits"] or "-"), len(tokens[0]["digits"] or "-")
    may_be_shorter = token is tokens[-1] and token["digits"]
    if length > first_length or (length < first_length and not may_be_shorter):
        longer = token if length > first_length else tokens[0]
        return f"{quoted(longer[0])} runs several answers together, unlike its neighbours"
    return None
