"""The registered games. A registration names what is particular to a game, and imports nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

import gymnasium as gym


@dataclass(frozen=True)
class Registration:
    """An id, and entry points of the form "module:name" that are imported when first needed.

    Attributes:
        id: The id for `gym.make`.
        game: The game's class.
        env: What makes its Gymnasium env.
        vector_env: What makes its native vector env.
        display: Its `Display`, which has its pictures, its wording and its columns in a table.
        strategies: Its hand-coded `Strategies`.
        presets: Its changes to the learners' default settings, by learner.
        showcase: The options under which `compare` shows it when no game is named. None leaves
            it out of that list.
    """

    id: str
    game: str
    env: str
    vector_env: str
    display: str | None = None
    strategies: str | None = None
    presets: str | None = None
    showcase: Mapping[str, Any] | None = None


REGISTRY: dict[str, Registration] = {}


def add(entry: Registration) -> None:
    """Make a game known to knowwhen and to Gymnasium."""
    REGISTRY[entry.id] = entry
    if entry.id not in gym.registry:
        # No wrappers: the envs enforce their own order of calls, and the tests run the checker.
        gym.register(
            entry.id,
            entry.env,
            vector_entry_point=entry.vector_env,
            order_enforce=False,
            disable_env_checker=True,
        )


def load_part(env_id: str, part: Literal["display", "strategies", "presets"]) -> Any:
    """Import one part of a game's registration, or return None if it has no such part."""
    entry_point = getattr(REGISTRY.get(env_id), part, None)
    return resolve_name(entry_point) if entry_point else None
