"""The result of a sweep, with its table and its plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.display.display import display_of
from ..interop.envs.resolved import ResolvedEnv
from ..reports.tables import Table
from .evaluate import counts_wins
from .result import Result, entry, interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RUNS_HIGH = (
    "The best of many noisy figures tends to run high, and its interval does not allow for that. "
    "To check it, simulate that setting again with another seed."
)


class SweepRow(NamedTuple):
    """One agent at one setting. `exact` is None where only simulation gives a value."""

    agent: str
    setting: Any
    env: ResolvedEnv
    exact: Result | None
    simulated: Result

    @property
    def value(self) -> float:
        return (self.exact or self.simulated).value


@dataclass(frozen=True, repr=False)
class Sweep:
    """Values over a range of settings. It prints as a table, and a notebook shows it as one.

    Attributes:
        title: The game, with the options that stay fixed.
        variable: What is varied.
        series: For each agent, a `SweepRow` per setting.
    """

    title: str
    variable: str
    series: dict[str, list[SweepRow]]

    @property
    def rows(self) -> list[SweepRow]:
        return [row for rows in self.series.values() for row in rows]

    @property
    def best(self) -> SweepRow:
        """The row with the highest value, or the first of any that tie."""
        return max(self.rows, key=lambda row: round(row.value, 12))

    def as_dicts(self) -> list[dict[str, Any]]:
        """The rows that the command writes as JSON. `pandas.DataFrame` takes them."""
        best = self.best
        return [
            entry(row.env, row.agent, row.exact or row.simulated)
            | {
                "simulated": row.simulated.value,
                "simulated_low": row.simulated.low,
                "simulated_high": row.simulated.high,
                "setting": row.setting,
                "best": row is best,
                "episodes": row.simulated.episodes,
                "seed": row.simulated.seed,
            }
            for row in self.rows
        ]

    def table(self) -> Table:
        best = self.best
        rows = [
            [
                row.agent,
                str(row.setting),
                f"{row.exact.value:.6f}" if row.exact else "",
                f"{row.simulated.value:.4f}",
                interval(row.simulated),
                "best" * (row is best),
            ]
            for row in self.rows
        ]
        title = (
            f"{self.title}: {best.simulated.episodes:,} episodes each, seed {best.simulated.seed}"
        )
        headers = ["agent", self.variable, "exact", "simulated", "95% interval", ""]
        is_picked_by_noise = not best.exact and len(rows) > 1
        notes = [f"Best: {self._best_in_words()}.", *[_RUNS_HIGH] * is_picked_by_noise]
        return Table(title, headers, rows, notes=notes)

    def _best_in_words(self) -> str:
        best = self.best
        figure = f"{best.value:.6f} (exact)"
        if not best.exact:
            figure = f"{best.value:.4f} (simulated, 95% interval {interval(best.simulated)})"
        return f"{best.setting}, at {figure}" + f", by {best.agent}" * (len(self.series) > 1)

    def __repr__(self) -> str:
        return self.table().text()

    def _repr_html_(self) -> str:
        return self.table().html()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw curves over numbers, and bars over anything else, such as hosts.

        It draws on these Matplotlib axes or on new ones, and returns them.
        """
        from ..reports import plots

        axes, best = plots.axes_or_new(ax), self.best
        settings = [row.setting for row in next(iter(self.series.values()))]
        as_bars = not all(isinstance(one, Real) and not isinstance(one, bool) for one in settings)
        width = 0.8 / len(self.series)
        for index, (name, rows) in enumerate(self.series.items()):
            shift = (index + 0.5) * width - 0.4
            places = [at + shift if as_bars else float(one) for at, one in enumerate(settings)]
            label = plots.listed_as(plots.shortened(name))
            _draw_series(axes, places, rows, label, f"C{index}", width if as_bars else None)
            for place in (place for place, row in zip(places, rows, strict=True) if row is best):
                label = f"best: {plots.shortened(self._best_in_words(), 80)}".replace(" (", "\n(")
                axes.plot(place, best.value, "*", color=plots.GOLD, ms=15, zorder=5, label=label)
        if as_bars:
            names = [plots.shortened(str(one)) for one in settings]
            axes.set_xticks(range(len(names)), names, parse_math=False)
        elif all(isinstance(one, int) for one in settings):
            axes.locator_params("x", integer=True)
        landmarks = [display_of(row.env.game).landmarks for row in self.rows]
        for name, level in landmarks[0].items():
            if all(name in one for one in landmarks):
                axes.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label=name)
        wins = all(counts_wins(row.env) for row in self.rows)
        plots.tidy(axes, self.title, self.variable, plots.value_label(wins))
        plots.legend(axes)
        return axes


def _draw_series(
    axes: "Axes",
    places: Sequence[float],
    rows: Sequence[SweepRow],
    name: str,
    colour: str,
    bar_width: float | None,
) -> None:
    from ..reports.plots import draw_intervals, finite

    exact = finite([row.exact.value if row.exact else np.nan for row in rows])
    if bar_width:
        kinds = dict.fromkeys("exact" if row.exact else "simulated" for row in rows)
        heights = np.nan_to_num(finite([row.value for row in rows]))
        label = f"{name}, {' or '.join(kinds)}"
        axes.bar(places, heights, 0.9 * bar_width, color=colour, alpha=0.45, label=label)
    elif any(row.exact for row in rows):
        order = np.argsort(places)
        marker = "_" if len(rows) < 25 else ""  # An exact figure between two gaps must show too.
        style: dict[str, Any] = {"color": colour, "marker": marker, "label": f"{name}, exact"}
        axes.plot(np.array(places)[order], exact[order], **style)
    label = f"{name}, simulated with 95% interval"
    simulated = [row.simulated for row in rows]
    draw_intervals(
        axes, places, simulated, color=colour, alpha=1 if bar_width else 0.5, label=label
    )
