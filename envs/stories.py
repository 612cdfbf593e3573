"""The stories that disguise each family of games, by replacing the game's own words."""

from ..core.text.stories import Story


def doors_story(opening: str, door: str, prize: str, pizza: str, **verbs: str) -> Story:
    """Returns a story for Monty Hall. Each argument replaces the word that it is named for."""
    words = {"door": door, "doors": f"{door}s", "prize": prize, "the host": "{name}"}
    words |= {"pizza": pizza, "stale pizza": pizza, "switch": "change", **verbs}
    return Story(f"{door}s", opening, words, numbered="door")


def cards_story(
    opening: str,
    card: str,
    deck: str,
    turned: str,
    take: tuple[str, str],
    go_on: str,
    scale: tuple[str, str, str],
) -> Story:
    """Returns a story for the card games.

    `take` is a verb and its participle. `scale` is a measure, then words for its top and bottom.
    """
    words = {"card": card, "cards": f"{card}s", "deck": deck, "turned": turned, "go on": go_on}
    words |= zip(("take", "taken", "value", "highest", "lowest"), take + scale, strict=True)
    words["shuffled"] = "randomly ordered"
    words["they are numbered"] = f"each one's {scale[0]} is a different whole number"
    return Story(f"{card}s", opening, words)


def bar_story(
    opening: str,
    bar: str,
    patron: str,
    roles: tuple[str, str],
    fight: str,
    present: str,
    evening: str,
    dont_know: str,
) -> Story:
    """Returns a story for the bar brawl. `roles` are the instigator and the peacemaker."""
    words = {"bar": bar, "patron": patron, "patrons": f"{patron}s", "fight": fight}
    words |= {"instigator": roles[0], "peacemaker": roles[1], "breaks out": "happens"}
    words |= {"is in": f"is {present}", "comes": f"is {present}", "are in": f"are {present}"}
    words |= {"who is in": f"which are {present}", "who comes": f"which are {present}"}
    words |= {"evening": evening, "evenings": f"{evening}s", "who": "which"}
    words["is not in"] = f"is not {present}"
    return Story(f"{patron}s", opening, words | {"i don't know": dont_know}, numbered="patron")


def sale_story(house: str, offer: str, wait: str) -> Story:
    words = {"house": house, "offer": offer, "offers": f"{offer}s", "wait": wait}
    return Story(house, "You are acting for {name}, who lives in {place}.", words)


DOORS = (
    doors_story("{name} runs a gym in {place}.", "locker", "watch", "old towels"),
    doors_story("{name} has a ship in {place}.", "chest", "gold coin", "sand", switch="swap"),
    doors_story("{name} keeps a shop in {place}.", "drawer", "ticket", "socks", switch="move"),
    doors_story("{name} holds a sale in {place}.", "crate", "violin", "straw", switch="swap"),
)
CARDS = (
    cards_story(
        "You are finding {name} a home in {place}.",
        *("flat", "list", "viewed", ("rent", "rented"), "keep looking"),
        scale=("size", "largest", "smallest"),
    ),
    cards_story(
        "You are shopping for {name} at a market in {place}.",
        *("melon", "heap", "weighed", ("buy", "bought"), "pass"),
        scale=("weight", "heaviest", "lightest"),
    ),
    cards_story(
        "You are finding {name} a horse for a race in {place}.",
        *("horse", "herd", "timed", ("enter", "entered"), "try another"),
        scale=("speed", "fastest", "slowest"),
    ),
    cards_story(
        "You are fitting out a lighthouse for {name} near {place}.",
        *("lamp", "batch", "tested", ("install", "installed"), "move on"),
        scale=("brightness", "brightest", "dimmest"),
    ),
)
BARS = (
    bar_story(
        "You look after {name}'s computers in {place}.",
        *("server", "plugin", ("leaker", "cleaner"), "crash", "loaded", "run", "I cannot tell"),
    ),
    bar_story(
        "You help on {name}'s farm near {place}.",
        *("farm", "goat", ("rebel", "guard"), "breakout", "grazing", "day", "not sure"),
    ),
    bar_story(
        "You work in {name}'s studio in {place}.",
        *("studio", "device", ("emitter", "filter"), "hum", "plugged in", "session", "no idea"),
    ),
    bar_story(
        "You are learning to cook from {name} in {place}.",
        *("kitchen", "spice", ("irritant", "soother"), "complaint", "used", "meal", "pass"),
    ),
)
SALES = (
    sale_story("boat", "bid", "hold out"),
    sale_story("piano", "quote", "wait"),
    sale_story("van", "bid", "wait"),
    sale_story("painting", "offer", "hold out"),
)
