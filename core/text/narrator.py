"""The base class of narrators, which put a game's observations into words for a language model."""

from typing import Any, ClassVar, Generic, TypeVar

from ..exact.model import Model
from ..game import Game
from ..registry import load_part
from ..tabled_game import TabledGame
from .stories import Story

GameT = TypeVar("GameT", bound=Game)


class Narrator(Generic[GameT]):
    """Narrates with the game's own names and descriptions. A registration may name a subclass.

    It is given only what the player is shown, so it cannot give away what is hidden.

    Attributes:
        stories: The game's disguises, for play and for training.
    """

    stories: ClassVar[tuple[Story, ...]] = ()

    def __init__(self, game: GameT) -> None:
        self.game = game

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.game.action_names

    def needs_past(self, model: Model | None) -> bool:
        """Whether earlier moves may tell more than the latest observation does."""
        if model is not None:
            return model.hidden_history is not None
        return not isinstance(self.game, TabledGame) or self.game.table.hides_state

    def scene(self, obs: Any) -> str:
        """Returns an observation in mid-game, in whole sentences."""
        return f"What you see: {self.game.describe(obs).removesuffix('.')}."

    def outcome(self, action: int, reward: float, next_obs: Any) -> str:
        """Returns the sentence by which later prompts recall a move that did not end the game."""
        scored = f", and scored {reward:.10g}" if reward else ""
        return f'You chose "{self.action_names[action]}"{scored}.'


def narrator_of(game: Game) -> Narrator[Any]:
    """Returns the game's own narrator, or else the plain one."""
    return (load_part(game.id, "narrator") or Narrator)(game)
