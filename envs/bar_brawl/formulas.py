"""The bar brawl's optimum: the evenings, less the "I don't know"s that the evidence leaves."""

from functools import cache
from itertools import permutations

import numpy as np

from ...core.arrays import Ints, bits
from .knowledge import MOST_PATRONS, all_pairs, crowd_chances, knowledge
from .options import BarOptions
from .rules import forced_evenings


def best_value(game: BarOptions) -> float | None:
    if game.crowd == "adversary":
        return float(max(0, game.evenings - forced_evenings(game.patrons)))
    if game.patrons > MOST_PATRONS:
        return None
    known, weights = knowledge(game.patrons), crowd_chances(game.patrons, game.attendance)
    examples, shape_of = _shapes(game.patrons)
    count, chance = len(examples), known.chance[examples]
    # A Markov chain over the shapes, with one more state that adds up the sure answers.
    evening = np.zeros((count + 1, count + 1))
    moves = np.arange(count)[:, None, None], shape_of[known.after[examples]]
    np.add.at(evening, moves, chance * weights[:, None])
    evening[:count, count] = (chance.max(axis=2) == 1) @ weights
    evening[count, count] = 1
    return float(np.linalg.matrix_power(evening, game.evenings)[shape_of[0], count])


@cache
def _shapes(patrons: int) -> tuple[Ints, Ints]:
    """One set of suspects for each that differ only by the patrons' names, and each set's shape."""
    instigators, peacemakers = all_pairs(patrons)
    bit = np.zeros((patrons, patrons))
    bit[instigators, peacemakers] = 2.0 ** np.arange(len(instigators))
    names = np.array(list(permutations(range(patrons))))
    members = bits(knowledge(patrons).sets, len(instigators))
    renamed = members @ bit[names[:, instigators], names[:, peacemakers]].T
    _, examples, shape_of = np.unique(renamed.min(axis=1), return_index=True, return_inverse=True)
    return examples, shape_of
