"""Computes the bar brawl's optimum, which is the expected number of evenings with a sure answer."""

from functools import cache
from itertools import permutations

import numpy as np

from ...core.arrays import Ints, bits
from .knowledge import MOST_PATRONS, all_pairs, crowd_chances, suspect_sets
from .options import BarOptions
from .rules import forced_evenings


def best_value(game: BarOptions) -> float | None:
    """Returns the value of answering only when all suspects agree, or None for too many patrons."""
    if game.crowd == "adversary":
        return float(max(0, game.evenings - forced_evenings(game.patrons)))
    if game.patrons > MOST_PATRONS:
        return None
    suspects = suspect_sets(game.patrons)
    crowd_chance = crowd_chances(game.patrons, game.attendance)
    representatives, class_of = _symmetry_classes(game.patrons)
    count, chance = len(representatives), suspects.chance[representatives]
    # A Markov chain over the classes, with one more state that adds up the sure answers.
    transition = np.zeros((count + 1, count + 1))
    moves = np.arange(count)[:, None, None], class_of[suspects.after[representatives]]
    np.add.at(transition, moves, chance * crowd_chance[:, None])
    transition[:count, count] = (chance.max(axis=2) == 1) @ crowd_chance
    transition[count, count] = 1
    return float(np.linalg.matrix_power(transition, game.evenings)[class_of[0], count])


@cache
def _symmetry_classes(patrons: int) -> tuple[Ints, Ints]:
    """Groups the sets of suspects that are the same up to a renaming of the patrons.

    It returns the index of one set from each class, and the class of every set.
    """
    instigators, peacemakers = all_pairs(patrons)
    bit = np.zeros((patrons, patrons))
    bit[instigators, peacemakers] = 2.0 ** np.arange(len(instigators))
    renamings = np.array(list(permutations(range(patrons))))
    members = bits(suspect_sets(patrons).sets, len(instigators))
    renamed = members @ bit[renamings[:, instigators], renamings[:, peacemakers]].T
    _, representatives, class_of = np.unique(
        renamed.min(axis=1), return_index=True, return_inverse=True
    )
    return representatives, class_of
