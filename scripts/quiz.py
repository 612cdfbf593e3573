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
    from knowwhen.testbed.quiz.questions import QuizQuestion
    from knowwhen.testbed.quiz.report import QuizReport

_SKILLS, _LEVELS = ("switch", "stop", "abstain"), (1, 2, 3)
_MOST_QUESTIONS, _MOST_JOBS = 10_000_000, 256
_MOST_PER_LEVEL = 1_200_000  # Some tasks would run out of prompts at about twice this.
Url = Annotated[
    str | None,
    Option(
        help="Its OpenAI-compatible address, or else OPENAI_BASE_URL. A key goes in OPENAI_API_KEY."
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the report and the replies.")]
Skills = Annotated[
    list[str] | None, Option("--skill", help="Only switch, stop or abstain. May be repeated.")
]
Levels = Annotated[
    list[int] | None, Option("--level", help="Only 1, 2 or 3, the hardest. May be repeated.")
]
Resume = Annotated[
    bool, Option("--resume", help="Use the replies that an earlier run left in --out.")
]
Fresh = Annotated[bool, Option("--fresh", help="Drop those replies, and ask everything again.")]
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
    out: Out = Path("quiz"),
    skills: Skills = None,
    levels: Levels = None,
    params: Params = None,
    resume: Resume = False,
    fresh: Fresh = False,
    jobs: Annotated[int, Option(help="How many requests go at once.")] = 4,
    timeout: Annotated[float, Option(help="Seconds to wait for a silent server.")] = 300,
    retries: Annotated[int, Option(help="How often a request that failed is repeated.")] = 3,
    as_json: arguments.Json = False,
    export: Export = None,
    count: Annotated[int | None, Option(help="Questions to export. By default 1000.")] = None,
    seed: Annotated[
        int | None, Option(help="The seed of an export. By default a fresh one.")
    ] = None,
) -> None:
    """Test whether a language model knows when to switch, to stop and to abstain."""
    from knowwhen.testbed.quiz.client import Endpoint, given_url
    from knowwhen.testbed.quiz.questions import quiz_questions

    wanted = {one_of("--skill", skill, _SKILLS) for skill in skills or _SKILLS}
    skills = [skill for skill in _SKILLS if skill in wanted]
    levels = sorted({whole_number("--level", level, 1, 3) for level in levels or _LEVELS})
    if export:
        if model or url or params or as_json or resume or fresh:
            raise ValueError(
                "--export asks no model, so it takes no --model, --url, --param, --json, "
                "--resume or --fresh"
            )
        most = min(_MOST_QUESTIONS, _MOST_PER_LEVEL * len(skills) * len(levels))
        count = count_up_to("--count", 1000 if count is None else count, most)
        return _export(export, skills, levels, count, choose_seed(seed))
    if count is not None or seed is not None:
        raise ValueError("--count and --seed are for --export; the quiz's questions are fixed")
    if not model:
        raise ValueError("name a model with --model, or write questions with --export")
    if resume and fresh:
        raise ValueError("pass --resume or --fresh, not both")
    endpoint = Endpoint(
        given_url(url),
        model,
        _request_fields(params),
        number("--timeout", timeout, 0.001, 86_400),
        whole_number("--retries", retries, 0, 100),
    )
    jobs = count_up_to("--jobs", jobs, _MOST_JOBS)
    questions = quiz_questions(skills, levels)
    report = _ask_and_report(endpoint, questions, out, jobs, resume if resume or fresh else None)
    _show(report, out, as_json)


def _request_value(text: str) -> Any:
    """Parses a --param value, as JSON if possible. "none" stays a word, as servers expect."""
    with suppress(ValueError):
        return json.loads(text)
    return text.strip() if (value := parse_value(text)) is None else value


def _request_fields(params: list[str] | None) -> dict[str, Any]:
    fields = arguments.parse_pairs(params, "--param", _request_value)
    for name in fields:
        if name in ("model", "messages", "stream"):
            raise ValueError(f"--param cannot set {name}, which is the quiz's to set")
        if name in ("key", "api_key", "api-key"):
            raise ValueError(f"--param is written to the report, so put {name} in OPENAI_API_KEY")
    return fields


def _export(path: Path, skills: list[str], levels: list[int], count: int, seed: int) -> None:
    from knowwhen.testbed.quiz.questions import export_questions
    from knowwhen.testbed.quiz.training import export_line

    arguments.check_outputs(path)
    questions = islice(export_questions(skills, levels, seed), count)
    write_lines(path, (json.dumps(export_line(question)) + "\n" for question in questions))
    output.tell(f"Wrote {count:,} questions to {path}, with seed {seed}.")


def _ask_and_report(
    endpoint: "Endpoint", questions: list["QuizQuestion"], out: Path, jobs: int, resume: bool | None
) -> "QuizReport":
    """Asks the questions and writes the report. `resume` is None if the user has not said."""
    from knowwhen.testbed.quiz.client import Interview
    from knowwhen.testbed.quiz.replies import KeptReplies
    from knowwhen.testbed.quiz.report import QuizReport

    kept = KeptReplies(out / "replies.jsonl", endpoint.url, endpoint.model, endpoint.params)
    interview, prompts = Interview(endpoint, kept), [question.prompt for question in questions]
    out.mkdir(parents=True, exist_ok=True)
    arguments.check_outputs(out / "report.html", out / "report.json", out / "replies.jsonl")
    earlier = {prompt: reply for prompt in prompts if (reply := kept.get(prompt))}
    if earlier and resume is None:  # The same name may be another model by now.
        raise ValueError(
            f"{out} has {len(earlier):,} replies from an earlier run of {endpoint.model}; pass "
            "--resume to use them if it is the same model, or --fresh to ask everything again"
        )
    if resume:
        interview.replies |= earlier
        output.tell(f"Kept {len(earlier):,} replies from an earlier run.")
    else:
        kept.forget(prompts)
    waiting = [prompt for prompt in prompts if prompt not in interview.replies]
    output.tell(
        f"Asking {endpoint.model} {len(waiting):,} questions, {jobs} at a time. With retries, "
        f"that is at most {len(waiting) * (endpoint.retries + 1):,} requests."
    )
    with progress_bar("asking", len(waiting), sys.stderr.isatty()) as show:
        interview.ask(waiting, jobs, show if sys.stderr.isatty() else _in_tenths(len(waiting)))

    is_answered = [not (reply.failure or reply.cut_off) for reply in interview.replies.values()]
    if interview.stopped_by and not any(is_answered):
        kept.forget(prompts)
        raise ValueError(f"no question was answered: {interview.stopped_by}")
    report = QuizReport(endpoint.model, endpoint.params, questions, interview.replies)
    report.write_into(out)
    if sum(is_answered) == len(prompts):
        kept.forget(prompts)
    return report


def _show(report: "QuizReport", out: Path, as_json: bool) -> None:
    if as_json:
        output.print_json(report.as_dict())
    else:
        output.show(report.skills_table())
        output.show(report.levels_table())
        print(*report.mistakes_in_brief(), sep="\n")
    output.tell(f"The report is {out / 'report.html'}.")
    if report.failures:
        output.tell("Some questions are not scored. Add --resume to ask only those.")
        raise Exit(1)


def _in_tenths(total: int) -> Callable[[int], None]:
    """Returns a progress callback that prints a line at each tenth, for a log file."""

    def show(done: int) -> None:
        if 10 * done // total > 10 * (done - 1) // total:
            output.tell(f"Asked {done:,} of {total:,}.")

    return show


if __name__ == "__main__":
    launch(quiz)
