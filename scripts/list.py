"""`knowwhen list`"""

from dataclasses import fields
from pkgutil import resolve_name
from typing import Annotated

from typer import Argument

from knowwhen.core.making import make_game
from knowwhen.core.registry import REGISTRY
from knowwhen.reports.tables import Table
from knowwhen.scripts.arguments import Json
from knowwhen.scripts.launch import launch
from knowwhen.scripts.output import print_json, show

OneGame = Annotated[str | None, Argument(metavar="[ENV]", help="Show only this game.")]


def list_games(env: OneGame = None, as_json: Json = False) -> None:
    """Show the games, their options and their agents."""
    from knowwhen.agents.catalogue import recipes_of
    from knowwhen.agents.extras import install_hint, is_installed
    from knowwhen.agents.presets.defaults import LEARNERS
    from knowwhen.agents.sb3.network import ALGORITHMS

    games = [make_game(env_id, {}) for env_id in ([env] if env else REGISTRY)]
    if as_json:
        listed = [
            {
                "env": game.id,
                "options": game.options,
                "agents": [*recipes_of(game)],
                "learners": [*LEARNERS],
            }
            for game in games
        ]
        return print_json(listed)
    for game in games:
        options = [
            (option.name, str(option.default), option.metadata.get("meaning", ""))
            for option in fields(resolve_name(REGISTRY[game.id].game))
        ]
        agents = [(name, recipe.meaning) for name, recipe in recipes_of(game).items()]
        show(Table(f"{game.id} options", ["option", "default", "meaning"], options, words=3))
        print()
        show(Table(f"{game.id} agents", ["agent", "meaning"], agents, words=2))
        print()
    print(f"Learners, for every game: {', '.join(LEARNERS)}")
    if not is_installed("sb3"):
        print(install_hint("sb3", f"Each of {', '.join(ALGORITHMS)}"))


if __name__ == "__main__":
    launch(list_games)
