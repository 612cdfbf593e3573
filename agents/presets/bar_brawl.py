"""The learners' presets for the bar brawl. Each answer pays at once, hence `gamma` is 0."""

from ...core.game import Game
from .defaults import Preset


def _table_steps(game: Game) -> int:
    """Returns a table's budget. It has a row per crowd and set of suspects, so it grows fast.

    Past six patrons it could not be filled in any reasonable time, and more steps would be wasted.
    """
    is_large = game.options["suspects"] and game.options["patrons"] in (5, 6)
    return 100_000_000 if is_large else 20_000_000


_BAR_TABLE: Preset = {
    "steps": _table_steps,
    "gamma": 0.0,
    "bonus": 0.5,  # An answer that was lucky once must be tried until its penalty shows.
}
_BAR_NETWORK: Preset = {
    "steps": 3_000_000,
    "gamma": 0.0,
    "net_arch": [64, 64],  # It has to check the crowd against every pair of suspects.
}
_BAR_GRADIENT = _BAR_NETWORK | {
    "ent_coef": 0.8,  # With less, a policy that fears the penalty stops trying "fight" at all.
    "normalize_advantage": False,  # The entropy bonus must keep its size beside the rewards.
}
_BAR_PPO = _BAR_GRADIENT | {
    "n_envs": 512,  # A rollout must hold some of the rare penalties.
    "n_epochs": 2,  # Fresh games cost less than more passes over old ones.
    "learning_rate": 6e-3,  # Rewards that come at once give clear gradients, so steps can be large.
}

PRESETS: dict[str, Preset] = {
    "q-learning": _BAR_TABLE,
    "sarsa": _BAR_TABLE,
    "monte-carlo": _BAR_TABLE,
    # With no future to predict, the critic can be small.
    "ppo": _BAR_PPO | {"net_arch": {"pi": [64, 64], "vf": [32]}},
    "dqn": _BAR_NETWORK
    | {
        "steps": 1_000_000,
        # The Huber loss fits the median of large rewards, which would hide a rare penalty.
        "reward_scale": 0.05,
        "learning_rate": 6e-3,  # As for PPO.
        # Random answers end the game early, so it soon plays greedily, but never stops testing.
        "exploration_fraction": 0.02,
        "exploration_final_eps": 0.2,
    },
    "a2c": _BAR_GRADIENT
    | {
        "ent_coef": 1.2,  # Nothing clips its updates, so it gives up on "fight" sooner than PPO.
        "use_rms_prop": False,  # Adam's momentum smooths the rare penalties.
        # It updates only once per rollout, so it does so often and in large steps.
        "learning_rate": 0.01,
        "n_steps": 4,
    },
    "maskable-ppo": _BAR_PPO,
    "recurrent-ppo": _BAR_PPO
    | {
        # An LSTM is slow, so it gets fewer steps and envs, and one layer after it.
        "steps": 1_000_000,
        "n_envs": 256,
        "net_arch": [64],
        "n_steps": 20,  # Gradients then reach back over the default number of evenings.
        "batch_size": 1280,  # This is a whole number of those sequences.
        "ent_coef": 0.5,  # A shorter run has less time to sharpen its answers.
        # The actor has to remember the suspects, and the critic does not.
        "policy_kwargs": {"lstm_hidden_size": 64, "enable_critic_lstm": False},
    },
}
