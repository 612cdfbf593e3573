"""The base class of displays: a game's picture, prompts, table columns and policy chart."""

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
    """A chart of one policy's probability of one action, such as switching doors, against `x`."""

    title: str
    x_label: str
    x: list[Any]
    curves: dict[str, Array]  # By legend label, such as a card's value. A lone curve's is "".


class Display(Generic[GameT]):
    """Presents a game to people, in pictures and words. A game may register its own subclass.

    Attributes:
        stat_columns: The heading and number format for each of the game's statistics.
        belief_label: What the chances that `explain` prints are chances of.
    """

    stat_columns: ClassVar[Mapping[str, tuple[str, str]]] = {}
    belief_label = "chance of each hidden state"

    def __init__(self, game: GameT) -> None:
        self.game = game

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        """Returns what to draw for an observation. It reveals no hidden state."""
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
        """The option NAME=VALUE that makes a memoryless policy enough, if the game needs memory."""
        return None

    @property
    def landmarks(self) -> dict[str, float]:
        """Known returns, such as 1/e, to draw as labelled horizontal lines on a sweep's plot."""
        return {}


def display_of(game: Game) -> Display[Any]:
    return (load_part(game.id, "display") or Display)(game)
