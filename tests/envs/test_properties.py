"""Random options and random policies: rules, model, solver and agents must all agree."""

import zlib

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, assert_agrees, solved_value
from hypothesis import given, settings
from hypothesis import strategies as st

import knowwhen


@st.composite
def monty_halls(draw):
    doors = draw(st.integers(3, 6))
    prizes = draw(st.integers(1, doors - 2))
    reveals = draw(st.integers(1, doors - prizes - 1))
    options = {"doors": doors, "prizes": prizes, "reveals": reveals}
    options["rounds"] = draw(st.integers(1, min(3, (doors - prizes - 1) // reveals)))
    options["host"] = draw(
        st.sampled_from(["standard", "crawl", "fall", "angel", "devil", "no_offer"])
    )
    if prizes == 1 and draw(st.booleans()):
        weights = draw(st.lists(st.integers(0, 5), min_size=doors, max_size=doors).filter(any))
        options["prize_odds"] = [weight / sum(weights) for weight in weights]
    return MONTY, options


@st.composite
def high_cards(draw):
    deck = draw(st.sampled_from(["hidden", "numbered"]))
    size = draw(st.integers(2, 20 if deck == "hidden" else 6))
    options = {"deck": deck, "deck_size": size}
    options["goal"] = draw(st.sampled_from(["best", "second", "top", "rank"]))
    return CARDS, options | (
        {"top": draw(st.integers(1, size))} if options["goal"] == "top" else {}
    )


@st.composite
def bar_brawls(draw):
    options = {"patrons": draw(st.integers(2, 3)), "evenings": draw(st.integers(1, 7))}
    crowds = [{"crowd": "adversary"}, *({"attendance": p} for p in (0, 0.2, 0.5, 0.9, 1))]
    return BAR, options | draw(st.sampled_from(crowds)) | {"suspects": draw(st.booleans())}


games = monty_halls() | high_cards() | bar_brawls()


@pytest.mark.lengthy
@settings(max_examples=120)
@given(games)
def test_the_optimal_agent_earns_what_formula_and_solver_say(game):
    env = gym.make(game[0], **game[1])
    best = knowwhen.optimal_value(env)
    assert solved_value(env.unwrapped.game) == pytest.approx(best, abs=1e-10)
    assert_agrees(knowwhen.evaluate("optimal", env, episodes=20_000, seed=0), best)
    if knowwhen.make_agent("optimal", env).memoryless:
        assert knowwhen.evaluate("optimal", env, exact=True).regret == 0
    else:  # Only these hide something that the player has seen.
        assert game[1].get("rounds", 1) > 1 or game[1].get("suspects") is False


@pytest.mark.lengthy
@settings(max_examples=60)
@given(games, st.integers(0, 999), st.booleans())
def test_a_random_policy_is_graded_soundly(game, seed, draws):
    env, answers = gym.make(game[0], **game[1]), {}

    def policy(obs):
        key = obs.tobytes()
        if key not in answers:
            rng = np.random.default_rng([seed, zlib.crc32(key)])
            chances = rng.dirichlet(np.ones(env.action_space.n))
            answers[key] = chances if draws else chances.argmax()
        return answers[key]

    exact = knowwhen.evaluate(policy, env, exact=True)
    assert exact.regret >= 0
    assert_agrees(knowwhen.evaluate(policy, env, episodes=800, seed=seed), exact.value)
    costs = [mistake.cost for mistake in knowwhen.explain(policy, env)]
    assert costs == sorted(costs, reverse=True)
    assert sum(costs) == pytest.approx(exact.regret, abs=1e-9)


@settings(max_examples=25)
@given(st.integers(1, 1500), st.sampled_from(["best", "value"]))
def test_the_uniform_decks_formulas_match_play(deck_size, goal):
    env = gym.make(CARDS, deck="uniform", deck_size=deck_size, goal=goal)
    result = knowwhen.evaluate("optimal", env, episodes=10**6 // deck_size, seed=0)
    assert_agrees(result, result.optimal)
