"""Faulty rules. Each says what a learner with one particular bug would make of its experience."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Floats
from .experience import Experience


class Updates(NamedTuple):
    """What a learner trains on: Q(obs, action) moves towards reward + discount * V(next_obs).

    `backup` names how V comes from Q: by the "best", "worst", "mean" or "same" action, or by the
    best with the "unmasked" ones too.
    """

    obs: Array
    action: Array
    reward: Array
    next_obs: Array
    discount: Array
    backup: str = "best"

    def only(self, kept: Bools) -> "Updates":
        obs, action, reward, next_obs, discount = (one[kept] for one in self[:5])
        return Updates(obs, action, reward, next_obs, discount, self.backup)


class Seen(NamedTuple):
    """What a rule works from. `at_edge` marks the steps that are known to end a rollout."""

    steps: Experience
    sound: Updates
    gamma: float
    at_edge: Bools


class Rule(NamedTuple):
    """A bug, as a change to what a learner trains on.

    Attributes:
        kind: The kind of fault.
        cause: Ends the sentence "That is what you get if".
        change: From what was seen to the faulty updates.
        needs: The autoreset mode under which alone it can happen, if any.
    """

    kind: str
    cause: str
    change: Callable[[Seen], Updates]
    needs: str | None = None


def _later(array: Array, steps: int = 1) -> Array:
    return np.roll(array, -steps)


def _shuffled(array: Array) -> Array:
    return np.random.default_rng(0).permutation(array)


def _rewards(change: Callable[[Floats], Floats]) -> Callable[[Seen], Updates]:
    return lambda seen: seen.sound._replace(reward=change(seen.sound.reward))


def _discount(change: Callable[[float], float]) -> Callable[[Seen], Updates]:
    return lambda seen: seen.sound._replace(discount=change(seen.gamma) * ~seen.steps.terminated)


def _backup(name: str) -> Callable[[Seen], Updates]:
    return lambda seen: seen.sound._replace(backup=name)


def _stops_at(seen: Seen, stops: Bools) -> Updates:
    return seen.sound._replace(discount=seen.gamma * ~stops)


def _into_next_episode(seen: Seen, where: Bools) -> Updates:
    return seen.sound._replace(
        next_obs=np.where(where, _later(seen.steps.obs), seen.sound.next_obs),
        discount=np.where(where, seen.gamma, seen.sound.discount),
    )


def _from_itself(seen: Seen, where: Bools) -> Updates:
    return seen.sound._replace(next_obs=np.where(where, seen.steps.obs, seen.steps.shown))


def _trace_crosses(seen: Seen, where: Bools) -> Updates:
    """The next episode's first TD error is added, as by an eligibility trace or GAE."""
    steps = seen.steps
    usual = np.bincount(steps.obs, steps.reward) / np.maximum(np.bincount(steps.obs), 1)
    surprise = _later(steps.reward - usual[steps.obs])
    return seen.sound._replace(reward=steps.reward + 0.9 * seen.gamma * surprise * where)


def _flag_of(seen: Seen, later: int) -> Updates:
    updates = _into_next_episode(seen, seen.steps.terminated)
    return updates._replace(discount=seen.gamma * ~_later(seen.steps.terminated, later))


def _with_reset_steps(seen: Seen) -> Updates:
    steps, count = seen.steps, int(seen.steps.ended.sum())
    added = (
        steps.shown[steps.ended],
        np.arange(count) % 2,
        np.zeros(count),
        _later(steps.obs)[steps.ended],
        np.full(count, seen.gamma),
    )
    obs, action, reward, next_obs, discount = (
        np.concatenate(pair) for pair in zip(seen.sound[:5], added, strict=True)
    )
    return Updates(obs, action, reward, next_obs, discount)


def _stale_after_reset(seen: Seen) -> Updates:
    steps = seen.steps
    return seen.sound._replace(obs=np.where(steps.first, np.roll(steps.shown, 1), steps.obs))


def _as_one_observation(seen: Seen) -> Updates:
    return seen.sound._replace(obs=_shuffled(seen.sound.obs))


# Of two that predict alike, the earlier is named.
RULES = [
    Rule("sign", "the reward, the advantage or the loss has the wrong sign", _rewards(np.negative)),
    Rule(
        "sign",
        "the worst action is taken for the best",
        lambda seen: _rewards(np.negative)(seen)._replace(backup="worst"),
    ),
    Rule("credit", "later rewards never enter the target", _discount(lambda gamma: 0)),
    Rule(
        "truncation",
        "`truncated` is stored as `done`",
        lambda seen: _stops_at(seen, seen.steps.ended),
    ),
    Rule(
        "truncation",
        "a time limit bootstraps from the first observation of the next episode",
        lambda seen: _into_next_episode(seen, seen.steps.truncated),
    ),
    Rule(
        "truncation",
        "the return or the GAE trace runs on through a time limit",
        lambda seen: _trace_crosses(seen, seen.steps.truncated),
    ),
    Rule(
        "truncation",
        "a time limit bootstraps from the observation before the step",
        lambda seen: _from_itself(seen, seen.steps.truncated),
    ),
    Rule(
        "alignment",
        "the last step of a rollout bootstraps from its own observation",
        lambda seen: _from_itself(seen, seen.at_edge),
    ),
    Rule(
        "credit",
        "the last step of a rollout is not bootstrapped",
        lambda seen: _stops_at(seen, seen.steps.terminated | seen.at_edge),
    ),
    Rule(
        "termination",
        "the target bootstraps from the final observation after `terminated`",
        lambda seen: _stops_at(seen, np.zeros_like(seen.at_edge)),
    ),
    Rule(
        "termination",
        "the target bootstraps from the next episode after `terminated`",
        lambda seen: _into_next_episode(seen, seen.steps.terminated),
    ),
    Rule(
        "termination",
        "neither kind of ending stops the target",
        lambda seen: _into_next_episode(seen, seen.steps.ended),
    ),
    Rule(
        "termination",
        "the return or the GAE trace runs on into the next episode",
        lambda seen: _trace_crosses(seen, seen.steps.terminated),
    ),
    Rule(
        "termination",
        "the return or the GAE trace runs on through every ending",
        lambda seen: _trace_crosses(seen, seen.steps.ended),
    ),
    Rule(
        "termination",
        "each step is given the `done` of the step before",
        lambda seen: _flag_of(seen, -1),
    ),
    Rule(
        "termination",
        "each step is given the `done` of the step after",
        lambda seen: _flag_of(seen, 1),
    ),
    Rule(
        "termination",
        "`done` is used where `1 - done` is meant",
        lambda seen: _stops_at(seen, ~seen.steps.terminated),
    ),
    Rule(
        "termination",
        "the last step of a rollout is bootstrapped though its episode ended",
        lambda seen: _into_next_episode(seen, seen.steps.terminated & seen.at_edge),
    ),
    Rule(
        "autoreset",
        "the step that only resets an env is stored as a transition",
        _with_reset_steps,
        "NextStep",
    ),
    Rule(
        "autoreset",
        "the step after an ending is skipped, though this env has already been reset",
        lambda seen: seen.sound.only(~seen.steps.first),
        "SameStep",
    ),
    Rule("observations", "the observation is ignored", _as_one_observation),
    Rule("observations", "the observation from `reset` is not used", _stale_after_reset),
    Rule(
        "observations",
        "each step is stored with the observation of the step before",
        lambda seen: seen.sound._replace(obs=np.roll(seen.sound.obs, 1)),
    ),
    Rule(
        "observations",
        "the stored observation is overwritten by the next one",
        lambda seen: seen.sound._replace(obs=seen.steps.shown),
    ),
    Rule(
        "alignment",
        "the target bootstraps from the step's own observation",
        lambda seen: seen.sound._replace(next_obs=seen.steps.obs),
    ),
    Rule(
        "alignment",
        "the target bootstraps from the observation of another step or env",
        lambda seen: seen.sound._replace(next_obs=_shuffled(seen.steps.obs)),
    ),
    Rule(
        "alignment",
        "each step is paired with the action of another step or env",
        lambda seen: seen.sound._replace(action=_shuffled(seen.sound.action)),
    ),
    Rule(
        "alignment",
        "each step is paired with the reward of another step or env",
        _rewards(_shuffled),
    ),
    Rule("alignment", "each step is paired with the reward of the next", _rewards(_later)),
    Rule(
        "alignment",
        "each step is paired with the reward of the step before",
        _rewards(lambda reward: _later(reward, -1)),
    ),
    Rule(
        "alignment",
        "each step is paired with the `done` of another step or env",
        lambda seen: _stops_at(seen, _shuffled(seen.steps.terminated)),
    ),
    Rule(
        "alignment",
        "the loss broadcasts, so that every value is fitted to every target",
        lambda seen: _as_one_observation(seen)._replace(action=_shuffled(seen.sound.action)[::-1]),
    ),
    Rule(
        "alignment",
        "the first step of an episode is dropped",
        lambda seen: seen.sound.only(~seen.steps.first),
    ),
    Rule(
        "rewards",
        "the last reward of an episode is lost",
        lambda seen: seen.sound._replace(reward=seen.sound.reward * ~seen.steps.terminated),
    ),
    Rule(
        "rewards",
        "the last step of an episode is dropped",
        lambda seen: seen.sound.only(~seen.steps.ended),
    ),
    Rule(
        "rewards",
        "the first reward of an episode is lost",
        lambda seen: seen.sound._replace(reward=seen.sound.reward * ~seen.steps.first),
    ),
    Rule("rewards", "rewards are clipped to -1 and 1", _rewards(lambda reward: reward.clip(-1, 1))),
    Rule("rewards", "negative rewards are clipped to 0", _rewards(lambda reward: reward.clip(0))),
    Rule("rewards", "only the sign of a reward is kept", _rewards(np.sign)),
    Rule("rewards", "rewards are stored as whole numbers", _rewards(np.trunc)),
    Rule("rewards", "rewards are rounded", _rewards(np.round)),
    Rule("rewards", "rewards are stored as booleans", _rewards(lambda reward: 1.0 * (reward != 0))),
    Rule("rewards", "a constant is added to each reward", _rewards(lambda reward: reward + 1)),
    Rule("rewards", "a constant is taken from each reward", _rewards(lambda reward: reward - 1)),
    Rule(
        "rewards",
        "the mean reward is taken from each reward",
        _rewards(lambda reward: reward - reward.mean()),
    ),
    Rule("backup", "the target takes the mean over the next actions", _backup("mean")),
    Rule("backup", "the target takes the worst of the next actions", _backup("worst")),
    Rule("backup", "the target takes the next value of the action just played", _backup("same")),
    Rule(
        "masks",
        "the target takes the best of all next actions, the masked ones too",
        _backup("unmasked"),
    ),
    Rule(
        "discount",
        "the discount is left out, or is larger than `gamma`",
        _discount(lambda gamma: 1),
    ),
    Rule(
        "discount",
        "the discount is applied twice, or is smaller than `gamma`",
        _discount(np.square),
    ),
    Rule("discount", "`1 - gamma` is used as the discount", _discount(lambda gamma: 1 - gamma)),
]
