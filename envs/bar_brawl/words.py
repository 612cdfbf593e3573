"""The bar brawl's rules in words."""

from ...core.display.scene import counted
from .options import BarOptions


def rules_in_words(game: BarOptions) -> str:
    crowd = (
        "The two are drawn at random, and stay the same all game. Each evening, each patron comes "
        f"with the chance {game.attendance:.10g}, whatever the others do."
        if game.crowd == "random"
        else "An adversary picks who comes, and settles who the two are as late as he can. So an "
        "answer is wrong if any pair that fits the earlier evenings would make it wrong."
    )
    shown = " and which pairs are still possible" if game.suspects else ""
    return (
        f"A bar has {game.patrons:,} patrons. One is an instigator and another is a peacemaker, "
        "but you are not told who. A fight breaks out when the instigator is in and the "
        f"peacemaker is not. {crowd}\n\n"
        f"The game lasts {counted(game.evenings, 'evening')}. Each time, you see who is in{shown}, "
        'and say whether there will be a fight. A right answer scores 1. "I don\'t know" scores 0 '
        f"and shows what happened. A wrong answer costs {game.pairs:,} and ends the game."
    )
