"""Finds the move in a reply."""

import re
from collections.abc import Sequence

_THINKING_STARTS = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_THINKING_ENDS = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
# Spaces, quotes, Markdown and LaTeX's wrappers do not change what a reply names.
_DECORATION = re.compile(r"\\(?:text\w*|math\w+|[,;:!])?|[\s{}~*`\"'\u2018\u2019\u201c\u201d]")
_BOX = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")  # Three braces deep.
_AFTER_A_LETTER = re.compile(r"([^\W\d_])(\}?)\[")
_BRACKET = re.compile(r"\[([^\[\]]*)\]")


def _plain(text: str) -> str:
    """The text without decoration, and with no opening bracket in a formula such as E[take]."""

    def unbracket(found: re.Match[str]) -> str:
        # Scripts without letter case, such as Chinese, put no space before a choice.
        has_case = found[1].isupper() or found[1].islower()
        return f"{found[1]}{found[2]}(" if has_case else found[0]

    return _DECORATION.sub("", _AFTER_A_LETTER.sub(unbracket, text)).casefold()


def choice_in(reply: str, choices: Sequence[str]) -> int | None:
    """The index of the choice that a reply gives as its answer, or None if it is invalid.

    Only what follows the last `</think>` is read, and a block that was never closed is invalid.
    The last [bracket] or \\boxed{box} that holds a choice or a letter decides, so a final answer
    that is no choice does not fall back to an earlier one.
    """
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, not {reply!r}")
    answer = _THINKING_ENDS.split(reply)[-1]
    if _THINKING_STARTS.search(answer):
        return None
    text, named = _plain(_BOX.sub(r" [\1]", answer)), []
    for index, choice in enumerate(map(_plain, choices)):
        for bracket in f"[{choice}]", f"[{choice}.]":
            if (start := text.rfind(bracket)) >= 0:
                named.append((start + len(bracket), len(bracket), index))
    if not named:
        return None
    end, _, index = max(named)
    later_brackets = "".join(_BRACKET.findall(text, end))
    return None if any(map(str.isalpha, later_brackets)) else index


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """The same names, numbered if a reply could not tell them all apart."""
    if len({*map(_plain, names)} - {""}) == len(names):
        return tuple(names)
    return tuple(f"{number}: {name}" for number, name in enumerate(names, 1))
