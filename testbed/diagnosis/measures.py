"""What a check measures in one run: whether that was right, and the same in words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from . import thresholds as limits
from .probe import Check
from .probe_env import ProbeEnvs, targets
from .subject import Subject

RIGHT, UNCLEAR, WRONG = "right", "unclear", "wrong"


class Reading(NamedTuple):
    mark: str  # Right, unclear or wrong.
    words: str  # Ends the sentence that the check's `where` begins.
    error: float = 0  # Only where it shrinks by degrees as a learner improves.


@dataclass(frozen=True)
class Evidence:
    """One run of a probe. An action is a share: 0 for the first move, and 1 for the second.

    Attributes:
        subject: The policy that was returned. A script returns none, and its late play stands in.
        action_values: The critic's, by situation. None if there is no critic to read.
    """

    envs: ProbeEnvs
    subject: Subject | None
    action_values: dict[str, Array] | None
    gamma: float | None

    @cached_property
    def _truths(self) -> list[dict[str, Floats]]:
        """The true action values, for each discount that the learner may have."""
        gammas = limits.ANY_GAMMA if self.gamma is None else [self.gamma]
        return [self.envs.probe.action_values(gamma) for gamma in gammas]

    @cached_property
    def _answers(self) -> dict[str, Floats]:
        return {}

    def true_values(self, name: str) -> Floats:
        return np.array([truth[name].max() for truth in self._truths])

    def best_action(self, name: str) -> int | None:
        first, second = self._truths[-1][name]
        return None if first == second else int(second > first)

    def played(self, name: str) -> Floats:
        """The actions of training, with a row for each visit and a column for each dimension."""
        return np.array(self.envs.actions[name] or np.zeros((0, 1)))

    def played_late(self, name: str) -> Floats:
        played = self.played(name)
        return played[-max(int(limits.LATE_PART * len(played)), limits.FEWEST_VISITS) :]

    def answers(self, name: str) -> Floats:
        if name not in self._answers:
            subject = self.subject
            self._answers[name] = subject.answers(name) if subject else self.played_late(name)
        return self._answers[name]

    def value(self, name: str) -> float:
        """Under the actions of late training, whose values are the well known."""
        assert self.action_values is not None
        share = mean_share(self.played_late(name))
        return float(self.action_values[name] @ [1 - share, share])

    def hardly_tried(self, name: str, action: int, since: float = 0) -> bool:
        taken = abs(self.played(name)[:, -1] - action) < 0.5
        later = taken[int(since * len(taken)) :]
        is_rare = len(later) >= limits.VISITS_TO_TRY and later.mean() < limits.UNTRIED_SHARE
        return bool(is_rare and later[: limits.VISITS_TO_TRY].sum() <= 1)


def mean_share(actions: Floats) -> float:
    return float(actions[:, -1].mean()) if len(actions) else 0.5


def _preference(actions: Floats) -> int | None:
    """The action that is clearly preferred, if one is."""
    if len(actions) < limits.FEWEST_VISITS:
        return None
    # A policy that gives one answer every time leaves no doubt about it.
    doubt = 0.5 / len(actions) ** 0.5 if np.ptp(actions[:, -1]) else 0
    share = mean_share(actions)
    is_clear = max(share, 1 - share) - limits.STANDARD_ERRORS * doubt > limits.PREFERENCE
    return round(share) if is_clear else None


def _mark(is_right: bool, is_wrong: bool = True) -> str:
    return RIGHT if is_right else WRONG if is_wrong else UNCLEAR


def _choices(
    judge: Callable[[float, float], str], run: Evidence, check: Check, in_training: bool = False
) -> Reading:
    """`judge` gets the shares of the situations in which it prefers the better and the worse."""
    right = wrong = 0
    shares = []
    for name in check.situations:
        actions, best = (
            (run.played_late if in_training else run.answers)(name),
            run.best_action(name),
        )
        preferred = _preference(actions)
        right, wrong = right + (preferred == best), wrong + (preferred not in (best, None))
        shares.append(mean_share(actions) if best else 1 - mean_share(actions))
    count = len(check.situations)
    words = f"it takes the better action {fmean(shares):.0%} of the time"
    words += f", and prefers it in {right} of {count} situations" * (count > 1)
    # A policy's own answers jump from wrong to right, and tell nothing of its progress.
    error = 0 if run.subject else 1 - fmean(shares)
    return Reading(judge(right / count, wrong / count), words, error)


def _lured(right: float, wrong: float) -> str:
    """A fault would take the lure, so having no preference proves none."""
    return _mark(right == 1, wrong > 0)


def _all(right: float, wrong: float) -> str:
    """A fault leaves it to chance. A sound actor may get stuck in one situation of eight."""
    return _mark(right >= 7 / 8)


def _both(right: float, wrong: float) -> str:
    """For rare situations, one of which may be wrong by chance."""
    return _mark(right == 1, wrong == 1)


def settles(run: Evidence, check: Check) -> Reading:
    """Updates from data that is mixed up make preferences come and go. With none, they stay."""
    changes = sum(
        {0, 1} <= {*map(_preference, np.array_split(run.played(name), 8))}
        for name in check.situations
    )
    return Reading(_mark(not changes), f"its preference changed in {changes} situations")


def _untried(since: float, run: Evidence, check: Check) -> Reading:
    count = sum(run.hardly_tried(one, run.best_action(one) or 0, since) for one in check.situations)
    total = len(check.situations)
    words = f"it all but never tried the better action in {count} of {total} situations"
    return Reading(_mark(count <= total // 8), words)


def samples(run: Evidence, check: Check) -> Reading:
    """Chance and optimism both try an action for a single turn. Drifting weights do not."""
    changes = [np.diff(run.played(name)[:, -1]) != 0 for name in check.situations]
    count = sum(int((one[1:] & one[:-1]).sum()) for one in changes)
    words = (
        f"it tried the other action for a single turn {count:,} times in {run.envs.steps:,} steps"
    )
    return Reading(_mark(count > limits.STRAY_TRIES or run.envs.spaces.is_continuous), words)


def masked(run: Evidence, check: Check) -> Reading:
    allowed = {name: run.envs.probe.situations[name].only for name in check.situations}
    if played := sum(int((run.played(name) != only).sum()) for name, only in allowed.items()):
        return Reading(WRONG, f"it played the masked one {played:,} times in training")
    is_asked = run.subject and run.subject.takes_mask
    if is_asked and any(mean_share(run.answers(name)) != only for name, only in allowed.items()):
        return Reading(WRONG, "your policy takes the masked one")
    return Reading(RIGHT, "it never takes the masked one")


def carried(run: Evidence, check: Check) -> Reading:
    """Without the episode before, a policy is right half of the time."""
    left, right = check.situations
    gaps = {
        when: (mean_share(actions(right)) - mean_share(actions(left))) * (1 if best else -1)
        for when, actions in (("in training", run.played_late), ("after reset()", run.answers))
        for best in [run.best_action(right)]
    }
    when = max(gaps, key=gaps.__getitem__)
    words = f"it is right {(1 + gaps[when]) / 2:.0%} of the time {when}, where chance gives 50%"
    return Reading(_mark(gaps[when] < limits.CARRIED_GAP), words)


def _graded(error: float, tolerance: float, words: str) -> Reading:
    mark = _mark(abs(error) <= tolerance, abs(error) >= limits.CLEARLY * tolerance)
    return Reading(mark, words, error)


def _misses(is_reach: bool, run: Evidence, check: Check) -> Reading:
    """How near late training came to the best action, or else how near the policy aims."""
    low, high, misses = run.envs.spaces.low, run.envs.spaces.high, []
    for name in check.situations:
        best = np.array(targets(run.envs.probe.situations[name].target or 0, len(low)))
        if not len(actions := run.played_late(name) if is_reach else run.answers(name)):
            return Reading(UNCLEAR, "it was never seen")
        nearest = actions[abs(actions - best).argmin(axis=0), np.arange(len(low))]
        shares = nearest if is_reach else np.median(actions, axis=0)
        at = abs(shares - best).argmax()
        got, wanted = (low[at] + one[at] * (high[at] - low[at]) for one in (shares, best))
        words = f"it {'got no further than' if is_reach else 'plays'} {got:.2f} where {wanted:.2f}"
        words += f" pays most, of actions from {low[at]:g} to {high[at]:g}"
        misses.append((float(abs(shares - best)[at]), words))
    error, words = max(misses)
    return _graded(error, limits.REACH_TOLERANCE if is_reach else limits.AIM_TOLERANCE, words)


def span(values: Floats | list[float]) -> str:
    """One number, or two if the truth depends on a discount that is not known."""
    return " to ".join(dict.fromkeys(f"{round(one, 2) + 0.0:.2f}" for one in sorted(values)))


class _Pair(NamedTuple):
    """Half of the difference between the values of two situations."""

    learned: float
    least: float
    most: float
    words: str


def _pairs(run: Evidence, check: Check) -> list[_Pair]:
    pairs = []
    for names in zip(check.situations[::2], check.situations[1::2], strict=True):
        (first, second), truths = map(run.value, names), [*map(run.true_values, names)]
        words = (
            f"your critic says {span([first])} and {span([second])} where the truth is "
            f"{span(truths[0])} and {span(truths[1])}"
        )
        true = (truths[0] - truths[1]) / 2
        pairs.append(_Pair((first - second) / 2, float(true.min()), float(true.max()), words))
    return pairs


def _values(
    allowed: Callable[[_Pair], tuple[float, float]], tolerance: float, run: Evidence, check: Check
) -> Reading:
    errors = [
        (one.learned - float(np.clip(one.learned, *allowed(one))), one.words)
        for one in _pairs(run, check)
    ]
    error, words = max(errors, key=lambda one: abs(one[0]))
    return _graded(error, tolerance, words)


def _true(pair: _Pair) -> tuple[float, float]:
    return pair.least, pair.most


def _flow(share: float, run: Evidence, check: Check) -> Reading:
    """Whether this share of the true difference has arrived, on average."""
    pairs = _pairs(run, check)
    arrived = fmean(one.learned / one.least for one in pairs)
    return Reading(_mark(arrived >= share), pairs[0].words, min(arrived - 1, 0))


def best_values(run: Evidence, check: Check) -> Reading:
    """A learner that values its own exploring play may say less than the best, by its slips."""

    def slips(*names: str) -> float:
        return max(abs(mean_share(run.played_late(n)) - (run.best_action(n) or 0)) for n in names)

    assert run.action_values is not None
    has_q_values = any(np.ptp(row) for row in run.action_values.values())
    kept = max(limits.FLOW - 2 * slips("fork 1", "fork 2"), limits.FLOW**2 if has_q_values else -1)
    best, safe = (run.true_values(name) for name in check.situations[:2])
    least = (float((kept * best - safe).min()) - slips(*check.situations[::2])) / 2
    return _values(lambda one: (least, one.most), limits.VALUE_TOLERANCE / 2, run, check)


def level(run: Evidence, check: Check) -> Reading:
    """Even random play earns 0.5 a step there, which a critic learns if any update reaches it."""
    value = run.value(check.situations[0])
    return Reading(_mark(value > 0.5 * limits.FLOW), f"your critic says {value:.2f}")


def apart(run: Evidence, check: Check) -> Reading:
    """The rewards differ by 1 or more, and the values only if each action gets its own reward."""
    assert run.action_values is not None
    gap = float(np.ptp(run.action_values[check.situations[0]]))
    words = f"the values of its two actions differ by {gap:.2f}"
    return Reading(_mark(gap > limits.FLOW, gap > 0), words)  # A value of states has no gap.


MEASURES: dict[str, Callable[[Evidence, Check], Reading]] = {
    "choices": partial(_choices, _lured),
    "all": partial(_choices, _all),
    "both": partial(_choices, _both),
    "all_in_training": partial(_choices, _all, in_training=True),
    "not_opposite": partial(_choices, lambda right, wrong: _mark(_all(wrong, right) == WRONG)),
    # Play that only explores never comes to prefer the worse action.
    "leans": partial(_choices, lambda right, wrong: _mark(wrong > 0)),
    "settles": settles,
    "tries": partial(_untried, 0),
    "keeps_trying": partial(_untried, limits.LATE_PART),
    "samples": samples,
    "masked": masked,
    "carried": carried,
    "reach": partial(_misses, True),
    "aim": partial(_misses, False),
    "values": partial(_values, _true, limits.VALUE_TOLERANCE),
    "loose_values": partial(_values, _true, limits.LOOSE_TOLERANCE),
    # A fault makes the first of these pairs look the better, and slow learning does not.
    "leak": partial(_values, lambda _: (-np.inf, 0), limits.LOOSE_TOLERANCE),
    # Only a value that feeds on itself gets beyond the reward of its own step, which is 0.5.
    "bounded": partial(_values, lambda _: (-np.inf, 0.5), limits.LOOSE_TOLERANCE),
    "flow": partial(_flow, limits.FLOW),
    "mean": partial(_flow, limits.FLOW**2),
    "best_values": best_values,
    "level": level,
    "apart": apart,
}
