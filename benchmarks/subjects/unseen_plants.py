"""Faults to plant in the NumPy DQN.

They were written without sight of the probes, and their kinds are model-labelled.
"""

from plants import Fault

UNSEEN = [
    Fault(
        "dqn_numpy",
        "the optimiser steps the target network instead of the online one",
        "no-learning",
        {
            "values = self.online(buffer.obs[batch])": "values = self.target(buffer.obs[batch])",
            "self.online.descend(": "self.target.descend(",
        },
        None,
    ),
    Fault(
        "dqn_numpy",
        "the greedy action is the one with the lowest value",
        "sign",
        {"self.action_values(obs).argmax()": "self.action_values(obs).argmin()"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the observation is not advanced after a step",
        "observations",
        {"        obs = next_obs\n": ""},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the replay buffer stores observations as integers",
        "observations",
        {
            "np.float32)\n        self.next_obs": "np.int32)\n        self.next_obs",
            "np.float32)\n        self.actions": "np.int32)\n        self.actions",
        },
        None,
    ),
    Fault(
        "dqn_numpy",
        "the observation from a reset is thrown away",
        "observations",
        {"obs, episode_return = env.reset()[0]": "_, episode_return = env.reset()[0]"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the running episode return is stored as the reward",
        "rewards",
        {"window.append((seen, action, reward))": "window.append((seen, action, episode_return))"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the done mask zeroes the reward as well as the next value",
        "rewards",
        {"* next_values\n": "* next_values\n        targets *= 1 - buffer.dones[batch]\n"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "rewards are reduced to their sign",
        "rewards",
        {"(seen, action, reward)": "(seen, action, np.sign(reward))"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the window's first observation is stored with its last action",
        "alignment",
        {"buffer.add(first_obs, first_action,": "buffer.add(first_obs, action,"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "a column of targets is broadcast against a row of values",
        "alignment",
        {"values[rows, actions] - targets": "(values[rows, actions] - targets[:, None]).mean(0)"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the target network is never synchronised",
        "credit",
        {"        if step % SYNC_EVERY == 0:\n            agent.target.follow(agent.online)\n": ""},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the next value is that of the action taken in the first state",
        "backup",
        {"self.target(next_obs)[rows, next_actions]": "self.target(next_obs)[rows, actions]"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the next value is the mean over the actions",
        "backup",
        {"self.target(next_obs)[rows, next_actions]": "self.target(next_obs).mean(axis=1)"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the value after three steps is discounted only once",
        "discount",
        {"discount = gamma ** len(window)": "discount = gamma"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the rewards within the window are not discounted",
        "discount",
        {"gamma**k * r for k": "r for k"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the window is not flushed at an episode's end",
        "termination",
        {"while len(window) == N_STEPS or (ended and window):": "while len(window) == N_STEPS:"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "of the steps flushed at an episode's end only the last is marked done",
        "termination",
        {"np.ravel(next_obs), terminated)": "np.ravel(next_obs), terminated and not window)"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "a time limit is stored as a terminal state",
        "truncation",
        {"np.ravel(next_obs), terminated)": "np.ravel(next_obs), ended)"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "the random action is drawn from a range that leaves out the last action",
        "exploration",
        {"rng.integers(n_actions)": "rng.integers(n_actions - 1)"},
        None,
    ),
    Fault(
        "dqn_numpy",
        "every action is pulled towards the target of the one taken",
        "critic",
        {"slope[rows, actions] = errors / BATCH": "slope[:] = (values - targets[:, None]) / BATCH"},
        None,
    ),
]
