"""Records checksums of a learner's actions and weights, by which twin runs are compared."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .optimizers import weights_of
from .probe_env import StopRun

_STEPS_PER_CHECKSUM = 16


def checksum_of(arrays: Iterable[Any]) -> int:
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).tobytes(), checksum)
    return checksum


class Fingerprints:
    """The checksums of one run. Weights can be read only where a torch optimizer changes them.

    It stops the run at `most_updates`, or as soon as a checksum is not the expected one.

    Attributes:
        actions: A checksum for each few steps.
        weights: A checksum for each update. All optimizer steps between two turns are one update.
        update_turns: The turn of the env after which each update came.
        turn: The turn that an env took most recently.
        optimizers_stepped: The list from `optimizers_that_step`.
        updates_mid_episode: Whether an update has come while an episode was going on.
    """

    def __init__(
        self, most_updates: int, expected_actions: Sequence[int], expected_weights: Sequence[int]
    ) -> None:
        self.actions, self.weights, self.update_turns = list[int](), list[int](), list[int]()
        self.turn, self.updates_mid_episode = 0, False
        self._most_updates, self._expected = most_updates, (expected_actions, expected_weights)
        self._recent_actions: list[list[float]] = []
        self.optimizers_stepped: list[Any] = []
        self._has_ended = True

    def begin_turn(self, turn: int) -> None:
        self.note_update()
        if len(self.weights) >= self._most_updates or self._has_diverged():
            raise StopRun
        self.turn = turn

    def add_step(self, action: list[float], ends_episode: bool) -> None:
        self._has_ended = ends_episode
        self._recent_actions.append(action)
        if len(self._recent_actions) == _STEPS_PER_CHECKSUM:
            self.actions.append(checksum_of([self._recent_actions]))
            self._recent_actions.clear()

    def note_update(self) -> None:
        """Record the weights, if an optimizer has stepped since the last call."""
        if not self.optimizers_stepped:
            return
        self.weights.append(checksum_of(weights_of(self.optimizers_stepped)))
        self.update_turns.append(self.turn)
        self.updates_mid_episode |= not self._has_ended
        self.optimizers_stepped.clear()

    def _has_diverged(self) -> bool:
        return any(
            0 < len(own) <= len(expected) and own[-1] != expected[len(own) - 1]
            for own, expected in zip((self.actions, self.weights), self._expected, strict=True)
        )
