import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, episode
from hypothesis import given
from hypothesis import strategies as st

import knowwhen

CROWDS, FIGHTS = [[1, 1], [1, 0], [0, 1], [1, 1], [0, 0], [1, 0], [1, 1]], [0, 1, 0, 0, 0, 1, 0]
RECORD = f"crowds = {CROWDS}\nfights = {FIGHTS}\n"
WORDS = "NO FIGHT\nI DON'T KNOW\nNO FIGHT\nNO FIGHT\nNO FIGHT\nFIGHT\nNO FIGHT\n"


@pytest.mark.parametrize(
    ("style", "answers"),
    [("numbers", "0, -1, 0, 0, 0, 1, 0\n"), ("digits", "0200010\n"), ("words", WORDS)],
)
def test_each_style_prints_and_checks(command, style, answers):
    ran = command(f"kwik - --style {style}", RECORD)
    assert (ran.status, ran.out) == (0, answers)
    assert (
        "1, within the bound of 1. The instigator is patron 1 and the peacemaker is patron 2"
        in ran.err
    )
    Path("mine.txt").write_text(answers)
    assert command("kwik - --check mine.txt", RECORD)[:2] == (
        0,
        "Every answer is right and justified.\n",
    )


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        ("0100010", "Evening 2 is unjustified"),
        ("0201000", "Evening 4 is wrong"),
        ("0220010", "more often than the bound"),
    ],
)
def test_check_names_the_first_fault(command, answers, verdict):
    Path("mine.txt").write_text(answers)
    ran = command("kwik - --check mine.txt", RECORD)
    assert ran.status == 1
    assert verdict in ran.out


def test_a_users_learner_runs_on_the_record(command):
    Path("mine.py").write_text("class Calm:\n    def act(self, obs):\n        return 0\n")
    ran = command("kwik - --agent mine.py:Calm", RECORD)
    assert (ran.status, ran.out) == (1, "0, 0, 0, 0, 0, 0, 0\n")
    assert "Evening 2 is wrong" in ran.err
    assert json.loads(command("kwik - --agent enumeration --json", RECORD).out)["faults"] == []


@given(st.integers(2, 9), st.integers(0, 10**6))
def test_it_answers_as_enumeration_does_in_the_game(patrons, seed):
    env = gym.make(BAR, patrons=patrons)
    agent, said = knowwhen.make_agent("enumeration", env), []
    seen, _, infos = episode(env, lambda obs: said.append(agent.act(obs)) or said[-1], seed)
    crowds, pair = np.array(seen)[:-1, :patrons], (infos[-1]["instigator"], infos[-1]["peacemaker"])
    solution = knowwhen.solve_kwik(crowds, crowds[:, pair[0]] > crowds[:, pair[1]])
    assert [answer % 3 for answer in solution.answers] == said
    assert pair in solution.pairs


@pytest.mark.parametrize(
    ("crowds", "fights", "cause"),
    [
        ([[1, 0], [0, 1], [1, 1]], [1, 1, 1], "up to evening 2"),
        ([[1, 0], [1]], [1, 0], "all of one length"),
        ([[1, 0]], [1, 0], "1 crowds but 2 outcomes"),
        ([[1, 0], [2, 0]], [1, 1], "2 on evening 2"),
        ([[1], [0]], [0, 0], "number of patrons"),
    ],
)
def test_an_impossible_record_is_refused(crowds, fights, cause):
    with pytest.raises(ValueError, match=cause):
        knowwhen.solve_kwik(crowds, fights)
