"""How a game lists its hand-coded agents."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..compiled_agent import CompiledAgent


class Recipe(NamedTuple):
    meaning: str
    build: Callable[..., CompiledAgent]  # From the game, and the number after the colon if any.


class Strategies(NamedTuple):
    recipes: dict[str, Recipe]
    lineup: Callable[[Any], list[str]]  # Who `compare` shows for a game, beside `optimal`.
    advisor: Callable[[Any], CompiledAgent]  # Gives hints, even after its advice was ignored.
    known_optimal: str | None = (
        None  # Known to be optimal even where the optimum's value is not known.
    )


def no_optimum(game: Any) -> ValueError:
    return ValueError(f"there is no optimal agent for {game}: {game.why_no_optimum}")
