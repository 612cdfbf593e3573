"""The chapter of a game that has no board: words, and a button for each action."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.catalogue import strategies_of
from ...core.arrays import as_keys
from ...core.display.display import display_of
from ...core.exact.model import END
from ...core.game import Game
from ...core.tabled_game import TabledGame
from .chapter import Chapter, Topic

_MOST_CHANCES, _MOST_TOPICS = 8, 12
_GAMES_PER_MOVE, _FEWEST_GAMES, _MOST_GAMES = 500, 2_000, 50_000


class PlainChapter(Chapter[Game]):
    board = "web/plain"
    question = "What is the best way to play?"
    learner_hint = (
        "It sees only the present situation and has no memory, so it may stay short of best play."
    )

    @property
    def title(self) -> str:
        return str(self.game)

    def choices(self, state: int) -> list[str | None]:
        if isinstance(self.game, TabledGame):
            names = enumerate(self.game.action_names)
            return [name if name.strip() else f"action {action}" for action, name in names]
        return [self.model.describe_action(state, one)[1] for one in range(self.game.actions)]

    def view(self, state: int) -> dict[str, Any]:
        beliefs = self.model.beliefs(state)
        likeliest = sorted(beliefs, key=lambda name: -beliefs[name])[:_MOST_CHANCES]
        return {
            "text": self.model.describe(state),
            "hidden": display_of(self.game).belief_label,
            "chances": [[name, chance] for name, chance in beliefs.items() if name in likeliest],
            "unlisted": len(beliefs) - len(likeliest),
        }

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        """Words for the last observation, where the game shows a new one as it ends."""
        game = self.game
        if isinstance(game, TabledGame) and not game.table.hides_state:
            table = game.table
            at = table.graph.first_branch[state * game.actions + action] + branch
            if table.graph.leads_to[at] == END and table.shown[at] != table.observation_of[state]:
                return {"text": game.describe_observation(int(table.shown[at]))}
        return {}

    @cached_property
    def _states_with_topics(self) -> set[int]:
        first_met = np.sort(np.unique(as_keys(self.observations), return_index=True)[1])
        spread = np.linspace(0, len(first_met) - 1, _MOST_TOPICS).round().astype(int)
        return set(first_met[spread].tolist())

    def topic(self, state: int) -> Topic | None:
        if state not in self._states_with_topics:
            return None
        return Topic(self.model.describe(state), self.choices(state))

    @property
    def strategies(self) -> Mapping[str, str]:
        lineup = strategies_of(self.game).lineup(self.game)
        own = {name: name for name in lineup}
        return {"optimal": "Best play"} | own | {"random": "Choose at random"}

    @property
    def training_games(self) -> int:
        games = _GAMES_PER_MOVE * self.model.graph.allowed.size
        return round(min(max(games, _FEWEST_GAMES), _MOST_GAMES), -3)
