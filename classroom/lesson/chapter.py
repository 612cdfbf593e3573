"""The base class of chapters. A chapter supplies a game's words, and its model the numbers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ...core.arrays import Array, Floats
from ...core.exact.solver import Solution
from ...core.game import Game

GameT = TypeVar("GameT", bound=Game)
# A line break that starts no item of a list and no indented line.
_WRAPPED_LINE = re.compile(r"\n(?!\s|[-*] |\d+[.)] )")


class Variants(NamedTuple):
    """A menu of versions of a game, which differ in one option.

    Attributes:
        option: The option's name.
        label: What the page calls it.
        names: The page's name for each value. The first is shown at the start.
        challenge: A value of the option to test a trained learner on, and the label of the button
            that does so. With a challenge, the learner keeps its estimates when the option changes.
    """

    option: str
    label: str
    names: Mapping[Any, str]
    challenge: tuple[Any, str] | None = None


class Slider(NamedTuple):
    """Strategies that differ in one whole number, such as `skip:0` to `skip:99`."""

    stem: str  # The part of the name before the colon.
    title: str
    label: str
    note: str
    numbers: list[int]
    start: int


class EstimateRow(NamedTuple):
    """A row in the page's table of the learner's estimates.

    States with the same `situation` and `order` share a row, and actions with the same label share
    an estimate. In a fully observed game, those must have the same exact value.
    """

    situation: str
    actions: list[str | None]
    order: int = 0  # Rows are sorted by this.


class Chapter(ABC, Generic[GameT]):
    """Describes one variant of a game. A game's registration may name a subclass as its `lesson`.

    Attributes:
        board: The script that draws the game, relative to this folder and without ".js". Its
            stylesheet has the same name. It receives what `view` and `outcome` return.
        dealer: The script that plays the game on the page, named in the same way. The default
            samples the exported table. A game with hidden state has one that deals it at the start.
        question: What the student is to find out.
        learner_hint: What to look out for while the learner trains.
        variants: The variants that are offered unless the teacher sets options.
        fixed_options: Options that the board needs, and that leave the rules as they are.
    """

    board: ClassVar[str]
    dealer = "web/episode"
    question: ClassVar[str]
    learner_hint: ClassVar[str]
    variants: ClassVar[Variants | None] = None
    fixed_options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, game: GameT, solution: Solution, gamma: float | None) -> None:
        """`gamma` is the discount that the teacher asked for, if any."""
        self.game, self.solution, self.model, self.gamma = game, solution, solution.model, gamma

    @classmethod
    def suits(cls, game: GameT) -> bool:
        """Whether the board can draw the game with its options. If not, it gets a plain page."""
        return True

    @cached_property
    def observations(self) -> Array:
        """The observation of each state."""
        return self.model.observe(np.arange(len(self.model.node_of)), 0)

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    def caveat(self) -> str:
        """A limitation of this page that the command tells the teacher about, if any."""
        return ""

    @property
    def rules(self) -> list[str]:
        """The rules, as paragraphs."""
        paragraphs = re.split(r"\n\s*\n", self.game.rules_in_words)
        return [_WRAPPED_LINE.sub(" ", paragraph) for paragraph in paragraphs if paragraph]

    @property
    def setup(self) -> dict[str, Any]:
        """The data that the board and the dealer need about the game as a whole."""
        return {}

    @property
    def map(self) -> dict[str, Any] | None:
        """For a game whose states are cells, the `GameMap` of `web/types.d.ts`."""
        return None

    @abstractmethod
    def choices(self, state: int) -> list[str | None]:
        """Returns each action's button label. An action that is None or masked is not offered."""

    @abstractmethod
    def view(self, state: int) -> dict[str, Any]:
        """Returns the data that the board needs to draw a state and to explain it."""

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        """Returns the data that the board needs to report a move's branch, counted from 0."""
        return {}

    @abstractmethod
    def estimate_row(self, state: int) -> EstimateRow | None:
        """Returns the row that shows the learner's estimates for this state, if there is one."""

    def tally_row(self, state: int, action: int) -> tuple[str, str] | None:
        """Returns the tally's labels for a move that always ends the game, and for its situation.

        Moves with the same labels share a row, so they must have the same exact value.
        """
        return None

    @property
    def rows_note(self) -> str:
        """A note on which games the tally's rows and the estimates' rows leave out, if any."""
        return ""

    @cached_property
    def final_reward_moments(self) -> Floats:
        """[moment, branch]: the first four central moments of the reward of a final branch.

        They are 0, unless the model holds a mean reward where the dealer pays a random one.
        """
        return np.zeros((4, len(self.model.graph.chance)))

    @property
    @abstractmethod
    def strategies(self) -> Mapping[str, str]:
        """The label of each strategy to simulate, by its name in `knowwhen list`."""

    @property
    def slider(self) -> Slider | None:
        return None

    @property
    @abstractmethod
    def training_games(self) -> int:
        """How many games the learner plays at one press of its button."""

    @property
    def learner_discount(self) -> float:
        """The learner's discount. A game with loops needs one, so that ending sooner is better."""
        if self.gamma is not None:
            return self.gamma
        return 0.99 if self.model.order is None else 1.0
