"""What each decision in simulated play lost against best play, given the history and the time."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from ..core.arrays import Array, Bools, Floats, Ints
from ..core.exact.histories import Decisions, states_behind
from ..core.exact.model import NotExactError
from ..core.exact.occupancy import Occupancy
from ..core.exact.solver import TIE, Solution
from ..core.objective import shortest
from ..core.optimum import solution_of
from ..interop.envs.resolved import ResolvedEnv

_MOST_EPISODES, _MOST_CELLS = 20_000, 4_000_000  # Cells are steps times the observation's size.
_LONGEST_EPISODE = 10_000  # Each step of the longest costs a pass in Python.


class DecisionLog:
    """The first episodes of a simulation, as the game inside the wrappers saw them."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        """Raises `NotExactError` if there is no best play to measure against."""
        game, objective = resolved.game, resolved.objective
        if why := resolved.why_no_optimum or resolved.why_not_exact:
            raise NotExactError(why)
        longest = shortest(game.longest_episode, objective.steps_that_count)
        if game.longest_episode and (longest or 0) > _LONGEST_EPISODE:
            raise NotExactError(
                f"episodes of over {_LONGEST_EPISODE:,} steps are too long to follow"
            )
        self.solution: Solution = solution_of(game, objective)
        self._width, self._cells, self.episodes = game.observation_size, 0, 0
        self.most_episodes = max(
            1, min(_MOST_EPISODES, _MOST_CELLS // (self._width * (longest or 1)))
        )
        self.is_too_long = False
        self._view = resolved.view
        self._steps: list[tuple[int, int, Any, Any, float]] = []  # Played one at a time, or else
        self._waves: list[list[Decisions]] = []  # side by side, with an entry for each step.

    @property
    def is_full(self) -> bool:
        return self.episodes >= self.most_episodes or self._cells >= _MOST_CELLS or self.is_too_long

    def add_episode(self, steps: list[tuple[Any, Any, float]]) -> None:
        """Each step is an observation, an action and a reward."""
        self._steps += [(stage, self.episodes, *step) for stage, step in enumerate(steps)]
        self.is_too_long |= len(steps) > _LONGEST_EPISODE
        self._cells, self.episodes = self._cells + len(steps) * self._width, self.episodes + 1

    def new_wave(self, size: int) -> Callable[[Bools, Array, Ints, Floats], None] | None:
        """A function that notes each step of episodes played side by side, if there is room."""
        if self.is_full:
            return None
        first, wave = self.episodes, list[Decisions]()
        self._waves.append(wave)
        self.episodes += size

        def record(running: Bools, observations: Array, actions: Ints, rewards: Floats) -> None:
            at = np.flatnonzero(running)
            self._cells += len(at) * self._width
            self.is_too_long |= len(wave) >= _LONGEST_EPISODE or self._cells > 10 * _MOST_CELLS
            if not self.is_too_long:
                own = observations.take(at, axis=0), actions[at], rewards[at]
                wave.append(Decisions(first + at, *own))

        return record

    def _followed(self) -> Iterator[tuple[int, Decisions, Ints]]:
        if self.is_too_long:
            raise NotExactError("the episodes are too long to follow")
        if self._steps:
            stages, episodes, seen, actions, rewards = map(np.array, zip(*self._steps, strict=True))
            own = Decisions(
                episodes,
                self._view.decode(seen) if self._view else seen,
                actions.astype(np.int64),
                rewards,
            )
            order = np.argsort(stages, kind="stable")
            steps = np.split(order, np.flatnonzero(np.diff(stages[order])) + 1)
            self._waves, self._steps = (
                [[Decisions._make(one[rows] for one in own) for rows in steps]],
                [],
            )
        followed = [states_behind(self.solution.model, wave) for wave in self._waves]
        for stage, found in enumerate(zip_longest(*followed)):
            yield from ((stage, step, states) for step, states in filter(None, found))

    def occupancy(self) -> Iterator[Occupancy]:
        """How often each move was played, per episode."""
        actions, gamma = self.solution.model.graph.allowed.shape[1], self.solution.objective.gamma
        for stage, step, states in self._followed():
            met, rows = np.unique(states, return_inverse=True)
            flow = np.zeros((len(met), actions))
            np.add.at(flow, (rows, step.actions), gamma**stage / self.episodes)
            yield Occupancy(stage, met, flow, 0.0)

    def regret(self) -> tuple[float, float, float]:
        """The mean loss per episode, and its 95% interval, which allows for an unseen slip."""
        from .intervals import mean_interval  # SciPy is slow to import.

        losses, gamma = np.zeros(self.episodes), self.solution.objective.gamma
        least, most, known_for = 0.0, 0.0, -1
        for stage, step, states in self._followed():
            if known_for != (known_for := stage if self.solution.stages else 0):
                gaps = self._gaps(stage)
                least, most = min(least, gaps.min()), max(most, gaps[np.isfinite(gaps)].max())
            losses[step.episodes] += gamma**stage * gaps[states, step.actions]
        if not np.isfinite(losses).all():
            return np.inf, np.inf, np.inf
        mean, variance = float(losses.mean()), float(losses.var(ddof=self.episodes > 1))
        if least == most == 0 and not self.solution.stages:  # No action loses anything anywhere.
            return 0.0, 0.0, 0.0
        bounds = -np.inf if least < 0 else 0, np.inf
        return mean, *mean_interval(
            mean, variance, self.episodes, bounds, max(most - least, np.ptp(losses))
        )

    def _gaps(self, stage: int) -> Floats:
        values = self.solution.action_values(stage)
        best = np.where(self.solution.model.graph.allowed, values, -np.inf).max(
            axis=1, keepdims=True
        )
        with np.errstate(invalid="ignore"):
            return np.where(abs(best - values) > TIE * abs(best), best - values, 0)
