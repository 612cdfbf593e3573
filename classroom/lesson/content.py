"""Chooses the `Chapter` class for a game, and exports each of its variants for the page."""

from collections.abc import Mapping
from typing import Any

from ...core.exact.beliefs import BeliefModel
from ...core.exact.model import NotExactError
from ...core.exact.solver import Solution
from ...core.game import Game
from ...core.optimum import solution_of
from ...core.registry import REGISTRY, load_part
from ...core.tabled_game import TabledGame
from ...interop.envs.resolved import ResolvedEnv
from ...interop.envs.resolving import resolve_with_options
from .chapter import Chapter
from .game_table import export_table
from .grid import GridChapter
from .plain import HiddenStateChapter, PlainChapter, TableChapter
from .size import MOST_BRANCHES, MOST_HIDDEN_BRANCHES, MOST_STATES, TooLargeForLessonError

ChapterData = dict[str, Any]  # The `Chapter` of `web/types.d.ts`.


def standard_chapters() -> list[ChapterData]:
    """Returns a chapter for each of the main games."""
    main = [entry for entry in REGISTRY.values() if entry.lesson and entry.showcase is not None]
    return [chapter_of(entry.id, {}) for entry in main]


def chapter_of(name: str, options: Mapping[str, Any], gamma: float | None = None) -> ChapterData:
    """Returns the chapter for an id or "file.py:Class", with options as `gym.make` takes them.

    Without `gamma`, scores have no discount, and the maps and the learner get one that suits them.

    Raises:
        ValueError: If the game is too large, or its best play is not known.
    """
    resolved = resolve_with_options(name, options, gamma)
    own_class: type[Chapter[Any]] | None = load_part(resolved.game.id, "lesson")
    if own_class and not own_class.suits(resolved.game):
        own_class = None
    variants = own_class.variants if own_class and not options else None
    options_by_variant = {"": options}
    if variants:
        options_by_variant = {
            label: {variants.option: value} for value, label in variants.names.items()
        }

    tables, observation_ids = [], dict[bytes, int]()
    for label, variant_options in options_by_variant.items():
        if own_class:
            resolved = resolve_with_options(
                name, {**variant_options, **own_class.fixed_options}, gamma
            )
        solution = _solve(resolved)
        chapter_class = own_class or _general_class(resolved.game, solution)
        chapter = chapter_class(resolved.game, solution, gamma)
        tables.append({"name": label, **export_table(chapter, observation_ids)})

    challenge = None
    if variants and variants.challenge:
        value, label = variants.challenge
        challenge = {"table": list(variants.names).index(value), "label": label}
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


def _general_class(game: Game, solution: Solution) -> type[Chapter[Any]]:
    """Chooses the chapter for a game that has none of its own."""
    if not isinstance(game, TabledGame):
        return PlainChapter
    if GridChapter.suits(game):
        return GridChapter
    fits = len(game.table.graph.chance) <= MOST_HIDDEN_BRANCHES
    return HiddenStateChapter if isinstance(solution.model, BeliefModel) and fits else TableChapter


def _solve(resolved: ResolvedEnv) -> Solution:
    """Solves the game, or raises a `ValueError` that says why it cannot be in a lesson."""
    try:
        if why := resolved.why_no_optimum or resolved.why_not_exact:
            raise NotExactError(why)
        if not resolved.is_bare:
            raise NotExactError("its wrappers change what the player sees or does")
        graph = resolved.game.model_of_knowledge(resolved.objective).graph
        if len(graph.arrival) > MOST_STATES:
            raise TooLargeForLessonError(resolved, f"it has {len(graph.arrival):,} situations")
        if len(graph.chance) > MOST_BRANCHES:
            raise TooLargeForLessonError(resolved, f"it has {len(graph.chance):,} transitions")
        solution = solution_of(resolved.game, resolved.objective)
        if solution.model.omits_masked_moves:
            raise NotExactError("best play is not known after its masked moves")
        return solution
    except NotExactError as refusal:
        raise ValueError(
            f"a lesson needs a game's table and its best play, but {refusal}"
        ) from None
