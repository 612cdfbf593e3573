"""Policies with display names, and how the command line's names are turned into policies."""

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


def policy_of(loaded: Any) -> Any:
    """Instantiates a class, unless it is a KWIK learner's, which is instantiated per episode."""
    return loaded() if isinstance(loaded, type) and not is_kwik_learner(loaded) else loaded


def _is_path(text: str) -> bool:
    """Whether the text names a file, as C:/agent does and switch:1/2 does not."""
    has_argument = re.match(r"[\w-]{2,}:", text) and not text.endswith(".zip")
    return os.path.isfile(text) or (not has_argument and any(mark in text for mark in "./\\"))


class NamedPolicy:
    """A policy with the name to show for it. Play it inside `with agent.running()`."""

    def __init__(self, name: str, policy: Any, file: UserFile | None = None) -> None:
        self.name, self.policy, self._file = name, policy, file

    @classmethod
    def named(cls, text: str) -> "NamedPolicy":
        """Loads a policy from file.py:name, a saved agent's path, or the name of one of ours."""
        if not names_code(text):
            return cls(text, load(text) if _is_path(text) else text)
        path, name = split_reference(text)
        file = UserFile(path)
        agent = cls(text, None, file)
        with agent.running():
            agent.policy = policy_of(file.load(name))
        return agent

    def renamed(self, name: str) -> "NamedPolicy":
        return NamedPolicy(name, self.policy, self._file)

    def trained_into(self, policy: Any) -> "NamedPolicy":
        """Wraps the policy that this learner returned, which may need the learner's modules."""
        return NamedPolicy(self.name, policy, self._file)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Activates its file's modules, sends its prints to stderr, and names it in errors."""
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
    """Takes one agent, several, or a dict of them by name, and gives each a distinct name."""
    if isinstance(agents, Mapping):
        if not all(isinstance(name, str) for name in agents):
            raise TypeError("a dict of agents has names as its keys; for a Q-table, use as_policy")
        return [_as_named(given).renamed(name) for name, given in agents.items()]
    is_single = isinstance(agents, str) or callable(agents) or not isinstance(agents, Iterable)
    by_name: dict[str, NamedPolicy] = {}
    for given in [agents] if is_single else agents:
        if not (isinstance(given, str) and given in by_name and by_name[given].policy == given):
            agent = _as_named(given)
            names = chain([agent.name], (f"{agent.name} ({number})" for number in count(2)))
            name = next(name for name in names if name not in by_name)
            by_name[name] = agent.renamed(name)
    return list(by_name.values())


def _as_named(agent: Any) -> NamedPolicy:
    if isinstance(agent, NamedPolicy):
        return agent
    if isinstance(agent, str):
        return NamedPolicy.named(agent)
    if isinstance(agent, os.PathLike):
        return NamedPolicy(str(agent), load(agent))
    names = getattr(agent, "name", None), getattr(agent, "__name__", None), type(agent).__name__
    return NamedPolicy(next(name for name in names if isinstance(name, str)), agent)
