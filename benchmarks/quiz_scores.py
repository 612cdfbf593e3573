"""The quiz scores of two small language models, each behind `transformers serve` on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from publish import machine, publish, table

MODELS = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
PARAMS = "--param", "temperature=0", "--param", "max_tokens=32"
SERVER_SETTINGS = (
    "--device cpu --dtype bfloat16 --log-level warning --continuous-batching "
    "--cb-block-size 32 --cb-num-blocks 512 --cb-max-batch-tokens 384"
)
REPORTS, PROGRAMS = Path(__file__).parents[1] / "build/quiz", Path(sys.executable).parent


def take_quiz(model: str, out: Path) -> dict:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        host, port = unused.getsockname()
    settings = f"--host {host} --port {port} {SERVER_SETTINGS}"
    environment = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "OPENAI_API_KEY": ""}
    serve = [PROGRAMS / "transformers", "serve", model, *settings.split()]
    with subprocess.Popen(serve, env=environment) as server:
        try:
            while not is_listening(host, port):
                if server.poll() is not None:
                    raise SystemExit("the server did not start")
                time.sleep(1)
            quiz = [sys.executable, "-m", "knowwhen.scripts.cli", "quiz", "--model", model]
            quiz += [
                "--url",
                f"http://{host}:{port}/v1",
                "--out",
                out,
                "--jobs",
                "16",
                "--timeout",
                "900",
                *PARAMS,
            ]
            if subprocess.run(quiz, env=environment).returncode > 1:  # 1 is for cut-off replies.
                raise SystemExit("the quiz did not run")
        finally:
            server.terminate()
    return json.loads((out / "report.json").read_text())


def is_listening(host: str, port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


def in_words(estimate: dict | None) -> str:
    return "{mean:z.2f} ({low:z.2f} to {high:z.2f})".format(**estimate) if estimate else "none"


def publish_scores(reports: list[dict]) -> None:
    rows = [
        [
            report["model"].split("/")[1].removesuffix("-Instruct"),
            skill,
            in_words(one["score"]),
            in_words(one["gap"]),
            *(f"{one[share]:.0%}" if one["answered"] else "none" for share in ("best", "invalid")),
            f"{one['answered']} of {one['questions']}",
        ]
        for report in reports
        for skill, one in report["skills"].items()
    ]
    headers = ["model", "skill", "score", "gap", "best move", "invalid", "scored"]
    footer = f"Quiz {reports[0]['task_set']}. {machine('torch', 'transformers', 'openai')}"
    publish("benchmarks/words.md", "scores", table(headers, rows), footer)


if __name__ == "__main__":
    publish_scores([take_quiz(model, REPORTS / model.split("/")[1]) for model in MODELS])
