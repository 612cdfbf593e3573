"""A picture of a game as tiles between two lines of text, and helpers for wording."""

from enum import Enum
from typing import Any, NamedTuple

_LINE_WIDTH = 78


class Look(Enum):
    """How a tile is drawn: its colour, the colour of its text, and its brackets in a terminal."""

    PLAIN = "#8a5a2b", "#ffffff", "[]"
    FOCUS = "#1f63b5", "#ffffff", "<>"
    FADED = "#e2ded5", "#55524b", "  "
    GOOD = "#f2b705", "#221c00", "**"
    BAD = "#b3261e", "#ffffff", "!!"

    def __init__(self, fill: str, ink: str, brackets: str) -> None:
        self.fill, self.ink, self.brackets = fill, ink, brackets


class Tile(NamedTuple):
    label: str
    note: str
    look: Look
    badge: str = ""  # A word across its top, in a painted picture.


class Scene(NamedTuple):
    """One picture of a game. The fields after `caption` show only in a painted picture.

    Attributes:
        legend: What each colour means, where the tiles do not say.
        move: What the player does next, in a recording.
    """

    title: str
    tiles: list[Tile]
    caption: str
    legend: tuple[tuple[Look, str], ...] = ()
    move: str = ""

    def text(self) -> str:
        """Returns the picture as lines for a terminal."""
        words = [f"{tile.label} {tile.note}".strip() for tile in self.tiles]
        width = max(map(len, words), default=0)
        cells = [
            f"{tile.look.brackets[0]}{word:^{width}}{tile.look.brackets[1]}"
            for tile, word in zip(self.tiles, words, strict=True)
        ]
        per_line = max(1, _LINE_WIDTH // (width + 3))
        rows = [" ".join(cells[i : i + per_line]) for i in range(0, len(cells), per_line)]
        return "\n".join([self.title, *(row.rstrip() for row in rows), self.caption]) + "\n"


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 card" or "1,000 cards"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(noun: str, indices: Any, most: int = 8) -> str:
    """Returns indices in words, counted from 1: "door 2", "doors 1, 3 and 4" or "no door"."""
    numbers = [str(index + 1) for index in indices]
    if len(numbers) < 2:
        return f"{noun} {numbers[0]}" if numbers else f"no {noun}"
    if len(numbers) > most:
        numbers[most - 1 :] = [f"{len(numbers) - most + 1} more"]
    return f"{noun}s {', '.join(numbers[:-1])} and {numbers[-1]}"
