"""Draws an answer key, as a map with arrows or as a dot for each state."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ..core.arrays import Bools, Floats
from ..core.display.grid import Grid
from ..core.tabled_game import TabledGame
from ..reports.plots import axes_or_new, finite, label_axes, legend, legend_label, shortened
from .key_rows import KeyRows, Solved

_MOST_NUMBERED, _MOST_ARROWED = 13, 60  # The widest maps, in cells, with room for each.
_MOST_LABELLED, _MOST_COLOURS = 20, 10


def draw_key(ax: Axes | None, title: str, rows: KeyRows, solved: Solved) -> Axes:
    values, is_best = finite(solved.values), solved.losses() == 0
    if isinstance(rows.game, TabledGame) and rows.table and (grid := rows.game.grid):
        axes = axes_or_new(ax, height=6.5)
        _draw_maps(axes, rows, values, is_best, grid)
        label_axes(axes, title, "")
    else:
        axes = axes_or_new(ax)
        _draw_by_state(axes, rows, values, is_best)
        label_axes(axes, title, "state", "value")
    return axes


def _draw_by_state(axes: Axes, rows: KeyRows, values: Floats, is_best: Bools) -> None:
    """Draws a dot for each state's value, coloured by its first best action."""
    keys, names = rows.keys[: rows.live], rows.game.action_names
    is_numbered = all(isinstance(key, int) for key in keys)
    places, first_best = np.array(keys if is_numbered else range(len(keys))), is_best.argmax(axis=1)
    if len(actions := np.unique(first_best)) > _MOST_COLOURS:
        axes.plot(places, values, ".")
    else:
        for action in actions:
            states = first_best == action
            label = legend_label(f"best: {names[action]}")
            axes.plot(places[states], values[states], ".", label=label)
    if is_numbered:
        axes.locator_params("x", integer=True)
    elif len(keys) <= _MOST_LABELLED:
        labels = [shortened(str(key)) for key in keys]
        axes.set_xticks(places, labels, rotation=30, ha="right", parse_math=False)
    legend(axes)


def _draw_maps(axes: Axes, rows: KeyRows, values: Floats, is_best: Bools, grid: Grid) -> None:
    """Draws a heat map of V with the best actions, one for each layer of the grid, side by side."""
    assert rows.table
    height, width, count = len(grid.row_labels), len(grid.column_labels), len(grid.layer_names)
    across = math.isqrt(count) if count > 3 else count
    corners = np.column_stack(np.divmod(np.arange(count), across)) * [height + 1, width + 1]
    observations, is_drawn = rows.table.observation_of, ~rows.is_optional[: rows.live]
    cells = (
        grid.cells[observations] + corners[0 if grid.layers is None else grid.layers[observations]]
    )
    picture = np.full(np.add(corners.max(axis=0), [height, width]), np.nan)
    picture[tuple(cells[is_drawn].T)] = values[is_drawn]
    image = axes.imshow(picture, cmap="YlGn", alpha=0.75, aspect="equal")
    axes.figure.colorbar(image, ax=axes, label="value", shrink=0.7)

    size = max(picture.shape)
    write = partial(
        axes.text, ha="center", va="center", fontsize=min(9, 160 / size), parse_math=False
    )
    if size <= _MOST_ARROWED:
        has_numbers = size <= _MOST_NUMBERED
        for row in np.flatnonzero(is_drawn):
            (y, x), best = cells[row], np.flatnonzero(is_best[row])
            if has_numbers:
                write(x, y + 0.35, f"{values[row]:.3g}")
            if not any(grid.arrows[action] for action in best):
                write(x, y, _short_name(rows.game.action_names, best[0]))
        for action, arrow in enumerate(grid.arrows):
            if arrow and len(tails := cells[is_drawn & is_best[:, action]]):
                steps = np.tile(arrow, (len(tails), 1)) * (0.25 if has_numbers else 0.45)
                axes.quiver(
                    *tails.T[::-1],  # Cells are (row, column), and Matplotlib takes x first.
                    *steps.T[::-1],
                    angles="xy",
                    scale_units="xy",
                    scale=1,
                    units="xy",
                    width=0.035 if has_numbers else 0.07,
                )
        for (top, left), name in zip(corners, grid.layer_names, strict=True):
            write(left + (width - 1) / 2, top - 0.85, name.replace("passenger ", ""))
            for (y, x), mark in grid.marks.items():
                word = mark if has_numbers else mark[0].upper()
                write(left + x, top + y - 0.35, word, color="#8a1c1c")
            for y, x in grid.walls:
                axes.vlines(left + x + 0.5, top + y - 0.5, top + y + 0.5, color="black")
    axes.set_ylim(len(picture) - 0.5, -0.5 - (count > 1))
    for labels, axis, offsets in (
        (grid.row_labels, axes.yaxis, np.unique(corners[:, 0])),
        (grid.column_labels, axes.xaxis, np.unique(corners[:, 1])),
    ):
        ticks = np.arange(0, len(labels), len(labels) // 25 + 1)
        names = [str(labels[tick]) for tick in ticks.tolist()]
        axis.set_ticks((offsets[:, None] + ticks).ravel(), names * len(offsets), fontsize=7)


def _short_name(names: tuple[str, ...], action: int) -> str:
    """Abbreviates an action to a unique first letter, to a short last word, or to its number."""
    name = names[action]
    if len(name) > 3 and sum(other[:1] == name[:1] for other in names) == 1:
        return name[0]
    last_word = name.rpartition(" ")[2]
    return last_word if len(last_word) <= 3 else str(action)
