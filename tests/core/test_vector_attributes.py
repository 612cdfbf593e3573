"""Our vector envs answer for their single envs as Gymnasium's and Stable-Baselines3's own do."""

import gymnasium as gym
import numpy as np
import pytest

import knowwhen

GAMES = [
    ("MontyHall-v0", {"doors": 4, "observation": "float"}),
    ("HouseSelling-v0", {"highest": 5, "max_episode_steps": 7}),
]


@pytest.mark.parametrize(("env_id", "options"), GAMES)
def test_call_and_get_attr_agree_with_gymnasiums_vector_env(env_id, options):
    ours = gym.make_vec(env_id, 3, render_mode="ansi", **options)
    theirs = gym.make_vec(env_id, 3, "sync", render_mode="ansi", **options)
    for envs in ours, theirs:
        envs.reset(seed=0)
        envs.step(np.zeros(3, int))
    for name in "spec", "observation_space", "action_space", "render_mode", "P", "render":
        assert ours.get_attr(name) == theirs.get_attr(name), name
    np.testing.assert_array_equal(ours.call("action_masks"), theirs.call("action_masks"))
    first, _ = gym.make(env_id, **options).reset(seed=0)
    assert ours.call("state_of", first) == theirs.call("state_of", first)


@pytest.mark.parametrize(("env_id", "options"), GAMES)
def test_a_vec_env_of_stable_baselines_has_the_spec_of_a_single_env(env_id, options):
    envs, single = knowwhen.make_sb3_vec_env(env_id, 2, **options), gym.make(env_id, **options)
    assert envs.get_attr("spec") == [single.spec] * 2
    assert envs.get_attr("P", indices=1) == [single.unwrapped.P]
    assert not envs.has_attr("np_random")


def test_what_would_need_single_envs_is_refused():
    envs = gym.make_vec("MontyHall-v0", 2)
    with pytest.raises(AttributeError, match='vectorization_mode="sync"'):
        envs.call("reset")
    with pytest.raises(AttributeError, match="options are fixed"):
        envs.set_attr("doors", 4)
