"""What all plots share. A file is drawn without pyplot, so it needs no display."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ..agents.files import check_writable, replacing
from ..core.arrays import Floats

FORMATS = ("png", "svg", "pdf")
BLUE, PALE_BLUE, GOLD, GREY = "#1f63b5", "#7ba7d9", "#c98a00", "#6b6b6b"
_WIDTH = 7.5  # In inches.
_NO_WIDTH = "\u200b"


class Estimate(Protocol):
    """A value with its 95% interval."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def exact(self) -> bool: ...


def check_plot_path(path: Path) -> None:
    if path.suffix[1:].lower() not in FORMATS:
        raise ValueError(f"a plot's name must end in .png, .svg or .pdf, not as {path.name} does")
    check_writable(path)


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def tidy(axes: Axes, title: str, x_label: str, y_label: str = "") -> None:
    axes.set_title(title, parse_math=False, loc="left", fontsize=11)
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def axes_or_new(axes: Axes | None, height: float = 4.5) -> Axes:
    """New axes come from pyplot, so that a notebook or `plt.show()` shows them."""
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
    """One picture, with a panel for each plot."""
    figure = Figure(figsize=(_WIDTH, height * len(plots)), layout="constrained")
    for plot, axes in zip(plots, figure.subplots(len(plots), squeeze=False)[:, 0], strict=True):
        plot(axes)
    save_figure(figure, path)


def value_label(counts_wins: bool) -> str:
    return "chance of winning" if counts_wins else "value (mean total reward)"


def shortened(label: str, longest: int = 28) -> str:
    """A long name is a path as a rule, whose end says most."""
    return label if len(label) <= longest else f"…{label[-longest:]}"


def legend(axes: Axes) -> None:
    """Under the plot, where it hides nothing."""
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
            text.set(text=text.get_text().removeprefix(_NO_WIDTH), parse_math=False)


def listed_as(label: str) -> str:
    """For a label with a user's name. Matplotlib leaves out one that starts with an underscore."""
    return _NO_WIDTH + label


def draw_intervals(
    axes: Axes, places: Sequence[float], figures: Sequence[Estimate], **style: Any
) -> None:
    """A dot and an interval for each figure. What is infinite is left out."""
    values, lows, highs = finite([(one.value, one.low, one.high) for one in figures]).T
    axes.errorbar(places, values, abs(np.array([lows, highs]) - values), fmt=".", **style)


def draw_settling(
    axes: Axes, name: str, colour: str, figures: Mapping[int, Estimate], limit: Estimate | None
) -> None:
    """Simulated figures by their counts of episodes, and the exact one that they settle on."""
    counts, name = sorted(figures), listed_as(shortened(name))
    rows = [(figures[count].value, figures[count].low, figures[count].high) for count in counts]
    values, lows, highs = finite(rows).T
    axes.plot(counts, values, "o-", color=colour, label=f"{name}, simulated with 95% interval")
    axes.fill_between(counts, lows, highs, color=colour, alpha=0.15, linewidth=0)
    if limit:
        label = f"{name}, exact: {limit.value:.4f}"
        axes.axhline(finite(limit.value).item(), color=colour, linestyle="--", label=label)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")


def draw_optimum(axes: Axes, optimum: float | None, upright: bool = False) -> None:
    if optimum is not None:
        line = axes.axvline if upright else axes.axhline
        line(optimum, color=GOLD, linewidth=2.5, zorder=1, label=f"optimum {optimum:.4f}")


def draw_bars(axes: Axes, names: Sequence[str], lengths: Sequence[float]) -> None:
    """A bar for each name, from the top down."""
    axes.barh(range(len(names)), np.nan_to_num(finite(lengths)), 0.6, color=PALE_BLUE)
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize=9)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)


def draw_values(axes: Axes, figures: Mapping[str, Estimate], optimum: float | None) -> None:
    """A bar for each figure, with its interval if it was simulated."""
    labels = [
        f"{shortened(name)}\n{one.value:.4f} ({'exact' if one.exact else 'simulated'})".strip()
        for name, one in figures.items()
    ]
    draw_bars(axes, labels, [one.value for one in figures.values()])
    simulated = {at: one for at, one in enumerate(figures.values()) if not one.exact}
    if simulated:
        ends = finite([(one.low, one.high) for one in simulated.values()]).T
        axes.hlines(list(simulated), *ends, color="black", label="95% interval")
    draw_optimum(axes, optimum, upright=True)
    legend(axes)


def finite(numbers: Any) -> Floats:
    """Infinities become NaN, which Matplotlib does not draw."""
    array = np.asarray(numbers, float)
    return np.where(np.isfinite(array), array, np.nan)
