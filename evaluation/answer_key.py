"""The answer key of a game: its values, action values and best actions, state by state."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import compress, islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..core.arrays import Array, Bools
from ..core.checks import number
from ..core.display.scene import counted
from ..interop.envs.resolved import ResolvedEnv
from ..reports.export import versioned
from ..reports.tables import ShownAsTable, Table
from .key_check import KeyCheck, UserTables, check_tables
from .key_reading import read_policy, read_table
from .key_rows import KeyRows, Solved

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS_SHOWN, _MOST_ACTIONS_SHOWN = 64, 8
EntryT = TypeVar("EntryT")


class ByState(Mapping[Hashable, EntryT]):
    """A dict with an entry for each state. `numpy.asarray` gives the entries in its order."""

    def __init__(self, rows: KeyRows, array: Array, entry_of: Callable[[Any], EntryT]) -> None:
        self._rows, self._array, self._entry_of = rows, array, entry_of

    def __getitem__(self, state: Any) -> EntryT:
        if (row := self._rows.find(state)) is None:
            raise KeyError(state)
        return self._entry_of(self._array[row])

    def __iter__(self) -> Iterator[Hashable]:
        return map(self._rows.keys.__getitem__, self._rows.order.tolist())

    def __len__(self) -> int:
        return len(self._rows.order)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self._array[self._rows.order], dtype)

    def __repr__(self) -> str:
        shown = ", ".join(f"{key!r}: {self[key]!r}" for key in islice(self, MOST_ROWS_SHOWN))
        return "{" + shown + (", ...}" if len(self) > MOST_ROWS_SHOWN else "}")


def _flagged(actions: Sequence[Hashable], flags: Bools) -> tuple[Hashable, ...]:
    return tuple(compress(actions, flags))


class AnswerKey(ShownAsTable):
    """A game's V, Q and best actions. It prints as a table, and a notebook shows it as one.

    Its dicts are keyed by the game's own states, or by the rows of the env's `P`. Where the state
    is hidden, the keys are sentences that say what the player can know.

    Attributes:
        value: The mean return from the start.
        values: V for each state.
        action_values: Q for each state, as an array. A masked action has `-inf`.
        best_actions: For each state, all the actions that tie for the highest Q.
        policy: The policy whose values these are, for `evaluate`.
    """

    def __init__(
        self,
        resolved: ResolvedEnv,
        rows: KeyRows,
        solved: Solved,
        value: float,
        policy_name: str,
        make_policy: Callable[[], Any],
    ) -> None:
        self._resolved, self._rows, self._solved, self.value = resolved, rows, solved, value
        self._policy_name, self._make_policy = policy_name, make_policy
        self.values = ByState(rows, self._padded(solved.values), float)
        self.action_values = ByState(rows, self._padded(solved.action_values), np.copy)

    def _padded(self, array: Array, ending: Any = 0) -> Array:
        """Appends a row that is filled with `ending` for each terminal state."""
        if not (endings := len(self._rows.keys) - len(array)):
            return array
        return np.concatenate([array, np.full((endings, *array.shape[1:]), ending, array.dtype)])

    @cached_property
    def best_actions(self) -> ByState[tuple[Hashable, ...]]:
        is_best = self._padded(self._solved.losses() == 0, True)
        return ByState(self._rows, is_best, partial(_flagged, self._rows.actions.labels))

    @cached_property
    def policy(self) -> Any:
        return self._make_policy()

    def check(
        self,
        values: Any = None,
        action_values: Any = None,
        policy: Any = None,
        tolerance: float | None = None,
    ) -> KeyCheck:
        """Check a student's tables. Each is an array or a dict, and any may be left out.

        Args:
            values: V for each state.
            action_values: Q for each state and action.
            policy: An action for each state, or the chance of each, or any policy without memory.
                Any of the best actions is right.
            tolerance: How far a value may be off, and how much an action may lose. By default a
                value may be off by 0.0001, or by a thousandth of the largest value if that is
                less, and an action may lose nothing. Rounding errors never count.
        """
        if values is None and action_values is None and policy is None:
            raise TypeError("check needs values, action_values or policy")
        rows = self._rows
        tables = UserTables(
            rows,
            self._solved,
            None if values is None else read_table(rows, "values", values),
            None if action_values is None else read_table(rows, "action_values", action_values),
            None if policy is None else read_policy(rows, policy, self._resolved),
        )
        limit = None if tolerance is None else number("tolerance", tolerance, 0, 1e300)
        return check_tables(tables, limit)

    @property
    def numbers(self) -> tuple[KeyRows, Solved]:
        return self._rows, self._solved

    @property
    def title(self) -> str:
        gamma, horizon = self._solved.gamma, self._solved.horizon
        limit = f"{counted(horizon, 'step')} left" if horizon else "no time limit"
        title = f"{self._rows.game}, {self._policy_name}, gamma {gamma:g}, {limit}"
        reads_rewards = self._rows.table is None and self._rows.model.learns_from_rewards
        return f"{title}, with the rewards read as evidence" if reads_rewards else title

    def table(self, most_rows: int = MOST_ROWS_SHOWN) -> Table:
        names = self._rows.game.action_names
        shown = names if len(names) <= _MOST_ACTIONS_SHOWN else ()
        rows = []
        for row in self._dicts(most_rows):
            all_tie = len(row["best_actions"]) == len(names) > 1
            best = "any" if all_tie else ", ".join(row["best_actions"])
            figures = [row["value"], *(row["action_values"].values() if shown else ())]
            rows.append([row["description"], best, *(f"{figure:z.6f}" for figure in figures)])
        notes = [f"The value from the start is {self.value:.6f}."]
        if len(rows) < len(self.values):
            notes.append(f"These are the first {len(rows):,} of {len(self.values):,} states.")
        headers = ["state", "best", "V", *(f"Q({name})" for name in shown)]
        return Table(self.title, headers, rows, 2, notes)

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return a dict for each state, as the command writes it. `pandas.DataFrame` takes them."""
        return self._dicts(len(self.values))

    def _dicts(self, count: int) -> list[dict[str, Any]]:
        names, rows = self._rows.game.action_names, self._rows.order[:count]
        tables = self.values, self.action_values, self.best_actions
        columns = [table._array[rows].tolist() for table in tables]
        return [
            versioned(
                {
                    "state": self._rows.keys[row],
                    "description": self._rows.words(row),
                    "value": value,
                    "action_values": dict(zip(names, action_values, strict=True)),
                    "best_actions": list(compress(names, is_best)),
                }
            )
            for row, value, action_values, is_best in zip(rows.tolist(), *columns, strict=True)
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the values: on a map with arrows where states are cells, and else state by state.

        It draws on these Matplotlib axes or on new ones, and returns them.
        """
        from .key_plot import draw_key

        return draw_key(ax, self.title, self._rows, self._solved)
