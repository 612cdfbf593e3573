"""The words for states that have none of their own."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import knowwhen
from knowwhen.core.state_words import distinguishing_words, state_in_words

Weather = Enum("Weather", "DRY WET")


class Cell(NamedTuple):
    row: int
    column: int


@dataclass(frozen=True)
class Trip:
    cell: tuple
    weather: Weather


@pytest.mark.parametrize(
    ("state", "words"),
    [
        (3, "3"),
        ((np.int64(2), "虎", "é"), "2, 虎, é"),
        (Cell(2, 0), "row=2, column=0"),
        (Trip((1, 2), Weather.WET), "cell=1, 2; weather=WET"),
        ((frozenset("ba"), ()), "a, b; none"),
    ],
)
def test_a_state_shows_without_pythons_notation(state, words):
    assert state_in_words(state) == words


def test_hidden_states_are_told_apart_by_what_differs():
    assert distinguishing_words([("left", 1, "a"), ("right", 1, "b")]) == [
        "left and a",
        "right and b",
    ]
    assert distinguishing_words([Cell(1, 2), Cell(1, 3)]) == ["column=2", "column=3"]
    assert distinguishing_words([Cell(1, 2)]) == ["row=1 and column=2"]
    assert distinguishing_words([(1, 2), (1,), "out"]) == ["1 and 2", "1", "out"]


def test_a_table_whose_states_are_cells_has_words_and_a_map():
    table = {
        (0, column): {
            "left": [(1.0, (0, max(column - 1, 0)), -1, False)],
            "right": [(1.0, (0, column + 1), -1, column == 2)],
        }
        for column in range(3)
    }
    corridor = knowwhen.from_table(table, start=(0, 0))
    (mistake,) = knowwhen.explain(lambda state: int(state != 2), corridor, gamma=0.9)
    assert str(mistake) == 'state 2 (0, 2): chooses "left", should choose "right"'
    assert corridor._listed_game.grid.arrows == ((0, -1), (0, 1))


def test_the_bars_suspects_are_named_in_words():
    mistakes = knowwhen.explain("never-sure", gym.make("BarBrawl-v0", patrons=2))
    assert any("leave only instigator 1 with peacemaker 2:" in str(mistake) for mistake in mistakes)
    assert not any("(" in str(mistake) for mistake in mistakes)
