"""Faults to plant in ppo_numpy.py.

Their kinds are model-labelled.
"""

from plants import Fault

IN_PPO = [
    Fault(
        "ppo_numpy",
        "the optimiser steps a copy of the actor that never acts",
        "no-learning",
        {
            "        self.scores = []\n": (
                "        self.scores, self.trained = [], Network(inputs, choices, rng)\n"
                "        self.trained.follow(self.actor)\n"
            ),
            "log_softmax(self.actor(obs))": "log_softmax(self.trained(obs))",
            "self.actor.descend(": "self.trained.descend(",
        },
        None,
    ),
    Fault(
        "ppo_numpy",
        "the advantage is the value minus the return",
        "sign",
        {"[advantages.ravel(), returns.ravel()]": "[(values - returns).ravel(), returns.ravel()]"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "rollouts take the likeliest action instead of sampling one",
        "exploration",
        {"(logp + rng.gumbel(size=logp.shape)).argmax(axis=1)": "logp.argmax(axis=1)"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the observation is refreshed only at the end of a rollout",
        "observations",
        {
            "obs, reward,": "next_obs, reward,",
            "last_value = agent": "obs = next_obs\n        last_value = agent",
        },
        None,
    ),
    Fault(
        "ppo_numpy",
        "the observation buffer holds integers",
        "observations",
        {"(HORIZON, ENVS, inputs), np.float32)": "(HORIZON, ENVS, inputs), np.int32)"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the reward of an episode's last step is masked out with the next value",
        "rewards",
        {"rewards[t] + gamma * alive * next_value": "alive * (rewards[t] + gamma * next_value)"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the episode's running score is stored as the reward",
        "rewards",
        {"rewards[t], dones[t] = reward, done": "rewards[t], dones[t] = score + reward, done"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "rewards are centred on each rollout's mean",
        "rewards",
        {"= estimate_advantages(rewards,": "= estimate_advantages(rewards - rewards.mean(),"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "advantages and returns are flattened by env and the rest by step",
        "alignment",
        {"[advantages.ravel(), returns.ravel()]": "[advantages.T.ravel(), returns.T.ravel()]"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the observation after the step is stored with the action",
        "alignment",
        {
            "            done = terminated | truncated\n": (
                "            states[t] = obs.reshape(ENVS, inputs)\n"
                "            done = terminated | truncated\n"
            )
        },
        None,
    ),
    Fault(
        "ppo_numpy",
        "the value loss broadcasts a column of values against a row of returns",
        "alignment",
        {
            "self.critic(obs) - returns[:, None]": (
                "(self.critic(obs) - returns).mean(axis=1, keepdims=True)"
            )
        },
        None,
    ),
    Fault(
        "ppo_numpy",
        "the advantage is left at zero on a rollout's last step",
        "credit",
        {"reversed(range(HORIZON))": "reversed(range(HORIZON - 1))"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the end of a rollout is not bootstrapped",
        "credit",
        {"last_value if t == HORIZON - 1": "0.0 if t == HORIZON - 1"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the advantages are accumulated forwards in time",
        "credit",
        {"reversed(range(HORIZON))": "range(HORIZON)"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the one-step error discounts by lambda, not gamma",
        "discount",
        {"gamma * alive * next_value": "LAMBDA * alive * next_value"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the value at a time limit is added undiscounted",
        "discount",
        {"+= gamma * agent.value(": "+= agent.value("},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the mask reads the previous step's done flag",
        "termination",
        {"alive = 1 - dones[t]": "alive = 1 - dones[t - 1] if t else 1.0"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the next value is not masked at an episode's end",
        "termination",
        {"gamma * alive * next_value": "gamma * next_value"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "a time limit is bootstrapped from the next episode's first observation",
        "truncation",
        {'info["final_obs"][i]': "obs[i]"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the envs reset on the next step, and that step is learned from",
        "autoreset",
        {"AutoresetMode.SAME_STEP": "AutoresetMode.NEXT_STEP", 'info["final_obs"][i]': "obs[i]"},
        None,
    ),
    Fault(
        "ppo_numpy",
        "the critic is fitted to the advantages, not the returns",
        "critic",
        {"returns = advantages + values": "returns = advantages"},
        None,
    ),
]
