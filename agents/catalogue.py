"""Looks up a game's hand-coded agents by name."""

from contextlib import suppress
from functools import partial

from ..core.game import Game
from ..core.literals import parse_value
from ..core.objective import Objective
from ..core.registry import load_part
from .agent import Agent
from .presets.defaults import LEARNERS
from .strategies.anywhere import RANDOM
from .strategies.playbook import Recipe, Strategies
from .strategies.solved import solved_agent, tracking_agent

_NO_LIMIT_OR_DISCOUNT = Objective()
_NO_STRATEGIES = Strategies({}, lambda game: ["random"])


def strategies_of(game: Game) -> Strategies:
    """Returns the hand-coded strategies that the game's registration names."""
    return load_part(game.id, "strategies") or _NO_STRATEGIES


def _is_optimal_under(strategies: Strategies, objective: Objective) -> bool:
    """Whether the hand-coded best play holds. Most assume no time limit and no discount."""
    return objective.is_plain or strategies.known_optimal is not None


def recipes_of(game: Game, objective: Objective = _NO_LIMIT_OR_DISCOUNT) -> dict[str, Recipe]:
    """Returns a recipe for each of the game's agents, by its listed name, such as `skip:K`."""
    solved = Recipe(
        "the best play that the solver finds", partial(solved_agent, objective=objective)
    )
    strategies = strategies_of(game)
    recipes = {"random": RANDOM, "optimal": solved, **strategies.recipes}
    return recipes if _is_optimal_under(strategies, objective) else recipes | {"optimal": solved}


def advisor_for(game: Game, objective: Objective) -> Agent:
    """Returns an agent that gives the best move, even after its advice was ignored."""
    strategies = strategies_of(game)
    if strategies.advisor and _is_optimal_under(strategies, objective):
        return strategies.advisor(game)
    return tracking_agent(game, objective)


def hand_coded_agent(name: str, game: Game, objective: Objective, seed: int | None = None) -> Agent:
    """Builds the strategy with this name, such as "switch" or "skip:37"."""
    if not isinstance(name, str):
        raise TypeError(f"an agent's name must be text, such as 'random', not {name!r}")
    if name in LEARNERS:
        raise ValueError(
            f"{name} is a learner; train it first, with `train`, "
            f"or name a saved file such as {name}.zip"
        )
    recipes = recipes_of(game, objective)
    stem, colon, argument = name.partition(":")
    for listed, recipe in recipes.items():
        if listed.partition(":")[:2] == (stem, colon):
            arguments = [_parse_argument(listed, argument)] if colon else []
            agent = recipe.build(game, *arguments)
            agent.name = name
            agent.seed(seed)
            return agent
    raise ValueError(f"{game.id} has no agent {name!r}; it has {', '.join(recipes)}")


def _parse_argument(listed: str, text: str) -> float:
    """Reads the number after the colon, which may be a fraction such as 1/2."""
    for parse in int, float:
        with suppress(ValueError):
            return parse(text)
    if isinstance(fraction := parse_value(text), float):
        return fraction
    raise ValueError(f"{listed} needs a number after the colon, not {text!r}")
