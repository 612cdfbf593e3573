"""Tabulates a policy over the game's observations, for exact grading.

A user's policy may keep state, draw random numbers or read the env, and then has no such table. So
it first plays in the real env, and each answer must match the first one for that observation.
"""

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
from ..envs.hooks import attributes_set, copy_of
from ..envs.play_check import FULL_CHECK, SEED, check_play
from ..envs.resolved import Author, Play, ResolvedEnv, observation_key, split_batch
from .user_agent import UserAgent, is_users_code

_BRIEF_CHECK = Play(games=32, steps=32)  # Enough where all the code is from a known library.
_SINGLE_CALLS, _BATCH = 3000, 256  # After this many calls, a batched policy is asked in batches.
_STEPS_IF_PRESUMED = 30_000  # The least play for a policy that nobody vouches for.
_REPEATS_IF_IT_DRAWS = 50_000  # The extra calls for a policy that draws from a global generator.
_ROUNDING, _BATCH_ROUNDING = 1e-9, 1e-4  # A float32 network's sums depend on the size of the batch.


class Trust(Enum):
    """Whether a user's function is claimed to have no memory and to draw no random numbers."""

    NONE = auto()
    PRESUMED = auto()  # Nobody claims it, as in a gradebook, but a longer check may show it.
    VOUCHED = auto()  # The user claims it.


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
        self._rows: dict[bytes, Array] = {}
        self._errors: dict[bytes, Exception] = {}  # Raised only if play reaches the observation.
        self._mask: Bools | None = None
        self.checked: Play | None = None
        limit = FULL_CHECK._replace(steps=min(FULL_CHECK.steps, most_steps or FULL_CHECK.steps))
        if self._author is not Author.KNOWWHEN:
            is_brief = Author.USER not in (self._author, resolved.author)
            self._check_policy(_BRIEF_CHECK if is_brief else limit)
        # Any env that the policy has not played in must also follow the model under this policy.
        others = resolved.peers if self.checked else (resolved.env, *resolved.peers)
        if resolved.author is Author.USER and others:
            rest = replace(resolved, env=others[0], peers=others[1:])  # type: ignore[arg-type]
            played = check_play(rest, _TablePlayer(self._answers, resolved), limit)
            self.checked = self.checked or played

    def _check_policy(self, limit: Play) -> None:
        """Plays the policy in the env, and checks that it answers the same outside play."""
        agent, resolved = self._agent, self._resolved
        player = _CheckedPlayer(agent, self._deterministic)
        fewest = _STEPS_IF_PRESUMED if self._trust is Trust.PRESUMED else 0
        self.checked = check_play(
            replace(resolved, peers=()),
            player,
            limit,
            fewest_steps=fewest,
            users_policy=is_users_code(agent),
        )
        player.check_pending()
        in_play = list(player.first_answers.values())
        observations = resolved.own_observations([answer.inner_obs for answer in in_play])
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
        _check_same_answers(agent, observations, np.array([answer.row for answer in in_play]), rows)

    def __call__(self, observations: Array) -> Array:
        return self._resolved.played(self._answers(observations))

    def _answers(self, observations: Array) -> Array:
        """Returns probabilities over the policy's own actions, before any wrapper maps them."""
        if self._author is not Author.USER and not isinstance(self._agent, UserAgent):
            return self._ask(observations)
        keys = [key.tobytes() for key in as_keys(observations)]
        if new := {key: index for index, key in enumerate(keys) if key not in self._rows}:
            asked = observations[[*new.values()]]
            with self._outside_play():
                generators, rows = generator_states(), self._ask(asked)
                if generator_states() != generators:
                    self._check_draws_change_nothing(asked, rows)
            self._rows.update(zip(new, rows, strict=True))
        return np.array([self._rows[key] for key in keys])

    def _check_draws_change_nothing(self, observations: Array, rows: Array) -> None:
        """Asks a policy that used a global generator again, as it may have an epsilon of 0."""
        if self._trust is not Trust.VOUCHED:
            raise NotExactError(f"{self._agent.name} draws random numbers")
        if not self._rows:  # Only for the first batch, which has the observations met in play.
            again = np.resize(np.arange(len(rows)), max(len(rows), _REPEATS_IF_IT_DRAWS))
            _check_same_answers(
                self._agent, observations[again], rows[again], self._ask(observations[again])
            )

    @contextmanager
    def _outside_play(self) -> Iterator[None]:
        """Protects the env, and makes its `action_masks` fit the observation being asked about."""
        env, seed = self._resolved.env, SEED + len(self._rows)
        with ExitStack() as stack:
            stack.enter_context(borrowed(env, seed))
            stack.enter_context(sealed(self._resolved.unplayed))
            if env and not (self._resolved.is_foreign or _takes_batches(self._agent)):
                mask = {"action_masks": lambda: np.array(self._mask)}
                stack.enter_context(attributes_set(env.unwrapped, mask))
            yield

    def _ask(self, observations: Array) -> Array:
        """Asks the policy. Where it fails, the row is uniform and the error is kept for later."""
        resolved, agent = self._resolved, self._agent
        shown, masks = resolved.shown(observations), resolved.masks(observations)
        if _takes_batches(agent):
            return agent.action_probs(shown, self._deterministic, masks)
        assert isinstance(agent, UserAgent)
        rows = np.full(masks.shape, 1 / masks.shape[1])
        game_masks = resolved.game.masks(observations)
        for index, obs in enumerate(split_batch(shown)):
            self._mask = game_masks[index]
            try:
                answer = agent.answer_for(copy_of(obs), masks[index])
                rows[index] = agent.row_of(answer, obs, self._deterministic)
            except Exception as error:
                self._errors[observations[index].tobytes()] = error
        return rows

    @property
    def has_gaps(self) -> bool:
        return bool(self._errors)

    def gaps(self, observations: Array) -> Bools:
        """Flags the observations for which the policy raised an error."""
        return np.array([obs.tobytes() in self._errors for obs in observations], bool)

    def check_reached(self, observations: Array) -> None:
        """Raises the policy's own error if it failed on one of these, which play can reach."""
        for obs in observations if self._errors else ():
            if error := self._errors.get(obs.tobytes()):
                raise error


def _author_of(agent: Agent) -> Author:
    """Returns whose code the agent runs, which decides how much checking it needs."""
    if isinstance(agent, UserAgent):
        return Author.KNOWWHEN if agent.is_data else Author.USER
    if isinstance(agent, NetworkAgent) and not agent.is_stock:
        return Author.USER
    is_trained_elsewhere = isinstance(agent, NetworkAgent) and not agent.training
    return Author.LIBRARY if is_trained_elsewhere else Author.KNOWWHEN


def _takes_batches(agent: Agent) -> bool:
    return not isinstance(agent, UserAgent) or agent.batched


def _check_same_answers(agent: Agent, observations: Any, rows: Array, others: Array) -> None:
    """Raises `NotExactError` if two sets of action probabilities differ by more than rounding."""
    tolerance = _BATCH_ROUNDING if _takes_batches(agent) else _ROUNDING
    for index in np.flatnonzero(abs(rows - others).max(axis=1) > tolerance)[:1]:
        answers = " and ".join(_describe(table[index]) for table in (rows, others))
        raise NotExactError(
            f"{agent.name} gave different answers for the observation {observations[index]}, "
            f"{answers}, so it keeps state, draws random numbers or reads the env; one that draws "
            "can return its probabilities instead"
        )


def _describe(row: Array) -> str:
    return f"action {row.argmax()}" if row.max() == 1 else np.array2string(row, precision=4)


class _TablePlayer:
    """Plays from the table, to check an env against its model without calling the policy."""

    takes_masks = False

    def __init__(self, answers: Callable[[Array], Array], resolved: ResolvedEnv) -> None:
        self._answers, self._resolved = answers, resolved
        self._cdfs: dict[Any, list[float]] = {}
        self._random = random.Random(SEED).random

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        if (key := observation_key(inner_obs)) not in self._cdfs:
            [row] = self._answers(self._resolved.own_observations([inner_obs]))
            self._cdfs[key] = _cdf_of(row)
        return bisect(self._cdfs[key], self._random())


def _cdf_of(row: Array) -> list[float]:
    """Returns the cumulative probabilities but the last, for `bisect` to draw an action from."""
    return list(row.cumsum()[:-1].tolist())


class _FirstAnswer(NamedTuple):
    inner_obs: Any
    fingerprint: Any  # The raw answer's, which is quicker to compare than its row.
    row: Array
    cdf: list[float]


class _CheckedPlayer:
    """Plays the policy, and checks each answer against its first for that observation."""

    def __init__(self, agent: Agent, deterministic: bool) -> None:
        self._agent, self._deterministic = agent, deterministic
        self._function = agent if isinstance(agent, UserAgent) and not agent.batched else None
        self.takes_masks, self.hear_last_reward = agent.takes_masks, agent.observe_reward
        self.first_answers: dict[Any, _FirstAnswer] = {}
        self._pending: list[tuple[Any, Bools | None, Array]] = []
        self._calls, self._random = 0, random.Random(SEED).random

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        if reward is None:  # A policy that claims no memory may still use these calls to keep some.
            self._agent.reset()
        else:
            self._agent.observe_reward(float(reward))
        key = inner_obs.tobytes() if isinstance(inner_obs, np.ndarray) else inner_obs
        first = self.first_answers.get(key)
        if first is None:
            first = self.first_answers[key] = self._first_answer(obs, copy_of(inner_obs), mask)
        elif function := self._function:
            answer = function.answer_for(copy_of(obs), mask)
            if _fingerprint(answer) != first.fingerprint:
                row = function.row_of(answer, obs, self._deterministic)
                _check_same_answers(function, [obs], first.row[None], row[None])
        else:
            self._pending.append((copy_of(obs), mask, first.row))
            if self._calls < _SINGLE_CALLS or len(self._pending) == _BATCH:
                self.check_pending()
        return bisect(first.cdf, self._random())

    def _first_answer(self, obs: Any, inner_obs: Any, mask: Bools | None) -> _FirstAnswer:
        if function := self._function:
            answer = function.answer_for(copy_of(obs), mask)
            row, fingerprint = (
                function.row_of(answer, obs, self._deterministic),
                _fingerprint(answer),
            )
        else:
            [row], fingerprint = self._ask([copy_of(obs)], [mask]), None
        return _FirstAnswer(inner_obs, fingerprint, row, _cdf_of(row))

    def check_pending(self) -> None:
        """Asks a batched policy again about the observations that have come up since last time."""
        if self._pending:
            observations, masks, rows = map(list, zip(*self._pending, strict=True))
            _check_same_answers(
                self._agent, observations, np.array(rows), self._ask(observations, masks)
            )
            self._pending.clear()

    def _ask(self, observations: list[Any], masks: list[Bools | None]) -> Array:
        self._calls += 1
        batch = observations if isinstance(observations[0], dict) else np.array(observations)
        stacked = np.array(masks) if self.takes_masks else None
        return self._agent.action_probs(batch, self._deterministic, stacked)  # type: ignore[arg-type]


def _fingerprint(answer: Any) -> Any:
    """Returns a value that is equal for equal answers. One of an unknown type equals nothing."""
    if isinstance(answer, int | np.generic):
        return answer
    is_array = isinstance(answer, list | tuple | np.ndarray)
    return np.asarray(answer).tobytes() if is_array else object()
