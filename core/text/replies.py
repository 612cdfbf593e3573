"""Finds the move in a language model's reply."""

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
    """Returns text without case or decoration. The bracket of a formula like E[take] is undone."""

    def unbracket(match: re.Match[str]) -> str:
        # Scripts without letter case, such as Chinese, put no space before a choice.
        has_case = match[1].isupper() or match[1].islower()
        return f"{match[1]}{match[2]}(" if has_case else match[0]

    return _DECORATION.sub("", _AFTER_A_LETTER.sub(unbracket, text)).casefold()


def choice_in(reply: str, choices: Sequence[str]) -> int | None:
    """Returns the index of the choice that a reply gives as its answer, or None if it is invalid.

    Only what follows the last `</think>` is read, and a block that was never closed is invalid.
    The last [bracket] or \\boxed{box} that holds a choice or a letter decides, so a final answer
    that is no choice does not fall back to an earlier one.
    """
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, not {reply!r}")
    answer = _THINKING_ENDS.split(reply)[-1]
    if _THINKING_STARTS.search(answer):
        return None
    text, mentions = _plain(_BOX.sub(r" [\1]", answer)), []
    for index, choice in enumerate(map(_plain, choices)):
        for bracket in f"[{choice}]", f"[{choice}.]":
            if (start := text.rfind(bracket)) >= 0:
                mentions.append((start + len(bracket), len(bracket), index))
    if not mentions:
        return None
    end, _, index = max(mentions)
    later_brackets = "".join(_BRACKET.findall(text, end))
    return None if any(map(str.isalpha, later_brackets)) else index


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """Returns the names, with numbers in front if a reply could not tell them all apart."""
    if len({*map(_plain, names)} - {""}) == len(names):
        return tuple(names)
    return tuple(f"{number}: {name}" for number, name in enumerate(names, 1))
