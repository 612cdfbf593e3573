"""Referees, which play a real env and raise at the first step that its model cannot give."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium as gym

from ...core.adapters.problem_envs import env_of
from ...core.exact.model import END, NotExactError
from ...core.tabled_game import TabledGame
from .hooks import Event, spying_on
from .listing.game import EnvGame
from .resolved import ResolvedEnv, observation_key, split_batch
from .table_tracker import TableTracker


class DepartureError(NotExactError):
    """The env did something that its model cannot."""


class TableDepartureError(DepartureError):
    """The fault is in the env's table, and not in a wrapper, so the table is of no further use."""


class Referee(ABC):
    """Forwards `reset` and `step` to the watched env, and checks the results against its model.

    Attributes:
        inner_obs: The latest observation, before any wrappers that the model leaves out.
        tracker: Follows play through the game's table. It is None for knowwhen's own envs.
    """

    inner_obs: Any
    tracker: TableTracker | None = None

    def __init__(self, resolved: ResolvedEnv) -> None:
        self._resolved, self._steps = resolved, 0

    @contextmanager
    def watching(self, env: gym.Env[Any, Any]) -> Iterator[None]:
        self._env = env
        yield

    def reset(self, *, seed: int | None) -> tuple[Any, dict[str, Any]]:
        obs, info = self._env.reset(seed=seed)
        self._steps = 0
        self._check(Event(None, obs), seed)
        return obs, info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, _ = result = self._env.step(action)
        self._steps += 1
        self._check(Event(action, obs, float(reward), bool(terminated), bool(truncated)), None)
        return result

    def check_rates(self) -> None:
        """Raises if the outcomes' frequencies differ significantly from the table's chances."""
        if self.tracker and not self.tracker.rates_agree():
            raise self._table_departure("outcomes come at other rates than it says")

    @abstractmethod
    def _check(self, event: Event, seed: int | None) -> None:
        """Raises `DepartureError` if the model cannot give this reset or step."""

    def _table_departure(self, what: str) -> TableDepartureError:
        return TableDepartureError(f"{self._resolved.game.id} does not agree with its P: {what}")


def referee_for(resolved: ResolvedEnv) -> Referee:
    if resolved.is_listed:
        return _ListedEnvReferee(resolved)
    return _TableReferee(resolved) if resolved.is_foreign else _TwinReferee(resolved)


class _WrapperReferee(Referee):
    """Checks that wrappers are the fixed maps in the model. A subclass checks the innermost env."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        super().__init__(resolved)
        self._outer_keys: dict[Any, Any] = {}  # By the key of the innermost env's observation.

    @contextmanager
    def watching(self, env: gym.Env[Any, Any]) -> Iterator[None]:
        with super().watching(env), spying_on(env.unwrapped) as self._inner_events:
            yield

    @abstractmethod
    def _check_inner(self, event: Event, seed: int | None) -> None: ...

    def _check(self, outer: Event, seed: int | None) -> None:
        resolved, action = self._resolved, outer.action
        if len(self._inner_events) != 1:
            raise self._departure(f"one step became {len(self._inner_events)} in the game")
        inner = self._inner_events.pop()
        if action is not None and resolved.action_map is not None:
            action = resolved.action_map.item(action)
        if inner.action != action:
            raise self._departure(f"action {outer.action} became {inner.action} and not {action}")
        self._check_inner(inner, seed)
        is_time_up = self._steps == resolved.objective.horizon
        is_same = (outer.reward, outer.terminated) == (inner.reward, inner.terminated)
        if not is_same or (not inner.terminated and outer.truncated != is_time_up):
            raise self._departure(f"the reward and the ending {inner[2:]} became {outer[2:]}")
        if not inner.terminated and observation_key(outer.obs) != self._expected_key(inner.obs):
            raise self._departure(f"the observation {inner.obs} became {outer.obs} this time")
        self.inner_obs = inner.obs

    def _expected_key(self, inner_obs: Any) -> Any:
        if (key := observation_key(inner_obs)) not in self._outer_keys:
            [shown] = split_batch(
                self._resolved.shown(self._resolved.own_observations([inner_obs]))
            )
            self._outer_keys[key] = observation_key(shown)
        return self._outer_keys[key]

    def _departure(self, what: str) -> DepartureError:
        names = " or ".join(dict.fromkeys(self._resolved.wrappers)) or "a wrapper"
        return DepartureError(f"{names} keeps state, draws random numbers or reads the env: {what}")


class _TwinReferee(_WrapperReferee):
    """Checks that one of knowwhen's envs plays just as a new one does from the same seed."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        super().__init__(resolved)
        self._twin = env_of(resolved.game, None, None, resolved.observation_setting)

    def _check_inner(self, event: Event, seed: int | None) -> None:
        if event.action is None:
            expected = Event(None, self._twin.reset(seed=seed)[0])
        else:
            expected = Event(event.action, *self._twin.step(event.action)[:4])  # type: ignore[arg-type]
        if observation_key(event.obs) != observation_key(expected.obs) or event[2:] != expected[2:]:
            raise DepartureError(
                f"the env did not play as {self._resolved.game} does: it gave {event[1:4]} where "
                f"the game gives {expected[1:4]}"
            )


class _TableReferee(_WrapperReferee):
    """Checks that another library's env gives only the outcomes that its `P` has."""

    tracker: TableTracker

    def __init__(self, resolved: ResolvedEnv) -> None:
        super().__init__(resolved)
        assert isinstance(resolved.game, TabledGame)
        self._game, self._numbers = resolved.game, dict[Any, int]()
        self.tracker = TableTracker(resolved.game.table, sees_final_observation=True)

    def _check_inner(self, event: Event, seed: int | None) -> None:
        if event.truncated:
            raise self._table_departure("it truncates episodes by itself")
        evidence = self._number_of(event.obs), event.reward, event.terminated
        if event.action is None:
            if not self.tracker.advance(None, evidence):
                raise self._table_departure(f"reset gave {event.obs!r}")
        elif not self.tracker.advance(int(event.action), evidence):
            before = self._game.describe_observation(self.tracker.observation())
            raise self._table_departure(f"action {event.action} in {before} gave {event[1:4]}")

    def _number_of(self, obs: Any) -> int:
        """Returns the table's number for exactly this observation, or -1 if it has none."""
        if (key := observation_key(obs)) not in self._numbers:
            with suppress(TypeError, ValueError, OverflowError):
                number = self._game.numbers_of([obs]).item()
                # The keys differ if the observation was rounded.
                if observation_key(self._game.table.observations[number]) == key:
                    self._numbers[key] = number
        return self._numbers.get(key, -1)


class _ListedEnvReferee(Referee):
    """Checks an env and its wrappers against the table built by enumerating their states."""

    tracker: TableTracker

    def __init__(self, resolved: ResolvedEnv) -> None:
        super().__init__(resolved)
        assert isinstance(resolved.game, EnvGame)
        self._game = resolved.game
        self.tracker = TableTracker(resolved.game.table, sees_final_observation=False)

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        return super().step(self._game.env_actions[action])

    def _check(self, event: Event, seed: int | None) -> None:
        game, number = self._game, self._game.number_shown(event.obs)
        if event.action is None:
            if not self.tracker.advance(None, (number, 0.0, False)):
                raise self._table_departure(f"reset gave {event.obs!r}")
        elif not self._advance(event, number):
            before = game.describe_observation(self.tracker.observation())
            raise self._table_departure(
                f"at step {self._steps:,}, action {event.action} in {before} gave {event[1:]}"
            )
        if not (event.terminated or event.truncated):
            self.inner_obs = game.keys[number] if game.view else game.table.observations[number]

    def _advance(self, event: Event, number: int) -> bool:
        """Advances the tracker by a step, and returns whether the table allows that step."""
        action, candidates = event.action - self._game.env_actions.start, []
        if event.terminated or (event.truncated and self._game.ends_by_truncation):
            candidates.append((END, event.reward, True))
        is_time_up = self._steps == self._resolved.objective.horizon
        if not event.terminated and event.truncated == is_time_up:
            candidates.append((number, event.reward, False))
        if len(candidates) == 1:
            return self.tracker.advance(action, candidates[0])
        # A truncation at the time limit may also be an ending, so `check_rates` does not count it.
        return any(candidate in self.tracker.outcomes(action) for candidate in candidates)

    def _table_departure(self, what: str) -> TableDepartureError:
        return TableDepartureError(
            f"{self._game.id} does not play as it did when it was listed: {what}. Play depends on "
            "what was ignored, or on state or a generator out of reach, or the env has been changed"
        )
