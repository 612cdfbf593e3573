"""A run executes the code that was given, in isolation, and is kept only to resume a call."""

import importlib
import json
import os
import signal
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
from knowwhen.interop.runs.runner import Request, Runner
from knowwhen.interop.runs.sent_code import code_of
from knowwhen.interop.runs.store import RunStore
from knowwhen.testbed.scorecard.scoring import ScorecardRun
from knowwhen.testbed.scorecard.tasks import TASKS

pytestmark = pytest.mark.slow
TRIAL = ScorecardRun(TASKS[0], 0, True)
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


def outcome_of(code, timeout=60):
    """A run under this process, which is quicker than a call that starts workers."""
    return run_isolated(Job(code, TRIAL, timeout, os.getcwd(), ()))


def quick_score(algorithm):
    outcome = outcome_of(code_of(algorithm))
    return outcome.error or round(outcome.result["score"], 9)


@pytest.mark.lengthy
def test_an_edit_counts_once_it_is_reloaded(module):
    mine = module("mine", LEARNER.format(False))
    assert score(mine.train, out="out") == 0
    Path("mine.py").write_text(LEARNER.format(True))
    assert quick_score(mine.train) == 0
    assert score(importlib.reload(mine).train, out="out") == 1


@pytest.mark.lengthy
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
        ("", "__import__('gifnoc'[::-1]).SWITCH"),
        ("from config import TABLE", "__import__('config').TABLE is TABLE and eval('TABLE') == []"),
        ("import config", "config.LOCK.locked() or config.Settings().switch"),
    ],
)
@pytest.mark.lengthy
def test_a_setting_that_was_changed_at_run_time_is_used(module, top, test):
    config = module(
        "config",
        "import dataclasses, functools, threading\n"
        "SWITCH, LOCK, UNSENDABLE = False, threading.Lock(), (n for n in [])\n"
        "TABLE = []\n"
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
    identity = code_of(tuned.train).identity
    assert code_of(tuned.train).identity == identity
    config.SWITCH = False
    assert code_of(tuned.train).identity != identity


@pytest.mark.lengthy
def test_what_cannot_be_sent_is_refused_with_the_reason(module):
    module("config", "SWITCH = True\nSTREAM = (n for n in [])\n")
    mine = module("mine", "from config import STREAM\n" + LEARNER.format("STREAM"))
    with pytest.raises(ValueError, match=r"cannot be sent.*generator.*file\.py:function"):
        knowwhen.scorecard(mine.train)
    late = module("late", "import config\n" + LEARNER.format("config.STREAM"))
    assert "config.STREAM could not be sent" in quick_score(late.train)


def test_a_pickle_is_the_same_in_the_next_process(module):
    module("mine", "class Policy:\n    pass\n" + LEARNER.format("Policy"))
    code = "import mine, knowwhen.interop.runs.sent_code as c\n"
    code += "print(c.code_of(mine.train).identity)"
    first, second = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(2))
    assert first == second


def install(folder, source):
    """As `pip install --target` leaves it."""
    for name in "library", "library-1.dist-info":
        Path(folder, name).mkdir(parents=True, exist_ok=True)
    Path(folder, "library/__init__.py").write_text(source)
    Path(folder, "library-1.dist-info/RECORD").write_text("library/__init__.py,,\n")


@pytest.mark.lengthy
def test_a_library_installed_in_a_target_folder_is_sent_by_name(module, monkeypatch):
    install("target", "STREAM = (n for n in [])\ndef switches(): return bool(STREAM)\n")
    monkeypatch.syspath_prepend("target")
    mine = module("mine", "from library import switches\n" + LEARNER.format("switches()"))
    assert quick_score(mine.train) == 1


def edit_kept_run(old, new):
    [path] = Path("runs").iterdir()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


CHANGES = {
    "nothing": lambda: (Path("unrelated.py").touch(), Path("report.json").touch()),
    "code": lambda: Path("mine.py").write_text("import helper\n" + LEARNER.format(True)),
    "helper": lambda: Path("helper.py").write_text("RATE = 2"),
    "settings": lambda: Path("rates.yaml").write_text("2"),
    "library": lambda: Path("library-2.dist-info").mkdir(),
    "damage": lambda: edit_kept_run('"score": 0', '"score": 1'),
    "cut short": lambda: edit_kept_run("}", ""),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_run_is_kept_only_while_the_users_files_are_the_same(module, change):
    Path("helper.py").write_text("RATE = 1")
    Path("rates.yaml").write_text("1")
    Path("mine.py").write_text("import helper\n" + LEARNER.format(False))
    code = code_of("mine.py:train")
    RunStore(Path("runs")).write(code, TRIAL, outcome := outcome_of(code))
    assert outcome.error is None
    CHANGES[change]()
    kept = RunStore(Path("runs")).read(code_of("mine.py:train"), TRIAL)
    assert (kept and kept.result) == (outcome.result if change == "nothing" else None)


@pytest.mark.lengthy
def test_only_a_call_with_errors_is_resumed_and_old_runs_are_left(module, monkeypatch, capsys):
    test = "seed / int(os.environ['DIVISOR']) if seed else print(file=open('log', 'a'))"
    Path("mine.py").write_text(f"import os\ndef train(_, n, seed):\n {test}\n return lambda _: 0")
    Path("runs").mkdir()
    (old := Path("runs", "0" * 32 + ".json")).write_text(json.dumps({"format": 2}))
    seen = []
    for divisor in "0", "1", "1":
        monkeypatch.setenv("DIVISOR", divisor)
        card = knowwhen.scorecard("mine.py:train", **SETTINGS | {"seeds": 2}, out=".", jobs=1)
        was_resumed = "Kept 1 run of" in capsys.readouterr().err
        seen.append((len(card.errors), was_resumed, len(Path("log").read_text())))
    assert seen == [(1, False, 1), (0, True, 1), (0, False, 2)]
    assert list(Path("runs").iterdir()) == [old]


@pytest.mark.lengthy
def test_an_edit_during_the_call_is_not_mixed_in_and_stale_bytecode_is_never_run(module):
    Path("helper.py").write_text("SWITCH = 0")
    Path("mine.py").write_text("import helper\n" + LEARNER.format("helper.SWITCH"))
    subprocess.run([sys.executable, "-m", "py_compile", "helper.py"], check=True)
    written, code = os.stat("helper.py"), code_of("mine.py:train")
    Path("mine.py").write_text("this is no Python")
    with Runner(60) as runner:
        assert runner.run([Request(code, TRIAL)], int)[0].result["score"] == pytest.approx(0)
        Path("helper.py").write_text("SWITCH = 1")
        assert "helper.py changed after" in runner.run([Request(code, TRIAL)], int)[0].error
    os.utime("helper.py", ns=(written.st_atime_ns, written.st_mtime_ns))
    assert outcome_of(code).result["score"] == pytest.approx(1)


POOL = """
import functools, multiprocessing
context = multiprocessing.get_context({!r})
QUEUE, FACTOR = context.Queue(), 1

def set_up(offset):
    global OFFSET
    OFFSET = offset

def scaled(number):
    return FACTOR * number + OFFSET

@functools.cache
def total():
    with context.Pool(1, set_up, [10]) as pool:
        return sum(pool.map(scaled, [1, 2]))

FACTOR = 2
AT_LOAD = total.__wrapped__()

def strategy(obs):
    return int(obs.argmin()) if total() == AT_LOAD == 26 else 0

def train(make_env, steps, seed):
    return strategy
"""


@pytest.mark.lengthy
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_file_may_start_a_pool(module, method):
    Path("my pool.py").write_text(POOL.format(method))
    assert quick_score("my pool.py:train") == 1
    Path("my pool.py").rename("pool.py")
    line = "-m knowwhen.scripts.cli evaluate MontyHall-v0 --agent pool.py:strategy --episodes 300"
    printed = subprocess.check_output([sys.executable, *line.split(), "--json"], timeout=60)
    assert json.loads(printed)["value"] > 0.5


@pytest.mark.lengthy
@pytest.mark.parametrize("home", ["mine", "__main__"])
def test_a_function_from_python_may_start_a_pool(module, monkeypatch, home):
    source = POOL.format("spawn").replace("total.__wrapped__()", "39").replace("26", "39")
    source = source.replace("context.Queue()", "0").replace("[1, 2]", "[1, 2, 0]")
    if home == "mine":
        mine = module("mine", source)
    else:
        monkeypatch.setitem(sys.modules, home, mine := type(sys)(home))
        exec(source, vars(mine))
    mine.FACTOR = 3
    assert quick_score(mine.train) == 1


@pytest.mark.lengthy
def test_a_process_that_cannot_be_read_does_not_abort_a_run(module, monkeypatch):
    def refuse(process):
        raise SystemError("proc_environ returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", refuse)
    assert quick_score(module("mine", LEARNER.format(True)).train) == 1


def test_a_run_prints_through_streams_of_its_own(module, monkeypatch):
    """Those of a Windows console fail once their descriptor is redirected, as a closed one does."""
    Path("mine.py").write_text("import sys\nprint('✓')\nprint(file=sys.stderr)" + LEARNER.format(1))
    with open(os.devnull, "w") as console, monkeypatch.context() as patch:
        console.close()
        patch.setattr(sys, "stdout", console)
        patch.setattr(sys, "stderr", console)
        assert quick_score("mine.py:train") == 1


STARTS_OTHERS = """
import os, subprocess, sys, time
sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
others = [subprocess.Popen(sleeper, start_new_session=detached) for detached in (False, True)]
with open("started", "w") as file:
    print(os.getpid(), *(other.pid for other in others), file=file)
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


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("send", "number"),
    [("kill", "SIGKILL"), ("killpg", "SIGKILL"), ("killpg", "SIGHUP"), ("killpg", "SIGINT")],
)
def test_nothing_outlives_a_killed_caller(module, send, number):
    leaves_its_copy = f"__import__('os').chdir({os.getcwd()!r})"  # So that "started" is seen here.
    holds_the_interpreters_lock = "10**10**10"
    Path("mine.py").write_text(leaves_its_copy + STARTS_OTHERS + holds_the_interpreters_lock)
    (temporary := Path("temporary").absolute()).mkdir()
    code = (  # A test runner in the background may have left these signals ignored.
        "from signal import *; signal(SIGINT, default_int_handler); signal(SIGHUP, SIG_DFL)\n"
        "from knowwhen.scripts.cli import main; main()"
    )
    program = [sys.executable, "-c", code, "grade", "MontyHall-v0", "mine.py", "--jobs", "4"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with psutil.Popen(program, env=environment, start_new_session=True) as caller:
        while (
            not (os.path.exists("started") and Path("started").read_text())
            and caller.poll() is None
        ):
            time.sleep(0.05)
        started = caller.children(recursive=True)
        workers = [
            child for child in caller.children() if "popen_loky" in " ".join(child.cmdline())
        ]
        assert list(temporary.iterdir())
        getattr(os, send)(caller.pid, getattr(signal, number))
    assert len(workers) == 1
    assert not still_running([process.pid for process in started])
    assert not list(temporary.iterdir())


@pytest.mark.lengthy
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
