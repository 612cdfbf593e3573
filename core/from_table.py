"""`from_table`: a textbook's table of transitions as a game."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from .arrays import Floats
from .exact.model import END, NotExactError
from .exact.table import MOST_STATES
from .listed_game import SUM_TOLERANCE, ListedGame, Listing, listing_of_moves
from .outline import Identity
from .problem import Problem

# States are renumbered if the highest is above the first, and above the second times their count.
_ROOM_FOR_STATES, _ROOM_PER_STATE = 10_000, 10


class Table(Problem):
    """A game that was given as a table. `from_table` makes one."""

    _listed_game: ListedGame

    @property
    def actions(self) -> tuple[str, ...]:
        return self._listed_game.action_names

    def start(self) -> Iterable[tuple[float, int]]:
        chances = self._listed_game.listing.start
        return [(chances.item(state), state) for state in np.flatnonzero(chances).tolist()]

    def step(self, state: int, action: int, /) -> Iterable[tuple[float, int, float, bool]]:
        table, move = self._listed_game.listing.table, state * self._listed_game.actions + action
        graph = table.graph
        branches = slice(*graph.first_branch[move : move + 2])
        columns = graph.chance, table.shown, graph.reward
        ends = (graph.leads_to[branches] == END).tolist()
        return list(zip(*(column[branches].tolist() for column in columns), ends, strict=True))


def from_table(
    P: Any,
    rewards: Any = None,
    start: Any = None,
    *,
    states: Sequence[Hashable] | None = None,
    actions: Sequence[str] | None = None,
) -> Problem:
    """Make a game of a table of transitions.

    Args:
        P: As in Gymnasium's toy-text envs, where `P[state][action]` lists `(probability, next
            state, reward, terminated)`. Its dicts may be keyed by names. An action that a state
            lacks is masked there, and a state with no actions ends the game. Actions such as -1 or
            `(0, 1)` go by those keys in `solve`, and by their place in the problem's
            `actions` in the env. Or else an array `P[action, state, next state]`, or a list of
            sparse matrices, as in pymdptoolbox.
        rewards: For arrays: by `[state]`, `[state, action]` or `[action, state, next state]`.
        start: A state, or the chance of each as an array or a dict. By default all are alike.
        states: A name for each state.
        actions: A name for each action.

    Returns:
        A problem, which goes wherever an env does. A state that is a whole number from 0 up is its
        own observation, unless the highest is over 10,000 and over ten times their count. Other
        states are numbered from 0.

    Example:
        >>> wait, cut = [[0.1, 0.9], [0.1, 0.9]], [[1, 0], [1, 0]]
        >>> forest = from_table([wait, cut], [[0, 0], [4, 2]], states=["young", "old"])
        >>> round(solve(forest, gamma=0.9).values["old"], 2)
        36.4
    """
    problem = Table()
    if _is_toy_text(P):
        if rewards is not None:
            raise ValueError("this P lists its own rewards, so leave out `rewards`")
        problem._listed_game = _game_of_toy_text(P, start, states, actions)
        return problem
    from .matrices import MatrixListing, read_matrices  # SciPy is slow to import.

    if rewards is None:
        raise ValueError("an array P holds no rewards, so give `rewards` too")
    matrices = read_matrices(P)
    count = matrices[0].shape[0]
    states, actions = (
        _checked_names("states", states, count),
        _checked_names("actions", actions, len(matrices)),
    )
    listing = MatrixListing(matrices, rewards, _start_chances(start, states, range(count)))
    problem._listed_game = _game(listing, states, actions)
    return problem


def _game(listing: Listing, states: Sequence[Any] | None, actions: Any) -> ListedGame:
    identity = Identity("Table", {}, {}, ("Table",))
    return ListedGame(identity, listing, actions and [*map(str, actions)], states)


def _is_toy_text(table: Any) -> bool:
    """Returns whether `P` is in toy-text form, whose lists nest four deep and not three."""
    if isinstance(table, Mapping):
        return True
    for row in table if isinstance(table, list | tuple) else ():
        if isinstance(row, Mapping) and not hasattr(row, "toarray"):  # SciPy's DOK is a dict too.
            return True
        for move in row if isinstance(row, list | tuple) else ():
            if isinstance(move, list | tuple) and move and np.ndim(move[0]):
                return True
    return False


def _checked_names(kind: str, given: Any, count: int) -> list[Any] | None:
    """Checks that there is one distinct name for each state or action, if any are given."""
    if given is None:
        return None
    names = list(given)
    if isinstance(given, str) or len(set(names)) != len(names) or len(names) != count:
        raise ValueError(f"{kind} must be {count:,} different names, one for each of P's {kind}")
    return names


def _as_dict(entries: Any) -> Mapping[Any, Any]:
    if not isinstance(entries, Mapping | list | tuple):
        raise ValueError(f"P must hold a dict or a list of actions for each state, not {entries!r}")
    return entries if isinstance(entries, Mapping) else dict(enumerate(entries))


def _numbering(kind: str, keys: list[Any], names: Any) -> tuple[Sequence[Any], list[Any] | None]:
    """Returns P's state or action keys in the order of their numbers, and the names to show.

    Whole numbers that are not too sparse keep their values, and then the keys are a `range`.
    """
    if all(isinstance(key, Integral) for key in keys):
        keys = sorted(keys)
        # Stakes of 1 to 50 keep their numbers, and the action 0 is masked everywhere.
        room = 2 * len(keys)
        if kind == "states":
            room = min(max(_ROOM_FOR_STATES + 1, _ROOM_PER_STATE * len(keys)), MOST_STATES)
        room = room if names is None else len(keys)
        if keys[0] >= 0 and keys[-1] < room:
            return range(keys[-1] + 1), _checked_names(kind, names, len(keys))
    if names is not None and set(names) != set(keys):
        raise ValueError(f"P has names for its {kind} already, so `{kind}` can only reorder those")
    ordered = _checked_names(kind, keys if names is None else names, len(keys))
    return ordered or [], ordered


def _game_of_toy_text(table: Any, start: Any, state_names: Any, action_names: Any) -> ListedGame:
    """Builds the game of a toy-text `P`, whose states and actions may have any keys."""
    rows = {state: _as_dict(row) for state, row in _as_dict(table).items()}
    action_keys = list(dict.fromkeys(action for row in rows.values() for action in row))
    if not action_keys or len(rows) > MOST_STATES:
        raise ValueError(f"P must have an action, and at most {MOST_STATES:,} states")
    actions, action_names = _numbering("actions", action_keys, action_names)
    try:
        outcomes = [outcome for row in rows.values() for move in row.values() for outcome in move]
        # A state that only ends the game needs no row.
        rowless = {target: None for _, target, _, _ in outcomes if target not in rows}
        for _, target, _, ends in outcomes if rowless else ():
            if target in rowless and not ends:
                raise LookupError(target)
    except LookupError as missing:
        raise ValueError(f"P leads to the state {missing}, for which it has no row") from None
    except (TypeError, ValueError):
        raise ValueError("P must list (probability, next state, reward, terminated)") from None
    states, state_names = _numbering("states", [*rows, *rowless], state_names)

    moves = [rows.get(state, {}).get(action, ()) for state in states for action in actions]
    if not isinstance(states, range):
        number = {state: index for index, state in enumerate(states)}
        moves = [[(p, number[target], *rest) for p, target, *rest in move] for move in moves]
    allowed = np.array([len(move) > 0 for move in moves]).reshape(len(states), len(actions))
    allowed |= ~allowed.any(axis=1, keepdims=True)
    numbers = sorted([*rows, *rowless]) if isinstance(states, range) else range(len(states))
    try:
        listing = listing_of_moves(_start_chances(start, state_names, numbers), moves, allowed)
    except NotExactError as refusal:
        raise ValueError(f"the table {refusal}") from None
    for state, action in np.argwhere(listing.unsound & ~listing.is_blank)[:1]:
        where = f"P[{states[state]!r}][{actions[action]!r}]"
        raise ValueError(f"the chances in {where} are not all from 0 to 1 with a sum of 1")
    game = _game(listing, state_names, action_names)
    if len(numbers) < len(states):
        game.own_numbers = numbers
    if not (isinstance(actions, range) or all(isinstance(action, str) for action in actions)):
        game.action_keys = actions
    return game


def _start_chances(start: Any, names: list[Any] | None, numbers: Sequence[int]) -> Floats:
    """Returns the chance of starting at each state number. `numbers` are those that P has."""

    def number_of(state: Any) -> int:
        if names and state in names:
            return names.index(state)
        has_own_numbers = names and all(isinstance(name, Integral) for name in names)
        if isinstance(state, Integral) and int(state) in known and not has_own_numbers:
            return int(state)
        raise ValueError(f"start names the state {state!r}, which P does not have")

    known = numbers if isinstance(numbers, range) else set(numbers)
    chances, states = np.zeros(numbers[-1] + 1), np.fromiter(numbers, np.int64, len(numbers))
    if start is None:
        chances[states] = 1 / len(states)
    elif isinstance(start, Mapping):
        chances[[*map(number_of, start)]] = [*start.values()]
    elif np.ndim(start) == 0 or (names and isinstance(start, tuple) and start in names):
        chances[number_of(start)] = 1
    elif np.shape(start) == states.shape:
        chances[states] = start
    elif np.shape(start) == chances.shape:
        chances[states] = np.asarray(start)[states]
    if not (abs(chances.sum() - 1) <= SUM_TOLERANCE and chances.min() >= 0):
        raise ValueError(f"start must be a state, or {len(states):,} chances with a sum of 1")
    return np.asarray(chances / chances.sum())
