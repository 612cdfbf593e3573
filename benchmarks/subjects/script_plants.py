"""Faults for the script `actor_critic.py`.

The first ten follow the mutation operators of RLMutation (Tambon and others, ICST 2023). The kinds
are model-labelled.
"""

from plants import Fault

_UPDATE = "    later = critic(next_obs)[:, 0]\n"
_FAULTS = [
    (
        "Mangled: next observations and rewards come from two other steps",
        "alignment",
        {_UPDATE: f"    rewards, next_obs = map(rng.permutation, (rewards, next_obs))\n{_UPDATE}"},
    ),
    (
        "Random: next observations and rewards come from one other step",
        "alignment",
        {
            _UPDATE: "    other = rng.permutation(ROLLOUT)\n"
            f"    rewards, next_obs = rewards[other], next_obs[other]\n{_UPDATE}"
        },
    ),
    (
        "Repeat: each step has the reward and next observation of the one before",
        "alignment",
        {
            _UPDATE: "    rewards, next_obs = np.roll(rewards, 1), np.roll(next_obs, 1, 0)\n"
            + _UPDATE
        },
    ),
    ("No discount factor", "discount", {"float(sys.argv[3])": "1.0"}),
    (
        "Missing terminal state: no ending is stored",
        "termination",
        {"next_obs, terminated, truncated))": "next_obs, False, truncated))"},
    ),
    ("No reverse: the trace runs forwards", "credit", {"reversed(range(": "list(range("}),
    ("Missing state update", "observations", {"    obs = next_obs\n": ""}),
    ("Incorrect loss: the actor's has the wrong sign", "sign", {"(-gain_slope": "(gain_slope"}),
    (
        "Optimiser change: the actor takes plain gradient steps at Adam's rate",
        "no-learning",
        {
            "actor.descend(-gain_slope[:, None] / ROLLOUT, RATE / 4)": (
                "actor.backward(-gain_slope[:, None] / ROLLOUT)\n"
                "    actor.parameters -= RATE / 4 * actor.gradient"
            )
        },
    ),
    (
        "Reward noise: a tenth of each reward",
        "rewards",
        {"= rewards + gamma": "= rewards * rng.normal(1, 0.1, ROLLOUT) + gamma"},
    ),
    (
        "the observation from reset is dropped",
        "observations",
        {"obs, _ = env.reset()": "env.reset()"},
    ),
    (
        "observations are stored as whole numbers",
        "observations",
        {
            "((obs, action, reward, next_obs,": (
                "((obs.astype(int), action, reward, next_obs.astype(int),"
            )
        },
    ),
    (
        "the episode's score so far is stored as the reward",
        "rewards",
        {"((obs, action, reward,": "((obs, action, scores[-1],"},
    ),
    (
        "the end of an episode masks its reward too",
        "rewards",
        {"rewards + gamma * ~terminated * later": "~terminated * (rewards + gamma * later)"},
    ),
    (
        "each action is stored one step late",
        "alignment",
        {"(actions - chances)": "(np.roll(actions, 1) - chances)"},
    ),
    (
        "the trace is cut by the flag of the next step",
        "termination",
        {"goes_on = ~(terminated | truncated)": "goes_on = np.roll(~(terminated | truncated), -1)"},
    ),
    (
        "the next observation is stored after the reset",
        "truncation",
        {
            "        scores.append(0.0)\n": "        scores.append(0.0)\n"
            "        rollout[-1] = (*rollout[-1][:3], obs, *rollout[-1][4:])\n"
        },
    ),
    (
        "the last step of a rollout is taken for an ending",
        "credit",
        {"    values = critic(obs)[:, 0]\n": "    later[-1] = 0\n    values = critic(obs)[:, 0]\n"},
    ),
    (
        "the likelier action is always taken",
        "exploration",
        {"rng.random() < chance_of_second(obs)": "0.5 < chance_of_second(obs)"},
    ),
    (
        "the critic's loss has the wrong sign",
        "critic",
        {"(values - returns)[:, None]": "(returns - values)[:, None]"},
    ),
]
IN_SCRIPT = [Fault("actor_critic", *fault, None) for fault in _FAULTS]
