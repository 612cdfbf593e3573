"""Writes the refusals for an env with endless states, which name the attribute that is to blame."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from .states import SavedState, StateKeeper

_STATES_SAMPLED = 100
_RAISE_THE_LIMIT = (
    "raise the limit with knowwhen.from_env(env, effort=10), or write it as a knowwhen.Problem"
)


def why_too_large(
    keeper: StateKeeper, states: Sequence[SavedState], states_explored: int, calls: int
) -> str:
    extent = f"the search stopped at its limit, after {calls:,} calls and {len(states):,} states"
    if not states_explored:
        return f"its draws can fall in too many ways, and {extent}; {_RAISE_THE_LIMIT}"
    names = _growing_names(keeper, states[: len(states) // 3], states[-len(states) // 10 :])
    if not names:
        return f"it has too many states, and {extent}; {_RAISE_THE_LIMIT}"
    return (
        f"it has too many states, as {_keep_growing(names)} or taking new values, and {extent}. "
        "Leave out a log, a running score or a step counter that only truncates, as in "
        f"{_call_that_ignores(names)}. Otherwise {_RAISE_THE_LIMIT}"
    )


def why_starts_differ(
    keeper: StateKeeper, first: Sequence[SavedState], later: Sequence[SavedState]
) -> str:
    why = "its episodes do not all start alike"
    if not (names := _growing_names(keeper, first, later)):
        return f"{why}, as reset depends on earlier episodes; let reset start afresh"
    return (
        f"{why}, as {_keep_growing(names)} or changing from each to the next; let reset start "
        f"afresh or, if play does not depend on that, use {_call_that_ignores(names)}"
    )


def _growing_names(
    keeper: StateKeeper, earlier: Sequence[SavedState], later: Sequence[SavedState]
) -> list[str]:
    """Returns up to three attributes whose values in the later states are mostly new."""
    before, after = _values_by_name(keeper, earlier), _values_by_name(keeper, later)
    new = {name: len(values - before[name]) for name, values in after.items()}
    names = [name for name in new if 2 * new[name] >= len(after[name])]
    innermost = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    return sorted(innermost, key=lambda name: -new[name])[:3]


def _values_by_name(keeper: StateKeeper, states: Sequence[SavedState]) -> dict[str, set[Hashable]]:
    values = defaultdict[str, set[Hashable]](set)
    for state in states[:: max(1, len(states) // _STATES_SAMPLED)]:
        for name, key in keeper.keys_by_name(state).items():
            values[name].add(key)
    return values


def _keep_growing(names: list[str]) -> str:
    subject = " and ".join(f"`{name}`" for name in names)
    return f"{subject} {'keeps' if len(names) == 1 else 'keep'} growing"


def _call_that_ignores(names: list[str]) -> str:
    return f"knowwhen.from_env(env, ignore={[name.rpartition('.')[2] for name in names]})"
