"""A plain env gets the answers that its table, or the same game as a problem, would get."""

import random
import threading
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from games import assert_agrees

import knowwhen
from knowwhen import from_env

TAXI = next(name for name in gym.registry if name.startswith("Taxi"))


class Hidden(gym.Env):
    """Plays another env, and does not show its `P`."""

    def __init__(self, inner):
        self.inner = inner.unwrapped
        self.observation_space, self.action_space = inner.observation_space, inner.action_space

    def reset(self, *, seed=None, options=None):
        return self.inner.reset(seed=seed)

    def step(self, action):
        return self.inner.step(action)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {}),
        ("CliffWalking-v1", {}),
        *(
            pytest.param(*case, marks=pytest.mark.lengthy)
            for case in [
                ("FrozenLake8x8-v1", {}),
                ("CliffWalking-v1", {"is_slippery": True}),
                (TAXI, {}),
                (TAXI, {"is_rainy": True}),
            ]
        ),
    ],
)
@pytest.mark.usefixtures("brief_checks")
def test_a_toy_text_env_without_its_table_gets_the_same_key(name, options):
    env = gym.make(name, **options)
    key, listed = knowwhen.solve(env, gamma=0.9), knowwhen.solve(Hidden(env), gamma=0.9)
    assert listed.value == pytest.approx(key.value, abs=1e-9)
    live = [state for state, values in listed.action_values.items() if values.any()]
    assert len(live) >= 11
    for state in live:
        assert listed.action_values[state] == pytest.approx(key.action_values[state], abs=1e-9)
        assert listed.best_actions[state] == key.best_actions[state]


def by_choice(rng, weights):
    return rng.choice(len(weights), p=np.divide(weights, sum(weights)))


def by_thresholds(rng, weights):
    u = rng.random() * sum(weights)
    return next(at for at, total in enumerate(np.cumsum(weights)) if u < total)


def by_coins(rng, weights):
    return next(at for at, w in enumerate(weights) if rng.binomial(1, w / sum(weights[at:])))


def by_rejection(rng, weights):
    while True:
        at = random.randrange(len(weights))
        if np.random.rand() < weights[at] / 4:
            return at


def by_a_space(rng, weights):
    return gym.spaces.Discrete(len(weights)).sample(probability=np.divide(weights, sum(weights)))


def by_python(rng, weights):
    return random.choices(range(len(weights)), weights)[0]


WAYS_TO_DRAW = by_choice, by_thresholds, by_coins, by_rejection, by_a_space, by_python
SHOWN_AS = {
    "number": (gym.spaces.Discrete(12), int),
    "box": (gym.spaces.Box(0, 2, (2,)), lambda seen: np.float32([seen / 10, 1])),
    "dict": (
        gym.spaces.Dict(half=gym.spaces.Discrete(6), odd=gym.spaces.MultiBinary(1)),
        lambda seen: {"half": seen // 2, "odd": np.int8([seen % 2])},
    ),
}


@dataclass(frozen=True)
class RandomGame(knowwhen.Problem):
    """Three rounds of four states each, some of which look alike if the seed is odd."""

    seed: int
    actions = 2

    def weighted(self, state, action):
        rng = random.Random(f"{self.seed} {state} {action}")
        first = 0 if state is None else state // 4 * 4 + 4
        return [
            (rng.randint(1, 3), first + rng.randrange(4), rng.randint(-2, 2), rng.random() < 0.2)
            for _ in range(rng.randint(1, 3))
        ]

    def start(self):
        return [(chance, state) for chance, state, _, _ in self.step(None, None)]

    def step(self, state, action):
        outcomes = self.weighted(state, action)
        total = sum(weight for weight, *_ in outcomes)
        return [(w / total, min(s, 11), paid, ends or s > 11) for w, s, paid, ends in outcomes]

    def observe(self, state):
        return state - state % 2 * (self.seed % 2)


class RandomEnv(gym.Env):
    action_space = gym.spaces.Discrete(2)

    def __init__(self, game, draw, shown_as):
        self.game, self.draw, (self.observation_space, self.show) = game, draw, SHOWN_AS[shown_as]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = None
        return self.step(None)[0], {}

    def step(self, action):
        outcomes = self.game.weighted(self.state, action)
        _, state, reward, ends = outcomes[self.draw(self.np_random, [w for w, *_ in outcomes])]
        self.state, self.last_action = min(state, 11), action
        return self.show(self.game.observe(self.state)), reward, ends or state > 11, False, {}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.usefixtures("brief_checks")
def test_a_random_game_is_the_same_as_an_env_and_as_a_problem(seed):
    problem, shown_as = RandomGame(seed), list(SHOWN_AS)[seed % 3]
    game = from_env(RandomEnv(problem, WAYS_TO_DRAW[seed // 2], shown_as))
    assert knowwhen.optimal_value(game) == pytest.approx(knowwhen.optimal_value(problem), abs=1e-12)

    show = SHOWN_AS[shown_as][1]
    chances = {repr(show(seen)): [seen / 12, 1 - seen / 12] for seen in range(12)}
    expected = knowwhen.evaluate(lambda obs: chances[repr(show(obs))], problem, exact=True)
    result = knowwhen.evaluate(lambda obs: chances[repr(obs)], game, exact=True)
    assert (result.value, result.regret) == pytest.approx((expected.value, expected.regret))


STUDENTS_FILE = """
import random

import gymnasium as gym
import numpy as np


class Doors(gym.Env):
    def __init__(self, doors=3):
        self.doors = doors
        door = gym.spaces.Discrete(doors + 1)
        self.observation_space = gym.spaces.Dict(picked=door, opened=door)
        self.action_space = gym.spaces.Discrete(doors)

    def reset(self, seed=None, options=None):
        self.prize, self.picked = random.randrange(self.doors), None
        return {"picked": self.doors, "opened": self.doors}, {}

    def step(self, action):
        print("you chose", action)
        if self.picked is not None:
            return {"picked": action, "opened": 0}, int(action == self.prize), True, False, {}
        self.picked = opened = action
        while opened in (self.prize, self.picked):
            opened = random.randrange(self.doors)
        return {"picked": action, "opened": opened}, 0, False, False, {}


class Bandit(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self):
        self.chances = np.random.default_rng().random(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, int(random.random() < self.chances[action]), True, False, {}


def keep(obs):
    return obs["picked"] % 3
"""
exec(STUDENTS_FILE, students := {"__name__": "students"})


@pytest.mark.usefixtures("brief_checks")
def test_a_students_env_with_hidden_state_and_dicts_serves_everywhere(tmp_path):
    env, keep = students["Doors"](), students["keep"]
    assert knowwhen.optimal_value(env) == pytest.approx(2 / 3)
    assert knowwhen.evaluate(keep, env, exact=True).regret == pytest.approx(1 / 3)
    mistakes = knowwhen.explain(keep, env)
    assert sum(mistake.cost for mistake in mistakes) == pytest.approx(1 / 3)
    assert "picked=0" in str(mistakes[0])
    values = knowwhen.true_values(env).action_values({"picked": 0, "opened": 1})
    assert values == pytest.approx([1 / 3, 0, 2 / 3])
    key = knowwhen.solve(env)
    assert key.best_actions[{"picked": 0, "opened": 1}] == (2,)
    assert key.policy.act({"picked": 0, "opened": 1}) == 2
    agent = knowwhen.train("q-learning", env, seed=0)
    agent.save(tmp_path / "agent.zip")
    assert knowwhen.evaluate(knowwhen.load(tmp_path / "agent.zip"), env).regret == 0
    assert_agrees(knowwhen.evaluate(agent, env, episodes=500, seed=0), 2 / 3)


def test_plain_evaluate_simulates_and_says_how_to_be_exact():
    result = knowwhen.evaluate(students["keep"], students["Doors"](), seed=0)
    assert (result.exact, result.optimal) == (False, None)
    assert "exact=True lists" in result.reason


def test_the_commands_take_an_env_in_a_file(command, tmp_path):
    (tmp_path / "doors.py").write_text(STUDENTS_FILE)
    solved = command("solve doors.py:Doors --set doors=4")
    assert "The value from the start is 0.375000" in solved.out
    assert "you chose" not in solved.out + solved.err
    compared = command("compare doors.py:Doors --agent doors.py:keep --exact")
    assert "the optimum is 0.666667" in compared.out
    assert command("lesson doors.py:Doors").status == 0
    assert "constructor draws" in command("solve doors.py:Bandit").err


def test_what_cannot_be_listed_is_refused_or_simulated():
    with pytest.raises(ValueError, match=r"cartpole.py, line \d+, makes a continuous draw"):
        knowwhen.solve("CartPole-v1")
    with pytest.raises(ValueError, match="only Discrete actions"):
        from_env(gym.make("Pendulum-v1"))
    assert knowwhen.optimal_value("CartPole-v1") is None
    brief = {"max_episode_steps": 2}
    result = knowwhen.compare("CartPole-v1", agents=["random"], options=brief, seed=0)["random"]
    assert (result.exact, "continuous draw" in result.reason) == (False, True)


def test_other_threads_keep_their_generators():
    drawn = []

    class Waits(students["Bandit"]):
        def reset(self, seed=None, options=None):
            if not drawn:
                thread = threading.Thread(target=lambda: drawn.append(np.random.default_rng()))
                thread.start()
                thread.join()
                assert isinstance(drawn.pop().random(), float)
            return 0, {}

    env = Waits()
    assert knowwhen.optimal_value(env) == pytest.approx(env.chances.max())


def test_one_env_of_a_vector_env_is_not_taken_for_all():
    envs = gym.vector.SyncVectorEnv([students["Bandit"]] * 2)
    assert knowwhen.optimal_value(envs) is None


class StrictDoors(students["Doors"]):
    def step(self, action):
        if self.picked is not None and action == self.opened:
            raise ValueError("that door is open")
        obs, reward, *rest = super().step(action)
        self.opened = obs["opened"]
        return obs, reward - 1, *rest


def test_a_move_that_raises_an_error_is_illegal():
    game = from_env(StrictDoors())
    assert knowwhen.optimal_value(game) == pytest.approx(2 / 3 - 2)
    assert knowwhen.evaluate("random", game).value == pytest.approx(1 / 2 - 2)

    def seldom_illegal(obs):
        return np.roll([1 - 1e-9, 1e-9, 0], obs["picked"])

    with pytest.raises(ValueError, match="which the rules do not allow"):
        knowwhen.evaluate(seldom_illegal, game, exact=True)


def test_an_error_that_depends_on_what_is_hidden_is_refused():
    class Unfair(students["Doors"]):
        def step(self, action):
            assert action != self.prize
            return super().step(action)

    with pytest.raises(ValueError, match="in some hidden states and not in others"):
        from_env(Unfair())


def test_actions_and_observations_may_start_at_any_number():
    class Shifted(gym.Env):
        observation_space = gym.spaces.Discrete(2, start=1)
        action_space = gym.spaces.Discrete(3, start=-1)

        def reset(self, *, seed=None, options=None):
            self.state = 1
            return 1, {}

        def step(self, action):
            self.state += 1
            return self.state, action * (1 if self.state == 2 else -2), self.state == 3, False, {}

    key = knowwhen.solve(Shifted())
    assert (dict(key.values), dict(key.best_actions)) == ({1: 3, 2: 2}, {1: (1,), 2: (-1,)})
    assert key.check(policy={1: 1, 2: -1}).passed
    assert (key.policy.act(1), key.policy.act(2)) == (1, -1)
    assert knowwhen.evaluate(lambda obs: 1, Shifted(), exact=True).regret == 4
