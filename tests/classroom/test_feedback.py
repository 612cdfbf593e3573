"""What students and teachers are told is true, and is the same each time."""

import json
import re
from pathlib import Path

import gymnasium as gym
import pytest
from sample_class import SWITCH, write

import knowwhen
from knowwhen.evaluation.optimum import memory_note
from knowwhen.interop.envs.resolving import resolve_env

CANNOT = "without memory cannot reach the optimum"
REMEMBERS = """
class strategy:
    def reset(self):
        self.has_picked = False

    def act(self, obs):
        had_picked, self.has_picked = self.has_picked, True
        return int(obs.argmin()) if had_picked else 0
"""
# Sutton and Barto's example 13.1. All places look alike, and the second swaps the actions.
SHORT_CORRIDOR = """
import knowwhen

class Corridor(knowwhen.Problem):
    actions = ("left", "right")

    def start(self):
        yield 1.0, 0

    def observe(self, place):
        return 0

    def step(self, place, action):
        place = max(0, place + (1 if (action == 1) != (place == 1) else -1))
        yield 1.0, place, -1, place == 3
"""
TRAINS = """
import os, random
import gymnasium as gym
import numpy as np

class Trained:
    def __init__(self):
        self.chance = {}

    def __call__(self, obs):
        return np.eye(3)[obs.argmin()] * self.chance + np.eye(3)[0] * (1 - self.chance)

strategy = {}
"""


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_perfect_strategy_with_memory_is_told_of_no_regret(command):
    write({"ada.py": REMEMBERS})
    table = command("grade MontyHall-v0 ada.py --episodes 300 --seed 0 --out pages --csv a.csv").out
    (row,) = json.loads(command("grade MontyHall-v0 ada.py --episodes 300 --seed 0 --json").out)
    assert (abs(row["regret"]) > 0.001, row["decision_regret"]) == (True, 0)
    words = " ".join(re.sub("<.*?>", " ", Path("pages/ada.html").read_text("utf-8")).split())
    assert all(part in words for part in ("Passed: 1 of 1", "Regret 0.0000 ", "is noise"))
    assert table.endswith("\n1 graded, 0 failed, 0 ignored\n")
    agent = "MontyHall-v0 --agent ada.py:strategy --episodes 300 --seed 0"
    result = knowwhen.evaluate("switch", "MontyHall-v0", episodes=300, seed=0)
    for text in (
        table,
        command(f"evaluate {agent}").out,
        command(f"explain {agent}").out,
        str(result),
    ):
        assert "regret 0.0000 (by its decisions" in text
    assert "regret is 0.0000" in result._repr_html_()


def test_a_regret_within_the_noise_says_so_where_there_is_no_sharper_one():
    env = gym.make("HighCard-v0", deck="uniform")
    results = [knowwhen.evaluate("optimal", env, episodes=500, seed=seed) for seed in range(40)]
    doubted = ["may be all noise" in str(result) for result in results]
    assert doubted == [result.high >= result.optimal for result in results]
    assert sum(doubted) >= 35  # Of 39 expected, with a standard error of 1.
    assert "noise" not in str(knowwhen.evaluate("random", env, episodes=500, seed=0))


def test_a_limit_of_zero_does_not_deny_the_mistakes():
    none_shown = knowwhen.explain("keep", "MontyHall-v0", limit=0)
    for text in str(none_shown), none_shown._repr_html_(), none_shown.plot().get_title("left"):
        assert "no mistakes" not in text.lower()
    assert "makes mistakes" in str(none_shown)
    assert "makes no mistakes" in str(knowwhen.explain("switch", "MontyHall-v0", limit=0))
    with pytest.raises(ValueError, match="limit must be"):
        knowwhen.explain("keep", "MontyHall-v0", limit=-1)


@pytest.mark.slow
@pytest.mark.lengthy
def test_the_short_corridor_is_said_to_need_memory(command):
    write({"game.py": SHORT_CORRIDOR, "ada.py": "def strategy(obs):\n    return [0.41, 0.59]\n"})
    agent = "game.py:Corridor --agent random"
    grade = "grade game.py:Corridor ada.py --episodes 50 --seed 0 --out . --csv a"
    for line in f"evaluate {agent}", f"explain {agent}", grade:
        assert CANNOT in command(line).out
    assert all(CANNOT in Path(name).read_text("utf-8") for name in ("ada.html", "a"))


class Fork(knowwhen.Problem):
    """Two choices in places that look alike. The ways in `paying` pay 1."""

    actions = ("left", "right")

    def __init__(self, paying):
        self.paying = paying

    def start(self):
        yield 1.0, ()

    def observe(self, way):
        return 0

    def step(self, way, action):
        way += (action,)
        yield 1.0, way, int(way in self.paying), len(way) == 2


@pytest.mark.parametrize("chosen", range(1, 16))
def test_cannot_is_said_only_where_it_is_so(chosen):
    ways = [way for at, way in enumerate([(0, 0), (0, 1), (1, 0), (1, 1)]) if chosen >> at & 1]
    note = memory_note(resolve_env(Fork(tuple(ways)))) or ""
    if (0, 0) in ways or (1, 1) in ways:
        assert CANNOT not in note
    else:
        assert (CANNOT if len(ways) == 1 else "may be unavoidable") in note


def test_a_gradebook_tells_of_memory_in_our_own_games():
    assert "memory" in memory_note(resolve_env("BarBrawl-v0"), in_our_games=True)
    for env in "MontyHall-v0", "HighCard-v0":
        assert memory_note(resolve_env(env), in_our_games=True) is None


@pytest.mark.slow
@pytest.mark.lengthy
def test_training_as_it_loads_is_repeatable_or_is_said_not_to_be(command):
    sources = (
        "np.random.default_rng().random() + random.Random().random() + os.urandom(1)[0] / 256"
        " + float(gym.spaces.Box(0, 1).sample()[0]) + random.random() + np.random.rand()"
    )
    write(
        {
            "class/ada.py": TRAINS.format(f"({sources}) / 6", "Trained()"),
            "class/bo.py": TRAINS.format(f"({sources}) / 6", "Trained"),
            "class/cy.py": TRAINS.format(
                "random.Random(time.time_ns()).random()", "Trained()"
            ).replace("os,", "time,"),
        }
    )
    line = "grade MontyHall-v0 class --jobs 1 --episodes 2000 --json --seed"
    first, again = (json.loads(command(f"{line} 0").out) for _ in range(2))
    assert first[:2] == again[:2]
    assert [(row["error"], row["note"]) for row in first[:2]] == [(None, None)] * 2
    assert "not repeatable" in first[2]["note"]


@pytest.mark.slow
@pytest.mark.lengthy
def test_grading_again_with_the_csv_open_leaves_only_new_pages(command, monkeypatch):
    write({"c/ada.py": SWITCH, "c/bo.pdf": "", "pages/ada.html": "The teacher's own"})
    line = "grade MontyHall-v0 c --out pages --csv grades.csv"
    assert command(line).status == 0
    Path("c/bo.pdf").rename("c/cy.pdf")
    replace = Path.replace

    def locked_as_by_excel(draft, target):
        if Path(target).name == "grades.csv":
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", locked_as_by_excel)
    ran = command(line)
    assert (ran.status, "grades-2.csv instead" in ran.err) == (2, True)
    assert ran.out.endswith("1 graded, 1 failed, 0 ignored\n")
    assert "cy.pdf" in Path("grades-2.csv").read_text()
    pages = sorted(path.name for path in Path("pages").rglob("*.*"))
    assert pages == ["ada-2.html", "ada.html", "bo.html.old", "cy.html"]
    assert Path("pages/ada.html").read_text() == "The teacher's own"
