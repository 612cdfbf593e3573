"""What `knowwhen lesson` writes and refuses. `test_lesson_browser.py` plays the page."""

import json
import re
import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from games import TAXI
from lesson_games import MAPS

from knowwhen.classroom.lesson.content import chapter_of, standard_chapters
from knowwhen.classroom.lesson.html_file import page_of

ODD_TEXT = "</script><!-- <b>$title</b> &amp; 虎"
GAMES = f'''
from dataclasses import dataclass
import knowwhen
from knowwhen.envs.high_card_unknown import HighCardUnknown

@dataclass(frozen=True)
class Walk(knowwhen.Problem):
    length: int = 3
    padding: int = 0
    note: str = ""
    actions = ("leave", {ODD_TEXT!r})

    def start(self):
        yield 1.0, 0

    def step(self, place, action):
        ends = action == 0 or place == self.length
        yield 1.0, None if ends else place + 1, action, ends

    def describe(self, place):
        return str(place) + "." * self.padding

class Documented(Walk):
    """{ODD_TEXT}

    A second
    paragraph:
    - with a list
    """

class OwnDeck(HighCardUnknown):
    pass

class Venture(knowwhen.Problem):
    actions = ("dig", "sell")

    def start(self):
        yield from [(0.25, 0), (0.75, 1)]

    def step(self, finds, action):
        yield 0.01, None, -100, True
        yield 0.6, min(finds + 1, 2), finds * action, action == 1
        yield 0.39, finds, -1, False

class Dawdle(Walk):
    def step(self, place, action):
        yield 1.0, place, -1, action == 0

class Savings(Walk):
    def step(self, is_invested, action):
        if is_invested:
            yield 1.0, 1, 3, False
        else:
            yield 1.0, 1, 1 - action, action == 0

class Endless(Walk):
    def step(self, place, action):
        yield 1.0, 0, 1, False
'''


@pytest.fixture
def lesson(command):
    Path("games.py").write_text(GAMES + MAPS, encoding="utf-8")
    return lambda line="": command(f"lesson {line}")


@pytest.fixture(scope="module")
def chapters():
    return standard_chapters()


def chapters_in(file):
    page = Path(file).read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def values_of(table):
    return {strategy["name"]: strategy["value"] for strategy in table["strategies"]}


def test_the_lesson_is_one_small_file_that_refers_to_no_other(chapters):
    page = page_of(chapters)
    assert [chapter["title"] for chapter in chapters] == ["Monty Hall", "High card", "Bar brawl"]
    assert len(page.encode()) < 2_000_000
    assert not re.search(r"\b(src|href)=|url\(|^import |^export ", page, re.MULTILINE)


def test_each_host_has_the_values_of_the_monty_hall_literature(chapters):
    switching = {"Standard": 2 / 3, "Devil": 0, "Angel": 1, "Lazy": 2 / 3}
    assert len(chapters[0]["tables"]) == 6
    for table in chapters[0]["tables"]:
        values, expected = values_of(table), switching.get(table["name"].split(":")[0], 1 / 3)
        assert (values["keep"], values["switch"]) == pytest.approx((1 / 3, expected))
        assert table["optimum"] == pytest.approx(max(1 / 3, expected))


def test_the_ways_of_monty_hall_are_all_there_and_give_the_doors_chances(chapters):
    offers = [view for table in chapters[0]["tables"] for view in table["views"]["distinct"][1:]]
    assert len(offers) == 5 * 6
    for view in offers:
        assert sum(way["chance"] for way in view["ways"]) == pytest.approx(1)
        left = {w["prize"]: w["chance"] for w in view["ways"] if [w["opened"]] == view["opened"]}
        shares = [left.get(door, 0) / sum(left.values()) for door in range(3)]
        assert shares == pytest.approx(view["chances"])


def test_the_slider_follows_the_secretary_formula(chapters):
    for table, cards in zip(chapters[1]["tables"], [10, 30, 100], strict=True):
        formula = [k / cards * sum(1 / j for j in range(k, cards)) for k in range(1, cards)]
        assert table["slider"]["numbers"] == list(range(cards))
        values = [strategy["value"] for strategy in table["slider"]["strategies"]]
        assert values == pytest.approx([1 / cards, *formula])


def test_the_values_behind_ask_why_agree_with_the_optimum_and_the_secretary_formula(chapters):
    for table in (table for chapter in chapters for table in chapter["tables"]):
        at_start = sum(chance * table["nodeValues"][-1][node] for chance, node in table["start"])
        assert at_start == pytest.approx(table["optimum"])
    # Before card 9 of 10 is turned, best play is worth as much as skipping 8 cards.
    assert chapters[1]["tables"][0]["nodeValues"][-1][8] == pytest.approx(8 / 10 * (1 / 8 + 1 / 9))


def test_best_play_goes_by_the_steps_that_are_left(lesson):
    """Cashing in pays 1 at once, and investing pays 3 at each later step."""
    (table,) = chapter_of("games.py:Savings", {"max_episode_steps": 4})["tables"]
    policies = table["strategies"][0]["policies"]
    assert [policy["distinct"][policy["index"][0]] for policy in policies] == [[1, 0], [0, 1]]
    assert [values[0] for values in table["nodeValues"]] == [1, 3, 6, 9]


def test_options_give_one_form_and_a_plain_page_where_the_board_cannot_draw_it():
    four_doors = chapter_of("MontyHall-v0", {"doors": 4})
    assert four_doors["board"] == "games/monty_hall"
    assert [table["optimum"] for table in four_doors["tables"]] == pytest.approx([3 / 8])
    two_rounds = chapter_of("MontyHall-v0", {"doors": 4, "rounds": 2})
    assert values_of(two_rounds["tables"][0])["switch"] == pytest.approx(5 / 8)
    assert chapter_of("HighCard-v0", {"deck_size": 4, "deck": "numbered"})["board"] == "web/plain"


@pytest.mark.parametrize(
    ("name", "shape", "moves", "discount", "first_value"),
    [
        ("FrozenLake-v1", (4, 4), "left down right up", 0.99, 0.542026),
        ("CliffWalking-v1", (4, 12), "up right down left", 1, -14),
        (TAXI, (5, 5), "south north east west pick up drop off", 1, 11),
    ],
)
def test_the_textbooks_games_have_a_map_and_words(name, shape, moves, discount, first_value):
    (table,) = chapter_of(name, {})["tables"]
    assert (table["map"]["rows"], table["map"]["columns"]) == shape
    assert " ".join(table["choices"]["distinct"][0]) == moves
    assert table["views"]["distinct"][0]["text"].startswith("row 0, column 0")
    assert table["learnerDiscount"] == discount
    assert table["map"]["values"][0] == pytest.approx(first_value, abs=1e-6)
    assert "score" in table["rules"][0]


def test_a_users_cells_get_a_map_with_its_walls_and_endings(lesson):
    assert lesson("games.py:Maze").status == 0
    (table,) = chapters_in("lesson.html")[0]["tables"]
    assert sorted(table["map"]["marks"]) == [[0, 3, "+1"], [1, 1, "blocked"], [1, 3, "-1"]]
    assert table["map"]["arrows"] == [[-1, 0], [0, 1], [1, 0], [0, -1]]
    assert table["map"]["places"][0] == [2, 0, 0]
    # Russell and Norvig's 0.705, whose last step costs 0.04 too.
    assert table["map"]["values"][0] == pytest.approx(0.705 + 0.04, abs=5e-4)


@pytest.mark.parametrize("name", ["HighCardRefusal-v0", "Blackjack-v1"])
def test_pairs_of_numbers_that_are_no_places_get_no_map(name):
    assert chapter_of(name, {})["board"] == "web/plain"


def test_only_a_game_that_is_solved_over_beliefs_has_its_hidden_state_dealt():
    tables = [chapter_of(name, {})["tables"][0] for name in ("BiasedHost-v0", "Blackjack-v1")]
    assert [table["dealer"] for table in tables] == ["web/plain", "web/episode"]
    assert {"text": "22 with no usable ace, against 2"} in tables[1]["outcomes"]


def test_the_teacher_is_told_if_a_seed_cannot_share_the_games(lesson):
    assert "seed" not in lesson("games.py:OwnDeck").err
    assert "seed" not in lesson("HighCardUnknown-v0 --set deck_size=100").err
    assert "a seed does not give everyone" in lesson("games.py:OwnDeck --set deck_size=100").err


def test_the_wind_does_not_bend_the_arrows(lesson):
    lesson("games.py:Windy")
    drawn = chapters_in("lesson.html")[0]["tables"][0]["map"]
    assert drawn["arrows"] == [[-1, 0], [0, 1], [1, 0], [0, -1]]
    assert [3, 7, "end"] in drawn["marks"]


def map_of(lesson, line):
    ran = lesson(line)
    assert ran.status == 0, ran.err
    return chapters_in("lesson.html")[0]["tables"][0]["map"], ran.err


@pytest.mark.parametrize("gusts", [False, True])
@pytest.mark.parametrize("goal", [(3, 7), (2, 8), (1, 4), (4, 1)])
@pytest.mark.usefixtures("brief_checks")
def test_a_goal_with_no_state_is_drawn_where_it_is(lesson, goal, gusts):
    options = f"--set goal_row={goal[0]} --set goal_column={goal[1]} --set gusts={gusts}"
    stated, _ = map_of(lesson, f"games.py:Windy {options}")
    drawn, message = map_of(lesson, f"games.py:WindyToNone {options}")
    assert [*goal, "end"] in drawn["marks"]
    exits = [mark for mark in drawn["marks"] if mark[2] == "exit"]
    assert sorted(drawn["marks"]) == sorted(stated["marks"] + exits)
    assert gusts or not exits  # A gust might also have blown the player off the map.
    assert ("cannot tell" in message) == bool(exits)


def test_jumps_back_to_the_start_do_not_hide_a_goal_with_no_state(lesson):
    drawn, _ = map_of(lesson, "games.py:Cliff")
    assert [mark for mark in drawn["marks"] if mark[2] != "blocked"] == [[3, 11, "end"]]


@pytest.mark.parametrize("risk", [0, 0.6])
def test_an_ending_off_the_map_or_by_bad_luck_turns_no_wall_into_a_goal(lesson, risk):
    drawn, message = map_of(lesson, f"games.py:Ledge --set walled=True --set risk={risk}")
    assert sorted(drawn["marks"]) == [[0, 2, "exit"], [1, 1, "blocked"]]
    assert "end the game with that cell as the state" in message


@pytest.mark.parametrize(
    ("flag", "discount", "value"), [("", 0.99, 0.542026), ("--gamma 1", 1, 14 / 17)]
)
def test_the_maps_have_the_discount_that_was_asked_for(lesson, flag, discount, value):
    drawn, _ = map_of(lesson, f"FrozenLake-v1 {flag}")
    assert chapters_in("lesson.html")[0]["tables"][0]["learnerDiscount"] == discount
    assert drawn["values"][0] == pytest.approx(value, abs=1e-6)


def scores_by_brute_force(game, gamma, steps):
    """The chance of each score under random play, by following every path."""
    scores = defaultdict(float)

    def follow(state, step, chance, score):
        for action in 0, 1:
            for share, after, reward, ends in game.step(state, action):
                weight, total = chance * share / 2, score + gamma**step * reward
                if ends or step + 1 == steps:
                    scores[total] += weight
                else:
                    follow(after, step + 1, weight, total)

    for chance, state in game.start():
        follow(state, 0, chance, 0)
    return scores


def spread_of(scores):
    values, chances = np.array([*scores]), np.array([*scores.values()])
    second, fourth = (chances @ (values - chances @ values) ** power for power in (2, 4))
    return pytest.approx({"deviation": second**0.5, "kurtosis": fourth / second**2})


def spreads_in(chapter):
    return {entry["name"]: entry["spread"] for entry in chapter["tables"][0]["strategies"]}


@pytest.mark.parametrize(("gamma", "steps"), [(1, 1), (1, 5), (0.8, 4)])
def test_a_scores_spread_is_that_of_all_the_games_paths(lesson, gamma, steps):
    chapter = chapter_of("games.py:Venture", {"max_episode_steps": steps}, gamma)
    game = runpy.run_path("games.py")["Venture"]()
    assert spreads_in(chapter)["random"] == spread_of(scores_by_brute_force(game, gamma, steps))


@pytest.mark.parametrize("gamma", [1, 0.9])
def test_the_spread_of_a_game_with_no_time_limit_is_the_geometric_ones(lesson, gamma):
    scores, score = defaultdict(float), 0
    for step in range(200):
        score -= gamma**step
        scores[score] += 0.5 ** (step + 1)
    spreads = spreads_in(chapter_of("games.py:Dawdle", {}, gamma))
    assert spreads == {"random": spread_of(scores), "optimal": {"deviation": 0, "kurtosis": 0}}


def test_the_spread_of_a_game_for_rank_is_that_of_the_ranks_and_not_of_their_means():
    chapter = chapter_of("HighCard-v0", {"deck_size": 6, "goal": "rank"})
    uniform = spread_of(dict.fromkeys(range(6), 1 / 6))
    assert [spreads_in(chapter)[name] for name in ("pick:1", "random")] == [uniform, uniform]


def test_a_plain_page_has_words_for_its_strategies_and_for_what_was_hidden():
    (table,) = chapter_of("HouseSelling-v0", {})["tables"]
    assert re.search(r"Sells at the first offer of \d+ or more", json.dumps(table["strategies"]))
    assert "What was hidden: prize 3." in json.dumps(chapter_of("BiasedHost-v0", {})["tables"])


def test_a_teachers_words_arrive_unchanged_and_close_no_element(lesson):
    assert lesson("games.py:Documented --set note=</title><b>").status == 0
    (chapter,) = chapters_in("lesson.html")
    (table,) = chapter["tables"]
    assert chapter["title"] == "Documented (note=</title><b>)"
    assert table["rules"] == [
        ODD_TEXT,
        "A second paragraph:\n- with a list",
        "Settings: length=3, padding=0, note=</title><b>",
    ]
    assert table["choices"]["distinct"] == [["leave", ODD_TEXT]]
    page = Path("lesson.html").read_text(encoding="utf-8")
    assert [page.count(tag) for tag in ["</script>", "</title>", "<!--", "<b>"]] == [2, 1, 0, 0]


def test_a_time_limit_and_a_discount_reach_the_page(lesson):
    assert lesson("games.py:Walk --set max_episode_steps=2 --gamma 0.5 --out w.html").status == 0
    (table,) = chapters_in("w.html")[0]["tables"]
    assert (table["horizon"], table["gamma"], table["optimum"]) == (2, 0.5, 1.5)
    assert table["rules"] == ["Settings: length=3, padding=0, note="]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("games.py:Walk --set padding=600000", "must stay under 2 MB: it would take"),
        ("games.py:Endless", "unbounded"),
        ("games.py:Orchard --gamma 1", "Give a smaller --gamma"),
        ("HighCard-v0 --set deck_size=50000", "it has 99,999 situations"),
        ("HighCard-v0 --set deck_size=5000", "strategies, each for 9,999 situations"),
        ("BarBrawl-v0 --set evenings=300", "over 200,000 values"),
        ("BarBrawl-v0 --set patrons=9", "too large"),
        ("CartPole-v1", "does not give its probabilities"),
        ("--set doors=4", "name it"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_the_old_file(lesson, line, cause):
    Path("old.html").write_text("old")
    ran = lesson(f"{line} --out old.html")
    assert ran.status == 2
    assert cause in ran.err
    assert Path("old.html").read_text() == "old"


def test_only_an_earlier_lesson_is_replaced_unasked(lesson):
    assert lesson("games.py:Walk").status == lesson("games.py:Documented").status == 0
    assert chapters_in("lesson.html")[0]["title"] == "Documented"
    Path("lesson.html").write_text("my notes")
    assert "--out" in lesson("games.py:Walk").err
    assert Path("lesson.html").read_text() == "my notes"
    assert "also an input" in lesson("games.py:Walk --out games.py").err
