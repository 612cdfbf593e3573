"""Defines a probe: a tiny game, and the checks that a learner trained on it must pass."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Floats

# An episode opens and closes with a step at which nothing is at stake. A fault at either end of an
# episode then costs both actions the same, and shows only in the probe that is built for it.
OPENING, CLOSING = "opening", "closing"
_SWEEPS = 200


class Move(NamedTuple):
    """What one action does in one situation.

    Attributes:
        reward: What the action pays.
        to: The situations that may follow, all equally likely. With none, the episode terminates.
        truncates: Whether a time limit ends the episode after this step.
        final: The situation whose observation is the final one, if the episode terminates.
        next_start: Where the next episode starts. That means nothing to a sound learner, but it
            misleads one that lets value leak from one episode into another.
    """

    reward: float
    to: tuple[str, ...] = (CLOSING,)
    truncates: bool = False
    final: str = CLOSING
    next_start: str | None = None


class ProbeState(NamedTuple):
    """A state of a probe.

    Attributes:
        moves: What each of the two actions does.
        weight: How often the opening step leads here, relative to the other situations.
        looks_like: The name of its observation, if it shares that with other situations.
        is_dim: Whether all the numbers of its observation lie between -0.5 and 0.5.
        between: Two situations whose observations its own lies halfway between, in a Box.
        allowed_action: The only action that its mask allows, if the mask does not allow both.
        at_step: If set, it comes at this step of each rollout, counted from 1, and at no other.
        reset_step_rewards: What each action is paid by a step that only resets the env, after an
            episode whose final observation was this one.
        target: The best continuous action, as a share of its range. Others pay less.
        shown_before: What a policy is shown before it is reset and asked about this situation.
    """

    moves: tuple[Move, Move]
    weight: int = 1
    looks_like: str | None = None
    is_dim: bool = False
    between: tuple[str, ...] = ()
    allowed_action: int | None = None
    at_step: int | None = None
    reset_step_rewards: tuple[float, float] = (0, 0)
    target: float | None = None
    shown_before: tuple[str, ...] = ()

    def mirrored(self) -> "ProbeState":
        """Return this situation with its two actions swapped."""
        return self._replace(
            moves=self.moves[::-1],
            reset_step_rewards=self.reset_step_rewards[::-1],
            allowed_action=None if self.allowed_action is None else 1 - self.allowed_action,
            target=None if self.target is None else 1 - self.target,
        )


class Check(NamedTuple):
    """Something that a sound learner gets right. Checks of a critic are named "values ...".

    Attributes:
        kinds: The kinds of fault that it tests for. A check with none is a hint, which cannot fail
            and only helps to tell one cause from another.
        where: Begins a sentence about its situations, as in "Just before a time limit".
        measure: The key in `measures.MEASURES` of the function that reads it from a run.
        situations: What is measured. For values these come in pairs, whose difference is taken, so
            that what follows both, and any entropy bonus, cancels.
        control: Another check that must be right in the same run for this one to count.
        is_hard: Whether a sound learner may need longer for it than for the simplest probes.
        is_optional: Whether it may stay undecided in a learner that passes.
    """

    kinds: tuple[str, ...]
    where: str
    measure: str
    situations: tuple[str, ...]
    control: str | None = None
    is_hard: bool = False
    is_optional: bool = False


def is_of_values(check_name: str) -> bool:
    return check_name.startswith("values")


@dataclass(frozen=True)
class Probe:
    """A game with two actions, and its checks. `framed` makes one.

    Attributes:
        asks: The question that it puts to the learner, for the report.
        starts: Where episodes start, all equally likely.
        bounds: The lowest and highest value of each dimension of a continuous action.
        rollout: The length of the rollouts to whose steps its situations are tied.
        truncation_chance: The chance that a move which `truncates` does end the episode.
        can_repeat: Whether an episode may go through it many times, for a script that plays few.
    """

    name: str
    asks: str
    situations: dict[str, ProbeState]
    checks: dict[str, Check]
    starts: tuple[str, ...] = (OPENING,)
    bounds: tuple[tuple[float, float], ...] = ((-1, 1),)
    rollout: int | None = None
    truncation_chance: float = 1
    can_repeat: bool = True

    @property
    def observation_names(self) -> list[str]:
        return list(dict.fromkeys(map(self.observation_name, self.situations)))

    def observation_name(self, situation: str) -> str:
        return self.situations[situation].looks_like or situation

    @property
    def kinds(self) -> set[str]:
        """The kinds of fault that its checks test for."""
        return {kind for check in self.checks.values() for kind in check.kinds}

    def mirrored(self) -> Self:
        """Return this probe with its two actions swapped."""
        mirrored = {name: situation.mirrored() for name, situation in self.situations.items()}
        return replace(self, situations=mirrored)

    def as_hints(self) -> Self:
        """Return this probe with checks that cannot fail."""
        hints = {name: check._replace(kinds=()) for name, check in self.checks.items()}
        return replace(self, checks=hints)

    def paid_at_once(self, check_name: str, gamma: float) -> Self:
        """Return a check's control, in which its choices pay their true values at once."""
        check, values = self.checks[check_name], self.action_values(gamma)
        situations = dict(self.situations)
        for name in check.situations:
            first, second = (Move(float(value)) for value in values[name])
            situations[name] = situations[name]._replace(moves=(first, second))
        checks = {check_name: check._replace(kinds=(), control=None)}
        return replace(self, name=f"{self.name}-control", situations=situations, checks=checks)

    def without_values(self) -> "Probe":
        """Return this probe without the checks of a critic, and the situations only they need."""
        checks = {name: check for name, check in self.checks.items() if not is_of_values(name)}
        dropped = [self.checks[name] for name in self.checks.keys() - checks]
        valued = {name for check in dropped for name in check.situations}
        asked = {name for check in checks.values() for name in check.situations}
        entries = {
            name
            for name, situation in self.situations.items()
            if situation.weight or situation.at_step
        }
        kept = self.reached_from((entries - valued) | asked, across_episodes=True)
        situations = {name: self.situations[name] for name in self.situations if name in kept}
        starts = tuple(name for name in self.starts if name in {*kept, OPENING})
        return replace(self, situations=_with_frame(situations), checks=checks, starts=starts)

    def reached_from(self, names: Iterable[str], across_episodes: bool = False) -> set[str]:
        """Return these situations and all that can follow them."""
        reached, waiting = set[str](), set(names)
        while waiting:
            reached.add(name := waiting.pop())
            for move in self.situations[name].moves:
                after_the_end = [move.final, move.next_start or CLOSING] if across_episodes else []
                waiting |= {*move.to, *after_the_end} - reached
        return reached

    def action_values(self, gamma: float) -> dict[str, Floats]:
        """Return the optimal action values of each situation, by value iteration.

        No time limit is applied, because a sound critic looks past one.
        """
        names = list(self.situations)
        rewards, chances = np.zeros((len(names), 2)), np.zeros((len(names), 2, len(names)))
        for state, situation in enumerate(self.situations.values()):
            for action, move in enumerate(situation.moves):
                is_allowed = situation.allowed_action in (None, action)
                rewards[state, action] = move.reward if is_allowed else -np.inf
                for name in move.to:
                    chances[state, action, names.index(name)] += 1 / len(move.to)
        values = rewards
        for _ in range(_SWEEPS):
            values = rewards + gamma * chances @ values.max(axis=1)
        return dict(zip(names, values, strict=True))


def _with_frame(situations: dict[str, ProbeState]) -> dict[str, ProbeState]:
    inner = {name: situations[name] for name in situations if name not in (OPENING, CLOSING)}
    entries = tuple(name for name, situation in inner.items() for _ in range(situation.weight))
    frame = {OPENING: plain(0, *entries, weight=0), CLOSING: either(Move(0, ()), weight=0)}
    return inner | frame


def framed(
    name: str, asks: str, situations: dict[str, ProbeState], checks: dict[str, Check]
) -> Probe:
    """Return a probe whose episodes pass from an opening step to one of these situations."""
    return Probe(name, asks, _with_frame(situations), checks)


def either(move: Move, weight: int = 1) -> ProbeState:
    """Return a situation in which both actions make this move, so no policy changes its value."""
    return ProbeState((move, move), weight)


def plain(reward: float, *to: str, weight: int = 1) -> ProbeState:
    """Return a situation in which both actions pay this reward, and lead to one of `to`."""
    return either(Move(reward, to or (CLOSING,)), weight)


def choice_of(right: Move, wrong: Move, right_action: int = 0, weight: int = 1) -> ProbeState:
    return ProbeState((wrong, right) if right_action else (right, wrong), weight)


def choices(
    name: str, right: Move, wrong: Move, copies: int = 2, weight: int = 1
) -> dict[str, ProbeState]:
    """Return copies of a choice, in turn mirrored, so that a liking for one action cannot pass."""
    return {
        f"{name} {copy + 1}": choice_of(right, wrong, copy % 2, weight) for copy in range(copies)
    }
