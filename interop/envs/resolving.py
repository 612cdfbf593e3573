"""Takes apart whatever a user hands over as `env`."""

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
    """Take apart an id, a problem, an env or a vector env.

    `gamma` is the discount to grade by. With some `effort`, an env with no model is listed.
    """
    return with_optimum(checked(_discounted(_resolve(env), gamma)), effort)


def with_model(env: Any, gamma: float | None) -> Any:
    """For a caller that needs a model, and will pair the env with a policy."""
    return env if isinstance(env, TextEnv) else resolve_env(env, gamma, FULL)


def resolve_for_training(env: Any) -> ResolvedEnv:
    """Under wrappers an agent learns in the env itself, so that its file can name them."""
    resolved = resolve_env(env)
    return resolved if resolved.wrappers else with_optimum(resolved, QUICK)


def resolve_for_its_table(env: Any, gamma: float | None) -> ResolvedEnv:
    """For a caller that reads only the table. One of Gymnasium's own then needs no play."""
    if isinstance(env, gym.Env) and is_as_shipped(env):
        resolved = _discounted(resolve_single(env.unwrapped), gamma)
        if isinstance(resolved.game, CompiledGame):
            return resolved
    resolved = resolve_env(env, gamma, FULL)
    return resolved if resolved.is_bare else listed_if_possible(resolved, FULL)


def _discounted(resolved: ResolvedEnv, gamma: float | None) -> ResolvedEnv:
    if gamma is None:
        return resolved
    return replace(resolved, objective=resolved.objective._replace(gamma=number("gamma", gamma)))


def resolve_name(
    name: str, options: Mapping[str, Any], gamma: float | None = None, effort: float = QUICK
) -> ResolvedEnv:
    """An id or "file.py:Class", with options as `gym.make` takes them."""
    return resolve_env(_named(name, options), gamma, effort)


def _named(name: str, options: Mapping[str, Any]) -> ResolvedEnv:
    if names_code(name):
        return _in_file(name, options)
    name = full_id(name)
    if is_own_id(name):
        return _own(name, options)
    try:
        resolved = _made_by(partial(make_foreign, name, options))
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


def _made_by(make_env: Callable[[], gym.Env[Any, Any]]) -> ResolvedEnv:
    return replace(resolve_single(make_env()), make_env=make_env)


def resolve_with(env: Any, options: Mapping[str, Any], gamma: float | None) -> ResolvedEnv:
    """As `resolve_env`, with options for a game that is given as an id or a problem."""
    if not options:
        return resolve_env(env, gamma, QUICK)
    if not (isinstance(env, str) or is_problem(env)):
        raise TypeError(
            f"to set {', '.join(options)}, give the game as an id or a problem; "
            "the options of an env are fixed when it is made"
        )
    return resolve_env((_named if isinstance(env, str) else _own)(env, options), gamma, QUICK)


def resolve_saved(game: Game, options: Mapping[str, Any]) -> ResolvedEnv:
    """The game that an agent was saved with, if it can be made without running a user's file."""
    is_others = game.id in gym.registry and not is_own_id(game.id)
    if isinstance(game, SavedGame) and not (is_others and game.has_all_options):
        raise ValueError(
            f"the agent is for {game}, which its file cannot rebuild; name the game too, "
            "as the env itself or as file.py:Class"
        )
    return resolve_name(
        game.id, {**game.options, **options}, effort=QUICK * (NUMBERED in game.layout)
    )


@lru_cache(maxsize=16)
def _defined_in(path: Path, content: bytes, name: str) -> tuple[UserFile, Any]:
    """A file is run once while it stays the same, though a sweep asks for it at each setting."""
    file = UserFile(path)
    with file.modules.active():
        return file, file.load(name)


def problem_in_file(reference: str) -> tuple[UserFile, Any]:
    """The file that "file.py:Class" names, and the problem or the env that it defines."""
    path, name = split_reference(reference)
    with prints_to_stderr():
        file, found = _defined_in(path, path.read_bytes(), name)
    if not (is_problem(found) or isinstance(found, gym.Env) or _is_env_class(found)):
        raise ValueError(
            f"{reference} is not a subclass of knowwhen.Problem or gymnasium.Env, nor a table"
        )
    return file, found


def _is_env_class(thing: Any) -> bool:
    return isinstance(thing, type) and issubclass(thing, gym.Env)


def _env_of_class(cls: Any, options: Mapping[str, Any]) -> gym.Env[Any, Any]:
    own = {name: value for name, value in options.items() if name != "max_episode_steps"}
    check_options(cls.__name__, cls, own)
    spec = EnvSpec(cls.__name__, cls, order_enforce=False, disable_env_checker=True)
    try:
        with prints_to_stderr():
            return gym.make(spec, **options)
    except Exception as error:
        raise ValueError(f"{cls.__name__} could not be made: {describe_error(error)}") from None


def _in_file(reference: str, options: Mapping[str, Any]) -> ResolvedEnv:
    file, found = problem_in_file(reference)
    with prints_to_stderr(), file.modules.active():
        if _is_env_class(found):
            resolved = _made_by(partial(_env_of_class, found, options))
        elif is_problem(found):
            resolved = _own(found, options)
        else:
            _check_no_options(reference, options)
            resolved = resolve_single(found)
    file.modules.share()  # The game's methods are called later too, and its envs may be pickled.
    return resolved


def _check_no_options(name: str, options: Mapping[str, Any]) -> None:
    if options:
        raise ValueError(
            f"the options of {name} were fixed when its env was made, so {', '.join(options)} "
            "cannot be set"
        )


def _own(source: Any, options: Mapping[str, Any]) -> ResolvedEnv:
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
        return replace(resolve_vector(env), is_vector=True)
    raise TypeError(f"env must be an id, a knowwhen.Problem or a Gymnasium env, not {env!r}")
