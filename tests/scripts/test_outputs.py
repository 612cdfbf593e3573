"""No output is lost or spoiled, and bad input never ends in a crash."""

import csv
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, MONTY

import knowwhen
from knowwhen.agents.tabular.learner import TabularLearner
from knowwhen.reports.export import write_csv

COMMAND = [sys.executable, "-m", "knowwhen.scripts.cli"]
KEEP = "evaluate MontyHall-v0 --agent keep"
unix = pytest.mark.skipif(os.name != "posix", reason="it needs Unix's files and pipes")


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@unix
@pytest.mark.parametrize(("name", "mode"), [("/dev/stdout", "a"), ("/dev/fd/1", "r+")])
@pytest.mark.lengthy
def test_a_descriptor_is_written_to_and_not_replaced(tmp_path, name, mode):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open(mode) as file:
        file.seek(0, os.SEEK_END)
        subprocess.run([*COMMAND, *KEEP.split(), "--csv", name], stdout=file, check=True)
    lines = log.read_text().splitlines()
    assert lines[:2] == ["earlier", "MontyHall-v0: the optimum is 0.666667"]
    assert lines[-2].startswith("env,options,agent")


@unix
def test_a_pipe_and_a_device_are_written_to(command):
    os.mkfifo("pipe")
    read = []
    reader = threading.Thread(target=lambda: read.extend(rows_of("pipe")), daemon=True)
    reader.start()
    assert command(f"{KEEP} --csv pipe --gif {os.devnull}").status == 0
    reader.join(30)
    assert [row["agent"] for row in read] == ["keep"]
    assert Path("pipe").is_fifo()


@unix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(command, mode):
    Path("a.csv").touch()
    os.chmod("a.csv", mode)
    command(f"{KEEP} --csv a.csv")
    assert (stat.S_IMODE(os.stat("a.csv").st_mode), len(rows_of("a.csv"))) == (mode, 1)


@pytest.mark.parametrize(
    "line",
    [
        "train MontyHall-v0 --out a.zip --csv ./a.zip",
        "train MontyHall-v0 --seed 0 --seeds 2 --out a.zip --csv a-1.zip",
        "train MontyHall-v0 --csv a.svg --plot a.svg",
        f"{KEEP} --csv a.gif --gif a.gif",
        "evaluate MontyHall-v0 --agent mine.py:act --csv mine.py",
    ],
)
def test_two_files_of_one_name_are_refused_before_the_work(command, line):
    Path("mine.py").write_text("act = lambda obs: 0")
    ran = command(line)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "give each file its own name" in ran.err
    assert [path.read_text() for path in Path().glob("*.*")] == ["act = lambda obs: 0"]


def test_an_interrupted_run_replaces_nothing(command, monkeypatch):
    learn, budgets = TabularLearner.learn, iter([500, 900, 0])

    def interrupted(self, steps, report):
        learn(self, next(budgets), report)
        raise KeyboardInterrupt

    monkeypatch.setattr(TabularLearner, "learn", interrupted)
    Path("a.zip").write_text("older")
    assert [command("train MontyHall-v0 --out a.zip").status for _ in range(3)] == [130] * 3
    saved = {path.name: knowwhen.load(path).training.steps for path in Path().glob("a-*")}
    assert saved == {"a-interrupted.zip": 500, "a-interrupted-2.zip": 900}
    assert Path("a.zip").read_text() == "older"


@pytest.mark.lengthy
def test_a_reader_that_leaves_costs_no_file(tmp_path):
    line = "compare MontyHall-v0 HighCard-v0 --agent random --csv c.csv"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*COMMAND, *line.split()], cwd=tmp_path, **pipes) as process:
        process.stdout.close()
    assert (process.returncode, len(rows_of(tmp_path / "c.csv"))) == (0, 2)


def test_text_stays_text_in_a_csv_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "+a", "-b.py:f", "@c", " =d", "plain"]
    write_csv(tmp_path / "a.csv", [{"agent": name, "value": -1.5} for name in names])
    rows = rows_of(tmp_path / "a.csv")
    assert [row["agent"] for row in rows] == [*(f"'{name}" for name in names[:-1]), "plain"]
    assert {row["value"] for row in rows} == {"-1.5"}


@pytest.mark.parametrize(
    "locale",
    [
        {"PYTHONIOENCODING": "cp1252"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
@pytest.mark.lengthy
def test_a_name_that_the_locale_lacks_costs_no_file(tmp_path, locale):
    (tmp_path / "策略.py").write_text("act = lambda obs: 0")
    line = "evaluate MontyHall-v0 --agent 策略.py:act --exact --csv a.csv"
    subprocess.run([*COMMAND, *line.split()], cwd=tmp_path, env=os.environ | locale, check=True)
    assert rows_of(tmp_path / "a.csv")[0]["agent"] == "策略.py:act"


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_full_disk_leaves_both_old_reports(tmp_path, monkeypatch):
    settings = {"seeds": 1, "tasks": ["switch"], "quick": True, "out": tmp_path}
    knowwhen.scorecard({"old": "q-learning"}, **settings)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    room = iter([True, True, False])  # For the kept run and report.json, but not for the page.

    def fsync(descriptor):
        if not next(room):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match=r"report\.html: No space left"):
        knowwhen.scorecard({"new": "q-learning"}, **settings)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before
    assert json.loads(before[tmp_path / "report.json"])["algorithms"][0]["name"] == "old"


@pytest.mark.parametrize(
    ("name", "env_id"), [("enumeration", BAR), ("memorization", BAR), ("optimal", "FrozenLake-v1")]
)
def test_a_state_that_the_agent_never_returned_is_refused(name, env_id):
    agent, batch = (
        knowwhen.make_agent(name, env_id),
        np.array([gym.make(env_id).reset(seed=0)[0]] * 2),
    )
    actions, state = agent.predict(batch)
    for forged in (
        np.full_like(state, 2**40),
        state + 1,
        state.astype(float),
        state[:1],
        state.tolist(),
        "x",
    ):
        with pytest.raises(ValueError, match="state must be what"):
            agent.predict(batch, forged)
    frozen = state[::-1].copy(order="F")
    frozen.flags.writeable = False
    assert agent.predict(batch, frozen, [True, True])[0].tolist() == actions.tolist()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train MontyHall-v0 --seeds 1000000000", "--seeds may be at most 1,000"),
        ("scorecard --algo q-learning --seeds 1000000000", "seeds may be at most 1,000"),
        ("scorecard --algo q-learning --jobs 1000000000", "jobs may be at most 10,000"),
        (f"{KEEP} --episodes {10**30}", "episodes may be at most"),
        (f"train MontyHall-v0 --steps {10**30}", "steps may be at most"),
        ("train MontyHall-v0 --agent ppo --param n_envs=900000000", "too large"),
        ("train MontyHall-v0 --agent dqn --param batch_size=900000000", "too large"),
        ("train MontyHall-v0 --agent ppo --steps 9000 --param learning_rate=1e9", "diverged"),
        ("train MontyHall-v0 --agent dqn --steps 9000 --param learning_rate=1e9", "diverged"),
        ("train MontyHall-v0 --agent ppo --param net_arch=[-1]", "each layer size in net_arch"),
        ("sweep HighCard-v0 --agent skip --over 0:1e9999999", "rising FIRST:LAST"),
        ("sweep HighCard-v0 --agent skip --over 1e9999999:1e9999999", "rising FIRST:LAST"),
        ("train MontyHall-v0 --out .", "names the folder"),
        ("train MontyHall-v0 --out . --seeds 2", "names the folder"),
        (f"{KEEP} --csv .", "it is a folder"),
        ("scorecard --algo q-learning --out mine.py", "it is a file"),
        (
            "evaluate MontyHall-v0 --agent mine.py:asks",
            "EOFError: EOF when reading a line (mine.py, line 1)",
        ),
        ("evaluate MontyHall-v0 --agent mine.py:leaves", "SystemExit: 0 (mine.py, line 2)"),
    ],
)
def test_bad_input_names_its_cause(command, line, cause):
    Path("mine.py").write_text(
        "def asks(obs): return input()\ndef leaves(obs): raise SystemExit(0)\n"
    )
    ran = command(line)
    assert (ran.status, ran.err.count("error: ")) == (2, 1)
    assert cause in ran.err


@pytest.mark.parametrize("make", [gym.make_vec, knowwhen.make_sb3_vec_env])
def test_too_many_envs_are_refused(make):
    with pytest.raises(ValueError, match="envs may be at most"):
        make(MONTY, 10**9)
