"""What a newcomer types in the first ten minutes."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import MONTY
from packaging.version import Version

import knowwhen
from knowwhen.core.display.display import display_of
from knowwhen.core.literals import parse_option
from knowwhen.core.making import make_game
from knowwhen.core.registry import full_id
from knowwhen.interop.envs.toy_text_rules import rules_of
from knowwhen.scripts.arguments import parse_pairs


def entries(command, line):
    ran = command(f"{line} --json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


@pytest.mark.parametrize("game", ["montyhall", "biasedhost"])
@pytest.mark.parametrize(("word", "letter"), [("switch", "y"), ("Keep", "n"), ("stay", "n")])
def test_a_word_plays_as_its_letter_does(command, game, word, letter):
    def scores(answer):
        out = command(f"play {game} --seed 0 --games 5", f"1\n{answer}\n" * 5).out
        return [line for line in out.splitlines() if line.startswith("Score")]

    assert len(scores(word)) == 5
    assert scores(word) == scores(letter)


@pytest.mark.parametrize(
    ("game", "options", "obs", "meanings"),
    [
        (MONTY, {}, [0, 0, 0], {"door 2": 1, "pick door 3": 2, "keep": None, "": None}),
        (MONTY, {}, [1, 2, 0], {"3": 2, "2": None, "switch to door 3": 2, "k": 0, "s": None}),
        (MONTY, {"doors": 10}, [2, 1] + [0] * 8, {"keep": 1, "switch": None, "1": None, "10": 9}),
        (
            "HighCard-v0",
            {},
            [0.01, 1],
            {"take it!": 1, "stop": 1, "go on": 0, "skip": 0, "s": None},
        ),
        (
            "BarBrawl-v0",
            {},
            [],
            {"i don\u2019t know": 2, "dont know": 2, "1": None, "no fight.": 0},
        ),
        ("HouseSelling-v0", {}, 3, {"w": 0, "sell": 1, "y": None}),
    ],
)
def test_an_answer_is_taken_only_if_it_fits_one_move(game, options, obs, meanings):
    question = display_of(make_game(game, options)).dialogue().ask(np.array(obs))
    assert {typed: question.action_for(typed) for typed in meanings} == meanings


@pytest.mark.parametrize("agent", ["", "--agent skip:K", "--agent Skip"])
def test_a_sweep_of_the_card_game_is_over_the_skips(command, agent):
    rows = entries(command, f"sweep highcard {agent} --over 36:38 --episodes 1")
    assert [row["agent"] for row in rows if row["best"]] == ["skip:37"]


def test_a_sweep_over_an_option_is_of_best_play():
    swept = knowwhen.sweep(MONTY, over={"doors": [3, 4]}, episodes=1)
    assert [(row.agent, row.value) for row in swept.rows] == [
        ("optimal", pytest.approx(2 / 3)),
        ("optimal", pytest.approx(3 / 8)),
    ]


@pytest.mark.parametrize(
    ("game", "agents"), [("montyhall", ["keep", "switch"]), ("frozenlake", ["random", "optimal"])]
)
def test_a_convergence_table_trains_nobody(command, game, agents):
    rows = entries(command, f"compare {game} --episodes 1,10,1e2")
    assert [row["agent"] for row in rows] == agents * 4
    assert [row["episodes"] for row in rows[::2]] == [1, 10, 100, None]


@pytest.mark.parametrize(
    "desc", ["SFF,FHF,FFG", "[SFF,FHF,FFG]", "['SFF','FHF','FFG']", "SFF/FHF/FFG"]
)
def test_a_lake_may_be_typed_as_its_rows(command, desc):
    ran = command(f"solve frozenlake --set desc={desc} --gamma 0.9")
    assert "The value from the start is 0.305603." in ran.out


def test_a_lake_of_one_row(command):
    ran = command("solve frozenlake --set desc=SFG,is_slippery=false --gamma 0.9")
    assert "The value from the start is 0.900000." in ran.out


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a, b", ["a", "b"]),
        ("(a,1/2,true)", ["a", 0.5, True]),
        ("[a]", ["a"]),
        ("1,2", (1, 2)),
        ("'a,b'", "a,b"),
        ("8x8", "8x8"),
    ],
)
def test_commas_separate_an_options_values_unless_quoted(text, value):
    assert parse_option(text) == value


def test_one_set_may_hold_several_options():
    assert parse_pairs(["odds=1,2,doors=4", "label='a,b=c'"]) == {
        "odds": (1, 2),
        "doors": 4,
        "label": "a,b=c",
    }


@pytest.mark.parametrize("typed", ["--episodes 1e3", "--episodes 1,000", "--games 1000"])
def test_a_count_may_be_written_in_the_usual_ways(command, typed):
    assert entries(command, f"evaluate montyhall --agent keep {typed}")["episodes"] == 1000


def test_agents_may_be_listed_and_typed_loosely(command):
    rows = entries(command, "compare montyhall --agents Keep,switch:1/2,QLearning --steps 1e2")
    assert [row["agent"] for row in rows] == ["keep", "switch:1/2", "q-learning"]


def test_a_saved_agents_zip_may_be_left_out_unless_its_name_is_ours(command):
    agent = knowwhen.train("q-learning", MONTY, seed=0, steps=20_000, record=False)
    for name in "mine.zip", "keep.zip", "a,b.zip":
        agent.save(name)
    Path("mine").mkdir()  # As a folder of logs might be named.
    assert knowwhen.evaluate(knowwhen.load(Path("mine")), MONTY).regret == 0
    rows = entries(command, "compare montyhall --agent mine,keep --agent a,b.zip")
    assert [row["value"] for row in rows] == pytest.approx([2 / 3, 1 / 3, 2 / 3])
    with pytest.raises(FileNotFoundError, match="'gone'"):
        knowwhen.load("gone")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare montyhall keep switch", "Put --agent before each agent"),
        ("sweep highcard --over 0-99", "FIRST:LAST or A,B,C, not '0-99'"),
        ("sweep frozenlake --over 0:9", "no agent of FrozenLake-v1 takes a number"),
        ("evaluate montyhall --agent keep --episodes 1,10", "'1,10' is not a whole number"),
        ("evaluate montyhall --agent keep --episodes 2.5", "'2.5' is not a whole number"),
        ("sweep highcard --over 0:9 --episodes 0", "1 or more"),
        ("solve frozenlake --set is_slippery=no", "is_slippery must be True or False"),
        ("solve frozenlake --set slippery=false", "no option 'slippery'; it has"),
        ("solve frozenlake --set map_name=5x5", "cannot be made with map_name='5x5'"),
        ("solve frozenlake --set desc=SFF,FG", "cannot be made with desc=['SFF', 'FG']"),
    ],
)
def test_a_slip_is_named(command, line, cause):
    ran = command(line)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_a_networks_layers_need_no_brackets(command):
    entries(command, "train montyhall --agent PPO --param net_arch=8,4 --steps 16 --out net.zip")
    assert knowwhen.load("net").model.policy.net_arch == [8, 4]


def test_help_is_a_command_too(command):
    assert command("help") == command("--help")
    assert command("help play") == command("play --help")


def test_list_shows_one_game(command):
    assert [row["env"] for row in entries(command, "list highcard")] == ["HighCard-v0"]


@pytest.mark.slow
def test_the_package_runs_as_a_module(tmp_path):
    line = [sys.executable, "-m", "knowwhen", "--version"]
    printed = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout == f"knowwhen {knowwhen.__version__}\n"


def test_in_the_rain_a_blocked_move_does_not_slip():
    taxi = gym.make(full_id("taxi"), is_rainy=True).unwrapped
    blocked = [
        (state, action)
        for state in taxi.P
        for action in range(4)
        if not taxi.action_mask(state)[action]
    ]
    assert len(blocked) == 32 * 20  # 20 edges and both sides of 6 walls, in each of 20 layers.
    stays = all(row[1] == state for state, action in blocked for row in taxi.P[state][action])
    assert stays == (Version(gym.__version__) >= Version("1.3"))
    assert stays == ("you stay where you are" in rules_of(taxi, {"is_rainy": True}))
