"""Hand-coded strategies and greedy tables, against known values and worked examples."""

from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY

import knowwhen
from knowwhen.agents.compiled_agent import CompiledAgent
from knowwhen.agents.tabular.q_table import make_table
from knowwhen.envs.bar_brawl.rules import DONT_KNOW, FIGHT, NO_FIGHT
from knowwhen.envs.monty_hall.rules import CLOSED, HELD, OPEN


@pytest.mark.parametrize(
    ("env_id", "options", "name", "value"),
    [
        (MONTY, {}, "switch:1/4", 3 / 4 * 1 / 3 + 1 / 4 * 2 / 3),
        (MONTY, {"doors": 4, "rounds": 2}, "keep", 1 / 4),
        (MONTY, {"doors": 4, "rounds": 2}, "switch", 5 / 8),
        (MONTY, {"doors": 4, "rounds": 2}, "switch-last", 3 / 4),
        # Skipping k of n cards wins with the chance k/n * (1/k + ... + 1/(n - 1)).
        (CARDS, {"deck_size": 4}, "skip:1", 11 / 24),
        (CARDS, {"deck_size": 4}, "skip:2", 5 / 12),
        (CARDS, {"deck_size": 4}, "skip", 11 / 24),
        (CARDS, {"deck_size": 4}, "pick:3", 1 / 4),
        # It loses only if the cards come in rising order, when it uses both picks too soon.
        ("HighCardPicks-v0", {"deck_size": 3, "picks": 2}, "thresholds", 5 / 6),
    ],
)
def test_a_strategy_has_its_known_value(env_id, options, name, value):
    result = knowwhen.evaluate(name, gym.make(env_id, **options), exact=True)
    assert result.value == pytest.approx(value, abs=1e-12)


def test_a_reservation_price_is_worth_the_mean_sale_less_the_cost_of_waiting():
    env = gym.make("HouseSelling-v0", highest=10, cost=1)
    values = [knowwhen.evaluate(f"reserve:{price}", env).value for price in range(1, 11)]
    by_formula = [(price + 10) / 2 - Fraction(10, 11 - price) for price in range(1, 11)]
    assert np.diff(values) == pytest.approx(np.diff(np.array(by_formula, float)))
    assert knowwhen.evaluate("reserve", env).value == pytest.approx(max(values))


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("enumeration", [DONT_KNOW, FIGHT, NO_FIGHT]),
        ("memorization", [DONT_KNOW, FIGHT, DONT_KNOW]),
    ],
)
def test_a_bar_strategy_learns_from_a_fight_and_forgets_it_in_the_next_game(name, answers):
    """Patron 1 fights when alone. So he is the instigator, and patron 2 cannot fight alone."""
    agent = knowwhen.make_agent(name, gym.make(BAR, patrons=2, evenings=4))
    # The crowd, the share of the evenings that have passed, and whether it was told calm or fight.
    evenings = [[1, 0, 0, 0, 0], [1, 0, 0.25, 0, 1], [0, 1, 0.5, 0, 0]]
    for _ in range(2):
        assert [agent.act(np.array(evening)) for evening in evenings] == answers


def table_agent(env, keys, values, visits, features):
    game, rows = env.unwrapped.game, (np.array(rows, float) for rows in (keys, values, visits))
    return CompiledAgent(game, make_table(game, *rows, features=features))


def test_a_table_plays_its_best_unmasked_action_and_the_first_for_an_unknown_observation():
    offer = [HELD, OPEN, CLOSED]
    agent = table_agent(gym.make(MONTY), [offer], [[-2, 5, -1]], [[1, 1, 1]], "plain")
    assert agent.act(np.array(offer)) == 2
    assert agent.predict(np.array(offer), action_masks=np.ones(3))[0] == 1
    assert agent.act(np.array([OPEN, CLOSED, HELD])) == 1


def test_a_row_by_kind_serves_every_order_of_the_doors():
    kinds = sorted([CLOSED, HELD, OPEN])
    counts = [{CLOSED: 3, HELD: 1, OPEN: 1}[kind] for kind in kinds]
    values = [{CLOSED: 0.27, HELD: 0.2, OPEN: 0}[kind] for kind in kinds]
    agent = table_agent(gym.make(MONTY, doors=5), [counts], [values], [[1, 1, 1]], "by-kind")
    assert agent.act(np.array([HELD, OPEN, CLOSED, CLOSED, CLOSED])) == 2
    assert agent.act(np.array([HELD, CLOSED, CLOSED, CLOSED, OPEN])) == 1


def test_a_magnified_row_serves_neighbours_in_the_middle_and_not_near_a_bound():
    def key(distance):
        """A float32's exponent and first two bits, for a distance from the lower bound."""
        return 2 * (int(np.float32(distance).view(np.int32)) >> 21)

    env = gym.make(CARDS, deck_size=1000)
    keys = [[key(0.4), key(0)], [key(0.004), key(0)]]
    agent = table_agent(env, keys, [[0, 1]] * 2, [[1, 1]] * 2, "magnified")
    taken = [card for card in range(1, 1000) if agent.act(np.array([card / 1000, 0]))]
    assert taken == [4, *range(375, 438)]  # From 3/8 up to 7/16.
