"""How a game talks to a person at the terminal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..arrays import Array
from ..game import Game


class Question(NamedTuple):
    prompt: str
    answers: Mapping[str, int]  # What may be typed, in lower case, and the action it stands for.
    expected: str  # What to say after a typo.
    advice: Callable[[int], str]  # An action in words, for hints.


class Dialogue(ABC):
    game: Game  # The game to play, which may show more than the one that was asked for.
    rules_in_words: str

    @abstractmethod
    def ask(self, obs: Array) -> Question: ...


def yes_or_no(prompt: str, yes: int, no: int, advice: Callable[[int], str]) -> Question:
    return Question(f"{prompt} (y/n)", {"y": yes, "yes": yes, "n": no, "no": no}, "y or n", advice)
