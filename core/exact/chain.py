"""The Markov chain that a policy makes of a graph with loops, and its linear equations."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from ..arrays import Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .model import END, Graph, UnsolvableError

# Rounding errors grow with the length of an episode. Up to here they stay near 1e-9 of the value.
_MOST_STEPS = 1e7
_ALWAYS_FACTORED = 2000  # States. Even a dense matrix of this size is quick to factor.
_EVEN = 1e-9  # Gains and losses this close to each other are taken to cancel.


class Chain(NamedTuple):
    moves: Any  # Sparse [state, next state]: the chance of that step.
    ending: Floats  # [state]: the chance that the episode ends at once.
    gains: Floats  # [state]: the mean of the positive rewards.
    losses: Floats  # [state]: the mean of the negative rewards, as a positive number.

    def within(self, states: Ints) -> "Chain":
        """The chain on these states alone. A step to any other counts as an ending."""
        outside = np.ones(len(self.ending))
        outside[states] = 0
        rows = self.moves[states]
        ending = self.ending[states] + rows @ outside
        return Chain(rows[:, states], ending, self.gains[states], self.losses[states])


def chain_of(graph: Graph, action_probs: Floats) -> Chain:
    """A state in which no action has a chance ends the episode, and pays nothing."""
    count, probs = len(graph.allowed), np.ascontiguousarray(action_probs, np.float64)
    most = min(int(np.diff(graph.first_branch)[probs.ravel() != 0].sum()), count**2)
    first, targets, masses = np.zeros(count + 1, np.int64), np.empty(most, np.int64), np.empty(most)
    ending, gains, losses = sums = np.zeros((3, count))
    lazy_kernel(_mix_moves)(graph, probs, np.full(count, -1), first, targets, masses, sums)
    moves = sparse.csr_array((masses[: first[-1]], targets[: first[-1]], first), (count, count))
    return Chain(moves.sorted_indices(), ending + ~probs.any(axis=1), gains, losses)


def _mix_moves(
    graph: Graph,
    probs: Floats,
    place: Ints,
    first: Ints,
    targets: Ints,
    masses: Floats,
    sums: Floats,
) -> None:
    """Fill a chain's sparse rows. `place` has the latest entry that leads to each state."""
    (count, actions), size = probs.shape, 0
    for state in range(count):
        for action in range(actions):
            if probs[state, action] == 0:
                continue
            move = state * actions + action
            for branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
                target, mass = graph.leads_to[branch], probs[state, action] * graph.chance[branch]
                sums[1, state] += mass * max(graph.reward[branch], 0)
                sums[2, state] += mass * max(-graph.reward[branch], 0)
                if target == END:
                    sums[0, state] += mass
                elif place[target] >= first[state]:
                    masses[place[target]] += mass
                elif mass:
                    place[target], targets[size], masses[size] = size, target, mass
                    size += 1
        first[state + 1] = size


def steps_from(links: Any, sources: Bools) -> Floats:
    """[state]: the fewest sparse `links` from any of the sources to it, or infinity."""
    links = sparse.csr_matrix(links)
    if not sources.any():
        return np.full(len(sources), np.inf)
    starts = np.flatnonzero(sources)
    return np.asarray(csgraph.dijkstra(links, indices=starts, unweighted=True, min_only=True))


def components(links: Any) -> Ints:
    """[state]: a number shared by the states that can all reach each other."""
    labels = csgraph.connected_components(sparse.csr_matrix(links), connection="strong")[1]
    return np.asarray(labels, np.int64)


class EndlessLoops(NamedTuple):
    """The sets of states that a chain never leaves."""

    loop_of: Ints  # [state]: the number of its loop, or -1.
    totals: Floats  # [loop]: the sum of its rewards: 0, an infinity, or NaN if it never settles.


def endless_loops(chain: Chain) -> EndlessLoops:
    labels = components(chain.moves)
    source, target = chain.moves.nonzero()
    leaks = np.bincount(labels, chain.ending) > 0
    leaks[labels[source[labels[source] != labels[target]]]] = True
    loop_of = np.where(leaks[labels], -1, np.cumsum(~leaks)[labels] - 1)
    gains, losses = (np.bincount(labels, one)[~leaks] > 0 for one in (chain.gains, chain.losses))
    totals = np.select([gains, losses], [np.inf, -np.inf], 0.0)
    if len(mixed := np.flatnonzero(gains & losses)):
        totals[mixed] = _drifts(chain, loop_of, mixed)
    return EndlessLoops(loop_of, totals)


def _round_trips(chain: Chain, loop_of: Ints, states: Ints) -> tuple[Chain, Ints]:
    """The chain on some loops' states, ended on coming home to a loop's first state, and those."""
    inner, homes = chain.within(states), np.unique(loop_of[states], return_index=True)[1]
    is_home = np.zeros(len(states))
    is_home[homes] = 1
    onward = inner.moves @ sparse.diags_array(1 - is_home)
    return inner._replace(moves=onward, ending=inner.moves @ is_home), homes


def shares_of_time(chain: Chain, loop_of: Ints) -> Floats:
    """[state]: its share of the time in its loop, in the long run. It is 0 outside the loops."""
    states, shares = np.flatnonzero(loop_of >= 0), np.zeros(len(loop_of))
    if len(states):
        trips, homes = _round_trips(chain, loop_of, states)
        visits = Equations(trips, 1.0).visits(
            np.isin(np.arange(len(states)), homes).astype(np.float64)
        )
        shares[states] = visits / np.bincount(loop_of[states], visits)[loop_of[states]]
    return shares


def _drifts(chain: Chain, loop_of: Ints, loops: Ints) -> Floats:
    """Where loops that both gain and lose head, from what one round trip in each pays."""
    trips, homes = _round_trips(chain, loop_of, np.flatnonzero(np.isin(loop_of, loops)))
    equations = Equations(trips, 1.0)
    gains, losses = (equations.values(one)[homes] for one in (trips.gains, trips.losses))
    cancel = abs(gains - losses) <= _EVEN * (gains + losses)
    return np.where(cancel, np.nan, np.where(gains > losses, np.inf, -np.inf))


class LongRun(NamedTuple):
    """What becomes of play from the start, in the states that it can reach."""

    states: Ints
    chain: Chain  # On those states, as are the next two.
    visits: Floats  # Discounted, and 0 within a loop that is never left.
    loop_of: Ints  # With `totals`, as in `EndlessLoops`. A discount leaves no such loops.
    totals: Floats
    trapped: Floats  # [loop]: the chance of entering it.


def long_run(whole: Chain, start: Floats, gamma: float) -> LongRun:
    states = np.flatnonzero(np.isfinite(steps_from(whole.moves, start > 0)))
    chain, start, visits = whole.within(states), start[states], np.zeros(len(states))
    loop_of, totals = (
        endless_loops(chain) if gamma == 1 else (np.full(len(states), -1), np.zeros(0))
    )
    if len(passing := np.flatnonzero(loop_of < 0)):
        visits[passing] = Equations(chain.within(passing), gamma).visits(start[passing])
    trapped = np.bincount(loop_of + 1, start + chain.moves.T @ visits)[1:].astype(np.float64)
    return LongRun(states, chain, visits, loop_of, totals, trapped)


class Equations:
    """Solves for the values and visits of a chain that ends, or is discounted."""

    def __init__(self, chain: Chain, gamma: float) -> None:
        steps = sparse.coo_array(chain.moves)
        onward = steps.row != steps.col
        self._source, self._target = steps.row[onward], steps.col[onward]
        self._mass, self._count = gamma * steps.data[onward], len(chain.ending)
        self._ending = (1 - gamma) + gamma * chain.ending
        # Summed from the ways out, since 1 less the chance of staying would round a rare one away.
        leaving = self._ending + np.bincount(self._source, self._mass, self._count)
        others = sparse.csc_matrix((self._mass, (self._source, self._target)), steps.shape)
        self._matrix = sparse.csc_matrix(sparse.diags(leaving) - others)
        self._iterates = self._count > _ALWAYS_FACTORED and self._is_tangled()
        if gamma > 1 - 1 / _MOST_STEPS:
            lengths = self._solve(leaving)
            if not (lengths.min() > 0.5 and lengths.max() < _MOST_STEPS):
                raise _too_long()

    def _is_tangled(self) -> bool:
        """Whether states have far more neighbours than on a grid, so factors would fill memory."""
        place = np.argsort(csgraph.reverse_cuthill_mckee(self._matrix))
        spread = abs(place[self._source] - place[self._target])
        return bool(spread.sum() > len(spread) * 2 * self._count**0.5)

    @cached_property
    def _factored(self) -> Callable[..., Floats]:
        try:
            return linalg.splu(self._matrix, diag_pivot_thresh=0).solve  # type: ignore[no-any-return]
        except RuntimeError:  # Rounding has made it singular.
            raise _too_long() from None

    def _solve(self, known: Floats, transposed: bool = False) -> Floats:
        if self._iterates and (size := abs(known).max()):
            matrix = self._matrix.T if transposed else self._matrix
            scaling = sparse.diags(1 / matrix.diagonal())
            answer, failed = linalg.lgmres(matrix, known / size, rtol=1e-8, maxiter=30, M=scaling)
            if not failed:
                return np.asarray(answer * size)
            self._iterates = False
        return self._factored(known, "T" if transposed else "N") if known.any() else 0 * known

    def values(self, rewards: Floats) -> Floats:
        """[state]: the sum of these rewards from that state on."""
        values = self._solve(rewards)
        for _ in range(2):  # Refined from differences between neighbours, which hardly round.
            gaps = self._mass * (values[self._target] - values[self._source])
            flows = np.bincount(self._source, gaps, self._count)
            values += self._solve(rewards + flows - self._ending * values)
        return values

    def visits(self, start: Floats) -> Floats:
        """[state]: the discounted number of visits to it."""
        visits = self._solve(start, transposed=True)
        for _ in range(2):
            visits += self._solve(start - self._matrix.T @ visits, transposed=True)
        return np.maximum(visits, 0)


def _too_long() -> UnsolvableError:
    return UnsolvableError(
        f"from some state an episode lasts over {_MOST_STEPS:,.0f} steps on average, so rounding "
        "could spoil the value; set max_episode_steps, or a lower gamma"
    )
