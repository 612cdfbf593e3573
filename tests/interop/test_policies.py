"""The policies that people have, the observations that they need, and true values."""

import copy
import pickle
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
import torch
from games import BAR, CARDS, FINITE, MONTY, PROBLEMS, assert_agrees, assert_same, each, episode
from gymnasium import spaces, wrappers
from gymnasium.utils.env_checker import check_env
from sb3_contrib import ARS, QRDQN, TRPO
from small_tables import Table, endless_sum, random_table, to
from stable_baselines3 import DQN, PPO
from stable_baselines3.dqn.policies import DQNPolicy

import knowwhen

SMALL = [one for one in FINITE if one[1].get("doors", 3) < 5] + PROBLEMS


def switching_net():
    """Its best logits are those of the closed doors."""
    net = torch.nn.Sequential(torch.nn.Linear(3, 3, bias=False), torch.nn.Dropout(0.5))
    net[0].weight.data = -np.log(2) * torch.eye(3)
    return net


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.usefixtures("brief_checks")
def test_a_torch_module_is_graded_by_its_best_logit_or_its_softmax(batched):
    net = switching_net()
    policy = knowwhen.as_policy(net, returns="logits", batched=batched)
    assert knowwhen.evaluate(policy, MONTY).regret == 0
    soft = knowwhen.evaluate(policy, MONTY, deterministic=False)
    assert soft.value == pytest.approx(4 / 7 * 2 / 3 + 2 / 7 * 1 / 3)
    assert_agrees(
        knowwhen.evaluate(policy, MONTY, deterministic=False, episodes=1000, seed=0), soft.value
    )
    assert net.training
    with pytest.raises(TypeError, match=r"as_policy\(net, returns="):
        knowwhen.evaluate(net, MONTY)


def test_an_embedding_gets_whole_numbers():
    net = torch.nn.Embedding.from_pretrained(torch.tensor([[6.5, offer] for offer in range(11)]))
    assert (
        knowwhen.evaluate(
            knowwhen.as_policy(net, returns="values", batched=True), "HouseSelling-v0"
        ).regret
        == 0
    )


def test_ties_are_split_evenly():
    policy = knowwhen.as_policy(np.zeros((3, 3, 3, 3)), returns="values")
    assert knowwhen.evaluate(policy, MONTY).value == pytest.approx(1 / 3)


def test_a_dict_is_read_and_not_written():
    table = defaultdict(lambda: np.array([1.0, 0, 0]), {(1, 2, 0): {0: 0, 1: 0, 2: 1}})
    assert knowwhen.evaluate(
        knowwhen.as_policy(table, returns="values"), MONTY
    ).value == pytest.approx(1 / 2)
    assert len(table) == 1
    with pytest.raises(ValueError, match=r"no row for the observation \(0, 0, 0\)"):
        knowwhen.evaluate(knowwhen.as_policy(dict(table), returns="values"), MONTY)


def test_a_function_may_take_the_mask():
    policy = knowwhen.as_policy(lambda obs, mask: mask / mask.sum(), takes_mask=True)
    assert knowwhen.evaluate(policy, MONTY).value == pytest.approx(0.5)
    assert_agrees(knowwhen.evaluate(policy, MONTY, episodes=2000, seed=0), 0.5)
    taxi = max(env_id for env_id in gym.registry if env_id.startswith("Taxi-"))
    assert knowwhen.evaluate(policy, taxi, episodes=20, seed=0).value >= -200  # No illegal pick-up.
    with pytest.raises(ValueError, match="not in its model"):
        knowwhen.evaluate(policy, taxi, exact=True)


@pytest.mark.parametrize(
    "answer",
    [
        lambda door: np.array([door]),
        lambda door: [door],
        lambda door: (np.array(door), None),
        lambda door: torch.tensor([[door]]),
        lambda door: torch.eye(3, requires_grad=True)[door],
        lambda door: torch.eye(3, dtype=torch.bfloat16)[door][None],
    ],
)
@pytest.mark.parametrize("exact", [True, False])
def test_an_answer_may_come_in_any_usual_form(answer, exact):
    episodes = None if exact else 200
    result = knowwhen.evaluate(
        lambda obs: answer(int(obs.argmin())), MONTY, exact=exact, episodes=episodes
    )
    assert result.stats["switch_rate"] == pytest.approx(1)


def test_predict_stands_for_its_model():
    model = PPO("MlpPolicy", gym.make(MONTY), seed=0)
    assert knowwhen.evaluate(model.predict, MONTY) == knowwhen.evaluate(model, MONTY)


def as_dict(env):
    space = spaces.Dict(clock=spaces.Box(0, 1, (1,)), leads=spaces.Discrete(2))
    return wrappers.TransformObservation(
        env, lambda obs: {"clock": obs[:1], "leads": int(obs[1])}, space
    )


def as_image(env):
    def draw(obs):
        return np.tile(np.uint8([255 * obs[0], 255 * obs[1], 0]), (36, 36, 1))

    return wrappers.TransformObservation(env, draw, spaces.Box(0, 255, (36, 36, 3), np.uint8))


@pytest.mark.parametrize(
    ("wrap", "policy"), [(as_dict, "MultiInputPolicy"), (as_image, "CnnPolicy")]
)
@pytest.mark.lengthy
def test_dict_and_image_observations(wrap, policy):
    env = wrap(gym.make(CARDS, deck_size=4))
    model = PPO(policy, env, seed=0)
    model.policy.action_net.weight.data *= 100
    exact = knowwhen.evaluate(model, env, deterministic=False)
    assert exact.exact
    assert exact == knowwhen.evaluate(model, model.get_env(), deterministic=False)
    assert_agrees(
        knowwhen.evaluate(model, env, deterministic=False, episodes=300, seed=0), exact.value
    )
    by_hand = knowwhen.evaluate(
        lambda obs: model.predict(obs, deterministic=True), env, episodes=50, seed=0
    )
    assert knowwhen.evaluate(model, model.get_env(), episodes=50, seed=0) == by_hand


class MyPolicy(DQNPolicy):
    pass


@pytest.mark.parametrize(
    ("algorithm", "policy"),
    [(QRDQN, "MlpPolicy"), (TRPO, "MlpPolicy"), (ARS, "MlpPolicy"), (DQN, MyPolicy)],
)
def test_other_algorithms_zips_load_under_their_own_name(algorithm, policy, tmp_path):
    model = algorithm(policy, gym.make(CARDS, deck_size=5), seed=0)
    model.save(tmp_path / "a.zip")
    loaded, env = knowwhen.load(tmp_path / "a.zip"), gym.make(CARDS, deck_size=5)
    assert loaded.name == algorithm.__name__
    assert knowwhen.evaluate(loaded, env, exact=True) == knowwhen.evaluate(model, env)


@each(SMALL)
@pytest.mark.parametrize("kind", ["discrete", "float"])
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("brief_checks")
def test_each_kind_of_observation_plays_the_same_game(env_id, options, kind):
    env, own = gym.make(env_id, observation=kind, **options), gym.make(env_id, **options)
    check_env(env.unwrapped, skip_render_check=True)
    agent = knowwhen.make_agent("optimal", env, seed=0)
    seen, rewards, _ = episode(env, agent.act, seed=0)
    assert rewards == episode(own, knowwhen.make_agent("optimal", own, seed=0).act, seed=0)[1]
    assert all(obs in env.observation_space for obs in seen)
    assert knowwhen.evaluate("random", env) == knowwhen.evaluate("random", own)

    ours, theirs = (
        gym.make_vec(env_id, 9, how, observation=kind, max_episode_steps=3, **options)
        for how in (None, "sync")
    )
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(8, 9)):
        assert_same(ours.step(actions), theirs.step(actions))


@each([one for one in SMALL if hasattr(gym.make(one[0], **one[1]).unwrapped, "P")])
def test_a_discrete_observation_is_the_row_of_p(env_id, options):
    own, numbered = (
        gym.make(env_id, observation=kind, **options).unwrapped for kind in (None, "discrete")
    )
    assert numbered.observation_space == spaces.Discrete(len(own.P))
    for seed in range(10):
        seen, rows = (episode(env, lambda obs: 1, seed)[0] for env in (own, numbered))
        assert [numbered.state_of(row) for row in rows] == rows
        assert rows[-1] == len(own.P) - 1
        assert [own.state_of(obs) for obs in seen[:-1]] == rows[:-1]
        assert own.state_of(seen[-1]) == (rows[-1] if np.ndim(seen[-1]) else seen[-1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deck": "uniform", "observation": "discrete"}, "continuous"),
        ({"observation": "int"}, "one of discrete, float"),
    ],
)
def test_an_observation_that_makes_no_sense_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(CARDS, **options)


def test_a_textbook_q_table_loop_discovers_switching():
    env, rng = gym.make(MONTY, observation="discrete"), np.random.default_rng(0)
    table = np.zeros((env.observation_space.n, env.action_space.n))
    state, _ = env.reset(seed=0)
    for _ in range(20_000):
        action = rng.integers(3)
        after, reward, terminated, _, _ = env.step(action)
        table[state, action] += 0.02 * (reward + table[after].max() - table[state, action])
        state = env.reset()[0] if terminated else after
    assert knowwhen.evaluate(knowwhen.as_policy(table, returns="values"), env).regret == 0


@pytest.mark.parametrize(
    "env",
    [gym.make(MONTY, observation="discrete"), wrappers.FlattenObservation(gym.make(MONTY))],
    ids=["setting", "wrapper"],
)
def test_a_table_trains_on_other_observations_and_comes_back_from_its_file(env, tmp_path):
    knowwhen.train("q-learning", env, seed=0, steps=20_000).save(tmp_path / "a.zip")
    agent = knowwhen.load(tmp_path / "a.zip")
    assert knowwhen.evaluate(agent, env).regret == 0
    assert episode(env, agent.act, seed=0)[2][-1]["switched"]


def test_true_values_of_the_best_play_and_of_a_policy():
    truth = knowwhen.true_values("HouseSelling-v0")
    assert [truth.value(offer) for offer in (1, 6, 9)] == pytest.approx([6, 6, 9])
    assert truth.action_values(3) == pytest.approx([6, 3])
    keep = knowwhen.true_values(gym.make(MONTY, observation="float"), policy="keep", gamma=0.5)
    assert keep.value([0, 0, 0]) == pytest.approx(1 / 6)
    assert keep.action_values([1, 0, 2]) == pytest.approx([1 / 3, 2 / 3, 0])
    assert knowwhen.true_values(CARDS).action_values([0.5, 1])[1] == pytest.approx(0.5)
    assert knowwhen.true_values("FrozenLake-v1").value(15) == 0
    with pytest.raises(ValueError, match="no observation"):
        keep.value([2, 2, 2])


@pytest.mark.parametrize("gamma", [1, 0.9])
@pytest.mark.parametrize("seed", range(15))
def test_true_values_agree_with_brute_force_in_games_with_loops(seed, gamma):
    game, policy = (
        random_table(seed, [0, 0, -1, -2]),
        np.eye(2)[np.random.default_rng(seed).integers(2, size=5)],
    )
    truth = knowwhen.true_values(
        game, knowwhen.as_policy(policy, returns="probabilities"), gamma=gamma
    )
    for state in 0, 1:
        assert truth.value(state) == pytest.approx(
            endless_sum(Table(game.moves, ((1, state),)), policy, gamma), abs=1e-8
        )


def test_a_value_is_the_plain_mean_over_the_times_that_an_observation_is_met():
    chain = Table(
        [[[to(1, 1)], [to(2)]], [[to(None, 2)]] * 2, [[to(3)]] * 2, [[to(None, 5)]] * 2],
        looks=(0, 0, 1, 1),
    )
    truth = knowwhen.true_values(chain, lambda obs: 0, gamma=0.5)
    assert truth.value(0) == pytest.approx((2 + 2) / 2)
    assert knowwhen.true_values(chain, lambda obs: 0).value(0) == pytest.approx((3 + 2) / 2)
    with pytest.raises(ValueError, match="never meets it"):
        truth.value(1)
    clocked = knowwhen.true_values(Table([[[to(0, 1)]]], max_episode_steps=4))
    assert clocked.value(0) == pytest.approx((4 + 3 + 2 + 1) / 4)
    endless = Table([[[to(1, 9)]], [[to(2, 1)]], [[to(1, 0)]]], looks=(0, 0, 0))
    assert knowwhen.true_values(endless, "random", gamma=0.5).value(0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("agent", "env", "gamma"),
    [
        ("skip:30", CARDS, 1),
        ("keep", gym.make(MONTY, doors=4, rounds=2), 1),
        ("majority", gym.make(BAR, patrons=3, suspects=True), 0.9),
        ("random", "FrozenLake-v1", 1),
        ("reserve:9", "HouseSelling-v0", 0.95),
        ("skip:3", "HighCardUnknown-v0", 1),
        (lambda obs: [0.7, 0.3], gym.make(CARDS, deck_size=6, observation="discrete"), 1),
        (
            lambda obs: [0.7, 0.3],
            wrappers.TransformAction(gym.make(CARDS, deck_size=6), lambda a: 1 - a, None),
            1,
        ),
    ],
)
def test_decision_regret_estimates_the_regret(agent, env, gamma):
    regret = knowwhen.evaluate(agent, env, exact=True, gamma=gamma).regret
    result = knowwhen.evaluate(agent, env, episodes=4000, seed=0, gamma=gamma)
    reach = result.decision_high - result.decision_regret
    assert abs(result.decision_regret - regret) < 2.5 * reach  # Five standard errors.
    assert reach < 0.1 * max(regret, 0.03)


def test_decision_regret_allows_for_a_rare_slip():
    def slips(obs):
        return [0.005, 0.995] if obs > 6 else 0

    env = gym.make("HouseSelling-v0")
    regret = knowwhen.evaluate(slips, env, exact=True).regret
    results = [knowwhen.evaluate(slips, env, episodes=100, seed=seed) for seed in range(60)]
    assert any(one.decision_regret == 0 for one in results)
    assert np.mean([one.decision_low <= regret <= one.decision_high for one in results]) >= 0.95


def test_there_is_no_decision_regret_without_a_model():
    for env in gym.make(CARDS, deck="uniform"), wrappers.TransformReward(gym.make(CARDS), abs):
        assert knowwhen.evaluate("skip", env, episodes=9).decision_regret is None


def test_explain_estimates_the_mistakes_of_a_policy_with_memory(command):
    env = gym.make(BAR, patrons=3)
    mistakes = knowwhen.explain("memorization", env, episodes=2000, seed=0)
    result = knowwhen.evaluate("memorization", env, episodes=2000, seed=0)
    assert {one.does for one in mistakes} == {'says "I don\'t know"'}
    assert sum(one.cost for one in mistakes) == pytest.approx(result.decision_regret)
    assert not mistakes.exact
    assert knowwhen.explain("enumeration", env) == []
    out = command("explain BarBrawl-v0 --set patrons=3 --agent memorization --seed 0").out
    assert "simulated episodes with seed 0, as memorization has memory" in out


def test_an_unknown_option_has_pythons_own_wording():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gym.make(CARDS, frameskip=1)


def test_the_sb3_env_keeps_reset_infos_and_refuses_options():
    envs = knowwhen.make_sb3_vec_env(CARDS, 2, seed=0)
    envs.reset()
    first = list(envs.reset_infos)
    envs.step(np.array([0, 1]))
    assert [new is old for new, old in zip(envs.reset_infos, first, strict=True)] == [True, False]
    assert envs.reset_infos[1]["position"] == 1
    envs.set_options(None)
    with pytest.raises(ValueError, match="pass deck_size to make_sb3_vec_env"):
        envs.set_options({"deck_size": 5})


@pytest.mark.parametrize("env_id", [MONTY, "HouseSelling-v0"])
@pytest.mark.parametrize(
    ("make", "action"),
    [
        (gym.make, 1),
        (lambda id_: gym.make_vec(id_, 2, max_episode_steps=5), [1, 1]),
        (lambda id_: knowwhen.make_sb3_vec_env(id_, 2), np.ones(2, int)),
    ],
)
def test_an_env_unpickled_from_read_only_buffers_plays_on(env_id, make, action):
    env, buffers = make(env_id), []
    env.reset()
    data = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(one.raw()) for one in buffers])
    assert_same(twin.step(action)[:2], copy.deepcopy(env).step(action)[:2])
