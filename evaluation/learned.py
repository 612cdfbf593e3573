"""Reads what a user's learner or planner returned: a policy, a Q-table, or a dict of tables."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.exact.mdp import row_max
from ..core.exact.model import NotExactError
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.declared import DeclaredPolicy, as_policy
from ..interop.policies.table_policy import actions_of
from ..interop.policies.tables import (
    ActionLabels,
    EntryError,
    as_observation,
    as_plain,
    by_state,
    is_row,
    is_table,
)
from ..interop.policies.wrapped_model import WrappedModel, model_in, needs_its_wrappers
from .key_check import UserTables
from .key_reading import as_array, policy_by_row, read_table
from .key_rows import KeyRows, Solved
from .key_slips import bellman_sweep
from .solve import best_play_by_row

_PARTS = "values", "action_values", "policy"
_EXPECTED = 'a policy, a Q-table, or a dict with any of "values", "action_values" and "policy"'
_IF_VALUES = 'If those are the values of states, return {"values": ...}'
_MOST_NAMED = 4
_TIE = 1e-12  # The relative rounding error of a one-step lookahead.
Key = tuple[KeyRows, Solved]


class Learned(NamedTuple):
    """A learner's result: a policy for `evaluate`, and any tables beside their answer key."""

    policy: Any
    tables: UserTables | None = None
    notes: tuple[str, ...] = ()


def read_learned(
    returned: Any,
    resolved: ResolvedEnv,
    from_play: bool,
    from_env: bool = True,
    key: Key | None = None,
) -> Learned:
    """Reads what a user's function returned.

    Args:
        from_play: Whether it was learned by playing. If so, only reachable states are graded.
        from_env: Whether the function had an env, so that its tables are by observation.
            Otherwise they use the game's own states and actions.
        key: The answer key for its tables. By default it is that of best play.
    """
    learned = _read(returned, resolved, from_play, from_env, key)
    if isinstance(returned, Mapping) and returned.keys() & {*_PARTS}:
        others = ", ".join(f"{name!r:.30}" for name in returned if name not in _PARTS)
        note = f'only "values", "action_values" and "policy" are graded, and not {others}'
        return learned._replace(notes=(note,) if others else ())
    return learned


def _read(
    returned: Any, resolved: ResolvedEnv, from_play: bool, from_env: bool, key: Key | None
) -> Learned:
    is_declared = isinstance(returned, DeclaredPolicy) and returned.returns == "values"
    if is_declared and is_table(returned.source) and returned.takes == "observations":
        returned = {"action_values": returned.source}
    if not is_table(returned := as_plain(returned)):
        return Learned(_as_policy(returned))
    if not (key := key or answer_key_for_tables(resolved)):
        return Learned(_policy_without_a_key(_parts_of(returned, resolved, None), resolved))
    rows, solved = key
    rows = rows.by_observation(only_reached=from_play) if from_env else rows
    parts = _parts_of(returned, resolved, rows)
    policy = None if is_table(parts.get("policy", ())) else parts.pop("policy")
    try:
        tables = {name: read_table(rows, name, part) for name, part in parts.items()}
    except ValueError as error:
        if parts.get("policy") is returned:
            raise _unexpected(returned, f"; {error}. {_IF_VALUES}") from None
        raise
    for name in tables.keys() - {"policy"}:
        if from_play and isinstance(parts[name], Mapping):
            tables[name][np.isnan(tables[name])] = 0  # The dict leaves out what was never tried.
    values, action_values, probs = map(tables.get, _PARTS)
    if policy is None:
        played = _greedy(rows, solved, values, action_values) if probs is None else probs
        policy = policy_by_row(rows, played, resolved)
    beside_key = UserTables(rows, solved, values, action_values, probs) if tables else None
    return Learned(_as_policy(policy), beside_key)


@lru_cache(maxsize=1)
def answer_key_for_tables(resolved: ResolvedEnv) -> Key | None:
    """Returns the key for best play, or None if there is none to compare a table with."""
    with suppress(NotExactError):
        if resolved.is_bare:
            rows, solved = best_play_by_row(resolved)
            return (rows, solved) if can_index_a_table(rows) else None
    return None


def can_index_a_table(rows: KeyRows) -> bool:
    """Whether a user's table can name these rows, which it cannot if they are histories."""
    return bool(rows.table) or not rows.model.hidden_history


def _as_policy(given: Any) -> Any:
    """Checks that it is a policy. A network keeps any wrappers that it was trained under."""
    if not (callable(given) or hasattr(given, "act") or hasattr(given, "predict")):
        raise _unexpected(given)
    return WrappedModel(model) if needs_its_wrappers(model := model_in(given)) else given


def _parts_of(returned: Any, resolved: ResolvedEnv, rows: KeyRows | None) -> dict[str, Any]:
    """Returns each table by name. An unnamed one is Q if it has an action axis, else a policy."""
    if not isinstance(returned, Mapping):
        has_actions = _array_has_action_axis(returned, resolved, rows)
    elif parts := {name: as_plain(returned[name]) for name in _PARTS if name in returned}:
        for name, part in parts.items():
            if part is None:
                raise ValueError(f'it returned None as its "{name}", where a table belongs')
        return parts
    else:
        has_actions = _dict_has_action_axis(returned, resolved, rows)
    return {"action_values" if has_actions else "policy": returned}


def _array_has_action_axis(returned: Any, resolved: ResolvedEnv, rows: KeyRows | None) -> bool:
    shape = as_array(returned).shape
    if rows is None:
        return len(shape) > max(1, int(np.prod(resolved.observation_space.shape or 1)))
    has_actions = rows.positions_of_rows(shape) is not None
    if not has_actions and rows.positions_in(shape) is None:
        sizes = f"{rows.live:,} states and {rows.game.actions} actions"
        raise _unexpected(returned, f"; the game has {sizes}")
    return has_actions


def _dict_has_action_axis(
    returned: Mapping[Any, Any], resolved: ResolvedEnv, rows: KeyRows | None
) -> bool:
    actions = rows.actions if rows else actions_of(resolved)

    def is_state(key: Any) -> bool:
        is_known = rows is not None and rows.find(key) is not None
        return is_known or as_observation(key, resolved.observation_space) is not None

    def is_action(entry: Any) -> bool:
        return entry in actions.labels or entry in actions.names

    def is_pair(key: Any) -> bool:
        return isinstance(key, tuple) and len(key) == 2 and is_state(key[0]) and is_action(key[1])

    if returned and all(isinstance(key, str) and not is_state(key) for key in returned):
        raise _unexpected(returned)
    if any(map(is_row, returned.values())):
        return True
    has_pairs = all(map(is_pair, returned))
    could_be_policy = all(is_state(key) and is_action(entry) for key, entry in returned.items())
    if returned and has_pairs and could_be_policy:
        raise ValueError(
            f"the key {next(iter(returned))} could be a state, or a state and an action; "
            'return the table as {"policy": ...} or as {"action_values": ...}'
        )
    return has_pairs or not any(map(is_state, returned))


def _unexpected(returned: Any, advice: str = "") -> TypeError:
    return TypeError(f"expected {_EXPECTED}, but it returned {_in_words(returned)}{advice}")


def _in_words(returned: Any) -> str:
    if isinstance(returned, np.ndarray):
        return f"an array of shape {returned.shape}"
    if isinstance(returned, Mapping):
        keys = ", ".join(f"{key!r:.30}" for key in islice(returned, _MOST_NAMED))
        return f"a dict with the keys {keys}{', ...' if len(returned) > _MOST_NAMED else ''}"
    if isinstance(returned, tuple) and 0 < len(returned) <= _MOST_NAMED:
        return f"a tuple of {' and '.join(map(_in_words, returned))}"
    if isinstance(returned, list | tuple):
        return f"a {type(returned).__name__} of {len(returned):,} items"
    return "None" if returned is None else f"an object of the type {type(returned).__name__}"


def _greedy(
    rows: KeyRows, key: Solved, values: Floats | None, action_values: Floats | None
) -> Floats:
    """Returns the greedy policy, with ties split evenly. With only V, it looks one step ahead."""
    graph, tie = rows.model.graph, 0.0
    if action_values is None:
        assert values is not None
        values = np.where(np.isnan(values), 0, values)
        action_values, tie = bellman_sweep(rows, graph, key.gamma, None, values)[1], _TIE
    action_values = np.nan_to_num(action_values, nan=np.nan)  # Only infinities are replaced.
    is_known = graph.allowed & ~np.isnan(action_values)
    best = row_max(np.where(is_known, action_values, -np.inf))[:, None]
    with np.errstate(invalid="ignore", over="ignore"):  # A row with no entry gets NaN.
        is_best = is_known & (action_values >= best - tie * abs(best))
        return np.asarray(is_best / is_best.sum(axis=1, keepdims=True))


def _policy_without_a_key(parts: Mapping[str, Any], resolved: ResolvedEnv) -> Any:
    """Makes a policy of tables by observation, for a game that has no answer key."""
    if "policy" in parts:
        if not is_table(policy := parts["policy"]):
            return _as_policy(policy)
        if isinstance(policy, Mapping):
            has_chances = any(map(is_row, policy.values()))
        else:
            has_chances = _array_has_action_axis(policy, resolved, None)
        has_chances &= bool(actions_of(resolved).labels)
        return as_policy(policy, returns="probabilities" if has_chances else "action")
    if "action_values" not in parts:
        raise ValueError(
            f"{resolved.game} has no table of states by which values could be turned into a "
            'policy; return "policy" or "action_values" too'
        )
    table = parts["action_values"]
    if isinstance(table, Mapping):
        table = _with_zeros_where_untried(by_state(table), actions_of(resolved))
    return as_policy(table, returns="values")


def _with_zeros_where_untried(
    table: Mapping[Any, Any], actions: ActionLabels
) -> Mapping[Any, Floats]:
    default = getattr(table, "default_factory", None) or dict
    filled: dict[Any, Floats] = defaultdict(partial(actions.read_row, default(), 0.0))
    for state, entry in table.items():
        try:
            filled[state] = actions.read_row(entry, 0.0)
        except EntryError as error:
            raise error.in_table("action_values", f"the observation {state!r}") from None
    return filled
