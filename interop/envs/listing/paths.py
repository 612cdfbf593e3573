"""Runs a call once for each way that its random draws can fall."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, cycle, islice
from typing import Any

from .forks import FORKS, NEGLIGIBLE, Call, GoOn, Refusal, Run, Script, Sites

_MOST_DROPPED = 1e-12
_TRIAL_RUNS = 3
_OTHER_DRAWS = (
    "it made other draws when a call was repeated, so it reads a clock, or has a generator or "
    "state out of reach; keep its state in attributes, and draw from self.np_random"
)


class Paths:
    """Finds the paths through the calls of one env.

    Attributes:
        most_dropped: The greatest chance that was dropped from any one call.
    """

    def __init__(self) -> None:
        self.most_dropped, self._has_endless_paths = 0.0, False

    def through(self, call: Call) -> list[Run]:
        """The runs that finish, whose chances sum to 1 but for what was dropped."""
        runs: list[Run] = []
        if not self._has_endless_paths:
            for run in _depth_first(call, _first_way, False):
                runs.append(run)
                if run.outcome is None:
                    self._has_endless_paths = True
                    break
        if self._has_endless_paths:
            runs = _RetrySearch(call).runs()
        dropped = sum(run.dropped + run.chance * (run.outcome is None) for run in runs)
        if dropped > _MOST_DROPPED:
            raise Refusal(
                "its draws can go on without end, and the paths that were too long to follow have "
                f"a chance of {dropped:.2g}; put a bound on the draws"
            )
        if abs(sum(run.chance for run in runs) - 1) > 1e-9:
            raise Refusal(_OTHER_DRAWS)
        self.most_dropped = max(self.most_dropped, dropped)
        return [run for run in runs if run.outcome is not None]


def chances_of(runs: list[Run]) -> dict[Any, float]:
    """The chance of each outcome."""
    chances = defaultdict[Any, float](float)
    for run in runs:
        chances[run.outcome] += run.chance
    return dict(chances)


def _first_way(width: int, sites: Sites) -> int:
    return 0


def _first_way_at_a_new_site(width: int, sites: Sites) -> int | None:
    return None if _earlier_visits(sites) else 0


def _earlier_visits(sites: Sites) -> list[int]:
    """The earlier forks of a path that were at the same site as its last."""
    return [at for at in range(len(sites) - 1) if sites[at][0] == sites[-1][0]]


def _depth_first(call: Call, go_on: GoOn, notes_sites: bool) -> Iterator[Run]:
    """A run that was stopped is taken further if the caller adds a way to its script."""
    script: Script = ()
    widths: list[int] = []
    while True:
        run = FORKS.run(call, script, go_on, notes_sites)
        if len(run.widths) != len(run.script) or run.widths[: len(widths)] != widths:
            raise Refusal(_OTHER_DRAWS)
        yield run
        script, widths = run.script, run.widths
        if len(script) > len(widths):
            continue
        last = len(script) - 1
        while last >= 0 and script[last] + 1 == widths[last]:
            last -= 1
        if last < 0:
            return
        script, widths = (*script[:last], script[last] + 1), widths[: last + 1]


@dataclass
class _Loop:
    head: Script  # What leads to its first draw.
    chance: float  # Of getting there.
    retries: list[Run] = field(default_factory=list)  # The runs that come back to that draw.
    runs: list[Run] = field(default_factory=list)  # All that enter it.

    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.outcome is not None]

    def after_retry(self, retry: Run, run: Run) -> Run:
        """What a run should become if this retry comes first."""
        start = len(self.head)
        return replace(
            run,
            script=retry.script + run.script[start:],
            widths=retry.widths + run.widths[start:],
            chance=run.chance * retry.chance / self.chance,
        )

    def chance_of_retry(self) -> float:
        return sum(retry.chance for retry in self.retries) / self.chance


class _RetrySearch:
    """For a call that draws until it suits, whose paths may multiply too fast to be dropped.

    A retry starts its loop anew, so its chance is shared among the other ways on from there. A
    path that comes back to the same draw counts as one only if trials show that it leaves no trace.
    """

    def __init__(self, call: Call) -> None:
        self._call, self._random = call, random.Random(0)
        self._not_retries: set[tuple[Script, Script]] = set()  # Each with its supposed head.
        self._trials: dict[Script, list[Run]] = {}

    def runs(self) -> list[Run]:
        while True:
            runs, loops = self._search()
            loop_of = {retry.script: loop for loop in loops for retry in loop.retries}
            false_retries = [run for loop in loops for run in self._false_retries(loop, loop_of)]
            if not false_retries:
                break
            self._not_retries.update(
                (run.script, loop_of[run.script].head) for run in false_retries
            )
        for loop in sorted(loops, key=lambda loop: -len(loop.head)):  # Inner loops come first.
            share_that_leaves = 1 - loop.chance_of_retry()
            for run in loop.runs:
                run.chance /= share_that_leaves
                run.dropped /= share_that_leaves
        return [run for run in runs if run.script not in loop_of]

    def _search(self) -> tuple[list[Run], list[_Loop]]:
        runs: list[Run] = []
        loops: dict[Script, _Loop] = {}
        for run in _depth_first(self._call, _first_way_at_a_new_site, True):
            if run.outcome is None and run.chance >= NEGLIGIBLE:
                if (start := self._start_of_retry(run)) is None:
                    run.script += (0,)
                    continue
                loop = _Loop(run.script[:start], run.sites[start][1])
                loops.setdefault(loop.head, loop).retries.append(run)
            runs.append(run)
        for run in runs:
            for head in (run.script[:length] for length in range(len(run.script))):
                if head in loops:
                    loops[head].runs.append(run)
        return runs, list(loops.values())

    def _start_of_retry(self, run: Run) -> int | None:
        """The earlier fork from which some random ways on give the same with this detour."""
        for start in _earlier_visits(run.sites):
            if (run.script, run.script[:start]) in self._not_retries:
                continue
            trials = self._random_runs_from(run.script[:start])
            if trials and all(self._gives_the_same(run.script, start, trial) for trial in trials):
                return start
        return None

    def _random_runs_from(self, head: Script) -> list[Run]:
        def any_way(width: int, sites: Sites) -> int:
            return self._random.randrange(width)

        if head not in self._trials:
            runs = (FORKS.run(self._call, head, any_way) for _ in range(_TRIAL_RUNS))
            self._trials[head] = [run for run in runs if run.outcome is not None]
        return self._trials[head]

    def _gives_the_same(self, detour: Script, start: int, run: Run) -> bool:
        again = FORKS.run(self._call, detour + run.script[start:])
        return again.outcome == run.outcome and again.widths[len(detour) :] == run.widths[start:]

    def _false_retries(self, loop: _Loop, loop_of: dict[Script, _Loop]) -> list[Run]:
        """Each way out must give the same after each retry, and after as many as could matter."""
        finished, start = loop.finished(), len(loop.head)
        if not finished or loop.chance_of_retry() > 0.999:
            return loop.retries
        if any(len(loop_of.get(run.script, loop).head) < start for run in loop.runs):
            return loop.retries  # It lies within another loop, so trials could mislead.
        # What is a retry here or further in must still be one after a retry.
        checked = list(finished)
        for run in loop.runs:
            if inner := loop_of.get(run.script):
                ways_out = inner.finished()
                checked += [inner.after_retry(run, way) for way in ways_out[:1] + ways_out[1:][-1:]]

        def leaves_no_trace(retry: Run, run: Run) -> bool:
            expected = loop.after_retry(retry, run)
            again = FORKS.run(self._call, expected.script)
            return again.outcome == run.outcome and math.isclose(again.chance, expected.chance)

        if failed := [r for r in loop.retries if not all(leaves_no_trace(r, f) for f in checked)]:
            return failed
        rounds = math.ceil(math.log(_MOST_DROPPED, loop.chance_of_retry()))
        detours = islice(cycle(retry.script[start:] for retry in loop.retries), rounds)
        long_way = (*loop.head, *chain.from_iterable(detours))
        ends = finished[0], finished[-1]
        return (
            [] if all(self._gives_the_same(long_way, start, run) for run in ends) else loop.retries
        )
