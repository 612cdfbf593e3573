import csv
import json
import re
from pathlib import Path

import pytest

from knowwhen.agents import extras
from knowwhen.agents.tabular import learner as tabular


def test_list_names_games_options_and_agents(command):
    assert {"HighCard-v0", "prize_odds", "skip:K", "dqn,"} <= set(command("list").out.split())
    assert json.loads(command("list --json").out)[2]["options"]["patrons"] == 4


def test_compare_without_the_extra_does_the_rest(command, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    ran = command("compare --steps 300000 --set patrons=3 --seed 0 --json --csv all.csv")
    entries = {(entry["env"], entry["agent"]): entry for entry in json.loads(ran.out)}
    assert entries["MontyHall-v0", "q-learning"]["stats"] == {"switch_rate": 1}
    assert entries["HighCard-v0", "skip:37"]["value"] == pytest.approx(0.371042779)
    assert entries["BarBrawl-v0", "enumeration"]["stats"]["wrong"] == 0
    assert entries["BarBrawl-v0", "enumeration"]["options"] == {"patrons": 3, "suspects": True}
    assert len(list(csv.DictReader(Path("all.csv").read_text().splitlines()))) == len(entries)
    for said in ran.err, command("train MontyHall-v0 --agent ppo").err:
        assert 'pip install ".[sb3]"' in said


def test_compare_measures_from_enumeration_where_there_is_no_optimum(command):
    out = command("compare BarBrawl-v0 --set patrons=6 --agent never-sure --episodes 100").out
    assert "regret is measured from enumeration" in out
    assert re.search(r"enumeration +[\d.]+ +[\d.]+ to [\d.]+ +0.0000", out)


def test_the_convergence_table(command):
    line = "compare MontyHall-v0 --agent keep --agent switch --episodes 1,10,100 --seed 0"
    *runs, exact = (row.split() for row in command(line).out.strip().splitlines()[3:])
    assert [int(row[1]) + int(row[6]) for row in runs] == [1, 10, 100]
    assert exact == ["exact", "33.33%", "66.67%"]


def test_a_users_file_is_simulated_unless_vouched_for(command):
    Path("mine.py").write_text("def switch(obs):\n    return obs.argmin()\n")
    line = "evaluate MontyHall-v0 --agent mine.py:switch"
    assert re.search(
        r"simulated over .* with seed \d+, as switch may have memory", command(line).out
    )
    assert json.loads(command(f"{line} --exact --json").out)["regret"] == 0


def test_explain_and_the_audit(command):
    assert (
        "door 1 33.3%, door 2 0.0%, door 3 66.7%"
        in command("explain MontyHall-v0 --agent keep").out
    )
    assert (
        "audit failed"
        in command("evaluate BarBrawl-v0 --agent majority --audit --episodes 9 --seed 0").out
    )


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_sweep_marks_the_best_and_plots(command, name, start):
    out = command(f"sweep HighCard-v0 --agent skip --over 35:39 --episodes 100 --plot {name}").out
    assert "Best: 37, at 0.371043 (exact)" in out
    assert Path(name).read_bytes().startswith(start)


def test_sweep_over_an_option(command):
    entries = json.loads(command("sweep MontyHall-v0 --agent keep --over doors=3:5 --json").out)
    assert [entry["value"] for entry in entries] == pytest.approx([1 / 3, 1 / 4, 1 / 5])


@pytest.mark.parametrize("game", ["MontyHall-v0", "HighCard-v0", "BarBrawl-v0 --set patrons=2"])
def test_train_saves_plots_and_exports(command, game):
    line = (
        f"train {game} --steps 9000 --seed 0 --seeds 2 --out a.zip --plot a.svg --csv a.csv --json"
    )
    trained = json.loads(command(line).out)[1]
    assert json.loads(command("evaluate --agent a-1.zip --json").out)["value"] == trained["value"]
    last = list(csv.DictReader(Path("a.csv").read_text().splitlines()))[-1]
    assert (last["seed"], float(last["value"])) == ("1", trained["value"])
    assert "optimum" in Path("a.svg").read_text()


def test_ctrl_c_keeps_what_was_learned_and_the_older_file(command, monkeypatch):
    learn = tabular.TabularLearner.learn

    def interrupted(self, steps, report):
        learn(self, 50_000, report)
        raise KeyboardInterrupt

    monkeypatch.setattr(tabular.TabularLearner, "learn", interrupted)
    Path("a.zip").write_text("older")
    assert command("train MontyHall-v0 --seed 0 --out a.zip").status == 130
    assert Path("a.zip").read_text() == "older"
    assert json.loads(command("evaluate --agent a-interrupted.zip --json").out)["regret"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate Monty --agent keep", "unknown game 'Monty'"),
        ("evaluate --agent keep", "name a game"),
        ("evaluate MontyHall-v0 --agent skip", "no agent 'skip'"),
        ("evaluate MontyHall-v0 --agent keep --set doors", "--set takes NAME=VALUE"),
        ("evaluate MontyHall-v0 --agent keep --set doors=two", "doors must be"),
        ("evaluate MontyHall-v0 --agent keep --seed -1", "seed must be"),
        ("evaluate MontyHall-v0 --agent keep --audit", "audit is for BarBrawl-v0"),
        ("evaluate MontyHall-v0 --agent gone.zip", "gone.zip: No such file"),
        ("evaluate MontyHall-v0 --agent broken.py", "broken.py:NAME"),
        ("evaluate MontyHall-v0 --agent broken.py:other", "defines no 'other'"),
        (
            "evaluate MontyHall-v0 --agent broken.py:act",
            "ZeroDivisionError: division by zero (broken.py, line 1)",
        ),
        ("compare --set cards=3", "no option 'cards'"),
        ("compare MontyHall-v0 --episodes 1,000", "write 1000"),
        ("explain BarBrawl-v0 --set patrons=6 --agent enumeration", "too large"),
        ("sweep HighCard-v0 --agent skip --over 9:1", "rising FIRST:LAST"),
        ("sweep MontyHall-v0 --agent keep --over 1:3", "takes no number"),
        ("train MontyHall-v0 --steps 1000000000000 --out no/a.zip", "cannot write no/a.zip"),
        ("train MontyHall-v0 --steps 1000000000000 --plot a.txt", ".png, .svg or .pdf"),
        ("train MontyHall-v0 --param seed=1", "seed"),
        ("train MontyHall-v0 --agent ppo --param n_steps=many", "n_steps"),
        ("train MontyHall-v0 --agent ppo --param net_arch=3", "net_arch must be"),
        ("train MontyHall-v0 --agent ppo --param gamma=x", "gamma"),
        ("scorecard --algo nothing", "an algorithm is"),
        ("scorecard --algo ppo --task chess", "task must be one of switch"),
    ],
)
def test_bad_input_gets_one_message(command, line, cause):
    Path("broken.py").write_text("def act(obs): return 1 / 0\n")
    ran = command(line)
    assert (ran.status, ran.out, ran.err.count("error: ")) == (2, "", 1)
    assert cause in ran.err


def test_compare_goes_on_without_a_table_that_cannot_work(command):
    ran = command(
        "compare HighCard-v0 --set deck=uniform --agent q-learning --agent skip --episodes 9"
    )
    assert (ran.status, "\nskip " in ran.out, "q-learning" in ran.out) == (0, True, False)
    assert "q-learning is left out: a table cannot hold" in ran.err


def test_explain_shows_the_doors_chances_even_with_no_mistake(command):
    out = command("explain MontyHall-v0 --agent switch").out
    assert "It makes no mistakes." in out
    assert "door 1 held and door 2 opened\n  chance of a prize: door 1 33.3%, door 2 0.0%" in out


def test_compare_says_when_a_learner_ends_far_from_the_optimum(command):
    line = "compare HighCard-v0 --agent q-learning --agent skip:3 --seed 0 --steps 100"
    assert command(line).err.count("ended far from the optimum") == 1
