"""`train`: runs a learner, records its learning curve, and gives advice if it ends badly."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import gymnasium as gym
import numpy as np

from ..agents.agent import Agent
from ..agents.learners import learn
from ..agents.manifest import CurveContext, Point, SavedGame, Training
from ..agents.sb3.network import ALGORITHMS
from ..agents.translated import translated
from ..core.checks import count_up_to
from ..core.display.display import display_of
from ..core.exact.model import NotExactError, UnsolvableError
from ..core.game import CompiledGame, Game, model_of
from ..core.network_size import check_fits_a_network
from ..core.outline import Identity
from ..core.seeds import choose_seed
from ..interop.code.user_file import names_code
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_for_training
from ..interop.policies.adapting import agent_and_env, agent_for
from ..interop.policies.named import NamedPolicy, named_policies
from ..interop.policies.provenance import wrappers_that_change
from ..reports.export import write_csv
from .evaluate import assess, evaluate
from .memory_advice import memory_advice
from .optimum import known_optimum
from .playing import EndlessEpisodeError
from .result import Result
from .user_learner import USUAL_STEPS, run_learner

_CURVE_EPISODES = 2000
_CURVE_POINTS = 12  # Evenly spaced, and more at the start, where the steps double between points.
_NEAR_ENOUGH = 0.9  # Of the way from random play to the optimum.
_MOST_REGRET = 0.5  # Of the optimum's size, for games where any play is far better than random.


def train(
    learner: str | Callable[..., Any],
    env: Any,
    *,
    seed: int | None = None,
    steps: int | None = None,
    record: bool = True,
    progress: bool = False,
    **settings: Any,
) -> Agent:
    """Train a learner from rewards alone.

    Args:
        learner: "q-learning", "sarsa" or "monte-carlo", or with the sb3 extra "ppo", "dqn", "a2c",
            "maskable-ppo" or "recurrent-ppo". Or your own `train(make_env, steps, seed)`, as a
            function or as "file.py:function", which returns a policy or a Q-table.
        env: An id, a problem or an env.
        seed: Fixes the run. By default a fresh one is drawn.
        steps: How long to train, in place of the preset's number. Your own learner gets 100,000.
        record: Grade the policy as it trains. The learner never sees the grades.
        progress: Show a progress bar on a terminal.
        **settings: The learner's own settings, such as `gamma`, in place of the preset's.

    Returns:
        The agent that training ended with. Its `training` has the seed, the steps and the curve.

    Raises:
        KeyboardInterrupt: On Ctrl-C. Its `agent` is what was learned so far.

    Example:
        >>> evaluate(train("q-learning", "MontyHall-v0", seed=0), "MontyHall-v0").regret
        0.0
    """
    resolved, seed = resolve_for_training(env), choose_seed(seed)
    if "VecNormalize" in resolved.wrappers:
        raise ValueError("train cannot save a VecNormalize; train with Stable-Baselines3 itself")
    if not isinstance(learner, str) or names_code(learner):
        named = named_policies(learner)[0]
        return train_users_learner(named, resolved, seed, steps, record, settings)
    if steps is not None:
        settings["steps"] = steps

    graded_at = -1

    def grade(agent: Agent, done: int) -> None:
        nonlocal graded_at
        assert agent.training
        graded_at = done
        with suppress(EndlessEpisodeError, UnsolvableError):  # The policy has no value to plot.
            agent.training.curve.append(grade_point(agent, resolved, done, seed))

    def watch(agent: Agent, done: int, planned: int) -> None:
        """Grades the agent during training, when the next point of the curve is due."""
        gap = min(planned / _CURVE_POINTS, max(graded_at, planned / 1e5))
        if not done and learner not in ALGORITHMS:
            with suppress(NotExactError):
                untrained = assess(*agent_and_env(agent, resolved), exact=True)
                training.untrained_value = untrained.result.value
        elif done > graded_at and done - graded_at >= gap:
            grade(agent, done)

    game, played = resolved.game, None  # With no env to play, it learns in the compiled engine.
    training = Training(seed, time_limit=resolved.objective.horizon)
    if record:
        training.context = _context_of(learner, resolved)
    needs_its_masks = (
        learner == "maskable-ppo"
        and resolved.has_own_masks
        and resolved.playable_env().has_wrapper_attr("action_masks")
    )
    if resolved.is_bare and isinstance(game, CompiledGame) and not needs_its_masks:
        training.observation = resolved.observation_setting
    else:
        played = resolved.playable_env()
        training.wrappers = wrappers_that_change(played)
        keeps_its_game = learner in ALGORITHMS and isinstance(game, CompiledGame)
        if (resolved.wrappers or resolved.view) and not keeps_its_game:
            game = _as_seen_through(played, game, learner)
    if learner in ALGORITHMS:
        check_fits_a_network(learner, (played or game).observation_space)
    # An env that is busy with training is not used for grading meanwhile.
    watcher = watch if record and not played else None
    agent = learn(learner, game, resolved.objective, played, training, settings, watcher, progress)
    if record and graded_at != training.steps:
        grade(agent, training.steps)
    agent = agent if played else translated(agent, resolved.view)
    if not settings:  # If the preset fell short, each of the agent's results will say so.
        agent.caveat = _caveat_if_far(agent, resolved)
    return agent


def train_users_learner(
    learner: NamedPolicy,
    resolved: ResolvedEnv,
    seed: int,
    steps: int | None,
    record: bool,
    settings: Mapping[str, Any],
) -> Agent:
    """Runs a user's `train` function. Its curve has one point, for the policy that it returns."""
    steps = USUAL_STEPS if steps is None else count_up_to("steps", steps)
    with learner.running():
        learned, budget = run_learner(learner.policy, resolved, steps, seed, **settings)
        agent = agent_for(learned.policy, resolved)
        agent.name = learner.name
        agent.training = Training(seed, budget.used, time_limit=resolved.objective.horizon)
        agent.training.observation = resolved.observation_setting
        agent.training.wrappers = wrappers_that_change(resolved.env) if resolved.env else ()
        if record:
            agent.training.context = _context_of(learner.name, resolved)
            with suppress(EndlessEpisodeError, UnsolvableError):
                agent.training.curve.append(grade_point(agent, resolved, budget.used, seed))
    return agent


def _context_of(learner: str, resolved: ResolvedEnv) -> CurveContext:
    return CurveContext(f"{learner} on {resolved}", known_optimum(resolved), resolved.counts_wins)


def _as_seen_through(env: gym.Env[Any, Any], game: Game, learner: str) -> Game:
    """Returns the game with the spaces that its wrappers give it."""
    if learner not in ALGORITHMS and np.issubdtype(env.observation_space.dtype or int, np.floating):
        game.table_columns()  # Raises unless the game inside has few enough observations.
    identity = Identity(game.id, game.options, game.changed_options, game.layout)
    return SavedGame(identity, env.observation_space, env.action_space)


def grade_point(
    policy: Any, resolved: ResolvedEnv, steps: int, seed: int, **settings: Any
) -> Point:
    """Returns a point of a learning curve. The `settings` are those of `assess`."""
    result = assess(
        *agent_and_env(policy, resolved),
        most_episodes=_CURVE_EPISODES,
        seed=seed,
        follows_decisions=False,
        **settings,
    ).result
    return Point(steps, result.value, result.low, result.high, result.exact, result.stats)


def write_curves(path: str | PathLike[str], curves: Mapping[Any, Sequence[Point]]) -> None:
    rows = [{"seed": seed, **point._asdict()} for seed, curve in curves.items() for point in curve]
    write_csv(path, rows)


def advice_if_far(
    agent: object, result: Result, resolved: ResolvedEnv, overridden: Collection[str] = ()
) -> str | None:
    """Returns advice if this is a trained agent whose result is surely far from the optimum.

    `overridden` names the learner's settings that the user gave.
    """
    if not (isinstance(agent, Agent) and agent.training and result.regret):
        return None
    if not (standing := _standing_if_far(result, result.optimal, resolved)):
        return None
    lead = (
        f"{agent.name} with seed {agent.training.seed} ended far from the optimum, {standing}. "
        "You could:"
    )
    return "\n  - ".join([lead, *_remedies(agent, agent.training.steps, resolved, overridden)])


def _caveat_if_far(agent: Agent, resolved: ResolvedEnv) -> str | None:
    """Returns a short note for the agent's results, if its curve ends far from the optimum."""
    training = agent.training
    if not (training and training.context and training.curve):
        return None
    if not _standing_if_far(training.curve[-1], training.context.optimum, resolved):
        return None
    lead = f"its training on {resolved} ended far from the optimum"
    if memory_advice(agent, resolved):  # Each result gives that advice, and more steps cannot help.
        return lead
    others = "".join(f", or {name}" for name in _other_learners(agent, resolved))
    return f"{lead}; try more steps{others}"


def _standing_if_far(
    grade: Result | Point, optimal: float | None, resolved: ResolvedEnv
) -> str | None:
    """Says how a value compares with random or best play, if it is surely far from the optimum."""
    if optimal is None or grade.high >= optimal or math.isclose(grade.high, optimal, abs_tol=1e-12):
        return None
    regret = optimal - grade.high
    with suppress(NotExactError, EndlessEpisodeError):
        at_random = evaluate("random", resolved, seed=0)
        span = optimal - at_random.value
        if at_random.regret and at_random.high < optimal and regret > (1 - _NEAR_ENOUGH) * span:
            share = (grade.value - at_random.value) / span
            standing = f"{share:.0%} of the way from" if share > 0 else "no better than"
            return f"{standing} random play ({at_random.value:.4g})"
    is_far = math.isinf(regret) or regret > _MOST_REGRET * abs(optimal) > 0
    return f"with {grade.value:.4g} where best play has {optimal:.4g}" if is_far else None


def _remedies(
    agent: Agent, steps: int, resolved: ResolvedEnv, overridden: Collection[str]
) -> list[str]:
    remedies = []
    if overridden:
        remedies.append(f"leave out --param for {', '.join(sorted(overridden))}")
    if memory_advice(agent, resolved):
        option = display_of(resolved.game).option_in_place_of_memory
        remedies.append(f"add --set {option}, so that the game needs no memory")
    if agent.memoryless and (hidden := _hidden_history(resolved)):
        remedies.append(f"try --agent recurrent-ppo, which has a memory: {hidden}")
    if steps:  # A planner takes none.
        remedies.append(f"train for longer, with --steps {float(f'{4 * steps:.1g}'):.0f}")
    if others := _other_learners(agent, resolved):
        remedies.append(f"try another learner, with --agent {' or --agent '.join(others)}")
    return [*remedies, "try another --seed, as a run can settle on a poor policy by chance"]


def _other_learners(agent: Agent, resolved: ResolvedEnv) -> list[str]:
    if memory_advice(agent, resolved):  # These have no memory either.
        return []
    learners = ["q-learning", "ppo"] if _fits_a_table(resolved) else ["ppo"]
    return [name for name in learners if name != agent.name]


def _hidden_history(resolved: ResolvedEnv) -> str | None:
    with suppress(NotExactError):
        return model_of(resolved.game).hidden_history
    return None


def _fits_a_table(resolved: ResolvedEnv) -> bool:
    with suppress(ValueError):
        return bool(resolved.game.table_columns())
    return False
