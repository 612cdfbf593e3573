"""The shortcuts that make options fast give exactly what the plain way gives."""

import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, assert_same, each
from gymnasium.vector import AutoresetMode

from knowwhen.core.adapters import vector
from knowwhen.core.engine.logarithm import simd_log
from knowwhen.core.engine.registers import VARYING, fit_to_registers
from knowwhen.core.engine.streams import as_uniform, scale, substream
from knowwhen.envs.high_card.rules import GO_ON, TAKE
from knowwhen.envs.monty_hall.rules import HOSTS

# Each size of game is compiled anew, so these keep to few sizes.
SIZED = [
    *((MONTY, {"doors": 5, "rounds": 2, "host": host}) for host in HOSTS),
    (BAR, {"suspects": True, "evenings": 4}),
    (BAR, {"suspects": True, "attendance": 0.3, "max_episode_steps": 3}),
]


@pytest.mark.lengthy
@each(SIZED)
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_specialised_loops_play_as_the_general_ones_do(env_id, options, mode, monkeypatch):
    general = gym.make_vec(env_id, 37, autoreset_mode=mode, **options)
    monkeypatch.setattr(vector, "_ENVS_WORTH_SPECIALISING", 37)
    special = gym.make_vec(env_id, 37, autoreset_mode=mode, **options)
    assert general._batch.states.flags.c_contiguous
    assert special._batch.states.flags.f_contiguous
    assert_same(special.reset(seed=1), general.reset(seed=1))
    choices = general.single_action_space.n
    for step, actions in enumerate(np.random.default_rng(0).integers(choices, size=(10, 37))):
        if step == 5:
            special = pickle.loads(pickle.dumps(special))
        assert_same(special.step(actions), general.step(actions))


@each([(MONTY, {"doors": 9}), (BAR, {"patrons": 13}), (BAR, {"patrons": 6, "suspects": True})])
def test_a_game_too_large_for_registers_keeps_the_general_rules(env_id, options):
    assert fit_to_registers(gym.make(env_id, **options).unwrapped.game.rules).widths() == VARYING


@each([(MONTY, {"doors": 20, "rounds": 3}), (CARDS, {"deck": "uniform", "goal": "rank"})])
def test_a_batch_of_several_blocks_plays_as_single_envs_do(env_id, options):
    batch = gym.make_vec(env_id, 70, **options)
    singles = gym.make_vec(env_id, 70, vectorization_mode="sync", **options)
    assert_same(batch.reset(seed=1), singles.reset(seed=1))
    for actions in np.random.default_rng(0).integers(batch.single_action_space.n, size=(12, 70)):
        assert_same(batch.step(actions), singles.step(actions))


def test_the_logarithm_is_as_accurate_as_it_claims():
    rng = np.random.default_rng(0)
    edges = [2.0**-53, 1 - 2.0**-53, 0.5, math.sqrt(0.5), math.nextafter(math.sqrt(0.5), 0)]
    for number in [*edges, *rng.random(2000), *2 ** rng.uniform(-53, 0, 2000)]:
        assert simd_log(number) == pytest.approx(math.log(number), rel=2**-50, abs=0)


def plainly_dealt(stream, size):
    """The ranks and values of the cards in their order, by one draw after another."""
    with np.errstate(over="ignore"):  # The random streams wrap around on purpose.
        draws = [substream(stream, draw) for draw in range(2 * size)]
    ranks, values, height = [0] * size, [], 1.0
    for card in range(size):
        other = scale(draws[card], card + 1)
        ranks[card], ranks[other] = ranks[other], card + 1
        height *= as_uniform(draws[size + card]) ** (1 / (size - card))
        values.append((int(height * 2**40) + 0.5) / 2**40)
    return ranks, [values[rank - 1] for rank in ranks]


@pytest.mark.parametrize(("size", "episodes"), [(3, 20), (33, 200), (100, 200), (5000, 8)])
def test_cards_found_on_demand_are_those_of_a_plain_deal_to_the_last_bit(size, episodes):
    env = gym.make(CARDS, deck_size=size, deck="uniform", goal="value").unwrapped
    for seed in range(episodes):
        seen = [env.reset(seed=seed)[0]]
        ranks, values = plainly_dealt(env._state[0], size)
        last = size - 1 if seed % 8 == 7 else min(seed % 8, size - 1)
        seen += [env.step(GO_ON)[0] for _ in range(last)]
        _, reward, _, _, info = env.step(TAKE)
        assert (reward, info["rank"]) == (values[last], ranks[last])
        shown = np.column_stack([values, np.maximum.accumulate(values)]).astype(np.float32)
        assert np.array_equal(np.array(seen)[:, -2:], shown[: last + 1])


@pytest.mark.parametrize("size", [1, 2, 3, 32, 33, 100])
def test_a_cards_rank_so_far_agrees_with_the_values_seen(size):
    envs = gym.make_vec(CARDS, 50, deck_size=size, deck="numbered", goal="rank")
    seen = [envs.reset(seed=0)[0], *(envs.step([GO_ON] * 50)[0] for _ in range(size - 1))]
    values = np.array(seen)[:, :, -2]
    assert (np.float32(np.arange(1, size + 1) / size) == np.sort(values, axis=0).T).all()
    for card, obs in enumerate(seen):
        assert np.array_equal(np.rint(1 / obs[:, 2]), (values[: card + 1] >= values[card]).sum(0))
