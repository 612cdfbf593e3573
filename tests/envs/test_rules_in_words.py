"""The rules in words, of our games and of a user's."""

import re
from dataclasses import dataclass
from fractions import Fraction

import gymnasium as gym
import pytest
from games import TAXI

import knowwhen
from knowwhen.core.problems.games import game_of
from knowwhen.core.registry import REGISTRY
from knowwhen.interop.envs.toy_text import game_of_env

CHANGES = {
    "MontyHall-v0": [
        {"doors": 7},
        {"doors": 7, "prizes": 2},
        {"doors": 7, "reveals": 2},
        {"doors": 7, "rounds": 2},
        {"prize_odds": (0.5, 0.3, 0.2)},
        *({"host": host} for host in ["crawl", "fall", "angel", "devil", "no_offer"]),
    ],
    "HighCard-v0": [
        {"deck_size": 7},
        {"goal": "top", "top": 2},
        {"goal": "value", "deck": "uniform"},
        *({"goal": goal} for goal in ["second", "top", "rank"]),
        *({"deck": deck} for deck in ["uniform", "numbered", "disguised"]),
    ],
    "BarBrawl-v0": [
        {"patrons": 3},
        {"evenings": 7},
        {"attendance": 0.25},
        {"suspects": True},
        {"crowd": "adversary"},
    ],
    "BiasedHost-v0": [{"bias": 0.9}, {"bias": 0.9000001}],
    "HighCardPicks-v0": [{"deck_size": 7}, {"picks": 3}],
    "HighCardUnknown-v0": [{"deck_size": 7}],
    "HighCardRefusal-v0": [{"deck_size": 7}, {"acceptance": 0.25}],
    "HouseSelling-v0": [{"highest": 7}, {"cost": 0.25}],
}


@pytest.mark.parametrize("name", CHANGES)
def test_every_option_changes_the_words_and_none_shows_as_code(name):
    games = [gym.make(name, **options).unwrapped.game for options in [{}, *CHANGES[name]]]
    assert name in REGISTRY
    assert {option for change in CHANGES[name] for option in change} == set(games[0].options)
    texts = {game.rules_in_words for game in games}
    assert len(texts) == len(games)
    assert all("score" in text and not re.search("[`_={}]", text) for text in texts)


class Coin(knowwhen.Problem):
    actions = 1

    def start(self):
        yield 1.0, 0

    def step(self, state, action):
        yield 1.0, None, 1, True


def test_the_default_is_the_docstring_and_the_options_and_can_be_built_on():
    @dataclass(frozen=True)
    class Bet(Coin):
        """Win `stake`."""

        stake: int = 2

    class Longer(Bet):
        def rules(self):
            return f"Go. {super().rules()}"

    assert Bet(3).rules() == game_of(Bet(3)).rules_in_words == "Win stake.\n\nSettings: stake=3"
    assert game_of(Longer()).rules_in_words == "Go. Settings: stake=2"


def test_a_problem_may_use_the_name_for_something_else():
    @dataclass(frozen=True)
    class Field(Coin):
        rules: str
        stake: int

    class Table:
        rules = (1, 2)

    class Mixed(Coin, Table):
        """Mixed."""

    class Helper(Coin):
        """Helped."""

        def rules(self, state):
            return "no"

    class Listing(Coin):
        """Listed."""

        def rules(self):
            return {"ace": 11}

    assert (Field("vegas", 2).rules, Mixed().rules, Mixed.rules) == ("vegas", (1, 2), (1, 2))
    problems = Field("vegas", 2), Mixed(), Helper(), Listing()
    words = [game_of(problem).rules_in_words for problem in problems]
    assert words == ["Settings: rules=vegas, stake=2", "Mixed.", "Helped.", "Listed."]


def test_play_tells_the_rules(command):
    assert "with the chance 0.9." in command("play BiasedHost-v0 --set bias=0.9", "q\n").out


@pytest.mark.parametrize(
    ("name", "options", "slips"),
    [
        ("FrozenLake-v1", {}, ("1/3", "1/3")),
        ("FrozenLake-v1", {"is_slippery": False}, None),
        ("CliffWalking-v1", {}, None),
        ("CliffWalking-v1", {"is_slippery": True}, ("1/3", "1/3")),
        (TAXI, {}, None),
        (TAXI, {"is_rainy": True}, ("4/5", "1/10")),
    ],
)
def test_the_rules_of_gymnasiums_grids_have_the_numbers_of_their_tables(name, options, slips):
    env = gym.make(name, **options).unwrapped
    rules = game_of_env(env).rules_in_words
    outcomes = [one for row in env.P.values() for move in row.values() for one in move]
    assert {int(one) for one in re.findall(r"(?<![/\d])-?\d+(?![/\d])", rules)} == {
        reward for _, _, reward, _ in outcomes
    }
    assert tuple(re.findall(r"\d+/\d+", rules)) == (slips or ())
    chances = {str(Fraction(chance).limit_denominator(99)) for chance, *_ in outcomes}
    assert chances - {"1"} == set(slips or ())
