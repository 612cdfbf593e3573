"""Defines a homework question, and prepares its env and answer key for grading."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...core.checks import count_up_to, number
from ...core.seeds import MOST_SEEDS
from ...evaluation.learned import Key, answer_key_for_tables, can_index_a_table
from ...evaluation.solve import solve
from ...interop.envs.resolved import ResolvedEnv
from ...interop.envs.resolving import resolve_with_options

QuestionFunction = Callable[[Any, Any, int, int], Any]  # f(student, make_env, steps, seed)


@dataclass(frozen=True)
class HomeworkQuestion:
    """What to ask of each student's module, and what counts as right. See `Assignment.question`.

    Attributes:
        function: The teacher's function. If None, the student's object called `name` is graded.
        is_strategy: Whether that object is itself a policy, rather than a learner that returns one.
    """

    name: str
    function: QuestionFunction | None
    game: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    gamma: float = 1.0
    points: float = 1
    tolerance: float | None = None
    regret: float | None = None
    policy: Any = None
    horizon: int | None = None
    steps: int | None = None
    seeds: int = 1
    episodes: int | None = None
    is_strategy: bool = False

    def __post_init__(self) -> None:
        number("gamma", self.gamma)
        number("points", self.points, 0, 1e9)
        count_up_to("seeds", self.seeds, MOST_SEEDS)
        for name in "tolerance", "regret":
            if (limit := getattr(self, name)) is not None:
                number(name, limit, 0, 1e300)
        for name in "horizon", "steps", "episodes":
            if (count := getattr(self, name)) is not None:
                count_up_to(name, count)

    @property
    def is_about_best_play(self) -> bool:
        """Whether it asks for optimal play, rather than policy evaluation or k-sweep values."""
        return self.policy is None and self.horizon is None


class PreparedQuestion(NamedTuple):
    """A question with its env and the exact solution, if any, that value tables are marked by."""

    question: HomeworkQuestion
    resolved: ResolvedEnv
    key: Key | None


def prepare_question(question: HomeworkQuestion) -> PreparedQuestion:
    """Makes the question's env and solves it. Raises if it needs an answer key and has none."""
    resolved = resolve_with_options(question.game, question.options, question.gamma)
    if question.is_strategy:
        return PreparedQuestion(question, resolved, None)
    if question.is_about_best_play and question.tolerance is None:
        return PreparedQuestion(question, resolved, answer_key_for_tables(resolved))
    policy = "optimal" if question.policy is None else question.policy
    key = solve(resolved, policy=policy, horizon=question.horizon).numbers
    if not can_index_a_table(key[0]):
        raise ValueError(
            f"the question {question.name} asks for a table, but {resolved.game} hides its state; "
            "give it a regret, and no tolerance, policy or horizon"
        )
    return PreparedQuestion(question, resolved, key)
