"""Many envs of one game, stepped by one compiled loop. Vector envs and simulations use it."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ..arrays import Array, Bools, Floats, WritableWhenUnpickled
from ..checks import count_up_to
from ..display.display import display_of
from ..display.rendering import render
from ..engine.batch_loops import ALL_GOOD, deal_some, step_all, step_in_blocks
from ..engine.jit import fixed_kernel
from ..engine.registers import VARYING, fit_to_registers
from ..engine.rules import Rules
from ..engine.states import blank_states, height_of
from ..game import CompiledGame, Game
from ..seeds import stream_key
from .views import View

_MOST_ENVS, _MOST_CELLS = 2**24, 2**30


def checked_size(game: Game, name: str, size: object) -> int:
    """Returns the number of envs, or raises if their states and spaces would not fit in memory."""
    width = getattr(game, "state_size", 0) + 4 * (game.observation_size + game.actions)
    return count_up_to(name, size, max(1, min(_MOST_ENVS, _MOST_CELLS // width)))


class Steps(NamedTuple):
    """The result of one step of every env. The arrays are new, so the caller may keep them."""

    observations: Array
    masks: Array
    rewards: Floats
    terminated: Bools
    reports: Array  # A column per env, which is 0 unless its episode has just terminated.
    truncated: Bools | None = None  # None where there is no time limit.

    @property
    def ended(self) -> Bools:
        return self.terminated if self.truncated is None else self.terminated | self.truncated


class Batch(WritableWhenUnpickled):
    """The states of `size` envs of one game, with their random streams and their time limit.

    Attributes:
        over: Whether each env's episode has terminated or been truncated.
    """

    view: View | None = None
    time_limit: int | None = None
    _specialised = False

    def __init__(
        self,
        game: CompiledGame,
        size: int,
        time_limit: int | None = None,
        view: View | None = None,
        specialised: bool = False,
    ) -> None:
        """With `specialised`, loops are compiled for this size of game, which takes seconds."""
        self.game, self.size, self.view, self._specialised = game, size, view, specialised
        if time_limit is not None:
            self.time_limit = count_up_to("max_episode_steps", time_limit)
            self._lengths = np.zeros(size, np.int64)
            self._cut_off = np.zeros(size, bool)  # Truncated, and not terminated.
        self._facts = game.facts
        self.states = blank_states(self._rules, size, game.state_size)
        self.streams = np.zeros((2, size), np.int64)  # The envs' keys, and their next episodes.
        self.over = np.ones(size, bool)
        self.started = False
        self._queue = np.zeros(size, np.int64)
        self._choices = game.actions
        self._obs_layout = (size, game.observation_size), game.observation_space.dtype
        self._report_layout = (game.report_size, size), game.report_dtype
        self._kernels: dict[object, Callable[..., Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kernels": {}}

    @property
    def _rules(self) -> Rules:
        return fit_to_registers(self.game.rules) if self._specialised else self.game.rules

    @cached_property
    def _runs_in_simd(self) -> bool:
        return self._rules.widths() != VARYING

    def seed(self, seeds: Iterable[int | None]) -> None:
        """Seeds each env whose seed is not None, from its next episode on."""
        for env, seed in enumerate(seeds):
            if seed is not None:
                self.streams[:, env] = stream_key(seed), 0

    def _run(self, loop: Callable[..., Any], *arguments: Any) -> Any:
        """Runs a loop from `batch_loops`. The arguments' types must be the same in every call."""
        arguments = self.states, self.streams, self.over, *arguments
        if loop not in self._kernels:
            rules = self._rules
            height = height_of(rules, self.states)
            self._kernels[loop] = partial(fixed_kernel(loop, rules, (height, *arguments)), height)
        return self._kernels[loop](*arguments)

    def _blank_outputs(self) -> tuple[Array, Array]:
        return np.empty(*self._obs_layout), np.empty((self.size, self._choices), np.int8)

    def deal(self, chosen: Bools) -> tuple[Array, Array]:
        """Starts the next episode of the chosen envs. Returns every env's observation and mask."""
        if not (self.started or chosen.all()):
            raise gym.error.ResetNeeded("the first reset() must reset every env")
        self.started = True
        outputs = self._blank_outputs()
        chosen = np.array(chosen, bool).reshape(self.size)
        if not self.time_limit:
            self._run(deal_some, chosen, *outputs)
        else:  # As in Gymnasium, a game whose time ran out still shows its mask.
            self._lengths[chosen], self._cut_off[chosen] = 0, False
            self.over &= ~self._cut_off
            self._run(deal_some, chosen, *outputs)
            self.over |= self._cut_off
        return self._observations_from(outputs[0]), outputs[1]

    def _observations_from(self, rows: Array) -> Array:
        shape = self.game.observation_space.shape or ()
        observations = rows if len(shape) == 1 else rows.reshape(self.size, *shape)
        return self.view.encode(observations, self._terminated) if self.view else observations

    @property
    def _terminated(self) -> Bools:
        return self.over & ~self._cut_off if self.time_limit else self.over

    def look(self) -> tuple[Array, Array]:
        """Returns every env's observation and mask, and changes nothing."""
        return self.deal(np.zeros(self.size, bool))

    def step(self, actions: Any, redeal: bool = False) -> Steps:
        """Steps each running env. Those that had ended wait, or with `redeal` start again."""
        if not self.started:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        given = np.asarray(actions)
        if given.shape != (self.size,) or given.dtype.kind not in "iub":
            raise ValueError(
                f"actions must be {self.size} whole numbers, one per env, "
                f"not {given.dtype} of shape {given.shape}"
            )
        rows, masks = self._blank_outputs()
        rewards, terminated = np.empty(self.size), np.empty(self.size, bool)
        was_over = self.time_limit and self.over.copy()
        int_actions = given.astype(np.int64, "C", copy=not given.flags.behaved)
        arguments = int_actions, redeal, rows, masks, rewards, terminated
        if self._runs_in_simd:
            reports = np.empty(*self._report_layout)
            bad_env = self._run(step_all, self._queue, *arguments, reports)
        else:
            reports = np.zeros(*self._report_layout, order="F")
            bad_env = self._run(step_in_blocks, *arguments, reports.T)
        if bad_env != ALL_GOOD:
            raise ValueError(
                f"action must be a whole number from 0 to {self._choices - 1}, "
                f"not {given[bad_env]} (env {bad_env})"
            )
        truncated = self._count_step(was_over, terminated, redeal) if self.time_limit else None
        return Steps(self._observations_from(rows), masks, rewards, terminated, reports, truncated)

    def _count_step(self, was_over: Any, terminated: Bools, redeal: bool) -> Bools:
        """Ends the episodes that have used up the time limit, and returns which they are."""
        self._lengths += 1
        self._lengths *= ~was_over
        truncated: Bools = self._lengths == self.time_limit
        self._cut_off = (truncated & ~terminated) | (self._cut_off & (not redeal))
        self.over |= truncated
        return truncated

    def live_info(self, masks: Array) -> dict[str, Array]:
        """Returns the entries that every `info` has, with a row per env."""
        info = {"action_mask": masks}
        for name, slot in self.game.live_slots.items():
            info[name] = self.states[: self.size, slot].copy()
        return info

    def final_info(self, reports: Array) -> dict[str, Array]:
        """Returns the entries that only an episode's last `info` has, with a row per env."""
        return {
            name: reports[place].T.astype(dtype, copy=False) for name, dtype, place in self._facts
        }

    def render(self, mode: str) -> list[Any]:
        without_view = copy(self)
        without_view.view = None  # Pictures are drawn from the game's own observations.
        observations, masks = without_view.look()
        reports = np.zeros(*self._report_layout)
        finished = self._terminated
        for env in np.flatnonzero(finished).tolist():
            self.game.rules.report(self.states[env], reports[:, env])
        live, final = self.live_info(masks), self.final_info(reports)
        frames = []
        for env, obs in enumerate(observations):
            info = live | final if finished[env] else live
            env_info = {name: rows[env] for name, rows in info.items()}
            frames.append(render(display_of(self.game).scene(obs, env_info), mode))
        return frames
