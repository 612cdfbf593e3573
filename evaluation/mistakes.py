"""Splits a policy's regret into mistakes, and shows them as a list, a table and a plot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.display.display import display_of
from ..core.display.scene import counted
from ..core.exact.model import Model
from ..core.exact.occupancy import Occupancy
from ..core.exact.solver import Solution
from ..core.game import Game
from ..reports.tables import Table
from .rounding import REWARD_TOLERANCE, reward_scales

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN, _MOST_CHANCES = 10, 8
_MOST_SITUATIONS = 100  # Whose chances are kept, unless `limit` says otherwise.
_TIE = 1e-13  # Below this share of a value, a gap between two actions is rounding.


@dataclass(frozen=True)
class Mistake:
    """A situation in which a policy departs from best play.

    Attributes:
        situation: What the player has seen, in words.
        action: What the policy does. `does` has it in words.
        best_action: What it should do. `should` has it in words.
        frequency: Times per episode that the policy is in this situation and acts so. With a
            discount, a later time counts for less.
        cost: Its share of the regret: the frequency times what the action loses.
        chances: The probabilities of what is hidden, given what was seen, if the game has them.
    """

    situation: str
    action: int
    best_action: int
    does: str
    should: str
    frequency: float
    cost: float
    chances: dict[str, float]

    def __str__(self) -> str:
        return f"{self.situation}: {self.does}, should {self.should}"


class _Losses:
    """Adds up how often each move is a mistake, and what that costs, by state and action.

    By the performance difference lemma, the regret is the sum over moves of the policy's
    occupancy times V*(s) - Q*(s, a). Each term is the cost of one mistake.
    """

    def __init__(self, solution: Solution, parts: Iterable[Occupancy]) -> None:
        self._solution, self._model = solution, solution.model
        shape = self._model.graph.allowed.shape
        self._frequency, self._cost, self._worst = np.zeros((3, *shape))
        self._better = np.zeros(shape, np.int64)  # The best action when the mistake cost most.
        self._first_stage, self._last_stage = np.full(shape, np.inf), np.zeros(shape)
        self._sometimes_right = np.zeros(shape, bool)
        self._rounding = REWARD_TOLERANCE * reward_scales(self._model.graph)
        for part in parts:
            self._add(part)

    def _add(self, part: Occupancy) -> None:
        states, flow = part.states, part.flow
        values = self._solution.action_values(part.stage)[states]
        allowed = np.where(self._model.graph.allowed[states], values, -np.inf)
        best = allowed.max(axis=1, keepdims=True)
        if self._model.stages:
            better = allowed.argmax(axis=1)
        else:
            better = self._solution.best_actions(part.stage)[states]
        with np.errstate(invalid="ignore"):  # Where even best play has -inf, no action loses.
            gap = np.where(np.isfinite(best), best - values, 0)
        rounding = self._rounding[states] + self._rounding[states, better][:, None]
        wrong = (abs(gap) > _TIE * abs(best) + rounding) & (flow > 0)
        cost = np.multiply(flow, gap, out=np.zeros_like(gap), where=wrong)
        forgone = part.trapped * best.max() if part.trapped else 0
        if forgone > rounding.min(initial=np.inf) and not wrong.any():
            # No single step of the loop loses anything, but staying in it for ever does.
            wrong = (flow > 0) & (np.arange(flow.shape[1]) != better[:, None])
            cost = wrong * forgone / max(1, wrong.sum())
        self._record(part, wrong, cost, better)

    def _record(self, part: Occupancy, wrong: Bools, cost: Floats, better: Ints) -> None:
        self._sometimes_right[part.states] |= (part.flow > 0) & ~wrong
        rows, actions = np.nonzero(wrong)
        moves, costs = (part.states[rows], actions), cost[rows, actions]
        self._frequency[moves] += part.flow[rows, actions]
        self._cost[moves] += costs
        self._better[moves] = np.where(
            abs(costs) >= self._worst[moves], better[rows], self._better[moves]
        )
        self._worst[moves] = np.maximum(abs(costs), self._worst[moves])
        self._first_stage[moves] = np.minimum(self._first_stage[moves], part.stage)
        self._last_stage[moves] = part.stage

    def __bool__(self) -> bool:
        return bool(self._cost.any())

    def most_costly(self, limit: int | None) -> Iterable[Mistake]:
        """Yields the mistakes by falling cost. States with the same description are merged."""
        model, (states, actions) = self._model, np.nonzero(self._cost)
        groups = model.topics(states) * self._cost.shape[1] + actions
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        frequencies = np.bincount(group, self._frequency[states, actions])
        costs = np.bincount(group, self._cost[states, actions])
        for index in np.argsort(-costs, kind="stable")[:limit]:
            state, action = int(states[first[index]]), int(actions[first[index]])
            better = int(self._better[state, action])
            yield Mistake(
                model.describe(state) + self._steps_left(state, action),
                action,
                better,
                model.describe_action(state, action)[0],
                model.describe_action(state, better)[1],
                float(frequencies[index]),
                float(costs[index]),
                model.beliefs(state),
            )

    def _steps_left(self, state: int, action: int) -> str:
        """Says with how many steps left a move is a mistake, if it is right at other times."""
        steps = self._solution.stages
        if not steps or self._model.stages or not self._sometimes_right[state, action]:
            return ""
        most = steps - int(self._first_stage[state, action])
        fewest = steps - int(self._last_stage[state, action])
        if fewest < most:
            return f", with {fewest:,} to {most:,} steps left"
        return f", with {counted(most, 'step')} left"


class Mistakes(list[Mistake]):
    """A list of mistakes, which a notebook shows as a table.

    Attributes:
        exact: False if the list is estimated from simulated play.
        note: What to bear in mind about the list, if anything.
        chances: For the first situations that the policy meets, with a mistake or without, the
            chances of what is hidden. It is empty for a game that does not tell them.
        chances_label: What those are chances of.
    """

    exact = True
    note: str | None = None
    chances_label = "chances"
    _is_discounted = False
    _has_any = False  # The list may be empty only because of its `limit`.

    def __init__(self, mistakes: Iterable[Mistake] = ()) -> None:
        super().__init__(mistakes)
        self.chances: dict[str, dict[str, float]] = {}

    def table(self, title: str, top: int, regret: float) -> Table:
        """Return a table of the first mistakes, with one row for the rest of the regret."""
        rows = []
        for mistake in self[:top]:
            words = self._with_chances(str(mistake), mistake.chances)
            rows.append((words, f"{mistake.frequency:.6f}", f"{mistake.cost:.6f}"))
        if (rest := regret - sum(mistake.cost for mistake in self[:top])) > 1e-9 * abs(regret):
            rows.append(("all the others", "", f"{rest:.6f}"))
        notes = [self.note] if self.note else []
        count = "discounted count" if self._is_discounted else "per episode"
        return Table(title, ["mistake", count, "cost"], rows, notes=notes)

    def without_mistakes(self, top: int) -> list[str]:
        """Return the lines to print for an empty list: a verdict, then the first situations."""
        situations = islice(self.chances.items(), top)
        return [self._verdict, *(self._with_chances(*situation) for situation in situations)]

    @property
    def _verdict(self) -> str:
        if self._has_any:
            return "It makes mistakes, but the limit leaves them all out."
        return "It makes no mistakes." if self.exact else f"It made no mistakes. {self.note}"

    def _with_chances(self, words: str, chances: dict[str, float]) -> str:
        return f"{words}\n  {self.chances_label}: {_in_words(chances)}" if chances else words

    def __repr__(self) -> str:
        if not self and (self.chances or self._has_any):
            return "\n".join(["[]", *self.without_mistakes(MOST_SHOWN)])
        return super().__repr__() + (f"\n{self.note}" if self.note else "")

    def _repr_html_(self) -> str:
        if self:
            total = sum(mistake.cost for mistake in self)
            return self.table("Mistakes, most costly first", MOST_SHOWN, total).html()
        situations = islice(self.chances.items(), MOST_SHOWN)
        rows = [(words, _in_words(chances)) for words, chances in situations]
        return Table(self._verdict, ["situation", self.chances_label], rows, words=2).html()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost of the first mistakes, on these Matplotlib axes or new ones."""
        from ..reports.plots import axes_or_new, draw_bars, label_axes

        shown = self[:MOST_SHOWN]
        axes = axes_or_new(ax, height=1.5 + len(shown) / 2)
        labels = [fill(str(mistake), 48, max_lines=3, placeholder=" …") for mistake in shown]
        draw_bars(axes, labels, [mistake.cost for mistake in shown])
        title = "Most costly mistakes" if self or self._has_any else "No mistakes"
        label_axes(axes, title if self.exact else f"{title}, estimated", "cost per episode")
        return axes


def _in_words(chances: dict[str, float]) -> str:
    likeliest = sorted(chances, key=lambda name: -chances[name])[:_MOST_CHANCES]
    shown = [f"{name} {chance:.1%}" for name, chance in chances.items() if name in likeliest]
    return ", ".join(shown) + ", ..." * (len(chances) > len(shown))


def mistakes_in(
    parts: Iterable[Occupancy], solution: Solution, game: Game, limit: int | None
) -> Mistakes:
    """Lists a policy's mistakes, from its occupancy in the model that the `solution` solves."""
    chances: dict[str, dict[str, float]] = {}
    if solution.model.beliefs(0):
        parts = _noting_chances(solution.model, parts, chances, limit or _MOST_SITUATIONS)
    losses = _Losses(solution, parts)
    mistakes = Mistakes(losses.most_costly(limit))
    mistakes._has_any, mistakes._is_discounted = bool(losses), solution.objective.gamma < 1
    mistakes.chances, mistakes.chances_label = chances, display_of(game).belief_label
    return mistakes


def _noting_chances(
    model: Model, parts: Iterable[Occupancy], chances: dict[str, dict[str, float]], most: int
) -> Iterator[Occupancy]:
    """Yields the parts unchanged, and adds the beliefs in the first `most` states to `chances`."""
    met: set[int] = set()
    for part in parts:
        states = part.states[part.flow.any(axis=1)].tolist() if len(met) < most else []
        for state in states:
            if state not in met and len(met) < most:
                met.add(state)
                words = model.describe(state)  # A user's game may word two situations alike.
                words = f"{words} ({len(met)})" if words in chances else words
                chances[words] = model.beliefs(state)
        yield part
