"""Hand-coded agents by name."""

from ..core.game import Game
from ..core.registry import load_part
from .compiled_agent import CompiledAgent
from .presets.defaults import LEARNERS
from .strategies.anywhere import RANDOM
from .strategies.playbook import Recipe, Strategies


def strategies_of(game: Game) -> Strategies:
    """The game's own hand-coded strategies."""
    strategies: Strategies = load_part(game.id, "strategies")
    return strategies


def recipes_of(game: Game) -> dict[str, Recipe]:
    """By the name as it is listed, such as `keep` or `skip:K`."""
    return {"random": RANDOM, **strategies_of(game).recipes}


def hand_coded_agent(name: str, game: Game, seed: int | None = None) -> CompiledAgent:
    """The strategy with this name, such as "switch" or "skip:37"."""
    if not isinstance(name, str):
        raise TypeError(f"an agent's name must be text, such as 'random', not {name!r}")
    if name in LEARNERS:
        raise ValueError(f"{name} is a learner; train it first, with `train`")
    recipes = recipes_of(game)
    stem, colon, argument = name.partition(":")
    for listed, recipe in recipes.items():
        if listed.partition(":")[:2] == (stem, colon):
            agent = recipe.build(game, _number(listed, argument)) if colon else recipe.build(game)
            agent.name = name
            agent.seed(seed)
            return agent
    raise ValueError(f"{game.id} has no agent {name!r}; it has {', '.join(recipes)}")


def _number(listed: str, text: str) -> float:
    for kind in int, float:
        try:
            return kind(text)
        except ValueError:
            continue
    raise ValueError(f"{listed} needs a number after the colon, not {text!r}")
