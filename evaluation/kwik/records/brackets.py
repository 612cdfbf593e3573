"""The nesting of brackets in a text, whatever language it is written in."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from .text import line_at

MAX_DEPTH = 32

_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_BRACKET = re.compile(r"[\[\]{}()]")
_STRETCH = re.compile(
    r"""
      (?P<plain> (?: [^\#/%"']++ | "[\w.]++" | '[\w.]++' )++ )  # The bulk, in one match.
    | (?P<comment> (?:\#|//|%).* | /\*(?s:.*?)\*/ | "{3}(?s:.*?)"{3} | '{3}(?s:.*?)'{3} )
    | (?P<unclosed> /\* )
    | (?<!\\)"(?:[^"\\\n]|\\.)*+"
    | (?<!\w)'[^'\n]*+'
    """,
    re.VERBOSE,
)
# The brackets of `boolean[][]`, `new int[14][4]` and `row[0]` hold no data.
_SUBSCRIPTS = re.compile(r"\[(?<=\w\[)\w*+\](?:\[\w*+\])*+|\[\] ?\[\]")


@dataclass
class Group:
    """A pair of brackets at `text[start]` and `text[end]`, and the pairs directly inside."""

    text: str = field(repr=False)
    start: int
    end: int = -1
    children: list["Group"] = field(default_factory=list)

    @property
    def line(self) -> int:
        return line_at(self.text, self.start)

    @property
    def opener(self) -> str:
        return self.text[self.start]

    @property
    def gaps(self) -> list[str]:
        """The text inside the brackets that lies before, between and after the children."""
        starts = [self.start, *(child.end for child in self.children)]
        ends = [*(child.start for child in self.children), self.end]
        return [self.text[start + 1 : end] for start, end in zip(starts, ends, strict=True)]

    @cached_property
    def cells(self) -> list[str]:
        """The items of a flat list. NumPy prints them with only spaces in between."""
        inside = self.text[self.start + 1 : self.end].strip()
        for separator in ",;":
            if separator in inside:
                return inside.removesuffix(separator).split(separator)
        return inside.split()

    def line_of_cell(self, index: int) -> int:
        offset = self.start + 1
        for cell in self.cells[:index]:
            offset = self.text.index(cell, offset) + len(cell)
        return line_at(self.text, self.text.index(self.cells[index].strip(), offset))


def check_opening_depth(text: str) -> None:
    """Refuse a flood of opening brackets without going through all of a huge text."""
    start = text[:100_000]
    if sum(start.count(opener) - start.count(closer) for opener, closer in _CLOSERS.items()) > 1000:
        raise ValueError(f"the input opens with brackets nested more than {MAX_DEPTH} deep")


def without_comments(text: str) -> str:
    """Drop comments, and brackets that cannot hold data, keeping each line's number."""

    def cleaned(match: re.Match[str]) -> str:
        if match["plain"]:
            return match[0]
        if match["unclosed"]:
            raise ValueError(f"line {line_at(text, match.start())}: '/*' is never closed")
        if match["comment"]:
            return " " + "\n" * match[0].count("\n")
        return _BRACKET.sub(" ", match[0])  # Within a string.

    return _SUBSCRIPTS.sub("", _STRETCH.sub(cleaned, text))


def bracket_groups(text: str) -> list[Group]:
    """The outermost groups. A lone parenthesis is taken for prose, as in "1) Problem"."""
    root = Group(text, start=-1)
    stack = [root]
    for match in _BRACKET.finditer(text):
        bracket, offset = match[0], match.start()
        if bracket in _CLOSERS:
            if len(stack) > MAX_DEPTH:
                raise ValueError(
                    f"line {line_at(text, offset)}: brackets are nested more than {MAX_DEPTH} deep"
                )
            stack.append(Group(text, offset))
        elif len(stack) > 1:
            group = stack.pop()
            if bracket != _CLOSERS[group.opener]:
                raise ValueError(
                    f"line {line_at(text, offset)}: {bracket!r} does not match "
                    f"the {group.opener!r} on line {group.line}"
                )
            group.end = offset
            stack[-1].children.append(group)
        elif bracket != ")":
            raise ValueError(f"line {line_at(text, offset)}: {bracket!r} closes nothing")
    for group in reversed(stack[1:]):
        if group.opener != "(":
            raise ValueError(f"line {group.line}: {group.opener!r} is never closed")
    return [child for group in stack for child in group.children]
