"""Through any wrapper a value is right or is not claimed, and grading leaves no trace."""

import functools
import io
import os
import pickle
import random
import zlib

import gymnasium as gym
import numpy as np
import pytest
import torch
from games import BAR, CARDS, MONTY, SIGMAS, assert_agrees
from gymnasium import spaces, wrappers
from scipy import stats
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import knowwhen
from knowwhen.envs.monty_hall.env import MontyHallEnv, MontyHallVectorEnv

DRAWS = int(os.environ.get("KNOWWHEN_DRAWS", 100))
BEST_OF_TEN = 0.398690476


def cards():
    return gym.make(CARDS, deck_size=10)


def rescaled():
    return wrappers.RescaleObservation(cards(), np.float32(-5), np.float32(5))


def test_a_policy_that_reads_the_envs_mask_is_exact():
    env = gym.make(MONTY, doors=4)

    def switch(obs):
        return int(np.flatnonzero(env.unwrapped.action_masks() & (obs != 1))[0])

    assert knowwhen.evaluate(switch, env, exact=True).value == pytest.approx(0.375)
    assert_agrees(knowwhen.evaluate(switch, env, seed=0), 0.375)


def test_a_policy_that_reads_the_envs_state_is_not_exact_even_if_it_seldom_does():
    lake = gym.make("FrozenLake8x8-v1")

    def hurries(obs):
        return 2 if obs != 55 or lake.get_wrapper_attr("_elapsed_steps") < 150 else 1

    for policy in hurries, lambda obs: lake.unwrapped.s % 4:
        with pytest.raises(ValueError, match="read"):
            knowwhen.evaluate(policy, lake, exact=True)


def test_a_rare_random_move_is_found_and_an_epsilon_of_zero_is_harmless():
    def greedy(epsilon):
        return lambda obs: 0 if random.random() < epsilon else int(obs.argmin())

    assert knowwhen.evaluate(greedy(0), MONTY, exact=True).regret == 0
    with pytest.raises(ValueError, match="draws random numbers"):
        knowwhen.evaluate(greedy(0.0005), MONTY, exact=True)


def test_a_policy_need_not_answer_where_it_never_gets_to():
    table = {(0, 0, 0): 0, (1, 2, 0): 2, (1, 0, 2): 1}
    assert knowwhen.evaluate(lambda obs: table[tuple(obs)], MONTY, exact=True).regret == 0
    with pytest.raises(IndexError):
        knowwhen.evaluate(
            lambda obs: [0][int(obs[0] > 0.999)], gym.make(CARDS, deck_size=2000), exact=True
        )


def test_a_network_is_graded_under_the_wrapper_that_it_was_trained_under(tmp_path):
    model = PPO("MlpPolicy", make_vec_env(rescaled, 4, seed=0), n_steps=16, seed=0).learn(64)
    model.save(tmp_path / "plain.zip")
    knowwhen.train("a2c", rescaled(), steps=64, seed=0, record=False).save(tmp_path / "ours.zip")
    for trained in (
        model,
        knowwhen.load(tmp_path / "plain.zip"),
        knowwhen.load(tmp_path / "ours.zip"),
    ):
        with pytest.raises(ValueError, match="wrapped alike"):
            knowwhen.evaluate(trained, cards())
        exact = knowwhen.evaluate(trained, rescaled(), deterministic=False)
        assert (exact.exact, exact.optimal) == (True, pytest.approx(BEST_OF_TEN))
    assert knowwhen.evaluate(model, model.get_env()) == knowwhen.evaluate(model, rescaled())
    assert knowwhen.evaluate(knowwhen.as_policy(model), cards()).exact


@pytest.mark.parametrize("algorithm", [DQN, functools.partial(PPO, n_steps=64)])
@pytest.mark.parametrize("settings", [{}, {"env": cards()}])
def test_a_model_that_was_loaded_without_its_normaliser_is_refused(algorithm, settings):
    saved, envs = io.BytesIO(), VecNormalize(make_vec_env(cards, seed=0))
    model = algorithm("MlpPolicy", envs, seed=0).learn(64)
    model.save(saved)
    saved.seek(0)
    loaded = type(model).load(saved, **settings)
    if algorithm is DQN and settings:  # Loading it with an env has erased the record.
        assert "does not say which wrappers" in knowwhen.evaluate(loaded, cards()).note
    else:
        with pytest.raises(ValueError, match="VecNormalize"):
            knowwhen.evaluate(loaded, cards())
    assert knowwhen.evaluate(loaded, envs) == knowwhen.evaluate(model, cards())


@pytest.mark.parametrize("make", [cards, lambda: gym.make(MONTY)])
def test_a_normaliser_of_rewards_alone_changes_nothing(make, tmp_path):
    envs = VecNormalize(make_vec_env(make, 2, seed=0), norm_obs=False)
    model = PPO("MlpPolicy", envs, n_steps=32, seed=0).learn(64)
    model.save(tmp_path / "a.zip")
    loaded = knowwhen.evaluate(knowwhen.load(tmp_path / "a.zip"), make(), deterministic=False)
    assert loaded == knowwhen.evaluate(model, envs, deterministic=False)
    assert "does not say which wrappers" in str(loaded)
    assert knowwhen.evaluate("optimal", envs).regret == 0


def test_scaled_rewards_are_not_taken_for_the_games():
    agent = knowwhen.train("dqn", MONTY, steps=200, seed=0, reward_scale=0.05)
    result = knowwhen.evaluate("switch", agent.model.get_env(), episodes=500, seed=0)
    assert_agrees(result, 0.05 * 2 / 3)
    assert knowwhen.optimal_value(agent.model.get_env()) is None


def tenfold(env):
    step = env.step

    @functools.wraps(step)
    def scaled(action):
        obs, reward, *rest = step(action)
        return obs, 10 * reward, *rest

    env.step = scaled
    return env


class TenfoldEnv(MontyHallEnv):
    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, 10 * reward, *rest


class TenfoldVectorEnv(MontyHallVectorEnv):
    def step(self, actions):
        obs, rewards, *rest = super().step(actions)
        return obs, 10 * rewards, *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: tenfold(gym.make(MONTY)),
        lambda: tenfold(Monitor(gym.make(MONTY))),
        lambda: tenfold(gym.make_vec(MONTY, 3, autoreset_mode="Disabled")),
        lambda: tenfold(gym.make_vec(MONTY, 2, "sync")),
        lambda: tenfold(make_vec_env(MONTY, 2)),
        TenfoldEnv,
        lambda: TenfoldVectorEnv(2),
        lambda: wrappers.vector.TransformReward(
            gym.make_vec(MONTY, 2), lambda rewards: 10 * rewards
        ),
        lambda: SubprocVecEnv([lambda: tenfold(gym.make("knowwhen:MontyHall-v0"))], "spawn"),
        lambda: gym.vector.AsyncVectorEnv(
            [lambda: tenfold(gym.make("knowwhen:MontyHall-v0"))], context="spawn"
        ),
    ],
)
@pytest.mark.lengthy
def test_rewards_that_are_changed_in_any_way_are_simulated(make):
    env = make()
    result = knowwhen.evaluate("switch", env, episodes=400, seed=0)
    assert_agrees(result, 20 / 3)
    assert result.optimal is None
    with pytest.raises(ValueError, match="may change"):
        knowwhen.evaluate("switch", env, exact=True)
    env.close()


@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, DummyVecEnv])
@pytest.mark.parametrize("second", [{"host": "devil"}, {"max_episode_steps": 1}])
def test_a_vector_of_different_games_is_refused(vector, second):
    with pytest.raises(ValueError, match="different envs"):
        knowwhen.evaluate(
            "switch", vector([lambda: gym.make(MONTY), lambda: gym.make(MONTY, **second)])
        )


def test_a_vector_whose_wrappers_differ_is_played_in_turn():
    def make(blind):
        return lambda: wrappers.TransformObservation(
            gym.make(MONTY), lambda obs: obs * (not blind), None
        )

    result = knowwhen.evaluate(
        knowwhen.as_policy(np.argmin), DummyVecEnv([make(False), make(True)]), seed=0
    )
    assert_agrees(result, 1 / 2)


class Noisy(BaseFeaturesExtractor):
    def __init__(self, space, kind):
        super().__init__(space, 2)
        self.kind, self.calls = kind, 0

    def forward(self, x):
        self.calls += 1
        return {
            "noise": lambda: x + torch.randn_like(x),
            "counts": lambda: x + (self.calls % 700 == 0),
            "batch": lambda: x - x.mean(),
            "plain": x.square,
        }[self.kind]()


@pytest.mark.parametrize("kind", ["noise", "counts", "batch", "plain"])
def test_a_network_with_code_of_its_own_is_exact_only_if_that_is_a_function(kind):
    settings = {"features_extractor_class": Noisy, "features_extractor_kwargs": {"kind": kind}}
    model = PPO("MlpPolicy", cards(), policy_kwargs=settings, seed=0)
    model.policy.action_net.weight.data *= 100
    if kind == "plain":
        assert knowwhen.evaluate(model, cards(), deterministic=False).games_checked == 1400
        return
    with pytest.raises(ValueError, match="different answers"):
        knowwhen.evaluate(model, cards(), deterministic=False, exact=True)
    first, again = (
        knowwhen.evaluate(model, cards(), episodes=20, seed=0, deterministic=False) for _ in "12"
    )
    assert first == again


class Late(gym.Wrapper):
    def reset(self, **settings):
        obs, info = self.env.reset(**settings)
        for _ in range(2):
            obs, _, terminated, truncated, info = self.env.step(0)
            if terminated or truncated:
                return self.env.reset()
        return obs, info


class Blinking(gym.ObservationWrapper):
    """Shows zeros on every other call."""

    def __init__(self, env):
        super().__init__(env)
        self.count = 0

    def observation(self, obs):
        self.count += 1
        return obs * (self.count % 2)


class Sticky(gym.ActionWrapper):
    def action(self, action):
        return 0 if self.np_random.random() < 0.3 else action


@pytest.mark.parametrize(
    "wrap",
    [
        Late,
        Blinking,
        Sticky,
        lambda env: wrappers.TransformObservation(env, lambda obs: 0 * obs, None),
        lambda env: wrappers.TransformObservation(
            env, lambda obs: obs + (env.unwrapped._state[3] == 1), None
        ),
        lambda env: wrappers.TransformAction(env, lambda action: 1, None),
        wrappers.NormalizeObservation,
        lambda env: wrappers.FrameStackObservation(env, 2),
    ],
)
def test_a_wrapper_that_may_change_what_is_known_or_earned_has_no_optimum(wrap):
    assert knowwhen.optimal_value(wrap(cards())) is None


@pytest.mark.parametrize(
    ("make", "wrap"),
    [
        (lambda: gym.make(MONTY), wrappers.FlattenObservation),
        (lambda: gym.make("FrozenLake-v1"), wrappers.FlattenObservation),
        (cards, lambda env: wrappers.DtypeObservation(env, np.float64)),
        (
            cards,
            lambda env: wrappers.TransformAction(
                env, lambda action: 1 - action % 2, spaces.Discrete(4)
            ),
        ),
    ],
)
def test_a_map_that_loses_nothing_keeps_the_optimum(make, wrap):
    result = knowwhen.evaluate("random", wrap(make()), exact=True)
    bare = knowwhen.evaluate("random", make())
    assert result.optimal == bare.optimal
    assert result.value == pytest.approx(bare.value)
    assert sum(
        mistake.cost for mistake in knowwhen.explain("random", wrap(make()))
    ) == pytest.approx(result.regret)


def test_intervals_cover_a_rare_loss_under_a_reward_wrapper():
    bare = gym.make(BAR, patrons=5, evenings=3)
    env = wrappers.TransformReward(bare, lambda reward: reward)

    def rash(obs):
        return 0 if obs[:5].sum() in (0, 5) else [0.02, 0, 0.98]

    truth = knowwhen.evaluate(rash, bare, exact=True).value
    results = [knowwhen.evaluate(rash, env, episodes=50, seed=seed) for seed in range(100)]
    assert np.mean([result.low <= truth <= result.high for result in results]) >= 0.95


def test_a_wrapper_outside_a_normaliser_is_played_through_and_normalises_once():
    normalizer = VecNormalize(knowwhen.make_sb3_vec_env(CARDS, 2, seed=0, deck_size=5))
    model = PPO("MlpPolicy", VecFrameStack(normalizer, 2), n_steps=32, seed=0).learn(64)
    before = pickle.dumps(normalizer)
    results = [
        knowwhen.evaluate(policy, model.get_env(), episodes=100, seed=0)
        for policy in (model, lambda obs: model.predict(obs, deterministic=True))
    ]
    assert results[0] == results[1]
    assert set(np.round([100 * results[0].value], 9) % 1) == {0}  # Rewards are not normalised.
    assert pickle.dumps(normalizer) == before


@pytest.mark.parametrize(
    "wrap", [wrappers.FlattenObservation, wrappers.NormalizeObservation, wrappers.NormalizeReward]
)
def test_training_goes_on_as_if_it_had_not_been_graded(wrap, tmp_path):
    def weights(graded):
        env = Monitor(wrap(cards()), str(tmp_path / str(graded)))
        model = PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
        if graded:
            knowwhen.evaluate(model, model.get_env(), episodes=20, deterministic=False)
            knowwhen.evaluate(lambda obs: np.random.randint(2), env, episodes=20)
        model.learn(64, reset_num_timesteps=False)
        env.close()
        log = (tmp_path / f"{graded}.monitor.csv").read_text().count("\n")
        return model.policy.parameters_to_vector().tolist(), log

    assert weights(True) == weights(False)


def test_the_global_generators_are_left_as_they_were(tmp_path):
    PPO("MlpPolicy", cards(), seed=0).save(tmp_path / "a.zip")

    def draws(work):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        work()
        return random.random(), np.random.random(), torch.rand(1).item()

    def noisy(obs):
        return int(random.random() + np.random.random() + torch.rand(1) > 1.5)

    def grade():
        agent = knowwhen.load(tmp_path / "a.zip")
        knowwhen.evaluate(agent, cards(), episodes=9, deterministic=False)
        knowwhen.explain(noisy, cards(), episodes=9)

    assert draws(grade) == draws(lambda: None)
    assert (
        len({knowwhen.evaluate(noisy, cards(), episodes=200, seed=0).value for _ in range(3)}) == 1
    )


def random_stack(rng):
    """A maker of envs under random wrappers, and whether all of those are honest maps."""
    env_id, options = [
        (MONTY, {}),
        (MONTY, {"doors": 4, "rounds": 2, "observation": "discrete"}),
        (CARDS, {"deck_size": 4}),
        (CARDS, {"deck_size": 3, "goal": "rank"}),
        (BAR, {"patrons": 2, "evenings": 2}),
        ("HouseSelling-v0", {"highest": 4, "max_episode_steps": 4}),
        ("BiasedHost-v0", {}),
        ("FrozenLake-v1", {"desc": ["SF", "HG"], "max_episode_steps": 5}),
    ][rng.integers(8)]

    def flat(env):
        return wrappers.DtypeObservation(wrappers.FlattenObservation(env), np.float32)

    def shifted(env):
        return wrappers.TransformAction(env, lambda action: (action + 1) % env.action_space.n, None)

    def seen_through(change):
        def wrap(env):
            env = flat(env)
            return wrappers.TransformObservation(
                env,
                lambda obs: change(obs, env).astype(np.float32),
                spaces.Box(-99, 99, env.observation_space.shape),
            )

        return wrap

    def hidden(env):
        core = env.unwrapped
        return core.s if hasattr(core, "s") else core._state[0] % 2

    choices = [
        wrappers.FlattenObservation,
        functools.partial(wrappers.RecordEpisodeStatistics, stats_key="totals"),
        Monitor,
        shifted,
        seen_through(lambda obs, env: 2 * obs - 1),
        seen_through(lambda obs, env: np.round(obs)[::-1] * (np.arange(len(obs)) > 0)),
        lambda env: wrappers.TimeLimit(env, 2),
        lambda env: wrappers.TransformAction(env, lambda action: min(action, 1), None),
        seen_through(lambda obs, env: obs + hidden(env)),
        seen_through(lambda obs, env: obs * (np.random.random() < 0.7)),
        lambda env: Blinking(flat(env)),
        lambda env: wrappers.FrameStackObservation(flat(env), 2),
        lambda env: wrappers.TransformReward(env, lambda reward: reward + 1),
        Sticky,
        Late,
        tenfold,
    ]
    weights = np.repeat([3, 1], 8) / 32
    chosen = rng.choice(len(choices), rng.integers(4), replace=False, p=weights)

    def make():
        return functools.reduce(
            lambda env, index: choices[index](env), chosen, gym.make(env_id, **options)
        )

    return make, all(chosen < 8)


def random_policy(rng, env):
    """A policy that claims to be a function of the observation, and whether it surely is."""
    salt, kind, actions, last = rng.integers(2**30), rng.integers(7), env.action_space.n, [0]

    def chances(*things):
        code = zlib.crc32(
            np.concatenate([np.ravel(thing) for thing in things]).astype(float).tobytes()
        )
        return cached_chances(salt, code, actions)

    def remembers(obs):
        last[0], before = obs, last[0]
        return chances(obs, before).argmax()

    def reads_the_mask(obs):
        return chances(obs, getattr(env.unwrapped, "action_masks", list)())

    def reads_the_env(obs):
        core = env.unwrapped
        return chances(obs, core.s if hasattr(core, "s") else core._state[1:3]).argmax()

    def draws(obs):
        return chances(obs).argmax() if random.random() < 0.8 else 0

    return [
        chances,
        chances,
        lambda obs: chances(obs).argmax(),
        reads_the_mask,
        remembers,
        reads_the_env,
        draws,
    ][kind], kind < 3


@functools.cache
def cached_chances(salt, code, actions):
    return np.random.default_rng([salt, code]).dirichlet(np.full(actions, 0.4))


def plain_returns(policy, env, episodes):
    """A loop that shares no code with the package."""
    returns, rng = np.zeros(episodes), np.random.default_rng(0)
    for episode in range(episodes):
        obs, over = env.reset(seed=None if episode else 1)[0], False
        while not over:
            answer = policy(obs)
            action = answer.cumsum()[:-1].searchsorted(rng.random()) if np.ndim(answer) else answer
            obs, reward, terminated, truncated, _ = env.step(action)
            returns[episode] += reward
            over = terminated or truncated
    return returns


@pytest.mark.parametrize("first", range(0, DRAWS, 25))
def test_honest_wrappers_are_exact_and_no_stack_gives_a_false_exact_value(first):
    errors = []  # Of each exact value, in standard errors of plain play.
    for seed in range(first, first + 25):
        rng = np.random.default_rng(seed)
        make, is_plain_map = random_stack(rng)
        env = make()
        (policy, is_function), makers = random_policy(rng, env), [lambda env=env: env, make]
        given = [
            lambda: env,  # noqa: B023
            lambda: gym.vector.SyncVectorEnv(makers),  # noqa: B023
            lambda: VecMonitor(DummyVecEnv(makers)),  # noqa: B023
        ][rng.integers(3)]()
        try:
            result = knowwhen.evaluate(policy, given, exact=True)
        except ValueError as refusal:
            if "no exact value" not in str(refusal) or (is_plain_map and is_function):
                raise
            continue
        assert result.regret is None or result.regret >= 0, seed
        returns = plain_returns(policy, env, 1500)
        # One more return, a whole unit away, stands for an outcome that is too rare to have shown.
        spread = np.append(returns, returns.mean() + max(1, np.ptp(returns))).std()
        errors.append((returns.mean() - result.value) / (spread / 1500**0.5))
        assert abs(errors[-1]) <= SIGMAS, seed
    assert np.square(errors).sum() < stats.chi2(len(errors)).isf(1e-4)  # No small bias in all.


@pytest.mark.parametrize("exact", [True, False])
def test_a_policy_that_reads_a_vector_env_is_refused(exact):
    envs = knowwhen.make_sb3_vec_env(MONTY, doors=4)
    envs.reset()

    def switch(obs):
        return int(np.flatnonzero(envs.env_method("action_masks")[0] & (obs != 1))[0])

    with pytest.raises(ValueError, match="reads a vector env"):
        knowwhen.evaluate(switch, envs, exact=exact)
    assert envs.env_method("action_masks")[0].all()


def test_a_wrapper_that_only_narrows_the_action_space_is_played_through():
    env = gym.Wrapper(gym.make(MONTY))
    env.action_space = spaces.Discrete(2)
    result = knowwhen.evaluate("random", env, seed=0)
    assert (result.exact, result.optimal) == (False, None)


def test_a_table_learns_a_continuous_game_that_a_wrapper_makes_discrete():
    uniform = gym.make(CARDS, deck="uniform", goal="value", deck_size=2)
    env = wrappers.TransformObservation(uniform, lambda obs: int(obs[2] > 0.5), spaces.Discrete(2))
    agent = knowwhen.train("q-learning", env, steps=5000, seed=0, record=False)
    assert_agrees(knowwhen.evaluate(agent, env, seed=0), 5 / 8)


def test_the_callback_may_grade_in_the_env_that_is_training():
    def weights(callback):
        env = wrappers.NormalizeObservation(cards())
        model = PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0)
        model.learn(128, callback=knowwhen.GradingCallback(env, every=64) if callback else None)
        return model.policy.parameters_to_vector().tolist()

    assert weights(True) == weights(False)
