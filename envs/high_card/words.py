"""The high-card game's rules in words."""

from ...core.display.scene import counted
from .options import CardOptions
from .rules import DECADES


def rules_in_words(game: CardOptions) -> str:
    standing = (
        "its rank among those turned" if game.shows_rank else "whether it is the highest so far"
    )
    also = f"You see each card's value, and are told {standing}."
    cards = {
        "hidden": f"No two are equal, and all that you learn of a card is {standing}.",
        "numbered": f"They are numbered from 1 to {game.deck_size:,}. {also}",
        "uniform": f"Each value is drawn evenly from 0 to 1. {also}",
        "disguised": "Each value is drawn evenly from 0 to a secret limit. That is 10 to a power "
        f"which is drawn evenly from 0 to {DECADES} for each game. {also}",
    }[game.deck]
    wins = "You score 1 if your card is {} of the whole deck, and else 0.".format
    reward = {
        "best": wins("the highest"),
        "second": wins("exactly the second-highest"),
        "top": wins(f"among the {game.top:,} highest"),
        "rank": "You score minus your card's rank in the whole deck: -1 for the highest, "
        f"down to -{game.deck_size:,} for the lowest.",
        "value": "You score your card's value.",
    }[game.goal]
    return (
        f"A shuffled deck of {counted(game.deck_size, 'card')} is turned one card at a time. "
        f"{cards}\n\nTake the card just turned, or go on. There is no going back, and the last "
        f"card must be taken. {reward}"
    )
