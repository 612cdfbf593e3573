"""Howard's policy iteration, for a graph with loops and no horizon.

Each round solves v = r_policy + gamma * P_policy v exactly, and then improves the policy. With a
discount that is all. Without one, an episode may go on for ever, which gives three cases:

- If some loop gains on average, the optimum is unbounded. If its gains and losses cancel, the
  sum never settles. Both are refused.
- In a loop that pays nothing, the player may stay for ever. That is the extra action `STOP`.
- Every other loop loses without end, so best play keeps to moves that are sure to avoid one.

What is left is a stochastic shortest-path problem. Policy iteration solves that if it starts from
a proper policy (one that is sure to end) and changes an action only for a strictly better one.

A state's *magnitude* is its value with every reward taken as positive. Rounding errors scale
with it, so it sets how much better an action must be to count as better. A *move* is a
state-action pair, and its *branches* are its outcomes (see `Graph`).
"""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..engine.lazy import lazy_kernel
from .chain import ChainEquations, MarkovChain, chain_of, recurrent_classes, steps_from
from .connectivity import STOP, Connectivity
from .discounted import optimal_values
from .mdp import action_values, mdp_of
from .model import END, Graph, UnsolvableError

_MOST_ROUNDS = 500
_SWEEPS_PER_ROUND = 30  # They cost about as much as solving for the values once.
_FEW_STATES, _FEW_BRANCHES = 2000, 1_000_000  # Up to both, rounds are quick.
_WARM_START_TOLERANCE = 1e-14
_ROUNDING = 1e-14  # A gain below this share of the magnitude is no gain.
_ADVICE = "set max_episode_steps, or a gamma below 1"


def best_play(graph: Graph, gamma: float) -> tuple[Floats, Ints]:
    """Returns each state's optimal value, and an optimal action for each."""
    if gamma == 1:
        return _best_undiscounted_play(graph)
    if len(graph.start) > _FEW_STATES or len(graph.chance) > _FEW_BRANCHES:
        # Modified policy iteration gets close far sooner, which leaves a round or two to do here.
        mdp = mdp_of(graph)
        values = optimal_values(mdp, gamma, _WARM_START_TOLERANCE).values
        policy = np.where(graph.allowed, action_values(mdp, gamma, values), -np.inf).argmax(axis=1)
    else:
        policy = Connectivity(graph).ending_policy(graph.allowed, np.zeros(len(graph.start), bool))
        policy = np.where(policy == STOP, graph.allowed.argmax(axis=1), policy)
    values, _, policy = _policy_iteration(graph, gamma, policy)
    return values, policy


def _best_undiscounted_play(graph: Graph) -> tuple[Floats, Ints]:
    paths = Connectivity(graph)
    endless_moves = paths.end_components(graph.allowed)
    if (endless_moves & paths.moves_with(graph.reward > 0)).any():
        _check_that_loops_lose(graph._replace(allowed=endless_moves), paths)
    idle_moves = paths.end_components(endless_moves & ~paths.moves_with(graph.reward != 0))
    may_stop = np.asarray(idle_moves.any(axis=1))
    safe_moves = paths.sure_to_end(may_stop)
    may_lose_for_ever = ~(safe_moves.any(axis=1) | may_stop)
    if graph.start[may_lose_for_ever].any():
        raise UnsolvableError(
            f"the optimum is unbounded below, as every policy may go on losing for ever; {_ADVICE}"
        )
    policy = np.where(may_stop, STOP, paths.ending_policy(safe_moves, may_stop))
    values, _, policy = _policy_iteration(graph._replace(allowed=safe_moves), 1.0, policy)
    values[may_lose_for_ever] = -np.inf
    # `STOP` becomes a real action: one that ends the episode at no cost if possible, else a wait.
    free_moves = graph.allowed & ~paths.moves_with(
        (graph.reward != 0) | ((graph.leads_to != END) & (values[graph.leads_to] != 0))
    )
    way_out = paths.ending_policy(free_moves, np.zeros_like(may_stop))
    waits = np.where(may_stop, idle_moves.argmax(axis=1), graph.allowed.argmax(axis=1))
    return values, np.select([policy != STOP, way_out != STOP], [policy, way_out], waits)


def _check_that_loops_lose(loops: Graph, paths: Connectivity) -> None:
    """Raises if a loop with rewards gains or breaks even on average.

    It solves the game in which the player may stop anywhere. A loop that gains then shows as a
    policy that never stops, and one that breaks even as a loop of optimal moves.
    """
    values, magnitudes, _ = _policy_iteration(loops, 1.0, np.full(len(loops.start), STOP))
    move_values, move_magnitudes = (
        np.bincount(paths.move_of, loops.chance * (reward + later[loops.leads_to]))
        for reward, later in ((loops.reward, values), (abs(loops.reward), magnitudes))
    )
    optimal = (move_values + 1e-12 * move_magnitudes).reshape(len(values), -1) >= values[:, None]
    if (paths.end_components(loops.allowed & optimal) & paths.moves_with(loops.reward != 0)).any():
        raise UnsolvableError(
            "the optimum is undefined, as play can go round for ever with gains and losses that "
            f"cancel, so their sum never settles; {_ADVICE}"
        )


def _policy_iteration(graph: Graph, gamma: float, policy: Ints) -> tuple[Floats, Floats, Ints]:
    """Improves a proper policy until it is optimal. Returns the values, magnitudes and policy."""

    def chain_under(actions: Ints) -> MarkovChain:
        return chain_of(graph, actions[:, None] == np.arange(graph.allowed.shape[1]))

    for rounds_done in range(_MOST_ROUNDS):
        chain = chain_under(policy)
        equations = ChainEquations(chain, gamma)
        gains, losses = equations.values(chain.gains), equations.values(chain.losses)
        values, magnitudes, improved = gains - losses, gains + losses, policy.copy()
        sweeps = _SWEEPS_PER_ROUND + rounds_done
        lazy_kernel(_improve_policy, passes=sweeps)(
            graph, gamma, sweeps, improved, values.copy(), magnitudes.copy()
        )
        if gamma == 1:  # Rounding can make the new policy improper. Undo it where it has.
            improved = np.where(_never_ends(chain_under(improved)), policy, improved)
        if (improved == policy).all():
            return values, magnitudes, policy
        policy = improved
    raise UnsolvableError(f"policy iteration did not settle in {_MOST_ROUNDS} rounds; {_ADVICE}")


def _improve_policy(
    graph: Graph, gamma: float, sweeps: int, policy: Ints, values: Floats, magnitudes: Floats
) -> None:
    """Improves the policy in place, by Gauss-Seidel value iteration from its own values.

    Sweeps go backward and forward in turn. An action replaces another only if it is better by
    more than rounding, so ties never lead into a loop.
    """
    count, actions = graph.allowed.shape
    policy_changed, largest = False, 0.0
    for magnitude in magnitudes:
        largest = max(largest, magnitude)
    for sweep in range(sweeps):
        least_gain, values_rose = 1e-6 * _ROUNDING * largest, False
        for index in range(count):
            state = index if sweep % 2 else count - 1 - index
            current = best_action = policy[state]
            best, best_magnitude = values[state], magnitudes[state]
            for turn in range(-1 if current != STOP else 0, actions):
                action = current if turn < 0 else turn  # The current action sets the value to beat.
                if not graph.allowed[state, action] or turn == current:
                    continue
                move, value, magnitude, leaving = state * actions + action, 0.0, 0.0, 0.0
                for signed_branch in range(graph.first_branch[move], graph.first_branch[move + 1]):
                    branch = np.uint64(signed_branch)  # So that Numba need not check its sign.
                    target, chance = graph.leads_to[branch], graph.chance[branch]
                    value += chance * graph.reward[branch]
                    magnitude += chance * abs(graph.reward[branch])
                    leaving += chance * (1 - gamma) if target == state else chance
                    if target != END and target != state:
                        value += gamma * chance * values[np.uint32(target)]
                        magnitude += gamma * chance * magnitudes[np.uint32(target)]
                if leaving > 0:  # Solve for the self-loop: `leaving` is 1 - gamma * P(stay).
                    value, magnitude = value / leaving, magnitude / leaving
                    rounding = _ROUNDING * max(magnitude, best_magnitude)
                    if turn < 0 or value > best + rounding + least_gain:
                        best_action, best, best_magnitude = action, value, magnitude
                elif value > _ROUNDING * magnitude:  # It gains for ever, as the caller will find.
                    policy[state] = action
                    return
            policy_changed |= best_action != current
            values_rose |= best > values[state] + 1e-6 * best_magnitude + least_gain
            largest = max(largest, best_magnitude)
            policy[state], values[state], magnitudes[state] = best_action, best, best_magnitude
        if not (values_rose and policy_changed):
            break


def _never_ends(chain: MarkovChain) -> Bools:
    """Flags the states that cannot terminate. Raises if a recurrent class gains on average."""
    if np.isposinf(recurrent_classes(chain, 1.0).totals).any():
        raise UnsolvableError(
            f"the optimum is unbounded, as play can go round for ever and keep gaining; {_ADVICE}"
        )
    return np.isinf(steps_from(chain.transitions.T, chain.ending > 0))
