"""Plays the lesson in Chromium, Firefox and WebKit. `make test-browser` runs these."""

import math
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import gymnasium as gym
import numpy as np
import pytest
from browsers import DESKTOP, PHONE, PROGRAMS, Page, start
from games import TAXI
from lesson_games import MAPS
from scipy import stats

import knowwhen
from knowwhen.classroom.lesson.content import chapter_of, standard_chapters
from knowwhen.classroom.lesson.html_file import bundle_scripts, page_of
from knowwhen.testbed.diagnosis.findings import Finding
from knowwhen.testbed.diagnosis.report import Diagnosis

pytestmark = pytest.mark.skipif(not PROGRAMS["chromium"], reason="`make test-browser` runs these")

# About 200 means are checked, so a sound player would fail one seed in 700.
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
            yield 1.0, (tiger, "the door"), -100 if (action == 1) == (tiger == "left") else 10, True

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
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    (folder / "games.py").write_text(GAMES, encoding="utf-8")
    (folder / "maps.py").write_text(MAPS, encoding="utf-8")
    contents = {
        "own-maps": [
            chapter_of(f"{folder / 'maps.py'}:{name}", {})
            for name in ("WindyToNone", "Ledge", "Errands")
        ],
        "cliff": [chapter_of("CliffWalking-v1", {})],
        "undiscounted": [chapter_of("FrozenLake-v1", {}, gamma=1)],
        "standard": standard_chapters(),
        "tiger": [chapter_of(f"{folder / 'games.py'}:Tiger", {})],
        "trap": [chapter_of(f"{folder / 'games.py'}:Trap", {})],
        "rank": [chapter_of("HighCard-v0", {"deck_size": 10, "goal": "rank"})],
        "maps": [chapter_of(name, {}) for name in ("FrozenLake-v1", "CliffWalking-v1", TAXI)],
        "stopping": [
            chapter_of("HighCardPicks-v0", {"deck_size": 5}),
            chapter_of("HighCardRefusal-v0", {"deck_size": 5, "acceptance": 1}),
            chapter_of("HighCardRefusal-v0", {"acceptance": 0.3}),
            chapter_of("HighCardUnknown-v0", {"deck_size": 60}),
        ],
        "others": [
            chapter_of("BiasedHost-v0", {}),
            chapter_of("HighCardUnknown-v0", {}),
            chapter_of("HouseSelling-v0", {}, gamma=0.9),
            chapter_of("FrozenLake-v1", {}),
            chapter_of("Blackjack-v1", {}),
            chapter_of("MontyHall-v0", {"doors": 5, "rounds": 2, "prizes": 2}),
            chapter_of("MontyHall-v0", {"doors": 4, "prizes": 2, "host": "fall"}, gamma=0.9),
            chapter_of("MontyHall-v0", {"prize_odds": (0.7, 0.3, 0), "host": "crawl"}),
            chapter_of("BarBrawl-v0", {"patrons": 3, "max_episode_steps": 5}),
            *(
                chapter_of("HighCard-v0", {"deck_size": 6, "goal": goal})
                for goal in ("second", "top", "rank")
            ),
        ],
    }
    for name, chapters in contents.items():
        (folder / f"{name}.html").write_text(page_of(chapters), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def server(lessons):
    """The address at which the lessons are served on this machine."""
    handler = partial(SimpleHTTPRequestHandler, directory=lessons)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as served:
        Thread(target=served.serve_forever).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


@pytest.fixture(scope="module")
def visit_in(lessons, tmp_path_factory):
    """Opens a page, in a browser that is started when it is first needed."""
    drivers = {}

    def visit(browser, name, tab=None, size=PHONE, seed=0, served_at=None):
        if browser not in drivers:
            drivers[browser] = start(browser, tmp_path_factory.mktemp(browser), visit.faults)
        query = "" if seed is None else f"?seed={seed}"
        page = Page(drivers[browser], f"{served_at or lessons.as_uri()}/{name}.html{query}", size)
        if tab:
            page.press(tab)
        return page

    visit.faults = []
    yield visit
    for driver in drivers.values():
        driver.quit()


@pytest.fixture(params=PROGRAMS)
def visit(request, visit_in):
    """An error on the page fails the test."""
    if not PROGRAMS[request.param]:
        pytest.skip(f"{request.param} is not installed")
    visit_in.faults.clear()
    yield lambda name="standard", *rest, **more: visit_in(request.param, name, *rest, **more)
    assert not [fault.text for fault in visit_in.faults]


@pytest.fixture
def with_modules(visit_in):
    """Runs JavaScript beside the page's own modules, with `tables` holding all of its tables."""
    games = [f"games/{game}.js" for game in ("monty_hall", "high_card", "bar_brawl", "stopping")]
    modules = bundle_scripts(
        [*games, "web/plain.js", "web/race.js", "web/sample.js", "web/estimates.js"]
    )
    tables = "JSON.parse(document.querySelector('.chapters').text).flatMap((c) => c.tables)"
    return lambda name, body: visit_in("chromium", name).js(
        f"{modules} const tables = {tables}; {body}"
    )


def minus(text):
    return text.replace("\N{MINUS SIGN}", "-")


@pytest.mark.parametrize("name", ["standard", "tiger", "stopping", "others"])
def test_every_strategy_earns_on_the_page_what_python_says(with_modules, name):
    rows = with_modules(
        name,
        """const random = randomStream(0);
        return tables.flatMap((table) => {
          const sliding = (table.slider?.strategies ?? []).filter((_, at) => at % 9 === 1);
          return [...table.strategies, ...sliding].map((strategy) => {
            const policy = policyOf(table, strategy);
            const play = () => scoreOfOneGame(table, policy, random);
            const scores = Array.from({ length: 10000 }, play);
            const { name, value, spread } = strategy;
            return [name, value, spread, policyValue(table, policy), scores];
          });
        });""",
    )
    assert len(rows) >= 2
    for strategy, exact, spread, followed, scores in rows:
        assert followed == pytest.approx(exact, abs=1e-9), strategy
        variance = spread["deviation"] ** 2 if spread else abs(exact * (1 - exact))
        error = math.sqrt(variance / len(scores))
        assert abs(np.mean(scores) - exact) <= STANDARD_ERRORS * error + 1e-9, strategy
        if spread:
            error = variance * math.sqrt(abs(spread["kurtosis"] - 1) / len(scores))
            squares = np.square(np.subtract(scores, exact))
            assert abs(squares.mean() - variance) <= STANDARD_ERRORS * error + 1e-9, strategy


@pytest.mark.parametrize("name", ["standard", "tiger", "others"])
def test_the_choices_marked_best_earn_the_optimum(with_modules, name):
    rows = with_modules(
        name,
        """return tables.map((table) => [table.optimum, policyValue(table, (state, step) => {
          const values = entryOf(table.choices, state).map((words, action) =>
            words === null ? -Infinity : actionValue(table, state, action, step));
          const best = values.indexOf(Math.max(...values));
          return values.map((_, action) => +(action === best));
        })]);""",
    )
    optima, earned = zip(*rows, strict=True)
    assert earned == pytest.approx(optima, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "table", "plays", "scores"),
    [
        ("standard", 0, [[door, door] for door in range(3)], [0, 0, 1]),
        ("standard", 6, [[0] * card + [1] for card in range(10)], [0] * 9 + [1]),
        ("others", 0, [[door, door] for door in range(3)], [0, 0, 1]),
        ("others", 5, [[door] * 3 for door in range(5)], [0, 0, 0, 1, 1]),
        ("others", -1, [[0] * card + [1] for card in range(6)], [-6, -5, -4, -3, -2, -1]),
        ("tiger", 0, [[1], [0, 0, 2]], [-100, 10]),
        ("stopping", 0, [[1, 1], [0, 0, 1, 1], [0, 0, 0, 0, 1]], [0, 0, 1]),
        ("stopping", 1, [[0] * card + [1] for card in range(5)], [0, 0, 0, 0, 1]),
    ],
    ids=["doors", "cards", "biased host", "two prizes", "ranks", "tiger", "picks", "refusal"],
)
def test_players_who_share_a_seed_share_what_is_hidden(with_modules, name, table, plays, scores):
    games = with_modules(
        name,
        f"""return Array.from({{ length: 200 }}, (_, seed) => {plays}.map((actions) => {{
          const episode = new Episode(tables.at({table}), randomStream(seed));
          return actions.map((action) => episode.play(action)).pop().reward;
        }}));""",
    )
    assert all(sorted(last_rewards) == scores for last_rewards in games)
    assert len({tuple(last_rewards) for last_rewards in games}) >= len(plays)


def test_the_bars_evenings_do_not_depend_on_the_answers(with_modules):
    games = with_modules(
        "standard",
        """const table = tables.at(-2);
        return Array.from({ length: 100 }, (_, seed) => {
          const [asking, answering] = [0, 1].map(() => new Episode(table, randomStream(seed)));
          const evenings = [];
          while (!asking.ended) {
            const { fight } = asking.play(2).outcome;
            answering.play(+fight);
            evenings.push([asking, answering].map(({ state }) => entryOf(table.views, state)));
          }
          return [answering.score, evenings];
        });""",
    )
    assert all(score == 20 and all(a == b for a, b in evenings) for score, evenings in games)


def test_the_cards_numbers_keep_their_order_and_tell_nothing_of_the_rest(with_modules):
    decks = with_modules(
        "standard",
        """const random = randomStream(0);
        return [tables[8], tables[6]].map((table, isShort) =>
          Array.from({ length: isShort ? 6000 : 100 }, () => {
            const deck = new Episode(table, random).deal.secret;
            return [deck.ranks, numbersOf(deck)];
          }));""",
    )
    for ranks, numbers in decks[0]:
        assert ranks == [sum(seen >= n for seen in numbers[: k + 1]) for k, n in enumerate(numbers)]
    numbers = np.array(decks[1])[:, 1]
    looks_high = numbers[:, :3].max(axis=1) > np.median(numbers[:, :3].max(axis=1))
    holds_highest = numbers[looks_high].argmax(axis=1) < 3
    assert abs(holds_highest.mean() - 0.3) < STANDARD_ERRORS * math.sqrt(0.21 / looks_high.sum())


def test_rounding_never_makes_a_chance_look_certain(with_modules):
    shown = with_modules("trap", "return [0, 1e-5, 2 / 3, 0.99999, 1].map(percent)")
    assert shown == ["0.0%", "under 0.1%", "66.7%", "over 99.9%", "100.0%"]


@pytest.mark.parametrize(("method", "least"), [("meanInterval", 0.95), ("winInterval", 0.92)])
def test_the_intervals_cover_the_truth_however_rare_the_loss(with_modules, method, least):
    """Each coverage is summed over the binomial distribution, so nothing is drawn."""
    risks = [*np.geomspace(1e-4, 0.5, 60).tolist(), 0.01]
    sizes = [1, 2, 3, 5, 10, 17, 30, 100, 300, 1000]
    intervals = with_modules(
        "trap",
        f"""return {sizes}.map((games) => {risks}.map((risk) => {{
          const variance = risk * (1 - risk);
          const spread = {{ deviation: Math.sqrt(variance), kurtosis: 1 / variance - 3 }};
          return Array.from({{ length: games + 1 }}, (_, total) =>
            Object.assign(new ScoreSample(), {{ games, total }}).{method}(spread));
        }}));""",
    )
    for games, by_risk in zip(sizes, intervals, strict=True):
        for risk, by_count in zip(risks, by_risk, strict=True):
            low, high = np.transpose(by_count)
            chances = stats.binom.pmf(np.arange(games + 1), games, risk)
            coverage = chances @ ((low <= risk) & (risk <= high))
            assert coverage >= least, (games, risk)
            assert coverage < 0.98 or games * risk < 10, "it is wider than it needs to be"


@pytest.mark.parametrize("name", ["standard", "others"])
def test_only_choices_of_one_value_share_a_row(with_modules, name):
    rows = with_modules(
        name,
        """return tables.flatMap((table) => {
          const rows = {};
          const seesAll = new Set(table.observations).size === table.observations.length;
          table.observations.forEach((_, state) => {
            const shown = seesAll && table.horizon === null && entryOf(table.estimateRows, state);
            entryOf(table.choices, state).forEach((words, action) => {
              const { tallyRow } = moveOf(table, state, action);
              const inTable = shown && [shown.order, shown.situation, shown.actions[action]];
              for (const row of [tallyRow, inTable].filter((row) => row && words))
                (rows[row] ??= []).push(actionValue(table, state, action, 0));
            });
          });
          return Object.entries(rows);
        });""",
    )
    assert any(len(values) > 1 for _, values in rows)
    for words, values in rows:
        assert np.ptp(values) < 1e-9, words


def test_the_lazy_hosts_rows_have_the_games_own_chances_after_every_training(with_modules):
    trainings = with_modules(
        "standard",
        """return Array.from({ length: 40 }, (_, seed) => {
          const [table, learner] = [tables[4], new Learner(randomStream(seed))];
          while (learner.games < table.trainingGames) learner.trainOneGame(table);
          const rows = tableOfEstimates(table, learner).querySelectorAll("tbody tr");
          return [...rows].map((row) => [...row.cells].map((cell) => cell.textContent));
        });""",
    )
    exact = {"He walks past no door": [50, 50], "He walks past a door": [0, 100]}
    for rows in trainings:
        assert [situation for situation, _, _ in rows] == [*exact]
        for situation, chips, habit in rows:
            matches = re.findall(r"(Keep|Switch) \D*([\d.]+)% exact ([\d.]+)%", chips)
            assert [float(truth) for _, _, truth in sorted(matches)] == exact[situation]
            estimates = {name: float(estimate) for name, estimate, _ in matches}
            if habit != "Undecided":
                assert estimates[habit.removeprefix("Mostly: ")] == max(estimates.values())


def test_a_path_is_called_trapped_just_if_the_learner_would_never_finish(with_modules):
    races = with_modules(
        "maps",
        """return Array.from({ length: 100 }, (_, seed) => {
          const [table, racer] = [tables[1], new Racer(tables[1], true, randomStream(seed))];
          while (racer.learner.games < table.trainingGames) racer.playOne();
          const { isTrapped } = routeOf(table, table.map, racer.learner.actionValues(table));
          return [isTrapped, racer.grades()[1]];
        });""",
    )
    assert any(is_trapped for is_trapped, _ in races)
    assert all(is_trapped == (score <= -2000) for is_trapped, score in races)


def test_sarsa_earns_more_on_the_cliff_while_q_learning_finds_the_edge(with_modules):
    """Sutton and Barto, example 6.6."""
    races = with_modules(
        "maps",
        """return Array.from({ length: 20 }, (_, seed) => [false, true].map((isSarsa) => {
          const racer = new Racer(tables[1], isSarsa, randomStream(seed));
          while (racer.learner.games < tables[1].trainingGames) racer.playOne();
          return racer.grades();
        }));""",
    )
    (q_exploring, q_greedy), (sarsa_exploring, sarsa_greedy) = np.median(races, axis=0)
    assert q_greedy == -13 > sarsa_greedy >= -17
    assert sarsa_exploring > -30 > q_exploring


def test_a_seed_gives_the_same_prizes_whichever_doors_are_picked(visit):
    def prizes(door, seed):
        page, doors = visit(size=DESKTOP, seed=seed), []
        for _ in range(6):
            page.type(door, door)
            doors += re.findall(r"prize is behind door (\d)", page.text(".play .status"))
            page.type("ENTER")
        return doors

    first = prizes("1", 7)
    assert len(first) == 6
    assert first == prizes("3", 7) != prizes("1", "monday") == prizes("2", "monday")


def test_monty_hall_by_mouse_shows_why_switching_wins(visit):
    page, wins = visit(size=DESKTOP), {"Keep": 0, "Switch": 0}
    page.press("Ask why")
    for choice in ["Keep", "Switch"] * 2:
        assert page.texts(".contents") == ["", "", ""]
        page.press("Pick door 1")
        asked = page.text(".play .status")
        page.press(".door.open")
        assert (page.text(".play .status"), len(page.texts(".door.open"))) == (asked, 1)
        why = page.text(".why")
        assert re.search(r"Keep door 1 33.3% Switch to door \d best 66.7%", why)
        assert "1/3 ÷ 1/2 = 2/3" in why
        page.press(choice)
        won = "You win!" in page.text(".play .status")
        assert (len(page.texts(".door.prize")), len(page.texts(".door.prize.held"))) == (1, won)
        wins[choice] += won
        page.press("Play again")
    tally = page.text(".tally")
    assert f"You kept {wins['Keep']} of 2 {wins['Keep'] / 2:.1%} 33.3%" in tally
    assert f"You switched {wins['Switch']} of 2 {wins['Switch'] / 2:.1%} 66.7%" in tally


def test_high_card_by_keyboard_has_the_true_values_of_each_card(visit):
    page, numbers = visit("standard", "High card", DESKTOP), []
    truth = knowwhen.true_values(gym.make("HighCard-v0", deck_size=10))
    page.press("Ask why")
    for card in range(1, 10):
        numbers.append(float(page.text(".face .number")))
        leads = numbers[-1] == max(numbers)
        assert ("is the highest so far" in page.text(".play .status")) == leads
        shown = page.texts(".why b")
        assert shown == [f"{value:.1%}" for value in truth.action_values([card / 10, leads])]
        page.type("1")
    page.type("2")
    assert re.fullmatch(r"You take card 10.*You (win!|lose\.)", page.text(".play .status"))
    page.type("ENTER")
    assert page.text(".play .status").startswith("Card 1 of 10")
    assert page.js("return document.activeElement.textContent") == "Go on"


def test_a_game_for_rank_pays_the_rank_of_the_card_taken(visit):
    page = visit("rank")
    page.press("Take it")
    numbers = list(map(float, page.texts(".history > *")))
    rank = sum(number >= numbers[0] for number in numbers)
    assert minus(page.text(".play .status")).endswith(f"You score -{rank}.")


def test_the_bar_by_touch_never_misleads_a_player_who_reads_the_pairs(visit):
    page, score = visit("standard", "Bar brawl"), 0
    assert len(page.texts(".suspects b")) == 12
    page.press(".ask")
    for _ in range(20):
        says = page.texts(".pair")
        assert len(page.texts(".suspects b")) == len(says)
        is_sure = len(set(says)) == 1
        score += is_sure
        page.press("I don't" if not is_sure else "Fight" if "fight" in says else "No fight")
        status, left = page.text(".play .status"), len(page.texts(".pair"))
        assert ("💥" in page.text(".scene")) == ("had a fight" in status)
        assert is_sure or "You score" in status or f"rules out {len(says) - left} pair" in status
    assert status.endswith(f"You score {score}.")
    assert f"All yours 1 {score} Best play 16.01" in page.text(".tally")
    diary = re.findall(r"instigator (\d) with ([^;.]*)", page.text(".diary"))
    named = {(first, other) for first, others in diary for other in re.findall(r"\d", others)}
    assert len(named) == 12 - left
    assert re.search(r"was patron (\d), and the .* (\d)\. You", status).groups() not in named
    for heading in page.texts(".diary b"):
        assert re.search(r"when patron( \d was|s \d.* and \d were) in\.$", heading)


def test_at_the_bar_the_answer_opens_just_under_the_game(visit):
    page = visit("standard", "Bar brawl", DESKTOP)
    page.type(*"3" * 7)
    page.press("Ask why")
    assert 0 < page.box(".why")[1] - page.box(".stage")[3] < 20
    assert page.is_in_view(".suspects")


def test_a_wrong_guess_at_the_bar_is_told_why_it_was_not_safe(visit):
    page = visit("standard", "Bar brawl")
    page.press(".ask")
    while "Wrong" not in page.text(".play .status"):
        says = page.texts(".pair")
        page.press("Fight" if set(says) == {"fight"} else "No fight")
        if "You score" in (status := page.text(".play .status")) and "Wrong" not in status:
            page.press("Play again")
    assert f"not safe: {says.count('fight')} of the {len(says)} pairs still possible" in status
    assert page.texts(".brawl")


def test_a_double_tap_is_one_tap(visit):
    page = visit()
    page.double_press("Pick door 1")
    assert page.text(".play .status").endswith("Keep, or switch?")
    page.double_press("Keep")
    page.double_press("Play again")
    assert (page.text(".game-number"), page.text(".play .status")) == ("Game 2", "Pick a door.")
    page.js("window.real = matchMedia; window.matchMedia = () => ({}); performance.now = () => 0")
    page.double_press("Train")  # It is animated, and its time stands still.
    assert page.text(".train .run") == "Stop"
    page.js("window.matchMedia = window.real; delete performance.now")
    page.wait_until("document.querySelector('.train .status').innerText.includes('1,000 games')")
    page.double_press("Send it to the devil")
    assert "With its old habits" in page.text(".train .status")
    page.double_press("Ask why")
    assert page.js("return document.querySelector('.why').hidden") is False


def test_every_quick_tap_counts_on_a_button_that_keeps_its_meaning(visit):
    page = visit("standard", "High card")
    page.enter(".play select", "30 cards")
    page.press("Go on", [250] * 20)
    assert page.text(".play .status").startswith("Card 21 of 30")
    page = visit("maps", "CliffWalking")
    page.press("up", [250] * 20)
    assert page.text(".progress").startswith("Step 21 ")


@pytest.mark.parametrize("key", ["ENTER", "SPACE"])
def test_a_double_key_is_one_press_unless_the_button_keeps_its_meaning(visit, key):
    page = visit(size=DESKTOP)
    page.js("document.querySelector('.door').focus()")
    for status in "Keep, or switch?", "The prize is behind", "Pick a door.":
        page.type(key, key, pause=150)
        assert status in page.text(".play .status")
    page.type("1", "1", key, "1", pause=150)
    assert (page.text(".game-number"), len(page.texts(".door.open"))) == ("Game 3", 1)
    page.press("High card")
    page.type("1")
    page.type(key, key, key, pause=150)
    assert page.text(".play .status").startswith("Card 5 of 10")


@pytest.mark.parametrize(
    ("tab", "form", "keys", "progress"),
    [
        ("High card", "100 cards", "31", "Card 2 of 100"),
        ("Bar brawl", "3 patrons", "43", "Evening 2"),
    ],
)
def test_a_number_key_plays_while_the_menu_has_the_focus(visit, tab, form, keys, progress):
    page = visit("standard", tab, DESKTOP)
    page.enter(".play select", form)
    page.type(*keys)
    assert page.js("return document.querySelector('.play select').value") == form
    assert page.text(".progress").startswith(progress)


@pytest.mark.parametrize("is_served", [False, True], ids=["file", "server"])
def test_a_game_goes_on_where_it_was_after_a_reload_or_a_change_of_deck(visit, server, is_served):
    def shown():
        return page.texts(".title, .game-number, .board, .play .status, .tally")

    page = visit("standard", "High card", DESKTOP, None, server if is_served else None)
    page.enter(".play select", "30 cards")
    for keys in ["1", "2"], ["ENTER", "1", "1"]:
        page.type(*keys)
        before = shown()
        page.enter(".play select", "10 cards")
        assert page.text(".progress").startswith("Card 1 of 10")
        page.enter(".play select", "30 cards")
        assert shown() == before
        page.reload()
        assert shown() == before
        page.js("document.querySelector('.again').focus()")
    assert page.text(".game-number") == "Game 2"
    assert page.text(".progress").startswith("Card 3 of 30")
    assert re.search(r"All yours [01] of 1 ", page.text(".tally"))


def test_the_lesson_plays_where_storage_is_forbidden(visit):
    page = visit()
    page.js("Storage.prototype.getItem = Storage.prototype.setItem = () => { throw Error() }")
    page.press("High card")
    page.press("Take it")
    assert re.search(r"All yours [01] of 1 ", page.text(".tally"))


def test_the_clumsy_hosts_figures_say_which_games_they_count(visit):
    page, note = visit(size=DESKTOP), "offers a switch in only 66.7% of the games"
    for section in ".play", ".train":
        page.enter(f"{section} select", "Clumsy: opens a door blindly")
    page.press("Ask why")
    page.type("1")
    while not page.text(".play .status").endswith("Keep, or switch?"):
        page.type("ENTER", "1")
    page.type("1")
    for selector in ".why", ".tally", ".estimates":
        assert "50.0%" in page.text(selector)
        assert note in page.text(selector)


@pytest.mark.parametrize(
    ("name", "tab", "taps"),
    [
        ("standard", "Monty Hall", [".door", ".door", ".again", ".door"]),
        ("standard", "High card", ["Go on", "Go on", "Take it", ".again"]),
        ("standard", "Bar brawl", ["I don't", "I don't", "Fight", "Fight", "No fight"]),
        ("maps", "Taxi", ["north", "pick up", "west", ".again"]),
        ("tiger", None, ["listen", "open left", ".again"]),
    ],
)
def test_a_button_stays_under_the_thumb_and_its_answer_is_in_view(visit, name, tab, taps):
    page = visit(name, tab)
    for button in taps:
        before = page.box(button, "end")
        page.press(button)
        assert page.box(button) == pytest.approx(before, abs=1), button
        assert page.is_in_view(".play .status")
    if tab == "Bar brawl":
        page.enter(".train select", "3 patrons")  # It learns much sooner.
    page.enter(".games", "200")
    for section in ".simulate", ".train":
        before = page.box(f"{section} .run", "end")
        page.run(section)
        assert page.box(f"{section} .run") == pytest.approx(before, abs=1), section
        assert page.is_in_view(f"{section} .status")
    page.box(".ask", "end")
    page.press(".ask")
    assert page.is_in_view(".why li")
    assert page.faults_of_access() == []


def test_runs_settle_on_the_exact_rate_for_the_host_and_the_slider_chosen(visit):
    def check(exact):
        status = page.run(".simulate")
        wins = int(re.search(r"won ([\d,]+) of 10,000 games", status)[1].replace(",", ""))
        assert abs(wins / 10_000 - exact) <= STANDARD_ERRORS * math.sqrt(exact * (1 - exact) / 1e4)
        assert status.endswith(f"is {exact:.1%}.")

    page = visit(size=DESKTOP)
    page.js("window.real = matchMedia; window.matchMedia = () => ({})")  # So it is animated.
    check(2 / 3)
    page.js("window.matchMedia = window.real")
    page.enter(".simulate .variant select", "Devil: offers only if you are right")
    check(0)
    page.press("High card")
    page.enter(".simulate .variant select", "100 cards")
    assert (
        page.text(".slider-best") == "The best setting is 37, with 37.1%. No strategy does better."
    )
    page.enter(".slider-input", "20")
    check(knowwhen.evaluate("skip:20", "HighCard-v0").value)
    for games in "1", "10001":
        page.enter(".games", games)
        assert " of 1 game:" in page.run(".simulate")


def test_the_learner_discovers_switching_and_then_unlearns_it_under_the_devil(visit):
    def estimates():
        matches = re.findall(r"(Keep|Switch) (?:under|over)? ?([\d.]+)%", page.text(".chips"))
        return [float(figure) for _, figure in sorted(matches)]

    page = visit()
    assert "is 50.0%" in page.text(".train .status")
    assert "is 66.7%" in page.run(".train")
    assert estimates() == pytest.approx([33, 67], abs=20)
    page.press("Send it to the devil")
    assert "is 0.0%. Best play gets 33.3%." in page.text(".train .status")
    assert "out of date" in page.text(".estimates caption")
    assert page.texts(".chip small") == ["exact 100.0%", "exact 0.0%"]
    assert "is 33.3%" in page.run(".train")
    assert estimates() == pytest.approx([100, 0], abs=15)
    assert not page.texts(".estimates s")
    page.press("Forget everything")
    assert "is 16.7%" in page.text(".train .status")


@pytest.mark.parametrize(
    ("name", "table"),
    [("standard", 6), ("standard", -1), ("maps", 0), ("maps", 2)],
    ids=["10 cards", "3 patrons", "lake", "taxi"],
)
def test_the_learner_gets_near_best_play_in_the_other_games(with_modules, name, table):
    share = with_modules(
        name,
        f"""const [table, learner] = [tables.at({table}), new Learner(randomStream(0))];
        while (learner.games < table.trainingGames) learner.trainOneGame(table);
        return policyValue(table, learner.policy(table)) / table.optimum;""",
    )
    assert 0.9 < share <= 1 + 1e-9


def test_the_cliff_is_walked_with_the_arrow_keys(visit):
    page = visit("maps", "CliffWalking", DESKTOP)
    page.type("ARROW_RIGHT")
    assert "fell off the cliff. That paid -100." in minus(page.text(".play .status"))
    page.press("up")
    page.type(*["ARROW_RIGHT"] * 11)
    assert page.text(".whereabouts") == "Row 2, column 11"
    page.type("ARROW_DOWN")
    assert minus(page.text(".play .status")).endswith("You reach the goal. You score -113.")
    assert page.js("return scrollY") == 0


def test_each_sweep_shows_the_answer_keys_values_after_that_many(visit):
    def check(figure, **horizon):
        key = knowwhen.solve("FrozenLake-v1", gamma=0.99, **horizon)
        shown = list(map(float, page.texts(f".sweeps figure:nth-child({figure}) .value")))
        frozen = [key.values[state] for state in range(15) if state not in (5, 7, 11, 12)]
        assert shown == pytest.approx(frozen, abs=0.005)

    page = visit("maps")
    check(2)
    page.double_press("Next sweep")
    page.double_press("Next sweep")
    check(1, horizon=4)
    page.press("Back one")
    check(1, horizon=3)
    page.press("To the end")
    check(1)
    assert "settled" in page.text(".sweeps .status")
    summary = page.js("return document.querySelector('.sweeps .map').getAttribute('aria-label')")
    assert summary.endswith("the best move is left.")
    assert page.texts(".sweeps figcaption small") == ["At the start: 0.542"] * 2


@pytest.mark.parametrize(
    ("name", "tab", "start"),
    [
        ("maps", "CliffWalking", "At the start: -13"),
        ("maps", "Taxi", "Mean of the starts: 7.93"),
        ("own-maps", "WindyToNone", "At the start: -15"),
        ("undiscounted", None, "At the start: 0.824"),
    ],
)
def test_the_sweeps_have_settled_only_when_every_arrow_is_the_exact_one(visit, name, tab, start):
    def arrows():
        return page.js(
            """return [...document.querySelectorAll(".sweeps figure")].map((figure) =>
              [...figure.querySelectorAll(".valued g")].map((signs) => signs.innerHTML))"""
        )

    page = visit(name, tab)
    page.press("To the end")
    assert "settled" in page.text(".sweeps .status")
    swept, exact = arrows()
    assert swept == exact
    assert [*map(minus, page.texts(".sweeps figcaption small"))] == [start] * 2
    page.press("Back one")
    assert "settled" not in page.text(".sweeps .status")


def test_a_last_move_with_no_state_is_never_said_to_stay(visit):
    page = visit("own-maps", "WindyToNone", DESKTOP)
    assert page.texts(".grid .ending") == ["end"]
    page.type(*["ARROW_RIGHT"] * 9, *["ARROW_DOWN"] * 4, "ARROW_LEFT", "ARROW_LEFT")
    assert minus(page.text(".play .status")) == "You chose “left”. That paid -1. You score -15."
    assert page.box(".grid .ending rect")[0] < page.box(".player")[2] < page.box(".ending")[2] + 5
    page.press("Ledge")
    assert "A move from here can end the game" in page.text(".grid")
    page.type(*["ARROW_RIGHT"] * 3)
    assert page.text(".play .status").startswith("You chose “right”, which ended the game.")


def test_no_two_actions_share_a_sign_on_the_map(visit):
    page = visit("own-maps", "Errands")
    key = "R is “run right”. P is “pick up”. U is “push”. B is “put back”."
    assert page.text(".sweeps .maps .note").startswith(key)
    assert "PU" in page.texts(".sweeps figure:last-child .letter")


def test_a_race_that_leaves_sarsa_going_round_says_why(visit):
    page = visit("cliff", seed=17)
    assert page.text(".route-key") == "Where its favourite moves lead from the start"
    assert "SARSA's path does not reach an end" in page.run(".race")


def test_the_learners_map_fills_and_the_race_is_run_on_the_cliff(visit):
    page = visit("maps", "CliffWalking")
    assert not page.texts(".train figure:first-child .value")
    assert "is -13. Best play gets -13." in minus(page.run(".train"))
    for figure in "first", "last":
        assert minus(page.texts(f".train figure:{figure}-child .value")[-1]) == "-13"
    assert re.search(r"Q-learning -\d\d[.\d]* -13 SARSA -\d", minus(page.run(".race")))
    assert len(page.texts(".race .route")) == 2
    assert page.faults_of_access() == []


def test_a_teachers_game_keeps_its_text_its_beliefs_its_ending_and_its_time_limit(visit):
    page = visit("tiger")
    assert page.text(".rules") == f"{ODD_TEXT} A game lasts at most 4 steps."
    assert page.text(".situation") == f"You hear nothing. {ODD_TEXT}"
    page.press("Ask why")
    page.press("listen <b>")
    heard = re.search(r"hear (\w+)", page.text(".situation"))[1]
    assert f" {heard} 85.0%" in page.text(".why")
    for _ in range(3):
        page.press("listen <b>")
    assert minus(page.text(".play .status")).endswith("You score -4.")
    page.press("Play again")
    page.press("open left")
    assert page.text(".situation") == f"You hear the door. {ODD_TEXT}"
    assert not page.texts("img")


def test_a_game_without_an_end_has_a_way_out_and_gives_no_false_figure(visit):
    page = visit("trap")
    assert page.texts(".actions button:not([hidden])") == ["pay", "enter", "idle"]
    page.press("Ask why")
    assert list(map(minus, page.texts(".why b"))) == ["-1", "-∞", "0"]
    page.press("enter")
    page.press("Start over")
    assert page.text(".situation") == "state outside"
    assert "had not ended after 100,000 steps" in page.run(".simulate")
    assert not page.texts(".simulated-value")
    assert "within 2,000 steps" in page.text(".train .status")


@pytest.fixture(scope="module")
def card(lessons):
    (lessons / "mine.py").write_text("def train(make_env, steps, seed): return lambda obs: 0")
    named = {"虎 é": f"{lessons / 'mine.py'}:train"}
    return knowwhen.scorecard(named, seeds=1, tasks=["switch", "long-shot"], out=lessons, jobs=1)


def test_the_scorecards_chart_can_be_read_on_a_phone(visit, card):
    page = visit("report")
    assert page.texts(".name span") == ["虎 é"] * len(card.tasks)
    assert page.box(".name")[3] - page.box(".name")[1] >= 16
    assert "a failed run counts as 0" in page.text("main")
    assert page.faults_of_access() == []


def test_every_cell_of_a_report_has_its_heading_on_a_phone(visit, lessons):
    finding = Finding("truncation", "The evidence.", "The advice.")
    report = Diagnosis("mine", 0, "fault", [finding], {"masks": "None."}, [], [], [], ["credit"])
    (lessons / "diagnosis.html").write_text(report.page(), encoding="utf-8")
    page = visit("diagnosis")
    headings = page.js(
        """return [...document.querySelectorAll("td")].map((cell) => {
          const above = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
          const hasOwn = getComputedStyle(cell, "::before").content !== "none";
          const own = hasOwn ? cell.dataset.heading : "";
          return above.offsetHeight ? above.textContent + own : own;
        })"""
    )
    expected = ["Fault", "Evidence", "What to look for", "Covered, with no fault found"]
    assert headings == [*expected, "Not checked", "Why"]
    assert page.faults_of_access() == []
