"""Monty Hall's chapter. `monty_hall.js` draws the doors."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.display.scene import listed
from ....envs.monty_hall.game import MontyHall
from ....envs.monty_hall.model import GO_ON, MontyModel
from ....envs.monty_hall.rules import HELD, OPEN
from ..chapter import Chapter, EstimateRow, Variants

_FIRST_PICK = 0  # The state in which every game starts.
_ROUNDING, _DECIMALS = 1e-12, 10
_MOST_ESTIMATE_ROWS = 12
_BY_BAYES = "These follow from the rules and all that you have seen, by Bayes' rule."

# For each host: his name in the menu, and what an offer from him tells you.
_HOSTS = {
    "standard": (
        "Standard: always offers a switch",
        "Your first pick is usually wrong. The host can always find pizza to show, so that makes "
        "your door no likelier. But whenever your pick is wrong, he has to leave the prize closed.",
    ),
    "devil": (
        "Devil: offers only if you are right",
        "The devil makes an offer only when you hold the prize, so the offer itself gives it away.",
    ),
    "angel": (
        "Angel: offers only if you are wrong",
        "The angel makes an offer only when you hold pizza, so the offer itself tells you to move.",
    ),
    "fall": (
        "Clumsy: opens a door blindly",
        "He missed the prize by luck. That is easier when you hold it, which makes your door "
        "likelier: just enough that switching gains nothing.",
    ),
    "crawl": (
        "Lazy: opens the lowest door he may",
        "If he walks past a door, it must hide the prize. If he does not, the closed doors are "
        "equally likely.",
    ),
    "no_offer": ("Silent: never offers", ""),
}


class MontyChapter(Chapter[MontyHall]):
    model: MontyModel
    board = dealer = "games/monty_hall"
    title = "Monty Hall"
    question = "When should you switch?"
    learner_hint = "Watch its estimates for keeping and for switching move apart."
    variants = Variants(
        "host",
        "Host",
        {host: name for host, (name, _) in _HOSTS.items()},
        challenge=("devil", "Send it to the devil"),
    )

    @property
    def _is_classic(self) -> bool:
        return self.game.prizes == self.game.rounds == 1 and self.game.prize_odds is None

    @property
    def setup(self) -> dict[str, Any]:
        return {"placements": [np.flatnonzero(row).tolist() for row in self.model.placements]}

    def _offers_made(self, state: int) -> int:
        return len(self._doors(state, OPEN)) // self.game.reveals

    def _doors(self, state: int, status: int) -> list[int]:
        """Returns the doors that are HELD, or those that are OPEN."""
        return list(map(int, np.flatnonzero(self.observations[state] == status)))

    def _prize_chances(self, state: int) -> Floats:
        return np.array(list(self.model.beliefs(state).values()))

    def choices(self, state: int) -> list[str | None]:
        doors = range(self.game.doors)
        return [self.model.describe_action(state, door)[1].capitalize() for door in doors]

    def view(self, state: int) -> dict[str, Any]:
        held, opened = self._doors(state, HELD), self._doors(state, OPEN)
        if state == _FIRST_PICK:
            text = "Pick a door."
            reason = "Nothing tells the doors apart yet, so any first pick is as good as another."
        else:
            before = self._doors(self.model.parent[state], OPEN)
            shown = listed("door", [door for door in opened if door not in before])
            text = f"You hold door {held[0] + 1}. The host opens {shown}: pizza. Keep, or switch?"
            reason = _HOSTS[self.game.host][1]
        odds = self.model.placement_chances[state].tolist()
        return {
            "held": held[0] if held else None,
            "opened": opened,
            "chances": self._prize_chances(state).tolist(),
            **({"odds": odds} if self.game.prizes > 1 else {}),
            "ways": self._probability_tree(state),
            "text": text,
            "reason": reason if self._is_classic else _BY_BAYES,
        }

    def _probability_tree(self, state: int) -> list[dict[str, Any]]:
        """Lists each (prize, opened door) that can follow this first pick, in a small game."""
        if state == _FIRST_PICK or self.game.doors > 3 or self.game.prizes > 1:
            return []
        model, (held,) = self.model, self._doors(state, HELD)
        offers = np.flatnonzero(model.node_of == model.node_of[state]).tolist()
        offered = model.chance[_FIRST_PICK, held, GO_ON]
        ways = []
        for prize, remaining in enumerate(self._prize_chances(_FIRST_PICK)):
            for offer in offers:
                chance = offered * model.arrival[offer] * self._prize_chances(offer)[prize]
                remaining -= chance
                opened = self._doors(offer, OPEN)[0]
                ways.append({"prize": prize, "opened": opened, "chance": chance})
            ways.append({"prize": prize, "opened": None, "chance": remaining})
        return [way for way in ways if way["chance"] > _ROUNDING]

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        if branch == GO_ON:
            return {}
        if self._offers_made(state) == self.game.rounds:
            return {"text": f"You {self.model.describe_action(state, action)[1]}."}
        if self.game.host == "fall":
            return {"text": "The host stumbles into a door with a prize."}
        return {"text": f"The host makes no offer, so you get door {action + 1}."}

    @property
    def rows_note(self) -> str:
        if self.game.host not in ("fall", "devil", "angel"):
            return ""
        how_often = (
            f"{self.model.chance[_FIRST_PICK, 0, GO_ON]:.1%}" if self._is_classic else "some"
        )
        return (
            f"This host offers a switch in only {how_often} of the games. The figures for keeping "
            "and for switching count only those."
        )

    @cached_property
    def _action_values(self) -> Floats:
        return self.solution.action_values().round(_DECIMALS)

    def _switch_values(self, state: int) -> list[float]:
        """Returns the distinct values of switching, from the best down."""
        others = ~np.isin(self.observations[state], (HELD, OPEN))
        return sorted({*self._action_values[state, others].tolist()}, reverse=True)

    def _move_name(self, state: int, door: int) -> str | None:
        if self.observations[state, door] in (HELD, OPEN):
            return "Keep" if self.observations[state, door] == HELD else None
        values = self._switch_values(state)
        if len(values) == 1:
            return "Switch"
        rank = values.index(self._action_values[state, door]) + 1
        return "Best switch" if rank == 1 else f"Switch (rank {rank})"

    @cached_property
    def _situations(self) -> dict[int, tuple[int, str]]:
        """Groups each round's offers by their action values, and numbers and labels the groups.

        It maps a state to its group. The label is empty if the round has only one group.
        """
        rounds: dict[int, dict[tuple[float, ...], list[int]]] = {}
        for state in range(_FIRST_PICK + 1, len(self.observations)):
            (held,) = self._doors(state, HELD)
            values = self._action_values[state, held], *self._switch_values(state)
            rounds.setdefault(self._offers_made(state), {}).setdefault(values, []).append(state)
        situations: dict[int, tuple[int, str]] = {}
        for groups in rounds.values():
            for number, states in enumerate(groups.values()):
                words = self._situation_words(states) if len(groups) > 1 else ""
                situations |= dict.fromkeys(states, (number, words))
        return situations

    def _situation_words(self, states: list[int]) -> str:
        if self.game.host == "crawl" and self._is_classic:
            gives_it_away = self._prize_chances(states[0]).max() > 1 - _ROUNDING
            return "He walks past a door" if gives_it_away else "He walks past no door"
        example = self.model.describe(states[0]).capitalize()
        return f"{example}, or the like" if len(states) > 1 else example

    def tally_row(self, state: int, action: int) -> tuple[str, str] | None:
        if state == _FIRST_PICK or (name := self._move_name(state, action)) is None:
            return None
        words = {"Keep": "You kept", "Switch": "You switched"}.get(name, name)
        return words, self._situations[state][1]

    def estimate_row(self, state: int) -> EstimateRow | None:
        if state == _FIRST_PICK:
            return None
        if self.game.rounds > 1:
            # The learner does not see the earlier rounds, so it gets a row for each offer.
            observation, offer = self.observations[state], self._offers_made(state)
            names: list[str | None] = ["Keep" if door == HELD else "Switch" for door in observation]
            return EstimateRow(f"Offer {offer} of a switch", names, offer)
        number, words = self._situations[state]
        if number >= _MOST_ESTIMATE_ROWS:
            return None
        names = [self._move_name(state, door) for door in range(self.game.doors)]
        return EstimateRow(words or "The host offers a switch", names, number)

    @property
    def strategies(self) -> Mapping[str, str]:
        return {
            "switch": "Always switch",
            "keep": "Always keep",
            "random": "Toss a coin" if self.game.doors == 3 else "Choose at random",
            "optimal": "Best play for this host",
        }

    @property
    def training_games(self) -> int:
        return 1_000 if self.game.doors == 3 else 20_000
