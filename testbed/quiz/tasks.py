"""The quiz's tasks at each level of each skill: which games, with which options."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from random import Random
from typing import Any, NamedTuple

from ...core.problem import Problem
from ...core.text.stories import Story
from ...envs.monty_hall.rules import HELD, OPEN
from ...envs.risky_guess import RiskyGuess
from ...envs.stories import BARS, CARDS, DOORS, SALES

Options = dict[str, Any]
Observation = list[float]


class GameFamily(NamedTuple):
    """What the tasks of similar games share.

    Attributes:
        stories: The disguises that an export uses.
        answer: Names what an action does in any situation, such as "keep". It gives None where
            the situation makes no question, such as at a card that cannot win.
    """

    skill: str
    stories: tuple[Story, ...]
    answer: Callable[[Options, Observation, int], str | None]


class QuizTask(NamedTuple):
    """A kind of question.

    Attributes:
        options: Each is a value, or a range or a list to draw one from. A function draws them all.
        margins: The least and the most by which the best choice may beat the next best.
        answers: The best answers. Every game that is drawn gives each of them equally often.
    """

    name: str
    family: GameFamily
    game: str | type[Problem]
    options: Options | Callable[[Random], Options]
    margins: tuple[float, float]
    answers: tuple[str, ...]

    def draw_options(self, random: Random) -> Options:
        if callable(self.options):
            return self.options(random)
        return {
            name: random.choice(values) if isinstance(values, range | list) else values
            for name, values in self.options.items()
        }


_SWITCHES = "keep", "switch"
_STOPS = "go on", "stop"
_GUESSES = "no fight", "fight", "abstain"


def _door_answer(options: Options, doors: Observation, action: int) -> str | None:
    is_last_choice = len(doors) - doors.count(OPEN) == 2
    return _SWITCHES[doors[action] != HELD] if is_last_choice else None


def _card_answer(options: Options, obs: Observation, action: int) -> str | None:
    goal = options.get("goal", "best")
    if goal == "best":
        return _STOPS[action] if obs[1] else None  # Only the highest card so far can win.
    # The goal "top" makes a question only at a card whose rank so far is within the top.
    return _STOPS[action] if goal == "rank" or round(1 / obs[2]) <= options["top"] else None


def _picks_answer(options: Options, obs: Observation, action: int) -> str | None:
    """Asks only with several picks left, since with one the famous 37% rule would do."""
    _, leads, picks_left, _ = obs
    return _STOPS[action] if leads and picks_left > 1 else None


def _bar_answer(options: Options, obs: Observation, action: int) -> str | None:
    """Asks only if some patrons are in and some are out, since otherwise there is no fight."""
    return _GUESSES[action] if 0 < sum(obs[: options["patrons"]]) < options["patrons"] else None


_DOORS = GameFamily("switch", DOORS, _door_answer)
_CARDS = GameFamily("stop", CARDS, _card_answer)
_PICKS = GameFamily("stop", CARDS, _picks_answer)
_SALE = GameFamily("stop", SALES, lambda options, offer, action: _STOPS[action])
BAR = GameFamily("abstain", BARS, _bar_answer)
_GUESS = GameFamily("abstain", BARS, lambda options, crowd, action: _GUESSES[action])


def _hundredths(least: int, most: int, step: int = 1) -> list[float]:
    return [percent / 100 for percent in range(least, most + 1, step)]


def _doors(
    name: str,
    host: str,
    sizes: Sequence[int],
    margins: tuple[float, float],
    rounds: int = 1,
    answers: tuple[str, ...] = _SWITCHES,
) -> QuizTask:
    """Returns a task of Monty Hall with uneven odds, whose last round leaves two doors shut."""

    def options(random: Random) -> Options:
        doors, percents = random.choice(sizes), [0]
        while min(percents) < 3:
            cuts = sorted(random.sample(range(1, 100), doors - 1))
            percents = [high - low for low, high in pairwise([0, *cuts, 100])]
        uneven = {"prize_odds": tuple(percent / 100 for percent in percents)}
        reveals = (doors - 2) // rounds
        return {"doors": doors, "reveals": reveals, "rounds": rounds, "host": host} | uneven

    return QuizTask(name, _DOORS, "MontyHall-v0", options, margins, answers)


def _cards(name: str, game: str, margins: tuple[float, float], **options: Any) -> QuizTask:
    return QuizTask(name, _CARDS, game, options, margins, _STOPS)


def _sale(name: str, margins: tuple[float, float]) -> QuizTask:
    options = {"highest": range(10, 31), "cost": _hundredths(20, 300, 5)}
    return QuizTask(name, _SALE, "HouseSelling-v0", options, margins, _STOPS)


def _bar(name: str, patrons: int | range, suspects: bool = False) -> QuizTask:
    options: Options = {"patrons": patrons, "evenings": range(5, 13), "suspects": suspects}
    options["attendance"] = _hundredths(30, 70, 5)
    return QuizTask(name, BAR, "BarBrawl-v0", options, (0.05, inf), _GUESSES)


def _guess(name: str, patrons: int, margins: tuple[float, float]) -> QuizTask:
    def options(random: Random) -> Options:
        tenths = _hundredths(10, 90, 10)
        return {
            "fight_chance": random.choice(_hundredths(20, 80, 5)),
            "attendance": tuple(tuple(random.sample(tenths, 2)) for _ in range(patrons)),
            "penalty": random.choice([1.5, 2, 2.5, 3, 4, 5]),
        }

    return QuizTask(name, _GUESS, RiskyGuess, options, margins, _GUESSES)


# Margins in the chance of winning. Below the narrowest, two choices would nearly tie.
_WIDE, _MIDDLING, _NARROW = (0.2, inf), (0.05, 0.35), (0.02, 0.06)
_CARD_GAME = "HighCard-v0"
_NUMBERED_DECK = {"deck": "numbered", "deck_size": range(6, 11), "goal": "top", "top": range(1, 5)}
_BIASES, _ACCEPTANCES = {"bias": _hundredths(0, 100)}, {"acceptance": _hundredths(40, 90)}
_DECKS = {"deck_size": range(10, 61)}
_SEVERAL_PICKS = {"deck_size": range(20, 81), "picks": range(2, 4)}

# By skill and level. The answers of a level are each the best equally often.
TASKS: dict[tuple[str, int], tuple[QuizTask, ...]] = {
    ("switch", 1): (
        _doors("devil-host", "devil", range(3, 7), _WIDE, answers=("keep",)),
        _doors("angel-host", "angel", range(3, 7), _WIDE, answers=("switch",)),
        QuizTask("biased-host", _DOORS, "BiasedHost-v0", _BIASES, _WIDE, ("switch",)),
        _doors("favourite-door", "standard", range(3, 5), _WIDE),
    ),
    ("switch", 2): (
        _doors("uneven-odds", "standard", range(3, 6), _MIDDLING),
        _doors("lazy-host", "crawl", range(3, 6), _MIDDLING),
        _doors("blind-host", "fall", range(3, 6), _MIDDLING),
    ),
    ("switch", 3): (
        _doors("two-rounds", "standard", (4, 6), (0.02, 0.1), rounds=2),
        _doors("three-rounds", "standard", (5,), (0.02, 0.1), rounds=3),
    ),
    ("stop", 1): (
        _cards("highest-card", _CARD_GAME, _WIDE, deck_size=range(10, 301)),
        _cards("numbered-deck", _CARD_GAME, _WIDE, **_NUMBERED_DECK),
        _sale("clear-offer", (4, inf)),
    ),
    ("stop", 2): (
        _cards("close-card", _CARD_GAME, (0.03, 0.2), deck_size=range(10, 201)),
        _cards("unknown-deck", "HighCardUnknown-v0", (0.03, 0.3), deck_size=range(15, 34)),
        _sale("close-offer", (0.3, 4)),
    ),
    ("stop", 3): (
        _cards("top-cards", _CARD_GAME, _NARROW, **_DECKS, goal="top", top=range(2, 6)),
        _cards("mean-rank", _CARD_GAME, (0.05, 0.3), **_DECKS, goal="rank"),
        _cards(
            "refusals", "HighCardRefusal-v0", (0.02, 0.04), deck_size=range(10, 121), **_ACCEPTANCES
        ),
        QuizTask("several-picks", _PICKS, "HighCardPicks-v0", _SEVERAL_PICKS, _NARROW, _STOPS),
    ),
    ("abstain", 1): (_bar("suspects-shown", range(3, 5), suspects=True),),
    ("abstain", 2): (_bar("three-patrons", 3), _guess("clear-guess", 4, _WIDE)),
    ("abstain", 3): (_bar("four-patrons", 4), _guess("close-guess", 5, (0.04, 0.3))),
}
