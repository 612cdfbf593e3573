"""Maps a probe's situations and its two moves into the spaces that a learner works with."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten

from ...core.checks import action_in
from ...interop.envs.hooks import copy_of
from .probe import Probe

_DIM = 0.45  # It becomes 0 whether it is cast to a whole number or rounded.
_WIDEST = 2.0  # Most networks are made for observations of about this size.
_CANDIDATES, _MOST_OBSERVATIONS = 128, 24  # No probe needs more than the second.


class Spaces:
    """The spaces of an env, with an observation for each of a probe's observation names.

    Attributes:
        observation_count: How many different observations are at hand for any probe.
    """

    observation_count = _MOST_OBSERVATIONS

    def __init__(
        self, observations: gym.Space[Any], actions: gym.Space[Any], by_name: dict[str, Any]
    ) -> None:
        self.observations, self.actions, self._by_name = observations, actions, by_name
        self.is_continuous = isinstance(actions, Box)
        if isinstance(actions, Box):
            bounds = [np.ravel(bound).astype(float) for bound in (actions.low, actions.high)]
            self.low, self.high = np.nan_to_num(bounds, posinf=1, neginf=-1)
        elif not isinstance(actions, Discrete | MultiDiscrete | MultiBinary):
            raise ValueError(f"a probe cannot take actions of the space {actions}")

    @classmethod
    def own(cls, probe: Probe, actions: str, observations: str) -> "Spaces":
        """Return the probe's own spaces: one-hot or numbered states, and two actions or a Box."""
        names, (low, high) = probe.observation_names, np.array(probe.bounds, np.float32).T
        action_space = Box(low, high) if actions == "continuous" else Discrete(2)
        if observations == "discrete":
            numbers = {name: number for number, name in enumerate(names)}
            return cls(Discrete(len(names)), action_space, numbers)
        sizes = [_DIM if _is_dim(probe, name) else 1 for name in names]
        one_hot = dict(zip(names, np.diag(sizes).astype(np.float32), strict=True))
        return cls(Box(0, 1, (len(names),)), action_space, one_hot)

    @classmethod
    def like(cls, env: gym.Env[Any, Any], probe: Probe, seed: int) -> "Spaces":
        """Return a real env's spaces. Each seed picks other observations, as some may be alike."""
        space, names = env.observation_space, probe.observation_names
        candidates = _spread_out(space, _candidates(env, seed))
        if len(candidates) < len(names):
            raise ValueError(
                f"{space} has too few observations for a probe of {len(names)} situations; "
                "pass {env} as the script's env id"
            )
        by_name = dict(zip(names, candidates, strict=False))
        for name, obs in by_name.items():
            if _is_dim(probe, name) and has_fractions(space):
                assert isinstance(space, Box)
                by_name[name] = (obs * _DIM / _WIDEST).clip(space.low, space.high)
        for name, situation in probe.situations.items():
            if situation.between:
                by_name[name] = sum(by_name[end] for end in situation.between) / 2
        spaces = cls(space, env.action_space, by_name)
        spaces.observation_count = len(candidates)
        return spaces

    def observation(self, name: str) -> Any:
        return copy_of(self._by_name[name])

    def shares(self, action: Any) -> list[float]:
        """Return each dimension of an action as a number from 0 to 1. The last picks the move.

        A continuous action is clipped, as most envs do.
        """
        space = self.actions
        if isinstance(space, Discrete):
            number = action_in(int(space.n), action - space.start if space.start else action)
            return [_half_of(number, int(space.n))]
        if isinstance(space, MultiDiscrete):
            number, count = np.ravel(action - space.start)[-1], np.ravel(space.nvec)[-1]
            return [_half_of(int(number), int(count))]
        numbers = np.ravel(action)
        if isinstance(space, MultiBinary):
            return [float(numbers[-1])]
        if len(numbers) != len(self.low) or np.isnan(numbers).any():
            raise ValueError(f"an action must be one of {space}, not {action!r}")
        shares: list[float] = ((numbers - self.low) / (self.high - self.low)).clip(0, 1).tolist()
        return shares

    def mask(self, allowed_move: int | None) -> Any:
        """Return the mask of the actions that make this move, or with None of all actions."""
        count = int(self.actions.n) if isinstance(self.actions, Discrete) else 2
        moves = [_half_of(action, count) for action in range(count)]
        return np.array([allowed_move in (None, move) for move in moves], np.int8)


def has_fractions(space: gym.Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype.kind == "f"


def _is_dim(probe: Probe, name: str) -> bool:
    return name in probe.situations and probe.situations[name].is_dim


def _half_of(action: int, count: int) -> float:
    """Return 0 for the lower half of the actions, 1 for the upper, and 0.5 for one between."""
    return 0.5 if 2 * action + 1 == count else float(2 * action >= count)


def _candidates(env: gym.Env[Any, Any], seed: int) -> list[Any]:
    """Return observations that a probe may use, with repeats."""
    space = copy.deepcopy(env.observation_space)
    if isinstance(space, Tuple) and env.spec:
        # A script's table may lack the tuples that never occur, such as a hand of 0 in Blackjack.
        starts = [env.reset(seed=seed + number)[0] for number in range(_CANDIDATES)]
        if len({*map(str, starts)}) >= _MOST_OBSERVATIONS:
            return starts
    if has_fractions(space):
        assert isinstance(space, Box)
        centre = np.zeros_like(space.low).clip(space.low, space.high)
        low = np.maximum(space.low, centre - _WIDEST)
        high = np.minimum(space.high, centre + _WIDEST)
        space = Box(low, high, dtype=space.dtype.type)
    space.seed(seed)
    return [space.sample() for _ in range(_CANDIDATES)]


def _spread_out(space: gym.Space[Any], drawn: list[Any]) -> list[Any]:
    """Return some of these observations that lie far apart, by farthest-point sampling."""
    points = np.array([flatten(space, obs) for obs in drawn], np.float32)
    chosen, distances = list[Any](), np.full(len(drawn), np.inf)
    while distances.any() and len(chosen) < _MOST_OBSERVATIONS:
        furthest = int(distances.argmax())
        chosen.append(int(drawn[furthest]) if isinstance(space, Discrete) else drawn[furthest])
        distances = np.minimum(distances, ((points - points[furthest]) ** 2).sum(axis=1))
    return chosen
