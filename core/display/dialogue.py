"""The questions that `knowwhen play` asks a person, and the answers that it accepts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..game import Game

_MOST_NAMES = 8


class TerminalQuestion(NamedTuple):
    """A request for a move at the terminal."""

    prompt: str
    answers: Mapping[str, int]  # What may be typed, in lower case, and the action it stands for.
    expected: str  # What to say after a typo.
    advice: Callable[[int], str]  # An action in words, for hints.

    def action_for(self, typed: str) -> int | None:
        """Returns the action for a typed answer or hint, which may be an unambiguous prefix."""
        if typed in self.answers:
            return self.answers[typed]
        hints = {self.advice(action): action for action in self.answers.values()}
        known = {_plain(words): action for words, action in {**hints, **self.answers}.items()}
        if not (typed := _plain(typed)):
            return None
        if typed in known or not typed.isalpha():  # The number 1 is not short for 10.
            return known.get(typed)
        fitting = {action for words, action in known.items() if words.startswith(typed)}
        return fitting.pop() if len(fitting) == 1 else None


def _plain(words: str) -> str:
    """Returns words in lower case, without spaces, apostrophes, quotes or a closing mark."""
    return re.sub(r"[\s'\"\u2019]", "", words.lower()).rstrip(".!")


class Dialogue(ABC):
    """A game's wording for `knowwhen play`."""

    game: Game  # The game to play, which may show more than the one that was asked for.
    summary = ""  # Short rules, shown in place of the full ones if no option is changed.
    how_to_answer = ""  # Said once, where the questions do not make it plain.
    reward_word = "Right"  # The word before a reward in mid-game, as in "Right: +1."
    shows_last_reward = False  # For a game whose last picture does not say how it went.

    @abstractmethod
    def ask(self, obs: Array) -> TerminalQuestion: ...


class PlainDialogue(Dialogue):
    """Asks for an action by its number or its name."""

    reward_word, shows_last_reward = "Reward", True

    def __init__(self, game: Game) -> None:
        self.game, self._names = game, game.action_names
        # "door 1" is typed as 1, even if it is action 0. Other names are numbered from 0.
        self._numbers = [name.rpartition(" ")[2] for name in self._names]
        if not any(map(str.isdigit, self._numbers)):
            self._numbers = [str(action) for action in range(game.actions)]
        listed = (
            name if name.endswith(number) else f"{name} ({number})"
            for name, number in zip(self._names, self._numbers, strict=True)
        )
        self.how_to_answer = f"Type an action's name or number: {', '.join(listed)}."

    def ask(self, obs: Array) -> TerminalQuestion:
        allowed = np.flatnonzero(self.game.masks(np.asarray(obs)[None])[0]).tolist()
        unique = [action for action in allowed if self._numbers.count(self._numbers[action]) == 1]
        answers = {self._numbers[action].lower(): action for action in unique}
        answers |= {self._names[action].lower().strip(): action for action in allowed}
        names = [self._names[action] for action in allowed]
        shown = ", ".join(names if len(names) <= _MOST_NAMES else [*names[:_MOST_NAMES], "..."])
        return TerminalQuestion(
            f"which? ({shown})", answers, "one of those", self._names.__getitem__
        )


def yes_or_no(
    prompt: str, yes: int, no: int, advice: Callable[[int], str], words: Mapping[str, int]
) -> TerminalQuestion:
    """Returns a question that takes y, n and the game's own `words` for the two moves."""
    answers = {"y": yes, "yes": yes, "n": no, "no": no, **words}
    return TerminalQuestion(f"{prompt} (y/n)", answers, "y or n", advice)
