"""How a probe's situations and its two moves appear in the spaces that a learner works with."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, flatten

from ...core.checks import action_in
from .probe import Probe

_DIM = 0.45  # It becomes 0 whether it is cast to a whole number or rounded.
_WIDEST = 2.0  # Most networks are made for observations of about this size.
_CANDIDATES = 128


class Spaces:
    """The spaces of an env, and an observation from them for each of a probe's looks."""

    def __init__(self, observations: gym.Space[Any], actions: gym.Space[Any], codes: Any) -> None:
        self.observations, self.actions, self._codes = observations, actions, codes
        self.is_continuous = isinstance(actions, Box)
        if isinstance(actions, Box):
            low, high = (np.ravel(one).astype(float) for one in (actions.low, actions.high))
            self.low, self.high = np.nan_to_num([low, high], posinf=1, neginf=-1)
        elif not isinstance(actions, Discrete | MultiDiscrete | MultiBinary):
            raise ValueError(f"a probe cannot take actions of the space {actions}")

    @classmethod
    def own(cls, probe: Probe, actions: str, observations: str) -> "Spaces":
        """One-hot or numbered observations, and two actions or a Box of them."""
        looks, (low, high) = probe.looks, np.array(probe.bounds, np.float32).T
        moves = Box(low, high) if actions == "continuous" else Discrete(2)
        if observations == "discrete":
            return cls(Discrete(len(looks)), moves, {look: at for at, look in enumerate(looks)})
        sizes = [_DIM if _is_dim(probe, look) else 1 for look in looks]
        codes = dict(zip(looks, np.diag(sizes).astype(np.float32), strict=True))
        return cls(Box(0, 1, (len(looks),)), moves, codes)

    @classmethod
    def like(cls, env: gym.Env[Any, Any], probe: Probe, seed: int) -> "Spaces":
        """Those of a real env. Each seed has other observations, in case some are too alike."""
        space = env.observation_space
        codes = dict(zip(probe.looks, _far_apart(space, len(probe.looks), seed), strict=True))
        for look, code in codes.items():
            if _is_dim(probe, look) and has_fractions(space):
                assert isinstance(space, Box)
                codes[look] = (code * _DIM / _WIDEST).clip(space.low, space.high)
        for name, situation in probe.situations.items():
            if situation.between:
                codes[name] = sum(map(codes.__getitem__, situation.between)) / 2
        return cls(space, env.action_space, codes)

    def observation(self, look: str) -> Any:
        code = self._codes[look]
        return code.copy() if isinstance(code, np.ndarray) else copy.deepcopy(code)

    def shares(self, action: Any) -> list[float]:
        """Each dimension of an action from 0 to 1, of which the last picks the move.

        A continuous action is clipped, as most envs do.
        """
        space = self.actions
        if isinstance(space, Discrete):
            number = action_in(int(space.n), action - space.start if space.start else action)
            return [_half_of(number, int(space.n))]
        if isinstance(space, MultiDiscrete):
            number, count = (np.ravel(one)[-1] for one in (action - space.start, space.nvec))
            return [_half_of(int(number), int(count))]
        numbers = np.ravel(action)
        if isinstance(space, MultiBinary):
            return [float(numbers[-1])]
        if len(numbers) != len(self.low) or np.isnan(numbers).any():
            raise ValueError(f"an action must be one of {space}, not {action!r}")
        shares: list[float] = ((numbers - self.low) / (self.high - self.low)).clip(0, 1).tolist()
        return shares

    def mask(self, only: int | None) -> Any:
        count = int(self.actions.n) if isinstance(self.actions, Discrete) else 2
        return np.array([only in (None, _half_of(one, count)) for one in range(count)], np.int8)


def has_fractions(space: gym.Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype.kind == "f"


def _is_dim(probe: Probe, look: str) -> bool:
    return look in probe.situations and probe.situations[look].is_dim


def _half_of(action: int, count: int) -> float:
    """Each half of the actions makes one move, and an action between the halves mixes them."""
    return 0.5 if 2 * action + 1 == count else float(2 * action >= count)


def _far_apart(space: gym.Space[Any], count: int, seed: int) -> list[Any]:
    """Observations of the space, each as far as can be from those before it."""
    space = copy.deepcopy(space)
    if has_fractions(space):
        assert isinstance(space, Box)
        centre = np.zeros_like(space.low).clip(space.low, space.high)
        low, high = (
            np.maximum(space.low, centre - _WIDEST),
            np.minimum(space.high, centre + _WIDEST),
        )
        space = Box(low, high, dtype=space.dtype.type)
    space.seed(seed)
    drawn = [space.sample() for _ in range(_CANDIDATES)]
    points = np.array([flatten(space, one) for one in drawn], np.float32)
    chosen, distances = list[int](), np.full(len(drawn), np.inf)
    for _ in range(count):
        chosen.append(furthest := int(distances.argmax()))
        if not distances[furthest]:
            raise ValueError(
                f"{space} has too few observations for a probe of {count} situations; "
                "pass {env} as the script's env id"
            )
        distances = np.minimum(distances, ((points - points[furthest]) ** 2).sum(axis=1))
    return [int(drawn[at]) if isinstance(space, Discrete) else drawn[at] for at in chosen]
