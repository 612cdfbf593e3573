"""Makes Gymnasium envs from a `Game`, or from a `Problem` (an MDP or POMDP written in Python)."""

from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from ..checks import count_up_to
from ..game import Game
from ..problems.games import UntabledProblem, game_of
from ..problems.options import ProblemSource, with_options
from ..tabled_game import TabledGame
from .single import GameEnv, TableEnv
from .untabled_env import UntabledEnv
from .vector import TableVectorEnv

MOST_PYTHON_ENVS = 10_000


def env_of(
    game: Game,
    time_limit: int | None = None,
    render_mode: str | None = None,
    observation: str | None = None,
) -> gym.Env[Any, Any]:
    env: gym.Env[Any, Any]
    if isinstance(game, TabledGame):
        env = TableEnv(game, render_mode, observation)
    elif isinstance(game, UntabledProblem):
        env = UntabledEnv(game, render_mode, observation)
    else:
        env = gym.make(game.id, render_mode=render_mode, observation=observation, **game.options)
    return gym.wrappers.TimeLimit(env, time_limit) if time_limit else env


def make_env(
    problem: ProblemSource,
    render_mode: str | None = None,
    observation: str | None = None,
    **options: Any,
) -> gym.Env[Any, Any]:
    """Makes a problem's env. This is the entry point that `gym.make` calls."""
    return env_of(game_of(with_options(problem, options)), None, render_mode, observation)


vars(make_env)["metadata"] = GameEnv.metadata  # Where `gym.make` looks up the render modes.


def make_vector_env(
    problem: ProblemSource,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    observation: str | None = None,
    **options: Any,
) -> gym.vector.VectorEnv[Any, Any, Any]:
    """Makes a problem's vector env. This is the entry point that `gym.make_vec` calls."""
    game = game_of(with_options(problem, options))
    if isinstance(game, TabledGame):
        return TableVectorEnv(
            game, num_envs, autoreset_mode, render_mode, max_episode_steps, observation
        )
    num_envs = count_up_to("num_envs", num_envs, MOST_PYTHON_ENVS)
    makers = [partial(env_of, game, max_episode_steps, render_mode, observation)] * num_envs
    return gym.vector.SyncVectorEnv(makers, autoreset_mode=autoreset_mode)
