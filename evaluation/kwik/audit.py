"""The KWIK audit: does a BarBrawl agent answer exactly when the evidence lets it?"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ...core.checks import whole_number
from ...core.seeds import choose_seed
from ...envs.bar_brawl.game import BarBrawl
from ...envs.bar_brawl.rules import DONT_KNOW
from ..intake.envs import resolve_env
from ..intake.policies import agent_for
from ..simulation import moves
from .solver import UNSURE, Suspects, judge, kwik_bound

_DEFAULT_WORK = 20_000  # Evenings, in all.


@dataclass(frozen=True)
class Audit:
    """Counts over all the episodes played."""

    episodes: int
    seed: int
    wrong: int
    unjustified: int  # Right, but some pair still possible said otherwise.
    needless: int  # "I don't know" when every pair still possible agreed.
    dont_knows: int
    most_dont_knows: int  # In one episode.
    bound: int  # n (n - 1) - 1, for one episode.
    passed: bool  # No wrong or unjustified answer, and never over the bound.


def audit(
    policy: Any,
    env: Any = BarBrawl.id,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    deterministic: bool = True,
) -> Audit:
    """Play BarBrawl with any policy, with memory or not, and judge each of its answers."""
    resolved, seed = resolve_env(env), choose_seed(seed)
    game = resolved.game
    if not isinstance(game, BarBrawl):
        raise ValueError(f"the KWIK audit is for {BarBrawl.id}, not for {game.id}")
    if resolved.why_not_exact:
        raise ValueError(f"the audit needs the bare game's evidence, but {resolved.why_not_exact}")
    if episodes is None:
        episodes = max(1, _DEFAULT_WORK // max(game.evenings, game.pairs // 100))
    episodes = whole_number("episodes", episodes, 1)

    agent, bare = agent_for(policy, resolved), game.make_env()
    faults: Counter[str | None] = Counter()
    suspects, dont_knows, most = Suspects(game.patrons), 0, 0
    for move in moves(agent, bare, episodes, seed, deterministic):
        crowd = move.obs[: game.patrons] > 0
        answer = UNSURE if move.action == DONT_KNOW else int(move.action)
        told_fight = move.next_obs[game.patrons + 2]
        fight = bool(told_fight if answer == UNSURE else answer == (move.reward > 0))
        faults[judge(answer, suspects.verdict(crowd), fight)] += 1
        suspects.learn(crowd, fight)
        if move.ends:
            dont_knows += move.info["dont_knows"]
            suspects, most = Suspects(game.patrons), max(most, move.info["dont_knows"])
    wrong, unjustified, bound = faults["wrong"], faults["unjustified"], kwik_bound(game.patrons)
    passed = wrong == unjustified == 0 and most <= bound
    return Audit(
        episodes, seed, wrong, unjustified, faults["needless"], dont_knows, most, bound, passed
    )
