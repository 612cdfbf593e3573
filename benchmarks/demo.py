"""Times what `make demo` runs, beside version 0.1, for docs/benchmarks/learning.md."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from publish import machine, publish, table

ROOT = Path(__file__).parents[1]
RELEASE = "377d23c"
COMMAND = [sys.executable, "-c", "from knowwhen.scripts.cli import main; main()", "compare"]
LEARNERS = "q-learning", "ppo"


def copy_release(package: Path) -> None:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    package.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", package], input=archive, check=True)


def copy_checkout(package: Path) -> None:
    shutil.copytree(ROOT, package, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def run_demo(folder: Path, seed: int) -> dict[str, float]:
    """The seconds that it took, and each learner's regret in each game."""
    variables = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder / "cache")}
    started = time.perf_counter()
    printed = subprocess.check_output(
        [*COMMAND, "--seed", str(seed), "--json"], cwd=folder, env=variables
    )
    seconds = time.perf_counter() - started
    entries = [one for one in json.loads(printed) if one["agent"] in LEARNERS]
    regrets = {f"regret of {one['agent']}, {one['env']}": one["regret"] for one in entries}
    return {"seconds": seconds, **regrets}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        old, new = Path(temporary, "old"), Path(temporary, "new")
        copy_release(old / "knowwhen")
        copy_checkout(new / "knowwhen")
        runs = [run_demo(folder, seed) for seed in (0, 1) for folder in (old, new)]
    rows = [
        [name, *(f"{run[name]:.{1 if name == 'seconds' else 6}f}" for run in runs)]
        for name in runs[0]
    ]
    headers = ["", "first run, 0.1", "first run, now", "second run, 0.1", "second run, now"]
    measured_on = machine("torch", "stable-baselines3")
    publish("benchmarks/learning.md", "demo", table(headers, rows), measured_on)
