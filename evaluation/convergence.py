"""How simulated figures settle on the exact ones as the episodes add up."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..interop.envs.resolved import ResolvedEnv
from ..reports.tables import Table
from .evaluate import counts_wins
from .result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Runs = dict[int, dict[str, Result]]  # By the count of episodes, then by agent.


def convergence_table(
    resolved: ResolvedEnv, seed: int, runs: Runs, limits: Mapping[str, Result]
) -> Table:
    """Three columns for each agent in `limits`, which has the exact values where there are any."""
    wins = counts_wins(resolved)
    form, total, mean = ("{:.2%}", "wins", "rate") if wins else ("{:.4f}", "total", "mean")
    headers, rows = ["episodes"], [[f"{count:,}"] for count in runs] + [["exact"]]
    for agent, limit in limits.items():
        headers += [f"{agent} {total}", mean, "95% interval"]
        for row, (count, results) in zip(rows, runs.items(), strict=False):
            one = results[agent]
            ends = f"{form.format(one.low)} to {form.format(one.high)}"
            row += [f"{one.value * count:,.0f}", form.format(one.value), ends]
        rows[-1] += ["", form.format(limit.value) if limit.exact else "unknown", ""]
    return Table(f"{resolved}, seed {seed}", headers, rows, words=0)


def draw_convergence(
    axes: "Axes", resolved: ResolvedEnv, seed: int, runs: Runs, limits: Mapping[str, Result]
) -> None:
    from ..reports.plots import finite, legend, listed_as, shortened, tidy, value_label

    counts = sorted(runs)
    for index, (agent, limit) in enumerate(limits.items()):
        results, colour = [runs[count][agent] for count in counts], f"C{index}"
        values, lows, highs = finite([(one.value, one.low, one.high) for one in results]).T
        name = listed_as(shortened(agent))
        axes.plot(counts, values, "o-", color=colour, label=f"{name}, simulated with 95% interval")
        axes.fill_between(counts, lows, highs, color=colour, alpha=0.15, linewidth=0)
        if limit.exact:
            label = f"{name}, exact: {limit.value:.4f}"
            axes.axhline(finite(limit.value).item(), color=colour, linestyle="--", label=label)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    tidy(axes, f"{resolved}, seed {seed}", "episodes played", value_label(counts_wins(resolved)))
    legend(axes)
