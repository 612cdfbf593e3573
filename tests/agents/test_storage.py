import json
import os
import random
from pathlib import Path
from zipfile import ZipFile

import gymnasium as gym
import pytest
from games import CARDS, MONTY
from stable_baselines3 import A2C

import knowwhen
from knowwhen.agents.files import write_together

FORMAT_1 = Path(__file__).parents[1] / "released" / "table-format-1.zip"


def test_a_table_of_format_1_opens_whole():
    agent = knowwhen.load(FORMAT_1)
    assert (agent.name, str(agent.game)) == (
        "q-learning",
        "MontyHall-v0 (prize_odds=(0.5, 0.3, 0.2))",
    )
    assert (agent.training.seed, agent.training.steps) == (0, 20_000)
    assert agent.training.curve[-1].value == pytest.approx(0.8)
    assert knowwhen.evaluate(agent, agent.game).value == pytest.approx(0.8)


@pytest.mark.parametrize(
    "learner", ["sarsa", "monte-carlo", "ppo", "dqn", "maskable-ppo", "recurrent-ppo"]
)
def test_an_agent_comes_back_as_it_was(learner, tmp_path):
    env = gym.make(CARDS, deck_size=5)
    agent = knowwhen.train(
        learner, env, seed=1, steps=300, record=learner in ("sarsa", "monte-carlo")
    )
    agent.save(tmp_path / "agent")
    loaded = knowwhen.load(tmp_path / "agent")
    assert (loaded.name, loaded.game, loaded.training) == (learner, agent.game, agent.training)
    before, after = (
        knowwhen.evaluate(player, env, episodes=500, seed=0, deterministic=False)
        for player in (agent, loaded)
    )
    assert before == after


def test_a_plain_stable_baselines_zip_loads(tmp_path):
    model = A2C("MlpPolicy", gym.make(MONTY), seed=0)
    model.save(tmp_path / "plain.zip")
    graded = (model, knowwhen.load(tmp_path / "plain.zip"))
    assert (
        len({knowwhen.evaluate(player, MONTY, deterministic=False).value for player in graded}) == 1
    )


def test_a_damaged_file_is_refused_or_still_whole(tmp_path):
    whole, rng, refused = FORMAT_1.read_bytes(), random.Random(0), 0
    truth = [rows.tolist() for rows in knowwhen.load(FORMAT_1).rows()]
    for trial in range(200):
        at = rng.randrange(len(whole))
        rest = bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] if trial % 2 else b""
        (tmp_path / "agent.zip").write_bytes(whole[:at] + rest)
        try:
            assert [rows.tolist() for rows in knowwhen.load(tmp_path / "agent.zip").rows()] == truth
        except ValueError as error:
            refused += "is damaged" in str(error)
    assert refused > 100


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with ZipFile(tmp_path / "new.zip", "w") as archive:
        archive.writestr("knowwhen.json", json.dumps({"format": 99}))
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        knowwhen.load(tmp_path / "new.zip")


def test_an_agent_for_other_spaces_is_refused():
    with pytest.raises(ValueError, match="is for the spaces"):
        knowwhen.evaluate(knowwhen.load(FORMAT_1), gym.make(MONTY, doors=4))


@pytest.mark.parametrize("mishap", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_older_file(mishap, tmp_path, monkeypatch):
    def fail(descriptor):
        raise mishap

    (tmp_path / "agent.zip").write_text("older")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(mishap)):
        knowwhen.load(FORMAT_1).save(tmp_path / "agent.zip")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_the_manifest_names_the_learner_the_game_and_the_training(tmp_path):
    env = gym.make(CARDS, deck_size=5, max_episode_steps=3)
    agent = knowwhen.train("sarsa", env, seed=7, steps=300, record=False)
    agent.save(tmp_path / "agent.zip")
    with ZipFile(tmp_path / "agent.zip") as archive:
        assert sorted(archive.namelist()) == [
            "keys.npy",
            "knowwhen.json",
            "values.npy",
            "visits.npy",
        ]
        manifest = json.loads(archive.read("knowwhen.json"))
    expected = {"format": 1, "learner": "sarsa", "game": CARDS, "seed": 7, "max_episode_steps": 3}
    assert manifest.items() >= expected.items()
    assert manifest["options"]["deck_size"] == 5
    assert manifest["steps"] == agent.rows()[2].sum() in range(300, 303)


def test_a_save_writes_through_a_link_and_keeps_the_files_permissions(tmp_path):
    target, link = tmp_path / "target.zip", tmp_path / "link.zip"
    target.touch()
    target.chmod(0o640)
    link.symlink_to(target)
    knowwhen.load(FORMAT_1).save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert knowwhen.load(target).training.steps == 20_000


def test_files_that_are_written_together_are_all_kept_if_one_cannot_be_written(tmp_path):
    (tmp_path / "first").write_text("older")
    with pytest.raises(FileNotFoundError, match=r"cannot write .*second"):
        write_together({tmp_path / "first": b"newer", tmp_path / "absent" / "second": b"newer"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]
