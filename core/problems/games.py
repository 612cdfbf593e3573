"""A problem as a game: a table if it can be enumerated, and else its own Python code."""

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
from ..state_words import told_apart
from ..tabled_game import TabledGame
from .calls import CheckedProblem, ImpureError, ProblemError, TooLargeError, brief
from .enumeration import REPEATS, Enumeration
from .first_calls import FirstCalls
from .masks import MaskReader
from .observations import Encoding, distinct, observations_of, really_differ
from .options import identity_of
from .purity import Generators
from .rejection import with_stand_ins
from .repetition import ask_again
from .stored_state import StoredState, restore

_MOST_NAMED = 5

# Finding that out takes seconds. A stale entry does no harm, as simulation is never wrong.
_TOO_LARGE: dict[tuple[type, str], bool | None] = {}  # To how its masks are written.


class TabledProblem(TabledGame):
    _rejected: Bools  # [observation, action]. Pickles from earlier versions lack it.

    def __init__(self, problem: CheckedProblem, listed: Enumeration) -> None:
        self._problem, self._states = problem, listed.states
        self._ending_states = listed.only_ending_states()
        declared = getattr(problem.problem, "observation_space", None)
        space, rows, fits, meaning = observations_of(listed.seen, listed.seen_last, declared)
        seen_in = np.fromiter(listed.seen_in, np.int64, len(listed.states))
        for state in np.flatnonzero(~fits[seen_in])[:1]:
            raise _outside_space(problem, listed.states[state], space)
        # Values that round to one observation share a number, as they look the same.
        numbers = np.full(len(fits) + 1, REPEATS)  # The extra one is for `REPEATS` itself.
        firsts, numbers[:-1][fits] = distinct(rows)
        self._seen, observations = listed.seen + listed.seen_last, rows[firsts]
        if len(firsts) < len(fits):
            self._seen = [self._seen[at] for at in np.flatnonzero(fits)[firsts]]
            for at, seen in enumerate(listed.seen):
                if (first := self._seen[numbers[at]]) != seen and really_differ(first, seen):
                    raise ProblemError(
                        f"{problem.name} shows {brief(first)} and {brief(seen)}, which are the "
                        f"same in its observation_space {space}; leave that out to have one "
                        "derived, or let `observe` round them"
                    )
        observation_of, allowed = numbers[seen_in], listed.allowed()

        rejected = np.zeros(allowed.shape, bool)
        rejected.flat[[*listed.rejected]] = True
        self._rejected = np.zeros((len(observations), allowed.shape[1]), bool)
        states, actions = rejected.nonzero()
        self._rejected[observation_of[states], actions] = True
        graph, shown = _graph_of(listed, allowed, observation_of, numbers[listed.seen_at_end])
        graph, shown = with_stand_ins(graph, shown, rejected)
        table = TransitionTable(graph, observation_of, shown, observations)
        super().__init__(identity_of(problem.problem, meaning), space, table)
        if table.hides_state and (self._masks[observation_of] != allowed).any():
            raise ProblemError(
                f"{problem.name}.allowed tells apart two observations that are the same "
                f"as {observations.dtype}; let `observe` return numbers that are further apart"
            )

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
        """Whether observations are numbers that stand for other things."""
        return len(self.layout) > 1 and isinstance(self.observation_space, gym.spaces.Discrete)

    def decode(self, obs: Any) -> Hashable:
        """What the problem's `observe` returned for an observation of the env."""
        if (number := self.numbers_of([obs]).item()) < 0:
            raise ValueError(f"{obs!r} is no observation of {self}")
        return self._seen[int(number)]

    def rejects(self, obs: Any, action: int) -> bool:
        number = self.numbers_of([obs]).item()
        return number >= 0 and hasattr(self, "_rejected") and bool(self._rejected[number, action])

    def describe_observation(self, number: int) -> str:
        return self._problem.describe(self._seen[number])

    def describe_states(self, states: list[int]) -> list[str]:
        return told_apart([self._states[state] for state in states])


def _graph_of(
    listed: Enumeration, allowed: Bools, observation_of: Ints, at_end: Ints
) -> tuple[Graph, Array]:
    """With it comes what each branch shows. Both take over the arrays of the enumeration."""
    branches, start = listed.branches, np.zeros(len(listed.states))
    np.add.at(start, *map(np.array, zip(*listed.start, strict=True)))
    by_code = np.append(observation_of, at_end[::-1]).astype(np.int32)
    shown = by_code[branches.codes]
    leads_to = np.maximum(branches.codes, END, out=branches.codes)
    columns = branches.sizes, leads_to, branches.chance, branches.reward
    graph = graph_of_states(start, allowed, *columns)
    repeats, first_of_state = (
        np.flatnonzero(shown == REPEATS),
        graph.first_branch[:: allowed.shape[1]],
    )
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
        """The observation for what is seen of a state. Only a last one may be outside the space."""
        obs = self._encoding.encode(seen)
        if obs is None and not last:
            raise _outside_space(self.problem, state, self._encoding.space)
        return obs

    def decode(self, obs: Any) -> Hashable:
        """An observation of the env as the number or tuple that `observe` returned."""
        return self._encoding.decode(obs)

    def describe(self, obs: Any) -> str:
        return self.problem.describe(self.decode(obs))

    def masks(self, observations: Array) -> Bools:
        return np.array([self.mask_reader.mask(self.decode(obs)) for obs in observations])

    def rejects(self, obs: Any, action: int) -> bool:
        """Only the state can tell, so where that is hidden, the env must have met the move."""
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
    return ProblemError(
        f"{problem.call_text('observe', state)} returned {brief(problem.observe(state))}, "
        f"which is not in its observation_space {space}"
    )


def _listed(
    problem: CheckedProblem,
    masks: MaskReader,
    within: set[Hashable] | None = None,
    with_masked_moves: bool = True,
) -> Enumeration:
    """An enumeration that has passed every check. If there is none, the problem is as it was."""
    fresh = partial(Enumeration, problem, masks, within, with_masked_moves)
    if problem.is_ours:
        (listed := fresh()).run()
        return listed
    at_first = StoredState(problem.problem)
    try:
        return _checked_enumeration(problem, masks, fresh, at_first)
    except BaseException as error:
        names = [name for place in at_first.places for name in place.changed_names()]
        restore(at_first.places)
        if names and isinstance(error, ImpureError):
            changed = ", ".join(f"`{name}`" for name in [*dict.fromkeys(names)][:_MOST_NAMED])
            raise ImpureError(
                f"{error}. Its calls change {changed}; put what matters in the state"
            ) from None
        raise


def _checked_enumeration(
    problem: CheckedProblem,
    masks: MaskReader,
    fresh: Callable[[], Enumeration],
    at_first: StoredState,
) -> Enumeration:
    """One that is too large is checked as far as it got, since the problem may yet be played."""

    def run(listed: Enumeration) -> ProblemError | None:
        try:
            listed.run()
        except ProblemError as slip:
            return slip
        return None

    generators, listed = Generators(at_first.generators), fresh()
    positions, slip = generators.positions(), run(listed)
    if (moved := generators.positions()) != positions:
        run(fresh())  # A draw that was made once and kept does not recur.
        if generators.positions() != moved:
            problem.generators = generators  # A slow run, to name the call that draws.
            found, problem.generators = run(fresh()), None
            slip = found if isinstance(found, ImpureError) else slip
    is_sound = slip is None or (isinstance(slip, TooLargeError) and not listed.has_huge_states)
    if is_sound and listed.branches.moves and not masks.had_to_guess:  # A guess means a new start.
        ask_again(problem, masks, listed)
        FirstCalls(problem, masks, listed).check(at_first)
    if slip:
        try:
            raise slip
        finally:
            del slip, listed  # The error's traceback would keep them, and millions of states.
    return listed


def _tabled(problem: CheckedProblem, masks: MaskReader) -> TabledProblem:
    """Rules often take it for granted that no masked action is played, and go astray after one.

    So the table keeps every masked move if it can, or those that stay within allowed play, or none.
    """
    try:
        return TabledProblem(problem, _listed(problem, masks))
    except ProblemError as error:
        if isinstance(error, ImpureError) or not masks.has_masked_any:
            raise
    allowed_play = _listed(problem, masks, with_masked_moves=False)
    try:
        return TabledProblem(problem, _listed(problem, masks, set(allowed_play.states)))
    except TooLargeError:
        return TabledProblem(problem, allowed_play)


def game_of(problem: Problem) -> TabledGame | UntabledProblem:
    """Enumerate a problem afresh. Its methods may read globals, so no table is ever reused."""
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
