"""What the player can know about a table's hidden state, by Bayes' rule.

A belief is the chance of each state, given the observations and rewards so far. Best play needs
nothing else from the past, so the beliefs form a model of their own for the solver.
"""

from collections import defaultdict

import numpy as np

from .model import END, Graph, UnsolvableError
from .table import TableModel, TransitionTable, Wording, graph_of_states

MOST_BELIEFS = 50_000  # Beyond one for each state.
_MOST_WORK = 10_000_000  # Branches followed, beyond a few times each, which is some seconds.
# A state this unlikely is dropped, so that a belief that only ever gets surer comes to rest.
_NEGLIGIBLE = 1e-24
_SPLITTER = 2.0**13 + 1  # Rounds a float to 40 significant bits, by Veltkamp's method.

Belief = dict[int, float]


class BeliefModel(TableModel):
    """The beliefs that can arise within `horizon` steps."""

    def __init__(self, table: TransitionTable, wording: Wording, horizon: int | None) -> None:
        search = _Search(table)
        graph = search.run(horizon)
        self._beliefs = search.beliefs
        self.is_rounded = search.has_dropped_a_state
        self.learns_from_rewards = search.has_learned_from_a_reward
        seen = table.observation_of[[next(iter(belief)) for belief in self._beliefs]]
        super().__init__(graph, seen, table.observations, wording)
        if len(np.unique(seen)) < len(seen):
            self.hidden_history = (
                "earlier observations or rewards tell more than the last one shows"
            )

    def beliefs(self, state: int) -> dict[str, float]:
        belief = self._beliefs[state]
        chances: dict[str, float] = defaultdict(float)
        for name, chance in zip(
            self._wording.describe_states([*belief]), belief.values(), strict=True
        ):
            chances[name] += chance
        return dict(chances)


class _Search:
    def __init__(self, table: TransitionTable) -> None:
        self._table, graph = table, table.graph
        self._actions, self._first_branch = graph.allowed.shape[1], graph.first_branch.tolist()
        seen = np.where(graph.leads_to == END, END, table.shown)
        self._columns = graph.leads_to, graph.chance, seen, graph.reward
        self._branches: dict[int, list[tuple[int, float, tuple[int, float]]]] = {}
        self._work_left = _MOST_WORK + 4 * len(graph.chance)
        self._numbers: dict[tuple[object, ...], int] = {}
        self.beliefs: list[Belief] = []
        self.has_dropped_a_state = self.has_learned_from_a_reward = False

    def run(self, horizon: int | None) -> Graph:
        table, openings = self._table, defaultdict[int, Belief](dict)
        for state in np.flatnonzero(table.graph.start).tolist():
            openings[table.observation_of.item(state)][state] = table.graph.start.item(state)
        starts = [self._number(weights) for weights in openings.values()]

        sizes: list[int] = []
        branches: list[tuple[int, float, float]] = []
        depth, next_depth_at = 0, len(self.beliefs)
        for number, belief in enumerate(self.beliefs):  # Breadth first, as the list grows.
            if number == next_depth_at:
                depth, next_depth_at = depth + 1, len(self.beliefs)
            for action in range(self._actions):
                found = [(END, 1.0, 0.0)] if depth == horizon else self._update(belief, action)
                sizes.append(len(found))
                branches += found

        start = np.zeros(len(self.beliefs))
        for number, chance in starts:
            start[number] = chance
        allowed = table.graph.allowed[[next(iter(belief)) for belief in self.beliefs]]
        return graph_of_states(start, allowed, np.array(sizes), *np.array(branches).T)

    def _update(self, belief: Belief, action: int) -> list[tuple[int, float, float]]:
        """The next belief, its chance and its reward, for each thing that the player may see."""
        after = defaultdict[tuple[int, float], Belief](dict)
        for state, weight in belief.items():
            for target, chance, evidence in self._branches_of(state * self._actions + action):
                weights = after[evidence]
                weights[target] = weights.get(target, 0.0) + weight * chance
        branches, belief_after = [], dict[int, int]()
        for (seen, reward), weights in after.items():
            if any(weights.values()):
                number, chance = (END, weights[END]) if seen == END else self._number(weights)
                branches.append((number, chance, reward))
                self.has_learned_from_a_reward |= belief_after.setdefault(seen, number) != number
        return branches

    def _branches_of(self, move: int) -> list[tuple[int, float, tuple[int, float]]]:
        if move not in self._branches:
            rows = slice(*self._first_branch[move : move + 2])
            targets, chances, *evidence = (column[rows].tolist() for column in self._columns)
            self._branches[move] = [
                *zip(targets, chances, zip(*evidence, strict=True), strict=True)
            ]
        self._work_left -= len(self._branches[move])
        return self._branches[move]

    def _number(self, weights: Belief) -> tuple[int, float]:
        """The number of the belief in proportion to these weights, and their sum."""
        total = sum(weights.values())
        least = total * _NEGLIGIBLE
        belief = {
            state: weights[state] / total for state in sorted(weights) if weights[state] > least
        }
        self.has_dropped_a_state |= len(belief) < len(weights)
        # Rounded in proportion to each chance. A small one that shrinks must not look fixed.
        key = (*belief, *[(big := one * _SPLITTER) - (big - one) for one in belief.values()])
        number = self._numbers.setdefault(key, len(self.beliefs))
        if number == len(self.beliefs):
            self.beliefs.append(belief)
            self._work_left -= 4 * len(belief)  # So that the limit bounds memory too.
        if number > MOST_BELIEFS + len(self._table.observation_of) or self._work_left < 0:
            raise UnsolvableError(
                "the player's beliefs about the hidden state keep growing in number, and the "
                f"search gave up after {len(self.beliefs):,}; "
                "a short max_episode_steps may bound them"
            )
        return number, total
