"""Monty Hall's rules in words."""

from ...core.display.scene import counted
from .options import MontyOptions


def rules_in_words(game: MontyOptions) -> str:
    if game.prize_odds:
        odds = (f"{chance:.10g} for door {door}" for door, chance in enumerate(game.prize_odds, 1))
        placing = f"The chance of the prize is {', '.join(odds)}."
    else:
        placing = f"{'It is' if game.prizes == 1 else 'They are'} placed at random."
    hiding = "One hides a prize" if game.prizes == 1 else f"{game.prizes} of them hide a prize"
    return (
        f"There are {game.doors:,} doors. {hiding}, and the rest hide stale pizza. {placing} "
        "You pick a door. You score 1 if the door that you end with hides a prize, and else 0."
        f"\n\n{_host_in_words(game)}"
    )


def _host_in_words(game: MontyOptions) -> str:
    if game.host == "no_offer":
        return "The host never offers a switch, so your first pick is final."
    doors = counted(game.reveals, "other door")
    with_pizza = f"{doors} with pizza, at random if he has a choice"
    knows = "The host knows what each door hides."
    move = {
        "standard": f"{knows} He always opens {with_pizza}.",
        "crawl": f"{knows} He always opens {doors} with pizza: the lowest-numbered that he can.",
        "fall": f"The host opens {doors} blindly. If a prize shows, you lose at once.",
        "angel": f"{knows} If yours hides a prize, you win at once. If not, he opens {with_pizza}.",
        "devil": f"{knows} If yours hides pizza, you lose at once. If not, he opens {with_pizza}.",
    }[game.host]
    repeats = f" All this happens {game.rounds} times, and open doors stay open."
    offer = "Then you keep your door, or switch to a closed one."
    return f"{move} {offer}{repeats if game.rounds > 1 else ''}"
