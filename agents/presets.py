"""The learners' presets: a base per learner, and changes to it per game. `train` overrides any.

Tabular settings are explained in `tabular.Settings`. Networks take Stable-Baselines3's own, and
`n_envs`, `net_arch`, `anneal` (the learning rate falls to 0), `input_scale` and `reward_scale`.
They were tuned on seeds from 100 on; docs/learning.md reports seeds 0 to 4.
"""

from typing import Any

from ..envs.game import Game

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

BASES: dict[str, Preset] = {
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

# A win comes once in some 75 steps, and the threshold is worth little, so batches are large.
_CARD_TABLE: Preset = {"steps": 100_000_000, "bonus": 0.25}
_CARD_GRADIENT: Preset = {"steps": 3_000_000, "n_envs": 1024, "input_scale": 4.0, "ent_coef": 0.003}
_CARD_PPO = _CARD_GRADIENT | {
    "n_steps": 32,
    "batch_size": 4096,
    "n_epochs": 2,
    "learning_rate": 5e-3,
}

# Each answer pays at once, hence gamma=0. A policy that has learned to fear the penalty stops
# trying "fight" at all, unless much entropy is asked of it.
_BAR_TABLE: Preset = {"steps": 20_000_000, "gamma": 0.0, "bonus": 0.5}
_BAR_NETWORK: Preset = {"steps": 3_000_000, "gamma": 0.0, "net_arch": [64, 64]}
_BAR_GRADIENT = _BAR_NETWORK | {"ent_coef": 0.8, "normalize_advantage": False}
_BAR_PPO = _BAR_GRADIENT | {"n_envs": 512, "n_epochs": 2, "learning_rate": 6e-3}

CHANGES: dict[str, dict[str, Preset]] = {
    "HighCard-v0": {
        "q-learning": _CARD_TABLE,
        "monte-carlo": _CARD_TABLE,
        "ppo": _CARD_PPO,
        "dqn": {
            "steps": 1_000_000,
            "input_scale": 4.0,
            "learning_rate": 1e-3,
            "exploration_final_eps": 0.02,
        },
        "a2c": _CARD_GRADIENT,
        "maskable-ppo": _CARD_PPO,
        "recurrent-ppo": _CARD_PPO | {"steps": 1_000_000, "n_envs": 512},
    },
    "BarBrawl-v0": {
        "q-learning": _BAR_TABLE,
        "monte-carlo": _BAR_TABLE,
        "ppo": _BAR_PPO,
        # DQN's Huber loss fits the median of large rewards, which would hide a rare penalty.
        "dqn": _BAR_NETWORK
        | {
            "steps": 1_000_000,
            "reward_scale": 0.05,
            "learning_rate": 6e-3,
            "exploration_fraction": 0.02,
            "exploration_final_eps": 0.2,
        },
        "a2c": _BAR_GRADIENT
        | {"ent_coef": 1.2, "use_rms_prop": False, "learning_rate": 0.01, "n_steps": 4},
        "maskable-ppo": _BAR_PPO,
        "recurrent-ppo": _BAR_PPO
        | {
            "steps": 1_000_000,
            "n_envs": 256,
            "n_steps": 20,
            "batch_size": 1280,
            "ent_coef": 0.5,
            "net_arch": [64],
            "policy_kwargs": {"lstm_hidden_size": 64, "enable_critic_lstm": False},
        },
    },
}


def preset_for(learner: str, game: Game) -> Preset:
    return BASES[learner] | CHANGES.get(game.id, {}).get(learner, {})
