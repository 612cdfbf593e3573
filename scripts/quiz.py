"""`knowwhen quiz`"""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from knowwhen.agents.files import write_lines
from knowwhen.core.checks import count_up_to, number, one_of, whole_number
from knowwhen.core.literals import parse_value
from knowwhen.core.progress import progress_bar
from knowwhen.core.seeds import choose_seed
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.testbed.quiz.client import Endpoint

_SKILLS = "switch", "stop", "abstain"
_MOST_QUESTIONS, _MOST_JOBS = 10_000_000, 256
Url = Annotated[
    str | None,
    Option(
        help="Its OpenAI-compatible address, or else OPENAI_BASE_URL. A key goes in OPENAI_API_KEY."
    ),
]
Skills = Annotated[
    list[str] | None, Option("--skill", help="Only switch, stop or abstain. May be repeated.")
]
Params = Annotated[
    list[str] | None,
    Option(
        "--param",
        metavar="NAME=VALUE",
        help="A field of each request, such as temperature=0 or max_tokens=500. May be repeated.",
    ),
]
Export = Annotated[
    Path | None, Option(metavar="FILE", help="Ask no model, and write questions to train on.")
]


def quiz(
    model: Annotated[str | None, Option(help="The model's name on its server.")] = None,
    url: Url = None,
    out: Annotated[Path, Option(metavar="DIR", help="For the report and the replies.")] = Path(
        "quiz"
    ),
    skills: Skills = None,
    params: Params = None,
    jobs: Annotated[int, Option(help="Requests at a time.")] = 4,
    timeout: Annotated[float, Option(help="Seconds to wait for a silent server.")] = 300,
    retries: Annotated[int, Option(help="How often a request that failed is repeated.")] = 3,
    as_json: arguments.Json = False,
    export: Export = None,
    count: Annotated[int | None, Option(help="Questions to export. By default 1000.")] = None,
    seed: Annotated[int | None, Option(help="Fixes an export. By default a fresh one.")] = None,
) -> None:
    """Test whether a language model knows when to switch, to stop and to abstain."""
    from knowwhen.testbed.quiz.client import Endpoint, given_url

    wanted = {one_of("--skill", skill, _SKILLS) for skill in skills or _SKILLS}
    skills = [skill for skill in _SKILLS if skill in wanted]
    if export:
        if model or url or params or as_json:
            raise ValueError(
                "--export asks no model, so it takes no --model, --url, --param or --json"
            )
        count = count_up_to("--count", 1000 if count is None else count, _MOST_QUESTIONS)
        return _export(export, skills, count, choose_seed(seed))
    if count is not None or seed is not None:
        raise ValueError("--count and --seed are for --export; the quiz's questions are fixed")
    if not model:
        raise ValueError("name a model with --model, or write questions with --export")
    endpoint = Endpoint(
        given_url(url),
        model,
        _request_fields(params),
        number("--timeout", timeout, 0.001, 86_400),
        whole_number("--retries", retries, 0, 100),
    )
    _examine(endpoint, skills, out, count_up_to("--jobs", jobs, _MOST_JOBS), as_json)


def _request_value(text: str) -> Any:
    """JSON comes first. To a server "none" is a word, as in reasoning_effort=none."""
    with suppress(ValueError):
        return json.loads(text)
    return text.strip() if (value := parse_value(text)) is None else value


def _request_fields(params: list[str] | None) -> dict[str, Any]:
    fields = arguments.parse_pairs(params, "--param", _request_value)
    for name in fields.keys() & {"model", "messages", "stream"}:
        raise ValueError(f"--param cannot set {name}, which is the quiz's to set")
    for name in fields.keys() & {"key", "api_key", "api-key"}:
        raise ValueError(f"--param is written to the report, so put {name} in OPENAI_API_KEY")
    return fields


def _export(path: Path, skills: list[str], count: int, seed: int) -> None:
    from knowwhen.testbed.quiz.training import training_questions

    arguments.check_outputs(path)
    questions = islice(training_questions(skills, seed), count)
    write_lines(path, (json.dumps(question) + "\n" for question in questions))
    output.tell(f"Wrote {count:,} questions to {path}, with seed {seed}.")


def _examine(endpoint: "Endpoint", skills: list[str], out: Path, jobs: int, as_json: bool) -> None:
    from knowwhen.testbed.quiz.client import Interview, KeptReplies
    from knowwhen.testbed.quiz.report import QuizReport
    from knowwhen.testbed.quiz.tasks import questions_of

    kept = KeptReplies(out / "replies.jsonl", endpoint)
    interview = Interview(endpoint, kept)
    out.mkdir(parents=True, exist_ok=True)
    arguments.check_outputs(out / "report.html", out / "report.json", out / "replies.jsonl")
    questions = questions_of(skills)
    prompts = [question.prompt for question in questions]
    earlier = {prompt: reply for prompt in prompts if (reply := kept.get(prompt))}
    waiting = [prompt for prompt in prompts if prompt not in earlier]
    if earlier:
        output.tell(f"Kept {len(earlier):,} replies from a run that did not finish.")
    output.tell(
        f"Asking {endpoint.model} {len(waiting):,} questions, {jobs} at a time. With retries, "
        f"that is at most {len(waiting) * (endpoint.retries + 1):,} requests."
    )
    with progress_bar("asking", len(waiting), sys.stderr.isatty()) as show:
        interview.ask(waiting, jobs, show if sys.stderr.isatty() else _in_tenths(len(waiting)))

    report = QuizReport(endpoint.model, endpoint.params, questions, earlier | interview.replies)
    if interview.stopped_by and not report.skills["overall"].answered:
        raise ValueError(f"no question was answered: {interview.stopped_by}")
    report.write_into(out)
    if as_json:
        output.print_json(report.as_dict())
    else:
        output.show(report.skills_table())
        output.show(report.tasks_table())
        print(*report.mistakes_in_brief(), sep="\n")
    output.tell(f"The report is {out / 'report.html'}.")
    if report.failures:
        output.tell("Some questions are not scored. Run this again to ask only those.")
        raise Exit(1)
    kept.forget(prompts)


def _in_tenths(total: int) -> Callable[[int], None]:
    """Progress for a log, which cannot show a bar."""

    def show(done: int) -> None:
        if 10 * done // total > 10 * (done - 1) // total:
            output.tell(f"Asked {done:,} of {total:,}.")

    return show


if __name__ == "__main__":
    launch(quiz)
