"""The belief MDP of a game with hidden state (a POMDP).

A belief is the chance of each state, given the observations and rewards so far. Best play needs
nothing else from the past, so the reachable beliefs form a model of their own for the solver.
"""

from collections import defaultdict

import numpy as np

from .model import END, Graph, UnsolvableError
from .table import TableModel, TransitionTable, Wording, graph_of_states

MOST_BELIEFS = 50_000  # In addition to one for each state.
_MOST_WORK = 10_000_000  # Branches followed (some seconds), in addition to four times each.
# A state this unlikely is dropped, so that beliefs that tend to certainty are finite in number.
_NEGLIGIBLE = 1e-24
_SPLITTER = 2.0**13 + 1  # Rounds a float to 40 significant bits, by Veltkamp's method.

Belief = dict[int, float]


class BeliefModel(TableModel):
    """A model whose states are the beliefs that can arise within `horizon` steps.

    Attributes:
        is_rounded: Whether a negligible chance was dropped from some belief.
    """

    def __init__(self, table: TransitionTable, wording: Wording, horizon: int | None) -> None:
        search = _BeliefSearch(table)
        graph = search.run(horizon)
        self._beliefs = search.beliefs
        self.is_rounded = search.has_dropped_a_state
        self.learns_from_rewards = search.has_learned_from_a_reward
        observation_of = table.observation_of[[next(iter(belief)) for belief in self._beliefs]]
        super().__init__(graph, observation_of, table.observations, wording)
        if len(np.unique(observation_of)) < len(observation_of):
            self.hidden_history = (
                "earlier observations or rewards tell more than the last one shows"
            )

    def beliefs(self, state: int) -> dict[str, float]:
        belief = self._beliefs[state]
        names, chances = self._wording.describe_states([*belief]), defaultdict[str, float](float)
        for name, chance in zip(names, belief.values(), strict=True):
            chances[name] += chance
        return dict(chances)


class _BeliefSearch:
    """Enumerates the reachable beliefs by breadth-first search."""

    def __init__(self, table: TransitionTable) -> None:
        self._table, graph = table, table.graph
        self._actions, self._first_branch = graph.allowed.shape[1], graph.first_branch.tolist()
        next_obs = np.where(graph.leads_to == END, END, table.shown)
        self._columns = graph.leads_to, graph.chance, next_obs, graph.reward
        self._branches: dict[int, list[tuple[int, float, tuple[int, float]]]] = {}
        self._work_left = _MOST_WORK + 4 * len(graph.chance)
        self._numbers: dict[tuple[object, ...], int] = {}
        self.beliefs: list[Belief] = []
        self.has_dropped_a_state = self.has_learned_from_a_reward = False

    def run(self, horizon: int | None) -> Graph:
        table, weights_by_obs = self._table, defaultdict[int, Belief](dict)
        for state in np.flatnonzero(table.graph.start).tolist():
            weights_by_obs[table.observation_of.item(state)][state] = table.graph.start.item(state)
        starts = [self._number_belief(weights) for weights in weights_by_obs.values()]

        sizes: list[int] = []
        branches: list[tuple[int, float, float]] = []
        depth, next_depth_at = 0, len(self.beliefs)
        for number, belief in enumerate(self.beliefs):  # Breadth first, as the list grows.
            if number == next_depth_at:
                depth, next_depth_at = depth + 1, len(self.beliefs)
            for action in range(self._actions):
                outcomes = (
                    [(END, 1.0, 0.0)] if depth == horizon else self._bayes_update(belief, action)
                )
                sizes.append(len(outcomes))
                branches += outcomes

        start = np.zeros(len(self.beliefs))
        for number, chance in starts:
            start[number] = chance
        allowed = table.graph.allowed[[next(iter(belief)) for belief in self.beliefs]]
        return graph_of_states(start, allowed, np.array(sizes), *np.array(branches).T)

    def _bayes_update(self, belief: Belief, action: int) -> list[tuple[int, float, float]]:
        """Returns (next belief, chance, reward) for each observation and reward that may follow.

        By Bayes' rule, b'(s') is in proportion to the sum over s of b(s) P(s', o, r | s, a).
        """
        weights_by_evidence = defaultdict[tuple[int, float], Belief](dict)
        for state, weight in belief.items():
            for target, chance, evidence in self._branches_of(state * self._actions + action):
                weights = weights_by_evidence[evidence]
                weights[target] = weights.get(target, 0.0) + weight * chance
        branches, belief_after = [], dict[int, int]()
        for (obs, reward), weights in weights_by_evidence.items():
            if any(weights.values()):
                number, chance = (END, weights[END]) if obs == END else self._number_belief(weights)
                branches.append((number, chance, reward))
                self.has_learned_from_a_reward |= belief_after.setdefault(obs, number) != number
        return branches

    def _branches_of(self, move: int) -> list[tuple[int, float, tuple[int, float]]]:
        """Returns a move's branches as (next state, chance, (observation, reward))."""
        if move not in self._branches:
            rows = slice(*self._first_branch[move : move + 2])
            targets, chances, *evidence = (column[rows].tolist() for column in self._columns)
            self._branches[move] = [
                *zip(targets, chances, zip(*evidence, strict=True), strict=True)
            ]
        self._work_left -= len(self._branches[move])
        return self._branches[move]

    def _number_belief(self, weights: Belief) -> tuple[int, float]:
        """Normalises the weights to a belief. Returns its number, and the weights' sum."""
        total = sum(weights.values())
        least = total * _NEGLIGIBLE
        belief = {
            state: weights[state] / total for state in sorted(weights) if weights[state] > least
        }
        self.has_dropped_a_state |= len(belief) < len(weights)
        # Rounded to significant bits, so that a small chance that shrinks does not look constant.
        key = (*belief, *[(big := p * _SPLITTER) - (big - p) for p in belief.values()])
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
