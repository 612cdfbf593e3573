"""Holds a student's tables to the answer key, and names the usual slips."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.engine.jit import kernel
from ..core.exact.mdp import highest
from ..core.exact.model import END, Graph, NotExactError
from ..core.exact.sweeps import back_up
from ..core.exact.values import action_values_under
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.declared import as_plain
from ..interop.policies.policy_table import Trust
from ..reports.tables import Table
from .exact_play import policy_table
from .key_rows import KeyRows

USUAL_TOLERANCE = 1e-4  # So values that are rounded to four decimals pass.
_MOST_SHOWN = 10
_MOST_SWEEPS, _MOST_BRANCHES_SWEPT = 2000, 200_000_000
_FITS = 0.02  # A slip must explain all but this share of what is wrong.


class Solved(NamedTuple):
    """The key's numbers, for the rows that are states of its model."""

    values: Floats
    action_values: Floats  # A masked action has -inf.
    doubt: Floats  # Action values that are this close count as equal.
    gamma: float
    horizon: int | None
    action_probs: Floats | None  # Of the policy whose values they are, or None for best play.

    def losses(self) -> Floats:
        """[state, action]: how far each action falls short of the best, or 0 if it ties."""
        best = highest(self.action_values)[:, None]
        with np.errstate(invalid="ignore"):
            return np.where(
                self.action_values >= best - self.doubt[:, None], 0, best - self.action_values
            )


class WrongEntry(NamedTuple):
    """A state's worst entry in a student's tables, in words."""

    state: str
    entry: str
    given: str
    right: str


@dataclass(frozen=True, repr=False)
class KeyCheck:
    """What `AnswerKey.check` found. It counts as true if it passed.

    Attributes:
        passed: Whether every entry is within the tolerance.
        largest_error: Of any value or action value, or else the most that an action loses.
        wrong: The states that have a wrong or a missing entry, the worst first.
        slip: The usual slip that gives such a table, in words, if one does.
        details: For the first ten of those states, the worst entry beside the right one.
    """

    passed: bool
    largest_error: float
    wrong: list[Hashable]
    slip: str | None = None
    details: list[WrongEntry] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.passed

    def table(self) -> Table:
        verdict = "Passed" if self.passed else f"Wrong in {len(self.wrong):,} of the states"
        title = f"{verdict}. The largest error is {self.largest_error:.3g}."
        notes = [self.slip] if self.slip else []
        return Table(title, ["state", "entry", "given", "right"], self.details, 2, notes)

    def __repr__(self) -> str:
        return self.table().text() if self.details else self.table().title

    def _repr_html_(self) -> str:
        return self.table().html()


def read_values(rows: KeyRows, given: Any) -> Floats:
    """[row], with NaN where the table has no entry."""
    if isinstance(given, Mapping):
        return rows.from_dict(given, _number, np.full(len(rows.keys), np.nan))
    array = _array("values", given)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    return _fitting(rows, "values", array, rows.from_array(array, ()))


def read_action_values(rows: KeyRows, given: Any) -> Floats:
    """[row, action], likewise."""
    game = rows.game
    if not isinstance(given, Mapping):
        array = _array("action_values", given)
        return _fitting(rows, "action_values", array, rows.from_array(array, (game.actions,)))
    unseen = np.full((len(rows.keys), game.actions), np.nan)
    if given and all(np.ndim(one) == 0 and not isinstance(one, Mapping) for one in given.values()):
        if default := getattr(given, "default_factory", None):
            unseen[:] = default()
        for pair, value in given.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise ValueError(
                    f"action_values has one number for {pair!r}, and not one per action"
                )
            with suppress(KeyError):  # Such as a state that play cannot reach.
                unseen[rows.number_of(pair[0]), _action(rows, pair[1])] = _number(value)
        return unseen
    return rows.from_dict(given, lambda entry: _per_action(rows, entry, np.nan), unseen)


def read_policy(rows: KeyRows, given: Any, resolved: ResolvedEnv) -> Floats:
    """[row, action]: the chance of each, likewise. It takes any policy without memory too."""
    count, actions = len(rows.keys), rows.game.actions
    probs = np.full((count, actions), np.nan)
    given = as_plain(given)
    if isinstance(given, Mapping):
        probs = rows.from_dict(given, lambda entry: _chances(rows, entry), probs)
    elif isinstance(given, np.ndarray | list | tuple):
        names = np.asarray(given).dtype.kind in "OU"
        array = _array(
            "policy", np.vectorize(lambda one: _action(rows, one))(given) if names else given
        )
        if (by_action := rows.from_array(array, (actions,))) is not None:
            probs = by_action
        else:
            chosen = _fitting(rows, "policy", array, rows.from_array(array, ()))
            known = np.isin(chosen, np.arange(actions))
            probs[known] = chosen[known, None] == np.arange(actions)
    else:
        table = policy_table(*agent_and_env(given, resolved), trust=Trust.VOUCHED)
        observations = rows.observations()
        probs[: rows.live] = table(observations)
        probs[: rows.live][table.gaps(observations)] = np.nan
    sums = probs.sum(axis=1)
    is_unset = sums == 0  # As in the rows of endings, in many a student's table.
    for row in np.flatnonzero(((abs(sums - 1) > 1e-5) & ~is_unset) | (probs < 0).any(axis=1))[:1]:
        raise ValueError(
            f"the policy's chances at {rows.words(row)} are {probs[row]}, which are no "
            "probabilities; a table of Q goes in as action_values"
        )
    return np.where(is_unset[:, None], np.nan, probs / np.where(is_unset, 1, sums)[:, None])


def _array(name: str, given: Any) -> Floats:
    try:
        return np.asarray(as_plain(given), np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            f"{name} must be an array of numbers or a dict, not {given!r:.80}"
        ) from None


def _fitting(rows: KeyRows, name: str, array: Floats, picked: Floats | None) -> Floats:
    if picked is None:
        raise ValueError(
            f"{name} has the shape {array.shape}, but {rows.game} has {rows.live:,} states and "
            f"{rows.game.actions} actions; give an array that goes by state first, or a dict"
        )
    return picked


def _number(entry: Any) -> float:
    try:
        return float(as_plain(entry))
    except (TypeError, ValueError):
        raise ValueError(f"the table holds {entry!r:.80} where a number belongs") from None


def _action(rows: KeyRows, given: Any) -> int:
    """By its number or its name. It is -1 for none, as at an ending."""
    names = rows.game.action_names
    if given is None or isinstance(given, str):
        if given is None or given in names:
            return -1 if given is None else names.index(given)
    elif np.ndim(given) == 0 and given in range(-1, len(names)):
        return int(given)
    raise ValueError(f"{given!r} is no action of {rows.game}, which has {', '.join(names[:9])}")


def _per_action(rows: KeyRows, entry: Any, absent: float) -> Floats:
    if not isinstance(entry, Mapping):
        if (row := _array("each row", entry)).shape not in ((), (rows.game.actions,)):
            raise ValueError(
                f"a row must have {rows.game.actions} numbers, and one is {entry!r:.80}"
            )
        return np.broadcast_to(row, rows.game.actions)
    default = getattr(entry, "default_factory", None)
    row = np.full(rows.game.actions, _number(default()) if default else absent)
    for action, value in entry.items():
        row[_action(rows, action)] = _number(value)
    return row


def _chances(rows: KeyRows, entry: Any) -> Floats:
    """From an action, a tuple or set of those that tie, or the chance of each."""
    actions = np.arange(rows.game.actions)
    if isinstance(entry, tuple | set | frozenset) and not any(isinstance(a, float) for a in entry):
        chosen = np.isin(actions, [_action(rows, one) for one in entry])
        return np.asarray(chosen / max(1, chosen.sum()))
    if isinstance(entry, Mapping) or np.ndim(entry):
        return _per_action(rows, entry, 0.0)
    return np.asarray(actions == _action(rows, entry), np.float64)


def compared(
    rows: KeyRows,
    key: Solved,
    values: Floats | None,
    action_values: Floats | None,
    action_probs: Floats | None,
    tolerance: float | None,
) -> KeyCheck:
    """The student's tables are as the functions above read them."""
    live, allowed, names = rows.live, rows.model.graph.allowed, rows.game.action_names
    slack = USUAL_TOLERANCE if tolerance is None else tolerance
    errors: dict[str, Floats] = {}  # By table, for each live row.
    if values is not None:
        errors["value"] = _errors(values := values[:live], key.values)
    if action_values is not None:
        by_action = np.where(allowed, _errors(action_values[:live], key.action_values), 0)
        errors["action value"], action_values = by_action.max(axis=1), action_values[:live]
    slip = None
    if action_probs is not None:
        errors["action"], slip = _policy_losses(rows, key, action_probs := action_probs[:live])
    for own in errors.values():
        if np.isnan(own).any():
            own[np.isnan(own) & rows.is_optional[:live]] = 0
    table = np.nan_to_num(np.array([*errors.values()]), nan=np.inf, posinf=np.inf)
    limits = np.array([[tolerance or 0 if kind == "action" else slack] for kind in errors])
    excess = np.where(table > limits, table, 0)
    wrong = np.argsort(-excess.max(axis=0), kind="stable")[: np.count_nonzero(excess.any(axis=0))]

    def detail(row: int) -> WrongEntry:
        kind = [*errors][excess[:, row].argmax()]
        entry: tuple[str, ...]
        if kind == "value":
            assert values is not None
            entry = "V", _shown(values[row]), _shown(key.values[row])
        elif kind == "action value":
            assert action_values is not None
            action = by_action[row].argmax()
            given, right = action_values[row, action], key.action_values[row, action]
            entry = f"Q({names[action]})", _shown(given), _shown(right)
        else:
            assert action_probs is not None
            played, best = action_probs[row] > 0, key.losses()[row] == 0
            entry = (
                "action",
                *(", ".join(np.array(names)[one]) or "missing" for one in (played, best)),
            )
        return WrongEntry(rows.words(row), *entry)

    of_values = [at for at, kind in enumerate(errors) if kind != "action"]
    if excess[of_values].any():
        slip = _slip(rows, key, values, action_values, slack)
    return KeyCheck(
        not len(wrong),
        float(table[of_values or slice(None)].max()),
        [rows.keys[row] for row in wrong],
        slip,
        [detail(row) for row in wrong[:_MOST_SHOWN]],
    )


def _errors(given: Floats, right: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.where(given == right, 0, abs(given - right))


def _shown(number: float) -> str:
    return "missing" if np.isnan(number) else f"{number:.6f}"


def _policy_losses(rows: KeyRows, key: Solved, probs: Floats) -> tuple[Floats, str | None]:
    """What each state's action loses, or NaN where there is none, and perhaps a slip."""
    with np.errstate(invalid="ignore"):
        losses = np.where(probs == 0, 0, probs * key.losses()).sum(axis=1)
    if key.gamma < 1 or key.horizon or key.action_probs is not None or np.nansum(losses):
        return losses, None
    # Without a discount, actions that each tie for the best can together go round for ever.
    played = np.where(np.isnan(probs), 1 / probs.shape[1], probs)
    with suppress(NotExactError), np.errstate(invalid="ignore"):
        own = action_values_under(rows.model, played, 1.0)
        lost = _errors(np.where(played > 0, played * own, 0).sum(axis=1), key.values)
        if (is_lost := lost > 1e-6 * (1 + abs(key.values))).any():
            slip = "Each action ties for the best, but together they go round without ever ending."
            return losses + np.where(is_lost, lost, 0), slip
    return losses, None


def _slip(
    rows: KeyRows, key: Solved, values: Floats | None, action_values: Floats | None, slack: float
) -> str | None:
    graph, probs = rows.model.graph, key.action_probs
    if values is None or (action_values is not None and _errors(values, key.values).max() <= slack):
        assert action_values is not None
        values = _state_values(graph, probs, np.nan_to_num(action_values))
    values = np.where(np.isnan(values) & rows.is_optional[: rows.live], 0, values)
    if not (np.isfinite(values).all() and np.isfinite(key.values).all()):
        return None
    error = abs(values - key.values).max()
    if error <= slack or not values.any():
        return None

    for in_place in False, True:
        gaps = [abs(values - swept).max() for swept in _sweeps(rows, key, in_place, error / 2)]
        if gaps and min(gaps) <= min(slack, _FITS * error):
            sweeps = f"{np.argmin(gaps) + 1:,} sweeps{' in place' * in_place} from zero"
            if key.horizon:
                return f"These are the values after {sweeps}, where {key.horizon:,} were asked for."
            return f"Too few sweeps: these are the values after {sweeps}, which have not settled."
    if key.horizon:
        return None

    def residual(graph: Graph, gamma: float) -> float:
        return float(abs(_backed_up(rows, graph, gamma, probs, values)[0] - values).max())

    enough = _FITS * residual(graph, key.gamma)
    if (endless := _without_endings(rows)) and residual(endless, key.gamma) <= enough:
        return (
            "Value is carried past the end: a step that terminates should earn its reward alone, "
            "with nothing from the next state."
        )
    gamma = _fitting_discount(rows, probs, values, key.gamma)
    if abs(gamma - key.gamma) > 1e-6 and 0 <= gamma <= 1 and residual(graph, gamma) <= enough:
        return f"Another discount: these are the values for gamma {gamma:g}, not {key.gamma:g}."
    return None


def _state_values(graph: Graph, probs: Floats | None, action_values: Floats) -> Floats:
    if probs is None:
        return highest(np.where(graph.allowed, action_values, -np.inf))
    return np.asarray((probs * action_values).sum(axis=1))


def _backed_up(
    rows: KeyRows,
    graph: Graph,
    gamma: float,
    probs: Floats | None,
    values: Floats,
    in_place: bool = False,
) -> tuple[Floats, Floats]:
    """The values and the action values after one sweep. One in place starts at the first row."""
    ahead = np.bincount(rows.model.node_of, graph.arrival * values, len(graph.start))
    order, action_values = np.arange(len(ahead))[::-1].copy(), np.empty(graph.allowed.shape)
    worth = ahead if in_place else np.empty_like(ahead)
    kernel(back_up)(graph, order, gamma, probs, ahead, worth, action_values)
    return _state_values(graph, probs, action_values), action_values


def _sweeps(rows: KeyRows, key: Solved, in_place: bool, near: float) -> Iterator[Floats]:
    """The values after each sweep from zero, until they are that near to the key's."""
    graph, values = rows.model.graph, np.zeros(rows.live)
    for _ in range(min(_MOST_SWEEPS, _MOST_BRANCHES_SWEPT // len(graph.chance))):
        yield (values := _backed_up(rows, graph, key.gamma, key.action_probs, values, in_place)[0])
        if not key.horizon and abs(values - key.values).max() < near:
            return


def _without_endings(rows: KeyRows) -> Graph | None:
    """The graph as it would be if play went on from the state that an ending shows."""
    if not (table := rows.table):
        return None
    state_of = np.full(len(table.observations), END, np.int32)
    state_of[table.observation_of] = np.arange(rows.live)
    leads_to = table.graph.leads_to
    return table.graph._replace(leads_to=np.where(leads_to == END, state_of[table.shown], leads_to))


def _fitting_discount(rows: KeyRows, probs: Floats | None, values: Floats, gamma: float) -> float:
    """The one under which the values best satisfy Bellman's equation, by least squares."""
    graph, states = rows.model.graph, np.arange(rows.live)
    rewards = _backed_up(rows, graph, 0.0, probs, values)[1]
    later = _backed_up(rows, graph, 1.0, probs, values)[1] - rewards
    for _ in range(20):  # The best actions depend on the discount, so the two are fitted in turn.
        weights = probs
        if weights is None:
            weights = np.zeros(rewards.shape)
            weights[states, np.where(graph.allowed, rewards + gamma * later, -np.inf).argmax(1)] = 1
        now, ahead = ((weights * one).sum(axis=1) for one in (rewards, later))
        gamma = float(ahead @ (values - now) / max(ahead @ ahead, 1e-300))
    return round(gamma, 4)
