"""Simulation by the fastest path that suits the agent. Under one seed, all paths deal alike."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..agents.agent import Agent
from ..agents.compiled_agent import CompiledAgent
from ..agents.progress import progress_bar
from ..agents.sb3.network import NetworkAgent
from ..agents.strategies.anywhere import RandomInAnySpace
from ..core.adapters.batch import Batch
from ..core.game import CompiledGame, Game
from ..core.objective import Objective
from ..core.seeds import spawn_seeds, stream_key
from .compiled_simulation import play_compiled, work_per_episode
from .intake.envs import ResolvedEnv
from .intake.preserving import preserved
from .limits import EndlessEpisodeError, limits_of
from .sample import Sample

_WAVE, _CELLS_PER_WAVE = 4096, 2**24
_PATIENCE = 100_000  # Steps, after which an episode is taken never to end.
_TRIAL_EPISODES, _TRIAL_STEPS, _TRIAL_SEED = 20, 2000, 2**40


class Move(NamedTuple):
    obs: Any
    info_before: dict[str, Any]
    action: Any
    reward: float
    weight: float  # The discount on this reward.
    next_obs: Any
    info: dict[str, Any]
    ends: bool


def default_episodes(agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> int:
    """A round number that takes a few seconds. It depends on the game, never on the clock."""
    game = resolved.game
    steps = game.longest_episode or _typical_length(agent, resolved, deterministic)
    work = steps * (100 + game.observation_size) + getattr(game, "state_size", 0)
    if not _runs_compiled(agent, resolved):
        slow_network = isinstance(agent, NetworkAgent) and not game.longest_episode
        affordable = min(10_000, (3e6 if slow_network else 3e7) / work)
    elif isinstance(agent, CompiledAgent) and isinstance(game, CompiledGame):
        affordable = min(1_000_000, 3e8 / work_per_episode(game, agent, steps))
    else:
        affordable = min(100_000, 3e8 / work)
    return max(10, int(float(f"{affordable:.1g}")))


def _typical_length(agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> int:
    """From a short trial on other deals than those that will count."""
    with closing(moves(agent, resolved, _TRIAL_EPISODES, _TRIAL_SEED, deterministic)) as played:
        ends = [move.ends for move in islice(played, _TRIAL_STEPS)]
    return len(ends) // sum(ends) if any(ends) else 5 * _TRIAL_STEPS


def returns_of_random_play(resolved: ResolvedEnv) -> list[float]:
    """A short trial that shows how far apart returns can be. The last episode may be unfinished."""
    agent, returns = RandomInAnySpace(resolved.game, resolved.action_space), [0.0]
    with closing(moves(agent, resolved, _TRIAL_STEPS, _TRIAL_SEED)) as played:
        for move in islice(played, _TRIAL_STEPS // 4):
            returns[-1] += move.weight * move.reward
            returns += [0.0] if move.ends else []
    return returns[:-1] or returns


def _runs_compiled(agent: Agent, resolved: ResolvedEnv) -> bool:
    is_ours = isinstance(agent, CompiledAgent | NetworkAgent)
    return is_ours and resolved.env is None and isinstance(resolved.game, CompiledGame)


def simulate(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool,
) -> Sample:
    deals, agent_seed = spawn_seeds(seed, 2)
    game, objective, sample = resolved.game, resolved.objective, Sample()
    if not (_runs_compiled(agent, resolved) and isinstance(game, CompiledGame)):
        parts = _one_by_one(moves(agent, resolved, episodes, seed, deterministic), game)
    elif isinstance(agent, CompiledAgent):
        keys = stream_key(deals), stream_key(agent_seed)
        parts = play_compiled(agent, game, objective, episodes, *keys)
    else:
        agent.seed(agent_seed)
        parts = _in_waves(agent, game, objective, episodes, stream_key(deals), deterministic)
    with progress_bar(f"{agent.name} plays {game}", episodes, progress) as show:
        for part in parts:
            sample.add(part)
            show(sample.episodes)
    return sample


def moves(
    agent: Agent, resolved: ResolvedEnv, episodes: int, seed: int, deterministic: bool = True
) -> Generator[Move, None, None]:
    """Every step of some episodes, played through an env."""
    deals, agent_seed = spawn_seeds(seed, 2)
    agent.seed(agent_seed)
    env, objective = resolved.playable_env(), resolved.objective
    # The env enforces its own time limit, and a wrapper may make episodes longer than the game's.
    patience = max(limits_of(resolved.game, objective, _PATIENCE).steps, _PATIENCE)
    fading = Objective(gamma=objective.gamma).steps_that_count
    masked = isinstance(agent, NetworkAgent) and agent.takes_masks
    with preserved(env):
        for episode in range(episodes):
            obs, info_before = env.reset(seed=None if episode else deals)
            agent.reset()
            step, ends = 0, False
            while not ends:
                if not isinstance(agent, NetworkAgent):
                    action = agent.act(obs.copy() if isinstance(obs, np.ndarray) else obs)
                else:
                    masks = env.get_wrapper_attr("action_masks")() if masked else None
                    action = agent.predict(obs, None, None, deterministic, masks)[0][()]
                next_obs, reward, terminated, truncated, info = env.step(action)
                agent.observe_reward(float(reward))
                weight, step = objective.gamma**step, step + 1
                ends = terminated or truncated or step == fading
                if step == patience and not ends:
                    raise EndlessEpisodeError(agent.name, step)
                yield Move(obs, info_before, action, float(reward), weight, next_obs, info, ends)
                obs, info_before = next_obs, info


def _one_by_one(played: Iterator[Move], game: Game) -> Iterator[Sample]:
    earned = 0.0
    for move in played:
        earned += move.weight * move.reward
        if move.ends:
            yield Sample.of_episode(game, earned, move.info)
            earned = 0.0


def _in_waves(
    agent: Agent,
    game: CompiledGame,
    objective: Objective,
    episodes: int,
    deals: int,
    deterministic: bool,
) -> Iterator[Sample]:
    """Each wave plays a fixed set of episodes to the end, so short ones are not favoured."""
    limits = limits_of(game, objective, _PATIENCE)
    size = max(1, min(_WAVE, _CELLS_PER_WAVE // game.state_size))
    first = 0
    while first < episodes:
        # A small first wave, so that an agent that never ends an episode is found out soon.
        batch = Batch(game, min(16 if limits.must_end and not first else size, episodes - first))
        batch.streams[0], batch.streams[1] = deals, first + np.arange(batch.size)
        observations, masks = batch.deal(np.ones(batch.size, bool))
        returns, report = np.zeros(batch.size), np.zeros(game.report_size, np.int64)
        actions, no_starts = np.zeros(batch.size, np.int64), np.zeros(batch.size, bool)
        memory = None
        for step in range(limits.steps):
            asked = ~batch.over | (not agent.memoryless)  # Memory needs the rows to stay in place.
            actions[asked], memory = agent.decide(
                observations[asked], memory, no_starts[asked], deterministic, masks[asked] > 0
            )
            observations, masks, rewards, _, reports, _ = batch.step(actions)
            returns += limits.gamma**step * rewards
            report += reports.sum(axis=1)
            if batch.over.all():
                break
        if (cut_off := int((~batch.over).sum())) and limits.must_end:
            raise EndlessEpisodeError(agent.name, limits.steps)
        yield Sample.of_sums(game, batch.size, returns.sum(), (returns**2).sum(), report, cut_off)
        first += batch.size
