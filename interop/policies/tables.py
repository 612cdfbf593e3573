"""Reads the entries of users' tables, which are arrays, lists or dicts indexed by state.

The caller says what a table holds. Nothing here guesses that from the numbers in it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ...core.arrays import Bools, Floats
from ...core.spaces import ARRAY_SPACES, as_array_space

SUM_TOLERANCE = 1e-5  # A float32 softmax is this close to 1, and a mistake is not.
_MOST_NAMED = 9


class EntryError(ValueError):
    """Says what is wrong with an entry. `in_table` adds where the entry is."""

    def in_table(self, table: str, place: str) -> ValueError:
        return ValueError(f"in {table}, at {place}: {self}")


def is_table(thing: object) -> bool:
    return isinstance(thing, np.ndarray | Mapping | list | tuple)


def as_plain(answer: Any) -> Any:
    """Converts a tensor to an array, and the `(action, None)` of a `predict` to the action."""
    if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
        answer = answer[0]
    if not hasattr(answer, "detach"):
        return answer
    tensor = answer.detach().cpu()  # To the CPU first, as Apple's MPS has no doubles.
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def hashable(key: Any) -> Any:
    """Converts arrays, lists and dicts to tuples, and NumPy's numbers to Python's."""
    key = key.tolist() if isinstance(key, np.ndarray | np.generic) else key
    if isinstance(key, Mapping):
        return tuple((name, hashable(key[name])) for name in sorted(key, key=str))
    return tuple(map(hashable, key)) if isinstance(key, list) else key


def is_row(entry: Any) -> bool:
    """Whether an entry has several items, as one with a number for each action does."""
    return isinstance(entry, Mapping | list | tuple) or getattr(entry, "ndim", 0) > 0


def read_number(entry: Any) -> float:
    number = hashable(as_plain(entry))
    number = number[0] if isinstance(number, tuple) and len(number) == 1 else number
    if not isinstance(number, Real) or number != number:  # Only NaN differs from itself.
        raise EntryError(f"{number!r:.80} is not a number")
    return float(number)


class ActionLabels(NamedTuple):
    """A game's actions, and the ways to read an entry that is about them.

    Attributes:
        labels: What stands for each action in a table. Most often that is its number.
        names: The name of each, which a table may use instead.
    """

    labels: Sequence[Hashable]
    names: Sequence[str] = ()

    def read_action(self, entry: Any) -> int:
        """Returns the index of the action that this label or name stands for."""
        action = hashable(as_plain(entry))
        for known in self.labels, self.names:
            if action in known:
                return known.index(action)
        listed = ", ".join(map(repr, self.labels[:_MOST_NAMED]))
        more = ", ..." if len(self.labels) > _MOST_NAMED else ""
        raise EntryError(f"{action!r:.80} is not one of the actions, which are {listed}{more}")

    def read_row(self, entry: Any, absent: float = np.nan, allowed: Bools | None = None) -> Floats:
        """Returns a number for each action, from a sequence or from a dict keyed by action.

        An action that a dict leaves out gets `absent`, as does one that is not `allowed` and has
        no number.
        """
        entry, row = as_plain(entry), np.full(len(self.labels), absent)
        if isinstance(entry, Mapping):
            if default := getattr(entry, "default_factory", None):
                row[:] = read_number(default())
            numbers = {self.read_action(action): number for action, number in entry.items()}
        elif is_row(entry) and len(entry) == len(row):
            numbers = dict(enumerate(entry))
        else:
            raise EntryError(f"{hashable(entry)!r:.80} is not a row of {len(row)} numbers")
        for action, number in numbers.items():
            try:
                row[action] = read_number(number)
            except EntryError:
                if allowed is None or allowed[action]:
                    raise
        return row

    def read_chances(self, entry: Any) -> Floats:
        """Returns each action's chance, from one action, a set or tuple of actions, or a row.

        None, or a row of zeros, says that there is no action, and gives NaN.
        """
        if isinstance(entry, set | frozenset) or self._lists_actions(entry):
            chances = np.isin(range(len(self.labels)), [*map(self.read_action, entry)]) * 1.0
        elif entry is None:
            chances = np.zeros(len(self.labels))
        elif is_row(entry) and hashable(entry) not in self.labels:
            chances = self.read_row(entry, 0.0)
            if chances.any() and (chances.min() < 0 or abs(chances.sum() - 1) > SUM_TOLERANCE):
                raise EntryError(
                    f"{chances} are no probabilities; a table of Q goes in as action_values"
                )
        else:
            chances = (np.arange(len(self.labels)) == self.read_action(entry)) * 1.0
        return chances / (chances.sum() or np.nan)

    def _lists_actions(self, entry: Any) -> bool:
        """Whether the entry is a tuple of tied actions. One with a float in it is a row."""
        is_tuple = isinstance(entry, tuple) and entry not in self.labels
        return is_tuple and not any(isinstance(item, float | np.floating) for item in entry)


def by_state(table: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Regroups a dict keyed by `(state, action)` into a row per state, unless it has rows."""
    default = getattr(table, "default_factory", None)
    entries = [default()] if default and not table else table.values()
    if any(map(is_row, entries)):
        return table
    new_row: Callable[[], dict[Any, Any]] = partial(defaultdict, default) if default else dict
    rows: dict[Any, Any] = defaultdict(new_row) if default else {}
    for key, number in table.items():
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ValueError(
                f"the table has one number for {key!r:.80}, and not one for each action"
            )
        rows.setdefault(key[0], new_row())[key[1]] = number
    return rows


def as_observation(key: Any, space: gym.Space[Any]) -> Any:
    """Converts a dict's key to an array of the space's shape and type, or returns None."""
    space = as_array_space(space)
    if not isinstance(space, ARRAY_SPACES):
        return None
    try:
        numbers = np.frombuffer(key, space.dtype) if isinstance(key, bytes) else np.array(key)
        if numbers.dtype.kind not in "biuf":
            return None
        obs = numbers.astype(space.dtype).reshape(space.shape or ())
    except ValueError:
        return None
    return obs if obs.dtype.kind == "f" or (obs.ravel() == numbers.ravel()).all() else None


def lookup_key(obs: Any) -> Any:
    """Converts an observation to a dict's key: one number, or a flat tuple of them."""
    return hashable(obs.ravel() if isinstance(obs, np.ndarray) and obs.ndim else obs)


def entry_for(table: Any, obs: Any) -> Any:
    """Looks up one observation in an array or a dict. It adds no key to a `defaultdict`."""
    key = lookup_key(obs)
    if isinstance(table, Mapping):
        if key in table:
            return table[key]
        if default := getattr(table, "default_factory", None):
            return default()
        raise ValueError(f"the table has no row for the observation {key!r}")
    index = key if isinstance(key, tuple) else (key,)
    fits = len(index) <= table.ndim <= len(index) + 1
    if not (fits and all(map(_is_index, index, table.shape))):
        raise ValueError(
            f"a table of shape {table.shape} has no row for the observation {obs}; use a dict, "
            'or gym.make(..., observation="discrete"), which gives one whole number'
        )
    return table[tuple(map(int, index))]


def _is_index(number: Any, size: int) -> bool:
    return isinstance(number, int | float) and 0 <= number < size and number == int(number)
