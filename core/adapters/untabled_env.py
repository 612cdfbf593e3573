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
from ..problems.calls import StepOutcome
from ..problems.games import UntabledProblem
from ..problems.rejection import fined
from .single import GameEnv, Info, check_no_reset_options
from .views import make_observation_space, view_of

_CALLS_PER_CHECK = 7  # Play reaches states that no enumeration has checked for purity.


class UntabledEnv(gym.Env[Any, Any]):
    metadata = GameEnv.metadata
    _calls = 0

    def __init__(
        self, game: UntabledProblem, render_mode: str | None, observation: str | None
    ) -> None:
        self.game, self.render_mode = game, checked_render_mode(render_mode)
        self.metadata = dict(self.metadata)  # As in `GameEnv`.
        self.view = view_of(game, observation)
        self.observation_space = make_observation_space(game, self.view)
        self.action_space = gym.spaces.Discrete(game.actions)
        self._state: Hashable = None
        self._obs: Any = None
        self._mask, self._playing = np.ones(game.actions, np.int8), False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        check_no_reset_options(options)
        super().reset(seed=seed)
        # A stream for each episode, so that a deal does not depend on how earlier ones were played.
        self._rng = np.random.default_rng(self.np_random.integers(2**63))
        obs, _, _, _, info = self._play(self._call_problem(self.game.problem.start, "start"))
        return obs, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if not self._playing:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        action = action_in(self.game.actions, action)
        if outcomes := self._outcomes(action):
            return self._play(outcomes)
        # The problem rejected this masked action, so an allowed one is played with a penalty.
        self.game.rejected_in_play.add((self.game.decode(self._obs), action))
        return self._play(fined(self._outcomes(int(self._mask.argmax()))))

    def _outcomes(self, action: int) -> list[StepOutcome]:
        step = partial(self.game.problem.step, masked=not self._mask[action])
        outcomes: list[StepOutcome] = self._call_problem(step, "step", self._state, action)
        return outcomes

    def _call_problem(self, method: Callable[..., Any], name: str, *arguments: Any) -> Any:
        """Calls a method of the problem, and now and then checks that a second call agrees."""
        answer, self._calls = method(*arguments), self._calls + 1
        if self._calls % _CALLS_PER_CHECK == 0:
            self.game.problem.check_same((name, *arguments), answer, method(*arguments))
        return answer

    def _play(self, outcomes: list[StepOutcome]) -> tuple[Any, float, bool, bool, Info]:
        """Draws one of the outcomes, moves to its state, and returns what `step` returns."""
        draw, game = self._rng.random(), self.game
        for chance, self._state, reward, over in outcomes:  # noqa: B007
            if (draw := draw - chance) < 0:
                break
        self._mask, self._playing = np.ones(game.actions, np.int8), not over
        if not (over and self._state is None):
            observed = self._call_problem(game.problem.observe, "observe", self._state)
            if (obs := game.observation(self._state, observed, over)) is not None:
                self._obs = obs
            if not over:
                self._mask[:] = self._call_problem(game.mask_reader.mask, "allowed", observed)
        if self.render_mode == "human":
            self.render()
        output = self._obs.copy() if self._obs.ndim else self._obs.item()
        output = self.view.encode_one(output, over) if self.view else output
        return output, reward, over, False, {"action_mask": self._mask.copy()}

    def action_masks(self) -> Bools:
        """Returns the action mask. Nothing is masked once the episode is over."""
        return self._mask.astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._obs is None:
            raise gym.error.ResetNeeded("there is nothing to draw; call reset() before render()")
        return render(display_of(self.game).scene(self._obs, {}), self.render_mode)
