"""The kinds of fault, and the way from failed checks to findings: each cause, then its symptoms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .causes import CAUSES, Cause
from .probe import Check, is_of_values
from .probe_results import Case


@dataclass(frozen=True)
class Finding:
    """A fault.

    Attributes:
        kind: One of the kinds in the docs, such as "truncation".
        evidence: What was expected and what was seen.
        advice: What to look for in the code.
        symptom_of: The kind of an earlier finding that explains this one, if there is one.
        alternatives: Other kinds that fit the evidence too.
    """

    kind: str
    evidence: str
    advice: str
    symptom_of: str | None = None
    alternatives: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return " or ".join([self.kind, *self.alternatives])

    def __str__(self) -> str:
        if self.symptom_of:
            return f"{self.kind}, as a symptom of {self.symptom_of}: {self.evidence}"
        return f"{self.name}: {self.evidence}\n{self.advice}"


class Question(NamedTuple):
    """One check of a probe, with the runs that answer it."""

    case: Case
    name: str

    @property
    def id(self) -> str:
        return f"{self.case.probe.name}/{self.name}"

    @property
    def check(self) -> Check:
        return self.case.probe.checks[self.name]

    @property
    def sentence(self) -> str:
        """What its last run showed."""
        reading = self.case.runs[-1].reading(self.name)
        return f"{self.check.where}, {reading.words if reading else 'nothing was read'}."


Explanation = tuple[Cause, list[Question]]  # What shows the cause comes before its symptoms.


def explained(failures: Sequence[Question], facts: set[str]) -> list[Explanation]:
    groups, left = [], list(failures)
    for cause in CAUSES:
        if any(cause.is_shown_by(one.id) for one in left) and cause.holds(facts):
            own = [one for one in left if cause.accounts_for(one.id)]
            # Of those that show it, values come first, since their figures say most.
            own.sort(key=lambda one: (not cause.is_shown_by(one.id), not is_of_values(one.name)))
            groups.append((cause, own))
            left = [one for one in left if one not in own]
    return groups


def finding(kinds: Sequence[str], evidence: str) -> Finding:
    advice = [ADVICE[kinds[0]], *(f"For {kind}: {ADVICE[kind]}" for kind in kinds[1:])]
    return Finding(kinds[0], evidence, "\n".join(advice), alternatives=tuple(kinds[1:]))


def findings_of(faults: Sequence[Explanation], cases: Sequence[Case]) -> list[Finding]:
    causes, symptoms = dict[str, Finding](), dict[str, Finding]()
    for cause, (shown, *others) in faults:
        evidence = f"{shown.sentence} That is what you get if {cause.words}."
        causes.setdefault(cause.kinds[0], finding(cause.kinds, evidence))
        for other in others:
            kind = other.check.kinds[0]
            symptoms.setdefault(kind, Finding(kind, other.sentence, ADVICE[kind], cause.kinds[0]))
    for kind, evidence in filter(None, (case.mishap for case in cases)):
        causes.setdefault(kind, finding([kind], evidence))
    return [*causes.values(), *(one for kind, one in symptoms.items() if kind not in causes)]


ADVICE = {
    "no-learning": (
        "Check that the optimizer holds the weights that the returned policy uses, that it takes a "
        "step with a learning rate above 0, and that nothing detaches the loss."
    ),
    "sign": (
        "Check the sign of the loss, the advantage and the TD error, and that the best action is "
        "found by argmax. An optimizer descends, so an objective must be negated once."
    ),
    "observations": (
        "Check that obs is updated after every step and every reset, that it is copied when it is "
        "stored, and that its buffer holds floats."
    ),
    "rewards": (
        "Check for clipping, a buffer of whole numbers, a constant or a mean taken off, and a "
        "(1 - done) that also multiplies the reward. If it is meant, ignore this kind."
    ),
    "alignment": (
        "Check that observations, actions, rewards and dones share their indices and are flattened "
        "and shuffled alike, and that no loss subtracts a shape (n,) from a shape (n, 1)."
    ),
    "credit": (
        "Check that the target adds the discounted value of the next observation, also at the end "
        "of a rollout, that returns are summed backwards, and that the target network is updated."
    ),
    "backup": (
        "Check that the target takes the value of the best next action, or of the policy's own, "
        "and over the right axis."
    ),
    "discount": (
        "Check that gamma is used once per step and is not swapped with lambda or written in as a "
        "number, and that an n-step return bootstraps with gamma ** n."
    ),
    "termination": (
        "Check that both the bootstrap and the GAE trace or return are multiplied by "
        "(1 - terminated) of the same step, the last of a rollout included."
    ),
    "truncation": (
        "Store terminated alone as done. At a time limit, bootstrap from the real last observation "
        '(info["final_obs"] under SameStep), stop the return or the trace there, and reset.'
    ),
    "autoreset": (
        "Under Gymnasium 1.x's default, NextStep, the step after an ending ignores its action and "
        "only resets that env. Leave exactly those steps out, and none under SameStep."
    ),
    "exploration": (
        "Check that training samples its actions, or adds noise, that epsilon or the noise does "
        "not fall to 0 at once, and that entropy is a bonus and not a penalty."
    ),
    "masks": (
        "Set masked actions to minus infinity, and not to 0, in the greedy choice, in random "
        "choices, and in the target with the mask of the next observation."
    ),
    "action-scale": (
        "Map an action a from -1 to 1 by low + (a + 1) * (high - low) / 2, once, and alike in "
        "training, in the buffer and in the returned policy."
    ),
    "memory": (
        "Carry the hidden state from step to step, and clear it exactly where an episode ends, in "
        "training and in reset(). A policy without memory can say memoryless = True."
    ),
    "critic": (
        "Check that the critic is trained, on returns and not on advantages, by a squared error, "
        "and that its last layer is linear. If it normalises its targets, ignore this kind."
    ),
}
