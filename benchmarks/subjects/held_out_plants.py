"""Faults to plant in the Retrace learner of `held_out.py`, with `plants.planted`.

The kinds are model-labelled, and were chosen without sight of the probes or their verdicts.
"""

from plants import Fault

HELD_OUT = [
    Fault(
        "held_out",
        "the optimiser holds the target network, so the online one is never trained",
        "no-learning",
        {"q.descend(slope / real": "target.descend(slope / real"},
        None,
    ),
    Fault(
        "held_out",
        "the policy takes the first of an ascending sort for the best action",
        "sign",
        {"-np.inf)).argmax())": "np.inf)).argsort()[0])"},
        None,
    ),
    Fault(
        "held_out",
        "the sequence keeps observations as bytes, as it did for pixels",
        "observations",
        {
            "for x in sequences]\n": (
                "for x in sequences]\n"
                "            self.fields[0] = self.fields[0].astype(np.uint8)\n"
            )
        },
        None,
    ),
    Fault(
        "held_out",
        "every sequence starts with the run's first observation",
        "observations",
        {
            "    spent = 0\n": "    spent, first = 0, obs.copy()\n",
            "= [obs.copy()], [masks]": "= [first], [masks]",
        },
        None,
    ),
    Fault(
        "held_out",
        "rewards are clipped to between -1 and 1",
        "rewards",
        {"returns = rewards +": "returns = np.clip(rewards, -1, 1) +"},
        None,
    ),
    Fault(
        "held_out",
        "the loss is the absolute error, so values settle on medians",
        "critic",
        {"= errors * real": "= np.sign(errors) * real"},
        None,
    ),
    Fault(
        "held_out",
        "rewards are flattened env first and the rest time first",
        "alignment",
        {"returns = rewards +": "returns = rewards.T.reshape(LENGTH, BATCH) +"},
        None,
    ),
    Fault(
        "held_out",
        "the bootstrap reads this step's value, not the next step's",
        "alignment",
        {"discounts * expected[1:]": "discounts * expected[:-1]"},
        None,
    ),
    Fault(
        "held_out",
        "the actor takes its likeliest action instead of drawing one",
        "exploration",
        {"(behaviour / rng.exponential(size=behaviour.shape)).argmax": "behaviour.argmax"},
        None,
    ),
    Fault(
        "held_out",
        "the last step of a sequence does not bootstrap",
        "credit",
        {"    goes_on = ~": "    discounts[-1] = 0\n    goes_on = ~"},
        None,
    ),
    Fault(
        "held_out",
        "the bootstrap averages over actions without the policy's weights",
        "backup",
        {"(policy * slow).sum(axis=-1)": "(masks * slow).sum(axis=-1) / masks.sum(axis=-1)"},
        None,
    ),
    Fault(
        "held_out",
        "the trace is not cut after an exploring action",
        "backup",
        {
            "TRACE * np.minimum(1, policy[taken] / chances)": "np.full(chances.shape, TRACE)",
            "returns[t + 1] - baseline[t + 1]": "returns[t + 1] - expected[t + 1]",
        },
        None,
    ),
    Fault(
        "held_out",
        "each step is discounted by gamma times lambda",
        "discount",
        {"discounts = gamma *": "discounts = gamma * TRACE *"},
        None,
    ),
    Fault(
        "held_out",
        "an episode's end is missed when it falls on a sequence's last step",
        "termination",
        {"    goes_on = ~": "    discounts[-1] = gamma\n    goes_on = ~"},
        None,
    ),
    Fault(
        "held_out",
        "a time limit stops the bootstrap as an end does",
        "truncation",
        {"gamma * ~terminated": "gamma * ~(terminated | truncated)"},
        None,
    ),
    Fault(
        "held_out",
        "the trace runs on through a time limit",
        "truncation",
        {"goes_on = ~(terminated | truncated)": "goes_on = ~terminated"},
        None,
    ),
    Fault(
        "held_out",
        "a reset step that opens a sequence is taken for a transition",
        "autoreset",
        {"    errors = values": "    real[0] = True\n    errors = values"},
        None,
    ),
    Fault(
        "held_out",
        "the target policy ignores the masks",
        "masks",
        {"softmax(values, masks, TARGET": "softmax(values, np.ones_like(masks), TARGET"},
        None,
    ),
]
