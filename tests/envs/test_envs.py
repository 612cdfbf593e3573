"""What every game and variant promises through Gymnasium's interface."""

import copy
import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, IDS, MONTY, PROBLEMS, VARIANTS, each, episode
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as sb3_check_env

PLAYTHROUGHS = Path(__file__).with_name("playthroughs.json")


def ending(env_id):
    """Action 0, but for the game in which that would never end an episode."""
    return lambda obs: int(env_id == "HouseSelling-v0")


@each(VARIANTS + PROBLEMS)
@pytest.mark.filterwarnings("error")
def test_passes_both_checkers(env_id, options):
    check_env(gym.make(env_id, **options).unwrapped)
    sb3_check_env(gym.make(env_id, **options).unwrapped, skip_render_check=False)


@each(VARIANTS + PROBLEMS)
def test_observations_masks_and_infos_keep_their_form(env_id, options):
    env = gym.make(env_id, **options)
    env.action_space.seed(0)
    for seed in range(30):
        seen, _, infos = episode(env, lambda obs: env.action_space.sample(), seed)
        assert all(obs in env.observation_space for obs in seen)
        assert not np.shares_memory(seen[0], seen[1])
        assert all(info.keys() <= {"action_mask", "position"} for info in infos[:-1])
        assert infos[-1]["action_mask"].dtype == np.int8
        assert infos[-1]["action_mask"].all()
        assert env.unwrapped.action_masks().tolist() == [True] * env.action_space.n


@each(VARIANTS + PROBLEMS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_episode_plays_on_alike(env_id, options, clone):
    env = gym.make(env_id, **options)
    env.reset(seed=3)
    env.reset()
    go_on = 2 if env_id == BAR else 0
    if env.step(go_on)[2]:  # Some games end with their first move.
        env.reset()
    twin = clone(env)
    assert data_equivalence(env.step(go_on), twin.step(go_on), exact=True)
    assert data_equivalence(*(episode(one, ending(env_id)) for one in (env, twin)), exact=True)


@each(VARIANTS + PROBLEMS)
def test_a_deal_does_not_depend_on_earlier_play(env_id, options):
    played, abandoned = gym.make(env_id, **options), gym.make(env_id, **options)
    episode(played, lambda obs: played.action_space.n - 1, seed=5)
    abandoned.reset(seed=5)
    for _ in range(10):
        assert data_equivalence(*(episode(env, ending(env_id)) for env in (played, abandoned)))


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("action", [-1, 3, 2**70, 0.5, 1.0, "0", None, [0], np.array([0])])
def test_a_bad_action_leaves_the_episode_as_it_was(env_id, action):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match="action must be a whole number from 0 to"):
        env.step(action)
    assert data_equivalence(env.step(np.array(1)), twin.step(np.uint8(1)), exact=True)


@pytest.mark.parametrize("env_id", IDS)
def test_steps_outside_an_episode_raise(env_id):
    env = gym.make(env_id)
    with pytest.raises(gym.error.ResetNeeded, match="no episode is under way"):
        env.step(0)
    episode(env, lambda obs: 1)
    with pytest.raises(gym.error.ResetNeeded, match="no episode is under way"):
        env.step(0)


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (MONTY, {"doors": 2}, "doors must be a whole number from 3 to 1,000"),
        (MONTY, {"doors": 3.0}, "doors must be a whole number"),
        (MONTY, {"doors": 4, "reveals": 2, "rounds": 2}, r"reveals \* rounds"),
        (MONTY, {"host": "monty"}, "host must be one of standard, crawl"),
        (MONTY, {"prize_odds": [0.5, 0.5]}, "prize_odds must be 3 chances"),
        (MONTY, {"prize_odds": [0.5, 0.5, 0.5]}, "prize_odds must sum to 1"),
        (MONTY, {"prize_odds": [np.nan, 0.5, 0.5]}, "prize_odds must be a number"),
        (MONTY, {"doors": 4, "prizes": 2, "prize_odds": [0.25] * 4}, "for one prize"),
        (CARDS, {"deck_size": 0}, "deck_size must be a whole number from 1 to 1,000,000"),
        (CARDS, {"goal": "value"}, "needs deck='uniform'"),
        (CARDS, {"goal": "second", "deck_size": 1}, "deck_size of 2 or more"),
        (CARDS, {"goal": "top", "deck_size": 2}, "top must be a whole number from 1 to 2"),
        (CARDS, {"top": 5}, "top is for goal='top'"),
        (BAR, {"patrons": True}, "patrons must be a whole number"),
        (BAR, {"attendance": 1.5}, "attendance must be a number from 0 to 1"),
        (BAR, {"suspects": "yes"}, "suspects must be True or False"),
        (BAR, {"crowd": "adversary", "attendance": 0.2}, "the adversary picks"),
    ],
)
def test_a_bad_option_is_named(env_id, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **options)


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="no option 'door'; it has doors"):
        gym.make(MONTY, door=3)


def playthrough(env_id):
    env, turns = gym.make(env_id), iter(range(10**6))
    pattern = {MONTY: [0, 1, 2, 2, 1], CARDS: [0] * 6 + [1], BAR: [2, 2, 2, 0, 2, 1]}[env_id]
    lines = []
    for seed in [0, None, None, None, 1, None]:
        seen, rewards, infos = episode(env, lambda obs: pattern[next(turns) % len(pattern)], seed)
        facts = {name: np.asarray(value).tolist() for name, value in infos[-1].items()}
        lines.append(f"{np.array(seen, float).round(4).tolist()} {rewards} {sorted(facts.items())}")
    return lines


@pytest.mark.parametrize("env_id", IDS)
def test_seeded_playthroughs_never_change(env_id):
    """A change here changes a released game, which takes a new id."""
    assert playthrough(env_id) == json.loads(PLAYTHROUGHS.read_text())[env_id]
