"""The native Gymnasium vector env that every game shares."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..arrays import Array, Bools
from ..checks import one_of, whole_number
from ..display.rendering import checked_render_mode
from ..game import CompiledGame
from .batch import Batch, Steps, checked_size
from .single import GameEnv, Info
from .sub_envs import set_attr_error, shared_attribute, single_spec
from .views import View, make_observation_space, view_of

_ENVS_WORTH_SPECIALISING = 1024  # With fewer, a step saves too little to repay the compiling.


class GameVectorEnv(gym.vector.VectorEnv[Array, Array, Array]):
    """Gives the trajectories of `SyncVectorEnv` over single envs, in one compiled loop."""

    metadata = GameEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    game_class: ClassVar[Any]
    view: View | None = None

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        observation: str | None = None,
        **options: Any,
    ) -> None:
        game = self.game_class.from_options(options)
        self._set_up(game, num_envs, autoreset_mode, render_mode, max_episode_steps, observation)

    def _set_up(
        self,
        game: CompiledGame,
        num_envs: int,
        autoreset_mode: AutoresetMode | str,
        render_mode: str | None,
        time_limit: int | None,
        observation: str | None,
    ) -> None:
        self.game, self.view = game, view_of(game, observation)
        self.num_envs = checked_size(game, "num_envs", num_envs)
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        self.single_observation_space = make_observation_space(game, self.view)
        self.single_action_space = gym.spaces.Discrete(game.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        time_limit = None if time_limit == -1 else time_limit
        specialised = self.num_envs >= _ENVS_WORTH_SPECIALISING
        self._batch = Batch(game, self.num_envs, time_limit, self.view, specialised)
        self._batch.streams[0] = np.random.default_rng().integers(2**63, size=self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        chosen = self._chosen_for_reset(dict(options or {}))
        if isinstance(seed, int | np.integer):
            first = whole_number("seed", seed, 0)
            super().reset(seed=first)
            seed = range(first, first + self.num_envs)
        if seed is not None:
            if len(seed) != self.num_envs:
                raise ValueError(f"a list of seeds needs {self.num_envs}, not {len(seed)}")
            self._batch.seed(env_seed if chosen[env] else None for env, env_seed in enumerate(seed))
        observations, masks = self._batch.deal(chosen)
        if self.render_mode == "human":
            self.render()
        info = self._batch.live_info(masks)
        for rows in info.values():
            rows[~chosen] = 0  # As in Gymnasium, an env that was not reset has no `info`.
        return observations, _with_key_masks(info, chosen)

    def _chosen_for_reset(self, options: Info) -> Bools:
        chosen = np.asarray(options.pop("reset_mask", self._everyone))
        if options:
            raise ValueError(f"reset takes only reset_mask; pass {', '.join(options)} to make_vec")
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, one per env")
        return chosen

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        batch, mode = self._batch, self.autoreset_mode
        if mode is AutoresetMode.DISABLED and batch.over.any():
            raise gym.error.ResetNeeded(
                f"env {batch.over.argmax()} has ended and autoreset is disabled; "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        steps = batch.step(actions, redeal=mode is AutoresetMode.NEXT_STEP)
        observations, ended = steps.observations, steps.ended
        masks, info = steps.masks, {}
        if np.count_nonzero(ended):
            if mode is AutoresetMode.SAME_STEP:
                info = self._final_info(steps)
                observations, masks = batch.deal(ended)
            else:
                info = self._facts(steps)
        info |= _with_key_masks(batch.live_info(masks), self._everyone)
        if self.render_mode == "human":
            self.render()
        truncated = np.zeros(self.num_envs, bool) if steps.truncated is None else steps.truncated
        return observations, steps.rewards, steps.terminated, truncated, info

    @property
    def max_episode_steps(self) -> int | None:
        """The time limit, if there is one."""
        return self._batch.time_limit

    def _facts(self, steps: Steps) -> Info:
        """Returns the final `info` entries of the envs that terminated. Truncation adds none."""
        if steps.truncated is not None and not steps.terminated.any():
            return {}
        return _with_key_masks(self._batch.final_info(steps.reports), steps.terminated)

    def _final_info(self, steps: Steps) -> Info:
        """Returns the last observation and `info` of the episodes that a same-step reset ends."""
        ended, live = steps.ended, self._batch.live_info(steps.masks)
        # An object array, as in Gymnasium: its wrappers write observations of other shapes into it.
        if ended.all():  # As in every game of fixed length. Nothing has to be picked out.
            final_obs = np.fromiter(steps.observations, object, self.num_envs)
        else:
            final_obs = np.empty(self.num_envs, object)  # Filled with None.
            final_obs[ended] = np.fromiter(steps.observations.compress(ended, axis=0), object)
            live = {name: (rows.T * ended).T for name, rows in live.items()}
        last_info = self._facts(steps) | _with_key_masks(live, ended)
        return _with_key_masks({"final_obs": final_obs, "final_info": last_info}, ended)

    def action_masks(self) -> Bools:
        """Returns the action masks, with a row per env."""
        return self._batch.look()[1].astype(bool)

    def render(self) -> tuple[Any, ...] | None:
        return None if self.render_mode is None else tuple(self._batch.render(self.render_mode))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Returns each env's attribute of this name, or that method's result."""
        if name == "action_masks":
            return tuple(self.action_masks())
        if name == "render":
            return self.render() or (None,) * self.num_envs
        if name == "spec":
            return (self.spec and single_spec(self.spec, self.max_episode_steps),) * self.num_envs
        shared = shared_attribute(name, self.game, self.render_mode, self.view)
        return (shared(*args, **kwargs) if callable(shared) else shared,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Returns each env's attribute of this name."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Raises `AttributeError`, as nothing can be set."""
        raise set_attr_error(name)


class TableVectorEnv(GameVectorEnv):
    """The vector env of a game that runs from a table."""

    def __init__(self, game: CompiledGame, *settings: Any) -> None:
        self._set_up(game, *settings)


def _with_key_masks(info: Info, has_keys: Bools) -> Info:
    """Adds Gymnasium's `_key` arrays, which say which envs have each key."""
    for name in list(info):
        info["_" + name] = has_keys.copy()
    return info
