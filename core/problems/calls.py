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
from .purity import Generators, contents, size_of
from .rounding import SUSPECT, remainders_among

Outcome = tuple[float, Hashable, float, bool]

_MOST_ACTIONS = 10_000
SUM_TOLERANCE = 1e-6
_WATCHED_PARTS = 200_000  # Of a problem's first outcomes. After those, only hashes are compared.
_DRAWS_TO_BE_SURE = 5
_NO_MORE = object()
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


class ImpureError(ProblemError):
    """A method draws random numbers or changes something, so none of its answers can be trusted."""


class TooLargeError(ProblemError):
    """The problem has more states or transitions than can be listed."""


class CheckedProblem:
    generators: Generators | None = None  # If set, no call may move them. That check is slow.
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

    def impure(self, call: tuple[Any, ...], fault: str) -> ImpureError:
        return ImpureError(
            f"{self.call_text(*call)} {fault}. It must not draw random numbers or change "
            "anything. Let `start` and `step` list every outcome with its chance, and use states "
            "that cannot be changed and compare by value, such as tuples"
        )

    def changed_its_state(self, call: tuple[Any, ...]) -> ImpureError:
        return self.impure(call, "changed the state that it was given")

    def defines(self, method: str) -> bool:
        """Whether the problem has its own, in place of that of `Problem`."""
        return getattr(getattr(self.problem, method), "__func__", None) is not vars(Problem)[method]

    @property
    def is_watched(self) -> bool:
        """Whether calls still get the slow checks, which only this class makes."""
        return self._left_to_watch > 0 or self.generators is not None

    def check_same(self, call: tuple[Any, ...], answer: Any, again: Any) -> None:
        if again != answer:
            answers = f"{brief(answer)}, then {brief(again)}"
            raise self.impure(call, f"answered differently when asked again: {answers}")

    def _call(self, method: str, arguments: tuple[Any, ...], read: Callable[[Any], Any]) -> Any:
        """The answer of a call that leaves its state and the random generators as they were."""
        record = _hash_and_contents if self._left_to_watch > 0 else hash
        before, positions = record(arguments), self.generators and self.generators.positions()
        try:
            return self._answer(method, arguments, read)
        finally:  # A call that raises may have done harm first.
            if not is_unchanged(arguments, record, before):
                raise self.changed_its_state((method, *arguments))
            if self.generators and self._draws(method, arguments, read, positions):
                raise self.impure((method, *arguments), "draws random numbers")

    def _draws(
        self, method: str, arguments: tuple[Any, ...], read: Callable[[Any], Any], positions: Any
    ) -> bool:
        """It must draw each time, since a cache draws once, and another thread now and then."""
        assert self.generators
        for _ in range(_DRAWS_TO_BE_SURE):
            before, positions = positions, self.generators.positions()
            if positions == before:
                return False
            with suppress(ProblemError):
                self._answer(method, arguments, read)
        return True

    def _answer(self, method: str, arguments: tuple[Any, ...], read: Callable[[Any], Any]) -> Any:
        try:
            return read(getattr(self.problem, method)(*arguments))
        except ImpureError:
            raise
        except Exception as error:
            frames = [
                one for one in traceback.extract_tb(error.__traceback__) if one.filename != __file__
            ]
            place = "".join(
                f" ({Path(one.filename).name}, line {one.lineno})" for one in frames[-1:]
            )
            raise ProblemError(
                f"{self.call_text(method, *arguments)} raised "
                f"{type(error).__name__}: {error}{place}"
            ) from error

    def start(self) -> list[Outcome]:
        """As outcomes with no reward, so that they can be treated like those of `step`."""
        return self._outcomes("start", ())

    def step(self, state: Hashable, action: int, masked: bool) -> list[Outcome]:
        """There is no outcome for a masked action that the rules reject, by whatever slip."""
        try:
            return self._outcomes("step", (state, action))
        except ProblemError as error:
            if masked and not isinstance(error, ImpureError):
                return []
            raise

    def repeats(self, method: str, arguments: tuple[Any, ...], times: int) -> None:
        """Ask `start` or `step` many times. To be quick, an answer is read only if it is new."""
        ask, answers = partial(getattr(self.problem, method), *arguments), list[Any]()
        try:
            for _ in range(times):
                entries = list(ask())
                if not answers or _differ(entries, answers[-1]):
                    answers.append(entries)
        except Exception as error:
            raise self._raised_later((method, *arguments), error) from error
        first = self._outcomes(method, arguments)
        for entries in answers:
            self.check_same((method, *arguments), first, self._read(method, arguments, entries))

    def step_if_not(
        self, state: Hashable, action: int, usual: list[Outcome]
    ) -> list[Outcome] | None:
        """Ask `step` again. To be quick, it gives None for the usual answer, which is not read."""
        try:
            entries = _listed(self.problem.step(state, action))
        except Exception as error:
            raise self._raised_later(("step", state, action), error) from error
        if not _differ(entries, usual):
            return None
        try:
            return self._read("step", (state, action), entries)
        except ProblemError:
            return []

    def _raised_later(self, call: tuple[Any, ...], error: Exception) -> ImpureError:
        return self.impure(call, f"answered differently when asked again: it raised {brief(error)}")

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

    @staticmethod
    def seen_whole(states: list[Hashable]) -> list[Hashable]:
        """What `observe` gives for each of many states, if the problem does not define it."""
        has_numpy = any(issubclass(kind, _NUMPY) for kind in set(map(type, states)))
        return list(map(_frozen, states)) if has_numpy else states

    def allowed(self, obs: Hashable) -> Any:
        """The answer as a set, a list or None."""
        return self._call("allowed", (obs,), _collected)

    def describe(self, obs: Hashable) -> str:
        text: str = self._call("describe", (obs,), str)
        return text

    def rules(self) -> str:
        """A `rules` that is not a method which gives words is the author's for some other use."""
        text = self._call("rules", (), _frozen) if has_own_rules(self.problem) else None
        return cleandoc(text) if isinstance(text, str) else default_rules(self.problem)

    def _outcomes(self, method: str, arguments: tuple[Any, ...]) -> list[Outcome]:
        read = partial(self._watched, (method, *arguments)) if self._left_to_watch > 0 else _listed
        return self._read(method, arguments, self._call(method, arguments, read))

    def _watched(self, call: tuple[Any, ...], answer: Any) -> list[Any]:
        """The entries of an answer, each of which must stay as it was when it was yielded."""
        if not hasattr(answer, "__next__"):
            answer = iter(_listed(answer))
        entries, seen = islice(answer, MOST_STATES + 1), []
        while self._left_to_watch > 0 and (entry := next(entries, _NO_MORE)) is not _NO_MORE:
            seen.append((entry, record := contents(entry)))
            self._left_to_watch -= size_of(record)
        rest = list(entries)
        if any(contents(entry) != before for entry, before in seen):
            raise self.impure(call, "changed a state after yielding it")
        return [entry for entry, _ in seen] + rest

    def _read(self, method: str, arguments: tuple[Any, ...], entries: list[Any]) -> list[Outcome]:
        def slip(fault: str) -> ProblemError:
            return ProblemError(f"{self.call_text(method, *arguments)} {fault}")

        form = "(chance, next state, reward, terminated)" if arguments else "(chance, state)"
        if not entries:
            raise slip(f"gave no outcome; it must yield {form}")
        if len(entries) > MOST_STATES:
            raise slip(f"lists over {MOST_STATES:,} outcomes, and may go on without end")
        outcomes, total, has_tiny = [], 0.0, False
        for entry in entries:
            try:
                chance, state, reward, ends = entry if arguments else (*entry, 0, False)
                chance, reward = float(chance + 0), float(reward + 0)
                has_form = ends in (False, True)
            except OverflowError:
                raise slip(
                    "gave a number that is too large, as in a game that grows without end; "
                    "it must yield chances and rewards that fit a float"
                ) from None
            except (TypeError, ValueError):
                has_form = False
            if not has_form:
                raise slip(f"gave {brief(entry)}; it must yield {form} for each outcome")
            if not (chance >= -SUM_TOLERANCE and math.isfinite(reward)):
                wrong = f"the chance {chance}" if math.isfinite(reward) else f"the reward {reward}"
                raise slip(f"gave {wrong}; a chance is from 0 to 1, and a reward is finite")
            try:
                hash(state)
            except TypeError:
                raise slip(
                    f"gave the state {brief(state)}, which cannot be hashed; "
                    "use tuples for lists and arrays, and frozensets for sets"
                ) from None
            if chance > 0:  # One just below zero is a remainder that was rounded.
                total += chance
                outcomes.append((chance, state, reward, bool(ends)))
                has_tiny |= chance <= SUSPECT and not isinstance(next(iter(entry), 0), Rational)
        if abs(total - 1) > SUM_TOLERANCE:
            raise slip(f"gave chances that sum to {total:.9g}, not to 1")
        if has_tiny and (remainders := remainders_among([one[0] for one in outcomes])):
            return [one for one in outcomes if one[0] not in remainders]
        return outcomes


def _hash_and_contents(arguments: tuple[Any, ...]) -> object:
    return hash(arguments), contents(arguments)


def is_unchanged(arguments: Any, record: Callable[[Any], Any], before: Any) -> bool:
    try:
        return bool(record(arguments) == before)
    except Exception:  # It could be hashed before the call.
        return False


def _differ(first: list[Any], second: list[Any]) -> bool:
    try:
        return first != second
    except ValueError:  # Arrays have no single answer.
        return True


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
