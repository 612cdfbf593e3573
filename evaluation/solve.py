"""`solve`: computes a game's answer key, for best play or for a given policy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.compiled_agent import CompiledAgent
from ..agents.strategies.solved import tracking_agent
from ..agents.tabular.q_table import make_table
from ..agents.translated import translated
from ..core.arrays import Array, Floats
from ..core.checks import count_up_to
from ..core.exact.discounted import optimal_values
from ..core.exact.mdp import action_values, mdp_of, row_max
from ..core.exact.model import NotExactError, UnsolvableError
from ..core.exact.solver import solve as solve_model
from ..core.exact.unrolled import unrolled
from ..core.exact.values import action_values_under
from ..core.game import Game, model_of
from ..core.listed_game import ListedGame
from ..core.objective import Objective
from ..core.optimum import solution_of
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_for_its_table
from ..interop.policies.adapting import agent_for
from .answer_key import AnswerKey
from .key_reading import policy_by_row, read_policy, with_gaps_uniform
from .key_rows import KeyRows, Solved
from .key_slips import state_values
from .rounding import tie_margins

_HIGHEST_SWEPT_GAMMA = 0.9999  # Above it, the iteration's rounding errors are too large.
_TOLERANCE = 1e-10
_FEW_STATES = 2000  # A game this small gets no tolerance, and is solved down to rounding.


def solve(
    env: Any, *, gamma: float | None = None, policy: Any = "optimal", horizon: int | None = None
) -> AnswerKey:
    """Compute the answer key of a game: V, Q and the best actions in every state.

    These are the textbook's values, so the env's time limit is not applied.

    Args:
        env: An id, a problem, an env, or what `from_table` makes.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        policy: "optimal", any policy without memory, or an array or a dict with an action or
            the chance of each action for every state.
        horizon: Give the values after this many sweeps from zero, which are those with this many
            steps left.

    Returns:
        An `AnswerKey`, whose `check` compares a student's tables with it.

    Raises:
        ValueError: If the game's probabilities are not known, or it has no finite values.

    Example:
        >>> key = solve("FrozenLake-v1", gamma=0.99)
        >>> round(key.values[0], 6), key.best_actions[6]
        (0.542026, (0, 2))
    """
    resolved = resolve_for_its_table(env, gamma)
    horizon = None if horizon is None else count_up_to("horizon", horizon)
    objective = Objective(horizon, resolved.objective.gamma)
    make_policy: Callable[[], Any]
    try:
        if not resolved.is_bare:
            wrappers = ", ".join(resolved.wrappers)
            raise NotExactError(
                resolved.why_not_exact
                or resolved.why_no_optimum
                or f"{wrappers} changes the game; pass env.unwrapped"
            )
        rows = _rows_of(resolved.game, objective)
        if isinstance(policy, str) and policy == "optimal":
            solved, plan = _best_play(rows, objective)
            name, make_policy = "best play", partial(_best_agent, rows, solved, plan, resolved)
        else:
            probs = _action_probs(rows, policy, resolved)
            solved = _values_under(rows, probs, objective)
            name, make_policy = "the given policy", partial(policy_by_row, rows, probs, resolved)
    except UnsolvableError as refusal:
        cause, usual_advice, _ = str(refusal).partition("; set max_episode_steps")
        advice = "; give a gamma below 1, or a horizon" if usual_advice else ""
        raise UnsolvableError(f"no answer key: {cause}{advice}") from None
    except NotExactError as refusal:
        raise NotExactError(f"no answer key: {refusal}") from None
    start = _start_chances(rows)
    value = float(start[start > 0] @ solved.values[start > 0])
    return AnswerKey(resolved, rows, solved, value, name, make_policy)


def best_play_by_row(resolved: ResolvedEnv) -> tuple[KeyRows, Solved]:
    """Returns the key's rows and values for best play in a bare game, or raises `NotExactError`."""
    objective = Objective(gamma=resolved.objective.gamma)
    rows = _rows_of(resolved.game, objective)
    return rows, _best_play(rows, objective)[0]


def _rows_of(game: Game, objective: Objective) -> KeyRows:
    """Returns a row for each state of the game, or for each belief if its state is hidden."""
    if isinstance(game, ListedGame):
        if (game.listing.unsound & ~game.listing.is_blank).any():
            raise NotExactError(f"{game} has rows in its P whose chances do not sum to 1")
        return KeyRows(game, None)
    model_of(game)  # Raises with the reason if the game has no model.
    endless = Objective(gamma=objective.gamma)
    try:
        model = game.model_of_knowledge(endless)
    except NotExactError:
        model = solution_of(game, endless).model  # The solver can leave out the masked moves.
    return KeyRows(game, unrolled(model) if model.stages else model)


def _start_chances(rows: KeyRows) -> Floats:
    if isinstance(rows.game, ListedGame):
        return rows.game.listing.start
    graph = rows.model.graph
    return np.asarray(graph.start[rows.model.node_of] * graph.arrival)


def _best_play(rows: KeyRows, objective: Objective) -> tuple[Solved, Array | None]:
    """Returns the optimal values, and an action for each state unless any best action will do.

    A discounted game with loops is solved by iteration on its matrices. Any other, or one on which
    that does not converge, goes to the general solver.
    """
    game, (horizon, gamma) = rows.game, objective
    is_listed = isinstance(game, ListedGame)
    if gamma <= _HIGHEST_SWEPT_GAMMA and not horizon and (is_listed or rows.model.order is None):
        mdp = game.listing.mdp if isinstance(game, ListedGame) else mdp_of(rows.model.graph)
        estimate = optimal_values(mdp, gamma, _TOLERANCE if rows.live > _FEW_STATES else 0.0)
        if estimate.converged:
            q = np.where(mdp.allowed, action_values(mdp, gamma, estimate.values), -np.inf)
            return Solved(row_max(q), q, estimate.tie_margins, gamma, None, None), None
    model = rows.model
    try:
        solution = solve_model(model, objective)
    except UnsolvableError:
        if is_listed or not (allowed_play := game.model_of_allowed_play(objective)):
            raise
        solution = solve_model(allowed_play, objective)
    q = np.where(model.graph.allowed, solution.action_values(), -np.inf)
    margins = tie_margins(model.graph, q)
    return Solved(row_max(q), q, margins, gamma, horizon, None), solution.best_actions()


def _action_probs(rows: KeyRows, policy: Any, resolved: ResolvedEnv) -> Floats:
    """Reads a policy, which must have an action for each state that is not optional."""
    probs = read_policy(rows, policy, resolved)
    probs = np.where(np.isnan(probs), probs[rows.row_of_observation], probs)  # For the twins.
    if (is_missing := np.isnan(probs).any(axis=1) & ~rows.is_optional[: rows.live]).any():
        raise ValueError(f"the policy has no action for {rows.words(int(is_missing.argmax()))}")
    return with_gaps_uniform(rows, probs)


def _values_under(rows: KeyRows, probs: Floats, objective: Objective) -> Solved:
    """Returns V and Q of a given policy."""
    model = rows.model
    model.check_has_moves(*np.nonzero(probs))
    q = action_values_under(model, probs, objective.gamma, objective.horizon)
    values = state_values(model.graph, probs, q)
    if np.isnan(values).any():
        raise UnsolvableError(
            "the policy can go round for ever with both gains and losses; set max_episode_steps"
        )
    q = np.where(model.graph.allowed, q, -np.inf)
    margins = tie_margins(model.graph, q)
    return Solved(values, q, margins, objective.gamma, objective.horizon, probs)


def _best_agent(rows: KeyRows, solved: Solved, plan: Array | None, resolved: ResolvedEnv) -> Agent:
    """Returns an agent that plays the `plan`, or else the first best action in each state."""
    game, best = rows.game, solved.action_values.argmax(axis=1) if plan is None else plan
    if resolved.first_action:  # Our agents number their actions from 0.
        if rows.model.hidden_history:
            raise NotExactError("best play needs memory, which works only if actions start at 0")
        return agent_for(policy_by_row(rows, np.eye(game.actions)[best], resolved), resolved)
    if rows.model.hidden_history:  # The agent must track its belief to know its row.
        agent: Agent = tracking_agent(game, Objective(solved.horizon, solved.gamma))
    else:
        observations = rows.observations().reshape(rows.live, -1)[:, game.table_columns()]
        keys, first = np.unique(observations, axis=0, return_index=True)
        choices = np.eye(game.actions)[best[first]]
        agent = CompiledAgent(game, make_table(game, keys, choices, choices))
    agent.name = "optimal"
    return translated(agent, resolved.view)
