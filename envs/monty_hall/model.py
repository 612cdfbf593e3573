"""The exact model of Monty Hall: a tree of histories, each with its belief about the prizes."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints
from ...core.display.scene import listed
from ...core.exact.model import DenseModel, check_size
from .options import MontyOptions
from .rules import HELD, NO_DOOR, OPEN

WIN, LOSE, GO_ON = range(3)  # The branches of an action.


class _Round(NamedTuple):
    """All histories of one length. Each array has a row per history."""

    parent: Ints  # The state before the last choice.
    held: Ints  # The door chosen last.
    opened: Bools  # [history, door]
    belief: Floats  # [history, way to place the prizes]
    likelihood: Floats  # Of what the host did, given the parent and the door held.


class MontyModel(DenseModel):
    """A state is a history of play.

    Attributes:
        placements: [way to place the prizes, door]: whether that door has one.
        placement_chances: [state, way to place the prizes]: its chance, given what was seen.
    """

    def __init__(self, game: MontyOptions) -> None:
        self._game = game
        self._check_size()
        self.placements = _subsets(game.doors, game.prizes)
        prior = np.array([game.prize_odds or np.ones(len(self.placements))])
        none = np.array([NO_DOOR])
        all_closed = np.zeros((1, game.doors), bool)
        rounds = [_Round(none, none, all_closed, prior / prior.sum(), np.ones(1))]
        for _ in range(game.rounds):
            first_state = sum(len(earlier.held) for earlier in rounds[:-1])
            rounds.append(self._after_reveal(rounds[-1], first_state))
        self.parent, self._held, self._opened, belief, likelihood = map(
            np.concatenate, zip(*rounds, strict=True)
        )
        self.placement_chances, self._door_chances = belief, belief @ self.placements
        self._build_graph(likelihood, last_round=len(likelihood) - len(rounds[-1].held))
        if game.rounds > 1:
            self.hidden_history = (
                "with several rounds the doors held earlier matter, and no observation shows them"
            )

    def _check_size(self) -> None:
        game, histories = self._game, 1
        for played in range(game.rounds):
            closed = game.doors - played * game.reveals
            histories *= closed * comb(closed - 1, game.reveals)
            check_size(game, histories * max(3 * game.doors, comb(game.doors, game.prizes)))

    def _after_reveal(self, now: _Round, first_state: int) -> _Round:
        """Extends each history by every choice of door and every set of doors that the host opens.

        Beliefs follow Bayes' rule: P(prizes | reveal) is P(reveal | prizes) P(prizes) / P(reveal).
        """
        game, placements = self._game, self.placements
        if not len(now.held):
            return now
        parent, held = np.nonzero(~now.opened)
        others = ~now.opened[parent]
        others[np.arange(len(held)), held] = False
        other_doors = np.nonzero(others)[1].reshape(len(held), -1)
        reveal_sets = _subsets(other_doors.shape[1], game.reveals)
        opens = np.zeros((len(held), len(reveal_sets), game.doors), bool)
        np.put_along_axis(opens, other_doors[:, None], reveal_sets, axis=2)

        # [choice, doors opened, placement]: the chance that the host does this and play goes on.
        only_pizza = opens.astype(np.float32) @ placements.T.astype(np.float32) == 0
        if game.host == "fall":
            chance = only_pizza / len(reveal_sets)
        elif game.host == "crawl":
            chance = only_pizza & (only_pizza.cumsum(axis=1) == 1)
        else:
            chance = only_pizza / np.maximum(only_pizza.sum(axis=1, keepdims=True), 1)
        goes_on = np.where(placements.T[held], *self._host_offers)
        joint = chance * (now.belief[parent] * goes_on)[:, None]
        likelihood = joint.sum(axis=2)
        choice, reveal = np.nonzero(likelihood)
        return _Round(
            first_state + parent[choice],
            held[choice],
            now.opened[parent[choice]] | opens[choice, reveal],
            joint[choice, reveal] / likelihood[choice, reveal, None],
            likelihood[choice, reveal],
        )

    @property
    def _host_offers(self) -> tuple[bool, bool]:
        """Whether the host offers a switch if the held door has a prize, and if it has none."""
        host = self._game.host
        return host not in ("angel", "no_offer"), host not in ("devil", "no_offer")

    def _build_graph(self, likelihood: Floats, last_round: int) -> None:
        """Fills in the graph. The histories that follow from one choice form a chance node."""
        doors = self._game.doors
        _, first, sizes = np.unique(
            self.parent * doors + self._held, return_index=True, return_counts=True
        )
        self._allocate(sizes, doors, branches=3, longest=self._game.rounds + 1)
        continues = np.add.reduceat(likelihood, first)
        self.arrival = likelihood / np.repeat(continues, sizes)
        sources = self.parent[first[1:]], self._held[first[1:]], GO_ON
        self.leads_to[sources] = np.arange(1, len(first))
        self.chance[sources] = continues[1:]

        self.chance[..., WIN] = self._door_chances
        if self._host_offers[0]:
            self.chance[:last_round, :, WIN] = 0
        rest = 1 - self.chance.sum(axis=2)
        self.chance[..., LOSE] = np.where(rest > 1e-14, rest, 0)
        self.reward[..., WIN] = 1
        changes = (self._held[:, None] != np.arange(doors)) & (self._held[:, None] != NO_DOOR)
        self.tallies = {"switched": changes * (1 - self.chance[..., GO_ON])}

    def observe(self, states: Ints, stage: int) -> Array:
        holds = self._held[states, None] == np.arange(self._game.doors)
        return np.asarray(OPEN * self._opened[states] + HELD * holds, np.int64)

    def describe(self, state: int) -> str:
        if state == 0:
            return "the first pick"
        before = self.parent[state]
        shown = listed("door", np.flatnonzero(self._opened[state] & ~self._opened[before]))
        event = f"door {self._held[state] + 1} held and {shown} opened"
        return f"{self.describe(before)}, then {event}" if before else event

    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        door = f"door {action + 1}"
        if state == 0:
            return f"picks {door}", f"pick {door}"
        if self._opened[state, action]:
            return f"names the open {door}", f"name the open {door}"
        if action == self._held[state]:
            return f"keeps {door}", f"keep {door}"
        return f"switches to {door}", f"switch to {door}"

    def beliefs(self, state: int) -> dict[str, float]:
        chances = self._door_chances[state].tolist()
        return {f"door {door}": chance for door, chance in enumerate(chances, 1)}


def _subsets(items: int, size: int) -> Bools:
    """Returns a row of flags for each way to choose `size` of `items`."""
    chosen = np.array(list(combinations(range(items), size)))
    flags = np.zeros((len(chosen), items), bool)
    np.put_along_axis(flags, chosen, True, axis=1)
    return flags
