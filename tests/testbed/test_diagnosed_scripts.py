"""Scripts as people have them: for the old Gym, with envs of their own, and with rare rewards."""

import gymnasium as gym
import pytest
from diagnosing import SCRIPT, causes, edited

from knowwhen.testbed.diagnosis.learner_run import RunSettings
from knowwhen.testbed.diagnosis.own_env import OwnEnvRun, is_stuck
from knowwhen.testbed.diagnosis.probes import backups
from knowwhen.testbed.diagnosis.script import Script
from knowwhen.testbed.diagnosis.spaces import Spaces

OLD_GYM = edited(
    SCRIPT,
    {
        "state, _ = env.reset()": "state = env.reset()",
        "terminated, truncated, _ = env.step(action)": (
            "done, info = env.step(action)\n"
            '        truncated = info.get("TimeLimit.truncated", False)\n'
            "        terminated = done and not truncated"
        ),
        "q = np.zeros((16, 4))": "q = np.zeros((env.observation_space.n, env.action_space.n))",
    },
)
TAKES_DONE = {"(not terminated)": "(not done)"}
MAKE = 'gym.make("FrozenLake-v1")'
OWN_WRAPPERS = """
class Shifted(gym.ObservationWrapper):
    def observation(self, obs):
        return (obs + 1) % self.observation_space.n

class Halved(gym.RewardWrapper):
    def reward(self, reward):
        return reward / 2

class Counted(gym.Wrapper):
    def step(self, action):
        obs, reward, done, info = super().step(action)
        return obs, reward, done, info

gym.logger.set_level(40)
__import__("inspect").stack()
EPISODES"""
CORRIDOR = """
class Corridor(gym.Env):
    def __init__(self):
        self.observation_space, self.action_space = gym.spaces.Discrete(16), gym.spaces.Discrete(4)

    def reset(self, seed=None):
        self.at = 13
        return self.at, {}

    def step(self, action):
        self.at += 1 if action % 2 else -1
        return self.at, float(self.at == 15), self.at in (0, 15), False, {}

EPISODES"""
OWN_CLASS = edited(SCRIPT, {MAKE: "Corridor()", "\nEPISODES": CORRIDOR})


def test_a_script_for_the_old_gym_passes_and_is_told_of_its_flag_if_it_ignores_it(diagnosed):
    seeded = {
        "\nq = ": "\nenv.seed(env.nrow)\nassert type(env.action_space.sample()) is int\nq = ",
        "FrozenLake-v1": "FrozenLake-v0",
    }
    assert diagnosed(seeded, OLD_GYM, only=["truncation"]).covered == ["truncation"]
    [finding] = diagnosed(TAKES_DONE, OLD_GYM, only=["truncation"]).findings
    assert (finding.kind, "TimeLimit.truncated" in finding.advice) == ("truncation", True)


@pytest.mark.parametrize(
    "making", ['gym.make("Taxi-v3").env', f"{MAKE}.unwrapped", 'gym.make("CliffWalking-v0")']
)
def test_done_is_no_fault_where_the_old_env_has_no_time_limit(diagnosed, making):
    report = diagnosed(TAKES_DONE | {MAKE: making}, OLD_GYM, only=["truncation", "sign"])
    assert (report.verdict, report.covered) == ("pass", ["sign"])
    assert report.not_checked["truncation"] == "Its own env has no time limit."


def test_wrappers_of_the_old_gym_work(diagnosed):
    stack = f"gym.wrappers.RecordEpisodeStatistics(gym.wrappers.Monitor({MAKE}, 'films'))"
    edits = {MAKE: f"Counted(Halved(Shifted({stack})))", "\nEPISODES": OWN_WRAPPERS}
    assert diagnosed(edits, OLD_GYM, only=["truncation"]).covered == ["truncation"]


OLD_VECTOR_ENV = """
import gym, numpy as np
envs = gym.vector.SyncVectorEnv([lambda: gym.make("FrozenLake-v1")] * 2)
q, states = np.zeros((16, envs.single_action_space.n)), envs.reset()
while True:
    actions = np.where(np.random.rand(2) < 0.3, np.random.randint(4, size=2), q[states].argmax(1))
    following, rewards, dones, infos = envs.step(actions)
    for state, action, reached, reward, done, info in zip(
        states, actions, following, rewards, dones, infos
    ):
        goes_on = not done or info["TimeLimit.truncated"]
        later = q[info.get("terminal_observation", reached)].max()
        q[state, action] += 0.2 * (reward + 0.9 * goes_on * later - q[state, action])
    states = following
"""


def test_a_vector_env_of_the_old_gym_works(diagnosed):
    assert diagnosed({}, OLD_VECTOR_ENV, only=["truncation"]).covered == ["truncation"]


def test_an_env_class_of_the_scripts_own_is_reached(diagnosed):
    assert diagnosed({}, OWN_CLASS, only=["termination"]).covered == ["termination"]
    report = diagnosed({"(not terminated) * ": ""}, OWN_CLASS, only=["termination"])
    assert causes(report) == ["termination"]


def test_an_own_env_class_may_have_the_old_interface(diagnosed):
    old_class = edited(CORRIDOR, {"self.at, {}": "self.at", ", False, {}": ", {}"})
    edits = TAKES_DONE | {MAKE: "Corridor()", "\nEPISODES": old_class}
    report = diagnosed(edits, OLD_GYM, only=["termination", "truncation"])
    assert (report.verdict, report.covered) == ("pass", ["termination"])


def test_a_script_may_ignore_truncated_only_if_its_env_never_truncates(diagnosed):
    edits, only = {"terminated or truncated": "terminated"}, ["truncation", "sign"]
    assert diagnosed(edits, OWN_CLASS, only=only).passed
    assert causes(diagnosed(edits, SCRIPT, only=only)) == ["truncation"]


COUNTING = {
    "    done = False\n": "    done, steps = False, 0\n",
    "        action =": "        steps += 1\n        action =",
}


@pytest.mark.parametrize(
    ("script", "edits"),
    [
        (OLD_GYM, {"(not terminated)": "(not done or steps == LIMIT)"}),
        (SCRIPT, {"terminated or truncated": "terminated or steps == LIMIT"}),
    ],
    ids=["bootstraps", "resets"],
)
def test_a_script_may_count_its_steps_to_the_time_limit_if_it_counts_right(
    diagnosed, script, edits
):
    right, wrong = ({"\nEPISODES": f"\nLIMIT = {limit}\nEPISODES"} for limit in (100, 101))
    report = diagnosed(COUNTING | edits | right, script, only=["truncation", "sign"])
    assert (report.verdict, "counts its steps" in report.not_checked["truncation"]) == (
        "pass",
        True,
    )
    assert causes(diagnosed(COUNTING | edits | wrong, script, only=["truncation"])) == [
        "truncation"
    ]


def test_a_script_is_shown_only_hands_of_blackjack_that_occur():
    probe = backups.tightrope()
    spaces = Spaces.like(gym.make("Blackjack-v1"), probe, 0)
    hands = [spaces.observation(name) for name in probe.observation_names]
    assert all(4 <= total <= 21 and 1 <= dealer <= 10 for total, dealer, _ in hands)


def test_a_script_that_unwraps_its_env_may_ignore_truncated(diagnosed):
    edits = {"terminated or truncated": "terminated", MAKE: f"{MAKE}.unwrapped"}
    assert diagnosed(edits, SCRIPT, only=["truncation", "sign"]).passed


def test_a_script_may_not_ignore_a_time_limit_that_comes_late(diagnosed):
    edits = {
        "terminated or truncated": "terminated",
        "self.at += 1 if action % 2 else -1": "self.at += 1",
        "self.at, float(self.at == 15)": "0, self.at",
        "self.at in (0, 15), False": "False, self.at > 999",
    }
    assert causes(diagnosed(edits, OWN_CLASS, only=["truncation"])) == ["truncation"]


def test_a_script_for_an_env_that_never_terminates_is_not_blamed_for_stepping_on(diagnosed):
    script = (
        "import gymnasium as gym\nenv = gym.make('Pendulum-v1')\nwhile True:\n    env.reset()\n"
        "    while not env.step(env.action_space.sample())[3]:\n        pass\n"
    )
    report = diagnosed({}, script)
    assert (report.verdict, "did not terminate" in report.doubts[0]) == ("inconclusive", True)
    assert causes(diagnosed({"Pendulum": "CartPole"}, script)) == ["termination"]


@pytest.mark.parametrize("seed", range(4))
def test_a_crash_after_any_first_episode_is_no_fault_of_truncation(diagnosed, seed):
    report = diagnosed({'print("épisode", episode)': "open('no/such')"}, SCRIPT, seed=seed)
    assert (report.verdict, "FileNotFoundError" in report.errors[0]) == ("inconclusive", True)


def test_kinds_whose_probes_outgrow_a_small_env_are_not_checked(diagnosed):
    edits = {"Discrete(16)": "Discrete(8)", "at = 13": "at = 5"}
    edits |= {"== 15), self.at in (0, 15)": "== 7), self.at in (0, 7)"}
    report = diagnosed(edits, OWN_CLASS)
    assert (report.verdict, "sign" in report.covered) == ("pass", True)
    assert "too few observations" in report.not_checked["credit"]


def test_greedy_test_episodes_are_not_taken_for_a_lack_of_exploration(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        f"import gym\ntraining, testing = {MAKE}, {MAKE}\nwhile True:\n"
        "    training.reset(), training.step(training.action_space.sample())\n"
        "    for _ in range(50):\n        testing.reset(), testing.step(0)\n"
    )
    result = OwnEnvRun(RunSettings("discrete", "box", False), 16_384, 0).do(Script(path, []))
    assert (result["is_sparse"], result["found_reward"], is_stuck(result)) == (True, False, False)


@pytest.mark.parametrize("seed", range(2))
def test_exploration_that_ends_before_the_own_envs_reward_is_found(diagnosed, seed):
    edits = {"max(0.2, 1 - episode / 300)": "max(0.01, 1 - episode / 10)"}
    [finding] = diagnosed(edits, SCRIPT, only=["exploration"], seed=seed).findings
    assert (finding.kind, "On its own env" in finding.evidence) == ("exploration", True)
    assert diagnosed({}, SCRIPT, only=["exploration"], seed=seed).covered == ["exploration"]
