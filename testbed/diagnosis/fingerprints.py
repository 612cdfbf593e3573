"""Records checksums of a learner's actions and weights, by which twin runs are compared."""

import sys
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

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
        updates_mid_episode: Whether an update has come while an episode was going on.
    """

    def __init__(
        self, most_updates: int, expected_actions: Sequence[int], expected_weights: Sequence[int]
    ) -> None:
        self.actions, self.weights, self.update_turns = list[int](), list[int](), list[int]()
        self.turn, self.updates_mid_episode = 0, False
        self._most_updates, self._expected = most_updates, (expected_actions, expected_weights)
        self._recent_actions: list[list[float]] = []
        self._optimizers_stepped: list[Any] = []
        self._hook: Any = None
        self._has_ended = True

    def begin_turn(self, turn: int) -> None:
        if self._hook is None and "torch" in sys.modules:
            from torch.optim.optimizer import register_optimizer_step_post_hook

            self._hook = register_optimizer_step_post_hook(self._on_optimizer_step)
        self._note_update()
        if len(self.weights) >= self._most_updates or self._has_diverged():
            raise StopRun
        self.turn = turn

    def add_step(self, action: list[float], ends_episode: bool) -> None:
        self._has_ended = ends_episode
        self._recent_actions.append(action)
        if len(self._recent_actions) == _STEPS_PER_CHECKSUM:
            self.actions.append(checksum_of([self._recent_actions]))
            self._recent_actions.clear()

    def close(self) -> None:
        self._note_update()
        if self._hook:
            self._hook.remove()

    def _on_optimizer_step(self, optimizer: Any, *_: Any) -> None:
        if optimizer not in self._optimizers_stepped:
            self._optimizers_stepped.append(optimizer)

    def _note_update(self) -> None:
        if not self._optimizers_stepped:
            return
        groups = [group for opt in self._optimizers_stepped for group in opt.param_groups]
        tensors = [tensor.detach().cpu() for group in groups for tensor in group["params"]]
        self.weights.append(checksum_of(tensor.double().numpy() for tensor in tensors))
        self.update_turns.append(self.turn)
        self.updates_mid_episode |= not self._has_ended
        self._optimizers_stepped.clear()

    def _has_diverged(self) -> bool:
        return any(
            0 < len(own) <= len(expected) and own[-1] != expected[len(own) - 1]
            for own, expected in zip((self.actions, self.weights), self._expected, strict=True)
        )
