"""How long `knowwhen grade` takes for a class of 100."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from publish import machine, publish, table

PLAIN = "def strategy(obs):\n    return int(obs[0] > {0} / 100 and obs[1] > 0)\n"
RANDOM = "import random\n" + PLAIN.replace("{0}", "{0} * random.random()")
WITHOUT_FORK = """
import sys, types
from knowwhen.interop.runs import isolation
isolation.sys = types.SimpleNamespace(**vars(sys) | {"platform": "darwin"})
"""


def seconds(folder: Path, environment: dict[str, str]) -> str:
    line = "-m knowwhen.scripts.cli grade HighCard-v0 class --out feedback --seed 0 --json"
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, *line.split()], cwd=folder, env=os.environ | environment
    )
    taken = time.perf_counter() - started
    if (exact := [row["exact"] for row in json.loads(printed)]).count(True) != 80 or None in exact:
        raise RuntimeError("the class was not graded as it should be")
    return f"{taken:.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in "class", "spawn":
            (folder / part).mkdir()
        for student in range(100):
            homework = PLAIN if student % 5 else RANDOM
            (folder / f"class/{student}.py").write_text(homework.format(student))
        (folder / "spawn/sitecustomize.py").write_text(WITHOUT_FORK)
        # Python warns of a module that is imported before it is run, as this switch does.
        spawning = {"PYTHONPATH": str(folder / "spawn"), "PYTHONWARNINGS": "ignore"}
        rows = [
            ["forked, as on Linux", seconds(folder, {})],
            ["started afresh, as on macOS and Windows", seconds(folder, spawning)],
        ]
    publish(
        "benchmarks/grading.md", "grading", table(["each process is", "seconds"], rows), machine()
    )
