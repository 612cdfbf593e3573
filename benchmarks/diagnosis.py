"""Diagnoses healthy and faulty learners. Its arguments name the parts to run; by default, all."""

import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from publish import machine, publish, table

import knowwhen

SUBJECTS = Path(__file__).with_name("subjects")
sys.path.append(str(SUBJECTS))
from held_out_plants import HELD_OUT  # noqa: E402
from plants import FAULTS, planted  # noqa: E402

CONTINUOUS = "continuous", "sac", "td3"
NUMPY = "replay", "on_policy", "continuous", "with_memory", "held_out"
LIBRARY = "ppo", "a2c", "dqn", "sac", "td3"


def diagnosed(reference: str, learner: str, seed: int):
    started = time.perf_counter()
    actions = "continuous" if learner in CONTINUOUS else "discrete"
    report = knowwhen.diagnose(reference, seed=seed, actions=actions)
    seconds = time.perf_counter() - started
    kinds = [finding.kind for finding in report.findings]
    print(learner, seed, report.verdict, kinds, report.errors, f"{seconds:.0f} s", flush=True)
    return report, seconds


def with_faults(faults, name: str) -> None:
    """Seed 1, since seed 0 was used while the probes were made."""
    rows, times, caught, named = [], [], 0, 0
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(SUBJECTS / "network.py", folder)
        for fault in faults:
            Path(folder, "learner.py").write_text(planted(fault))
            report, seconds = diagnosed(f"{folder}/learner.py:train", fault.learner, seed=1)
            first = report.findings[0].kind if report.findings else report.verdict
            caught, named = caught + (report.verdict == "fault"), named + (first == fault.kind)
            times.append(seconds)
            shown = first if first == fault.kind else f"**{first}**"
            rows.append(
                [f"`{fault.learner}`", fault.description, fault.kind, shown, fault.source or ""]
            )
    summary = (
        f"Of {len(faults)} faults, {caught} were caught ({caught / len(faults):.0%}) and {named} "
        f"were named first ({named / len(faults):.0%}). A diagnosis took {median(times):.0f} s at "
        f"the median, and {max(times):.0f} s at most."
    )
    headers = ["learner", "fault", "its kind", "named first", "drawn from"]
    width = len(headers) - (not any(fault.source for fault in faults))
    publish(
        "benchmarks/diagnosis.md",
        name,
        summary,
        table(headers[:width], [row[:width] for row in rows]),
    )


def healthy_row(label: str, reference: str, learner: str, seeds: range) -> list[object]:
    runs = [diagnosed(reference, learner, seed) for seed in seeds]
    verdicts = Counter(report.verdict for report, _ in runs)
    counts = [verdicts[one] for one in ("pass", "inconclusive", "fault")]
    return [label, len(seeds), *counts, f"{median(seconds for _, seconds in runs):.0f}"]


HEALTHY_HEADERS = ["learner", "seeds", "pass", "inconclusive", "false alarm", "median seconds"]


def healthy() -> None:
    rows = [
        healthy_row(f"`{one}`", f"{SUBJECTS}/{one}.py:train", one, range(1, 11)) for one in NUMPY
    ]
    publish("benchmarks/diagnosis.md", "healthy", table(HEALTHY_HEADERS, rows))


def library() -> None:
    file = SUBJECTS / "library.py"
    rows = [healthy_row(one.upper(), f"{file}:{one}", one, range(1, 4)) for one in LIBRARY]
    report, _ = diagnosed(f"{file}:dqn_without_timeouts", "dqn", seed=1)
    found = f"`{report.findings[0].kind}`" if report.findings else report.verdict
    real = f"DQN with `handle_timeout_termination=False` gets {found}."
    publish(
        "benchmarks/diagnosis.md",
        "library",
        table(HEALTHY_HEADERS, rows),
        real,
        machine("torch", "stable-baselines3"),
    )


PARTS = {
    "faults": lambda: with_faults(FAULTS, "faults"),
    "held-out": lambda: with_faults(HELD_OUT, "held-out"),
    "healthy": healthy,
    "library": library,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
