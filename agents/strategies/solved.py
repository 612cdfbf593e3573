"""The best play that the solver finds, as an agent."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.checks import action_in
from ...core.engine.jit import jit_struct
from ...core.engine.rules import HasActionCount
from ...core.exact.model import END, NotExactError
from ...core.exact.occupancy import optimal_occupancy, policy_occupancy
from ...core.exact.solver import TIE, Solution
from ...core.game import Game
from ...core.objective import Objective
from ...core.optimum import solution_of
from ..compiled_agent import NOTES, STARTED, CompiledAgent, any_allowed, as_note
from ..tabular.q_table import QTable, make_table
from .playbook import no_optimal_agent

# The notes of `Tracker`, which are all about the last step.
_REWARD, _STATE, _ACTION, _STEP, _NOTES_END = range(NOTES, NOTES + 5)


@jit_struct
class Tracker(NamedTuple):
    """Tracks the model's state along the episode, and plays the plan for the steps that are left.

    The last five fields are those of the model's graph. A move is a state with an action, and it
    has a branch for each outcome. A branch leads to a node, whose states differ by their
    observations.
    """

    observations: Array  # [state, column]
    plan: Array  # [steps left - 1, state]: the best action. The last row serves for more steps.
    horizon: int  # 0 if the plan does not depend on the time.
    start_nodes: Ints
    first_state: Ints
    first_branch: Ints
    leads_to: Array
    rewards: Floats

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        state = END
        if memory[STARTED] and memory[_STEP] + 1 != self.horizon:
            first_move = memory[_STATE] * actions.choices()
            state = self.successor(first_move + memory[_ACTION], obs, memory[_REWARD])
            for action in range(actions.choices()):  # Its advice may have been ignored.
                if state == END:
                    state = self.successor(first_move + action, obs, memory[_REWARD])
        memory[_STEP] = 0 if state == END else memory[_STEP] + 1
        for node in self.start_nodes:  # If no state follows the last, a new episode has begun.
            if state != END:
                break
            state = self.state_showing(node, obs)
        memory[STARTED], memory[_STATE] = state != END, state
        if state == END:
            return any_allowed(actions, mask, memory)
        steps_left = self.horizon - memory[_STEP]
        memory[_ACTION] = self.plan[max(min(steps_left, len(self.plan)) - 1, 0), state]
        return int(memory[_ACTION])

    def successor(self, move: int, obs: Array, reward: int) -> int:
        """Returns the state that a move led to, or END. Of several, the reward picks one."""
        first_match = END
        for branch in range(self.first_branch[move], self.first_branch[move + 1]):
            node = self.leads_to[branch]
            state = END if node == END else self.state_showing(node, obs)
            if state != END and as_note(self.rewards[branch]) == reward:
                return state
            first_match = state if first_match == END else first_match
        return first_match

    def state_showing(self, node: int, obs: Array) -> int:
        """Returns the state of this node that has this observation, or END if there is none."""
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
            self.write_checksum(self._state)


def _observations(solution: Solution) -> Array:
    """Returns each state's observation as a flat row."""
    states = np.arange(len(solution.model.node_of))
    return np.ascontiguousarray(solution.model.observe(states, 0).reshape(len(states), -1))


def tracking_agent(game: Game, objective: Objective) -> CompiledAgent:
    """Returns an agent that plays best from any point of an episode, whatever was played before."""
    try:
        return TrackingAgent(game, solution_of(game, objective))
    except NotExactError as refusal:
        raise no_optimal_agent(game, refusal) from None


def solved_agent(game: Game, objective: Objective) -> CompiledAgent:
    """Returns an optimal agent, which is a table without memory if such a table is optimal too."""
    agent = tracking_agent(game, objective)
    table = _memoryless_best_play(game, objective)
    return agent if table is None else CompiledAgent(game, table)


def may_need_memory(game: Game, objective: Objective) -> bool:
    """False if a policy without memory is known to reach the optimum."""
    return _memoryless_best_play(game, objective) is None


@lru_cache(maxsize=2)
def _memoryless_best_play(game: Game, objective: Objective) -> QTable | None:
    """Builds a table of the plan's action where it first meets each observation.

    Returns None if that table earns less than the optimum.
    """
    solution = solution_of(game, objective)
    best = solution.best_actions().copy()
    first_stage = np.full(len(best), np.inf)
    for stage, states, flow, _, _ in optimal_occupancy(solution, objective):
        new = states[flow.any(axis=1) & np.isinf(first_stage[states])]
        first_stage[new], best[new] = stage, solution.best_actions(stage)[new]
    order = np.argsort(first_stage, kind="stable")
    keys, first = np.unique(_observations(solution)[order], axis=0, return_index=True)
    values = np.eye(game.actions)[best[order][first]]
    table = make_table(game, keys, values, values)
    agent = CompiledAgent(game, table)
    try:
        parts = policy_occupancy(
            solution.model, lambda obs: agent.action_probs(obs, True, None), objective
        )
        value = sum(part.earned for part in parts)
    except NotExactError:
        return None
    return table if value >= solution.value - TIE * abs(solution.value) - 1e-15 else None
