"""Training that grades the policy as it goes. The grades never reach the learner."""

from contextlib import suppress
from typing import Any

from ..agents.agent import Agent
from ..agents.learners import learn
from ..agents.manifest import Point
from ..core.exact.model import NotExactError, UnsolvableError
from ..core.game import CompiledGame
from ..core.seeds import choose_seed
from .evaluate import evaluate, exact_result
from .intake.envs import ResolvedEnv, resolve_env
from .intake.policies import agent_for
from .limits import EndlessEpisodeError
from .simulation import default_episodes

_CURVE_EPISODES = 2000
_CURVE_POINTS = 12  # Evenly spaced, and more at the start, where the steps double between points.


def train(
    learner: str,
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
        learner: "q-learning" or "monte-carlo", or with the sb3 extra "ppo", "dqn", "a2c",
            "maskable-ppo" or "recurrent-ppo".
        env: An id, a problem or an env.
        seed: Fixes the run. By default a fresh one is drawn.
        steps: How long to train, in place of the preset's number.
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
    resolved, seed = resolve_env(env), choose_seed(seed)
    if resolved.normalizer is not None:
        raise ValueError("train cannot save a VecNormalize; train with Stable-Baselines3 itself")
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
        gap = min(planned / _CURVE_POINTS, max(graded_at, planned / 1e5))
        if done > graded_at and done - graded_at >= gap:
            grade(agent, done)

    game = resolved.game
    played = resolved.env if isinstance(game, CompiledGame) else resolved.playable_env()
    # An env that is busy with training cannot be used for grading meanwhile.
    watcher = watch if record and not resolved.env else None
    agent = learn(learner, game, resolved.objective, played, seed, settings, watcher, progress)
    assert agent.training
    if record and graded_at != agent.training.steps:
        grade(agent, agent.training.steps)
    return agent


def grade_point(
    policy: Any, resolved: ResolvedEnv, steps: int, seed: int, deterministic: bool = True
) -> Point:
    """Exact if possible, and else simulated on the same deals at every point."""
    agent = agent_for(policy, resolved)
    try:
        result = exact_result(agent, resolved, deterministic, trusted=False)
    except UnsolvableError:
        raise
    except NotExactError:
        episodes = min(_CURVE_EPISODES, default_episodes(agent, resolved, deterministic))
        result = evaluate(
            agent, resolved, episodes=episodes, seed=seed, deterministic=deterministic
        )
    return Point(steps, result.value, result.low, result.high, result.exact, result.stats)
