"""A game of which only the name and the spaces are known, such as another library's env."""

from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from .exact.model import Model, NotExactError
from .game import Game, UnfitForTableError
from .spaces import ARRAY_SPACES, as_array_space, count_of


class Identity(NamedTuple):
    """A game's id and options. Each field is the attribute of `Game` with that name."""

    id: str
    options: dict[str, Any]
    changed_options: dict[str, Any]
    layout: tuple[object, ...]


class GameOutline(Game):
    """A game with only an identity and spaces. Subclasses may add a table or a way to play."""

    def __init__(
        self,
        identity: Identity,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        why_no_model: str = "its probabilities are not known",
    ) -> None:
        self.id, self.identity, self._why_no_model = identity.id, identity, why_no_model
        self._spaces = as_array_space(observation_space), action_space

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.identity.options)

    @property
    def changed_options(self) -> dict[str, Any]:
        return dict(self.identity.changed_options)

    @property
    def layout(self) -> tuple[object, ...]:
        return self.identity.layout

    def make_observation_space(self) -> gym.Space[Any]:
        return deepcopy(self._spaces[0])

    @property
    def action_space(self) -> gym.Space[Any]:
        return self._spaces[1]

    @property
    def actions(self) -> int:
        return count_of(self.action_space)

    def table_columns(self) -> list[int]:
        space = self.observation_space
        if not self.actions:
            unfit = f"the actions {self.action_space}"
        elif not isinstance(space, ARRAY_SPACES) or self._is_continuous():
            unfit = f"the observations {space}"
        else:
            return super().table_columns()
        raise UnfitForTableError(f"a table cannot hold {unfit}; use a network, such as ppo")

    def _is_continuous(self) -> bool:
        return np.issubdtype(self.observation_space.dtype, np.floating)

    def build_model(self) -> Model:
        raise NotExactError(self._why_no_model)
