"""Checks by real play that an env keeps to its model, before any value is called exact.

An exact value is computed from a model of the env and a table of the policy. Where either has code
that is not knowwhen's, only play can show that they are right.
"""

import math
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from ...agents.catalogue import hand_coded_agent
from ...core.adapters.masks import mask_reader
from ...core.arrays import Bools
from ...core.exact.model import END
from ...core.game import CompiledGame
from ...core.objective import shortest
from ...core.outline import GameOutline
from ...core.tabled_game import TabledGame
from ..code.printing import prints_discarded
from .borrowing import borrowed, sealed
from .hooks import watched_for_other_threads
from .listing.states import preserved
from .referee import DepartureError, Referee, TableDepartureError, referee_for
from .resolved import Author, Play, ResolvedEnv, observation_key
from .table_tracker import TableTracker
from .vector_play import InTurn

SEED = 2**41
# 1,400 games catch, 999 times in 1,000, whatever departs in one game of 200.
FULL_CHECK = Play(games=1400, steps=200_000)
_LONGEST_GAME = 1000  # Steps, after which a game that has no bound is reset.

# The survey tries moves whether or not a policy would. These are its lengths, in steps.
_SURVEY_OF_OURS = 150  # It need only show that the env has not been tampered with.
_SURVEY_OF_A_LIBRARYS, _SURVEY_OF_A_LISTING = 1000, 2000  # Listing has tried each move already.
_SHORTEST_SURVEY, _LONGEST_SURVEY, _STEPS_PER_MOVE = 5000, 40_000, 20  # For a user's own `P`.
_LONGEST_SURVEY_GAME = 200
_MOST_SLOTS_RESET = 1_000_000  # A game with a huge state is slow to reset.


class Player(Protocol):
    """Chooses the actions in a check. It may also have `hear_last_reward(reward)`."""

    takes_masks: bool

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        """`inner_obs` is the innermost env's observation. `reward` is None as a game starts."""


def check_play(
    resolved: ResolvedEnv,
    player: Player,
    limit: Play,
    referee: Referee | None = None,
    longest_game: int | None = None,
    fewest_steps: int = 0,
    users_policy: bool = False,
) -> Play:
    """Plays the env, which is left as it was, and returns how much play there was.

    Play stops at either of the limits, but goes past that on games until `fewest_steps`. It is
    refereed if `referee` is given, or if the env has wrappers that matter or a user's code.

    Raises:
        DepartureError: At the first step that the model cannot give.
    """
    if resolved.author is Author.USER or not resolved.is_bare:
        referee = referee or referee_for(resolved)
    bound = shortest(resolved.objective.steps_that_count, resolved.game.longest_episode)
    longest_game = longest_game or bound
    envs = [resolved.playable_env(), *(resolved.peers if referee else ())]
    share = Play(*(math.ceil(amount / len(envs)) for amount in limit))
    games = steps = 0
    for seed, env in enumerate(envs, SEED):
        with ExitStack() as stack:
            if resolved.is_listed:  # Its state may lie in classes and globals too.
                stack.enter_context(preserved(env, seed))
                stack.enter_context(watched_for_other_threads(env.unwrapped))
            else:
                stack.enter_context(borrowed(resolved.env and env, seed, users_policy))
            stack.enter_context(sealed(resolved.unplayed))
            if referee:
                stack.enter_context(referee.watching(env))
            played = _play(env, referee, player, seed, share, longest_game, fewest_steps)
        games, steps = games + played.games, steps + played.steps
    if referee:
        referee.check_rates()
    return Play(games, steps)


def _play(
    env: gym.Env[Any, Any],
    referee: Referee | None,
    player: Player,
    seed: int,
    limit: Play,
    longest_game: int | None,
    fewest_steps: int,
) -> Play:
    read_mask = mask_reader(env) if player.takes_masks else None
    played_env: Any = referee or env
    games = steps = 0
    # With no bound, the first game that goes on and on is followed far, as an env may depart late.
    cutoff = longest_game or max(_LONGEST_GAME, limit.steps // 4)
    while (games < limit.games or steps < fewest_steps) and steps < limit.steps:
        (obs, info), reward = played_env.reset(seed=None if games else seed), None
        games += 1
        for _ in range(min(cutoff, limit.steps - steps)):
            inner_obs = referee.inner_obs if referee else obs
            action = player.act(obs, inner_obs, reward, read_mask(info) if read_mask else None)
            obs, reward, terminated, truncated, info = played_env.step(action)
            steps += 1
            if terminated or truncated:
                break
        else:
            cutoff = longest_game or _LONGEST_GAME
        if hear_last_reward := getattr(player, "hear_last_reward", None):
            hear_last_reward(float(reward or 0))
    return Play(games, steps)


def checked(resolved: ResolvedEnv) -> ResolvedEnv:
    """Checks an env's model by play. If they disagree, the result has no model and no optimum."""
    has_model = isinstance(resolved.game, CompiledGame) and not resolved.why_not_exact
    if not (resolved.env and has_model) or resolved.checked_for == resolved.objective:
        return resolved
    best_play = None
    try:
        with prints_discarded() if resolved.is_listed else nullcontext():
            _survey(resolved)
            if resolved.author is Author.USER and (player := _optimal_player(resolved)):
                best_play = check_play(resolved, player, FULL_CHECK)
    except DepartureError as departure:
        return after_departure(resolved, departure)
    return replace(resolved, checked_for=resolved.objective, best_play_checked=best_play)


def after_departure(resolved: ResolvedEnv, departure: DepartureError) -> ResolvedEnv:
    """Returns the env as one that can only be simulated. A vector env's envs then take turns."""
    game, why = resolved.game, str(departure)
    env = InTurn([resolved.playable_env(), *resolved.peers]) if resolved.peers else resolved.env
    if isinstance(departure, TableDepartureError) and isinstance(game, TabledGame):
        game = GameOutline(game.identity, game.observation_space, game.action_space, why)
    return replace(resolved.played_through(why), game=game, env=env, peers=())


def _survey(resolved: ResolvedEnv) -> None:
    """Checks a wide range of moves, whether or not any policy would make them."""
    game = resolved.game
    assert resolved.env
    assert isinstance(game, CompiledGame)
    if resolved.is_listed:
        _explore(resolved, _SURVEY_OF_A_LISTING)
    elif not resolved.is_foreign:
        limit = Play(max(1, _MOST_SLOTS_RESET // game.state_size), _SURVEY_OF_OURS)
        check_play(resolved, _RandomPlayer(), limit, referee_for(resolved))
    else:
        assert isinstance(game, TabledGame)
        steps = _SURVEY_OF_A_LIBRARYS
        if resolved.author is Author.USER:
            steps = _STEPS_PER_MOVE * game.table.graph.allowed.size
            steps = min(max(steps, _SHORTEST_SURVEY), _LONGEST_SURVEY)
        core, *peers = (env.unwrapped for env in (resolved.env, *resolved.peers))
        _explore(ResolvedEnv(game, env=core, peers=tuple(peers), is_foreign=True), steps)
        if not resolved.is_bare:
            check_play(resolved, _RandomPlayer(), Play(_SURVEY_OF_OURS, _SURVEY_OF_OURS))


def _explore(resolved: ResolvedEnv, steps: int) -> None:
    referee = referee_for(resolved)
    assert referee.tracker
    explorer = _Explorer(referee.tracker)
    check_play(resolved, explorer, Play(steps, steps), referee, _LONGEST_SURVEY_GAME)


class _RandomPlayer:
    takes_masks = True

    def __init__(self) -> None:
        self._rng = np.random.default_rng(SEED)

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        assert mask is not None
        allowed = np.flatnonzero(mask)
        return allowed.item(self._rng.integers(len(allowed)))


class _Explorer:
    """Heads for the moves that have been tried least, by count-based exploration."""

    takes_masks = False

    def __init__(self, tracker: TableTracker) -> None:
        self._tracker = tracker
        self._novelty = {END: 0.0}  # Of the best move within reach of a belief. It starts at 1.
        self._outcomes: dict[int, dict[int, Iterable[tuple[float, int]]]] = {}  # By belief, action.

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        tracker, belief = self._tracker, self._tracker.belief
        if belief not in self._outcomes:
            legal = tracker.legal_actions()
            self._outcomes[belief] = {action: tracker.outcomes(action).values() for action in legal}
        scores = {}
        for action, outcomes in self._outcomes[belief].items():
            later = sum(chance * self._novelty.get(after, 1.0) for chance, after in outcomes)
            tries = tracker.tries.get((belief, action), 0)
            scores[action] = max(1 / (1 + tries) ** 2, 0.95 * later)
        self._novelty[belief] = max(scores.values())
        return max(scores, key=scores.__getitem__)


class _OptimalPlayer:
    """Plays the model's optimal policy, and so checks the steps that the optimum rests on."""

    takes_masks = False

    def __init__(self, resolved: ResolvedEnv) -> None:
        self._resolved = resolved
        self._agent = hand_coded_agent("optimal", resolved.game, resolved.objective, SEED)
        self._actions: dict[Any, int] = {}

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        agent, key, action_map = self._agent, observation_key(inner_obs), self._resolved.action_map
        if agent.memoryless and key in self._actions:
            return self._actions[key]
        if reward is None:
            agent.reset()
        else:
            agent.observe_reward(float(reward))
        best = agent.act(self._resolved.own_observations([inner_obs])[0])
        self._actions[key] = best if action_map is None else int(np.argmax(action_map == best))
        return self._actions[key]


def _optimal_player(resolved: ResolvedEnv) -> _OptimalPlayer | None:
    try:
        return None if resolved.why_no_optimum else _OptimalPlayer(resolved)
    except ValueError:  # Best play is not known, so no optimum is claimed.
        return None
