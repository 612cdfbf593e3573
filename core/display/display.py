"""The base class of displays: a game's picture, questions, table columns and policy chart."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ..arrays import Array
from ..exact.model import PolicyFn
from ..game import Game
from ..registry import load_part
from .dialogue import Dialogue, PlainDialogue
from .scene import Scene

GameT = TypeVar("GameT", bound=Game)


class PolicyChart(NamedTuple):
    """How often a policy makes the game's key move, as curves over the same situations."""

    title: str
    x_label: str
    x: list[Any]
    curves: dict[str, Array]


class Display(Generic[GameT]):
    """A plain display for any game. A game's registration may name a subclass of its own.

    Attributes:
        stat_columns: The heading and number format for each of the game's statistics.
        belief_label: What the chances that `explain` prints are chances of.
    """

    stat_columns: ClassVar[Mapping[str, tuple[str, str]]] = {}
    belief_label = "chance of each hidden state"

    def __init__(self, game: GameT) -> None:
        self.game = game

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        """Returns the picture. It uses only what the player is shown, so it gives nothing away."""
        return Scene(str(self.game), [], self.game.describe(obs))

    def move_in_words(self, action: Any) -> str:
        """Returns the caption for a move in a recording."""
        chosen = self.game.action_names[action] if self.game.actions else action
        return f"Your move: {chosen}"

    def dialogue(self) -> Dialogue:
        """Returns the wording of `knowwhen play`."""
        return PlainDialogue(self.game)

    def policy_chart(self, policy: PolicyFn) -> PolicyChart | None:
        """Returns a chart of what a memoryless policy does, if the game has one."""
        return None

    @property
    def option_in_place_of_memory(self) -> str | None:
        """If best play needs memory, the option NAME=VALUE under which it would not."""
        return None

    @property
    def landmarks(self) -> dict[str, float]:
        """Famous values to draw across a plot."""
        return {}


def display_of(game: Game) -> Display[Any]:
    """Returns the game's own display, or else the plain one."""
    return (load_part(game.id, "display") or Display)(game)
