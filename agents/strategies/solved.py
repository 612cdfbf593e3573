"""The best play that the solver finds, as an agent."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.checks import action_in
from ...core.engine.jit import jit_struct
from ...core.engine.rules import Actions
from ...core.exact.model import END, NotExactError
from ...core.exact.occupancy import follow, follow_plan
from ...core.exact.solver import TIE, Solution
from ...core.game import Game
from ...core.objective import Objective
from ...core.optimum import solution_of
from ..compiled_agent import NOTES, STARTED, CompiledAgent, any_allowed, as_note
from ..tabular.q_table import QTable, make_table
from .playbook import no_optimal_agent

_REWARD, _STATE, _ACTION, _STEP, _NOTES_END = range(NOTES, NOTES + 5)


@jit_struct
class Tracker(NamedTuple):
    """Follows the history through the model, and plays the plan for the time that is left."""

    observations: Array  # [state, column]
    plan: Array  # As in `Solution`.
    steps: int
    start_nodes: Ints
    first_state: Ints
    first_branch: Ints
    leads_to: Array
    rewards: Floats

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        state = END
        if memory[STARTED] and memory[_STEP] + 1 != self.steps:
            first_move = memory[_STATE] * actions.choices()
            state = self.successor(first_move + memory[_ACTION], obs, memory[_REWARD])
            for action in range(actions.choices()):  # Its advice may have been ignored.
                if state == END:
                    state = self.successor(first_move + action, obs, memory[_REWARD])
        memory[_STEP] = 0 if state == END else memory[_STEP] + 1
        for node in self.start_nodes:
            if state != END:
                break
            state = self.among(node, obs)
        memory[STARTED], memory[_STATE] = state != END, state
        if state == END:
            return any_allowed(actions, mask, memory)
        memory[_ACTION] = self.plan[
            max(min(self.steps - memory[_STEP], len(self.plan)) - 1, 0), state
        ]
        return int(memory[_ACTION])

    def successor(self, move: int, obs: Array, reward: int) -> int:
        """The state that a move led to. The reward settles it where the observation does not."""
        found = END
        for branch in range(self.first_branch[move], self.first_branch[move + 1]):
            state = END if self.leads_to[branch] == END else self.among(self.leads_to[branch], obs)
            if state != END and as_note(self.rewards[branch]) == reward:
                return state
            found = state if found == END else found
        return found

    def among(self, node: int, obs: Array) -> int:
        for state in range(self.first_state[node], self.first_state[node + 1]):
            same = True
            for column in range(len(obs)):
                same &= self.observations[state, column] == obs[column]
            if same:
                return state
        return END


class TrackingAgent(CompiledAgent):
    """Best play with memory. Its value is exact all the same, as it follows a known `solution`."""

    hears_rewards = True

    def __init__(self, game: Game, solution: Solution) -> None:
        graph = solution.model.graph
        tracker = Tracker(
            _observations(solution),
            solution.plan,
            solution.stages or 0,
            np.flatnonzero(graph.start),
            *(graph.first_state, graph.first_branch, graph.leads_to, graph.reward),
        )
        super().__init__(game, tracker, notes=_NOTES_END - NOTES)
        self.solution = solution

    def observe_reward(self, reward: float) -> None:
        if self._state is not None:
            self._state[0, _REWARD] = as_note(reward)

    def observe_action(self, action: int) -> None:
        if self._state is not None:
            self._state[0, _ACTION] = action_in(self.game.actions, action)
            self.seal(self._state)


def _observations(solution: Solution) -> Array:
    states = np.arange(len(solution.model.node_of))
    return np.ascontiguousarray(solution.model.observe(states, 0).reshape(len(states), -1))


def tracking_agent(game: Game, objective: Objective) -> CompiledAgent:
    """Best play from wherever the episode has got to, whichever actions were taken."""
    try:
        return TrackingAgent(game, solution_of(game, objective))
    except NotExactError as refusal:
        raise no_optimal_agent(game, refusal) from None


def solved_agent(game: Game, objective: Objective) -> CompiledAgent:
    """Best play, as a table if that can do without memory."""
    agent = tracking_agent(game, objective)
    table = _memoryless_best_play(game, objective)
    return agent if table is None else CompiledAgent(game, table)


def may_need_memory(game: Game, objective: Objective) -> bool:
    """False if a policy without memory is known to reach the optimum."""
    return _memoryless_best_play(game, objective) is None


@lru_cache(maxsize=2)
def _memoryless_best_play(game: Game, objective: Objective) -> QTable | None:
    """Answer each observation as the plan does when it first meets it, and see if that loses."""
    solution = solution_of(game, objective)
    best = solution.best_actions().copy()
    met_at = np.full(len(best), np.inf)
    for stage, states, flow, _, _ in follow_plan(solution, objective):
        new = states[flow.any(axis=1) & np.isinf(met_at[states])]
        met_at[new], best[new] = stage, solution.best_actions(stage)[new]
    order = np.argsort(met_at, kind="stable")
    keys, first = np.unique(_observations(solution)[order], axis=0, return_index=True)
    values = np.eye(game.actions)[best[order][first]]
    table = make_table(game, keys, values, values)
    agent = CompiledAgent(game, table)
    try:
        played = follow(
            solution.model, lambda seen: agent.action_probs(seen, True, None), objective
        )
        value = sum(part.earned for part in played)
    except NotExactError:
        return None
    return table if value >= solution.value - TIE * abs(solution.value) - 1e-15 else None
