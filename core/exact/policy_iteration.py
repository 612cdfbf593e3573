"""Best play in a graph with loops and no horizon.

With a discount this is plain policy iteration. Without one, play may go round for ever:

- If some loop gains on average, the optimum is unbounded. If its gains and losses cancel, the
  sum never settles. Both are refused.
- In a loop that pays nothing, the player may stay for ever. That is the extra action `STOP`.
- Every other loop loses without end, so best play keeps to moves that are sure to avoid one.

What is left is a shortest-path problem, on which policy iteration is exact if it starts from a
policy that ends and changes an action only for a better one.
"""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .chain import Chain, Equations, chain_of, endless_loops, steps_from
from .connectivity import Connectivity
from .discounted import best_values
from .mdp import action_values, mdp_of
from .model import END, Graph, UnsolvableError
from .sweeps import STOP, improve

_MOST_ROUNDS = 500
_SWEEPS_PER_ROUND = 30  # They cost about as much as solving for the values once.
_FEW_STATES, _FEW_BRANCHES = 2000, 1_000_000  # Up to both, rounds are quick.
_HEAD_START = 1e-14  # The tolerance of the sweeps that come first in a larger game.
_ADVICE = "set max_episode_steps, or a gamma below 1"


def best_play(graph: Graph, gamma: float) -> tuple[Floats, Ints]:
    """Each state's value under best play, and an action for each that earns it."""
    if gamma < 1 and (len(graph.start) > _FEW_STATES or len(graph.chance) > _FEW_BRANCHES):
        # Sweeps find all but the best policy far sooner, which leaves a round or two to prove it.
        values = best_values(mdp := mdp_of(graph), gamma, _HEAD_START).values
        policy = np.where(graph.allowed, action_values(mdp, gamma, values), -np.inf).argmax(axis=1)
        values, _, policy = _iterate(graph, gamma, policy)
        return values, policy

    paths, first_allowed = Connectivity(graph), graph.allowed.argmax(axis=1)
    if gamma < 1:
        policy = paths.ending_policy(graph.allowed, np.zeros(len(graph.start), bool))
        policy = np.where(policy == STOP, first_allowed, policy)
        values, _, policy = _iterate(graph, gamma, policy)
        return values, policy

    endless = paths.endless(graph.allowed)
    if (endless & paths.moves_with(graph.reward > 0)).any():
        _refuse_loops_that_do_not_lose(graph._replace(allowed=endless), paths)
    idle = paths.endless(endless & ~paths.moves_with(graph.reward != 0))
    may_stop = np.asarray(idle.any(axis=1))
    safe = paths.sure_to_end(may_stop)
    doomed = ~(safe.any(axis=1) | may_stop)
    if graph.start[doomed].any():
        raise UnsolvableError(
            f"the optimum is unbounded below, as every policy may go on losing for ever; {_ADVICE}"
        )
    policy = np.where(may_stop, STOP, paths.ending_policy(safe, may_stop))
    values, _, policy = _iterate(graph._replace(allowed=safe), gamma, policy)
    values[doomed] = -np.inf
    # Where stopping is as good as anything, play that ends the episode for nothing is preferred.
    free = graph.allowed & ~paths.moves_with(
        (graph.reward != 0) | ((graph.leads_to != END) & (values[graph.leads_to] != 0))
    )
    way_out = paths.ending_policy(free, np.zeros_like(may_stop))
    waits = np.where(may_stop, idle.argmax(axis=1), first_allowed)
    return values, np.select([policy != STOP, way_out != STOP], [policy, way_out], waits)


def _refuse_loops_that_do_not_lose(loops: Graph, paths: Connectivity) -> None:
    """Let the player stop anywhere. A loop that gains shows as a policy that never stops."""
    values, stakes, _ = _iterate(loops, 1.0, np.full(len(loops.start), STOP))
    worth, stake = (
        np.bincount(paths.move_of, loops.chance * (reward + later[loops.leads_to]))
        for reward, later in ((loops.reward, values), (abs(loops.reward), stakes))
    )
    break_even = (worth + 1e-12 * stake).reshape(loops.allowed.shape) >= values[:, None]
    if (paths.endless(loops.allowed & break_even) & paths.moves_with(loops.reward != 0)).any():
        raise UnsolvableError(
            "the optimum is undefined, as play can go round for ever with gains and losses that "
            f"cancel, so their sum never settles; {_ADVICE}"
        )


def _iterate(graph: Graph, gamma: float, policy: Ints) -> tuple[Floats, Floats, Ints]:
    """Improve a policy that ends. Returns its values, the same with no signs, and the policy."""

    def chain_under(actions: Ints) -> Chain:
        return chain_of(graph, 1.0 * (actions[:, None] == np.arange(graph.allowed.shape[1])))

    for rounds_done in range(_MOST_ROUNDS):
        chain = chain_under(policy)
        equations = Equations(chain, gamma)
        gains, losses = equations.values(chain.gains), equations.values(chain.losses)
        values, stakes, better = gains - losses, gains + losses, policy.copy()
        sweeps = _SWEEPS_PER_ROUND + rounds_done
        lazy_kernel(improve, passes=sweeps)(
            graph, gamma, sweeps, better, values.copy(), stakes.copy()
        )
        if gamma == 1:
            better = np.where(_never_ends(chain_under(better)), policy, better)
        if (better == policy).all():
            return values, stakes, policy
        policy = better
    raise UnsolvableError(f"policy iteration did not settle in {_MOST_ROUNDS} rounds; {_ADVICE}")


def _never_ends(chain: Chain) -> Bools:
    """The states that an improved policy has cut off from every end, which rounding can do."""
    if np.isposinf(endless_loops(chain).totals).any():
        raise UnsolvableError(
            f"the optimum is unbounded, as play can go round for ever and keep gaining; {_ADVICE}"
        )
    return np.isinf(steps_from(chain.moves.T, chain.ending > 0))
