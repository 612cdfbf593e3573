"""Questions to train on, in other stories than the quiz's, and their reward."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from random import Random
from typing import Any

from ...core.making import make_game
from ...core.objective import Objective
from ...core.text.replies import choice_in
from ...core.text.stories import Telling
from ...core.text.text_game import Situation, TextGame

FORMAT_VERSION = 1  # Of a question, as `format` in its metadata.
_LONGEST_GAME, _SITUATIONS_KEPT = 40, 200
# Playing is the slow part. Only the bar has so many situations that it needs much play.
_QUESTIONS_PER_GAME_PLAYED = {"switch": 32, "stop": 100, "abstain": 12}

_FAVOURITES = (0.6, 0.2, 0.2), (0.1, 0.8, 0.1), (0.15, 0.1, 0.75), (0.1, 0.1, 0.15, 0.65)
_GAMES: Mapping[str, list[tuple[str, dict[str, Any]]]] = {
    "switch": [
        *(
            ("MontyHall-v0", {"doors": doors, "reveals": doors - 2, "host": host})
            for doors in (3, 4, 5)
            for host in ("standard", "angel", "devil")
        ),
        ("MontyHall-v0", {"host": "crawl"}),
        ("MontyHall-v0", {"doors": 4, "host": "devil"}),
        *(("MontyHall-v0", {"doors": len(odds), "prize_odds": odds}) for odds in _FAVOURITES),
    ],
    "stop": [
        *(
            ("HighCard-v0", {"deck_size": size, "goal": goal})
            for size in (5, 8, 12, 25)
            for goal in ("best", "second", "rank")
        ),
        *(
            (f"HighCard{kind}-v0", {"deck_size": size})
            for kind in ("Unknown", "Refusal", "Picks")
            for size in (8, 15)
        ),
        *(("HouseSelling-v0", {"highest": 20, "cost": cost}) for cost in (0.5, 2, 4)),
    ],
    "abstain": [
        ("BarBrawl-v0", {"patrons": patrons, "evenings": evenings, "suspects": suspects})
        for patrons, evenings in ((2, 4), (3, 5), (3, 8), (4, 7))
        for suspects in (False, True)
    ],
}


class _Source:
    """Draws decisions from the latest plays of one game."""

    def __init__(self, game_id: str, options: Mapping[str, Any]) -> None:
        self.text_game = TextGame(make_game(game_id, options), Objective())
        self.name = str(self.text_game.game)
        self.stories = [telling.story for telling in self.text_game.tellings()[1:]]
        self._by_answer: dict[int, deque[tuple[Situation, dict[int, float]]]]
        self._by_answer = defaultdict(lambda: deque(maxlen=_SITUATIONS_KEPT))

    def draw(self, random: Random, plays: float) -> tuple[Situation, dict[int, float]]:
        """Each best action comes up as often as another, so that no habit is best.

        `plays` is the chance of playing another game first.
        """
        while not self._by_answer or random.random() < plays:
            for situation in islice(self.text_game.wander(random), _LONGEST_GAME):
                regrets = self.text_game.regrets(situation)
                if max(regrets.values()) > 1e-6:
                    best = min(regrets, key=regrets.__getitem__)
                    self._by_answer[best].append((situation, regrets))
        return random.choice(random.choice([*self._by_answer.values()]))


def training_questions(skills: Sequence[str], seed: int) -> Iterator[dict[str, Any]]:
    """Without end, and no two alike."""
    random, seen = Random(seed), set[bytes]()
    source_of = cache(lambda skill, at: _Source(*_GAMES[skill][at]))
    while True:
        skill = random.choice(skills)
        source = source_of(skill, random.randrange(len(_GAMES[skill])))
        situation, regrets = source.draw(random, 1 / _QUESTIONS_PER_GAME_PLAYED[skill])
        telling = Telling.drawn(random.choice(source.stories), random)
        first = random.randrange(len(regrets))
        text, choices, actions = source.text_game.prompt(situation, telling, first)
        if (digest := hashlib.blake2b(text.encode(), digest_size=12).digest()) in seen:
            continue
        seen.add(digest)
        losses = [regrets[action] for action in actions]
        metadata = {"format": FORMAT_VERSION, "skill": skill, "game": source.name}
        metadata |= {"story": telling.story.name, "choices": choices, "regrets": losses}
        yield {"question": text, "answer": f"[{choices[losses.index(0)]}]", "metadata": metadata}


def score_answer(reply: str, question: Mapping[str, Any]) -> float:
    """The reward for a reply to a question that `knowwhen quiz --export` wrote.

    Args:
        reply: Its last `[choice]` or `\\boxed{choice}` is its move.
        question: A line of the export, as `json.loads` reads it, or just its `metadata`.

    Returns:
        1 for a best move, and 0 for the worst or for none. Other moves lie between, by what they
        lose against best play.

    Example:
        >>> metadata = {"choices": ["crash", "not sure", "no crash"], "regrets": [8.0, 2.0, 0.0]}
        >>> score_answer("I had better say [Not sure].", {"metadata": metadata})
        0.75
    """
    metadata = question.get("metadata", question) if isinstance(question, Mapping) else None
    if not (isinstance(metadata, Mapping) and {"choices", "regrets"} <= metadata.keys()):
        raise ValueError(
            "a question is a dict with the metadata that `knowwhen quiz --export` wrote, "
            f"not {question!r:.80}"
        )
    if metadata.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise ValueError("this question is from a later version of knowwhen; upgrade to score it")
    if (index := choice_in(reply, metadata["choices"])) is None:
        return 0.0
    regrets = metadata["regrets"]
    return float(1 - regrets[index] / max(regrets)) if regrets[index] else 1.0
