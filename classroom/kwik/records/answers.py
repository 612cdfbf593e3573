"""Read someone's answers, written as numbers, as digits or as words."""

import re
from pathlib import Path

from ....interop.code.text import decode
from .scanner import COMMENT
from .text import error_at, plain, quoted, read_bytes, tidy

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
_LABEL = re.compile(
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
    """Read the answers in a file, or on standard input if `source` is "-".

    Raises ValueError for bad content, and OSError if the file cannot be read.
    """
    return parse_answers(decode(read_bytes(source)))


def parse_answers(text: str) -> list[int]:
    """Parse answers into 1 (fight), 0 (no fight) and -1 (I don't know).

    They may be numbers (`0, -1, 1`), digits (`021`) or words (`NO FIGHT, I DON'T KNOW, FIGHT`).
    Raises ValueError, naming the place, for anything else or a mixture.
    """
    text = _NOT_ANSWERS.sub(lambda found: " " + "\n" * found[0].count("\n"), plain(tidy(text)))
    label = _LABEL.match(text)
    tokens = [t for t in _TOKEN.finditer(text, label.end() if label else 0) if t.lastgroup]
    if not tokens:
        raise ValueError("found no answers")
    answers: list[int] = []
    styles = set(_STYLES)
    for token in tokens:
        symbols = _symbols(token)
        styles = {style for style in styles if _STYLES[style].issuperset(symbols)}
        if fault := _fault(token, tokens, is_mixed=not styles):
            line = text.count("\n", 0, token.start()) + 1
            raise error_at(line, fault, f"evening {len(answers) + 1}")
        answers.extend(_ANSWERS[symbol] for symbol in symbols)
    return answers


def _symbols(token: re.Match[str]) -> list[str]:
    if token["digits"]:
        return list(token["digits"])
    return [token["number"] or token.lastgroup or ""]


def _fault(token: re.Match[str], tokens: list[re.Match[str]], is_mixed: bool) -> str | None:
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
    run, first_run = len(token["digits"] or "-"), len(tokens[0]["digits"] or "-")
    if run > first_run or (run < first_run and (token is not tokens[-1] or not token["digits"])):
        odd_one = token if run > first_run else tokens[0]
        return f"{quoted(odd_one[0])} runs several answers together, unlike its neighbours"
    return None
