"""The scores of two small language models on the quiz's hardest level, run in this process."""

from collections.abc import Sequence

import torch
from publish import machine, publish, table
from transformers import AutoModelForCausalLM, AutoTokenizer

from knowwhen.testbed.quiz.questions import VERSION, QuizQuestion, quiz_questions
from knowwhen.testbed.quiz.replies import Reply
from knowwhen.testbed.quiz.report import QuizReport

MODELS = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
SKILLS, BATCH, MOST_TOKENS = ("switch", "stop", "abstain"), 9, 8
OPENING = "My choice is ["  # These models seldom come to a choice if they are left to talk.


def take_quiz(name: str, questions: Sequence[QuizQuestion]) -> QuizReport:
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    prompts, replies = sorted((question.prompt for question in questions), key=len), {}
    for first in range(0, len(prompts), BATCH):
        batch = prompts[first : first + BATCH]
        chats = [[{"role": "user", "content": prompt}] for prompt in batch]
        texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        inputs = tokenizer([text + OPENING for text in texts], padding=True, return_tensors="pt")
        tokens = model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=MOST_TOKENS,
            stop_strings="]",
            tokenizer=tokenizer,
        )
        endings = tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :])
        for prompt, ending in zip(batch, endings, strict=True):
            replies[prompt] = Reply(OPENING + ending)
    return QuizReport(name.split("/")[1].removesuffix("-Instruct"), {}, questions, replies)


def publish_scores(reports: Sequence[QuizReport]) -> None:
    rows = [
        [report.model, *(figures.score for figures in report.skills.values()), *overall_of(report)]
        for report in reports
    ]
    headers = ["model", *SKILLS, "overall", "best", "invalid", "questions"]
    footer = f"Quiz {VERSION}. {machine('torch', 'transformers')}"
    publish("benchmarks/words.md", "scores", table(headers, rows), footer)


def overall_of(report: QuizReport) -> list[str]:
    return report.skills["overall"].cells()[2:]


if __name__ == "__main__":
    hardest = quiz_questions(SKILLS, [3])
    publish_scores([take_quiz(model, hardest) for model in MODELS])
