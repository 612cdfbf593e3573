"""Fits the presets of the tables, `ppo` and `dqn` to a game's size and rewards.

The rules read the spaces, the length of an episode and the rewards of a little random play. They
name no game, and so they serve a user's own.
"""

import math

from ...core.game import Game
from ..features import BY_KIND, MAGNIFIED, PLAIN, fits
from ..survey import Survey
from .defaults import Preset

FITTED_LEARNERS = "q-learning", "sarsa", "monte-carlo", "ppo"
SHORTEST_FITTED_RUN = 50_000  # A shorter one has no steps to spare for a survey or a contest.

_MANY_ACTIONS = 5  # With fewer, there are few enough observations to learn each on its own.
_LONG_FOR_A_TABLE = 20  # Steps. Exploring at every step seldom gets further than this.
_LONG_FOR_A_NETWORK = 5  # Steps. From here on, one reward must be shared among many decisions.
_LEAST_LONG_PPO = 1_000_000  # Steps. In fewer, large rollouts leave too few updates.
_MOST_PLAIN_STEPS = 200  # Beyond this, neighbouring steps are so alike that they can share a row.
_MAZE_ENDING_RATE = 0.1  # In a maze, a smaller share of random steps than this ends an episode.
_MOST_DOUBLINGS = 20  # The rewards' scale is within 2**-20 to 2**20, to keep `bonus` in range.
# For a maze whose steps cost. Sarsa explores enough to avoid a cliff, as in the textbook.
_FINAL_EPSILON = {"sarsa": 0.015, "monte-carlo": 0.003}
_ON_POLICY = "sarsa", "monte-carlo"

# These cap the steps times the observation's size, which is what training time depends on.
_MOST_READ_BY_A_TABLE, _MOST_READ_BY_A_NETWORK = 400_000_000, 20_000_000


def changes_for_size(learner: str, game: Game, preset: Preset) -> Preset:
    """Returns the budget, the features and the exploration that a game of this size needs."""
    length = game.longest_episode
    if length is None or preset.get("gamma") == 0:  # With no future, length does not matter.
        return {}
    if game.actions >= _MANY_ACTIONS and fits(BY_KIND, game):
        return dict(_BY_KIND_PPO if learner == "ppo" else _BY_KIND_TABLE)
    if learner == "ppo":
        is_long = length >= _LONG_FOR_A_NETWORK and fits(MAGNIFIED, game)
        return _ppo_for_long_episodes(game, length) if is_long else {}
    return _table_for_long_episodes(game, length, preset) if length >= _LONG_FOR_A_TABLE else {}


def applicable_changes(learner: str, changes: Preset, steps: int, overrides: Preset) -> Preset:
    """Drops the changes that need a longer run, or would alter what a user's settings mean."""
    if learner == "ppo" and changes.get("features") == MAGNIFIED and steps < _LEAST_LONG_PPO:
        return {}
    if "repeat" in changes and _sets_exploration(overrides):
        return {}
    return changes | {"features": PLAIN} if "policy_kwargs" in overrides else changes


def needs_a_rival(changes: Preset) -> bool:
    """Whether the changes rest on a guess about the game, and may do worse than none."""
    return changes.get("features") == BY_KIND or "repeat" in changes


# Among many actions a reward is rare and the kinds' values are close, so it takes many games.
_BY_KIND_TABLE: Preset = {"features": BY_KIND, "steps": 10_000_000}
_BY_KIND_PPO: Preset = {
    "features": BY_KIND,
    "steps": 1_500_000,
    "n_envs": 1024,  # A rollout must hold enough games to tell close values apart.
    "batch_size": 2048,  # So must a minibatch.
    "n_epochs": 1,  # Fresh games cost less than more passes over old ones.
    "ent_coef": 0.03,  # A kind that starts badly must still be tried.
}


def _table_for_long_episodes(game: Game, length: int, preset: Preset) -> Preset:
    # A clock and a flag make two rows for each step. A third number multiplies them by its values.
    is_large = length > _MOST_PLAIN_STEPS or game.observation_size > 2
    wanted = 800_000 * length  # An episode holds one trial, so the budget is a count of episodes.
    changes: Preset = {
        "features": MAGNIFIED if is_large and fits(MAGNIFIED, game) else PLAIN,
        "steps": min(wanted, _MOST_READ_BY_A_TABLE // game.observation_size),
        "repeat": 0.5,  # Half of the episodes go deep by repeats, and half follow the best play.
    }
    # A trace below 1 would fade before a late reward reached the first steps.
    return changes | {"trace": 1.0} if "trace" in preset else changes


def _ppo_for_long_episodes(game: Game, length: int) -> Preset:
    # The reward may come only once in an episode, so the budget is a count of episodes.
    wanted = max(30_000 * length, 2 * _LEAST_LONG_PPO)
    affordable = _MOST_READ_BY_A_NETWORK // game.observation_size
    if affordable < _LEAST_LONG_PPO:
        return {}
    return {
        "features": MAGNIFIED,
        "steps": min(wanted, affordable),
        "n_envs": 1024,  # A rollout must hold many endings.
        "n_steps": 32,  # A reward reaches this far back within one rollout.
        "batch_size": 2048,  # A minibatch must hold some endings too.
        "n_epochs": 1,  # Fresh games cost less than more passes over old ones.
        "learning_rate": 5e-3,  # Large minibatches allow large steps.
        "input_scale": 4.0,  # A sharp threshold then needs smaller weights.
        "ent_coef": 0.01,  # With less, a policy that has learned to wait may never try stopping.
    }


def needs_a_survey(learner: str, game: Game, preset: Preset) -> bool:
    """Whether a survey could change the preset. Skipping it spares a first run some compiling.

    Wins and losses need no scaling, and a preset with a `gamma` of 0 was made for its own game.
    """
    if game.longest_episode is None:  # It may be a maze.
        return learner in (*FITTED_LEARNERS, "dqn")
    return learner in FITTED_LEARNERS and not game.win_or_lose and preset.get("gamma") != 0


def changes_for_survey(
    learner: str, game: Game, survey: Survey, preset: Preset, overrides: Preset, gamma: float
) -> Preset:
    """Returns the changes that fit the rewards of random play. `gamma` is the game's discount."""
    loops, scale = game.longest_episode is None, _nearest_power_of_two(survey.reward_range)
    if loops and survey.ending_rate < _MAZE_ENDING_RATE:
        return _changes_for_maze(learner, survey, overrides, gamma)
    if learner == "dqn":
        return {}
    is_ppo = learner == "ppo"
    changes = {"reward_scale": 1 / scale} if is_ppo else {"bonus": preset["bonus"] * scale}
    if survey.every_step_costs:
        changes["gamma"] = gamma  # Loops cost already, and more discount would bias the policy.
        if loops and learner in _ON_POLICY and not _sets_exploration(overrides):
            # Epsilon would cut most episodes short.
            changes |= {"epsilon": 0.0, "final_epsilon": 0.0, "repeat": 0.02}
    return changes


def _nearest_power_of_two(size: float) -> float:
    """Rounds a scale of rewards, so that the luck of the survey seldom changes the preset."""
    return 2.0 ** min(max(round(math.log2(size or 1)), -_MOST_DOUBLINGS), _MOST_DOUBLINGS)


def _changes_for_maze(learner: str, survey: Survey, overrides: Preset, gamma: float) -> Preset:
    """Fits a game whose goal random play seldom finds, so that the survey saw mostly step costs."""
    if learner == "dqn" and survey.every_step_costs:
        step_cost = _nearest_power_of_two(survey.median_abs_reward)
        return {
            # An endless loop then costs as much as 20 steps, so one step's cost is still visible.
            "gamma": gamma if gamma < 1 else 0.95,
            "reward_scale": 0.1 / step_cost,  # Values are then about 1.
            "steps": 400_000,  # A network learns a route more slowly than a table.
        }
    if learner not in _ON_POLICY or _sets_exploration(overrides):
        return {}
    scale = _nearest_power_of_two(survey.reward_range)
    # On-policy values include the cost of exploring, so these learners explore as little as works.
    if not survey.every_step_costs:  # With one distant prize, actions differ by hundredths of it.
        return {"bonus": 0.02 * scale}
    # A bonus retries actions that are nearly best, while random actions also repeat costly ones.
    return {"bonus": 0.12 * scale, "final_epsilon": _FINAL_EPSILON[learner]}


def _sets_exploration(overrides: Preset) -> bool:
    return bool(overrides.keys() & {"bonus", "epsilon", "final_epsilon"})
