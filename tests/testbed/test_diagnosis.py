"""`diagnose`, on a quick tabular learner into which one fault at a time is planted."""

import json
import os
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.figure import Figure
from stable_baselines3 import A2C, DQN, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import knowwhen
from knowwhen.interop.runs.job import Outcome
from knowwhen.testbed.diagnosis.experience import rollout_length
from knowwhen.testbed.diagnosis.findings import ADVICE
from knowwhen.testbed.diagnosis.probe_env import Clock, ProbeEnvs
from knowwhen.testbed.diagnosis.probe_results import Case, Run, Status
from knowwhen.testbed.diagnosis.probe_run import Settings, Trial
from knowwhen.testbed.diagnosis.probes import backups, basics, endings, policies

ROOT = Path(__file__).parents[2]
BUGGY = (ROOT / "docs/buggy_learner.py").read_text()
HEALTHY = BUGGY.replace("(not done)", "(not terminated)")
PROBES = [
    *(basics.choice(), basics.steps(), basics.fractions(), basics.large_rewards()),
    *(backups.backup(), backups.discount(0.75), backups.masks(), policies.action_scale()),
    *(endings.termination(), endings.truncation(), endings.autoreset(), policies.memory(True)),
]


class InThisProcess:
    """Stands in for the isolation, which has its own tests."""

    cores = 1

    def submit(self, job, workers):
        with job.code.importable():
            (future := Future()).set_result(Outcome(job.work.do(job.code.load())))
        return future

    def close(self):
        pass


@pytest.fixture
def diagnosed(tmp_path, monkeypatch):
    monkeypatch.setattr("knowwhen.interop.runs.runner.backend_named", lambda _: InThisProcess())

    def diagnose(edits, **settings):
        source = HEALTHY
        for healthy, faulty in edits.items():
            assert healthy in source
            source = source.replace(healthy, faulty)
        (tmp_path / "mine.py").write_text(source)
        return knowwhen.diagnose(f"{tmp_path}/mine.py:train", **settings)

    return diagnose


def test_a_healthy_learner_passes_and_is_told_what_was_not_checked(diagnosed):
    report = diagnosed({})
    assert (report.verdict, report.passed, report.findings) == ("pass", True, [])
    assert list(report.not_checked) == ["autoreset", "masks", "action-scale", "memory"]
    [line] = report.plot(Figure().subplots()).lines[1:]
    assert np.ptp(line.get_xdata()) > 2 * 0.45  # Or one value for all would pass.
    assert np.allclose(*line.get_data(), atol=0.45)  # Before a choice it values its own slips.


TRUNCATION = {"(not terminated)": "(not done)"}
CLIPPING = {"target = reward": "target = min(max(reward, -1), 1)"}
FAULTS = {
    "termination": {"(not terminated) * ": ""},
    "backup": {"(next_obs).max()": "(next_obs).mean()"},
    "exploration": {"EPSILON, LEARNING_RATE = 0.2": "EPSILON, LEARNING_RATE = 0"},
    "sign": {"target = reward": "target = -reward"},
}


@pytest.mark.lengthy
@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_named_first(diagnosed, kind):
    report = diagnosed(FAULTS[kind])
    assert (report.verdict, report.findings[0].kind) == ("fault", kind)
    assert all(one.symptom_of == kind for one in report.findings[1:])


def test_a_learner_that_shows_no_critic_is_tested_by_its_choices(diagnosed):
    report = diagnosed(TRUNCATION | {"action_values": "_row"})
    assert [one.kind for one in report.findings] == ["truncation"]
    assert "value(obs)" in report.not_checked["critic"]
    with pytest.raises(ValueError, match="no values to draw"):
        report.plot()


@pytest.mark.lengthy
def test_a_meant_fault_can_be_ignored_and_hides_no_other(diagnosed):
    assert [one.kind for one in diagnosed(CLIPPING).findings] == ["rewards"]
    report = diagnosed(CLIPPING, ignore=["rewards"])
    assert (report.verdict, "ignored" in report.not_checked["rewards"]) == ("pass", True)
    report = diagnosed(CLIPPING | TRUNCATION, ignore=["rewards"])
    assert [one.kind for one in report.findings] == ["truncation"]


@pytest.mark.lengthy
def test_the_step_that_only_resets_is_named(command):
    source = (ROOT / "benchmarks/subjects/replay.py").read_text()
    Path("mine.py").write_text(source.replace("add(~resetting,", "add(np.ones(ENVS, bool),"))
    Path("network.py").write_text((ROOT / "benchmarks/subjects/network.py").read_text())
    ran = command("diagnose --algo mine.py:train --json")
    report = json.loads(ran.out)
    assert (ran.status, report["format"], report["findings"][0]["kind"]) == (1, 1, "autoreset")
    assert json.loads(Path("diagnosis/report.json").read_text()) == report
    page = Path("diagnosis/report.html").read_text("utf-8")
    assert ("True value" in page, "http" in page) == (True, False)
    written = {path: path.stat().st_mtime_ns for path in Path("diagnosis/runs").iterdir()}
    assert written
    assert json.loads(command("diagnose --algo mine.py:train --json").out) == report
    assert written == {path: os.stat(path).st_mtime_ns for path in Path("diagnosis/runs").iterdir()}


@pytest.mark.slow
def test_a_learner_that_crashes_is_inconclusive_and_its_text_stays_text(command):
    Path("mine.py").write_text("def train(make_env, steps, seed):\n    raise OSError('<i>')\n")
    ran = command("diagnose --algo mine.py:train")
    assert (ran.status, "OSError: <i> (mine.py, line 2)" in ran.out) == (3, True)
    page = Path("diagnosis/report.html").read_text("utf-8")
    assert ("OSError: &lt;i&gt;" in page, "<i>" in page) == (True, False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--algo ppo --ignore reward", "a kind to ignore must be one of"),
        ("--algo ppo --actions box", "actions must be one of"),
        ("--algo nonesuch", "an algorithm is a function"),
    ],
)
def test_bad_input_is_refused(command, flags, cause):
    ran = command(f"diagnose {flags}")
    assert (ran.status, cause in ran.err) == (2, True)


def case_with(*errors_by_budget):
    case = Case(backups.credit(), 4096)
    for steps, errors in zip((4096, 16_384, 65_536), errors_by_budget, strict=True):
        case.budget = steps
        for repeat, error in enumerate(errors):
            readings = {"last": [0, ""], "values": [error, ""]}
            case.runs.append(Run(steps, repeat, {"readings": readings}))
    return case


@pytest.mark.parametrize(
    ("errors", "status"),
    [
        (([-0.7], [-0.7], [-0.7, -0.7, -0.7]), Status.FAILED),
        (([-0.7], [-0.7], [-0.7]), Status.OPEN),  # One seed.
        (([-0.7], [-0.6], [-0.3, -0.3, -0.3]), Status.OPEN),  # Still learning.
        (([-0.3], [0.3], [-0.3, 0.3, -0.3]), Status.OPEN),  # Noise.
        (([-0.7], [-0.7], [-0.7, -0.7, 0.02]), Status.PASSED),
    ],
)
def test_only_a_settled_error_on_every_seed_is_a_fault(errors, status):
    assert case_with(*errors).status("values") is status


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.name)
@pytest.mark.parametrize("spaces", [("discrete", "box"), ("continuous", "discrete")])
@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_a_probe_is_a_sound_env(probe, spaces):
    envs = ProbeEnvs(probe, *spaces)
    # The checker forbids a time limit of one step, which two probes have on purpose.
    check_env(ProbeEnvs(replace(probe, cut_chance=0), *spaces).single(), skip_render_check=True)
    for mode in "NextStep", "SameStep", "Disabled":
        vector = envs.vector(3, autoreset_mode=mode)
        vector.reset(seed=0)
        assert vector.step(vector.action_space.sample())[0] in vector.observation_space


def test_a_probe_does_not_draw_in_step_with_a_learner_that_shares_its_seed():
    env, rng = ProbeEnvs(basics.choice(), "discrete", "discrete").single(), np.random.default_rng(0)
    starts = [env.reset(seed=None if at else 0)[0] for at in range(2500)]
    assert abs(np.corrcoef(starts, rng.random(2500))[0, 1]) < 4 / 2500**0.5


@pytest.mark.parametrize("length", [None, 5, 32, 128])
def test_a_rollout_shows_in_the_pauses_between_steps(length):
    rng, clock = np.random.default_rng(0), Clock()
    pauses = rng.uniform(1, 1.5, 1024) + 20 * (rng.random(1024) < 0.02)
    if length:
        pauses[length - 1 :: length] += 10
    clock.times = [0, *pauses.cumsum()]
    assert rollout_length([clock]) == length


@pytest.mark.parametrize(
    ("algorithm", "actions"), [(A2C, "discrete"), (DQN, "discrete"), (TD3, "continuous")]
)
def test_a_models_discount_and_critic_are_found(algorithm, actions):
    def train(make_env, steps, seed):
        envs = VecNormalize(make_vec_env(make_env, n_envs=2), norm_reward=False)
        model = algorithm("MlpPolicy", envs, gamma=0.9, policy_kwargs={"net_arch": [8]}, seed=seed)
        return model.learn(steps)

    result = Trial(basics.choice(), Settings(actions, "box", True), 64, 0).do(train)
    assert (result["traits"]["gamma"], result["traits"]["why_no_critic"]) == (0.9, None)
    assert len({row["value"] for row in result["situations"]}) == len(result["situations"]) > 1


def test_the_docs_pytest_example_fails_with_the_finding(diagnosed, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(BUGGY)
    page, names = (ROOT / "docs/guides/diagnosis.md").read_text(), {}
    exec(page.partition("```python test_learner.py")[2].partition("```")[0], names)
    with pytest.raises(AssertionError, match="`truncated` is stored as `done`"):
        names["test_the_learner_has_no_bug"]()


def test_the_kinds_are_as_documented():
    page = (ROOT / "docs/guides/diagnosis.md").read_text()
    assert all(f"| `{kind}` | " in page for kind in ADVICE)
