"""A policy as a table over the game's own observations, once real play has agreed with that."""

import random
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ...agents.agent import Agent
from ...agents.global_generators import generator_states
from ...agents.sb3.network import NetworkAgent
from ...core.arrays import Array, Bools, as_keys
from ...core.exact.model import NotExactError
from ..envs.borrowing import borrowed, sealed
from ..envs.hooks import changed, copy_of
from ..envs.play_check import FULL_CHECK, SEED, check_play
from ..envs.resolved import Author, Play, ResolvedEnv, each_of, key_of
from .user_agent import UserAgent, is_users_code

_CHECK_OF_A_LIBRARYS = Play(games=32, steps=32)
_SINGLE_CALLS, _BATCH = 3000, 256  # After so many calls, what takes batches is asked in batches.
_STEPS_IF_PRESUMED = 30_000  # Short games are cheap, so they get more where nobody vouches.
_REPEATS_IF_IT_DRAWS = 50_000
_ROUNDING, _BATCH_ROUNDING = 1e-9, 1e-4  # A float32 network's sums depend on the size of the batch.


class Trust(Enum):
    """What is said of a user's function. Only one without memory or chance has a table."""

    NONE = auto()
    PRESUMED = auto()  # Nobody says so, as in a gradebook, but it may prove to be one.
    VOUCHED = auto()


class PolicyTable:
    """Gives a row of the game's action probabilities for each of its observations.

    Making one raises `NotExactError` if the policy, or the env, departs from the table in play.

    Attributes:
        checked: How much real play it agreed with, or None if it is all knowwhen's own code.
    """

    def __init__(
        self,
        agent: Agent,
        resolved: ResolvedEnv,
        deterministic: bool,
        trust: Trust,
        most_steps: int | None = None,
    ) -> None:
        self._agent, self._resolved, self._deterministic = agent, resolved, deterministic
        self._trust, self._author = trust, _author_of(agent)
        self._known: dict[bytes, Array] = {}
        self._errors: dict[bytes, Exception] = {}  # It need not answer where it never gets to.
        self._mask: Bools | None = None
        self.checked: Play | None = None
        limit = FULL_CHECK._replace(steps=min(FULL_CHECK.steps, most_steps or FULL_CHECK.steps))
        if self._author is not Author.KNOWWHEN:
            is_brief = Author.USER not in (self._author, resolved.author)
            self._check_policy(_CHECK_OF_A_LIBRARYS if is_brief else limit)
        # The envs that the policy has not played in must keep to their model along its way too.
        others = resolved.peers if self.checked else (resolved.env, *resolved.peers)
        if resolved.author is Author.USER and others:
            rest = replace(resolved, env=others[0], peers=others[1:])  # type: ignore[arg-type]
            played = check_play(rest, _TablePlayer(self._answers, resolved), limit)
            self.checked = self.checked or played

    def _check_policy(self, limit: Play) -> None:
        agent, resolved = self._agent, self._resolved
        witness = _Witness(agent, self._deterministic)
        fewest = _STEPS_IF_PRESUMED if self._trust is Trust.PRESUMED else 0
        self.checked = check_play(
            replace(resolved, peers=()),
            witness,
            limit,
            fewest_steps=fewest,
            users_policy=is_users_code(agent),
        )
        witness.ask_waiting()
        # The table is filled away from play, so the answers must be the same there.
        seen = list(witness.first_answers.values())
        observations = resolved.own_observations([one.inner_obs for one in seen])
        try:
            rows = self._answers(observations)
            self.check_reached(observations)
        except NotExactError:
            raise
        except Exception as error:
            raise NotExactError(
                f"{agent.name} answered in play and failed away from it, so it reads the env or "
                f"keeps state ({type(error).__name__}: {error})"
            ) from None
        _hold(agent, observations, np.array([one.row for one in seen]), rows)

    def __call__(self, observations: Array) -> Array:
        return self._resolved.played(self._answers(observations))

    def _answers(self, observations: Array) -> Array:
        """Over the policy's own actions, which a wrapper may map."""
        if self._author is not Author.USER and not isinstance(self._agent, UserAgent):
            return self._ask(observations)
        keys = [key.tobytes() for key in as_keys(observations)]
        if new := {key: at for at, key in enumerate(keys) if key not in self._known}:
            asked = observations[[*new.values()]]
            with self._away_from_play():
                generators, rows = generator_states(), self._ask(asked)
                if generator_states() != generators:
                    self._check_that_draws_are_idle(asked, rows)
            self._known.update(zip(new, rows, strict=True))
        return np.array([self._known[key] for key in keys])

    def _check_that_draws_are_idle(self, observations: Array, rows: Array) -> None:
        """A draw from a global generator may change nothing, as with an epsilon of 0."""
        if self._trust is not Trust.VOUCHED:
            raise NotExactError(f"{self._agent.name} draws random numbers")
        if not self._known:  # These are the observations that play met.
            again = np.resize(np.arange(len(rows)), max(len(rows), _REPEATS_IF_IT_DRAWS))
            _hold(self._agent, observations[again], rows[again], self._ask(observations[again]))

    @contextmanager
    def _away_from_play(self) -> Iterator[None]:
        """One of our envs gives the mask of the observation that is asked about."""
        env, seed = self._resolved.env, SEED + len(self._known)
        with ExitStack() as stack:
            stack.enter_context(borrowed(env, seed))
            stack.enter_context(sealed(self._resolved.unplayed))
            if env and not (self._resolved.is_foreign or _takes_batches(self._agent)):
                mask = {"action_masks": lambda: np.array(self._mask)}
                stack.enter_context(changed(env.unwrapped, mask))
            yield

    def _ask(self, observations: Array) -> Array:
        resolved, agent = self._resolved, self._agent
        shown, masks = resolved.shown(observations), resolved.masks(observations)
        if _takes_batches(agent):
            return agent.action_probs(shown, self._deterministic, masks)
        assert isinstance(agent, UserAgent)
        rows = np.full(masks.shape, 1 / masks.shape[1])
        own_masks = resolved.game.masks(observations)
        for at, (obs, self._mask) in enumerate(zip(each_of(shown), own_masks, strict=True)):
            try:
                answer = agent.answer_for(copy_of(obs), masks[at])
                rows[at] = agent.row_of(answer, obs, self._deterministic)
            except Exception as error:
                self._errors[observations[at].tobytes()] = error
        return rows

    @property
    def has_gaps(self) -> bool:
        return bool(self._errors)

    def gaps(self, observations: Array) -> Bools:
        """Those of the observations that it was asked about and had no answer for."""
        return np.array([obs.tobytes() in self._errors for obs in observations], bool)

    def check_reached(self, observations: Array) -> None:
        """Raise the policy's own error if it had no answer for one of these, which it meets."""
        for obs in observations if self._errors else ():
            if error := self._errors.get(obs.tobytes()):
                raise error


def _author_of(agent: Agent) -> Author:
    if isinstance(agent, UserAgent):
        return Author.KNOWWHEN if agent.is_data else Author.USER
    if isinstance(agent, NetworkAgent) and not agent.is_stock:
        return Author.USER
    is_others = isinstance(agent, NetworkAgent) and not agent.training
    return Author.LIBRARY if is_others else Author.KNOWWHEN


def _takes_batches(agent: Agent) -> bool:
    return not isinstance(agent, UserAgent) or agent.batched


def _hold(agent: Agent, observations: Any, rows: Array, others: Array) -> None:
    tolerance = _BATCH_ROUNDING if _takes_batches(agent) else _ROUNDING
    for at in np.flatnonzero(abs(rows - others).max(axis=1) > tolerance)[:1]:
        answers = " and ".join(_in_words(one[at]) for one in (rows, others))
        raise NotExactError(
            f"{agent.name} gave different answers for the observation {observations[at]}, "
            f"{answers}, so it keeps state, draws random numbers or reads the env; one that draws "
            "can return its probabilities instead"
        )


def _in_words(row: Array) -> str:
    return f"action {row.argmax()}" if row.max() == 1 else np.array2string(row, precision=4)


class _TablePlayer:
    takes_masks = False

    def __init__(self, answers: Callable[[Array], Array], resolved: ResolvedEnv) -> None:
        self._answers, self._resolved = answers, resolved
        self._thresholds: dict[Any, list[float]] = {}
        self._random = random.Random(SEED).random

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        if (key := key_of(inner_obs)) not in self._thresholds:
            [row] = self._answers(self._resolved.own_observations([inner_obs]))
            self._thresholds[key] = _thresholds_of(row)
        return bisect(self._thresholds[key], self._random())


def _thresholds_of(row: Array) -> list[float]:
    """A random number from 0 to 1 falls among these to choose an action."""
    return list(row.cumsum()[:-1].tolist())


class _FirstAnswer(NamedTuple):
    inner_obs: Any
    mark: Any  # Of the answer as it was given, which is quicker to compare than its row.
    row: Array
    thresholds: list[float]


class _Witness:
    """Plays the policy, and holds each answer to the first that it gave for that observation."""

    def __init__(self, agent: Agent, deterministic: bool) -> None:
        self._agent, self._deterministic = agent, deterministic
        self._function = None if _takes_batches(agent) else agent
        self.takes_masks, self.hear_last_reward = agent.takes_masks, agent.observe_reward
        self.first_answers: dict[Any, _FirstAnswer] = {}
        self._waiting: list[tuple[Any, Bools | None, Array]] = []
        self._calls, self._random = 0, random.Random(SEED).random

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        if reward is None:  # What is said to have no memory may yet use these to keep some.
            self._agent.reset()
        else:
            self._agent.observe_reward(float(reward))
        key = inner_obs.tobytes() if isinstance(inner_obs, np.ndarray) else inner_obs
        first = self.first_answers.get(key)
        if first is None:
            first = self.first_answers[key] = self._first_answer(obs, copy_of(inner_obs), mask)
        elif isinstance(function := self._function, UserAgent):
            answer = function.answer_for(copy_of(obs), mask)
            if _mark_of(answer) != first.mark:
                row = function.row_of(answer, obs, self._deterministic)
                _hold(function, [obs], first.row[None], row[None])
        else:
            self._waiting.append((copy_of(obs), mask, first.row))
            if self._calls < _SINGLE_CALLS or len(self._waiting) == _BATCH:
                self.ask_waiting()
        return bisect(first.thresholds, self._random())

    def _first_answer(self, obs: Any, inner_obs: Any, mask: Bools | None) -> _FirstAnswer:
        if isinstance(function := self._function, UserAgent):
            answer = function.answer_for(copy_of(obs), mask)
            row, mark = function.row_of(answer, obs, self._deterministic), _mark_of(answer)
        else:
            [row], mark = self._rows([copy_of(obs)], [mask]), None
        return _FirstAnswer(inner_obs, mark, row, _thresholds_of(row))

    def ask_waiting(self) -> None:
        if self._waiting:
            observations, masks, rows = map(list, zip(*self._waiting, strict=True))
            _hold(self._agent, observations, np.array(rows), self._rows(observations, masks))
            self._waiting.clear()

    def _rows(self, observations: list[Any], masks: list[Bools | None]) -> Array:
        self._calls += 1
        batch = observations if isinstance(observations[0], dict) else np.array(observations)
        stacked = np.array(masks) if self.takes_masks else None
        return self._agent.action_probs(batch, self._deterministic, stacked)  # type: ignore[arg-type]


def _mark_of(answer: Any) -> Any:
    if isinstance(answer, int | np.generic):
        return answer
    return (
        np.asarray(answer).tobytes() if isinstance(answer, list | tuple | np.ndarray) else object()
    )
