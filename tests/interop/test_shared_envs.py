"""An env that a policy, or another thread, has a hold on too."""

import pickle
import threading
from copy import copy, deepcopy

import gymnasium as gym
import pytest

import knowwhen


class Track(gym.Env):
    """The right action is 1 at each odd place."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self):
        self.place = [0]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place[0] = 0
        return 0, {}

    def step(self, action):
        is_right = action == self.place[0] % 2
        self.place[0] += 1
        return self.place[0], float(is_right), self.place[0] == 4, False, {}


def test_a_policy_sees_its_envs_list_change_however_it_holds_it():
    env = gym.wrappers.RecordEpisodeStatistics(Track())
    far_away = {"planner": [lambda place=env.unwrapped.place: place[0]]}
    result = knowwhen.evaluate(lambda obs: far_away["planner"][0]() % 2, env, episodes=20, seed=0)
    assert result.value == 4
    assert (env.episode_count, env.unwrapped.place) == (0, [4])


def test_a_policy_that_is_no_code_of_the_users_leaves_the_env_as_it_was():
    env = Track()
    assert knowwhen.evaluate(knowwhen.as_policy([0, 1, 0, 1]), env, episodes=20).value == 4
    assert vars(env) == {"place": [0]}


@pytest.mark.parametrize("copied", [copy, deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_policy_may_look_ahead_in_a_copy_of_its_env(copied):
    class Swapped(gym.ActionWrapper):
        def action(self, action):
            return 3 - action

    env = Swapped(gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False))

    def goes_furthest(obs):
        return max(range(4), key=lambda action: copied(env.unwrapped).step(3 - action)[0])

    assert knowwhen.evaluate(goes_furthest, env, episodes=5, seed=0, gamma=0.5).value == 0.5


@pytest.mark.parametrize("make", [Track, lambda: gym.make("FrozenLake-v1")])
@pytest.mark.parametrize("episodes", [1, 3])
def test_an_env_that_another_thread_plays_is_refused(make, episodes):
    def policy(obs):
        (other := threading.Thread(target=env.reset)).start()
        other.join()
        return 0

    env = make()
    with pytest.raises(ValueError, match="another thread is playing"):
        knowwhen.evaluate(policy, env, episodes=episodes, seed=0)
    assert knowwhen.evaluate(lambda obs: 0, env, episodes=3, seed=0).episodes == 3


@pytest.mark.parametrize("env_id", ["MontyHall-v0", "FrozenLake-v1"])
def test_of_two_threads_that_grade_in_one_env_the_second_is_refused(env_id):
    env, refusals = gym.make(env_id), []

    def second():
        try:
            knowwhen.optimal_value(env)
        except ValueError as refusal:
            refusals.append(str(refusal))

    def policy(obs):
        if not refusals:
            (other := threading.Thread(target=second)).start()
            other.join()
        return 0

    alone = knowwhen.evaluate(lambda obs: 0, env, episodes=20, seed=0)
    assert knowwhen.evaluate(policy, env, episodes=20, seed=0) == alone
    assert refusals[0].startswith("another thread is playing")
