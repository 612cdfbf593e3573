"""The chapter of a game whose states are cells. `web/grid.js` draws its map."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.display.grid import Cell, Grid, is_direction
from ...core.exact.model import END, NotExactError, move_of_branches
from ...core.exact.solver import solve
from ...core.game import Game
from ...core.objective import Objective
from ...core.tabled_game import TabledGame
from .plain import PlainChapter

_GAMES_PER_STATE, _FEWEST_GAMES = 10, 500  # Where no move depends on chance.


class GridChapter(PlainChapter):
    game: TabledGame
    board = "web/grid"
    question = "Which way should you go?"
    learner_hint = "Watch its values and arrows spread over the map, beside the exact ones."

    @classmethod
    def suits(cls, game: Game) -> bool:
        """Any pairs of numbers have a grid, but it is a map only if the actions walk on it."""
        if not isinstance(game, TabledGame) or game.table.hides_state or not game.grid:
            return False
        arrows = {arrow for arrow in game.grid.arrows if arrow}
        can_go_back = any((-row, -column) in arrows for row, column in arrows)
        return can_go_back or (len(arrows) > 1 and any(map(is_direction, game.action_names)))

    @cached_property
    def _grid(self) -> Grid:
        assert self.game.grid
        return self.game.grid

    def _place(self, observation: int) -> list[int]:
        layer = 0 if self._grid.layers is None else int(self._grid.layers[observation])
        return [*self._grid.cells[observation].tolist(), layer]

    @cached_property
    def _places(self) -> list[list[int]]:
        return [*map(self._place, self.game.table.observation_of)]

    @cached_property
    def _vacant(self) -> set[Cell]:
        """The cells in which the player never has a move to make."""
        shape = len(self._grid.row_labels), len(self._grid.column_labels)
        return {*np.ndindex(shape)} - {(row, column) for row, column, _ in self._places}

    def _words(self, observation: int) -> str:
        """The author's own words, if there are any."""
        words = self.game.describe_observation(observation)
        return self._grid.words(observation) if words.startswith("state ") else words

    def view(self, state: int) -> dict[str, Any]:
        return {"text": self._words(int(self.game.table.observation_of[state]))}

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        graph = self.model.graph
        at = graph.first_branch[state * self.game.actions + action] + branch
        if graph.leads_to[at] != END:
            return {"falls": True} if graph.reward[at] == self._cost_of_cliff else {}
        shown, place = int(self.game.table.shown[at]), self._last_place(state, action, at)
        return {"place": place, "text": self._words(shown) if place == self._place(shown) else ""}

    @cached_property
    def _cost_of_cliff(self) -> float | None:
        return self.model.graph.reward.min() if "cliff" in self._grid.marks.values() else None

    def _last_place(self, state: int, action: int, branch: int) -> list[int]:
        """An ending with no state of its own is drawn on the vacant cell that the move aims at."""
        place, arrow = self._place(self.game.table.shown[branch]), self._grid.arrows[action]
        if arrow and place == self._places[state] and self.model.graph.chance[branch] > 0.5:
            aim = place[0] + arrow[0], place[1] + arrow[1]
            return [*aim, place[2]] if aim in self._vacant else place
        return place

    def topic(self, state: int) -> None:
        """The map shows what the learner has learned."""

    @property
    def map(self) -> dict[str, Any]:
        grid = self._grid
        marks = dict.fromkeys(sorted(self._vacant), "blocked") | self._endings() | grid.marks
        return {
            "rows": len(grid.row_labels),
            "columns": len(grid.column_labels),
            "marks": [[*cell, word] for cell, word in marks.items()],
            "walls": grid.walls,
            "arrows": grid.arrows,
            "piece": grid.piece,
            "layerNames": grid.layer_names,
            "layerMarks": grid.layer_marks,
            "places": self._places,
            "values": self._solved[1].tolist(),
        }

    def _endings(self) -> dict[Cell, str]:
        """For each vacant cell that ends the game, its reward, if that is fixed and its own."""
        graph, rewards = self.model.graph, dict[Cell, set[float]]()
        states, actions = np.divmod(move_of_branches(graph), self.game.actions)
        for at in np.flatnonzero((graph.leads_to == END) & graph.allowed[states, actions]).tolist():
            row, column, _ = self._last_place(states[at], actions[at], at)
            rewards.setdefault((row, column), set()).add(graph.reward[at])
        usual = {0, *graph.reward[graph.leads_to != END].tolist()}
        return {
            cell: f"{max(paid):+.3g}" if len(paid) == 1 and paid - usual else "end"
            for cell, paid in rewards.items()
            if cell in self._vacant
        }

    @cached_property
    def _solved(self) -> tuple[float, Floats]:
        """The learner's discount, and the textbook's values under it, with no time limit."""
        graph = self.model.graph
        # Where every step costs, ending sooner is worth more without any discount.
        if self.objective.gamma == 1 and (graph.reward[graph.leads_to != END] < 0).all():
            with suppress(NotExactError):
                if np.isfinite(values := self._values(1.0)).all():
                    return 1.0, values
        discount = super().learner_discount
        return discount, self._values(discount)

    def _values(self, gamma: float) -> Floats:
        action_values = solve(self.model, Objective(gamma=gamma)).action_values()
        return np.asarray(np.where(self.model.graph.allowed, action_values, -np.inf).max(axis=1))

    @property
    def learner_discount(self) -> float:
        return self._solved[0]

    @property
    def training_games(self) -> int:
        if (self.model.graph.chance < 1).any():
            return super().training_games
        return round(max(_GAMES_PER_STATE * len(self._places), _FEWEST_GAMES), -2)
