"""Exact models of the high-card game, for the decks that have finitely many observations."""

import numpy as np

from ...core.arrays import Array, Floats, Ints, bits
from ...core.display.scene import listed
from ...core.exact.model import DenseModel, check_size
from .options import CardOptions
from .rules import GO_ON, TAKE

_CELLS_PER_STATE = 8


class _CardModel(DenseModel):
    """The base of both models. A state is a card that has just been turned."""

    _game: CardOptions
    _position: Ints
    _rank_so_far: Ints

    def _fill_branches(self, node_sizes: Array, next_node: Array, payoff: Floats) -> None:
        """Going on from a state leads to its `next_node`, and taking pays `payoff` on average."""
        self._allocate(node_sizes, actions=2, branches=2, longest=self._game.deck_size)
        if self._game.win_or_lose:
            self.chance[:, TAKE, 0], self.chance[:, TAKE, 1] = payoff, 1 - payoff
            self.reward[:, TAKE, 0] = 1
        else:  # One branch, which pays the expected reward.
            self.chance[:, TAKE, 0], self.reward[:, TAKE, 0] = 1, payoff
        last = self._position == self._game.deck_size
        self.chance[:, GO_ON, 0] = 1
        self.leads_to[~last, GO_ON, 0] = next_node[~last]
        self.chance[last, GO_ON] = self.chance[last, TAKE]
        self.reward[last, GO_ON] = self.reward[last, TAKE]
        self.tallies = {"position": np.broadcast_to(1.0, (len(last), 2))}

    def _faces(self, states: Ints) -> list[Array]:
        return []

    def observe(self, states: Ints, stage: int) -> Array:
        rank = self._rank_so_far[states]
        columns = [self._position[states] / self._game.deck_size, rank == 1]
        if self._game.shows_rank:
            columns.append(1 / rank)
        return np.column_stack(columns + self._faces(states)).astype(np.float32)

    def describe_action(self, state: int, action: int) -> tuple[str, str]:
        return ("takes it", "take it") if action == TAKE else ("goes on", "go on")


class HiddenDeckModel(_CardModel):
    """Node k is card k, whose rank among those turned is uniform on 1..k whatever came before."""

    def __init__(self, game: CardOptions) -> None:
        self._game, cards = game, game.deck_size
        turned = np.arange(1, cards + 1)
        # Where the rank is not shown, "2" stands for every rank but the first.
        sizes = turned if game.shows_rank else np.minimum(turned, 2)
        check_size(game, sizes.sum() * _CELLS_PER_STATE)
        self._position = position = np.repeat(turned, sizes)
        rank = np.arange(len(position)) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 1
        self._rank_so_far = rank
        self.arrival = np.where(game.shows_rank | (rank == 1), 1, position - 1) / position
        self._fill_branches(sizes, position, self._payoff(position, rank))

    def _payoff(self, turned: Ints, rank: Ints) -> Floats:
        """Returns the expected reward for taking a card, given its position and its rank so far."""
        cards, goal = self._game.deck_size, self._game.goal
        if goal == "rank":
            return -rank * (cards + 1) / (turned + 1)
        if goal == "top":  # It wins if at least `rank` of the winners are among those turned.
            from scipy.stats import hypergeom

            payoff, may_win = np.zeros(len(rank)), rank <= self._game.top
            winners_turned = hypergeom(cards, self._game.top, turned[may_win])
            payoff[may_win] = winners_turned.sf(rank[may_win] - 1)
            return payoff
        if goal == "second":
            ways = np.select([rank == 1, rank == 2], [cards - turned, turned - 1])
            return np.asarray(turned * ways / (cards * (cards - 1)))
        return np.where(rank == 1, turned / cards, 0)

    def describe(self, state: int) -> str:
        rank = self._rank_so_far[state]
        other = f"number {rank}" if self._game.shows_rank else "not the highest"
        return f"card {self._position[state]} is {'the highest' if rank == 1 else other} so far"


class NumberedDeckModel(_CardModel):
    """A node's number has a bit for each card that has gone, so branches lead to later nodes."""

    def __init__(self, game: CardOptions) -> None:
        self._game, cards = game, game.deck_size
        check_size(game, 2 ** min(cards, 64) * cards * _CELLS_PER_STATE)
        self.hidden_history = "on the numbered deck, no observation shows which cards have gone"
        gone = bits(np.arange(2**cards - 1), cards)
        self._gone, card = np.nonzero(~gone)
        self._face = card + 1
        self._position = np.bitwise_count(self._gone).astype(np.int64) + 1
        self._rank_so_far = np.bitwise_count(self._gone >> card).astype(np.int64) + 1
        after = self._gone | 1 << card
        self._highest = np.frexp(after)[1]
        self.arrival = 1 / (cards + 1 - self._position)
        rank = cards - card
        payoffs = {"best": rank == 1, "second": rank == 2, "top": rank <= game.top, "rank": -rank}
        self._fill_branches((~gone).sum(axis=1), after, payoffs[game.goal].astype(np.float64))

    def _faces(self, states: Ints) -> list[Array]:
        return [face[states] / self._game.deck_size for face in (self._face, self._highest)]

    def describe(self, state: int) -> str:
        gone = np.flatnonzero(bits(self._gone[state], self._game.deck_size))
        history = listed("number", gone, most=self._game.deck_size)
        return f"card {self._position[state]} shows {self._face[state]}, with {history} gone"
