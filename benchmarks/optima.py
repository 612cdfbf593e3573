"""Computes the table of optima on each game's page."""

import gymnasium as gym
from publish import publish, table

import knowwhen

PAGES = {
    ("reference/monty-hall.md", "MontyHall-v0", ("keep", "switch")): [
        {},
        {"doors": 4},
        {"doors": 100, "reveals": 98},
        {"doors": 6, "prizes": 2, "reveals": 2},
        {"doors": 4, "rounds": 2},
        {"prize_odds": [0.5, 0.3, 0.2]},
        *({"host": host} for host in ("crawl", "fall", "angel", "devil", "no_offer")),
        {"doors": 4, "host": "crawl"},
    ],
    ("reference/high-card.md", "HighCard-v0", ("skip",)): [
        {},
        {"deck_size": 10},
        {"deck_size": 1_000_000},
        *({"goal": goal} for goal in ("second", "top", "rank")),
        {"deck": "numbered"},
        {"deck": "uniform", "deck_size": 10},
        {"deck": "uniform", "deck_size": 20},
        {"deck": "uniform", "deck_size": 20, "goal": "value"},
    ],
    ("reference/bar-brawl.md", "BarBrawl-v0", ()): [
        *({"patrons": patrons} for patrons in range(2, 6)),
        *({"patrons": patrons, "crowd": "adversary"} for patrons in range(2, 7)),
    ],
}
SHORT_GAMES = [
    ("BiasedHost-v0", "switch", {}),
    *(
        ("HighCardPicks-v0", "thresholds", options)
        for options in ({}, {"picks": 3}, {"deck_size": 100})
    ),
    *(("HighCardUnknown-v0", "skip", options) for options in ({}, {"deck_size": 100})),
    *(("HighCardRefusal-v0", "skip", options) for options in ({}, {"deck_size": 100})),
    *(("HouseSelling-v0", "reserve", options) for options in ({}, {"highest": 100, "cost": 2})),
]


def exact_value(agent: str, env) -> str:
    try:
        return f"{knowwhen.evaluate(agent, env, exact=True).value:.6f}"
    except ValueError:
        return ""


if __name__ == "__main__":
    for (page, env_id, agents), variants in PAGES.items():
        rows = []
        for options in variants:
            env = gym.make(env_id, **options)
            words = ", ".join(f"`{name}={value!r}`" for name, value in options.items())
            values = [exact_value(agent, env) for agent in agents]
            rows.append([words or "default", f"{knowwhen.optimal_value(env):.6f}", *values])
        publish(page, "optima", table(["options", "optimum", *(f"`{a}`" for a in agents)], rows))

    rows = []
    for env_id, agent, options in SHORT_GAMES:
        env = gym.make(env_id, **options)
        values = knowwhen.optimal_value(env), knowwhen.evaluate(agent, env, exact=True).value
        rows.append([env.unwrapped.game, f"`{agent}`", *(f"{value:.9f}" for value in values)])
    publish(
        "reference/short-games.md",
        "optima",
        table(["game", "strategy", "optimum", "its value"], rows),
    )
