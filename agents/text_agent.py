"""`text_policy`: a function from a prompt to a reply, as a policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from ..core.checks import flag
from ..core.text.text_game import TextGame
from .agent import Agent

BATCH = 256  # The most prompts that a function is given at once.


@dataclass(frozen=True)
class TextPolicy:
    """A language model, and how to ask it. `text_policy` makes one."""

    ask: Callable[[Any], Any]
    batched: bool
    exact: bool
    story: str | None

    @property
    def name(self) -> str:
        return getattr(self.ask, "__name__", type(self.ask).__name__)


def text_policy(
    ask: Callable[[Any], Any],
    *,
    batched: bool = False,
    exact: bool = False,
    story: str | None = None,
) -> TextPolicy:
    """Makes a policy of a function from a prompt to a reply, such as a language model.

    It gets the prompts of `text_env`, one for each move and no others. Its value is simulated,
    over 100 episodes unless you ask for another number.

    Args:
        ask: Takes a prompt and returns the reply, as text. If it raises, grading stops.
        batched: Whether it takes a list of up to 256 prompts, and returns a reply for each.
        exact: Vouch that a prompt always gets the same move, as `evaluate(..., exact=True)` does.
            Every prompt that the game can give is then asked, if there are 20,000 or fewer, and
            1,400 repeats check that the moves stay the same.
        story: Tell only this story, such as "classic". By default the game's stories take turns.

    Returns:
        A policy for `evaluate`, `explain` and `compare`.

    Example:
        >>> def first_choice(prompt):
        ...     return prompt[prompt.index("[") : prompt.index("]") + 1]
        >>> print(evaluate(text_policy(first_choice), "MontyHall-v0", exact=True))
        0.500000 (exact), optimum 0.666667, regret 0.166667
    """
    if not callable(ask):
        raise TypeError(f"text_policy takes a function from a prompt to a reply, not {ask!r}")
    return TextPolicy(ask, flag("batched", batched), flag("exact", exact), story)


class TextAgent(Agent):
    """A text policy bound to one game. It answers prompts, and cannot act on an observation."""

    memoryless = False

    def __init__(self, policy: TextPolicy, text_game: TextGame) -> None:
        self.policy, self.text_game, self.name, self.game = policy, text_game, policy.name, None
        self.tellings = text_game.tellings(policy.story)
        game = text_game.game
        self.observation_space, self.action_space = game.observation_space, game.action_space

    def replies_to(self, prompts: list[str]) -> list[str]:
        """Returns the model's reply to each prompt, asking in batches if it takes them."""
        if not self.policy.batched:
            return [self._checked(self.policy.ask(prompt)) for prompt in prompts]
        replies: list[str] = []
        for first in range(0, len(prompts), BATCH):
            count = len(prompts[first : first + BATCH])
            batch = self.policy.ask(prompts[first : first + BATCH])
            batch = batch.tolist() if hasattr(batch, "tolist") else batch
            if isinstance(batch, str) or not isinstance(batch, Sequence) or len(batch) != count:
                raise ValueError(
                    f"{self.name} is batched, so it must return a list with a reply for each of "
                    f"its {count:,} prompts"
                )
            replies += map(self._checked, batch)
        return replies

    def _checked(self, reply: object) -> str:
        if not isinstance(reply, str):
            raise TypeError(f"{self.name} must return its reply as text, not {reply!r}")
        return reply

    def note_invalid(self, invalid: int, replies: int) -> None:
        """Sets the caveat that says how many of the replies named no choice."""
        self.caveat = f"{invalid:,} of {replies:,} replies named no choice" if invalid else None

    def seed(self, seed: int | None) -> None:
        """Does nothing, since any random numbers are the user's function's own."""

    def action_probs(self, *arguments: Any) -> NoReturn:
        raise ValueError(f"{self.name} reads prompts; give it to evaluate, explain or compare")

    decide = action_probs  # type: ignore[assignment]
