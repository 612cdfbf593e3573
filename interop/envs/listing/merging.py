"""Merges the states that no play can tell apart, which is probabilistic bisimulation."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping

from ....core.exact.model import END
from .paths import sum_by_key
from .search import Arrival, Distribution, Moves, arrivals_in

_SPLITTER = 2.0**10 + 1  # Rounds a chance to 43 significant bits, by Veltkamp's method.


def merge_states(
    moves: Moves, starts: list[Distribution], representatives: Mapping[int, int]
) -> tuple[Moves, list[Distribution]]:
    """Replaces each state by its representative, and clears the `truncated` flags."""

    def merged(distribution: Distribution) -> Distribution:
        return sum_by_key(
            (Arrival(END if state == END else representatives[state], obs, reward), chance)
            for (state, obs, reward, _), chance in distribution.items()
        )

    kept = [state for state in moves if representatives[state] == state]
    return {state: list(map(merged, moves[state])) for state in kept}, list(map(merged, starts))


def signature(by_action: list[Distribution], class_of: Mapping[int, int]) -> Hashable:
    """Returns a key that is equal for two states whose actions do the same, up to `class_of`.

    The observation that ends an episode is left out, as no decision follows it.
    """
    totals = sum_by_key(
        ((action, reward) if state == END else (action, reward, class_of[state], obs), chance)
        for action, distribution in enumerate(by_action)
        for (state, obs, reward, _), chance in distribution.items()
    )
    rounded = [(big := chance * _SPLITTER) - (big - chance) for chance in totals.values()]
    return frozenset(zip(totals, rounded, strict=True))


def are_close(first: Distribution, second: Distribution) -> bool:
    return first.keys() == second.keys() and all(
        math.isclose(chance, second[arrival], rel_tol=1e-12) for arrival, chance in first.items()
    )


def bisimilar_representatives(moves: Moves) -> dict[int, int]:
    """Maps each state to the first that is bisimilar to it, by partition refinement."""
    predecessors = defaultdict[int, set[int]](set)
    for state, by_action in moves.items():
        for arrival in arrivals_in(by_action):
            predecessors[arrival.state].add(state)
    class_of, sizes, unsettled = dict.fromkeys(moves, 0), [len(moves)], set(moves)
    while unsettled:
        splits = defaultdict[int, dict[Hashable, list[int]]](dict)
        for state in unsettled:
            splits[class_of[state]].setdefault(signature(moves[state], class_of), []).append(state)
        unsettled = set()
        for old_class, by_signature in splits.items():
            parts = sorted(by_signature.values(), key=len)
            if sum(map(len, parts)) == sizes[old_class]:
                parts.pop()  # The largest part keeps the class's number.
            for part in parts:
                class_of.update(dict.fromkeys(part, len(sizes)))
                sizes[old_class] -= len(part)
                sizes.append(len(part))
                unsettled.update(*(predecessors[state] for state in part))
    first_in_class: dict[int, int] = {}
    return {state: first_in_class.setdefault(class_of[state], state) for state in moves}


def truncations_as_endings(moves: Moves) -> Moves:
    def ended(distribution: Distribution) -> Distribution:
        return sum_by_key(
            (Arrival(END if truncated else state, obs, reward), chance)
            for (state, obs, reward, truncated), chance in distribution.items()
        )

    return {state: list(map(ended, by_action)) for state, by_action in moves.items()}
