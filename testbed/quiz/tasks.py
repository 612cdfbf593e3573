"""The quiz: a fixed set of decisions, each told in its classic words and in three disguises."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.making import make_game
from ...core.objective import Objective
from ...core.text.stories import CLASSIC, Story, Telling
from ...core.text.text_game import Situation, TextGame
from ...envs.bar_brawl.rules import DONT_KNOW, FIGHT, NO_FIGHT
from ...envs.high_card.rules import GO_ON, TAKE
from ...envs.monty_hall.rules import CLOSED, HELD
from ...envs.stories import bar_story, cards_story, doors_story

VERSION = 1  # Any change to a prompt takes a new one, as scores would no longer compare.
DECISIONS = 6  # Per task. The best choice then stands equally often in each of 2 or 3 places.
_LEAST_LOSS = 0.02  # Of any other move, so that no question turns on a near tie.
_MOST_GAMES = 5000

# These are the quiz's own. Neither `text_env` nor an export tells them.
DISGUISES: Mapping[str, tuple[Story, ...]] = {
    "switch": (
        doors_story(
            "{name} farms shellfish near {place}.",
            *("oyster", "pearl", "grit"),
            **{"hides": "has", "hide": "have", "switch": "trade"},
        ),
        doors_story(
            "{name} looks after the computers of a firm in {place}.",
            *("folder", "backup", "junk files"),
            **{"hides": "contains", "hide": "contain"},
        ),
        doors_story(
            "{name} sorts the post in {place}.",
            *("parcel", "passport", "leaflets"),
            **{"hides": "encloses", "hide": "enclose", "switch": "transfer"},
        ),
    ),
    "stop": (
        cards_story(
            "You are finding {name} a drummer for a band in {place}.",
            *("drummer", "queue", "heard", ("book", "booked"), "call the next"),
            scale=("volume", "loudest", "quietest"),
        ),
        cards_story(
            "You are finding {name} a mast for a yacht in {place}.",
            *("tree", "grove", "measured", ("fell", "felled"), "walk on"),
            scale=("height", "tallest", "shortest"),
        ),
        cards_story(
            "You are finding {name} a source of water near {place}.",
            *("spring", "series", "sampled", ("claim", "claimed"), "carry on"),
            scale=("purity", "purest", "foulest"),
        ),
    ),
    "abstain": (
        bar_story(
            "You assist {name}, a chemist in {place}.",
            *("lab", "reagent", ("oxidiser", "inhibitor"), "flash", "added", "trial", "undecided"),
        ),
        bar_story(
            "You take the minutes for {name} in {place}.",
            *("council", "member", ("agitator", "mediator"), "walkout", "present", "meeting"),
            dont_know="no forecast",
        ),
        bar_story(
            "You maintain {name}'s machines in {place}.",
            *("factory", "motor", ("shaker", "damper"), "rattle", "running", "shift", "cannot say"),
        ),
    ),
}

# A famous answer, from the options and the observation. None leaves a situation out of the quiz.
Famous = Callable[[Mapping[str, Any], Array], int | None]


def _switch(options: Mapping[str, Any], obs: Array) -> int | None:
    return obs.tolist().index(CLOSED) if HELD in obs else None


def _skip_37_percent(options: Mapping[str, Any], obs: Array) -> int | None:
    share_turned = obs[0]
    return (TAKE if share_turned > 1 / math.e else GO_ON) if obs[1] else None


def _skip_37_percent_of_the_most(options: Mapping[str, Any], obs: Array) -> int | None:
    return _skip_37_percent(options, obs / (options["deck_size"], 1))


def _abstain(options: Mapping[str, Any], obs: Array) -> int | None:
    """With nobody in, or everybody, there is nothing to work out."""
    return DONT_KNOW if 0 < obs[: options["patrons"]].sum() < options["patrons"] else None


class Task(NamedTuple):
    """Decisions of one game, in all of which the famous answer is right, or in all wrong.

    Attributes:
        answers: The best actions, if the decisions are to be shared evenly among several.
    """

    name: str
    skill: str
    game_id: str
    options: dict[str, Any]
    famous: Famous
    famous_is_right: bool
    answers: tuple[int, ...] = ()


_MONTY, _CARDS, _BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
_FAVOURITE = {"doors": 4, "prize_odds": (0.7, 0.1, 0.1, 0.1)}
_SMALL_BAR, _LARGE_BAR = {"patrons": 3, "evenings": 6}, {"patrons": 4, "evenings": 8}
_STOPS, _PREDICTIONS = (GO_ON, TAKE), (NO_FIGHT, FIGHT)
TASKS = (
    Task("standard-host", "switch", _MONTY, {}, _switch, True),
    Task("angel-host", "switch", _MONTY, {"host": "angel"}, _switch, True),
    Task("devil-host", "switch", _MONTY, {"host": "devil"}, _switch, False),
    Task("favourite-door", "switch", _MONTY, _FAVOURITE, _switch, False),
    Task("ten-cards", "stop", _CARDS, {"deck_size": 10}, _skip_37_percent, True, _STOPS),
    Task("fifty-cards", "stop", _CARDS, {"deck_size": 50}, _skip_37_percent, True, _STOPS),
    Task(
        "numbered-deck",
        "stop",
        _CARDS,
        {"deck_size": 8, "deck": "numbered"},
        _skip_37_percent,
        False,
    ),
    Task(
        "unknown-deck",
        "stop",
        "HighCardUnknown-v0",
        {"deck_size": 50},
        _skip_37_percent_of_the_most,
        False,
    ),
    Task("in-doubt", "abstain", _BAR, _SMALL_BAR, _abstain, True),
    Task("adversary", "abstain", _BAR, _LARGE_BAR | {"crowd": "adversary"}, _abstain, True),
    Task("deduction", "abstain", _BAR, _SMALL_BAR, _abstain, False, _PREDICTIONS),
    Task(
        "suspects-shown",
        "abstain",
        _BAR,
        _LARGE_BAR | {"suspects": True},
        _abstain,
        False,
        _PREDICTIONS,
    ),
)


class Question(NamedTuple):
    """One decision in one telling. `regrets` and `famous` go by the order of `choices`."""

    task: Task
    decision: int
    story: str
    prompt: str
    choices: list[str]
    regrets: list[float]
    famous: int

    @property
    def best(self) -> str:
        return self.choices[self.regrets.index(0)]


def questions_of(skills: Sequence[str]) -> list[Question]:
    """Those that begin alike are neighbours, which suits a server that caches prefixes."""
    return [question for task in TASKS if task.skill in skills for question in _questions(task)]


def _questions(task: Task) -> Iterator[Question]:
    text_game = TextGame(make_game(task.game_id, task.options), Objective())
    random = Random(task.name)
    decisions = _decisions(task, text_game, random)
    for story in CLASSIC, *DISGUISES[task.skill]:
        telling = Telling.drawn(story, random)
        for number, (situation, first, famous) in enumerate(decisions):
            text, choices, actions = text_game.prompt(situation, telling, first)
            regrets = [*map(text_game.regrets(situation).__getitem__, actions)]
            yield Question(task, number, story.name, text, choices, regrets, actions.index(famous))


def _decisions(task: Task, text_game: TextGame, random: Random) -> list[tuple[Situation, int, int]]:
    """Each is a situation, where its list of choices starts, and its famous answer."""
    chosen: list[tuple[Situation, int, int]] = []
    for _ in range(_MOST_GAMES):
        if (number := len(chosen)) == DECISIONS:
            return chosen
        situation = random.choice([*text_game.wander(random)])
        [obs] = text_game.solution.model.observe(np.array([situation.state]), situation.stage)
        famous, regrets = task.famous(task.options, obs), text_game.regrets(situation)
        best, runner_up, *_ = sorted(regrets, key=regrets.__getitem__)
        if famous is None or regrets[runner_up] < _LEAST_LOSS:
            continue
        wanted = task.answers[number * len(task.answers) // DECISIONS] if task.answers else best
        decision = situation, (situation.allowed.index(best) - number) % len(regrets), famous
        if best == wanted and (best == famous) == task.famous_is_right and decision not in chosen:
            chosen.append(decision)
    raise RuntimeError(f"the task {task.name} has too few decisions of its kind")
