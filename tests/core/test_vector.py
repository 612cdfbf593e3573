import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from games import CARDS, IDS, MONTY, PROBLEMS, VARIANTS, assert_same, each, many
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from packaging.version import Version
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import knowwhen

ENVS = 37  # Several SIMD blocks, and a remainder.
LIMITED = [
    (MONTY, {"max_episode_steps": 1}),
    (MONTY, {"doors": 5, "rounds": 2, "max_episode_steps": 2}),
    (CARDS, {"max_episode_steps": 3}),
    ("BiasedHost-v0", {"max_episode_steps": 1}),
    ("HouseSelling-v0", {"max_episode_steps": 2}),
]


@each(VARIANTS + PROBLEMS + LIMITED)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_gives_the_trajectories_of_single_envs(env_id, options, mode):
    ours = gym.make_vec(env_id, ENVS, autoreset_mode=mode, **options)
    theirs = gym.make_vec(env_id, ENVS, "sync", {"autoreset_mode": mode}, **options)
    assert not isinstance(ours, gym.vector.SyncVectorEnv)
    assert ours.metadata["autoreset_mode"] is mode
    history = [(ours.reset(seed=7), copy.deepcopy(theirs.reset(seed=7)))]
    endings = 0
    for actions in np.random.default_rng(0).integers(ours.single_action_space.n, size=(25, ENVS)):
        history.append((ours.step(actions), copy.deepcopy(theirs.step(actions))))
        assert_same(ours.action_masks(), np.array(theirs.call("action_masks")))
        ended = history[-1][1][2] | history[-1][1][3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            resets = [envs.reset(options={"reset_mask": ended.copy()}) for envs in (ours, theirs)]
            history.append((resets[0], copy.deepcopy(resets[1])))
    assert endings > 2 * ENVS
    for pair in history:  # Only now, so that an array written to later would show.
        assert_same(*pair)


@pytest.mark.parametrize("actions", [[0, 3, 0], [0, -1, 0], [0, 0], [0.0, 1.0, 1.0], 0])
def test_bad_actions_leave_every_env_as_it_was(actions):
    (envs, _), (twin, _) = many(MONTY, 3), many(MONTY, 3)
    with pytest.raises(ValueError, match="whole number"):
        envs.step(actions)
    assert_same(envs.step([0, 1, 2]), twin.step([0, 1, 2]))


@pytest.mark.parametrize(
    "actions",
    [np.ones(5, bool), np.ones(5, ">i8"), np.ones(10, int)[::2], np.broadcast_to(1, 5)],
    ids=["bool", "big-endian", "strided", "broadcast"],
)
def test_actions_may_lie_in_memory_in_any_way(actions):
    assert_same(many(MONTY, 5)[0].step(actions), many(MONTY, 5)[0].step([1] * 5))


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("count", [1, 20])
def test_survives_pickling_in_mid_episode(env_id, count):
    envs, _ = many(env_id, count)
    envs.step([0] * count)
    twins = pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs)
    for actions in np.random.default_rng(0).integers(2, size=(12, count)):  # Into later episodes.
        expected = envs.step(actions)
        for twin in twins:
            assert_same(twin.step(actions), expected)


@pytest.mark.skipif(
    Version(gym.__version__) < Version("1.3"), reason="these wrappers of Gymnasium do not stack yet"
)
def test_gymnasiums_vector_wrappers_work():
    envs = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(gym.make_vec(MONTY, 8)))
    envs = wrappers.DictInfoToList(envs)
    envs.reset(seed=0)
    envs.step(np.zeros(8, int))
    infos = envs.step(np.zeros(8, int))[-1]
    assert [info["episode"]["r"] for info in infos] == [info["prize_doors"][0] for info in infos]
    assert {float(info["episode"]["r"]) for info in infos} == {0, 1}


def test_disabled_autoreset_refuses_to_step_an_ended_env():
    envs, _ = many(CARDS, 2, autoreset_mode="Disabled")
    envs.step([0, 1])
    with pytest.raises(gym.error.ResetNeeded, match="env 1 has ended"):
        envs.step([0, 0])


@each([(env_id, {}) for env_id in IDS] + PROBLEMS + LIMITED)
def test_the_sb3_env_gives_the_trajectories_of_monitored_single_envs(env_id, options):
    ours = knowwhen.make_sb3_vec_env(env_id, 5, **options)
    theirs = make_vec_env(env_id, 5, env_kwargs=options)
    theirs._seeds = list(ours.seed(0))
    assert_same(ours.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(20, 5)):
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        assert_same(tuple(arrays), tuple(expected))
        for pair in zip(infos, expected_infos, strict=True):
            for info in pair:
                info.get("episode", {}).pop("t", None)
            assert_same(*pair)
        assert_same(*(np.array(envs.env_method("action_masks")) for envs in (ours, theirs)))


def test_neighbouring_seeds_share_no_stream():
    first, second = (knowwhen.make_sb3_vec_env(CARDS, 9, seed, deck="uniform") for seed in (0, 1))
    assert len({*first.reset()[:, 2], *second.reset()[:, 2]}) == 18


def test_sb3_helpers_take_our_agents():
    envs = knowwhen.make_sb3_vec_env("BarBrawl-v0", 4, seed=0, crowd="adversary")
    assert evaluate_policy(knowwhen.make_agent("enumeration", envs), envs, 12) == (12, 0)
