"""The game that an env was found to play."""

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
from ....core.state_words import state_in_words, told_apart
from ....core.tabled_game import TabledGame
from .merging import Moves, outcomes_of
from .observations import NumberedView, as_array, frozen, space_that_holds
from .search import Chances, Outcome

_MOST_VALUES_IN_WORDS = 16


class Found(NamedTuple):
    """What the search found, with its states merged."""

    actions: range
    opening: Chances
    moves: Moves
    observations: Sequence[Any]
    attributes: Mapping[int, tuple[str, ...]]  # Words for the variables in each state.
    ends_by_truncation: bool
    has_masks: bool
    wrappers: tuple[str, ...]


class EnvGame(TabledGame):
    """A state of its table is a state of the env together with the observation that it gave.

    Attributes:
        view: What turns its observations into the env's, if they are not the same.
        env_actions: The env's action for each of its own, which are numbered from 0.
        ends_by_truncation: Whether some of its endings are truncations in the env.
        has_own_masks: Whether the env gives action masks.
    """

    def __init__(self, identity: Identity, space: gym.Space[Any], found: Found) -> None:
        """`space` is that of the env's observations."""
        pairs = _reached(found.opening, found.moves)
        in_play = dict.fromkeys(shown for _, shown in pairs)
        outcomes = (outcome for state, _ in pairs for outcome in outcomes_of(found.moves[state]))
        kept = list(in_play | dict.fromkeys(outcome.shown for outcome in outcomes))
        own_space = space_that_holds([found.observations[shown] for shown in in_play], space)
        self.view: NumberedView | None = None
        if own_space is None:
            self.view = NumberedView(space, [found.observations[shown] for shown in kept])
            identity = identity._replace(layout=(*identity.layout, *self.view.layout))
            own_space, rows = gym.spaces.Discrete(len(kept)), np.arange(len(kept))
        else:
            arrays = {shown: as_array(found.observations[shown], own_space) for shown in kept}
            kept = [shown for shown in kept if arrays[shown] is not None]
            rows = np.array([arrays[shown] for shown in kept])
        numbers = {shown: number for number, shown in enumerate(kept)}
        super().__init__(identity, own_space, _table(found, pairs, numbers, rows))
        self._observations = [found.observations[shown] for shown in kept]
        self.env_actions = found.actions
        self._in_play, self._wrappers = len(in_play), found.wrappers
        self.ends_by_truncation, self.has_own_masks = found.ends_by_truncation, found.has_masks
        self._attributes = [found.attributes[state] for state, _ in pairs] * self.table.hides_state
        is_unfair = self._masks[self.table.observation_of] != self.table.graph.allowed
        for state, action in np.argwhere(is_unfair)[:1]:
            seen = self.describe_observation(self.table.observation_of[state])
            raise NotExactError(
                f"{self.id} cannot be listed: after {seen}, step({self.env_actions[action]}) "
                "raises an error in some hidden states and not in others; give it an outcome"
            )

    def rejects(self, obs: Any, action: int) -> bool:
        return not self.masks(np.array([obs]))[0, action]

    def __str__(self) -> str:
        under = f" under {', '.join(self._wrappers)}" if self._wrappers else ""
        return super().__str__() + under + ", ending where it truncates" * self.ends_by_truncation

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(f"action {action}" for action in self.env_actions)

    @cached_property
    def keys(self) -> list[Hashable]:
        """Each of the env's observations as numbers and tuples."""
        return list(map(frozen, self._observations))

    @cached_property
    def _number_by_key(self) -> dict[Hashable, int]:
        return {key: number for number, key in enumerate(self.keys)}

    def number_shown(self, obs: Any) -> int:
        """The table's number for one of the env's observations, or -1 if it has none."""
        return self._number_by_key.get(frozen(obs), -1)

    def as_the_env_gives(self, observations: Array) -> Any:
        """A batch of the game's observations, as one array if they are arrays, and else a list."""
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
            return f"{kind} {brief(obs) or f'number {number}'}"
        parts = {name: brief(part) for name, part in obs.items()}
        words = "; ".join(f"{name}={part}" for name, part in parts.items() if part)
        return f"{kind} {words}" if all(parts.values()) else f"{kind} number {number} ({words})"

    def describe_states(self, states: list[int]) -> list[str]:
        words = told_apart([self._attributes[state] for state in states])
        if len(set(words)) == len(states) and all(words):
            return words
        return [
            f"{text} (state {state})".strip() for text, state in zip(words, states, strict=True)
        ]


def brief(value: Any) -> str | None:
    """Words for a value that is a few numbers or strings, and else None."""
    if isinstance(value, np.ndarray):
        value = value.tolist() if value.size <= _MOST_VALUES_IN_WORDS else NotImplemented
    if isinstance(value, list | tuple):
        parts = list(map(brief, value[: _MOST_VALUES_IN_WORDS + 1]))
        is_brief = len(parts) <= _MOST_VALUES_IN_WORDS and all(parts)
        return state_in_words(parts) if is_brief else None
    if isinstance(value, float | np.floating):
        return f"{value:.7g}"
    return str(value) if value is None or isinstance(value, int | str | np.generic) else None


def _reached(opening: Chances, moves: Moves) -> dict[tuple[int, int], int]:
    """Numbers the pairs of a state and an observation that play can reach."""
    pairs = [outcome[:2] for outcome in opening]
    numbers = {pair: number for number, pair in enumerate(pairs)}
    for state, _ in pairs:  # The list grows meanwhile.
        for outcome in outcomes_of(moves[state]):
            if outcome.state != END and outcome[:2] not in numbers:
                numbers[outcome[:2]] = len(pairs)
                pairs.append(outcome[:2])
    return numbers


def _table(
    found: Found, pairs: dict[tuple[int, int], int], numbers: dict[int, int], observations: Array
) -> TransitionTable:
    """A last observation that does not fit the space is replaced by the one before it."""

    def branch(outcome: Outcome, chance: float, before: int) -> tuple[float, ...]:
        shown = numbers.get(outcome.shown, numbers[before])
        return pairs.get(outcome[:2], END), chance, outcome.reward, shown

    by_move = [
        [branch(outcome, chance, shown) for outcome, chance in chances.items()]
        or [(END, 1, 0, numbers[shown])]
        for state, shown in pairs
        for chances in found.moves[state]
    ]
    leads_to, chance, reward, shown = np.array([row for move in by_move for row in move]).T
    start = np.zeros(len(pairs))
    start[: len(found.opening)] = list(found.opening.values())
    allowed = np.array([[bool(chances) for chances in found.moves[state]] for state, _ in pairs])
    sizes = np.array(list(map(len, by_move)))
    graph = graph_of_states(start, allowed, sizes, leads_to, chance, reward)
    observation_of = np.array([numbers[shown] for _, shown in pairs])
    graph, shown = with_stand_ins(graph, shown.astype(np.int32), ~allowed)
    return TransitionTable(graph, observation_of, shown, observations)
