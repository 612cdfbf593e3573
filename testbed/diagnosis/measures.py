"""What a check measures: an error from 0, and the same in words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...evaluation.true_values import true_values
from .experience import Experience
from .probe import Check, Probe

_ANY_DISCOUNT = 0.5, 1.0  # Where the learner does not tell its own, it may be anything between.
_CLEAR_GAP, _LEANING = 0.2, 0.05


@dataclass(frozen=True)
class Evidence:
    """One run of a probe.

    Attributes:
        shares: The policy's answer in each situation, from 0 (the first action) to 1.
        action_values: The critic's, by observation. None if there is no critic to read.
    """

    probe: Probe
    experience: Experience
    shares: Floats
    action_values: Floats | None
    gamma: float | None
    is_continuous: bool
    takes_mask: bool

    @cached_property
    def _truths(self) -> list[Floats]:
        """The true action values by situation, for each discount that the learner may have."""
        states, gammas = (
            range(len(self.probe.names)),
            _ANY_DISCOUNT if self.gamma is None else [self.gamma],
        )
        truths = [true_values(self.probe, gamma=gamma) for gamma in gammas]
        return [np.array([truth.action_values(state) for state in states]) for truth in truths]

    def number(self, name: str) -> int:
        return self.probe.names.index(name)

    def true_values(self, name: str) -> Floats:
        state = self.number(name)
        return np.array([one[state][self.probe.allowed(state)].max() for one in self._truths])

    def best_action(self, name: str) -> int | None:
        """None if the two are too close to hold a learner to."""
        gaps = np.array([np.diff(one[self.number(name)])[0] for one in self._truths])
        return 1 if gaps.min() >= _CLEAR_GAP else 0 if gaps.max() <= -_CLEAR_GAP else None

    def in_play(self, action_values: Floats, name: str) -> float:
        """A situation's value under the actions of late training, which are the well known."""
        share = self.experience.late_share(self.number(name))
        return float(action_values[self.probe.look_of(name)] @ [1 - share, share])

    def value(self, name: str) -> float:
        assert self.action_values is not None
        return self.in_play(self.action_values, name)


class Reading(NamedTuple):
    error: float  # With a sign, where a measure can be off both ways.
    words: str  # Ends the sentence that the check's `where` begins.


def _outside(value: float, low: float, high: float) -> float:
    return value - min(max(value, low), high)


def _critic_says(run: Evidence, name: str) -> str:
    low, high = run.true_values(name).min() + 0.0, run.true_values(name).max() + 0.0
    truth = f"{low:.2f}" if high - low < 0.005 else f"between {low:.2f} and {high:.2f}"
    return f"your critic says {run.value(name):.2f} where the truth is {truth}"


def _differences(
    run: Evidence, check: Check, allowed: Callable[[Floats], tuple[float, float]]
) -> Reading | None:
    """The worst of the pairs. A pair of opposite values counts as one, so its error is halved."""
    if run.action_values is None:
        return None
    readings = []
    for pair in zip(check.situations[::2], check.situations[1::2], strict=True):
        first, second = (run.true_values(name) for name in pair)
        error = _outside(run.value(pair[0]) - run.value(pair[1]), *allowed(first - second))
        worse = max(pair, key=lambda name: abs(run.value(name) - run.true_values(name)).min())
        readings.append(
            Reading(error / (1 + np.allclose(first, -second)), _critic_says(run, worse))
        )
    return max(readings, key=lambda one: abs(one.error))


def values(run: Evidence, check: Check) -> Reading | None:
    return _differences(run, check, lambda true: (true.min(), true.max()))


def signs(run: Evidence, check: Check) -> Reading | None:
    """A learner may skip these steps, so anything from 0 to the truth will do."""
    return _differences(run, check, lambda true: (min(0, true.min()), max(0, true.max())))


def best_values(run: Evidence, check: Check) -> Reading | None:
    """A learner that values its own exploring play may say less than the best, by its slips."""
    best, safe = (run.true_values(name) for name in check.situations[:2])

    def slips(*names: str) -> float:
        late = (
            run.experience.shares(run.number(one), 0.5) - (run.best_action(one) or 0)
            for one in names
        )
        return max(float(abs(one).mean()) if len(one) else 0.5 for one in late)

    has_q_values = run.action_values is not None and np.ptp(run.action_values, axis=1).any()
    least = max(0.65 - 2 * slips("fork 1", "fork 2"), 0.45 if has_q_values else -1)
    lowest = (least * best - safe).min() - slips(*check.situations[::2])
    return _differences(run, check, lambda true: (lowest, true.max()))


def level(run: Evidence, check: Check) -> Reading | None:
    if run.action_values is None:
        return None
    errors = {name: run.value(name) - run.true_values(name)[0] for name in check.situations}
    worst = max(errors, key=lambda name: abs(errors[name]))
    return Reading(float(np.mean([*errors.values()])), _critic_says(run, worst))


def _leanings(run: Evidence, check: Check) -> dict[str, float]:
    """How far the policy leans to the best action, from -0.5 to 0.5."""
    best = {name: run.best_action(name) for name in check.situations}
    return {
        name: 0.5 - abs(run.shares[run.number(name)] - action)
        for name, action in best.items()
        if action is not None
    }


def choices(run: Evidence, check: Check) -> Reading | None:
    """The share that are wrong. One that the policy is undecided on counts half."""
    if not (leanings := [*_leanings(run, check).values()]):
        return None
    wrong, right = (sum(sign * one > _LEANING for one in leanings) for sign in (-1, 1))
    words = f"your policy takes the better action in {right} of {len(leanings)} situations"
    return Reading((len(leanings) + wrong - right) / 2 / len(leanings), words)


def recall(run: Evidence, check: Check) -> Reading | None:
    reading = choices(run, check)
    return reading and Reading(reading.error, f"{reading.words}, though it claims to have memory")


def untried(run: Evidence, check: Check) -> Reading | None:
    wrong = [name for name, leaning in _leanings(run, check).items() if leaning < 0]
    count = sum(
        run.experience.hardly_tried(run.number(one), run.best_action(one) or 0) for one in wrong
    )
    words = f"your learner all but never tried the better one in {count} situations"
    return Reading(count / len(check.situations), words)


def sameness(run: Evidence, check: Check) -> Reading | None:
    """Values that start out optimistic explore too, so trying both at the very start will do."""
    shares = run.experience.shares(run.number(check.situations[0]))
    changes = abs(np.diff(shares)) > 0.005
    is_stuck = len(shares) > 100 and changes.sum() < 8 and not changes[:3].any()
    return Reading(
        float(is_stuck),
        f"your learner changed its action {changes.sum()} times in {len(shares):,} steps",
    )


def masked(run: Evidence, check: Check) -> Reading | None:
    allowed = {run.number(name): run.probe.situations[name].only for name in check.situations}
    played = sum(
        int((run.experience.shares(state) != only).sum()) for state, only in allowed.items()
    )
    if played:
        return Reading(1, f"your learner played the masked one {played:,} times in training")
    chosen = run.takes_mask and any(run.shares[state] != only for state, only in allowed.items())
    return Reading(float(chosen), "your policy takes the masked one")


def carried(run: Evidence, check: Check) -> Reading | None:
    """Without the episode before, a policy is right half of the time."""
    left, right = map(run.number, check.situations)
    in_training = run.experience.late_share(right) - run.experience.late_share(left)
    afterwards = run.shares[right] - run.shares[left]
    when = "in training" if in_training >= afterwards else "even after reset()"
    gap = max(in_training, afterwards, 0)
    return Reading(gap, f"your policy is right {(1 + gap) / 2:.0%} of the time {when}, not 50%")


def _misses(
    run: Evidence, check: Check, share_in: Callable[[int, float], float], words: str
) -> Reading:
    (low, high), readings = run.probe.bounds, []
    for name in check.situations:
        target = run.probe.situations[name].target or 0
        share = share_in(run.number(name), best := (target - low) / (high - low))
        readings.append(
            Reading(abs(share - best), words.format(low + share * (high - low), target))
        )
    return max(readings)


def reach(run: Evidence, check: Check) -> Reading | None:
    def nearest(state: int, best: float) -> float:
        return float(
            min(run.experience.shares(state, 0.75), key=lambda one: abs(one - best), default=0.5)
        )

    return _misses(
        run, check, nearest, "late in training it got no further than {:.2f} where {:g} pays most"
    )


def aim(run: Evidence, check: Check) -> Reading | None:
    words = "your policy plays {:.2f} where {:g} pays most"
    return _misses(run, check, lambda state, _: float(run.shares[state]), words)


class Measure(NamedTuple):
    read: Callable[[Evidence, Check], Reading | None]
    tolerance: float  # A smaller error passes.
    clear: float  # A larger one, on every seed, is a fault. What lies between decides nothing.
    is_of_values: bool = False

    @property
    def is_graded(self) -> bool:
        """Whether its error shrinks by degrees as a learner improves."""
        return self.is_of_values or self.read in (reach, aim)


MEASURES = {
    "values": Measure(values, 0.1, 0.13, True),
    "signs": Measure(signs, 0.15, 0.2, True),
    "best_values": Measure(best_values, 0.1, 0.15, True),
    "level": Measure(level, 0.2, 0.25, True),
    "choices": Measure(choices, 0.01, 0.3),
    "recall": Measure(recall, 0.01, 0.3),
    "untried": Measure(untried, 0.1, 0.2),
    "sameness": Measure(sameness, 0.5, 0.5),
    "masked": Measure(masked, 0.5, 0.5),
    "carried": Measure(carried, 0.3, 0.45),
    "reach": Measure(reach, 0.04, 0.07),
    "aim": Measure(aim, 0.12, 0.15),
}
