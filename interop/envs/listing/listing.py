"""`list_env`, which runs the steps that turn an env into a game and a time limit."""

import sys
import threading
import warnings
from collections.abc import Collection
from typing import Any

import gymnasium as gym

from ....core.exact.model import NotExactError
from ....core.objective import shortest
from ....core.outline import Identity
from ....core.progress import progress_bar
from ...code.printing import prints_discarded
from ..layers import LayerKind, kind_of, layers_of
from .forks import CannotList
from .game import EnvGame, SearchResult, short_text
from .generators import global_generators_replaced
from .merging import are_close, bisimilar_representatives, merge_states, truncations_as_endings
from .search import EndlessPastTimeLimit, SearchLimits, StateSearch, arrivals_in
from .states import StateKeeper, preserved, replace_generators
from .time_limits import limit_of_ignored_counter, limit_of_listed_counter

_ONE_AT_A_TIME = threading.RLock()  # The stand-ins for the generators are shared.


def list_env(
    env: gym.Env[Any, Any],
    identity: Identity,
    wrappers: tuple[str, ...],
    ignore: Collection[str],
    effort: float,
) -> tuple[EnvGame, int | None]:
    """Returns the game that an env plays, and its time limit. The env is left as it was.

    `wrappers` are names for the game's title. `ignore` and `effort` are as in `from_env`. If the
    env cannot be listed, `NotExactError` says why and what to do.
    """
    try:
        with (
            _ONE_AT_A_TIME,
            progress_bar(f"listing the states of {identity.id}", 1, sys.stderr.isatty()) as show,
            prints_discarded(),
            warnings.catch_warnings(action="ignore"),
        ):
            limits = SearchLimits(effort, show)
            try:  # Without the time limit's counter there are far fewer states, if they are finite.
                result, time_limit = _search(env, ignore, limits, bypass_time_limit=True)
            except EndlessPastTimeLimit:
                result, time_limit = _search(env, ignore, limits, bypass_time_limit=False)
    except CannotList as refusal:
        raise NotExactError(f"{identity.id} cannot be listed: {refusal}") from None
    return EnvGame(identity, wrappers, result), time_limit


def _search(
    env: gym.Env[Any, Any], ignore: Collection[str], limits: SearchLimits, bypass_time_limit: bool
) -> tuple[SearchResult, int | None]:
    if not isinstance(space := env.action_space, gym.spaces.Discrete):
        raise CannotList(
            f"its actions are {space}, and only Discrete actions can be tried; "
            "number them with gymnasium.wrappers.TransformAction"
        )
    actions, layers = range(space.start, space.start + space.n), layers_of(env)
    with preserved(env) as inventory:
        replace_generators(inventory)
        time_limit = _bypass_wrappers(layers, bypass_time_limit)
        search = StateSearch(env, StateKeeper(layers, ignore), actions, limits)
        with global_generators_replaced():
            search.run(time_limit)
            if ignore:
                time_limit = shortest(time_limit, limit_of_ignored_counter(search))
        result, own_limit = _merged(search)
    return result, shortest(time_limit, own_limit)


def _bypass_wrappers(layers: list[Any], bypass_time_limit: bool) -> int | None:
    """Makes calls skip the wrappers that only check or log. Returns any time limit that is skipped.

    A `TimeLimit` is kept if a wrapper outside it might read the truncation.
    """
    time_limit, skipped = None, []
    for layer in layers[:-1]:
        kind = kind_of(layer)
        if kind is LayerKind.HARMLESS:
            skipped.append(layer)
        elif kind is LayerKind.TIME_LIMIT and bypass_time_limit:
            time_limit = shortest(time_limit, vars(layer)["_max_episode_steps"])
            vars(layer).pop("_elapsed_steps")  # Whatever reads it then fails, and is not misled.
            skipped.append(layer)
        elif kind is LayerKind.UNKNOWN:
            only_maps_rewards = getattr(layer.step, "__func__", None) is gym.RewardWrapper.step
            bypass_time_limit &= only_maps_rewards
    for layer in reversed(skipped):
        vars(layer).update(step=layer.env.step, reset=layer.env.reset)
    return time_limit


def _merged(search: StateSearch) -> tuple[SearchResult, int | None]:
    """Returns the search's result with equivalent states merged, and the env's own time limit."""
    moves, starts, time_limit = search.moves, search.starts, None
    truncates = any(arrival.truncated for row in moves.values() for arrival in arrivals_in(row))
    if truncates and (counter := limit_of_listed_counter(search)):
        time_limit, representatives = counter
        moves, starts = merge_states(moves, starts, representatives)
    elif truncates:
        moves = truncations_as_endings(moves)
    moves, starts = merge_states(moves, starts, bisimilar_representatives(moves))
    for start, unmerged in zip(starts, search.starts, strict=True):
        if not are_close(start, starts[0]):
            raise search.starts_differ(unmerged)

    def in_words(state: int) -> tuple[str, ...]:
        variables = search.keeper.load_variables(search.states[state])
        return tuple(f"{name}={short_text(value) or '...'}" for name, value in variables)

    words = {state: in_words(state) for state in moves}
    ends_by_truncation = truncates and not time_limit
    return SearchResult(search, starts[0], moves, words, ends_by_truncation), time_limit
