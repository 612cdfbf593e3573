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
    """Rows are the model's states, stage after stage. One more row, the last, is the ended game.

    Where an observation is one whole number, that number is its row, as in toy-text envs.
    """

    def __init__(self, game: Game) -> None:
        try:
            model = game.model_of_knowledge(Objective())
        except NotExactError as error:
            raise NoTableError(f"P is not available: {error}") from None
        if model.hidden_history:
            raise NoTableError(f"P is not available: {model.hidden_history}")
        graph, stages, numbered = model.graph, model.stages or 1, count_of(game.observation_space)
        fan_out = np.where(graph.leads_to == END, 1, np.diff(graph.first_state)[graph.leads_to])
        if (
            max(fan_out[graph.chance > 0].sum() * stages, numbered * game.actions)
            > _MOST_TRANSITIONS
        ):
            raise NoTableError(f"P is not available: {game} has too many transitions to list")

        states, actions = np.arange(len(graph.arrival)), range(game.actions)
        seen = [model.observe(states, stage) for stage in range(stages)]
        rows = [
            (obs if numbered else stage * len(states) + states).tolist()
            for stage, obs in enumerate(seen)
        ]
        ended = numbered or len(states) * stages
        self.transitions: Transitions = {
            row: {action: [(1.0, ended, 0.0, True)] for action in actions}
            for row in range(ended + 1)
        }
        for stage, own_rows in enumerate(rows):
            next_rows = (
                own_rows if not model.stages else rows[stage + 1] if stage + 1 < stages else []
            )
            for state, row in enumerate(own_rows):
                for action in actions:
                    move = state * game.actions + action
                    self.transitions[row][action] = _listed(model, move, next_rows, ended)
        self.start = np.zeros(ended + 1)
        self.start[rows[0]] = graph.start[model.node_of] * graph.arrival
        self._dtype = game.observation_space.dtype
        self._rows = {
            obs.tobytes(): row
            for observations, own_rows in zip(seen, rows, strict=True)
            for obs, row in zip(observations, own_rows, strict=True)
        }

    def state_of(self, obs: Any) -> int:
        try:
            return int(self._rows[np.asarray(obs, self._dtype).tobytes()])
        except KeyError:
            raise ValueError(f"{obs!r} is no observation of this game in mid-episode") from None


def _listed(model: Model, move: int, next_rows: list[int], ended: int) -> list[Transition]:
    graph, listed = model.graph, list[Transition]()
    branches = slice(*graph.first_branch[move : move + 2])
    columns = (column[branches].tolist() for column in (graph.leads_to, graph.chance, graph.reward))
    for target, chance, reward in zip(*columns, strict=True):
        if target == END or not next_rows:
            listed.append((chance, ended, reward, True))
        else:
            listed += [
                (chance * graph.arrival.item(to), next_rows[to], reward, False)
                for to in range(graph.first_state[target], graph.first_state[target + 1])
            ]
    return [transition for transition in listed if transition[0] > 0]
