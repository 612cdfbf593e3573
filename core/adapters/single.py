"""The Gymnasium env that every game shares."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np

from ..arrays import Array, Bools, WritableWhenUnpickled
from ..checks import action_in, whole_number
from ..display.display import display_of
from ..display.rendering import RENDER_FPS, RENDER_MODES, checked_render_mode, render
from ..engine.episode import DEAL, LOOK, advance
from ..engine.jit import fixed_kernel
from ..game import CompiledGame
from ..seeds import stream_key
from .views import View, make_observation_space, view_of

if TYPE_CHECKING:
    from .toy_text import ToyText, Transitions

Info = dict[str, Any]
_INTEGERS = int, np.integer


def check_no_reset_options(options: Info | None) -> None:
    if options:
        raise ValueError(f"reset takes no options; pass {', '.join(options)} to gym.make")


class GameEnv(WritableWhenUnpickled, gym.Env[Any, Any]):
    """A Gymnasium env that plays a game's compiled rules. A subclass names the `game_class`."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    game_class: ClassVar[Any]
    view: View | None = None
    _last_obs: Any = None  # The final observation of the latest episode that ended.

    def __init__(
        self, render_mode: str | None = None, observation: str | None = None, **options: Any
    ) -> None:
        self._set_up(self.game_class.from_options(options), render_mode, observation)

    def _set_up(self, game: CompiledGame, render_mode: str | None, observation: str | None) -> None:
        self.game, self.view = game, view_of(game, observation)
        self.render_mode = checked_render_mode(render_mode)
        # A copy, as a vector env of Gymnasium 1.2 or 1.3 writes its autoreset mode into it.
        self.metadata = dict(self.metadata)
        self.observation_space = make_observation_space(game, self.view)
        self.action_space = gym.spaces.Discrete(game.actions)
        self._actions = game.actions
        self._blank = game.blank_observations()
        self._blank_mask = np.zeros(game.actions, np.int8)
        self._facts = game.facts
        self._live_slots = tuple(game.live_slots.items())
        self._state = np.zeros(game.state_size, np.int64)
        self._report = np.zeros(game.report_size, game.report_dtype)
        self._keyed_by: np.random.Generator | None = None  # The generator that `_key` came from.
        self._key = self._deals = 0  # The key of its random streams, and its count of episodes.
        self._playing = False

    @cached_property
    def _advance(self) -> Callable[..., tuple[float, bool]]:
        examples = self._state, self._report, DEAL, 0, 0, self._blank, self._blank_mask
        return fixed_kernel(advance, self.game.rules, examples)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_advance"}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        check_no_reset_options(options)
        if seed is not None:
            super().reset(seed=seed)
        if self._keyed_by is None or self._keyed_by is not self._np_random:
            self._keyed_by = self.np_random
            self._key, self._deals = stream_key(self.np_random), 0
        self._playing = True
        obs, _, _, _, info = self._play(DEAL)
        self._deals += 1
        if self.render_mode == "human":
            self.render()
        return self.view.encode_one(obs, False) if self.view else obs, info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if not self._playing:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        if isinstance(action, _INTEGERS) and 0 <= action < self._actions:
            result = self._play(int(action))
        else:
            result = self._play(action_in(self._actions, action))
        if self.render_mode == "human":
            self.render()
        if self.view:
            result = self.view.encode_one(result[0], result[2]), *result[1:]
        if result[2]:
            self._last_obs = result[0]
        return result

    def _play(self, action: int) -> tuple[Array, float, bool, bool, Info]:
        """Plays an action, or `DEAL` to reset or `LOOK` to observe, and builds the `info`."""
        obs, mask = self._blank.copy(), self._blank_mask.copy()
        reward, over = self._advance(
            self._state, self._report, action, self._key, self._deals, obs, mask
        )
        info: Info = {"action_mask": mask}
        for name, slot in self._live_slots:
            info[name] = self._state.item(slot)
        if over or not self._playing:
            self._playing = False
            report = self._report
            for name, kind, place in self._facts:
                info[name] = (
                    kind(report.item(place)) if type(place) is int else report[place].astype(kind)
                )
        return obs, reward, over, False, info

    def action_masks(self) -> Bools:
        """Returns the action mask. Nothing is masked once the episode is over."""
        if not self._playing:
            return np.ones(self._actions, bool)
        mask: Array = self._play(LOOK)[-1]["action_mask"]
        return mask.astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn("render() needs a mode, as in gym.make(..., render_mode='ansi')")
            return None
        if not self._deals:
            raise gym.error.ResetNeeded("there is nothing to draw; call reset() before render()")
        obs, _, _, _, info = self._play(LOOK)
        return render(display_of(self.game).scene(obs, info), self.render_mode)

    @cached_property
    def _toy_text(self) -> "ToyText":
        from .toy_text import ToyText

        return ToyText(self.game)

    @property
    def P(self) -> "Transitions":
        """`P[state][action]` lists `(probability, next state, reward, terminated)`."""
        return self._toy_text.transitions

    @property
    def initial_state_distrib(self) -> Array:
        """The chance that `reset` starts in each row of `P`."""
        return self._toy_text.start

    def state_of(self, obs: Any) -> int:
        """Returns the row of `P` for an observation.

        The last observation of an episode may equal one in mid-episode. If `obs` is the very array
        that `step` returned, it gives the terminal row. `observation="discrete"` is unambiguous.
        """
        ended = len(self.P) - 1
        if self.view and self.view.kind == "discrete":
            return whole_number("an observation", np.asarray(obs).item(), 0, ended)
        if obs is self._last_obs and np.ndim(obs):
            return ended
        try:
            return self._toy_text.state_of(
                self.view.decode(np.asarray(obs)[None])[0] if self.view else obs
            )
        except ValueError:
            if np.array_equal(obs, self._last_obs):
                return ended
            raise


class TableEnv(GameEnv):
    """The env of a game that runs from a table, such as a `Problem` that was enumerated."""

    def __init__(
        self, game: CompiledGame, render_mode: str | None, observation: str | None
    ) -> None:
        self._set_up(game, render_mode, observation)
        self._shape = game.observation_space.shape

    def _play(self, action: int) -> tuple[Any, float, bool, bool, Info]:
        row, reward, over, truncated, info = super()._play(action)
        obs = row.reshape(self._shape) if self._shape else row.item()
        return obs, reward, over, truncated, info
