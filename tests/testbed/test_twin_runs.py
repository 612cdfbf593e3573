"""Twin runs, and the controls that keep a sound method from being blamed."""

import itertools

import numpy as np
import pytest
import torch  # noqa: F401  (A run in a process of its own would import it beforehand.)
from diagnosing import NO_CRITIC, SCRIPT, SUBJECTS, TRUNCATION, causes, edited

from knowwhen.testbed.diagnosis.fingerprints import Fingerprints
from knowwhen.testbed.diagnosis.learner_run import RunSettings
from knowwhen.testbed.diagnosis.probe_run import ProbeRun
from knowwhen.testbed.diagnosis.probes import basics
from knowwhen.testbed.diagnosis.script import Script
from knowwhen.testbed.diagnosis.spaces import Spaces
from knowwhen.testbed.diagnosis.twin_env import NO_SCENARIO, TWIN_PROBE, Change, TwinEnvs

ARGS = ["{steps}", "{seed}", "{gamma}"]
TORCH_ACTOR_CRITIC = """
import gymnasium as gym, torch

ROLLOUT = 13
env = gym.make("CartPole-v1")
net = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3))
optimizer = torch.optim.Adam(net.parameters(), 0.01)
obs = env.reset()[0]
while True:
    rows = []
    for _ in range(ROLLOUT):
        with torch.no_grad():
            action = int(net(torch.tensor(obs))[:2].softmax(0).multinomial(1))
        following, reward, terminated, truncated, _ = env.step(action)
        rows.append((obs.tolist(), action, reward, following.tolist(), not terminated))
        obs = env.reset()[0] if terminated or truncated else following
    seen, actions, rewards, reached, goes_on = map(torch.tensor, zip(*rows))
    outputs = net(seen)
    later = net(reached)[:, 2].detach() * goes_on
    errors = rewards + 0.9 * later - outputs[:, 2]
    logs = outputs[:, :2].log_softmax(1)[range(ROLLOUT), actions]
    optimizer.zero_grad()
    (errors**2 - logs * errors.detach()).mean().backward()
    optimizer.step()
"""


def data_of(change, seed, actions_seed):
    """The observation, reward and flags of each step of the twin env, under random actions."""
    spaces = Spaces.own(TWIN_PROBE, "discrete", "discrete")
    env = TwinEnvs(spaces, seed, change, NO_SCENARIO, Fingerprints(1, (), ())).single()
    rows, actions = [], np.random.default_rng(actions_seed).integers(2, size=300)
    env.reset(seed=actions_seed)
    for action in actions:
        rows.append(env.step(action)[:4])
        if any(rows[-1][2:]):
            env.reset()
    return np.array(rows, float)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("datum", "columns", "is_changed"),
    [
        ("terminal observation", [0], lambda rows: rows[:, 2] == 1),
        ("truncated observation", [0], lambda rows: rows[:, 3] == 1),
        ("truncated flag", [2, 3], lambda rows: rows[:, 3] == 1),
        ("last reward", [1], lambda rows: rows[:, 2] == 1),
        ("large reward", [1], lambda rows: abs(rows[:, 1]) == 1),
        ("small reward", [1], lambda rows: abs(rows[:, 1]) < 1),
    ],
)
def test_a_twin_differs_in_its_datum_alone_whatever_the_actions(datum, columns, is_changed, seed):
    base, twin = data_of(Change(), seed, 1), data_of(Change(datum), seed, 2)
    expected = np.zeros(base.shape, bool)
    expected[np.ix_(is_changed(base), columns)] = True
    assert expected.any()
    assert ((base != twin) == expected).all()


def test_a_twins_finding_is_shown_before_any_probe_and_settles_its_own(diagnosed, capsys):
    report = diagnosed(TRUNCATION, only=["truncation"], progress=True)
    assert capsys.readouterr().err.startswith("Found truncation: In the second of two runs")
    assert "values stayed exactly the same" in report.findings[0].evidence
    assert [probe.name for probe in report.probes] == ["twin-runs", "choice", "credit"]


@pytest.mark.parametrize("shown", [{}, NO_CRITIC], ids=["values", "actions"])
def test_a_rollouts_last_step_that_is_left_out_is_found(diagnosed, shown):
    report = diagnosed({"in rollout:": "in rollout[:-1]:"} | shown, only=["credit"])
    assert causes(report) == ["credit"]
    assert "the reward at the last step of a rollout" in report.findings[0].evidence


@pytest.mark.lengthy
@pytest.mark.parametrize("args", [{}, {"args": ARGS}], ids=["function", "script"])
def test_an_advantage_left_at_zero_on_the_last_step_is_found(diagnosed, args):
    edits = {"reversed(range(HORIZON))": "reversed(range(HORIZON - 1))"}
    assert causes(diagnosed(edits, SUBJECTS / "ppo_numpy.py", **args)) == ["credit"]


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({}, None),
        ({"    logs =": "    errors = errors * (torch.arange(13) < 12)\n    logs ="}, "once in 13"),
        (
            {"    errors =": "    later[-1] = 0\n    errors ="},
            "the observation after the last step",
        ),
    ],
    ids=["sound", "last step left out", "no bootstrap"],
)
def test_a_torch_scripts_rollouts_are_tested_by_its_weights_alone(diagnosed, edits, words):
    report = diagnosed(edits, TORCH_ACTOR_CRITIC, only=["credit"])
    assert causes(report) == (["credit"] if words else [])
    assert all(words in finding.evidence for finding in report.findings)
    assert not [probe.name for probe in report.probes if probe.name.startswith("rollout")]


@pytest.mark.lengthy
def test_a_script_that_replaces_all_rewards_is_told_so_without_a_probe(diagnosed):
    report = diagnosed({"action, reward, following": "action, 1.0, following"}, TORCH_ACTOR_CRITIC)
    assert causes(report) == ["rewards or no-learning"]
    assert [probe.name for probe in report.probes] == ["twin-runs"]


def test_a_run_in_which_the_optimizer_never_steps_decides_nothing(tmp_path):
    (path := tmp_path / "mine.py").write_text(edited(TORCH_ACTOR_CRITIC, {"optimizer.step()": "0"}))
    settings = RunSettings("discrete", "box", False, has_optimizer=True)
    readings = ProbeRun(settings, 200, 0, basics.choice(2)).do(Script(path, []))["readings"]
    assert readings["choices"][:2] == ("unclear", "its optimizer never took a step")


def test_a_choice_is_not_blamed_on_its_lure_if_its_control_fails_too(diagnosed):
    # Both get the probe of backups wrong, but the second cannot rank 0.75 against 0.19 at all.
    worst_ahead = {"later = max(": "later = min("} | NO_CRITIC
    assert causes(diagnosed(worst_ahead, only=["backup"])) == ["backup"]
    confused = {"target = reward": "target = (1 - reward if 0.1 < reward < 0.9 else reward)"}
    report = diagnosed(worst_ahead | confused, only=["backup"])
    assert (report.findings, "its control" in report.not_checked["backup"]) == ([], True)


def test_a_learner_that_does_not_repeat_itself_gets_the_probes_alone(diagnosed, monkeypatch):
    monkeypatch.setattr(np, "seeds_of_its_own", itertools.count(), raising=False)
    edits = {"default_rng(seed)": "default_rng(next(np.seeds_of_its_own))"}
    report = diagnosed(edits | TRUNCATION, only=["truncation"])
    assert causes(report) == ["truncation"]
    assert "Just before a time limit" in report.findings[0].evidence
    assert "twin runs could not be used" in report.notes[0]


@pytest.mark.lengthy
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("file", ["reinforce.py", "cross_entropy.py"])
def test_a_method_that_cannot_pass_the_probes_is_not_blamed(diagnosed, file, seed):
    report = diagnosed({}, SUBJECTS / file, args=ARGS, seed=seed)
    assert (report.verdict, report.covered) == ("pass", ["no-learning", "sign"])
    assert "whole episodes" in report.not_checked["credit"]
    assert "whole episodes" in report.not_checked["truncation"]


@pytest.mark.lengthy
def test_such_a_method_is_still_told_of_a_wrong_sign(diagnosed):
    edits = {"returns[:, None] *": "-returns[:, None] *"}
    assert causes(diagnosed(edits, SUBJECTS / "reinforce.py")) == ["sign"]


@pytest.mark.lengthy
def test_a_running_mean_of_observations_is_a_lead_that_the_probe_clears(diagnosed):
    report = diagnosed({}, SUBJECTS / "normalising.py", args=ARGS, only=["termination"])
    assert (report.verdict, report.covered) == ("pass", ["termination"])
    assert [probe.name for probe in report.probes][:2] == ["choice", "termination"]


AFTER_EACH_EPISODE = {"len(rollout) == ROLLOUT": "terminated or truncated"}
MONTE_CARLO = AFTER_EACH_EPISODE | {
    "    for step in rollout:": "    target = 0\n    for step in reversed(rollout):",
    "(not terminated) * later": "target",
    "0.3, 0.2": "0.3, 0.05",
}


def test_only_a_learner_that_bootstraps_is_told_to_at_a_time_limit(diagnosed):
    report = diagnosed(MONTE_CARLO, only=["truncation", "sign"])
    assert (report.verdict, "whole episodes" in report.not_checked["truncation"]) == ("pass", True)
    assert causes(diagnosed(AFTER_EACH_EPISODE | TRUNCATION, only=["truncation"])) == ["truncation"]


def test_a_greedy_learner_is_not_excused_by_the_control_that_it_fails(diagnosed):
    greedy = MONTE_CARLO | {"if explores and": "if False and"}
    assert causes(diagnosed(greedy, only=["exploration"])) == ["exploration"]


def test_advice_fits_the_learner(diagnosed):
    [table] = diagnosed({"(not terminated) * ": ""}, only=["termination"]).findings[:1]
    assert table.kind == "termination"
    assert not any(word in str(table) for word in ("GAE", "trace", "advantage", "optimizer"))
    myopic = MONTE_CARLO | {"(not terminated) * later": "0"}
    [monte_carlo] = diagnosed(myopic, only=["credit"]).findings[:1]
    assert monte_carlo.kind == "credit"
    assert not any(word in str(monte_carlo) for word in ("bootstrap", "next observation"))


def test_a_table_in_a_script_is_told_where_ignoring_terminated_is_harmless(diagnosed):
    [finding] = diagnosed({"(not terminated)": "1"}, SCRIPT, only=["termination"]).findings[:1]
    assert (finding.kind, "starts at 0" in finding.advice) == ("termination", True)


TORCH_REINFORCE = """
import gymnasium as gym, torch

env, net = gym.make("CartPole-v1"), torch.nn.Linear(4, 2)
optimizer = torch.optim.Adam(net.parameters(), 0.03)
while True:
    loss = 0
    for _ in range(EPISODES):
        obs, logs, returns, ended = env.reset()[0], [], torch.zeros(0), False
        while not ended:
            chances = net(torch.tensor(obs)).softmax(0)
            action = int(chances.multinomial(1))
            obs, reward, terminated, truncated, _ = env.step(action)
            logs.append(chances[action].log())
            returns = torch.cat([returns, torch.zeros(1)]) + reward
            ended = terminated or truncated
        loss = loss - (torch.stack(logs) * (returns - returns.mean())).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""


@pytest.mark.lengthy
@pytest.mark.parametrize(("episodes", "verdict"), [(1, "pass"), (8, "inconclusive")])
def test_returns_that_are_centred_in_each_episode_are_not_blamed(diagnosed, episodes, verdict):
    report = diagnosed({"EPISODES": str(episodes)}, TORCH_REINFORCE)
    assert (report.verdict, report.findings) == (verdict, [])
    assert "failed a control" in report.not_checked["credit"]


def test_a_run_that_fails_in_a_control_is_reported_and_is_no_pass(diagnosed):
    # Of the probes that it gets, only the control for comparing rewards pays 0.5.
    crashes = {"        rollout.append(": "        assert reward != 0.5\n        rollout.append("}
    report = diagnosed(MONTE_CARLO | crashes, only=["truncation", "sign"])
    assert report.verdict == "inconclusive"
    [error] = report.errors
    assert error.startswith("In the probe comparisons: AssertionError")
