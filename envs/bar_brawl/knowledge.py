"""What can be known about the pair: the sets of suspects, and how an evening splits them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, bits

MOST_PATRONS = 5  # For random crowds. Six patrons have millions of sets of suspects.


def all_pairs(patrons: int) -> tuple[Ints, Ints]:
    """Instigators and their peacemakers, in the order of the observation."""
    instigators, peacemakers = np.nonzero(~np.eye(patrons, dtype=bool))
    return instigators, peacemakers


def would_fight(crowds: Bools) -> Bools:
    """For each crowd, the pairs under which it fights."""
    instigators, peacemakers = all_pairs(crowds.shape[-1])
    return crowds[..., instigators] & ~crowds[..., peacemakers]


def crowd_chances(patrons: int, attendance: float) -> Floats:
    """The chance of each crowd, where crowd c holds the patrons whose bits are set in c."""
    crowds = bits(np.arange(2**patrons), patrons)
    return np.asarray(np.where(crowds, attendance, 1 - attendance).prod(axis=1))


class Knowledge(NamedTuple):
    sets: Ints  # Every set of suspects that can arise, as bits. The first is the full one.
    after: Ints  # [set, crowd, outcome]: the index of the set left, or 0 if none is.
    chance: Floats  # [set, crowd, outcome]: every suspect is as likely as another.


@cache
def knowledge(patrons: int) -> Knowledge:
    pairs = patrons * (patrons - 1)
    fights = would_fight(bits(np.arange(2**patrons), patrons)) @ (1 << np.arange(pairs))
    fitting = np.stack([~fights, fights], axis=-1)
    index = np.zeros(2**pairs, np.int64)
    arises = np.zeros(2**pairs, bool)
    arises[-1] = True
    for outcomes in fitting:  # The order of evenings does not matter, so once per crowd will do.
        arises[np.flatnonzero(arises)[:, None] & outcomes] = True
    sets = np.flatnonzero(arises[1:])[::-1] + 1
    index[sets] = np.arange(len(sets))
    left = sets[:, None, None] & fitting
    return Knowledge(
        sets, index[left], np.bitwise_count(left) / np.bitwise_count(sets)[:, None, None]
    )
