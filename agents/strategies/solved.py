"""The best play that the solver finds, as an agent. For models that are trees of histories."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Ints
from ...core.engine.jit import jit_struct
from ...core.engine.rules import Rules
from ...core.exact.model import END, Model
from ...core.exact.solver import Solution
from ...core.game import Game, model_of
from ..compiled_agent import NOTES, STARTED, CompiledAgent, any_allowed
from ..tabular.q_table import make_table

_TIE = 1e-12


@jit_struct
class Tracker(NamedTuple):
    """Follows the history through the model, whichever actions were taken."""

    observations: Array
    best: Ints
    leads_to: Array  # [state, action and branch]
    first_state: Ints

    def act(self, rules: Rules, obs: Array, memory: Ints) -> int:
        state = self.among(0, obs)
        if state == END and memory[STARTED]:
            for node in self.leads_to[memory[NOTES]]:
                if state == END and node != END:
                    state = self.among(node, obs)
        memory[STARTED], memory[NOTES] = state != END, state
        return any_allowed(rules, obs, memory) if state == END else int(self.best[state])

    def among(self, node: int, obs: Array) -> int:
        for state in range(self.first_state[node], self.first_state[node + 1]):
            same = True
            for column in range(len(obs)):
                same &= self.observations[state, column] == obs[column]
            if same:
                return state
        return END


def _best_actions(game: Game) -> tuple[Model, Array, Ints]:
    model = model_of(game)
    observations = model.observe(np.arange(len(model.arrival)), 0)
    values = np.where(game.masks(observations), Solution(model).action_values(), -np.inf)
    return model, observations, (values >= values.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)


def tracking_agent(game: Game) -> CompiledAgent:
    return _tracker(game, *_best_actions(game))


def _tracker(game: Game, model: Model, observations: Array, best: Ints) -> CompiledAgent:
    leads_to = model.leads_to.reshape(len(best), -1)
    return CompiledAgent(game, Tracker(observations, best, leads_to, model.first_state), notes=1)


def solved_agent(game: Game) -> CompiledAgent:
    """A table if best play never meets one observation with two answers, else a tracker."""
    model, observations, best = _best_actions(game)
    met, node_of, nodes = np.zeros(len(best), bool), model.node_of, np.array([0])
    while (states := np.isin(node_of, nodes)).any():
        met |= states
        nodes = model.leads_to[states, best[states]]
    order = np.argsort(~met, kind="stable")  # Where histories disagree, those met come first.
    keys, first, rows = np.unique(
        observations[order], axis=0, return_index=True, return_inverse=True
    )
    answers = best[order][first]
    if (answers[rows] != best[order])[met[order]].any():
        return _tracker(game, model, observations, best)
    values = np.eye(game.actions)[answers]
    return CompiledAgent(game, make_table(game, keys, values, values))
