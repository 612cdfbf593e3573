"""The registry of games. A registration names a game's parts as strings, and imports nothing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from .checks import count_up_to
from .problem import Problem

_PROBLEM_ENV = "knowwhen.core.adapters.problem_envs:make_env"
_PROBLEM_VECTOR_ENV = "knowwhen.core.adapters.problem_envs:make_vector_env"


@dataclass(frozen=True)
class Registration:
    """An id, and entry points of the form "module:name" that are imported when first needed.

    Attributes:
        id: The id for `gym.make`.
        game: The game's class.
        env: What makes its Gymnasium env. The default serves any `Problem`.
        vector_env: What makes its native vector env.
        display: Its `Display`, which has its pictures, its wording and its columns in a table.
        strategies: Its hand-coded `Strategies`.
        presets: Its changes to the learners' default settings, by learner.
        lesson: Its `Chapter`, which gives it a board or a dealer of its own in the browser lesson.
        showcase: The options under which `compare` shows it when no game is named. None leaves
            it out of that list, and of the standard lesson.
        narrator: Its `Narrator`, which has its words and its stories for a language model.
    """

    id: str
    game: str
    env: str = _PROBLEM_ENV
    vector_env: str = _PROBLEM_VECTOR_ENV
    display: str | None = None
    strategies: str | None = None
    presets: str | None = None
    showcase: Mapping[str, Any] | None = None
    lesson: str | None = None
    narrator: str | None = None


REGISTRY: dict[str, Registration] = {}


def add(entry: Registration) -> None:
    """Registers one of knowwhen's own games, here and with Gymnasium."""
    REGISTRY[entry.id] = entry
    if entry.id not in gym.registry:
        arguments = {"problem": entry.game} if entry.env == _PROBLEM_ENV else {}
        _register_with_gymnasium(entry.id, entry.env, entry.vector_env, arguments)


def register(
    env_id: str,
    problem: type[Problem] | Problem,
    *,
    max_episode_steps: int | None = None,
    **options: Any,
) -> None:
    """Give a problem an id for `gym.make` and `gym.make_vec`.

    Registering an id again replaces its problem, so a notebook's cell can be run twice.

    Args:
        env_id: A Gymnasium id, such as "MyHouse-v0".
        problem: A subclass of `knowwhen.Problem`, or an instance of one.
        max_episode_steps: A time limit, after which episodes are truncated.
        **options: Defaults for the problem's options. Those given to `gym.make` override them.

    Raises:
        ValueError: If the id belongs to a game of knowwhen's or to another library's env.

    Example:
        >>> class Coin(Problem):
        ...     actions = ("heads", "tails")
        ...     def start(self):
        ...         yield 1.0, 0
        ...     def step(self, state, action):
        ...         yield 0.6, None, 1 - action, True
        ...         yield 0.4, None, action, True
        >>> register("BentCoin-v0", Coin)
        >>> optimal_value("BentCoin-v0")
        0.6
    """
    if not issubclass(problem if isinstance(problem, type) else type(problem), Problem):
        raise TypeError(f"register takes an id and a subclass of knowwhen.Problem, not {problem!r}")
    if env_id in REGISTRY or (env_id in gym.registry and not problem_spec(env_id)):
        raise ValueError(f"the id {env_id!r} is taken; choose another")
    if max_episode_steps is None:
        max_episode_steps = getattr(problem, "max_episode_steps", None)
    if max_episode_steps is not None:
        max_episode_steps = count_up_to("max_episode_steps", max_episode_steps)
    gym.registry.pop(env_id, None)
    arguments = {"problem": problem, **options}
    try:
        _register_with_gymnasium(
            env_id, _PROBLEM_ENV, _PROBLEM_VECTOR_ENV, arguments, max_episode_steps
        )
    except gym.error.Error as error:
        raise ValueError(f"cannot register {env_id!r}: {error}") from None


def _register_with_gymnasium(
    env_id: str, env: str, vector_env: str, arguments: dict[str, Any], time_limit: int | None = None
) -> None:
    # No wrappers: the envs enforce their own order of calls, and the tests run the checker.
    gym.register(
        env_id,
        env,
        vector_entry_point=vector_env,
        max_episode_steps=time_limit,
        order_enforce=False,
        disable_env_checker=True,
        kwargs=arguments,
    )


def full_id(typed: str) -> str:
    """Returns the registered id that was meant, such as "MontyHall-v0" for "montyhall".

    Case and punctuation are ignored, and the version defaults to the latest. Text that matches no
    id is returned unchanged.
    """
    name = typed.removeprefix("knowwhen:")
    if name in REGISTRY or name in gym.registry:
        return name
    if ":" in name:  # Gymnasium imports the module before the colon, which registers the id.
        return typed
    letters, version = _letters_and_version(name)
    matches = [
        spec
        for spec in gym.registry.values()
        if _letters_and_version(spec.id)[0] == letters and version in (None, spec.version)
    ]
    # An id that lacks only its version is Gymnasium's own shorthand, and keeps that meaning.
    matches = [spec for spec in matches if spec.id.rpartition("-v")[0] == name] or matches
    if len({(spec.namespace, spec.name) for spec in matches}) > 1:
        ids = " or ".join(spec.id for spec in matches)
        raise ValueError(f"{typed!r} could be {ids}; write the one that you mean in full")
    return max(matches, key=lambda spec: spec.version or 0).id if matches else typed


def _letters_and_version(name: str) -> tuple[str, int | None]:
    stem, *version = re.split(r"v(\d{1,9})$", name.strip().casefold())
    return re.sub(r"[\W_]", "", stem), int(version[0]) if version else None


def problem_spec(env_id: str) -> EnvSpec | None:
    """Returns Gymnasium's spec for this id if it is a problem's, and else None."""
    spec = gym.registry.get(env_id)
    return spec if spec and spec.entry_point == _PROBLEM_ENV else None


def id_of_class(cls: type) -> str:
    """Returns the id of one of knowwhen's own games, or else the name of the class."""
    entry_point = f"{cls.__module__}:{cls.__qualname__}"
    return next(
        (entry.id for entry in REGISTRY.values() if entry.game == entry_point), cls.__name__
    )


def load_part(
    env_id: str, part: Literal["display", "strategies", "presets", "lesson", "narrator"]
) -> Any:
    """Imports one part of a game's registration, or returns None if it has no such part."""
    entry_point = getattr(REGISTRY.get(env_id), part, None)
    return resolve_name(entry_point) if entry_point else None
