"""A game in words: what the player knows, the prompt that says so, and each move's regret."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..checks import one_of
from ..exact.model import END, MOST_CELLS, NotExactError
from ..exact.solver import TIE, Solution
from ..game import Game
from ..objective import Objective
from ..optimum import solution_of
from .narrator import narrator_of
from .replies import choice_in, distinct_names
from .stories import CLASSIC, Telling


class Situation(NamedTuple):
    """All that the player knows, in the game's own words.

    Attributes:
        past: A line for each earlier move, in a game where those matter.
        scene: The latest observation.
        allowed: The actions that may be chosen.
        stage: The moves played so far, in a game where their number matters, and else 0.
        state: Where that puts the player in the solver's model, if there is one.
    """

    past: tuple[str, ...]
    scene: str
    allowed: tuple[int, ...]
    stage: int
    state: int | None


class Prompt(NamedTuple):
    text: str
    choices: list[str]  # In the order in which the text lists them.
    actions: tuple[int, ...]  # The action that each choice stands for.

    def action_in(self, reply: str) -> int | None:
        index = choice_in(reply, self.choices)
        return None if index is None else self.actions[index]


class Branch(NamedTuple):
    """One outcome of a move, or one way for a game to start."""

    chance: float
    reward: float
    after: Situation | None  # None if the game is over.


class TextGame:
    """Turns a game's play into situations and prompts, and scores moves if the game is solved.

    Attributes:
        tells_past: Whether prompts recount the earlier moves.
    """

    def __init__(self, game: Game, objective: Objective) -> None:
        self.game, self.objective, self._narrator = game, objective, narrator_of(game)
        self._solution: Solution | None = None
        try:
            self._solution = solution_of(game, objective)
        except NotExactError as refusal:
            self._why_unsolved = refusal
        model = self._solution.model if self._solution else None
        self.tells_past = self._narrator.needs_past(model)
        self._counts_moves = bool(objective.horizon or (model and model.stages))
        self._action_names = distinct_names(self._narrator.action_names)
        if self._solution:
            stages_kept = max(1, MOST_CELLS // self._solution.model.graph.allowed.size)
            self._action_values = lru_cache(stages_kept)(self._solution.action_values)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextGame, (self.game, self.objective)

    @property
    def is_solved(self) -> bool:
        return self._solution is not None

    @property
    def solution(self) -> Solution:
        """The game's solution. Raises `NotExactError` if best play is not known."""
        if self._solution is None:
            raise NotExactError(str(self._why_unsolved))
        return self._solution

    def tellings(self, story: str | None = None) -> list[Telling]:
        """Returns a fixed telling of this story, or of each story with the classic one first."""
        stories = {known.name: known for known in (CLASSIC, *self._narrator.stories)}
        names = stories if story is None else [one_of(f"a story of {self.game.id}", story, stories)]
        return [Telling.drawn(stories[name], Random(name)) for name in names]

    @cached_property
    def _rules(self) -> str:
        (horizon, gamma), paragraphs = self.objective, [self.game.rules_in_words]
        if horizon:
            paragraphs.append(f"The game is cut off after move {horizon:,}, with the score so far.")
        if gamma < 1:
            paragraphs.append(f"A score is multiplied by {gamma:.10g} for each move before it.")
        return "\n\n".join(filter(None, paragraphs))

    def prompt(self, situation: Situation, telling: Telling, first: int) -> Prompt:
        """Returns a situation's prompt. Its choices are the allowed actions, rotated by `first`."""
        retell, actions = telling.retell, situation.allowed[first:] + situation.allowed[:first]
        choices = [retell(self._action_names[action]) for action in actions]
        clock = f"This is move {situation.stage + 1:,}. " if self.objective.horizon else ""
        paragraphs = [
            f"{telling.opening} {retell(self._rules)}".lstrip(),
            "\n".join([*map(retell, situation.past), clock + retell(situation.scene)]),
            "Play for the best expected score. End your reply with one of these choices, in its "
            f"square brackets: {', '.join(f'[{choice}]' for choice in choices)}",
        ]
        return Prompt("\n\n".join(filter(None, paragraphs)), choices, actions)

    def regrets(self, situation: Situation) -> dict[int, float]:
        """Returns V(s) - Q(s, a) under best play for each allowed action. Ties give exactly 0."""
        values = self._action_values(situation.stage)[situation.state].tolist()
        best = max(values[action] for action in situation.allowed)
        rounding = TIE * abs(best) if np.isfinite(best) else 0
        return {
            action: best - values[action] if values[action] < best - rounding else 0.0
            for action in situation.allowed
        }

    def worst_action(self, situation: Situation) -> int:
        regrets = self.regrets(situation)
        return max(regrets, key=regrets.__getitem__)

    # Following a game that is being played.

    def start(self, obs: Any) -> Situation:
        """Returns the situation at the start of an episode."""
        state = None
        if self._solution:
            nodes = np.flatnonzero(self._solution.model.graph.start).tolist()
            state = self._state_that_shows(obs, nodes, 0)
        return self._situation((), obs, 0, state)

    def after(self, before: Situation, action: int, reward: float, obs: Any) -> Situation:
        """Returns the situation after a move that did not end the game."""
        state = None
        if self._solution:
            branches = self._branches_of(before, action)
            nodes = [node for node, _, pays in branches if node != END and pays == reward]
            state = self._state_that_shows(obs, nodes, before.stage + 1)
        return self._next_situation(before, action, reward, obs, state)

    def _state_that_shows(self, obs: Any, nodes: list[int], stage: int) -> int:
        """Returns the state of these chance nodes that has this observation."""
        states = np.concatenate([self._states_of(node) for node in nodes])
        shown = self.solution.model.observe(states, stage).reshape(len(states), -1)
        return int(states[(shown == np.ravel(obs)).all(axis=1)][0])

    # Listing what may happen, in a game that is solved.

    def openings(self) -> list[Branch]:
        """Returns each situation in which the game may start, with its chance."""
        model = self.solution.model
        return [
            Branch(model.graph.start[node] * chance, 0.0, self._situation((), obs, 0, state))
            for node in np.flatnonzero(model.graph.start).tolist()
            for state, chance, obs in self._arrivals(node, 0)
        ]

    def branches(self, before: Situation, action: int) -> list[Branch]:
        """Returns each outcome of a move, with its chance."""
        outcomes, stage = [], before.stage + 1
        for node, chance, reward in self._branches_of(before, action):
            if node == END or stage == self.solution.stages:
                outcomes.append(Branch(chance, reward, None))
                continue
            for state, arrival, obs in self._arrivals(node, stage):
                after = self._next_situation(before, action, reward, obs, state)
                outcomes.append(Branch(chance * arrival, reward, after))
        return outcomes

    def recall(
        self, seen: Sequence[Any], moves: Sequence[tuple[int, float]], stage: int, state: int
    ) -> Situation:
        """Returns the situation after these observations, with a move between each two."""
        past = tuple(
            self._past_line(self._narrator.scene(obs), action, reward, next_obs)
            for (obs, next_obs), (action, reward) in zip(pairwise(seen), moves, strict=True)
        )
        return self._situation(past, seen[-1], stage, state)

    def _arrivals(self, node: int, stage: int) -> list[tuple[int, float, Any]]:
        """Returns a chance node's states, each with its chance and its observation."""
        model, states = self.solution.model, self._states_of(node)
        chances = model.graph.arrival[states].tolist()
        return [*zip(states.tolist(), chances, model.observe(states, stage), strict=True)]

    # Helpers of both.

    def _states_of(self, node: int) -> Ints:
        graph = self.solution.model.graph
        first, last = graph.first_state[node : node + 2]
        return np.asarray(first + np.flatnonzero(graph.arrival[first:last]))

    def _branches_of(self, situation: Situation, action: int) -> list[tuple[int, float, float]]:
        """Returns (next node, chance, reward) for each branch of a move that can happen."""
        assert situation.state is not None
        graph, move = self.solution.model.graph, situation.state * self.game.actions + action
        rows = slice(*graph.first_branch[move : move + 2].tolist())
        columns = (array[rows].tolist() for array in (graph.leads_to, graph.chance, graph.reward))
        return [branch for branch in zip(*columns, strict=True) if branch[1] > 0]

    def _next_situation(
        self, before: Situation, action: int, reward: float, obs: Any, state: int | None
    ) -> Situation:
        past = before.past
        if self.tells_past:
            past += (self._past_line(before.scene, action, reward, obs),)
        return self._situation(past, obs, before.stage + self._counts_moves, state)

    def _past_line(self, scene: str, action: int, reward: float, next_obs: Any) -> str:
        return f"{scene} {self._narrator.outcome(action, reward, next_obs)}"

    def _situation(
        self, past: tuple[str, ...], obs: Any, stage: int, state: int | None
    ) -> Situation:
        allowed = np.flatnonzero(self.game.masks(np.asarray(obs)[None])[0])
        return Situation(past, self._narrator.scene(obs), tuple(allowed.tolist()), stage, state)
