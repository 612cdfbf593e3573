"""Q-learning and Monte Carlo control, compiled. They see observations, masks and rewards only."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.checks import known_names, number
from ...core.engine.jit import compiled, kernel
from ...core.engine.rules import Rules
from ...core.engine.streams import STREAM, substream, uniform
from ...core.game import Game
from ...core.seeds import spawn_seeds, stream_key
from ..compiled_agent import any_allowed
from .q_table import QTable, TableAgent, make_table

_STEPS_PER_CALL = 500_000  # Between calls, Python sees Ctrl-C and the progress bar moves.


class Settings(NamedTuple):
    gamma: float = 1.0
    epsilon: float = 0.0  # The chance of a random action.
    bonus: float = 0.0  # Explore by adding bonus * (state's visits) ** 0.25 / sqrt(action's).
    recency: float = 1.0  # An action's n-th update has the step size (recency + 1) / (recency + n).
    learning_rate: float = 0.0  # The step size never falls below this.
    trace: float = 0.0  # Q-learning's lambda: how far returns replace the table's own estimates.


@compiled
def _explore(
    rules: Rules, table: QTable, settings: Settings, obs: Array, row: int, rng: Ints
) -> int:
    if settings.epsilon > 0 and uniform(rng) < settings.epsilon:
        return any_allowed(rules, obs, rng)
    visits = 1.0
    for action in range(rules.choices()):
        visits += table.visits[row, action]
    # A power and not UCB's logarithm: an action's value drifts as later play improves, so one that
    # looked bad early has to be tried again.
    bonus = settings.bonus * math.sqrt(math.sqrt(visits))
    best, best_hope = 0, -np.inf
    for action in range(rules.choices()):
        hope = table.values[row, action] + bonus / math.sqrt(table.visits[row, action] + 1e-9)
        if rules.allows(obs, action) and hope > best_hope:
            best, best_hope = action, hope
    return best


def _learn(
    rules: Rules,
    table: QTable,
    settings: Settings,
    monte_carlo: bool,
    state: Ints,
    obs: Array,
    rng: Ints,
    trail: Ints,
    rewards: Floats,
    key: int,
    episode: int,
    budget: int,
) -> tuple[int, int]:
    """Play whole episodes until the budget or the table's room is used. Returns the counts."""
    steps = 0
    while steps < budget and table.used[0] + len(trail) <= len(table.keys):
        state[STREAM] = substream(key, episode)
        rules.deal(state)
        length, over = 0, False
        while not over:
            rules.observe(state, obs)
            row = table.row_for(obs)
            action = _explore(rules, table, settings, obs, row, rng)
            trail[length, 0], trail[length, 1] = row, action
            trail[length, 2] = table.greedy(rules, obs, row)
            rewards[length], over = rules.step(state, action)
            length += 1

        # Last step first, so that one episode carries a reward all the way back.
        later = 0.0
        for step in range(length - 1, -1, -1):
            row, action, greedy = trail[step, 0], trail[step, 1], trail[step, 2]
            target = rewards[step] + settings.gamma * later
            table.visits[row, action] += 1
            size = (settings.recency + 1) / (settings.recency + table.visits[row, action])
            error = target - table.values[row, action]
            table.values[row, action] += max(size, settings.learning_rate) * error
            if monte_carlo:
                later = target
            else:  # Watkins's Q(lambda): a return counts only while play was greedy.
                later = table.values[row, greedy]
                later += settings.trace * (action == greedy) * (target - later)
        steps += length
        episode += 1
    return steps, episode


class TabularLearner:
    def __init__(self, name: str, game: Game, seed: int, settings: dict[str, Any]) -> None:
        self._monte_carlo = name == "monte-carlo"
        known = [one for one in Settings._fields if one != "trace" or not self._monte_carlo]
        known_names("setting", name, settings, known)
        limits = {"bonus": 1e6, "recency": 1e6}
        self._settings = Settings(
            **{one: number(one, value, 0, limits.get(one, 1)) for one, value in settings.items()}
        )
        self._game = game
        self._keys = [stream_key(one) for one in spawn_seeds(seed, 2)]
        empty = np.zeros(0)
        self.agent = TableAgent(game, make_table(game, empty, empty, empty, game.longest_episode))

    def learn(self, steps: int, report: Callable[[int], None]) -> None:
        """Learn for `steps` steps, and on to the end of that episode."""
        game, agent = self._game, self.agent
        deals, agent_key = self._keys
        scratch = (
            np.zeros(game.state_size, np.int64),
            game.blank_observations(),
            np.array([agent_key]),
            np.zeros((game.longest_episode, 3), np.int64),
            np.zeros(game.longest_episode),
        )
        done = episode = 0
        while done < steps:
            table = agent.strategy
            if table.used[0] + game.longest_episode > len(table.keys):
                room = int(table.used[0]) + game.longest_episode
                keys, values, visits = agent.rows()
                agent.strategy = table = make_table(game, keys, values, visits, room)
            # Short calls at first, to show the early part of the learning curve.
            budget = min(steps - done, max(10, done // 4), _STEPS_PER_CALL)
            played, episode = kernel(_learn, game.rules, table)(
                self._settings, self._monte_carlo, *scratch, deals, episode, budget
            )
            done += played
            report(done)
