import gymnasium as gym
import numpy as np
import pytest
from games import MONTY, assert_agrees, assert_even, episode, many

import knowwhen

CLOSED, HELD, OPEN = range(3)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("ending", [CLOSED, HELD, OPEN])
def test_a_game_move_by_move(seed, ending):
    env = gym.make(MONTY)
    assert env.reset(seed=seed)[0].tolist() == [CLOSED] * 3
    obs, reward, over, _, info = env.step(1)
    assert (obs[1], sorted(obs), reward, over) == (HELD, [CLOSED, HELD, OPEN], 0, False)
    assert (
        info["action_mask"].tolist() == env.unwrapped.action_masks().tolist() == list(obs != OPEN)
    )

    door = obs.tolist().index(ending)
    last, reward, over, _, info = env.step(door)
    assert over
    assert (info["prize_doors"].sum(), info["prize_doors"][obs == OPEN].sum()) == (1, 0)
    assert (reward, info["switched"]) == (info["prize_doors"][door], ending != HELD)
    assert np.flatnonzero(last == HELD).tolist() == ([] if ending == OPEN else [door])


@pytest.mark.parametrize(("doors", "reveals", "ways"), [(3, 1, 2), (5, 1, 4), (5, 2, 6)])
def test_the_prize_and_the_hosts_choice_are_uniform(doors, reveals, ways):
    envs, _ = many(MONTY, 1000, doors=doors, reveals=reveals)
    first, games = np.zeros(1000, int), []
    for _ in range(20):
        games.append((envs.step(first)[0], envs.step(first)[-1]["prize_doors"]))
        envs.reset()
    shown, prizes = map(np.concatenate, zip(*games, strict=True))
    assert_even(prizes, doors)
    assert_even(shown[prizes[:, 0] == 1], ways)


def test_a_door_with_no_chance_never_hides_the_prize():
    env = gym.make(MONTY, prize_odds=[0, 1, 0])
    assert all(episode(env, lambda obs: 1, seed)[1] == [0, 1] for seed in range(50))


def test_a_thousand_doors_have_an_optimum_and_an_agent():
    env = gym.make(MONTY, doors=1000, reveals=998)
    assert knowwhen.optimal_value(env) == pytest.approx(0.999)
    result = knowwhen.evaluate("optimal", env, episodes=2000, seed=0)
    assert result.stats == {"switch_rate": 1}
    assert_agrees(result, 0.999)
