"""Exports one variant of a game as JSON data: the `GameTable` of `web/types.d.ts`."""

import json
import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from ...agents.catalogue import hand_coded_agent
from ...core.arrays import Array
from ...core.exact.model import END, NotExactError
from ...evaluation.evaluate import assess
from ...evaluation.exact_play import policy_table
from ...evaluation.playing import PATIENCE, limits_of
from ...interop.envs.resolved import ResolvedEnv
from .chapter import Chapter
from .size import MOST_NODE_VALUES, MOST_POLICY_ROWS, TooLargeForLessonError
from .spread import spread_of


def export_table(chapter: Chapter[Any], observation_ids: dict[bytes, int]) -> dict[str, Any]:
    """Returns all that the page needs to play, simulate and learn one variant of a game.

    New observations are added to `observation_ids`. A game's variants share that dict, so that a
    learner can carry its estimates from one to another.
    """
    game, solution = chapter.game, chapter.solution
    graph, objective = solution.model.graph, solution.objective
    # These two come first, as they refuse a game that is too large.
    node_values, slider = _node_values(chapter), _export_slider(chapter)
    strategies = [_export_strategy(chapter, *entry) for entry in chapter.strategies.items()]
    states = range(len(graph.arrival))
    limits = limits_of(game, objective, PATIENCE)
    offered = (graph.allowed & game.masks(chapter.observations)).tolist()
    observations = chapter.observations.reshape(len(states), -1)[:, game.table_columns()]
    return {
        "rules": chapter.rules,
        "dealer": chapter.dealer,
        "setup": chapter.setup,
        "map": chapter.map,
        "countsWins": ResolvedEnv(game, objective).counts_wins,
        "gamma": objective.gamma,
        "horizon": solution.stages,
        "timeLimit": objective.horizon,
        "mostSteps": limits.steps,
        "mustEnd": limits.must_end,
        "optimum": solution.value,
        "start": [[graph.start.item(node), node] for node in np.flatnonzero(graph.start).tolist()],
        "firstState": graph.first_state.tolist(),
        "arrival": pooled_rows(graph.arrival),
        **_export_moves(chapter),
        "nodeValues": node_values,
        "choices": pooled(
            [name if offered[state][action] else None for action, name in enumerate(names)]
            for state, names in enumerate(map(chapter.choices, states))
        ),
        "views": pooled(map(chapter.view, states)),
        "estimateRows": pooled(row and row._asdict() for row in map(chapter.estimate_row, states)),
        "rowsNote": chapter.rows_note,
        "observations": [
            observation_ids.setdefault(row.tobytes(), len(observation_ids)) for row in observations
        ],
        "trainingGames": chapter.training_games,
        "learnerDiscount": chapter.learner_discount,
        "strategies": [strategy for strategy in strategies if strategy],
        "slider": slider,
    }


def _export_moves(chapter: Chapter[Any]) -> dict[str, Any]:
    """Returns the table's `moves`, and the `outcomes` that their branches refer to."""
    graph, moves = chapter.model.graph, []
    chance, leads_to, reward = graph.chance.tolist(), graph.leads_to.tolist(), graph.reward.tolist()
    outcome_ids: dict[str, int] = {}
    for move, (first, stop) in enumerate(pairwise(graph.first_branch.tolist())):
        state, action = divmod(move, chapter.game.actions)
        branches = []
        for branch in range(first, stop):
            if chance[branch] > 0:
                outcome = json.dumps(chapter.outcome(state, action, branch - first))
                outcome_id = outcome_ids.setdefault(outcome, len(outcome_ids))
                branches.append([chance[branch], leads_to[branch], reward[branch], outcome_id])
        # Where play may go on, counting only the games that ended here would bias the tally.
        always_ends = all(node == END for _, node, _, _ in branches)
        row = chapter.tally_row(state, action) if always_ends else None
        moves.append({"branches": branches, "tallyRow": row} if row else {"branches": branches})
    return {"moves": pooled(moves), "outcomes": [json.loads(text) for text in outcome_ids]}


def _node_values(chapter: Chapter[Any]) -> list[list[float | None]]:
    """Returns each node's optimal value with 1, 2, ... steps left, until they stop changing."""
    solution, graph, rows = chapter.solution, chapter.model.graph, list[list[float | None]]()
    for stage in reversed(range(solution.stages or 1)):
        state_values = np.where(graph.allowed, solution.action_values(stage), -np.inf).max(axis=1)
        values = np.bincount(solution.model.node_of, graph.arrival * state_values)
        row = [None if value == -np.inf else value for value in values.tolist()]
        if rows and row == rows[-1]:
            break
        rows.append(row)
        if len(rows) * len(row) > MOST_NODE_VALUES:
            why = f"over {MOST_NODE_VALUES:,} values, as they change with the steps that are left"
            raise TooLargeForLessonError(chapter.game, f"it has {why}")
    return rows


def _export_slider(chapter: Chapter[Any]) -> dict[str, Any] | None:
    if (slider := chapter.slider) is None:
        return None
    strategies, states = len(slider.numbers), len(chapter.observations)
    if strategies * states > MOST_POLICY_ROWS:
        why = f"it has {strategies:,} strategies, each for {states:,} situations"
        raise TooLargeForLessonError(chapter.game, why)
    return {
        "title": slider.title,
        "label": slider.label,
        "note": slider.note,
        "numbers": slider.numbers,
        "start": slider.numbers.index(slider.start),
        "strategies": [
            _export_strategy(chapter, f"{slider.stem}:{number}", f"{slider.label}: {number}")
            for number in slider.numbers
        ],
    }


def _export_strategy(chapter: Chapter[Any], name: str, label: str) -> dict[str, Any] | None:
    """Returns a strategy's policy and exact value, or None if it has memory or no finite value."""
    game, solution = chapter.game, chapter.solution
    resolved = ResolvedEnv(game, solution.objective)
    if name == "optimal":
        # The solver's plan has a row for each number of steps left. Rows after the last change
        # are dropped, since the page uses the last row for any more steps.
        value, plan = solution.value, solution.plan
        changes = np.flatnonzero((plan[1:] != plan[:-1]).any(axis=1))
        rows = plan[: changes[-1] + 2 if len(changes) else 1]
        policies = list(np.eye(game.actions, dtype=int)[rows])
    else:
        agent = hand_coded_agent(name, game, resolved.objective, seed=0)
        try:
            value = assess(agent, resolved, exact=True).result.value
            policy = policy_table(agent, resolved)
        except NotExactError:
            return None
        if not math.isfinite(value):
            return None
        policies = [policy(chapter.observations)]
    moments = chapter.final_reward_moments
    spread = None if resolved.counts_wins else spread_of(solution, policies, moments)
    return {
        "name": name,
        "label": label,
        "value": value,
        "spread": spread and spread._asdict(),
        "policies": [pooled_rows(policy) for policy in policies],
    }


def pooled(entries: Iterable[Any]) -> dict[str, list[Any]]:
    """Compresses a list into its distinct entries, and each entry's index among those."""
    indices: dict[str, int] = {}
    index = [indices.setdefault(json.dumps(entry), len(indices)) for entry in entries]
    return {"distinct": [json.loads(text) for text in indices], "index": index}


def pooled_rows(array: Array) -> dict[str, list[Any]]:
    """Does what `pooled` does for the rows of an array, and much faster."""
    distinct, index = np.unique(array, axis=0, return_inverse=True)
    return {"distinct": distinct.tolist(), "index": index.ravel().tolist()}
