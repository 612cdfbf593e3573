"""Lists every state that an env can reach, with what each action does there."""

import math
import sys
import time
from collections.abc import Hashable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym

from ....core.exact.model import END
from ....core.progress import Show
from ...code.errors import describe_error
from .forks import FORKS, Refusal
from .growth import changing_between_episodes, too_large
from .observations import frozen
from .paths import Paths, chances_of
from .states import NewVariable, State, StateKeeper

# Work is counted, so that what is listed does not depend on the machine. A call is one unit, and
# the draws that it makes and the items that it stores or shows add to that.
_WORK, _ITEMS_PER_UNIT, _ITEMS_PER_DRAW = 400_000, 100, 20
_BYTES, _BYTES_PER_STATE, _BYTES_PER_VALUE_SHOWN = 1e9, 600, 48
_CPU_SECONDS, _FEWEST_CPU_SECONDS = 25, 10  # For an env whose own steps are slow.
_WORK_PAST_TIME_LIMIT = 0.2  # As a share of all.
_EPISODES_TO_SETTLE = 4
# These errors come from a slip in the env's code, and do not say that a move is illegal.
_SLIPS = (
    *(ArithmeticError, AttributeError, ImportError, LookupError, MemoryError, NameError),
    *(OSError, RecursionError, TypeError),
)
_LARGEST_DOUBT = 1e-6  # Of what the paths that were dropped may be worth.


class Outcome(NamedTuple):
    """What a call gave."""

    state: int  # Its number, or END.
    shown: int  # The number of the observation.
    reward: float = 0.0
    truncated: bool = False


Chances = dict[Outcome, float]


class _Rejection(Refusal):
    """The env raised an error for an action before it drew anything, so the move is illegal."""


class EndlessPastTimeLimit(BaseException):
    """The env cannot be listed beyond its time limit, though it may be up to there."""


class Budget:
    """The limits of one listing, which may take more than one search."""

    def __init__(self, effort: float, show: Show) -> None:
        self.most_work, self.spent, self.show = _WORK * effort, 0.0, show
        self.most_bytes = _BYTES * effort
        self.deadline = time.thread_time() + max(_FEWEST_CPU_SECONDS, _CPU_SECONDS * effort)


class Search:
    """A breadth-first search, in which states and observations are numbered as they are found.

    Attributes:
        moves: For each state, the outcomes of each action, of which an illegal one has none. A
            state that only a truncation leads to is left out.
        openings: The outcomes of `reset`: first from the env as it was found, and then from each
            state after which they may be different.
    """

    def __init__(
        self, env: gym.Env[Any, Any], keeper: StateKeeper, actions: range, budget: Budget
    ) -> None:
        self.env, self.keeper, self.actions, self._budget = env, keeper, actions, budget
        self._work_before, self._calls, self._items = budget.spent, 0, 0
        self.paths, self.has_masks, FORKS.draws = Paths(), False, 0

    @property
    def _work(self) -> float:
        items = self._items + self.keeper.items_handled + FORKS.draws * _ITEMS_PER_DRAW
        return self._work_before + self._calls + items / _ITEMS_PER_UNIT

    def run(self, time_limit: int | None) -> None:
        """`time_limit` is one that the env is not being held to.

        Raises:
            EndlessPastTimeLimit: Where it would help to hold the env to it.
        """
        self._time_limit = time_limit
        while True:
            try:
                return self._list()
            except NewVariable:
                continue
            except Refusal:
                try:  # The cause may be a variable that is not known yet, or a generator.
                    self.keeper.check_constants()
                except NewVariable:
                    continue
                if self._work_at_limit < math.inf:  # No episode gets as far as the cause.
                    raise EndlessPastTimeLimit from None
                raise

    def _list(self) -> None:
        self.states: list[State] = []
        self.observations: list[Any] = []
        self._sizes: list[int] = []  # Of the observations.
        self.moves: dict[int, list[Chances]] = {}
        self._state_numbers: dict[Hashable, int] = {}
        self._observation_numbers: dict[Hashable, int] = {}
        self._endings: dict[Hashable, State] = {}
        self._work_at_limit, self._bytes = math.inf, 0.0
        self.beginning = self.keeper.begin()
        runs = self.paths.through(partial(self.call, self.beginning, None))
        self.openings = [chances_of(runs)]
        self._probes = list(dict.fromkeys([runs[0].script, runs[-1].script]))
        self._signs_of_openings = {self._sign_of_opening(self.beginning)}
        self._probed: set[Hashable] = set()
        waiting = self.openings[:]
        for _ in range(_EPISODES_TO_SETTLE):
            self._explore(waiting)
            self.openings += (waiting := self._new_openings())
            if not waiting:
                self.keeper.check_constants()
                return self._check_what_was_dropped()
        raise self.depends_on_earlier_episodes(waiting[0])

    def depends_on_earlier_episodes(self, opening: Chances) -> Refusal:
        first, later = (
            [self.states[outcome.state] for outcome in chances]
            for chances in (self.openings[0], opening)
        )
        return Refusal(changing_between_episodes(self.keeper, first, later))

    def _explore(self, arrivals: list[Chances]) -> None:
        depth = 0
        while arrivals:
            reached = dict.fromkeys(
                outcome.state
                for chances in arrivals
                for outcome in chances
                if outcome.state != END and not outcome.truncated
            )
            if depth == self._time_limit:
                self._work_at_limit = min(self._work, self._work_at_limit)
            arrivals, depth = [], depth + 1
            for number in reached:
                if number not in self.moves:
                    self.moves[number] = self._moves_from(self.states[number])
                    arrivals += self.moves[number]

    def _moves_from(self, state: State) -> list[Chances]:
        moves: list[Chances] = []
        for action in self.actions:
            try:
                moves.append(chances_of(self.paths.through(partial(self.call, state, action))))
            except _Rejection:
                self.keeper.save()  # It may have changed something first.
                moves.append({})
                if len(moves) == len(self.actions) and not any(moves):
                    raise
        return moves

    def _new_openings(self) -> list[Chances]:
        """Reset the env wherever an episode may end, to see if the next one starts differently."""
        may_end_anywhere = self._time_limit or not self._endings
        ends = [*self._endings.values(), *(self.states if may_end_anywhere else ())]
        found = []
        for state in ends:
            if state.key not in self._probed:
                self._probed.add(state.key)
                sign = self._sign_of_opening(state)
                if sign not in self._signs_of_openings or None in sign:
                    self._signs_of_openings.add(sign)
                    found.append(chances_of(self.paths.through(partial(self.call, state, None))))
        return [opening for opening in found if opening not in self.openings]

    def _sign_of_opening(self, state: State) -> tuple[Hashable, ...]:
        runs = [FORKS.run(partial(self.call, state, None), script) for script in self._probes]
        return tuple(run.outcome and (run.outcome, run.chance) for run in runs)

    def call(self, state: State, action: int | None) -> Outcome:
        """Step the env from a state, or reset it if there is no action."""
        self._calls += 1
        self._check_limits()
        self.keeper.load(state)
        shown, reward, terminated, truncated = self.play(action)
        after = self.keeper.save()
        if (terminated or truncated) and after.key not in self._endings:
            self._endings[after.key] = after
            self._count_memory(after, state)
        if terminated:
            return Outcome(END, shown, reward)
        number = self._state_numbers.setdefault(after.key, len(self.states))
        if number == len(self.states):
            self.states.append(after)
            self._count_memory(after, state)
        return Outcome(number, shown, reward, truncated)

    def _count_memory(self, new: State, before: State) -> None:
        size = _BYTES_PER_STATE + sum(map(sys.getsizeof, new.values))
        size += 0 if new.heap is before.heap else new.heap.size
        # A number that keeps being squared would soon make a single step take hours.
        self._bytes += size if size < self._budget.most_bytes / 400 else math.inf

    def play(self, action: int | None) -> tuple[int, float, bool, bool]:
        """Make one call to the env as it stands."""
        may_reject = action is not None
        try:
            if action is None:
                obs, info = self.env.reset(seed=None)
                self.has_masks |= "action_mask" in (info or ())
                reward, terminated, truncated = 0.0, False, False
            else:
                answer = self.env.step(action)
                may_reject = False
                obs, paid, terminated, truncated, _ = answer
                reward, terminated, truncated = float(paid), bool(terminated), bool(truncated)
            key = frozen(obs)
            shown = self._observation_numbers.setdefault(key, len(self.observations))
        except Exception as error:
            FORKS.check_not_interrupted()
            call = "reset()" if action is None else f"step({action})"
            is_rejection = may_reject and not (FORKS.has_drawn or isinstance(error, _SLIPS))
            refusal = _Rejection if is_rejection else Refusal
            raise refusal(f"{call} failed with {describe_error(error)}") from None
        FORKS.check_not_interrupted()
        if not math.isfinite(reward):
            raise Refusal(f"step({action}) gave the reward {reward}")
        if shown == len(self.observations):
            self.observations.append(deepcopy(obs))
            self._sizes.append(_count_of_values(key))
            self._bytes += _BYTES_PER_VALUE_SHOWN * self._sizes[-1] + sys.getsizeof(key)
        self._items += self._sizes[shown]
        return shown, reward, terminated, truncated

    def _check_limits(self) -> None:
        budget = self._budget
        work = budget.spent = self._work
        if work > self._work_at_limit + budget.most_work * _WORK_PAST_TIME_LIMIT:
            raise EndlessPastTimeLimit
        is_spent = work > budget.most_work or self._bytes > budget.most_bytes
        if is_spent or time.thread_time() > budget.deadline:
            raise Refusal(too_large(self.keeper, self.states, len(self.moves), self._calls))
        if self._calls % 1024 == 0:
            budget.show(len(self.moves), len(self.states))

    def _check_what_was_dropped(self) -> None:
        """A tiny chance of a huge reward is not negligible, as in the St Petersburg game."""
        if self.paths.most_dropped:
            chances = (chances for moves in self.moves.values() for chances in moves)
            largest = max(abs(outcome.reward) for outcomes in chances for outcome in outcomes)
            if self.paths.most_dropped * largest > _LARGEST_DOUBT:
                raise Refusal(
                    "its draws can go on without end, and its rewards grow so large that the "
                    "paths that were too long to follow may matter; put a bound on the draws"
                )


def _count_of_values(key: Hashable) -> int:
    return sum(map(_count_of_values, key)) if isinstance(key, tuple) else 1
