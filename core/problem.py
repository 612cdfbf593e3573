"""Defines `Problem`, the base class for a game of your own."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .default_rules import DefaultRules
from .state_words import state_in_words


class Problem(ABC):
    """A game, written once as its probabilities. Subclass it as a frozen dataclass.

    Give it `actions`, `start` and `step`. The fields of the dataclass are the game's options.
    knowwhen derives the Gymnasium envs, the exact optimum and the rest, and takes a problem
    wherever it takes an env. A state is anything hashable. No method may draw random numbers:
    each lists what may happen, with its chance.

    Attributes:
        actions: The actions' names, or how many there are.
        observation_space: Optional. A game that is too large to enumerate must declare it, and
            is then played in Python and simulated.
        max_episode_steps: Optional. The time limit that applies unless another is asked for.

    Example:
        >>> class Gamble(Problem):
        ...     actions = ("leave", "bet")
        ...
        ...     def start(self):
        ...         yield 1.0, 0
        ...
        ...     def step(self, state, action):
        ...         if action == 0:
        ...             yield 1.0, None, 0, True
        ...         else:
        ...             yield 0.25, None, 8, True
        ...             yield 0.75, None, -2, True
        >>> import knowwhen
        >>> knowwhen.optimal_value(Gamble())
        0.5
    """

    if TYPE_CHECKING:  # At run time these would become defaults of a subclass's fields.
        actions: Any
        observation_space: Any
        max_episode_steps: int | None

        def rules(self) -> str: ...

    else:
        rules = DefaultRules()

    @abstractmethod
    def start(self) -> Iterable[tuple[float, Any]]:
        """Yield `(chance, state)` for each state in which an episode may start."""

    @abstractmethod
    def step(self, state: Any, action: int, /) -> Iterable[tuple[float, Any, float, bool]]:
        """Yield `(chance, next state, reward, terminated)` for each outcome of an action.

        Actions are numbered from 0. When the game ends, the next state may be None, and the
        player then sees the last observation again.
        """

    def observe(self, state: Any, /) -> Any:
        """What the player sees of a state. By default that is all of it.

        Whole numbers from 0 to n become `Discrete(n + 1)`. Other numbers, and tuples of numbers,
        become a float32 `Box`, or a float64 one if that is needed to keep them apart. Anything
        else is numbered, and becomes `Discrete`.
        """
        return state

    def allowed(self, obs: Any, /) -> Iterable[Any] | None:
        """Return the actions allowed for what `observe` returned: a bool each, or a set of them.

        By default all are. They become the env's action mask, and best play keeps to them.
        `step` may reject any other action by raising. That action then never beats best play.
        """
        return None

    def describe(self, obs: Any, /) -> str:
        """What `observe` returned in words, for rendering, `explain` and `knowwhen play`."""
        kind = "state" if type(self).observe is Problem.observe else "observation"
        return f"{kind} {state_in_words(obs)}"
