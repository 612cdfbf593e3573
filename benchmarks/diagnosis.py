"""Diagnoses healthy and faulty learners. Its arguments name the parts to run; by default, all.

A folder among them is one of your own scripts. Its `scripts.json` lists, for each, the `file`, a
`label`, what is `expected`, and any `options` for `diagnose`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean, median

from publish import machine, publish, table

import knowwhen

PAGE, SUBJECTS = "benchmarks/diagnosis.md", Path(__file__).with_name("subjects")
sys.path.append(str(SUBJECTS))
from held_out_plants import HELD_OUT  # noqa: E402
from plants import FAULTS, Fault, planted  # noqa: E402
from script_plants import IN_SCRIPT  # noqa: E402
from unseen_plants import UNSEEN  # noqa: E402

FUNCTION, SCRIPT = "as a function", "as a script"
WAYS = {"actor_critic": [SCRIPT], "ppo_numpy": [FUNCTION, SCRIPT]}  # The others are functions.
NUMPY = *WAYS, "replay", "on_policy", "continuous", "with_memory", "held_out"
CONTINUOUS = "continuous", "sac", "td3"
LIBRARY = "ppo", "a2c", "dqn", "sac", "td3"
CARTPOLE_STEPS, CARTPOLE_SEEDS = 20_000, 2


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def diagnosed(reference: str, **options):
    started = cpu_seconds()
    report = knowwhen.diagnose(reference, **options)
    seconds = cpu_seconds() - started
    print(reference, outcome_of(report), report.errors, f"{seconds:.0f} s", flush=True)
    return report, seconds


def outcome_of(report) -> str:
    return ", ".join(one.name for one in report.findings if not one.symptom_of) or report.verdict


def subject_diagnosed(file: Path, learner: str, way: str, seed: int):
    if way == SCRIPT:
        return diagnosed(str(file), args=["{steps}", "{seed}", "{gamma}"], seed=seed)
    actions = "continuous" if learner in CONTINUOUS else "discrete"
    function = learner if learner in LIBRARY else "train"
    return diagnosed(f"{file}:{function}", actions=actions, seed=seed)


def cartpole_return(file: Path) -> str:
    """Whether a fault does any harm shows in the last 20 episodes of the real task."""
    commands = [[file, CARTPOLE_STEPS, seed, 0.99] for seed in range(CARTPOLE_SEEDS)]
    printed = [subprocess.check_output([sys.executable, *map(str, one)]) for one in commands]
    return f"{fmean(map(float, printed)):.0f}"


def summary_of(way: str, faults: list[Fault], runs: list) -> str:
    caught = first = among = 0
    for fault, (report, _) in zip(faults, runs, strict=True):
        kinds = kinds_named(report)
        caught += bool(kinds)
        first += kinds[:1] == [fault.kind]
        among += fault.kind in kinds
    times = [seconds for _, seconds in runs]
    return (
        f"Of {len(faults)} faults, diagnosed {way}, {caught} were caught, {first} were named "
        f"first, and {among} were named first or as an alternative. A diagnosis took "
        f"{median(times):.0f} CPU seconds at the median, and {max(times):.0f} at most."
    )


def kinds_named(report) -> list[str]:
    return [kind for one in report.findings[:1] for kind in (one.kind, *one.alternatives)]


def with_faults(faults: list[Fault], name: str) -> None:
    ways = WAYS.get(faults[0].learner, [FUNCTION])
    rows, runs = [], {way: [] for way in ways}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(SUBJECTS / "network.py", folder)
        for fault in faults:
            (file := Path(folder, "learner.py")).write_text(planted(fault))
            row = [fault.description, fault.kind]
            for way in ways:
                runs[way].append(run := subject_diagnosed(file, fault.learner, way, seed=1))
                shown = outcome_of(run[0])
                row.append(shown if kinds_named(run[0])[:1] == [fault.kind] else f"**{shown}**")
            rows.append([*row, cartpole_return(file) if SCRIPT in ways else fault.source or ""])
    last = "drawn from"
    if SCRIPT in ways:
        last = f"return (healthy: {cartpole_return(SUBJECTS / f'{faults[0].learner}.py')})"
    summaries = [summary_of(way, faults, runs[way]) for way in ways]
    publish(PAGE, name, *summaries, table(["fault", "its kind", *ways, last], rows))


def without_faults(name: str, learners: tuple[str, ...], seeds: range) -> None:
    rows = []
    for learner in learners:
        file = SUBJECTS / ("library.py" if learner in LIBRARY else f"{learner}.py")
        for way in WAYS.get(learner, [FUNCTION]):
            runs = [subject_diagnosed(file, learner, way, seed) for seed in seeds]
            verdicts = Counter(report.verdict for report, _ in runs)
            counts = [verdicts[one] for one in ("pass", "inconclusive", "fault")]
            seconds = median(seconds for _, seconds in runs)
            rows.append([f"`{learner}` {way}", *counts, f"{seconds:.0f}"])
    headers = ["learner", "pass", "inconclusive", "false alarm", "median CPU seconds"]
    publish(PAGE, name, table(headers, rows))


def scripts_in(folder: Path) -> None:
    rows = []
    for one in json.loads((folder / "scripts.json").read_text()):
        report, seconds = diagnosed(str(folder / one["file"]), **one.get("options", {}))
        found = outcome_of(report)
        shown = found if {*found.split(", ")} == {*one["expected"].split(", ")} else f"**{found}**"
        rows.append([one["label"], one["expected"], shown, f"{seconds:.0f}"])
    headers = ["script", "expected", "diagnosis", "CPU seconds"]
    publish(PAGE, "public", table(headers, rows), machine("gymnasium", "torch"))


PARTS = {
    "unseen": lambda: with_faults(UNSEEN, "unseen"),
    "script": lambda: with_faults(IN_SCRIPT, "script"),
    "healthy": lambda: without_faults("healthy", NUMPY, range(1, 6)),
    "library": lambda: without_faults("library", LIBRARY, range(1, 2)),
    "faults": lambda: with_faults(FAULTS + HELD_OUT, "faults"),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        if part in PARTS:
            PARTS[part]()
        else:
            scripts_in(Path(part))
