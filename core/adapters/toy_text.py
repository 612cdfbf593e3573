"""A model in the form of Gymnasium's toy-text envs, for students' own value iteration."""

from typing import Any

import numpy as np

from ..exact.model import END, Model, NotExactError
from ..game import Game
from ..objective import Objective
from ..spaces import count_of

Transition = tuple[float, int, float, bool]
Transitions = dict[int, dict[int, list[Transition]]]

_MOST_TRANSITIONS = 3_000_000


class NoTableError(NotExactError, AttributeError):
    """Also an `AttributeError`, so that `hasattr(env, "P")` is False and does not raise."""


class ToyText:
    """A game's `P` and start distribution, with a row for each state at each stage.

    The last row is the terminal state. If observations are `Discrete`, each is its own row number.
    """

    def __init__(self, game: Game) -> None:
        try:
            model = game.model_of_knowledge(Objective())
        except NotExactError as error:
            raise NoTableError(f"P is not available: {error}") from None
        if model.hidden_history:
            raise NoTableError(f"P is not available: {model.hidden_history}")
        graph, stages, discrete_size = (
            model.graph,
            model.stages or 1,
            count_of(game.observation_space),
        )
        fan_out = np.where(graph.leads_to == END, 1, np.diff(graph.first_state)[graph.leads_to])
        size = max(fan_out[graph.chance > 0].sum() * stages, discrete_size * game.actions)
        if size > _MOST_TRANSITIONS:
            raise NoTableError(f"P is not available: {game} has too many transitions to list")

        states, actions = np.arange(len(graph.arrival)), range(game.actions)
        obs_by_stage = [model.observe(states, stage) for stage in range(stages)]
        rows = [
            (obs if discrete_size else stage * len(states) + states).tolist()
            for stage, obs in enumerate(obs_by_stage)
        ]
        ended = discrete_size or len(states) * stages
        self.transitions: Transitions = {
            row: {action: [(1.0, ended, 0.0, True)] for action in actions}
            for row in range(ended + 1)
        }
        later_rows = [*rows[1:], []] if model.stages else rows  # The last stage has no next.
        for stage_rows, next_rows in zip(rows, later_rows, strict=True):
            for state, row in enumerate(stage_rows):
                for action in actions:
                    move = state * game.actions + action
                    self.transitions[row][action] = _transitions_of(model, move, next_rows, ended)
        self.start = np.zeros(ended + 1)
        self.start[rows[0]] = graph.start[model.node_of] * graph.arrival
        self._dtype = game.observation_space.dtype
        self._rows = {
            obs.tobytes(): row
            for observations, stage_rows in zip(obs_by_stage, rows, strict=True)
            for obs, row in zip(observations, stage_rows, strict=True)
        }

    def state_of(self, obs: Any) -> int:
        try:
            return int(self._rows[np.asarray(obs, self._dtype).tobytes()])
        except KeyError:
            raise ValueError(f"{obs!r} is no observation of this game in mid-episode") from None


def _transitions_of(model: Model, move: int, next_rows: list[int], ended: int) -> list[Transition]:
    graph, transitions = model.graph, list[Transition]()
    branches = slice(*graph.first_branch[move : move + 2])
    columns = (column[branches].tolist() for column in (graph.leads_to, graph.chance, graph.reward))
    for target, chance, reward in zip(*columns, strict=True):
        if target == END or not next_rows:
            transitions.append((chance, ended, reward, True))
        else:
            transitions += [
                (chance * graph.arrival.item(state), next_rows[state], reward, False)
                for state in range(graph.first_state[target], graph.first_state[target + 1])
            ]
    return [transition for transition in transitions if transition[0] > 0]
