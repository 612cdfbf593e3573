"""Trains the learner once, in a process of its own, on envs that record what it does."""

import random
import re
import tempfile
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

from ...agents.global_generators import borrowed_generators
from ...agents.sb3.network import ALGORITHMS
from ...core.seeds import spawn_seeds
from ...core.signatures import parameters_of
from ...evaluation.training import train
from ...interop.code.printing import prints_to_file
from ...interop.runs.budget import Budget, describe_training_error, trained_policy
from ...interop.runs.job import Work
from ...interop.runs.sent_code import LearnerName
from .probe_env import ProbeEnvs, StandIns, StopRun
from .reset_steps import watching_reset_steps
from .script import Script
from .thresholds import GAMMA
from .trained_policy import TrainedPolicy

CONTINUOUS = {"sac": "stable_baselines3:SAC", "td3": "stable_baselines3:TD3"}
NETWORKS = ALGORITHMS | CONTINUOUS
_GRACE = 2**17  # Steps past the budget, as a learner's first rollout may be longer than all of it.
_LIKELY_CAUSES = {
    r"'Box' object has no attribute 'n'": (
        "it may need observations that are numbers, from --observations discrete, or it may be "
        "for discrete actions"
    ),
    r"unhashable type: 'numpy.ndarray'|arrays used as indices must be": (
        "it may need observations that are numbers, from --observations discrete"
    ),
    r"'Discrete' object has no attribute '(low|high)'|only continuous action": (
        "it may be for continuous actions, from --actions continuous"
    ),
    r"too many values to unpack \(expected 4\)|inhomogeneous shape": (
        "it may be written for Gym before 0.26, whose interface only a script that says "
        "`import gym` gets; in Gymnasium, reset returns (obs, info), and step five values"
    ),
    r"shapes cannot be multiplied|size mismatch|mismatch in its core dimension": (
        "a size may be written into it; read sizes from the env's spaces, which differ by probe"
    ),
    r"'(ProbeEnv|TwinEnv)' object has no": "a probe has only what every Gymnasium env has",
    r"FileNotFoundError": "a script runs in a scratch folder, so give it absolute paths",
}


class RunSettings(NamedTuple):
    """How the probes are presented to a learner.

    Attributes:
        reward_unit: What every reward is multiplied by, to undo a scale that the learner applies.
        episodes: How many a script plays before it ends, if that may be before the steps are spent.
        uses_old_gym: Whether `import gym` gives a script the interface of Gym before 0.26.
        has_time_limits: False for a learner that cannot go on after an episode is truncated.
        has_optimizer: Whether twin runs saw a torch optimizer change its weights.
    """

    actions: str
    observations: str
    reads_critic: bool
    reward_unit: float = 1
    episodes: int | None = None
    uses_old_gym: bool = False
    has_time_limits: bool = True
    has_optimizer: bool = False


@dataclass(frozen=True)
class LearnerRun(Work):
    """One training run. A subclass chooses the envs, and says what is read from them."""

    settings: RunSettings
    steps: int
    seed: int
    log: Path | None = field(default=None, repr=False, kw_only=True)  # For what the learner prints.
    is_silent = True

    @abstractmethod
    def result(self, learner: Any) -> dict[str, Any]:
        """Train the learner, and return what was seen."""

    def warm_up(self) -> None:
        """Do nothing, as nothing needs compiling."""

    def describe(self, error: BaseException) -> str:
        text = "; ".join([describe_training_error(error), *getattr(error, "__notes__", [])])
        causes = [cause for sign, cause in _LIKELY_CAUSES.items() if re.search(sign, text)]
        return "; ".join([text, *causes[:1]])

    def do(self, loaded: Any) -> dict[str, Any]:
        # NumPy seeds each new generator from this, so a learner with no seed repeats itself too.
        entropy = patch("numpy.random.bit_generator.randbits", random.Random(self.seed).getrandbits)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            is_on_this_machine = self.log and self.log.parent.is_dir()
            log = self.log if self.log and is_on_this_machine else Path(folder, "log")
            try:
                with prints_to_file(log), entropy:
                    return self.result(loaded)
            except _MishapError as mishap:
                return {"mishap": mishap.args}
            except SystemExit as error:  # A parser of flags prints what is wrong, and exits.
                if log.exists():
                    printed = log.read_text("utf-8", "replace")[-400:]
                    error.add_note(f"it last printed: {' '.join(printed.split())}")
                raise

    def train(self, learner: Any, envs: ProbeEnvs, gamma: float = GAMMA) -> TrainedPolicy | None:
        """Train the learner on these envs. A script returns no policy, nor does a stopped run."""
        envs.reward_unit = self.settings.reward_unit
        envs.has_time_limits = self.settings.has_time_limits
        policy = None
        try:
            with watching_reset_steps(envs.autoreset_modes), suppress(StopRun):
                if isinstance(learner, Script):
                    # A script that is told the steps may finish its rollout, and play on after it.
                    allowed = self.steps * (2 if learner.is_given("steps") else 1)
                    envs.most_steps = min(envs.most_steps, allowed)
                    self.run_script(learner, envs, self.steps, gamma)
                else:
                    policy = self._call_function(learner, envs, gamma)
        except Exception as error:
            if not envs.was_just_truncated:
                raise
            words = f"At the first time limit it fails with {describe_training_error(error)}."
            raise _MishapError("truncation", words) from None
        if envs.stepped_after:
            kind = "truncation" if envs.stepped_after == "truncated" else "termination"
            words = f"It calls step again after `{envs.stepped_after}`, with no reset."
            raise _MishapError(kind, words)
        if not envs.steps and isinstance(learner, Script):
            raise ValueError(
                "the script took no step in an env from gymnasium.make or make_vec, or in a "
                "subclass of gymnasium.Env"
            )
        if not envs.steps:
            raise ValueError("the training function took no step in an env from make_env")
        return None if policy is None else TrainedPolicy(policy, envs)

    def run_script(self, script: Script, envs: StandIns, steps: int, gamma: float) -> None:
        with borrowed_generators(spawn_seeds(self.seed, 4)[3]):
            script.run(envs, self.settings.uses_old_gym, steps=steps, seed=self.seed, gamma=gamma)

    def _call_function(self, learner: Any, envs: ProbeEnvs, gamma: float) -> Any:
        env_seed, global_seed = spawn_seeds(self.seed, 4)[2:]
        function = _function_named(learner.name) if isinstance(learner, LearnerName) else learner
        keywords = {"gamma": gamma} if takes_gamma(learner) else {}
        budget = Budget(envs, self.steps, env_seed, grace=1 + _GRACE / self.steps)
        return trained_policy(function, budget, self.seed, global_seed % 2**32, **keywords)


class _MishapError(Exception):
    """A fault that stops a run at the end of an episode. It holds the kind, and the evidence."""


def takes_gamma(learner: Any) -> bool:
    """Whether the learner lets the diagnosis choose its discount."""
    if isinstance(learner, Script):
        return learner.is_given("gamma")
    is_function = callable(learner)
    return isinstance(learner, LearnerName) or (is_function and "gamma" in parameters_of(learner))


def _function_named(name: str) -> Callable[..., Any]:
    """Return a training function for a table of ours, or Stable-Baselines3 with its defaults."""

    def network(make_env: Callable[..., Any], steps: int, seed: int, gamma: float) -> Any:
        policy = "MlpLstmPolicy" if name == "recurrent-ppo" else "MlpPolicy"
        algorithm = resolve_name(NETWORKS[name])
        return algorithm(policy, make_env(), gamma=gamma, seed=seed, device="cpu").learn(steps)

    def table(make_env: Callable[..., Any], steps: int, seed: int, gamma: float) -> Any:
        return train(name, make_env(), seed=seed, steps=steps, gamma=gamma, record=False)

    return network if name in NETWORKS else table
