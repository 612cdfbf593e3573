"""Monty Hall's chapter. `monty_hall.js` draws the doors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.display.scene import listed
from ....envs.monty_hall.game import MontyHall
from ....envs.monty_hall.model import GO_ON, WIN, MontyModel
from ....envs.monty_hall.rules import HELD, OPEN
from ..chapter import Chapter, Topic, Variants

_FIRST_PICK = 0  # The state in which every game starts.
_MOST_DOORS = 10
_ROUNDING = 1e-12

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
    board = "games/monty_hall"
    title = "Monty Hall"
    question = "When should you switch?"
    learner_hint = "Watch its estimates for keeping and for switching move apart."
    variants = Variants(
        "host",
        "Host",
        {host: name for host, (name, _) in _HOSTS.items()},
        challenge=("devil", "Send it to the devil"),
    )

    @classmethod
    def suits(cls, game: MontyHall) -> bool:
        is_classic = game.prizes == game.rounds == 1 and game.prize_odds is None
        return is_classic and game.doors <= _MOST_DOORS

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
            shown = listed("door", opened)
            text = f"You hold door {held[0] + 1}. The host opens {shown}: pizza. Keep, or switch?"
            reason = _HOSTS[self.game.host][1]
        return {
            "held": held[0] if held else None,
            "opened": opened,
            "chances": self._chances(state).tolist(),
            "ways": self._ways(state),
            "text": text,
            "reason": reason,
        }

    def _ways(self, state: int) -> list[dict[str, Any]]:
        """Each way that the game could have gone after this first pick, if they are few."""
        if state == _FIRST_PICK or self.game.doors > 3:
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
        """The model never places the prize, so this gives its chances after a win or a loss."""
        if branch == GO_ON:
            return {}
        chances = self._chances(state) * ((np.arange(self.game.doors) == action) == (branch == WIN))
        if state != _FIRST_PICK:
            text = f"You {self.model.describe_action(state, action)[1]}."
        elif self.game.host == "fall":
            text = "The host stumbles into the prize's door."
        else:
            text = f"The host makes no offer, so you get door {action + 1}."
        return {"text": text, "prizeChances": (chances / chances.sum()).tolist()}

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
        return Topic("The host offers a switch", names)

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
