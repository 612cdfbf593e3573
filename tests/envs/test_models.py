"""Holds the rules to the models, and the models to Gymnasium's toy-text form."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, FINITE, MONTY, RARE, each, many
from scipy import stats

import knowwhen
from knowwhen.core.exact.model import END
from knowwhen.core.exact.occupancy import policy_occupancy
from knowwhen.core.game import model_of

EPISODES = 8000


def chances_of_actions(actions):
    """Every action gets played, but long episodes come up too."""
    return {2: [0.8, 0.2], 3: [0.25, 0.25, 0.5]}.get(actions, [1 / actions] * actions)


def modelled_transitions(game):
    """The chance that an episode has each (observation, action, reward, next observation)."""
    model, expected, mix = model_of(game), Counter(), chances_of_actions(game.actions)
    for stage, states, flow, _, _ in policy_occupancy(
        model, lambda seen: np.tile(mix, (len(seen), 1))
    ):
        seen, next_stage = model.observe(states, stage), stage + bool(model.stages)
        after = model.observe(np.arange(len(model.arrival)), next_stage)
        for row, action, branch in zip(*np.nonzero(model.chance[states]), strict=True):
            at = states[row], action, branch
            mass, target = flow[row, action] * model.chance[at], model.leads_to[at]
            key = seen[row].tobytes(), action, model.reward[at]
            if target == END or next_stage == model.stages:
                expected[*key, None] += mass
                continue
            for state in range(*model.first_state[target : target + 2]):
                expected[*key, after[state].tobytes()] += mass * model.arrival[state]
    return expected


def played_transitions(env_id, options):
    envs, obs = many(env_id, EPISODES, **options)
    counts, running, rng = Counter(), np.ones(EPISODES, bool), np.random.default_rng(0)
    mix = chances_of_actions(envs.single_action_space.n)
    while running.any():
        actions = rng.choice(len(mix), EPISODES, p=mix)
        after, rewards, over, _, _ = envs.step(actions)
        for env in np.flatnonzero(running):
            ending = None if over[env] else after[env].tobytes()
            counts[obs[env].tobytes(), actions[env], rewards[env], ending] += 1
        obs, running = after, running & ~over
    return counts


def without_rewards(transitions):
    merged = Counter()
    for (obs, action, _, after), amount in transitions.items():
        merged[obs, action, after] += amount
    return merged


@pytest.mark.lengthy
@each(FINITE)
def test_each_transition_is_as_frequent_as_the_model_says(env_id, options):
    game = gym.make(env_id, **options).unwrapped.game
    expected, counts = modelled_transitions(game), played_transitions(env_id, options)
    if options.get("goal") == "rank":  # Its model pays the mean rank.
        expected, counts = without_rewards(expected), without_rewards(counts)
    keys = list(expected | counts)
    seen, chances = np.array([(counts[key], min(expected[key], 1)) for key in keys]).T
    tails = stats.binom.cdf(seen, EPISODES, chances), stats.binom.sf(seen - 1, EPISODES, chances)
    assert np.min(tails) > RARE / len(keys)


@each(
    [
        (MONTY, {}),
        (MONTY, {"host": "angel", "doors": 5}),
        (CARDS, {"deck_size": 12}),
        (CARDS, {"deck_size": 7, "goal": "rank"}),
        (BAR, {"patrons": 3, "evenings": 4, "suspects": True}),
    ]
)
def test_a_students_value_iteration_reaches_the_optimum(env_id, options):
    env = gym.make(env_id, **options).unwrapped
    values = np.zeros(len(env.P))

    def action_values(state):
        return [
            sum(p * (reward + (0 if done else values[to])) for p, to, reward, done in outcomes)
            for outcomes in env.P[state].values()
        ]

    for _ in range(13):
        values[:] = [max(action_values(state)) for state in env.P]
    best = knowwhen.optimal_value(env)
    assert env.initial_state_distrib @ values == pytest.approx(best, abs=1e-12)
    greedy = knowwhen.evaluate(
        lambda obs: np.argmax(action_values(env.state_of(obs))), env, exact=True
    )
    assert greedy.regret == 0
    rows = [outcomes for actions in env.P.values() for outcomes in actions.values()]
    assert [sum(outcome[0] for outcome in row) for row in rows] == pytest.approx([1] * len(rows))


@pytest.mark.parametrize(
    ("env_id", "options", "reason"),
    [
        (BAR, {}, "suspects=True"),
        (MONTY, {"doors": 4, "rounds": 2}, "several rounds"),
        (MONTY, {"doors": 1000}, "too large"),
        (CARDS, {"deck": "uniform"}, "continuous"),
    ],
)
def test_p_is_refused_with_the_reason(env_id, options, reason):
    env = gym.make(env_id, **options).unwrapped
    with pytest.raises(ValueError, match=reason):
        len(env.P)
    assert not hasattr(env, "P")
