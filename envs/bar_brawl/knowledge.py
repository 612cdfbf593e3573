"""Lists the sets of suspects that can arise, and how each evening narrows them down.

A *suspect* is an (instigator, peacemaker) pair that fits all evenings so far. In the terms of KWIK
learning, a set of suspects is a version space.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, bits

MOST_PATRONS = 5  # For random crowds. Six patrons have millions of sets of suspects.


def all_pairs(patrons: int) -> tuple[Ints, Ints]:
    """Returns the instigator and the peacemaker of each pair, in the order of the observation."""
    instigators, peacemakers = np.nonzero(~np.eye(patrons, dtype=bool))
    return instigators, peacemakers


def would_fight(crowds: Bools) -> Bools:
    """Returns [crowd, pair]: whether the crowd fights if that pair is the true one."""
    instigators, peacemakers = all_pairs(crowds.shape[-1])
    return crowds[..., instigators] & ~crowds[..., peacemakers]


def crowd_chances(patrons: int, attendance: float) -> Floats:
    """Returns the chance of each crowd, where crowd c has the patrons whose bits are set in c."""
    crowds = bits(np.arange(2**patrons), patrons)
    return np.asarray(np.where(crowds, attendance, 1 - attendance).prod(axis=1))


class SuspectSets(NamedTuple):
    sets: Ints  # Every set of suspects that can arise, as bits. The first is the full one.
    after: Ints  # [set, crowd, outcome]: the index of the set that remains, or 0 if it is empty.
    chance: Floats  # [set, crowd, outcome]: its chance, as all suspects are equally likely.


@cache
def suspect_sets(patrons: int) -> SuspectSets:
    pairs = patrons * (patrons - 1)
    fights = would_fight(bits(np.arange(2**patrons), patrons)) @ (1 << np.arange(pairs))
    fitting = np.stack([~fights, fights], axis=-1)  # [crowd, outcome]: the pairs that fit, as bits.
    index = np.zeros(2**pairs, np.int64)
    arises = np.zeros(2**pairs, bool)
    arises[-1] = True
    for outcomes in fitting:  # The order of evenings does not matter, so once per crowd will do.
        arises[np.flatnonzero(arises)[:, None] & outcomes] = True
    sets = np.flatnonzero(arises[1:])[::-1] + 1
    index[sets] = np.arange(len(sets))
    remaining = sets[:, None, None] & fitting
    return SuspectSets(
        sets, index[remaining], np.bitwise_count(remaining) / np.bitwise_count(sets)[:, None, None]
    )
