"""`ResolvedEnv`: the game inside a user's env, and what the env's wrappers do to it."""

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
    """Who wrote some code. The less it is known, the more play it takes to trust its model."""

    KNOWWHEN = 0
    LIBRARY = 1  # Gymnasium's or Stable-Baselines3's, with nothing replaced.
    USER = 2


class Play(NamedTuple):
    """An amount of real play."""

    games: int
    steps: int


@dataclass(frozen=True, eq=False)
class ResolvedEnv:
    """All that is known about an env. The defaults describe a game with no wrappers.

    Attributes:
        game: The game inside.
        objective: The time limit, if it can cut an episode short, and the discount.
        view: Converts observations as the env's `observation=` setting asks.
        env: The env to play in, or None if any env of this game will do.
        observation_maps: What wrappers do to a batch of observations, innermost first.
        action_map: The game's action for each action of a policy, if wrappers map them.
        why_not_exact: Why values can only be simulated in `env`, if that is so.
        why_no_optimum: Why the game's optimum may not be this env's.
        keeps_rewards: Whether returns are still those of the game.
        wrappers: The names of the layers that may change observations or actions.
        has_own_masks: Whether `env` gives other action masks than the game's.
        author: Who wrote the least known code between the game's model and a policy.
        is_foreign: Whether the innermost env is another library's, or a user's own.
        must_play_env: Whether a simulation has to play `env` even where it agrees with the game.
        peers: The other envs of a vector env, which must play as `env` does.
        checked_for: The objective under which real play has agreed with the model, once it has.
        best_play_checked: How much optimal play that check had, if the env has a user's code.
        unplayed: The layers of a vector env that play bypasses, which a policy must not read.
        is_vector: Whether `env` stands for the envs of a vector env.
        is_listed: Whether `game` was listed from `env`, and so includes its wrappers.
        effort_tried: The greatest effort with which listing has failed.
        why_before_listing: Why it had no optimum before listing was tried.
        make_env: Makes a new `env`, if the user gave only its name.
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
    why_before_listing: str | None = None
    make_env: Callable[[], gym.Env[Any, Any]] | None = None

    @property
    def is_bare(self) -> bool:
        """Whether the env plays just as the game does, apart from the time limit and the view."""
        return not (self.why_not_exact or self.observation_maps or self.action_map is not None)

    @property
    def counts_wins(self) -> bool:
        """Whether every return is 0 or 1."""
        return self.game.win_or_lose and self.keeps_rewards and self.objective.gamma == 1

    @property
    def return_range(self) -> tuple[float, float]:
        """Bounds on the return of an episode."""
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
        """The env's number for the game's action 0."""
        return self.game.env_actions.start if isinstance(self.game, EnvGame) else 0

    def playable_env(self) -> gym.Env[Any, Any]:
        """Returns the user's env if there is one, and else a new one."""
        return self.env or env_of(self.game, self.objective.horizon, None, self.observation_setting)

    def played_through(self, why: str, keeps_rewards: bool = False) -> "ResolvedEnv":
        """Returns a copy that can only be simulated, with no optimum, for the reason `why`."""
        keeps_rewards &= self.keeps_rewards
        return replace(self, why_not_exact=why, why_no_optimum=why, keeps_rewards=keeps_rewards)

    def own_observations(self, inner: list[Any]) -> Array:
        """Converts observations of the innermost env to a batch of the game's own."""
        batch: Any = inner if self.view and self.view.takes_objects else np.array(inner)
        own: Array = self.view.decode(batch) if self.view else batch
        return own.astype(self.game.observation_space.dtype, copy=False)

    def shown(self, observations: Array) -> Any:
        """Converts a batch of the game's own observations to those that a policy gets."""
        if isinstance(self.game, EnvGame):
            return self.game.as_the_env_gives(observations)
        batch = self.view.encode(observations) if self.view else observations
        if self.env and isinstance(self.env.unwrapped.observation_space, gym.spaces.Tuple):
            batch = [*map(tuple, batch.tolist())]  # type: ignore[assignment]
        for apply in self.observation_maps:
            batch = apply(batch)
        return batch

    def masks(self, observations: Array) -> Bools:
        """Returns the game's action masks, or all True if wrappers change the action count."""
        actions = self.game.actions if self.is_listed else count_of(self.action_space)
        if actions == self.game.actions:
            return self.game.masks(observations)
        return np.ones((len(observations), actions), bool)

    def played(self, action_probs: Array) -> Array:
        """Converts probabilities of a policy's actions to those of the game's."""
        if self.action_map is None:
            return action_probs
        return np.asarray(action_probs @ (self.action_map[:, None] == np.arange(self.game.actions)))

    def __str__(self) -> str:
        return ", ".join(filter(None, [str(self.game), str(self.objective)]))


def bare(game: Game, time_limit: int | None = None, view: View | None = None) -> ResolvedEnv:
    """Returns a game with no wrappers. A time limit that no episode can exceed is dropped."""
    if time_limit and time_limit >= (game.longest_episode or math.inf):
        time_limit = None
    return ResolvedEnv(game, Objective(time_limit), view)


def observation_key(obs: Any) -> Any:
    """Returns a key that is equal for observations with the same numbers, whatever their types."""
    if isinstance(obs, dict):
        return tuple((name, observation_key(part)) for name, part in sorted(obs.items()))
    try:
        return (np.asarray(obs, np.float64) + 0.0).tobytes()  # The sum turns -0.0 into 0.0.
    except (TypeError, ValueError):
        return tuple(map(observation_key, obs)) if isinstance(obs, tuple | list) else repr(obs)


def split_batch(batch: Any) -> list[Any]:
    """Splits a batch into copies of its observations, each as an env would give it."""
    if isinstance(batch, np.ndarray):
        return batch.tolist() if batch.ndim == 1 else list(batch.copy())
    return deepcopy(batch)  # type: ignore[no-any-return]
