"""What was released stays as it is: saved files, seeded play, exports and flags."""

import hashlib
import json
import pickle
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import CARDS, VARIANTS, each
from gymnasium.envs.registration import EnvSpec
from stable_baselines3 import DQN, PPO

import knowwhen

RELEASED = Path(__file__).with_name("released")
ADDED_FIELDS = "decision_regret", "decision_low", "decision_high", "note"
NUMBER = re.compile(r"(-?\d+\.\d+(?:e-?\d+)?)")


def saved(name):
    content = (RELEASED / name).read_bytes()
    return pickle.loads(content) if Path(name).suffix == ".pickle" else json.loads(content)


def of_each_release(index):
    """Each entry of this index file, with the path of the file that it describes."""
    return [
        pytest.param(Path(folder, name), entry, id=f"{folder}/{name}")
        for folder in (".", "c5d37a8", "0f7cf1c")
        if (RELEASED / folder / index).exists()
        for name, entry in saved(f"{folder}/{index}").items()
    ]


@pytest.mark.parametrize(("name", "entry"), of_each_release("values.json"))
def test_an_agent_keeps_its_value(name, entry):
    env_id, options, value = entry
    agent = knowwhen.load(RELEASED / f"{name}.zip")
    own_options = {key: option for key, option in options.items() if key != "observation"}
    assert (agent.game.id, agent.game.changed_options) == (env_id, own_options)
    result = knowwhen.evaluate(agent, gym.make(env_id, **options))
    assert (result.exact, result.value) == (True, pytest.approx(value, abs=1e-12))


@pytest.mark.parametrize(("name", "algorithm"), [("ppo", PPO), ("dqn", DQN)])
def test_a_network_loads_with_stable_baselines_itself(name, algorithm):
    env_id, options, value = saved("values.json")[name]
    model = algorithm.load(RELEASED / f"{name}.zip", device="cpu")
    assert knowwhen.evaluate(model, gym.make(env_id, **options)).value == pytest.approx(value)


@pytest.mark.parametrize(("name", "step"), of_each_release("next-steps.json"))
def test_a_pickled_env_plays_on(name, step):
    env = saved(name)
    assert env.step(step["action"])[0].tolist() == step["observation"]
    assert np.array_equal(env.reset(seed=1)[0], saved(name).reset(seed=1)[0])
    assert knowwhen.evaluate("random", env).exact


def test_other_pickled_objects_open_whole():
    objects = saved("objects.pickle")
    assert knowwhen.evaluate(objects["agent"], "MontyHall-v0").regret == 0
    assert objects["agent"].act(np.array([1, 2, 0])) == 2
    assert objects["agent"].action_probs(np.array([[1, 2, 0]]), True, None).tolist() == [[0, 0, 1]]
    assert objects["agent"].training.curve[-1].value == pytest.approx(2 / 3)
    assert objects["result"] == knowwhen.evaluate("keep", "MontyHall-v0")
    assert objects["mistakes"] == knowwhen.explain("keep", "MontyHall-v0")
    assert objects["audit"] == knowwhen.audit("majority", episodes=5, seed=0)
    assert objects["kwik"] == knowwhen.solve_kwik([[1, 1], [1, 0]], [0, 1])
    assert objects["scorecard"].scores == {"q-learning": pytest.approx(1)}
    assert objects["env"].P == gym.make("MontyHall-v0").unwrapped.P
    assert objects["env"].state_of(np.zeros(3, int)) == 0
    fresh = knowwhen.make_sb3_vec_env(CARDS, 3, seed=0)
    fresh.reset()
    assert np.array_equal(*(envs.step(np.arange(3) % 2)[0] for envs in (objects["sb3"], fresh)))


def test_the_results_of_the_second_release_open_whole():
    objects = saved("c5d37a8/objects.pickle")
    for name, printed in saved("c5d37a8/printed.json").items():
        assert str(objects[name]) == printed
    for name in "mistakes", "comparison", "convergence", "sweep", "hosts", "scorecard", "diagnosis":
        assert "<table" in objects[name]._repr_html_()
        assert objects[name].plot().has_data()
    assert objects["convergence"].runs[100]["keep"] == objects["result"]
    assert objects["comparison"].as_dicts()[1]["value"] == pytest.approx(2 / 3)
    assert (objects["sweep"].best.setting, len(objects["hosts"].rows)) == (3, 4)
    assert objects["mistakes"] == knowwhen.explain("keep", "MontyHall-v0")
    assert objects["true_values"].action_values(3) == pytest.approx([6, 3])
    assert objects["policy"](1).tolist() == [1, 2, 0, 1]
    assert objects["audit"] == knowwhen.audit("majority", episodes=5, seed=0)
    assert objects["kwik"] == knowwhen.solve_kwik([[1, 1], [1, 0]], [0, 1])
    last_point = objects["agent"].training.curve[-1]
    assert knowwhen.evaluate(objects["agent"], "MontyHall-v0").value == last_point.value
    assert objects["diagnosis"].findings[0].kind == "truncation"
    assert "truncation" in objects["diagnosis"]._repr_html_()


def test_a_spec_makes_its_game():
    spec = EnvSpec.from_json((RELEASED / "spec.json").read_text())
    assert gym.make(spec).action_space.n == gym.make_vec(spec).single_action_space.n == 5


def fields_of(data, path=""):
    if isinstance(data, list):
        return {field for item in data for field in fields_of(item, path)}
    if isinstance(data, dict):
        return {field for name, item in data.items() for field in fields_of(item, f"{path}/{name}")}
    return {path}


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_report_keeps_its_fields_and_scores():
    old = saved("scorecard-report.json")
    new = knowwhen.scorecard("q-learning", seeds=1, tasks=["switch", "ten-cards"], quick=True)
    assert fields_of(old) <= fields_of(new.as_dict())
    assert new.scores["q-learning"] == pytest.approx(old["algorithms"][0]["score"], abs=1e-12)


def trajectory_hash(env_id, options):
    envs, digest = gym.make_vec(env_id, 16, **options), hashlib.sha256()
    envs.reset(seed=0)
    for step in range(40):
        actions = (np.arange(16) * step // 5) % envs.single_action_space.n
        *arrays, info = envs.step(actions)
        for array in *arrays, *(info[name] for name in sorted(info)):
            digest.update((np.round(array.astype(float), 4) + 0.0).tobytes())
    return digest.hexdigest()[:16]


@each(VARIANTS)
def test_seeded_play_never_changes(env_id, options):
    assert trajectory_hash(env_id, options) == saved("trajectories.json")[f"{env_id} {options}"]


def words_and_numbers(text):
    """Sums may be taken in another order, so the last digits of a number may move."""
    pieces = NUMBER.split(text)
    return [" ".join(words.split()) for words in pieces[::2]], [float(n) for n in pieces[1::2]]


def without_added_columns(path):
    """Fields that results have gained since must come after all the older columns."""
    text = path.read_text()
    if not text.partition("\n")[0].endswith(",".join(ADDED_FIELDS)):
        return text
    return "".join(line.rsplit(",", len(ADDED_FIELDS))[0] + "\n" for line in text.splitlines())


@pytest.mark.parametrize("line", saved("outputs.json"))
def test_a_seeded_command_gives_the_same_output(command, line):
    printed = command(line, typed="1\ny\nn\n?\nn\n").out
    printed = re.sub(rf' *"({"|".join(ADDED_FIELDS)})": .*\n', "", printed)
    written = "".join(map(without_added_columns, Path().glob("*.csv")))
    words, numbers = words_and_numbers(printed + written)
    old_words, old_numbers = words_and_numbers(saved("outputs.json")[line])
    assert words == old_words
    assert numbers == pytest.approx(old_numbers, abs=1e-12)


@pytest.mark.parametrize("name", saved("flags.json"))
def test_a_command_keeps_its_flags(command, name):
    offered = re.findall(r"--[a-z-]+", command(f"{name} --help").out)
    assert set(saved("flags.json")[name]) <= set(offered)
