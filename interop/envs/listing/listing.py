"""From an env to its game and its time limit."""

import os
import sys
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import gymnasium as gym

from ....core.exact.model import NotExactError
from ....core.objective import shortest
from ....core.outline import Identity
from ....core.progress import progress_bar
from ..layers import Kind, kind_of, layers_of
from .forks import Refusal
from .game import EnvGame, Found, brief
from .generators import modules_forking
from .merging import are_alike, bisimulation_classes, outcomes_of, renumbered, truncation_as_ending
from .search import Budget, EndlessPastTimeLimit, Search
from .states import StateKeeper, preserved, put_in_stand_ins
from .time_limits import counted_limit, ignored_limit

_ONE_AT_A_TIME = threading.RLock()  # The stand-ins for the generators are shared.


def list_env(
    env: gym.Env[Any, Any],
    identity: Identity,
    wrappers: tuple[str, ...],
    ignore: Collection[str],
    effort: float,
) -> tuple[EnvGame, int | None]:
    """Raises `NotExactError`, with the cause and the way out, if the env cannot be listed."""
    label = f"listing the states of {identity.id}"
    try:
        with (
            _ONE_AT_A_TIME,
            progress_bar(label, 1, sys.stderr.isatty()) as show,
            unheard(),
            warnings.catch_warnings(action="ignore"),
        ):
            budget = Budget(effort, show)
            try:
                found, time_limit = _found_in(env, wrappers, ignore, budget, lifts_time_limit=True)
            except EndlessPastTimeLimit:
                found, time_limit = _found_in(env, wrappers, ignore, budget, lifts_time_limit=False)
    except Refusal as refusal:
        raise NotExactError(f"{identity.id} cannot be listed: {refusal}") from None
    return EnvGame(identity, env.observation_space, found), time_limit


@contextmanager
def unheard() -> Iterator[None]:
    """An env that prints at each step would fill the screen."""
    with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        yield


def _found_in(
    env: gym.Env[Any, Any],
    wrappers: tuple[str, ...],
    ignore: Collection[str],
    budget: Budget,
    lifts_time_limit: bool,
) -> tuple[Found, int | None]:
    if not isinstance(space := env.action_space, gym.spaces.Discrete):
        raise Refusal(
            f"its actions are {space}, and only Discrete actions can be tried; "
            "number them with gymnasium.wrappers.TransformAction"
        )
    actions = range(space.start, space.start + space.n)
    layers = layers_of(env)
    with preserved(env) as inventory:
        put_in_stand_ins(inventory)
        time_limit = _bypass_idle_layers(layers, lifts_time_limit)
        search = Search(env, StateKeeper(layers, ignore), actions, budget)
        with modules_forking():
            search.run(time_limit)
            if ignore:
                time_limit = shortest(time_limit, ignored_limit(search))
        own_limit, ends_by_truncation, opening, moves = _merged(search)
        attributes = {state: _attributes_in_words(search, state) for state in moves}
    has_masks = search.has_masks or env.has_wrapper_attr("action_masks")
    found = Found(
        actions,
        opening,
        moves,
        search.observations,
        attributes,
        ends_by_truncation,
        has_masks,
        wrappers,
    )
    return found, shortest(time_limit, own_limit)


def _bypass_idle_layers(layers: list[Any], lifts_time_limit: bool) -> int | None:
    """Calls skip the layers that only check or log. Returns the time limit that they skip too."""
    time_limit, may_see_truncation, skipped = None, not lifts_time_limit, []
    for layer in layers[:-1]:
        kind = kind_of(layer)
        if kind is Kind.TIME_LIMIT and not may_see_truncation:
            time_limit = shortest(time_limit, vars(layer)["_max_episode_steps"])
            vars(layer).pop("_elapsed_steps")  # Whatever reads it then fails, and is not misled.
        elif kind is not Kind.HARMLESS:
            only_maps_rewards = getattr(layer.step, "__func__", None) is gym.RewardWrapper.step
            may_see_truncation |= kind is Kind.UNKNOWN and not only_maps_rewards
            continue
        skipped.append(layer)
    for layer in reversed(skipped):
        vars(layer).update(step=layer.env.step, reset=layer.env.reset)
    return time_limit


def _merged(search: Search) -> tuple[int | None, bool, Any, Any]:
    """The env's own time limit, whether it truncates otherwise, and its opening and moves."""
    moves, openings, time_limit = search.moves, search.openings, None
    truncates = any(outcome.truncated for own in moves.values() for outcome in outcomes_of(own))
    if truncates and (found := counted_limit(search)):
        time_limit, numbers = found
        moves, openings = _with_numbers(moves, openings, numbers)
    elif truncates:
        moves = truncation_as_ending(moves)
    moves, openings = _with_numbers(moves, openings, bisimulation_classes(moves))
    for merged, opening in zip(openings, search.openings, strict=True):
        if not are_alike(merged, openings[0]):
            raise search.depends_on_earlier_episodes(opening)
    return time_limit, truncates and not time_limit, openings[0], moves


def _with_numbers(moves: Any, openings: Any, numbers: dict[int, int]) -> tuple[Any, Any]:
    kept = {
        state: [renumbered(chances, numbers) for chances in own]
        for state, own in moves.items()
        if numbers[state] == state
    }
    return kept, [renumbered(opening, numbers) for opening in openings]


def _attributes_in_words(search: Search, number: int) -> tuple[str, ...]:
    search.keeper.load(state := search.states[number])
    named = search.keeper.named_values(state)
    return tuple(f"{variable.name}={brief(value) or '...'}" for variable, value in named)
