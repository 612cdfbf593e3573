"""A model in the form of Gymnasium's toy-text envs, for students' own value iteration."""

from itertools import product

import numpy as np

from ..arrays import Array
from ..exact.model import END, NotExactError
from ..game import Game, model_of

Transition = tuple[float, int, float, bool]
Transitions = dict[int, dict[int, list[Transition]]]

_MOST_TRANSITIONS = 3_000_000


class NoTableError(NotExactError, AttributeError):
    """Also an `AttributeError`, so that `hasattr(env, "P")` is False and does not raise."""


class ToyText:
    """Rows are the model's states, stage after stage. One more row, the last, is the ended game."""

    def __init__(self, game: Game) -> None:
        try:
            self._model = model = model_of(game)
        except NotExactError as error:
            raise NoTableError(f"P is not available: {error}") from None
        if model.hidden_history:
            raise NoTableError(f"P is not available: {model.hidden_history}")
        fan_out = np.where(model.leads_to == END, 1, np.diff(model.first_state)[model.leads_to])
        if fan_out[model.chance > 0].sum() * model.stages > _MOST_TRANSITIONS:
            raise NoTableError(f"P is not available: {game} has too many transitions to list")

        self._dtype = game.observation_space.dtype
        self._per_stage = len(model.arrival)
        self._ended = self._per_stage * model.stages
        actions = range(game.actions)
        self.transitions: Transitions = {
            stage * self._per_stage + state: {
                act: self._listed(stage, state, act) for act in actions
            }
            for stage, state in product(range(model.stages), range(self._per_stage))
        }
        self.transitions[self._ended] = {act: [(1.0, self._ended, 0.0, True)] for act in actions}
        self.start = np.zeros(self._ended + 1)
        self.start[: model.first_state[1]] = model.arrival[: model.first_state[1]]
        self._rows = {
            obs.tobytes(): stage * self._per_stage + state
            for stage in range(model.stages)
            for state, obs in enumerate(model.observe(np.arange(self._per_stage), stage))
        }

    def _listed(self, stage: int, state: int, action: int) -> list[Transition]:
        model = self._model
        next_stage = stage + model.looped
        listed: list[Transition] = []
        branches = (table[state, action].tolist() for table in (model.chance, model.reward))
        for target, chance, reward in zip(model.leads_to[state, action], *branches, strict=True):
            if target == END or next_stage == model.stages:
                listed.append((chance, self._ended, reward, True))
            else:
                listed += [
                    (
                        chance * model.arrival.item(to),
                        next_stage * self._per_stage + to,
                        reward,
                        False,
                    )
                    for to in range(model.first_state[target], model.first_state[target + 1])
                ]
        return [transition for transition in listed if transition[0] > 0]

    def state_of(self, obs: Array) -> int:
        try:
            return self._rows[np.asarray(obs, self._dtype).tobytes()]
        except KeyError:
            raise ValueError(f"{obs!r} is no observation of this game in mid-episode") from None
