"""Simulates episodes by the fastest path that suits the agent.

A compiled agent runs in the compiled loop, a stock network plays batches of compiled games, and any
other policy plays through the env. Under one seed, all paths deal the same games.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from ..agents.agent import Agent
from ..agents.compiled_agent import CompiledAgent
from ..agents.global_generators import borrowed_generators
from ..agents.sb3.network import NetworkAgent
from ..agents.seed_uses import SeedUse, seed_for
from ..agents.strategies.anywhere import RandomInAnySpace
from ..agents.text_agent import TextAgent
from ..agents.waves import play_wave
from ..core.adapters.batch import Batch
from ..core.arrays import Array
from ..core.exact.histories import Episodes
from ..core.game import CompiledGame
from ..core.progress import progress_bar
from ..core.seeds import stream_key
from ..interop.envs.resolved import ResolvedEnv
from .compiled_simulation import CompiledSimulator, work_per_episode
from .decisions import LONGEST_EPISODE, DecisionLog
from .playing import PATIENCE, EndlessEpisodeError, limits_of, moves
from .sample import Sample
from .text_play import USUAL_EPISODES, samples_in_words

_WAVE, _CELLS_PER_WAVE = 4096, 2**24
_TRIAL_EPISODES, _TRIAL_STEPS, _TRIAL_SEED = 20, 2000, 2**40


def default_episodes(agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> int:
    """Returns a round number that takes a few seconds. It depends on the game, never on a clock."""
    if isinstance(agent, TextAgent):
        return USUAL_EPISODES
    game = resolved.game
    steps = game.longest_episode or _typical_length(agent, resolved, deterministic)
    work = steps * (100 + game.observation_size) + getattr(game, "state_size", 0)
    if not _runs_compiled(agent, resolved):
        is_slow = isinstance(agent, NetworkAgent) or hasattr(resolved.env, "venv")
        affordable = min(10_000, (3e6 if is_slow else 3e7) / work)
    elif isinstance(agent, CompiledAgent) and isinstance(game, CompiledGame):
        affordable = min(1_000_000, 3e8 / work_per_episode(game, agent, steps))
    else:
        affordable = min(100_000, 3e8 / work)
    return max(10, int(float(f"{affordable:.1g}")))


def _typical_length(agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> int:
    """Estimates an episode's length from a short trial, on deals that will not be graded."""
    with closing(moves(agent, resolved, _TRIAL_EPISODES, _TRIAL_SEED, deterministic)) as played:
        ends = [move.ends for move in islice(played, _TRIAL_STEPS)]
    return len(ends) // sum(ends) if any(ends) else 5 * _TRIAL_STEPS


def other_returns(resolved: ResolvedEnv) -> list[float]:
    """Returns the returns of a little random play, which show how far apart returns can be.

    It plays an env of our own, as a user's may not accept moves that the policy would not make.
    """
    if resolved.env and not isinstance(resolved.game, CompiledGame):
        return [0.0]
    bare, earned = ResolvedEnv(resolved.game, resolved.objective), 0.0
    agent = RandomInAnySpace(bare.observation_space, bare.action_space)
    agent.takes_masks = False
    returns = []
    with closing(moves(agent, bare, _TRIAL_STEPS, _TRIAL_SEED)) as played:
        for move in islice(played, _TRIAL_STEPS // 4):
            earned += move.discount * move.reward
            if move.ends:
                returns.append(earned)
                earned = 0.0
    return (returns or [earned]) + ([] if resolved.keeps_rewards else [0.0])


def _runs_compiled(agent: Agent, resolved: ResolvedEnv) -> bool:
    """Whether the compiled engine can stand in for the env, because this agent cannot tell."""
    if not isinstance(resolved.game, CompiledGame) or resolved.must_play_env:
        return False
    if resolved.has_own_masks and agent.takes_masks:
        return False
    if isinstance(agent, CompiledAgent):
        return resolved.is_bare and not resolved.view
    is_normalised_only = resolved.wrappers == ("VecNormalize",) and not resolved.why_not_exact
    is_network = isinstance(agent, NetworkAgent) and agent.is_stock
    return is_network and (resolved.is_bare or is_normalised_only)


def simulate(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    progress: bool = False,
    log: DecisionLog | None = None,
) -> Sample:
    """Plays the episodes and returns their statistics. The first ones also go to the `log`."""
    deals, agent_seed = seed_for(SeedUse.ENV, seed), seed_for(SeedUse.AGENT, seed)
    game, sample = resolved.game, Sample()
    if isinstance(agent, TextAgent):
        parts = samples_in_words(agent, episodes, deals, log)
    elif not (_runs_compiled(agent, resolved) and isinstance(game, CompiledGame)):
        parts = _one_by_one(agent, resolved, episodes, seed, deterministic, log)
    elif isinstance(agent, CompiledAgent):
        keys = stream_key(deals), stream_key(agent_seed)
        parts = CompiledSimulator(agent, game, resolved.objective, *keys).samples(episodes, log)
    else:
        agent.seed(agent_seed)
        parts = _in_waves(agent, resolved, episodes, deals, deterministic, log)
    with (
        borrowed_generators(seed_for(SeedUse.GLOBAL_GENERATORS, seed)),
        progress_bar(f"{agent.name} plays {game}", episodes, progress) as show,
    ):
        for part in parts:
            sample.add(part)
            show(sample.episodes)
    return sample


def _one_by_one(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    log: DecisionLog | None,
) -> Iterator[Sample]:
    """Plays through the env, and yields a sample for each episode."""
    earned, steps = 0.0, []
    for move in moves(agent, resolved, episodes, seed, deterministic):
        earned += move.discount * move.reward
        if log and not log.is_full:
            steps.append((move.inner_obs, move.inner_action, move.reward))
        if move.ends:
            if log and steps:
                observations, env_actions, rewards = map(list, zip(*steps, strict=True))
                actions = np.array(env_actions, np.int64) - resolved.first_action
                log.add_episode(resolved.own_observations(observations), actions, rewards)
            yield Sample.of_episode(resolved.game, earned, move.info)
            earned, steps = 0.0, []


def _by_episode(steps: list[tuple[Array, ...]]) -> Episodes:
    """Regroups each step's (episode numbers, observations, actions, rewards) by episode."""
    episodes, *columns = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(episodes, kind="stable")
    return Episodes(np.bincount(episodes), *(column[order] for column in columns))


def _in_waves(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    deals: int,
    deterministic: bool,
    log: DecisionLog | None,
) -> Iterator[Sample]:
    """Plays a network on batches of compiled games, and yields a sample for each batch."""
    game = resolved.game
    assert isinstance(game, CompiledGame)
    limits = limits_of(game, resolved.objective, PATIENCE)
    size, first = max(1, min(_WAVE, _CELLS_PER_WAVE // game.state_size)), 0
    while first < episodes:
        # A small first wave, so that an agent that never ends an episode is found out soon.
        batch = Batch(game, min(16 if limits.must_end and not first else size, episodes - first))
        batch.streams[0], batch.streams[1] = stream_key(deals), first + np.arange(batch.size)
        returns, report = np.zeros(batch.size), np.zeros(game.report_size, np.int64)
        record: list[tuple[Array, ...]] = []
        wave = islice(play_wave(agent, batch, deterministic, resolved.shown), limits.steps)
        for step, (running, observations, actions, result) in enumerate(wave):
            if log and not log.is_full:
                envs = np.flatnonzero(running)
                record.append((envs, observations[envs], actions[envs], result.rewards[envs]))
                if step >= LONGEST_EPISODE:
                    log.give_up()
            returns += limits.gamma**step * result.rewards
            report += result.reports.sum(axis=1)
        if (cut_off := int((~batch.over).sum())) and limits.must_end:
            raise EndlessEpisodeError(agent.name, limits.steps)
        if log and not log.is_full:
            log.add(_by_episode(record))
        yield Sample.of_sums(game, batch.size, returns.sum(), (returns**2).sum(), report, cut_off)
        first += batch.size
