"""`diagnose`, on quick learners and scripts into which one fault at a time is planted."""

import json
import pickle
import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from diagnosing import NO_CRITIC, ROOT, SCRIPT, SUBJECTS, TRUNCATION, InThisProcess, causes, edited
from games import TAXI
from gymnasium.utils.env_checker import check_env
from matplotlib.figure import Figure
from stable_baselines3 import A2C, DQN, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import knowwhen
from knowwhen.testbed.diagnosis.advice import ADVICE
from knowwhen.testbed.diagnosis.causes import CAUSES
from knowwhen.testbed.diagnosis.learner_run import RunSettings
from knowwhen.testbed.diagnosis.probe import is_of_values
from knowwhen.testbed.diagnosis.probe_env import ProbeEnvs
from knowwhen.testbed.diagnosis.probe_results import FinishedRun, ProbeResults, Status
from knowwhen.testbed.diagnosis.probe_run import ProbeRun
from knowwhen.testbed.diagnosis.probes import backups, basics, endings, policies
from knowwhen.testbed.diagnosis.script import Script
from knowwhen.testbed.diagnosis.spaces import Spaces

PROBES = [
    *(basics.choice(4), basics.bandit(), basics.fractions(4), basics.exploration(4)),
    *(basics.large_rewards(), basics.small_rewards(), basics.shifted_rewards()),
    *(basics.centred_rewards(), endings.spillover()),
    *(basics.long_episodes(4), backups.forced_backup()),
    *(backups.credit(), backups.hindsight(), backups.chance(), backups.backup()),
    *(backups.discount(0.75), backups.masks(), backups.tightrope()),
    *(endings.first_step(4, ("observations",)), endings.last_step(), endings.termination()),
    *(endings.truncation(), endings.autoreset()),
    *(
        endings.rollout_end(32, True),
        endings.rollout_end(20, False),
        basics.comparisons(2),
        backups.look_alikes(),
    ),
    *(policies.action_scale(2), policies.memory(True), policies.forgetting()),
]
each_probe = pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.name)


def test_a_healthy_learner_passes_and_is_told_what_was_covered(diagnosed):
    report = diagnosed({})
    assert (report.verdict, report.passed, report.findings) == ("pass", True, [])
    assert list(report.not_checked) == ["autoreset", "action-scale", "memory"]
    assert sorted([*report.covered, *report.not_checked]) == sorted(ADVICE)
    assert report.probes[-1].name == "tightrope"
    [line] = report.plot(Figure().subplots()).lines[1:]
    assert np.ptp(line.get_xdata()) >= 2  # Or one value for all would pass.
    page = report.page()
    assert all(probe.asks.replace("'", "&#39;") in page for probe in report.probes)
    assert "The better action pays 0 and leads to" in page
    assert not re.search(r"\(&#39;|\bNone\b", page)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


TARGET, RESET = "target = reward", "            obs, info = env.reset()"
CLIPPING = {TARGET: "target = min(max(reward, -1), 1)"}
# A vector env that the learner builds itself, made to look like one env.
OWN_VECTOR_ENV = {
    "env, rng = make_env(),": "env, rng = OneOfMany(make_env),",
    "def train(": """import gymnasium as gym


class OneOfMany:
    def __init__(self, make_env):
        self.envs = gym.vector.SyncVectorEnv([make_env])

    def reset(self, seed):
        obs, info = self.envs.reset(seed=seed)
        return obs[0], {"action_mask": info["action_mask"][0]}

    def step(self, action):
        *arrays, info = self.envs.step([action])
        return *(one[0] for one in arrays), {"action_mask": info["action_mask"][0]}


def train(""",
}
AUTORESET = OWN_VECTOR_ENV | {RESET: "            pass"}
SKIPS_THE_RESET_STEP = OWN_VECTOR_ENV | {RESET: "            obs, *_, info = env.step(0)"}
DROPS_THE_REST = " or (ended and window.clear()):"
FAULTS = {
    "no-learning": {"RATE * (target": "0 * (target"},
    "sign": {TARGET: "target = -reward"},
    "observations": {RESET: "            _, info = env.reset()"},
    "rewards": CLIPPING,
    "alignment": {"compress(policy.row(next_obs)": "compress(policy.row(obs)"},
    "credit": {"gamma * (not terminated)": "0"},
    "backup": {"later = max(": "later = min("},
    "discount": {"gamma * (not": "gamma**2 * (not"},
    "termination": {"(not terminated) * ": ""},
    "truncation": TRUNCATION,
    "autoreset": AUTORESET,
    "exploration": {"if explores and": "if False and"},
    "masks": {"compress(policy.row(next_obs), mask)": "policy.row(next_obs)"},
    "critic": {"return self.row(obs)": "return np.maximum(self.row(obs), 0.5)"},
}
# These need a learner of another sort. Each has its healthy twin in the same test.
OTHER_FAULTS = {
    "action-scale": ("continuous.py", {"self.centre + self.radius * unit": "unit"}, "continuous"),
    "memory": ("with_memory.py", {"self.previous = current": "self.previous = None"}, "discrete"),
}


def test_every_kind_is_planted_and_documented():
    assert {*FAULTS, *OTHER_FAULTS} == {*ADVICE} == {one for c in CAUSES for one in c.kinds}
    page = (ROOT / "docs/guides/diagnosis.md").read_text()
    assert all(f"| `{kind}` | " in page for kind in ADVICE)


QUICK = "sign", "observations", "rewards", "discount", "termination", "truncation", "autoreset"


@pytest.mark.parametrize(
    "kind",
    [kind if kind in QUICK else pytest.param(kind, marks=pytest.mark.lengthy) for kind in FAULTS],
)
def test_a_fault_is_named_and_no_other(diagnosed, kind):
    report = diagnosed(FAULTS[kind])
    assert (report.verdict, causes(report)) == ("fault", [kind])
    assert kind not in report.covered


@pytest.mark.lengthy
@pytest.mark.parametrize("kind", OTHER_FAULTS)
def test_a_fault_of_actions_or_memory_is_named_and_its_twin_passes(diagnosed, kind):
    file, edits, actions = OTHER_FAULTS[kind]
    twin = diagnosed({}, SUBJECTS / file, actions=actions, only=[kind])
    assert (twin.verdict, twin.covered) == ("pass", [kind])
    assert causes(diagnosed(edits, SUBJECTS / file, actions=actions, only=[kind])) == [kind]


@pytest.mark.lengthy
def test_a_vector_env_of_the_learners_own_passes_if_its_reset_step_is_left_out(diagnosed):
    report = diagnosed(SKIPS_THE_RESET_STEP, only=["autoreset"])
    assert (report.verdict, report.covered) == ("pass", ["autoreset"])


@pytest.mark.lengthy
def test_returns_that_are_summed_forwards_are_found_from_choices_alone(diagnosed):
    trace = {
        "    for step in rollout:": "    trace = 0\n    for step in reversed(rollout):",
        "        policy.row(obs)[action] += RATE * (target - policy.row(obs)[action])": (
            "        trace = target - policy.row(obs)[action] + 0.7 * trace * (not terminated)\n"
            "        policy.row(obs)[action] += 0.05 * trace"
        ),
    }
    assert diagnosed(trace | NO_CRITIC, only=["credit"]).passed
    forwards = trace | {"    for step in rollout:": "    trace = 0\n    for step in rollout:"}
    [finding] = diagnosed(forwards | NO_CRITIC, only=["credit"]).findings
    assert (finding.kind, "summed forwards" in finding.evidence) == ("credit", True)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("edits", "kind"),
    [
        ({"(logp + rng.gumbel(size=logp.shape))": "logp"}, "exploration"),
        ({"= estimate_advantages(": "= estimate_advantages(-rewards.mean() + "}, "rewards"),
        ({"reversed(range(HORIZON))": "range(HORIZON)"}, "credit"),
    ],
    ids=["greedy", "centred", "forwards"],
)
def test_a_fault_that_ruins_ppo_on_cartpole_is_named(diagnosed, edits, kind):
    assert causes(diagnosed(edits, SUBJECTS / "ppo_numpy.py", only=[kind])) == [kind]


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("healthy", "faulty", "only", "named"),
    [
        ("[rows, next_actions]", ".mean(axis=1)", ["backup"], ["backup"]),
        ("), terminated)", "), terminated and not window)", ["termination"], ["termination"]),
        (" or (ended and window):", DROPS_THE_REST, ["rewards"], ["rewards or termination"]),
        ("% SYNC_EVERY == 0", "< 0", ["discount", "truncation"], ["credit"]),
        # This learner's fault is of another kind, which must not be taken for the one asked about.
        ("), terminated)", "), ended)", ["backup"], []),
    ],
    ids=["mean", "inner end", "lost end", "stale target", "truncation"],
)
def test_a_return_of_several_steps_hides_no_fault(diagnosed, healthy, faulty, only, named):
    assert causes(diagnosed({healthy: faulty}, SUBJECTS / "dqn_numpy.py", only=only)) == named


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("file", "edits", "named"),
    [
        ("on_policy.py", {"seen[step], actions": "seen[:], actions"}, "observations or alignment"),
        ("held_out.py", {"= rewards +": "= rewards.T.reshape(LENGTH, BATCH) +"}, "alignment"),
    ],
    ids=["overwritten observations", "transposed rewards"],
)
def test_steps_that_are_mixed_up_are_not_blamed_on_an_ending(diagnosed, file, edits, named):
    assert causes(diagnosed(edits, SUBJECTS / file, seed=1)) == [named]


@pytest.mark.parametrize("rate", [0.2, 1])
def test_optimism_explores_though_it_draws_nothing(diagnosed, rate):
    edits = {"[0.0, 0.0]": "[4.0, 4.0]", "16, 0.3, 0.2": f"1, 0, {rate}"}
    assert diagnosed(edits, only=["exploration"]).covered == ["exploration"]


@pytest.mark.lengthy
def test_a_script_that_shuffles_its_rewards_is_not_taken_for_a_slow_one(diagnosed):
    edits = {"= rewards + gamma": "= rng.permutation(rewards) + gamma"}
    report = diagnosed(edits, SUBJECTS / "actor_critic.py", args=["{steps}", "{seed}", "{gamma}"])
    assert (causes(report), report.probes[-1].name) == (["alignment or termination"], "spillover")


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("length", "stated", "shown"),
    [(*one, shown) for one in [(16, None), (5, None), (7, 7)] for shown in ({}, NO_CRITIC)]
    + [(128, None, {}), (256, None, {})],
)
def test_a_fault_at_the_edge_of_a_rollout_is_found(diagnosed, length, stated, shown):
    edits = {
        "= 16,": f"= {length},",
        "(not terminated)": "(not terminated and step is not rollout[-1])",
    }
    report = diagnosed(edits | shown, only=["credit"], rollout=stated)
    assert causes(report) == ["credit"]
    assert "last step of a rollout" in report.findings[0].evidence


def test_no_verdict_depends_on_a_clock(diagnosed):
    pauses = {"            learn(": "            sum(range(3000))\n            learn("}
    plain, slow = (diagnosed(TRUNCATION | one, only=["truncation"]) for one in ({}, pauses))
    assert (causes(plain), plain.as_dict()) == (["truncation"], slow.as_dict())
    assert plain.not_checked["rewards"] == "You asked for other kinds."


def test_a_learner_that_shows_no_critic_is_tested_by_its_choices(diagnosed):
    report = diagnosed(TRUNCATION | NO_CRITIC, only="truncation")
    assert causes(report) == ["truncation"]
    with pytest.raises(ValueError, match="no values to draw"):
        report.plot()


@pytest.mark.lengthy
def test_a_meant_fault_can_be_ignored_and_hides_no_other(diagnosed):
    report = diagnosed(CLIPPING, ignore=["rewards"])
    assert (report.verdict, "ignored" in report.not_checked["rewards"]) == ("pass", True)
    assert causes(diagnosed(CLIPPING | TRUNCATION, ignore=["rewards"])) == ["truncation"]


@pytest.mark.parametrize("scale", [0.01, 10])
def test_a_constant_scale_is_noted_and_allowed_for(diagnosed, scale):
    report = diagnosed({TARGET: f"target = {scale} * reward"}, only=["truncation"])
    assert (report.verdict, f"are {scale} times" in report.notes[0]) == ("pass", True)


@pytest.mark.lengthy
def test_slow_learning_is_neither_a_fault_nor_a_scale(diagnosed):
    report = diagnosed({"0.3, 0.2": "0.3, 0.004"}, only=["truncation"])
    [note] = report.notes
    assert (report.verdict, "which is slow" in note) == ("pass", True)


@pytest.mark.parametrize(
    ("edits", "kind", "words"),
    [
        ({"if terminated or truncated:": "if terminated:"}, "truncation", "after `truncated`"),
        ({"if terminated or truncated:": "if truncated:"}, "termination", "after `terminated`"),
        ({"obs = next_obs": "obs = info['final'] if truncated else next_obs"}, "truncation", "Key"),
    ],
)
def test_stepping_on_or_crashing_at_an_ending_is_a_finding(diagnosed, edits, kind, words):
    [finding] = diagnosed(edits, only=["truncation"]).findings
    assert (finding.kind, words in finding.evidence) == (kind, True)


@pytest.mark.parametrize("returned", ["q", "knowwhen.as_policy(q, returns='values')"])
def test_a_q_table_is_a_policy_and_a_critic(diagnosed, returned):
    rows = "np.array([*map(policy.row, range(env.observation_space.n))])"
    edits = {
        "import numpy": "import knowwhen\nimport numpy",
        "obs.tobytes()": "obs",
        "    return policy": f"    q = {rows}\n    return {returned}",
    }
    report = diagnosed(edits, observations="discrete", only=["critic"])
    assert (report.verdict, report.covered) == ("pass", ["critic"])


def test_a_crash_names_its_probe_and_its_likely_cause(diagnosed):
    [error] = diagnosed({"Policy(), []": "Policy(), [0] * env.observation_space.n"}).errors
    assert error.startswith("In the probe choice: AttributeError: 'Box' object")
    assert "--observations discrete" in error


def test_a_script_passes_unchanged_and_leaves_nothing_behind(diagnosed, capfd):
    make, argv = gym.make, sys.argv
    report = diagnosed({}, SCRIPT, out="out")
    assert (report.verdict, "truncation" in report.covered) == ("pass", True)
    assert (gym.make, sys.argv, capfd.readouterr().out) == (make, argv, "")
    assert sorted(path.name for path in Path().iterdir()) == [
        "mine.py",
        "network.py",
        "out",
        "ppo_numpy.py",
    ]
    assert Path("out/printed/choice-1.log").read_text("utf-8").startswith("épisode 0")


@pytest.mark.parametrize("episodes", [3000, 150])
def test_a_scripts_fault_is_found_alike_each_time_even_in_few_episodes(diagnosed, episodes):
    edits = {"(not terminated)": "(not (terminated or truncated))", "3000": str(episodes)}
    first, second = (diagnosed(edits, SCRIPT, only=["truncation"]) for _ in range(2))
    assert (causes(first), first.as_dict()) == (["truncation"], second.as_dict())


def test_a_scripts_placeholders_are_filled_in(diagnosed):
    edits = {
        "import gym\n": "import sys\nimport gym\n",
        '"FrozenLake-v1"': "sys.argv[1]",
        "(16, 4)": "(env.observation_space.n, env.action_space.n)",
        "3000, 0.95": "int(sys.argv[2]) // 3, float(sys.argv[3][8:])",
    }
    settings = {"args": ["{env}", "{steps}", "--gamma={gamma}"], "observations": "discrete"}
    assert diagnosed(edits, SCRIPT, only=["discount"], **settings).covered == ["discount"]
    report = diagnosed(edits | {"GAMMA * ": ""}, SCRIPT, only=["discount"], **settings)
    assert causes(report) == ["discount"]


@pytest.mark.lengthy
def test_a_script_that_explores_for_too_long_is_told_what_to_set(diagnosed):
    report = diagnosed({"3000": "10**8", "/ 300": "/ 10**8"}, SCRIPT)
    assert (report.verdict, report.covered) == ("inconclusive", [])
    assert "Set its warm-up" in report.doubts[0]


@pytest.mark.lengthy
def test_a_script_that_is_still_improving_at_the_largest_budget_is_inconclusive(diagnosed):
    edits = {"3000": "10**8", "max(0.2, 1 - episode / 300)": "1 - episode / 120_000"}
    report = diagnosed(edits, SCRIPT)
    [choice] = [probe for probe in report.probes if probe.name == "choice"]
    assert (report.verdict, choice.steps) == ("inconclusive", 65_536)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"FrozenLake-v1": "Nonesuch-v0"}, "needed for its spaces"),
        (
            {"q = np": "import argparse; argparse.ArgumentParser().error('no flag')\nq = np"},
            "no flag",
        ),
        ({"range(EPISODES)": "range(0)"}, "took no step"),
        (
            {"terminated, truncated, _ =": "terminated, _ =", "gym\n": "gymnasium as gym\n"},
            "Gym before 0.26",
        ),
    ],
)
def test_a_script_that_cannot_be_diagnosed_is_told_why(diagnosed, edits, cause):
    report = diagnosed(edits, SCRIPT)
    assert (report.verdict, cause in report.errors[0]) == ("inconclusive", True)


@pytest.mark.parametrize(
    "making",
    [
        "gym.make_vec('CartPole-v1', 2)",
        "gym.make_vec('CartPole-v1', 2, vectorization_mode='async')",
        "gym.vector.AsyncVectorEnv([lambda: gym.make('Pendulum-v1')] * 2, context='spawn')",
        "gym.wrappers.Autoreset(gym.make('Blackjack-v1'))",
    ],
)
def test_the_reset_step_is_seen_however_a_script_makes_its_envs(making, tmp_path):
    (path := tmp_path / "mine.py").write_text(
        f"import gymnasium as gym\nenv = {making}\nenv.reset()\nwhile True:\n"
        "    assert env.step(env.action_space.sample())[0] in env.observation_space\n"
    )
    trial = ProbeRun(RunSettings("discrete", "box", False), 64, 0, endings.autoreset())
    traits = trial.do(Script(path, []))["traits"]
    assert (traits["autoreset_modes"], traits["steps"]) == (["NextStep"], 64)


def test_ctrl_c_leaves_a_report_and_the_next_call_goes_on(diagnosed, monkeypatch, capsys):
    submit, jobs = InThisProcess.submit, []

    def interrupted(self, job, workers):
        jobs.append(job)
        if isinstance(job.work, ProbeRun) and job.work.probe.name == "truncation":
            monkeypatch.setattr(InThisProcess, "submit", submit)
            raise KeyboardInterrupt
        return submit(self, job, workers)

    monkeypatch.setattr(InThisProcess, "submit", interrupted)
    with pytest.raises(KeyboardInterrupt) as stopped:
        diagnosed({}, only=["truncation"], out="out")
    saved = json.loads(Path("out/report.json").read_text())
    assert (saved["verdict"], saved["doubts"]) == ("inconclusive", stopped.value.report.doubts)
    assert ("Ctrl-C" in saved["doubts"][0], saved["probes"][-1]["name"]) == (True, "credit")
    assert diagnosed({}, only=["truncation"], out="out").covered == ["truncation"]
    assert f"Kept {len(jobs) - 1} runs" in capsys.readouterr().err


@pytest.mark.slow
def test_the_command_reports_a_scripts_fault_and_keeps_its_prints_out(command):
    edits = {"terminated or truncated": "terminated"}
    Path("ünï.py").write_text(edited(SCRIPT, edits), "utf-8")
    ran = command("diagnose --script ünï.py --only truncation --json -- --unread")
    report = json.loads(ran.out)
    assert (ran.status, report["format"], report["findings"][0]["kind"]) == (1, 1, "truncation")
    assert json.loads(Path("diagnosis/report.json").read_text()) == report
    assert ("credit, 4,096 steps: right" in ran.err, "épisode" in ran.err) == (True, False)
    page = Path("diagnosis/report.html").read_text("utf-8")
    assert ("ünï.py: fault" in page, "http" in page) == (True, False)


@pytest.mark.slow
def test_the_time_limit_ends_a_run_that_hangs(command):
    Path("mine.py").write_text("import time\ntime.sleep(600)\n")
    ran = command("diagnose --script mine.py --time-limit 1")
    assert (ran.status, "stopped by the time limit" in ran.out) == (3, True)
    assert Path("diagnosis/report.html").exists()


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
        ("--algo ppo --only reward", "a kind to check must be one of"),
        ("--algo ppo --only sign --ignore sign", "both checked and ignored"),
        ("--algo ppo --actions box", "actions must be one of"),
        ("--algo ppo --rollout 1", "rollout must be"),
        ("--algo ppo --time-limit 0", "time_limit must be"),
        ("--algo ppo -- --seed", "only a script takes arguments"),
        ("--algo nonesuch", "an algorithm is a function"),
        ("--algo mine.py", "--script FILE.py to run a file"),
        ("--script nonesuch.py", "there is no file"),
        ("--seed 1", "either --script"),
    ],
)
def test_bad_input_is_refused(command, flags, cause):
    ran = command(f"diagnose {flags}")
    assert (ran.status, cause in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("errors", "status"),
    [
        ([-0.7, -0.7, -0.7], Status.FAILED),
        ([-0.7, -0.7], Status.OPEN),  # Too few runs.
        ([-0.7, -0.6, -0.3], Status.OPEN),  # Still learning.
        ([-0.3, 0.3, -0.3], Status.OPEN),  # Noise.
        ([-0.7, -0.7, 0], Status.OPEN),  # It may be luck.
        ([-0.7, 0, 0], Status.PASSED),
        ([-0.7, -0.7, 0, 0], Status.OPEN),
        ([0, -0.7, -0.7, -0.7, -0.7, 0, -0.7, -0.7], Status.OPEN),
        ([-0.7, -0.7, 0, 0, 0], Status.PASSED),
    ],
)
def test_only_a_settled_error_on_every_seed_is_a_fault(errors, status):
    results = ProbeResults(endings.last_step(), 4096, 32_768)
    for number, error in enumerate(errors):
        readings = {"values": ["wrong" if error else "right", "", error]}
        results.runs.append(FinishedRun(number, 4096 * 2**number, {"readings": readings}))
    assert results.status("values") is status


def test_a_check_shows_the_tally_of_all_its_runs():
    results = ProbeResults(endings.last_step(), 4096, 32_768)
    for number, mark in enumerate(["wrong"] * 6 + ["right"] * 2):
        readings = {"choices": [mark, "it takes the better action 100% of the time", 0]}
        results.runs.append(FinishedRun(number, 4096, {"readings": readings}))
    [outcome] = results.outcomes()
    assert outcome.status is Status.OPEN
    assert outcome.seen.endswith("(in the last of 8 runs: 2 right, 6 wrong).")


@each_probe
def test_every_check_has_a_cause_or_it_could_fail_unreported(probe):
    for name in (name for name, check in probe.checks.items() if check.kinds):
        assert any(one.is_shown_by(f"{probe.name}/{name}") and not one.given for one in CAUSES)


@each_probe
@pytest.mark.parametrize("spaces", [("discrete", "box"), ("continuous", "discrete")])
@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_a_probe_is_a_sound_env(probe, spaces):
    for variant in filter(lambda one: one.checks, [probe.mirrored(), probe.without_values()]):
        envs = ProbeEnvs(variant, Spaces.own(variant, *spaces), 0)
        check_env(envs.single(), skip_render_check=True)
        for mode in "NextStep", "SameStep", "Disabled":
            vector = envs.vector(3, autoreset_mode=mode)
            vector.reset(seed=0)
            assert vector.step(vector.action_space.sample())[0] in vector.observation_space


@pytest.mark.parametrize("probe", [backups.backup(), backups.tightrope()], ids=lambda one: one.name)
def test_a_probes_true_values_are_those_of_the_answer_key(probe):
    names = list(probe.situations)
    table = {
        state: {
            action: [(1 / len(move.to), names.index(to), move.reward, False) for to in move.to]
            or [(1, state, move.reward, True)]
            for action, move in enumerate(situation.moves)
        }
        for state, situation in enumerate(probe.situations.values())
    }
    key = knowwhen.solve(knowwhen.from_table(table), gamma=0.75)
    for name, row in probe.action_values(0.75).items():
        assert row == pytest.approx(key.action_values[names.index(name)])


@each_probe
def test_the_better_action_does_not_depend_on_a_discount_that_is_not_known(probe):
    checks = [one for name, one in probe.checks.items() if not is_of_values(name)]
    near, far = probe.action_values(0.75), probe.action_values(1)
    for name in {name for check in checks for name in check.situations} - {"take"}:
        assert near[name].argmax() == far[name].argmax(), name


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", TAXI, "Blackjack-v1"])
def test_a_script_is_shown_distinct_observations_of_its_own_space(env_id):
    env, probe = gym.make(env_id), backups.tightrope()
    shown = [*map(Spaces.like(env, probe, 0).observation, probe.observation_names)]
    assert all(one in env.observation_space for one in shown)
    assert len({*map(str, shown)}) == len(shown)


def test_a_probe_does_not_draw_in_step_with_a_learner_that_shares_its_seed():
    probe = endings.first_step(4, ())
    env = ProbeEnvs(probe, Spaces.own(probe, "discrete", "discrete"), 0).single()
    starts = [env.reset(seed=None if at else 0)[0] for at in range(2500)]
    assert abs(np.corrcoef(starts, np.random.default_rng(0).random(2500))[0, 1]) < 4 / 2500**0.5


@pytest.mark.parametrize(
    ("algorithm", "actions"), [(A2C, "discrete"), (DQN, "discrete"), (TD3, "continuous")]
)
def test_a_models_discount_and_critic_are_found(algorithm, actions):
    def train(make_env, steps, seed):
        envs = VecNormalize(make_vec_env(make_env, n_envs=2), norm_reward=False)
        model = algorithm("MlpPolicy", envs, gamma=0.9, policy_kwargs={"net_arch": [8]}, seed=seed)
        return model.learn(steps)

    result = ProbeRun(RunSettings(actions, "box", True), 64, 0, basics.choice(2)).do(train)
    assert (result["traits"]["gamma"], result["traits"]["why_no_critic"]) == (0.9, None)
    assert len({row["value"] for row in result["situations"]}) == len(result["situations"]) > 1


def test_the_docs_pytest_example_fails_with_the_finding(diagnosed):
    Path("mine.py").write_text((ROOT / "docs/buggy_learner.py").read_text())
    page, names = (ROOT / "docs/guides/diagnosis.md").read_text(), {}
    exec(page.partition("```python test_learner.py")[2].partition("```")[0], names)
    with pytest.raises(AssertionError, match="`truncated` is stored as `done`"):
        names["test_the_learner_has_no_bug"]()


LINEAR = """
import gymnasium as gym, numpy as np
env, rng = gym.make("MountainCar-v0"), np.random.default_rng(0)
weights = np.zeros((3, 3))
while True:
    seen, ended, cut_off = np.append(env.reset()[0], 1), False, False
    while not (ended or cut_off):
        action = rng.integers(3) if rng.random() < 0.1 else (seen @ weights).argmax()
        obs, reward, ended, cut_off, _ = env.step(action)
        target = reward + 0.99 * (not ended) * (np.append(obs, 1) @ weights).max()
        weights[:, action] += 0.02 * (target - seen @ weights[:, action]) * seen
        seen = np.append(obs, 1)
"""


@pytest.mark.lengthy
def test_a_linear_script_is_not_blamed_for_a_probe_that_it_cannot_fit(diagnosed):
    Path("linear.py").write_text(LINEAR)
    report = diagnosed({}, Path("linear.py"))
    assert report.verdict == "inconclusive"
    assert "seems to be linear" in report.doubts[0]
