"""Controls: runs that show whether a learner's method could pass a probe at all.

A probe that a sound learner of that method would fail says nothing about a bug.
"""

from . import thresholds as limits
from .measures import RIGHT, WRONG
from .probe_results import FinishedRun, ProbeResults, Status
from .probe_runs import ProbeRuns
from .probes import backups, basics


def can_compare_rewards(runs: ProbeRuns, pace: int, copies: int) -> bool:
    """Whether it prefers the larger of two gains and the smaller of two losses, as probes assume.

    A learner cannot if it standardises the returns of each episode, or keeps only the best ones.
    """
    for spare in limits.SPARE, limits.SPARE_IF_HARD:
        steps = min(spare * pace, limits.MOST_STEPS)
        control = ProbeResults(basics.comparisons(copies), steps, steps)
        runs.run({control: [steps] * 2})
        if control.marks("choices") == [RIGHT] * 2:
            return True
    return False


def bootstraps(runs: ProbeRuns, pace: int) -> bool:
    """Whether it values an action by its estimate of the next observation."""
    steps = max(limits.SPARE * pace, limits.ENOUGH_STEPS)
    control = ProbeResults(backups.look_alikes(), steps, steps)
    runs.run({control: [steps] * 2})
    return control.marks("choices") == [WRONG] * 2


def excuse_a_linear_learner(runs: ProbeRuns) -> None:
    """Mark the failed probes that a linear model cannot fit in the few dimensions of its env."""
    room = limits.SITUATIONS_PER_INPUT * (runs.trait("inputs") + 1)
    crowded = [
        results
        for results in runs.results.values()
        if results.named(Status.FAILED) and len(results.probe.observation_names) >= room
    ]
    if crowded and runs.trait("has_fractions"):
        steps = max(results.runs[-1].steps for results in crowded)
        control = ProbeResults(basics.bend(), steps, steps)
        for _ in range(limits.WRONG_RUNS):
            if RIGHT not in control.marks("choices"):
                runs.run({control: [steps]})
        for results in crowded:
            results.is_too_hard = RIGHT not in control.marks("choices")


def reward_scale(runs: ProbeRuns) -> float | None:
    """Return the constant by which it scales rewards, if undoing that puts its values right."""
    choice = runs.results["choice"]
    if "values" not in choice.named(Status.OPEN):
        return None
    run, scale = choice.runs[-1], 1.0
    for _ in range(2):
        value = value_of_one(run)
        scale *= limits.USUAL_SCALE if abs(value) < limits.FAINT_SCALE else value
        rounded = float(f"{scale:.1g}")
        scale = rounded if abs(rounded / scale - 1) < limits.PROGRESS else float(f"{scale:.2g}")
        if scale < 0 or 1 / limits.LEAST_SCALE < scale < limits.LEAST_SCALE:
            break
        control = ProbeResults(choice.probe, 2 * run.steps, 0)
        runs.run({control: [2 * run.steps]}, runs.launcher.settings._replace(reward_unit=1 / scale))
        if not control.runs:
            break
        run = control.runs[-1]
        if control.marks("values") == control.marks("values at the end") == [RIGHT]:
            return scale
    return None


def value_of_one(run: FinishedRun) -> float:
    """Return the value that the critic gives to a reward of 1, in a run of the first probe."""
    values = {row["name"]: row["value"] for row in run.result["situations"]}
    return float(values["good"] - values["bad"]) / 2
