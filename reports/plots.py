"""Helpers that all plots share. Files are drawn without pyplot, so they need no display."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ..agents.files import check_writable, replacing
from ..core.arrays import Floats

FORMATS = ("png", "svg", "pdf")
BLUE, PALE_BLUE, GOLD, GREY = "#1f63b5", "#7ba7d9", "#c98a00", "#6b6b6b"
_WIDTH = 7.5  # In inches.
_ZERO_WIDTH_SPACE = "\u200b"


def check_plot_path(path: Path) -> None:
    if path.suffix[1:].lower() not in FORMATS:
        raise ValueError(f"a plot's name must end in .png, .svg or .pdf, not as {path.name} does")
    check_writable(path)


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def label_axes(axes: Axes, title: str, x_label: str, y_label: str = "") -> None:
    """Sets the title and the labels, and removes the top and right edges."""
    axes.set_title(title, parse_math=False, loc="left", fontsize=11)
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def axes_or_new(axes: Axes | None, height: float = 4.5) -> Axes:
    """Returns these axes, or new ones from pyplot so that a notebook or `plt.show()` shows them."""
    if axes is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(_WIDTH, height), layout="constrained")[1]
    if not isinstance(axes, Axes):
        raise TypeError(
            f"plot takes Matplotlib axes, not {axes!r}; "
            "to write a file, use .plot().figure.savefig(name)"
        )
    return axes


def save_plots(plots: Sequence[Callable[[Axes], object]], path: Path, height: float = 4.5) -> None:
    """Writes one picture, with a panel for each plot."""
    figure = Figure(figsize=(_WIDTH, height * len(plots)), layout="constrained")
    for plot, axes in zip(plots, figure.subplots(len(plots), squeeze=False)[:, 0], strict=True):
        plot(axes)
    save_figure(figure, path)


def value_label(counts_wins: bool) -> str:
    return "chance of winning" if counts_wins else "value (mean total reward)"


def shortened(label: str, longest: int = 28) -> str:
    """Cuts a long label from the front, as it is usually a path whose end matters most."""
    return label if len(label) <= longest else f"…{label[-longest:]}"


def legend(axes: Axes) -> None:
    """Adds a legend under the plot, where it hides nothing."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        offset = ScaledTranslation(0, -0.5, axes.figure.dpi_scale_trans)
        box = axes.legend(
            handles,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=axes.transAxes + offset,
            ncols=2,
            fontsize=9,
            frameon=False,
        )
        for text in box.get_texts():
            text.set(text=text.get_text().removeprefix(_ZERO_WIDTH_SPACE), parse_math=False)


def legend_label(label: str) -> str:
    """Marks a user's label so that the legend lists it even if it starts with an underscore."""
    return _ZERO_WIDTH_SPACE + label


def draw_optimum(axes: Axes, optimum: float | None, upright: bool = False) -> None:
    if optimum is not None:
        line = axes.axvline if upright else axes.axhline
        line(optimum, color=GOLD, linewidth=2.5, zorder=1, label=f"optimum {optimum:.4f}")


def draw_bars(axes: Axes, names: Sequence[str], lengths: Sequence[float]) -> None:
    """Draws a horizontal bar for each name, from the top down."""
    axes.barh(range(len(names)), np.nan_to_num(finite(lengths)), 0.6, color=PALE_BLUE)
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize=9)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)


def finite(numbers: Any) -> Floats:
    """Returns the numbers as an array, with NaN for infinities so that Matplotlib skips them."""
    array = np.asarray(numbers, float)
    return np.where(np.isfinite(array), array, np.nan)
