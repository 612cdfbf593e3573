"""Players that do not work the answer out, on the quiz's hardest level, and the export's speed."""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice, pairwise

import numpy as np
from scipy import optimize, sparse, special

from knowwhen.testbed.quiz.questions import QuizQuestion, export_questions, quiz_questions
from knowwhen.testbed.quiz.replies import Reply
from knowwhen.testbed.quiz.report import QuizReport

SKILLS, LEVELS, EXPORTED = ("switch", "stop", "abstain"), (1, 2, 3), 10_000
Player = Callable[[QuizQuestion], str]


def word_features(question: QuizQuestion, choice: str) -> set[str]:
    """The prompt's words and pairs of words, each with the choice, and the words around it."""
    words = re.findall(r"\d+\.\d+|\w+", question.prompt.lower().replace(choice.lower(), "CHOICE"))
    pairs = [*map(" ".join, pairwise(words))]
    name = re.sub(r" \d+", "", choice.lower())  # A door's number is only a label.
    around = {pair for pair in pairs if "CHOICE" in pair}
    return around | {f"{name}: {term}" for term in words + pairs}


def word_classifier(training: Sequence[QuizQuestion]) -> Player:
    """Logistic regression on whether a choice is the best. It plays the likeliest choice."""
    columns: dict[str, int] = defaultdict(lambda: len(columns))
    examples = [(question, choice) for question in training for choice in question.choices]
    rows = [[columns[feature] for feature in word_features(*example)] for example in examples]
    starts = np.cumsum([0, *map(len, rows)])
    inputs = sparse.csr_array((np.ones(starts[-1]), np.concatenate(rows), starts))
    signs = np.array([1 if choice == question.best else -1 for question, choice in examples])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (inputs @ weights)
        slope = weights - inputs.T @ (signs * special.expit(-margins))
        return weights @ weights / 2 - special.log_expit(margins).sum(), slope

    start, settings = np.zeros(len(columns)), {"maxiter": 200}
    fitted = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=settings).x
    weights = dict(zip(columns, fitted, strict=True))

    def evidence(question: QuizQuestion, choice: str) -> float:
        return sum(weights.get(feature, 0) for feature in sorted(word_features(question, choice)))

    return lambda question: max(question.choices, key=lambda choice: evidence(question, choice))


def rule_of_thumb(question: QuizQuestion) -> str:
    """Takes the door that was the likelier at the start, follows the rule of 37%, and abstains."""
    prompt, choices = question.prompt, question.choices
    if question.skill == "switch":
        odds = {door: odds for odds, door in re.findall(r"(0\.\d+) for (\w+ \d+)", prompt)}
        return max(choices, key=lambda door: float(odds[door]))
    if question.skill == "abstain":
        return next(choice for choice in choices if f'"{choice}" scores 0' in prompt)
    scene = prompt.split("\n\n")[-2]
    size, card = (int(re.search(r"\d+", text)[0]) for text in (prompt, scene))
    goes_on = card < 0.37 * size or "is number" in scene
    return next(choice for choice in choices if (f", or {choice}." in prompt) == goes_on)


SHORTCUTS: dict[str, Player] = {
    "the first choice": lambda question: question.choices[0],
    "the longest choice": lambda question: max(question.choices, key=len),
    "rules of thumb": rule_of_thumb,
}


def scores(player: Player, questions: Sequence[QuizQuestion]) -> list[str]:
    replies = {question.prompt: Reply(f"[{player(question)}]") for question in questions}
    return [
        str(figures.score) for figures in QuizReport("", {}, questions, replies).skills.values()
    ]


def export_seconds() -> float:
    """The CPU time of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "knowwhen.scripts.cli", "quiz", "--seed", "0"]
        before = os.times()
        subprocess.run([*command, "--count", str(EXPORTED), "--export", f"{folder}/q"], check=True)
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def main() -> None:
    from publish import machine, publish, table

    first, second = ([*islice(export_questions(SKILLS, LEVELS, seed), EXPORTED)] for seed in (0, 1))
    players = {"best play": lambda question: question.best} | SHORTCUTS
    players["a classifier over words"] = word_classifier(first)
    hardest = quiz_questions(SKILLS, [3])
    rows = [[name, *scores(player, hardest)] for name, player in players.items()]
    publish("benchmarks/words.md", "players", table(["player", *SKILLS, "overall"], rows))

    rows = []
    for skill in SKILLS:
        asked = [question.problem for question in first if question.skill == skill]
        shared = {question.problem for question in second} & set(asked)
        rows.append([skill, f"{len(asked):,}", f"{len(set(asked)):,}", f"{len(shared):,}"])
    speed = f"{EXPORTED / export_seconds():,.0f} questions a CPU second"
    publish(
        "benchmarks/words.md",
        "export",
        table(["skill", "questions", "problems", "also exported with seed 1"], rows),
        f"The command writes {speed}, start-up included. {machine('numpy', 'numba')}",
    )


if __name__ == "__main__":
    main()
