"""Follows real play through a transition table, and tests how often each outcome comes."""

import math
from collections import Counter, defaultdict

import numpy as np

from ...core.exact.model import END
from ...core.exact.table import TransitionTable

_LOG_ODDS = 14  # A sound env fails the test of rates with a chance of at most exp(-_LOG_ODDS).

Belief = dict[int, float]  # The chance of each of the table's states.
StepEvidence = tuple[int, float, bool]  # The observation's number, the reward and `terminated`.


class TableTracker:
    """Keeps a belief about the table's state by Bayes' rule, as play may not show the state.

    A belief that is certain has its state's number, and the others are numbered after the states.

    Attributes:
        belief: The number of the current belief.
        tries: How often each action has been taken under each belief. `reset` is (END, None).
    """

    def __init__(self, table: TransitionTable, sees_final_observation: bool) -> None:
        """Without `sees_final_observation`, END stands for the observation that ends an episode."""
        self._table, self._sees_final_observation = table, sees_final_observation
        self.belief, self.tries = END, Counter[tuple[int, int | None]]()
        self._counts = Counter[tuple[int, int | None, StepEvidence]]()
        self._uncertain_beliefs: dict[int, Belief] = {}
        self._belief_numbers: dict[tuple[object, ...], int] = {}
        self._branches: dict[tuple[int, int], list[tuple[StepEvidence, int, float]]] = {}
        start, joint = table.graph.start, defaultdict[StepEvidence, Belief](dict)
        for state in np.flatnonzero(start).tolist():
            joint[table.observation_of.item(state), 0.0, False][state] = start.item(state)
        self._outcomes: dict[tuple[int, int | None], dict[StepEvidence, tuple[float, int]]] = {
            (END, None): self._posteriors(joint)
        }

    def _states(self) -> Belief:
        return self._uncertain_beliefs.get(self.belief) or {self.belief: 1.0}

    def observation(self) -> int:
        """Returns the number of the current observation, which all possible states share."""
        return self._table.observation_of.item(next(iter(self._states())))

    def legal_actions(self) -> list[int]:
        allowed = self._table.graph.allowed[next(iter(self._states()))]
        return [action for action, is_allowed in enumerate(allowed.tolist()) if is_allowed]

    def outcomes(self, action: int) -> dict[StepEvidence, tuple[float, int]]:
        """Returns all that an action can show, each with its chance and the next belief."""
        if (move := (self.belief, action)) not in self._outcomes:
            joint = defaultdict[StepEvidence, Belief](dict)
            for state, weight in self._states().items():
                for evidence, after, chance in self._branches_of(state, action):
                    joint[evidence][after] = joint[evidence].get(after, 0) + weight * chance
            self._outcomes[move] = self._posteriors(joint)
        return self._outcomes[move]

    def advance(self, action: int | None, evidence: StepEvidence) -> bool:
        """Counts a step, or a reset if `action` is None. Returns False if it is impossible."""
        belief = END if action is None else self.belief
        outcomes = self._outcomes[END, None] if action is None else self.outcomes(action)
        if evidence not in outcomes:
            return False
        self.tries[belief, action] += 1
        self._counts[belief, action, evidence] += 1
        self.belief = outcomes[evidence][1]
        return True

    def rates_agree(self) -> bool:
        """Tests the count of each outcome against its chance, by Bernstein's inequality.

        Each is tested alone, pooled with those of the same position and chance under other moves,
        and pooled with those of the same reward and ending.
        """
        excess, variance = defaultdict[object, float](float), defaultdict[object, float](float)
        for move, tries in self.tries.items():
            for position, (evidence, (chance, _)) in enumerate(self._outcomes[move].items()):
                for group in (move, evidence), (position, round(chance, 6)), evidence[1:]:
                    excess[group] += self._counts[*move, evidence] - tries * chance
                    variance[group] += tries * chance * max(0, 1 - chance)
        log_odds = _LOG_ODDS + math.log(2 * len(excess))  # A union bound over both tails of each.
        return all(
            abs(gap) <= log_odds / 3 + math.sqrt(log_odds**2 / 9 + 2 * log_odds * variance[group])
            for group, gap in excess.items()
        )

    def _branches_of(self, state: int, action: int) -> list[tuple[StepEvidence, int, float]]:
        if (state, action) not in self._branches:
            graph, branches = self._table.graph, self._branches.setdefault((state, action), [])
            move = state * graph.allowed.shape[1] + action
            for branch in range(graph.first_branch.item(move), graph.first_branch.item(move + 1)):
                after, obs = graph.leads_to.item(branch), self._table.shown.item(branch)
                if after == END and not self._sees_final_observation:
                    obs = END
                evidence = obs, graph.reward.item(branch), after == END
                branches.append((evidence, after, graph.chance.item(branch)))
        return self._branches[state, action]

    def _posteriors(
        self, joint: dict[StepEvidence, Belief]
    ) -> dict[StepEvidence, tuple[float, int]]:
        """Turns P(evidence, state) into P(evidence) and the number of P(state | evidence)."""
        return {
            evidence: (sum(weights.values()), self._number_of(weights))
            for evidence, weights in joint.items()
        }

    def _number_of(self, weights: Belief) -> int:
        if len(weights) == 1:
            return next(iter(weights))
        total = sum(weights.values())
        # No state is lost to underflow, as play may yet show that it is the true one.
        belief = {state: max(weights[state] / total, 1e-30) for state in sorted(weights)}
        # Beliefs that agree to six digits count as one. No test of rates could tell them apart.
        key = (*belief, *(f"{chance:.6g}" for chance in belief.values()))
        new_number = len(self._table.observation_of) + len(self._belief_numbers)
        number = self._belief_numbers.setdefault(key, new_number)
        self._uncertain_beliefs.setdefault(number, belief)
        return number
