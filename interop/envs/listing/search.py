"""Searches breadth first through an env's states, and records what each action does in each."""

import math
import sys
import time
from collections.abc import Hashable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym

from ....core.exact.model import END
from ....core.progress import ShowProgress
from ...code.errors import describe_error
from .forks import FORKS, CannotList
from .growth import why_starts_differ, why_too_large
from .observations import frozen
from .paths import PathEnumerator, sum_by_key
from .states import NewVariable, SavedState, StateKeeper

# Work is counted and not timed, so that what is listed does not depend on the machine. A call is
# one unit, and the draws that it makes and the items that it stores or shows add to that.
_WORK, _ITEMS_PER_UNIT, _ITEMS_PER_DRAW = 400_000, 100, 20
_BYTES, _BYTES_PER_STATE, _BYTES_PER_VALUE_SHOWN = 1e9, 600, 48
_CPU_SECONDS, _FEWEST_CPU_SECONDS = 25, 10  # For an env whose own steps are slow.
_WORK_PAST_TIME_LIMIT = 0.2  # As a share of all work.
_MOST_EPISODES = 4  # By then, `reset` must have stopped giving new start distributions.
# These errors come from a bug in the env's code. Any other may say that a move is illegal.
_BUGS = (
    *(ArithmeticError, AttributeError, ImportError, LookupError, MemoryError, NameError),
    *(OSError, RecursionError, TypeError),
)
_LARGEST_DROPPED_REWARD = 1e-6  # The most that the paths which were cut off may add to a value.


class Arrival(NamedTuple):
    """Where one path through `reset` or `step` leads."""

    state: int  # Its number, or END.
    obs: int  # The number of the observation.
    reward: float = 0.0
    truncated: bool = False


Distribution = dict[Arrival, float]
Moves = dict[int, list[Distribution]]  # By state and action. An illegal action's is empty.


class _IllegalAction(CannotList):
    """The env raised an error for an action before it drew anything."""


class EndlessPastTimeLimit(BaseException):
    """The env cannot be listed beyond its time limit, though it may be up to there."""


class SearchLimits:
    """The limits on work, memory and time for one listing, which may take two searches."""

    def __init__(self, effort: float, show_progress: ShowProgress) -> None:
        self.most_work, self.work_done, self.show_progress = _WORK * effort, 0.0, show_progress
        self.most_bytes = _BYTES * effort
        self.deadline = time.thread_time() + max(_FEWEST_CPU_SECONDS, _CPU_SECONDS * effort)


class StateSearch:
    """A breadth-first search, in which states and observations are numbered as they are found.

    Attributes:
        moves: What each action does. A state that only a truncation leads to is left out.
        starts: The distinct distributions that `reset` gives. The first is from the env as it was
            found, and the others are from states in which an episode can end.
    """

    def __init__(
        self, env: gym.Env[Any, Any], keeper: StateKeeper, actions: range, limits: SearchLimits
    ) -> None:
        self.env, self.keeper, self.actions, self._limits = env, keeper, actions, limits
        self._work_before, self._calls, self._items = limits.work_done, 0, 0
        self.paths, self.has_masks = PathEnumerator(), env.has_wrapper_attr("action_masks")
        FORKS.draws = 0

    @property
    def _work(self) -> float:
        items = self._items + self.keeper.items_handled + FORKS.draws * _ITEMS_PER_DRAW
        return self._work_before + self._calls + items / _ITEMS_PER_UNIT

    def run(self, time_limit: int | None) -> None:
        """Searches, and starts again whenever a new state variable turns up.

        `time_limit` is that of any `TimeLimit` wrapper which has been bypassed. The search raises
        `EndlessPastTimeLimit` if it fails only beyond that many steps.
        """
        self._time_limit = time_limit
        while True:
            try:
                return self._search_once()
            except NewVariable:
                continue
            except CannotList:
                try:  # The cause may be a variable that is not known yet, or a generator.
                    self.keeper.check_constants()
                except NewVariable:
                    continue
                if self._work_at_time_limit < math.inf:  # No episode gets as far as the cause.
                    raise EndlessPastTimeLimit from None
                raise

    def _search_once(self) -> None:
        self.states: list[SavedState] = []
        self.observations: list[Any] = []
        self._observation_sizes: list[int] = []
        self.moves: Moves = {}
        self._state_numbers: dict[Hashable, int] = {}
        self._observation_numbers: dict[Hashable, int] = {}
        self._final_states: dict[Hashable, SavedState] = {}
        self._work_at_time_limit, self._bytes = math.inf, 0.0
        self.initial = self.keeper.restart()
        traces = self.paths.traces(partial(self.call, self.initial, None))
        self.starts = [sum_by_key((trace.outcome, trace.chance) for trace in traces)]
        self._sample_scripts = list(dict.fromkeys([traces[0].script, traces[-1].script]))
        self._reset_samples = {self._sample_reset(self.initial)}
        self._sampled_states: set[Hashable] = set()
        new_starts = self.starts[:]
        for _ in range(_MOST_EPISODES):
            self._explore(new_starts)
            new_starts = self._new_starts()
            self.starts += new_starts
            if not new_starts:
                self.keeper.check_constants()
                return self._check_dropped_paths()
        raise self.starts_differ(new_starts[0])

    def starts_differ(self, later_start: Distribution) -> CannotList:
        """Returns the refusal for an env whose `reset` depends on earlier episodes."""
        first = [self.states[arrival.state] for arrival in self.starts[0]]
        later = [self.states[arrival.state] for arrival in later_start]
        return CannotList(why_starts_differ(self.keeper, first, later))

    def _explore(self, frontier: list[Distribution]) -> None:
        """Fills in `moves` for every state that can be reached from these distributions."""
        depth = 0
        while frontier:
            reached = dict.fromkeys(
                arrival.state
                for distribution in frontier
                for arrival in distribution
                if arrival.state != END and not arrival.truncated
            )
            if depth == self._time_limit:
                self._work_at_time_limit = min(self._work, self._work_at_time_limit)
            frontier, depth = [], depth + 1
            for number in reached:
                if number not in self.moves:
                    self.moves[number] = self._try_every_action(self.states[number])
                    frontier += self.moves[number]

    def _try_every_action(self, state: SavedState) -> list[Distribution]:
        by_action: list[Distribution] = []
        for action in self.actions:
            try:
                by_action.append(self._distribution(state, action))
            except _IllegalAction:
                self.keeper.save()  # The env may have changed something before it raised.
                by_action.append({})
                if len(by_action) == len(self.actions) and not any(by_action):
                    raise
        return by_action

    def _distribution(self, state: SavedState, action: int | None) -> Distribution:
        traces = self.paths.traces(partial(self.call, state, action))
        return sum_by_key((trace.outcome, trace.chance) for trace in traces)

    def _new_starts(self) -> list[Distribution]:
        """Resets the env wherever an episode may end, and returns any new start distributions."""
        may_end_anywhere = self._time_limit or not self._final_states
        starts = []
        for state in [*self._final_states.values(), *(self.states if may_end_anywhere else ())]:
            if state.key not in self._sampled_states:
                self._sampled_states.add(state.key)
                sample = self._sample_reset(state)
                if sample not in self._reset_samples or None in sample:
                    self._reset_samples.add(sample)
                    starts.append(self._distribution(state, None))
        return [start for start in starts if start not in self.starts]

    def _sample_reset(self, state: SavedState) -> tuple[Hashable, ...]:
        """Returns what two paths through `reset` give, since all would be slow in every state."""
        reset = partial(self.call, state, None)
        traces = [FORKS.run(reset, script) for script in self._sample_scripts]
        return tuple(trace.outcome and (trace.outcome, trace.chance) for trace in traces)

    def call(self, state: SavedState, action: int | None) -> Arrival:
        """Loads a state and steps the env from it, or resets the env if `action` is None."""
        self._calls += 1
        self._check_limits()
        self.keeper.load(state)
        obs, reward, terminated, truncated = self.play(action)
        after = self.keeper.save()
        if (terminated or truncated) and after.key not in self._final_states:
            self._final_states[after.key] = after
            self._count_memory(after, state)
        if terminated:
            return Arrival(END, obs, reward)
        number = self._state_numbers.setdefault(after.key, len(self.states))
        if number == len(self.states):
            self.states.append(after)
            self._count_memory(after, state)
        return Arrival(number, obs, reward, truncated)

    def _count_memory(self, new: SavedState, before: SavedState) -> None:
        size = _BYTES_PER_STATE + sum(map(sys.getsizeof, new.values))
        size += 0 if new.heap is before.heap else new.heap.size
        # A number that keeps being squared would soon make a single step take hours.
        self._bytes += size if size < self._limits.most_bytes / 400 else math.inf

    def play(self, action: int | None) -> tuple[int, float, bool, bool]:
        """Steps or resets the env as it is. Returns the observation's number, reward and flags."""
        may_be_illegal = action is not None
        try:
            if action is None:
                obs, info = self.env.reset(seed=None)
                self.has_masks |= "action_mask" in (info or ())
                reward, terminated, truncated = 0.0, False, False
            else:
                result = self.env.step(action)
                may_be_illegal = False
                obs, paid, terminated, truncated, _ = result
                reward, terminated, truncated = float(paid), bool(terminated), bool(truncated)
            key = frozen(obs)
            number = self._observation_numbers.setdefault(key, len(self.observations))
        except Exception as error:
            FORKS.check_not_interrupted()
            call = "reset()" if action is None else f"step({action})"
            is_illegal = may_be_illegal and not (FORKS.has_drawn or isinstance(error, _BUGS))
            refusal = _IllegalAction if is_illegal else CannotList
            raise refusal(f"{call} failed with {describe_error(error)}") from None
        FORKS.check_not_interrupted()
        if not math.isfinite(reward):
            raise CannotList(f"step({action}) gave the reward {reward}")
        if number == len(self.observations):
            self.observations.append(deepcopy(obs))
            self._observation_sizes.append(size := _count_values(key))
            self._bytes += _BYTES_PER_VALUE_SHOWN * size + sys.getsizeof(key)
        self._items += self._observation_sizes[number]
        return number, reward, terminated, truncated

    def _check_limits(self) -> None:
        limits = self._limits
        work = limits.work_done = self._work
        if work > self._work_at_time_limit + limits.most_work * _WORK_PAST_TIME_LIMIT:
            raise EndlessPastTimeLimit
        is_spent = work > limits.most_work or self._bytes > limits.most_bytes
        if is_spent or time.thread_time() > limits.deadline:
            raise CannotList(why_too_large(self.keeper, self.states, len(self.moves), self._calls))
        if self._calls % 1024 == 0:
            limits.show_progress(len(self.moves), len(self.states))

    def _check_dropped_paths(self) -> None:
        """Refuses an env in which a tiny chance pays a huge reward, like the St Petersburg game."""
        if self.paths.most_dropped:
            arrivals = (arrival for row in self.moves.values() for arrival in arrivals_in(row))
            largest = max(abs(arrival.reward) for arrival in arrivals)
            if self.paths.most_dropped * largest > _LARGEST_DROPPED_REWARD:
                raise CannotList(
                    "its draws can go on without end, and its rewards grow so large that the "
                    "paths that were too long to follow may matter; put a bound on the draws"
                )


def arrivals_in(distributions: list[Distribution]) -> list[Arrival]:
    return [arrival for distribution in distributions for arrival in distribution]


def _count_values(key: Hashable) -> int:
    return sum(map(_count_values, key)) if isinstance(key, tuple) else 1
