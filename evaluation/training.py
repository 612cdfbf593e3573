"""Training that grades the policy as it goes. The grades never reach the learner."""

from typing import Any

from ..agents.agent import Agent, Point
from ..agents.learners import learn
from ..core.exact.model import NotExactError
from ..core.seeds import choose_seed
from .evaluate import evaluate, exact_result
from .intake.envs import ResolvedEnv, resolve_env
from .intake.policies import agent_for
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
    """Train a learner from its preset. `steps` and the learner's own settings override that.

    `agent.training` has the seed, the steps and, with `record`, the curve of the policy's value.
    Ctrl-C raises a `KeyboardInterrupt` whose `agent` is what was learned so far.
    """
    resolved, seed = resolve_env(env), choose_seed(seed)
    if resolved.normalizer is not None:
        raise ValueError("train cannot save a VecNormalize; train with Stable-Baselines3 itself")
    if steps is not None:
        settings["steps"] = steps

    def watch(agent: Agent, done: int, planned: int) -> None:
        assert agent.training
        curve = agent.training.curve
        last = curve[-1].steps if curve else -1
        if done > last and done - last >= min(planned / _CURVE_POINTS, max(last, planned / 1e5)):
            curve.append(grade_point(agent, resolved, done, seed))

    # A wrapped env is busy with training, so it cannot be used for grading meanwhile.
    agent = learn(
        learner,
        resolved.game,
        resolved.env,
        seed,
        settings,
        watch if record and not resolved.env else None,
        progress,
    )
    assert agent.training
    done, curve = agent.training.steps, agent.training.curve
    if record and not (curve and curve[-1].steps == done):
        curve.append(grade_point(agent, resolved, done, seed))
    return agent


def grade_point(
    policy: Any, resolved: ResolvedEnv, steps: int, seed: int, deterministic: bool = True
) -> Point:
    """Exact if possible, and else simulated on the same deals at every point."""
    agent = agent_for(policy, resolved)
    try:
        result = exact_result(agent, resolved, deterministic, trusted=False)
    except NotExactError:
        episodes = min(_CURVE_EPISODES, default_episodes(agent, resolved))
        result = evaluate(
            agent, resolved, episodes=episodes, seed=seed, deterministic=deterministic
        )
    return Point(steps, result.value, result.low, result.high, result.exact, result.stats)
