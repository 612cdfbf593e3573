"""What holds only in a fresh interpreter: imports, caches, workers and signals."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def python(*arguments, cwd, **environment):
    command = [sys.executable, *arguments]
    options = {"env": os.environ | environment, "capture_output": True, "text": True}
    return subprocess.run(command, cwd=cwd, timeout=200, **options)


def test_importing_and_asking_for_help_load_nothing_heavy(tmp_path):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "from knowwhen.scripts.cli import main; main()"
    )
    ran = python("-c", code, "--help", cwd=tmp_path)
    loaded = set(ran.stderr.split())
    assert (ran.returncode, "evaluate" in ran.stdout, "knowwhen" in loaded) == (0, True, True)
    assert not loaded & {"numba", "torch", "matplotlib", "scipy", "openai"}


def test_a_bare_import_is_refused_with_the_right_spelling():
    assert "'knowwhen.envs'" in python("-c", "import envs.monty_hall.rules", cwd=ROOT).stderr


@pytest.mark.parametrize("script", ["list", "compare"])
def test_a_script_runs_on_its_own(script):
    arguments = {"list": [], "compare": ["MontyHall-v0", "--agent", "keep"]}[script]
    ran = python(f"scripts/{script}.py", *arguments, "--json", cwd=ROOT)
    assert json.loads(ran.stdout)[0]["env"] == "MontyHall-v0"


@pytest.mark.lengthy
def test_the_cache_is_hit_never_stale_and_optional(tmp_path):
    package = tmp_path / "knowwhen"
    for folder in "core", "envs", "agents":
        shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("__py*"))
    for file in ROOT.glob("*.py"):
        shutil.copy(file, package)
    code = "import gymnasium as g; print(g.make('knowwhen:HighCard-v0').reset()[0][1])"

    def run(**environment):
        settings = {"NUMBA_DEBUG_CACHE": "1", "NUMBA_CACHE_DIR": ""} | environment
        return python("-c", code, cwd=tmp_path, **settings).stdout

    assert "data saved" in run()
    assert "data loaded" in run()
    for pattern, length in ("*.nbi", 0), ("*.nbc", 99):
        [damaged] = package.rglob(pattern)
        damaged.write_bytes(damaged.read_bytes()[:length])
        assert "data saved" in run()
    assert "data loaded" in run()
    rules = package / "envs/high_card/rules.py"
    rules.write_text(rules.read_text().replace("= state[OWN_RANK] != UNKNOWN", "= 7"))
    assert run().endswith("7.0\n")

    # Files where the cache folders would go, since root can write to a read-only folder.
    shutil.rmtree(package / "core/engine/__pycache__", ignore_errors=True)
    (package / "core/engine/__pycache__").touch()
    nowhere = str(rules)
    assert run(HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR=nowhere) == "7.0\n"


LINKED = """
import sys, sysconfig
usual = sysconfig.get_path
sysconfig.get_path = lambda name: sys.argv[1] if name == "stdlib" else usual(name)
import json, knowwhen.core.libraries as libraries
files = json.__file__, sys.argv[1] + "/os.py", "mine.py"
print(*map(libraries.is_users_file, files))
"""


def test_a_standard_library_behind_a_link_is_not_users_code(tmp_path):
    (tmp_path / "opt").symlink_to(Path(os.__file__).parent)
    ran = python("-c", LINKED, tmp_path / "opt", cwd=tmp_path)
    assert ran.stdout == "False False True\n", ran.stderr


def test_a_file_is_loaded_where_there_is_no_console(tmp_path):
    (tmp_path / "mine.py").write_text("print('hello')\ndef keep(obs): return 0")
    code = (
        "import io, os, sys, knowwhen; os.close(1); sys.__stdout__ = None\n"
        "sys.stdout = io.StringIO()\n"
        "from knowwhen.interop.policies.named import NamedPolicy\n"
        "print(NamedPolicy.named('mine.py:keep').policy(None), file=sys.stderr)"
    )
    assert python("-c", code, cwd=tmp_path).stderr == "hello\n0\n"


WORKERS = """
import gymnasium as gym, knowwhen, numpy as np
from stable_baselines3.common.vec_env import SubprocVecEnv

def make():
    return gym.make("knowwhen:HighCard-v0")

if __name__ == "__main__":
    knowwhen.evaluate("switch", "MontyHall-v0", episodes=10**7)
    for method in "fork", "spawn":
        envs = gym.vector.AsyncVectorEnv([make], context=method)
        envs.reset(seed=0)
        print(envs.step([0])[-1]["position"][0])
        envs.close()
        envs = SubprocVecEnv([make], start_method=method)
        envs.reset()
        print(envs.step([0])[-1][0]["position"], knowwhen.evaluate("skip", envs).exact)
        envs.close()
"""


@pytest.mark.lengthy
def test_forked_and_spawned_workers_work_after_a_threaded_simulation(tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    ran = python("workers.py", cwd=tmp_path)
    assert ran.stdout == "2\n2 True\n" * 2, ran.stderr


def test_ctrl_c_stops_an_endless_simulation():
    code = (
        "import knowwhen, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "for episodes in 1, 10**15:\n"
        "    print(knowwhen.evaluate('switch', 'MontyHall-v0', episodes=episodes), flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


UNCOMPILED = """
import gymnasium as gym, knowwhen
from games import FINITE
from test_released import saved, trajectory_hash

for env_id, options in FINITE:
    assert trajectory_hash(env_id, options) == saved("trajectories.json")[f"{env_id} {options}"]
"""
BOTH_WAYS = """
import gymnasium as gym, knowwhen

print(gym.make("MontyHall-v0").reset(seed=0))
bar = gym.make("BarBrawl-v0", patrons=2)
for name, env in ("switch", "MontyHall-v0"), ("memorization", bar), ("optimal", "FrozenLake-v1"):
    print(knowwhen.evaluate(name, env, episodes=30, seed=0))
for env in "MontyHall-v0", "HouseSelling-v0":
    agent = knowwhen.train("q-learning", env, steps=300, seed=0, record=False)
    print(knowwhen.evaluate(agent, env))
"""


@pytest.mark.lengthy
def test_everything_runs_alike_with_compiling_switched_off(capsys):
    code = UNCOMPILED + BOTH_WAYS
    ran = python(
        "-W", "error::RuntimeWarning", "-c", code, cwd=ROOT / "tests", NUMBA_DISABLE_JIT="1"
    )
    exec(BOTH_WAYS, {})
    assert ran.stdout == capsys.readouterr().out, ran.stderr
