"""Plays the lesson in headless Chromium. `make test-browser` finds one and runs these."""

import math
import os
import re
from pathlib import Path

import gymnasium as gym
import pytest

import knowwhen
from knowwhen.classroom.lesson.content import chapter_of, standard_chapters
from knowwhen.classroom.lesson.html_file import joined, page_of

BROWSER = os.environ.get("KNOWWHEN_BROWSER")
pytestmark = pytest.mark.skipif(BROWSER is None, reason="`make test-browser` runs these")

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True}
# About 80 means are checked, so a sound player would fail one seed in 2,000.
STANDARD_ERRORS = 4.5
ODD_TEXT = "</script><img src=x onerror=alert(1)> &amp; 虎"
GAMES = f'''
import knowwhen

class Tiger(knowwhen.Problem):
    """{ODD_TEXT}"""

    actions = ("listen <b>", "open left", "open right" * 12)
    max_episode_steps = 4

    def start(self):
        yield 0.5, ("left", "nothing")
        yield 0.5, ("right", "nothing")

    def step(self, state, action):
        tiger, other = ("left", "right") if state[0] == "left" else ("right", "left")
        if action == 0:
            yield 0.85, (tiger, tiger), -1, False
            yield 0.15, (tiger, other), -1, False
        else:
            yield 1.0, None, -100 if (action == 1) == (tiger == "left") else 10, True

    def observe(self, state):
        return state[1]

    def describe(self, heard):
        return f"You hear {{heard}}. " + self.__doc__

class Trap(knowwhen.Problem):
    actions = ("pay", "enter", "idle", "masked")

    def start(self):
        yield 1.0, "outside"

    def allowed(self, place):
        return [True, True, True, False]

    def step(self, place, action):
        if place == "inside" or action == 1:
            yield 1.0, "inside", -1, False
        else:
            yield 1.0, place, {{0: -1, 2: 0, 3: 99}}[action], action != 2
'''


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    (folder / "games.py").write_text(GAMES, encoding="utf-8")
    contents = {
        "standard": standard_chapters(),
        "tiger": [chapter_of(f"{folder / 'games.py'}:Tiger", {})],
        "trap": [chapter_of(f"{folder / 'games.py'}:Trap", {})],
        "others": [
            chapter_of("BiasedHost-v0", {}),
            chapter_of("HighCardUnknown-v0", {}),
            chapter_of("HouseSelling-v0", {}, gamma=0.9),
            chapter_of("FrozenLake-v1", {}),
        ],
    }
    for name, chapters in contents.items():
        (folder / f"{name}.html").write_text(page_of(chapters), encoding="utf-8")
    return folder


@pytest.fixture
def visit(browser, lessons):
    """Opens a lesson. An error on the page, or a request for anything else, fails the test."""
    pages, faults = [], []

    def open_lesson(name="standard", tab=None, **device):
        url = f"{(lessons / f'{name}.html').as_uri()}?seed=0"
        page = browser.new_page(**{"reduced_motion": "reduce", "offline": True} | device)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        if tab:
            press(page, tab)
        return page

    yield open_lesson
    for page in pages:
        page.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def run(page, section):
    page.click(f"{section} .run")
    page.wait_for_selector(f"{section} .run:not(:text-is('Stop'))")
    return text(page, f"{section} .status")


def with_modules(page, body):
    """Runs JavaScript beside the page's own modules, with `tables` holding all of its tables."""
    modules = joined(["web/values.js", "web/sample.js", "web/format.js"])
    tables = "JSON.parse(document.querySelector('.chapters').text).flatMap((one) => one.tables)"
    return page.evaluate(f"() => {{ {modules} const tables = {tables}; {body} }}")


@pytest.mark.parametrize("name", ["standard", "tiger", "others"])
def test_every_strategy_earns_on_the_page_what_python_says(visit, name):
    rows = with_modules(
        visit(name),
        """const random = randomStream(0);
        return tables.flatMap((table) => {
          const sliding = (table.slider?.strategies ?? []).filter((_, at) => at % 9 === 1);
          return [...table.strategies, ...sliding].map((strategy) => {
            const [policy, scores] = [policyOf(table, strategy), new Sample()];
            while (scores.games < 5000) scores.add(scoreOfOneGame(table, policy, random));
            const error = Math.sqrt(scores.squaredDeviations) / scores.games;
            return [strategy.name, strategy.value, policyValue(table, policy), scores.mean, error];
          });
        });""",
    )
    assert len(rows) >= 2
    for strategy, exact, followed, mean, error in rows:
        assert followed == pytest.approx(exact, abs=1e-9), strategy
        assert abs(mean - exact) <= STANDARD_ERRORS * error + 1e-9, strategy


@pytest.mark.parametrize("name", ["standard", "tiger", "others"])
def test_the_choices_marked_best_earn_the_optimum(visit, name):
    rows = with_modules(
        visit(name),
        """return tables.map((table) => [table.optimum, policyValue(table, (state, step) => {
          const values = entryOf(table.choices, state).map((words, action) =>
            words === null ? -Infinity : actionValue(table, state, action, step));
          const best = values.indexOf(Math.max(...values));
          return values.map((_, action) => +(action === best));
        })]);""",
    )
    optima, earned = zip(*rows, strict=True)
    assert earned == pytest.approx(optima, abs=1e-9)


def test_rounding_never_makes_a_chance_look_certain_and_the_interval_is_wilsons(visit):
    shown, interval = with_modules(
        visit("trap"),
        """const scores = new Sample();
        for (let game = 0; game < 10; game++) scores.add(0);
        return [[0, 1e-5, 2 / 3, 0.99999, 1].map(percent), scores.interval(true)];""",
    )
    assert shown == ["0.0%", "under 0.1%", "66.7%", "over 99.9%", "100.0%"]
    assert interval == pytest.approx([0, 1.96**2 / (10 + 1.96**2)])


def test_monty_hall_by_mouse_shows_why_switching_wins(visit):
    page, wins = visit(), {"Keep": 0, "Switch": 0}
    press(page, "Ask why")
    for choice in ["Keep", "Switch"] * 3:
        press(page, "Pick door 1")
        assert page.locator(".door.open").count() == 1
        why = text(page, ".why")
        assert re.search(r"Keep door 1 33.3% Switch to door \d best 66.7%", why)
        assert "1/3 ÷ 1/2 = 2/3" in why
        press(page, choice)
        won = "You win!" in text(page, ".play .status")
        assert page.locator(".door.prize").count() == 1
        assert page.locator(".door.prize.held").count() == won
        wins[choice] += won
        press(page, "Play again")
    tally = text(page, ".tally")
    assert f"You kept {wins['Keep']} of 3 {wins['Keep'] / 3:.1%} 33.3%" in tally
    assert f"You switched {wins['Switch']} of 3 {wins['Switch'] / 3:.1%} 66.7%" in tally


def test_an_open_door_cannot_be_chosen(visit):
    page = visit()
    press(page, "Pick door 2")
    asked = text(page, ".play .status")
    page.click(".door.open", force=True)
    assert text(page, ".play .status") == asked


def test_high_card_by_keyboard_has_the_true_values_of_each_card(visit):
    page = visit(tab="High card")
    truth = knowwhen.true_values(gym.make("HighCard-v0", deck_size=10))
    press(page, "Ask why")
    for card in range(1, 10):
        leads = f"Card {card} of 10 is the highest" in text(page, ".play .status")
        shown = page.locator(".why b").all_inner_texts()
        assert shown == [f"{value:.1%}" for value in truth.action_values([card / 10, leads])]
        page.keyboard.press("1")
    page.keyboard.press("2")
    assert re.fullmatch(r"You take card 10.*You (win!|lose\.)", text(page, ".play .status"))
    page.keyboard.press("Enter")
    assert text(page, ".play .status").startswith("Card 1 of 10")
    assert page.evaluate("document.activeElement.textContent") == "Go on"


def test_the_bar_by_touch_never_misleads_a_player_who_reads_the_pairs(visit):
    page, score = visit(tab="Bar brawl", **PHONE), 0
    page.tap(".ask")
    assert page.locator(".pair").count() == 12
    for _ in range(20):
        says = set(page.locator(".pair").all_inner_texts())
        answer = "I don't know" if len(says) > 1 else "Fight" if "fight" in says else "No fight"
        score += len(says) == 1
        page.get_by_role("button", name=answer, exact=True).tap()
    assert text(page, ".play .status").endswith(f"You score {score}.")
    assert f"All yours 1 {score} Best play 16.01" in text(page, ".tally")


def test_runs_settle_on_the_exact_rate_for_the_host_and_the_slider_chosen(visit):
    def check(page, exact):
        status = run(page, ".simulate")
        wins = int(re.search(r"won ([\d,]+) of 10,000 games", status)[1].replace(",", ""))
        assert abs(wins / 10_000 - exact) <= STANDARD_ERRORS * math.sqrt(exact * (1 - exact) / 1e4)
        assert status.endswith(f"is {exact:.1%}.")

    page = visit(reduced_motion="no-preference")
    check(page, 2 / 3)
    page.emulate_media(reduced_motion="reduce")
    page.select_option(".simulate .variant select", index=1)
    check(page, 0)
    press(page, "High card")
    page.select_option(".simulate .variant select", "100 cards")
    page.fill(".slider-input", "37")
    check(page, knowwhen.evaluate("skip:37", "HighCard-v0").value)
    page.fill(".games", "1")
    assert " of 1 game:" in run(page, ".simulate")
    page.fill(".games", "10001")
    assert " of 1 game:" in run(page, ".simulate")


def test_the_learner_discovers_switching_and_then_fails_under_the_devil(visit):
    page = visit()
    assert "is 50.0%" in text(page, ".train .status")
    assert "is 66.7%" in run(page, ".train")
    # It need not learn what to do after a first pick that it has stopped making.
    assert text(page, ".estimates td:last-child") in ("Switch", "Mostly: Switch")
    press(page, "Send it to the devil")
    assert "is 0.0%. Best play gets 33.3%." in text(page, ".train .status")
    assert "is 33.3%" in run(page, ".train")
    assert text(page, ".estimates td:last-child") in ("Keep", "Mostly: Keep")
    press(page, "Forget everything")
    assert "is 16.7%" in text(page, ".train .status")


@pytest.mark.parametrize(
    ("tab", "form", "best"), [("High card", "10 cards", 39.9), ("Bar brawl", "3 patrons", 17.27)]
)
def test_the_learner_gets_near_best_play_in_the_other_games(visit, tab, form, best):
    page = visit(tab=tab)
    page.select_option(".train .variant select", form)
    learned = float(re.search(r" is ([\d.]*\d)", run(page, ".train"))[1])
    assert 0.9 * best < learned <= best


def test_a_teachers_game_keeps_its_text_its_beliefs_and_its_time_limit(visit):
    page = visit("tiger")
    assert text(page, ".rules") == f"{ODD_TEXT} A game lasts at most 4 steps."
    assert text(page, ".situation") == f"You hear nothing. {ODD_TEXT}"
    press(page, "Ask why")
    press(page, "listen <b>")
    heard = re.search(r"hear (\w+)", text(page, ".situation"))[1]
    assert f"('{heard}', '{heard}') 85.0%" in text(page, ".why")
    for _ in range(3):
        press(page, "listen <b>")
    assert text(page, ".play .status").endswith("You score −4.")  # noqa: RUF001
    assert page.locator("img").count() == 0


def test_a_game_without_an_end_has_a_way_out_and_gives_no_false_figure(visit):
    page = visit("trap")
    assert page.locator(".actions button:visible").all_inner_texts() == ["pay", "enter", "idle"]
    press(page, "Ask why")
    assert page.locator(".why b").all_inner_texts() == ["−1", "−∞", "0"]  # noqa: RUF001
    press(page, "enter")
    press(page, "Start over")
    assert text(page, ".situation") == "state outside"
    assert "had not ended after 100,000 steps" in run(page, ".simulate")
    assert page.locator(".simulated-value").count() == 0
    assert "within 2,000 steps" in text(page, ".train .status")


@pytest.mark.parametrize(
    ("name", "tab", "colours"),
    [
        ("standard", "Monty Hall", "light"),
        ("standard", "High card", "dark"),
        ("standard", "Bar brawl", "light"),
        ("tiger", None, "dark"),
    ],
)
def test_the_page_fits_a_phone_and_passes_the_accessibility_audit(visit, name, tab, colours):
    page = visit(name, tab, color_scheme=colours, **PHONE)
    press(page, "Ask why")
    page.keyboard.press("1")
    run(page, ".simulate")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    page.evaluate(AXE.read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []
