import gymnasium as gym
import numpy as np
import pytest
from games import CARDS, RARE, SIGMAS, assert_agrees, assert_even, each, many
from scipy import optimize, stats

import knowwhen
from knowwhen.envs.high_card.skipping import skip_values


def whole_decks(count, deck_size, **options):
    """[deck, card, column] of observations, and each card's rank, found by taking it."""
    seen, ranks = [], []
    for position in range(deck_size):
        envs, obs = many(CARDS, count, deck_size=deck_size, **options)
        for _ in range(position):
            obs = envs.step(np.zeros(count, int))[0]
        last, _, over, _, info = envs.step(np.ones(count, int))
        assert over.all()
        assert (last == obs).all()
        assert (info["position"] == position + 1).all()
        seen.append(obs)
        ranks.append(info["rank"])
    return np.stack(seen, axis=1), np.stack(ranks, axis=1)


@pytest.mark.parametrize("options", [{}, {"goal": "rank"}, {"deck": "disguised"}])
def test_every_order_of_the_deck_is_as_likely(options):
    seen, ranks = whole_decks(6000, 4, **options)
    assert (np.sort(ranks) == [1, 2, 3, 4]).all()
    assert_even(ranks, 24)
    assert (seen[..., 1] == (ranks == np.minimum.accumulate(ranks, axis=1))).all()


def test_ranks_and_values_show_as_documented():
    seen, ranks = whole_decks(200, 5, goal="rank", deck="numbered")
    so_far = np.tril(ranks[:, :, None] >= ranks[:, None, :]).sum(axis=2)
    assert seen[..., 0] == pytest.approx(np.tile(np.arange(1, 6) / 5, (200, 1)))
    assert seen[..., 2] == pytest.approx(1 / so_far)
    assert seen[..., 3] == pytest.approx((6 - ranks) / 5)
    assert (seen[..., 4] == np.maximum.accumulate(seen[..., 3], axis=1)).all()


def test_the_uniform_deck_is_uniform():
    assert (
        stats.kstest(whole_decks(3000, 5, deck="uniform")[0][..., 2].ravel(), "uniform")[1] > RARE
    )


def fitted_win_rate(seen, ranks):
    """Fit, last card first, whether to take a leading card in each band of values; then test it."""
    half, cards = len(ranks) // 2, ranks.shape[1]
    wins = ranks[:, -1] == 1
    for card in reversed(range(cards - 1)):
        leads, value, best = seen[:, card, 1] == 1, seen[:, card, 2], ranks[:, card] == 1
        fit = np.flatnonzero(leads[:half])
        band = np.digitize(value, np.quantile(value[fit], np.arange(1, 25) / 25))
        gain = np.bincount(band[fit], 1.0 * best[fit] - wins[fit], 25)
        wins = np.where(leads & (gain[band] > 0), best, wins)
    return wins[half:].mean(), wins[half:].std() / half**0.5


@pytest.mark.parametrize(("deck", "reaches"), [("disguised", 0.398690), ("uniform", 0.608699)])
def test_values_help_on_the_uniform_deck_but_not_in_disguise(deck, reaches):
    count = 400_000
    envs, obs = many(CARDS, count // 100, deck_size=10, deck=deck, autoreset_mode="SameStep")
    seen = []
    for _ in range(100 * 10):
        seen.append(obs)
        obs = envs.step(np.zeros(count // 100, int))[0]
    seen = np.array(seen).reshape(100, 10, -1, 4).transpose(0, 2, 1, 3).reshape(count, 10, 4)
    last_leader = 9 - seen[:, ::-1, 1].argmax(axis=1)
    rate, error = fitted_win_rate(seen, np.where(np.arange(10) == last_leader[:, None], 1, 2))
    assert SIGMAS * error < 0.01
    # A fitted rule may fall a little short of the optimum, but only luck takes it higher.
    assert reaches - 0.01 < rate < reaches + SIGMAS * error


@pytest.mark.parametrize("goal", ["best", "second", "top", "rank"])
def test_the_formula_for_skipping_matches_exact_grading(goal):
    env = gym.make(CARDS, deck_size=9, goal=goal)
    graded = [knowwhen.evaluate(f"skip:{cards}", env).value for cards in range(9)]
    assert skip_values(env.unwrapped.game) == pytest.approx(graded, abs=1e-12)
    assert knowwhen.evaluate("skip", env).value == pytest.approx(max(graded), abs=1e-12)


@pytest.mark.parametrize(
    ("options", "limit", "within"),
    [
        ({}, 1 / np.e, 1e-6),
        ({"goal": "second"}, 1 / 4, 1e-6),
        ({"goal": "rank"}, -3.8695, 1e-3),
        ({"deck": "uniform"}, 0.580164, 2e-6),
    ],
)
def test_a_million_cards_near_the_limit_of_an_endless_deck(options, limit, within):
    env = gym.make(CARDS, deck_size=10**6, **options)
    assert knowwhen.optimal_value(env) == pytest.approx(limit, abs=within)


@pytest.mark.parametrize("cards", [3, 50, 1000])
def test_the_uniform_deck_has_the_optima_of_the_literature(cards):
    """Moser's recursion for the value taken, and Sakaguchi's sum for the chance of the best."""

    def threshold(to_come):
        counts = np.arange(1, to_come + 1)
        lowest = 1 - 0.9 / to_come
        return optimize.brentq(lambda t: ((t**-counts - 1) / counts).sum() - 1, lowest, 1)

    value, total = 0, 1
    for _ in range(cards):
        value = (1 + value**2) / 2
    for to_come in range(1, cards):
        powers = np.arange(cards - to_come, cards)
        total += (threshold(to_come) ** powers / powers).sum()
    for goal, truth in ("value", value), ("best", total / cards):
        env = gym.make(CARDS, deck_size=cards, deck="uniform", goal=goal)
        assert knowwhen.optimal_value(env) == pytest.approx(truth, abs=1e-9)


@each([(CARDS, {"deck": "uniform", "goal": "rank"}), (CARDS, {"deck": "disguised"})])
def test_an_unknown_optimum_is_not_invented(env_id, options):
    env = gym.make(env_id, **options)
    assert knowwhen.optimal_value(env) is None
    assert knowwhen.evaluate("skip", env, episodes=10).regret is None
    with pytest.raises(ValueError, match=r"no optimal agent.*(Robbins|disguised values)"):
        knowwhen.make_agent("optimal", env)


def test_the_position_survives_float32_in_the_largest_deck():
    env = gym.make(CARDS, deck_size=10**6)
    assert knowwhen.evaluate("pick:999999", env, episodes=2).stats["cards_passed"] == 999_998
    assert_agrees(knowwhen.evaluate("optimal", env, episodes=50, seed=0), 1 / np.e)


def test_the_optimal_agent_starts_taking_at_the_right_card_of_a_million():
    """It passes a leading card while 1/card + ... + 1/(cards - 1) is over 1."""
    cards = 10**6
    passed = np.count_nonzero(np.cumsum(1 / np.arange(cards - 1, 0, -1)) > 1)
    agent = knowwhen.make_agent("optimal", gym.make(CARDS, deck_size=cards))
    assert [agent.act(np.float32([card / cards, 1])) for card in (passed, passed + 1)] == [0, 1]
