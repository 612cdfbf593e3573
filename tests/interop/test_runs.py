"""A run executes the code that was given, in isolation, and is reused only when that is certain."""

import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import knowwhen
from knowwhen.interop.runs.isolation import run_isolated
from knowwhen.interop.runs.job import Job
from knowwhen.interop.runs.sent_code import code_of
from knowwhen.interop.runs.store import Store
from knowwhen.testbed.scorecard.scoring import Trial
from knowwhen.testbed.scorecard.tasks import TASKS

pytestmark = pytest.mark.slow
SETTINGS = {"seeds": 1, "tasks": ["switch"], "memoryless": True}
LEARNER = """
def train(make_env, steps, seed):
    return lambda obs: int(obs.argmin()) if {} else 0
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes and imports a module in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = set(sys.modules)

    def make(name, source):
        Path(f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    yield make
    for name in set(sys.modules) - before:
        if str(tmp_path) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]


def score(train, **settings):
    card = knowwhen.scorecard(train, **SETTINGS, **settings)
    assert not card.errors
    return round(*card.scores.values(), 9)


def outcome_of(code, timeout=60, called_at=None):
    """A run under this process, which is quicker than a call that starts workers."""
    called_at = called_at or time.time_ns()
    return run_isolated(Job(code, Trial(TASKS[0], 0, True), timeout, called_at, os.getcwd(), ()))


def quick_score(algorithm):
    outcome = outcome_of(code_of(algorithm))
    return outcome.error or round(outcome.result["score"], 9)


def test_an_edit_counts_once_it_is_reloaded(module):
    mine = module("mine", LEARNER.format(False))
    assert score(mine.train, out="out") == 0
    Path("mine.py").write_text(LEARNER.format(True))
    assert quick_score(mine.train) == 0
    assert score(importlib.reload(mine).train, out="out") == 1


def test_learners_that_differ_in_a_private_attribute_get_their_own_scores():
    def learner(switch):
        class Learner:
            _switch = switch

            def train(self, make_env, steps, seed):
                return lambda obs: int(obs.argmin()) if self._switch else 0

        return Learner().train

    card = knowwhen.scorecard({"keep": learner(False), "switch": learner(True)}, **SETTINGS)
    assert card.scores == pytest.approx({"keep": 0, "switch": 1})


@pytest.mark.parametrize(
    ("top", "test"),
    [
        ("import config", "config.SWITCH"),
        ("from config import switches", "switches()"),
        ("from config import cached", "cached()"),
        ("", "__import__('config').SWITCH"),
        ("def lazy():\n    from config import SWITCH\n    return SWITCH", "lazy()"),
        ("def lazy():\n    import not_yet_loaded\n    return not_yet_loaded.SWITCH", "lazy()"),
        ("import config", "setattr(config, 'SWITCH', False) or not config.switches()"),
        ("import config", "config.LOCK.locked() or config.Settings().switch"),
    ],
)
def test_a_setting_that_was_changed_at_run_time_is_used(module, top, test):
    config = module(
        "config",
        "import dataclasses, functools, threading\n"
        "SWITCH, LOCK, UNSENDABLE = False, threading.Lock(), (n for n in [])\n"
        "def switches(): return SWITCH\n"
        "cached = functools.cache(switches)\n"
        "@dataclasses.dataclass\n"
        "class Settings:\n"
        "    switch: bool = dataclasses.field(default_factory=switches)\n",
    )
    Path("not_yet_loaded.py").write_text("from config import SWITCH\n")
    tuned = module("tuned", f"{top}\n{LEARNER.format(test)}")
    config.SWITCH = True
    assert quick_score(tuned.train) == 1
    fingerprint = code_of(tuned.train).fingerprint
    assert code_of(tuned.train).fingerprint == fingerprint
    config.SWITCH = False
    assert code_of(tuned.train).fingerprint != fingerprint


def test_what_cannot_be_sent_is_refused_with_the_reason(module):
    module("config", "SWITCH = True\nSTREAM = (n for n in [])\n")
    mine = module("mine", "from config import STREAM\n" + LEARNER.format("STREAM"))
    with pytest.raises(ValueError, match=r"cannot be sent.*generator.*file\.py:function"):
        knowwhen.scorecard(mine.train)
    late = module("late", "import config\n" + LEARNER.format("config.STREAM"))
    assert "config.STREAM could not be sent" in quick_score(late.train)
    hidden = module("hidden", LEARNER.format("__import__('gifnoc'[::-1]).SWITCH"))
    assert "config is imported in a way that could not be foreseen" in quick_score(hidden.train)


def test_a_pickle_is_the_same_in_the_next_process(module):
    module("mine", "class Policy:\n    pass\n" + LEARNER.format("Policy"))
    code = "import mine, knowwhen.interop.runs.sent_code as c\n"
    code += "print(c.code_of(mine.train).fingerprint)"
    first, second = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(2))
    assert first == second


def install(folder, source):
    """As `pip install --target` leaves it."""
    for name in "library", "library-1.dist-info":
        Path(folder, name).mkdir(parents=True, exist_ok=True)
    Path(folder, "library/__init__.py").write_text(source)
    Path(folder, "library-1.dist-info/RECORD").write_text("library/__init__.py,,\n")


def test_a_library_installed_in_a_target_folder_is_sent_by_name(module, monkeypatch):
    install("target", "STREAM = (n for n in [])\ndef switches(): return bool(STREAM)\n")
    monkeypatch.syspath_prepend("target")
    mine = module("mine", "from library import switches\n" + LEARNER.format("switches()"))
    assert quick_score(mine.train) == 1


CHANGES = {
    "nothing": lambda patch: Path("unrelated.py").write_text(""),
    "helper": lambda patch: Path("helper.py").write_text("RATE = 2"),
    "data": lambda patch: Path("rates.dat").write_text("2"),
    "variable": lambda patch: patch.setenv("MY_RATE", "2"),
    "new module": lambda patch: Path("optional.py").write_text(""),
    "library": lambda patch: install("target", "RATE = 22"),
    "damage": lambda patch: Path("runs/key.json").write_text(
        Path("runs/key.json").read_text().replace('"score": 0', '"score": 1')
    ),
    "cut short": lambda patch: Path("runs/key.json").write_text('{"format": 2, "run": {"sc'),
    "format 1": lambda patch: Path("runs/key.json").write_text(
        json.dumps({"format": 1, "run": {"seed": 0, "score": 1.0, "error": None}})
    ),
}
READER = """
import contextlib, importlib, os, library
helper = importlib.import_module("hel" + "per")
with contextlib.suppress(ImportError):
    import optional
RATES = open("rates.dat").read(), os.getenv("MY_RATE")
"""


@pytest.mark.parametrize("change", CHANGES)
def test_a_run_is_reused_only_while_all_that_it_read_is_the_same(module, monkeypatch, change):
    install("target", "RATE = 1")
    monkeypatch.syspath_prepend(Path("target").absolute())
    Path("helper.py").write_text("RATE = 1")
    Path("rates.dat").write_text("1")
    Path("mine.py").write_text(READER + LEARNER.format(False))
    code = code_of("mine.py:train")
    Store(Path("runs"), time.time_ns()).write("key", code, outcome := outcome_of(code))
    assert outcome.error is None
    CHANGES[change](monkeypatch)
    reused = Store(Path("runs"), time.time_ns()).read("key", code)
    assert reused == (outcome.result if change == "nothing" else None)


def test_an_edit_after_the_call_is_not_run_and_stale_bytecode_never_is(module):
    Path("helper.py").write_text("SWITCH = 0")
    Path("mine.py").write_text("import helper\n" + LEARNER.format("helper.SWITCH"))
    subprocess.run([sys.executable, "-m", "py_compile", "helper.py"], check=True)
    written = os.stat("helper.py")
    code, called_at = code_of("mine.py:train"), time.time_ns()
    time.sleep(0.05)  # Files' dates are coarser than the clock.
    Path("mine.py").write_text("this is no Python")
    assert outcome_of(code, called_at=called_at).result["score"] == pytest.approx(0)
    Path("helper.py").write_text("SWITCH = 1")
    assert "helper.py changed after the call" in outcome_of(code, called_at=called_at).error
    os.utime("helper.py", ns=(written.st_atime_ns, written.st_mtime_ns))
    assert outcome_of(code).result["score"] == pytest.approx(1)


STARTS_OTHERS = """
import os, subprocess, sys, time
sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
others = [subprocess.Popen(sleeper, start_new_session=detached) for detached in (False, True)]
with open("started", "w") as file:
    print(os.getpid(), *(one.pid for one in others), file=file)
"""


def still_running(numbers):
    """After a moment, as a signal takes time to arrive."""

    def is_running(number):
        try:
            return psutil.Process(number).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while (left := list(filter(is_running, numbers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize(
    ("ending", "timeout", "error"),
    [
        (LEARNER.format(True), 60, None),
        ("os._exit(3)  # train", 600, "died with status 3"),
        (
            "while True: pass  # train",
            1,
            "after 1 s, while its code was loading, at mine.py, line 7",
        ),
    ],
    ids=["finishes", "crashes", "hangs"],
)
def test_nothing_outlives_a_run(module, monkeypatch, platform, ending, timeout, error):
    if platform == "linux" != sys.platform:
        pytest.skip("only Linux forks")
    Path("mine.py").write_text(STARTS_OTHERS + ending)
    monkeypatch.setattr(
        "knowwhen.interop.runs.isolation.sys",
        SimpleNamespace(**vars(sys) | {"platform": platform}),
    )
    outcome = outcome_of(code_of("mine.py:train"), timeout)
    assert error in outcome.error if error else outcome.result["score"] == pytest.approx(1)
    assert not still_running([*map(int, Path("started").read_text().split())])


def test_nothing_outlives_a_killed_caller(module):
    Path("mine.py").write_text(STARTS_OTHERS + "10**10**10  # train")
    line = "-m knowwhen.scripts.cli scorecard --algo mine.py:train --task switch --seeds 1 --jobs 4"
    with psutil.Popen([sys.executable, *line.split()]) as caller:
        while (
            not (os.path.exists("started") and Path("started").read_text())
            and caller.poll() is None
        ):
            time.sleep(0.05)
        started = caller.children(recursive=True)
        workers = [one for one in caller.children() if "popen_loky" in " ".join(one.cmdline())]
        caller.kill()
    assert len(workers) == 1
    assert not still_running([one.pid for one in started])


def test_a_scorecard_works_where_there_is_no_fork(module, monkeypatch):
    Path("sitecustomize.py").write_text(
        "import os, types, sys\n"
        "from knowwhen.interop.runs import isolation\n"
        "isolation.sys = types.SimpleNamespace(**vars(sys) | {'platform': 'darwin'})\n"
    )
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)
    was_spawned = "'knowwhen.interop.runs.isolation' in __import__('sys').orig_argv"
    mine = module("mine", LEARNER.format(was_spawned))
    Path("asks.py").write_text("input()\n" + LEARNER.format(True))
    card = knowwhen.scorecard([mine.train, "asks.py:train"], **SETTINGS)
    assert card.scores == pytest.approx({"train": 1, "asks.py:train": 0})
    assert "EOFError: EOF when reading a line (asks.py, line 1)" in card.errors[0]
