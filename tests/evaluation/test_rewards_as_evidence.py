"""Where a reward tells what the observations do not, the key and the result say so."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest

import knowwhen


@dataclass(frozen=True)
class CryingBaby(knowwhen.Problem):
    """Kochenderfer's example. The state is whether the baby is hungry, and whether it cries."""

    shows_hunger_in_the_reward: bool = True
    actions = ("ignore", "feed")

    def start(self):
        yield 1, (False, False)

    def observe(self, state):
        return int(state[1])

    def step(self, state, action):
        reward = -5 * action - 10 * state[0] * self.shows_hunger_in_the_reward
        hunger = 0 if action else 1 if state[0] else 0.1
        for is_hungry, chance, cries in (True, hunger, 0.8), (False, 1 - hunger, 0.1):
            yield chance * cries, (is_hungry, True), reward, False
            yield chance * (1 - cries), (is_hungry, False), reward, False


def test_the_key_and_the_result_say_that_best_play_reads_the_rewards():
    key = knowwhen.solve(CryingBaby, gamma=0.9)
    assert key.value == pytest.approx(-16.071429)
    assert str(key).splitlines()[0].endswith("with the rewards read as evidence")
    for episodes in None, 10:
        result = knowwhen.evaluate("random", CryingBaby, gamma=0.9, episodes=episodes)
        assert "best play reads the rewards as evidence" in str(result)


def test_they_say_nothing_where_the_rewards_tell_nothing():
    class Short(CryingBaby):
        max_episode_steps = 4

    assert knowwhen.evaluate("random", Short(False)).note is None
    assert knowwhen.evaluate("random", Short(True)).note
    for game in "BiasedHost-v0", "FrozenLake-v1":
        assert "evidence" not in knowwhen.solve(game).title


class HiddenCoin(gym.Env):
    """The player calls one coin twice, and only the first reward tells how it fell."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.coin, self.calls = int(self.np_random.integers(2)), 0
        return self.calls, {}

    def step(self, action):
        self.calls += 1
        return self.calls, float(action == self.coin), self.calls == 2, False, {}

    def action_masks(self):
        return np.ones(2, bool)


def test_the_note_on_an_envs_own_masks_joins_the_note_on_rewards():
    note = knowwhen.evaluate("random", HiddenCoin(), exact=True).note
    assert "best play reads the rewards as evidence" in note
    assert "the env's own action masks" in note
