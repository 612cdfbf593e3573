"""Makes a game of a problem: a table if it can be enumerated, or else a game played in Python."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np

from ..arrays import Array, Bools, Ints
from ..display.grid import Grid, grid_of_pairs
from ..exact.model import END, Graph
from ..exact.table import TransitionTable, graph_of_states
from ..outline import GameOutline
from ..problem import Problem
from ..state_words import distinguishing_words
from ..tabled_game import TabledGame
from .calls import CheckedProblem, ImpureError, ProblemError, TooLargeError, brief
from .enumeration import REPEATS, Enumeration
from .first_calls import FirstCallCheck
from .masks import MaskReader
from .observations import Encoding, distinct, observations_of, really_differ
from .options import identity_of
from .rejection import with_stand_ins
from .repetition import RecordedMoves, check_repeated_calls
from .stored_state import StoredState, restore

_MOST_NAMED = 5  # Variables, in an error message.

# The problems that proved too large, each with its `MaskReader.numbers_are_flags`. Finding that out
# takes seconds, and a stale entry only makes a game simulated that could have been solved.
_TOO_LARGE: dict[tuple[type, str], bool | None] = {}


class TabledProblem(TabledGame):
    """A problem that has been enumerated into a table."""

    _seen: list[Hashable]  # [observation]: the value that `observe` returned.
    _rejected: Bools  # [observation, action]. Pickles from earlier versions lack it.

    def __init__(self, listed: Enumeration) -> None:
        self._problem = problem = listed.problem
        self._states, self._ending_states = listed.states, listed.only_ending_states()
        declared = getattr(problem.problem, "observation_space", None)
        values = listed.observed, listed.observed_only_at_end
        space, rows, fits, layout = observations_of(*values, declared)
        observed_in = np.fromiter(listed.observed_in, np.int64, len(listed.states))
        if not (state_fits := fits[observed_in]).all():
            raise _outside_space(problem, listed.states[state_fits.argmin()], space)
        observations, numbers = self._number_observations(listed, space, rows, fits)
        observation_of, allowed = numbers[observed_in], listed.allowed()

        rejected = np.zeros(allowed.shape, bool)
        rejected.flat[[*listed.rejected]] = True
        self._rejected = np.zeros((len(observations), allowed.shape[1]), bool)
        states, actions = rejected.nonzero()
        self._rejected[observation_of[states], actions] = True
        graph, shown = _graph_of(
            listed, allowed, observation_of, numbers[listed.observed_in_ending]
        )
        graph, shown = with_stand_ins(graph, shown, rejected)
        table = TransitionTable(graph, observation_of, shown, observations)
        super().__init__(identity_of(problem.problem, layout), space, table)
        if table.hides_state and (self._masks[observation_of] != allowed).any():
            raise ProblemError(
                f"{problem.name}.allowed tells apart two observations that are the same "
                f"as {observations.dtype}; let `observe` return numbers that are further apart"
            )

    def _number_observations(
        self, listed: Enumeration, space: gym.Space[Any], rows: Array, fits: Bools
    ) -> tuple[Array, Ints]:
        """Returns the distinct observations, and each observed value's number among them.

        Values that round to one observation share a number. One that does not fit gets `REPEATS`.
        """
        numbers = np.full(len(fits) + 1, REPEATS)  # The last is for the index `REPEATS` itself.
        firsts, numbers[:-1][fits] = distinct(rows)
        self._seen = listed.observed + listed.observed_only_at_end
        if len(firsts) < len(fits):
            self._seen = [self._seen[index] for index in np.flatnonzero(fits)[firsts]]
            for value, number in zip(listed.observed, numbers, strict=False):
                if (first := self._seen[number]) != value and really_differ(first, value):
                    raise ProblemError(
                        f"{self._problem.name} shows {brief(first)} and {brief(value)}, which are "
                        f"the same in its observation_space {space}; leave that out to have one "
                        "derived, or let `observe` round them"
                    )
        return rows[firsts], numbers

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), type(self._problem.problem)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self._problem.action_names

    @property
    def states(self) -> Sequence[Hashable]:
        return self._states

    @property
    def ending_states(self) -> Sequence[Hashable]:
        return vars(self).get("_ending_states", ())  # type: ignore[no-any-return]

    @cached_property
    def grid(self) -> Grid | None:
        return grid_of_pairs(self._seen, self.table, self.action_names)

    @property
    def rules_in_words(self) -> str:
        return self._problem.rules()

    @property
    def numbers_its_values(self) -> bool:
        """Whether the observations are arbitrary numbers for the values that `observe` returns."""
        return len(self.layout) > 1 and isinstance(self.observation_space, gym.spaces.Discrete)

    def decode(self, obs: Any) -> Hashable:
        """Returns what the problem's `observe` returned for an observation of the env."""
        if (number := self.numbers_of([obs]).item()) < 0:
            raise ValueError(f"{obs!r} is no observation of {self}")
        return self._seen[int(number)]

    def rejects(self, obs: Any, action: int) -> bool:
        number = self.numbers_of([obs]).item()
        return number >= 0 and hasattr(self, "_rejected") and bool(self._rejected[number, action])

    def describe_observation(self, number: int) -> str:
        return self._problem.describe(self._seen[number])

    def describe_states(self, states: list[int]) -> list[str]:
        return distinguishing_words([self._states[state] for state in states])


def _graph_of(
    listed: Enumeration, allowed: Bools, observation_of: Ints, observation_of_ending: Ints
) -> tuple[Graph, Array]:
    """Returns the graph and each branch's next observation. It reuses the enumeration's arrays."""
    branches, start = listed.branches, np.zeros(len(listed.states))
    np.add.at(start, *map(np.array, zip(*listed.start, strict=True)))
    observation_by_code = np.append(observation_of, observation_of_ending[::-1]).astype(np.int32)
    shown = observation_by_code[branches.codes]
    leads_to = np.maximum(branches.codes, END, out=branches.codes)
    columns = branches.sizes, leads_to, branches.chance, branches.reward
    graph = graph_of_states(start, allowed, *columns)
    repeats = np.flatnonzero(shown == REPEATS)
    first_of_state = graph.first_branch[:: allowed.shape[1]]
    shown[repeats] = observation_of[first_of_state.searchsorted(repeats, "right") - 1]
    return graph, shown


class UntabledProblem(GameOutline):
    """A problem that is too large to enumerate. Its env calls its methods at every step."""

    def __init__(self, problem: CheckedProblem, why: str, mask_reader: MaskReader) -> None:
        self.problem, self.mask_reader = problem, mask_reader
        self._encoding = Encoding(problem.problem.observation_space)
        actions: gym.Space[Any] = gym.spaces.Discrete(len(problem.action_names))
        super().__init__(identity_of(problem.problem), self._encoding.space, actions, why)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.problem.action_names

    @property
    def rules_in_words(self) -> str:
        return self.problem.rules()

    def observation(self, state: Hashable, seen: Hashable, last: bool) -> Array | None:
        """Encodes what `observe` returned. It gives None for a `last` value outside the space."""
        obs = self._encoding.encode(seen)
        if obs is None and not last:
            raise _outside_space(self.problem, state, self._encoding.space)
        return obs

    def decode(self, obs: Any) -> Hashable:
        """Returns an observation of the env as the number or tuple that `observe` returned."""
        return self._encoding.decode(obs)

    def describe(self, obs: Any) -> str:
        return self.problem.describe(self.decode(obs))

    def masks(self, observations: Array) -> Bools:
        return np.array([self.mask_reader.mask(self.decode(obs)) for obs in observations])

    def rejects(self, obs: Any, action: int) -> bool:
        """Whether a move is rejected. With hidden state, only moves met in play are known."""
        seen = self.decode(obs)
        if self.mask_reader.mask(seen)[action]:
            return False
        if not self.problem.defines("observe"):
            return not self.problem.step(seen, action, True)
        return (seen, action) in self.rejected_in_play

    @cached_property
    def rejected_in_play(self) -> set[tuple[Hashable, int]]:
        """The decoded observations and the actions of the rejected moves that its envs have met."""
        return set()

    def _is_continuous(self) -> bool:
        return False  # Each step has finitely many outcomes, so observations do recur.


def _outside_space(problem: CheckedProblem, state: Hashable, space: gym.Space[Any]) -> ProblemError:
    fault = f"returned {brief(problem.observe(state))}, which is not in its observation_space"
    return problem.error(("observe", state), f"{fault} {space}")


def _enumerate(
    problem: CheckedProblem,
    masks: MaskReader,
    within: set[Hashable] | None = None,
    with_masked_moves: bool = True,
) -> Enumeration:
    """Returns a checked enumeration, or raises and puts back whatever the problem has stored."""
    new_enumeration = partial(Enumeration, problem, masks, within, with_masked_moves)
    if problem.is_ours:
        listed = new_enumeration()
        listed.run()
        return listed
    initial = StoredState(problem.problem)
    try:
        return _run_and_check_purity(new_enumeration, initial)
    except BaseException as error:
        names = [name for saved in initial.stores for name in saved.changed_names()]
        restore(initial.stores)
        if names and isinstance(error, ImpureError):
            changed = ", ".join(f"`{name}`" for name in [*dict.fromkeys(names)][:_MOST_NAMED])
            raise ImpureError(
                f"{error}. Its calls change {changed}; put what matters in the state"
            ) from None
        raise


def _run_and_check_purity(
    new_enumeration: Callable[[], Enumeration], initial: StoredState
) -> Enumeration:
    """Enumerates a problem, and checks that its answers depend on their arguments alone.

    Three checks look for a draw from a known generator, for answers that vary, and for stored
    state. A problem that is too large gets them as far as it was listed, as it may yet be played.
    """

    def error_from(listed: Enumeration) -> ProblemError | None:
        try:
            listed.run()
        except ProblemError as error:
            return error
        return None

    listed, before = new_enumeration(), initial.read_generators()
    error = error_from(listed)
    if (after := initial.read_generators()) != before:
        error_from(new_enumeration())  # A draw that was made once and cached does not recur.
        if initial.read_generators() != after:
            listed.problem.read_generators = initial.read_generators
            drawing_call = error_from(new_enumeration())  # A slow run, to name the call.
            listed.problem.read_generators = None
            error = drawing_call if isinstance(drawing_call, ImpureError) else error
    is_playable = error is None or (isinstance(error, TooLargeError) and not listed.has_huge_states)
    # After a guess about a mask, `game_of` starts again.
    if is_playable and listed.branches.moves and not listed.mask_reader.had_to_guess:
        _check_answers(RecordedMoves(listed), initial)
    if error:
        try:
            raise error
        finally:
            del error, listed  # The error's traceback would keep them, and millions of states.
    return listed


def _check_answers(recorded: RecordedMoves, initial: StoredState) -> None:
    """Runs the two checks that compare new answers with the recorded ones."""
    check_repeated_calls(recorded)
    FirstCallCheck(recorded, initial).run()


def _tabled(problem: CheckedProblem, masks: MaskReader) -> TabledProblem:
    """Returns a problem's table, with as many of its masked moves as can be kept.

    Rules often assume that no masked action is played, and fail after one. So it tries all masked
    moves, then those that stay among the states of allowed play, and then none.
    """
    try:
        return TabledProblem(_enumerate(problem, masks))
    except ProblemError as error:
        if isinstance(error, ImpureError) or not masks.has_masked_any:
            raise
    allowed_play = _enumerate(problem, masks, with_masked_moves=False)
    try:
        return TabledProblem(_enumerate(problem, masks, set(allowed_play.states)))
    except TooLargeError:
        return TabledProblem(allowed_play)


def game_of(problem: Problem) -> TabledGame | UntabledProblem:
    """Returns a problem's game. It is enumerated each time, since its methods may read globals."""
    if isinstance(listed := getattr(problem, "_listed_game", None), TabledGame):
        return listed  # `from_table` has made it already.
    checked = CheckedProblem(problem)
    key, masks = (type(problem), repr(getattr(problem, "__dict__", problem))), MaskReader(checked)
    if key not in _TOO_LARGE:
        try:
            game = _tabled(checked, masks)
            if masks.had_to_guess and masks.style_is_known:
                masks.had_to_guess = None
                game = _tabled(checked, masks)
            elif masks.had_to_guess:
                raise masks.ambiguity()
            return game
        except TooLargeError as error:
            if getattr(problem, "observation_space", None) is None:
                raise ProblemError(
                    f"{error}. Bound the state, even under a time limit, "
                    "or declare an observation_space to have the game simulated"
                ) from None
            if masks.had_to_guess and not masks.style_is_known:
                raise masks.ambiguity() from None
            _TOO_LARGE[key] = masks.numbers_are_flags
    masks.numbers_are_flags = _TOO_LARGE[key]
    return UntabledProblem(checked, f"{checked.name} is too large to enumerate", masks)
