"""Hand-coded agents by name."""

from importlib import import_module
from typing import Any

from ..envs.arena import arena_of
from ..envs.game import Game
from ..envs.registry import FOLDERS
from .compiled import CompiledAgent
from .presets import BASES
from .strategies.anywhere import RANDOM
from .strategies.playbook import Playbook, Recipe


def playbook_of(game: Game) -> Playbook:
    module = import_module(f".strategies.{FOLDERS[game.id]}", __package__)
    playbook: Playbook = module.PLAYBOOK
    return playbook


def recipes_of(game: Game) -> dict[str, Recipe]:
    """By the name as it is listed, such as `keep` or `skip:K`."""
    return {"random": RANDOM, **playbook_of(game).recipes}


def make_agent(name: str, env: Any, seed: int | None = None) -> CompiledAgent:
    """A hand-coded agent for `env`, such as "switch" or "skip:37". `seed` seeds its own dice."""
    game = arena_of(env).game
    if not isinstance(name, str):
        raise TypeError(f"an agent's name must be text, such as 'random', not {name!r}")
    if name in BASES:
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
