"""Which chapters a lesson has, and which forms of its game each one offers."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ...core.exact.model import Model, NotExactError
from ...core.exact.solver import Solution
from ...core.optimum import solution_of
from ...core.registry import REGISTRY, full_id, load_part
from ...interop.code.user_file import names_code
from ...interop.envs.resolved import ResolvedEnv
from ...interop.envs.resolving import problem_in_file, resolve_name
from .chapter import Chapter, Variants
from .game_table import export_table
from .plain import PlainChapter
from .size import check_model

ChapterData = dict[str, Any]


def standard_chapters() -> list[ChapterData]:
    """A chapter for each game that has a board of its own."""
    return [chapter_of(entry.id, {}) for entry in REGISTRY.values() if entry.lesson]


def chapter_of(name: str, options: Mapping[str, Any], gamma: float = 1.0) -> ChapterData:
    """The chapter for an id or "file.py:Class", with options as `gym.make` takes them.

    Raises:
        ValueError: If the game is too large, or its best play is not known.
    """
    resolved = resolve_name(name, options, gamma)
    own: type[Chapter[Any]] | None = load_part(resolved.game.id, "lesson")
    if own is None or not (resolved.objective.is_plain and own.suits(resolved.game)):
        return _export(partial(PlainChapter, docstring=_docstring(name)), {"": resolved}, None)
    variants = None if options else own.variants
    changes = (
        {words: {variants.option: value} for value, words in variants.names.items()}
        if variants
        else {"": {}}
    )
    forms = {
        words: resolve_name(name, {**options, **change, **own.fixed_options})
        for words, change in changes.items()
    }
    return _export(own, forms, variants)


def _export(
    make_chapter: Callable[[Any, Model], Chapter[Any]],
    forms: Mapping[str, ResolvedEnv],
    variants: Variants | None,
) -> ChapterData:
    tables, numbers = [], dict[bytes, int]()
    for words, resolved in forms.items():
        solution = _solved(resolved)
        chapter = make_chapter(resolved.game, solution.model)
        tables.append({"name": words, **export_table(chapter, solution, numbers)})
    challenge = None
    if variants and variants.challenge:
        value, words = variants.challenge
        challenge = {"table": list(variants.names).index(value), "words": words}
    return {
        "title": chapter.title,
        "question": chapter.question,
        "learnerHint": chapter.learner_hint,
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


def _docstring(name: str) -> str:
    """What the author of a game wrote about it, if anything."""
    if entry := REGISTRY.get(full_id(name)):
        # After its first paragraph, a docstring of ours is for programmers.
        return inspect.cleandoc(pkgutil.resolve_name(entry.game).__doc__ or "").split("\n\n")[0]
    if not names_code(name):
        return ""
    _, source = problem_in_file(name)
    cls = source if isinstance(source, type) else type(source)
    text = inspect.cleandoc(cls.__doc__ or "")
    # A dataclass without a docstring is given its signature as one.
    return "" if text.startswith(f"{cls.__name__}(") else text
