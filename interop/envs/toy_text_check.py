"""Checks by seeded play that an env does what its toy-text `P` says."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ...core.exact.model import END, NotExactError
from ...core.exact.table import TransitionTable

_FEWEST_STEPS, _MOST_STEPS, _STEPS_PER_MOVE = 5_000, 40_000, 20
_STEPS_FOR_GYMNASIUMS_OWN = 1_000  # Their `step` is known to read `P`.
_LONGEST_TRIAL = 200  # Steps in one episode of the check.
_SURPRISE = 30  # Play disagrees with `P` if it is as unlikely as exp(-_SURPRISE).
_START = -1  # In place of a move.

Outcome = tuple[Any, float, bool]  # The observation, the reward and `terminated`.


def check_play(env: Any, table: TransitionTable) -> None:
    """Play from a fixed seed toward the moves tried least, and hold each step to the table."""
    if getattr(env, "fickle_passenger", False):  # Taxi. It may be too rare for play to show.
        raise NotExactError("does not agree with its P, which leaves out the fickle passenger")
    methods = env.step, env.reset
    trusted = all(getattr(one, "__module__", "").startswith("gymnasium.envs.") for one in methods)
    steps = min(max(_STEPS_PER_MOVE * table.graph.allowed.size, _FEWEST_STEPS), _MOST_STEPS)
    trial = _Trial(table)
    state, length = trial.start(env.reset(seed=0)[0]), 0
    for _ in range(_STEPS_FOR_GYMNASIUMS_OWN if trusted else steps):
        action = trial.least_known_action(state)
        state, length = trial.step(state, action, env.step(action)), length + 1
        if state == END or length == _LONGEST_TRIAL:
            state, length = trial.start(env.reset()[0]), 0
    trial.check_frequencies()


class _Trial:
    def __init__(self, table: TransitionTable) -> None:
        self._table, self._actions = table, table.graph.allowed.shape[1]
        starts = np.flatnonzero(table.graph.start).tolist()
        # For each move that was looked at: each outcome's chance and next state.
        self._outcomes: dict[int, dict[Outcome, tuple[float, int]]] = {
            _START: {
                (table.observation_of.item(state), 0.0, False): (
                    table.graph.start.item(state),
                    state,
                )
                for state in starts
            }
        }
        self._tries: Counter[int] = Counter()
        self._counts: Counter[tuple[int, Outcome]] = Counter()
        self._novelty: dict[int, float] = {END: 0.0}  # Of what can be reached from a state.

    def _outcomes_of(self, move: int) -> dict[Outcome, tuple[float, int]]:
        if move not in self._outcomes:
            graph, outcomes = self._table.graph, self._outcomes.setdefault(move, {})
            for branch in range(graph.first_branch.item(move), graph.first_branch.item(move + 1)):
                target = graph.leads_to.item(branch)
                key = self._table.shown.item(branch), graph.reward.item(branch), target == END
                outcomes[key] = outcomes.get(key, (0.0,))[0] + graph.chance.item(branch), target
        return self._outcomes[move]

    def least_known_action(self, state: int) -> int:
        def novelty(move: int) -> float:
            later = (
                chance * self._novelty.get(to, 1.0)
                for chance, to in self._outcomes_of(move).values()
            )
            return max(1 / (1 + self._tries[move]) ** 2, 0.95 * sum(later))

        scores = [novelty(state * self._actions + action) for action in range(self._actions)]
        self._novelty[state] = max(scores)
        return scores.index(max(scores))

    def start(self, obs: Any) -> int:
        return self._note(_START, (obs, 0.0, False), f"reset gave {obs!r}")

    def step(self, state: int, action: int, result: tuple[Any, ...]) -> int:
        obs, reward, terminated, truncated, _ = result
        if truncated:
            raise NotExactError("truncates episodes by itself, which its P cannot say")
        event = (
            f"action {action} in state {self._table.observation_of.item(state)} gave {result[:3]}"
        )
        return self._note(
            state * self._actions + action, (obs, float(reward), bool(terminated)), event
        )

    def _note(self, move: int, outcome: Outcome, event: str) -> int:
        outcome = (
            np.asarray(outcome[0]).item() if np.size(outcome[0]) == 1 else None,
            *outcome[1:],
        )
        if outcome not in self._outcomes_of(move):
            raise NotExactError(f"does not agree with its P: {event}")
        self._tries[move] += 1
        self._counts[move, outcome] += 1
        return self._outcomes[move][outcome][1]

    def check_frequencies(self) -> None:
        """Test each outcome by Bernstein's bound: alone, and pooled with those like it."""
        excess, variance = defaultdict[object, float](float), defaultdict[object, float](float)
        for move, tries in self._tries.items():
            for place, (outcome, (chance, _)) in enumerate(self._outcomes[move].items()):
                for group in (move, outcome), (place, round(chance, 6)):
                    excess[group] += self._counts[move, outcome] - tries * chance
                    variance[group] += tries * chance * max(0, 1 - chance)
        for pooled, gap in excess.items():
            if abs(gap) > _SURPRISE / 3 + math.sqrt(
                _SURPRISE**2 / 9 + 2 * _SURPRISE * variance[pooled]
            ):
                raise NotExactError(
                    "does not agree with its P: outcomes come at other rates than it says"
                )
