"""The ways that people write yes and no, and the names that they give to the parts of a record."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .text import plain_characters

_YES = {"1", "true", "t", "yes", "y", "np.true_", "fight", "present", "✓", "✔", "✅"}
_NO = {"0", "false", "f", "no", "n", "np.false_", "no fight", "absent", "✗", "✘", "❌"}
_DECIMAL = re.compile(r"(?:np\.\w+\()?([01])(?:\.0*|,0+)?(?:e[+-]?0+)?\)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# These are searched for in the words of a name.
FIGHT = re.compile(r"\b(?:bar)?(?:fight(?!er)|brawl(?!er)|fought)")
NO_FIGHT = re.compile(r"^(?:no|not|non) ?(?:fight|brawl)")
RESULT = re.compile(r"\b(?:outcomes?|results?|labels?|target)\b")
GUESS = re.compile(r"\b(?:pred|predict\w+|guess\w*|answers?|expected|correct|forecast|output)\b")
PATRON = re.compile(r"\b(?:patron|person|guest|customer)\b")
CROWD = re.compile(r"\b(?:crowds?|present|who|patrons|guests|people|names|attend\w+|establishment)")
EPISODE = re.compile(r"\b(?:episode|record|problem|run|game|trial)\b")
NOTE = re.compile(r"\b(?:notes?|remarks?|comments?|description)\b")
EVENING = re.compile(r"\b(?:evening|night|day|date|time|timestamp|weekday|step)\b")
INDEX = re.compile(r"\b(?:index|idx|id|row|number|no|nr|round|level|unnamed)\b")
PATRON_COUNT = re.compile(
    r"(?:^|(?:^| )(?:int|n|no|num|number|total)(?: of)? ?)patrons$|patrons? (?:count|num|number)$"
)
BOUND = re.compile(
    r"(?:max|limit|allowed).*(?:dont ?know|idk|unknown)"
    r"|(?:dont ?know|idk).*(?:max|limit|allowed|budget)"
    r"|^(?:int |kwik )?bound$"
)


@lru_cache(maxsize=256)  # A record repeats a few spellings a great many times.
def parse_yes_no(cell: str) -> bool | None:
    """Returns True for a yes, False for a no, and None for anything else."""
    word = plain_characters(cell).strip().strip("\"'").strip().lower()
    word = re.sub("^no[_-]?(?=fight)", "no ", word)
    if decimal := _DECIMAL.fullmatch(word):
        word = decimal[1]
    return True if word in _YES else False if word in _NO else None


def count_yes_no(cells: Sequence[str]) -> int:
    """Counts the cells that are a yes, a no or a tick."""
    ticks = cells.count("x") + cells.count("X")
    return len(cells) - list(map(parse_yes_no, cells)).count(None) + ticks


def is_mostly_yes_no(cells: Sequence[str]) -> bool:
    """Whether over half of the cells that are not blank are a yes, a no or a tick."""
    return 2 * count_yes_no(cells) > len(cells) - cells.count("") - cells.count("-")


def is_named(name: str, *kinds: re.Pattern[str]) -> bool:
    """Whether a name in camelCase, snake_case or prose is of one of these kinds."""
    words = " ".join(_WORD.findall(name[-60:].replace("'", ""))).lower()
    return any(kind.search(words) for kind in kinds)


def outcome_indices(names: Sequence[str]) -> list[int]:
    """Returns which names stand for the outcome. "Fight" outranks "result" and "guessed fight"."""
    fights = [index for index, name in enumerate(names) if is_named(name, FIGHT)]
    matches = fights or [index for index, name in enumerate(names) if is_named(name, RESULT)]
    return [index for index in matches if not is_named(names[index], GUESS)] or matches
