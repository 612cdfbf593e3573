"""Shares out one seed among the parts of a run, so that each has an independent stream."""

from enum import IntEnum

from ..core.seeds import spawn_seeds


class SeedUse(IntEnum):
    """Which of a seed's children each part gets. Changing a number would change seeded results."""

    ENV = 0
    AGENT = 1
    GLOBAL_GENERATORS = 2
    USER_LEARNER_ENV = 3
    USER_LEARNER_GENERATORS = 4
    SURVEY = JOB_GENERATORS = 5  # A pair can share a child, as they feed different generators.
    MATCH = STUDENT_GENERATORS = 6
    STUDENT_ENTROPY = 7


def seed_for(use: SeedUse, seed: int) -> int:
    return spawn_seeds(seed, use + 1)[use]
