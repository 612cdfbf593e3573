"""Takes apart whatever a user hands over as `env`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym

from ...agents.manifest import SavedGame
from ...core.adapters.views import view_of
from ...core.checks import number
from ...core.game import Game
from ...core.listed_game import ListedGame
from ...core.making import is_own_id, own_game
from ...core.outline import GameOutline
from ...core.problems.options import is_problem
from ...core.registry import REGISTRY, full_id
from ...core.text.env import TextEnv
from ..code.printing import prints_to_stderr
from ..code.user_file import UserFile, names_code, split_reference
from .layers import is_as_shipped
from .play_check import checked
from .resolved import Author, ResolvedEnv, bare
from .single import resolve_single
from .vector import is_vector_env, resolve_vector


def resolve_env(env: Any, gamma: float | None = None) -> ResolvedEnv:
    """Take apart an id, a problem, an env or a vector env. `gamma` is the discount to grade by."""
    return checked(_discounted(_resolve(env), gamma))


def resolve_for_its_table(env: Any, gamma: float | None) -> ResolvedEnv:
    """For a caller that reads only the table. One of Gymnasium's own then needs no play."""
    if isinstance(env, gym.Env) and is_as_shipped(env):
        return _discounted(resolve_single(env.unwrapped), gamma)
    return resolve_env(env, gamma)


def _discounted(resolved: ResolvedEnv, gamma: float | None) -> ResolvedEnv:
    if gamma is None:
        return resolved
    return replace(resolved, objective=resolved.objective._replace(gamma=number("gamma", gamma)))


def resolve_name(name: str, options: Mapping[str, Any], gamma: float | None = None) -> ResolvedEnv:
    """An id or "file.py:Class", with options as `gym.make` takes them."""
    return resolve_env(_named(name, options), gamma)


def _named(name: str, options: Mapping[str, Any]) -> ResolvedEnv:
    if names_code(name):
        return _in_file(name, options)
    name = full_id(name)
    if is_own_id(name):
        return _own(name, options)
    try:
        resolved = resolve_single(gym.make(name, **options))
    except gym.error.DependencyNotInstalled as error:
        raise ImportError(f"{name} needs another package: {error}") from None
    except gym.error.Error as error:
        raise ValueError(
            f"unknown game {name!r}; choose from {', '.join(REGISTRY)}, or give a Gymnasium id "
            f"or file.py:Class. Gymnasium says: {error}"
        ) from None
    # Gymnasium's own env, as we have just made it, does what its table does.
    is_listed = isinstance(resolved.game, ListedGame)
    return replace(resolved, must_play_env=not (is_listed and resolved.author is Author.LIBRARY))


def resolve_with(env: Any, options: Mapping[str, Any], gamma: float | None) -> ResolvedEnv:
    """As `resolve_env`, with options for a game that is given as an id or a problem."""
    if not options:
        return resolve_env(env, gamma)
    if not (isinstance(env, str) or is_problem(env)):
        raise TypeError(
            f"to set {', '.join(options)}, give the game as an id or a problem; "
            "the options of an env are fixed when it is made"
        )
    return resolve_env((_named if isinstance(env, str) else _own)(env, options), gamma)


def resolve_saved(game: Game, options: Mapping[str, Any]) -> ResolvedEnv:
    """The game that an agent was saved with, if it can be made without running a user's file."""
    is_others = game.id in gym.registry and not is_own_id(game.id)
    if isinstance(game, SavedGame) and not (is_others and game.has_all_options):
        raise ValueError(
            f"the agent is for {game}, which its file cannot rebuild; name the game too, "
            "as the env itself or as file.py:Class"
        )
    return resolve_name(game.id, {**game.options, **options})


@lru_cache(maxsize=16)
def _defined_in(path: Path, content: bytes, name: str) -> tuple[UserFile, Any]:
    """A file is run once while it stays the same, though a sweep asks for it at each setting."""
    file = UserFile(path)
    with file.modules.active():
        return file, file.load(name)


def problem_in_file(reference: str) -> tuple[UserFile, Any]:
    """The file that "file.py:Class" names, and the problem that it defines."""
    path, name = split_reference(reference)
    with prints_to_stderr():
        file, found = _defined_in(path, path.read_bytes(), name)
    if not is_problem(found):
        raise ValueError(f"{reference} is not a subclass of knowwhen.Problem, nor a table")
    return file, found


def _in_file(reference: str, options: Mapping[str, Any]) -> ResolvedEnv:
    file, problem = problem_in_file(reference)
    with prints_to_stderr(), file.modules.active():
        resolved = _own(problem, options)
    file.modules.share()  # The game's methods are called later too, and its envs may be pickled.
    return resolved


def _own(source: Any, options: Mapping[str, Any]) -> ResolvedEnv:
    options = dict(options)
    observation = options.pop("observation", None)
    game, time_limit = own_game(source, options)
    return bare(game, time_limit, view_of(game, observation))


def _resolve(env: Any) -> ResolvedEnv:
    if isinstance(env, ResolvedEnv):
        return env
    if isinstance(env, str):
        return _named(env, {})
    if is_problem(env):
        return _own(env, {})
    if isinstance(env, SavedGame) or type(env) is GameOutline:
        return resolve_saved(env, {})
    if isinstance(env, Game):
        return bare(env)
    if isinstance(env, gym.Env) and isinstance(env.unwrapped, TextEnv):
        raise TypeError(
            "only evaluate and explain take a text_env, with no wrapper and with a function of "
            "prompts; name the game itself, and pass a language model as text_policy(ask)"
        )
    if isinstance(env, gym.Env):
        return resolve_single(env)
    if is_vector_env(env):
        return resolve_vector(env)
    raise TypeError(f"env must be an id, a knowwhen.Problem or a Gymnasium env, not {env!r}")
