"""One run: the learner trains on one probe, and what it did and learned is read."""

import math
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from gymnasium.spaces import flatdim

from ...agents.global_generators import borrowed_generators
from ...agents.sb3.network import ALGORITHMS
from ...core.seeds import spawn_seeds
from ...core.signatures import parameters_of
from ...evaluation.training import train
from ...interop.code.printing import prints_to_file
from ...interop.runs.budget import Budget, describe_training_error, trained_policy
from ...interop.runs.job import Work
from ...interop.runs.sent_code import LearnerName
from .measures import MEASURES, Evidence, mean_share
from .probe import CLOSING, OPENING, Move, Probe, Situation, is_of_values
from .probe_env import ProbeEnvs, Stop
from .script import Script
from .spaces import Spaces, has_fractions
from .subject import Subject
from .thresholds import GAMMA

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
        "it may be written for Gym before 0.26; reset now returns (obs, info), and step five values"
    ),
    r"shapes cannot be multiplied|size mismatch|mismatch in its core dimension": (
        "a size may be written into it; read sizes from the env's spaces, which differ by probe"
    ),
    r"'ProbeEnv' object has no attribute": "a probe has only what every Gymnasium env has",
    r"FileNotFoundError": "a script runs in a scratch folder, so give it absolute paths",
}


class Settings(NamedTuple):
    """How the probes are put to a learner.

    Attributes:
        unit: What every reward is multiplied by, to undo a scale that the learner applies.
        episodes: How many a script plays before it ends, if that may be before the steps are spent.
    """

    actions: str
    observations: str
    reads_critic: bool
    unit: float = 1
    episodes: int | None = None


@dataclass(frozen=True)
class Trial(Work):
    probe: Probe
    settings: Settings
    steps: int
    seed: int
    log: Path | None = field(default=None, repr=False)  # For what the learner prints.
    is_silent = True

    def warm_up(self) -> None:
        """Nothing needs compiling."""

    def describe(self, error: BaseException) -> str:
        text = "; ".join([describe_training_error(error), *getattr(error, "__notes__", [])])
        causes = [cause for sign, cause in _LIKELY_CAUSES.items() if re.search(sign, text)]
        return "; ".join([text, *causes[:1]])

    def do(self, loaded: Any) -> dict[str, Any]:
        spaces = Spaces.own(self.probe, self.settings.actions, self.settings.observations)
        envs = ProbeEnvs(self.probe, spaces, self.seed)
        envs.unit = self.settings.unit
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            is_at_hand = self.log and self.log.parent.is_dir()  # It is not on another node.
            log = self.log if self.log and is_at_hand else Path(folder, "log")
            try:
                with prints_to_file(log), envs.watching_vector_envs():
                    return self._result(loaded, envs)
            except SystemExit as error:  # A parser of flags prints what is wrong, and exits.
                if log.exists():
                    printed = log.read_text("utf-8", "replace")[-400:]
                    error.add_note(f"it last printed: {' '.join(printed.split())}")
                raise
            except (Exception, Stop) as error:
                if envs.stepped_after:
                    words = f"It calls step again after `{envs.stepped_after}`, with no reset."
                    kind = "truncation" if envs.stepped_after == "truncated" else "termination"
                    return {"mishap": [kind, words]}
                if not envs.was_just_cut:
                    raise
                words = f"At the first time limit it fails with {describe_training_error(error)}."
                return {"mishap": ["truncation", words]}

    def _result(self, loaded: Any, envs: ProbeEnvs) -> dict[str, Any]:
        env_seed, global_seed = spawn_seeds(self.seed, 4)[2:]
        subject, values = None, None
        if isinstance(loaded, Script):
            gamma = GAMMA if loaded.is_given("gamma") else None
            with borrowed_generators(global_seed):
                self._run_script(loaded, envs)
        else:
            train = learner_named(loaded.name) if isinstance(loaded, LearnerName) else loaded
            chosen = {"gamma": GAMMA} if callable(train) and "gamma" in parameters_of(train) else {}
            budget = Budget(envs, self.steps, env_seed, grace=1 + _GRACE / self.steps)
            policy = trained_policy(train, budget, self.seed, global_seed % 2**32, **chosen)
            if not envs.steps:
                raise ValueError("the training function took no step in an env from make_env")
            subject = Subject(policy, envs)
            gamma = chosen.get("gamma", subject.gamma)
            values = subject.all_values() if self.settings.reads_critic else None
        run = Evidence(envs, subject, values, gamma)
        readings = {
            name: MEASURES[check.measure](run, check)
            for name, check in self.probe.checks.items()
            if values is not None or not is_of_values(name)
        }
        return {"traits": _traits(run), "readings": readings, "situations": _situations(run)}

    def _run_script(self, script: Script, envs: ProbeEnvs) -> None:
        # One that is told the steps may finish its last rollout, and play some games after it.
        envs.most_steps = self.steps * (2 if script.is_given("steps") else 1)
        if self.settings.episodes and self.probe.stretches:
            envs.least_length = math.ceil(self.steps / self.settings.episodes)
        with suppress(Stop):
            script.run(envs, steps=self.steps, seed=self.seed, gamma=GAMMA)
        if envs.stepped_after:
            raise Stop
        if not envs.steps:
            raise ValueError("the script took no step in an env from gymnasium.make or make_vec")


def _traits(run: Evidence) -> dict[str, Any]:
    envs, subject = run.envs, run.subject
    return {
        "steps": envs.steps,
        "episodes": envs.episodes + 1,
        "gamma": run.gamma,
        "why_no_critic": subject.why_no_critic if subject else "a script shows only what it does",
        "has_memory": bool(subject and subject.has_memory),
        "has_reset": bool(subject and subject.has_reset),
        "takes_mask": bool(subject and subject.takes_mask),
        "is_continuous": envs.spaces.is_continuous,
        "has_fractions": has_fractions(envs.spaces.observations),
        "inputs": flatdim(envs.spaces.observations),
        "autoreset_modes": sorted(envs.autoreset_modes),
        "repeats_a_seed": envs.repeats_a_seed,
    }


def _situations(run: Evidence) -> list[dict[str, Any]]:
    """True values are given where a check reads them. Elsewhere they depend on the policy."""
    probe, rows, has_values = run.envs.probe, [], run.action_values is not None
    checks = [check for name, check in probe.checks.items() if is_of_values(name) and check.kinds]
    measured = {name for check in checks for name in check.situations if has_values}
    for name, situation in probe.situations.items():
        best, truth = run.best_action(name), run.true_values(name)
        late_share = mean_share(run.played_late(name))
        rows.append(
            {
                "name": name,
                "rules": _rules(situation, best),
                "value": run.value(name) if has_values else None,
                "true_values": [float(truth.min()), float(truth.max())]
                if name in measured
                else None,
                "share": late_share if best is None else mean_share(run.answers(name)),
                "late_share": late_share,
                "best_action": best,
                "untried": [action for action in (0, 1) if run.hardly_tried(name, action)],
            }
        )
    return [row for row in rows if row["name"] not in (OPENING, CLOSING)]


def _rules(situation: Situation, best: int | None) -> str:
    def words(move: Move) -> str:
        ahead = " or ".join(f'"{name}"' for name in dict.fromkeys(move.to) if name != CLOSING)
        parts = [
            f"pays {move.reward:g}",
            ahead and f"{'may lead' if CLOSING in move.to else 'leads'} to {ahead}",
            "meets a time limit" if move.cut else "" if move.to else "ends the episode",
        ]
        after = f'; the next episode starts at "{move.then}"' if move.then else ""
        return " and ".join(filter(None, parts)) + after

    if situation.target is not None:
        return f"The best action lies {situation.target:.0%} of the way through its range."
    better, worse = map(words, situation.moves[:: -1 if best else 1])
    if situation.only is not None:
        return f"The mask allows only the action that {better}."
    if best is None:
        return f"Either action {better}."
    return f"The better action {better}. The other {worse}."


CONTINUOUS = {"sac": "stable_baselines3:SAC", "td3": "stable_baselines3:TD3"}
NETWORKS = ALGORITHMS | CONTINUOUS


def learner_named(name: str) -> Callable[..., Any]:
    """Stable-Baselines3's with the library's own defaults, or else one of knowwhen's tables."""

    def network(make_env: Callable[..., Any], steps: int, seed: int, gamma: float) -> Any:
        policy = "MlpLstmPolicy" if name == "recurrent-ppo" else "MlpPolicy"
        model = resolve_name(NETWORKS[name])(
            policy, make_env(), gamma=gamma, seed=seed, device="cpu"
        )
        return model.learn(steps)

    def table(make_env: Callable[..., Any], steps: int, seed: int, gamma: float) -> Any:
        return train(name, make_env(), seed=seed, steps=steps, gamma=gamma, record=False)

    return network if name in NETWORKS else table
