"""A little random play before training, which shows the presets how large the rewards are."""

from typing import NamedTuple

import numpy as np

from ..core.adapters.batch import Batch
from ..core.game import CompiledGame
from ..core.seeds import spawn_seeds

SURVEY_STEPS = 1024
_SURVEY_ENVS = 16


class Survey(NamedTuple):
    """What random play met with."""

    spread: float  # From the least reward to the greatest, with 0 counted among them.
    usual_size: float  # The median, with no signs.
    every_step_costs: bool  # Whether each step that did not end an episode had a negative reward.
    ending_rate: float  # The share of steps that ended an episode.


def survey_game(game: CompiledGame, time_limit: int | None, seed: int) -> Survey:
    """Play `SURVEY_STEPS` steps at random."""
    batch, rng = Batch(game, _SURVEY_ENVS, time_limit), np.random.default_rng(seed)
    batch.seed(spawn_seeds(seed, batch.size))
    ended, paid, going_on = np.ones(batch.size, bool), [0.0], []
    for _ in range(SURVEY_STEPS // batch.size):
        _, masks = batch.deal(ended)
        steps = batch.step((masks * (1 + rng.random(masks.shape))).argmax(axis=1))
        ended = steps.ended
        paid += steps.rewards.tolist()
        going_on += steps.rewards[~steps.terminated].tolist()
    ending_rate = 1 - len(going_on) / SURVEY_STEPS
    usual_size = float(np.median(np.abs(paid)))
    return Survey(max(paid) - min(paid), usual_size, max(going_on, default=0) < 0, ending_rate)
