"""`compare` and `sweep` in Python, and how results show as tables and plots."""

import json
import pickle
from fractions import Fraction
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY
from matplotlib import pyplot
from matplotlib.figure import Figure

import knowwhen
from knowwhen.envs.house_selling import HouseSelling

RELEASED = Path(__file__).parents[1] / "released"
MARKUP = r"_<b>$\oops$"


def cells(result):
    rows = ElementTree.fromstring(result._repr_html_()).iter("tr")
    return [[cell.text or "" for cell in row] for row in rows]


def drawn(result):
    axes = Figure().subplots()
    assert result.plot(axes) is axes
    axes.figure.draw_without_rendering()
    return axes


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("compare", lambda: knowwhen.compare(MONTY, ["switch"], seed=0)),
        (
            "compare --episodes 5,50",
            lambda: knowwhen.compare(MONTY, "switch", episodes=np.array([5, 50]), seed=0),
        ),
        (
            "sweep --over doors=3:4 --episodes 9",
            lambda: knowwhen.sweep(
                MONTY, "switch", over={"doors": np.arange(3, 5)}, episodes=9, seed=0
            ),
        ),
    ],
)
def test_python_gives_what_the_command_does(command, line, call):
    line, result = f"{line} {MONTY} --agent switch --seed 0", call()
    assert result.as_dicts() == json.loads(command(f"{line} --json").out)
    printed = command(line).out.split()
    assert str(result).split()[: len(printed)] == printed


def test_a_comparison_takes_any_policy_and_trains_only_names():
    trained = knowwhen.train("q-learning", gym.make(MONTY, host="devil"), seed=0, steps=5000)
    agents = [trained, "q-learning", lambda obs: 0, lambda obs: int(obs.argmin())]
    both = knowwhen.compare(MONTY, agents, exact=True, steps=5000, seed=0)
    assert list(both) == ["q-learning", "q-learning (2)", "<lambda>", "<lambda> (2)"]
    assert [one.value for one in both.values()] == pytest.approx([1 / 3, 2 / 3] * 2)
    assert [bar.get_width() for bar in drawn(both).patches] == pytest.approx([1 / 3, 2 / 3] * 2)


def test_built_in_agents_and_functions_share_their_deals():
    agents = {"ours": "pick:1", "mine": lambda obs: 1}
    runs = knowwhen.compare(CARDS, agents, options={"deck_size": 3}, episodes=[30, 300]).runs
    assert all(run["ours"].value == run["mine"].value for run in runs.values())


def test_the_convergence_plot_has_the_tables_figures():
    settling = knowwhen.compare(MONTY, {MARKUP: "keep"}, episodes=[100, 10], seed=0)
    axes = drawn(settling)
    simulated, exact = axes.lines
    assert simulated.get_xydata().tolist() == [[10, 0.4], [100, 0.29]]
    assert exact.get_ydata()[0] == pytest.approx(1 / 3)
    assert (axes.get_ylabel(), legend(axes)[1]) == ("chance of winning", f"{MARKUP}, exact: 0.3333")
    assert cells(settling)[0][1] == f"{MARKUP} wins"
    assert "same deals" in settling._repr_html_()


def test_a_narrow_terminal_gets_a_convergence_table_per_agent(command, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "80")
    line = f"compare {MONTY} --agent keep --agent switch --agent random --episodes 1,9 --plot a.svg"
    assert command(line).out.count("episodes") == 3
    assert "chance of winning" in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("env", "gamma", "wins"), [(MONTY, 1, True), (MONTY, 0.5, False), (HouseSelling, 1, False)]
)
def test_an_axis_says_chance_of_winning_only_where_that_is_the_value(env, gamma, wins):
    label = drawn(knowwhen.compare(env, "random", gamma=gamma)).get_xlabel()
    assert (label == "chance of winning") == wins


@pytest.mark.usefixtures("brief_checks")
def test_an_infinite_value_can_be_shown():
    walls = knowwhen.compare("CliffWalking-v1", {"wall": lambda obs: 3}, exact=True)
    assert cells(walls)[1][:2] == ["wall", "-inf"]
    assert "-inf" in drawn(walls).get_yticklabels()[0].get_text()


def test_a_sweep_draws_bars_over_hosts_and_a_curve_over_numbers():
    hosts = knowwhen.sweep(MONTY, "switch", over="host=angel,fall", episodes=9)
    assert [bar.get_height() for bar in drawn(hosts).patches] == pytest.approx([1, 1 / 3])
    chances = drawn(knowwhen.sweep(MONTY, "switch", over=[1, Fraction(1, 2)], episodes=9))
    assert not chances.patches
    assert chances.lines[0].get_xydata() == pytest.approx(np.array([[0.5, 0.5], [1, 2 / 3]]))


def test_a_sweep_sets_the_options_of_a_problem():
    swept = knowwhen.sweep(HouseSelling(highest=100), over={"cost": [2]}, episodes=9)
    assert (swept.best.value, swept.title) == (pytest.approx(82.5), "HouseSelling-v0, highest=100")


def test_a_simulated_best_has_its_interval_and_a_warning():
    swept = knowwhen.sweep(CARDS, lambda obs: 1, over={"deck_size": [2, 3]}, episodes=50, seed=0)
    best = swept.best.simulated
    assert f"(simulated, 95% interval {best.low:.4f} to {best.high:.4f})." in str(swept)
    assert "tends to run high" in str(swept)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: knowwhen.compare(MONTY, []), "agents is empty"),
        (lambda: knowwhen.compare(MONTY, "keep", episodes=[]), "episodes is empty"),
        (lambda: knowwhen.compare(MONTY, "keep", episodes=count(1)), "at most 1,000 counts"),
        (lambda: knowwhen.compare(MONTY, "keep", episodes=9, exact=True), "takes no episodes"),
        (lambda: knowwhen.compare(MONTY, "keep").plot("a.png"), "savefig"),
        (lambda: knowwhen.sweep(CARDS, "skip", over=count()), "from 1 to 10,000 values"),
        (lambda: knowwhen.sweep(CARDS, "skip", over=5), "over takes values"),
        (lambda: knowwhen.sweep(MONTY, over={"doors": [3], "rounds": [1]}), "one option"),
        (lambda: knowwhen.sweep(gym.make(MONTY), over="doors=3:4"), "as an id or a problem"),
        (
            lambda: knowwhen.train("q-learning", MONTY, steps=9, record=False).training.plot(),
            "record=True",
        ),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_a_result_and_an_audit_show_as_tables():
    result = dict(zip(*cells(knowwhen.evaluate("keep", MONTY)), strict=True))
    assert (result["value"], result["95% interval"]) == ("0.333333", "exact")
    assert cells(knowwhen.evaluate("keep", MONTY, episodes=10, seed=0))[1][1] == "0.1216 to 0.7376"
    assert cells(knowwhen.audit("enumeration", BAR, episodes=1))[1] == ["wrong answers", "0"]


def test_explain_stays_a_list_and_gives_the_chances_without_a_mistake():
    mistakes = pickle.loads(pickle.dumps(knowwhen.explain("switch", MONTY)))
    assert mistakes == []
    chances = mistakes.chances["door 2 held and door 1 opened"]
    assert list(chances.values()) == pytest.approx([0, 1 / 3, 2 / 3])
    assert cells(mistakes)[2][1] == "door 1 33.3%, door 2 0.0%, door 3 66.7%"
    assert not drawn(mistakes).patches


def test_the_table_of_mistakes_adds_up_to_the_regret():
    mistakes = knowwhen.explain("skip:10", CARDS)
    regret = knowwhen.evaluate("skip:10", CARDS).regret
    assert sum(float(row[2]) for row in cells(mistakes)[1:]) == pytest.approx(regret, abs=6e-6)
    assert drawn(mistakes).patches[0].get_width() == mistakes[0].cost


def test_a_scorecard_shows_as_a_table_and_as_bars():
    card = pickle.loads((RELEASED / "objects.pickle").read_bytes())["scorecard"]
    assert cells(card)[-1] == ["overall", "", "1.00"]
    assert [bar.get_width() for bar in drawn(card).patches] == pytest.approx([1])


def test_a_learning_curve_starts_before_training_and_survives_saving(tmp_path):
    knowwhen.train("q-learning", MONTY, seed=0, steps=2000).save(tmp_path / "a.zip")
    axes = knowwhen.load(tmp_path / "a.zip").training.plot()
    assert pyplot.gca() is axes  # So a notebook shows it.
    pyplot.close(axes.figure)
    points = axes.lines[0].get_xydata()
    assert (*points[0], points[-1, 1]) == pytest.approx((0, 1 / 3, 2 / 3))
    assert (axes.get_ylabel(), legend(axes)[1]) == ("chance of winning, exact", "optimum 0.6667")


def test_an_agent_of_an_earlier_version_has_a_plot_too():
    training = knowwhen.load(RELEASED / "table.zip").training
    assert drawn(training).lines[0].get_ydata()[-1] == training.curve[-1].value
