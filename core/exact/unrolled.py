"""Writes out a model of one repeated round as a graph without loops, with a copy per stage."""

import numpy as np

from ..arrays import Array, Ints
from .model import END, Graph, Model, check_size


class _Unrolled(Model):
    """A model whose states are those of the first stage, then those of the second, and so on."""

    def __init__(self, model: Model, stages: int) -> None:
        graph, self._round = model.graph, model
        self._states, nodes, branches = len(graph.arrival), len(graph.start), len(graph.chance)
        check_size(f"the game over {stages:,} steps", stages * branches)

        def shifted(indices: Array, size: int) -> Array:
            """Repeats the indices for each stage, with `size` added from one stage to the next."""
            return (indices + size * np.arange(stages)[:, None]).ravel()

        leads_to = shifted(graph.leads_to + nodes, nodes)
        goes_on = np.tile(graph.leads_to != END, stages) & (leads_to < stages * nodes)
        self.graph = Graph(
            np.append(graph.start, np.zeros((stages - 1) * nodes)),
            np.append(shifted(graph.first_state[:-1], self._states), stages * self._states),
            np.tile(graph.arrival, stages),
            np.tile(graph.allowed, (stages, 1)),
            np.append(shifted(graph.first_branch[:-1], branches), stages * branches),
            np.where(goes_on, leads_to, END).astype(np.int32),
            np.tile(graph.chance, stages),
            np.tile(graph.reward, stages),
        )
        self.order, self.longest, self.tallies = np.arange(stages * nodes), stages, {}
        self.hidden_history = model.hidden_history

    def observe(self, states: Ints, stage: int) -> Array:
        stages, round_states = np.divmod(states, self._states)
        observations = self._round.observe(round_states, 0)
        for step in np.unique(stages).tolist():
            observations[stages == step] = self._round.observe(round_states[stages == step], step)
        return observations

    def describe(self, state: int) -> str:
        stage, round_state = divmod(state, self._states)
        return f"step {stage + 1}, {self._round.describe(round_state)}"

    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        return self._round.describe_action(state % self._states, action)


def unrolled(model: Model) -> Model:
    return _Unrolled(model, model.stages or 1)
