"""Lays out a game's observations on a map, for games whose states are cells of a grid."""

from collections.abc import Sequence
from dataclasses import astuple, is_dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Ints
from ..exact.model import END, move_of_branches
from ..exact.table import TransitionTable

# A row from the top and a column from the left, or a step between cells.
GridCell = tuple[int, int]
_MOST_CELLS_PER_STATE = 20  # Pairs of numbers that are spread more thinly make no map.


class Grid(NamedTuple):
    """A map. The arrays are indexed by the table's number for an observation.

    Attributes:
        row_labels, column_labels: The number that the game has for each row and column.
        cells: The row and the column of each observation.
        arrows: For each action, the step that it aims to take, or None if it is no step.
        marks: A word for each cell that is special, such as "start", "goal" or "hole".
        layers: Where several observations share a cell, the map that each is drawn on.
        layer_names: A heading for each of those maps.
        walls: The cells that have a wall on their right.
        layer_marks: For each of those maps, a word for each thing that lies on it alone, with its
            cell, or with None if the player carries it.
        piece: A word for what the player moves.
    """

    row_labels: Sequence[int]
    column_labels: Sequence[int]
    cells: Ints
    arrows: tuple[GridCell | None, ...]
    marks: dict[GridCell, str]
    layers: Ints | None = None
    layer_names: tuple[str, ...] = ("",)
    walls: tuple[GridCell, ...] = ()
    layer_marks: tuple[dict[str, GridCell | None], ...] = ()
    piece: str = "player"

    def words(self, observation: int) -> str:
        """Returns an observation's row and column in words, with its layer or its mark."""
        row, column = self.cells[observation].tolist()
        place = f"row {self.row_labels[row]}, column {self.column_labels[column]}"
        if self.layers is not None:
            return f"{place}, {self.layer_names[self.layers[observation]]}"
        return f"{place}, {mark}" if (mark := self.marks.get((row, column))) else place


def grid_of_pairs(
    seen: Sequence[Any], table: TransitionTable, actions: Sequence[str]
) -> Grid | None:
    """Infers a map for a game whose observed values, `seen`, are all pairs of whole numbers.

    The pairs are read as (row, column), unless the action named "up" shows that they are (x, y).
    """
    pairs = [astuple(value) if is_dataclass(value) else value for value in seen]  # type: ignore[arg-type]
    if not all(
        isinstance(pair, tuple) and len(pair) == 2 and all(isinstance(n, Integral) for n in pair)
        for pair in pairs
    ):
        return None
    spans = np.ptp(np.array(pairs, np.float64), axis=0) + 1
    if spans.prod() > _MOST_CELLS_PER_STATE * len(pairs):
        return None
    points = np.array(pairs, np.int64)
    steps = _usual_steps(points, table, actions)
    up = next((step for name, step in zip(actions, steps, strict=True) if _is_up(name)), None)
    axes = [1, 0] if up is not None and up[1] and not up[0] else [0, 1]
    signs = np.array([-1 if up is not None and up.sum() > 0 else 1, 1])  # Rows count downwards.
    cells = points[:, axes] * signs
    labels = [
        (np.arange(axis.min(), axis.max() + 1) * sign).tolist()
        for axis, sign in zip(cells.T, signs, strict=True)
    ]
    arrows = tuple(None if step is None else tuple((step[axes] * signs).tolist()) for step in steps)
    return Grid(labels[0], labels[1], cells - cells.min(axis=0), arrows, {})


def is_direction(name: str) -> bool:
    return name.casefold() in ("up", "down", "left", "right", "north", "south", "east", "west")


def _is_up(name: str) -> bool:
    return name.casefold() in ("up", "north", "u", "n")


def _usual_steps(points: Ints, table: TransitionTable, names: Sequence[str]) -> list[Array | None]:
    """Returns the step to a neighbouring cell that each action mostly takes, or None."""
    graph = table.graph
    states, actions = np.divmod(move_of_branches(graph), graph.allowed.shape[1])
    steps = points[table.shown] - points[table.observation_of[states]]
    # Bumping into a wall tells nothing of the direction, and neither does a masked move.
    chances = graph.chance * steps.any(axis=1) * graph.allowed[states, actions]
    chances *= (graph.leads_to != END) | (abs(steps).max(axis=1) == 1)
    usual_steps: list[Array | None] = []
    for action, name in enumerate(names):
        weights, taken = chances[actions == action], steps[actions == action]
        if is_direction(name):  # Ignore diagonal and long steps, as caused by wind.
            weights = weights * (abs(taken).sum(axis=1) == 1)
        is_near = weights[abs(taken).max(axis=1) == 1].sum() > weights.sum() / 2
        mean = weights @ np.sign(taken) / max(weights.sum(), 1e-300)
        is_clear = is_near and abs(mean).max() > 0.25
        usual_steps.append(np.round(mean / abs(mean).max()).astype(np.int64) if is_clear else None)
    return usual_steps
