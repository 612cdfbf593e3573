"""A game that is handed over as a table with numbered states: toy-text's `P`, or matrices."""

from collections.abc import Hashable, Sequence
from functools import cached_property, reduce
from itertools import chain
from numbers import Integral
from operator import iconcat
from typing import Any

import gymnasium as gym
import numpy as np

from .arrays import Array, Bools, Floats, Ints
from .display.grid import Grid, grid_of_pairs
from .engine.lazy import lazy_kernel
from .exact.mdp import Mdp, mdp_of
from .exact.model import END, Graph, Model, NotExactError
from .exact.sweeps import mark_reached
from .exact.table import MOST_TRANSITIONS, TransitionTable, graph_of_states
from .outline import GameOutline, Identity
from .problems.rejection import with_stand_ins
from .state_words import state_in_words
from .tabled_game import TabledGame

SUM_TOLERANCE = 1e-6


class Listing:
    """Every row of a user's table, whether play can reach it or not.

    Attributes:
        start: [state]: the chance that play starts there.
        unsound: [state, action]: whether a chance is negative, or they do not sum to 1.
        is_blank: [state, action]: whether the move lists no outcome. It is then unsound too.
    """

    def __init__(self, start: Floats, sizes: Ints, outcomes: Array, allowed: Bools) -> None:
        """Takes rows of (chance, next state, reward, terminated), `sizes[move]` for each move.

        An unsound move ends the game with no reward.
        """
        self.start, self.actions = start, allowed.shape[1]
        move_of = np.repeat(np.arange(len(sizes)), sizes)
        sums = np.bincount(move_of, outcomes[:, 0], len(sizes))
        self.unsound: Bools = ~(abs(sums - 1) <= SUM_TOLERANCE).reshape(allowed.shape)
        self.unsound.flat[move_of[outcomes[:, 0] < 0]] = True
        self.is_blank = (sizes == 0).reshape(allowed.shape)
        if self.unsound.any() or not outcomes[:, 0].all():
            kept = (outcomes[:, 0] != 0) & ~self.unsound.ravel()[move_of]
            bad_moves = np.flatnonzero(self.unsound)
            endings = np.tile([1, 0, 0, 1], (len(bad_moves), 1))  # Certain, unpaid and final.
            endings[:, 1] = bad_moves // self.actions  # The state stays the same.
            move_of = np.append(move_of[kept], bad_moves)
            outcomes = np.vstack([outcomes[kept], endings])[np.argsort(move_of, kind="stable")]
            sizes = np.bincount(move_of, minlength=len(sizes))
        chance, targets, reward, ends = outcomes.T
        with np.errstate(invalid="ignore"):
            shown = targets.astype(np.int64)
        is_state = (shown == targets) & (shown >= 0) & (shown < len(start))
        if not (is_state.all() and np.isfinite(reward).all()):
            raise NotExactError(
                "has a P with an unknown next state, or a reward that is not finite"
            )
        graph = graph_of_states(start, allowed, sizes, np.where(ends, END, shown), chance, reward)
        self._rows = with_stand_ins(graph, shown, ~allowed)

    @property
    def table(self) -> TransitionTable:
        (graph, shown), states = self._rows, np.arange(len(self.start))
        return TransitionTable(graph, states, shown, states)

    @property
    def mdp(self) -> Mdp:
        return mdp_of(self.table.graph)

    @cached_property
    def reached(self) -> Bools:
        reached, stack = self.start > 0, np.empty(len(self.start), np.int64)
        lazy_kernel(mark_reached)(self.table.graph, reached, stack)
        return reached


def listing_of_moves(start: Floats, moves: Sequence[Any], allowed: Bools) -> Listing:
    """Builds a listing from each move's `(probability, next state, reward, terminated)` list."""
    try:
        sizes = np.fromiter(map(len, moves), np.int64, len(moves))
        if sizes.sum() > MOST_TRANSITIONS:
            raise NotExactError(f"has over {MOST_TRANSITIONS:,} transitions")
        numbers: list[Any] = reduce(iconcat, chain.from_iterable(moves), [])  # A fast flatten.
        outcomes = np.fromiter(numbers, np.float64, len(numbers)).reshape(sizes.sum(), 4)
    except NotExactError:
        raise
    except (TypeError, ValueError):
        raise NotExactError(
            "has a P that does not list (probability, next state, reward, terminated)"
        ) from None
    return Listing(start, sizes, outcomes, allowed)


class ListedGame(TabledGame):
    """A game whose observation is its state's number. Its `table` has only the reachable rows.

    Attributes:
        state_names: Words for each state, if it has any.
        action_keys: The keys of the actions in the user's `P`, unless they are 0, 1, ... or names.
        own_numbers: The state numbers in the user's `P`, if it skips any.
    """

    action_keys: Sequence[Hashable] = ()
    own_numbers: Sequence[int] = ()

    def __init__(
        self,
        identity: Identity,
        listing: Listing,
        action_names: Sequence[str] | None = None,
        state_names: Sequence[Any] | None = None,
        grid: Grid | None = None,
        rules_in_words: str = "",
    ) -> None:
        spaces = gym.spaces.Discrete(len(listing.start)), gym.spaces.Discrete(listing.actions)
        GameOutline.__init__(self, identity, *spaces)
        self.listing, self.state_names = listing, state_names
        self._action_names, self._grid, self._rules_in_words = action_names, grid, rules_in_words

    @cached_property
    def table(self) -> TransitionTable:  # type: ignore[override]
        whole, reached = self.listing.table, self.listing.reached
        if reached.all():
            return whole
        graph, number = whole.graph, np.cumsum(reached, dtype=np.int32) - 1
        sizes = np.diff(graph.first_branch).reshape(graph.allowed.shape)
        kept = np.repeat(reached, sizes.sum(axis=1))
        leads_to = graph.leads_to[kept]
        within_reach = Graph(
            graph.start[reached],
            np.arange(reached.sum() + 1),
            graph.arrival[reached],
            graph.allowed[reached],
            np.append(0, sizes[reached].cumsum()),
            np.where(leads_to == END, leads_to, number[leads_to]),
            graph.chance[kept],
            graph.reward[kept],
        )
        states = np.flatnonzero(reached)
        return TransitionTable(within_reach, states, whole.shown[kept], whole.observations)

    @cached_property
    def model_of_every_row(self) -> Model:
        return self.listing.table.model(self)

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(self._action_names or super().action_names)

    @property
    def rules_in_words(self) -> str:
        return self._rules_in_words or super().rules_in_words

    @cached_property
    def grid(self) -> Grid | None:
        if self.state_names is None:
            return self._grid
        return grid_of_pairs(self.state_names, self.table, self.action_names)

    @property
    def numbers_its_values(self) -> bool:
        """Whether observations are numbers that stand for other things."""
        return self.state_names is not None

    def decode(self, obs: Any) -> Hashable:
        """Returns the name of the state that an observation stands for, or else its number."""
        return self.state_names[obs] if self.state_names else int(obs)

    def numbers_of(self, observations: Any) -> Ints:
        numbers = np.asarray(observations, np.int64).reshape(-1)
        return np.where((numbers >= 0) & (numbers < len(self.listing.start)), numbers, -1)

    def describe_observation(self, number: int) -> str:
        if self.state_names is not None:
            if isinstance(name := self.state_names[number], Integral):
                return f"state {name} (observation {number})"
            return f"state {number} ({state_in_words(name)})"
        return f"state {number} ({self._grid.words(number)})" if self._grid else f"state {number}"
