"""A table from `as_policy`, checked against an env and then asked one observation at a time."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.listed_game import ListedGame
from ...core.spaces import ARRAY_SPACES
from ..envs.resolved import ResolvedEnv
from .declared import DeclaredPolicy
from .tables import ActionLabels, EntryError, as_observation, entry_for, is_row, lookup_key


def actions_of(resolved: ResolvedEnv) -> ActionLabels:
    """Returns the actions that a policy chooses among, which are none unless they are discrete."""
    space = resolved.action_space
    if not isinstance(space, gym.spaces.Discrete):
        return ActionLabels(())
    has_names = space == resolved.game.action_space and space.start == 0
    names = resolved.game.action_names if has_names and resolved.action_map is None else ()
    return ActionLabels(range(space.start, space.start + space.n), names)


class TablePolicy:
    """Answers with an action, or with a number for each action, as `returns` says."""

    def __init__(self, declared: DeclaredPolicy, resolved: ResolvedEnv) -> None:
        self._table, self._returns = declared.source, declared.returns
        self._actions = actions_of(resolved)
        if declared.takes == "observations":
            self._table = _by_observation(self._table, resolved)

    def __call__(self, obs: Any) -> Any:
        entry, actions = entry_for(self._table, obs), self._actions
        if not actions.labels:  # The actions are not discrete, so the entry is the action.
            return entry
        try:
            if self._returns == "action":
                return self._action_in(entry)
            if isinstance(entry, np.ndarray) and entry.dtype.kind == "f":
                return entry  # It is checked with every other policy's answers.
            return actions.read_row(entry, 0.0 if self._returns == "probabilities" else np.nan)
        except EntryError as error:
            raise error.in_table("the table", f"the observation {lookup_key(obs)!r}") from None

    def _action_in(self, entry: Any) -> Any:
        if is_row(entry) and (isinstance(entry, Mapping) or len(entry) != 1):
            raise EntryError(
                f'{entry} is not one action; give as_policy returns="values" for a table of Q, '
                'or returns="probabilities"'
            )
        return self._actions.labels[self._actions.read_action(entry[0] if is_row(entry) else entry)]


def _by_observation(table: Any, resolved: ResolvedEnv) -> Any:
    """Returns the table with keys by which `entry_for` finds each of the env's observations."""
    space = resolved.observation_space
    if not isinstance(table, Mapping):
        if isinstance(space, gym.spaces.Discrete) and space.start > 0 and len(table) == space.n:
            return dict(enumerate(table, int(space.start)))
        return table
    if not isinstance(space, ARRAY_SPACES):
        return table
    rekeyed = copy(table) if isinstance(table, dict) else dict(table)
    for key, entry in table.items():
        obs = as_observation(key, space)
        if key is not None and (obs is None or _is_out_of_range(obs, resolved)):
            raise ValueError(
                f"the table has the key {key!r:.80}, which is no observation of {resolved.game} "
                f'({space}); for one that goes by a problem\'s states, use takes="states"'
            )
        rekeyed.setdefault(lookup_key(obs), entry)  # A float32 observation is not the float 0.1.
    return rekeyed


def _is_out_of_range(obs: Any, resolved: ResolvedEnv) -> bool:
    """Whether a key is no state of a listed game. One extra number may stand for the end."""
    is_listed = isinstance(resolved.game, ListedGame) and resolved.is_bare and not resolved.view
    return is_listed and not 0 <= obs <= resolved.game.observation_space.n  # type: ignore[attr-defined]
