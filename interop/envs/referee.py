"""Holds each step in a real env to what its model, and the tables of its wrappers, allow."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.adapters.problem_envs import env_of
from ...core.exact.model import END, NotExactError
from ...core.tabled_game import TabledGame
from .hooks import Event
from .resolved import ResolvedEnv, each_of, key_of

_SURPRISE = 14  # A sound env is taken to be off in its rates with a chance of exp(-_SURPRISE).
START = -1  # In place of a move.

Info = dict[str, Any]
Outcome = tuple[Any, float, bool]  # The observation's key, the reward and `terminated`.


class DepartureError(NotExactError):
    """The env did something that its model cannot."""


class TableDepartureError(DepartureError):
    """It was the innermost env that did so, which leaves its table worthless."""


class TwinModel:
    """One of our own envs must play just as a new one does from the same seed."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        self._game = resolved.game
        self._twin = env_of(resolved.game, None, None, resolved.observation_setting)

    def hold(self, event: Event, seed: int | None) -> None:
        if event.action is None:
            expected = Event(None, self._twin.reset(seed=seed)[0])
        else:
            expected = Event(event.action, *self._twin.step(event.action)[:4])  # type: ignore[arg-type]
        if key_of(event.obs) != key_of(expected.obs) or event[2:] != expected[2:]:
            raise DepartureError(
                f"the env did not play as {self._game} does: it gave {event[1:4]} where the game "
                f"gives {expected[1:4]}"
            )

    def hold_rates(self) -> None:
        """Equal steps come at equal rates."""


class ListedModel:
    """Another library's env must give the outcomes that its table lists, at about their rates."""

    def __init__(self, game: TabledGame) -> None:
        self._game, self._table = game, game.table
        self.state, self.tries = END, Counter[int]()
        self._counts = Counter[tuple[int, Outcome]]()
        start, shown = self._table.graph.start, self._table.observation_of
        self._outcomes: dict[int, dict[Outcome, tuple[float, int]]] = {
            START: {
                (self._key(shown.item(state)), 0.0, False): (start.item(state), state)
                for state in np.flatnonzero(start).tolist()
            }
        }

    def _key(self, observation_number: int) -> Any:
        return key_of(self._table.observations[observation_number])

    def legal_actions(self) -> Iterable[int]:
        return range(self._game.actions)

    def outcomes_of(self, move: int) -> dict[Outcome, tuple[float, int]]:
        """Each outcome's chance and next state."""
        if move not in self._outcomes:
            graph, outcomes = self._table.graph, self._outcomes.setdefault(move, {})
            for branch in range(graph.first_branch.item(move), graph.first_branch.item(move + 1)):
                after, shown = graph.leads_to.item(branch), self._table.shown.item(branch)
                key = self._key(shown), graph.reward.item(branch), after == END
                outcomes[key] = outcomes.get(key, (0.0,))[0] + graph.chance.item(branch), after
        return self._outcomes[move]

    def hold(self, event: Event, seed: int | None) -> None:
        is_reset = event.action is None
        move = START if is_reset else self.state * self._game.actions + int(event.action)
        outcome = key_of(event.obs), event.reward, event.terminated
        if event.truncated:
            raise self._departure("it truncates episodes by itself")
        if outcome not in self.outcomes_of(move):
            if is_reset:
                raise self._departure(f"reset gave {event.obs!r}")
            before = self._game.describe_observation(self._table.observation_of.item(self.state))
            raise self._departure(f"action {event.action} in {before} gave {event[1:4]}")
        self.tries[move] += 1
        self._counts[move, outcome] += 1
        self.state = self._outcomes[move][outcome][1]

    def hold_rates(self) -> None:
        """Test each outcome by Bernstein's bound: alone, and pooled with those like it."""
        excess, variance = defaultdict[object, float](float), defaultdict[object, float](float)
        for move, tries in self.tries.items():
            for place, (outcome, (chance, _)) in enumerate(self._outcomes[move].items()):
                for group in (move, outcome), (place, round(chance, 6)), outcome[1:]:
                    excess[group] += self._counts[move, outcome] - tries * chance
                    variance[group] += tries * chance * max(0, 1 - chance)
        surprise = _SURPRISE + math.log(2 * len(excess))
        for pooled, gap in excess.items():
            if abs(gap) > surprise / 3 + math.sqrt(
                surprise**2 / 9 + 2 * surprise * variance[pooled]
            ):
                raise self._departure("outcomes come at other rates than it says")

    def _departure(self, step: str) -> TableDepartureError:
        return TableDepartureError(f"{self._game.id} does not agree with its P: {step}")


def model_for(resolved: ResolvedEnv) -> TwinModel | ListedModel:
    if resolved.is_foreign:
        assert isinstance(resolved.game, TabledGame)
        return ListedModel(resolved.game)
    return TwinModel(resolved)


class Referee:
    """Plays like the env, and raises at the first step that departs from its model.

    `events` are those of the innermost env, as `spying_on` gives them.
    """

    inner_obs: Any

    def __init__(
        self,
        resolved: ResolvedEnv,
        env: gym.Env[Any, Any],
        events: list[Event],
        model: TwinModel | ListedModel,
    ) -> None:
        self._resolved, self._env, self._events, self._model = resolved, env, events, model
        self._shown: dict[Any, Any] = {}  # The wrappers' table, by the keys of observations.
        self._steps = 0

    def reset(self, *, seed: int | None) -> tuple[Any, Info]:
        obs, info = self._env.reset(seed=seed)
        self._steps = 0
        self._hold(Event(None, obs), seed)
        return obs, info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, Info]:
        obs, reward, terminated, truncated, _ = answer = self._env.step(action)
        self._steps += 1
        self._hold(Event(action, obs, float(reward), bool(terminated), bool(truncated)), None)
        return answer

    def _hold(self, outer: Event, seed: int | None) -> None:
        resolved, action = self._resolved, outer.action
        if len(self._events) != 1:
            raise self._departure(f"one step became {len(self._events)} in the game")
        inner = self._events.pop()
        if action is not None and resolved.action_map is not None:
            action = resolved.action_map.item(action)
        if inner.action != action:
            raise self._departure(f"action {outer.action} became {inner.action} and not {action}")
        self._model.hold(inner, seed)
        is_time_up = self._steps == resolved.objective.horizon
        if outer[2:4] != inner[2:4] or (not inner.terminated and outer.truncated != is_time_up):
            raise self._departure(f"the reward and the ending {inner[2:]} became {outer[2:]}")
        if not inner.terminated and key_of(outer.obs) != self._shown_for(inner.obs):
            raise self._departure(f"the observation {inner.obs} became {outer.obs} this time")
        self.inner_obs = inner.obs

    def _shown_for(self, inner_obs: Any) -> Any:
        if (key := key_of(inner_obs)) not in self._shown:
            [shown] = each_of(self._resolved.shown(self._resolved.own_observations([inner_obs])))
            self._shown[key] = key_of(shown)
        return self._shown[key]

    def _departure(self, step: str) -> DepartureError:
        names = " or ".join(dict.fromkeys(self._resolved.wrappers)) or "a wrapper"
        return DepartureError(f"{names} keeps state, draws random numbers or reads the env: {step}")
