"""Holds real play to the table that was listed from an env, wrappers and all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import compress, count
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.exact.model import END
from .listing.game import EnvGame
from .referee import START, Info, ListedModel, Outcome, TableDepartureError

Belief = dict[int, float]
_DIGITS = ".6g"  # Beliefs that agree so far count as one. No test of rates could tell them apart.


class BeliefTracker(ListedModel):
    """Its states are beliefs about the table's states, as play does not show which it is in."""

    _game: EnvGame

    def __init__(self, game: EnvGame) -> None:
        self._game, self._table = game, game.table
        self.state, self.tries = END, Counter[int]()
        self._counts = Counter[tuple[int, Outcome]]()
        self._beliefs: list[Belief] = []
        self._numbers: dict[Any, int] = {}
        self._branches: dict[int, list[tuple[Outcome, int, float]]] = {}
        start, openings = self._table.graph.start, defaultdict[Outcome, Belief](dict)
        for state in np.flatnonzero(start).tolist():
            openings[self._table.observation_of.item(state), 0.0, False][state] = start.item(state)
        self._outcomes = {START: self._numbered(openings)}

    def _numbered(self, weights: dict[Outcome, Belief]) -> dict[Outcome, tuple[float, int]]:
        outcomes = {}
        for outcome, own in weights.items():
            total = sum(own.values())
            # No state is lost to underflow, as play may yet show that it was the one.
            belief = {state: max(own[state] / total, 1e-30) for state in sorted(own)}
            key = (*belief, *(format(chance, _DIGITS) for chance in belief.values()))
            number = self._numbers.setdefault(key, len(self._beliefs))
            if number == len(self._beliefs):
                self._beliefs.append(belief)
            outcomes[outcome] = total, END if outcome[2] else number
        return outcomes

    def _branches_of(self, move: int) -> list[tuple[Outcome, int, float]]:
        if move not in self._branches:
            graph = self._table.graph
            rows = slice(*graph.first_branch[move : move + 2])
            columns = graph.leads_to, self._table.shown, graph.reward, graph.chance
            self._branches[move] = [
                ((END if after == END else shown, reward, after == END), after, chance)
                for after, shown, reward, chance in zip(
                    *(column[rows].tolist() for column in columns), strict=True
                )
            ]
        return self._branches[move]

    def legal_actions(self) -> Iterable[int]:
        any_state = next(iter(self._beliefs[self.state]))
        return compress(count(), self._table.graph.allowed[any_state].tolist())

    def outcomes_of(self, move: int) -> dict[Outcome, tuple[float, int]]:
        if move not in self._outcomes:
            belief, action = divmod(move, self._game.actions)
            weights = defaultdict[Outcome, Belief](dict)
            for state, weight in self._beliefs[belief].items():
                branches = self._branches_of(state * self._game.actions + action)
                for outcome, after, chance in branches:
                    weights[outcome][after] = weights[outcome].get(after, 0) + weight * chance
            self._outcomes[move] = self._numbered(weights)
        return self._outcomes[move]

    def follow(self, action: int | None, readings: list[Outcome]) -> bool:
        """Whether the table has one of these readings of a step. Only a sure one is counted."""
        move = START if action is None else self.state * self._game.actions + action
        outcomes = self.outcomes_of(move)
        if len(readings) != 1 or readings[0] not in outcomes:
            return any(reading in outcomes for reading in readings)
        self.tries[move] += 1
        self._counts[move, readings[0]] += 1
        self.state = outcomes[readings[0]][1]
        return True

    def _departure(self, step: str) -> TableDepartureError:
        return TableDepartureError(
            f"{self._game.id} does not play as it did when it was listed: {step}. Play depends on "
            "what was ignored, or on state or a generator out of reach, or the env has been changed"
        )


class EnvReferee:
    """Plays like the env, and raises at the first step that the table cannot give."""

    inner_obs: Any

    def __init__(self, env: gym.Env[Any, Any], model: BeliefTracker, horizon: int | None) -> None:
        self._env, self._model, self._game, self._horizon = env, model, model._game, horizon
        self._steps = self._shown = 0

    def reset(self, *, seed: int | None) -> tuple[Any, Info]:
        obs, info = self._env.reset(seed=seed)
        self._steps, shown = 0, self._game.number_shown(obs)
        if not self._model.follow(None, [(shown, 0.0, False)]):
            raise self._model._departure(f"reset gave {obs!r}")
        self._note(shown)
        return obs, info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, Info]:
        played = self._game.env_actions[action]
        obs, reward, terminated, truncated, _ = answer = self._env.step(played)
        self._steps += 1
        shown, is_time_up = self._game.number_shown(obs), self._steps == self._horizon
        readings: list[Outcome] = []
        if terminated or (truncated and self._game.ends_by_truncation):
            readings.append((END, float(reward), True))
        if not terminated and bool(truncated) == is_time_up:
            readings.append((shown, float(reward), False))
        if not self._model.follow(int(action), readings):
            before = self._game.describe_observation(self._shown)
            raise self._model._departure(
                f"at step {self._steps:,}, action {played} in {before} gave {answer[:4]}"
            )
        if not (terminated or truncated):
            self._note(shown)
        return answer

    def _note(self, shown: int) -> None:
        game, self._shown = self._game, shown
        self.inner_obs = game.keys[shown] if game.view else game.table.observations[shown]
