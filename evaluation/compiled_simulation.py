"""The compiled simulator: built-in strategies and tables, on all cores, in constant memory."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ..agents.compiled_agent import NOTES, CompiledAgent, Strategy, as_note, forget
from ..core.arrays import Array, Floats, Ints
from ..core.engine.episode import show
from ..core.engine.jit import kernel, thread_count
from ..core.engine.registers import on_stack
from ..core.engine.rules import MOST_TALLIES, Rules
from ..core.engine.streams import STREAM, substream
from ..core.exact.histories import Episodes
from ..core.game import CompiledGame
from ..core.objective import Objective
from .decisions import LONGEST_EPISODE, DecisionLog
from .playing import EndlessEpisodeError, Limits, limits_of
from .sample import Sample

_LANES = 512
_ENDLESS = -1
_PATIENCE = 10_000_000  # Steps, after which an episode is taken never to end.
_USUAL_LONGEST = 1000  # The steps assumed in sizing chunks, where episodes have no bound.
_FEWEST_RECORDED = 64  # Episodes per record, where they have no bound and are mostly short.
_CELLS_PER_RECORD = 2**17  # So that a record is still in the processor's cache when it is read.
_WORK_PER_CHUNK = 30_000_000  # Some tens of milliseconds, which is how long Ctrl-C waits.


def _play(
    rules: Rules,
    strategy: Strategy,
    state: Ints,
    obs: Array,
    mask: Array,
    notes: Ints | None,
    hears_rewards: bool,
    limits: Limits | None,
    record: Episodes | None,
    deals: int,
    agent_key: int,
    first: int,
    last: int,
    totals: Floats,
    squares: Floats,
    tallies: Ints,
) -> int:
    """Plays episodes `first` to `last`. Returns how many were cut off, or `_ENDLESS` as an error.

    Returns are summed in many lanes, since one running sum would keep the loop out of SIMD. The
    code for an argument that is None is not compiled in.
    """
    state_width, obs_width, _ = rules.widths()
    if state_width:  # Arrays of a fixed size can live in registers.
        state, obs = on_stack(state, state_width), on_stack(obs, obs_width)
        mask = on_stack(mask, rules.choices())
    memory = on_stack(state, NOTES) if notes is None else notes
    counts, cut_off = on_stack(tallies, MOST_TALLIES), 0
    for tally in range(MOST_TALLIES):
        counts[tally] = 0
    recorded = 0
    for start in range(first, last, _LANES):
        for lane in range(min(_LANES, last - start)):
            state[STREAM] = substream(deals, start + lane)
            rules.deal(state)
            forget(memory, agent_key, start + lane)
            earned, discount = 0.0, 1.0
            for step in range(rules.most_steps()):  # Not `while`: a constant count unrolls.
                show(rules, state, False, obs, mask)
                action = strategy.act(rules, obs, mask, memory)
                reward, over = rules.step(state, action)
                if record is not None:
                    for column in range(len(obs)):
                        record.observations[recorded, column] = obs[column]
                    record.actions[recorded], record.rewards[recorded] = action, reward
                    record.lengths[start + lane - first] = step + 1
                    recorded += 1
                earned += discount * reward
                if over:
                    break
                if notes is not None:  # noqa: SIM102
                    if hears_rewards:
                        memory[NOTES] = as_note(reward)
                if limits is not None:
                    discount *= limits.gamma
                    if step + 1 == limits.steps:
                        if limits.must_end:
                            return _ENDLESS
                        cut_off += 1
                        break
            totals[lane] += earned
            squares[lane] += earned * earned
            rules.tally(state, counts)
    for tally in range(MOST_TALLIES):
        tallies[tally] = counts[tally]
    return cut_off


def work_per_episode(game: CompiledGame, agent: CompiledAgent, steps: int) -> int:
    """Estimates an episode's cost, as a count of the numbers that it writes."""
    return steps * game.observation_size + game.state_size + agent.memory_size


class CompiledSimulator:
    """Plays any of the numbered episodes that one seed deals."""

    def __init__(
        self,
        agent: CompiledAgent,
        game: CompiledGame,
        objective: Objective,
        deals: int,
        agent_key: int,
    ) -> None:
        self._agent, self._game, self._keys = agent, game, (deals, agent_key)
        self._kernel = kernel(_play, game.rules, agent.strategy)
        self._limits = limits_of(game, objective, _PATIENCE)
        self._needs_limits = not (game.longest_episode and objective.is_plain)

    def samples(self, episodes: int, log: DecisionLog | None) -> Iterator[Sample]:
        """Yields a sample per chunk. Chunks are fixed and in order, so threads change no result."""
        steps = self._game.longest_episode or min(self._limits.steps, _USUAL_LONGEST)
        size = max(1, _WORK_PER_CHUNK // work_per_episode(self._game, self._agent, steps))
        self._sample(0, 1)  # Compiling happens here, in the thread that Ctrl-C reaches.
        threads = thread_count()
        with ThreadPoolExecutor(threads) as pool:
            recording = pool.submit(self._record, episodes, log) if log else None
            pending: deque[Future[Sample]] = deque()
            for first in range(0, episodes, size):
                pending.append(pool.submit(self._sample, first, min(first + size, episodes)))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)
            if recording:
                recording.result()

    def _record(self, episodes: int, log: DecisionLog) -> None:
        """Plays the first episodes again for the log, as recording takes the loop out of SIMD."""
        limits = self._limits
        if limits.steps > LONGEST_EPISODE:
            limits = limits._replace(steps=LONGEST_EPISODE, must_end=True)
        size = max(1, _CELLS_PER_RECORD // (limits.steps * self._game.observation_size))
        if not self._game.longest_episode:
            size = max(size, _FEWEST_RECORDED)
        room = size * limits.steps
        observations = self._game.blank_observations(room)
        buffers: list[Array] = [observations, np.zeros(room, np.int64), np.zeros(room)]
        last = min(episodes, log.most_episodes)
        while log.episodes < last and not log.is_full:
            lengths = np.zeros(min(size, last - log.episodes), np.int64)
            record = Episodes(lengths, *buffers)
            try:
                self._sample(log.episodes, log.episodes + len(lengths), limits, record)
            except EndlessEpisodeError:
                return log.give_up()
            log.add(Episodes(lengths, *(buffer[: lengths.sum()] for buffer in buffers)))

    def _sample(
        self, first: int, last: int, limits: Limits | None = None, record: Episodes | None = None
    ) -> Sample:
        """Plays the episodes from `first` up to `last`, and fills the `record` if there is one."""
        game, agent, limits = self._game, self._agent, limits or self._limits
        state, obs = np.zeros(game.state_size, np.int64), game.blank_observations()
        mask = np.zeros(game.actions, np.int8)
        notes = None if agent.memoryless else np.zeros(agent.memory_size, np.int64)
        (totals, squares), tallies = np.zeros((2, _LANES)), np.zeros(MOST_TALLIES, np.int64)
        settings = agent.hears_rewards, limits if self._needs_limits else None, record, *self._keys
        cut_off = self._kernel(
            state, obs, mask, notes, *settings, first, last, totals, squares, tallies
        )
        if cut_off == _ENDLESS:
            raise EndlessEpisodeError(agent.name, limits.steps)
        return Sample.of_sums(game, last - first, totals.sum(), squares.sum(), tallies, cut_off)
