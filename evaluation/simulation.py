"""Simulation by the fastest path that suits the agent. Under one seed, all paths deal alike."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.compiled_agent import CompiledAgent
from ..agents.global_generators import borrowed_generators
from ..agents.sb3.network import NetworkAgent
from ..agents.strategies.anywhere import RandomInAnySpace
from ..agents.text_agent import TextAgent
from ..core.adapters.batch import Batch
from ..core.arrays import Array
from ..core.exact.histories import Episodes
from ..core.game import CompiledGame
from ..core.progress import progress_bar
from ..core.seeds import spawn_seeds, stream_key
from ..interop.envs.resolved import ResolvedEnv
from .compiled_simulation import CompiledSimulator, work_per_episode
from .decisions import LONGEST_EPISODE, DecisionLog
from .playing import PATIENCE, EndlessEpisodeError, limits_of, moves
from .sample import Sample
from .text_play import USUAL_EPISODES, samples_in_words

_WAVE, _CELLS_PER_WAVE = 4096, 2**24
_TRIAL_EPISODES, _TRIAL_STEPS, _TRIAL_SEED = 20, 2000, 2**40


def default_episodes(agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> int:
    """A round number that takes a few seconds. It depends on the game, never on the clock."""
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
    """From a short trial on other deals than those that will count."""
    with closing(moves(agent, resolved, _TRIAL_EPISODES, _TRIAL_SEED, deterministic)) as played:
        ends = [move.ends for move in islice(played, _TRIAL_STEPS)]
    return len(ends) // sum(ends) if any(ends) else 5 * _TRIAL_STEPS


def other_returns(resolved: ResolvedEnv) -> list[float]:
    """Some that show how far apart returns can be, from a short trial of random play.

    That is in an env of our own, as a user's may not take moves that the policy would not make.
    """
    if resolved.env and not isinstance(resolved.game, CompiledGame):
        return [0.0]
    own, returns = ResolvedEnv(resolved.game, resolved.objective), [0.0]
    agent = RandomInAnySpace(own.observation_space, own.action_space)
    agent.takes_masks = False
    with closing(moves(agent, own, _TRIAL_STEPS, _TRIAL_SEED)) as played:
        for move in islice(played, _TRIAL_STEPS // 4):
            returns[-1] += move.weight * move.reward
            returns += [0.0] if move.ends else []
    return (returns[:-1] or returns) + [0.0] * (not resolved.keeps_rewards)


def _runs_compiled(agent: Agent, resolved: ResolvedEnv) -> bool:
    """Whether the compiled engine can stand in for the user's env, which this agent cannot read."""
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
    """The first episodes are also written to the `log`, if there is one."""
    deals, agent_seed, global_seed = spawn_seeds(seed, 3)
    game, sample = resolved.game, Sample()
    if isinstance(agent, TextAgent):
        parts = samples_in_words(agent, episodes, deals, log)
    elif not (_runs_compiled(agent, resolved) and isinstance(game, CompiledGame)):
        parts = _one_by_one(agent, resolved, episodes, seed, deterministic, log)
    elif isinstance(agent, CompiledAgent):
        keys = stream_key(deals), stream_key(agent_seed)
        parts = CompiledSimulator(agent, game, resolved.objective, *keys).samples(episodes, log)
    else:
        parts = _in_waves(agent, resolved, episodes, seed, deterministic, log)
    with (
        borrowed_generators(global_seed),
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
    earned, steps = 0.0, []
    for move in moves(agent, resolved, episodes, seed, deterministic):
        earned += move.weight * move.reward
        if log and not log.is_full:
            steps.append((move.inner_obs, move.inner_action, move.reward))
        if move.ends:
            if log and steps:
                log.add(_as_episode(steps, resolved))
            yield Sample.of_episode(resolved.game, earned, move.info)
            earned, steps = 0.0, []


def _as_episode(steps: list[tuple[Any, Any, float]], resolved: ResolvedEnv) -> Episodes:
    seen, actions, rewards = map(list, zip(*steps, strict=True))
    own = resolved.own_observations(seen)
    played = np.array(actions, np.int64) - resolved.first_action
    return Episodes(np.array([len(steps)]), own, played, np.array(rewards))


def _end_to_end(steps: list[tuple[Array, ...]]) -> Episodes:
    """From each step's running episodes with their observations, actions and rewards."""
    episodes, *entries = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(episodes, kind="stable")
    return Episodes(np.bincount(episodes), *(one[order] for one in entries))


def _in_waves(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool,
    log: DecisionLog | None,
) -> Iterator[Sample]:
    """For a network. A wave plays a fixed set of episodes, so short ones are not favoured."""
    game, (deals, agent_seed) = resolved.game, spawn_seeds(seed, 2)
    assert isinstance(game, CompiledGame)
    agent.seed(agent_seed)
    limits = limits_of(game, resolved.objective, PATIENCE)
    size, first = max(1, min(_WAVE, _CELLS_PER_WAVE // game.state_size)), 0
    while first < episodes:
        # A small first wave, so that an agent that never ends an episode is found out soon.
        batch = Batch(game, min(16 if limits.must_end and not first else size, episodes - first))
        batch.streams[0], batch.streams[1] = stream_key(deals), first + np.arange(batch.size)
        observations, masks = batch.deal(np.ones(batch.size, bool))
        returns, report = np.zeros(batch.size), np.zeros(game.report_size, np.int64)
        actions, no_starts = np.zeros(batch.size, np.int64), np.zeros(batch.size, bool)
        memory, record = None, list[tuple[Array, ...]]()
        for step in range(limits.steps):
            running, before = ~batch.over, observations
            asked = running if agent.memoryless else slice(None)  # A memory has a row for each.
            actions[asked], memory = agent.decide(
                resolved.shown(observations[asked]),
                memory,
                no_starts[asked],
                deterministic,
                masks[asked] > 0,
            )
            observations, masks, rewards, _, reports, _ = batch.step(actions)
            if log and not log.is_full:
                at = np.flatnonzero(running)
                record.append((at, before[at], actions[at], rewards[at]))
                if step >= LONGEST_EPISODE:
                    log.give_up()
            returns += limits.gamma**step * rewards
            report += reports.sum(axis=1)
            if batch.over.all():
                break
        if (cut_off := int((~batch.over).sum())) and limits.must_end:
            raise EndlessEpisodeError(agent.name, limits.steps)
        if log and not log.is_full:
            log.add(_end_to_end(record))
        yield Sample.of_sums(game, batch.size, returns.sum(), (returns**2).sum(), report, cut_off)
        first += batch.size
