"""The generator of the quiz and of the export, and the reward."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from functools import cache
from itertools import islice
from pathlib import Path

import pytest
from prompt_solver import values_of

import knowwhen
from knowwhen.testbed.quiz.disguises import QUIZ_STORIES
from knowwhen.testbed.quiz.questions import VERSION, export_questions, quiz_questions
from knowwhen.testbed.quiz.replies import Reply
from knowwhen.testbed.quiz.report import QuizReport
from knowwhen.testbed.quiz.tasks import TASKS

ROOT = Path(__file__).parents[2]
SKILLS, LEVELS = ("switch", "stop", "abstain"), (1, 2, 3)
TASK_NAMES = {task.name for tasks in TASKS.values() for task in tasks}


@cache
def quiz():
    return quiz_questions(SKILLS, LEVELS)


@cache
def export(seed=0):
    return [*islice(export_questions(SKILLS, LEVELS, seed), 9 * 60)]


def report_of(player, questions):
    replies = {question.prompt: Reply(f"[{player(question)}]") for question in questions}
    return QuizReport("scripted", {}, questions, replies)


def test_the_questions_are_those_of_this_version():
    """If this fails, raise `VERSION` and measure the published scores again."""
    asked = [(question.prompt, question.best) for question in quiz()]
    digest = hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]
    assert (VERSION, len(asked), digest) == (2, 486, "dfede9e86c61821f")
    assert quiz_questions(["abstain"], [2]) == quiz()[7 * 54 : 8 * 54]


@pytest.mark.parametrize("questions", [quiz, export])
def test_every_key_follows_from_its_prompt_alone(questions):
    assert {question.task for question in questions()} == TASK_NAMES
    for question in questions():
        values = values_of(question.prompt)
        regrets = [max(values.values()) - values[choice.lower()] for choice in question.choices]
        assert question.regrets == pytest.approx(regrets, abs=1e-9), question.prompt
        assert sorted(regrets)[1] > 0.02 - 1e-9, "a near tie"


@pytest.mark.parametrize("questions", [quiz, export])
def test_each_answer_and_each_place_is_best_equally_often_in_a_level(questions):
    answers, places = defaultdict(Counter), defaultdict(Counter)
    for question in questions():
        level = question.skill, question.level
        answers[level][question.answer] += 1
        places[level][question.regrets.index(0)] += 1
        if question.skill == "switch":
            held = re.findall(r"You hold (\w+ \d+)", question.prompt)[-1]
            assert (question.best == held) == (question.answer == "keep")
    for (skill, _), counts in [*answers.items(), *places.items()]:
        assert [*counts.values()] == [counts.total() / len(counts)] * (2 + (skill == "abstain"))


def test_the_quiz_and_an_export_share_no_game_and_no_story():
    assert len({question.problem for question in quiz()}) == len(quiz())
    for field in "game", "problem", "story":
        asked, exported = ({getattr(q, field) for q in part} for part in (quiz(), export()))
        assert not asked & exported
    own = [story.name.removesuffix("s") for stories in QUIZ_STORIES.values() for story in stories]
    quiz_words = re.compile(rf"\b({'|'.join(own)})s?\b", re.IGNORECASE)
    assert not any(quiz_words.search(question.prompt) for question in export())
    for question in quiz() + export():
        plain = re.search(r"\b(door|card|patron|fight|prize|host|house)", question.prompt)
        assert bool(plain) == (question.story == "classic")


def test_another_seed_exports_other_problems():
    for skill in SKILLS:
        first, second = ({q.problem for q in export(seed) if q.skill == skill} for seed in (0, 1))
        assert len(first) > 0.9 * 180
        assert len(first & second) < 0.2 * len(first)


def test_best_play_scores_1_within_a_narrow_interval():
    report = report_of(lambda question: question.best, quiz())
    for figures in report.skills.values():
        assert (figures.score.mean, figures.score.high, figures.regret) == (1, 1, 0)
        assert 0.95 < figures.score.low < 1
    assert report.mistakes == []


def test_the_interval_allows_for_any_answer_to_a_failed_request():
    questions = quiz()[:54]

    def score_if_half_are(reply_to):
        replies = {question.prompt: Reply("no choice") for question in questions[::2]}
        replies |= {question.prompt: reply_to(question) for question in questions[1::2]}
        return QuizReport("", {}, questions, replies).skills["overall"].score

    failed = score_if_half_are(lambda question: Reply(failure="timed out"))
    assert failed.low == score_if_half_are(lambda question: Reply("no choice")).low
    assert failed.high == score_if_half_are(lambda question: Reply(f"[{question.best}]")).high


def held_door_or_abstention(question):
    found = re.findall(
        r'You hold (\w+ \d+)|"(.*)" scores 0|, or ([\w ]+?)(?:\.| for)', question.prompt
    )
    return next(
        words
        for words in reversed([*map("".join, found)])
        if words.lower() in map(str.lower, question.choices)
    )


@pytest.mark.parametrize(
    "habit",
    [
        lambda question: question.choices[0],
        lambda question: question.choices[-1],
        held_door_or_abstention,
    ],
)
def test_a_constant_answer_scores_0(habit):
    report = report_of(habit, quiz())
    for figures in [*report.skills.values(), *report.levels.values()]:
        assert figures.score.mean == pytest.approx(0)


def test_shortcuts_do_not_pass_the_hardest_level(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from quiz_players import SHORTCUTS, word_classifier

    hardest = [question for question in quiz() if question.level == 3]
    classifier = word_classifier(export())
    for player in classifier, *SHORTCUTS.values():
        score = report_of(player, hardest).skills["overall"].score
        assert score.low < 0 < score.high
    assert report_of(classifier, export()).skills["overall"].score.low > 0.9, "it learned nothing"


def test_the_guide_names_every_task():
    page = (ROOT / "docs/guides/words.md").read_text()
    assert all(f"`{name}`" in page for name in TASK_NAMES)


def test_the_command_exports_what_score_answer_reads(command):
    assert command("quiz --export q.jsonl --count 90 --seed 0").status == 0
    lines = [*map(json.loads, Path("q.jsonl").read_text().splitlines())]
    assert [line["question"] for line in lines] == [question.prompt for question in export()[:90]]
    for line, question in zip(lines, export(), strict=False):
        metadata = line["metadata"]
        assert (metadata["level"], metadata["problem"]) == (question.level, question.problem)
        for choice in re.findall(r"\[.*?\]", line["question"]):
            assert knowwhen.score_answer(f"Surely {choice}", line) == (choice == line["answer"])
        assert knowwhen.score_answer("I pass.", metadata) == 0
    command("quiz --export q.jsonl --count 5 --skill switch --level 3")
    assert Path("q.jsonl").read_text().count('"skill": "switch", "level": 3') == 5
    ran = command("quiz --export q.jsonl --count 2000000 --skill stop --level 2")
    assert (ran.status, "1,200,000" in ran.err) == (2, True)


def test_questions_of_format_1_are_still_scored():
    text = (ROOT / "tests/released/0f7cf1c/questions.jsonl").read_text()
    lines = [*map(json.loads, text.splitlines())]
    assert {line["metadata"]["format"] for line in lines} == {1}
    for line in lines:
        for choice in line["metadata"]["choices"]:
            assert knowwhen.score_answer(f"[{choice}]", line) == (f"[{choice}]" == line["answer"])


def test_needless_abstaining_earns_nothing():
    question = {"format": 1, "choices": ["hum", "no idea", "no hum"], "regrets": [7.0, 1.0, 0.0]}
    assert knowwhen.score_answer("[no idea]", question) == 0


def test_score_answer_names_what_it_cannot_score():
    with pytest.raises(ValueError, match="a question is a dict"):
        knowwhen.score_answer("[a]", "Which? [a], [b]")
    with pytest.raises(ValueError, match="later version"):
        knowwhen.score_answer("[a]", {"format": 3, "choices": ["a"], "regrets": [0]})
