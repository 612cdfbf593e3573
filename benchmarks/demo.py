"""Times what `make demo` runs, for docs/benchmarks/learning.md."""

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
COMMAND = [sys.executable, "-c", "from knowwhen.scripts.cli import main; main()", "compare"]
LEARNERS = "q-learning", "ppo"


def copy_checkout(package: Path) -> None:
    """Copies the source without its compiled code, so that the first run has to compile."""
    shutil.copytree(ROOT, package, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def run_demo(folder: Path, seed: int) -> dict[str, float]:
    """Runs the demo, and returns its time in seconds and each learner's regret in each game."""
    variables = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder / "cache")}
    started = time.perf_counter()
    printed = subprocess.check_output(
        [*COMMAND, "--seed", str(seed), "--json"], cwd=folder, env=variables
    )
    seconds = time.perf_counter() - started
    entries = [row for row in json.loads(printed) if row["agent"] in LEARNERS]
    regrets = {f"regret of {row['agent']}, {row['env']}": row["regret"] for row in entries}
    return {"seconds": seconds, **regrets}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        copy_checkout(Path(temporary, "knowwhen"))
        runs = [run_demo(Path(temporary), seed) for seed in (0, 1)]
    rows = [
        [name, *(f"{run[name]:.{1 if name == 'seconds' else 6}f}" for run in runs)]
        for name in runs[0]
    ]
    headers = ["", "first run", "second run"]
    measured_on = machine("torch", "stable-baselines3")
    publish("benchmarks/learning.md", "demo", table(headers, rows), measured_on)
