"""Which chapters a lesson has, and which forms of its game each one offers."""

from collections.abc import Mapping
from typing import Any

from ...core.exact.model import NotExactError
from ...core.exact.solver import Solution
from ...core.optimum import solution_of
from ...core.registry import REGISTRY, load_part
from ...interop.envs.resolved import ResolvedEnv
from ...interop.envs.resolving import resolve_name
from .chapter import Chapter, Variants
from .game_table import export_table
from .grid import GridChapter
from .plain import PlainChapter
from .size import check_model

ChapterData = dict[str, Any]


def standard_chapters() -> list[ChapterData]:
    """A chapter for each of the main games."""
    main = [entry for entry in REGISTRY.values() if entry.lesson and entry.showcase is not None]
    return [chapter_of(entry.id, {}) for entry in main]


def chapter_of(name: str, options: Mapping[str, Any], gamma: float | None = None) -> ChapterData:
    """The chapter for an id or "file.py:Class", with options as `gym.make` takes them.

    Without `gamma`, scores have no discount, and the maps and the learner get one that suits them.

    Raises:
        ValueError: If the game is too large, or its best play is not known.
    """
    resolved = resolve_name(name, options, gamma)
    own: type[Chapter[Any]] | None = load_part(resolved.game.id, "lesson")
    if own is None or not own.suits(resolved.game):
        general = GridChapter if GridChapter.suits(resolved.game) else PlainChapter
        return _export(general, {"": resolved}, None, gamma)
    variants = None if options else own.variants
    changes = (
        {words: {variants.option: value} for value, words in variants.names.items()}
        if variants
        else {"": {}}
    )
    forms = {
        words: resolve_name(name, {**options, **change, **own.fixed_options}, gamma)
        for words, change in changes.items()
    }
    return _export(own, forms, variants, gamma)


def _export(
    make_chapter: type[Chapter[Any]],
    forms: Mapping[str, ResolvedEnv],
    variants: Variants | None,
    gamma: float | None,
) -> ChapterData:
    tables, numbers = [], dict[bytes, int]()
    for words, resolved in forms.items():
        chapter = make_chapter(resolved.game, _solved(resolved), gamma)
        tables.append({"name": words, **export_table(chapter, numbers)})
    challenge = None
    if variants and variants.challenge:
        value, words = variants.challenge
        challenge = {"table": list(variants.names).index(value), "words": words}
    return {
        "title": chapter.title,
        "question": chapter.question,
        "learnerHint": chapter.learner_hint,
        "caveat": chapter.caveat,
        "board": chapter.board,
        "variantLabel": variants.label if variants else "",
        "challenge": challenge,
        "tables": tables,
    }


def _solved(resolved: ResolvedEnv) -> Solution:
    try:
        if why := resolved.why_no_optimum or resolved.why_not_exact:
            raise NotExactError(why)
        if not resolved.is_bare:
            raise NotExactError("its wrappers change what the player sees or does")
        check_model(resolved, resolved.game.model_of_knowledge(resolved.objective))
        solution = solution_of(resolved.game, resolved.objective)
        if solution.model.omits_masked_moves:
            raise NotExactError("best play is not known after its masked moves")
        return solution
    except NotExactError as refusal:
        raise ValueError(
            f"a lesson needs a game's table and its best play, but {refusal}"
        ) from None
