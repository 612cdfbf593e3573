"""N-step advantage actor-critic, in NumPy. As a script: a2c_numpy.py STEPS SEED GAMMA."""

import sys

import gymnasium as gym
import numpy as np
from network import Network, log_softmax

N_ENVS, N_STEPS = 4, 8
ACTOR_RATE, CRITIC_RATE, ENTROPY_BONUS = 1e-3, 4e-3, 0.01


def as_rows(obs):
    return np.array(obs, np.float32).reshape(N_ENVS, -1)


class Agent:
    def __init__(self, size, n_actions, rng):
        self.actor, self.critic = Network(size, n_actions, rng), Network(size, 1, rng)
        self.episode_returns = []

    def act(self, obs):
        return int(self.actor(np.ravel(obs)).argmax())

    def value(self, obs):
        return float(self.critic(np.ravel(obs))[0])

    def sample(self, obs, rng):
        logits = self.actor(obs)
        # Adding Gumbel noise makes the argmax a draw from the softmax.
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    def update(self, obs, actions, returns, valid):
        weights = valid / max(valid.sum(), 1)
        values = self.critic(obs)[:, 0]
        advantages = returns - values
        self.critic.descend((weights * (values - returns))[:, None], CRITIC_RATE)
        log_probs = log_softmax(self.actor(obs))
        probs = np.exp(log_probs)
        entropy = -(probs * log_probs).sum(axis=1, keepdims=True)
        chosen = np.eye(probs.shape[1])[actions]
        slope = advantages[:, None] * (probs - chosen)
        slope += ENTROPY_BONUS * probs * (log_probs + entropy)
        self.actor.descend(weights[:, None] * slope, ACTOR_RATE)


def n_step_returns(rewards, next_values, terminated, truncated, gamma):
    returns, ahead = np.zeros_like(rewards), next_values[-1]
    for t in reversed(range(N_STEPS)):
        # A time limit cuts the sum short, so the critic stands in for the rest.
        ahead = np.where(truncated[t], next_values[t], ahead)
        ahead = rewards[t] + gamma * np.where(terminated[t], 0, ahead)
        returns[t] = ahead
    return returns


def train(make_env, steps, seed, gamma=0.99):
    envs, rng = gym.vector.SyncVectorEnv([make_env] * N_ENVS), np.random.default_rng(seed)
    size = int(np.prod(envs.single_observation_space.shape))
    agent = Agent(size, int(envs.single_action_space.n), rng)
    seen, reached = np.zeros((2, N_STEPS, N_ENVS, size), np.float32)
    actions = np.zeros((N_STEPS, N_ENVS), np.int64)
    rewards = np.zeros((N_STEPS, N_ENVS), np.float32)
    terminated, truncated, valid = np.zeros((3, N_STEPS, N_ENVS), bool)
    obs = as_rows(envs.reset(seed=seed)[0])
    ended, scores = np.zeros(N_ENVS, bool), np.zeros(N_ENVS)
    for _ in range(steps // (N_STEPS * N_ENVS)):
        for t in range(N_STEPS):
            # The step after an episode's end only resets the env, so it is left out of the loss.
            valid[t] = ~ended
            seen[t], actions[t] = obs, agent.sample(obs, rng)
            next_obs, reward, terminated[t], truncated[t], _ = envs.step(actions[t])
            obs = as_rows(next_obs)
            reached[t], rewards[t] = obs, reward
            ended = terminated[t] | truncated[t]
            scores += reward
            agent.episode_returns.extend(scores[ended])
            scores[ended] = 0
        next_values = agent.critic(reached.reshape(-1, size)).reshape(N_STEPS, N_ENVS)
        returns = n_step_returns(rewards, next_values, terminated, truncated, gamma)
        agent.update(seen.reshape(-1, size), actions.ravel(), returns.ravel(), valid.ravel())
    envs.close()
    return agent


if __name__ == "__main__":
    steps, seed, gamma = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    agent = train(lambda: gym.make("CartPole-v1"), steps, seed, gamma)
    print(np.mean(agent.episode_returns[-20:]))
