"""The Markov chain that a policy induces on a graph with loops, and its linear equations."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from ..arrays import Array, Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .model import END, Graph, UnsolvableError

# Rounding errors grow with the length of an episode. Up to here they stay near 1e-9 of the value.
_MOST_STEPS = 1e7
_ALWAYS_FACTORED = 2000  # States. Even a dense matrix of this size is quick to factor.
_CANCELLING = 1e-9  # Gains and losses that differ by this share of their sum are taken to cancel.


class MarkovChain(NamedTuple):
    transitions: Any  # Sparse [state, next state]: the chance of that step.
    ending: Floats  # [state]: the chance that the episode ends at once.
    gains: Floats  # [state]: the mean of the positive rewards.
    losses: Floats  # [state]: the mean of the negative rewards, as a positive number.

    def within(self, states: Ints) -> "MarkovChain":
        """Returns the chain on these states alone. A step to any other counts as an ending."""
        outside = np.ones(len(self.ending))
        outside[states] = 0
        rows = self.transitions[states]
        ending = self.ending[states] + rows @ outside
        return MarkovChain(rows[:, states], ending, self.gains[states], self.losses[states])


def chain_of(graph: Graph, action_probs: Array) -> MarkovChain:
    """Returns a policy's chain. A state where it plays no action ends the episode for nothing."""
    count, probs = len(graph.allowed), np.ascontiguousarray(action_probs, np.float64)
    most = min(int(np.diff(graph.first_branch)[probs.ravel() != 0].sum()), count**2)
    first, targets, masses = np.zeros(count + 1, np.int64), np.empty(most, np.int64), np.empty(most)
    ending, gains, losses = sums = np.zeros((3, count))
    lazy_kernel(_fill_chain)(graph, probs, np.full(count, -1), first, targets, masses, sums)
    matrix = sparse.csr_array((masses[: first[-1]], targets[: first[-1]], first), (count, count))
    return MarkovChain(matrix.sorted_indices(), ending + ~probs.any(axis=1), gains, losses)


def _fill_chain(
    graph: Graph,
    probs: Floats,
    last_entry: Ints,
    first: Ints,
    targets: Ints,
    masses: Floats,
    sums: Floats,
) -> None:
    """Fills a chain's CSR arrays, and the three rows of `sums`: ending, gains and losses."""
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
                elif last_entry[target] >= first[state]:  # This row has an entry for it already.
                    masses[last_entry[target]] += mass
                elif mass:
                    last_entry[target], targets[size], masses[size] = size, target, mass
                    size += 1
        first[state + 1] = size


def steps_from(links: Any, sources: Bools) -> Floats:
    """Returns each state's distance from the sources along a sparse matrix's links, or infinity."""
    if not sources.any():
        return np.full(len(sources), np.inf)
    links, starts = sparse.csr_matrix(links), np.flatnonzero(sources)
    return np.asarray(csgraph.dijkstra(links, indices=starts, unweighted=True, min_only=True))


def strong_components(links: Any) -> Ints:
    """Returns the number of each state's strongly connected component."""
    labels = csgraph.connected_components(sparse.csr_matrix(links), connection="strong")[1]
    return np.asarray(labels, np.int64)


class RecurrentClasses(NamedTuple):
    """The sets of states that a chain never leaves once it has entered them."""

    class_of: Ints  # [state]: the number of its class, or -1 if it is transient.
    totals: Floats  # [class]: the sum of its rewards: 0, an infinity, or NaN if it never settles.


def recurrent_classes(chain: MarkovChain, gamma: float) -> RecurrentClasses:
    """Finds the recurrent classes. A discount acts as a chance of ending, so it leaves none."""
    if gamma < 1:
        return RecurrentClasses(np.full(len(chain.ending), -1), np.zeros(0))
    labels = strong_components(chain.transitions)
    source, target = chain.transitions.nonzero()
    has_exit = np.bincount(labels, chain.ending) > 0
    has_exit[labels[source[labels[source] != labels[target]]]] = True
    class_of = np.where(has_exit[labels], -1, np.cumsum(~has_exit)[labels] - 1)
    has_gains = np.bincount(labels, chain.gains)[~has_exit] > 0
    has_losses = np.bincount(labels, chain.losses)[~has_exit] > 0
    totals = np.select([has_gains, has_losses], [np.inf, -np.inf], 0.0)
    if len(mixed := np.flatnonzero(has_gains & has_losses)):  # The mean excursion decides these.
        trips, homes = _excursions(chain, class_of, np.flatnonzero(np.isin(class_of, mixed)))
        equations = ChainEquations(trips, 1.0)
        gains, losses = equations.values(trips.gains)[homes], equations.values(trips.losses)[homes]
        cancel = abs(gains - losses) <= _CANCELLING * (gains + losses)
        totals[mixed] = np.where(cancel, np.nan, np.where(gains > losses, np.inf, -np.inf))
    return RecurrentClasses(class_of, totals)


def _excursions(chain: MarkovChain, class_of: Ints, states: Ints) -> tuple[MarkovChain, Ints]:
    """Returns the chain on these recurrent states that ends on reaching a home, and the homes.

    A class's home is its first state.
    """
    inner, homes = chain.within(states), np.unique(class_of[states], return_index=True)[1]
    is_home = np.zeros(len(states))
    is_home[homes] = 1
    onward = inner.transitions @ sparse.diags_array(1 - is_home)
    return inner._replace(transitions=onward, ending=inner.transitions @ is_home), homes


def stationary_distributions(chain: MarkovChain, class_of: Ints) -> Floats:
    """Returns each state's long-run share of the time in its class, or 0 if it is transient."""
    states, shares = np.flatnonzero(class_of >= 0), np.zeros(len(class_of))
    if len(states):  # The shares are in proportion to the visits during one excursion.
        trips, homes = _excursions(chain, class_of, states)
        start = np.isin(np.arange(len(states)), homes).astype(np.float64)
        visits = ChainEquations(trips, 1.0).visits(start)
        shares[states] = visits / np.bincount(class_of[states], visits)[class_of[states]]
    return shares


class LongRun(NamedTuple):
    """Where a chain spends its time, among the states that it can reach from the start."""

    states: Ints
    chain: MarkovChain  # On those states, as are the next two.
    visits: Floats  # Discounted, and 0 in a recurrent class.
    class_of: Ints  # With `totals`, as in `RecurrentClasses`.
    totals: Floats
    entry_chances: Floats  # [class]: the chance of ever entering it.


def long_run(whole: MarkovChain, start: Floats, gamma: float) -> LongRun:
    states = np.flatnonzero(np.isfinite(steps_from(whole.transitions, start > 0)))
    chain, start, visits = whole.within(states), start[states], np.zeros(len(states))
    class_of, totals = recurrent_classes(chain, gamma)
    if len(transient := np.flatnonzero(class_of < 0)):
        visits[transient] = ChainEquations(chain.within(transient), gamma).visits(start[transient])
    entry_chances = np.bincount(class_of + 1, start + chain.transitions.T @ visits)[1:]
    return LongRun(states, chain, visits, class_of, totals, entry_chances.astype(np.float64))


class ChainEquations:
    """Solves linear equations in the matrix I - gamma P of a chain that ends or is discounted.

    It uses sparse LU factors, or LGMRES where those would fill memory, and then two steps of
    iterative refinement.
    """

    def __init__(self, chain: MarkovChain, gamma: float) -> None:
        steps = sparse.coo_array(chain.transitions)
        onward = steps.row != steps.col
        self._source, self._target = steps.row[onward], steps.col[onward]
        self._mass, self._count = gamma * steps.data[onward], len(chain.ending)
        self._ending = (1 - gamma) + gamma * chain.ending
        # Summed from the ways out, since 1 less the chance of staying would round a rare one away.
        diagonal = self._ending + np.bincount(self._source, self._mass, self._count)
        others = sparse.csc_matrix((self._mass, (self._source, self._target)), steps.shape)
        self._matrix = sparse.csc_matrix(sparse.diags(diagonal) - others)
        self._uses_lgmres = self._count > _ALWAYS_FACTORED and self._has_wide_band()
        if gamma > 1 - 1 / _MOST_STEPS:
            lengths = self._solve(diagonal)  # Of an episode, without the steps that stay put.
            if not (lengths.min() > 0.5 and lengths.max() < _MOST_STEPS):
                raise _too_long()

    def _has_wide_band(self) -> bool:
        """Returns whether entries lie farther from the diagonal than a grid's, once reordered."""
        position = np.argsort(csgraph.reverse_cuthill_mckee(self._matrix))
        distances = abs(position[self._source] - position[self._target])
        return bool(distances.sum() > len(distances) * 2 * self._count**0.5)

    @cached_property
    def _solve_by_lu(self) -> Callable[..., Floats]:
        try:
            return linalg.splu(self._matrix, diag_pivot_thresh=0).solve  # type: ignore[no-any-return]
        except RuntimeError:  # Rounding has made it singular.
            raise _too_long() from None

    def _solve(self, rhs: Floats, transposed: bool = False) -> Floats:
        if self._uses_lgmres and (size := abs(rhs).max()):
            matrix = self._matrix.T if transposed else self._matrix
            jacobi = sparse.diags(1 / matrix.diagonal())
            solution, failed = linalg.lgmres(matrix, rhs / size, rtol=1e-8, maxiter=30, M=jacobi)
            if not failed:
                return np.asarray(solution * size)
            self._uses_lgmres = False
        return self._solve_by_lu(rhs, "T" if transposed else "N") if rhs.any() else 0 * rhs

    def values(self, rewards: Floats) -> Floats:
        """Returns each state's value, by solving (I - gamma P) v = rewards."""
        values = self._solve(rewards)
        for _ in range(2):  # The residual comes from differences of values, which hardly round.
            gaps = self._mass * (values[self._target] - values[self._source])
            flows = np.bincount(self._source, gaps, self._count)
            values += self._solve(rewards + flows - self._ending * values)
        return values

    def visits(self, start: Floats) -> Floats:
        """Returns each state's discounted number of visits, by solving d (I - gamma P) = start."""
        visits = self._solve(start, transposed=True)
        for _ in range(2):
            visits += self._solve(start - self._matrix.T @ visits, transposed=True)
        return np.maximum(visits, 0)


def _too_long() -> UnsolvableError:
    return UnsolvableError(
        f"from some state an episode lasts over {_MOST_STEPS:,.0f} steps on average, so rounding "
        "could spoil the value; set max_episode_steps, or a lower gamma"
    )
