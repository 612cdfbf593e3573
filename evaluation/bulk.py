"""The compiled simulator: built-in strategies and tables, on all cores, in constant memory."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numba
import numpy as np

from ..agents.compiled import CompiledAgent, Strategy, forget
from ..envs.arrays import Array, Ints
from ..envs.game import Game, Rules
from ..envs.jit import kernel
from ..envs.streams import STREAM, substream
from .sample import Sample

_WORK_PER_CHUNK = 8_000_000  # Some tens of milliseconds, which is how long Ctrl-C waits.


def _play(
    rules: Rules,
    strategy: Strategy,
    state: Ints,
    obs: Array,
    memory: Ints,
    report: Ints,
    report_sums: Ints,
    deals: int,
    dice: int,
    first: int,
    last: int,
) -> tuple[float, float]:
    rules = rules.constants()
    total = squares = 0.0
    for episode in range(first, last):
        state[STREAM] = substream(deals, episode)
        rules.deal(state)
        forget(memory, dice, episode)
        earned, over = 0.0, False
        while not over:
            rules.observe(state, obs)
            reward, over = rules.step(state, strategy.act(rules, obs, memory))
            earned += reward
        total += earned
        squares += earned * earned
        rules.report(state, report)
        for at in range(len(report)):
            report_sums[at] += report[at]
    return total, squares


def work_per_episode(game: Game, agent: CompiledAgent) -> int:
    return game.longest_episode * game.observation_size + game.state_size + agent.memory_size


def play_compiled(
    agent: CompiledAgent, game: Game, episodes: int, deals: int, dice: int
) -> Iterator[Sample]:
    """Chunks are fixed by the game and come in order, so threads cannot change the result."""
    play = kernel(_play, game.rules, agent.strategy)
    size = max(1, _WORK_PER_CHUNK // work_per_episode(game, agent))

    def chunk(first: int) -> Sample:
        last = min(first + size, episodes)
        state, memory, report, sums = (
            np.zeros(length, np.int64)
            for length in (game.state_size, agent.memory_size, game.report_size, game.report_size)
        )
        obs = game.blank_observations()
        total, squares = play(state, obs, memory, report, sums, deals, dice, first, last)
        return Sample.of_sums(game, last - first, total, squares, sums)

    yield chunk(0)  # Compiling happens here, in the thread that Ctrl-C reaches.
    threads = numba.config.NUMBA_NUM_THREADS
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Sample]] = deque()
        for first in range(size, episodes, size):
            pending.append(pool.submit(chunk, first))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
