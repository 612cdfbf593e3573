"""Stories, which disguise a game by changing its words. Its rules and best moves stay the same."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from random import Random
from typing import NamedTuple

# These are men's names, since the rules call a host "he".
_NAMES = (
    "Ahmed", "Amos", "Anton", "Bruno", "Carlos", "Chen", "Dario", "Dmitri", "Elias", "Emeka",
    "Farid", "Felix", "Gustav", "Hamid", "Hugo", "Idris", "Ivan", "Jonas", "Kenji", "Kofi", "Lars",
    "Luca", "Marek", "Mateo", "Nikhil", "Noah", "Omar", "Oscar", "Pablo", "Pavel", "Rafael", "Ravi",
    "Samir", "Stefan", "Tariq", "Tomas", "Umar", "Viktor", "Wei", "Yusuf",
)  # fmt: skip
_PLACES = (
    "Accra", "Athens", "Austin", "Bergen", "Bogota", "Cairo", "Cork", "Dakar", "Delhi", "Denver",
    "Dundee", "Geneva", "Hanoi", "Izmir", "Kyoto", "Lagos", "Leeds", "Lima", "Lisbon", "Lyon",
    "Malmo", "Manila", "Nairobi", "Naples", "Oslo", "Ottawa", "Perth", "Porto", "Prague", "Quito",
    "Riga", "Seoul", "Seville", "Sofia", "Tunis", "Turin", "Utrecht", "Vienna", "Warsaw", "Zagreb",
)  # fmt: skip
_LABEL = re.compile(r"#(\d+)")
_ARTICLE = re.compile(r"\b([Aa])n? (?=(\w))")


@dataclass(frozen=True, eq=False)
class Story:
    """A disguise for a game. Its text may hold {name} and {place}, which a `Telling` fills in.

    Attributes:
        name: Such as "lockers".
        opening: A sentence that sets the scene.
        words: The replacement for each of the game's own words and phrases, in lower case.
        numbered: The game's word for the things whose numbers are only labels, such as "door".
    """

    name: str
    opening: str = ""
    words: Mapping[str, str] = field(default_factory=dict)
    numbered: str | None = None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches any of the words that the story replaces."""
        longest_first = sorted(self.words, key=len, reverse=True)
        return re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b", re.IGNORECASE)


CLASSIC = Story("classic")


@lru_cache(maxsize=20_000)
def _retold(story: Story, text: str) -> str:
    """Returns the text in the story's words, with a # before each number that is a label."""

    def replacement(match: re.Match[str]) -> str:
        word = story.words[match[0].lower()]
        return word[0].upper() + word[1:] if match[0][0].isupper() else word

    if story.numbered:
        text = re.sub(rf"\b({story.numbered}) (?=\d)", r"\1 #", text, flags=re.IGNORECASE)
    text = story.pattern.sub(replacement, text)
    return _ARTICLE.sub(lambda match: match[1] + ("n " if match[2] in "aeiou" else " "), text)


class Telling(NamedTuple):
    """A story with its name, place and labels chosen.

    Door or patron k gets the label `first_label + label_step * (k - 1)`. That keeps their order,
    since a rule may speak of the lowest.
    """

    story: Story = CLASSIC
    name: str = ""
    place: str = ""
    first_label: int = 1
    label_step: int = 1

    @classmethod
    def drawn(cls, story: Story, random: Random) -> "Telling":
        names = random.choice(_NAMES), random.choice(_PLACES)
        return cls(story, *names, random.randint(1, 60), random.randint(1, 12))

    @property
    def opening(self) -> str:
        return self._with_names(self.story.opening)

    def retell(self, text: str) -> str:
        """Returns a text of the game's own in the words of this telling."""
        return self._with_names(_retold(self.story, text)) if self.story.words else text

    def _with_names(self, text: str) -> str:
        text = text.replace("{name}", self.name).replace("{place}", self.place)
        return _LABEL.sub(self._label, text) if "#" in text else text

    def _label(self, match: re.Match[str]) -> str:
        return str(self.first_label + self.label_step * (int(match[1]) - 1))
