"""Reads what a user's learner or planner returned: a policy, a Q-table, or a dict of tables."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.exact.mdp import highest
from ..core.exact.model import NotExactError
from ..core.spaces import count_of
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.declared import DeclaredPolicy, as_plain, as_policy
from ..interop.policies.wrapped_model import WrappedModel, model_in, needs_its_wrappers
from ..reports.tables import Table
from .key_check import KeyCheck, compared, side_by_side
from .key_reading import policy_by_row, read_action_values, read_policy, read_values
from .key_rows import KeyRows, Solved
from .key_slips import backed_up
from .solve import best_play_by_row

_PARTS = "values", "action_values", "policy"
_EXPECTED = 'a policy, a Q-table, or a dict with any of "values", "action_values" and "policy"'
_MOST_NAMED = 4
_TIE = 1e-12  # Looking one step ahead leaves this much to rounding.


class Learned(NamedTuple):
    """What was returned, as a policy for `evaluate`. Its tables are held to the answer key."""

    policy: Any
    check: KeyCheck | None = None
    beside_the_key: Table | None = None
    notes: tuple[str, ...] = ()


def read_learned(
    returned: Any, resolved: ResolvedEnv, from_play: bool, from_env: bool = True
) -> Learned:
    """What was learned `from_play` is held to the key only where play can get to.

    Tables that do not come `from_env` go by the author's own states and actions.
    """
    learned = _read(returned, resolved, from_play, from_env)
    if isinstance(returned, Mapping) and returned.keys() & {*_PARTS}:
        others = ", ".join(f"{name!r:.30}" for name in returned if name not in _PARTS)
        note = f'only "values", "action_values" and "policy" are graded, and not {others}'
        return learned._replace(notes=(note,) if others else ())
    return learned


def _read(returned: Any, resolved: ResolvedEnv, from_play: bool, from_env: bool) -> Learned:
    is_declared = isinstance(returned, DeclaredPolicy) and returned.returns == "values"
    if is_declared and _is_table(returned.source):
        returned = {"action_values": returned.source}
    if not _is_table(returned := as_plain(returned)):
        return Learned(_as_policy(returned))
    if not (key := answer_key_for_tables(resolved)):
        return Learned(_policy_without_a_key(_parts_of(returned, resolved, None), resolved))
    rows, solved = key[0].as_a_player_knows_them(from_play) if from_env else key[0], key[1]
    parts = _parts_of(returned, resolved, rows)
    values = read_values(rows, parts["values"]) if "values" in parts else None
    action_values = (
        read_action_values(rows, parts["action_values"]) if "action_values" in parts else None
    )
    for name, table in zip(_PARTS, [values, action_values], strict=False):
        if from_play and table is not None and isinstance(parts[name], Mapping):
            table[np.isnan(table)] = 0  # A learner's dict leaves out what it never tried.
    probs, policy = None, parts.get("policy")
    if _is_table(policy):
        policy = policy_by_row(rows, probs := read_policy(rows, policy, resolved), resolved)
    elif policy is None:
        policy = policy_by_row(rows, _greedy(rows, solved, values, action_values), resolved)
    if values is None and action_values is None and probs is None:
        return Learned(_as_policy(policy))
    tables = rows, solved, values, action_values, probs
    return Learned(_as_policy(policy), compared(*tables, None), side_by_side(*tables))


@lru_cache(maxsize=1)
def answer_key_for_tables(resolved: ResolvedEnv) -> tuple[KeyRows, Solved] | None:
    """None where there is no key, or where its rows are not what a table can go by."""
    with suppress(NotExactError):
        if resolved.is_bare:
            rows, solved = best_play_by_row(resolved)
            return (rows, solved) if rows.table or not rows.model.hidden_history else None
    return None


def _is_table(thing: Any) -> bool:
    return isinstance(thing, np.ndarray | Mapping | list | tuple)


def _as_policy(given: Any) -> Any:
    if not (callable(given) or hasattr(given, "act") or hasattr(given, "predict")):
        raise _unexpected(given)
    return WrappedModel(model) if needs_its_wrappers(model := model_in(given)) else given


def _parts_of(returned: Any, resolved: ResolvedEnv, rows: KeyRows | None) -> dict[str, Any]:
    """Each table by its name. A bare one is known by its shape."""
    if not isinstance(returned, Mapping):
        return {_kind_of_array(returned, resolved, rows): returned}
    if parts := {one: as_plain(returned[one]) for one in _PARTS if returned.get(one) is not None}:
        return parts
    if any(isinstance(state, str) for state in returned) and not _has_state_among(returned, rows):
        raise _unexpected(returned)
    entries = [*returned.values()]
    if not entries or any(_is_table(one) or hasattr(one, "detach") for one in entries):
        needed = [one for state, one in returned.items() if rows and _is_needed(state, rows)]
        are_chances = needed and all(map(_are_chances, needed))
        return {"policy" if are_chances else "action_values": returned}
    if all(isinstance(one, str | int | np.integer | None) for one in entries) and (
        rows is None or _has_state_among(returned, rows)
    ):
        return {"policy": returned}
    if all(isinstance(pair, tuple) and len(pair) == 2 for pair in returned):
        return {"action_values": returned}
    raise _unexpected(returned, '; if those are the values of states, return {"values": ...}')


def _is_needed(state: Any, rows: KeyRows) -> bool:
    with suppress(KeyError):
        return not rows.is_optional[rows.number_of(state)]
    return False


def _has_state_among(table: Mapping[Any, Any], rows: KeyRows | None) -> bool:
    if rows is None:
        return False
    for state in table:
        with suppress(KeyError):
            return rows.number_of(state) >= 0
    return False


def _kind_of_array(returned: Any, resolved: ResolvedEnv, rows: KeyRows | None) -> str:
    actions = count_of(resolved.action_space)
    try:
        array = np.asarray(returned, np.float64)
    except (TypeError, ValueError):
        raise _unexpected(returned) from None
    if rows:
        by_action, by_state = (rows.from_array(array, entry) for entry in [(actions,), ()])
    else:
        has_rows = array.ndim > max(1, int(np.prod(resolved.observation_space.shape or 1)))
        by_action, by_state = (array, None) if has_rows else (None, array)
    if by_action is not None:
        needed = by_action[~rows.is_optional] if rows else by_action
        return "policy" if _are_chances(needed) else "action_values"
    if by_state is None or not array.size:
        game = f"; the game has {rows.live:,} states and {actions} actions" if rows else ""
        raise _unexpected(returned, game)
    if not np.isin(array, np.arange(-1, actions)).all():
        raise _unexpected(returned, '; if those are the values of states, return {"values": ...}')
    return "policy"


def _are_chances(rows: Any) -> bool:
    with suppress(TypeError, ValueError):  # What is no number is refused by name later.
        array = np.array([*rows.values()] if isinstance(rows, Mapping) else as_plain(rows), float)
        return bool((array >= 0).all() and np.allclose(array.sum(axis=-1), 1))
    return False


def _unexpected(returned: Any, advice: str = "") -> TypeError:
    return TypeError(f"expected {_EXPECTED}, but it returned {_in_words(returned)}{advice}")


def _in_words(thing: Any) -> str:
    if isinstance(thing, np.ndarray):
        return f"an array of shape {thing.shape}"
    if isinstance(thing, Mapping):
        keys = [f"{key!r:.30}" for key in thing][: _MOST_NAMED + 1]
        keys[_MOST_NAMED:] = ["..."] * len(keys[_MOST_NAMED:])
        return f"a dict with the keys {', '.join(keys)}"
    if isinstance(thing, tuple) and 0 < len(thing) <= _MOST_NAMED:
        return f"a tuple of {' and '.join(map(_in_words, thing))}"
    if isinstance(thing, list | tuple):
        return f"a {type(thing).__name__} of {len(thing):,} items"
    return "None" if thing is None else f"an object of the type {type(thing).__name__}"


def _greedy(
    rows: KeyRows, key: Solved, values: Floats | None, action_values: Floats | None
) -> Floats:
    """The allowed actions with the highest Q, evenly. With only V, it looks one step ahead."""
    graph, tie = rows.model.graph, 0.0
    if action_values is None:
        assert values is not None
        ahead = np.where(np.isnan(values), 0, values)[: rows.live]
        action_values, tie = backed_up(rows, graph, key.gamma, None, ahead)[1], _TIE
    action_values = np.nan_to_num(action_values[: rows.live], nan=np.nan)
    is_known = graph.allowed & ~np.isnan(action_values)
    best = highest(np.where(is_known, action_values, -np.inf))[:, None]
    with np.errstate(invalid="ignore", over="ignore"):  # A row with no entry gets NaN.
        is_best = is_known & (action_values >= best - tie * abs(best))
        return np.asarray(is_best / is_best.sum(axis=1, keepdims=True))


def _policy_without_a_key(parts: Mapping[str, Any], resolved: ResolvedEnv) -> Any:
    if "policy" in parts:
        policy = parts["policy"]
        return as_policy(policy) if _is_table(policy) else _as_policy(policy)
    if "action_values" not in parts:
        raise ValueError(
            f"{resolved.game} has no table of states by which values could be turned into a "
            'policy; return "policy" or "action_values" too'
        )
    table, actions = parts["action_values"], count_of(resolved.action_space)
    if isinstance(table, Mapping):
        default = getattr(table, "default_factory", None) or float
        by_state: dict[Any, Any] = defaultdict(lambda: _untried_row(default(), actions))
        for state, entry in table.items():
            if isinstance(entry, Mapping):
                by_state[state][[*entry]] = [*entry.values()]
            elif np.ndim(entry):
                by_state[state] = entry
            else:
                by_state[state[0]][state[1]] = entry
        table = by_state
    return as_policy(table, returns="values")


def _untried_row(default: Any, actions: int) -> Floats:
    return np.zeros(actions) + (0 if isinstance(default, Mapping) else default)
