"""Grades one submission, inside its own process."""

from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

from ...agents.agent import Agent
from ...core.exact.model import NotExactError
from ...core.game import rejected_move
from ...evaluation.evaluate import assess
from ...evaluation.mistakes import Mistake
from ...evaluation.playing import Move, moves
from ...interop.envs.resolved import ResolvedEnv
from ...interop.envs.resolving import resolve_name
from ...interop.policies.adapting import agent_and_env
from ...interop.policies.kwik_learner import is_kwik_learner
from ...interop.policies.named import policy_of
from ...interop.policies.policy_table import Trust
from ...interop.policies.user_agent import UserAgent
from ...interop.runs.job import Work
from ..kwik.audit import audit
from .common_errors import counting_note, watching_for_slips

_MISTAKES_KEPT, _TRIAL_STEPS = 5, 200
# Enough to tell grades apart, and few enough for a large class to take about a minute.
_MOST_EPISODES, _STEPS_SIMULATED, _EVENINGS_AUDITED = 10_000, 100_000, 4000


@dataclass(frozen=True)
class Marking(Work):
    """All submissions get one seed, so those that are simulated play the same deals."""

    env: str
    options: dict[str, Any] = field(hash=False)
    gamma: float
    episodes: int | None
    seed: int
    is_silent = True

    def warm_up(self) -> None:
        prepared_game(self)

    def do(self, loaded: Any) -> dict[str, Any]:
        return self.marks_of(policy_of(loaded))

    def marks_of(self, policy: Any, *notes: str) -> dict[str, Any]:
        agent, resolved = agent_and_env(policy, prepared_game(self))
        if isinstance(agent, UserAgent):
            agent.answer = watching_for_slips(agent.answer, resolved.game)
        trial = _some_moves(agent, resolved, self.seed)
        _refuse(_rejected_among(trial, resolved))
        assessment = assess(
            agent,
            resolved,
            trust=Trust.PRESUMED,
            episodes=self._episodes(resolved, _STEPS_SIMULATED),
            seed=self.seed,
        )
        result = assessment.result
        mistakes: list[Mistake] = []
        with suppress(NotExactError):  # Best play is not known.
            _refuse(assessment.rejected_move())
            mistakes = assessment.mistakes(_MISTAKES_KEPT)
        if result.exact and result.regret and result.regret < 0:
            notes += ("it beats the optimum by playing moves that the game masks",)
        said = filter(None, [counting_note(resolved, trial) or result.note, *notes])
        result = replace(result, note="; ".join(said) or None)
        marks = {"result": asdict(result), "mistakes": [asdict(one) for one in mistakes]}
        if is_kwik_learner(policy):
            episodes = self._episodes(resolved, _EVENINGS_AUDITED)
            marks["audit"] = asdict(audit(policy, resolved, episodes=episodes, seed=self.seed))
        return marks

    def _episodes(self, resolved: ResolvedEnv, steps: int) -> int:
        length = resolved.objective.horizon or resolved.game.longest_episode or 100
        return self.episodes or min(_MOST_EPISODES, max(10, steps // length))


@cache
def prepared_game(marking: Marking) -> ResolvedEnv:
    """Solve the game and compile its env once, and not within each student's time."""
    resolved = resolve_name(marking.env, marking.options, marking.gamma)
    import_module("knowwhen.evaluation.intervals")  # SciPy is slow to import.
    _some_moves(*agent_and_env("random", resolved), seed=0)
    with suppress(NotExactError):
        assess(*agent_and_env("random", resolved), exact=True).mistakes(1)
    return resolved


def _rejected_among(trial: list[Move], resolved: ResolvedEnv) -> str | None:
    if not (resolved.is_bare and resolved.game.actions):
        return None
    observations = resolved.own_observations([move.obs for move in trial])
    named = (
        rejected_move(resolved.game, obs, int(move.action))
        for obs, move in zip(observations, trial, strict=True)
    )
    return next(filter(None, named), None)


def _refuse(rejected: str | None) -> None:
    if rejected:
        raise ValueError(rejected)


def _some_moves(agent: Agent, resolved: ResolvedEnv, seed: int) -> list[Move]:
    with closing(moves(agent, resolved, _TRIAL_STEPS, seed)) as played:
        return list(islice(played, _TRIAL_STEPS))
