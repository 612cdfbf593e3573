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
    agent, actions = knowwhen.make_agent("enumeration", env), []
    seen, _, infos = episode(env, lambda obs: actions.append(agent.act(obs)) or actions[-1], seed)
    crowds, pair = np.array(seen)[:-1, :patrons], (infos[-1]["instigator"], infos[-1]["peacemaker"])
    solution = knowwhen.solve_kwik(crowds, crowds[:, pair[0]] > crowds[:, pair[1]])
    assert [answer % 3 for answer in solution.answers] == actions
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


def test_the_audit_passes_a_learner_that_just_reaches_the_bound():
    audit = knowwhen.audit("enumeration", gym.make(BAR, patrons=2), episodes=3, seed=0)
    assert (audit.dont_knows, audit.most_dont_knows, audit.bound, audit.passed) == (3, 1, 1, True)


KINDS = Path(__file__).parent / "records" / "kinds"
OTHER_ANSWERS = {"patron-named-run.csv": "-1, 0, 0, -1\n", "two-records.txt": "-1, 0\n"}


@pytest.mark.parametrize("path", sorted(KINDS.iterdir()), ids=lambda path: path.name)
def test_each_kind_of_file_gives_its_answers(command, path):
    Path("bar").write_bytes(path.read_bytes())
    ran = command("kwik bar" + " --record 2" * (path.name == "two-records.txt"))
    assert (ran.status, ran.out) == (0, OTHER_ANSWERS.get(path.name, "-1, -1, 0, 0, 0, 0, 1, 0\n"))


def test_it_says_which_columns_it_took(command):
    table = (KINDS / "prediction-column.csv").read_text()
    line = "Patrons: Ada, Bo, Cy. Outcome: column 4 ('fight'). Left out: column 5 ('prediction')."
    assert line in command("kwik -", table).err
    assert json.loads(command("kwik - --json", table).out)["patrons"] == ["Ada", "Bo", "Cy"]
    assert "Patrons: columns 1 to 2 of the crowds." in command("kwik -", RECORD).err


@pytest.mark.parametrize(
    ("text", "flags", "patrons", "evenings"),
    [
        ("a,b,fight,rain\n1,0,1,1\n0,1,0,1", "--ignore 4", "a b", 2),
        ("a,b,fight,Cy\n1,0,1,1\n0,1,0,1", "--patron 4", "a b Cy", 2),
        ("Run,a,b,fight\n1,1,0,1\n1,0,1,0", "--patron 1", "Run a b", 2),
        ("a,b,weather,fight\n1,0,wet,1\n0,1,dry,0", "--ignore 3", "a b", 2),
        ("a,b,fight1,fight2\n1,0,1,1\n0,1,0,1", "--outcome Fight1 --ignore fight2", "a b", 2),
        ('[{"hit":1,"a":1,"b":0},{"hit":0,"a":0,"b":1}]', "--outcome hit", "a b", 2),
        ("episode,a,b,fight\n1,1,0,1\n2,1,0,0\n2,0,1,1", "--record 2", "a b", 2),
        ("a,b,fight\n1,0,1\n\nc,d,fight\n1,0,0\n0,1,1", "--record 2", "c d", 2),
        ("a,b,fight\nx,,x\n,,\n,x,", "--keep-empty-rows", "a b", 3),
        ("a,b,fight\nx,,x\n,,\n,x,", "--skip-empty-rows", "a b", 2),
    ],
)
def test_an_unclear_file_names_the_flag_that_settles_it(command, text, flags, patrons, evenings):
    refused = command("kwik -", text)
    assert (refused.status, refused.out) == (2, "")
    assert flags.split()[0] in refused.err
    read = json.loads(command(f"kwik - --json {flags}", text).out)
    assert (read["patrons"], len(read["answers"])) == (patrons.split(), evenings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--ignore Di", "no column 'Di'"), ("--record 0", "from 1 to 1"), ("--record 2", "1 to 1")],
)
def test_a_flag_that_picks_nothing_is_refused(command, flags, message):
    ran = command(f"kwik - {flags}", "a,b,fight\n1,0,1")
    assert ran.status == 2
    assert message in ran.err
