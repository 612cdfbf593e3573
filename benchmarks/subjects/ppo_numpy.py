"""A small PPO on four environments. As a script: ppo_numpy.py STEPS SEED GAMMA."""

import sys

import gymnasium as gym
import numpy as np
from network import Network, log_softmax

ENVS, HORIZON, EPOCHS, MINIBATCH = 4, 64, 4, 64
LAMBDA, CLIP, ENTROPY, ACTOR_RATE, CRITIC_RATE = 0.95, 0.2, 0.01, 1e-3, 3e-3


class Agent:
    def __init__(self, inputs, choices, rng):
        self.actor, self.critic = Network(inputs, choices, rng), Network(inputs, 1, rng)
        self.scores = []

    def act(self, obs):
        return int(self.actor(np.ravel(obs)).argmax())

    def value(self, obs):
        return float(self.critic(np.ravel(obs))[0])

    def update(self, obs, actions, old_logp, advantages, returns):
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        logp = log_softmax(self.actor(obs))
        probs, taken = np.exp(logp), np.eye(logp.shape[1])[actions]
        ratio = np.exp((logp * taken).sum(axis=1) - old_logp)
        unclipped = ratio * advantages
        clipped = np.clip(ratio, 1 - CLIP, 1 + CLIP) * advantages
        gain = np.where(unclipped <= clipped, unclipped, 0)[:, None] * (taken - probs)
        entropy = -(probs * logp).sum(axis=1, keepdims=True)
        gain -= ENTROPY * probs * (logp + entropy)
        self.actor.descend(-gain / len(obs), ACTOR_RATE)
        error = self.critic(obs) - returns[:, None]
        self.critic.descend(error / len(obs), CRITIC_RATE)


def estimate_advantages(rewards, values, dones, last_value, gamma):
    advantages, trace = np.zeros_like(rewards), 0.0
    for t in reversed(range(HORIZON)):
        next_value = last_value if t == HORIZON - 1 else values[t + 1]
        alive = 1 - dones[t]
        delta = rewards[t] + gamma * alive * next_value - values[t]
        trace = delta + gamma * LAMBDA * alive * trace
        advantages[t] = trace
    return advantages


def train(make_env, steps, seed, gamma=0.99):
    rng = np.random.default_rng(seed)
    envs = gym.vector.SyncVectorEnv(
        [make_env] * ENVS, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP
    )
    inputs = int(np.prod(envs.single_observation_space.shape))
    agent = Agent(inputs, int(envs.single_action_space.n), rng)
    states = np.zeros((HORIZON, ENVS, inputs), np.float32)
    actions = np.zeros((HORIZON, ENVS), int)
    logps, values, rewards, dones = np.zeros((4, HORIZON, ENVS))
    obs, _ = envs.reset(seed=seed)
    score = np.zeros(ENVS)
    for _ in range(max(1, steps // (HORIZON * ENVS))):
        for t in range(HORIZON):
            states[t] = obs.reshape(ENVS, inputs)
            logp = log_softmax(agent.actor(states[t]))
            action = (logp + rng.gumbel(size=logp.shape)).argmax(axis=1)
            actions[t], logps[t] = action, logp[np.arange(ENVS), action]
            values[t] = agent.critic(states[t])[:, 0]
            obs, reward, terminated, truncated, info = envs.step(action)
            done = terminated | truncated
            rewards[t], dones[t] = reward, done
            # A time limit is no real end, so add the value of where the episode stopped.
            for i in np.flatnonzero(truncated & ~terminated):
                rewards[t, i] += gamma * agent.value(info["final_obs"][i])
            score += reward
            agent.scores.extend(score[done])
            score[done] = 0
        last_value = agent.critic(obs.reshape(ENVS, inputs))[:, 0]
        advantages = estimate_advantages(rewards, values, dones, last_value, gamma)
        returns = advantages + values
        batch = [states.reshape(-1, inputs), actions.ravel(), logps.ravel()]
        batch += [advantages.ravel(), returns.ravel()]
        for _ in range(EPOCHS):
            for rows in rng.permutation(HORIZON * ENVS).reshape(-1, MINIBATCH):
                agent.update(*(column[rows] for column in batch))
    envs.close()
    return agent


if __name__ == "__main__":
    steps, seed, gamma = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    agent = train(lambda: gym.make("CartPole-v1"), steps, seed, gamma)
    print(np.mean(agent.scores[-20:]))
