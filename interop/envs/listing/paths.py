"""Enumerates the paths through a call, by running it once for each way that its draws can fall."""

import math
import random
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, cycle, islice
from typing import TypeVar

from .forks import FORKS, NEGLIGIBLE, Call, CallTrace, CannotList, Chooser, ForkScript, Sites

KeyT = TypeVar("KeyT", bound=Hashable)
_MOST_DROPPED = 1e-12
_TRIAL_RUNS = 3
_OTHER_DRAWS = (
    "it made other draws when a call was repeated, so it reads a clock, or has a generator or "
    "state out of reach; keep its state in attributes, and draw from self.np_random"
)


def sum_by_key(pairs: Iterable[tuple[KeyT, float]]) -> dict[KeyT, float]:
    """Adds up the chances that have equal keys."""
    totals: dict[KeyT, float] = {}
    for key, chance in pairs:
        totals[key] = totals.get(key, 0.0) + chance
    return totals


class PathEnumerator:
    """Enumerates the paths through the calls of one env.

    Attributes:
        most_dropped: The greatest chance that was cut off from any one call.
    """

    def __init__(self) -> None:
        self.most_dropped, self._has_endless_paths = 0.0, False

    def traces(self, call: Call) -> list[CallTrace]:
        """Returns the traces that finish. Their chances sum to 1, apart from what was cut off."""
        traces: list[CallTrace] = []
        if not self._has_endless_paths:
            for trace in _depth_first(call, lambda width, sites: 0, record_sites=False):
                traces.append(trace)
                if trace.outcome is None:
                    self._has_endless_paths = True
                    break
        if self._has_endless_paths:
            traces = _RetrySearch(call).traces()
        dropped = sum(trace.dropped + trace.chance * (trace.outcome is None) for trace in traces)
        if dropped > _MOST_DROPPED:
            raise CannotList(
                "its draws can go on without end, and the paths that were too long to follow have "
                f"a chance of {dropped:.2g}; put a bound on the draws"
            )
        if abs(sum(trace.chance for trace in traces) - 1) > 1e-9:
            raise CannotList(_OTHER_DRAWS)
        self.most_dropped = max(self.most_dropped, dropped)
        return [trace for trace in traces if trace.outcome is not None]


def _depth_first(call: Call, chooser: Chooser, record_sites: bool) -> Iterator[CallTrace]:
    """Yields a trace for each path, advancing the script like an odometer.

    To go further along an abandoned path, the caller appends a branch to its trace's script.
    """
    script: ForkScript = ()
    widths: list[int] = []
    while True:
        trace = FORKS.run(call, script, chooser, record_sites)
        if len(trace.widths) != len(trace.script) or trace.widths[: len(widths)] != widths:
            raise CannotList(_OTHER_DRAWS)
        yield trace
        script, widths = trace.script, trace.widths
        if len(script) > len(widths):
            continue
        last = len(script) - 1
        while last >= 0 and script[last] + 1 == widths[last]:
            last -= 1
        if last < 0:
            return
        script, widths = (*script[:last], script[last] + 1), widths[: last + 1]


def _earlier_visits(sites: Sites) -> list[int]:
    """Returns the positions of a path's earlier forks that have the same site as its last."""
    return [position for position, (site, _) in enumerate(sites[:-1]) if site == sites[-1][0]]


@dataclass
class _RetryLoop:
    """A loop in the env's code that draws again until it accepts the result."""

    prefix: ForkScript  # The script that leads to its first draw.
    chance: float  # Of getting there.
    # Those that come back to the first draw.
    retries: list[CallTrace] = field(default_factory=list)
    traces: list[CallTrace] = field(default_factory=list)  # All that enter the loop.

    def exits(self) -> list[CallTrace]:
        return [trace for trace in self.traces if trace.outcome is not None]

    def after_retry(self, retry: CallTrace, trace: CallTrace) -> CallTrace:
        """Returns the trace that is expected if `retry` comes first and `trace` follows."""
        start = len(self.prefix)
        return replace(
            trace,
            script=retry.script + trace.script[start:],
            widths=retry.widths + trace.widths[start:],
            chance=trace.chance * retry.chance / self.chance,
        )

    def chance_of_retry(self) -> float:
        return sum(retry.chance for retry in self.retries) / self.chance


class _RetrySearch:
    """Enumerates a call that does rejection sampling, whose paths multiply too fast to cut off.

    A retry starts its loop anew, so by the geometric series each way out of the loop has the chance
    p / (1 - P(retry)). A path that comes back to the same draw counts as a retry only if trial runs
    show that it has no effect on what follows.
    """

    def __init__(self, call: Call) -> None:
        self._call, self._random = call, random.Random(0)
        # Each with its supposed prefix.
        self._not_retries: set[tuple[ForkScript, ForkScript]] = set()
        self._trials: dict[ForkScript, list[CallTrace]] = {}

    def traces(self) -> list[CallTrace]:
        """Returns every trace but the retries, whose chance is shared among the others."""
        while True:
            traces, loops = self._search()
            loop_of = {retry.script: loop for loop in loops for retry in loop.retries}
            disproved = [retry for loop in loops for retry in self._false_retries(loop, loop_of)]
            if not disproved:
                break
            for retry in disproved:
                self._not_retries.add((retry.script, loop_of[retry.script].prefix))
        for loop in sorted(loops, key=lambda loop: -len(loop.prefix)):  # Inner loops come first.
            chance_of_exit = 1 - loop.chance_of_retry()
            for trace in loop.traces:
                trace.chance /= chance_of_exit
                trace.dropped /= chance_of_exit
        return [trace for trace in traces if trace.script not in loop_of]

    def _search(self) -> tuple[list[CallTrace], list[_RetryLoop]]:
        """Enumerates the paths, and stops each where it seems to be a retry."""

        def stop_at_a_repeated_site(width: int, sites: Sites) -> int | None:
            return None if _earlier_visits(sites) else 0

        traces: list[CallTrace] = []
        loops: dict[ForkScript, _RetryLoop] = {}
        for trace in _depth_first(self._call, stop_at_a_repeated_site, record_sites=True):
            if trace.outcome is None and trace.chance >= NEGLIGIBLE:
                if (start := self._start_of_retry(trace)) is None:
                    trace.script += (0,)
                    continue
                loop = _RetryLoop(trace.script[:start], trace.sites[start][1])
                loops.setdefault(loop.prefix, loop).retries.append(trace)
            traces.append(trace)
        for trace in traces:
            for length in range(len(trace.script)):
                if (prefix := trace.script[:length]) in loops:
                    loops[prefix].traces.append(trace)
        return traces, list(loops.values())

    def _start_of_retry(self, trace: CallTrace) -> int | None:
        """Returns the position of the fork that this path seems to have come back to, if any."""
        for start in _earlier_visits(trace.sites):
            if (trace.script, trace.script[:start]) in self._not_retries:
                continue
            trials = self._random_traces_from(trace.script[:start])
            if trials and all(self._ends_alike(trace.script, start, trial) for trial in trials):
                return start
        return None

    def _random_traces_from(self, prefix: ForkScript) -> list[CallTrace]:
        def any_branch(width: int, sites: Sites) -> int:
            return self._random.randrange(width)

        if prefix not in self._trials:
            traces = (FORKS.run(self._call, prefix, any_branch) for _ in range(_TRIAL_RUNS))
            self._trials[prefix] = [trace for trace in traces if trace.outcome is not None]
        return self._trials[prefix]

    def _ends_alike(self, detour: ForkScript, start: int, trace: CallTrace) -> bool:
        """Tells whether a trace ends as before if `detour` replaces its first `start` branches."""
        rerun = FORKS.run(self._call, detour + trace.script[start:])
        has_same_forks = rerun.widths[len(detour) :] == trace.widths[start:]
        return rerun.outcome == trace.outcome and has_same_forks

    def _false_retries(
        self, loop: _RetryLoop, loop_of: dict[ForkScript, _RetryLoop]
    ) -> list[CallTrace]:
        """Returns those of a loop's supposed retries that prove to affect what follows."""
        exits, start = loop.exits(), len(loop.prefix)
        if not exits or loop.chance_of_retry() > 0.999:
            return loop.retries
        if any(len(loop_of.get(trace.script, loop).prefix) < start for trace in loop.traces):
            return loop.retries  # It lies within another loop, so trials could mislead.

        # Each exit must be the same after each retry, and so must each retry here or further in.
        sequels = list(exits)
        for trace in loop.traces:
            if inner := loop_of.get(trace.script):
                first_and_last = inner.exits()
                del first_and_last[1:-1]
                sequels += [inner.after_retry(trace, way_out) for way_out in first_and_last]

        def is_unaffected(sequel: CallTrace, retry: CallTrace) -> bool:
            expected = loop.after_retry(retry, sequel)
            rerun = FORKS.run(self._call, expected.script)
            return rerun.outcome == sequel.outcome and math.isclose(rerun.chance, expected.chance)

        def is_retry(retry: CallTrace) -> bool:
            return all(is_unaffected(sequel, retry) for sequel in sequels)

        if disproved := [retry for retry in loop.retries if not is_retry(retry)]:
            return disproved

        # A loop may give up after many rounds, so retry for as long as the chance could matter.
        rounds = math.ceil(math.log(_MOST_DROPPED, loop.chance_of_retry()))
        detours = islice(cycle(retry.script[start:] for retry in loop.retries), rounds)
        long_detour = (*loop.prefix, *chain.from_iterable(detours))
        if all(self._ends_alike(long_detour, start, trace) for trace in (exits[0], exits[-1])):
            return []
        return loop.retries
