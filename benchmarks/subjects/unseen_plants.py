"""Faults to plant in the NumPy A2C, written without sight of the probes.

The kinds are model-labelled.
"""

from plants import Fault

UNSEEN = [
    Fault(
        "a2c_numpy",
        "the entropy term overwrites the policy gradient",
        "no-learning",
        {"slope += ENTROPY_BONUS": "slope = ENTROPY_BONUS"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the score is taken for the likeliest action, not the one sampled",
        "no-learning",
        {"[actions]\n": "[probs.argmax(axis=1)]\n"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the advantage is the value minus the return",
        "sign",
        {"advantages = returns - values": "advantages = values - returns"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the observation buffer is made with the action buffer's integer type",
        "observations",
        {"N_ENVS, size), np.float32)": "N_ENVS, size), np.int64)"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the current observation is never advanced after the first reset",
        "observations",
        {
            ("obs = as_rows(next_obs)\n            reached[t], rewards[t] = obs, reward"): (
                "reached[t], rewards[t] = as_rows(next_obs), reward"
            )
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "rewards are clipped to the unit range, as for atari",
        "rewards",
        {"rewards[t] = obs, reward": "rewards[t] = obs, np.clip(reward, -1, 1)"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the terminal mask covers the last reward as well as the future",
        "rewards",
        {
            "rewards[t] + gamma * np.where(terminated[t], 0, ahead)": (
                "np.where(terminated[t], 0, rewards[t] + gamma * ahead)"
            )
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "actions are flattened env by env and everything else step by step",
        "alignment",
        {"actions.ravel()": "actions.T.ravel()"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "a column of values broadcasts against the returns in the critic's loss",
        "alignment",
        {
            "(weights * (values - returns))[:, None]": (
                "(weights * (values[:, None] - returns)).mean(axis=1, keepdims=True)"
            )
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "returns start from zero at the end of a rollout",
        "credit",
        {"np.zeros_like(rewards), next_values[-1]": ("np.zeros_like(rewards), np.zeros(N_ENVS)")},
        None,
    ),
    Fault(
        "a2c_numpy",
        "returns are accumulated from the first step to the last",
        "credit",
        {"reversed(range(N_STEPS))": "range(N_STEPS)"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the bootstrap value is discounted once more before the backward sum",
        "discount",
        {
            "np.zeros_like(rewards), next_values[-1]": (
                "np.zeros_like(rewards), gamma * next_values[-1]"
            )
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "a trace decay multiplies gamma with no value mixed in",
        "discount",
        {"rewards[t] + gamma * np.where": "rewards[t] + gamma * 0.95 * np.where"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "a terminal state is bootstrapped from like a time limit",
        "termination",
        {
            "np.where(truncated[t], next_values[t], ahead)": (
                "np.where(terminated[t] | truncated[t], next_values[t], ahead)"
            ),
            "np.where(terminated[t], 0, ahead)": "ahead",
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "the bootstrap at a rollout's last step escapes the terminal mask",
        "termination",
        {
            "np.where(terminated[t], 0, ahead)": (
                "np.where(terminated[t] & (t < N_STEPS - 1), 0, ahead)"
            )
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "one done flag stands for both kinds of ending in the returns",
        "truncation",
        {
            "(rewards, next_values, terminated, truncated, gamma)\n        agent": (
                "(rewards, next_values, terminated | truncated, truncated, gamma)\n        agent"
            )
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "a time limit bootstraps from the observation before the last",
        "truncation",
        {
            "next_values, terminated, truncated, gamma):": (
                "values, next_values, terminated, truncated, gamma):"
            ),
            "np.where(truncated[t], next_values[t], ahead)": (
                "np.where(truncated[t], values[t], ahead)"
            ),
            "returns = n_step_returns(rewards, ": (
                "values = agent.critic(seen.reshape(-1, size)).reshape(N_STEPS, N_ENVS)\n"
                "        returns = n_step_returns(rewards, values, "
            ),
        },
        None,
    ),
    Fault(
        "a2c_numpy",
        "the loss is averaged over every step, resets included",
        "autoreset",
        {"valid / max(valid.sum(), 1)": "np.full(len(valid), 1 / len(valid))"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "rollouts take the likeliest action and never sample",
        "exploration",
        {"(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)": "logits.argmax(axis=1)"},
        None,
    ),
    Fault(
        "a2c_numpy",
        "the critic is fitted to the advantages, not the returns",
        "critic",
        {"weights * (values - returns)": "weights * (values - advantages)"},
        None,
    ),
]
