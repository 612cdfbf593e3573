"""Simulation by the fastest path that suits the agent. Under one seed, all paths deal alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ..agents.agent import Agent
from ..agents.compiled_agent import CompiledAgent
from ..agents.progress import progress_bar
from ..agents.sb3.network import NetworkAgent
from ..core.adapters.batch import Batch
from ..core.game import Game
from ..core.seeds import spawn_seeds, stream_key
from .compiled_simulation import play_compiled, work_per_episode
from .intake.envs import ResolvedEnv
from .intake.policies import UserAgent
from .sample import Sample

_WAVE, _CELLS_PER_WAVE = 4096, 2**24


class Move(NamedTuple):
    obs: Any
    info_before: dict[str, Any]
    action: Any
    reward: float
    next_obs: Any
    info: dict[str, Any]
    ends: bool


def default_episodes(agent: Agent, resolved: ResolvedEnv) -> int:
    """A round number that takes a few seconds. It depends on the game, never on the clock."""
    game = resolved.game
    work = game.longest_episode * (100 + game.observation_size) + game.state_size
    if resolved.env or isinstance(agent, UserAgent):
        affordable = min(10_000, 3e7 / work)
    elif isinstance(agent, CompiledAgent):
        affordable = min(1_000_000, 3e8 / work_per_episode(game, agent))
    else:
        affordable = min(100_000, 3e8 / work)
    return max(10, int(float(f"{affordable:.1g}")))


def simulate(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool,
) -> Sample:
    deals, agent_seed = spawn_seeds(seed, 2)
    game, sample = resolved.game, Sample()
    if resolved.env or not isinstance(agent, CompiledAgent | NetworkAgent):
        env = resolved.env or game.make_env()
        parts = _one_by_one(moves(agent, env, episodes, seed, deterministic), game)
    elif isinstance(agent, CompiledAgent):
        parts = play_compiled(agent, game, episodes, stream_key(deals), stream_key(agent_seed))
    else:
        agent.seed(agent_seed)
        parts = _in_waves(agent, game, episodes, stream_key(deals), deterministic)
    with progress_bar(f"{agent.name} plays {game}", episodes, progress) as show:
        for part in parts:
            sample.add(part)
            show(sample.episodes)
    return sample


def moves(
    agent: Agent, env: gym.Env[Any, Any], episodes: int, seed: int, deterministic: bool = True
) -> Iterator[Move]:
    """Every step of some episodes, played through the env itself."""
    deals, agent_seed = spawn_seeds(seed, 2)
    agent.seed(agent_seed)
    masked = isinstance(agent, NetworkAgent) and agent.takes_masks
    for episode in range(episodes):
        obs, info_before = env.reset(seed=None if episode else deals)
        agent.reset()
        ends = False
        while not ends:
            if isinstance(agent, UserAgent):
                action = agent.act(obs.copy() if isinstance(obs, np.ndarray) else obs)
            else:
                masks = env.get_wrapper_attr("action_masks")() if masked else None
                action = agent.predict(obs, None, None, deterministic, masks)[0][()]
            next_obs, reward, terminated, truncated, info = env.step(action)
            ends = terminated or truncated
            yield Move(obs, info_before, action, float(reward), next_obs, info, ends)
            obs, info_before = next_obs, info


def _one_by_one(played: Iterator[Move], game: Game) -> Iterator[Sample]:
    earned = 0.0
    for move in played:
        earned += move.reward
        if move.ends:
            yield Sample.of_episode(game, earned, move.info)
            earned = 0.0


def _in_waves(
    agent: NetworkAgent, game: Game, episodes: int, deals: int, deterministic: bool
) -> Iterator[Sample]:
    """Each wave plays a fixed set of episodes to the end, so short ones are not favoured."""
    size = max(1, min(_WAVE, _CELLS_PER_WAVE // game.state_size))
    for first in range(0, episodes, size):
        batch = Batch(game, min(size, episodes - first))
        batch.streams[0], batch.streams[1] = deals, first + np.arange(batch.size)
        observations, masks = batch.deal(np.ones(batch.size, bool))
        returns, report = np.zeros(batch.size), np.zeros(game.report_size, np.int64)
        actions, no_starts, memory = (
            np.zeros(batch.size, np.int64),
            np.zeros(batch.size, bool),
            None,
        )
        while not batch.over.all():
            asked = ~batch.over | (not agent.memoryless)  # Memory needs the rows to stay in place.
            actions[asked], memory = agent.decide(
                observations[asked], memory, no_starts[asked], deterministic, masks[asked] > 0
            )
            observations, masks, rewards, _, reports = batch.step(actions)
            returns += rewards
            report += reports.sum(axis=1)
        yield Sample.of_sums(game, batch.size, returns.sum(), (returns**2).sum(), report)
