"""Says why an env's states did not come to an end, and names the attribute that is to blame."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from .states import State, StateKeeper

_SAMPLE = 100
_LARGER = (
    "raise the limit with knowwhen.from_env(env, effort=10), or write it as a knowwhen.Problem"
)


def _values_by_name(keeper: StateKeeper, states: Sequence[State]) -> dict[str, set[Hashable]]:
    values = defaultdict[str, set[Hashable]](set)
    for state in states[:: max(1, len(states) // _SAMPLE)]:
        for name, value in keeper.contents_by_name(state).items():
            values[name].add(value)
    return values


def _with_new_values(
    keeper: StateKeeper, earlier: Sequence[State], later: Sequence[State]
) -> list[str]:
    """The names whose values in the later states are mostly new, those with the most first."""
    before, after = _values_by_name(keeper, earlier), _values_by_name(keeper, later)
    new = {name: len(values - before[name]) for name, values in after.items()}
    names = [name for name in new if 2 * new[name] >= len(after[name])]
    innermost = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    return sorted(innermost, key=lambda name: -new[name])[:3]


def _in_words(names: list[str], verb: str) -> tuple[str, str]:
    """The names with a verb that agrees, and the call that leaves them out."""
    subject = " and ".join(f"`{name}`" for name in names)
    own_names = [name.rpartition(".")[2] for name in names]
    return (
        f"{subject} {verb}{'s' * (len(names) == 1)}",
        f"knowwhen.from_env(env, ignore={own_names})",
    )


def too_large(keeper: StateKeeper, states: Sequence[State], listed: int, calls: int) -> str:
    extent = f"the search stopped at its limit, after {calls:,} calls and {len(states):,} states"
    if not listed:
        return f"its draws can fall in too many ways, and {extent}; {_LARGER}"
    names = _with_new_values(keeper, states[: len(states) // 3], states[-len(states) // 10 :])
    if not names:
        return f"it has too many states, and {extent}; {_LARGER}"
    growing, call = _in_words(names, "keep")
    return (
        f"it has too many states, as {growing} growing or taking new values, and {extent}. Leave "
        f"out a log, a running score or a step counter that only truncates, as in {call}. "
        f"Otherwise {_LARGER}"
    )


def changing_between_episodes(
    keeper: StateKeeper, first: Sequence[State], later: Sequence[State]
) -> str:
    why = "its episodes do not all start alike"
    if not (names := _with_new_values(keeper, first, later)):
        return f"{why}, as reset depends on earlier episodes; let reset start afresh"
    keeping, call = _in_words(names, "keep")
    return (
        f"{why}, as {keeping} growing or changing from each to the next; let reset start afresh "
        f"or, if play does not depend on that, use {call}"
    )
