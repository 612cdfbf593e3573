"""Each learner's default settings, and how they change with the kind of game.

Tabular settings are explained in `tabular/updates.py`. Networks take Stable-Baselines3's own, and
`n_envs`, `net_arch`, `anneal` (the learning rate falls to 0), `input_scale` and `reward_scale`.
`fitting.py` then fits some to the size of a game and to its rewards.
A comment gives the reason for a setting. Its exact value was found on seeds from 100 on, which the
benchmarks do not use. `steps` is what the default games need, with some to spare.
"""

from typing import Any

from ...core.game import CompiledGame, Game
from ...core.registry import load_part

Preset = dict[str, Any]

_TABLE: Preset = {
    "steps": 4_000_000,
    "bonus": 0.3,  # This is about the noise in one reward of 0 or 1.
    "recency": 2,  # Early returns come from poor play, so later ones count for more.
}
_NETWORK: Preset = {
    "gamma": 1.0,  # A policy is graded on its undiscounted total.
    "learning_rate": 3e-3,  # Large batches allow ten times Stable-Baselines3's usual rate.
    "anneal": True,  # The last policy is the one you get, so it must converge.
    "net_arch": [32, 32],  # The games show only a few numbers.
    "n_envs": 256,  # A call to the network costs about the same for one game as for hundreds.
    "input_scale": 2.0,  # Inputs then run from -1 to 1.
    "reward_scale": 1.0,
}
_POLICY_GRADIENT = _NETWORK | {
    "steps": 300_000,
    "ent_coef": 0.01,  # Without it, a policy settles on the first action that pays.
}
_PPO = _POLICY_GRADIENT | {
    "n_steps": 16,  # With so many envs, short rollouts keep the updates frequent.
    "batch_size": 1024,  # Rewards are mostly luck, which a large minibatch averages out.
    "n_epochs": 4,  # Fresh games cost less than more passes over old ones.
}

LEARNERS: dict[str, Preset] = {
    "q-learning": _TABLE | {"trace": 0.9},  # A last reward reaches the first step in one episode.
    "sarsa": _TABLE | {"trace": 0.9},  # Likewise.
    "monte-carlo": _TABLE,
    "ppo": _PPO | {"features": "plain"},
    "dqn": _NETWORK
    | {
        "steps": 200_000,
        "train_freq": 1,  # One step of all the envs is already hundreds of new transitions.
        "batch_size": 1024,  # As for PPO.
        "target_update_interval": 4096,  # Values travel back one step with each such update.
    },
    "a2c": _POLICY_GRADIENT | {"n_steps": 8},  # It updates only once per rollout.
    "maskable-ppo": _PPO,
    # An LSTM is slow, so it is small and takes fewer steps.
    "recurrent-ppo": _PPO | {"steps": 100_000, "policy_kwargs": {"lstm_hidden_size": 32}},
}

# Where episodes may loop, a discount makes ending sooner worth more than going round for nothing.
_LOOPING_PPO: Preset = {
    "gamma": 0.99,
    "n_envs": 64,  # Fewer envs each play for longer, and so get to a distant goal.
    "n_steps": 64,  # A rollout is then long enough to reach it.
    "batch_size": 512,  # More updates carry values further.
    "ent_coef": 0.05,  # The goal has to be found by wandering.
    "max_grad_norm": 100.0,  # Otherwise the critic's large gradients would scale down the actor's.
    "net_arch": [64],  # Numbered states share nothing, so width helps more than depth.
}
_LOOPING_TABLE: Preset = {
    "gamma": 0.995,
    "epsilon": 0.3,  # Rewards may be of any size, so this explores where `bonus` is too small.
}
_LOOPING_TD = _LOOPING_TABLE | {
    "trace": 0.5,  # With so many random actions, returns say less about the best play.
    "recency": 100,  # Values propagate through many states, so old estimates must fade fast.
}
# Sarsa and Monte Carlo learn to guard against their own random actions, so those must become rare.
_ON_POLICY: Preset = {"final_epsilon": 0.05}
_LOOPING: dict[str, Preset] = {
    "q-learning": _LOOPING_TD,
    "sarsa": _LOOPING_TD | _ON_POLICY,
    # Whole returns are noisier than TD targets, so it averages more and takes more steps.
    "monte-carlo": _LOOPING_TABLE | _ON_POLICY | {"recency": 20, "steps": 20_000_000},
    "ppo": _LOOPING_PPO,
    "dqn": {
        "gamma": 0.99,
        "n_envs": 64,  # As for PPO.
        "batch_size": 256,  # It shrinks with the envs, so each step is replayed as often.
        "target_update_interval": 512,  # Values have further to travel.
        "net_arch": [64, 64],  # There are more states to tell apart.
    },
    "a2c": {"gamma": 0.99},
    "maskable-ppo": _LOOPING_PPO,
    "recurrent-ppo": {"gamma": 0.99},
}

# A game that runs in Python is one env, and a hundred times slower than the compiled engine. So it
# gets fewer steps, and settings near Stable-Baselines3's own, which are made for one env.
_ONE_ENV: Preset = {"steps": 100_000, "n_envs": 1, "learning_rate": 1e-3}
_ONE_ENV_PPO = _ONE_ENV | {"n_steps": 1024, "batch_size": 128, "n_epochs": 8, "ent_coef": 0.01}
_IN_PYTHON: dict[str, Preset] = {
    "q-learning": {"steps": 500_000},
    "sarsa": {"steps": 500_000},
    "monte-carlo": {"steps": 500_000},
    "ppo": _ONE_ENV_PPO,
    "dqn": _ONE_ENV | {"train_freq": 8, "batch_size": 128, "target_update_interval": 500},
    "a2c": _ONE_ENV | {"n_steps": 32},
    "maskable-ppo": _ONE_ENV_PPO,
    "recurrent-ppo": _ONE_ENV_PPO | {"steps": 50_000},
}


def preset_for(learner: str, game: Game, gamma: float) -> Preset:
    """Returns a learner's default settings for a game whose rewards are discounted by `gamma`."""
    preset = dict(LEARNERS[learner])
    if game.longest_episode is None:
        preset |= _LOOPING[learner]
    if not isinstance(game, CompiledGame):
        preset |= _IN_PYTHON[learner]
    if gamma < 1:
        preset["gamma"] = gamma
    changes: dict[str, Preset] = load_part(game.id, "presets") or {}
    preset |= changes.get(learner, {})
    if callable(preset["steps"]):  # A game's own preset may depend on its options.
        preset["steps"] = preset["steps"](game)
    return preset
