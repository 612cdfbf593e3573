"""The causes that a learner's failures may have, and which of them best predicts what was seen."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from .fault_models import RULES
from .measures import MEASURES
from .predictions import SOUND
from .probe_results import Case, Run

_FAR = 0.5  # A value that is further than this from a prediction counts no more against it.
_VAGUE_LOSS = 0.28  # What a rule must beat, for each value, to say more than that it is off.
_LARGE = 3.5  # Values that run away are alike, however far they have got.
_UNTRAINED_LOSS = 0.15, 0.45  # At least, and how much more at most.
_CHOICE_WEIGHT = 0.4  # A wrong choice then counts about as much as a far value.
Prediction = tuple[Floats, Floats]  # Each situation's value, and the lead of its second action.


class Sighting(NamedTuple):
    """One run, with an entry for each situation. NaN stands for what was not measured."""

    case: Case
    run: Run
    values: Floats
    shares: Floats

    def predicted(self, cause: str) -> Prediction:
        figures = self.run.result["predictions"][cause]
        return np.array(figures["values"], float), np.array(figures["gaps"], float)


class Cause(NamedTuple):
    kind: str
    words: str  # Ends the sentence "That is what you get if".
    predict: Callable[[Sighting], Prediction]
    penalty: float = 0
    is_vague: bool = False  # It says that the values are off, and not how.

    def losses(self, seen: Sighting) -> tuple[Floats, Floats]:
        """How badly it predicts each value and each choice."""
        values, gaps = self.predict(seen)
        # Where a network was never trained, it gives roughly the mean of its other values.
        trained = np.isfinite(values)
        values = np.where(trained, values, values[trained].mean() if trained.any() else 0)
        distance = abs(seen.values.clip(-_LARGE, _LARGE) - values.clip(-_LARGE, _LARGE))
        off = np.minimum(distance / _FAR, 1) ** 2
        off = np.where(trained, off, _UNTRAINED_LOSS[0] + _UNTRAINED_LOSS[1] * off)
        off = np.full(len(off), _VAGUE_LOSS) if self.is_vague else off
        gaps = np.nan_to_num(gaps)
        # A learner all but surely takes an action that looks clearly better, and else either.
        chance = 0.5 + 0.45 * np.tanh(np.where(abs(gaps) > 0.05, gaps, 0) / 0.1)
        likelihood = chance * seen.shares + (1 - chance) * (1 - seen.shares)
        return np.where(np.isnan(seen.values), 0, off), np.nan_to_num(
            -_CHOICE_WEIGHT * np.log(likelihood)
        )


def sighting_of(case: Case, run: Run) -> Sighting:
    """A policy that leans clearly to an action is taken to choose it."""
    rows = run.result["situations"]
    is_plain = [not one.looks and one.target is None for one in case.probe.situations.values()]
    values = np.array([row["value"] for row in rows], float)
    shares = np.array([np.nan if row["best_action"] is None else row["share"] for row in rows])
    return Sighting(
        case,
        run,
        np.where(is_plain, values, np.nan),
        np.where(is_plain, np.clip(5 * shares - 2, 0, 1), np.nan),
    )


_ONE_SIDED_PENALTY = 1.0
NO_FAULT = Cause("", "", lambda seen: seen.predicted(SOUND))


def _guesses(seen: Sighting) -> Prediction:
    return seen.predicted(SOUND)[0], np.zeros(len(seen.shares))


# These are suspected only on direct evidence, hence the head start.
_POLICY_DIFFERS = Cause(
    "no-learning",
    "the returned policy is not the one that played in training, or gets other inputs",
    _guesses,
    -5,
)
_MEMORY_DIFFERS = Cause(
    "memory",
    "memory is cleared at other times in training than in the policy that is returned",
    _guesses,
    -8,
)


def possible_causes(
    cases: Sequence[Case], seen: Sequence[Sighting], autoreset_modes: Sequence[str], has_reset: bool
) -> list[Cause]:
    causes = [*_from_rules(autoreset_modes), *_others(seen, _policy_moves(cases))]
    if any(map(_played_better_in_training, cases[:2])):
        causes.append(_MEMORY_DIFFERS if has_reset else _POLICY_DIFFERS)
    return causes


def _from_rules(autoreset_modes: Sequence[str]) -> Iterator[Cause]:
    """A bug may touch only some of the data, or only the critic or the actor."""

    def mixed(cause: str, in_values: float, in_choices: float) -> Callable[[Sighting], Prediction]:
        def predict(seen: Sighting) -> Prediction:
            pairs = zip(
                seen.predicted(SOUND), seen.predicted(cause), (in_values, in_choices), strict=True
            )
            values, gaps = (
                sound + part * (faulty - sound) if part else sound for sound, faulty, part in pairs
            )
            return values, gaps

        return predict

    for rule in RULES:
        if rule.needs in (None, *autoreset_modes):
            for part, penalty in (1, 0), (0.6, 0.3), (0.3, 0.6):
                yield Cause(rule.kind, rule.cause, mixed(rule.cause, part, part), penalty)
            yield Cause(rule.kind, rule.cause, mixed(rule.cause, 0, 1), _ONE_SIDED_PENALTY)
            if rule.kind not in ("sign", "observations", "rewards"):
                yield Cause(rule.kind, rule.cause, mixed(rule.cause, 1, 0), _ONE_SIDED_PENALTY)


def _others(all_seen: Sequence[Sighting], policy_moves: bool) -> Iterator[Cause]:
    """Causes that are no change to the updates."""

    def first_values(seen: Sighting) -> Floats:
        """Those that the same seed gave with the fewest steps, if there is such a run."""
        earlier = [
            run
            for run in seen.case.runs
            if run.repeat == seen.run.repeat and run.steps < seen.run.steps
        ]
        return (
            sighting_of(seen.case, earlier[0]).values
            if earlier and never_changes
            else np.zeros(len(seen.values))
        )

    def greedy(seen: Sighting) -> Prediction:
        values, gaps = seen.predicted(SOUND)
        untried = [row["untried"] for row in seen.run.result["situations"]]
        return values, np.array(
            [gap if not one else 1 - 2 * one[0] for gap, one in zip(gaps, untried, strict=True)]
        )

    def collapsed(seen: Sighting) -> Prediction:
        values, gaps = seen.predicted(SOUND)
        late = np.mean([row["late_share"] for row in seen.run.result["situations"]])
        return values, np.full(len(gaps), 2 * late - 1) if min(late, 1 - late) < 0.02 else gaps

    def blind_to_fractions(seen: Sighting) -> Prediction:
        is_dim = [one.brightness < 1 for one in seen.case.probe.situations.values()]
        values, gaps = (np.where(is_dim, np.nan, one) for one in seen.predicted(SOUND))
        return values, gaps

    def sound(seen: Sighting) -> Prediction:
        return seen.predicted(SOUND)

    never_changes = _values_never_change(all_seen)
    frozen = 1.5 if policy_moves else -1.5
    yield Cause(
        "no-learning",
        "no update reaches the weights that the policy uses",
        lambda seen: (first_values(seen), 0 * seen.shares),
        frozen,
    )
    yield Cause(
        "no-learning",
        "no gradient reaches the actor",
        _guesses,
        frozen,
    )
    yield Cause("exploration", "the learner always takes the action that looks best", greedy, 0.5)
    yield Cause("exploration", "the policy collapses onto one action", collapsed, 1.5)
    yield Cause(
        "observations", "observations are stored or passed as whole numbers", blind_to_fractions
    )
    yield Cause(
        "critic", "the critic is never updated", lambda seen: (first_values(seen), sound(seen)[1])
    )
    yield Cause(
        "critic",
        "the critic cannot hold the true values, or is fitted to others",
        sound,
        is_vague=True,
    )
    if line := _line_through(all_seen):
        slope, offset = line
        words = f"the critic gives {slope:.2f} times the true value, plus {offset:.2f}"
        yield Cause(
            "critic", words, lambda seen: (slope * sound(seen)[0] + offset, sound(seen)[1]), 1.5
        )


def _line_through(all_seen: Sequence[Sighting]) -> tuple[float, float] | None:
    """The straight line from true to learned values, unless it is flat and so says nothing."""
    true = np.concatenate([seen.predicted(SOUND)[0] for seen in all_seen])
    learned = np.concatenate([seen.values for seen in all_seen])
    known = np.isfinite(true + learned)
    if not known.any():
        return None
    slope, offset = np.polyfit(true[known], learned[known], 1)
    fit = np.corrcoef(true[known], learned[known])[0, 1] if learned[known].std() else 0
    return (float(slope), float(offset)) if abs(fit) > 0.7 else None


def _values_never_change(all_seen: Sequence[Sighting]) -> bool:
    case = all_seen[0].case
    values = [sighting_of(case, run).values for run in case.runs if not run.repeat]
    return len(values) > 1 and bool(np.allclose(values[0], values[-1], atol=0.05))


def _played_better_in_training(case: Case) -> bool:
    rows = [
        row
        for run in case.latest
        for row in run.result["situations"]
        if row["best_action"] is not None
    ]
    in_training, afterwards = (
        np.mean([abs(row[key] - row["best_action"]) for row in rows] or 0)
        for key in ("late_share", "share")
    )
    return bool(in_training < 0.2 and afterwards > 0.3)


def _policy_moves(cases: Sequence[Case]) -> bool:
    """Whether training changes the policy at all, as it does even with misaligned data."""
    for repeat in range(2):
        runs = [run.result["situations"] for run in cases[0].runs if run.repeat == repeat]
        shares = np.array([[row["share"] for row in rows] for rows in runs])
        if len(shares) > 1 and np.ptp(shares, axis=0).max() > 0.35:
            return True
    late = [
        row["late_share"]
        for run in cases[0].latest
        for row in run.result["situations"]
        if not row["untried"]
    ]
    return any(share in (0, 1) for share in late)


class Suspects:
    """The causes that are possible for this learner, with how well each fits its runs."""

    def __init__(
        self, cases: Sequence[Case], autoreset_modes: Sequence[str], has_reset: bool
    ) -> None:
        self._seen = [sighting_of(case, run) for case in cases for run in case.latest]
        self._causes = possible_causes(cases, self._seen, autoreset_modes, has_reset)
        self._loss = {cause: self._total_loss(cause) for cause in [NO_FAULT, *self._causes]}

    def _total_loss(self, cause: Cause) -> float:
        return cause.penalty + sum(float(np.sum(cause.losses(seen))) for seen in self._seen)

    def explains(self, cause: Cause, case: Case, name: str) -> bool:
        """Whether it predicts what this check found much better than a sound learner does."""
        check = case.probe.checks[name]
        is_of_values = MEASURES[check.measure].is_of_values
        if not is_of_values and check.measure != "choices":
            return False
        places = [case.probe.names.index(one) for one in check.situations]
        own, sound = (
            sum(
                one.losses(seen)[not is_of_values][places].sum()
                for seen in self._seen
                if seen.case is case
            )
            for one in (cause, NO_FAULT)
        )
        return bool(own < 0.8 * sound)

    def best_for(self, failures: Sequence[tuple[Case, str]]) -> Cause | None:
        """Among causes that fit about equally, one of the failed checks' own kind is preferred."""
        own_kinds = {case.probe.checks[name].kind for case, name in failures} - {"no-learning"}
        better = [one for one in self._causes if self._loss[one] < self._loss[NO_FAULT]]
        for cause in sorted(
            better, key=lambda one: round(self._loss[one] - 0.5 * (one.kind in own_kinds), 1)
        ):
            if any(self.explains(cause, *failure) for failure in failures):
                return cause
        return None
