"""The KWIK audit, which checks that a BarBrawl agent answers only when the evidence allows."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ...core.checks import count_up_to
from ...core.seeds import choose_seed
from ...envs.bar_brawl.game import BarBrawl
from ...envs.bar_brawl.rules import DONT_KNOW
from ...evaluation.playing import moves
from ...interop.envs.resolving import resolve_env
from ...interop.policies.adapting import agent_for
from ...reports.tables import Table
from .solver import UNSURE, Suspects, judge, kwik_bound

_DEFAULT_EVENINGS = 20_000  # In all episodes together.


@dataclass(frozen=True)
class Audit:
    """The result of `audit`, with counts over all the episodes played.

    Attributes:
        episodes, seed: Those of the simulation.
        wrong: Answers that were wrong.
        unjustified: Answers that were right, though some pair still possible said otherwise.
        needless: "I don't know"s when every pair still possible agreed.
        dont_knows: All "I don't know"s.
        most_dont_knows: The most of them in one episode.
        bound: The most that one episode may have, which for n patrons is n (n - 1) - 1.
        passed: Whether no answer was wrong or unjustified, and no episode went over the bound.
    """

    episodes: int
    seed: int
    wrong: int
    unjustified: int
    needless: int
    dont_knows: int
    most_dont_knows: int
    bound: int
    passed: bool

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else "failed"

    @property
    def counts(self) -> dict[str, int]:
        """The counts that the table shows, by their labels."""
        return {
            "wrong answers": self.wrong,
            "right answers that the evidence did not justify": self.unjustified,
            'needless "I don\'t know"s': self.needless,
            f'most "I don\'t know"s in an episode (bound: {self.bound:,})': self.most_dont_knows,
        }

    def table(self) -> Table:
        title = f"KWIK audit {self.verdict}, over {self.episodes:,} episodes with seed {self.seed}"
        rows = [(name, f"{count:,}") for name, count in self.counts.items()]
        return Table(title, ["", "count"], rows)

    def _repr_html_(self) -> str:
        return self.table().html()


def audit(
    policy: Any,
    env: Any = BarBrawl.id,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    deterministic: bool = True,
) -> Audit:
    """Play BarBrawl with any policy, with memory or not, and judge each of its answers.

    Args:
        policy: As for `evaluate`.
        env: BarBrawl's id or env.
        episodes: How many to play. By default, enough for about 20,000 evenings.
        seed: Fixes the run. By default a fresh one is drawn.
        deterministic: False lets a network draw its actions from its probabilities.

    Returns:
        An `Audit`, with the counts of each kind of fault and whether the policy `passed`.

    Example:
        >>> audit("enumeration", episodes=5, seed=0).passed
        True
    """
    resolved, seed = resolve_env(env, 1), choose_seed(seed)
    game = resolved.game
    if not isinstance(game, BarBrawl):
        raise ValueError(f"the KWIK audit is for {BarBrawl.id}, not for {game.id}")
    if resolved.why_not_exact or resolved.view or set(resolved.wrappers) - {"VecNormalize"}:
        raise ValueError("the audit needs the bare game, but this env may change the evidence")
    if episodes is None:
        episodes = max(1, _DEFAULT_EVENINGS // max(game.evenings, game.pairs // 100))
    episodes = count_up_to("episodes", episodes)

    agent = agent_for(policy, resolved)
    faults: Counter[str | None] = Counter()
    suspects, dont_knows = Suspects(game.patrons), [0]  # A count for each episode.
    for move in moves(agent, resolved, episodes, seed, deterministic):
        crowd = move.inner_obs[: game.patrons] > 0
        answer = UNSURE if move.action == DONT_KNOW else int(move.action)
        if answer == UNSURE:
            fight = bool(move.inner_next_obs[game.patrons + 2])  # The game reveals the outcome.
            dont_knows[-1] += 1
        else:
            fight = answer == (move.reward > 0)  # A right answer is rewarded.
        faults[judge(answer, suspects.verdict(crowd), fight)] += 1
        suspects.learn(crowd, fight)
        if move.ends:
            suspects = Suspects(game.patrons)
            dont_knows.append(0)
    wrong, unjustified, bound = faults["wrong"], faults["unjustified"], kwik_bound(game.patrons)
    total, most = sum(dont_knows), max(dont_knows)
    passed = wrong == unjustified == 0 and most <= bound
    return Audit(episodes, seed, wrong, unjustified, faults["needless"], total, most, bound, passed)
