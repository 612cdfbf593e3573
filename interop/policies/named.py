"""An agent as it is named on the command line, and the conditions in which users' code runs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain, count
from typing import Any

from ...agents.loading import load
from ..code.errors import describe_error, place_in_user_code
from ..code.printing import prints_to_stderr
from ..code.user_file import UserFile, names_code, split_reference
from .kwik_learner import is_kwik_learner


def policy_of(found: Any) -> Any:
    """A class is made into a policy. That of a KWIK learner is kept, to make one per episode."""
    return found() if isinstance(found, type) and not is_kwik_learner(found) else found


def _is_path(text: str) -> bool:
    """The slash in switch:1/2 makes no path, but that in C:/agent does."""
    has_argument = re.match(r"[\w-]{2,}:", text) and not text.endswith(".zip")
    return os.path.isfile(text) or (not has_argument and any(mark in text for mark in "./\\"))


class NamedPolicy:
    """A policy with the name to show for it. Play it inside `with agent.running()`."""

    def __init__(self, name: str, policy: Any, file: UserFile | None = None) -> None:
        self.name, self.policy, self._file = name, policy, file

    @classmethod
    def named(cls, text: str) -> "NamedPolicy":
        """From file.py:name, the path of a saved agent, or the name of one of ours."""
        if not names_code(text):
            return cls(text, load(text) if _is_path(text) else text)
        path, name = split_reference(text)
        agent = cls(text, None, file := UserFile(path))
        with agent.running():
            agent.policy = policy_of(file.load(name))
        return agent

    def renamed(self, name: str) -> "NamedPolicy":
        return NamedPolicy(name, self.policy, self._file)

    def trained_into(self, policy: Any) -> "NamedPolicy":
        """What a learner returned. Its code may still need the modules of the learner's file."""
        return NamedPolicy(self.name, policy, self._file)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Give a file its own modules, keep prints out of the results, and name it in errors."""
        try:
            with prints_to_stderr(), self._file.modules.active() if self._file else nullcontext():
                yield
        except (Exception, SystemExit) as error:
            is_in_code = place_in_user_code(error) is not None
            if not (self._file and (is_in_code or isinstance(error, ValueError | TypeError))):
                raise
            cause = describe_error(error) if is_in_code else error
            raise ValueError(f"{self.name}: {cause}") from None


def named_policies(agents: Any) -> list[NamedPolicy]:
    """From one agent, several, or a dict of them by name. Each ends with a name of its own."""
    if isinstance(agents, Mapping):
        if not all(isinstance(name, str) for name in agents):
            raise TypeError("a dict of agents has names as its keys; for a Q-table, use as_policy")
        return [_given(one).renamed(name) for name, one in agents.items()]
    is_one = isinstance(agents, str) or callable(agents) or not isinstance(agents, Iterable)
    found: dict[str, NamedPolicy] = {}
    for one in [agents] if is_one else agents:
        if not (isinstance(one, str) and one in found and found[one].policy == one):
            agent = _given(one)
            names = chain([agent.name], (f"{agent.name} ({number})" for number in count(2)))
            name = next(name for name in names if name not in found)
            found[name] = agent.renamed(name)
    return list(found.values())


def _given(agent: Any) -> NamedPolicy:
    if isinstance(agent, NamedPolicy):
        return agent
    if isinstance(agent, str):
        return NamedPolicy.named(agent)
    if isinstance(agent, os.PathLike):
        return NamedPolicy(str(agent), load(agent))
    names = getattr(agent, "name", None), getattr(agent, "__name__", None), type(agent).__name__
    return NamedPolicy(next(name for name in names if isinstance(name, str)), agent)
