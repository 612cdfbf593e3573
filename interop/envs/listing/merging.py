"""Merges the states that no play can tell apart, and takes a step counter for a time limit."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping

from ....core.exact.model import END
from .search import Chances, Outcome

Moves = dict[int, list[Chances]]  # For each state, the outcomes of each action.
_SPLITTER = 2.0**10 + 1  # Rounds a chance to 43 significant bits, by Veltkamp's method.


def outcomes_of(moves: list[Chances]) -> Iterator[Outcome]:
    return (outcome for chances in moves for outcome in chances)


def renumbered(chances: Chances, numbers: Mapping[int, int]) -> Chances:
    """With other numbers for the states, and no mark on a truncation."""
    merged = defaultdict[Outcome, float](float)
    for (state, shown, reward, _), chance in chances.items():
        merged[Outcome(END if state == END else numbers[state], shown, reward)] += chance
    return dict(merged)


def _signature(moves: list[Chances], numbers: Mapping[int, int]) -> Hashable:
    """All that matters about a state. What is shown once the game is over does not."""
    totals = defaultdict[Hashable, float](float)
    for action, chances in enumerate(moves):
        for (state, shown, reward, _), chance in chances.items():
            totals[
                (action, reward) if state == END else (action, reward, numbers[state], shown)
            ] += chance
    rounded = [(big := chance * _SPLITTER) - (big - chance) for chance in totals.values()]
    return frozenset(zip(totals, rounded, strict=True))


def are_alike(first: Chances, second: Chances) -> bool:
    return first.keys() == second.keys() and all(
        math.isclose(chance, second[outcome], rel_tol=1e-12) for outcome, chance in first.items()
    )


def bisimulation_classes(moves: Moves) -> dict[int, int]:
    """For each state the first of those that play as it does, by partition refinement."""
    predecessors = defaultdict[int, set[int]](set)
    for state, own in moves.items():
        for outcome in outcomes_of(own):
            predecessors[outcome.state].add(state)
    classes, sizes, unsettled = dict.fromkeys(moves, 0), [len(moves)], set(moves)
    while unsettled:
        splits = defaultdict[int, dict[Hashable, list[int]]](dict)
        for state in unsettled:
            splits[classes[state]].setdefault(_signature(moves[state], classes), []).append(state)
        unsettled = set()
        for old, by_signature in splits.items():
            parts = sorted(by_signature.values(), key=len)
            if sum(map(len, parts)) == sizes[old]:  # The largest part keeps the class's number.
                parts.pop()
            for part in parts:
                classes.update(dict.fromkeys(part, len(sizes)))
                sizes[old] -= len(part)
                sizes.append(len(part))
                unsettled.update(*(predecessors[state] for state in part))
    firsts: dict[int, int] = {}
    return {state: firsts.setdefault(classes[state], state) for state in moves}


def truncation_as_ending(moves: Moves) -> Moves:
    def ended(chances: Chances) -> Chances:
        merged = Counter[Outcome]()
        for outcome, chance in chances.items():
            merged[Outcome(END, *outcome[1:3]) if outcome.truncated else outcome] += chance  # type: ignore[assignment]
        return dict(merged)

    return {state: list(map(ended, own)) for state, own in moves.items()}


def times_under_a_limit(moves: Moves, openings: list[Chances]) -> dict[int, int] | None:
    """The step at which each state occurs, if episodes are truncated at one step and no other."""
    times = {outcome.state: 0 for opening in openings for outcome in opening}
    steps_by_truncation: dict[bool, set[int]] = {False: {0}, True: set()}
    for state, own in moves.items():  # They were found breadth first.
        for outcome in outcomes_of(own):
            if outcome.state != END:
                if times.setdefault(outcome.state, times[state] + 1) != times[state] + 1:
                    return None
                steps_by_truncation[outcome.truncated].add(times[state] + 1)
    is_limit = steps_by_truncation[True] == {max(steps_by_truncation[False]) + 1}
    return times if is_limit else None


def without_clock(moves: Moves, situations: Mapping[int, Hashable]) -> dict[int, int] | None:
    """For each state the first in the same situation, if all of those play alike at any time."""
    firsts: dict[Hashable, int] = {}
    for state in moves:
        firsts.setdefault(situations[state], state)
    if not firsts.keys() >= set(situations.values()):
        return None  # Time runs out before some situation is played, so its moves are not known.
    numbers = {state: firsts[situation] for state, situation in situations.items()}
    signatures = {state: _signature(moves[state], numbers) for state in firsts.values()}
    is_same = all(
        _signature(moves[state], numbers) == signatures[numbers[state]] for state in moves
    )
    return numbers if is_same else None
