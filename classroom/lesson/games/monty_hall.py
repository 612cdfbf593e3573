"""Monty Hall's chapter. `monty_hall.js` draws the doors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.display.scene import listed
from ....envs.monty_hall.game import MontyHall
from ....envs.monty_hall.model import GO_ON, MontyModel
from ....envs.monty_hall.rules import HELD, OPEN
from ..chapter import Chapter, Topic, Variants

_FIRST_PICK = 0  # The state in which every game starts.
_ROUNDING = 1e-12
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
        return {"placements": [np.flatnonzero(one).tolist() for one in self.model.placements]}

    def _offers(self, state: int) -> int:
        """How many the host has made."""
        return len(self._doors(state, OPEN)) // self.game.reveals

    def _doors(self, state: int, seen_as: int) -> list[int]:
        return list(map(int, np.flatnonzero(self.observations[state] == seen_as)))

    def _chances(self, state: int) -> Floats:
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
            "chances": self._chances(state).tolist(),
            **({"odds": odds} if self.game.prizes > 1 else {}),
            "ways": self._ways(state),
            "text": text,
            "reason": reason if self._is_classic else _BY_BAYES,
        }

    def _ways(self, state: int) -> list[dict[str, Any]]:
        """Each way that the game could have gone after this first pick, if they are few."""
        if state == _FIRST_PICK or self.game.doors > 3 or self.game.prizes > 1:
            return []
        model, (held,) = self.model, self._doors(state, HELD)
        offers = np.flatnonzero(model.node_of == model.node_of[state]).tolist()
        offered = model.chance[_FIRST_PICK, held, GO_ON]
        ways = []
        for prize, left in enumerate(self._chances(_FIRST_PICK)):
            for offer in offers:
                chance = offered * model.arrival[offer] * self._chances(offer)[prize]
                left -= chance
                opened = self._doors(offer, OPEN)[0]
                ways.append({"prize": prize, "opened": opened, "chance": chance})
            ways.append({"prize": prize, "opened": None, "chance": left})
        return [way for way in ways if way["chance"] > _ROUNDING]

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        if branch == GO_ON:
            return {}
        if self._offers(state) == self.game.rounds:
            return {"text": f"You {self.model.describe_action(state, action)[1]}."}
        if self.game.host == "fall":
            return {"text": "The host stumbles into a door with a prize."}
        return {"text": f"The host makes no offer, so you get door {action + 1}."}

    def _keeps(self, state: int, door: int) -> bool:
        return bool(self.observations[state, door] == HELD)

    def tally_row(self, state: int, action: int) -> str | None:
        if state == _FIRST_PICK:
            return None
        return "You kept" if self._keeps(state, action) else "You switched"

    def topic(self, state: int) -> Topic | None:
        if state == _FIRST_PICK:
            return None
        doors = range(self.game.doors)
        names: list[str | None] = ["Keep" if self._keeps(state, one) else "Switch" for one in doors]
        offer = self._offers(state)
        which = f"Offer {offer} of a switch" if self.game.rounds > 1 else "The host offers a switch"
        return Topic(which, names, offer)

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
