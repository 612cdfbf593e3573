"""The kinds of fault, and the way from failed checks to findings: each cause, then its symptoms."""

from collections.abc import Sequence
from dataclasses import dataclass

from .causes import Cause, Suspects
from .measures import MEASURES
from .probe_results import Case, Status

Failure = tuple[Case, str]  # A probe's runs, and the name of one of its checks.


@dataclass(frozen=True)
class Finding:
    """A fault.

    Attributes:
        kind: One of the kinds in the docs, such as "truncation".
        evidence: What was expected and what was seen.
        advice: What to look for in the code.
        symptom_of: The kind of an earlier finding that explains this one, if there is one.
    """

    kind: str
    evidence: str
    advice: str
    symptom_of: str | None = None

    def __str__(self) -> str:
        if self.symptom_of:
            return f"{self.kind}, as a symptom of {self.symptom_of}: {self.evidence}"
        return f"{self.kind}: {self.evidence}\n{self.advice}"


def kind_of(failure: Failure) -> str:
    return failure[0].probe.checks[failure[1]].kind


def sentence(failure: Failure) -> str:
    """What the run with the middle error showed."""
    case, name = failure
    readings = [
        run.result["readings"][name] for run in case.latest if name in run.result["readings"]
    ]
    readings.sort(key=lambda reading: abs(reading[0]))
    return f"{case.probe.checks[name].where} {readings[len(readings) // 2][1]}."


def _clearest(failures: Sequence[Failure], kind: str) -> Failure:
    """A check of this kind, and one of values, since its figures say most."""
    return max(
        failures,
        key=lambda one: (
            kind_of(one) == kind,
            MEASURES[one[0].probe.checks[one[1]].measure].is_of_values,
        ),
    )


def explained(
    failures: Sequence[Failure], suspects: Suspects
) -> list[tuple[Cause | None, list[Failure]]]:
    """The failures by cause. Those that no rule predicts stand for their own kind."""
    groups: list[tuple[Cause | None, list[Failure]]] = []
    left = list(failures)
    while left and (cause := suspects.best_for(left)):
        groups.append((cause, [one for one in left if suspects.explains(cause, *one)]))
        left = [one for one in left if one not in groups[-1][1]]
    for kind in dict.fromkeys(map(kind_of, left)):
        groups.append((None, [one for one in left if kind_of(one) == kind]))
    # A learner that does not explore, or cannot reach an action, fails elsewhere too.
    return sorted(
        groups, key=lambda group: kind_of(group[1][0]) not in ("exploration", "action-scale")
    )


def findings_of(cases: Sequence[Case], suspects: Suspects, ignored: Sequence[str]) -> list[Finding]:
    failures = [(case, name) for case in cases for name in case.named(Status.FAILED)]
    causes, symptoms = dict[str, Finding](), dict[str, Finding]()
    for cause, group in explained(failures, suspects):
        kind = cause.kind if cause else kind_of(group[0])
        if kind in ignored:
            continue
        # Once a fault is certain, a check that points straight at it need not be repeated.
        hints = [
            (case, name)
            for case in cases
            for name in case.named(Status.OPEN)
            if cause and case.is_wrong(name) and suspects.explains(cause, case, name)
        ]
        evidence = sentence(_clearest([*group, *hints], kind))
        evidence += f" That is what you get if {cause.words}." if cause else ""
        causes.setdefault(kind, Finding(kind, evidence, ADVICE[kind]))
        for other in dict.fromkeys(map(kind_of, group)):
            symptom = Finding(other, sentence(_clearest(group, other)), ADVICE[other], kind)
            symptoms.setdefault(other, symptom)
    return [
        *causes.values(),
        *(one for kind, one in symptoms.items() if kind not in [*causes, *ignored]),
    ]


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
        '(info["final_obs"] under SameStep), and stop the return or the trace there.'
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
        "Check that the critic is trained, on returns and not on advantages, and that value(obs) "
        "undoes any scaling of rewards. If that scaling is meant, ignore this kind."
    ),
}
