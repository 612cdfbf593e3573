"""Hand-coded agents by name."""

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

_PLAIN = Objective()
_NONE_OF_ITS_OWN = Strategies({}, lambda game: ["random"])


def strategies_of(game: Game) -> Strategies:
    """The game's own hand-coded strategies."""
    return load_part(game.id, "strategies") or _NONE_OF_ITS_OWN


def _own_play_is_best(strategies: Strategies, objective: Objective) -> bool:
    """Hand-coded best play is worked out with no time limit and no discount."""
    return objective.is_plain or strategies.known_optimal is not None


def recipes_of(game: Game, objective: Objective = _PLAIN) -> dict[str, Recipe]:
    """By the name as it is listed, such as `keep` or `skip:K`."""
    solved = Recipe(
        "the best play that the solver finds", partial(solved_agent, objective=objective)
    )
    strategies = strategies_of(game)
    recipes = {"random": RANDOM, "optimal": solved, **strategies.recipes}
    return recipes if _own_play_is_best(strategies, objective) else recipes | {"optimal": solved}


def advisor_for(game: Game, objective: Objective) -> Agent:
    """An agent that gives the best move, even after its advice was ignored."""
    strategies = strategies_of(game)
    if strategies.advisor and _own_play_is_best(strategies, objective):
        return strategies.advisor(game)
    return tracking_agent(game, objective)


def hand_coded_agent(name: str, game: Game, objective: Objective, seed: int | None = None) -> Agent:
    """The strategy with this name, such as "switch" or "skip:37"."""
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
    if isinstance(fraction := parse_value(text), float):
        return fraction
    raise ValueError(f"{listed} needs a number after the colon, not {text!r}")
