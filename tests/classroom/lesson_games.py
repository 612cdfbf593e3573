"""The source of a teacher's games whose states are cells."""

MAPS = """
from dataclasses import dataclass
import knowwhen

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]

class Maze(knowwhen.Problem):
    actions = ("up", "right", "down", "left")

    def start(self):
        yield 1.0, (0, 0)

    def step(self, cell, action):
        for chance, turn in (0.8, 0), (0.1, 1), (0.1, 3):
            east, north = [(0, 1), (1, 0), (0, -1), (-1, 0)][(action + turn) % 4]
            x, y = cell[0] + east, cell[1] + north
            if (x, y) in [(3, 2), (3, 1)]:
                yield (chance, None, 1, True) if y == 2 else (chance, (x, y), -1, True)
            else:
                is_open = 0 <= x < 4 and 0 <= y < 3 and (x, y) != (1, 1)
                yield chance, (x, y) if is_open else cell, -0.04, False

@dataclass(frozen=True)
class Windy(knowwhen.Problem):
    goal_row: int = 3
    goal_column: int = 7
    gusts: bool = False
    actions = ("up", "right", "down", "left")

    def start(self):
        yield 1.0, (3, 0)

    def step(self, cell, action):
        (down, right), wind = STEPS[action], [0, 0, 0, 1, 1, 1, 2, 2, 1, 0][cell[1]]
        winds = [wind - 1, wind, wind + 1] if self.gusts and wind else [wind]
        for wind in winds:
            after = min(max(cell[0] + down - wind, 0), 6), min(max(cell[1] + right, 0), 9)
            yield 1 / len(winds), after, -1, after == (self.goal_row, self.goal_column)

class WindyToNone(Windy):
    def step(self, cell, action):
        for chance, after, reward, ends in super().step(cell, action):
            yield chance, None if ends else after, reward, ends

@dataclass(frozen=True)
class Ledge(knowwhen.Problem):
    risk: float = 0
    walled: bool = False
    actions = ("up", "right", "down", "left")

    def start(self):
        yield 1.0, (0, 0)

    def step(self, cell, action):
        row, column = cell[0] + STEPS[action][0], cell[1] + STEPS[action][1]
        is_open = 0 <= row < 3 and 0 <= column < 3 and not (self.walled and row == column == 1)
        yield self.risk, None, -5, True
        if (row, column) == (0, 3):
            yield 1 - self.risk, None, 1, True
        else:
            yield 1 - self.risk, (row, column) if is_open else cell, -1, False

class Cliff(knowwhen.Problem):
    actions = ("up", "right", "down", "left")

    def start(self):
        yield 1.0, (3, 0)

    def step(self, cell, action):
        down, right = STEPS[action]
        after = min(max(cell[0] + down, 0), 3), min(max(cell[1] + right, 0), 11)
        if after == (3, 11):
            yield 1.0, None, -1, True
        elif after[0] == 3 and after[1]:
            yield 1.0, (3, 0), -100, False
        else:
            yield 1.0, after, -1, False

class Errands(knowwhen.Problem):
    actions = ("left", "right", "run right", "pick up", "push", "put back")

    def start(self):
        yield 1.0, (0, 0)

    def step(self, cell, action):
        if action < 3:
            yield 1.0, (0, min(max(cell[1] + (1 if action else -1), 0), 3)), -1, False
        else:
            yield 1.0, None, 10 * (cell[1] == 3 and action < 5), True

class Orchard(Ledge):
    max_episode_steps = 5

    def step(self, cell, action):
        for chance, after, _, ends in super().step(cell, action):
            yield chance, after, 1, ends
"""
