"""Finds the move in a reply."""

import re
from collections.abc import Sequence

# Spaces, quotes, Markdown and LaTeX's wrappers do not change what a reply names.
_DECORATION = re.compile(r"\\(?:text\w*|math\w+|[,;:!])?|[\s{}~*`\"'\u2018\u2019\u201c\u201d]")
_BOX = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")  # Three braces deep.


def _plain(text: str) -> str:
    return _DECORATION.sub("", text).casefold()


def choice_in(reply: str, choices: Sequence[str]) -> int | None:
    """The index of the last choice that is given as [choice] or \\boxed{choice}, if any is."""
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, not {reply!r}")
    text, found = _plain(_BOX.sub(r"[\1]", reply)), []
    for index, choice in enumerate(map(_plain, choices)):
        for form in "[%s]", "[%s.]":
            if (start := text.rfind(marked := form % choice)) >= 0:
                found.append((start + len(marked), len(marked), index))
    return max(found)[-1] if found else None


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """The same names, numbered if a reply could not tell them all apart."""
    if len({*map(_plain, names)} - {""}) == len(names):
        return tuple(names)
    return tuple(f"{number}: {name}" for number, name in enumerate(names, 1))
