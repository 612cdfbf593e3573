"""The learners' presets: a base per learner, and changes to it per game. `train` overrides any.

Tabular settings are explained in `tabular.Settings`. Networks take Stable-Baselines3's own, and
`n_envs`, `net_arch`, `anneal` (the learning rate falls to 0) and `input_scale`.
"""

from typing import Any

from ..envs.game import Game

Preset = dict[str, Any]

_NETWORK: Preset = {"gamma": 1.0, "anneal": True, "net_arch": [32, 32], "input_scale": 2.0}
_PPO: Preset = _NETWORK | {
    "n_envs": 256,
    "n_steps": 128,
    "batch_size": 4096,
    "n_epochs": 4,
    "learning_rate": 3e-3,
}

BASES: dict[str, Preset] = {
    "q-learning": {},
    "monte-carlo": {},
    "ppo": _PPO,
    "dqn": _NETWORK | {"n_envs": 64, "learning_rate": 3e-3, "batch_size": 512, "train_freq": 4},
    "a2c": _NETWORK | {"n_envs": 256, "n_steps": 8, "learning_rate": 3e-3},
    "maskable-ppo": _PPO,
    "recurrent-ppo": _PPO | {"policy_kwargs": {"lstm_hidden_size": 32}},
}
CHANGES: dict[str, dict[str, Preset]] = {}


def preset_for(learner: str, game: Game) -> Preset:
    return {"steps": 100_000} | BASES[learner] | CHANGES.get(game.id, {}).get(learner, {})


def brief_steps(learner: str, game: Game) -> int:
    return 100000
