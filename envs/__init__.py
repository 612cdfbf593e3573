"""The games. Their registrations hold only names, so a game is imported when it is first used."""

# Numba caches compiled code by module name, so a second name would poison the cache.
if __name__ != "knowwhen.envs":
    raise ImportError(f"import this package as 'knowwhen.envs', not as {__name__!r}")

from ..core.registry import Registration

GAMES = (
    Registration(
        "MontyHall-v0",
        game="knowwhen.envs.monty_hall.game:MontyHall",
        narrator="knowwhen.envs.narrators:DoorsNarrator",
        env="knowwhen.envs.monty_hall.env:MontyHallEnv",
        vector_env="knowwhen.envs.monty_hall.env:MontyHallVectorEnv",
        display="knowwhen.envs.monty_hall.display:MontyDisplay",
        strategies="knowwhen.agents.strategies.monty_hall:STRATEGIES",
        lesson="knowwhen.classroom.lesson.games.monty_hall:MontyChapter",
        showcase={},
    ),
    Registration(
        "HighCard-v0",
        game="knowwhen.envs.high_card.game:HighCard",
        narrator="knowwhen.envs.narrators:CardNarrator",
        env="knowwhen.envs.high_card.env:HighCardEnv",
        vector_env="knowwhen.envs.high_card.env:HighCardVectorEnv",
        display="knowwhen.envs.high_card.display:CardDisplay",
        strategies="knowwhen.agents.strategies.high_card:STRATEGIES",
        presets="knowwhen.agents.presets.high_card:PRESETS",
        lesson="knowwhen.classroom.lesson.games.high_card:CardChapter",
        showcase={},
    ),
    Registration(
        "BarBrawl-v0",
        game="knowwhen.envs.bar_brawl.game:BarBrawl",
        narrator="knowwhen.envs.narrators:BarNarrator",
        env="knowwhen.envs.bar_brawl.env:BarBrawlEnv",
        vector_env="knowwhen.envs.bar_brawl.env:BarBrawlVectorEnv",
        display="knowwhen.envs.bar_brawl.display:BarDisplay",
        strategies="knowwhen.agents.strategies.bar_brawl:STRATEGIES",
        presets="knowwhen.agents.presets.bar_brawl:PRESETS",
        lesson="knowwhen.classroom.lesson.games.bar_brawl:BarChapter",
        showcase={"suspects": True},
    ),
    Registration(
        "BiasedHost-v0",
        game="knowwhen.envs.biased_host:BiasedHost",
        narrator="knowwhen.envs.narrators:DoorsNarrator",
        display="knowwhen.envs.monty_hall.display:BiasedHostDisplay",
        strategies="knowwhen.agents.strategies.monty_hall:BIASED_HOST",
    ),
    Registration(
        "HighCardPicks-v0",
        game="knowwhen.envs.high_card_picks:HighCardPicks",
        narrator="knowwhen.envs.narrators:StoppingNarrator",
        strategies="knowwhen.agents.strategies.stopping:PICKS",
        lesson="knowwhen.classroom.lesson.games.stopping:StoppingChapter",
    ),
    Registration(
        "HighCardUnknown-v0",
        game="knowwhen.envs.high_card_unknown:HighCardUnknown",
        narrator="knowwhen.envs.narrators:StoppingNarrator",
        strategies="knowwhen.agents.strategies.stopping:UNKNOWN_SIZE",
        lesson="knowwhen.classroom.lesson.games.stopping:StoppingChapter",
    ),
    Registration(
        "HighCardRefusal-v0",
        game="knowwhen.envs.high_card_refusal:HighCardRefusal",
        narrator="knowwhen.envs.narrators:StoppingNarrator",
        strategies="knowwhen.agents.strategies.stopping:REFUSAL",
        lesson="knowwhen.classroom.lesson.games.stopping:StoppingChapter",
    ),
    Registration(
        "HouseSelling-v0",
        game="knowwhen.envs.house_selling:HouseSelling",
        narrator="knowwhen.envs.narrators:SaleNarrator",
        strategies="knowwhen.agents.strategies.stopping:HOUSE_SELLING",
    ),
)
