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
from ...core.seeds import stream_key
from ..compiled_agent import ActionCount
from ..features import MAGNIFIED, PLAIN, checked_features
from ..seed_uses import SeedUse, seed_for
from .q_table import QTable, TableAgent, make_table
from .trials import MEMORY_SIZE
from .updates import TRAJECTORY_WIDTH, TabularSettings, choose, play_and_learn, update

_STEPS_PER_CALL = 500_000  # Between calls, Python sees Ctrl-C and the progress bar moves.
_STEPS_PER_REPORT = 2_000  # The same, for an env that runs in Python.
# In a game with loops, these are the steps between updates. Q-learning and Sarsa need them often,
# or they would repeat a useless move until the next. Monte Carlo needs whole episodes.
_ROLLOUT_STEPS = {"q-learning": 16, "sarsa": 16, "monte-carlo": 1000}
_RESTART_AFTER = 10_000  # Steps, where nothing else would end an episode that is stuck in a loop.
# With `repeat`, a magnified table's counts of visits fade in about the first half of the run, so
# that early judgements are made again and the second half is left for values to settle.
_ROUNDS, _FADING_ROUNDS, _FADING = 50, 28, 0.3
_EPSILON_DECAY_POWER = 10  # Epsilon is nearly final by half time, so the values can catch up.


class TabularLearner:
    """Trains Q-learning, Sarsa or Monte Carlo with the settings of `TabularSettings`."""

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
        fixed = ["on_policy", "first_visit"] + (["trace"] if monte_carlo else [])
        known = [field for field in TabularSettings._fields if field not in fixed]
        known_names("setting", name, settings, [*known, "final_epsilon", "features"])
        settings = dict(settings)
        features = checked_features(settings.pop("features", PLAIN), game)
        limits = {"bonus": 1e6, "recency": 1e6}
        checked = {
            key: number(key, value, 0, limits.get(key, 1)) for key, value in settings.items()
        }
        self._epsilons = checked.get("epsilon", 0.0), checked.pop("final_epsilon", None)
        if monte_carlo:
            checked["trace"] = 1.0
        # Every-visit Monte Carlo would blame a move once for each time round a loop.
        first_visit = True if monte_carlo and game.longest_episode is None else None
        repeat = checked.pop("repeat", 0.0) or None
        self._settings = TabularSettings(
            **checked, repeat=repeat, on_policy=name != "q-learning", first_visit=first_visit
        )
        self._earned, self._episodes = 0.0, 0
        self._game, self._env = game, env
        self._time_limit = time_limit or game.longest_episode or _RESTART_AFTER
        self._env_seed = seed_for(SeedUse.ENV, seed)
        self._memory = np.zeros(MEMORY_SIZE, np.int64)
        self._memory[STREAM] = stream_key(seed_for(SeedUse.AGENT, seed))
        rollout_steps = game.longest_episode or _ROLLOUT_STEPS[name]
        self._trajectory = np.zeros((rollout_steps, TRAJECTORY_WIDTH), np.int64)
        self._rewards, empty = np.zeros(rollout_steps), np.zeros(0)
        table = make_table(game, empty, empty, empty, rollout_steps, features)
        self.agent = TableAgent(game, table)
        self.agent.features = features
        self._obs, self._mask = game.blank_observations(), np.ones(game.actions, np.int8)

    def learn(self, steps: int, report: Callable[[int], None]) -> None:
        """Learns for `steps` steps, and on to the end of that rollout."""
        fades = self._settings.repeat and self.agent.features == MAGNIFIED
        first, last = self._epsilons
        env, rounds = self._env, 0
        for done in self._learn_through_env(env, steps) if env else self._learn_compiled(steps):
            if fades and rounds < min(done * _ROUNDS // steps, _FADING_ROUNDS):
                # A choice that was judged while later play was poor must get its trials again.
                self.agent.strategy.visits[:] *= _FADING
                rounds += 1
            if last is not None:
                epsilon = last + (first - last) * max(0, 1 - done / steps) ** _EPSILON_DECAY_POWER
                self._settings = self._settings._replace(epsilon=epsilon)
            if self.agent.training:
                self.agent.training.mean_return = self._earned / self._episodes
            report(done)

    def _table_with_room(self) -> QTable:
        """Returns the agent's table, grown if need be so that it can take one more rollout."""
        table = self.agent.strategy
        if (room := int(table.used[0]) + len(self._trajectory)) > len(table.keys):
            features, (keys, values, visits) = self.agent.features, self.agent.rows()
            self.agent.strategy = make_table(self._game, keys, values, visits, room, features)
        return self.agent.strategy

    def _learn_compiled(self, steps: int) -> Iterator[int]:
        """Learns in the compiled engine, and now and then yields the number of steps done."""
        game = self._game
        assert isinstance(game, CompiledGame)
        state, key = np.zeros(game.state_size, np.int64), stream_key(self._env_seed)
        scratch = state, self._obs, self._mask, self._memory, self._trajectory, self._rewards
        done = step = 0
        while done < steps:
            # Short calls at first, to show the early part of the learning curve.
            budget = min(steps - done, max(10, done // 4), _STEPS_PER_CALL)
            play = kernel(play_and_learn, game.rules, self._table_with_room())
            played, earned, self._episodes, step = play(
                self._settings, *scratch, self._time_limit, key, self._episodes, step, budget
            )
            done, self._earned = done + played, self._earned + earned
            yield done

    def _learn_through_env(self, env: gym.Env[Any, Any], steps: int) -> Iterator[int]:
        """Does what `play_and_learn` does, with the env's own `reset` and `step`."""
        obs, mask, trajectory, rewards = self._obs, self._mask, self._trajectory, self._rewards
        table, done, episode_step, reported = None, 0, 0, 0
        read_mask, actions = mask_reader(env), ActionCount(self._game.actions)

        def observe(env_obs: Any, info: dict[str, Any]) -> None:
            obs[:], mask[:] = np.ravel(env_obs), read_mask(info)

        while done < steps:
            shared = actions, self._settings, obs, mask, self._memory
            if (current := self._table_with_room()) is not table:  # A grown table is a new one.
                table = current
                act = fixed_kernel(choose, table, (*shared, trajectory, 0))
                learn = fixed_kernel(update, table, (*shared, trajectory, rewards, 0, False))
            if episode_step == 0:
                observe(*env.reset(seed=None if done else self._env_seed))
                self._episodes += 1
            length, terminated, truncated = 0, False, False
            while length < len(trajectory) and not (terminated or truncated):
                action = act(*shared, trajectory, length)
                env_obs, rewards[length], terminated, truncated, info = env.step(action)
                observe(env_obs, info)
                self._earned += rewards.item(length)
                length, episode_step = length + 1, episode_step + 1
                truncated |= episode_step == self._time_limit
            learn(*shared, trajectory, rewards, length, bool(terminated))
            done, episode_step = done + length, 0 if terminated or truncated else episode_step
            if done >= min(steps, reported + _STEPS_PER_REPORT):
                yield (reported := done)
