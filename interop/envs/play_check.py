"""The one check behind the word "exact": real play, with every step held to the model.

An exact figure comes from a model of the env and a table of the policy. Where either has code that
is not ours, nothing is known of it but what play shows.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ...agents.catalogue import hand_coded_agent
from ...core.adapters.masks import mask_reader
from ...core.arrays import Bools
from ...core.exact.model import END
from ...core.game import CompiledGame
from ...core.objective import Objective, shortest
from ...core.outline import GameOutline
from ...core.tabled_game import TabledGame
from .borrowing import borrowed, sealed
from .env_referee import BeliefTracker, EnvReferee
from .hooks import spying_on, watched_for_other_threads
from .listing.game import EnvGame
from .listing.listing import unheard
from .listing.states import preserved
from .referee import DepartureError, ListedModel, Referee, TableDepartureError, model_for
from .resolved import Author, Play, ResolvedEnv, key_of
from .vector_play import InTurn

SEED = 2**41
# 1,400 games catch, 999 times in 1,000, whatever departs in one game of 200.
FULL_CHECK = Play(games=1400, steps=200_000)
_LONGEST_GAME = 1000  # Steps, after which a game that has no bound is dealt anew.

_SURVEY_OF_OURS = 150  # Steps. It is only there to show that the env was not tampered with.
_MOST_SLOTS_DEALT = 1_000_000  # A game with a huge state is slow to deal.
_SURVEY_OF_A_LIBRARYS, _SURVEY_OF_A_LISTING = 1000, 2000
_FEWEST_SURVEYED, _MOST_SURVEYED, _SURVEYED_PER_MOVE = 5000, 40_000, 20
_LONGEST_SURVEY_GAME = 200


class Player(Protocol):
    takes_masks: bool

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        """`inner_obs` is the innermost env's observation. `reward` is None as a game starts."""


def check_play(
    resolved: ResolvedEnv,
    player: Player,
    limit: Play,
    model: Any = None,
    longest: int | None = None,
    fewest_steps: int = 0,
    users_policy: bool = False,
) -> Play:
    """Play up to the limit, and on while there are under `fewest_steps`. Returns how much that was.

    The env is held to its model if one is given, or if there is a doubt about it.

    Raises:
        DepartureError: At the first step that the model cannot give.
    """
    if resolved.author is Author.USER or not resolved.is_bare:
        model = model or _model_for(resolved)
    bound = shortest(resolved.objective.steps_that_count, resolved.game.longest_episode)
    longest = longest or bound
    envs = [resolved.playable_env(), *(resolved.peers if model else ())]
    share = Play(*(math.ceil(amount / len(envs)) for amount in limit))
    played = []
    for seed, env in enumerate(envs, SEED):
        with ExitStack() as stack:
            if resolved.is_listed:  # Its state may lie in classes and globals too.
                stack.enter_context(preserved(env, seed))
                stack.enter_context(watched_for_other_threads(env.unwrapped))
            else:
                stack.enter_context(borrowed(resolved.env and env, seed, users_policy))
            stack.enter_context(sealed(resolved.unplayed))
            referee: Referee | EnvReferee | None = None
            if isinstance(model, BeliefTracker):
                referee = EnvReferee(env, model, resolved.objective.horizon)
            elif model:
                events = stack.enter_context(spying_on(env.unwrapped))
                referee = Referee(resolved, env, events, model)
            read_mask = mask_reader(env) if player.takes_masks else None
            played.append(
                _play(referee or env, player, read_mask, seed, share, longest, fewest_steps)
            )
    if model:
        model.hold_rates()
    return Play(*map(sum, zip(*played, strict=True)))


def _model_for(resolved: ResolvedEnv) -> Any:
    game = resolved.game
    is_listed = resolved.is_listed and isinstance(game, EnvGame)
    return BeliefTracker(game) if is_listed else model_for(resolved)  # type: ignore[arg-type]


def _play(
    env: Any,
    player: Player,
    read_mask: Callable[[Any], Bools] | None,
    seed: int,
    limit: Play,
    longest: int | None,
    fewest_steps: int,
) -> Play:
    is_refereed, games, steps = isinstance(env, Referee | EnvReferee), 0, 0
    # With no bound, the first game that goes on and on is followed far, as an env may depart late.
    cut = longest or max(_LONGEST_GAME, limit.steps // 4)
    while (games < limit.games or steps < fewest_steps) and steps < limit.steps:
        (obs, info), reward = env.reset(seed=None if games else seed), None
        games += 1
        for _ in range(min(cut, limit.steps - steps)):
            inner_obs = env.inner_obs if is_refereed else obs
            action = player.act(obs, inner_obs, reward, read_mask(info) if read_mask else None)
            obs, reward, terminated, truncated, info = env.step(action)
            steps += 1
            if terminated or truncated:
                break
        else:
            cut = longest or _LONGEST_GAME
        if hear_last_reward := getattr(player, "hear_last_reward", None):
            hear_last_reward(float(reward or 0))
    return Play(games, steps)


def checked(resolved: ResolvedEnv) -> ResolvedEnv:
    """The same env if play agrees with its model, and else one that has no model or optimum."""
    has_model = isinstance(resolved.game, CompiledGame) and not resolved.why_not_exact
    if not (resolved.env and has_model) or resolved.checked_for == resolved.objective:
        return resolved
    agreed = None
    try:
        with unheard() if resolved.is_listed else nullcontext():
            _survey(resolved)
            if resolved.author is Author.USER and (best := _best_player(resolved)):
                agreed = check_play(resolved, best, FULL_CHECK)
    except DepartureError as departure:
        return after_departure(resolved, departure)
    return replace(resolved, checked_for=resolved.objective, best_play_checked=agreed)


def after_departure(resolved: ResolvedEnv, departure: DepartureError) -> ResolvedEnv:
    """An env that is only ever simulated. Each of a vector env's envs then takes its turn."""
    game, why = resolved.game, str(departure)
    env = InTurn([resolved.playable_env(), *resolved.peers]) if resolved.peers else resolved.env
    if isinstance(departure, TableDepartureError) and isinstance(game, TabledGame):
        game = GameOutline(game.identity, game.observation_space, game.action_space, why)
    return replace(resolved.played_through(why), game=game, env=env, peers=())


def _survey(resolved: ResolvedEnv) -> None:
    """Try moves that the env's own `P` lists, whether or not any policy would."""
    game, model = resolved.game, _model_for(resolved)
    assert isinstance(game, CompiledGame)
    if not isinstance(model, ListedModel):
        deals = max(1, _MOST_SLOTS_DEALT // game.state_size)
        check_play(resolved, _AnyAllowedMove(), Play(deals, _SURVEY_OF_OURS), model)
        return
    assert resolved.env
    assert isinstance(game, TabledGame)
    if resolved.is_listed:  # Listing has made every move once already.
        limit = Play(_SURVEY_OF_A_LISTING, _SURVEY_OF_A_LISTING)
        check_play(resolved, _Explorer(model, game.actions), limit, model, _LONGEST_SURVEY_GAME)
        return
    steps = _SURVEY_OF_A_LIBRARYS
    if resolved.author is Author.USER:
        steps = _SURVEYED_PER_MOVE * game.table.graph.allowed.size
        steps = min(max(steps, _FEWEST_SURVEYED), _MOST_SURVEYED)
    cores = [env.unwrapped for env in (resolved.env, *resolved.peers)]
    unwrapped = ResolvedEnv(game, Objective(), env=cores[0], peers=(*cores[1:],), is_foreign=True)
    explorer = _Explorer(model, game.actions)
    check_play(unwrapped, explorer, Play(steps, steps), model, _LONGEST_SURVEY_GAME)
    if not resolved.is_bare:
        check_play(resolved, _AnyAllowedMove(), Play(_SURVEY_OF_OURS, _SURVEY_OF_OURS))


class _AnyAllowedMove:
    takes_masks = True

    def __init__(self) -> None:
        self._rng = np.random.default_rng(SEED)

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        assert mask is not None
        allowed = np.flatnonzero(mask)
        return allowed.item(self._rng.integers(len(allowed)))


class _Explorer:
    """Heads for the moves of a table that have been tried least."""

    takes_masks = False

    def __init__(self, model: ListedModel, actions: int) -> None:
        self._model, self._actions = model, actions
        self._novelty = {END: 0.0}  # Of what can be reached from a state. It starts at 1.

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        state = self._model.state
        legal = self._model.legal_actions()
        scores = {action: self._score(state * self._actions + action) for action in legal}
        self._novelty[state] = max(scores.values())
        return max(scores, key=scores.__getitem__)

    def _score(self, move: int) -> float:
        outcomes = self._model.outcomes_of(move).values()
        later = sum(chance * self._novelty.get(after, 1.0) for chance, after in outcomes)
        return max(1 / (1 + self._model.tries[move]) ** 2, 0.95 * later)


class _BestPlayer:
    """It goes where the reward is, and so checks the steps that the optimum rests on."""

    takes_masks = False

    def __init__(self, resolved: ResolvedEnv) -> None:
        self._resolved = resolved
        self._agent = hand_coded_agent("optimal", resolved.game, resolved.objective, SEED)
        self._known: dict[Any, int] = {}

    def act(self, obs: Any, inner_obs: Any, reward: float | None, mask: Bools | None) -> int:
        agent, key, actions = self._agent, key_of(inner_obs), self._resolved.action_map
        if agent.memoryless and key in self._known:
            return self._known[key]
        if reward is None:
            agent.reset()
        else:
            agent.observe_reward(float(reward))
        best = agent.act(self._resolved.own_observations([inner_obs])[0])
        self._known[key] = best if actions is None else int(np.argmax(actions == best))
        return self._known[key]


def _best_player(resolved: ResolvedEnv) -> _BestPlayer | None:
    try:
        return None if resolved.why_no_optimum else _BestPlayer(resolved)
    except ValueError:  # Best play is not known, so no optimum is claimed.
        return None
