"""Solves one game of a task, and draws situations in it that make good questions."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from random import Random

import numpy as np

from ...core.arrays import Ints
from ...core.exact.model import END, move_of_branches
from ...core.making import own_game
from ...core.objective import Objective
from ...core.problem import Problem
from ...core.text.text_game import Situation, TextGame
from .tasks import BAR, Options, QuizTask

_MOST_STATES_TRIED = 500
_STAGES_ASKED = range(3, 7)  # Moves played, in a game that counts them. More make a long prompt.


@cache
def _solver_of(game: str | type[Problem]) -> Callable[..., TextGame]:
    """Returns a solver that caches its last solutions, for the tasks that have few options."""
    return lru_cache(16)(lambda **options: TextGame(own_game(game, options)[0], Objective()))


class SolvedGame:
    """One game of a task, with a random sample of the states whose margin suits that task.

    A state's margin is the gap between the action values of its best and its second best action.
    """

    def __init__(self, task: QuizTask, options: Options, random: Random) -> None:
        self.text_game = _solver_of(task.game)(**options)
        self.name, self._random = str(self.text_game.game), random
        self._model = model = self.text_game.solution.model
        self._stage = min(random.choice(_STAGES_ASKED), model.stages - 1) if model.stages else 0
        self._patrons = options["patrons"] if task.family is BAR else 0
        states = self._reachable_states()

        observations = model.observe(states, self._stage)
        values = self.text_game.solution.action_values(self._stage)[states]
        values = np.where(self.text_game.game.masks(observations), values, -np.inf)
        # Rounded, so that no machine puts a margin on the other side of a limit.
        margins = np.diff(np.sort(values)[:, -2:]).ravel().round(9)
        fitting = np.flatnonzero((task.margins[0] <= margins) & (margins <= task.margins[1]))
        tried = random.sample(fitting.tolist(), min(len(fitting), _MOST_STATES_TRIED))
        columns = states[tried], observations[tried], values[tried].argmax(axis=1)
        self._best_answers = {
            state: task.family.answer(options, obs, action)
            for state, obs, action in zip(*(column.tolist() for column in columns), strict=True)
        }

    def _reachable_states(self) -> Ints:
        """Returns the states that play can reach at the stage, and records the branches to them."""
        graph, node_of = self._model.graph, self._model.node_of
        self._moves = move_of_branches(graph)
        leads_to = np.where(graph.chance > 0, graph.leads_to, END)
        self._leads_to = [leads_to]  # By stage, and END for a branch that play cannot take then.
        if not self._model.stages:
            return np.flatnonzero(graph.arrival)
        self._leads_to, is_reached = [], graph.start > 0
        leads_from = node_of[self._moves // self.text_game.game.actions]
        for _ in range(self._stage):
            self._leads_to.append(nodes := np.where(is_reached[leads_from], leads_to, END))
            is_reached = np.bincount(nodes[nodes != END], minlength=len(is_reached)) > 0
        return np.flatnonzero(is_reached[node_of])

    def situations(self, answer: str) -> Iterator[Situation]:
        """Yields situations in which this answer is the best, each with a random history."""
        for state, best_answer in self._best_answers.items():
            if best_answer == answer and (situation := self._situation_at(state)):
                yield situation

    def _situation_at(self, last_state: int) -> Situation | None:
        """Samples a history by walking back from a state to the start.

        Returns None if an earlier evening has tonight's crowd, which would give the answer away.
        """
        model, graph, state, stage = self._model, self._model.graph, last_state, self._stage
        history, moves = [model.observe(np.array([state]), stage)[0]], list[tuple[int, float]]()
        crowd = history[0][: self._patrons].tolist() if self._patrons else None
        while self.text_game.tells_past and (stage or not graph.start[model.node_of[state]]):
            stage = max(stage - 1, 0)
            branches_in = np.flatnonzero(self._leads_to[stage] == int(model.node_of[state]))
            branch = branches_in[self._random.randrange(len(branches_in))]
            state, action = divmod(int(self._moves[branch]), self.text_game.game.actions)
            history.insert(0, model.observe(np.array([state]), stage)[0])
            moves.insert(0, (action, float(graph.reward[branch])))
            if crowd and crowd == history[0][: self._patrons].tolist():
                return None
        return self.text_game.recall(history, moves, self._stage, last_state)
