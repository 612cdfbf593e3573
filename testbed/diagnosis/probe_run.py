"""One run: the learner trains on one probe, and its policy and critic are read."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ...agents.sb3.network import ALGORITHMS
from ...core.seeds import spawn_seeds
from ...core.signatures import parameters_of
from ...evaluation.training import train
from ...evaluation.true_values import true_values
from ...interop.runs.budget import Budget, describe_training_error, trained_policy
from ...interop.runs.job import Work
from ...interop.runs.sent_code import LearnerName
from .experience import Experience, rollout_length
from .measures import MEASURES, Evidence
from .predictions import predictions_for
from .probe import Probe
from .probe_env import ProbeEnvs
from .subject import Subject

GAMMA = 0.75  # Far from the usual 0.9 and 0.99, so that one written into the code shows.
_GRACE = 2**17  # Steps past the budget, as a learner's first rollout may be longer than all of it.


class Settings(NamedTuple):
    actions: str
    observations: str
    reads_critic: bool


@dataclass(frozen=True)
class Trial(Work):
    probe: Probe
    settings: Settings
    steps: int
    seed: int

    def warm_up(self) -> None:
        true_values(self.probe, gamma=GAMMA)

    def describe(self, error: BaseException) -> str:
        return describe_training_error(error)

    def do(self, loaded: Any) -> dict[str, Any]:
        env_seed, global_seed = spawn_seeds(self.seed, 4)[2:]
        train = learner_named(loaded.name) if isinstance(loaded, LearnerName) else loaded
        chosen = {"gamma": GAMMA} if _takes_gamma(train) else {}
        envs = ProbeEnvs(self.probe, self.settings.actions, self.settings.observations)
        budget = Budget(envs, self.steps, env_seed, grace=1 + _GRACE / self.steps)
        policy = trained_policy(train, budget, self.seed, global_seed % 2**32, **chosen)
        experience, subject = Experience.of(envs), Subject(policy, envs)
        shares, gamma = subject.shares(), chosen.get("gamma", subject.gamma)
        values = subject.all_values() if self.settings.reads_critic else None
        run = Evidence(
            self.probe, experience, shares, values, gamma, envs.is_continuous, subject.takes_mask
        )
        traits = {
            "gamma": gamma,
            "why_no_critic": subject.why_no_critic,
            "has_memory": subject.has_memory,
            "has_reset": subject.has_reset,
            "takes_mask": subject.takes_mask,
            "autoreset_modes": sorted(envs.autoreset_modes),
            "rollout": rollout_length(envs.clocks),
        }
        return {
            "traits": traits,
            "readings": _readings(run),
            "situations": _situations(run),
            "predictions": predictions_for(run),
        }


def _takes_gamma(train: Any) -> bool:
    return callable(train) and "gamma" in parameters_of(train)


def _readings(run: Evidence) -> dict[str, Any]:
    found = {name: MEASURES[one.measure].read(run, one) for name, one in run.probe.checks.items()}
    return {name: [float(one.error), one.words] for name, one in found.items() if one}


def _situations(run: Evidence) -> list[dict[str, Any]]:
    """True values are given where a check reads them. Elsewhere they depend on the policy."""
    steps, rows = run.experience, []
    checks = [one for one in run.probe.checks.values() if MEASURES[one.measure].is_of_values]
    measured = {name for one in checks for name in one.situations if run.action_values is not None}
    for state, name in enumerate(run.probe.names):
        best, truth = run.best_action(name), run.true_values(name)
        rows.append(
            {
                "name": name,
                "value": None if run.action_values is None else run.value(name),
                "true_values": [float(truth.min()), float(truth.max())]
                if name in measured
                else None,
                "share": float(run.shares[state]),
                "late_share": steps.late_share(state),
                "best_action": best,
                "untried": [action for action in (0, 1) if steps.hardly_tried(state, action)],
            }
        )
    return rows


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
