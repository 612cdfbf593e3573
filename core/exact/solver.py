"""Best play in a model: by one backward sweep, induction over a horizon, or policy iteration."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats, Ints
from ..engine.lazy import lazy_kernel
from ..objective import Objective
from .model import MOST_CELLS, Model, NotExactError
from .sweeps import back_up

TIE = 1e-12  # Below this share of a value, a gap between two actions is rounding.
_MOST_WORK = 4e9  # Branches visited over a horizon, which is some seconds.
_WORK_PER_STAGE = 20_000  # Python's own cost, counted in branches.


def stages_within_budget(model: Model, stages: int) -> Iterator[int]:
    """Count up to `stages`, but give up once that has taken too long."""
    for stage in range(stages):
        if stage * (len(model.graph.chance) + _WORK_PER_STAGE) > _MOST_WORK:
            raise _too_long(stages)
        yield stage


def _too_long(stages: int) -> NotExactError:
    return NotExactError(f"a time limit of {stages:,} steps is too long to work through")


class Solution(ABC):
    """The best play of a model under an objective. A stage is the number of steps played."""

    value: float

    def __init__(self, model: Model, objective: Objective) -> None:
        self.model, self.objective = model, objective
        self.stages = model.steps_under(objective)

    @abstractmethod
    def action_values(self, stage: int = 0) -> Floats:
        """[state, action]: the return from acting so and playing best from then on."""

    @property
    @abstractmethod
    def plan(self) -> Array:
        """[steps left - 1, state]: the best action. The last row serves for any more steps."""

    def best_actions(self, stage: int = 0) -> Array:
        steps_left = self.stages - stage if self.stages else 1
        return np.asarray(self.plan[min(steps_left, len(self.plan)) - 1])

    def _back_up(self, ahead: Floats, worth: Floats, order: Ints | None = None) -> Floats:
        graph = self.model.graph
        order = np.arange(len(worth)) if order is None else order
        action_values = np.empty(graph.allowed.shape)
        lazy_kernel(back_up)(graph, order, self.objective.gamma, None, ahead, worth, action_values)
        return self.model.with_blanks_unknown(action_values)

    def _are_best(self, action_values: Floats) -> Array:
        values = np.where(self.model.graph.allowed, action_values, -np.inf)
        best = values.max(axis=1, keepdims=True)
        return np.asarray(values >= best - TIE * abs(best))


class _OneSweep(Solution):
    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__(model, objective)
        worth = np.zeros(len(model.graph.start))
        self._action_values = self._back_up(worth, worth, model.order)
        self.value = float(model.graph.start @ worth)

    def action_values(self, stage: int = 0) -> Floats:
        return self._action_values

    @cached_property
    def plan(self) -> Array:
        return np.asarray(self._are_best(self._action_values).argmax(axis=1)[None], np.int32)


class _Induction(Solution):
    stages: int

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__(model, objective)
        self._rows = 0
        for worth in self._worth_by_steps_left():
            self.value, self._rows = float(model.graph.start @ worth), self._rows + 1

    def _worth_by_steps_left(self) -> Iterator[Floats]:
        """From no step left upward, until one more step changes nothing."""
        yield (worth := np.zeros(len(self.model.graph.start)))
        for _ in stages_within_budget(self.model, self.stages):
            ahead, worth = worth, np.empty_like(worth)
            self._back_up(ahead, worth)
            if np.array_equal(ahead, worth):
                return
            yield worth

    @cached_property
    def _worth(self) -> list[Floats]:
        """Kept only when it is asked for, as the optimum alone needs two rows."""
        if self._rows * len(self.model.graph.start) > MOST_CELLS:
            raise _too_long(self.stages)
        return list(self._worth_by_steps_left())

    def action_values(self, stage: int = 0) -> Floats:
        ahead = self._worth[min(self.stages - stage, self._rows) - 1]
        return self._back_up(ahead, np.empty_like(ahead))

    @cached_property
    def plan(self) -> Array:
        """On a tie it keeps the action that was best with less time, so it does not dawdle."""
        states = np.arange(len(self.model.node_of))
        plan = np.zeros((min(len(self._worth), self.stages), len(states)), np.int32)
        for row in range(len(plan)):
            are_best = self._are_best(self.action_values(self.stages - 1 - row))
            hurried = plan[max(row - 1, 0)]
            plan[row] = np.where(are_best[states, hurried], hurried, are_best.argmax(axis=1))
        return plan


class _PolicyIteration(Solution):
    def __init__(self, model: Model, objective: Objective) -> None:
        from .policy_iteration import best_play  # SciPy is slow to import.

        super().__init__(model, objective)
        worth, self._best = best_play(model.graph, objective.gamma)
        self._action_values = self._back_up(worth, np.empty_like(worth))
        starts = model.graph.start > 0
        self.value = float(model.graph.start[starts] @ worth[starts])

    def action_values(self, stage: int = 0) -> Floats:
        return self._action_values

    @cached_property
    def plan(self) -> Array:
        return self._best[None].astype(np.int32)


def solve(model: Model, objective: Objective) -> Solution:
    """Solve a model by the method that it needs.

    Raises:
        UnsolvableError: If the optimum is unbounded or undefined.
        NotExactError: If the horizon is too long to work through.
    """
    if model.steps_under(objective):
        return _Induction(model, objective)
    return (_PolicyIteration if model.order is None else _OneSweep)(model, objective)
