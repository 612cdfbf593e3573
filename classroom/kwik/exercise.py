"""Writes a bar brawl record to work through by hand, and its answer key."""

import gymnasium as gym
import numpy as np

from ...envs.bar_brawl.game import BarBrawl
from ...envs.bar_brawl.rules import DONT_KNOW
from .solver import UNSURE, WORDS, Suspects, kwik_bound


def make_exercise(game: BarBrawl, seed: int) -> tuple[str, str]:
    """Returns the text of a record and of its key, from the game's first episode with this seed."""
    env, patrons = gym.make(game.id, **game.options), game.patrons
    obs, info = env.reset(seed=seed)
    record = [",".join(["evening", *(f"patron {n + 1}" for n in range(patrons)), "fight"])]
    suspects, answers, dont_knows = Suspects(patrons), [], 0
    for evening in range(1, game.evenings + 1):
        crowd = obs[:patrons] > 0
        obs, *_, info = env.step(DONT_KNOW)  # Only this answer reveals the outcome.
        fight, answer = bool(obs[patrons + 2]), suspects.verdict(crowd)
        record.append(",".join(map(str, [evening, *np.append(crowd, fight).astype(int)])))
        remark = f"evening {evening}"
        if answer == UNSURE:
            suspects.learn(crowd, fight)
            dont_knows += 1
            remark += f": told {WORDS[fight].lower()}, which leaves {_describe_pairs(suspects)}"
        answers.append(f"{WORDS[answer]:<12}  # {remark}")
    settings = f"--patrons {patrons} --evenings {game.evenings} --attendance {game.attendance}"
    heading = [
        f"# The answers to: knowwhen exercise --seed {seed} {settings}",
        f"# The instigator is patron {info['instigator'] + 1} "
        f"and the peacemaker is patron {info['peacemaker'] + 1}.",
        f"# The evidence leaves {_describe_pairs(suspects)}. A pair is (instigator, peacemaker).",
        f'# "I don\'t know"s: {dont_knows:,}. The bound is {kwik_bound(patrons):,}.',
    ]
    return "\n".join([*record, ""]), "\n".join([*heading, *answers, ""])


def _describe_pairs(suspects: Suspects, most: int = 12) -> str:
    count = len(suspects.instigators)
    if count > most:
        return f"{count:,} pairs"
    pairs = zip(suspects.instigators + 1, suspects.peacemakers + 1, strict=True)
    return " ".join(f"({instigator}, {peacemaker})" for instigator, peacemaker in pairs)
