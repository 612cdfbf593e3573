"""`EnvGame`, the transition table that is built from the search of an env's states."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ....core.arrays import Array
from ....core.display.grid import Grid, grid_of_pairs
from ....core.exact.model import END, NotExactError
from ....core.exact.table import TransitionTable, graph_of_states
from ....core.outline import Identity
from ....core.problems.rejection import with_stand_ins
from ....core.state_words import distinguishing_words, state_in_words
from ....core.tabled_game import TabledGame
from .observations import NumberedView, as_array, frozen, space_that_holds
from .search import Arrival, Distribution, Moves, StateSearch, arrivals_in

_MOST_VALUES_IN_WORDS = 16


class SearchResult(NamedTuple):
    """What the search found, with equivalent states merged."""

    search: StateSearch
    start: Distribution
    moves: Moves
    variables_in_words: Mapping[int, tuple[str, ...]]  # By state.
    ends_by_truncation: bool


class EnvGame(TabledGame):
    """A game that was listed from an env.

    Each state of its table is a pair of a state of the env and an observation given in that state.

    Attributes:
        view: Turns the game's observations into the env's, if they are not the same.
        env_actions: The env's action for each of the game's, which are numbered from 0.
        ends_by_truncation: Whether some of the game's endings are truncations in the env.
        has_own_masks: Whether the env gives action masks.
    """

    def __init__(self, identity: Identity, wrappers: Sequence[str], result: SearchResult) -> None:
        space = result.search.env.observation_space
        pairs, observations = _reachable_pairs(result), result.search.observations
        # The observations that a policy acts on come first, and then those that end an episode.
        in_play = dict.fromkeys(obs for _, obs in pairs)
        arrivals = (arrival for state, _ in pairs for arrival in arrivals_in(result.moves[state]))
        kept = list(in_play | dict.fromkeys(arrival.obs for arrival in arrivals))
        own_space = space_that_holds([observations[obs] for obs in in_play], space)
        self.view: NumberedView | None = None
        if own_space is None:
            self.view = NumberedView(space, [observations[obs] for obs in kept])
            identity = identity._replace(layout=(*identity.layout, *self.view.layout))
            own_space, rows = gym.spaces.Discrete(len(kept)), np.arange(len(kept))
        else:
            arrays = {obs: as_array(observations[obs], own_space) for obs in kept}
            kept = [obs for obs in kept if arrays[obs] is not None]
            rows = np.array([arrays[obs] for obs in kept])
        row_of = {obs: row for row, obs in enumerate(kept)}
        super().__init__(identity, own_space, _transition_table(result, pairs, row_of, rows))
        self._observations = [observations[obs] for obs in kept]
        self.env_actions, self.has_own_masks = result.search.actions, result.search.has_masks
        self._in_play, self._wrappers = len(in_play), wrappers
        self.ends_by_truncation = result.ends_by_truncation
        described = pairs if self.table.hides_state else ()
        self._attributes = [result.variables_in_words[state] for state, _ in described]
        is_sometimes_legal = self._masks[self.table.observation_of] != self.table.graph.allowed
        if is_sometimes_legal.any():
            state, action = np.argwhere(is_sometimes_legal)[0]
            seen = self.describe_observation(self.table.observation_of[state])
            raise NotExactError(
                f"{self.id} cannot be listed: after {seen}, step({self.env_actions[action]}) "
                "raises an error in some hidden states and not in others; give it an outcome"
            )

    def __str__(self) -> str:
        under = f" under {', '.join(self._wrappers)}" if self._wrappers else ""
        ending = ", ending where it truncates" if self.ends_by_truncation else ""
        return super().__str__() + under + ending

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(f"action {action}" for action in self.env_actions)

    @cached_property
    def keys(self) -> list[Hashable]:
        """The env's observations in hashable form, in the order of the table."""
        return list(map(frozen, self._observations))

    @cached_property
    def _number_by_key(self) -> dict[Hashable, int]:
        return {key: number for number, key in enumerate(self.keys)}

    def number_shown(self, obs: Any) -> int:
        """Returns the table's number for one of the env's observations, or -1 if it has none."""
        return self._number_by_key.get(frozen(obs), -1)

    def as_the_env_gives(self, observations: Array) -> Any:
        """Converts a batch of the game's observations to the env's, in an array or else a list."""
        given = [self._observations[number] for number in self.numbers_of(observations).tolist()]
        are_arrays = all(isinstance(obs, np.ndarray | np.generic | int) for obs in given)
        return np.array(given) if are_arrays and not self.view else deepcopy(given)

    @property
    def states(self) -> Sequence[Hashable]:
        keys = [self.keys[number] for number in self.table.observation_of.tolist()]
        return list(zip(keys, range(len(keys)), strict=True)) if self.table.hides_state else keys

    @property
    def ending_states(self) -> Sequence[Hashable]:
        return self.keys[self._in_play :]

    def decode(self, obs: Any) -> Hashable:
        return self.keys[self.numbers_of([obs]).item()]

    @cached_property
    def grid(self) -> Grid | None:
        return grid_of_pairs(self.keys, self.table, self.action_names)

    def describe_observation(self, number: int) -> str:
        kind = "observation" if self.table.hides_state else "state"
        obs = self._observations[number]
        if not isinstance(obs, Mapping):
            return f"{kind} {short_text(obs) or f'number {number}'}"
        parts = {name: short_text(part) for name, part in obs.items()}
        words = "; ".join(f"{name}={part}" for name, part in parts.items() if part)
        return f"{kind} {words}" if all(parts.values()) else f"{kind} number {number} ({words})"

    def describe_states(self, states: list[int]) -> list[str]:
        words = distinguishing_words([self._attributes[state] for state in states])
        if len(set(words)) == len(states) and all(words):
            return words
        return [
            f"{text} (state {state})".strip() for text, state in zip(words, states, strict=True)
        ]


def short_text(value: Any) -> str | None:
    """Returns text for a value that is a few numbers or strings, and None for any other."""
    if isinstance(value, np.ndarray):
        value = value.tolist() if value.size <= _MOST_VALUES_IN_WORDS else NotImplemented
    if isinstance(value, list | tuple):
        parts = list(map(short_text, value[: _MOST_VALUES_IN_WORDS + 1]))
        is_short = len(parts) <= _MOST_VALUES_IN_WORDS and all(parts)
        return state_in_words(parts) if is_short else None
    if isinstance(value, float | np.floating):
        return f"{value:.7g}"
    return str(value) if value is None or isinstance(value, int | str | np.generic) else None


def _reachable_pairs(result: SearchResult) -> dict[tuple[int, int], int]:
    """Numbers the pairs of a state and an observation that play can reach."""
    queue = [(arrival.state, arrival.obs) for arrival in result.start]
    numbers = {pair: number for number, pair in enumerate(queue)}
    for state, _ in queue:  # The list grows meanwhile.
        for after, obs, _, _ in arrivals_in(result.moves[state]):
            if after != END and (after, obs) not in numbers:
                numbers[after, obs] = len(queue)
                queue.append((after, obs))
    return numbers


def _transition_table(
    result: SearchResult, pairs: dict[tuple[int, int], int], row_of: dict[int, int], rows: Array
) -> TransitionTable:
    """Builds the table. `row_of` maps the search's number for an observation to one of `rows`."""

    def branch(arrival: Arrival, chance: float, obs_before: int) -> tuple[float, ...]:
        # A final observation that does not fit the space is replaced by the one before it.
        shown = row_of.get(arrival.obs, row_of[obs_before])
        return pairs.get((arrival.state, arrival.obs), END), chance, arrival.reward, shown

    by_move = [
        [branch(arrival, chance, obs) for arrival, chance in distribution.items()]
        or [(END, 1, 0, row_of[obs])]  # A placeholder for an illegal action.
        for state, obs in pairs
        for distribution in result.moves[state]
    ]
    leads_to, chance, reward, shown = np.array([row for move in by_move for row in move]).T
    start = np.zeros(len(pairs))
    start[: len(result.start)] = list(result.start.values())
    allowed = np.array([list(map(bool, result.moves[state])) for state, _ in pairs])
    sizes = np.array(list(map(len, by_move)))
    graph = graph_of_states(start, allowed, sizes, leads_to, chance, reward)
    observation_of = np.array([row_of[obs] for _, obs in pairs])
    graph, shown = with_stand_ins(graph, shown.astype(np.int32), ~allowed)
    return TransitionTable(graph, observation_of, shown, rows)
