"""From how often a policy plays each move to a list of its mistakes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.exact.occupancy import Occupancy
from ..core.exact.solver import Solution

_TIE = 1e-13  # Below this share of a value, a gap between two actions is rounding.


@dataclass(frozen=True)
class Mistake:
    """A situation in which a policy departs from best play.

    Attributes:
        situation: What the player has seen, in words.
        action: What the policy does. `does` has it in words.
        best_action: What it should do. `should` has it in words.
        frequency: Times per episode that the policy is in this situation and acts so. With a
            discount, a later time counts for less.
        cost: Its share of the regret: the frequency times what the action loses.
        chances: Of what is hidden, given what was seen, where the game tells.
    """

    situation: str
    action: int
    best_action: int
    does: str
    should: str
    frequency: float
    cost: float
    chances: dict[str, float]

    def __str__(self) -> str:
        return f"{self.situation}: {self.does}, should {self.should}"


class Losses:
    """How often each move is a mistake, and what that costs. The arrays are [state, action]."""

    def __init__(self, solution: Solution, parts: Iterable[Occupancy]) -> None:
        self._solution, self._model = solution, solution.model
        shape = self._model.graph.allowed.shape
        self._frequency, self._cost, self._worst = np.zeros((3, *shape))
        self._better = np.zeros(shape, np.int64)  # The best action when the mistake cost most.
        self._first_stage, self._last_stage = np.full(shape, np.inf), np.zeros(shape)
        self._sometimes_right = np.zeros(shape, bool)
        for part in parts:
            self._add(part)

    def _add(self, part: Occupancy) -> None:
        states, flow = part.states, part.flow
        values = self._solution.action_values(part.stage)[states]
        allowed = np.where(self._model.graph.allowed[states], values, -np.inf)
        best = allowed.max(axis=1, keepdims=True)
        better = (
            allowed.argmax(axis=1)
            if self._model.stages
            else self._solution.best_actions(part.stage)[states]
        )
        with np.errstate(invalid="ignore"):  # Once all is lost, nothing more can be.
            gap = np.where(np.isfinite(best), best - values, 0)
        wrong = (abs(gap) > _TIE * np.maximum(1, abs(best))) & (flow > 0)
        cost = np.multiply(flow, gap, out=np.zeros_like(gap), where=wrong)
        if part.trapped and not wrong.any() and (forgone := part.trapped * best.max()) > _TIE:
            # No single step of the loop loses anything, but staying in it for ever does.
            wrong = (flow > 0) & (np.arange(flow.shape[1]) != better[:, None])
            cost = wrong * forgone / max(1, wrong.sum())
        self._record(part, wrong, cost, better)

    def _record(self, part: Occupancy, wrong: Bools, cost: Floats, better: Ints) -> None:
        self._sometimes_right[part.states] |= (part.flow > 0) & ~wrong
        rows, actions = np.nonzero(wrong)
        moves, costs = (part.states[rows], actions), cost[rows, actions]
        self._frequency[moves] += part.flow[rows, actions]
        self._cost[moves] += costs
        self._better[moves] = np.where(
            abs(costs) >= self._worst[moves], better[rows], self._better[moves]
        )
        self._worst[moves] = np.maximum(abs(costs), self._worst[moves])
        self._first_stage[moves] = np.minimum(self._first_stage[moves], part.stage)
        self._last_stage[moves] = part.stage

    def most_costly(self, limit: int | None) -> Iterable[Mistake]:
        model, (states, actions) = self._model, np.nonzero(self._cost)
        groups = model.topics(states) * self._cost.shape[1] + actions
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        frequencies, costs = (
            np.bincount(group, one[states, actions]) for one in (self._frequency, self._cost)
        )
        for at in np.argsort(-costs, kind="stable")[:limit]:
            state, action = int(states[first[at]]), int(actions[first[at]])
            better = int(self._better[state, action])
            yield Mistake(
                model.describe(state) + self._when(state, action),
                action,
                better,
                model.describe_action(state, action)[0],
                model.describe_action(state, better)[1],
                float(frequencies[at]),
                float(costs[at]),
                model.beliefs(state),
            )

    def _when(self, state: int, action: int) -> str:
        """For a move that is a mistake only at some times, which those are."""
        steps = self._solution.stages
        if not steps or self._model.stages or not self._sometimes_right[state, action]:
            return ""
        most, fewest = (
            steps - int(one[state, action]) for one in (self._first_stage, self._last_stage)
        )
        left = (
            f"{fewest:,} to {most:,} steps" if fewest < most else f"{most:,} step{'s' * (most > 1)}"
        )
        return f", with {left} left"
