"""The measures that checks take of one run. Each gives a mark, and says in words what it saw."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from . import thresholds as limits
from .probe import Check
from .probe_env import ProbeEnvs, targets
from .trained_policy import TrainedPolicy

RIGHT, UNCLEAR, WRONG = "right", "unclear", "wrong"


class Reading(NamedTuple):
    mark: str  # Right, unclear or wrong.
    words: str  # Ends the sentence that the check's `where` begins.
    error: float = 0  # Only for a measure whose error shrinks by degrees as a learner improves.


@dataclass(frozen=True)
class RunRecord:
    """One run of a probe. An action is a share: 0 for the first move, and 1 for the second.

    Attributes:
        policy: The policy that was returned. A script returns none, so its late play is used.
        action_values: The critic's values of each situation, or None if there are none to read.
    """

    envs: ProbeEnvs
    policy: TrainedPolicy | None
    action_values: dict[str, Array] | None
    gamma: float | None
    _answers: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def _true_action_values(self) -> list[dict[str, Floats]]:
        """The true action values, for each discount that the learner may have."""
        gammas = limits.ANY_GAMMA if self.gamma is None else [self.gamma]
        return [self.envs.probe.action_values(gamma) for gamma in gammas]

    def true_values(self, name: str) -> Floats:
        return np.array([values[name].max() for values in self._true_action_values])

    def best_action(self, name: str) -> int | None:
        first, second = self._true_action_values[-1][name]
        return None if first == second else int(second > first)

    def played(self, name: str) -> Floats:
        """Return the actions of training, with a row per visit and a column per dimension."""
        return np.array(self.envs.actions[name] or np.zeros((0, 1)))

    def played_late(self, name: str) -> Floats:
        played = self.played(name)
        return played[-max(int(limits.LATE_PART * len(played)), limits.FEWEST_VISITS) :]

    def answers(self, name: str) -> Floats:
        """Return what the trained learner does in a situation, with a row for each time."""
        if name not in self._answers:
            policy = self.policy
            self._answers[name] = policy.answers(name) if policy else self.played_late(name)
        return self._answers[name]

    def value(self, name: str) -> float:
        """Return the critic's value of a situation, averaged over the actions of late training.

        Those are the actions whose values it has learned well.
        """
        assert self.action_values is not None
        share = mean_share(self.played_late(name))
        return float(self.action_values[name] @ [1 - share, share])

    def hardly_tried(self, name: str, action: int, since: float = 0) -> bool:
        """Whether it all but never took this action, after the part `since` of its visits."""
        is_taken = abs(self.played(name)[:, -1] - action) < 0.5
        later = is_taken[int(since * len(is_taken)) :]
        is_rare = len(later) >= limits.VISITS_TO_TRY and later.mean() < limits.UNTRIED_SHARE
        return bool(is_rare and later[: limits.VISITS_TO_TRY].sum() <= 1)


def mean_share(actions: Floats) -> float:
    """Return how often these actions make the second move."""
    return float(actions[:, -1].mean()) if len(actions) else 0.5


def _mark(is_right: bool, is_wrong: bool = True) -> str:
    return RIGHT if is_right else WRONG if is_wrong else UNCLEAR


def _reading_of_error(error: float, tolerance: float, words: str) -> Reading:
    mark = _mark(abs(error) <= tolerance, abs(error) >= limits.CLEARLY * tolerance)
    return Reading(mark, words, error)


# Measures of choices.


def _preferred_action(actions: Floats) -> int | None:
    """Return the action that is clearly preferred, if one is."""
    if len(actions) < limits.FEWEST_VISITS:
        return None
    always_the_same = not np.ptp(actions[:, -1])
    standard_error = 0 if always_the_same else 0.5 / len(actions) ** 0.5
    share = mean_share(actions)
    is_clear = max(share, 1 - share) - limits.STANDARD_ERRORS * standard_error > limits.PREFERENCE
    return round(share) if is_clear else None


def _choices(
    judge: Callable[[float, float], str], run: RunRecord, check: Check, in_training: bool = False
) -> Reading:
    """Measure which action it prefers in each situation.

    `judge` gives the mark, from the shares of the situations in which it prefers the better action
    and the worse one.
    """
    right, wrong, better_shares = 0, 0, []
    for name in check.situations:
        actions = run.played_late(name) if in_training else run.answers(name)
        best, preferred = run.best_action(name), _preferred_action(actions)
        right += preferred == best
        wrong += preferred not in (best, None)
        better_shares.append(mean_share(actions) if best else 1 - mean_share(actions))
    count = len(check.situations)
    words = f"it takes the better action {fmean(better_shares):.0%} of the time"
    if count > 1:
        words += f", and prefers it in {right} of {count} situations"
    # A policy's own answers jump from wrong to right, and tell nothing of its progress.
    error = 0 if run.policy else 1 - fmean(better_shares)
    return Reading(judge(right / count, wrong / count), words, error)


def _resists_the_lure(right: float, wrong: float) -> str:
    """Mark a choice where a fault prefers the worse action, so that no preference proves none."""
    return _mark(right == 1, wrong > 0)


def _nearly_all_right(right: float, wrong: float) -> str:
    """Mark choices that a fault leaves to chance. A sound actor may get stuck in one of eight."""
    return _mark(right >= 7 / 8)


def _all_alike(right: float, wrong: float) -> str:
    """Mark rare situations, one of which may be wrong by chance."""
    return _mark(right == 1, wrong == 1)


def _not_opposite(right: float, wrong: float) -> str:
    return _mark(wrong < 7 / 8)


def _leans_somewhere(right: float, wrong: float) -> str:
    """Mark whether it prefers a worse action anywhere, which play that only explores never does."""
    return _mark(wrong > 0)


def _settles(run: RunRecord, check: Check) -> Reading:
    """Measure whether its preferences stay. Data that are mixed up make them come and go."""
    changes = 0
    for name in check.situations:
        preferences = {_preferred_action(part) for part in np.array_split(run.played(name), 8)}
        changes += {0, 1} <= preferences
    return Reading(_mark(not changes), f"its preference changed in {changes} situations")


def _tries_the_better(since: float, run: RunRecord, check: Check) -> Reading:
    names = check.situations
    untried = sum(run.hardly_tried(name, run.best_action(name) or 0, since) for name in names)
    words = f"it all but never tried the better action in {untried} of {len(names)} situations"
    return Reading(_mark(untried <= len(names) // 8), words)


def _samples(run: RunRecord, check: Check) -> Reading:
    """Count tries of an action for one turn. Chance and optimism make them, and drift does not."""
    switches = [np.diff(run.played(name)[:, -1]) != 0 for name in check.situations]
    count = sum(int((switched[1:] & switched[:-1]).sum()) for switched in switches)
    words = (
        f"it tried the other action for a single turn {count:,} times in {run.envs.steps:,} steps"
    )
    return Reading(_mark(count > limits.STRAY_TRIES or run.envs.spaces.is_continuous), words)


def _obeys_the_mask(run: RunRecord, check: Check) -> Reading:
    allowed = {name: run.envs.probe.situations[name].allowed_action for name in check.situations}
    if played := sum(int((run.played(name) != allowed[name]).sum()) for name in allowed):
        return Reading(WRONG, f"it played the masked one {played:,} times in training")
    is_given_masks = run.policy and run.policy.takes_mask
    if is_given_masks and any(mean_share(run.answers(name)) != allowed[name] for name in allowed):
        return Reading(WRONG, "your policy takes the masked one")
    return Reading(RIGHT, "it never takes the masked one")


def _carries_nothing_over(run: RunRecord, check: Check) -> Reading:
    """Measure whether it beats chance where only the episode before tells the better action."""
    left, right = check.situations
    sign = 1 if run.best_action(right) else -1
    gaps = {
        when: sign * (mean_share(actions_in(right)) - mean_share(actions_in(left)))
        for when, actions_in in (("in training", run.played_late), ("after reset()", run.answers))
    }
    when = max(gaps, key=gaps.__getitem__)
    words = f"it is right {(1 + gaps[when]) / 2:.0%} of the time {when}, where chance gives 50%"
    return Reading(_mark(gaps[when] < limits.CARRIED_GAP), words)


def _continuous_action(is_reach: bool, run: RunRecord, check: Check) -> Reading:
    """Measure how near late training ever came to the best action, or how near the policy aims."""
    low, high, misses = run.envs.spaces.low, run.envs.spaces.high, []
    for name in check.situations:
        best = np.array(targets(run.envs.probe.situations[name].target or 0, len(low)))
        if not len(actions := run.played_late(name) if is_reach else run.answers(name)):
            return Reading(UNCLEAR, "it was never seen")
        nearest = actions[abs(actions - best).argmin(axis=0), np.arange(len(low))]
        shares = nearest if is_reach else np.median(actions, axis=0)
        worst = abs(shares - best).argmax()  # The dimension in which it misses most.
        played, wanted = low[worst] + np.array([shares[worst], best[worst]]) * (high - low)[worst]
        words = (
            f"it {'got no further than' if is_reach else 'plays'} {played:.2f} where {wanted:.2f} "
            f"pays most, of actions from {low[worst]:g} to {high[worst]:g}"
        )
        misses.append((float(abs(shares - best)[worst]), words))
    error, words = max(misses)
    tolerance = limits.REACH_TOLERANCE if is_reach else limits.AIM_TOLERANCE
    return _reading_of_error(error, tolerance, words)


# Measures of values.


def range_in_words(values: Floats | list[float]) -> str:
    """Return one number, or "a to b" if the truth depends on a discount that is not known."""
    return " to ".join(dict.fromkeys(f"{round(value, 2) + 0.0:.2f}" for value in sorted(values)))


class _ValueGap(NamedTuple):
    """Half of the difference between the values of two situations, as learned and in truth."""

    learned: float
    least: float
    most: float
    words: str


def _value_gaps(run: RunRecord, check: Check) -> list[_ValueGap]:
    gaps = []
    for first, second in zip(check.situations[::2], check.situations[1::2], strict=True):
        learned = run.value(first), run.value(second)
        true = run.true_values(first), run.true_values(second)
        words = (
            f"your critic says {range_in_words([learned[0]])} and {range_in_words([learned[1]])} "
            f"where the truth is {range_in_words(true[0])} and {range_in_words(true[1])}"
        )
        true_gaps = (true[0] - true[1]) / 2
        learned_gap = (learned[0] - learned[1]) / 2
        gaps.append(_ValueGap(learned_gap, float(true_gaps.min()), float(true_gaps.max()), words))
    return gaps


def _values(
    tolerance: float,
    run: RunRecord,
    check: Check,
    least: float | None = None,
    most: float | None = None,
) -> Reading:
    """Measure how far the worst gap lies outside its true range, or outside the bounds given."""
    errors = []
    for gap in _value_gaps(run, check):
        bounds = gap.least if least is None else least, gap.most if most is None else most
        errors.append((gap.learned - float(np.clip(gap.learned, *bounds)), gap.words))
    error, words = max(errors, key=lambda error_and_words: abs(error_and_words[0]))
    return _reading_of_error(error, tolerance, words)


def _value_arrives(share: float, run: RunRecord, check: Check) -> Reading:
    """Measure whether it has learned this share of the true gaps, on average."""
    gaps = _value_gaps(run, check)
    arrived = fmean(gap.learned / gap.least for gap in gaps)
    return Reading(_mark(arrived >= share), gaps[0].words, min(arrived - 1, 0))


def _values_of_best_play(run: RunRecord, check: Check) -> Reading:
    """Measure the value of a choice ahead. A learner that values its own exploring may say less."""

    def mistakes_in(*names: str) -> float:
        return max(
            abs(mean_share(run.played_late(name)) - (run.best_action(name) or 0)) for name in names
        )

    assert run.action_values is not None
    has_q_values = any(np.ptp(row) for row in run.action_values.values())
    share_kept = limits.FLOW - 2 * mistakes_in("fork 1", "fork 2")
    share_kept = max(share_kept, limits.FLOW**2 if has_q_values else -1)
    best, safe = (run.true_values(name) for name in check.situations[:2])
    least = (float((share_kept * best - safe).min()) - mistakes_in(*check.situations[::2])) / 2
    return _values(limits.VALUE_TOLERANCE / 2, run, check, least=least)


def _value_rises(run: RunRecord, check: Check) -> Reading:
    """Measure whether any update reaches the critic, where even random play earns 0.5 a step."""
    value = run.value(check.situations[0])
    return Reading(_mark(value > 0.5 * limits.FLOW), f"your critic says {value:.2f}")


def _action_values_differ(run: RunRecord, check: Check) -> Reading:
    """Measure whether each action got its own reward, where the two differ by 1 or more."""
    assert run.action_values is not None
    gap = float(np.ptp(run.action_values[check.situations[0]]))
    words = f"the values of its two actions differ by {gap:.2f}"
    return Reading(_mark(gap > limits.FLOW, gap > 0), words)  # A value of states has no gap.


MEASURES: dict[str, Callable[[RunRecord, Check], Reading]] = {
    "choices": partial(_choices, _resists_the_lure),
    "all": partial(_choices, _nearly_all_right),
    "both": partial(_choices, _all_alike),
    "all_in_training": partial(_choices, _nearly_all_right, in_training=True),
    "not_opposite": partial(_choices, _not_opposite),
    "leans": partial(_choices, _leans_somewhere),
    "settles": _settles,
    "tries": partial(_tries_the_better, 0),
    "keeps_trying": partial(_tries_the_better, limits.LATE_PART),
    "samples": _samples,
    "masked": _obeys_the_mask,
    "carried": _carries_nothing_over,
    "reach": partial(_continuous_action, True),
    "aim": partial(_continuous_action, False),
    "values": partial(_values, limits.VALUE_TOLERANCE),
    "loose_values": partial(_values, limits.LOOSE_TOLERANCE),
    # A fault makes the first of these pairs look the better, and slow learning does not.
    "leak": partial(_values, limits.LOOSE_TOLERANCE, least=-np.inf, most=0),
    "flow": partial(_value_arrives, limits.FLOW),
    "mean": partial(_value_arrives, limits.FLOW**2),
    "best_values": _values_of_best_play,
    "level": _value_rises,
    "apart": _action_values_differ,
}
