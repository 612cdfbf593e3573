"""A table of action values, hashed on the columns of the observation that the game names."""

from typing import NamedTuple
from zipfile import ZipFile

import numpy as np
from gymnasium.spaces import MultiDiscrete

from ...core.arrays import Array, Floats, Ints
from ...core.engine.jit import jit_struct, kernel
from ...core.engine.rules import Actions
from ...core.engine.streams import scramble
from ...core.game import Game, UnfitForTableError
from ...core.outline import GameOutline
from ..compiled_agent import CompiledAgent

ABSENT = -1
_MOST_BYTES = 2**31
_MIXER = np.uint64(0x2545F4914F6CDD1D)


@jit_struct
class QTable(NamedTuple):
    columns: Ints
    slots: Ints  # Open addressing over the rows. Its length is a power of two.
    used: Ints  # The number of rows in use, in an array so that compiled code can change it.
    keys: Array
    values: Floats
    visits: Floats

    def slot_of(self, obs: Array) -> int:
        code = np.uint64(0)
        for column in self.columns:
            # Pickled tables depend on this hash. A large number would overflow the first form.
            value = np.float64(obs[column])
            bits = (
                np.int64(value * 2.0**50)
                if abs(value) < 2**12
                else np.float64(value).view(np.int64)
            )
            code = (code ^ np.uint64(bits)) * _MIXER
            code ^= code >> np.uint64(32)
        slot = scramble(np.int64(code)) & (len(self.slots) - 1)
        while self.slots[slot] != ABSENT and not self.matches(self.slots[slot], obs):
            slot = (slot + 1) & (len(self.slots) - 1)
        return int(slot)

    def matches(self, row: int, obs: Array) -> bool:
        same = True
        for at in range(len(self.columns)):
            same &= self.keys[row, at] == obs[self.columns[at]]
        return same

    def row_for(self, obs: Array) -> int:
        """The row of this observation, which is added if it is new. There must be room."""
        slot = self.slot_of(obs)
        if self.slots[slot] == ABSENT:
            self.slots[slot] = row = self.used[0]
            self.used[0] += 1
            for at in range(len(self.columns)):
                self.keys[row, at] = obs[self.columns[at]]
        return int(self.slots[slot])

    def greedy(self, actions: Actions, mask: Array, row: int) -> int:
        """The best unmasked action, and the first of them on a tie or for an absent row."""
        best, best_value = 0, -np.inf
        for action in range(actions.choices()):
            value = 0.0 if row == ABSENT else self.values[row, action]
            if mask[action] and value > best_value:
                best, best_value = action, value
        return best

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        return self.greedy(actions, mask, self.slots[self.slot_of(obs)])


def _add_rows(table: QTable, keys: Array, obs: Array) -> None:
    for row in range(len(keys)):
        for at in range(len(table.columns)):
            obs[table.columns[at]] = keys[row, at]
        table.row_for(obs)


def _key_type(game: Game) -> type:
    """The smaller type of float that holds every observation exactly."""
    space = game.observation_space
    if isinstance(space, MultiDiscrete):
        return np.float32 if (abs(space.start) + space.nvec).max() < 2**24 else np.float64
    return np.float32 if np.can_cast(space.dtype or float, np.float32) else np.float64


def make_table(game: Game, keys: Array, values: Array, visits: Array, room: int = 0) -> QTable:
    """A table with these rows, and room for some more."""
    columns, size = np.array(game.table_columns()), len(keys) + room
    if size * (4 * len(columns) + 16 * game.actions) > _MOST_BYTES:
        raise UnfitForTableError(
            f"a table for {game} outgrows {_MOST_BYTES // 2**30} GiB; "
            "use a network (ppo, dqn or a2c), or a smaller game"
        )
    key_type = _key_type(game)
    table = QTable(
        columns,
        np.full(4 << size.bit_length(), ABSENT),
        np.zeros(1, np.int64),
        np.zeros((size, len(columns)), key_type),
        *np.zeros((2, size, game.actions)),
    )
    if len(keys):
        obs: Array = np.zeros(game.observation_size, key_type)
        kernel(_add_rows, table)(np.array(keys, key_type, order="C"), obs)
        if table.used[0] != len(keys):
            raise ValueError("the table holds an observation twice")
        table.values[: len(keys)], table.visits[: len(keys)] = values, visits
    return table


class TableAgent(CompiledAgent):
    """Plays the greedy action of a table."""

    strategy: QTable
    ARRAYS = ("keys", "values", "visits")

    def rows(self) -> list[Array]:
        return [getattr(self.strategy, name)[: self.strategy.used[0]] for name in self.ARRAYS]

    def write_to(self, archive: ZipFile) -> None:
        keys, values, visits = self.rows()
        if isinstance(self.game, GameOutline) and len(keys):
            # The game's code may not be at hand after loading, so the values carry its masks.
            observations = keys.reshape(-1, *self.observation_space.shape or ())
            values = np.where(self.game.masks(observations), values, -np.inf)
        for name, rows in zip(self.ARRAYS, (keys, values, visits), strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, rows, allow_pickle=False)

    @classmethod
    def read_from(cls, archive: ZipFile, game: Game) -> "TableAgent":
        keys, values, visits = (
            np.load(archive.open(f"{name}.npy"), allow_pickle=False) for name in cls.ARRAYS
        )
        shapes = (len(keys), len(game.table_columns())), *[(len(keys), game.actions)] * 2
        if (keys.shape, values.shape, visits.shape) != shapes or not (values < np.inf).all():
            raise ValueError(f"its table does not fit {game}")
        return cls(game, make_table(game, keys, values, visits))
