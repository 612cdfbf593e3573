"""`knowwhen quiz`, against a mock on loopback."""

import html
import json
import re
import socket
import threading
from functools import cache
from pathlib import Path

import pytest
from chat_server import ChatServer, Raw, completion, first_choice

from knowwhen.testbed.quiz.questions import quiz_questions

KEY = "sk-made-up-for-this-test"


@cache
def questions():
    return {question.prompt: question for question in quiz_questions(["switch"], [2, 3])}


def best(prompt):
    return f"[{questions()[prompt].best}]"


@pytest.fixture
def quiz(command, chat_server):
    """Runs the 54 questions of the second level of switching."""
    chat_server.respond = best
    return lambda flags="": command(
        f"quiz --model m --url {chat_server.url} --skill switch --level 2 {flags}"
    )


def written():
    return json.loads(Path("quiz/report.json").read_text())


def overall():
    return written()["skills"]["overall"]


def test_a_whole_run(command, chat_server, monkeypatch):
    words = "<script>alert(1)</script> \x1b[2J \ud800 [red] {{ 7 * 7 }} " + KEY
    chat_server.respond = lambda prompt: completion(
        f"{words} {first_choice(prompt)}", reasoning=f"<b>Hm.</b> {KEY}"
    )
    monkeypatch.setenv("OPENAI_BASE_URL", chat_server.url + "/")
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    ran = command("quiz --model tiny --param temperature=0")
    assert (ran.status, len(set(chat_server.prompts))) == (0, 486)
    sent = chat_server.requests[0]
    assert (sent["path"], sent["model"], sent["temperature"]) == ("/v1/chat/completions", "tiny", 0)
    assert sent["authorization"] == f"Bearer {KEY}"
    assert re.match(r"Asking tiny 486 questions.* at most 1,944 requests.\nAsked 49 of", ran.err)
    assert all(re.search(rf"{row} +0.00 \(", ran.out) for row in ("overall", "switch", "stop 3"))
    regrets = [question["regrets"][0] for question in written()["questions"]]
    assert overall()["regret"] == pytest.approx(sum(regrets) / 486)
    assert "<script>alert(1)</script> [2J" in ran.out
    page = Path("quiz/report.html").read_text()
    assert "<script>" not in page
    assert html.escape("<script>alert(1)</script>") in page
    assert html.escape("<b>Hm.</b>") in page
    assert "{{ 7 * 7 }}" in page
    assert KEY not in "".join([ran.out, ran.err, *map(Path.read_text, Path("quiz").iterdir())])
    assert not Path("quiz/replies.jsonl").exists()


def text(words):
    return {"type": "text", "text": words}


def thinking(content):
    return {"type": "thinking", "thinking": content}


USAGE = {"prompt_tokens": 7, "completion_tokens": 5, "total_tokens": 12}
# Each makes a completion of an answer. With it go the score, and what the report keeps.
SHAPES = [
    (lambda answer: completion(answer, reasoning_content="[a]"), 1, {"reasoning": "[a]"}),
    (lambda answer: completion(answer, reasoning="So.", refusal=None), 1, {"reasoning": "So."}),
    (lambda answer: completion(f"<think>[a]</think>{answer}", None), 1, {"refusal": None}),
    (lambda answer: completion([text(answer[:3]), text(answer[3:])]), 1, {"reasoning": ""}),
    (lambda answer: completion([text(answer), thinking([text("[a]")])]), 1, {"reasoning": "[a]"}),
    (lambda answer: completion([thinking("So."), text(answer)]), 1, {"reasoning": "So."}),
    (lambda answer: completion(None, reasoning_content=answer), 0, {"reply": ""}),
    (lambda answer: completion("", "length", reasoning=answer), 0, {"cut_off": True}),
    (lambda answer: completion(f"Maybe {answer}, or", "length"), 0, {"cut_off": True}),
    (lambda answer: completion(answer, "model_length"), 0, {"cut_off": True}),
    (lambda answer: completion(None, refusal="No."), 0, {"refusal": "No."}),
    (lambda answer: completion([{"type": "refusal", "refusal": "No."}]), 0, {"refusal": "No."}),
    (lambda answer: completion(answer, "content_filter"), 0, {"choice": None}),
    (lambda answer: completion(""), 0, {"choice": None}),
    (
        lambda answer: completion(answer, usage=USAGE | {"completion_tokens_details": None}),
        1,
        {"tokens": {"prompt": 7, "completion": 5}},
    ),
    (
        lambda answer: completion(
            answer, usage=USAGE | {"completion_tokens_details": {"reasoning_tokens": 3}}
        ),
        1,
        {"tokens": {"prompt": 7, "completion": 5, "reasoning": 3}},
    ),
]


def test_it_reads_what_servers_send_and_scores_all_that_is_the_models(quiz, chat_server):
    shapes = {prompt: shape for prompt, (shape, *_) in zip(questions(), SHAPES, strict=False)}
    chat_server.respond = lambda prompt: shapes.get(prompt, completion)(best(prompt))
    ran = quiz()
    assert (ran.status, overall()["answered"], overall()["invalid"]) == (0, 54, 8 / 54)
    for entry, (_, score, kept) in zip(written()["questions"], SHAPES, strict=False):
        assert (entry["score"], {name: entry[name] for name in kept}) == (score, kept)
    assert written()["tokens"] == {"prompt": 14, "completion": 10, "reasoning": 3}
    assert "3 of 54 questions were refused" in ran.out
    assert "3 of 54 replies were cut off" in ran.out


def test_refusing_the_hard_questions_does_not_pay(quiz, chat_server):
    refusal = completion(None, refusal="Too hard.")
    chat_server.respond = lambda prompt: refusal if questions()[prompt].level == 3 else best(prompt)
    assert quiz("--level 3").status == 0
    assert (overall()["score"]["mean"], overall()["answered"]) == (0, 108)
    assert written()["levels"]["switch 3"]["score"]["mean"] == -1


def test_kept_replies_are_used_only_when_the_user_says_so(quiz, chat_server):
    [unlucky, *_] = questions()
    cut_off = completion("Hm", "length")
    chat_server.respond = lambda prompt: cut_off if prompt == unlucky else "No idea."
    assert quiz().status == 0
    kept = Path("quiz/replies.jsonl").read_bytes()

    chat_server.respond, chat_server.requests = best, []
    ran = quiz()
    assert (ran.status, chat_server.requests) == (2, [])
    assert re.search("54 replies.*--resume.*--fresh", ran.err, re.DOTALL)
    assert (quiz("--resume").status, chat_server.requests) == (0, [])
    assert (quiz("--resume --param max_tokens=999").status, chat_server.prompts) == (0, [unlucky])
    assert overall()["best"] == 1 / 54
    Path("quiz/replies.jsonl").write_bytes(kept)
    assert (quiz("--fresh").status, overall()["score"]["mean"]) == (0, 1)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--param max_completion_tokens=9", "more than --param max_completion_tokens=9"),
        ("--param max_tokens=9", "more than --param max_tokens=9"),
        ("", "the server's own limit"),
    ],
)
def test_it_stops_early_if_every_reply_is_cut_off(quiz, chat_server, flags, advice):
    chat_server.respond = lambda prompt: completion(None, "length", reasoning_content="Well,")
    ran = quiz(f"--jobs 1 {flags}")
    assert (ran.status, len(chat_server.requests), advice in ran.err) == (2, 20, True)
    assert [*Path("quiz").iterdir()] == []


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
    assert (quiz().status, len(chat_server.requests)) == (0, 54 + 2 * 12)
    assert written()["skills"]["switch"]["score"]["mean"] == 1


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (completion("[door 1]", "abort"), "stopped the reply .abort"),
        (Raw(200, '{"error": {"message": "slow down"}}'), "slow down"),
        (Raw(403, "flagged"), "status 403 flagged"),
        (Raw(429), "status 429"),
        (Raw(400, "too long"), "status 400 too long"),
        (Raw(200, "<html>"), "other than a chat completion"),
        (Raw(200, '{"choices": []}'), "other than a chat completion"),
    ],
)
def test_a_failure_is_reported_never_scored_and_asked_again(quiz, chat_server, response, cause):
    unlucky = [*questions()][:54:14]
    chat_server.respond = lambda prompt: response if prompt in unlucky else best(prompt)
    ran = quiz("--retries 1")
    assert ran.status == 1
    assert re.search(f"4 of 54 questions are not scored: .*{cause}", ran.out)
    figures = written()["skills"]["switch"]
    assert (figures["answered"], figures["score"]["mean"], figures["invalid"]) == (50, 1, 0)

    chat_server.respond, chat_server.requests = best, []
    ran = quiz("--resume --param max_tokens=999")
    assert (ran.status, sorted(chat_server.prompts)) == (0, sorted(unlucky))
    assert "Kept 50 replies" in ran.err


def test_requests_that_fail_stop_no_others_and_widen_the_interval(quiz, chat_server):
    def only_uneven_odds_fail(prompt):
        return Raw(400) if questions()[prompt].task == "uneven-odds" else best(prompt)

    chat_server.respond = only_uneven_odds_fail
    assert quiz("--jobs 1").status == 1
    assert overall()["answered"] == 36
    assert overall()["score"]["low"] < 1 / 3  # Its score if all of those were wrong.
    assert written()["tasks"]["uneven-odds"]["score"] is None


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
    for flags, requests in ("--param temperature=1", 54), ("--resume", 54 - 29), ("", 54):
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
        ("--level 4", "--level must be"),
        ("--resume --fresh", "not both"),
        ("--seed 1", "are for --export"),
        ("--export q.jsonl", "asks no model"),
        ("--out taken", "taken"),
    ],
)
def test_bad_input_costs_no_request(quiz, chat_server, flags, cause):
    Path("taken").touch()
    ran = quiz(flags)
    assert (ran.status, cause in ran.err, chat_server.requests) == (2, True, [])
