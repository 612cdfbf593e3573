"""Turns whatever a user passes as `env` into a `ResolvedEnv`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from ...agents.manifest import SavedGame
from ...core.adapters.views import view_of
from ...core.checks import number
from ...core.game import CompiledGame, Game
from ...core.listed_game import ListedGame
from ...core.making import is_own_id, own_game
from ...core.outline import GameOutline
from ...core.problems.options import is_problem
from ...core.registry import REGISTRY, full_id
from ...core.signatures import check_options
from ...core.text.env import TextEnv
from ..code.errors import describe_error
from ..code.printing import prints_to_stderr
from ..code.user_file import UserFile, names_code, split_reference
from .any_env import FULL, QUICK, EnvProblem, listed_if_possible, with_optimum
from .foreign import make_foreign
from .layers import is_as_shipped
from .listing.observations import NUMBERED
from .play_check import checked
from .resolved import Author, ResolvedEnv, bare
from .single import resolve_single
from .vector import is_vector_env, resolve_vector


def resolve_env(env: Any, gamma: float | None = None, effort: float = 0) -> ResolvedEnv:
    """Resolves an id, a problem, an env or a vector env, and checks its model by play.

    `gamma` is the discount to grade by. With an `effort` above 0, an env with no model is listed.
    """
    return with_optimum(checked(_with_gamma(_resolve(env), gamma)), effort)


def with_model(env: Any, gamma: float | None) -> Any:
    """Resolves an env, and lists it if it has no model. A text env is returned as it is."""
    return env if isinstance(env, TextEnv) else resolve_env(env, gamma, FULL)


def resolve_for_training(env: Any) -> ResolvedEnv:
    """Resolves an env to train in. It is listed only if it has no wrappers.

    Under wrappers an agent learns in the env itself, so that its saved file can name them.
    """
    resolved = resolve_env(env)
    return resolved if resolved.wrappers else with_optimum(resolved, QUICK)


def resolve_for_its_table(env: Any, gamma: float | None) -> ResolvedEnv:
    """Resolves an env for a caller that reads only its table. Gymnasium's own need no check."""
    if isinstance(env, gym.Env) and is_as_shipped(env):
        resolved = _with_gamma(resolve_single(env.unwrapped), gamma)
        if isinstance(resolved.game, CompiledGame):
            return resolved
    resolved = resolve_env(env, gamma, FULL)
    return resolved if resolved.is_bare else listed_if_possible(resolved, FULL)


def _with_gamma(resolved: ResolvedEnv, gamma: float | None) -> ResolvedEnv:
    if gamma is None:
        return resolved
    return replace(resolved, objective=resolved.objective._replace(gamma=number("gamma", gamma)))


def _from_name(name: str, options: Mapping[str, Any]) -> ResolvedEnv:
    if names_code(name):
        return _from_file(name, options)
    name = full_id(name)
    if is_own_id(name):
        return _own_game(name, options)
    try:
        resolved = _from_maker(partial(make_foreign, name, options))
    except gym.error.DependencyNotInstalled as error:
        raise ImportError(f"{name} needs another package: {error}") from None
    except gym.error.Error as error:
        raise ValueError(
            f"unknown game {name!r}; choose from {', '.join(REGISTRY)}, or give a Gymnasium id "
            f"or file.py:Class. Gymnasium says: {error}"
        ) from None
    # A new env of Gymnasium's own does what its table does, so the table can be simulated.
    is_trusted = isinstance(resolved.game, ListedGame) and resolved.author is Author.LIBRARY
    return replace(resolved, must_play_env=not is_trusted)


def _from_maker(make_env: Callable[[], gym.Env[Any, Any]]) -> ResolvedEnv:
    """Resolves a new env, and keeps its maker so that listing can compare several."""
    return replace(resolve_single(make_env()), make_env=make_env)


def resolve_with_options(
    env: Any, options: Mapping[str, Any], gamma: float | None = None, effort: float = QUICK
) -> ResolvedEnv:
    """Resolves an env as `resolve_env` does. A name or a problem may come with options."""
    if not options:
        return resolve_env(env, gamma, effort)
    if not (isinstance(env, str) or is_problem(env)):
        raise TypeError(
            f"to set {', '.join(options)}, give the game as an id or a problem; "
            "the options of an env are fixed when it is made"
        )
    resolved = _from_name(env, options) if isinstance(env, str) else _own_game(env, options)
    return resolve_env(resolved, gamma, effort)


def resolve_saved(game: Game, options: Mapping[str, Any]) -> ResolvedEnv:
    """Rebuilds the game that an agent was saved with. It never runs a user's file."""
    is_foreign = game.id in gym.registry and not is_own_id(game.id)
    if isinstance(game, SavedGame) and not (is_foreign and game.has_all_options):
        raise ValueError(
            f"the agent is for {game}, which its file cannot rebuild; name the game too, "
            "as the env itself or as file.py:Class"
        )
    effort = QUICK if NUMBERED in game.layout else 0  # Only listing gives those numbers again.
    return resolve_with_options(game.id, {**game.options, **options}, effort=effort)


@lru_cache(maxsize=16)
def _load_from_file(path: Path, content: bytes, name: str) -> tuple[UserFile, Any]:
    """Loads a name from a file. The cache spares a sweep from running the file at each setting."""
    file = UserFile(path)
    with file.modules.active():
        return file, file.load(name)


def _env_of_class(cls: Any, options: Mapping[str, Any]) -> gym.Env[Any, Any]:
    arguments = {name: value for name, value in options.items() if name != "max_episode_steps"}
    check_options(cls.__name__, cls, arguments)
    spec = EnvSpec(cls.__name__, cls, order_enforce=False, disable_env_checker=True)
    try:
        with prints_to_stderr():
            return gym.make(spec, **options)
    except Exception as error:
        raise ValueError(f"{cls.__name__} could not be made: {describe_error(error)}") from None


def _from_file(reference: str, options: Mapping[str, Any]) -> ResolvedEnv:
    """Resolves the problem, env class or env that "file.py:name" names."""
    path, name = split_reference(reference)
    with prints_to_stderr():
        file, source = _load_from_file(path, path.read_bytes(), name)
        with file.modules.active():
            if isinstance(source, type) and issubclass(source, gym.Env):
                resolved = _from_maker(partial(_env_of_class, source, options))
            elif is_problem(source):
                resolved = _own_game(source, options)
            elif isinstance(source, gym.Env):
                _check_no_options(reference, options)
                resolved = resolve_single(source)
            else:
                raise ValueError(
                    f"{reference} is not a subclass of knowwhen.Problem or gymnasium.Env, "
                    "nor a table"
                )
    file.modules.share()  # The game's methods are called later too, and its envs may be pickled.
    return resolved


def _check_no_options(name: str, options: Mapping[str, Any]) -> None:
    if options:
        raise ValueError(
            f"the options of {name} were fixed when its env was made, so {', '.join(options)} "
            "cannot be set"
        )


def _own_game(source: Any, options: Mapping[str, Any]) -> ResolvedEnv:
    """Resolves a problem, or the id of one of knowwhen's games."""
    if isinstance(source, EnvProblem):
        _check_no_options(source.resolved.game.id, options)
        return source.resolved
    options = dict(options)
    observation = options.pop("observation", None)
    game, time_limit = own_game(source, options)
    return bare(game, time_limit, view_of(game, observation))


def _resolve(env: Any) -> ResolvedEnv:
    if isinstance(env, ResolvedEnv):
        return env
    if isinstance(env, str):
        return _from_name(env, {})
    if is_problem(env):
        return _own_game(env, {})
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
        return replace(resolve_vector(env), is_vector=True)
    raise TypeError(f"env must be an id, a knowwhen.Problem or a Gymnasium env, not {env!r}")
