"""What the learner's critic and policy would have come to under each faulty rule."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from .fault_models import RULES, Seen, Updates
from .measures import Evidence

SOUND = "sound"
_USUAL_GAMMA, _SWEEPS = 0.9, 30


def predictions_for(run: Evidence) -> dict[str, Any]:
    """By each rule's cause: every situation's value, and how much better its second action looks.

    Both are None for a situation that the rule would leave untrained.
    """
    steps, gamma = run.experience, _USUAL_GAMMA if run.gamma is None else run.gamma
    edges = np.array(
        [one.at_step and one.at_step == run.probe.rollout for one in run.probe.situations.values()],
        bool,
    )
    sound = Updates(steps.obs, steps.action, steps.reward, steps.shown, gamma * ~steps.terminated)
    seen = Seen(steps, sound, gamma, edges[steps.state])
    updates = {SOUND: sound} | {rule.cause: rule.change(seen) for rule in RULES}
    return {cause: _by_situation(run, _fixed_point(run, one)) for cause, one in updates.items()}


def _by_situation(run: Evidence, action_values: Floats) -> dict[str, list[float | None]]:
    names = run.probe.names
    both = np.where(np.isnan(action_values), action_values[:, ::-1], action_values)
    gaps = np.diff(both)[:, 0]
    figures = {
        "values": [run.in_play(both, name) for name in names],
        "gaps": [gaps[run.probe.look_of(name)] for name in names],
    }
    return {
        key: [None if np.isnan(one) else round(float(one), 3) for one in row]
        for key, row in figures.items()
    }


def _fixed_point(run: Evidence, updates: Updates) -> Floats:
    """The action values that a table would learn from the updates, with NaN where it has none."""
    count = len(run.probe.looks)
    cells = 2 * updates.obs + updates.action
    visits = np.bincount(cells, minlength=2 * count).reshape(count, 2)
    rewards = np.bincount(cells, updates.reward, 2 * count).reshape(count, 2)
    flows = np.bincount(cells * count + updates.next_obs, updates.discount, 2 * count * count)
    flows, per_visit = flows.reshape(count, 2, count), 1 / np.maximum(visits, 1)
    # What was never trained keeps whatever the learner's own critic makes of it.
    untrained = np.zeros((count, 2)) if run.action_values is None else run.action_values.clip(-5, 5)
    counted = (visits > 0) | ~visits.any(axis=1, keepdims=True) | (updates.backup == "unmasked")
    values = np.where(visits > 0, 0, untrained)
    for _ in range(_SWEEPS):
        options = np.where(counted, values, np.nan)
        if updates.backup == "same":
            later = np.einsum("oan,na->oa", flows, values)
        else:
            summaries: dict[str, Any] = {"worst": np.nanmin, "mean": np.nanmean}
            later = flows @ summaries.get(updates.backup, np.nanmax)(options, axis=1)
        values = np.where(visits > 0, (rewards + later) * per_visit, untrained)
    return np.where(visits > 0, values, np.nan)
