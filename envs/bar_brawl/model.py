"""The exact models of the bar brawl, for random crowds and for the adversary.

A state is the set of suspects, the outcome that the last evening revealed, and the crowd.
"""

from abc import abstractmethod

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints, bits
from ...core.display.scene import listed
from ...core.exact.model import END, DenseModel, check_size
from .knowledge import MOST_PATRONS, all_pairs, crowd_chances, suspect_sets, would_fight
from .options import BarOptions
from .rules import DONT_KNOW, FIGHT, NO_FIGHT, NOTHING

_MOST_VISITS = 60_000_000  # States times evenings, which bounds the time that grading takes.
_MOST_EVENINGS = 20_000
_MOST_NAMED = 5  # Instigators, in the words for a state.
_ANSWERS = ('"no fight"', '"fight"', '"I don\'t know"')


class _BarModel(DenseModel):
    """The base of both models. An action's two branches are no fight and a fight."""

    _game: BarOptions
    _revealed: Ints

    def _fill_branches(self, outcomes: Floats, after_answer: Array, after_asking: Array) -> None:
        """`outcomes` is chances by [state, action, outcome]. Next nodes are by [state, outcome]."""
        self.chance[:] = outcomes
        self.leads_to[:, DONT_KNOW] = after_asking
        wrong = np.zeros(self.chance.shape[:2])
        for answer, other in (NO_FIGHT, FIGHT), (FIGHT, NO_FIGHT):
            self.leads_to[:, answer, answer] = after_answer[:, answer]
            self.reward[:, answer, answer], self.reward[:, answer, other] = 1, -self._game.pairs
            wrong[:, answer] = self.chance[:, answer, other]
        asks = np.broadcast_to(np.arange(3) == DONT_KNOW, wrong.shape)
        self.tallies = {"dont_knows": asks, "wrong": wrong}
        if not self._game.suspects:
            self.hidden_history = (
                "without suspects=True, no observation shows what earlier evenings have told"
            )

    @abstractmethod
    def _crowds(self, states: Ints) -> Bools: ...

    @abstractmethod
    def _suspects(self, states: Ints) -> Bools: ...

    def _evenings(self, states: Ints, stage: int) -> Ints:
        return np.full(len(states), stage)

    def observe(self, states: Ints, stage: int) -> Array:
        game, revealed = self._game, self._revealed[states]
        obs = np.zeros((len(states), game.observation_size), np.float32)
        obs[:, : game.patrons] = self._crowds(states)
        obs[:, game.patrons] = self._evenings(states, stage) / game.evenings
        obs[:, game.patrons + 1], obs[:, game.patrons + 2] = revealed == NO_FIGHT, revealed == FIGHT
        if game.suspects:
            obs[:, -game.pairs :] = self._suspects(states)
        return obs

    def describe(self, state: int) -> str:
        pairs = np.column_stack(all_pairs(self._game.patrons)) + 1
        left = pairs[self._suspects(np.array([state]))[0]]
        instigators, peacemakers = left.T
        clauses = [
            f"instigator {who} with {listed('peacemaker', peacemakers[instigators == who] - 1)}"
            for who in np.unique(instigators)[: _MOST_NAMED + 1]
        ]
        names = "; ".join(clauses if len(clauses) <= _MOST_NAMED else [*clauses[:-1], "..."])
        suspects = "every pair possible" if len(left) == len(pairs) else f"only {names}"
        crowd = listed("patron", np.flatnonzero(self._crowds(np.array([state]))[0]))
        return f"{crowd} in, after evenings that leave {suspects}"

    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        return f"says {_ANSWERS[action]}", f"say {_ANSWERS[action]}"


class RandomCrowdModel(_BarModel):
    """One evening, repeated in stages. A node is a set of suspects with the revealed outcome."""

    def __init__(self, game: BarOptions) -> None:
        self._game, self.stages, self.clock_column = game, game.evenings, game.patrons
        check_size(game, game.patrons, MOST_PATRONS)
        check_size(game, game.evenings, _MOST_EVENINGS)
        suspects = suspect_sets(game.patrons)
        arises = np.zeros((3, len(suspects.sets)), bool)  # [revealed - NOTHING, set]
        arises[0] = True
        for outcome in NO_FIGHT, FIGHT:
            is_possible = suspects.chance[..., outcome] > 0
            arises[outcome - NOTHING, suspects.after[is_possible, outcome]] = True
        crowds = 2**game.patrons
        check_size(game, arises.sum() * crowds * game.evenings, _MOST_VISITS)

        node = np.cumsum(arises).reshape(arises.shape) - 1
        row, sets = np.nonzero(arises)
        self._allocate(np.full(len(sets), crowds), actions=3, branches=2, longest=game.evenings)
        self._revealed, self._set = np.repeat(row + NOTHING, crowds), np.repeat(sets, crowds)
        self._crowd_flags = bits(np.arange(crowds), game.patrons)
        self._set_flags = bits(suspects.sets, game.pairs)
        self.arrival = np.tile(crowd_chances(game.patrons, game.attendance), len(sets))
        after = suspects.after[sets].reshape(-1, 2)
        row_of_outcome = np.array([NO_FIGHT, FIGHT]) - NOTHING
        outcomes = suspects.chance[sets].reshape(-1, 1, 2)
        self._fill_branches(outcomes, node[0, after], node[row_of_outcome, after])

    def _crowds(self, states: Ints) -> Bools:
        return self._crowd_flags.take(states % len(self._crowd_flags), axis=0)

    def _suspects(self, states: Ints) -> Bools:
        return self._set_flags.take(self._set[states], axis=0)

    def topics(self, states: Ints) -> Ints:
        crowds = len(self._crowd_flags)
        return self._set[states] * crowds + states % crowds


class AdversaryModel(_BarModel):
    """A fixed sequence of evenings.

    After the first, evening e has the state 2e after an answer, and 2e - 1 after "I don't know".
    """

    def __init__(self, game: BarOptions) -> None:
        self._game, evenings = game, game.evenings
        check_size(game, 2 * evenings * (game.pairs + game.patrons + 12))
        self._crowd_on = self._schedule()
        fights = would_fight(self._crowd_on)
        # The adversary says "no fight" until one pair is left, the last in the order.
        truth = fights[:, -1].astype(np.int64)
        fits = np.logical_and.accumulate(fights == fights[:, -1:], axis=0)
        self._suspects_on = np.vstack([np.ones(game.pairs, bool), fits[:-1]])
        is_uncertain = (self._suspects_on != fits).any(axis=1)

        self._evening = evening = (np.arange(2 * evenings - 1) + 1) // 2
        asked = np.arange(len(evening)) % 2 == 1
        self._revealed = np.where(asked, truth[evening - 1], NOTHING)
        self._allocate(np.ones(len(evening), np.int64), actions=3, branches=2, longest=evenings)
        outcome = np.repeat(truth[evening, None], 3, axis=1)
        outcome[is_uncertain[evening], NO_FIGHT] = FIGHT  # The adversary punishes a guess.
        last = evening[:, None].repeat(2, axis=1) == evenings - 1
        after_answer = np.where(last, END, 2 * evening[:, None] + 2)
        after_asking = np.where(last, END, 2 * evening[:, None] + 1)
        self._fill_branches(np.eye(2)[outcome], after_answer, after_asking)
        self.arrival = np.ones(len(evening))

    def _schedule(self) -> Bools:
        """Returns [evening, patron]: who comes, by the plan that `rules.py` describes."""
        patrons, everyone = self._game.patrons, np.arange(self._game.patrons)
        absent, last = np.triu_indices(patrons, 1)
        evenings = np.arange(self._game.evenings)
        last = np.concatenate([everyone[:-1], last[:-1], np.full_like(evenings, patrons - 1)])
        absent = np.concatenate([everyone[1:], absent[:-1], evenings % patrons])
        return np.asarray((everyone <= last[evenings, None]) & (everyone != absent[evenings, None]))

    def _evenings(self, states: Ints, stage: int) -> Ints:
        return self._evening[states]

    def _crowds(self, states: Ints) -> Bools:
        return self._crowd_on[self._evening[states]]

    def _suspects(self, states: Ints) -> Bools:
        return self._suspects_on[self._evening[states]]

    def topics(self, states: Ints) -> Ints:
        return self._evening[states]

    def describe(self, state: int) -> str:
        return f"evening {self._evening[state] + 1}, {super().describe(state)}"
