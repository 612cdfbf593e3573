import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, IDS, MONTY, each, episode
from PIL import Image

from knowwhen.evaluation import recording
from knowwhen.interop.envs.resolving import resolve_env


@each([(MONTY, {"doors": 100}), (CARDS, {"deck": "disguised"}), (BAR, {"patrons": 100})])
def test_frames_keep_their_size_and_follow_the_game(env_id, options):
    env = gym.make(env_id, render_mode="rgb_array_list", **options)
    seen = episode(env, lambda obs: 1, seed=0)[0]
    frames = np.array(env.render())
    assert (len(frames), frames.dtype, frames.shape[-1]) == (len(seen), np.uint8, 3)
    assert (frames[0] != frames[-1]).any()


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_picture_shows_no_more_than_the_observation(env_id, mode):
    """At every step but the last, where the game tells what was hidden."""
    env, pictures, repeats = gym.make(env_id, render_mode=mode), {}, 0
    for seed in range(40):
        obs, over = env.reset(seed=seed)[0], False
        for step in range(3):
            if not over:
                repeats += step > 0 and obs.tobytes() in pictures
                picture = env.render()
                assert np.array_equal(pictures.setdefault(obs.tobytes(), picture), picture)
                obs, _, over, _, _ = env.step(2 if env_id == BAR else 0)
    assert repeats > 10
    assert len({np.array(picture).tobytes() for picture in pictures.values()}) == len(pictures)


def test_the_bar_counts_its_evenings_from_one():
    env = gym.make(BAR, evenings=2, render_mode="ansi_list")
    episode(env, lambda obs: 2, seed=0)
    titles = [picture.splitlines()[0] for picture in env.render()]
    assert titles == ["Evening 1 of 2", "Evening 2 of 2", "Closing time"]


def test_human_mode_prints_each_step(capsys):
    info = episode(gym.make(MONTY, render_mode="human"), lambda obs: 0, seed=0)[2][-1]
    printed = capsys.readouterr().out
    assert printed.count("Monty Hall") == 3
    assert f"Prize behind door {info['prize_doors'].argmax() + 1}." in printed


@pytest.mark.parametrize("env_id", IDS)
def test_a_vector_env_draws_what_single_envs_do(env_id):
    both = [gym.make_vec(env_id, 3, how, render_mode="ansi") for how in (None, "sync")]
    for envs in both:
        envs.reset(seed=0)
        envs.step(np.array([0, 1, 1]))
    assert both[0].render() == both[1].render()
    assert len(set(both[0].render())) > 1


def test_record_video_works(tmp_path):
    from moviepy import VideoFileClip

    with gym.wrappers.RecordVideo(gym.make(MONTY, render_mode="rgb_array"), tmp_path / "v") as env:
        episode(env, lambda obs: 0, seed=0)
    with VideoFileClip(next((tmp_path / "v").glob("*.mp4"))) as clip:
        assert clip.n_frames == 3


def test_evaluate_records_three_games(command):
    assert command("evaluate MontyHall-v0 --agent switch --gif games.gif --seed 0").status == 0
    with Image.open("games.gif") as gif:
        assert gif.n_frames == 9


def recorded_scenes(monkeypatch, agent, env):
    scenes = []
    monkeypatch.setattr(recording, "paint", lambda one: scenes.append(one) or np.eye(2, dtype="B"))
    recording.gif_of(agent, resolve_env(env), seed=0)
    return scenes


def test_every_frame_after_the_pick_marks_the_held_door(monkeypatch):
    scenes = recorded_scenes(monkeypatch, "switch", gym.make(MONTY, host="angel"))
    assert sum("you win" in scene.caption for scene in scenes) == 3
    for scene in scenes:
        marked = [tile for tile in scene.tiles if "yours" in (tile.note, tile.badge)]
        assert len(marked) == (scene.caption != "Pick a door.")


def test_a_recording_shows_the_answers_at_the_bar(monkeypatch):
    scenes = recorded_scenes(monkeypatch, "never-sure", gym.make(BAR, evenings=2))
    assert [scene.move for scene in scenes[:3]] == ["Your answer: I don't know"] * 2 + [""]


@pytest.mark.parametrize("goal", ["best", "rank"])
def test_the_legend_explains_each_cards_colour(monkeypatch, goal):
    scenes = recorded_scenes(monkeypatch, "pick:4", gym.make(CARDS, deck_size=5, goal=goal))
    assert len({scene.tiles[1].look for scene in scenes}) > 1
    for scene in scenes:
        assert scene.tiles[1].look in dict(scene.legend)
