"""Learning curves, and the picture that `knowwhen train --plot` writes."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..agents.agent import Agent
from ..agents.catalogue import strategies_of
from ..agents.manifest import CurveContext, Training
from ..core.arrays import Floats
from ..core.display.display import PolicyChart, display_of
from ..core.exact.model import NotExactError
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from ..reports.plots import (
    BLUE,
    GOLD,
    GREY,
    axes_or_new,
    draw_optimum,
    finite,
    label_axes,
    legend,
    value_label,
)
from .evaluate import evaluate
from .exact_play import policy_table

_NO_CONTEXT = CurveContext("", None, False)  # Of an agent that an earlier version saved.


def plot_training(training: Training, ax: Axes | None) -> Axes:
    if not training.curve:
        raise ValueError("this training has no curve to draw; train with record=True")
    draw_curves(axes := axes_or_new(ax), [training])
    legend(axes)
    return axes


def draw_curves(axes: Axes, trainings: Sequence[Training]) -> None:
    """Draws each seed's learning curve on a logarithmic axis of steps, and their mean."""
    curves = [_points(training) for training in trainings if training.curve]
    several = len(curves) > 1
    for index, (steps, values, lows, highs) in enumerate(curves):
        label = f"each of {len(curves)} seeds" if several else f"seed {trainings[0].seed}"
        alpha = max(0.1, 1 / len(curves)) if several else 1
        axes.plot(steps, values, ".-", color=BLUE, alpha=alpha, label=None if index else label)
        axes.fill_between(steps, lows, highs, color=BLUE, alpha=0.1 * alpha, linewidth=0)
        if len(steps) == 1:  # A band has no width.
            axes.vlines(steps, lows, highs, color=BLUE, alpha=alpha)
    points = [point for training in trainings for point in training.curve]
    if endless := [point.steps for point in points if point.value == -np.inf]:
        at_the_foot, label = axes.get_xaxis_transform(), "may lose for ever (value -inf)"
        axes.plot(endless, [0.02] * len(endless), "v", c=BLUE, transform=at_the_foot, label=label)
    every_step = np.unique(np.concatenate([[], *(curve[0] for curve in curves)]))
    first_step = min(every_step[every_step > 0], default=1)
    axes.set_xscale("symlog", linthresh=first_step, linscale=0.5)
    if several:
        # Seeds are graded at different steps, so each curve is interpolated on the axis's scale.
        scale = axes.xaxis.get_transform().transform
        lines = [np.interp(scale(every_step), scale(curve[0]), curve[1]) for curve in curves]
        axes.plot(every_step, np.mean(lines, axis=0), color=BLUE, linewidth=3, label="their mean")
    context = trainings[0].context or _NO_CONTEXT
    draw_optimum(axes, context.optimum)
    axes.set_xlim(left=0.8 * min(every_step, default=0))
    last_step = max(every_step, default=1)
    powers = [10**power for power in range(19) if first_step <= 10**power <= last_step]
    axes.set_xticks(([0] if 0 in every_step else []) + (powers or [last_step]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    how = "exact" if all(point.exact for point in points) else "with 95% interval"
    label_axes(axes, context.title, "training steps", f"{value_label(context.counts_wins)}, {how}")


def _points(training: Training) -> Floats:
    """Returns four rows: the steps, the values, and the low and high ends of their intervals."""
    points = [point[:4] for point in training.curve]
    if (untrained := training.untrained_value) is not None:
        points.insert(0, (0, untrained, untrained, untrained))
    return finite(points).T


def learning_figure(agents: Sequence[Agent], resolved: ResolvedEnv, seed: int) -> Figure:
    """Draws the learning curves, and beside them the final policies if the game can chart one."""
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    charts = []
    with suppress(NotExactError):  # Memory, or a game too large to chart.
        charts = [chart for agent in agents if (chart := _chart(agent, resolved))]
    curve_axes, *rest = figure.subplots(1, 1 + bool(charts), squeeze=False)[0]
    draw_curves(curve_axes, [agent.training for agent in agents if agent.training])
    _draw_hand_coded(curve_axes, resolved, seed)
    legend(curve_axes)
    if charts:
        _draw_charts(rest[0], charts, resolved)
    return figure


def _chart(policy: Any, resolved: ResolvedEnv) -> PolicyChart | None:
    return display_of(resolved.game).policy_chart(policy_table(*agent_and_env(policy, resolved)))


def _draw_hand_coded(axes: Axes, resolved: ResolvedEnv, seed: int) -> None:
    """Draws a horizontal line at the value of each of the game's hand-coded agents."""
    names, dashes = strategies_of(resolved.game).lineup(resolved.game), cycle([":", "-.", "--"])
    for index, name in enumerate(names):
        value, shade = evaluate(name, resolved, seed=seed).value, GREY if index < 3 else "black"
        label = f"{name} {value:.4f}"
        axes.axhline(value, color=shade, linestyle=next(dashes), linewidth=1, label=label)


def _draw_charts(axes: Axes, charts: Sequence[PolicyChart], resolved: ResolvedEnv) -> None:
    """Draws the mean of the learned policies' charts over that of the optimal policy."""
    first, best = charts[0], None
    with suppress(ValueError):  # No optimal agent, or one with memory.
        best = _chart("optimal", resolved)
    marker = "o" if len(first.x) <= 25 else ""
    for index, name in enumerate(first.curves):
        colour = f"C{index}" if name else BLUE
        label = name or ("learned, mean of seeds" if len(charts) > 1 else "learned")
        mean = np.mean([chart.curves[name] for chart in charts], axis=0)
        axes.plot(first.x, mean, color=colour, marker=marker, label=label)
        if best:
            colour, label = colour if name else GOLD, f"optimal {name}".strip()
            axes.plot(best.x, best.curves[name], c=colour, label=label, lw=5, alpha=0.45, zorder=1)
    axes.set_ylim(-0.05, 1.05)
    label_axes(axes, first.title, first.x_label)
    legend(axes)
