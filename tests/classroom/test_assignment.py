"""What earns an assignment's points, and what its pages and hints then say."""

import csv
import html
import json
import re
from pathlib import Path
from types import ModuleType

import gymnasium as gym
import numpy as np
import pytest
from sample_class import SWITCH, write

import knowwhen
from knowwhen.classroom.gradebook.calling import TemplateError
from knowwhen.classroom.gradebook.feedback import feedback_page
from knowwhen.classroom.gradebook.grades import Submission
from knowwhen.classroom.gradebook.marking import mark
from knowwhen.classroom.gradebook.question import HomeworkQuestion, prepare_question
from knowwhen.classroom.gradebook.submissions import Student
from knowwhen.classroom.gradebook.verdict import Grade

LAKE, CLIFF = "FrozenLake-v1", "CliffWalking-v1"
HOMEWORK = """
import knowwhen
from settings import GAMMA

homework = knowwhen.Assignment("FrozenLake-v1", file="hw.py", gamma=GAMMA)

@homework.question(points=1.5, tolerance=0.01)
def planning(student, make_env, steps, seed):
    values, policy = student.plan(make_env().unwrapped.P, GAMMA)
    return {"values": values, "policy": policy}

@homework.question(points=2, game="MontyHall-v0", gamma=1)
def doors(student, make_env, steps, seed):
    return student.strategy
"""
PLANS = """
import numpy as np

def plan(P, gamma):
    V = np.zeros(len(P))
    for _ in range(100):
        Q = [[sum(p * (r + gamma * V[t]) for p, t, r, _ in P[s][a]) for a in P[s]] for s in P]
        V = np.max(Q, axis=1)
    return V, np.argmax(Q, axis=1)
"""


def all_outcomes(outcomes, gamma, values):
    return sum(p * (r + gamma * values[after] * (not ends)) for p, after, r, ends in outcomes)


def iterate(game=LAKE, gamma=0.9, in_place=False, pick=max, backup=all_outcomes, stop=1e-3):
    """Value iteration as a course has it, which stops once no value moves by `stop`."""
    table = gym.make(game).unwrapped.P
    values, action_values = np.zeros(len(table)), np.zeros((len(table), len(table[0])))
    while True:
        before = values.copy()
        for state, moves in table.items():
            ahead = values if in_place else before
            action_values[state] = [backup(moves[action], gamma, ahead) for action in moves]
            values[state] = pick(action_values[state])
        if abs(values - before).max() < stop:
            return {"values": values, "policy": action_values.argmax(axis=1)}


def grade_of(answer, game=LAKE, gamma=0.9, plays=False, **stated):
    """The grade for returning this answer, after a step of play if it `plays`."""

    def question(student, make_env, steps, seed):
        env = make_env()
        if plays:
            env.step(0)
        return answer

    setting = prepare_question(HomeworkQuestion("question", question, game, gamma=gamma, **stated))
    return Grade(setting, [mark(ModuleType("hw"), setting, 0)])


def page_of(grade):
    return feedback_page("ada", Submission(Student((), "ada", []), None, [grade]))


def words_of(page):
    return " ".join(html.unescape(re.sub("<.*?>", " ", page.partition("</h1>")[2])).split())


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("gamma", [0.5, 0.9, 0.99, 1])
def test_a_planner_may_stop_where_its_course_said(gamma, in_place):
    grade = grade_of(iterate(gamma=gamma, in_place=in_place), gamma=gamma)
    assert (grade.points, grade.slip, grade.faults) == (1, None, [])


def test_a_stated_tolerance_is_held_to():
    answer = iterate()
    error = abs(answer["values"] - np.asarray(knowwhen.solve(LAKE, gamma=0.9).values)).max()
    assert grade_of(answer, tolerance=1.01 * error, points=4).points == 4
    failed = grade_of(answer, tolerance=0.99 * error, points=4)
    assert (failed.points, failed.slip[:14]) == (0, "Too few sweeps")
    with pytest.raises(TemplateError, match='asks for "values"'):
        grade_of({"policy": answer["policy"]}, tolerance=0.1)


def test_right_values_do_not_excuse_a_wrong_policy():
    answer = iterate(stop=1e-9) | {"policy": [0] * 16}
    assert "no best action" in grade_of(answer).faults[0]
    assert (grade_of(answer, regret=0.06).passed, grade_of(answer, regret=0.07).passed) == (
        False,
        True,
    )


def test_an_action_may_lose_twice_the_error_of_the_values():
    game = knowwhen.from_table({0: {0: [(1, 0, 1, True)], 1: [(1, 0, 0.85, True)]}})
    grades = [
        grade_of({"values": [1 - error], "policy": [1]}, game, tolerance=0.1)
        for error in (0.08, 0.07)
    ]
    assert [grade.passed for grade in grades] == [True, False]


def test_a_missing_value_fails():
    values = dict(enumerate(iterate()["values"]))
    del values[5]  # A hole may be left out.
    assert grade_of({"values": values}).passed
    del values[0]
    assert "missing" in grade_of({"values": values}).faults[0]


def test_zeros_have_not_settled_where_the_largest_reward_is_rare():
    lottery = knowwhen.from_table({0: {0: [(1e-4, 0, 1000, True), (1 - 1e-4, 0, 0, True)]}})
    assert [grade_of({"values": [value]}, lottery).passed for value in (0, 0.1)] == [False, True]


def test_the_state_that_ends_the_game_may_be_worth_zero():
    values = iterate(CLIFF)["values"]
    values[47] = 0
    assert grade_of({"values": values}, CLIFF).passed
    values[36] += 1
    assert not grade_of({"values": values}, CLIFF).passed


@pytest.mark.parametrize("key", [{"policy": "random"}, {"horizon": 7}, {"policy": [1] * 16}])
def test_the_teacher_chooses_the_key(key):
    values = knowwhen.solve(LAKE, gamma=0.9, **key).values
    assert grade_of({"values": values}, **key).passed
    assert not grade_of({"values": iterate()["values"]}, **key).passed
    assert not grade_of({"values": values}).passed


def first_outcome(formula):
    return lambda outcomes, gamma, values: formula(
        outcomes[0][0], outcomes[0][2], gamma * values[outcomes[0][1]]
    )


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("slip", "words"),
    [
        *(({"gamma": gamma}, f"gamma {gamma}, not 0.9") for gamma in (0.5, 0.8, 0.95, 0.99, 1)),
        ({"pick": np.mean}, "A mean for the max"),
        ({"backup": first_outcome(lambda p, r, later: r + later)}, "Only the first outcome"),
        ({"backup": first_outcome(lambda p, r, later: p * (r + later))}, "Only the first outcome"),
        ({"backup": first_outcome(lambda p, r, later: r + p * later)}, "Only the first outcome"),
        ({"stop": 0.01}, "Too few sweeps"),
    ],
)
def test_a_slip_is_named_in_a_table_that_stopped_early(slip, words, in_place):
    values = iterate(in_place=in_place, **slip)["values"]
    assert words in knowwhen.solve(LAKE, gamma=0.9).check(values=values).slip


def test_no_slip_is_named_that_does_not_reproduce_the_table():
    key, rng = knowwhen.solve(LAKE, gamma=0.9), np.random.default_rng(0)
    right = np.asarray(key.values)
    tables = [right * 0.9, right + 0.05, right**2, iterate(pick=np.median)["values"]]
    for slip in {"gamma": 0.95}, {"pick": np.mean}, {"stop": 0.01}:
        tables += [iterate(**slip)["values"] + rng.normal(0, 0.002, 16) for _ in range(5)]
    assert [key.check(values=table).slip for table in tables] == [None] * len(tables)


def test_a_page_opens_with_a_fail_though_the_policy_is_best():
    page = page_of(grade_of(iterate(pick=np.mean) | {"policy": iterate()["policy"]}, points=4))
    assert words_of(page).startswith("Not passed: 0 of 4 points.")
    assert ("high" in page.partition("</h1>")[2], "no mistakes" in page) == (False, False)
    assert page.count("✗") == 11  # The value of each state but the holes and the goal.


def test_a_planner_is_not_held_to_the_time_limit():
    grade = grade_of(iterate(gamma=0.99, stop=1e-12), gamma=0.99)
    assert (grade.judged.regret, round(grade.judged.value, 6)) == (0, 0.542026)
    assert grade.env_result.regret > 0.001
    assert words_of(page := page_of(grade)).startswith("Passed: 1 of 1 point.")
    assert not re.search("should|✗|memory", words_of(page))


def test_a_policy_that_is_best_under_the_time_limit_passes():
    near_or_far = {
        0: {0: [(1, 0, 1, True)], 1: [(1, 1, 0, False)]},
        1: dict.fromkeys((0, 1), ((1, 0, 5, True),)),
    }
    game, limit = knowwhen.from_table(near_or_far, start=0), {"max_episode_steps": 1}
    assert grade_of(lambda obs: 0, game, options=limit).passed
    assert not grade_of(lambda obs: 0, game).passed


def test_a_table_learned_from_play_is_shown_and_not_judged():
    rough = np.asarray(knowwhen.solve(CLIFF).action_values) / 2
    words = words_of(page_of(grade := grade_of(rough, CLIFF, 1, plays=True)))
    assert all(part in words for part in ("Passed", "no mistakes", "shown and not judged"))
    assert not re.search("[Ww]rong|✗", words)
    assert f"largest error is {grade.largest_error:.6f}" in words
    assert not grade_of(rough, CLIFF, 1, plays=True, tolerance=0.5).passed


def test_a_policy_that_never_ends_is_told_so():
    words = words_of(page_of(grade_of(np.eye(4)[[0] * 48], CLIFF, 1, plays=True)))
    assert ("without ending the game" in words, "-inf" in words) == (True, False)


def test_a_discounted_figure_is_called_so():
    words = words_of(page_of(grade_of({"policy": [1] * 16})))
    assert ("Discounted count" in words, "per game" in words) == (True, False)
    assert "5 most costly mistakes, and there are more" in words
    assert ("✗ down key: left" in words, "not judged" in words) == (True, False)
    assert "discounted count" in knowwhen.explain("random", LAKE, gamma=0.9)._repr_html_()


def test_a_long_table_is_cut_to_wrong_states_and_says_so():
    taxi = gym.envs.registration.get_env_id(
        None, "Taxi", gym.envs.registration.find_highest_version(None, "Taxi")
    )
    values = np.asarray(knowwhen.solve(taxi, gamma=0.9).values) + (np.arange(500) >= 450)
    page = page_of(grade_of({"values": values}, taxi, tolerance=0.01))
    assert page.count("✗") == page.count("key: ") == 20
    assert "in 50 of the 500 states. The first 20 states with a wrong entry" in words_of(page)


@pytest.mark.parametrize(
    ("game", "stated", "words"),
    [
        (LAKE, {"points": -1}, "points must be"),
        (LAKE, {"tolerance": "0.1"}, "tolerance must be"),
        (LAKE, {"seeds": 0}, "seeds must be"),
        ("BarBrawl-v0", {"tolerance": 0.1, "options": {"patrons": 2}}, "hides its state"),
        ("CartPole-v1", {"regret": 1}, "cannot be judged"),
    ],
)
def test_a_question_that_cannot_be_graded_is_refused(game, stated, words):
    def check():
        homework = knowwhen.Assignment(game)

        @homework.question(**stated)
        def first(student, make_env, steps, seed): ...

        homework.check("missing.py")

    with pytest.raises(ValueError, match=words):
        check()


def test_a_question_needs_its_parameters_and_a_free_column():
    def points(student, make_env, steps, seed): ...

    def short(student): ...

    for function, words in (
        (points, "cannot be 'points'"),
        (short, r"must be short\(student, make_env"),
    ):
        with pytest.raises(ValueError, match=words):
            knowwhen.Assignment(LAKE).question()(function)


@pytest.mark.slow
def test_an_assignment_gives_each_student_a_row_and_a_page(command):
    only_values = PLANS.replace("V, np.argmax(Q, axis=1)", "V")
    write({"course/homework.py": HOMEWORK, "course/settings.py": "GAMMA = 0.9"})
    write(
        {
            "class/ada_1_11_hw.py": PLANS + "from settings import strategy",
            "class/ada_1_12_settings.py": SWITCH,
            "class/bo_LATE_2_13_mine.py": only_values + SWITCH,
            "class/cy_3_14_hw.pdf": "",
        }
    )
    ran = command("grade course/homework.py:homework class --csv g.csv --out pages --jobs 1")
    assert ran.status == 0, ran.err
    with open("g.csv", encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:8] == ["student", "id", "late", "points", "planning", "doors", "note", "error"]
    assert [row[:6] for row in rows] == [
        ["ada", "1", "False", "3.5", "1.5", "2"],
        ["bo", "2", "True", "2", "0", "2"],
        ["cy", "3", "False", "0", "0", "0"],
    ]
    assert rows[0][6] == "also handed in: settings.py"
    assert rows[1][7].startswith("planning: your code should return `values, policy`")
    assert words_of(Path("pages/bo-2.html").read_text("utf-8")).startswith("Not passed: 2 of 3.5")
    assert "leave out --gamma" in command("grade course/homework.py:homework class --gamma 0.5").err


@pytest.mark.slow
@pytest.mark.lengthy
def test_gradescope_gets_points_and_hints_for_one_student(command):
    write({"homework.py": HOMEWORK, "settings.py": "GAMMA = 0.9", "empty/hw.pdf": ""})
    checks_itself = "from homework import homework\nassert homework.check()\n"
    write(
        {
            "submission/hw.py": PLANS.replace("np.max", "np.mean") + SWITCH + checks_itself,
            "submission/b.py": "",
        }
    )
    for folder, scores in ("empty", [0, 0]), ("submission", [0, 2]):
        assert command(f"grade homework.py:homework {folder} --gradescope r.json").status == 0
        results = json.loads(Path("r.json").read_text())
        assert ([test["score"] for test in results["tests"]], results["score"]) == (
            scores,
            sum(scores),
        )
    assert [test["max_score"] for test in results["tests"]] == [1.5, 2]
    assert "A mean for the max" in results["tests"][0]["output"]


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_check_from_python_gives_hints_without_the_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    class Coin(knowwhen.Problem):
        actions = ("heads", "tails")

        def start(self):
            yield 1, 0

        def step(self, state, action):
            yield 1, None, (0.125, 0.875)[action], True

    homework = knowwhen.Assignment(Coin, file="hw.py")

    @homework.question(points=2, tolerance=0.01)
    def values(student, make_env, steps, seed):
        return {"values": student.VALUES}

    @homework.question()
    def play(student, make_env, steps, seed):
        return lambda obs: student.ACTION

    write({"hw.py": "VALUES, ACTION = [0], 0", "class/ada.py": "VALUES, ACTION = [0.875], 1"})
    report = homework.check()
    assert (report.passed, report.points, report.out_of, len(report.hints)) == (False, 0, 3, 2)
    assert not re.search("875|75|tails", repr(report))
    assert homework.check("class/ada.py")
    assert [(row["student"], row["points"]) for row in homework.grade("class")] == [("ada", 3)]
