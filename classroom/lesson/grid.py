"""The chapter of a game whose states are cells. `web/grid.js` draws its map."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.display.grid import Grid, GridCell, is_direction
from ...core.exact.model import END, NotExactError, move_of_branches
from ...core.exact.solver import solve
from ...core.game import Game
from ...core.objective import Objective
from ...core.tabled_game import TabledGame
from .landings import GridMove, infer_landings
from .plain import TableChapter

_GAMES_PER_STATE, _FEWEST_GAMES = 10, 500  # Training games, in a deterministic game.


class GridChapter(TableChapter):
    board = "web/grid"
    question = "Which way should you go?"
    learner_hint = "Watch its values and arrows spread over the map, beside the exact ones."

    @classmethod
    def suits(cls, game: Game) -> bool:
        """Whether the states are pairs of numbers, and the actions move in several directions."""
        if not isinstance(game, TabledGame) or game.table.hides_state or not game.grid:
            return False
        arrows = {arrow for arrow in game.grid.arrows if arrow}
        can_go_back = any((-row, -column) in arrows for row, column in arrows)
        return can_go_back or (len(arrows) > 1 and any(map(is_direction, game.action_names)))

    @property
    def caveat(self) -> str:
        if None not in self._landings.values():
            return ""
        return (
            "The map cannot tell where some of the last moves land, so it marks the cells that "
            "they start from. To have it drawn, end the game with that cell as the state."
        )

    @cached_property
    def _grid(self) -> Grid:
        assert self.game.grid
        return self.game.grid

    def _place(self, observation: int) -> list[int]:
        """Returns an observation's row, column and layer."""
        layer = 0 if self._grid.layers is None else int(self._grid.layers[observation])
        return [*self._grid.cells[observation].tolist(), layer]

    @cached_property
    def _places(self) -> list[list[int]]:
        return [self._place(observation) for observation in self.game.table.observation_of]

    @cached_property
    def _vacant(self) -> set[GridCell]:
        """The cells in which the player never acts, such as walls and goals."""
        shape = len(self._grid.row_labels), len(self._grid.column_labels)
        return set(np.ndindex(shape)) - {(row, column) for row, column, _ in self._places}

    def _describe(self, observation: int) -> str:
        """Returns the game's own description if it has one, and otherwise the row and column."""
        text = self.game.describe_observation(observation)
        return self._grid.words(observation) if text.startswith("state ") else text

    def view(self, state: int) -> dict[str, Any]:
        return {"text": self._describe(int(self.game.table.observation_of[state]))}

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        graph = self.model.graph
        branch += graph.first_branch[state * self.game.actions + action]
        if graph.leads_to[branch] != END:
            return {"falls": True} if graph.reward[branch] == self._cliff_reward else {}
        if branch not in self._landings:
            final_observation = int(self.game.table.shown[branch])
            return {
                "place": self._place(final_observation),
                "text": self._describe(final_observation),
            }
        row, column, layer = self._places[state]
        if (cell := self._landings[branch]) is None or cell == (row, column):
            return {"place": self._places[state], "isUnplaced": True}
        return {"place": [*cell, layer], "text": ""}

    @cached_property
    def _cliff_reward(self) -> float | None:
        return self.model.graph.reward.min() if "cliff" in self._grid.marks.values() else None

    @cached_property
    def _moves(self) -> dict[int, GridMove]:
        """The move on the map that each possible branch makes."""
        table, graph, moves = self.game.table, self.model.graph, {}
        states, actions = np.divmod(move_of_branches(graph), self.game.actions)
        for branch in np.flatnonzero(graph.allowed[states, actions] & (graph.chance > 0)).tolist():
            before, after = table.observation_of[states[branch]], table.shown[branch]
            cells = self._grid.cells[[before, after]].tolist()
            origin, to = ((row, column) for row, column in cells)
            has_state = graph.leads_to[branch] != END or after != before
            chance, reward = round(graph.chance.item(branch), 9), graph.reward.item(branch)
            action = actions.item(branch)
            moves[branch] = GridMove(origin, action, chance, reward, to if has_state else None)
        return moves

    @cached_property
    def _landings(self) -> dict[int, GridCell | None]:
        """For each branch that ends the game without a final state, its cell if that is known."""
        cells = infer_landings(list(self._moves.values()), self._grid.arrows, self._vacant)
        return {branch: cells[move] for branch, move in self._moves.items() if move.to is None}

    def estimate_row(self, state: int) -> None:
        """Returns no row, because the learner's estimates are drawn on the map."""

    @property
    def map(self) -> dict[str, Any]:
        grid = self._grid
        exits = [self._moves[branch].origin for branch, cell in self._landings.items() if not cell]
        marks = dict.fromkeys(sorted(self._vacant), "blocked") | dict.fromkeys(exits, "exit")
        marks |= self._terminal_marks() | grid.marks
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
            "values": self._discount_and_values[1].tolist(),
        }

    def _terminal_marks(self) -> dict[GridCell, str]:
        """Labels each terminal cell with its reward if that is fixed and unusual, or with "end"."""
        graph, rewards_by_cell = self.model.graph, dict[GridCell, set[float]]()
        for branch, move in self._moves.items():
            if graph.leads_to[branch] == END and (cell := move.to or self._landings[branch]):
                rewards_by_cell.setdefault(cell, set()).add(move.reward)
        usual_rewards = {0, *graph.reward[graph.leads_to != END].tolist()}
        return {
            cell: f"{max(rewards):+.3g}" if len(rewards) == 1 and rewards - usual_rewards else "end"
            for cell, rewards in rewards_by_cell.items()
            if cell in self._vacant
        }

    @cached_property
    def _discount_and_values(self) -> tuple[float, Floats]:
        """The learner's discount, and each state's optimal value under it with no time limit."""
        graph, discount = self.model.graph, super().learner_discount
        # Where every step costs, ending sooner is worth more without any discount.
        every_step_costs = (graph.reward[graph.leads_to != END] < 0).all()
        if self.gamma is None and every_step_costs:
            with suppress(NotExactError):
                return 1.0, self._optimal_values(1.0)
        try:
            return discount, self._optimal_values(discount)
        except NotExactError as refusal:
            raise ValueError(
                f"the maps' values have no time limit, and with a discount of {discount:g} they "
                f"cannot be drawn: {refusal}. Give a smaller --gamma, or leave it out"
            ) from None

    def _optimal_values(self, gamma: float) -> Floats:
        action_values = solve(self.model, Objective(gamma=gamma)).action_values()
        values = np.where(self.model.graph.allowed, action_values, -np.inf).max(axis=1)
        if not np.isfinite(values).all():
            raise NotExactError("some cells have no finite value")
        return np.asarray(values)

    @property
    def learner_discount(self) -> float:
        return self._discount_and_values[0]

    @property
    def training_games(self) -> int:
        if (self.model.graph.chance < 1).any():
            return super().training_games
        return round(max(_GAMES_PER_STATE * len(self._places), _FEWEST_GAMES), -2)
