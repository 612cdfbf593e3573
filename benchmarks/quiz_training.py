"""Does a small language model discover when to switch, from rewards alone?

To fit one CPU core, each reply is begun for the model, up to the token at which its two choices
part. An adapter acts on that token alone, so a prompt is read once and trained on many times.
"""

import os
import random
import time
from collections.abc import Iterable
from itertools import islice
from statistics import fmean
from typing import NamedTuple

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import peft
import torch
import transformers
from publish import machine, publish, table

import knowwhen
from knowwhen.testbed.quiz.tasks import Question, questions_of
from knowwhen.testbed.quiz.training import training_questions

MODEL, SEED = "HuggingFaceTB/SmolLM2-135M-Instruct", 0
QUESTIONS, BATCH, EPOCHS, RATE, ENTROPY_BONUS = 384, 16, 20, 1e-3, 0.25
GAMES = "MontyHall-v0", "MontyHall-v0 (host=angel)", "MontyHall-v0 (host=devil)"

tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")


class Batch(NamedTuple):
    """Some prompts that the model has read, but for their last token."""

    keys_and_values: list[tuple[torch.Tensor, torch.Tensor]]  # By layer.
    is_padding: torch.Tensor
    last_tokens: torch.Tensor
    choice_tokens: torch.Tensor  # [prompt, choice]


def up_to_the_choice(prompt: str, choices: list[str]) -> tuple[list[int], list[int]]:
    """The tokens that both replies begin with, and the token that each goes on with."""
    messages = [{"role": "user", "content": prompt}]
    chat = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    one, other = (tokenizer.encode(f"{chat}[{choice}]") for choice in choices)
    fork = next(at for at, token in enumerate(one) if token != other[at])
    return one[:fork], [one[fork], other[fork]]


@torch.no_grad()
def read(model: torch.nn.Module, prompts: Iterable[tuple[str, list[str]]]) -> list[Batch]:
    batches, split = [], [up_to_the_choice(*one) for one in prompts]
    for first in range(0, len(split), BATCH):
        starts, forks = zip(*split[first : first + BATCH], strict=True)
        inputs = tokenizer.pad({"input_ids": list(starts)}, return_tensors="pt")
        tokens, mask = inputs.input_ids, inputs.attention_mask[:, :-1]
        with torch.autocast("cpu", torch.bfloat16):
            cache = model.model(tokens[:, :-1], mask, use_cache=True).past_key_values
        layers = [(layer.keys.float(), layer.values.float()) for layer in cache.layers]
        batches.append(Batch(layers, mask == 0, tokens[:, -1:], torch.tensor(forks)))
    return batches


def attend(module, query, key, value, mask, scaling, batch: Batch, **others):
    """One token's attention. The library's would copy all that was read, at every step."""
    keys, values = batch.keys_and_values[module.layer_idx]
    grouped = query.reshape(*key.shape[:2], -1, key.shape[-1]) * scaling
    earlier = (grouped @ keys.mT).masked_fill(batch.is_padding[:, None, None], -torch.inf)
    weights = torch.cat([earlier, grouped @ key.mT], -1).softmax(-1)
    mixed = weights[..., :-1] @ values + weights[..., -1:] * value
    return mixed.reshape(len(query), 1, -1, key.shape[-1]), None


def with_adapter(model: torch.nn.Module) -> torch.nn.Module:
    """A new adapter changes no answer until it is trained."""
    transformers.AttentionInterface.register("last_token", attend)
    model.set_attn_implementation("last_token")
    torch.manual_seed(SEED)
    adapted = r".*\.[12]\d\..*(q|o|up|down)_proj"  # In layers 10 to 29 of 30.
    peft.inject_adapter_in_model(peft.LoraConfig(r=8, lora_alpha=16, target_modules=adapted), model)
    return model


def log_chances(model: torch.nn.Module, batch: Batch) -> torch.Tensor:
    place = torch.full_like(batch.last_tokens, batch.is_padding.shape[1])
    states = model.model(batch.last_tokens, position_ids=place, use_cache=False, batch=batch)
    logits = model.lm_head.weight[batch.choice_tokens] @ states.last_hidden_state.mT
    return logits[..., 0].log_softmax(1)


def train(model: torch.nn.Module, batches: list[Batch], questions: list[dict]) -> None:
    """By policy gradient. With only two choices, the expected reward needs no sampling."""
    rewards = [
        [knowwhen.score_answer(f"[{choice}]", one) for choice in one["metadata"]["choices"]]
        for one in questions
    ]
    pairs = list(zip(batches, torch.tensor(rewards).split(BATCH), strict=True))
    weights, steps = [one for one in model.parameters() if one.requires_grad], EPOCHS * len(pairs)
    optimizer = torch.optim.AdamW(weights, RATE, betas=(0.9, 0.98), fused=True)
    schedule = transformers.get_wsd_schedule(optimizer, 10, steps // 4, steps)
    for epoch in range(EPOCHS):
        earned = []
        for batch, reward in random.Random(SEED + epoch).sample(pairs, len(pairs)):
            logs = log_chances(model, batch)
            (logs.exp() * (ENTROPY_BONUS * logs - reward)).sum(1).mean().backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            earned += (logs.exp() * reward).sum(1).tolist()
        print(f"epoch {epoch + 1}: mean reward {fmean(earned):.3f}", flush=True)


@torch.no_grad()
def regrets(model: torch.nn.Module, batches: list[Batch], quiz: list[Question]) -> list[float]:
    chosen = torch.cat([log_chances(model, batch).argmax(1) for batch in batches])
    return [question.regrets[at] for question, at in zip(quiz, chosen.tolist(), strict=True)]


def publish_regrets(quiz: list[Question], before: list[float], after: list[float]) -> None:
    def row(name: str, places: list[int]) -> list[str]:
        habit = [question.regrets[question.famous] for question in quiz]
        means = (f"{fmean(run[at] for at in places):.3f}" for run in (before, after, habit))
        counts = (
            f"{sum(not run[at] for at in places)} of {len(places)}" for run in (before, after)
        )
        return [name, *means, *counts]

    groups: dict[str, list[int]] = {}
    for at, question in enumerate(quiz):
        groups.setdefault(question.task.name, []).append(at)
    groups["all three"] = [*range(len(quiz))]
    headers = ["task", "regret before", "after", "always switching", "best moves before", "after"]
    rows = [row(name, places) for name, places in groups.items()]
    footer = f"Seed {SEED}. {machine('torch', 'transformers', 'peft')}"
    publish("benchmarks/words.md", "training", table(headers, rows), footer)


if __name__ == "__main__":
    exported = training_questions(["switch"], SEED)
    questions = [*islice((one for one in exported if one["metadata"]["game"] in GAMES), QUESTIONS)]
    quiz = [question for question in questions_of(["switch"]) if len(question.choices) == 2]
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    held_out = read(model, ((question.prompt, question.choices) for question in quiz))
    batches = read(model, ((one["question"], one["metadata"]["choices"]) for one in questions))
    before = regrets(model := with_adapter(model), held_out, quiz)
    train(model, batches, questions)
    publish_regrets(quiz, before, regrets(model, held_out, quiz))
    print(f"That took {time.process_time() / 60:.0f} CPU minutes.")
