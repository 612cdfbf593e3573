"""Makes another library's env from its id and options, and says what is wrong with bad ones."""

import re
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text import FrozenLakeEnv

from ...core.signatures import check_options
from ..code.errors import place_in_user_code

_OPTIONS_OF_MAKE = "max_episode_steps", "disable_env_checker"


def make_foreign(env_id: str, options: Mapping[str, Any]) -> gym.Env[Any, Any]:
    """Calls `gym.make`. An option that the env cannot take raises an error that names it."""
    options = dict(options)
    for_env = {name: value for name, value in options.items() if name not in _OPTIONS_OF_MAKE}
    if for_env and (spec := gym.registry.get(env_id)) and spec.entry_point:
        entry = spec.entry_point
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
        check_options(env_id, creator, for_env)
        if creator is FrozenLakeEnv and isinstance(options.get("desc"), str):
            options["desc"] = re.findall(r"\w+", options["desc"])  # It needs a list of rows.
    try:
        return gym.make(env_id, **options)
    except (AssertionError, LookupError, ValueError) as error:
        if not options or place_in_user_code(error):
            raise
        given = ", ".join(f"{name}={value!r}" for name, value in options.items())
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"{env_id} cannot be made with {given} ({cause})") from error
