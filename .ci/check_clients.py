"""Runs the guides' recipes for other libraries, and checks what each has done."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import knowwhen

GUIDES = Path(__file__).parents[1] / "docs/guides"
os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "INSPECT_DISPLAY": "plain"}


def recipes(page):
    text = (GUIDES / page).read_text()
    return re.findall(r"^##+ ([^\n]*)\n(?:(?!^#).)*?^```py\n(.*?)^```", text, re.M | re.S)


def discovers_switching(result, **names):
    print(result)
    return result.exact and result.regret == 0


def trains_on_our_reward(trainer, **names):
    steps = [step for step in trainer.state.log_history if "reward" in step]
    print([(step["reward"], step["grad_norm"]) for step in steps])
    return any(0 < step["reward"] < 1 and step["grad_norm"] > 0 for step in steps)


def scores_every_reply(log, **names):
    scores = [sample.scores["best_play"].value for sample in log.samples]
    ours = [
        knowwhen.score_answer(sample.output.completion, sample.metadata) for sample in log.samples
    ]
    print(scores)
    return log.status == "success" and scores == ours and any(scores)


checks = {library: discovers_switching for library, _ in recipes("clients.md")}
checks |= {"TRL": trains_on_our_reward, "Inspect": scores_every_reply}
code, failed = dict(recipes("clients.md") + recipes("words.md")), []
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    export = "-m knowwhen.scripts.cli quiz --export questions.jsonl --count 1000 --seed 0"
    subprocess.run([sys.executable, *export.split()], check=True)
    for library in sys.argv[1:] or checks:
        names = {}
        exec(code[library], names)
        print(f"{library}:", end=" ")
        if not checks[library](**names):
            failed.append(library)
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
