"""The learners, with no settings given, on Gymnasium's toy-text games."""

import gymnasium as gym
import pytest
from games import TAXI

import knowwhen
from knowwhen.agents.presets import defaults

CLIFF = "CliffWalking-v1"
# The optima are 0.744, 0.913, -13, -64.7, 7.93 and -0.0431. The first two need a clock, and the
# safest way round the cliff takes 17 steps.
NEAR_THE_OPTIMUM = {
    "FrozenLake-v1": 0.7,
    "FrozenLake8x8-v1": 0.82,
    CLIFF: -17.001,
    "CliffWalkingSlippery-v1": -72,
    TAXI: 7.7,
    "Blackjack-v1": -0.045,
}


@pytest.mark.lengthy
@pytest.mark.parametrize("learner", ["q-learning", "sarsa", "monte-carlo"])
@pytest.mark.parametrize("env_id", NEAR_THE_OPTIMUM)
def test_the_tables_get_near_the_optimum(learner, env_id):
    agent = knowwhen.train(learner, env_id, seed=0, record=False)
    assert knowwhen.evaluate(agent, env_id).value > NEAR_THE_OPTIMUM[env_id]


@pytest.mark.lengthy
def test_dqn_finds_the_way_along_the_cliff():
    agent = knowwhen.train("dqn", CLIFF, seed=0, steps=200_000, record=False)
    assert knowwhen.evaluate(agent, CLIFF).value > NEAR_THE_OPTIMUM[CLIFF]


@pytest.mark.parametrize("settings", [{}, {"epsilon": 0.1, "steps": 500_000}])
def test_sarsa_walks_further_from_the_cliff_and_earns_more_while_it_learns(settings):
    """Example 6.6 of Sutton and Barto, where the two earn about -25 and -50."""
    safe, bold = (
        knowwhen.train(name, CLIFF, seed=0, **settings) for name in ("sarsa", "q-learning")
    )
    assert knowwhen.evaluate(bold, CLIFF).regret == 0
    assert round((result := knowwhen.evaluate(safe, CLIFF)).value) in (-15, -17)
    assert result.note is None
    assert bold.training.mean_return < -45 < -30 < safe.training.mean_return < -15


@pytest.mark.parametrize(
    "wrap", [lambda env: env, lambda env: gym.wrappers.TransformReward(env, float)]
)
@pytest.mark.parametrize(("learner", "waiting"), [("q-learning", 1), ("sarsa", 0.5)])
def test_sarsa_values_the_next_action_as_it_is_played(learner, waiting, wrap, tmp_path):
    """Each state but the last leads on. There one action pays 1, and random play earns half."""
    on = [{action: [(1.0, at + 1, 0, False)] for action in (0, 1)} for at in (0, 1)]
    table = knowwhen.from_table([*on, {pay: [(1.0, 2, pay, True)] for pay in (0, 1)}], start=0)
    knowwhen.register("Mine-v0", table)
    settings = {"epsilon": 1, "trace": 0, "recency": 1, "steps": 12_000}
    agent = knowwhen.train(learner, wrap(gym.make("Mine-v0")), seed=0, record=False, **settings)
    # The standard error of 2,000 tosses is 0.011.
    assert agent.rows()[1][0] == pytest.approx([waiting] * 2, abs=0.05)
    assert agent.training.mean_return == pytest.approx(0.5, abs=0.04)
    agent.save(tmp_path / "agent.zip")
    assert knowwhen.load(tmp_path / "agent.zip").training.mean_return == agent.training.mean_return


def test_monte_carlo_counts_a_move_once_in_an_episode():
    loop = knowwhen.from_table([[[(0.9, 0, 1, False), (0.1, 0, 1, True)]]])
    agent = knowwhen.train("monte-carlo", loop, seed=0, steps=20_000, record=False)
    episodes = agent.training.steps / agent.training.mean_return  # Each step pays 1.
    assert agent.rows()[2].sum() == pytest.approx(episodes)


def test_a_preset_that_falls_short_says_so_in_its_result(monkeypatch):
    monkeypatch.setitem(defaults._LOOPING["monte-carlo"], "steps", 2000)
    result = knowwhen.evaluate(knowwhen.train("monte-carlo", CLIFF, seed=0), CLIFF)
    assert "ended far from the optimum; try more steps, or q-learning" in str(result)


def test_a_run_is_not_called_near_for_beating_a_random_walk_by_the_cliff(command):
    line = "train CliffWalkingSlippery-v1 --agent sarsa --param epsilon=0.6 --steps 300000 --seed 0"
    advice = command(line).err
    assert "where best play has -64.71" in advice
    assert "--agent q-learning" in advice
