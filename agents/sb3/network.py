"""A Stable-Baselines3 model as one of our agents. Nothing here imports torch until it is used."""

import io
import json
from importlib import import_module
from typing import Any
from zipfile import ZipFile

import numpy as np
from gymnasium.spaces import flatdim

from ...core.arrays import Array, Bools, Ints
from ...core.game import Game
from ...core.spaces import count_of
from ..agent import Agent, one_hot
from ..extras import require

_CELLS_PER_CALL = 2**23
ALGORITHMS = {
    "ppo": "stable_baselines3:PPO",
    "dqn": "stable_baselines3:DQN",
    "a2c": "stable_baselines3:A2C",
    "maskable-ppo": "sb3_contrib:MaskablePPO",
    "recurrent-ppo": "sb3_contrib:RecurrentPPO",
}
_ALGORITHM_OF_POLICY = {
    "stable_baselines3.dqn": "dqn",
    "sb3_contrib.common.maskable": "maskable-ppo",
    "sb3_contrib.common.recurrent": "recurrent-ppo",
}


def algorithm_class(name: str) -> Any:
    require("sb3", name)
    module, _, attribute = ALGORITHMS[name].partition(":")
    return getattr(import_module(module), attribute)


class NetworkAgent(Agent):
    def __init__(self, model: Any, game: Game | None = None) -> None:
        self.model, self.game, self.name = model, game, type(model).__name__
        self.normalizer = model.get_vec_normalize_env()
        self.observation_space, self.action_space = model.observation_space, model.action_space
        self.memoryless = not hasattr(model.policy, "lstm_actor")
        self.takes_masks = any("Maskable" in base.__name__ for base in type(model.policy).__mro__)
        self.seed(None)

    @property
    def lost_its_normalizer(self) -> bool:
        """Whether it was trained under a VecNormalize that is not at hand, as after loading."""
        seen, raw = self.model._last_obs, self.model._last_original_obs
        if self.normalizer is not None or raw is None:
            return False
        if not hasattr(self.model, "replay_buffer"):
            return True
        # Off-policy models always keep a raw observation, so look at what they last saw.
        return seen is not None and not all(map(self.observation_space.contains, seen))

    def seed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)
        self.reset()

    def _prepared(self, observations: Array, masks: Bools | None) -> tuple[Array, dict[str, Any]]:
        if self.takes_masks and masks is None and self.game:
            masks = self.game.masks(observations)
        if self.normalizer is not None:
            observations = self.normalizer.normalize_obs(observations)
        return observations, {"action_masks": masks} if self.takes_masks else {}

    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        rows = max(
            1, _CELLS_PER_CALL // flatdim(self.observation_space)
        )  # One-hot inputs are wide.
        parts = [slice(first, first + rows) for first in range(0, len(observations), rows)]
        return np.concatenate(
            [
                self._action_probs(
                    observations[part], deterministic, None if masks is None else masks[part]
                )
                for part in parts
            ]
        )

    def _action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        import torch

        seen, masking = self._prepared(observations, masks)
        model, count = self.model, self.model.action_space.n
        if deterministic or not hasattr(model.policy, "get_distribution"):
            greedy = one_hot(model.predict(seen, deterministic=True, **masking)[0], count)
            epsilon = 0 if deterministic else getattr(model, "exploration_rate", 0)
            return np.asarray(greedy * (1 - epsilon) + epsilon / count)
        model.policy.set_training_mode(False)
        with torch.no_grad():
            output = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0], **masking)
        return np.asarray(output.distribution.logits.double().softmax(-1).cpu().numpy())

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        import torch

        if self.memoryless and not deterministic and count_of(self.action_space):
            running = self.action_probs(observations, deterministic, masks).cumsum(axis=1)
            return (running[:, :-1] <= self._rng.random((len(running), 1))).sum(axis=1), None
        seen, masking = self._prepared(observations, masks)
        if deterministic:
            return self.model.predict(seen, state, starts, True, **masking)  # type: ignore[no-any-return]
        with torch.random.fork_rng(devices=[]):  # Leave the user's own torch stream as it was.
            torch.default_generator.manual_seed(int(self._rng.integers(2**63)))
            return self.model.predict(seen, state, starts, False, **masking)  # type: ignore[no-any-return]

    def write_to(self, archive: ZipFile) -> None:
        """Stable-Baselines3's own members, so that its `load` reads our files too."""
        buffer = io.BytesIO()
        self.model.save(buffer)
        with ZipFile(buffer) as saved:
            for member in saved.namelist():
                archive.writestr(member, saved.read(member))

    @classmethod
    def read_from(cls, archive: ZipFile, game: Game | None) -> "NetworkAgent":
        data = json.loads(archive.read("data"))
        home = data["policy_class"]["__module__"]
        name = next(
            (name for at, name in _ALGORITHM_OF_POLICY.items() if home.startswith(at)), None
        )
        name = name or ("ppo" if "clip_range" in data else "a2c")
        return cls(algorithm_class(name).load(archive.filename, device="cpu"), game)
