"""Draws the results of `compare` and `sweep`."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from matplotlib.axes import Axes

from ..core.arrays import Array, Floats
from ..core.display.display import display_of
from ..reports import plots
from .grid import Cell, ResultGrid, simulated_result
from .optimum import known_optimum
from .result import Result


def _values_and_intervals(results: Sequence[Result]) -> Floats:
    """Returns three rows: the values, and the low and high ends of their intervals."""
    return plots.finite([(result.value, result.low, result.high) for result in results]).T


def plot_values(ax: Axes | None, grid: ResultGrid) -> Axes:
    """Draws a bar for each agent, with its interval if it was simulated."""
    axes, env = plots.axes_or_new(ax, 1.8 + len(grid.series) / 2), grid.rows[0].env
    labels, results = [], [cell.result for cell in grid.rows]
    for name, result in zip(grid.series, results, strict=True):
        method = "exact" if result.exact else "simulated"
        labels.append(f"{plots.shortened(name)}\n{result.value:.4f} ({method})".strip())
    plots.draw_bars(axes, labels, [result.value for result in results])
    if simulated := [index for index, result in enumerate(results) if not result.exact]:
        _, lows, highs = _values_and_intervals(results)[:, simulated]
        axes.hlines(simulated, lows, highs, color="black", label="95% interval")
    plots.draw_optimum(axes, known_optimum(env), upright=True)
    plots.label_axes(axes, grid.title, plots.value_label(env.counts_wins))
    plots.legend(axes)
    return axes


def plot_convergence(ax: Axes | None, grid: ResultGrid, title: str) -> Axes:
    """Draws each agent's simulated value by the number of episodes, and its exact value."""
    axes = plots.axes_or_new(ax)
    for index, (agent, (*runs, limit)) in enumerate(grid.series.items()):
        name, colour = plots.legend_label(plots.shortened(agent)), f"C{index}"
        runs.sort(key=lambda run: run.setting)
        counts = [run.setting for run in runs]
        values, lows, highs = _values_and_intervals([run.result for run in runs])
        axes.plot(counts, values, "o-", color=colour, label=f"{name}, simulated with 95% interval")
        axes.fill_between(counts, lows, highs, color=colour, alpha=0.15, linewidth=0)
        if limit.exact:
            label = f"{name}, exact: {limit.value:.4f}"
            axes.axhline(plots.finite(limit.value).item(), color=colour, ls="--", label=label)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    plots.label_axes(
        axes, title, "episodes played", plots.value_label(grid.rows[0].env.counts_wins)
    )
    plots.legend(axes)
    return axes


def plot_sweep(ax: Axes | None, grid: ResultGrid, best: Cell, best_in_words: str) -> Axes:
    """Draws curves over settings that are numbers, or else bars, with a star on the best."""
    axes = plots.axes_or_new(ax)
    settings = [cell.setting for cell in next(iter(grid.series.values()))]
    as_bars = any(isinstance(value, bool) or not isinstance(value, Real) for value in settings)
    width = 0.8 / len(grid.series)
    for index, (name, cells) in enumerate(grid.series.items()):
        shift = (index + 0.5) * width - 0.4
        places = np.arange(len(settings)) + shift if as_bars else np.array(settings, float)
        label = plots.legend_label(plots.shortened(name))
        _draw_series(axes, places, cells, label, f"C{index}", width if as_bars else None)
        for place, cell in zip(places, cells, strict=True):
            if cell is best:
                label = f"best: {plots.shortened(best_in_words, 80)}".replace(" (", "\n(")
                axes.plot(place, best.value, "*", color=plots.GOLD, ms=15, zorder=5, label=label)
    if as_bars:
        names = [plots.shortened(str(setting)) for setting in settings]
        axes.set_xticks(range(len(names)), names, parse_math=False)
    elif all(isinstance(setting, int) for setting in settings):
        axes.locator_params("x", integer=True)
    landmarks_by_cell = [display_of(cell.env.game).landmarks for cell in grid.rows]
    for name, level in landmarks_by_cell[0].items():
        if all(name in landmarks for landmarks in landmarks_by_cell):
            axes.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label=name)
    counts_wins = all(cell.env.counts_wins for cell in grid.rows)
    plots.label_axes(axes, grid.title, grid.variable, plots.value_label(counts_wins))
    plots.legend(axes)
    return axes


def _draw_series(
    axes: Axes, places: Array, cells: list[Cell], name: str, colour: str, bar_width: float | None
) -> None:
    """Draws one agent's bars or exact curve, and its simulated values with error bars."""
    if bar_width:
        methods = dict.fromkeys("exact" if cell.exact else "simulated" for cell in cells)
        heights = np.nan_to_num(plots.finite([cell.value for cell in cells]))
        label = f"{name}, {' or '.join(methods)}"
        axes.bar(places, heights, 0.9 * bar_width, color=colour, alpha=0.45, label=label)
    elif any(cell.exact for cell in cells):
        exact = plots.finite([cell.value if cell.exact else np.nan for cell in cells])
        order = np.argsort(places)
        marker = "_" if len(cells) < 25 else ""  # An exact value between two gaps must show too.
        axes.plot(places[order], exact[order], color=colour, marker=marker, label=f"{name}, exact")
    values, lows, highs = _values_and_intervals([simulated_result(cell) for cell in cells])
    errors, alpha = abs(np.array([lows, highs]) - values), 1 if bar_width else 0.5
    label = f"{name}, simulated with 95% interval"
    axes.errorbar(places, values, errors, fmt=".", color=colour, alpha=alpha, label=label)
