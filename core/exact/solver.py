"""Finds the optimal values and policy of a model, by the method that its graph needs.

Each method solves the Bellman optimality equation V(s) = max over a of E[r + gamma * V(s')].
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats
from ..objective import Objective
from .model import MOST_CELLS, Model, NotExactError
from .sweeps import backup_acyclic, backup_step

TIE = 1e-12  # Below this share of a value, a gap between two actions is rounding.
_MOST_WORK = 4e9  # Branches visited over a horizon, which is some seconds.
_WORK_PER_STAGE = 20_000  # Python's own cost, counted in branches.


def stages_within_budget(model: Model, stages: int) -> Iterator[int]:
    """Counts up to `stages`, but raises `NotExactError` once that has taken too much work."""
    for stage in range(stages):
        if stage * (len(model.graph.chance) + _WORK_PER_STAGE) > _MOST_WORK:
            raise _too_long(stages)
        yield stage


def _too_long(stages: int) -> NotExactError:
    return NotExactError(f"a time limit of {stages:,} steps is too long to work through")


class Solution(ABC):
    """The optimal policy of a model under an objective. A stage is the number of steps played.

    Attributes:
        value: The optimal expected return from the start.
        stages: The horizon, or None if the number of steps left makes no difference.
    """

    value: float

    def __init__(self, model: Model, objective: Objective) -> None:
        self.model, self.objective = model, objective
        self.stages = model.steps_under(objective)

    @abstractmethod
    def action_values(self, stage: int = 0) -> Floats:
        """Returns the optimal Q at this stage, by [state, action]."""

    @property
    @abstractmethod
    def plan(self) -> Array:
        """The best action by [steps left - 1, state]. The last row serves for any more steps."""

    def best_actions(self, stage: int = 0) -> Array:
        steps_left = self.stages - stage if self.stages else 1
        return np.asarray(self.plan[min(steps_left, len(self.plan)) - 1])

    def _action_values_from(self, next_values: Floats) -> Floats:
        _, action_values = backup_step(self.model.graph, self.objective.gamma, next_values)
        return self.model.with_masked_unknown(action_values)

    def _are_best(self, action_values: Floats) -> Array:
        values = np.where(self.model.graph.allowed, action_values, -np.inf)
        best = values.max(axis=1, keepdims=True)
        return np.asarray(values >= best - TIE * abs(best))


class _OneSweep(Solution):
    """Backward induction on a graph without loops: one sweep in reverse topological order."""

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__(model, objective)
        assert model.order is not None
        values, action_values = backup_acyclic(model.graph, model.order, objective.gamma)
        self._action_values = model.with_masked_unknown(action_values)
        self.value = float(model.graph.start @ values)

    def action_values(self, stage: int = 0) -> Floats:
        return self._action_values

    @cached_property
    def plan(self) -> Array:
        return np.asarray(self._are_best(self._action_values).argmax(axis=1)[None], np.int32)


class _Induction(Solution):
    """Backward induction over a horizon: V[k + 1] = T V[k] with k steps left, from V[0] = 0."""

    stages: int

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__(model, objective)
        self._rows = 0  # How many V[k] there are before they stop changing.
        for values in self._values_by_steps_left():
            self.value, self._rows = float(model.graph.start @ values), self._rows + 1

    def _values_by_steps_left(self) -> Iterator[Floats]:
        """Yields V[0], V[1] and so on, until the horizon or until one more step changes nothing."""
        values = np.zeros(len(self.model.graph.start))
        yield values
        for _ in stages_within_budget(self.model, self.stages):
            next_values = values
            values, _ = backup_step(self.model.graph, self.objective.gamma, next_values)
            if np.array_equal(next_values, values):
                return
            yield values

    @cached_property
    def _value_history(self) -> list[Floats]:
        """Every V[k]. It is stored only on demand, as the optimum alone needs just two."""
        if self._rows * len(self.model.graph.start) > MOST_CELLS:
            raise _too_long(self.stages)
        return list(self._values_by_steps_left())

    def action_values(self, stage: int = 0) -> Floats:
        steps_left = min(self.stages - stage, self._rows)
        return self._action_values_from(self._value_history[steps_left - 1])

    @cached_property
    def plan(self) -> Array:
        """Ties go to the action that is best with one step less, so that play does not stall."""
        states = np.arange(len(self.model.node_of))
        plan = np.zeros((min(len(self._value_history), self.stages), len(states)), np.int32)
        for row in range(len(plan)):
            are_best = self._are_best(self.action_values(self.stages - 1 - row))
            previous = plan[max(row - 1, 0)]
            plan[row] = np.where(are_best[states, previous], previous, are_best.argmax(axis=1))
        return plan


class _PolicyIteration(Solution):
    """Policy iteration, for a graph with loops and no horizon."""

    def __init__(self, model: Model, objective: Objective) -> None:
        from .policy_iteration import best_play  # SciPy is slow to import.

        super().__init__(model, objective)
        values, self._best = best_play(model.graph, objective.gamma)
        self._action_values = self._action_values_from(values)
        starts = model.graph.start > 0
        self.value = float(model.graph.start[starts] @ values[starts])

    def action_values(self, stage: int = 0) -> Floats:
        return self._action_values

    @cached_property
    def plan(self) -> Array:
        return self._best[None].astype(np.int32)


def solve(model: Model, objective: Objective) -> Solution:
    """Solves a model by the method that it needs.

    Raises:
        UnsolvableError: If the optimum is unbounded or undefined.
        NotExactError: If the horizon is too long to work through.
    """
    if model.steps_under(objective):
        return _Induction(model, objective)
    return (_PolicyIteration if model.order is None else _OneSweep)(model, objective)
