"""Runs the README's first screen and the notebook in full, as a newcomer would."""

import os
import re
from itertools import cycle
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import run_kernel

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()

pytestmark = [pytest.mark.slow, pytest.mark.lengthy]


def test_the_readmes_stock_learner_discovers_switching(capsys):
    [example] = re.findall(r"^```py\n(.*?)^```", README, re.MULTILINE | re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", example)


def test_the_readmes_commands_do_their_jobs(command):
    Path("record.csv").write_text("ann,bo,fight\n1,1,0\n1,0,1\n0,1,0\n")
    lines = re.findall(r"\| `knowwhen (.*)` \|$", README, re.MULTILINE)
    printed = {line.split()[0]: command(line, typed="1\nswitch\nq\n").out for line in lines}
    assert "Score:" in printed["play"]
    assert printed["compare"].split()[-3:] == ["exact", "33.33%", "66.67%"]
    assert "Best: 37, at 0.371043 (exact)" in printed["sweep"]
    assert printed["kwik"] == "0, -1, 0\n"
    assert printed["train"].count("q-learning, seed") == 5
    assert sorted(path.name for path in Path().glob("*.png")) == ["high-card.png", "skips.png"]


def test_the_notebook_goes_from_playing_to_a_trained_agent(tmp_path):
    """In a real kernel, with a player who answers its questions."""
    notebook = nbformat.read(ROOT / "docs/first-steps.ipynb", as_version=4)
    nbformat.validate(notebook)
    answers, messages = cycle(["1", "switch"]), []
    variables = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    with run_kernel(cwd=tmp_path, env=variables) as kernel:

        def run(code):
            reply = kernel.execute_interactive(
                code,
                allow_stdin=True,
                stdin_hook=lambda question: kernel.input(next(answers)),
                output_hook=lambda message: messages.append(message["content"]),
                timeout=900,
            )["content"]
            assert reply["status"] == "ok", "\n".join(reply["traceback"])

        for cell in notebook.cells:
            if cell.cell_type == "code":
                run(cell.source)
        run("assert learned.exact and learned.regret == 0 and skips.best.agent == 'skip:37'")

    assert not [message for message in messages if "traceback" in message]
    assert "in 3 games" in "".join(message.get("text", "") for message in messages)
    assert sum("image/png" in message.get("data", {}) for message in messages) == 3
