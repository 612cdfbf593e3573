"""Small jobs run in Python with the same results, and the user is told when a loop compiles."""

import io
import re
import sys
from collections import Counter
from copy import deepcopy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, PROBLEMS, each

import knowwhen
from knowwhen.agents.catalogue import recipes_of
from knowwhen.core.engine import jit, lazy
from knowwhen.core.engine.cache import KernelCache
from knowwhen.core.progress import progress_bar

PACKAGE = Path(__file__).parents[2]


def bits(value):
    if isinstance(value, tuple):
        return [bits(item) for item in value]
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value)


@pytest.fixture
def compared(monkeypatch):
    """Runs every lazy loop both ways, and notes its name if the two agree to the bit."""
    names = set()

    def both_ways(loop, *arguments):
        copies = deepcopy(arguments)
        structs = 1 if loop.__name__ == "_act_on_all" else 0  # As they are compiled elsewhere.
        expected = jit.kernel(loop, *copies[:structs])(*copies[structs:])
        result = jit.in_python(loop, *arguments)
        assert bits((result, arguments)) == bits((expected, copies)), loop.__name__
        names.add(loop.__name__)
        return result

    monkeypatch.setattr(lazy, "in_python", both_ways)
    monkeypatch.setattr(lazy, "MOST_PYTHON_WORK", np.inf)
    monkeypatch.setattr(lazy, "_work_done", Counter())
    return names


def random_table(rng, ending, states=7):
    def outcomes():
        chances, targets = rng.dirichlet(np.ones(3)), rng.integers(states, size=3).tolist()
        return [
            (chance, target, -rng.random(), rng.random() < ending)
            for chance, target in zip(chances, targets, strict=True)
        ]

    return {state: {action: outcomes() for action in range(3)} for state in range(states)}


def test_every_lazy_loop_gives_the_same_bits_in_python(compared):
    rng = np.random.default_rng(0)
    for ending, gamma in (0, 0.9), (0.3, 0.9), (0.3, 1.0):
        game = knowwhen.from_table(random_table(rng, ending), start=0)
        knowwhen.solve(game, gamma=gamma)
        knowwhen.solve(game, gamma=gamma, policy="random", horizon=4)
        knowwhen.evaluate("random", game, gamma=gamma)
    knowwhen.evaluate("random", game, episodes=20, seed=0)
    knowwhen.solve(gym.make("FrozenLake-v1", desc=["SFFFF", "FHFFG"], max_episode_steps=-1))
    for goal in "rank", "top":
        env = gym.make(CARDS, deck_size=23, goal=goal)
        knowwhen.explain("skip:5", env, episodes=50, seed=0)
        knowwhen.evaluate(knowwhen.train("q-learning", env, steps=300, seed=0), env)
    folders = "core", "envs", "agents", "evaluation"
    source = "".join(
        file.read_text() for name in folders for file in PACKAGE.glob(f"{name}/**/*.py")
    )
    assert compared == set(re.findall(r"(?:lazy|rows)_kernel\((\w+)", source)) - {"loop"}


@each(
    [
        (MONTY, {"doors": 5, "rounds": 2}),
        (CARDS, {"deck_size": 7, "deck": "uniform"}),
        (BAR, {"patrons": 3, "evenings": 6}),
        (BAR, {"patrons": 3, "evenings": 6, "suspects": True}),
        *PROBLEMS,
    ]
)
def test_every_strategy_acts_alike_in_python(compared, env_id, options):
    envs = gym.make_vec(env_id, 8, **options)
    for name in recipes_of(envs.unwrapped.game):
        name = re.sub(":P", ":0.5", re.sub(":[^P]", ":2", name))
        agent = knowwhen.make_agent(name, gym.make(env_id, **options), seed=0)
        obs, memory, starts = envs.reset(seed=0)[0], None, None
        for _ in range(12):
            actions, memory = agent.predict(obs, memory, starts)
            obs, _, starts, _, _ = envs.step(actions)
    assert "_act_on_all" in compared


def test_a_small_solve_compiles_nothing(monkeypatch):
    monkeypatch.setattr(lazy, "_work_done", Counter())
    monkeypatch.setattr(jit, "_dispatcher", lambda loop, _: pytest.fail(f"compiled {loop}"))
    lake = gym.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"])
    assert knowwhen.solve(lake, gamma=0.9).value == pytest.approx(0.305603, abs=1e-6)


def _fill(items):
    items[:] = 1


def test_a_loop_is_compiled_once_its_work_adds_up(monkeypatch):
    compiled = []
    monkeypatch.setattr(lazy, "kernel", lambda loop: compiled.append)
    monkeypatch.setattr(lazy, "_work_done", Counter())
    items = np.zeros(lazy.MOST_PYTHON_WORK // 8)
    for _ in range(10):
        lazy.lazy_kernel(_fill, passes=2)(items)
    assert (len(compiled), items.all()) == (7, True)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NotebookCell(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def compile_afresh(monkeypatch):
    monkeypatch.setattr(KernelCache, "load_overload", lambda *_: None)
    monkeypatch.setattr(jit, "_dispatcher", jit._dispatcher.__wrapped__)
    return lambda: jit.kernel(_fill)(np.zeros(2))


@pytest.mark.parametrize("kind", [Terminal, NotebookCell, io.StringIO])
def test_compiling_shows_a_line_to_a_person_and_erases_it(kind, compile_afresh, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := kind())
    compile_afresh()
    text = "knowwhen is compiling, on first use only"
    assert stream.getvalue() == ("" if kind is io.StringIO else f"{text}\r{' ' * len(text)}\r")


def test_compiling_shows_under_a_progress_bar(compile_afresh, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("training", 10, True):
        compile_afresh()
    assert re.search("training.*\nknowwhen is compiling", stream.getvalue())


def test_a_cached_loop_shows_nothing(compile_afresh, monkeypatch):
    compile_afresh()
    monkeypatch.undo()
    monkeypatch.setattr(jit, "_dispatcher", jit._dispatcher.__wrapped__)
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    compile_afresh()
    assert stream.getvalue() == ""
