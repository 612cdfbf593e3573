"""Figures, drawn without pyplot so that no display or global state is involved."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...agents.agent import Agent
from ...agents.catalogue import strategies_of
from ...agents.files import check_writable, replacing
from ...core.display.display import PolicyChart, display_of
from ...core.exact.model import NotExactError
from ..evaluate import evaluate, known_optimum
from ..grading import exact_view
from ..intake.policies import agent_and_env
from ..intake.resolved import ResolvedEnv
from ..sweep import Sweep

FORMATS = ("png", "svg", "pdf")
_BLUE, _GOLD, _GREY = "#1f63b5", "#c98a00", "#6b6b6b"


def check_plot_path(path: Path) -> None:
    if path.suffix[1:].lower() not in FORMATS:
        raise ValueError(f"a plot's name must end in .png, .svg or .pdf, not as {path.name} does")
    check_writable(path)


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def tidy(axes: Axes, title: str, x_label: str, y_label: str = "") -> None:
    axes.set_title(title, parse_math=False, loc="left", fontsize=11)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)


def learning_figure(agents: Sequence[Agent], resolved: ResolvedEnv, seed: int) -> Figure:
    """Each seed's value as it trained, beside the policy that it ended with."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    charts = []
    with suppress(NotExactError):  # Memory, or a game too large to chart.
        charts = [chart for agent in agents if (chart := _chart(agent, resolved))]
    curve_axes, *rest = figure.subplots(1, 1 + bool(charts), squeeze=False)[0]
    _draw_curves(curve_axes, agents, resolved, seed)
    if charts:
        _draw_charts(rest[0], charts, resolved)
    return figure


def _chart(policy: Any, resolved: ResolvedEnv) -> PolicyChart | None:
    return display_of(resolved.game).policy_chart(
        exact_view(*agent_and_env(policy, resolved), True, trusted=False)
    )


def _draw_curves(axes: Axes, agents: Sequence[Agent], resolved: ResolvedEnv, seed: int) -> None:
    curves = [agent.training.curve for agent in agents if agent.training]
    label = agents[0].name + (f", {len(curves)} seeds" if len(curves) > 1 else "")
    for index, curve in enumerate(curves):
        points = np.ma.masked_invalid(np.reshape([point[:4] for point in curve], (-1, 4)))
        steps, values, lows, highs = points.T
        axes.plot(steps, values, ".-", color=_BLUE, alpha=0.7, label=None if index else label)
        axes.fill_between(steps, lows, highs, color=_BLUE, alpha=0.1, linewidth=0)
    if (best := known_optimum(resolved)) is not None:
        axes.axhline(best, color=_GOLD, linewidth=3, zorder=1, label=f"optimum {best:.4f}")
    for name, dashes in zip(
        strategies_of(resolved.game).lineup(resolved.game), cycle([":", "-.", "--"])
    ):
        value = evaluate(name, resolved, seed=seed).value
        shade = _GREY if len(axes.lines) < len(curves) + 4 else "black"
        axes.axhline(value, color=shade, linestyle=dashes, linewidth=1, label=f"{name} {value:.4f}")
    axes.set_xscale(
        "symlog", linthresh=min((one.steps for c in curves for one in c if one.steps), default=1)
    )
    axes.set_xlim(left=0.8 * min((curve[0].steps for curve in curves if curve), default=0))
    exact = all(point.exact for curve in curves for point in curve)
    tidy(axes, str(resolved), "training steps", "exact value" if exact else "value, 95% interval")
    axes.legend(fontsize=9)


def _draw_charts(axes: Axes, charts: Sequence[PolicyChart], resolved: ResolvedEnv) -> None:
    first, best = charts[0], None
    with suppress(ValueError):  # No optimal agent, or one with memory.
        best = _chart("optimal", resolved)
    marker = "o" if len(first.x) <= 25 else ""
    for index, name in enumerate(first.curves):
        colour = f"C{index}" if name else _BLUE
        label = name or ("learned, mean of seeds" if len(charts) > 1 else "learned")
        mean = np.mean([chart.curves[name] for chart in charts], axis=0)
        axes.plot(first.x, mean, color=colour, marker=marker, label=label)
        if best:
            style: Mapping[str, Any] = {"linewidth": 5, "alpha": 0.45, "zorder": 1}
            label = f"optimal {name}".strip()
            axes.plot(
                best.x, best.curves[name], color=colour if name else _GOLD, label=label, **style
            )
    axes.set_ylim(-0.05, 1.05)
    tidy(axes, first.title, first.x_label)
    axes.legend(fontsize=9)


def sweep_figure(sweep: Sweep) -> Figure:
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, (name, rows) in enumerate(sweep.series.items()):
        colour, settings = f"C{index}", [row.setting for row in rows]
        means = np.array([row.simulated.value for row in rows])
        ends = np.array([(row.simulated.low, row.simulated.high) for row in rows]).T
        label = f"{name}, simulated with 95% interval"
        axes.errorbar(
            settings, means, abs(ends - means), fmt=".", color=colour, alpha=0.5, label=label
        )
        if exact := [(row.setting, row.exact.value) for row in rows if row.exact]:
            axes.plot(*zip(*exact, strict=True), color=colour, label=f"{name}, exact")
    best = sweep.best
    label = f"best: {best.setting}, at {best.value:.6f}"
    axes.plot([best.setting], [best.value], "*", color=_GOLD, markersize=15, label=label)
    for name, level in display_of(best.env.game).landmarks.items():
        axes.axhline(level, color=_GREY, linestyle="--", linewidth=1, label=name)
    tidy(axes, sweep.title, sweep.variable, "value")
    for text in axes.legend(fontsize=9).get_texts():
        text.set_parse_math(False)
    return figure
