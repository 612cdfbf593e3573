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
    "last reward": {"rewards", "termination"},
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
    if evidence.is_wanted("credit"):
        twins.test_rewards_at_rollout_ends()
    # These also show whether a learner that ignores the flag stops at terminations.
    is_wanted = evidence.is_wanted("credit", "termination") or twins.matters.get(
        "terminal observation"
    )
    if is_wanted and twins.matters.get("rollout's last reward") is not False:
        twins.test_observations_at_rollout_ends()


def watch_own_env(evidence: Evidence) -> None:
    """Run a script on its own env, to judge its exploration and its handling of time limits."""
    twins = evidence.twins
    misses_time_limits = "truncation" in twins.mishaps or (
        evidence.bootstraps and twins.matters.get("truncated observation") is False
    )
    if not (twins.mishaps or misses_time_limits or evidence.is_wanted("exploration")):
        return
    if first := _own_env_result(evidence, 0):
        if misses_time_limits:
            _excuse_missed_time_limits(evidence, first)
        if "termination" in twins.mishaps and not first["env_terminates"]:
            evidence.why_no_probe_fits = (
                f"{twins.mishaps.pop('termination')} Its own env did not terminate in random "
                "play, so that may be no fault, but every probe does. To have it diagnosed, reset "
                "when `terminated or truncated` is true."
            )
        if first["is_sparse"] and evidence.is_wanted("exploration"):
            _judge_exploration(evidence, first)


def _own_env_result(evidence: Evidence, number: int) -> dict[str, Any]:
    """Return what one run showed, which is nothing if it failed."""
    launcher = evidence.runs.launcher
    run = OwnEnvRun(launcher.settings, limits.OWN_ENV_STEPS, launcher.seed_of(number))
    [outcome] = launcher.launch([(f"own-env-{number + 1}", run)])
    if outcome.error and evidence.twins.base:  # Otherwise it fails everywhere, as the probes say.
        evidence.notes.append(f"It could not be watched on its own env: {outcome.error}")
    return outcome.result


def _excuse_missed_time_limits(evidence: Evidence, own_env: dict[str, Any]) -> None:
    """Withdraw the finding if the script is right about the time limit that its env really has."""
    twins, launcher = evidence.twins, evidence.runs.launcher
    if not own_env["env_truncates"]:  # Then it need not look at the flag.
        twins.mishaps.pop("truncation", None)
    elif own_env["time_limit"] and twins.handles_own_time_limit(own_env["time_limit"]):
        evidence.counts_its_steps = True
        twins.mishaps.pop("truncation", None)
        launcher.settings = launcher.settings._replace(has_time_limits=False)


def _judge_exploration(evidence: Evidence, first: dict[str, Any]) -> None:
    """Run it again until most runs agree on whether it gives up exploring too soon."""
    results, half = [first], limits.OWN_ENV_RUNS // 2
    while max(len(stuck := [*filter(is_stuck, results)]), len(results) - len(stuck)) <= half:
        if not (result := _own_env_result(evidence, len(results))):
            return
        results.append(result)
    evidence.own_env_runs, tally = len(results), f"in {len(stuck)} of {len(results)} runs"
    if len(stuck) > half:
        status, seen = Status.FAILED, f"{stuck_in_words(stuck[0])} That was so {tally}."
    else:
        status, seen = Status.PASSED, f"On its own env it gave up exploring too soon {tally}."
    evidence.own_env = CheckOutcome("own-env", "explores", ("exploration",), status, seen)
