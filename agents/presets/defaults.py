"""The learners' presets: a base per learner, and changes to it per game. `train` overrides any.

Tabular settings are explained in `tabular.Settings`. Networks take Stable-Baselines3's own, and
`n_envs`, `net_arch`, `anneal` (the learning rate falls to 0), `input_scale` and `reward_scale`.
They were tuned on seeds from 100 on; docs/learning.md reports seeds 0 to 4.
"""

from typing import Any

from ...core.game import Game
from ...core.registry import load_part

Preset = dict[str, Any]

_TABLE: Preset = {"steps": 4_000_000, "bonus": 0.3, "recency": 2}
_NETWORK: Preset = {
    "gamma": 1.0,
    "anneal": True,
    "net_arch": [32, 32],
    "input_scale": 2.0,
    "reward_scale": 1.0,
}
_PPO = _NETWORK | {
    "steps": 300_000,
    "n_envs": 256,
    "n_steps": 16,
    "batch_size": 1024,
    "n_epochs": 4,
    "learning_rate": 3e-3,
    "ent_coef": 0.01,
}

LEARNERS: dict[str, Preset] = {
    "q-learning": _TABLE | {"trace": 0.9},
    "monte-carlo": _TABLE,
    "ppo": _PPO,
    "dqn": _NETWORK
    | {
        "steps": 200_000,
        "n_envs": 256,
        "train_freq": 1,
        "batch_size": 1024,
        "learning_rate": 3e-3,
        "target_update_interval": 4096,
    },
    "a2c": _NETWORK
    | {"steps": 300_000, "n_envs": 256, "n_steps": 8, "learning_rate": 3e-3, "ent_coef": 0.01},
    "maskable-ppo": _PPO,
    "recurrent-ppo": _PPO | {"steps": 100_000, "policy_kwargs": {"lstm_hidden_size": 32}},
}


def preset_for(learner: str, game: Game) -> Preset:
    changes: dict[str, Preset] = load_part(game.id, "presets") or {}
    return LEARNERS[learner] | changes.get(learner, {})
