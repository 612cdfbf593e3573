"""The env of a problem that is too large to enumerate, which runs in Python."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from ..arrays import Bools
from ..checks import action_in
from ..display.display import display_of
from ..display.rendering import checked_render_mode, render
from ..problems.calls import Outcome
from ..problems.games import UntabledProblem
from ..problems.rejection import fined
from .single import GameEnv, Info, check_no_reset_options
from .views import view_of

_REPEATED_ONE_IN = 7  # Of the calls in play, which reaches states that no enumeration has checked.


class UntabledEnv(gym.Env[Any, Any]):
    metadata = GameEnv.metadata
    _calls = 0

    def __init__(
        self, game: UntabledProblem, render_mode: str | None, observation: str | None
    ) -> None:
        self.game, self.render_mode = game, checked_render_mode(render_mode)
        self.metadata = dict(self.metadata)  # As in `GameEnv`.
        self.view = view_of(game, observation)
        self.observation_space = (
            self.view.make_space() if self.view else game.make_observation_space()
        )
        self.action_space = gym.spaces.Discrete(game.actions)
        self._state: Hashable = None
        self._obs: Any = None
        self._mask, self._playing = np.ones(game.actions, np.int8), False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        check_no_reset_options(options)
        super().reset(seed=seed)
        # A stream for each episode, so that a deal does not depend on how earlier ones were played.
        self._rng = np.random.default_rng(self.np_random.integers(2**63))
        obs, _, _, _, info = self._play(self._ask(self.game.problem.start, "start"))
        return obs, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if not self._playing:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        action = action_in(self.game.actions, action)
        if outcomes := self._outcomes(action):
            return self._play(outcomes)
        self.game.rejected_in_play.add((self.game.decode(self._obs), action))
        return self._play(fined(self._outcomes(int(self._mask.argmax()))))

    def _outcomes(self, action: int) -> list[Outcome]:
        step = partial(self.game.problem.step, masked=not self._mask[action])
        outcomes: list[Outcome] = self._ask(step, "step", self._state, action)
        return outcomes

    def _ask(self, method: Callable[..., Any], name: str, *arguments: Any) -> Any:
        answer, self._calls = method(*arguments), self._calls + 1
        if self._calls % _REPEATED_ONE_IN == 0:
            self.game.problem.check_same((name, *arguments), answer, method(*arguments))
        return answer

    def _play(self, outcomes: list[Outcome]) -> tuple[Any, float, bool, bool, Info]:
        mark, game = self._rng.random(), self.game
        for chance, self._state, reward, over in outcomes:  # noqa: B007
            if (mark := mark - chance) < 0:
                break
        self._mask, self._playing = np.ones(game.actions, np.int8), not over
        if not (over and self._state is None):
            seen = self._ask(game.problem.observe, "observe", self._state)
            if (obs := game.observation(self._state, seen, over)) is not None:
                self._obs = obs
            if not over:
                self._mask[:] = self._ask(game.mask_reader.mask, "allowed", seen)
        if self.render_mode == "human":
            self.render()
        shown = self._obs.copy() if self._obs.ndim else self._obs.item()
        shown = self.view.encode_one(shown, over) if self.view else shown
        return shown, reward, over, False, {"action_mask": self._mask.copy()}

    def action_masks(self) -> Bools:
        """The sensible actions. Nothing is masked once the episode is over."""
        return self._mask.astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._obs is None:
            raise gym.error.ResetNeeded("there is nothing to draw; call reset() before render()")
        return render(display_of(self.game).scene(self._obs, {}), self.render_mode)
