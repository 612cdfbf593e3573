"""A Stable-Baselines3 model as one of our agents. Nothing here imports torch until it is used."""

import base64
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pkgutil import resolve_name
from typing import Any
from zipfile import ZipFile

import numpy as np
from gymnasium.spaces import flatdim

from ...core.arrays import Array, Bools, Ints
from ...core.exact.model import NotExactError
from ...core.game import Game
from ...core.spaces import count_of
from ..agent import Agent, one_hot
from ..extras import require
from ..global_generators import borrowed_generators

_CELLS_PER_CALL = 2**23
ALGORITHMS = {
    "ppo": "stable_baselines3:PPO",
    "dqn": "stable_baselines3:DQN",
    "a2c": "stable_baselines3:A2C",
    "maskable-ppo": "sb3_contrib:MaskablePPO",
    "recurrent-ppo": "sb3_contrib:RecurrentPPO",
}
# A saved model does not name its algorithm, so that is inferred from a setting or from its policy.
_ALGORITHM_OF_SETTING = {
    "cg_max_steps": "sb3_contrib:TRPO",
    "top_quantiles_to_drop_per_net": "sb3_contrib:TQC",
    "target_policy_noise": "stable_baselines3:TD3",
}
_ALGORITHM_OF_POLICY = {
    "ARSPolicy": "sb3_contrib:ARS",
    "QRDQNPolicy": "sb3_contrib:QRDQN",
    "DQNPolicy": ALGORITHMS["dqn"],
    "MaskableActorCriticPolicy": ALGORITHMS["maskable-ppo"],
    "RecurrentActorCriticPolicy": ALGORITHMS["recurrent-ppo"],
    "CrossQPolicy": "sb3_contrib:CrossQ",
    "SACPolicy": "stable_baselines3:SAC",
}
_LIBRARIES = "stable_baselines3.", "sb3_contrib.", "torch.", "knowwhen."


def algorithm_class(name: str) -> Any:
    require("sb3", name)
    return resolve_name(ALGORITHMS[name])


def _is_stock(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).startswith(_LIBRARIES)


class NetworkAgent(Agent):
    """Plays a Stable-Baselines3 model, through its `normalizer` (a VecNormalize) if it has one."""

    def __init__(self, model: Any, game: Game | None = None) -> None:
        self.model, self.game, self.name = model, game, type(model).__name__
        self.normalizer = model.get_vec_normalize_env()
        self.observation_space, self.action_space = model.observation_space, model.action_space
        self.memoryless = not hasattr(model.policy, "lstm_actor")
        self.takes_masks = any("Maskable" in base.__name__ for base in type(model.policy).__mro__)
        self.seed(None)

    @property
    def predicts_as_usual(self) -> bool:
        """False if the user has overridden a `predict` method, which may then do anything."""
        policy = self.model.policy
        return all(map(_is_stock, [self.model.predict, policy.predict, policy._predict]))

    @property
    def is_stock(self) -> bool:
        """Whether it is all library code, with no hook added and no method replaced."""
        return self.predicts_as_usual and all(
            _is_stock(type(module))
            and _is_stock(module.forward)
            and not (module._forward_hooks or module._forward_pre_hooks)
            and not any(callable(getattr(type(module), name, None)) for name in vars(module))
            for module in self.model.policy.modules()
        )

    def seed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)
        self.reset()

    def _model_inputs(self, observations: Any, masks: Bools | None) -> tuple[Any, dict[str, Any]]:
        """Returns the normalised observations, and the keyword argument for masks if it has one."""
        is_wrapped = self.training and self.training.wrappers
        if self.takes_masks and masks is None and self.game and not is_wrapped:
            masks = self.game.masks(observations)
        if self.normalizer is not None:
            observations = self.normalizer.normalize_obs(observations)
        return observations, {"action_masks": masks} if self.takes_masks else {}

    def action_probs(self, observations: Any, deterministic: bool, masks: Bools | None) -> Array:
        """Observations that are not arrays come as a list."""
        if not (deterministic or self.predicts_as_usual):
            raise NotExactError(f"{self.name} draws its actions in a `predict` of its own")
        size = max(1, _CELLS_PER_CALL // flatdim(self.observation_space))  # One-hot rows are wide.
        chunks = []
        with evaluating(self.model.policy):
            for first in range(0, len(observations), size):
                batch = stacked(observations[first : first + size])
                batch_masks = None if masks is None else masks[first : first + size]
                chunks.append(self._action_probs(batch, deterministic, batch_masks))
        if not all(np.isfinite(chunk).all() for chunk in chunks):
            raise ValueError(f"{self.name} gives probabilities that are NaN, so it has diverged")
        return np.concatenate(chunks)

    def _action_probs(self, observations: Any, deterministic: bool, masks: Bools | None) -> Array:
        inputs, kwargs = self._model_inputs(observations, masks)
        model, count = self.model, self.model.action_space.n
        if deterministic or not hasattr(model.policy, "get_distribution"):
            greedy = one_hot(model.predict(inputs, deterministic=True, **kwargs)[0], count)
            epsilon = 0 if deterministic else getattr(model, "exploration_rate", 0)
            return np.asarray(greedy * (1 - epsilon) + epsilon / count)
        output = model.policy.get_distribution(model.policy.obs_to_tensor(inputs)[0], **kwargs)
        # To the CPU first, as Apple's MPS has no doubles.
        return np.asarray(output.distribution.logits.cpu().double().softmax(-1).numpy())

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Array | None = None,
    ) -> tuple[Array, Any]:
        """Leaves dicts and images to the model, which detects a batch and moves the channels."""
        is_image = len(self.observation_space.shape or ()) == 3
        if not (is_image or isinstance(observation, dict)):
            return super().predict(observation, state, episode_start, deterministic, action_masks)
        state = self._state if state is None else state
        actions, self._state = self._model_predict(
            observation, state, episode_start, deterministic, action_masks
        )
        return np.asarray(actions), self._state

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        can_sample = not deterministic and self.memoryless and self.predicts_as_usual
        if can_sample and count_of(self.action_space):  # With our generator, and not torch's.
            cdf = self.action_probs(observations, deterministic, masks).cumsum(axis=1)
            return (cdf[:, :-1] <= self._rng.random((len(cdf), 1))).sum(axis=1), None
        return self._model_predict(observations, state, starts, deterministic, masks)

    def _model_predict(
        self, observations: Any, state: Any, starts: Any, deterministic: bool, masks: Bools | None
    ) -> tuple[Ints, Any]:
        """Calls the model's `predict`, and leaves its mode and the global generators unchanged."""
        inputs, kwargs = self._model_inputs(observations, masks)
        model, was_training = self.model, self.model.policy.training
        seed = None if deterministic else int(self._rng.integers(2**63))
        with nullcontext() if deterministic else borrowed_generators(seed):
            actions, state = model.predict(inputs, state, starts, deterministic, **kwargs)
        if was_training:
            model.policy.set_training_mode(True)
        return actions, state

    def values(self, observations: Any) -> Array:
        """Returns the critic's output for a batch of one: a value per action, or a single value."""
        policy = self.model.policy
        with evaluating(policy):
            inputs = policy.obs_to_tensor(self._model_inputs(observations, None)[0])[0]
            if hasattr(policy, "predict_values"):
                values = policy.predict_values(inputs)
            elif hasattr(policy, "q_net"):
                values = policy.q_net(inputs)
            elif hasattr(policy, "quantile_net"):
                values = policy.quantile_net(inputs).mean(dim=1)
            else:
                estimates = policy.critic(inputs, policy._predict(inputs, deterministic=True))
                values = sum(estimate.mean() for estimate in estimates) / len(estimates)
        return np.ravel(values.cpu().double().numpy())

    def write_to(self, archive: ZipFile) -> None:
        """Copies in what the model's `save` writes, so that its own `load` reads our files too."""
        buffer = io.BytesIO()
        self.model.save(buffer)
        with ZipFile(buffer) as saved:
            for member in saved.namelist():
                archive.writestr(member, saved.read(member))

    @classmethod
    def read_from(cls, archive: ZipFile, game: Game | None) -> "NetworkAgent":
        """Loads the model on the CPU, with the algorithm that its saved data point to."""
        require("sb3", "a saved network")
        import cloudpickle

        data = json.loads(archive.read("data"))
        policy_class = cloudpickle.loads(base64.b64decode(data["policy_class"][":serialized:"]))
        candidates = [name for setting, name in _ALGORITHM_OF_SETTING.items() if setting in data]
        candidates += [_ALGORITHM_OF_POLICY.get(base.__name__, "") for base in policy_class.__mro__]
        fallback = ALGORITHMS["ppo" if "clip_range" in data else "a2c"]
        algorithm = resolve_name(next(filter(None, candidates), fallback))
        with borrowed_generators():  # Loading seeds them, and draws the first weights from torch's.
            return cls(algorithm.load(archive.filename, device="cpu"), game)


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Runs a torch module without gradients or dropout, and then restores each part's mode."""
    import torch

    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


def stacked(observations: Any) -> Any:
    """Stacks observations into a batch: an array, or a dict of arrays."""
    if not isinstance(observations[0], dict):
        return np.asarray(observations)
    return {name: np.array([obs[name] for obs in observations]) for name in observations[0]}
