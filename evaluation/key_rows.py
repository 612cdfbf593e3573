"""The rows of an answer key: what each is called, and where it lies in a student's table."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Bools, Floats, Ints
from ..core.exact.mdp import highest
from ..core.exact.model import Model
from ..core.exact.table import TableModel, TransitionTable
from ..core.game import Game
from ..core.listed_game import ListedGame
from ..core.spaces import as_array_space, count_of
from ..core.state_words import state_in_words
from ..core.tabled_game import TabledGame
from ..interop.envs.listing.game import EnvGame
from ..interop.envs.listing.observations import frozen
from ..interop.policies.tables import Actions, as_observation, hashable
from .rounding import finite_sizes


class Solved(NamedTuple):
    """The key's numbers, for the rows that are states of its model."""

    values: Floats
    action_values: Floats  # A masked action has -inf.
    doubt: Floats  # Action values that are this close count as equal.
    gamma: float
    horizon: int | None
    action_probs: Floats | None  # Of the policy whose values they are, or None for best play.

    def losses(self) -> Floats:
        """[state, action]: how far each action falls short of the best, or 0 if it ties."""
        best = highest(self.action_values)[:, None]
        with np.errstate(invalid="ignore"):
            return np.where(
                self.action_values >= best - self.doubt[:, None], 0, best - self.action_values
            )

    @property
    def usual_tolerance(self) -> float:
        """0.0001, so that values with four decimals pass, or less where all values are small."""
        return min(1e-4, 1e-3 * float(finite_sizes(self.action_values).max()) or 1e-4)

    def errors_beyond_rounding(self, given: Floats, right: Floats) -> Floats:
        """How far a table of V or Q is from the key's, or 0 where rounding explains that."""
        margins = self.doubt + 1e-14 * finite_sizes(self.values).max()
        margins = margins if right.ndim == 1 else margins[:, None]
        with np.errstate(invalid="ignore"):
            errors = np.where(given == right, 0, abs(given - right))
        return np.where(errors <= margins + 1e-11 * finite_sizes(right), 0, errors)


class KeyRows:
    """A row for each state of a model, and after those one for each state that only ends the game.

    Attributes:
        live: How many rows are states of the model.
        keys: What each row is looked up by.
        is_counted: [live row]: whether a student's table is held to the key there.
        action_keys: What each action goes by, if not by its number.
    """

    keys: Sequence[Hashable]
    is_counted: Bools | np.bool_ = np.True_
    _places: Sequence[Hashable] | None = None  # In an array of several axes, if not at `keys`.

    def __init__(self, game: Game, model: Model | None) -> None:
        """With no model, the rows are all those of a listed game."""
        self.game, self._model = game, model
        self.action_keys = game.action_keys if isinstance(game, ListedGame) else ()
        if isinstance(game, EnvGame) and game.env_actions.start:
            self.action_keys = game.env_actions
        if isinstance(game, ListedGame):
            self.live = len(game.listing.start)
            self.keys = game.state_names or range(self.live)
            if game.own_numbers:
                self.is_counted = np.isin(range(self.live), game.own_numbers)
            return
        assert model
        self.live = len(model.node_of)
        if isinstance(game, TabledGame) and type(model) is TableModel:
            self.keys = [*game.states, *game.ending_states]
        elif isinstance(game, TabledGame) or model.hidden_history:
            self.keys = _made_distinct([_with_beliefs(model, state) for state in range(self.live)])
        else:
            self.keys = range(self.live + 1)  # The rows of the env's `P`.

    def as_a_player_knows_them(self, only_reached: bool) -> "KeyRows":
        """The same rows, for tables that go by observations or by the rows of the env's `P`.

        Code that has only the env cannot know the author's states, which may be other numbers.
        """
        rows = copy(self)
        if isinstance(self.game, EnvGame) and self.game.view:
            return rows  # They go by the env's observations already.
        rows._places = [*map(hashable, self.observations())]
        known = {obs: row for obs, row in self._by_observation.items() if row >= 0}
        in_p = {number: row for row, number in enumerate(self._rows_of_p().tolist())}
        as_bytes = {obs.tobytes(): row for row, obs in enumerate(self.observations())}
        rows._numbers = self._numbers | in_p | as_bytes | known
        rows.action_keys = self.action_keys if isinstance(self.game, EnvGame) else ()
        rows.is_counted = self.is_counted & ~self.is_twin
        if only_reached and isinstance(self.game, ListedGame):
            rows.is_counted = self.game.listing.reached
        vars(rows).pop("is_needed", None)
        return rows

    @property
    def actions(self) -> Actions:
        return Actions(self.action_keys or range(self.game.actions), self.game.action_names)

    @property
    def model(self) -> Model:
        if self._model is None:
            assert isinstance(self.game, ListedGame)
            return self.game.model_of_every_row
        return self._model

    @property
    def table(self) -> TransitionTable | None:
        """The table whose states these are, if they are any table's."""
        game = self.game
        if isinstance(game, ListedGame):
            return game.listing.table
        is_own = isinstance(game, TabledGame) and type(self.model) is TableModel
        return game.table if isinstance(game, TabledGame) and is_own else None

    def observations(self) -> Array:
        return self.model.observe(np.arange(self.live), 0)

    @cached_property
    def order(self) -> Ints:
        """The rows as an array has them: by observation if that is one number, and else sorted."""
        game, table, rows = self.game, self.table, range(len(self.keys))
        if isinstance(game, ListedGame) and game.own_numbers:
            return np.array(game.own_numbers)
        if not table or isinstance(game, ListedGame):
            return np.arange(len(rows))
        if not count_of(game.observation_space):
            if len(rows) != self.live + 1:  # An array of that length has the rows of the env's `P`.
                with suppress(TypeError):
                    return np.array(sorted(rows, key=self.keys.__getitem__))  # type: ignore[arg-type]
            return np.arange(len(rows))
        in_play, decode = self._rows_of_p(), getattr(game, "decode", int)
        last = {decode(obs): obs for obs in np.setdiff1d(table.observations, in_play).tolist()}
        endings = [last.get(key, np.inf) for key in self.keys[self.live :]]
        return np.argsort(np.append(in_play, endings), kind="stable")

    @cached_property
    def row_of_observation(self) -> Ints:
        """[live row]: the row whose key is this row's observation, or else the row itself."""
        if not (self.table and self.table.hides_state):
            return np.arange(self.live)
        observations = enumerate(map(hashable, self.observations()))
        return np.array([self._numbers.get(obs, row) for row, obs in observations])

    @cached_property
    def is_twin(self) -> Bools:
        """[live row]: whether its observation is another row's key, as for Blackjack's naturals."""
        return np.asarray(self.row_of_observation != np.arange(self.live))

    def words(self, row: int) -> str:
        key = self.keys[row]
        if isinstance(self.game, ListedGame):
            return self.game.describe_observation(row)
        if isinstance(key, str) and not self.table:
            return key
        if isinstance(self.game, EnvGame) and self.table:
            number = (
                self.table.observation_of[row] if row < self.live else self.game.number_shown(key)
            )
            return self.game.describe_observation(number) + ": the game is over" * (
                row >= self.live
            )
        words = self.model.describe(row) if row < self.live else "the game is over"
        name = f"state {state_in_words(key)}"
        return words if words.endswith(name) else f"{name}: {words}"

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @cached_property
    def _by_observation(self) -> dict[Hashable, int]:
        """An observation that two rows share stands for neither."""
        rows: dict[Hashable, int] = {}
        for row, obs in enumerate(self.observations()):
            rows[hashable(obs)] = -1 if hashable(obs) in rows else row
        return rows

    @cached_property
    def _by_cell(self) -> dict[Hashable, int]:
        """The rows of a toy-text map by `(row, column)`, where a cell is one state."""
        game = self.game
        grid = game.grid if isinstance(game, ListedGame) and not game.state_names else None
        cells = grid.cells.tolist() if grid and grid.layers is None else []
        return {tuple(cell): row for row, cell in enumerate(cells)}

    def find(self, key: Any) -> int | None:
        """The row of a state, or else of an observation or a cell. It is None if there is none."""
        if isinstance(self.game, EnvGame) and self.game.view:  # Its numbers are not the env's.
            row = self._by_observation.get(self.game.number_shown(key), -1)
            return row if row >= 0 else self._numbers.get(frozen(key))
        key = hashable(key)
        if isinstance(self.keys, range) and self._places is None:
            if isinstance(key, Integral) and key in self.keys:
                return int(key)
        elif key in self._numbers:
            return self._numbers[key]
        obs = as_observation(key, self.game.observation_space)
        row = self._by_observation.get(hashable(obs), -1)
        return row if row >= 0 else self._by_cell.get(key)

    @cached_property
    def is_optional(self) -> Bools:
        """[row]: whether a student's table may leave it out."""
        optional = np.arange(len(self.keys)) >= self.live
        if table := self.table:
            graph = table.graph
            stays = table.observation_of[graph.leads_to] == table.shown
            busy = (graph.reward != 0) | ((graph.leads_to >= 0) & stays)
            first_branch = graph.first_branch[:: self.game.actions][:-1]
            optional[: self.live] = ~np.logical_or.reduceat(busy, first_branch)  # It is an ending.
            optional[: self.live] |= self.is_twin
        return optional

    @cached_property
    def is_needed(self) -> Bools:
        """[row]: whether a student's table must have a sound entry for it."""
        needed = ~self.is_optional
        needed[: self.live] &= self.is_counted
        return needed

    def may_be_out_of_reach(self, key: Any, is_complete: bool) -> bool:
        """Whether a key that has no row may be a state all the same, which play never gets to.

        A problem's states are found by play, so one that looks like the others may be out of reach.
        It may also be mistyped, unless the table `is_complete` without it.
        """
        game, space = self.game, as_array_space(self.game.observation_space)
        if key is None or (isinstance(game, ListedGame) and key == self.live):  # The ended game.
            return True
        if (obs := as_observation(key, space)) is not None and space.contains(obs):
            return True
        is_problem = self.table is not None and not isinstance(game, ListedGame)
        return is_problem and is_complete and _form_of(key) in self._forms

    @cached_property
    def _forms(self) -> set[object]:
        return set(map(_form_of, self.keys))

    def positions_in(self, shape: tuple[int, ...]) -> Ints | None:
        """[row]: its place in a flattened array of this shape, or -1. None if that cannot fit."""
        positions = np.full(len(self.keys), -1)
        if len(shape) > 1 and (places := self._coordinates(len(shape))):
            rows, index = places
            if (index.max(axis=0) >= shape).any():
                return None
            positions[rows] = np.ravel_multi_index(tuple(index.T), shape)
            return positions
        if isinstance(self.game, EnvGame) and self.game.view:
            return None
        if not shape or (len(shape) > 1 and not isinstance(self.game, ListedGame)):
            return None
        if (in_flat := self._places_among(math.prod(shape))) is None:
            return None
        positions[: self.live] = in_flat
        return positions

    def positions_of_rows(self, shape: tuple[int, ...]) -> Ints | None:
        """The same for an array whose last axis goes by action."""
        return self.positions_in(shape[:-1]) if shape[-1:] == (self.game.actions,) else None

    def _places_among(self, length: int) -> Ints | None:
        """Where each live row lies in an array of this length, if that length fits."""
        index, count = self._rows_of_p(), count_of(self.game.observation_space) or self.live
        if self.live > len(self.order) == length:  # P has no state for some of the numbers.
            places = np.full(self.live, -1)
            places[self.order] = np.arange(length)
            return places
        goes_by_p = count_of(self.game.observation_space) or self._places
        if length == count + 1 or (length == count and goes_by_p):
            return index
        if length in (self.live, len(self.keys)):  # As the key lists them, with endings or not.
            return np.argsort(self.order[self.order < length])[: self.live]
        return index if self.table and count > length > index.max() else None

    def _rows_of_p(self) -> Ints:
        if isinstance(self.game, ListedGame) or not count_of(self.game.observation_space):
            return np.arange(self.live)
        return self.observations().astype(np.int64)

    def _coordinates(self, dimensions: int) -> tuple[list[int], Ints] | None:
        """The live rows whose keys are so many whole numbers from 0, and those numbers."""
        keys = {
            row: key
            for row, key in zip(range(self.live), self._places or self.keys, strict=False)
            if isinstance(key, tuple) and len(key) == dimensions
            if all(isinstance(part, Integral) and int(part) >= 0 for part in key)
        }
        return (list(keys), np.array(list(keys.values()), np.int64)) if keys else None


def _form_of(key: Any) -> object:
    key = hashable(key)
    return len(key) if isinstance(key, tuple) else Real if isinstance(key, Real) else type(key)


def _with_beliefs(model: Model, state: int) -> str:
    """A hand-written model's words tell the history. A table's tell only what is seen now."""
    words, beliefs = model.describe(state), model.beliefs(state)
    if not (isinstance(model, TableModel) and beliefs):
        return words
    return f"{words}, with " + ", ".join(f"{name} {chance:.4%}" for name, chance in beliefs.items())


def _made_distinct(names: list[str]) -> list[str]:
    found: dict[str, None] = {}
    for row, name in enumerate(names):
        found[f"{name} (row {row})" if name in found else name] = None
    return list(found)
