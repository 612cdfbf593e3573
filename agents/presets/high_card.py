"""The learners' presets for the high-card game."""

from .defaults import Preset

_CARD_TABLE: Preset = {"bonus": 0.25}  # Most cards are sure to lose, so less exploring pays.
# A win comes once in some 75 steps, and a better threshold gains little, so these take many steps.
_CARD_GRADIENT: Preset = {
    "steps": 3_000_000,
    "n_envs": 1024,  # A rollout must hold many wins.
    "input_scale": 4.0,  # A sharp threshold then needs smaller weights.
    "ent_coef": 0.003,  # The bonus is paid at every card, and must not outweigh the one win.
}
_CARD_PPO = _CARD_GRADIENT | {
    "n_steps": 32,  # A win reaches this far back within one rollout.
    "batch_size": 4096,  # A minibatch must hold dozens of wins.
    "n_epochs": 2,  # Fresh games cost less than more passes over old ones.
    "learning_rate": 5e-3,  # Large minibatches allow large steps.
}

PRESETS: dict[str, Preset] = {
    "q-learning": _CARD_TABLE,
    "sarsa": _CARD_TABLE,
    "monte-carlo": _CARD_TABLE,
    "ppo": _CARD_PPO,
    "dqn": {
        "steps": 1_000_000,
        "input_scale": 4.0,  # As above.
        "learning_rate": 1e-3,  # Near the threshold the two values are close, so steps are small.
        "exploration_final_eps": 0.02,  # A random "take" ends the game before the late cards.
    },
    "a2c": _CARD_GRADIENT,
    "maskable-ppo": _CARD_PPO,
    "recurrent-ppo": _CARD_PPO | {"steps": 1_000_000, "n_envs": 512},  # An LSTM is slow.
}
