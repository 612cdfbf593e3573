"""What the lesson says about a game. The probabilities come from its model and are not here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ...core.arrays import Array, Floats
from ...core.exact.solver import Solution
from ...core.game import Game

Taught = TypeVar("Taught", bound=Game)
# A line break that starts no item of a list and no indented line.
_WRAPPED_LINE = re.compile(r"\n(?!\s|[-*] |\d+[.)] )")


class Variants(NamedTuple):
    """The forms of a game that a student chooses among, which differ in one option.

    Attributes:
        option: The option's name.
        label: What the page calls it.
        names: The page's name for each value. The first is shown at the start.
        challenge: A value under which to test a trained learner, and the words of that button.
            A learner then keeps what it has learned when the option changes.
    """

    option: str
    label: str
    names: Mapping[Any, str]
    challenge: tuple[Any, str] | None = None


class Slider(NamedTuple):
    """Strategies that differ in one whole number, such as `skip:0` to `skip:99`."""

    stem: str
    title: str
    label: str
    note: str
    numbers: list[int]
    start: int


class Topic(NamedTuple):
    """A row in the table of what the learner has learned.

    States with the same `situation` and `place` share a row, and actions with the same words share
    a figure. Where the learner sees all that matters, those must have the same exact value.
    """

    situation: str
    actions: list[str | None]
    place: int = 0  # Rows are sorted by this.


class Chapter(ABC, Generic[Taught]):
    """One form of a game in words. A game's registration may name a subclass as its `lesson`.

    Attributes:
        board: The script that draws the game, without its suffix and relative to this folder.
            Its styles lie beside it. It is given what `view` and `outcome` return.
        dealer: The script, named in the same way, that draws what is hidden before the first move.
            The usual one draws from the table, for a game that hides nothing.
        caveat: What the teacher should know about this page, if anything.
        question: What the student is to find out.
        learner_hint: What to look out for while the learner trains.
        variants: The forms that are offered unless the teacher sets options.
        fixed_options: Options that the board needs, and that leave the rules as they are.
    """

    board: ClassVar[str]
    dealer = "web/player"
    caveat = ""
    question: ClassVar[str]
    learner_hint: ClassVar[str]
    variants: ClassVar[Variants | None] = None
    fixed_options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, game: Taught, solution: Solution, gamma: float | None) -> None:
        """`gamma` is the discount that the teacher asked for, if any."""
        self.game, self.solution, self.model, self.gamma = game, solution, solution.model, gamma

    @classmethod
    def suits(cls, game: Taught) -> bool:
        """Whether the board can draw the game with these options. If not, it gets a plain page."""
        return True

    @cached_property
    def observations(self) -> Array:
        """[state]: what the player sees."""
        return self.model.observe(np.arange(len(self.model.node_of)), 0)

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    def rules(self) -> list[str]:
        """The rules, as paragraphs."""
        paragraphs = re.split(r"\n\s*\n", self.game.rules_in_words)
        return [_WRAPPED_LINE.sub(" ", paragraph) for paragraph in paragraphs if paragraph]

    @property
    def setup(self) -> dict[str, Any]:
        """What the board and the dealer need to know of the game as a whole."""
        return {}

    @property
    def map(self) -> dict[str, Any] | None:
        """For a game whose states are cells, the `GameMap` of `web/types.d.ts`."""
        return None

    @abstractmethod
    def choices(self, state: int) -> list[str | None]:
        """A button's words for each action. None leaves it out, as does the game's mask."""

    @abstractmethod
    def view(self, state: int) -> dict[str, Any]:
        """What the board needs to draw a state and to explain it."""

    @abstractmethod
    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        """What the board needs to tell how a move went. Its branches are counted from 0."""

    @abstractmethod
    def topic(self, state: int) -> Topic | None:
        """Where the learner's estimates for this state are shown, if they are."""

    def tally_row(self, state: int, action: int) -> tuple[str, str] | None:
        """For a move that always ends the game, the tally's words for it and for its situation.

        Moves with the same words share a row, so they must have the same exact value.
        """
        return None

    @property
    def rows_note(self) -> str:
        """Which games the topics and the tally's rows leave out, if any."""
        return ""

    @cached_property
    def ending_moments(self) -> Floats:
        """[moment, branch]: the first four central moments of what the dealer pays at an ending.

        They are 0, unless the model pays a mean where the dealer pays the reward itself.
        """
        return np.zeros((4, len(self.model.graph.chance)))

    @property
    @abstractmethod
    def strategies(self) -> Mapping[str, str]:
        """The page's words for each strategy to simulate, by its name in `knowwhen list`."""

    @property
    def slider(self) -> Slider | None:
        return None

    @property
    @abstractmethod
    def training_games(self) -> int:
        """How many games the learner plays at one press of its button."""

    @property
    def learner_discount(self) -> float:
        """Where play may loop, a discount makes ending sooner worth more than going round."""
        if self.gamma is not None:
            return self.gamma
        return 0.99 if self.model.order is None else 1.0
