"""Ids, fractions and lists as people type them."""

import json

import gymnasium as gym
import pytest
from games import MONTY

import knowwhen
from knowwhen.core.literals import parse_value
from knowwhen.core.registry import full_id
from knowwhen.envs.house_selling import HouseSelling


@pytest.mark.parametrize(
    "typed", ["montyhall", "Monty Hall", "monty_hall-V0", "MontyHall", "knowwhen:monty-hall"]
)
def test_an_id_may_be_typed_loosely(typed):
    assert knowwhen.optimal_value(typed) == pytest.approx(2 / 3)
    assert knowwhen.make_sb3_vec_env(typed, doors=4).action_space.n == 4


def test_a_loose_id_finds_other_games_and_never_guesses(monkeypatch):
    for env_id in "MyHouse-v1", "MyHouse-v2", "my_house-v0":
        monkeypatch.setitem(gym.registry, env_id, gym.envs.registration.EnvSpec(env_id))
    assert [full_id(one) for one in ("frozen-lake", "highcard", "MyHouse", "myhouse-v1")] == [
        "FrozenLake-v1",
        "HighCard-v0",
        "MyHouse-v2",
        "MyHouse-v1",
    ]
    with pytest.raises(ValueError, match="could be MyHouse-v1 or"):
        full_id("myhouse")
    with pytest.raises(ValueError, match="unknown game 'montyhall-v1'"):
        knowwhen.optimal_value("montyhall-v1")


def test_a_registered_problem_may_be_typed_loosely():
    knowwhen.register("LooseHouse-v0", HouseSelling, highest=100, cost=2)
    assert knowwhen.optimal_value("loosehouse") == pytest.approx(82.5)
    del gym.registry["LooseHouse-v0"]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("--agent switch:1/2", 1 / 2),
        ("--agent keep --gamma 1/2", 1 / 6),
        ("--agent optimal --set prize_odds=1/2,1/3,1/6", 5 / 6),
        ("--agent optimal --set prize_odds=[1/2,1/2,0]", 1),
    ],
)
def test_a_chance_may_be_a_fraction(command, line, value):
    entry = json.loads(command(f"evaluate montyhall {line} --json").out)
    assert (entry["env"], entry["value"]) == (MONTY, pytest.approx(value))


@pytest.mark.parametrize("over", ["0:1:1/3", "0,1/3,2/3,1"])
def test_a_sweep_takes_fractions(command, over):
    ran = command(f"sweep montyhall --agent switch --over {over} --episodes 1 --json")
    assert [entry["setting"] for entry in json.loads(ran.out)] == [0, 1 / 3, 2 / 3, 1]


@pytest.mark.parametrize("text", ["maps/4x4", "1/0", "12/25/2026", "2**9999999", "1+1", "a/b"])
def test_what_is_no_fraction_stays_text(text):
    assert parse_value(text) == text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sweep highcard --agent skip --over 1,000", "write 1000"),
        ("sweep highcard --over deck_size=10,000", "write 1000"),
        ("sweep highcard --over deck_size=1:1,000", "write 1000"),
        ("sweep montyhall --agent switch --over 0:1:1/0", "rising FIRST:LAST"),
        ("evaluate highcard --agent skip --set deck_size=1,000", "write 1000"),
        ("evaluate montyhall --agent switch:3/2", "from 0 to 1, not 1.5"),
        ("evaluate montyhall --agent switch:1/0", "needs a number"),
        ("evaluate montyhall --agent C:/agents/mine", "No such file"),
        ("evaluate montyhall --agent keep --gamma half", "such as 0.5 or 1/2"),
    ],
)
def test_a_slip_is_named(command, line, cause):
    ran = command(line)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_version(command):
    assert command("--version") == (0, f"knowwhen {knowwhen.__version__}\n", "")
