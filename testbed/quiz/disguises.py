"""The stories that disguise the quiz's games. Neither `text_env` nor an export uses them."""

from ...core.text.stories import CLASSIC, Story
from ...envs.stories import (
    BARS,
    CARDS,
    DOORS,
    SALES,
    bar_story,
    cards_story,
    doors_story,
    sale_story,
)

# Each key is the stories that an export uses for the same games.
QUIZ_STORIES: dict[tuple[Story, ...], tuple[Story, ...]] = {
    DOORS: (
        CLASSIC,
        doors_story(
            "{name} farms shellfish near {place}.",
            *("oyster", "pearl", "grit"),
            **{"hides": "has", "hide": "have", "switch": "trade"},
        ),
        doors_story(
            "{name} looks after the computers of a firm in {place}.",
            *("folder", "backup", "junk files"),
            **{"hides": "contains", "hide": "contain"},
        ),
        doors_story(
            "{name} sorts the post in {place}.",
            *("parcel", "passport", "leaflets"),
            **{"hides": "encloses", "hide": "enclose", "switch": "transfer"},
        ),
    ),
    CARDS: (
        CLASSIC,
        cards_story(
            "You are finding {name} a drummer for a band in {place}.",
            *("drummer", "queue", "heard", ("book", "booked"), "call the next"),
            scale=("volume", "loudest", "quietest"),
        ),
        cards_story(
            "You are finding {name} a mast for a yacht in {place}.",
            *("tree", "grove", "measured", ("fell", "felled"), "walk on"),
            scale=("height", "tallest", "shortest"),
        ),
        cards_story(
            "You are finding {name} a source of water near {place}.",
            *("spring", "series", "sampled", ("claim", "claimed"), "carry on"),
            scale=("purity", "purest", "foulest"),
        ),
    ),
    BARS: (
        CLASSIC,
        bar_story(
            "You assist {name}, a chemist in {place}.",
            *("lab", "reagent", ("oxidiser", "inhibitor"), "flash", "added", "trial", "undecided"),
        ),
        bar_story(
            "You take the minutes for {name} in {place}.",
            *("council", "member", ("agitator", "mediator"), "walkout", "present", "meeting"),
            dont_know="no forecast",
        ),
        bar_story(
            "You maintain {name}'s machines in {place}.",
            *("factory", "motor", ("shaker", "damper"), "rattle", "running", "shift", "cannot say"),
        ),
    ),
    SALES: (CLASSIC, sale_story("tractor", "tender", "hang on")),
}
