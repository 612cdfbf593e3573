import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import knowwhen
from knowwhen.interop.runs.budget import Budget, OverBudgetError
from knowwhen.testbed.scorecard.card import TaskScore
from knowwhen.testbed.scorecard.tasks import TASKS, scale_of

pytestmark = pytest.mark.slow
EXAMPLE = f"{Path(__file__).parents[2]}/docs/actor_critic.py:train"
ALGORITHMS = """
import os, time

def door_one(make_env, steps, seed):
    with open(__file__ + ".log", "a") as log:
        print(seed, file=log)
    while seed == 2 and os.path.exists(__file__ + ".wait"):
        time.sleep(0.1)
    return lambda obs: 0

def unlucky(make_env, steps, seed):
    if seed == 0:
        raise RuntimeError("<b>oops</b>")
    if seed == 1:
        os._exit(9)
    while seed == 2:
        make_env(num_envs=5000).step([0] * 5000)
    return lambda obs: obs.argmin()

def stuck(make_env, steps, seed):
    time.sleep(1000)
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(ALGORITHMS)
    return tmp_path / "mine.py"


def scores(folder):
    tasks = json.loads((folder / "report.json").read_text())["algorithms"][0]["tasks"]
    return {name: [run["score"] for run in task["runs"]] for name, task in tasks.items()}


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_each_task_has_room_between_baseline_and_optimum(task):
    baseline, optimum = scale_of(task.game, task.baseline)
    assert optimum - baseline > 0.1


def test_the_overall_score_clips_each_run_and_counts_a_failure_as_0():
    runs = [{"score": score, "error": None} for score in (-3, 0.5, 2)]
    assert TaskScore([*runs, {"score": None, "error": "crashed"}]).credit == (0 + 0.5 + 1 + 0) / 4


def test_every_env_draws_on_one_budget_and_resets_are_free():
    budget = Budget(TASKS[0], 100, seed=0)
    envs, env = budget.make_env(num_envs=10), budget.make_env()
    for _ in range(15):
        envs.step(np.zeros(10, int))
    env.step(0)
    assert budget.used == 101
    envs.reset()
    with pytest.raises(OverBudgetError, match="budget of 100"):
        envs.step(np.zeros(10, int))


@pytest.mark.lengthy
def test_the_example_and_a_baseline_stand_side_by_side(command, mine, tmp_path):
    line = f"scorecard --algo {EXAMPLE} --algo {mine}:door_one --task switch --task long-shot"
    ran = command(f"{line} --memoryless --seeds 1 --min-score 0.9 --out . --json")
    assert [entry["score"] for entry in json.loads(ran.out)["algorithms"]] == pytest.approx([1, 0])
    assert (ran.status, ran.err.count("below the minimum")) == (1, 1)
    page = (tmp_path / "report.html").read_text()
    assert "keeps door 1, should switch to door 3" in page
    assert "MontyHall-v0 (prize_odds=0.5, 0.3, 0.2)" in page
    bars = re.findall(r'<rect x="(.*?)%" width="(.*?)%"', page)
    assert [(float(x), float(width)) for x, width in bars] == [(0, 100), (0, 0)] * 2
    assert command(f"{line} --memoryless --seeds 1 --min-score 0 --out .").status == 0


@pytest.mark.lengthy
def test_a_failed_run_is_reported_and_the_others_go_on(mine, tmp_path):
    named = {"<script>$x^$": f"{mine}:unlucky"}
    card = knowwhen.scorecard(named, seeds=4, tasks=["switch"], memoryless=True, out=tmp_path)
    assert scores(tmp_path) == {"switch": [None, None, None, pytest.approx(1)]}
    causes = ["oops</b> (mine.py, line", "died with status 9", "over the budget"]
    assert all(cause in error for cause, error in zip(causes, card.errors, strict=True))
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;$x^$" in page
    assert not any(text in page for text in ("<script>", "<b>", "http"))
    [error] = knowwhen.scorecard(f"{mine}:stuck", seeds=1, tasks=["switch"], timeout=0.2).errors
    assert "timed out" in error


@pytest.mark.lengthy
def test_a_killed_run_goes_on_and_repeats_nothing(command, mine, tmp_path):
    line = f"scorecard --algo {mine}:door_one --task devil --memoryless --out ."
    log, hold = mine.with_suffix(".py.log"), mine.with_suffix(".py.wait")
    hold.touch()
    program = [sys.executable, "-m", "knowwhen.scripts.cli", *line.split()]
    with subprocess.Popen(program, cwd=tmp_path) as process:
        while len(list(tmp_path.glob("runs/*.json"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    log.unlink()
    hold.unlink()
    resumed = command(line)
    assert (resumed.status, "Kept 2 runs" in resumed.err) == (0, True)
    assert not (tmp_path / "runs").exists()
    assert set(log.read_text().split()) == {"2"}
    assert scores(tmp_path) == {"devil": pytest.approx([1, 1, 1])}

    log.unlink()
    mine.write_text(ALGORITHMS.replace("obs: 0", "obs: obs.argmin()"))
    command(line)
    assert scores(tmp_path) == {"devil": pytest.approx([-1, -1, -1])}


WITH_SB3 = """
from gymnasium.wrappers import TransformReward
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

class Newest(PPO):
    '''Takes the first card that it sees above a threshold, so that its value is known.'''

    def predict(self, obs, state=None, episode_start=None, deterministic=True):
        assert obs.shape == (1, 2 * self.size)
        stats = self.get_vec_normalize_env().obs_rms
        newest = obs[0, self.size :] * (stats.var + 1e-8) ** 0.5 + stats.mean
        return (newest[None, -1] > 0.7).astype(int), None

def stacked(make_env, steps, seed):
    envs = make_vec_env(lambda: TransformReward(make_env(), lambda reward: 9 * reward), n_envs=2)
    model = Newest("MlpPolicy", VecFrameStack(VecNormalize(envs), 2), n_steps=32, n_epochs=1)
    model.size = envs.observation_space.shape[0]
    return model.learn(64)

def plain(make_env, steps, seed):
    return lambda obs: int(obs[-1] > 0.7)

def confused(make_env, steps, seed):
    return PPO("MlpPolicy", make_env(num_envs=4))
"""


@pytest.mark.lengthy
def test_a_model_is_graded_under_its_wrappers_and_on_the_games_own_rewards(mine):
    mine.write_text(WITH_SB3)
    names = "stacked", "plain", "confused"
    card = knowwhen.scorecard(
        {name: f"{mine}:{name}" for name in names}, seeds=1, tasks=["threshold"]
    )
    [error] = card.errors
    assert "make_vec_env(make_env, n_envs=n) (mine.py, line" in error
    stacked, plain = (card.results[name]["threshold"].runs[0]["result"] for name in names[:2])
    errors = [(result["high"] - result["low"]) / 4 for result in (stacked, plain)]
    assert abs(stacked["value"] - plain["value"]) < 4 * np.hypot(*errors)
    assert plain["low"] > 0.6  # Far from blind play, which earns 0.5.


def test_ray_address_local_starts_no_cluster(monkeypatch):
    import ray

    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(ValueError, match="would start a new Ray cluster"):
        knowwhen.scorecard("q-learning", backend="ray")


ON_RAY = """
import sys, psutil, ray, knowwhen
ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=10**8)
knowwhen.scorecard(sys.argv[1], seeds=2, tasks=["threshold"], quick=True, out=".", backend="ray")

def whose_child(make_env, steps, seed):
    raise RuntimeError(psutil.Process().parent().cmdline()[0])

[error] = knowwhen.scorecard(whose_child, seeds=1, tasks=["switch"], backend="ray", jobs=1).errors
assert "RuntimeError: ray::" in error, error
"""


@pytest.mark.lengthy
def test_ray_gives_the_same_scores(tmp_path):
    # On loopback alone. With a cluster configuration at home, Ray asks no cloud where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    private = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    environment = os.environ | private | {"HOME": str(tmp_path)}
    program = [sys.executable, "-c", ON_RAY, EXAMPLE]
    subprocess.run(program, cwd=tmp_path, env=environment, check=True, timeout=200)
    knowwhen.scorecard(EXAMPLE, seeds=2, tasks=["threshold"], quick=True, out=tmp_path / "local")
    assert scores(tmp_path) == scores(tmp_path / "local")
    assert len(set(scores(tmp_path)["threshold"]) - {None}) == 2
