"""Controls: runs that show whether a learner's method could pass a probe at all.

A probe that a sound learner of that method would fail says nothing about a bug.
"""

from . import thresholds as limits
from .measures import RIGHT, WRONG
from .probe import Probe, is_of_values
from .probe_results import FinishedRun, ProbeResults, Status
from .probe_runs import ProbeRuns
from .probes import backups, basics, endings

# The probes in which a fault is lured by what follows a choice, which their control takes away.
_LURED_BY_WHAT_FOLLOWS = {
    *("truncation", "termination", "last-step", "hindsight", "backup", "forced-backup"),
    *("discount", "shifted-rewards", "centred-rewards"),
}


def control_failed_choices(runs: ProbeRuns, results: ProbeResults) -> None:
    """Excuse a probe whose failed choice the learner gets wrong even when it is paid at once."""
    failed = results.named(Status.FAILED)
    is_of_choices_alone = failed and not any(map(is_of_values, failed))
    needs_control = results.probe.name in _LURED_BY_WHAT_FOLLOWS and results.passes_control is None
    if not (is_of_choices_alone and needs_control):
        return
    name, steps = failed[0], results.runs[-1].steps
    control = ProbeResults(results.probe.paid_at_once(name, runs.trait("gamma") or 1), steps, steps)
    right = misses = 0
    while right < limits.WRONG_RUNS and misses <= limits.MISSES_OF_A_CONTROL:
        runs.run({control: [steps]})
        right = control.marks(name).count(RIGHT)
        misses = len(control.budgets) - right
    results.passes_control = right == limits.WRONG_RUNS
    if misses:
        results.wrong_runs_to_fail = limits.WRONG_RUNS_IF_ERRATIC


def steps_to_compare_rewards(runs: ProbeRuns, pace: int, copies: int) -> int | None:
    """Return the steps in which it learns to prefer the larger gain and the smaller loss.

    All later probes assume that it can. It cannot if it standardises the returns of each episode.
    """
    for spare in limits.SPARE, limits.SPARE_IF_HARD:
        steps = min(spare * pace, limits.MOST_STEPS)
        control = ProbeResults(basics.comparisons(copies), steps, steps)
        runs.run({control: [steps] * 2})
        if control.marks("choices") == [RIGHT] * 2:
            return steps
    return None


def values_the_last_reward(runs: ProbeRuns, pace: int) -> bool:
    """Whether an episode's last reward, which is known to reach its updates, guides its choices.

    That reward is part of all the episode's returns, so it is lost if their mean is subtracted.
    """
    budgets = [pace, min(limits.SPARE_IF_HARD * pace, limits.MOST_STEPS)]
    return _is_ever_right(runs, endings.last_step().without_values(), budgets)


def _is_ever_right(runs: ProbeRuns, probe: Probe, budgets: list[int]) -> bool:
    """Run a control with each of these budgets in turn, until its choices are right."""
    control = ProbeResults(probe, budgets[0], budgets[0])
    for steps in budgets:
        runs.run({control: [steps]})
        if RIGHT in control.marks("choices"):
            return True
    return False


def bootstraps(runs: ProbeRuns, pace: int) -> bool:
    """Whether it values an action by its estimate of the next observation."""
    steps = max(limits.SPARE * pace, limits.ENOUGH_STEPS)
    control = ProbeResults(backups.look_alikes(), steps, steps)
    runs.run({control: [steps]})
    if control.marks("choices") == [WRONG]:
        runs.run({control: [steps]})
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
        is_linear = not _is_ever_right(runs, basics.bend(), [steps] * limits.WRONG_RUNS)
        for results in crowded:
            results.is_too_hard = is_linear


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
