"""Makes a `Game` from an id or a problem, and its options."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from .checks import count_up_to
from .game import Game
from .problem import Problem
from .problems.options import is_problem, with_options
from .registry import REGISTRY, full_id, problem_spec


def is_own_id(env_id: str) -> bool:
    """Returns whether this full id names one of knowwhen's games or a registered problem."""
    return env_id in REGISTRY or problem_spec(env_id) is not None


def make_game(env_id: str, options: Mapping[str, Any]) -> Game:
    """Makes one of knowwhen's own games, with these options."""
    entry = REGISTRY.get(full_id(env_id))
    if entry is None:
        raise ValueError(f"unknown game {env_id!r}; choose from {', '.join(REGISTRY)}")
    cls: Any = resolve_name(entry.game)
    return _game_of(with_options(cls, options)) if is_problem(cls) else cls.from_options(options)


def own_game(
    source: str | Problem | type[Problem], options: Mapping[str, Any]
) -> tuple[Game, int | None]:
    """Returns the game and its time limit, as `gym.make` would give them for these options."""
    options, usual_limit = dict(options), None
    time_limit = options.pop("max_episode_steps", None)
    if isinstance(source, str) and (spec := problem_spec(full_id(source))):
        options, usual_limit = spec.kwargs | options, spec.max_episode_steps
        game = _game_of(with_options(options.pop("problem"), options))
    elif isinstance(source, str):
        game = make_game(source, options)
    else:
        problem = with_options(source, options)
        game, usual_limit = _game_of(problem), getattr(problem, "max_episode_steps", None)
    time_limit = usual_limit if time_limit is None else time_limit
    if time_limit in (None, -1):  # Gymnasium takes -1 for "no limit, whatever is registered".
        return game, None
    return game, count_up_to("max_episode_steps", time_limit)


def _game_of(problem: Problem) -> Game:
    from .problems.games import game_of  # It loads Numba, which `--help` does without.

    return game_of(problem)
