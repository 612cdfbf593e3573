"""The chapter of a game that has no board: words, and a button for each action."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...agents.catalogue import strategies_of
from ...core.arrays import as_keys
from ...core.display.display import display_of
from ...core.exact.beliefs import BeliefModel
from ...core.exact.model import END
from ...core.exact.solver import Solution
from ...core.game import Game
from ...core.tabled_game import TabledGame
from .chapter import Chapter, Topic
from .game_table import pooled
from .size import MOST_HIDDEN_BRANCHES

_MOST_CHANCES, _MOST_TOPICS = 8, 12
_GAMES_PER_MOVE, _FEWEST_GAMES, _MOST_GAMES = 500, 2_000, 50_000


def _spoken(state: str) -> str:
    return state.replace("=", " ")  # As in "prize=1".


class PlainChapter(Chapter[Game]):
    board = "web/plain"
    question = "What is the best way to play?"
    learner_hint = (
        "It sees only the present situation and has no memory, so it may stay short of best play."
    )

    def __init__(self, game: Game, solution: Solution, gamma: float | None) -> None:
        super().__init__(game, solution, gamma)
        if not (isinstance(game, TabledGame) and isinstance(self.model, BeliefModel)):
            return
        if len(game.table.graph.chance) <= MOST_HIDDEN_BRANCHES:
            self.dealer = "web/plain"
        else:
            self.caveat = (
                "Its hidden states are too many for the page, which draws each outcome by its "
                "chance instead. So a seed does not give everyone the same games, and an ending "
                "has no words."
            )

    @property
    def setup(self) -> dict[str, Any]:
        """The game's own table, whose states the player does not see."""
        if not (self.dealer == "web/plain" and isinstance(self.game, TabledGame)):
            return {}
        table, graph = self.game.table, self.game.table.graph
        columns = [column.tolist() for column in (graph.chance, graph.leads_to, graph.reward)]
        moves = (
            [
                [*(column[at] for column in columns), self._ending(move // self.game.actions, at)]
                for at in range(*span)
            ]
            for move, span in enumerate(pairwise(graph.first_branch.tolist()))
        )
        return {
            "start": graph.start.tolist(),
            "moves": pooled(moves),
            "seenInHidden": table.observation_of.tolist(),
            "seenInState": self.game.numbers_of(self.observations).tolist(),
        }

    @property
    def title(self) -> str:
        return self.game.title

    def choices(self, state: int) -> list[str | None]:
        if isinstance(self.game, TabledGame):
            names = enumerate(self.game.action_names)
            return [name if name.strip() else f"action {action}" for action, name in names]
        actions = range(self.game.actions)
        return [self.model.describe_action(state, action)[1] for action in actions]

    def view(self, state: int) -> dict[str, Any]:
        beliefs = self.model.beliefs(state)
        likeliest = sorted(beliefs, key=lambda name: -beliefs[name])[:_MOST_CHANCES]
        return {
            "text": self.model.describe(state),
            "hidden": display_of(self.game).belief_label,
            "chances": [[_spoken(name), beliefs[name]] for name in beliefs if name in likeliest],
            "unlisted": len(beliefs) - len(likeliest),
        }

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        if not isinstance(self.game, TabledGame) or isinstance(self.model, BeliefModel):
            return {}
        first = self.game.table.graph.first_branch[state * self.game.actions + action]
        return self._ending(state, first + branch)

    def _ending(self, state: int, branch: int) -> dict[str, Any]:
        """Words for a branch of the game's own table, if it ends and has something to reveal."""
        assert isinstance(self.game, TabledGame)
        table = self.game.table
        if table.graph.leads_to[branch] != END:
            return {}
        if table.shown[branch] != table.observation_of[state]:
            return {"text": self.game.describe_observation(int(table.shown[branch]))}
        hidden = self._hidden_parts.get(state) if self.dealer == "web/plain" else None
        return {"text": f"What was hidden: {_spoken(hidden)}."} if hidden else {}

    @cached_property
    def _hidden_parts(self) -> dict[int, str]:
        """For each state of the game's own table, what tells it from those that look the same."""
        assert isinstance(self.game, TabledGame)
        alike = defaultdict(list)
        for state, seen in enumerate(self.game.table.observation_of.tolist()):
            alike[seen].append(state)
        return {
            state: words
            for states in alike.values()
            if len(states) > 1
            for state, words in zip(states, self.game.describe_states(states), strict=True)
        }

    @cached_property
    def _states_with_topics(self) -> set[int]:
        first_met = np.sort(np.unique(as_keys(self.observations), return_index=True)[1])
        spread = np.linspace(0, len(first_met) - 1, _MOST_TOPICS).round().astype(int)
        return set(first_met[spread].tolist())

    def topic(self, state: int) -> Topic | None:
        if state not in self._states_with_topics:
            return None
        return Topic(self.model.describe(state), self.choices(state), state)

    @property
    def strategies(self) -> Mapping[str, str]:
        known, own = strategies_of(self.game), {}
        for name in known.lineup(self.game):
            stem, colon, number = name.partition(":")
            for listed, recipe in known.recipes.items():
                if listed.partition(":")[:2] == (stem, colon):
                    words = recipe.meaning.replace(listed[-1], number) if colon else recipe.meaning
                    own[name] = re.sub(r"\b(1 \w+)s\b", r"\1", words[0].upper() + words[1:])
        return {"optimal": "Best play"} | own | {"random": "Choose at random"}

    @property
    def training_games(self) -> int:
        games = _GAMES_PER_MOVE * self.model.graph.allowed.size
        return round(min(max(games, _FEWEST_GAMES), _MOST_GAMES), -3)
