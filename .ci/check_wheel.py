"""Uses an installed wheel that has no extras, in a folder with `mine.py` and `parking.py`."""

import json
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym

sample_class = runpy.run_path(str(Path(__file__).parents[1] / "tests/sample_class.py"))


def run(command: str, typed: str = "") -> subprocess.CompletedProcess[str]:
    program = Path(sys.executable).with_name("knowwhen")
    done = subprocess.run([program, *command.split()], input=typed, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


assert gym.make("knowwhen:MontyHall-v0").reset(seed=0)[0].tolist() == [0, 0, 0]
assert Path(sys.modules["knowwhen"].__file__).is_relative_to(sys.prefix)
assert not any(map(find_spec, ["core", "envs", "agents", "torch"]))

subprocess.run([sys.executable, "-m", "knowwhen", "--version"], check=True)
compared = run("compare MontyHall-v0 --seed 0 --json")
values = {entry["agent"]: entry["value"] for entry in json.loads(compared.stdout)}
assert abs(values["q-learning"] - 2 / 3) < 1e-9
assert 'pip install ".[sb3]"' in compared.stderr

assert "Score:" in run("play MontyHall-v0 --games 1", "1\nswitch\n").stdout
assert run("kwik -", "[[1,1],[1,0],[0,1]] [0,1,0]").stdout == "0, -1, 0\n"
assert "Best: 37" in run("sweep HighCard-v0 --over 30:40 --plot sweep.png").stdout
run("scorecard --algo mine.py:train --task switch --seeds 1 --min-score 0.99 --out report")
assert "mine.py:train" in Path("report/report.html").read_text()
own = json.loads(run("compare parking.py:Parking --seed 0 --json").stdout)
assert [entry["agent"] for entry in own if entry["regret"] == 0] == ["optimal", "q-learning"]
assert 'should choose "drive on"' in run("explain parking.py:Parking --agent random").stdout
sample_class["write_into"](Path("class"))
graded = run("grade MontyHall-v0 class --timeout 8 --seed 0 --json")
sample_class["check"](json.loads(graded.stdout))
assert "pass" in run("diagnose --algo q-learning").stdout
assert "10 questions" in run("quiz --export questions.jsonl --count 10").stderr
run("lesson --out lesson.html")
assert 'addBoard("games/monty_hall"' in Path("lesson.html").read_text(encoding="utf-8")
print("The wheel works.")
