"""The rows of an answer key: their values, their names, and their places in a user's table."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Bools, Floats, Ints
from ..core.exact.mdp import row_max
from ..core.exact.model import Model
from ..core.exact.table import TableModel, TransitionTable
from ..core.game import Game
from ..core.listed_game import ListedGame
from ..core.spaces import as_array_space, count_of
from ..core.state_words import state_in_words
from ..core.tabled_game import TabledGame
from ..interop.envs.listing.game import EnvGame
from ..interop.envs.listing.observations import frozen
from ..interop.policies.tables import ActionLabels, as_observation, hashable
from .rounding import finite_sizes


def absolute_errors(given: Floats, right: Floats) -> Floats:
    """Returns the absolute differences, with 0 where both are the same infinity."""
    with np.errstate(invalid="ignore"):
        return np.where(given == right, 0, abs(given - right))


class Solved(NamedTuple):
    """The key's V and Q for each live row, and the problem that they solve."""

    values: Floats
    action_values: Floats  # A masked action has -inf.
    tie_margins: Floats  # Action values that are this close count as equal.
    gamma: float
    horizon: int | None
    action_probs: Floats | None  # Of the policy whose values they are, or None for best play.

    def losses(self) -> Floats:
        """Returns max Q(s, .) - Q(s, a) by state and action, or 0 where the action ties."""
        best = row_max(self.action_values)[:, None]
        with np.errstate(invalid="ignore"):
            is_best = self.action_values >= best - self.tie_margins[:, None]
            return np.where(is_best, 0, best - self.action_values)

    @property
    def usual_tolerance(self) -> float:
        """0.0001, so that values with four decimals pass, or less where all values are small."""
        return min(1e-4, 1e-3 * float(finite_sizes(self.action_values).max()) or 1e-4)

    def errors_beyond_rounding(self, given: Floats, right: Floats) -> Floats:
        """Returns how far a table of V or Q is from the key's, or 0 where that is only rounding."""
        margins = self.tie_margins + 1e-14 * finite_sizes(self.values).max()
        margins = margins if right.ndim == 1 else margins[:, None]
        errors = absolute_errors(given, right)
        return np.where(errors <= margins + 1e-11 * finite_sizes(right), 0, errors)


class KeyRows:
    """Maps the rows of an answer key to the states, observations and indices of users' tables.

    The *live* rows come first, one for each state of the model. The terminal states follow.

    Attributes:
        live: The number of live rows.
        keys: The dict key of each row.
        is_counted: By live row, whether a user's entry is graded.
        action_keys: The game's own label for each action, or () if they are numbered from 0.
    """

    keys: Sequence[Hashable]
    is_counted: Bools | np.bool_ = np.True_
    _indices: Sequence[Hashable] | None = None  # Into an array of several axes, if not `keys`.

    def __init__(self, game: Game, model: Model | None) -> None:
        """A `ListedGame` needs no model. It gets a row for every state, reachable or not."""
        self.game, self._model = game, model
        self.action_keys: Sequence[Hashable] = ()
        if isinstance(game, ListedGame):
            self.live, self.action_keys = len(game.listing.start), game.action_keys
            self.keys = game.state_names or range(self.live)
            if game.own_numbers:
                self.is_counted = np.isin(range(self.live), game.own_numbers)
            return
        assert model
        self.live = len(model.node_of)
        if self._env_game and self._env_game.env_actions.start:
            self.action_keys = self._env_game.env_actions
        if isinstance(game, TabledGame) and self.table:
            self.keys = [*game.states, *game.ending_states]
        elif isinstance(game, TabledGame) or model.hidden_history:
            self.keys = _made_distinct([_with_beliefs(model, state) for state in range(self.live)])
        else:
            self.keys = range(self.live + 1)  # The rows of the env's `P`.

    def by_observation(self, only_reached: bool) -> "KeyRows":
        """Returns a copy for tables that are indexed by observation or by row of the env's `P`.

        Code that has only the env cannot know the author's states, which may be other numbers.
        With `only_reached`, states that no play can reach are not graded.
        """
        rows = copy(self)
        if self._env_game and self._env_game.view:  # Its keys are the env's observations already.
            return rows
        rows._indices = [*map(hashable, self.observations())]
        rows._row_by_key = (
            self._row_by_key
            | {number: row for row, number in enumerate(self._rows_of_p().tolist())}
            | {obs.tobytes(): row for row, obs in enumerate(self.observations())}
            | {obs: row for obs, row in self._row_by_observation.items() if row >= 0}
        )
        rows.is_counted = self.is_counted & ~self.is_twin
        if isinstance(self.game, ListedGame):
            rows.action_keys = ()  # Its env numbers the actions from 0.
            if only_reached:
                rows.is_counted = self.game.listing.reached
        return rows

    @property
    def _env_game(self) -> EnvGame | None:
        """The game, if it was found by running a plain env."""
        return self.game if isinstance(self.game, EnvGame) else None

    @property
    def actions(self) -> ActionLabels:
        return ActionLabels(self.action_keys or range(self.game.actions), self.game.action_names)

    @property
    def model(self) -> Model:
        if self._model is None:
            assert isinstance(self.game, ListedGame)
            return self.game.model_of_every_row
        return self._model

    @property
    def table(self) -> TransitionTable | None:
        """The table whose states the rows are. It is None for beliefs and hand-written models."""
        if isinstance(self.game, ListedGame):
            return self.game.listing.table
        if isinstance(self.game, TabledGame) and type(self.model) is TableModel:
            return self.game.table
        return None

    def observations(self) -> Array:
        return self.model.observe(np.arange(self.live), 0)

    @cached_property
    def order(self) -> Ints:
        """The rows in array order: by observation if that is one number, and else by key."""
        game, table, rows = self.game, self.table, range(len(self.keys))
        if isinstance(game, ListedGame):
            return np.array(game.own_numbers) if game.own_numbers else np.arange(len(rows))
        if table and count_of(game.observation_space):
            live, decode = self._rows_of_p(), getattr(game, "decode", int)
            terminal = {decode(obs): obs for obs in np.setdiff1d(table.observations, live).tolist()}
            endings = [terminal.get(key, np.inf) for key in self.keys[self.live :]]
            return np.argsort(np.append(live, endings), kind="stable")
        if table and len(rows) != self.live + 1:  # An array of that length is in the order of `P`.
            with suppress(TypeError):
                return np.array(sorted(rows, key=self.keys.__getitem__))  # type: ignore[arg-type]
        return np.arange(len(rows))

    @cached_property
    def row_of_observation(self) -> Ints:
        """By live row, the row whose key is this row's observation, or else the row itself."""
        if not (self.table and self.table.hides_state):
            return np.arange(self.live)
        observations = enumerate(map(hashable, self.observations()))
        return np.array([self._row_by_key.get(obs, row) for row, obs in observations])

    @cached_property
    def is_twin(self) -> Bools:
        """By live row, whether it looks like another row, as a Blackjack natural looks like 21."""
        return np.asarray(self.row_of_observation != np.arange(self.live))

    @cached_property
    def is_optional(self) -> Bools:
        """By row, whether a user's table may leave it out, as it is terminal or a twin."""
        optional = np.arange(len(self.keys)) >= self.live
        if table := self.table:
            # A live row is terminal in effect if none of its branches pays or goes on.
            graph = table.graph
            goes_on = (graph.leads_to >= 0) & (table.observation_of[graph.leads_to] == table.shown)
            first_branch = graph.first_branch[:: self.game.actions][:-1]
            is_terminal = ~np.logical_or.reduceat((graph.reward != 0) | goes_on, first_branch)
            optional[: self.live] = is_terminal | self.is_twin
        return optional

    @property
    def is_needed(self) -> Bools:
        """By row, whether a user's table must have a valid entry for it."""
        needed = ~self.is_optional
        needed[: self.live] &= self.is_counted
        return needed

    def words(self, row: int) -> str:
        """Describes a row's state."""
        key, is_live = self.keys[row], row < self.live
        if isinstance(self.game, ListedGame):
            return self.game.describe_observation(row)
        if isinstance(key, str) and not self.table:
            return key
        if (game := self._env_game) and self.table:
            if is_live:
                return game.describe_observation(self.table.observation_of[row])
            return f"{game.describe_observation(game.number_shown(key))}: the game is over"
        words = self.model.describe(row) if is_live else "the game is over"
        name = f"state {state_in_words(key)}"
        return words if words.endswith(name) else f"{name}: {words}"

    @cached_property
    def _row_by_key(self) -> dict[Hashable, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @cached_property
    def _row_by_observation(self) -> dict[Hashable, int]:
        """An observation that several rows share has -1."""
        rows: dict[Hashable, int] = {}
        for row, obs in enumerate(map(hashable, self.observations())):
            rows[obs] = -1 if obs in rows else row
        return rows

    @cached_property
    def _row_by_cell(self) -> dict[Hashable, int]:
        """The rows of a toy-text map by `(row, column)`, where a cell is one state."""
        game = self.game
        grid = game.grid if isinstance(game, ListedGame) and not game.state_names else None
        cells = grid.cells.tolist() if grid and grid.layers is None else []
        return {tuple(cell): row for row, cell in enumerate(cells)}

    def find(self, key: Any) -> int | None:
        """Returns the row of a state, or else of an observation or a map's cell, or else None."""
        if (game := self._env_game) and game.view:  # The game numbers the env's observations.
            row = self._row_by_observation.get(game.number_shown(key), -1)
            return row if row >= 0 else self._row_by_key.get(frozen(key))
        key = hashable(key)
        if isinstance(self.keys, range) and self._indices is None:  # It saves a large dict.
            if isinstance(key, Integral) and key in self.keys:
                return int(key)
        elif key in self._row_by_key:
            return self._row_by_key[key]
        obs = as_observation(key, self.game.observation_space)
        row = self._row_by_observation.get(hashable(obs), -1)
        return row if row >= 0 else self._row_by_cell.get(key)

    def may_be_unreachable_state(self, key: Any, is_complete: bool) -> bool:
        """Whether a key with no row may be a state that play never reaches, and not a typo.

        A `Problem` has rows only for its reachable states. A key of the same type as those is
        accepted if the user's table `is_complete` without it.
        """
        game, space = self.game, as_array_space(self.game.observation_space)
        if key is None or (isinstance(game, ListedGame) and key == self.live):  # The ended game.
            return True
        if (obs := as_observation(key, space)) is not None and space.contains(obs):
            return True
        is_problem = self.table is not None and not isinstance(game, ListedGame)
        return is_problem and is_complete and _kind_of(key) in self._kinds_of_key

    @cached_property
    def _kinds_of_key(self) -> set[object]:
        return set(map(_kind_of, self.keys))

    def positions_in(self, shape: tuple[int, ...]) -> Ints | None:
        """Returns each row's flat index in an array by state, or None if the shape cannot fit.

        A row that such an array does not hold gets -1.
        """
        positions = np.full(len(self.keys), -1)
        if len(shape) > 1 and (index_by_row := self._coordinates(len(shape))):
            indices = np.array(list(index_by_row.values()), np.int64)
            if (indices.max(axis=0) >= shape).any():
                return None
            positions[list(index_by_row)] = np.ravel_multi_index(tuple(indices.T), shape)
            return positions
        if self._env_game and self._env_game.view:  # The user cannot know the game's numbering.
            return None
        if not shape or (len(shape) > 1 and not isinstance(self.game, ListedGame)):
            return None
        if (flat_indices := self._flat_indices(math.prod(shape))) is None:
            return None
        positions[: self.live] = flat_indices
        return positions

    def positions_of_rows(self, shape: tuple[int, ...]) -> Ints | None:
        """As `positions_in`, for an array whose last axis is the action."""
        return self.positions_in(shape[:-1]) if shape[-1:] == (self.game.actions,) else None

    def _flat_indices(self, length: int) -> Ints | None:
        """Returns each live row's index in a flat array, or None if its length cannot fit."""
        if self.live > len(self.order) == length:  # `P` skips some numbers, and so does the array.
            indices = np.full(self.live, -1)
            indices[self.order] = np.arange(length)
            return indices
        rows_of_p, observations = self._rows_of_p(), count_of(self.game.observation_space)
        count = observations or self.live
        if length == count + 1 or (length == count and (observations or self._indices)):
            return rows_of_p
        if length in (self.live, len(self.keys)):  # In the key's order, with endings or without.
            return np.argsort(self.order[self.order < length])[: self.live]
        return rows_of_p if self.table and count > length > rows_of_p.max() else None

    def _rows_of_p(self) -> Ints:
        """Returns each live row's state number in the env's `P`."""
        if isinstance(self.game, ListedGame) or not count_of(self.game.observation_space):
            return np.arange(self.live)
        return self.observations().astype(np.int64)

    def _coordinates(self, axes: int) -> dict[int, tuple[Any, ...]]:
        """Returns, by live row, those keys that can index an array with this many axes."""
        return {
            row: key
            for row, key in zip(range(self.live), self._indices or self.keys, strict=False)
            if isinstance(key, tuple) and len(key) == axes
            if all(isinstance(part, Integral) and int(part) >= 0 for part in key)
        }


def _kind_of(key: Any) -> object:
    """Returns a tuple's length, `Real` for any number, or else the key's type."""
    key = hashable(key)
    if isinstance(key, tuple):
        return len(key)
    return Real if isinstance(key, Real) else type(key)


def _with_beliefs(model: Model, state: int) -> str:
    """Describes a belief state. A table's description lacks the history, so it gets the beliefs."""
    words, beliefs = model.describe(state), model.beliefs(state)
    if not (isinstance(model, TableModel) and beliefs):
        return words
    return f"{words}, with " + ", ".join(f"{name} {chance:.4%}" for name, chance in beliefs.items())


def _made_distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for row, name in enumerate(names):
        distinct[f"{name} (row {row})" if name in distinct else name] = None
    return list(distinct)
