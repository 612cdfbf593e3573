"""The steps of a diagnosis that need no learning: Gym's interface, twin runs and the own env."""

from typing import Any

from . import thresholds as limits
from .evidence import Evidence
from .launcher import Launcher
from .own_env import OwnEnvRun, is_stuck, stuck_in_words
from .probe_results import CheckOutcome, Status
from .twin_run import InterfaceTrial

# The data that twin runs change, with the kinds of fault for which each is needed.
_DATA = {
    "truncated flag": {"truncation"},
    "truncated observation": {"truncation"},
    "terminal observation": {"termination", "truncation"},
    "reset reward": {"autoreset"},
    "last reward": {"rewards"},
    "large reward": {"rewards"},
    "small reward": {"rewards"},
    "gamma": {"discount"},
}


def choose_gym_interface(launcher: Launcher) -> None:
    """Give a script the old interface of Gym, if it gets further with that than with the new."""

    def steps_taken(uses_old_gym: bool) -> int:
        settings = launcher.settings._replace(uses_old_gym=uses_old_gym)
        trial = InterfaceTrial(settings, limits.FIRST_STEPS, launcher.seed_of(0))
        [outcome] = launcher.launch([(f"interface-{1 + uses_old_gym}", trial)])
        return int(outcome.result.get("steps", 0))

    steps = steps_taken(uses_old_gym=False)
    if steps < limits.TRIAL_STEPS and steps_taken(uses_old_gym=True) > steps:
        launcher.settings = launcher.settings._replace(uses_old_gym=True)


def run_twins(evidence: Evidence) -> None:
    """Change each datum that bears on the wanted kinds, if twin runs can show anything."""
    twins = evidence.twins
    are_usable = twins.start()
    twins.launcher.settings = twins.launcher.settings._replace(has_optimizer=twins.reads_weights)
    if not evidence.is_wanted("truncation"):
        twins.mishaps.pop("truncation", None)
    if not are_usable:
        return
    twins.test([datum for datum, kinds in _DATA.items() if evidence.is_wanted(*kinds)])
    twins.test_learning_mid_episode()
    if twins.learns_from_whole_episodes:
        twins.test(["timing of rewards"])
        return
    evidence.bootstraps = True
    if evidence.is_wanted("credit", "termination", "truncation"):
        twins.test_rewards_at_rollout_ends()
        if twins.matters.get("rollout's last reward") is not False:
            twins.test_observations_at_rollout_ends()


def watch_own_env(evidence: Evidence) -> None:
    """See whether a script finds its own env's rare rewards, and whether that env truncates."""
    launcher, mishaps = evidence.runs.launcher, evidence.runs.mishaps
    if not evidence.is_wanted("exploration") and "truncation" not in mishaps:
        return
    stuck, exploring, most = list[dict[str, Any]](), 0, limits.OWN_ENV_RUNS // 2
    while len(stuck) <= most and exploring <= most:
        number = len(stuck) + exploring
        run = OwnEnvRun(launcher.settings, limits.OWN_ENV_STEPS, launcher.seed_of(number))
        [outcome] = launcher.launch([(f"own-env-{number + 1}", run)])
        if outcome.error:
            if evidence.twins.base:  # Otherwise it fails everywhere, and the probes will say so.
                evidence.notes.append(f"It could not be watched on its own env: {outcome.error}")
            return
        if not outcome.result["env_truncates"]:  # Then it need not cope with a time limit.
            mishaps.pop("truncation", None)
        if not (evidence.is_wanted("exploration") and outcome.result["is_sparse"]):
            return
        if is_stuck(outcome.result):
            stuck.append(outcome.result)
        else:
            exploring += 1
    evidence.own_env_runs = len(stuck) + exploring
    tally = f"in {len(stuck)} of {evidence.own_env_runs} runs"
    if len(stuck) > most:
        status, seen = Status.FAILED, f"{stuck_in_words(stuck[0])} That was so {tally}."
    else:
        status, seen = Status.PASSED, f"On its own env it gave up exploring too soon {tally}."
    evidence.own_env = CheckOutcome("own-env", "explores", ("exploration",), status, seen)
