"""`knowwhen quiz`, against a mock on loopback, and its export."""

import hashlib
import html
import json
import re
import socket
import threading
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path

import pytest
from chat_server import ChatServer, Raw, completion, first_choice

import knowwhen
from knowwhen.testbed.quiz.client import Reply
from knowwhen.testbed.quiz.report import QuizReport
from knowwhen.testbed.quiz.tasks import DISGUISES, TASKS, VERSION, questions_of
from knowwhen.testbed.quiz.training import training_questions

SKILLS = "switch", "stop", "abstain"
KEY = "sk-made-up-for-this-test"


@cache
def questions():
    return {question.prompt: question for question in questions_of(SKILLS)}


def best(prompt):
    return f"[{questions()[prompt].best}]"


def famous(prompt):
    question = questions()[prompt]
    return f"[{question.choices[question.famous]}]"


def never_abstains(prompt):
    question = questions()[prompt]
    if question.task.skill != "abstain":
        return best(prompt)
    guesses = sorted({*range(3)} - {question.famous}, key=question.regrets.__getitem__)
    return f"[{question.choices[guesses[0]]}]"


def report_of(player):
    replies = {prompt: Reply(player(prompt)) for prompt in questions()}
    return QuizReport("scripted", {}, [*questions().values()], replies)


@pytest.fixture
def quiz(command, chat_server):
    """Runs the 96 questions on switching."""
    chat_server.respond = best
    return lambda flags="": command(
        f"quiz --model m --url {chat_server.url} --skill switch {flags}"
    )


def written():
    return json.loads(Path("quiz/report.json").read_text())


def test_the_questions_are_those_of_this_version():
    """If this fails, raise `VERSION` and measure the published scores again."""
    asked = [(one.prompt, [round(loss, 9) for loss in one.regrets]) for one in questions().values()]
    digest = hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]
    assert (VERSION, len(asked), digest) == (1, 288, "d253f75266456be3")


def test_each_skill_has_tasks_where_the_famous_answer_is_right_and_wrong():
    assert set(Counter((task.skill, task.famous_is_right) for task in TASKS).values()) == {2}
    page = (Path(__file__).parents[2] / "docs/guides/words.md").read_text()
    assert all(f"`{task.name}`" in page for task in TASKS)
    for question in questions().values():
        assert (question.regrets[question.famous] == 0) == question.task.famous_is_right
        is_told_plainly = re.search(r"\b(door|card|patron|fight|prize|host)", question.prompt)
        assert bool(is_told_plainly) == (question.story == "classic")


def test_scripted_players_are_told_apart():
    perfect, habit, lazy, rash = map(report_of, [best, famous, first_choice, never_abstains])
    for skill in SKILLS:
        ideal = perfect.skills[skill]
        assert (ideal.score.mean, ideal.gap.mean, ideal.invalid) == (1, 0, 0)
        assert lazy.skills[skill].score.mean == pytest.approx(0, abs=0.1)
        assert lazy.skills[skill].score.high < ideal.score.low
        assert (habit.skills[skill].famous, habit.skills[skill].best) == (1, 0.5)
        assert habit.skills[skill].score.mean < 0.9
    for task in TASKS:
        assert habit.tasks[task.name].best == task.famous_is_right
        assert 0 < lazy.tasks[task.name].best < 1
        needs_doubt = task.skill == "abstain" and task.famous_is_right
        assert rash.tasks[task.name].best == (not needs_doubt)
    assert rash.skills["abstain"].score.high < perfect.skills["abstain"].score.low
    assert habit.skills["switch"].score.high < perfect.skills["switch"].score.low
    assert perfect.mistakes == []


def test_a_recalled_answer_shows_as_a_gap():
    def recalls(prompt):
        return best(prompt) if questions()[prompt].story == "classic" else first_choice(prompt)

    gap = report_of(recalls).skills["overall"].gap
    assert 0 < gap.low < gap.mean == pytest.approx(1, abs=0.05)


def test_an_invalid_reply_counts_as_the_worst():
    figures = report_of(lambda prompt: "Switch, of course.").skills["stop"]
    assert (figures.score.mean, figures.invalid) == (-1, 1)


def test_a_whole_run(command, chat_server, monkeypatch):
    words = "<script>alert(1)</script> \x1b[2J \ud800 [red] {{ 7 * 7 }} " + KEY
    chat_server.respond = lambda prompt: f"{words} {famous(prompt)}"
    monkeypatch.setenv("OPENAI_BASE_URL", chat_server.url + "/")
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    ran = command("quiz --model tiny --param temperature=0")
    assert (ran.status, sorted(chat_server.prompts)) == (0, sorted(questions()))
    sent = chat_server.requests[0]
    assert (sent["path"], sent["model"], sent["temperature"]) == ("/v1/chat/completions", "tiny", 0)
    assert sent["authorization"] == f"Bearer {KEY}"
    assert re.match(r"Asking tiny 288 questions.* at most 1,152 requests.\nAsked 29 of", ran.err)
    assert written()["skills"] == report_of(famous).as_dict()["skills"]
    assert re.search(r"switch +0.1[23] \(", ran.out)  # The mean of 1, 1, -1 and -1/2.
    assert "<script>alert(1)</script> [2J" in ran.out
    page = Path("quiz/report.html").read_text()
    assert "<script>" not in page
    assert html.escape("<script>alert(1)</script>") in page
    assert "{{ 7 * 7 }}" in page
    assert KEY not in "".join([ran.out, ran.err, *map(Path.read_text, Path("quiz").iterdir())])


def test_it_asks_several_questions_at_once(quiz, chat_server):
    together = threading.Barrier(3, timeout=60)
    chat_server.respond = lambda prompt: f"{together.wait()} {best(prompt)}"
    ran = quiz("--jobs 3 --json")
    assert (ran.status, json.loads(ran.out)) == (0, written())


def test_rate_limits_and_server_errors_are_retried(quiz, chat_server):
    def flaky(prompt):
        tries = chat_server.prompts.count(prompt)
        return Raw([429, 503][tries - 1]) if tries < 3 and "oyster" in prompt else best(prompt)

    chat_server.respond = flaky
    assert (quiz().status, len(chat_server.requests)) == (0, 96 + 2 * 24)
    assert written()["skills"]["switch"]["score"]["mean"] == 1


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (completion(""), "was empty"),
        (completion(None), "was empty"),
        (completion("Maybe [door 1], or", "length"), "was cut off"),
        (completion("[door 1]", "content_filter"), "stopped the reply"),
        (completion("[door 1]", "model_length"), "stopped the reply .model_length"),
        (Raw(200, '{"error": {"message": "slow down"}}'), "slow down"),
        (Raw(403, "flagged"), "status 403 flagged"),
        (Raw(429), "status 429"),
        (Raw(400, "too long"), "status 400 too long"),
        (Raw(200, "<html>"), "other than a chat completion"),
        (Raw(200, '{"choices": []}'), "other than a chat completion"),
    ],
)
def test_a_failure_is_reported_never_scored_and_asked_again(quiz, chat_server, response, cause):
    unlucky = [*questions()][:96:24]
    chat_server.respond = lambda prompt: response if prompt in unlucky else best(prompt)
    ran = quiz("--retries 1")
    assert ran.status == 1
    assert re.search(f"4 of 96 questions are not scored: .*{cause}", ran.out)
    figures = written()["skills"]["switch"]
    assert (figures["answered"], figures["score"]["mean"], figures["invalid"]) == (92, 1, 0)

    chat_server.respond, chat_server.requests = best, []
    ran = quiz("--param max_tokens=999")
    assert (ran.status, sorted(chat_server.prompts)) == (0, sorted(unlucky))
    assert "Kept 92 replies" in ran.err


def test_a_task_that_always_fails_stops_no_other_and_widens_the_interval(quiz, chat_server):
    def habit(prompt):
        return famous(prompt) if questions()[prompt].task.name != "devil-host" else Raw(400)

    chat_server.respond = habit
    assert quiz("--jobs 1").status == 1
    figures = written()["skills"]["switch"]
    assert figures["answered"] == 72
    assert figures["score"]["low"] < report_of(famous).skills["switch"].score.mean


def test_a_requests_fields_may_be_json(quiz, chat_server):
    quiz('--param effort=none --param options={"think":false} --param top_p=.5 --param seed=null')
    sent = [chat_server.requests[0][name] for name in ("effort", "options", "top_p", "seed")]
    assert sent == ["none", {"think": False}, 0.5, None]


def test_a_timeout_is_reported(quiz, chat_server):
    over = threading.Event()
    chat_server.respond = lambda prompt: str(over.wait(60))
    ran = quiz("--timeout 0.05 --retries 0 --jobs 10")
    over.set()
    assert (ran.status, "no reply came within 0.05 seconds" in ran.err) == (2, True)


def test_a_run_that_was_cut_off_pays_once(quiz, chat_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    broke = Raw(401, f"{KEY} has run out")
    chat_server.respond = lambda prompt: best(prompt) if len(chat_server.requests) <= 30 else broke
    ran = quiz("--jobs 1")
    assert (ran.status, len(chat_server.requests)) == (1, 31)
    assert KEY not in "".join([ran.out, ran.err, *map(Path.read_text, Path("quiz").iterdir())])
    kept = Path("quiz/replies.jsonl")
    kept.write_bytes(kept.read_bytes()[:-5])

    chat_server.respond = best
    for flags, requests in ("--param temperature=1", 96), ("", 96 - 29), ("", 96):
        chat_server.requests = []
        assert (quiz(flags).status, len(chat_server.requests)) == (0, requests)


def test_it_goes_only_where_it_was_sent(command, quiz, chat_server):
    for flags in "", "--url=", "--url 127.0.0.1/v1":
        ran = command(f"quiz --model m {flags}")
        assert (ran.status, "such as http://" in ran.err) == (2, True)
    with ChatServer() as other:
        chat_server.respond = lambda prompt: Raw(307, "", [("Location", other.url)])
        assert ("status 307" in quiz().err, other.requests) == (True, [])
    assert len(chat_server.requests) <= 4
    assert not Path("quiz/report.html").exists()


def test_a_server_that_is_down_is_named(quiz):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ran = quiz(f"--retries 0 --url http://127.0.0.1:{deaf.getsockname()[1]}/v1")
    assert (ran.status, "could not be reached" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--jobs 0", "--jobs must be"),
        ("--skill guess", "switch, stop, abstain"),
        ("--param stream=true", "cannot set stream"),
        ("--seed 1", "are for --export"),
        ("--export q.jsonl", "asks no model"),
        ("--out taken", "taken"),
    ],
)
def test_bad_input_costs_no_request(quiz, chat_server, flags, cause):
    Path("taken").touch()
    ran = quiz(flags)
    assert (ran.status, cause in ran.err, chat_server.requests) == (2, True, [])


def test_an_export_is_distinct_seeded_and_apart_from_the_quiz(command):
    assert command("quiz --export q.jsonl --count 3000 --seed 5").status == 0
    exported = [*map(json.loads, Path("q.jsonl").read_text().splitlines())]
    assert len({one["question"] for one in exported}) == 3000
    assert exported[:20] == [*islice(training_questions(SKILLS, 5), 20)]
    assert {one["metadata"]["skill"] for one in exported} == set(SKILLS)
    own = [story.name[:-1] for stories in DISGUISES.values() for story in stories]
    quiz_words = re.compile(rf"\b({'|'.join(own)}|door|card|patron|house)s?\b", re.IGNORECASE)
    for one in exported:
        assert not quiz_words.search(one["question"])
        choices = re.findall(r"\[.*?\]", one["question"])
        scores = [knowwhen.score_answer(f"Surely {choice}", one) for choice in choices]
        assert (min(scores), max(scores), knowwhen.score_answer(one["answer"], one)) == (0, 1, 1)
        assert knowwhen.score_answer("I pass.", one["metadata"]) == 0


def test_exported_answers_follow_the_host():
    answers = Counter()
    for one in islice(training_questions(["switch"], 0), 500):
        if "prize_odds" not in (game := one["metadata"]["game"]):
            held = re.search(r"You hold (\w+ \d+)", one["question"])[1]
            answers["devil" in game, one["answer"] == f"[{held}]"] += 1
    assert answers.keys() == {(True, True), (False, False)}


def test_score_answer_names_what_it_cannot_score():
    with pytest.raises(ValueError, match="a question is a dict"):
        knowwhen.score_answer("[a]", "Which? [a], [b]")
    with pytest.raises(ValueError, match="later version"):
        knowwhen.score_answer("[a]", {"format": 2, "choices": ["a"], "regrets": [0]})
