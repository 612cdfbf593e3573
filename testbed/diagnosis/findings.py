"""Turns failed checks into findings: first each cause, and then its symptoms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .advice import advice_for
from .causes import CAUSES, Cause
from .probe import is_of_values
from .probe_results import CheckOutcome


@dataclass(frozen=True)
class Finding:
    """A fault that a diagnosis found.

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


class Explanation(NamedTuple):
    cause: Cause
    checks: list[CheckOutcome]  # Those that show the cause come before its symptoms.


def explained(failures: Sequence[CheckOutcome], facts: set[str]) -> list[Explanation]:
    """Give each failed check to the first cause that fits the facts and accounts for it."""
    explanations, left = [], list(failures)
    for cause in CAUSES:
        if any(cause.is_shown_by(check.id) for check in left) and cause.holds(facts):
            own = [check for check in left if cause.accounts_for(check.id)]
            # Of those that show it, values come first, since their figures say most.
            own.sort(
                key=lambda check: (not cause.is_shown_by(check.id), not is_of_values(check.name))
            )
            explanations.append(Explanation(cause, own))
            left = [check for check in left if check not in own]
    return explanations


def findings_of(
    faults: Sequence[Explanation], mishaps: dict[str, str], facts: set[str]
) -> list[Finding]:
    """Return a finding for each kind of cause, and then one for each other kind of symptom."""

    def finding(kinds: Sequence[str], evidence: str) -> Finding:
        first, *others = kinds
        advice = [advice_for(first, facts)]
        advice += [f"For {kind}: {advice_for(kind, facts)}" for kind in others]
        return Finding(first, evidence, "\n".join(advice), alternatives=tuple(others))

    causes, symptoms = dict[str, Finding](), dict[str, Finding]()
    for cause, (shown, *others) in faults:
        evidence = f"{shown.seen} That is what you get if {cause.words}."
        causes.setdefault(cause.kinds[0], finding(cause.kinds, evidence))
        for other in others:
            kind = other.kinds[0]
            symptom = Finding(kind, other.seen, advice_for(kind, facts), cause.kinds[0])
            symptoms.setdefault(kind, symptom)
    for kind, evidence in mishaps.items():
        causes.setdefault(kind, finding([kind], evidence))
    return [*causes.values(), *(symptoms[kind] for kind in symptoms if kind not in causes)]
