"""Exports questions for training a language model, and gives the reward for a reply to one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...core.text.replies import choice_in

if TYPE_CHECKING:  # Scoring does without the games and the solver.
    from .questions import QuizQuestion

FORMAT_VERSION = 2  # Of a question, as `format` in its metadata. Format 1 has no level or problem.


def export_line(question: "QuizQuestion") -> dict[str, Any]:
    metadata = {"format": FORMAT_VERSION, **question._asdict()}
    del metadata["prompt"], metadata["answer"]
    return {"question": question.prompt, "answer": f"[{question.best}]", "metadata": metadata}


def score_answer(reply: str, question: Mapping[str, Any]) -> float:
    """Return the reward for a reply to a question that `knowwhen quiz --export` wrote.

    Args:
        reply: Its answer is its last `[choice]` or `\\boxed{choice}`, after any `<think>` block.
        question: A line of the export, as `json.loads` reads it, or just its `metadata`.

    Returns:
        1 for a best choice, and 0 for any other or for none.

    Example:
        >>> metadata = {"choices": ["crash", "not sure", "no crash"], "regrets": [8.0, 1.0, 0.0]}
        >>> score_answer("<think>Perhaps [not sure].</think> [No crash]", {"metadata": metadata})
        1.0
        >>> score_answer("I had better say [not sure].", metadata)
        0.0
    """
    metadata = question.get("metadata", question) if isinstance(question, Mapping) else None
    if not (isinstance(metadata, Mapping) and {"choices", "regrets"} <= metadata.keys()):
        raise ValueError(
            "a question is a dict with the metadata that `knowwhen quiz --export` wrote, "
            f"not {question!r:.80}"
        )
    if metadata.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise ValueError("this question is from a later version of knowwhen; upgrade to score it")
    index = choice_in(reply, metadata["choices"])
    return float(index is not None and metadata["regrets"][index] == 0)
