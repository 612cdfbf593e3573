"""One form of a game as the page's player reads it. `web/types.d.ts` describes each field."""

import json
import math
from collections.abc import Iterable, Iterator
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
from .size import check_strategies, check_values
from .spread import spread_of


def export_table(chapter: Chapter[Any], numbers: dict[bytes, int]) -> dict[str, Any]:
    """`numbers` holds the observations met so far, so that a game's forms number them alike."""
    game, solution = chapter.game, chapter.solution
    graph, objective = solution.model.graph, solution.objective
    worth = _worth_by_steps_left(chapter)
    strategies = export_strategies(chapter)
    states = range(len(graph.arrival))
    limits = limits_of(game, objective, PATIENCE)
    offered = (graph.allowed & game.masks(chapter.observations)).tolist()
    seen = chapter.observations.reshape(len(states), -1)[:, game.table_columns()]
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
        **_moves(chapter),
        "worth": worth,
        "choices": pooled(
            [name if may else None for name, may in zip(chapter.choices(state), row, strict=True)]
            for state, row in enumerate(offered)
        ),
        "views": pooled(map(chapter.view, states)),
        "topics": pooled(topic and topic._asdict() for topic in map(chapter.topic, states)),
        "rowsNote": chapter.rows_note,
        "observations": [numbers.setdefault(row.tobytes(), len(numbers)) for row in seen],
        "trainingGames": chapter.training_games,
        "learnerDiscount": chapter.learner_discount,
        **strategies,
    }


def _moves(chapter: Chapter[Any]) -> dict[str, Any]:
    graph, actions = chapter.model.graph, chapter.game.actions
    spans = [range(*span) for span in pairwise(graph.first_branch.tolist())]
    chance, leads_to, reward = graph.chance.tolist(), graph.leads_to.tolist(), graph.reward.tolist()
    possible = [[at for at in span if chance[at] > 0] for span in spans]
    outcomes = pooled(
        chapter.outcome(move // actions, move % actions, at - spans[move].start)
        for move, branches in enumerate(possible)
        for at in branches
    )
    outcome_numbers = iter(outcomes["index"])

    def moves() -> Iterator[dict[str, Any]]:
        for move, branches in enumerate(possible):
            rows = [
                [chance[at], leads_to[at], reward[at], next(outcome_numbers)] for at in branches
            ]
            # Where play may go on, counting only the games that ended here would bias the row.
            ends = all(leads_to[at] == END for at in branches)
            row = chapter.tally_row(*divmod(move, actions)) if ends else None
            yield {"branches": rows} | ({"tallyRow": row} if row else {})

    return {"moves": pooled(moves()), "outcomes": outcomes["distinct"]}


def _worth_by_steps_left(chapter: Chapter[Any]) -> list[list[float | None]]:
    """Each node's value under best play, from one step left until one more changes nothing."""
    solution, graph, rows = chapter.solution, chapter.model.graph, list[list[float | None]]()
    for stage in reversed(range(solution.stages or 1)):
        best = np.where(graph.allowed, solution.action_values(stage), -np.inf).max(axis=1)
        worth = np.bincount(solution.model.node_of, graph.arrival * best)
        row = [None if value == -np.inf else value for value in worth.tolist()]
        if rows and row == rows[-1]:
            break
        rows.append(row)
        check_values(chapter.game, len(rows) * len(row))
    return rows


def export_strategies(chapter: Chapter[Any]) -> dict[str, Any]:
    """A strategy is left out if it has memory or no finite value."""
    listed = [
        _best_play(label, chapter) if name == "optimal" else _hand_coded(name, label, chapter)
        for name, label in chapter.strategies.items()
    ]
    return {"strategies": list(filter(None, listed)), "slider": _slider(chapter)}


def _slider(chapter: Chapter[Any]) -> dict[str, Any] | None:
    if (slider := chapter.slider) is None:
        return None
    check_strategies(chapter.game, len(slider.numbers), len(chapter.observations))
    return {
        "title": slider.title,
        "label": slider.label,
        "note": slider.note,
        "numbers": slider.numbers,
        "start": slider.numbers.index(slider.start),
        "strategies": [
            _hand_coded(f"{slider.stem}:{number}", f"{slider.label}: {number}", chapter)
            for number in slider.numbers
        ],
    }


def _best_play(label: str, chapter: Chapter[Any]) -> dict[str, Any]:
    """The solver's plan, which may go by the steps that are left."""
    plan = chapter.solution.plan
    changes = np.flatnonzero((plan[1:] != plan[:-1]).any(axis=1))
    rows = plan[: changes[-1] + 2 if len(changes) else 1]
    certain = np.eye(chapter.game.actions, dtype=int)
    return _strategy("optimal", label, chapter.solution.value, [*certain[rows]], chapter)


def _hand_coded(name: str, label: str, chapter: Chapter[Any]) -> dict[str, Any] | None:
    resolved = ResolvedEnv(chapter.game, chapter.solution.objective)
    agent = hand_coded_agent(name, chapter.game, resolved.objective, seed=0)
    try:
        value = assess(agent, resolved, exact=True).result.value
        policy = policy_table(agent, resolved)
    except NotExactError:
        return None
    if not math.isfinite(value):
        return None
    return _strategy(name, label, value, [policy(chapter.observations)], chapter)


def _strategy(
    name: str, label: str, value: float, policies: list[Array], chapter: Chapter[Any]
) -> dict[str, Any]:
    counts_wins = ResolvedEnv(chapter.game, chapter.solution.objective).counts_wins
    spread = None if counts_wins else spread_of(chapter.solution, policies, chapter.ending_moments)
    return {
        "name": name,
        "label": label,
        "value": value,
        "spread": spread and spread._asdict(),
        "policies": [*map(pooled_rows, policies)],
    }


def pooled(entries: Iterable[Any]) -> dict[str, list[Any]]:
    """Each distinct entry once, and for every entry its place among those."""
    places: dict[str, int] = {}
    index = [places.setdefault(json.dumps(entry), len(places)) for entry in entries]
    return {"distinct": [json.loads(text) for text in places], "index": index}


def pooled_rows(array: Array) -> dict[str, list[Any]]:
    """The same for the rows of an array, and much faster."""
    distinct, index = np.unique(array, axis=0, return_inverse=True)
    return {"distinct": distinct.tolist(), "index": index.ravel().tolist()}
