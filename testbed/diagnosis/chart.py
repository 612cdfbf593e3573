"""Plots a critic's values against the true ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...reports.plots import label_axes
from .thresholds import ANY_GAMMA

_STYLES = {
    "passed": ("in probes that passed", "#1f63b5", "o"),
    "undecided": ("in probes left undecided", "#c98a00", "s"),
    "failed": ("in probes that failed", "#c0392b", "X"),
}


def draw_values(axes: Axes, probes: Sequence[dict[str, Any]], gamma: float | None) -> None:
    """Draw a point for each situation that a check of values reads.

    Choices are left out, as their values depend on how much the learner explores.
    """
    axes.axline((0, 0), slope=1, color="grey", linewidth=1)
    for status, (label, colour, marker) in _STYLES.items():
        rows = [
            row
            for probe in probes
            for row in probe["situations"]
            if probe["status"] == status and row["true_values"]
        ]
        if rows:
            true = [np.clip(row["value"], *row["true_values"]) for row in rows]
            axes.plot(
                true, [row["value"] for row in rows], marker, color=colour, alpha=0.7, label=label
            )
    any_gamma = f"nearest true value, for any gamma from {ANY_GAMMA[0]:g} to {ANY_GAMMA[1]:g}"
    truth = any_gamma if gamma is None else f"true value, for gamma = {gamma:g}"
    label_axes(axes, "A sound critic lies on the line", truth, "your critic's value")
    axes.legend(frameon=False)
