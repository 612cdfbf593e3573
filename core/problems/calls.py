"""Calls a problem's methods and checks the answers. Each error names the call that went wrong."""

import math
import reprlib
import traceback
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import partial
from inspect import cleandoc, ismethod
from itertools import islice
from numbers import Rational
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import whole_number
from ..default_rules import default_rules, has_own_rules
from ..exact.table import MOST_STATES
from ..problem import Problem
from .rounding import LARGEST_REMAINDER, remainders_among
from .state_parts import contents, part_count

StepOutcome = tuple[float, Hashable, float, bool]  # (chance, next state, reward, terminated)
MethodCall = tuple[Any, ...]  # A method's name, followed by its arguments.

SUM_TOLERANCE = 1e-6
ANSWERED_DIFFERENTLY = "answered differently when asked again"
_MOST_ACTIONS = 10_000
_WATCHED_PARTS = 200_000  # States are compared by contents up to here, and then only by hash.
_DRAWS_TO_BE_SURE = 5
_NUMPY = np.ndarray, np.generic


class _ShortRepr(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print a number of thousands of digits.
        return super().repr_int(x, level) if x.bit_length() < 1000 else "<a huge number>"


_SHORT = _ShortRepr()
_SHORT.maxother, _SHORT.maxstring, _SHORT.maxtuple = 120, 120, 12
brief = _SHORT.repr


class ProblemError(ValueError):
    """A mistake in the code of a problem."""


class ImpureError(ProblemError):
    """A method draws random numbers or changes something, so none of its answers can be trusted."""


class TooLargeError(ProblemError):
    """The problem has more states or transitions than can be listed."""


class CheckedProblem:
    """Wraps a problem, so that each of its methods gives a valid answer or a `ProblemError`.

    Attributes:
        is_ours: Whether it is one of knowwhen's own games, which skip the checks for impurity.
        read_generators: If set, it returns the states of the random generators, and a call that
            changes those is refused. That check is slow.
    """

    read_generators: Callable[[], object] | None = None
    _left_to_watch = 0

    def __init__(self, problem: Problem) -> None:
        self.problem, self.name = problem, type(problem).__name__
        self.action_names = self._action_names(getattr(problem, "actions", None))
        self.is_ours = type(problem).__module__.startswith("knowwhen.envs.")
        self._left_to_watch = 0 if self.is_ours else _WATCHED_PARTS

    def _action_names(self, actions: Any) -> tuple[str, ...]:
        if isinstance(actions, str | set | frozenset) or actions is None or ismethod(actions):
            raise ProblemError(
                f"{self.name}.actions must be a count or a tuple of names, "
                f'such as ("wait", "sell"), not {actions!r}'
            )
        if isinstance(actions, Iterable):
            actions = list(islice(actions, _MOST_ACTIONS + 1))
            whole_number(f"the number of {self.name}.actions", len(actions), 1, _MOST_ACTIONS)
            return tuple(str(getattr(action, "name", action)) for action in actions)
        count = whole_number(f"{self.name}.actions", actions, 1, _MOST_ACTIONS)
        return tuple(f"action {action}" for action in range(count))

    def defines(self, method: str) -> bool:
        """Whether the problem overrides this method of `Problem`."""
        return getattr(getattr(self.problem, method), "__func__", None) is not vars(Problem)[method]

    @property
    def needs_slow_checks(self) -> bool:
        """Whether `step` must still be called through this class, and not directly."""
        return self._left_to_watch > 0 or self.read_generators is not None

    # The problem's methods.

    def start(self) -> list[StepOutcome]:
        """Returns the start states as outcomes with no reward, in the form that `step` has."""
        return self._outcomes(("start",))

    def step(self, state: Hashable, action: int, masked: bool) -> list[StepOutcome]:
        """Returns a move's outcomes, or none if it is masked and has no valid answer."""
        try:
            return self._outcomes(("step", state, action))
        except ProblemError as error:
            if masked and not isinstance(error, ImpureError):
                return []
            raise

    def observe(self, state: Hashable) -> Hashable:
        observed: Hashable = self._call(("observe", state), _lists_to_tuples)
        try:
            hash(observed)
        except TypeError:
            advice = "return a number, a tuple of numbers or something else that can be hashed"
            raise self.error(("observe", state), f"returned {brief(observed)}; {advice}") from None
        return observed

    def allowed(self, obs: Hashable) -> Any:
        """Returns the problem's answer as a set, a list or None, for `MaskReader` to interpret."""
        return self._call(("allowed", obs), _as_set_or_list)

    def describe(self, obs: Hashable) -> str:
        return str(self._call(("describe", obs), str))

    def rules(self) -> str:
        """Returns the rules in words. A member `rules` that gives no text is ignored."""
        text = self._call(("rules",), _lists_to_tuples) if has_own_rules(self.problem) else None
        return cleandoc(text) if isinstance(text, str) else default_rules(self.problem)

    def repeat(
        self, call: MethodCall, times: int, expected: list[StepOutcome]
    ) -> list[StepOutcome]:
        """Calls `start` or `step` this many times, and returns the outcomes that all must give.

        For speed, an answer is parsed only if it differs from the first, or from `expected`.
        """
        method, arguments = getattr(self.problem, call[0]), call[1:]
        try:
            first = _as_list(method(*arguments))
            outcomes = self._parse(call, first) if _differ(first, expected) else expected
            for _ in range(times - 1):
                if _differ(entries := list(method(*arguments)), first):
                    self.check_same(call, outcomes, self._parse(call, entries))
        except ImpureError:
            raise
        except Exception as error:
            raise self.impurity(
                call, f"{ANSWERED_DIFFERENTLY}: it raised {brief(error)}"
            ) from error
        return outcomes

    # Errors.

    def call_text(self, call: MethodCall) -> str:
        """Returns a call in words, such as `Game.step(state 3, action 1 "sell")`."""
        method, *arguments = call
        noun = "state" if method in ("step", "observe") else "observation"
        words = [f"{noun} {brief(arguments[0])}"] if arguments else []
        if method == "step":
            number, name = f"action {arguments[1]}", self.action_names[arguments[1]]
            words.append(name if name == number else f'{number} "{name}"')
        return f"{self.name}.{method}({', '.join(words)})"

    def error(self, call: MethodCall, fault: str) -> ProblemError:
        return ProblemError(f"{self.call_text(call)} {fault}")

    def impurity(self, call: MethodCall, fault: str) -> ImpureError:
        return ImpureError(
            f"{self.call_text(call)} {fault}. It must not draw random numbers or change "
            "anything. Let `start` and `step` list every outcome with its chance, and use states "
            "that cannot be changed and compare by value, such as tuples"
        )

    def check_same(self, call: MethodCall, answer: Any, again: Any) -> None:
        """Raises `ImpureError` if two answers to one call differ."""
        if again != answer:
            answers = f"{brief(answer)}, then {brief(again)}"
            raise self.impurity(call, f"{ANSWERED_DIFFERENTLY}: {answers}")

    def check_unchanged(self, call: MethodCall, record: Callable[[Any], Any], before: Any) -> None:
        """Raises `ImpureError` if `record(call)` is not what it was before the call was made."""
        try:
            is_unchanged = record(call) == before
        except Exception:  # It could be hashed before the call.
            is_unchanged = False
        if not is_unchanged:
            raise self.impurity(call, "changed the state that it was given")

    # Making a call.

    def _call(self, call: MethodCall, convert: Callable[[Any], Any]) -> Any:
        """Returns the converted answer, and checks that no state or random generator changed."""
        record = _hash_and_contents if self._left_to_watch > 0 else hash
        before, generator_states = record(call), self.read_generators and self.read_generators()
        try:
            return self._answer(call, convert)
        finally:  # A call that raises may have done harm first.
            self.check_unchanged(call, record, before)
            if self.read_generators and self._always_draws(call, convert, generator_states):
                raise self.impurity(call, "draws random numbers")

    def _always_draws(
        self, call: MethodCall, convert: Callable[[Any], Any], before: object
    ) -> bool:
        """Whether a call moved a generator and does so each time, unlike a cache or a thread."""
        assert self.read_generators
        for _ in range(_DRAWS_TO_BE_SURE):
            if (after := self.read_generators()) == before:
                return False
            before = after
            with suppress(ProblemError):
                self._answer(call, convert)
        return True

    def _answer(self, call: MethodCall, convert: Callable[[Any], Any]) -> Any:
        """Returns the converted answer, or raises a `ProblemError` with the line that failed."""
        try:
            return convert(getattr(self.problem, call[0])(*call[1:]))
        except ImpureError:
            raise
        except Exception as error:
            place = ""
            for frame in traceback.extract_tb(error.__traceback__):
                if frame.filename != __file__:
                    place = f" ({Path(frame.filename).name}, line {frame.lineno})"
            raise self.error(call, f"raised {type(error).__name__}: {error}{place}") from error

    def _outcomes(self, call: MethodCall) -> list[StepOutcome]:
        convert = partial(self._as_watched_list, call) if self._left_to_watch > 0 else _as_list
        return self._parse(call, self._call(call, convert))

    def _as_watched_list(self, call: MethodCall, answer: Any) -> list[Any]:
        """Lists an answer's entries, and checks that none changes after it is yielded."""
        entries, records = [], []
        is_iterator = hasattr(answer, "__next__")
        for entry in islice(answer, MOST_STATES + 1) if is_iterator else _as_list(answer):
            entries.append(entry)
            if self._left_to_watch > 0:
                records.append(contents(entry))
                self._left_to_watch -= part_count(records[-1])
        if any(contents(entry) != before for entry, before in zip(entries, records, strict=False)):
            raise self.impurity(call, "changed a state after yielding it")
        return entries

    def _parse(self, call: MethodCall, entries: list[Any]) -> list[StepOutcome]:
        """Validates what `start` or `step` yielded, and returns the outcomes that can happen."""
        is_step = call[0] == "step"
        form = "(chance, next state, reward, terminated)" if is_step else "(chance, state)"
        if not entries:
            raise self.error(call, f"gave no outcome; it must yield {form}")
        if len(entries) > MOST_STATES:
            fault = f"lists over {MOST_STATES:,} outcomes, and may go on without end"
            raise self.error(call, fault)
        outcomes, total, may_have_remainder = [], 0.0, False
        for entry in entries:
            try:
                chance, state, reward, ends = entry if is_step else (*entry, 0, False)
                chance, reward = float(chance + 0), float(reward + 0)  # Adding 0 refuses text.
                has_form = ends in (False, True)
            except OverflowError:
                raise self.error(
                    call,
                    "gave a number that is too large, as in a game that grows without end; "
                    "it must yield chances and rewards that fit a float",
                ) from None
            except (TypeError, ValueError):
                has_form = False
            if not has_form:
                fault = f"gave {brief(entry)}; it must yield {form} for each outcome"
                raise self.error(call, fault)
            if not (chance >= -SUM_TOLERANCE and math.isfinite(reward)):
                wrong = f"the chance {chance}" if math.isfinite(reward) else f"the reward {reward}"
                fault = f"gave {wrong}; a chance is from 0 to 1, and a reward is finite"
                raise self.error(call, fault)
            try:
                hash(state)
            except TypeError:
                raise self.error(
                    call,
                    f"gave the state {brief(state)}, which cannot be hashed; "
                    "use tuples for lists and arrays, and frozensets for sets",
                ) from None
            if chance > 0:  # A chance just below zero is a rounding error.
                total += chance
                outcomes.append((chance, state, reward, bool(ends)))
                if chance <= LARGEST_REMAINDER and not isinstance(next(iter(entry), 0), Rational):
                    may_have_remainder = True
        if abs(total - 1) > SUM_TOLERANCE:
            raise self.error(call, f"gave chances that sum to {total:.9g}, not to 1")
        if may_have_remainder:
            remainders = remainders_among([outcome[0] for outcome in outcomes])
            return [outcome for outcome in outcomes if outcome[0] not in remainders]
        return outcomes


def observe_by_default(states: list[Hashable]) -> list[Hashable]:
    """Returns what the default `observe` gives for each state, without a call for each."""
    has_numpy = any(issubclass(cls, _NUMPY) for cls in set(map(type, states)))
    return list(map(_lists_to_tuples, states)) if has_numpy else states


def _hash_and_contents(call: MethodCall) -> object:
    return hash(call), contents(call)


def _differ(first: list[Any], second: list[Any]) -> bool:
    try:
        return first != second
    except ValueError:  # Arrays have no single truth value.
        return True


def _as_list(answer: Any) -> list[Any]:
    if answer is None:
        return []
    return list(islice(answer, MOST_STATES + 1)) if hasattr(answer, "__iter__") else [answer]


def _lists_to_tuples(value: Any) -> Any:
    value = value.tolist() if isinstance(value, _NUMPY) else value
    return tuple(map(_lists_to_tuples, value)) if isinstance(value, list) else value


def _as_set_or_list(answer: Any) -> Any:
    if answer is None or isinstance(answer, set | frozenset):
        return answer
    if isinstance(answer, np.ndarray) and answer.dtype == np.int8:  # Gymnasium's form of a mask.
        answer = answer > 0
    return set(answer) if isinstance(answer, range) else _as_list(answer)
