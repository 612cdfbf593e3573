"""A user's env, taken apart: the game inside, and what stands between it and a policy."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ...core.adapters.problem_envs import env_of
from ...core.adapters.views import View
from ...core.arrays import Array, Bools, Ints
from ...core.game import Game
from ...core.objective import Objective
from ...core.spaces import as_array_space, count_of
from .listing.game import EnvGame

_PLAIN = Objective()
BatchMap = Callable[[Any], Any]  # Observations that are not arrays come and go as a list.


class Author(IntEnum):
    """Whose code something is, which says how much play it takes to believe its model."""

    KNOWWHEN = 0
    LIBRARY = 1  # Gymnasium's or Stable-Baselines3's, with nothing replaced.
    USER = 2


class Play(NamedTuple):
    """An amount of real play."""

    games: int
    steps: int


@dataclass(frozen=True, eq=False)
class ResolvedEnv:
    """Each field after `game` defaults to what holds for the bare game.

    Attributes:
        game: The game inside.
        objective: The time limit, if it can cut an episode short, and the discount.
        view: The env's `observation=` setting.
        env: The env to play in, unless any env of this game will do.
        observation_maps: What wrappers make of each observation, innermost first.
        action_map: The game's action for each action of a policy, if wrappers map them.
        why_not_exact: Why play has to go through `env`, if it has to.
        why_no_optimum: Why the game's optimum may not be this env's.
        keeps_rewards: Whether returns are still those of the bare game.
        wrappers: The names of the layers that may change observations or actions.
        has_own_masks: Whether `env` gives other action masks than the game's.
        author: Of the least known code between the game's model and a policy.
        is_foreign: Whether the innermost env is another library's, or a user's own.
        must_play_env: Whether a simulation has to play `env` even where it plays as the game.
        peers: The other envs of a vector env, which must play as `env` does.
        checked_for: The objective under which play has agreed with the model, once it has.
        best_play_checked: How much best play that took, where the env has a user's code.
        unplayed: Layers of the user's vector env for which something else is played.
        is_vector: Whether `env` stands for the envs of a vector env.
        is_listed: Whether `game` was listed from `env`, and so takes in its wrappers.
        effort_tried: The most that has gone into an attempt to list it.
        first_doubt: Why it had no optimum before that attempt.
        make_env: What made `env`, where the user gave only its name.
    """

    game: Game
    objective: Objective = _PLAIN
    view: View | None = None
    env: gym.Env[Any, Any] | None = None
    observation_maps: tuple[BatchMap, ...] = ()
    action_map: Ints | None = None
    why_not_exact: str | None = None
    why_no_optimum: str | None = None
    keeps_rewards: bool = True
    wrappers: tuple[str, ...] = ()
    has_own_masks: bool = False
    author: Author = Author.KNOWWHEN
    is_foreign: bool = False
    must_play_env: bool = False
    peers: tuple[gym.Env[Any, Any], ...] = ()
    checked_for: Objective | None = None
    best_play_checked: Play | None = None
    unplayed: tuple[Any, ...] = ()
    is_vector: bool = False
    is_listed: bool = False
    effort_tried: float = 0
    first_doubt: str | None = None
    make_env: Callable[[], gym.Env[Any, Any]] | None = None

    @property
    def is_bare(self) -> bool:
        """Whether it plays just as the game does, apart from the time limit and the view."""
        return not (self.why_not_exact or self.observation_maps or self.action_map is not None)

    @property
    def counts_wins(self) -> bool:
        """Whether every return is 0 or 1."""
        return self.game.win_or_lose and self.keeps_rewards and self.objective.gamma == 1

    @property
    def return_range(self) -> tuple[float, float]:
        horizon, gamma = self.objective
        if not self.keeps_rewards:
            return -math.inf, math.inf
        steps = min(horizon or math.inf, 1 / (1 - gamma) if gamma < 1 else math.inf)
        low, high = self.game.return_range(steps)
        return (low, high) if self.objective.is_plain else (min(low, 0), max(high, 0))

    @property
    def observation_setting(self) -> str | None:
        return self.view.kind if self.view else None

    @property
    def observation_space(self) -> gym.Space[Any]:
        if self.env:
            return as_array_space(self.env.observation_space)
        return self.view.make_space() if self.view else self.game.observation_space

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.env.action_space if self.env else self.game.action_space

    @property
    def first_action(self) -> int:
        """What the env calls the game's action 0."""
        return self.game.env_actions.start if isinstance(self.game, EnvGame) else 0

    def playable_env(self) -> gym.Env[Any, Any]:
        """The user's env if there is one, and else a new one."""
        return self.env or env_of(self.game, self.objective.horizon, None, self.observation_setting)

    def played_through(self, why: str, keeps_rewards: bool = False) -> "ResolvedEnv":
        """The same env, with no exact values and no optimum."""
        keeps_rewards &= self.keeps_rewards
        return replace(self, why_not_exact=why, why_no_optimum=why, keeps_rewards=keeps_rewards)

    def own_observations(self, inner: list[Any]) -> Array:
        """The game's own observations, from those that the innermost env gave."""
        batch: Any = inner if self.view and self.view.takes_objects else np.array(inner)
        own: Array = self.view.decode(batch) if self.view else batch
        return own.astype(self.game.observation_space.dtype, copy=False)

    def shown(self, observations: Array) -> Any:
        """What a policy gets for a batch of the game's own observations."""
        if isinstance(self.game, EnvGame):
            return self.game.as_the_env_gives(observations)
        batch = self.view.encode(observations) if self.view else observations
        if self.env and isinstance(self.env.unwrapped.observation_space, gym.spaces.Tuple):
            batch = [*map(tuple, batch.tolist())]  # type: ignore[assignment]
        for apply in self.observation_maps:
            batch = apply(batch)
        return batch

    def masks(self, observations: Array) -> Bools:
        """The masks that a policy gets. Wrappers pass on the game's, if those fit their actions."""
        actions = self.game.actions if self.is_listed else count_of(self.action_space)
        fits = actions == self.game.actions
        return (
            self.game.masks(observations) if fits else np.ones((len(observations), actions), bool)
        )

    def played(self, action_probs: Array) -> Array:
        """The probabilities of the game's actions, from those of a policy's."""
        if self.action_map is None:
            return action_probs
        return np.asarray(action_probs @ (self.action_map[:, None] == np.arange(self.game.actions)))

    def __str__(self) -> str:
        return ", ".join(filter(None, [str(self.game), str(self.objective)]))


def bare(game: Game, time_limit: int | None = None, view: View | None = None) -> ResolvedEnv:
    """A time limit longer than any episode is none."""
    if time_limit and time_limit >= (game.longest_episode or math.inf):
        time_limit = None
    return ResolvedEnv(game, Objective(time_limit), view)


def key_of(obs: Any) -> Any:
    """Equal for two observations if they hold the same numbers, whatever their types."""
    if isinstance(obs, dict):
        return tuple((name, key_of(part)) for name, part in sorted(obs.items()))
    try:
        return (np.asarray(obs, np.float64) + 0.0).tobytes()
    except (TypeError, ValueError):
        return tuple(map(key_of, obs)) if isinstance(obs, tuple | list) else repr(obs)


def each_of(batch: Any) -> list[Any]:
    """A batch's observations, each as an env would give it and safe to write to."""
    if isinstance(batch, np.ndarray):
        return batch.tolist() if batch.ndim == 1 else list(batch.copy())
    return deepcopy(batch)  # type: ignore[no-any-return]
