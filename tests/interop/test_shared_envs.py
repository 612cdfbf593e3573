"""An env that a policy, or another thread, has a hold on too."""

import ctypes
import pickle
import threading
from array import array
from copy import copy, deepcopy

import gymnasium as gym
import numpy as np
import pytest

import knowwhen
from knowwhen.core.copying import copy_with_views
from knowwhen.interop.code.snapshot import CodeSnapshot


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


class ViewedTrack(Track):
    """Writes its place to a buffer, and observes it through a view of that buffer."""

    def __init__(self, buffer, view_of):
        self.place, self.view = buffer, view_of(buffer)

    def step(self, action):
        _, reward, terminated, truncated, info = super().step(action)
        return int(self.view[0]), reward, bool(terminated), truncated, info


def new_tensor():
    return pytest.importorskip("torch").from_numpy(np.zeros(2, int))


BUFFERS_AND_VIEWS = {
    "a slice": (lambda: np.zeros(2, int), lambda buffer: buffer[:1]),
    "a read-only view": (lambda: np.zeros(1, int), lambda buffer: np.broadcast_to(buffer, 3)),
    "a memoryview": (lambda: np.zeros(2, int), memoryview),
    "objects": (lambda: np.zeros(2, object), lambda buffer: buffer[:1]),
    "a masked array": (lambda: np.ma.zeros(2, int), lambda buffer: buffer[:1]),
    "a bytearray": (lambda: bytearray(2), lambda buffer: np.frombuffer(buffer, np.uint8)),
    "an array.array": (lambda: array("B", [0]), lambda buffer: np.frombuffer(buffer, np.uint8)),
    "ctypes": (lambda: (ctypes.c_int * 2)(), np.ctypeslib.as_array),
    "a tensor": (new_tensor, lambda buffer: buffer.numpy()),
}


@pytest.mark.parametrize("kind", BUFFERS_AND_VIEWS)
def test_a_view_follows_its_buffer_during_play_and_afterwards(kind):
    make_buffer, view_of = BUFFERS_AND_VIEWS[kind]
    env = ViewedTrack(make_buffer(), view_of)
    env.step(0)
    policy = knowwhen.as_policy([0, 1, 0, 1])
    assert knowwhen.evaluate(policy, env, episodes=20, seed=0).value == 4
    assert env.step(1)[:2] == (2, 1.0)


def test_an_array_that_play_resizes_in_place_is_put_back():
    class Growing(Track):
        def __init__(self):
            self.place, self.trail = [0], np.ones(1)

        def step(self, action):
            self.trail.resize(len(self.trail) + 1, refcheck=False)
            return super().step(action)

    env = Growing()
    assert knowwhen.evaluate(knowwhen.as_policy([0, 1, 0, 1]), env, episodes=20).value == 4
    assert env.trail.tolist() == [1]


def sliced_track():
    return ViewedTrack(np.zeros(2, int), lambda buffer: buffer[:1])


def test_a_view_follows_its_buffer_in_exact_results():
    env = sliced_track()
    result = knowwhen.evaluate(knowwhen.as_policy([0, 1, 0, 1]), env, exact=True)
    assert result.value == 4
    assert knowwhen.solve(env).values[0] == 4


def test_a_view_follows_its_buffer_in_a_learners_copy_of_the_env():
    def learner(make_env, steps, seed):
        env = make_env()
        env.reset()
        observations.extend(env.step(0)[0] for _ in range(3))
        return lambda obs: 0

    observations = []
    knowwhen.train(learner, sliced_track(), steps=10, seed=0)
    assert observations[:3] == [1, 2, 3]


@pytest.mark.slow
def test_a_view_follows_its_buffer_in_a_copy_from_a_worker():
    envs = gym.vector.AsyncVectorEnv([sliced_track], context="fork")
    try:
        assert knowwhen.evaluate(lambda obs: obs % 2, envs, episodes=20, seed=0).value == 4
    finally:
        envs.close()


@pytest.mark.parametrize(
    "copied", [copy_with_views, lambda thing: pickle.loads(CodeSnapshot.of(thing, []).used)]
)
@pytest.mark.parametrize(
    ("buffer", "view_of"),
    [
        (np.arange(6), lambda buffer: buffer[::-2]),
        (np.arange(6).reshape(2, 3).copy("F"), lambda buffer: buffer[1, 1:]),
        (np.arange(6).reshape(2, 3), np.transpose),
        (bytearray(range(6)), lambda buffer: np.frombuffer(buffer, np.uint8)[2:]),
        (array("i", range(6)), lambda buffer: np.frombuffer(buffer, np.intc)),
    ],
)
def test_a_copied_view_shows_the_copied_buffer(copied, buffer, view_of):
    before = view_of(buffer).tolist()
    view, buffer_copy = copied([view_of(buffer), buffer])
    assert view.tolist() == before
    view += 1
    assert view_of(buffer_copy).tolist() == view.tolist()
    assert view_of(buffer).tolist() == before


def test_the_objects_in_an_array_are_left_as_they_were():
    class Logged(Track):
        def step(self, action):
            self.logs[0].append(action)
            return super().step(action)

    env, log = Logged(), []
    env.logs = np.array([log, None], object)
    env.records = np.zeros(2, [("place", int), ("note", object)])
    knowwhen.evaluate("random", env, episodes=3, seed=0)
    assert env.logs[0] is log
    assert log == []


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
