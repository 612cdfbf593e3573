"""Games written as a `Problem`: ours, users' own, and the slips that an author can make."""

import copy
import json
import pickle
import random
import subprocess
import sys
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from itertools import count
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import PROBLEMS, assert_agrees, assert_even, each, episode
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env, data_equivalence
from PIL import Image
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import knowwhen
from knowwhen.core.engine.table_rules import alias_tables
from knowwhen.core.problems import enumeration

COIN = random.Random(0)
CORRIDOR = """
from dataclasses import dataclass
from pathlib import Path

import knowwhen

Path("ran").touch()


@dataclass(frozen=True)
class Corridor(knowwhen.Problem):
    length: int = 4
    actions = ("left", "right", "jump")

    def start(self):
        yield 1.0, 0

    def step(self, place, action):
        after = max(0, place + (-1, 1, 2)[action])
        yield 1.0, after, -1, after >= self.length

    def allowed(self, place):
        return {0, 1} if place % 2 == 0 else {0, 1, 2}
"""


def problem(step, start=((1.0, 0),), actions=2, **members):
    """A class of problems from plain functions."""
    members = {name: staticmethod(one) if callable(one) else one for name, one in members.items()}
    members |= {"step": staticmethod(step), "start": lambda self: start, "actions": actions}
    return type("Mine", (knowwhen.Problem,), members)


def env_of(cls, **options):
    knowwhen.register("Mine-v0", cls)
    return gym.make("Mine-v0", **options)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(enumeration, "MOST_STATES", 500)


@pytest.mark.parametrize(
    ("env_id", "options", "agent", "value"),
    [
        *(("BiasedHost-v0", {"bias": bias}, "switch", 2 / 3) for bias in (0, 0.5, 0.75, 1)),
        ("HighCardPicks-v0", {}, "thresholds", 0.646329365),
        ("HighCardPicks-v0", {"picks": 3}, "thresholds", 0.805488316),
        ("HighCardPicks-v0", {"deck_size": 100}, "thresholds", 0.596179799),
        ("HighCardPicks-v0", {"picks": 1}, "thresholds", 0.398690476),
        ("HighCardUnknown-v0", {}, "skip", 0.351454365),
        ("HighCardUnknown-v0", {"deck_size": 100}, "skip", 0.277793370),
        ("HighCardRefusal-v0", {}, "skip", 0.269858805),
        ("HighCardRefusal-v0", {"deck_size": 100}, "skip", 0.251878355),
        ("HouseSelling-v0", {}, "reserve", 7),
        ("HouseSelling-v0", {"highest": 100, "cost": 2}, "reserve", 82.5),
        ("HouseSelling-v0", {"cost": 0}, "reserve", 10),
    ],
)
def test_the_solver_and_the_known_strategy_give_the_reference_value(env_id, options, agent, value):
    env = gym.make(env_id, **options)
    for name in agent, "optimal":
        result = knowwhen.evaluate(name, env, exact=True)
        assert (result.optimal, result.value) == pytest.approx((value, value), abs=1e-8)
    assert_agrees(knowwhen.evaluate(agent, env, episodes=50_000, seed=0), value)


def test_explain_shows_the_biased_hosts_odds():
    """If he opened the higher door, switching wins 1 / (1 + bias) (Morgan and others, 1991)."""
    chances = {
        one.situation: one.chances for one in knowwhen.explain(lambda obs: 0, "BiasedHost-v0")
    }
    assert chances["door 1 held and door 3 opened"] == pytest.approx(
        {"prize=1": 0.75 / 1.75, "prize=2": 1 / 1.75}
    )


@each(PROBLEMS)
def test_value_iteration_on_p_reaches_the_optimum(env_id, options):
    env = gym.make(env_id, **options).unwrapped
    values = np.zeros(len(env.P))
    for _ in range(100):
        values[:] = [
            max(sum(p * (r + values[to]) for p, to, r, _ in row) for row in env.P[state].values())
            for state in range(len(env.P))
        ]
    assert env.initial_state_distrib @ values == pytest.approx(knowwhen.optimal_value(env))
    assert env.initial_state_distrib[env.state_of(env.reset(seed=0)[0])] > 0


def test_a_whole_number_is_its_own_row_of_p_and_the_last_one_repeats():
    env = gym.make("HouseSelling-v0").unwrapped
    assert env.observation_space == Discrete(11)
    assert [reward for _, _, reward, _ in env.P[4][1]] == [4]
    seen, rewards, _ = episode(env, lambda offer: 1, seed=0)
    assert seen == rewards * 2


@pytest.mark.parametrize("seed", range(20))
def test_alias_tables_give_each_outcome_its_chance(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 30, 10)
    chance = np.concatenate(
        [rng.dirichlet(np.full(size, [0.1, 1, 1e9][seed % 3])) for size in sizes]
    )
    keep, alias = alias_tables(np.append(0, sizes.cumsum()), chance)
    stands = np.clip(keep, 0, 1)
    drawn = (stands + np.bincount(alias, 1 - stands, len(keep))) / np.repeat(sizes, sizes)
    assert drawn == pytest.approx(chance, abs=1e-12)


class Weather(Enum):
    SUN, RAIN = "sun", "rain"


@pytest.mark.parametrize(
    ("first", "second", "space"),
    [
        (0, 3, Discrete(4)),
        (False, True, Discrete(2)),
        (np.int64(1), np.int64(2), Discrete(3)),
        (-1, 2, Box(-1, 2, (1,))),
        (Fraction(1, 2), 2.0, Box(0.5, 2, (1,))),
        ((0, 1.5), (2, 0), Box(np.float32([0, 0]), np.float32([2, 1.5]))),
        ((0, 5), (1, 5), Box(np.float32([0, 5]), np.float32([1, 11]))),
        ("start", "middle", Discrete(2)),
        (None, (1, 2), Discrete(2)),
        ((), (1,), Discrete(2)),
        (frozenset(), frozenset("ab"), Discrete(2)),
        (Weather.SUN, Weather.RAIN, Discrete(2)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_hashable_state_gives_an_env_that_passes_both_checkers(first, second, space):
    def step(state, action):
        yield (1.0, second, 0, False) if state == first else (1.0, None, action, True)

    env = env_of(problem(step, [(1.0, first)])).unwrapped
    assert env.observation_space == space
    check_env(env)
    sb3_check_env(env)
    assert env.game.decode(env.reset()[0]) == first
    assert knowwhen.evaluate(knowwhen.train("q-learning", env, steps=100, seed=0), env).value == 1


def test_a_last_state_is_shown_if_it_fits_and_else_the_one_before():
    env = env_of(problem(lambda state, action: [(1.0, (7, "done")[action], 0, True)]))
    assert [episode(env, lambda obs, a=a: a)[0] for a in (0, 1)] == [[0, 7], [0, 0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ((5, 0), (6, 0), np.float32),
        ((20250103, 0), (20250104, 0), np.float64),
        (1.0, 1 + 1e-15, np.float64),
        (1e100, 2e100, np.float64),
        ((2**60,), (2**60 + 1,), np.int64),
        (Fraction(1, 3), Fraction(1, 3) + Fraction(1, 10**30), np.int64),
        (0.5, np.inf, np.int64),
    ],
)
def test_the_derived_space_keeps_all_observations_apart(first, second, kind):
    game = problem(
        lambda state, action: [(1.0, None, action == (state == second), True)],
        [(0.5, first), (0.5, second)],
    )
    assert env_of(game).observation_space.dtype == kind
    assert knowwhen.optimal_value(game) == 1
    knows = knowwhen.as_policy({first: 0, second: 1}, takes="states")
    assert knowwhen.evaluate(knows, game).value == 1


def test_float_observations_are_refused_where_float32_would_merge_them():
    with pytest.raises(ValueError, match="float32 cannot hold"):
        env_of(problem(ends, [(0.5, (20250103,)), (0.5, (20250104,))]), observation="float")


def test_a_declared_space_that_merges_observations_is_refused():
    days = [(0.5, (20250103,)), (0.5, (20250104,))]
    game = problem(ends, days, observation_space=Box(0, 1e9, (1,)))
    with pytest.raises(ValueError, match=r"\(20250103,\) and \(20250104,\), which are the same"):
        knowwhen.optimal_value(game)


@pytest.mark.filterwarnings("error")
def test_a_float64_space_tells_apart_what_float32_cannot():
    game = problem(
        lambda state, action: [(1.0, None, action == state[0] % 2, True)],
        [(0.5, (2**30,)), (0.5, (2**30 + 1,))],
    )
    game.observation_space = gym.spaces.Box(0, 2**31, (1,), np.float64)
    assert knowwhen.optimal_value(game) == 1


@pytest.mark.filterwarnings("error")
def test_observations_that_differ_by_a_rounding_error_merge_in_silence():
    game = problem(
        lambda state, action: [(1.0, None, action, True)], [(0.5, 0.3), (0.5, 0.1 + 0.2)]
    )
    game.observation_space = Box(0, 1, (1,))
    assert knowwhen.optimal_value(game) == 1


def test_a_table_tells_large_whole_numbers_apart():
    game = problem(
        lambda state, action: [(1.0, None, action == state % 2, True)],
        [(0.5, 2**30), (0.5, 2**30 + 1)],
    )
    assert knowwhen.evaluate(knowwhen.train("q-learning", game, steps=200, seed=0), game).value == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([False, True], [True, True]),
        ({1}, {0, 1}),
        ([1], [0, 1]),
        ([0, 1], [1, 1]),
        (["b"], None),
        (range(1, 2), range(2)),
        (np.int8([0, 1]), np.int8([1, 1])),
    ],
)
def test_masks_may_be_flags_or_actions(first, second):
    def step(state, action):
        if state == 0 and action == 0:
            raise AssertionError("a masked action")
        yield 1.0, 1, -1, state == 1

    env = env_of(problem(step, actions=("a", "b"), allowed=lambda obs: (first, second)[obs]))
    masks = [info["action_mask"].tolist() for info in episode(env, lambda obs: 1)[2]]
    assert masks == [[0, 1], [1, 1], [1, 1]]
    assert knowwhen.optimal_value(env) == knowwhen.evaluate("random", env).value == -2
    assert episode(env, lambda obs: 0)[1] == [-2, -1]  # The allowed move is played, for a fine.


def ends(state, action):
    yield 1.0, None, 0, True


def slip_at_two(*outcomes):
    """A game that is sound but for action 1 in state 2."""

    def step(state, action):
        if (state, action) == (2, 1):
            return [one() if callable(one) else one for one in outcomes]
        return [(1.0, state + 1, 0, state == 3)]

    return problem(step)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (slip_at_two((0.9, None, 0, True)), "sum to 0.9"),
        (slip_at_two((1.5, 1, 0, True), (-0.5, 1, 0, True)), "the chance -0.5"),
        (slip_at_two((float("nan"), None, 0, True)), "the chance nan"),
        (slip_at_two((1.0, None, float("inf"), True)), "the reward inf"),
        (slip_at_two((1.0, [3], 0, False)), "cannot be hashed"),
        (slip_at_two((1.0, 3, 0)), "must yield"),
        (slip_at_two((1.0, 3, True, 5)), "must yield"),
        (slip_at_two(1.0, 3, 0, False), "must yield"),
        (slip_at_two(), "gave no outcome"),
        (slip_at_two(lambda: 1 / 0), "raised ZeroDivisionError.*test_problems.py, line"),
        (
            slip_at_two(lambda: (1.0, None, COIN.random() < 0.05, True)),
            "draws random numbers",
        ),
    ],
)
def test_a_slip_in_step_is_named_with_its_state_and_action(game, message):
    with pytest.raises(ValueError, match=rf"Mine.step\(state 2, action 1\).*{message}"):
        knowwhen.optimal_value(game)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (problem(ends, [(0.5, 0)]), r"start\(\) gave chances that sum to 0.5"),
        (problem(ends, [0]), r"must yield \(chance, state\)"),
        (problem(ends, actions=None), "actions must be a count or a tuple of names"),
        (problem(ends, actions="wait"), "actions must be a count or a tuple of names"),
        (problem(ends, actions=0), "actions must be a whole number"),
        (problem(ends, observe=lambda state: {}), r"observe\(state 0\) returned"),
        (
            problem(ends, observe=lambda state: COIN.randrange(2)),
            "observe.*draws random numbers",
        ),
        (problem(ends, [(1.0, 5)], observation_space=Discrete(3)), "not in its observation_space"),
        (problem(ends, allowed=lambda obs: []), "allows no action"),
        (problem(ends, allowed=lambda obs: [True]), "1 flags for 2 actions"),
        (problem(ends, allowed=lambda obs: {2}), "names 2, but the actions are 0 to 1"),
        (problem(ends, allowed=lambda obs: [0, 1]), "could be flags or actions"),
    ],
)
def test_other_slips_are_named(game, message):
    with pytest.raises(ValueError, match=message):
        knowwhen.optimal_value(game)


@pytest.mark.parametrize(
    ("start", "step"),
    [
        (0, lambda state, action: [(1.0, state + 1, 0, False)]),
        ((), lambda state, action: [(1.0, (*state, 0), 0, False)]),
        ((), lambda state, action: [(1.0, (state,), 0, False)]),
        ("a", lambda state, action: [(1.0, state * 2, 0, False)]),
        (2, lambda state, action: [(1.0, state * state, 0, False)]),
        (0, lambda state, action: ((0.5**k, k, 0, True) for k in count(1))),
    ],
)
def test_a_game_that_grows_without_end_is_refused(monkeypatch, start, step):
    for module in "calls", "enumeration":  # The real limit takes some seconds to reach.
        monkeypatch.setattr(f"knowwhen.core.problems.{module}.MOST_STATES", 20_000)
    with pytest.raises(ValueError, match=r"without end"):
        knowwhen.optimal_value(problem(step, [(1.0, start)], actions=1))


@pytest.mark.parametrize(
    ("start", "grow"),
    [
        ("", lambda text: text + "T"),
        (1, lambda pot: 2 * pot),
        (Fraction(1), lambda pot: pot * 3 / 2),
    ],
)
def test_the_bytes_of_states_count_towards_the_limit(monkeypatch, start, grow):
    monkeypatch.setattr("knowwhen.core.problems.state_parts.MOST_BYTES", 2_000_000)
    with pytest.raises(ValueError, match="states that hold too much"):
        knowwhen.optimal_value(problem(lambda state, _: [(1, grow(state), 0, False)], [(1, start)]))


def test_what_states_share_is_counted_once(monkeypatch):
    monkeypatch.setattr("knowwhen.core.problems.state_parts.MOST_BYTES", 2_000_000)
    maze = "#" * 50_000

    def step(state, action):
        yield 1, (state[0] + 1, maze), 1, state[0] == 1999

    assert (
        knowwhen.optimal_value(problem(step, [(1, (0, maze))], 1, observe=lambda state: state[0]))
        == 2000
    )


def test_a_changed_global_is_not_missed():
    prize = [1]
    game = problem(lambda state, action: [(1.0, None, prize[0], True)])()
    assert knowwhen.optimal_value(game) == 1
    prize[0] = 2
    assert knowwhen.optimal_value(game) == 2


@dataclass(frozen=True)
class Climb(knowwhen.Problem):
    """The height has no bound, and only whether it is odd is seen."""

    fall: float = 0.5
    actions = ("rest", "climb")
    observation_space = MultiDiscrete([2])

    def start(self):
        yield 1.0, 0

    def step(self, height, action):
        yield self.fall, None, 0, True
        yield 1 - self.fall, height + action, action, False

    def observe(self, height):
        return (height % 2,)


@pytest.mark.lengthy
@pytest.mark.usefixtures("small_limits")
def test_a_game_too_large_to_list_plays_in_python():
    env = env_of(Climb)
    check_env(env.unwrapped)
    sb3_check_env(env.unwrapped)
    env.reset(seed=0)
    assert data_equivalence(pickle.loads(pickle.dumps(env)).step(1), copy.deepcopy(env).step(1))
    result = knowwhen.evaluate("random", env, episodes=3000, seed=0)
    assert_agrees(result, 0.5)
    assert result.optimal is None
    agent = knowwhen.train("q-learning", env, steps=3000, seed=0, record=False)
    assert_agrees(knowwhen.evaluate(agent, env, episodes=3000, seed=0), 1)
    assert "too large" in knowwhen.evaluate(agent, env, seed=0).reason
    envs = gym.make_vec("Mine-v0", 3, fall=0, max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step([0, 1, 1])[3].all()
    assert knowwhen.make_sb3_vec_env("Mine-v0", 3, seed=0).reset().shape == (3, 1)


def test_register_takes_defaults_and_a_time_limit_and_may_be_repeated():
    from knowwhen.envs.house_selling import HouseSelling

    knowwhen.register("House-v0", HouseSelling)
    knowwhen.register("House-v0", HouseSelling(highest=4), max_episode_steps=1, cost=2)
    assert knowwhen.optimal_value("House-v0") == 2.5
    assert knowwhen.optimal_value(gym.make_vec("House-v0", 2, highest=6)) == 3.5
    assert knowwhen.optimal_value(gym.make("House-v0", max_episode_steps=-1, cost=0)) == 4
    with pytest.raises(TypeError, match="no option 'price'; it has highest, cost"):
        gym.make("House-v0", price=1)
    for taken in "MontyHall-v0", "HouseSelling-v0", "FrozenLake-v1":
        with pytest.raises(ValueError, match="is taken"):
            knowwhen.register(taken, HouseSelling)


def test_outcomes_come_at_their_rates():
    envs = gym.make_vec("HouseSelling-v0", 20_000)
    assert_even(envs.reset(seed=0)[0], 10)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_problem_draws_its_description(mode):
    env = gym.make("HouseSelling-v0", render_mode=mode)
    pictures = {env.reset(seed=seed)[0]: np.array(env.render()).tobytes() for seed in range(9)}
    assert len(set(pictures.values())) == len(pictures) > 1


@pytest.mark.parametrize("learner", ["q-learning", "sarsa", "monte-carlo"])
@each(PROBLEMS)
def test_the_tables_learn_each_game(learner, env_id, options):
    result = knowwhen.evaluate(knowwhen.train(learner, env_id, seed=0, record=False), env_id)
    assert result.value > 0.99 * result.optimal


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ppo", "dqn", "a2c", "maskable-ppo", "recurrent-ppo"])
@pytest.mark.lengthy
def test_the_networks_learn_to_sell_a_house(learner):
    agent = knowwhen.train(learner, "HouseSelling-v0", seed=0, steps=20_000, record=False)
    assert knowwhen.evaluate(agent, "HouseSelling-v0", episodes=5000, seed=0).low > 6.5


def test_the_commands_take_a_users_file(command):
    Path("mine.py").write_text(CORRIDOR)
    line = "compare mine.py:Corridor --set length=5 --agent optimal --agent q-learning --steps 9000"
    assert [row["value"] for row in json.loads(command(f"{line} --seed 0 --json").out)] == [-3, -3]
    discounted = json.loads(
        command("evaluate mine.py:Corridor --agent optimal --gamma 0.5 --json").out
    )
    assert (discounted["value"], discounted["gamma"]) == (-1.75, 0.5)
    assert (
        'state 0: chooses "left", should choose "right"'
        in command("explain mine.py:Corridor --agent random").out
    )
    played = command("play mine.py:Corridor --hints --games 1", "jump\nright\n2\n1\n").out
    assert [line for line in played.splitlines() if "Hint" in line][:2] == [
        "Hint: right.",
        "Hint: jump.",
    ]
    assert "Score: -3 in 1 game" in played
    swept = command("sweep mine.py:Corridor --over length=1:3 --episodes 9 --json").out
    assert [row["value"] for row in json.loads(swept)] == [-1, -2, -2]
    ran = command("train mine.py:Corridor --steps 500 --plot a.svg --set max_episode_steps=9")
    assert (ran.status, "</svg>" in Path("a.svg").read_text("utf-8")) == (0, True)
    assert command("evaluate mine.py:Corridor --agent optimal --gif a.gif").status == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 3 * 4  # Three games, each of three moves and an ending.


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["q-learning", "maskable-ppo"])
@pytest.mark.lengthy
def test_a_saved_agent_loads_without_running_its_game(command, learner):
    Path("mine.py").write_text(CORRIDOR)
    line = f"train mine.py:Corridor --agent {learner} --steps 9000 --seed 0 --out a.zip --json"
    trained = json.loads(command(line).out)
    Path("ran").unlink()
    code = "import knowwhen; print(knowwhen.load('a.zip').predict(0, action_masks=[1, 1, 0])[0])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.strip() == b"1"
    assert "name the game too" in command("evaluate --agent a.zip").err
    assert not Path("ran").exists()
    again = json.loads(command("evaluate mine.py:Corridor --agent a.zip --json").out)
    assert again["value"] == trained["value"] == -3
    if learner == "q-learning":  # A masked action was never tried, so its value of 0 looks best.
        assert knowwhen.load("a.zip").act(0) == 1


def test_actions_may_be_an_enum():
    game = problem(lambda state, action: [(1.0, None, action, True)], actions=Weather)
    assert knowwhen.explain(lambda obs: 0, game)[0].should == 'choose "RAIN"'


def test_rules_may_take_the_mask_for_granted():
    """The gambler's problem of Sutton and Barto, where bold play from half the goal wins 0.4."""

    def step(capital, stake):
        yield 0.4, capital + stake, capital + stake == 16, capital + stake == 16
        yield 0.6, capital - stake, 0, capital == stake

    env = env_of(problem(step, [(1, 8)], 9, allowed=lambda has: range(1, min(has, 16 - has) + 1)))
    assert knowwhen.optimal_value(env) == pytest.approx(0.4)
    assert env.observation_space == Discrete(17)
