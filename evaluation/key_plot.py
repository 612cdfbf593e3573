"""The picture of an answer key."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..core.arrays import Bools, Floats
from ..core.display.grid import Grid
from ..reports.plots import axes_or_new, finite, legend, listed_as, shortened, tidy
from .key_rows import KeyRows, Solved

_MOST_NUMBERED, _MOST_ARROWED = 13, 60  # Cells across, beyond which there is no room for them.
_MOST_LABELLED, _MOST_COLOURS = 20, 10


def draw_key(ax: Axes | None, title: str, rows: KeyRows, solved: Solved, grid: Grid | None) -> Axes:
    is_best = solved.losses() == 0
    if grid is None:
        axes = axes_or_new(ax)
        _draw_by_state(axes, rows, finite(solved.values), is_best)
        tidy(axes, title, "state", "value")
        return axes
    axes = axes_or_new(ax, height=6.5)
    _draw_maps(axes, rows, finite(solved.values), is_best, grid)
    tidy(axes, title, "")
    return axes


def _draw_by_state(axes: Axes, rows: KeyRows, values: Floats, is_best: Bools) -> None:
    keys, names = rows.keys[: rows.live], rows.game.action_names
    is_numbered = all(isinstance(key, int) for key in keys)
    places, first_best = np.array(keys if is_numbered else range(len(keys))), is_best.argmax(axis=1)
    if len(actions := np.unique(first_best)) > _MOST_COLOURS:
        axes.plot(places, values, ".")
    for action in actions[: _MOST_COLOURS * (len(actions) <= _MOST_COLOURS)]:
        own = first_best == action
        axes.plot(places[own], values[own], ".", label=listed_as(f"best: {names[action]}"))
    if is_numbered:
        axes.locator_params("x", integer=True)
    elif len(keys) <= _MOST_LABELLED:
        labels = [shortened(str(key)) for key in keys]
        axes.set_xticks(places, labels, rotation=30, ha="right", parse_math=False)
    legend(axes)


def _draw_maps(axes: Axes, rows: KeyRows, values: Floats, is_best: Bools, grid: Grid) -> None:
    """The maps of all layers lie side by side in one picture, with a gap between them."""
    assert rows.table
    height, width, count = len(grid.row_labels), len(grid.column_labels), len(grid.layer_names)
    across = math.isqrt(count) if count > 3 else count
    corners = np.column_stack(np.divmod(np.arange(count), across)) * [height + 1, width + 1]
    seen, is_drawn = rows.table.observation_of, ~rows.is_optional[: rows.live]
    cells = grid.cells[seen] + corners[0 if grid.layers is None else grid.layers[seen]]
    picture = np.full(np.add(corners.max(axis=0), [height, width]), np.nan)
    picture[tuple(cells[is_drawn].T)] = values[is_drawn]
    image = axes.imshow(picture, cmap="YlGn", alpha=0.75, aspect="equal")
    axes.figure.colorbar(image, ax=axes, label="value", shrink=0.7)

    size = max(picture.shape)
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "fontsize": min(9, 160 / size),
        "parse_math": False,
    }
    if size <= _MOST_ARROWED:
        has_numbers = size <= _MOST_NUMBERED
        for row in np.flatnonzero(is_drawn):
            (y, x), best = cells[row], np.flatnonzero(is_best[row])
            if has_numbers:
                axes.text(x, y + 0.35, f"{values[row]:.3g}", **style)
            if not any(grid.arrows[action] for action in best):
                axes.text(x, y, _short_name(rows.game.action_names, best[0]), **style)
        for action, arrow in enumerate(grid.arrows):
            if arrow and len(at := cells[is_drawn & is_best[:, action]]):
                length, step = (0.25 if has_numbers else 0.45), np.tile(arrow, (len(at), 1))
                axes.quiver(
                    *at.T[::-1],
                    *length * step.T[::-1],
                    angles="xy",
                    scale_units="xy",
                    scale=1,
                    units="xy",
                    width=0.035 if has_numbers else 0.07,
                )
        for (top, left), name in zip(corners, grid.layer_names, strict=True):
            axes.text(left + (width - 1) / 2, top - 0.85, name.replace("passenger ", ""), **style)
            for (y, x), mark in grid.marks.items():
                word = mark if has_numbers else mark[0].upper()
                axes.text(left + x, top + y - 0.35, word, color="#8a1c1c", **style)
            for y, x in grid.walls:
                axes.vlines(left + x + 0.5, top + y - 0.5, top + y + 0.5, color="black")
    axes.set_ylim(len(picture) - 0.5, -0.5 - (count > 1))
    for labels, axis, copies in (
        (grid.row_labels, axes.yaxis, np.unique(corners[:, 0])),
        (grid.column_labels, axes.xaxis, np.unique(corners[:, 1])),
    ):
        ticks = np.arange(0, len(labels), len(labels) // 25 + 1)
        places = (copies[:, None] + ticks).ravel()
        axis.set_ticks(places, [str(labels[at]) for at in ticks.tolist()] * len(copies), fontsize=7)


def _short_name(names: tuple[str, ...], action: int) -> str:
    """Its first letter if that tells it apart, or else its name if that is short, or its number."""
    name = names[action]
    if len(name) > 3 and sum(other[:1] == name[:1] for other in names) == 1:
        return name[0]
    last_word = name.rpartition(" ")[2]
    return last_word if len(last_word) <= 3 else str(action)
