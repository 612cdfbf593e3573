"""The compiled simulator: built-in strategies and tables, on all cores, in constant memory."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ..agents.compiled_agent import NOTES, CompiledAgent, Strategy, forget
from ..core.arrays import Array, Floats, Ints
from ..core.engine.jit import kernel, thread_count
from ..core.engine.registers import on_stack
from ..core.engine.rules import MOST_TALLIES, Rules
from ..core.engine.streams import STREAM, substream
from ..core.game import Game
from .sample import Sample

_LANES = 512
_WORK_PER_CHUNK = 30_000_000  # Some tens of milliseconds, which is how long Ctrl-C waits.


def _play(
    rules: Rules,
    strategy: Strategy,
    state: Ints,
    obs: Array,
    notes: Ints | None,
    deals: int,
    agent_key: int,
    first: int,
    last: int,
    totals: Floats,
    squares: Floats,
    tallies: Ints,
) -> None:
    """Returns are summed in many lanes, since one running sum would keep the loop out of SIMD."""
    state_width, obs_width, _ = rules.widths()
    if state_width:
        state, obs = on_stack(state, state_width), on_stack(obs, obs_width)
    memory = on_stack(state, NOTES) if notes is None else notes
    counts = on_stack(tallies, MOST_TALLIES)
    for at in range(MOST_TALLIES):
        counts[at] = 0
    for start in range(first, last, _LANES):
        for lane in range(min(_LANES, last - start)):
            state[STREAM] = substream(deals, start + lane)
            rules.deal(state)
            forget(memory, agent_key, start + lane)
            earned = 0.0
            for _ in range(rules.most_steps()):  # Not `while`: a constant count unrolls.
                rules.observe(state, obs)
                reward, over = rules.step(state, strategy.act(rules, obs, memory))
                earned += reward
                if over:
                    break
            totals[lane] += earned
            squares[lane] += earned * earned
            rules.tally(state, counts)
    for at in range(MOST_TALLIES):
        tallies[at] = counts[at]


def work_per_episode(game: Game, agent: CompiledAgent) -> int:
    return game.longest_episode * game.observation_size + game.state_size + agent.memory_size


def play_compiled(
    agent: CompiledAgent, game: Game, episodes: int, deals: int, agent_key: int
) -> Iterator[Sample]:
    """Chunks are fixed by the game and come in order, so threads cannot change the result."""
    play = kernel(_play, game.rules, agent.strategy)
    size = max(1, _WORK_PER_CHUNK // work_per_episode(game, agent))

    def chunk(first: int) -> Sample:
        last = min(first + size, episodes)
        state, obs = np.zeros(game.state_size, np.int64), game.blank_observations()
        notes = None if agent.memoryless else np.zeros(agent.memory_size, np.int64)
        (totals, squares), tallies = np.zeros((2, _LANES)), np.zeros(MOST_TALLIES, np.int64)
        play(state, obs, notes, deals, agent_key, first, last, totals, squares, tallies)
        return Sample.of_sums(game, last - first, totals.sum(), squares.sum(), tallies)

    yield chunk(0)  # Compiling happens here, in the thread that Ctrl-C reaches.
    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Sample]] = deque()
        for first in range(size, episodes, size):
            pending.append(pool.submit(chunk, first))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
