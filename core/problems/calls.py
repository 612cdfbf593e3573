"""Calls a problem's methods and checks the answers. Each error names the call that went wrong."""

import math
import reprlib
import traceback
from collections.abc import Callable, Hashable, Iterable
from inspect import ismethod
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import whole_number
from ..exact.table import MOST_STATES
from ..problem import Problem

Outcome = tuple[float, Hashable, float, bool]

NO_ANSWER: list[Outcome] = [(1.0, None, 0.0, True)]  # The game ends with no reward.

_MOST_ACTIONS = 10_000
_SUM_TOLERANCE = 1e-6
_NUMPY = np.ndarray, np.generic


class _ShortRepr(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        """Python refuses to print a number of thousands of digits."""
        return super().repr_int(x, level) if x.bit_length() < 1000 else "<a huge number>"


_SHORT = _ShortRepr()
_SHORT.maxother, _SHORT.maxstring, _SHORT.maxtuple = 120, 120, 12
brief = _SHORT.repr


class ProblemError(ValueError):
    """A slip in the code of a problem."""


class NoAnswerError(ProblemError):
    """A method raised, or listed no outcome. For a masked action that is no slip."""


class CheckedProblem:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.name = problem, type(problem).__name__
        self.action_names = self._action_names(getattr(problem, "actions", None))

    def _action_names(self, actions: Any) -> tuple[str, ...]:
        if isinstance(actions, str | set | frozenset) or actions is None or ismethod(actions):
            raise ProblemError(
                f"{self.name}.actions must be a count or a tuple of names, "
                f'such as ("wait", "sell"), not {actions!r}'
            )
        if isinstance(actions, Iterable):
            names = tuple(
                str(getattr(one, "name", one)) for one in islice(actions, _MOST_ACTIONS + 1)
            )
            whole_number(f"the number of {self.name}.actions", len(names), 1, _MOST_ACTIONS)
            return names
        count = whole_number(f"{self.name}.actions", actions, 1, _MOST_ACTIONS)
        return tuple(f"action {action}" for action in range(count))

    def call_text(self, method: str, *arguments: Any) -> str:
        """Such as `Game.step(state 3, action 1 "sell")`."""
        words = [
            f"{'state' if method in ('step', 'observe') else 'observation'} {brief(one)}"
            for one in arguments[:1]
        ]
        for action in arguments[1:]:
            name = self.action_names[action]
            words.append(name if name == f"action {action}" else f'action {action} "{name}"')
        return f"{self.name}.{method}({', '.join(words)})"

    def _call(self, method: str, arguments: tuple[Any, ...], read: Callable[[Any], Any]) -> Any:
        try:
            return read(getattr(self.problem, method)(*arguments))
        except Exception as error:
            frames = [
                one for one in traceback.extract_tb(error.__traceback__) if one.filename != __file__
            ]
            place = "".join(
                f" ({Path(one.filename).name}, line {one.lineno})" for one in frames[-1:]
            )
            raise NoAnswerError(
                f"{self.call_text(method, *arguments)} raised "
                f"{type(error).__name__}: {error}{place}"
            ) from error

    def start(self) -> list[Outcome]:
        """As outcomes with no reward, so that they can be treated like those of `step`."""
        return self._outcomes("start", ())

    def step(self, state: Hashable, action: int, masked: bool) -> list[Outcome]:
        """A masked action for which the problem has no answer ends the game with no reward."""
        try:
            return self._outcomes("step", (state, action))
        except NoAnswerError:
            if masked:
                return NO_ANSWER
            raise

    def observe(self, state: Hashable) -> Hashable:
        seen: Hashable = self._call("observe", (state,), _frozen)
        try:
            hash(seen)
        except TypeError:
            raise ProblemError(
                f"{self.call_text('observe', state)} returned {brief(seen)}; "
                "return a number, a tuple of numbers or something else that can be hashed"
            ) from None
        return seen

    def allowed(self, obs: Hashable) -> Any:
        """The answer as a set, a list or None."""
        return self._call("allowed", (obs,), _collected)

    def describe(self, obs: Hashable) -> str:
        text: str = self._call("describe", (obs,), str)
        return text

    def _outcomes(self, method: str, arguments: tuple[Any, ...]) -> list[Outcome]:
        def slip(fault: str, kind: type[ProblemError] = ProblemError) -> ProblemError:
            return kind(f"{self.call_text(method, *arguments)} {fault}")

        entries = self._call(method, arguments, _listed)
        form = "(chance, next state, reward, terminated)" if arguments else "(chance, state)"
        if not entries:
            raise slip(f"gave no outcome; it must yield {form}", NoAnswerError)
        if len(entries) > MOST_STATES:
            raise slip(f"lists over {MOST_STATES:,} outcomes, and may go on without end")
        outcomes, total = [], 0.0
        for entry in entries:
            try:
                chance, state, reward, ends = entry if arguments else (*entry, 0, False)
                chance, reward = float(chance + 0), float(reward + 0)
                has_form = ends in (False, True)
            except (TypeError, ValueError):
                has_form = False
            if not has_form:
                raise slip(f"gave {brief(entry)}; it must yield {form} for each outcome")
            if not (chance >= 0 and math.isfinite(reward)):
                wrong = f"the reward {reward}" if chance >= 0 else f"the chance {chance}"
                raise slip(f"gave {wrong}; a chance is from 0 to 1, and a reward is finite")
            try:
                hash(state)
            except TypeError:
                raise slip(
                    f"gave the state {brief(state)}, which cannot be hashed; "
                    "use tuples for lists and arrays, and frozensets for sets"
                ) from None
            total += chance
            if chance:
                outcomes.append((chance, state, reward, bool(ends)))
        if abs(total - 1) > _SUM_TOLERANCE:
            raise slip(f"gave chances that sum to {total:.9g}, not to 1")
        return outcomes


def _listed(answer: Any) -> list[Any]:
    if answer is None:
        return []
    return list(islice(answer, MOST_STATES + 1)) if hasattr(answer, "__iter__") else [answer]


def _frozen(seen: Any) -> Any:
    seen = seen.tolist() if isinstance(seen, _NUMPY) else seen
    return tuple(map(_frozen, seen)) if isinstance(seen, list) else seen


def _collected(answer: Any) -> Any:
    if answer is None or isinstance(answer, set | frozenset):
        return answer
    if isinstance(answer, np.ndarray) and answer.dtype == np.int8:  # Gymnasium's form of a mask.
        answer = answer > 0
    return set(answer) if isinstance(answer, range) else _listed(answer)
