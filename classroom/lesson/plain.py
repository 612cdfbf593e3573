"""The chapters of games that have no picture. They show text, and a button for each action."""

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
from ...core.game import Game
from ...core.tabled_game import TabledGame
from .chapter import Chapter, EstimateRow
from .game_table import pooled

_MOST_BELIEFS, _MOST_ESTIMATE_ROWS = 8, 12
_GAMES_PER_MOVE, _FEWEST_GAMES, _MOST_GAMES = 500, 2_000, 50_000


def _readable(state_name: str) -> str:
    return state_name.replace("=", " ")  # As in "prize=1".


class PlainChapter(Chapter[Game]):
    """The chapter of any game that can be solved. Its words come from the game's model."""

    board = "web/plain"
    question = "What is the best way to play?"
    learner_hint = (
        "It sees only the present situation and has no memory, so it may stay short of best play."
    )

    @property
    def title(self) -> str:
        return self.game.title

    def choices(self, state: int) -> list[str | None]:
        return [self.model.describe_action(state, action)[1] for action in range(self.game.actions)]

    def view(self, state: int) -> dict[str, Any]:
        beliefs = self.model.beliefs(state)
        shown = sorted(beliefs, key=lambda name: -beliefs[name])[:_MOST_BELIEFS]
        return {
            "text": self.model.describe(state),
            "hidden": display_of(self.game).belief_label,
            "chances": [[_readable(name), beliefs[name]] for name in beliefs if name in shown],
            "unlisted": len(beliefs) - len(shown),
        }

    @cached_property
    def _states_with_rows(self) -> set[int]:
        """An evenly spaced sample of the states, no two of which have the same observation."""
        distinct = np.sort(np.unique(as_keys(self.observations), return_index=True)[1])
        sample = np.linspace(0, len(distinct) - 1, _MOST_ESTIMATE_ROWS).round().astype(int)
        return set(distinct[sample].tolist())

    def estimate_row(self, state: int) -> EstimateRow | None:
        if state not in self._states_with_rows:
            return None
        return EstimateRow(self.model.describe(state), self.choices(state), state)

    @property
    def strategies(self) -> Mapping[str, str]:
        """The game's own strategies are labelled with their descriptions in `knowwhen list`."""
        hand_coded, labels = strategies_of(self.game), {}
        for name in hand_coded.lineup(self.game):
            stem, colon, number = name.partition(":")
            for pattern, recipe in hand_coded.recipes.items():  # Such as "skip:K".
                if pattern.partition(":")[:2] == (stem, colon):
                    text = recipe.meaning.replace(pattern[-1], number) if colon else recipe.meaning
                    text = re.sub(r"\b(1 \w+)s\b", r"\1", text)  # "1 cards" becomes "1 card".
                    labels[name] = text[0].upper() + text[1:]
        return {"optimal": "Best play"} | labels | {"random": "Choose at random"}

    @property
    def training_games(self) -> int:
        games = _GAMES_PER_MOVE * self.model.graph.allowed.size
        return round(min(max(games, _FEWEST_GAMES), _MOST_GAMES), -3)


class TableChapter(PlainChapter):
    """The chapter of a game with a transition table, which names its actions and final states."""

    game: TabledGame

    @property
    def caveat(self) -> str:
        deals_hidden_state = self.dealer != Chapter.dealer
        if deals_hidden_state or not isinstance(self.model, BeliefModel):
            return ""
        return (
            "Its hidden states are too many for the page, which draws each outcome by its chance "
            "instead. So a seed does not give everyone the same games, and an ending has no words."
        )

    def choices(self, state: int) -> list[str | None]:
        names = enumerate(self.game.action_names)
        return [name if name.strip() else f"action {action}" for action, name in names]

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        if isinstance(self.model, BeliefModel):  # Then `state` is not a state of the table.
            return {}
        first_branch = self.game.table.graph.first_branch[state * self.game.actions + action]
        return self._table_outcome(state, first_branch + branch)

    def _table_outcome(self, state: int, branch: int) -> dict[str, Any]:
        """Describes a branch of the table, if it ends the game with a new observation."""
        table = self.game.table
        shown = int(table.shown[branch])
        if table.graph.leads_to[branch] != END or shown == table.observation_of[state]:
            return {}
        return {"text": self.game.describe_observation(shown)}


class HiddenStateChapter(TableChapter):
    """The chapter of a partly observed game. Its dealer plays the table of the hidden states."""

    dealer = "web/plain"

    @property
    def setup(self) -> dict[str, Any]:
        """The `HiddenTable` of `web/plain.js`."""
        table, graph, moves = self.game.table, self.game.table.graph, []
        branches = list(
            zip(graph.chance.tolist(), graph.leads_to.tolist(), graph.reward.tolist(), strict=True)
        )
        for move, span in enumerate(pairwise(graph.first_branch.tolist())):
            state = move // self.game.actions
            moves.append([[*branches[i], self._table_outcome(state, i)] for i in range(*span)])
        return {
            "start": graph.start.tolist(),
            "moves": pooled(moves),
            "hiddenObservations": table.observation_of.tolist(),
            "beliefObservations": self.game.numbers_of(self.observations).tolist(),
        }

    def _table_outcome(self, state: int, branch: int) -> dict[str, Any]:
        """Reveals the hidden state at an ending that has no observation of its own."""
        outcome, hidden = super()._table_outcome(state, branch), self._hidden_parts.get(state)
        if hidden and not outcome and self.game.table.graph.leads_to[branch] == END:
            return {"text": f"What was hidden: {_readable(hidden)}."}
        return outcome

    @cached_property
    def _hidden_parts(self) -> dict[int, str]:
        """For each hidden state, the words that tell it from others with the same observation."""
        states_by_observation = defaultdict(list)
        for state, observation in enumerate(self.game.table.observation_of.tolist()):
            states_by_observation[observation].append(state)
        return {
            state: words
            for states in states_by_observation.values()
            if len(states) > 1
            for state, words in zip(states, self.game.describe_states(states), strict=True)
        }
