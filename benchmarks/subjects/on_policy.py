"""PPO with generalised advantage estimates, under SameStep autoreset."""

import numpy as np
from network import Network, log_softmax

ENVS, ROLLOUT, EPOCHS, MINIBATCH = 4, 16, 2, 32
GAMMA, LAMBDA, CLIP, ENTROPY = 0.9, 0.9, 0.2, 0.6
ACTOR_RATE, CRITIC_RATE = 0.002, 0.005


class Policy:
    gamma = GAMMA

    def __init__(self, actor, critic):
        self.actor, self.critic = actor, critic

    def value(self, obs):
        return float(self.critic(obs[None])[0, 0])

    def act(self, obs):
        return int(self.actor(obs[None]).argmax())


def flat(array):
    return array.reshape(ROLLOUT * ENVS, *array.shape[2:])


def advantages_of(rewards, ends, values, last_values):
    advantages, later = np.zeros((ROLLOUT, ENVS)), 0.0
    for step in reversed(range(ROLLOUT)):
        if step == ROLLOUT - 1:
            next_values, goes_on = last_values, 1.0 - ends[-1]
        else:
            next_values, goes_on = values[step + 1], 1.0 - ends[step]
        surprise = rewards[step] + GAMMA * goes_on * next_values - values[step]
        advantages[step] = later = surprise + GAMMA * LAMBDA * goes_on * later
    return advantages


def update(actor, critic, obs, actions, old_logs, advantages, returns, pace):
    logs = log_softmax(actor(obs))
    chances, taken = np.exp(logs), np.eye(logs.shape[1])[actions]
    ratios = np.exp((logs * taken).sum(axis=1) - old_logs)
    clipped = np.where(advantages > 0, ratios > 1 + CLIP, ratios < 1 - CLIP)
    gain_slope = (~clipped * ratios * advantages)[:, None] * (taken - chances)
    entropy_slope = -chances * (logs - (chances * logs).sum(axis=1, keepdims=True))
    # The entropy bonus fades, so that the critic ends up valuing a nearly greedy policy.
    bonus = ENTROPY * pace**2
    actor.descend(-(gain_slope + bonus * entropy_slope) / len(obs), pace * ACTOR_RATE)

    errors = critic(obs) - returns[:, None]
    critic.descend(errors / len(obs), pace * CRITIC_RATE)


def train(make_env, steps, seed):
    rng, envs = np.random.default_rng(seed), make_env(num_envs=ENVS, autoreset_mode="SameStep")
    inputs, choices = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
    actor, critic = Network(inputs, choices, rng), Network(inputs, 1, rng)
    seen = np.zeros((ROLLOUT, ENVS, inputs), np.float32)
    actions = np.zeros((ROLLOUT, ENVS), int)
    rewards = np.zeros((ROLLOUT, ENVS))
    old_logs, ends = np.zeros((2, ROLLOUT, ENVS))

    obs, _ = envs.reset(seed=seed)
    rollouts = steps // (ROLLOUT * ENVS)
    for rollout in range(rollouts):
        for step in range(ROLLOUT):
            logs = log_softmax(actor(obs))
            action = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
            seen[step], actions[step] = obs, action
            old_logs[step] = logs[np.arange(ENVS), action]
            obs, reward, terminated, truncated, info = envs.step(action)
            rewards[step] = reward
            ends[step] = terminated | truncated
            # A time limit cuts the trace like an end, so what would follow joins the reward.
            for env in np.flatnonzero(truncated & ~terminated):
                final_obs = info["final_obs"][env]
                rewards[step, env] += GAMMA * critic(final_obs[None])[0, 0]

        values = critic(flat(seen)).reshape(ROLLOUT, ENVS)
        last_values = critic(obs)[:, 0]
        advantages = advantages_of(rewards, ends, values, last_values)
        returns = advantages + values

        columns = flat(seen), flat(actions), flat(old_logs), flat(advantages), flat(returns)
        pace = 1 - rollout / rollouts
        for _ in range(EPOCHS):
            for batch in rng.permutation(ROLLOUT * ENVS).reshape(-1, MINIBATCH):
                update(actor, critic, *(column[batch] for column in columns), pace)
    return Policy(actor, critic)
