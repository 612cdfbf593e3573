"""`grade --learner` and `grade --adapter`."""

import json
from pathlib import Path

import pytest
from sample_class import write

import knowwhen

pytestmark = pytest.mark.slow

Q_LEARNING = """
import numpy as np

def train(make_env, steps, seed):
    env, rng = make_env(), np.random.default_rng(seed)
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    state, _ = env.reset()
    for _ in range(steps):
        action = rng.integers(4) if rng.random() < 0.5 else Q[state].argmax()
        after, reward, ended, _, _ = env.step(action)
        Q[state, action] = reward + GAMMA * Q[after].max() * (not ended)
        state = env.reset()[0] if ended else after
    return Q
"""
PLANNING = """
import numpy as np

def plan(P, gamma):
    V = np.zeros(len(P))
    for _ in range(SWEEPS):
        Q = [[sum(p * (r + gamma * V[t] * (not end)) for p, t, r, end in P[s][a])
              for a in P[s]] for s in P]
        V = np.max(Q, axis=1)
    return V, np.argmax(Q, axis=1)
"""
HARNESS = """
def run(student, make_env, steps, seed):
    import settings
    values, policy = student.plan(make_env().unwrapped.P, settings.GAMMA)
    return {"values": values, "policy": policy}
"""
COSTS = """
import knowwhen

class Walk(knowwhen.Problem):
    actions = ("walk", "fly")

    def start(self):
        yield 1.0, 0

    def allowed(self, place):
        return [True, place < 150]

    def step(self, place, action):
        if action == 1 and place >= 150:
            raise ValueError("too far out to fly")
        yield 1.0, place + 1, -1, place == 300
"""


def graded(command, line):
    ran = command(f"grade {line} --json --seed 5")
    assert ran.status == 0, ran.err
    return {Path(row["agent"]).stem: row for row in json.loads(ran.out)}


@pytest.mark.lengthy
def test_learners_get_the_mean_of_their_seeds_or_what_was_expected(command):
    by_seed = "def train(make_env, steps, seed):\n    return {}\n"
    path = "{36: 0, 35: 2, **dict.fromkeys(range(24, 35), 1)}"
    detour = "{36: 0, 24: 0, 23: 2, 35: 2, **dict.fromkeys(range(12, 23), 1)}"
    write(
        {
            "class/right.py": Q_LEARNING + "GAMMA = 1",
            "class/discounts.py": Q_LEARNING + "GAMMA = 0.9",
            "class/varies.py": by_seed.format(f"{path} if seed == 5 else {detour}"),
            "class/own.py": by_seed.format(path),
            "class/flaky.py": by_seed.format(f"{path} if seed == 5 else 1 / 0"),
            "class/greedy.py": Q_LEARNING.replace("range(steps)", "range(2 * steps)") + "GAMMA = 1",
            "class/tuple.py": Q_LEARNING.replace("return Q", "return Q, [1] * 9") + "GAMMA = 1",
            "class/env.py": "def train(env, episodes, alpha):\n    env.reset()\n",
            "class/two.py": "def train(env, episodes=500):\n    pass\n",
            "class/misnamed.py": "def q_learning(env, episodes):\n    pass\n",
        }
    )
    rows = graded(
        command, "CliffWalking-v1 class --learner train --steps 40000 --seeds 2 --out pages"
    )
    assert (rows["right"]["value"], rows["right"]["regret"]) == (-13, 0)
    assert rows["right"]["largest_error"] < 1e-9
    assert "gamma 0.9, not 1" in rows["discounts"]["slip"]
    assert (rows["varies"]["value"], rows["varies"]["regret"]) == (-14, 1)
    assert [(run["seed"], run["value"]) for run in rows["varies"]["runs"]] == [(5, -13), (6, -15)]
    assert ("outside the budget" in rows["own"]["note"], rows["right"]["note"]) == (True, None)
    errors = {
        "flaky": "with seed 6: ZeroDivisionError",
        "greedy": "over the budget of 40,000",
        "tuple": "returned a tuple of an array of shape (48, 4) and a list of 9 items",
        "env": "found train(env, episodes, alpha), which uses make_env as an env",
        "two": "expected train(make_env, steps, seed), but found train(env, episodes=500)",
        "misnamed": "train(make_env, steps, seed), but misnamed.py has q_learning(env, episodes)",
    }
    for name, words in errors.items():
        assert words in rows[name]["error"]
    page = Path("pages/discounts.html").read_text("utf-8")
    for words in "shown and not judged", "Q(up)", "key: -13.0000", "Each run":
        assert words in page


def test_an_adapter_grades_planners_against_the_key(command):
    write(
        {
            "class/harness.py": HARNESS,
            "class/settings.py": "GAMMA = 0.9",
            "class/ada/right.py": "from sweeps import SWEEPS\n" + PLANNING,
            "class/ada/sweeps.py": "SWEEPS = 300",
            "class/bo/early.py": PLANNING + "SWEEPS = 10",
            "class/cy/other.py": "def plan(env, gamma, theta):\n    pass\n",
            "class/di/misnamed.py": "def value_iteration(P):\n    pass\n",
            "class/ed/raises.py": "def plan(P, gamma):\n    return P.shape\n",
        }
    )
    rows = graded(command, "FrozenLake-v1 class --gamma 0.9 --adapter class/harness.py:run")
    assert rows.keys() == {"right", "early", "other", "misnamed", "raises", "settings"}
    key, early = (knowwhen.solve("FrozenLake-v1", gamma=0.9, horizon=n) for n in (None, 10))
    assert rows["right"]["value"] == pytest.approx(key.value, abs=1e-6)
    assert rows["right"]["largest_error"] < 1e-9
    assert rows["right"]["note"] == "also handed in: sweeps.py"
    assert rows["early"]["note"] is None  # A clock is worth under 1e-8.
    assert (rows["right"]["points"], rows["early"]["points"]) == (1, 0)
    assert rows["early"]["largest_error"] == pytest.approx(key.check(early.values).largest_error)
    assert "after 10 sweeps" in rows["early"]["slip"]
    assert rows["other"]["error"].endswith("other.py has plan(env, gamma, theta)")
    assert rows["misnamed"]["error"] == "expected plan, but misnamed.py has value_iteration(P)"
    assert rows["raises"]["error"].endswith("(raises.py, line 2)")


@pytest.mark.lengthy
def test_a_rejected_move_is_an_error_however_late_it_comes(command):
    strategy = "def strategy(obs):\n    return int({})\n".format
    write(
        {
            "game.py": COSTS,
            "class/walks.py": strategy("obs < 150"),
            "class/early.py": strategy("obs == 160"),
            "class/late.py": strategy("obs == 290"),
        }
    )
    rows = graded(command, "game.py:Walk class")
    assert rows["walks"]["value"] == -301
    for name, place in ("early", "160"), ("late", "290"):
        assert f'{place}: chooses action 1 "fly", which the rules' in rows[name]["error"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--learner train --adapter harness.py:run", "only one of"),
        ("--seeds 3", "are for --learner or --adapter"),
        ("--learner hw.py:train", "takes the name of a function"),
        ("--adapter run", "as in harness.py:run"),
        (
            "--adapter harness.py:run",
            "must be run(student, make_env, steps, seed), not run(module)",
        ),
        ("--learner train --steps 0", "--steps"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_run(command, flags, words):
    write({"hw.py": "", "harness.py": "def run(module):\n    pass\n"})
    ran = command(f"grade FrozenLake-v1 hw.py {flags}")
    assert ran.status == 2
    assert words in ran.err
