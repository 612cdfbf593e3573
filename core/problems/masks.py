"""Reads what `Problem.allowed` returns: a flag for each action, or the actions themselves."""

from collections.abc import Hashable
from numbers import Integral

import numpy as np

from .calls import CheckedProblem, ProblemError, brief


class MaskReader:
    """Turns the answers of `allowed` into masks.

    With two actions, `[0, 1]` could be flags or actions. The problem's other answers decide.

    Attributes:
        numbers_are_flags: Whether lists of 0s and 1s are flags, or None until an answer shows it.
        had_to_guess: The text of a call whose answer was ambiguous, if there was one.
        has_masked_any: Whether any answer so far has left out an action.
    """

    def __init__(self, problem: CheckedProblem) -> None:
        self._problem, self._count = problem, len(problem.action_names)
        self.numbers_are_flags: bool | None = None
        self.had_to_guess: str | None = None
        self.has_masked_any = False
        self._everything = (True,) * self._count

    @property
    def style_is_known(self) -> bool:
        return self.numbers_are_flags is not None

    def mask(self, obs: Hashable) -> tuple[bool, ...]:
        answer = self._problem.allowed(obs)
        if answer is None:
            return self._everything
        if isinstance(answer, list) and self._are_flags(answer, obs):
            mask = tuple(map(bool, answer))
        else:
            chosen = {self._action(item, obs) for item in answer}
            mask = tuple(action in chosen for action in range(self._count))
        if len(mask) != self._count:
            raise self._error(obs, f"gave {len(mask)} flags for {self._count} actions")
        if not any(mask):
            raise self._error(obs, "allows no action; if the game is over, `step` must say so")
        self.has_masked_any |= not all(mask)
        return mask

    def _are_flags(self, answer: list[object], obs: Hashable) -> bool:
        if set(map(type, answer)) <= {bool, np.bool_}:
            return bool(answer)
        may_be_flags = len(answer) == self._count and all(item in (0, 1) for item in answer)
        if not may_be_flags or len(set(answer)) < len(answer):
            self.numbers_are_flags = may_be_flags
        elif self._count == 1:
            return answer == [1]
        elif not self.style_is_known:
            self.had_to_guess = self._problem.call_text(("allowed", obs))
        return may_be_flags and bool(self.numbers_are_flags)

    def _action(self, item: object, obs: Hashable) -> int:
        """Returns the action that a number, a name or a member of an enum stands for."""
        if isinstance(item, Integral) and 0 <= int(item) < self._count:
            return int(item)
        if (name := getattr(item, "name", item)) in self._problem.action_names:
            return self._problem.action_names.index(name)
        raise self._error(obs, f"names {brief(item)}, but the actions are 0 to {self._count - 1}")

    def _error(self, obs: Hashable, fault: str) -> ProblemError:
        return self._problem.error(("allowed", obs), fault)

    def ambiguity(self) -> ProblemError:
        return ProblemError(
            f"{self.had_to_guess} gave a 0 and a 1, which could be flags or actions; "
            "return True and False, or a set of actions"
        )
