"""Runs a tabular learner: in the compiled engine where it can, and else through an env."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.adapters.masks import mask_reader
from ...core.checks import known_names, number
from ...core.engine.jit import fixed_kernel, kernel
from ...core.engine.streams import STREAM
from ...core.game import CompiledGame, Game
from ...core.seeds import spawn_seeds, stream_key
from ..compiled_agent import ActionCount
from ..features import MAGNIFIED, PLAIN, checked_features
from .q_table import QTable, TableAgent, make_table
from .trials import MEMORY_SIZE
from .updates import TRAIL_WIDTH, Settings, choose, play_and_learn, update

_STEPS_PER_CALL = 500_000  # Between calls, Python sees Ctrl-C and the progress bar moves.
_STEPS_PER_REPORT = 2_000  # The same through an env.
# In a game with loops, these are the steps between updates. Q-learning and Sarsa need them often,
# or they would repeat a useless move until the next. Monte Carlo needs whole episodes.
_STRETCH = {"q-learning": 16, "sarsa": 16, "monte-carlo": 1000}
_RESTART_AFTER = 10_000  # Steps, where nothing else would end an episode that is stuck in a loop.
# With `repeat`, a magnified table's counts of visits fade in about the first half of the run, so
# that early judgements are made again and the second half is left for values to settle.
_ROUNDS, _FADING_ROUNDS, _FADING = 50, 28, 0.3
_FALL = 10  # Epsilon is nearly down by half time, which leaves the values time to follow.


class TabularLearner:
    def __init__(
        self,
        name: str,
        game: Game,
        env: gym.Env[Any, Any] | None,
        time_limit: int | None,
        seed: int,
        settings: dict[str, Any],
    ) -> None:
        monte_carlo = name == "monte-carlo"
        known = [field for field in Settings._fields[:-2] if field != "trace" or not monte_carlo]
        known_names("setting", name, settings, [*known, "final_epsilon", "features"])
        settings = dict(settings)
        features = checked_features(settings.pop("features", PLAIN), game)
        limits = {"bonus": 1e6, "recency": 1e6}
        checked = {
            key: number(key, value, 0, limits.get(key, 1)) for key, value in settings.items()
        }
        self._epsilons = checked.get("epsilon", 0.0), checked.pop("final_epsilon", None)
        checked |= {"trace": 1.0} if monte_carlo else {}
        # In an episode that is stuck in a loop, a move would be blamed each time round.
        first_visit = (monte_carlo and game.longest_episode is None) or None
        repeat = checked.pop("repeat", 0.0) or None
        self._settings = Settings(
            **checked, repeat=repeat, on_policy=name != "q-learning", first_visit=first_visit
        )
        self._earned, self._episodes = 0.0, 0
        self._game, self._env = game, env
        self._time_limit = time_limit or game.longest_episode or _RESTART_AFTER
        self._env_seed, agent_seed = spawn_seeds(seed, 2)
        self._memory = np.zeros(MEMORY_SIZE, np.int64)
        self._memory[STREAM] = stream_key(agent_seed)
        stretch = game.longest_episode or _STRETCH[name]
        self._trail, self._rewards = np.zeros((stretch, TRAIL_WIDTH), np.int64), np.zeros(stretch)
        empty = np.zeros(0)
        self.agent = TableAgent(game, make_table(game, empty, empty, empty, stretch, features))
        self.agent.features = features
        self._obs, self._mask = game.blank_observations(), np.ones(game.actions, np.int8)

    def learn(self, steps: int, report: Callable[[int], None]) -> None:
        """Learn for `steps` steps, and on to the end of that stretch."""
        fades, rounds = self._settings.repeat and self.agent.features == MAGNIFIED, 0
        first, last = self._epsilons
        for done in self._through(self._env, steps) if self._env else self._compiled(steps):
            if fades and rounds < min(done * _ROUNDS // steps, _FADING_ROUNDS):
                # A choice that was judged while later play was poor must get its trials again.
                self.agent.strategy.visits[:] *= _FADING
                rounds += 1
            if last is not None:
                epsilon = last + (first - last) * max(0, 1 - done / steps) ** _FALL
                self._settings = self._settings._replace(epsilon=epsilon)
            if self.agent.training:
                self.agent.training.mean_return = self._earned / self._episodes
            report(done)

    def _table_with_room(self) -> QTable:
        """The agent's table, grown if need be so that it can take one more stretch."""
        table = self.agent.strategy
        if (room := int(table.used[0]) + len(self._trail)) > len(table.keys):
            features, (keys, values, visits) = self.agent.features, self.agent.rows()
            self.agent.strategy = make_table(self._game, keys, values, visits, room, features)
        return self.agent.strategy

    def _compiled(self, steps: int) -> Iterator[int]:
        game = self._game
        assert isinstance(game, CompiledGame)
        state, key = np.zeros(game.state_size, np.int64), stream_key(self._env_seed)
        scratch = state, self._obs, self._mask, self._memory, self._trail, self._rewards
        done = clock = 0
        while done < steps:
            # Short calls at first, to show the early part of the learning curve.
            budget = min(steps - done, max(10, done // 4), _STEPS_PER_CALL)
            play = kernel(play_and_learn, game.rules, self._table_with_room())
            played, earned, self._episodes, clock = play(
                self._settings, *scratch, self._time_limit, key, self._episodes, clock, budget
            )
            done, self._earned = done + played, self._earned + earned
            yield done

    def _through(self, env: gym.Env[Any, Any], steps: int) -> Iterator[int]:
        obs, mask, trail, rewards = self._obs, self._mask, self._trail, self._rewards
        table, done, clock, reported = None, 0, 0, 0
        read_mask, actions = mask_reader(env), ActionCount(self._game.actions)

        def look(seen: Any, info: dict[str, Any]) -> None:
            obs[:], mask[:] = np.ravel(seen), read_mask(info)

        while done < steps:
            shared = actions, self._settings, obs, mask, self._memory
            if table is not (table := self._table_with_room()):
                act = fixed_kernel(choose, table, (*shared, trail, 0))
                learn = fixed_kernel(update, table, (*shared, trail, rewards, 0, False))
            if clock == 0:
                look(*env.reset(seed=None if done else self._env_seed))
                self._episodes += 1
            length, terminated, truncated = 0, False, False
            while length < len(trail) and not (terminated or truncated):
                action = act(*shared, trail, length)
                seen, rewards[length], terminated, truncated, info = env.step(action)
                look(seen, info)
                self._earned += rewards.item(length)
                length, clock = length + 1, clock + 1
                truncated |= clock == self._time_limit
            learn(*shared, trail, rewards, length, bool(terminated))
            done, clock = done + length, 0 if terminated or truncated else clock
            if done >= min(steps, reported + _STEPS_PER_REPORT):
                yield (reported := done)
