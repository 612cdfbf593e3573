"""Diagnoses healthy and faulty learners. Its arguments name the parts to run; by default, all.

A folder among them is one of your own scripts. Its `scripts.json` lists, for each, the `file`, a
`label`, what is `expected`, and any `options` for `diagnose`. Its table goes to the place in the
page that has the folder's name.
"""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import psutil
from publish import machine, publish, table

import knowwhen

PAGE, SUBJECTS = "benchmarks/diagnosis.md", Path(__file__).with_name("subjects")
sys.path.append(str(SUBJECTS))
from dqn_plants import IN_DQN  # noqa: E402
from held_out_plants import HELD_OUT  # noqa: E402
from plants import FAULTS, Fault, planted  # noqa: E402
from ppo_plants import IN_PPO  # noqa: E402
from script_plants import IN_SCRIPT  # noqa: E402
from unseen_plants import UNSEEN  # noqa: E402

FUNCTION, SCRIPT = "as a function", "as a script"
BOTH = [FUNCTION, SCRIPT]
# The other learners are functions only.
WAYS = dict.fromkeys(["ppo_numpy", "dqn_numpy", "a2c_numpy", "reinforce", "cross_entropy"], BOTH)
WAYS |= {"actor_critic": [SCRIPT], "normalising": [SCRIPT]}
NUMPY = *WAYS, "replay", "on_policy", "continuous", "with_memory", "held_out"
CONTINUOUS = "continuous", "sac", "td3"
LIBRARY = "ppo", "a2c", "dqn", "sac", "td3"
CARTPOLE_STEPS, CARTPOLE_SEEDS = 20_000, 2


def cpu_seconds() -> float:
    """The CPU time of this process and of all that it has started, finished or not."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


class FindingClock(io.StringIO):
    """Takes the place of standard error, and notes the CPU time at which a finding is shown."""

    last_finding = None

    def write(self, text):
        if text.startswith("Found "):
            self.last_finding = cpu_seconds()
        return len(text)


def diagnosed(reference: str, **options):
    started = cpu_seconds()
    report = knowwhen.diagnose(reference, **options)
    seconds = cpu_seconds() - started
    print(reference, outcome_of(report), report.errors, f"{seconds:.0f} s", flush=True)
    return report, seconds


def outcome_of(report) -> str:
    return (
        ", ".join(fault.name for fault in report.findings if not fault.symptom_of) or report.verdict
    )


def subject_diagnosed(file: Path, learner: str, way: str, seed: int):
    if way == SCRIPT:
        return diagnosed(str(file), args=["{steps}", "{seed}", "{gamma}"], seed=seed)
    actions = "continuous" if learner in CONTINUOUS else "discrete"
    function = learner if learner in LIBRARY else "train"
    return diagnosed(f"{file}:{function}", actions=actions, seed=seed)


def cartpole_return(file: Path) -> str:
    """Whether a fault does any harm shows in the last 20 episodes of the real task."""
    commands = [[file, CARTPOLE_STEPS, seed, 0.99] for seed in range(CARTPOLE_SEEDS)]
    printed = [subprocess.check_output([sys.executable, *map(str, args)]) for args in commands]
    return f"{fmean(map(float, printed)):.0f}"


class Diagnosed(NamedTuple):
    fault: Fault
    way: str
    report: object
    seconds: float

    @property
    def kinds(self) -> list[str]:
        return [kind for first in self.report.findings[:1] for kind in first.name.split(" or ")]

    @property
    def is_first(self) -> bool:
        return self.kinds[:1] == [self.fault.kind]


@contextmanager
def file_with(fault: Fault) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(SUBJECTS / "network.py", folder)
        (file := Path(folder, "learner.py")).write_text(planted(fault))
        yield file


def in_each_way(fault: Fault) -> list[Diagnosed]:
    with file_with(fault) as file:
        print(f"{fault.learner}: {fault.description} ({fault.kind})")
        return [
            Diagnosed(fault, way, *subject_diagnosed(file, fault.learner, way, seed=1))
            for way in WAYS.get(fault.learner, [FUNCTION])
        ]


def tally(runs: list[Diagnosed]) -> str:
    rows = []
    for way in BOTH:
        own = [run for run in runs if run.way == way]
        caught, first = sum(bool(run.kinds) for run in own), sum(run.is_first for run in own)
        among = sum(run.fault.kind in run.kinds for run in own)
        rows.append([way, len(own), caught, first, among])
    return table(["diagnosed", "faults", "caught", "named first", "or as an alternative"], rows)


def unseen_faults() -> None:
    rows, runs = [], []
    for fault in UNSEEN:
        runs += (both := in_each_way(fault))
        shown = [
            ("{}" if run.is_first else "**{}**").format(outcome_of(run.report)) for run in both
        ]
        with file_with(fault) as file:
            rows.append([fault.description, fault.kind, *shown, cartpole_return(file)])
    healthy, times = cartpole_return(SUBJECTS / "a2c_numpy.py"), [run.seconds for run in runs]
    headers = ["fault", "its kind", *BOTH, f"return (healthy: {healthy})"]
    cost = f"The median diagnosis took {median(times):.0f} CPU seconds."
    publish(PAGE, "unseen", tally(runs), table(headers, rows), cost)


def known_faults() -> None:
    faults = FAULTS + HELD_OUT + IN_SCRIPT + IN_PPO + IN_DQN
    runs = [run for fault in faults for run in in_each_way(fault)]
    publish(PAGE, "faults", tally(runs))


def without_faults(name: str, learners: tuple[str, ...], seeds: range) -> None:
    rows = []
    for learner in learners:
        file = SUBJECTS / ("library.py" if learner in LIBRARY else f"{learner}.py")
        for way in WAYS.get(learner, [FUNCTION]):
            runs = [subject_diagnosed(file, learner, way, seed) for seed in seeds]
            verdicts = Counter(report.verdict for report, _ in runs)
            counts = [verdicts[verdict] for verdict in ("pass", "inconclusive", "fault")]
            seconds = median(seconds for _, seconds in runs)
            rows.append([f"`{learner}` {way}", *counts, f"{seconds:.0f}"])
    headers = ["learner", "pass", "inconclusive", "false alarm", "median CPU seconds"]
    publish(PAGE, name, table(headers, rows))


def scripts_in(folder: Path) -> None:
    rows = []
    for script in json.loads((folder / "scripts.json").read_text()):
        started, options = cpu_seconds(), script.get("options", {})
        with redirect_stderr(FindingClock()) as clock:
            report, seconds = diagnosed(str(folder / script["file"]), progress=True, **options)
        outcome = outcome_of(report)
        is_expected = {*outcome.split(", ")} == {*script["expected"].split(", ")}
        until_found = f"{clock.last_finding - started:.0f}" if clock.last_finding else ""
        shown = outcome if is_expected else f"**{outcome}**"
        rows.append([script["label"], script["expected"], shown, until_found, f"{seconds:.0f}"])
    headers = ["script", "expected", "diagnosis", "CPU seconds to its last finding", "in all"]
    publish(PAGE, folder.name, table(headers, rows), machine("gymnasium", "torch"))


PARTS = {
    "unseen": unseen_faults,
    "healthy": lambda: without_faults("healthy", NUMPY, range(1, 6)),
    "library": lambda: without_faults("library", LIBRARY, range(1, 2)),
    "faults": known_faults,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        if part in PARTS:
            PARTS[part]()
        else:
            scripts_in(Path(part))
