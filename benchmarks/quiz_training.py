"""Does a small language model discover when to switch, from rewards alone?

The update is GRPO's, with the sampled group replaced by its limit: every choice, weighted by the
model's chance of giving it. That takes one pass per question, so it runs on one CPU core.
"""

import os
import time
from itertools import islice
from statistics import fmean

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import peft
import torch
import transformers
from publish import machine, publish, table

import knowwhen
from knowwhen.testbed.quiz.client import Reply
from knowwhen.testbed.quiz.report import QuizReport
from knowwhen.testbed.quiz.tasks import questions_of
from knowwhen.testbed.quiz.training import training_questions

MODEL, SEED = "HuggingFaceTB/SmolLM2-135M-Instruct", 0
STEPS, BATCH, RATE = 240, 6, 5e-4
GAMES = "MontyHall-v0", "MontyHall-v0 (host=angel)", "MontyHall-v0 (host=devil)"

tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")


def as_chat(prompt: str) -> str:
    messages = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)


def up_to_the_fork(question: dict) -> tuple[list[int], list[int], list[float]]:
    """The tokens that both replies begin with, the token that each goes on with, and its reward."""
    replies = [f"[{choice}]" for choice in question["metadata"]["choices"]]
    one, other = (tokenizer.encode(as_chat(question["question"]) + reply) for reply in replies)
    fork = next(at for at, token in enumerate(one) if token != other[at])
    rewards = [knowwhen.score_answer(reply, question) for reply in replies]
    return one[:fork], [one[fork], other[fork]], rewards


def train(model: torch.nn.Module) -> None:
    exported = training_questions(["switch"], SEED)
    questions = (one for one in exported if one["metadata"]["game"] in GAMES)
    weights = [one for one in model.parameters() if one.requires_grad]
    optimizer = torch.optim.AdamW(weights, RATE, betas=(0.9, 0.98))
    schedule = transformers.get_wsd_schedule(optimizer, 10, STEPS // 4, STEPS)
    earned = []
    for step in range(1, STEPS + 1):
        starts, forks, rewards = zip(*map(up_to_the_fork, islice(questions, BATCH)), strict=True)
        inputs = tokenizer.pad({"input_ids": list(starts)}, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(**inputs, logits_to_keep=1, use_cache=False).logits[:, 0]
        # Any other token makes the reply invalid, which earns 0.
        chances, rewards = (
            logits.float().softmax(1).gather(1, torch.tensor(forks)),
            torch.tensor(rewards),
        )
        mean = (chances * rewards).sum(1)
        spread = ((chances * rewards**2).sum(1) - mean**2).clamp(min=0).sqrt().detach()
        (-mean / (spread + 1e-4)).mean().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        earned += mean.tolist()
        if step % 10 == 0:
            print(f"step {step}: mean reward {fmean(earned[-10 * BATCH :]):.3f}", flush=True)


def take_quiz(model: torch.nn.Module) -> list[dict]:
    """The switching questions, none of whose tellings is trained on. Replies are free text."""
    questions, replies = questions_of(["switch"]), {}
    for first in range(0, len(questions), 24):
        prompts = [question.prompt for question in questions[first : first + 24]]
        inputs = tokenizer([*map(as_chat, prompts)], padding=True, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=12, do_sample=False)
        texts = tokenizer.batch_decode(
            tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
        )
        replies |= zip(prompts, map(Reply, texts), strict=True)
    return QuizReport(MODEL, {}, questions, replies).as_dict()["questions"]


def cells(before: list[dict], after: list[dict], tasks: list[str]) -> list[str]:
    old, new = ([one for one in run if one["task"] in tasks] for run in (before, after))
    habit = fmean(one["regrets"][one["choices"].index(one["famous"])] for one in old)
    return [
        *(f"{fmean(one['regret'] for one in run):.3f}" for run in (old, new)),
        f"{habit:.3f}",
        *(f"{sum(one['regret'] == 0 for one in run)} of {len(run)}" for run in (old, new)),
    ]


if __name__ == "__main__":
    torch.manual_seed(SEED)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        MODEL, dtype=torch.bfloat16, attn_implementation="eager"
    )
    before, started = take_quiz(model), time.process_time()
    adapted = r".*\.[12]\d\..*_proj"  # Layers 10 to 29 of 30.
    model = peft.get_peft_model(model, peft.LoraConfig(r=16, lora_alpha=32, target_modules=adapted))
    train(model)
    minutes, after = (time.process_time() - started) / 60, take_quiz(model)
    tasks = list(dict.fromkeys(one["task"] for one in before))
    rows = [[task, *cells(before, after, [task])] for task in tasks]
    rows.append(["all four", *cells(before, after, tasks)])
    headers = ["task", "regret before", "after", "always switching", "best moves before", "after"]
    invalid = (sum(one["choice"] is None for one in run) for run in (before, after))
    publish(
        "benchmarks/words.md",
        "training",
        table(headers, rows),
        "Invalid replies: {} before and {} after. ".format(*invalid)
        + f"Training took {STEPS} steps of {BATCH} questions, and {minutes:.0f} CPU minutes.",
        machine("torch", "transformers", "peft"),
    )
