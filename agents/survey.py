"""A little random play before training, which shows the presets how large the rewards are."""

from typing import NamedTuple

import numpy as np

from ..core.adapters.batch import Batch
from ..core.game import CompiledGame
from ..core.seeds import spawn_seeds

SURVEY_STEPS = 1024
_SURVEY_ENVS = 16


class Survey(NamedTuple):
    """Statistics of the rewards and the endings in random play."""

    reward_range: float  # From the least reward to the greatest, with 0 counted among them.
    median_abs_reward: float
    every_step_costs: bool  # Whether each step that did not end an episode had a negative reward.
    ending_rate: float  # The share of steps that ended an episode.


def survey_game(game: CompiledGame, time_limit: int | None, seed: int) -> Survey:
    """Plays `SURVEY_STEPS` steps with uniformly random unmasked actions."""
    batch, rng = Batch(game, _SURVEY_ENVS, time_limit), np.random.default_rng(seed)
    batch.seed(spawn_seeds(seed, batch.size))
    ended, rewards, nonterminal_rewards = np.ones(batch.size, bool), [0.0], []
    for _ in range(SURVEY_STEPS // batch.size):
        _, masks = batch.deal(ended)
        steps = batch.step((masks * (1 + rng.random(masks.shape))).argmax(axis=1))
        ended = steps.ended
        rewards += steps.rewards.tolist()
        nonterminal_rewards += steps.rewards[~steps.terminated].tolist()
    ending_rate = 1 - len(nonterminal_rewards) / SURVEY_STEPS
    median, all_cost = float(np.median(np.abs(rewards))), max(nonterminal_rewards, default=0) < 0
    return Survey(max(rewards) - min(rewards), median, all_cost, ending_rate)
