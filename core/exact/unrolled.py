"""A model that plays one round again and again, written out with a state for each stage."""

import numpy as np

from ..arrays import Array, Ints
from .model import END, Graph, Model, check_size


class _Unrolled(Model):
    """Its states are those of the first stage, then those of the second, and so on."""

    def __init__(self, model: Model, stages: int) -> None:
        graph, self._round = model.graph, model
        self._states, nodes, branches = len(graph.arrival), len(graph.start), len(graph.chance)
        check_size(f"the game over {stages:,} steps", stages * branches)

        def shifted(firsts: Array, size: int) -> Array:
            return (firsts + size * np.arange(stages)[:, None]).ravel()

        later = shifted(graph.leads_to + nodes, nodes)
        goes_on = np.tile(graph.leads_to != END, stages) & (later < stages * nodes)
        self.graph = Graph(
            np.append(graph.start, np.zeros((stages - 1) * nodes)),
            np.append(shifted(graph.first_state[:-1], self._states), stages * self._states),
            np.tile(graph.arrival, stages),
            np.tile(graph.allowed, (stages, 1)),
            np.append(shifted(graph.first_branch[:-1], branches), stages * branches),
            np.where(goes_on, later, END).astype(np.int32),
            np.tile(graph.chance, stages),
            np.tile(graph.reward, stages),
        )
        self.order, self.longest, self.tallies = np.arange(stages * nodes), stages, {}
        self.hidden_history = model.hidden_history

    def observe(self, states: Ints, stage: int) -> Array:
        stages, own = np.divmod(states, self._states)
        seen = self._round.observe(own, 0)
        for one in np.unique(stages).tolist():
            seen[stages == one] = self._round.observe(own[stages == one], one)
        return seen

    def describe(self, state: int) -> str:
        stage, own = divmod(state, self._states)
        return f"step {stage + 1}, {self._round.describe(own)}"

    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        return self._round.describe_action(state % self._states, action)


def unrolled(model: Model) -> Model:
    return _Unrolled(model, model.stages or 1)
