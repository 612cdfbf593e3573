"""Runs one student's code on one question with one seed, and measures what it returns."""

from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any, NamedTuple

from ...agents.agent import Agent
from ...core.exact.model import NotExactError
from ...core.game import rejected_move
from ...core.objective import Objective
from ...evaluation.evaluate import Assessment, assess, exact_regret
from ...evaluation.mistakes import Mistake, mistakes_in
from ...evaluation.optimum import best_play
from ...evaluation.playing import PlayedStep, moves
from ...evaluation.result import Result
from ...evaluation.user_learner import USUAL_STEPS, run_learner
from ...interop.code.snapshot import CodeSnapshot
from ...interop.envs.resolved import ResolvedEnv
from ...interop.policies.adapting import agent_and_env
from ...interop.policies.kwik_learner import is_kwik_learner
from ...interop.policies.named import policy_of
from ...interop.policies.policy_table import Trust
from ...interop.policies.user_agent import UserAgent
from ...interop.runs.budget import describe_training_error
from ...interop.runs.job import Work
from ..kwik.audit import Audit, audit
from .calling import TemplateError, learner_for, strategy_in
from .common_errors import note_on_counting_from_one, with_action_checks
from .question import PreparedQuestion, prepare_question
from .table_marks import TableMarks, mark_tables

MISTAKES_SHOWN, _SAMPLED_STEPS = 5, 200
# Enough to tell grades apart, and few enough for a large class to take about a minute.
_MOST_EPISODES, _STEPS_SIMULATED, _EVENINGS_AUDITED = 10_000, 100_000, 4000


class PolicyMarks(NamedTuple):
    """How well a policy plays under one objective."""

    objective: Objective
    result: Result
    mistakes: list[Mistake]  # The most costly, and one more if there are others.


class GradedRun(NamedTuple):
    """The measurements of a student's code with one seed.

    Attributes:
        env_result: Its policy's result in the env as it is, unless only tables are asked for.
        judged: The same policy as the question judges it, which may be without the time limit.
    """

    seed: int
    steps: int
    env_result: Result | None = None
    judged: PolicyMarks | None = None
    audit: Audit | None = None
    tables: TableMarks | None = None
    notes: tuple[str, ...] = ()

    @property
    def figures(self) -> tuple[float | None, float | None]:
        """The policy's value and the tables' largest error, where it has them."""
        value = self.env_result.value if self.env_result else None
        return value, self.tables.largest_error if self.tables else None


@dataclass(frozen=True)
class Marking(Work):
    """The work of one run's process. All students get the same seed, and so the same deals."""

    questions: CodeSnapshot = field(repr=False)
    number: int
    seed: int
    is_silent = True

    def warm_up(self) -> None:
        _prepare(self.questions, self.number)

    def describe(self, error: BaseException) -> str:
        return str(error) if isinstance(error, TemplateError) else describe_training_error(error)

    def do(self, loaded: ModuleType) -> dict[str, Any]:
        return {"run": mark(loaded, _prepare(self.questions, self.number), self.seed)}


_restore = cache(CodeSnapshot.restore)


@cache
def _prepare(questions: CodeSnapshot, number: int) -> PreparedQuestion:
    """Solves the game and compiles its env once, so that no student's time is spent on that."""
    prepared = prepare_question(_restore(questions)[number])
    import_module("knowwhen.evaluation.intervals")  # SciPy is slow to import.
    if prepared.question.is_about_best_play:
        agent, resolved = agent_and_env("random", prepared.resolved)
        _sample_moves(agent, resolved, seed=0)
        with suppress(NotExactError):
            (assessment := assess(agent, resolved, exact=True)).mistakes(1)
            _without_time_limit(assessment, resolved)
    return prepared


def mark(student: ModuleType, prepared: PreparedQuestion, seed: int) -> GradedRun:
    """Puts a question to a student's module, and measures the answer."""
    question, resolved, key = prepared
    if question.is_strategy:
        strategy = strategy_in(student, question.name)
        return _mark_policy(GradedRun(seed, 0), strategy, prepared, is_planned=False)
    learner, steps = learner_for(question, student), question.steps or USUAL_STEPS
    learned, budget = run_learner(learner, resolved, steps, seed, key)
    run = GradedRun(seed, budget.used, notes=learned.notes)
    # Code that has a step budget and never called make_env has played in an env of its own.
    from_play = budget.used > 0 or (question.steps is not None and not budget.has_made_env)
    if not budget.has_made_env and (question.steps or not question.function):
        outside = "make_env was never called, so any steps were taken outside the budget"
        run = run._replace(notes=(*run.notes, outside))
    if learned.tables:
        run = run._replace(tables=mark_tables(learned.tables, question, from_play))
    needs_values = question.tolerance is not None or not question.is_about_best_play
    if needs_values and not (run.tables and run.tables.is_judged):
        if run.tables and from_play and question.tolerance is None:
            raise TemplateError(
                "a table that is learned from play needs a question with a tolerance"
            )
        raise TemplateError(
            'the question asks for "values" or "action_values", and got only a policy'
        )
    if not question.is_about_best_play:
        return run
    return _mark_policy(
        run, learned.policy, prepared, is_planned=bool(run.tables) and not from_play
    )


def _mark_policy(
    run: GradedRun, answer: Any, prepared: PreparedQuestion, is_planned: bool
) -> GradedRun:
    """Adds the policy's marks to a run. `is_planned` says that it was not learned from play."""
    question, policy = prepared.question, policy_of(answer)
    agent, resolved = agent_and_env(policy, prepared.resolved)
    if isinstance(agent, UserAgent):
        agent.answer = with_action_checks(agent.answer, resolved.game)
    played = _sample_moves(agent, resolved, run.seed)
    _check_moves(played, resolved)
    episodes = question.episodes or _episodes(resolved, _STEPS_SIMULATED)
    assessment = assess(agent, resolved, trust=Trust.PRESUMED, episodes=episodes, seed=run.seed)
    result = assessment.result
    judged = PolicyMarks(resolved.objective, result, [])
    with suppress(NotExactError):  # Best play is not known.
        if rejection := assessment.rejected_move():
            raise ValueError(rejection)
        judged = judged._replace(mistakes=list(assessment.mistakes(MISTAKES_SHOWN + 1)))
        # A planner is judged without the time limit, and other policies by the smaller regret.
        untimed = _without_time_limit(assessment, resolved) if agent.memoryless else None
        if untimed and (is_planned or (untimed.result.regret or 0) <= (result.regret or 0)):
            judged = untimed
    notes = [note_on_counting_from_one(resolved, played) or result.note, *run.notes]
    if result.exact and result.regret and result.regret < 0:
        notes.append("it beats the optimum by playing moves that the game masks")
    if is_kwik_learner(policy):
        episodes = question.episodes or _episodes(resolved, _EVENINGS_AUDITED)
        run = run._replace(audit=audit(policy, resolved, episodes=episodes, seed=run.seed))
    return run._replace(env_result=result, judged=judged, notes=tuple(filter(None, notes)))


def _without_time_limit(assessment: Assessment, resolved: ResolvedEnv) -> PolicyMarks | None:
    """Marks an exactly graded policy without the env's time limit. May raise `NotExactError`."""
    if not (resolved.objective.horizon and (play := assessment.play)):
        return None
    objective = Objective(gamma=resolved.objective.gamma)
    best = best_play(untimed := replace(resolved, objective=objective))
    visits = play.occupancy_of_knowledge(untimed)
    mistakes = list(mistakes_in(visits, best, resolved.game, MISTAKES_SHOWN + 1))
    value = play.value_and_facts(objective)[0]
    regret = exact_regret(play, untimed, value, best.value)
    figures: dict[str, Any] = {"value": value, "low": value, "high": value, "regret": regret}
    return PolicyMarks(
        objective, replace(assessment.result, optimal=best.value, **figures), mistakes
    )


def _episodes(resolved: ResolvedEnv, steps: int) -> int:
    """Returns how many episodes take about this many steps."""
    length = resolved.objective.horizon or resolved.game.longest_episode or 100
    return min(_MOST_EPISODES, max(10, steps // length))


def _check_moves(played: list[PlayedStep], resolved: ResolvedEnv) -> None:
    """Raises `ValueError` for the first move that the game's rules reject."""
    if resolved.is_bare and resolved.game.actions:
        observations = resolved.own_observations([move.obs for move in played])
        for obs, move in zip(observations, played, strict=True):
            if rejection := rejected_move(resolved.game, obs, int(move.action)):
                raise ValueError(rejection)


def _sample_moves(agent: Agent, resolved: ResolvedEnv, seed: int) -> list[PlayedStep]:
    with closing(moves(agent, resolved, _SAMPLED_STEPS, seed)) as played:
        return list(islice(played, _SAMPLED_STEPS))
