"""A table of action values, hashed on a key that is made from the observation.

There is a kind of table for each way to read an observation in `agents/features.py`. A row has a
value for each choice. A choice is an action, except in `ByKindTable`, where it is a kind of action.
"""

from typing import NamedTuple, cast
from zipfile import ZipFile

import numpy as np
from gymnasium.spaces import Box, MultiDiscrete

from ...core.arrays import Array, Floats, Ints
from ...core.engine.jit import jit_struct
from ...core.engine.lazy import lazy_kernel
from ...core.engine.rules import HasActionCount
from ...core.engine.streams import scramble
from ...core.game import Game, UnfitForTableError
from ...core.outline import GameOutline
from ..compiled_agent import CompiledAgent
from ..features import BY_KIND, MAGNIFIED, PLAIN, checked_features, kinds_of

ABSENT = -1
_MOST_BYTES = 2**31
_DROPPED_BITS = 21  # Of a float32's 23 fraction bits, which leaves four keys per doubling.
_MIXER = np.uint64(0x2545F4914F6CDD1D)


@jit_struct
class QTable(NamedTuple):
    """A hash table from an observation to a row of action values and visit counts."""

    columns: Ints  # The observation's columns that make up the key.
    slots: Ints  # Row numbers or ABSENT, with linear probing. Its length is a power of two.
    used: Ints  # The number of rows in use, in an array so that compiled code can change it.
    keys: Array
    values: Floats
    visits: Floats
    bounds: Floats = np.zeros((0, 2))  # [column, low or high], for `MagnifiedTable` only.

    def key_at(self, obs: Array, index: int) -> float:
        """Returns one number of the observation's key."""
        return float(obs[self.columns[index]])

    def width(self, actions: HasActionCount) -> int:
        """Returns the number of choices in a row."""
        return actions.choices()

    def action_for(self, obs: Array, mask: Array, choice: int) -> int:
        """Returns the action that a choice stands for, or ABSENT if it is masked."""
        return choice if mask[choice] else ABSENT

    def slot_of(self, obs: Array) -> int:
        """Returns the slot that holds this observation's row, or the empty one where it belongs."""
        code = np.uint64(0)
        for index in range(len(self.columns)):
            # Pickled tables depend on this hash. A large number would overflow the first form.
            value = np.float64(self.key_at(obs, index))
            is_small = abs(value) < 2**12
            bits = np.int64(value * 2.0**50) if is_small else np.float64(value).view(np.int64)
            code = (code ^ np.uint64(bits)) * _MIXER
            code ^= code >> np.uint64(32)
        slot = scramble(np.int64(code)) & (len(self.slots) - 1)
        while self.slots[slot] != ABSENT and not self.matches(self.slots[slot], obs):
            slot = (slot + 1) & (len(self.slots) - 1)
        return int(slot)

    def matches(self, row: int, obs: Array) -> bool:
        same = True
        for index in range(len(self.columns)):
            same &= np.float64(self.keys[row, index]) == self.key_at(obs, index)
        return same

    def row_for(self, obs: Array) -> int:
        """Returns this observation's row, and adds it if it is new. There must be room."""
        slot = self.slot_of(obs)
        if self.slots[slot] == ABSENT:
            self.slots[slot] = row = self.used[0]
            self.used[0] += 1
            for index in range(len(self.columns)):
                self.keys[row, index] = self.key_at(obs, index)
        return int(self.slots[slot])

    def greedy_value(self, row: int, choice: int) -> float:
        return float(self.values[row, choice])

    def greedy(self, actions: HasActionCount, obs: Array, mask: Array, row: int) -> int:
        """Returns the best unmasked choice, or the first of them on a tie or for an absent row."""
        best, best_value = 0, -np.inf
        for choice in range(self.width(actions)):
            value = 0.0 if row == ABSENT else self.greedy_value(row, choice)
            if value > best_value and self.action_for(obs, mask, choice) != ABSENT:
                best, best_value = choice, value
        return best

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        choice = self.greedy(actions, obs, mask, self.slots[self.slot_of(obs)])
        return max(0, self.action_for(obs, mask, choice))


class _SharedRows(QTable):
    """A table whose rows each serve many observations, and so cannot be saved with their masks."""

    def greedy_value(self, row: int, choice: int) -> float:
        """Ranks an untried choice last, since it may be one that is always masked."""
        return float(self.values[row, choice]) if self.visits[row, choice] else -1e300


@jit_struct
class MagnifiedTable(_SharedRows):
    """Keyed on each column's distance from its nearer bound, to a few significant bits."""

    def key_at(self, obs: Array, index: int) -> float:
        value = obs[self.columns[index]]
        above, below = value - self.bounds[index, 0], self.bounds[index, 1] - value
        bits = np.float32(min(above, below)).view(np.int32)
        return float(2 * (bits >> _DROPPED_BITS) + (below < above))


@jit_struct
class ByKindTable(_SharedRows):
    """Its `columns` are the kinds. It is keyed on their counts, and has a value for each."""

    def key_at(self, obs: Array, index: int) -> float:
        count, kind = 0, self.columns[index]
        for column in range(len(obs)):
            count += obs[column] == kind
        return float(count)

    def width(self, actions: HasActionCount) -> int:
        return len(self.columns)

    def action_for(self, obs: Array, mask: Array, choice: int) -> int:
        """Returns the first unmasked action of this kind, or ABSENT."""
        first, kind = len(obs), self.columns[choice]
        for column in range(len(obs)):
            first = min(first, column if (obs[column] == kind) & (mask[column] != 0) else len(obs))
        return first if first < len(obs) else ABSENT


_TABLES: dict[str, type[QTable]] = {PLAIN: QTable, MAGNIFIED: MagnifiedTable, BY_KIND: ByKindTable}


def _add_rows(table: QTable, keys: Array) -> None:
    for row in range(len(keys)):
        table.row_for(keys[row])


def _key_type(game: Game) -> type:
    """Returns float32 if that holds every observation exactly, and else float64."""
    space = game.observation_space
    if isinstance(space, MultiDiscrete):
        return np.float32 if (abs(space.start) + space.nvec).max() < 2**24 else np.float64
    return np.float32 if np.can_cast(space.dtype or float, np.float32) else np.float64


def _layout(game: Game, features: str) -> tuple[Ints, int]:
    """Returns a table's `columns`, and the number of values in a row."""
    columns = np.array(game.table_columns())  # This raises if the game is unfit for any table.
    if features == BY_KIND:
        kinds = np.array(kinds_of(game.observation_space))
        return kinds, len(kinds)
    return columns, game.actions


def make_table(
    game: Game, keys: Array, values: Array, visits: Array, room: int = 0, features: str = PLAIN
) -> QTable:
    """Returns a table with these rows, and `room` for that many more."""
    (columns, width), size = _layout(game, features), len(keys) + room
    if size * (4 * len(columns) + 16 * width) > _MOST_BYTES:
        raise UnfitForTableError(
            f"a table for {game} outgrows {_MOST_BYTES // 2**30} GiB; "
            "use a network (ppo, dqn or a2c), or a smaller game"
        )
    key_type = _key_type(game)
    slots, used = np.full(4 << size.bit_length(), ABSENT), np.zeros(1, np.int64)
    arrays = slots, used, np.zeros((size, len(columns)), key_type), *np.zeros((2, size, width))
    table = _TABLES[features](columns, *arrays)
    if features == MAGNIFIED:
        space = cast(Box, game.observation_space)
        bounds = np.stack([space.low.ravel()[columns], space.high.ravel()[columns]], axis=1)
        table = table._replace(bounds=bounds.astype(float))
    if len(keys):
        by_key = QTable(np.arange(len(columns)), *arrays)  # The same table, looked up by key.
        lazy_kernel(_add_rows, by_key)(np.array(keys, key_type, order="C"))
        if table.used[0] != len(keys):
            raise ValueError("the table holds an observation twice")
        table.values[: len(keys)], table.visits[: len(keys)] = values, visits
    return table


class TableAgent(CompiledAgent):
    """Plays the greedy action of a table."""

    strategy: QTable
    ARRAYS = ("keys", "values", "visits")

    def rows(self) -> list[Array]:
        """Returns the keys, values and visits of the rows in use."""
        return [getattr(self.strategy, name)[: self.strategy.used[0]] for name in self.ARRAYS]

    def write_to(self, archive: ZipFile) -> None:
        keys, values, visits = self.rows()
        if isinstance(self.game, GameOutline) and len(keys) and self.features == PLAIN:
            # The game's code may not be at hand after loading, so the values carry its masks.
            observations = keys.reshape(-1, *self.observation_space.shape or ())
            values = np.where(self.game.masks(observations), values, -np.inf)
        for name, rows in zip(self.ARRAYS, (keys, values, visits), strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, rows, allow_pickle=False)

    @classmethod
    def read_from(cls, archive: ZipFile, game: Game, features: str) -> "TableAgent":
        keys, values, visits = (
            np.load(archive.open(f"{name}.npy"), allow_pickle=False) for name in cls.ARRAYS
        )
        columns, width = _layout(game, checked_features(features, game))
        shapes = (len(keys), len(columns)), *[(len(keys), width)] * 2
        if (keys.shape, values.shape, visits.shape) != shapes or not (values < np.inf).all():
            raise ValueError(f"its table does not fit {game}")
        return cls(game, make_table(game, keys, values, visits, features=features))
