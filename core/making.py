"""From an id and options to a game."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from .game import Game
from .registry import REGISTRY


def make_game(env_id: str, options: Mapping[str, Any]) -> Game:
    """The registered game with these options."""
    entry = REGISTRY.get(env_id.removeprefix("knowwhen:"))
    if entry is None:
        raise ValueError(f"unknown game {env_id!r}; choose from {', '.join(REGISTRY)}")
    game: Game = resolve_name(entry.game).from_options(options)
    return game
