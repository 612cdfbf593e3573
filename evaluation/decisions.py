"""Estimates regret from simulated play, as the sum of what each decision lost against best play.

A decision loses V*(s) - Q*(s, a), where s is the model's state given the history and the time.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Floats, Ints
from ..core.exact.histories import Episodes, moves_played
from ..core.exact.model import NotExactError
from ..core.exact.occupancy import Occupancy
from ..core.exact.solver import TIE
from ..core.objective import shortest
from ..interop.envs.resolved import ResolvedEnv
from .optimum import best_play

MOST_EPISODES, _MOST_CELLS = 20_000, 4_000_000  # Cells are steps times the observation's size.
_BRANCHES_PER_CELL = 50  # Looking through this many takes about as long as reading one number.
LONGEST_EPISODE = 10_000  # Each step of the longest may cost a pass in Python.


class DecisionLog:
    """The model's moves that were played in the first episodes of a simulation."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        """Raises `NotExactError` if there is no best play to measure against."""
        game = resolved.game
        if resolved.why_not_exact:
            raise NotExactError(resolved.why_not_exact)
        longest = shortest(game.longest_episode, resolved.objective.steps_that_count)
        if game.longest_episode and (longest or 0) > LONGEST_EPISODE:
            raise _too_long()
        self.solution = best_play(resolved)
        graph = self.solution.model.graph
        branches = len(graph.chance) // graph.allowed.size
        self._room = _MOST_CELLS // max(game.observation_size, branches // _BRANCHES_PER_CELL)
        self.most_episodes = max(1, min(MOST_EPISODES, self._room // (longest or 1)))
        self.episodes = 0
        self._parts: list[tuple[Ints, Array]] = []  # The lengths of some episodes, and their moves.
        self._refusal: NotExactError | None = None

    @property
    def is_full(self) -> bool:
        return self.episodes >= self.most_episodes or self._room <= 0 or self._refusal is not None

    def add(self, episodes: Episodes) -> None:
        """Records some episodes. If the model cannot follow them, reading the log will raise."""
        self.episodes += len(episodes.lengths)
        self._room -= len(episodes.actions)
        if episodes.lengths.max() > LONGEST_EPISODE:
            return self.give_up()
        try:
            self._parts.append((episodes.lengths, moves_played(self.solution.model, episodes)))
        except NotExactError as refusal:
            self._refusal = refusal

    def add_episode(self, observations: Array, actions: ArrayLike, rewards: ArrayLike) -> None:
        lengths = np.array([len(observations)])
        self.add(Episodes(lengths, observations, np.array(actions, np.int64), np.array(rewards)))

    def give_up(self) -> None:
        """Marks the log as unusable, because an episode was too long to record."""
        self._refusal = _too_long()

    def _by_stage(self) -> Iterator[tuple[int, Ints, Array]]:
        """Yields each stage, with the episodes that got that far and the moves that they played."""
        lengths, moves = map(np.concatenate, zip(*self._parts, strict=True))
        starts, running = np.cumsum(lengths) - lengths, np.arange(len(lengths))
        for stage in range(lengths.max()):
            running = running[lengths[running] > stage]
            yield stage, running, moves[starts[running] + stage]

    def occupancy(self) -> Iterator[Occupancy]:
        """Yields, for each stage, each move's discounted count per episode."""
        if self._refusal:
            raise self._refusal
        actions, gamma = self.solution.model.graph.allowed.shape[1], self.solution.objective.gamma
        for stage, _, moves in self._by_stage():
            states, rows = np.unique(moves // actions, return_inverse=True)
            flow = np.zeros((len(states), actions))
            np.add.at(flow, (rows, moves % actions), gamma**stage / self.episodes)
            yield Occupancy(stage, states.astype(np.int64), flow, 0.0)

    def regret(self) -> tuple[float, float, float]:
        """Returns the mean loss per episode, and a 95% interval that allows for unseen errors."""
        from .intervals import mean_interval  # SciPy is slow to import.

        if self._refusal:
            raise self._refusal
        losses, least, most = self._losses()
        if not np.isfinite(losses).all():
            return np.inf, np.inf, np.inf
        if least == most == 0 and not self.solution.stages:  # No action loses anything anywhere.
            return 0.0, 0.0, 0.0
        mean, variance = float(losses.mean()), float(losses.var(ddof=self.episodes > 1))
        bounds, spread = (-np.inf if least < 0 else 0, np.inf), max(most - least, np.ptp(losses))
        return mean, *mean_interval(mean, variance, self.episodes, bounds, spread)

    def _losses(self) -> tuple[Floats, float, float]:
        """Returns each episode's loss, and the least and the most that one decision can lose."""
        gamma, gaps = self.solution.objective.gamma, self._gaps(0)
        ranges = [_finite_range(gaps)]
        if gamma == 1 and not self.solution.stages:  # A move then loses the same at any time.
            losses_by_part = [
                np.add.reduceat(gaps.take(moves), np.cumsum(lengths) - lengths)
                for lengths, moves in self._parts
            ]
            losses = np.concatenate(losses_by_part)
        else:
            losses = np.zeros(self.episodes)
            for stage, episodes, moves in self._by_stage():
                if stage and self.solution.stages:
                    ranges.append(_finite_range(gaps := self._gaps(stage)))
                losses[episodes] += gamma**stage * gaps.take(moves)
        return losses, float(np.min(ranges)), float(np.max(ranges))

    def _gaps(self, stage: int) -> Floats:
        """Returns V*(s) - Q*(s, a) for each state and action, with 0 for a tie."""
        values, allowed = self.solution.action_values(stage), self.solution.model.graph.allowed
        best = np.where(allowed, values, -np.inf).max(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            return np.where(abs(best - values) > TIE * abs(best), best - values, 0)


def _finite_range(gaps: Floats) -> tuple[float, float]:
    return gaps.min(initial=0), gaps[np.isfinite(gaps)].max(initial=0)


def _too_long() -> NotExactError:
    return NotExactError(f"episodes of over {LONGEST_EPISODE:,} steps are too long to follow")
