"""The chapter of a game whose states are cells. `web/grid.js` draws its map."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.display.grid import Cell, Grid, is_direction
from ...core.exact.model import END, NotExactError, move_of_branches
from ...core.exact.solver import Solution, solve
from ...core.game import Game
from ...core.objective import Objective
from ...core.tabled_game import TabledGame
from .landings import Move, landings
from .plain import PlainChapter

_GAMES_PER_STATE, _FEWEST_GAMES = 10, 500  # Where no move depends on chance.


class GridChapter(PlainChapter):
    game: TabledGame
    board = "web/grid"
    question = "Which way should you go?"
    learner_hint = "Watch its values and arrows spread over the map, beside the exact ones."

    def __init__(self, game: Game, solution: Solution, gamma: float | None) -> None:
        super().__init__(game, solution, gamma)
        if None in self._landings.values():
            self.caveat = (
                "The map cannot tell where some of the last moves land, so it marks the cells that "
                "they start from. To have it drawn, end the game with that cell as the state."
            )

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
        shown = int(self.game.table.shown[at])
        if at not in self._landings:
            return {"place": self._place(shown), "text": self._words(shown)}
        *origin, layer = self._places[state]
        if (cell := self._landings[at]) is None or [*cell] == origin:
            return {"place": self._places[state], "isUnplaced": True}
        return {"place": [*cell, layer], "text": ""}

    @cached_property
    def _cost_of_cliff(self) -> float | None:
        return self.model.graph.reward.min() if "cliff" in self._grid.marks.values() else None

    @cached_property
    def _moves(self) -> dict[int, Move]:
        """Each branch that play may take. An ending that shows nothing new has no state."""
        table, graph, moves = self.game.table, self.model.graph, {}
        states, actions = np.divmod(move_of_branches(graph), self.game.actions)
        for at in np.flatnonzero(graph.allowed[states, actions] & (graph.chance > 0)).tolist():
            before, after = table.observation_of[states[at]], table.shown[at]
            origin, to = map(tuple, self._grid.cells[[before, after]].tolist())
            has_state = graph.leads_to[at] != END or after != before
            chance, reward = round(graph.chance.item(at), 9), graph.reward.item(at)
            moves[at] = Move(origin, actions.item(at), chance, reward, to if has_state else None)
        return moves

    @cached_property
    def _landings(self) -> dict[int, Cell | None]:
        """For each branch that ends the game with no state, where it lands, if that is known."""
        cells = landings([*self._moves.values()], self._grid.arrows, self._vacant)
        return {at: cells[move] for at, move in self._moves.items() if move.to is None}

    def topic(self, state: int) -> None:
        """The map shows what the learner has learned."""

    @property
    def map(self) -> dict[str, Any]:
        grid = self._grid
        unplaced = [self._moves[at].origin for at, cell in self._landings.items() if cell is None]
        marks = dict.fromkeys(sorted(self._vacant), "blocked") | dict.fromkeys(unplaced, "exit")
        marks |= self._endings() | grid.marks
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
        for at, move in self._moves.items():
            if graph.leads_to[at] == END and (cell := move.to or self._landings[at]):
                rewards.setdefault(cell, set()).add(move.reward)
        usual = {0, *graph.reward[graph.leads_to != END].tolist()}
        return {
            cell: f"{max(paid):+.3g}" if len(paid) == 1 and paid - usual else "end"
            for cell, paid in rewards.items()
            if cell in self._vacant
        }

    @cached_property
    def _solved(self) -> tuple[float, Floats]:
        """The learner's discount, and the textbook's values under it, with no time limit."""
        graph, discount = self.model.graph, super().learner_discount
        # Where every step costs, ending sooner is worth more without any discount.
        every_step_costs = (graph.reward[graph.leads_to != END] < 0).all()
        if self.gamma is None and every_step_costs:
            with suppress(NotExactError):
                return 1.0, self._values(1.0)
        try:
            return discount, self._values(discount)
        except NotExactError as refusal:
            raise ValueError(
                f"the maps' values have no time limit, and with a discount of {discount:g} they "
                f"cannot be drawn: {refusal}. Give a smaller --gamma, or leave it out"
            ) from None

    def _values(self, gamma: float) -> Floats:
        action_values = solve(self.model, Objective(gamma=gamma)).action_values()
        values = np.where(self.model.graph.allowed, action_values, -np.inf).max(axis=1)
        if not np.isfinite(values).all():
            raise NotExactError("some cells have no finite value")
        return np.asarray(values)

    @property
    def learner_discount(self) -> float:
        return self._solved[0]

    @property
    def training_games(self) -> int:
        if (self.model.graph.chance < 1).any():
            return super().training_games
        return round(max(_GAMES_PER_STATE * len(self._places), _FEWEST_GAMES), -2)
