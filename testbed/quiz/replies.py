"""Reads a model's reply from a chat completion, and keeps replies on disk until a run finishes."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_FORMAT_VERSION = 2  # Of a line of kept replies.
_LENGTH_LIMITS = "max_tokens", "max_completion_tokens", "n_predict"
# With these values of `finish_reason` the reply is the model's. Any other is a failed request.
_CUT_OFF = "length", "model_length", "max_tokens"
_REFUSED = "content_filter", "refusal"
_WHOLE = "", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "tool_calls"


class Reply(NamedTuple):
    """A model's reply to one question, or the failure of the request.

    Attributes:
        tokens: The server's counts of `prompt`, `completion` and `reasoning` tokens, if any.
        failure: Why the request failed. That is not the model's doing, and is never scored.
    """

    text: str = ""
    reasoning: str = ""
    refusal: str | None = None
    cut_off: bool = False
    tokens: Mapping[str, int] = {}
    failure: str | None = None


def read_completion(completion: Mapping[str, Any], clean: Callable[[str], str]) -> Reply:
    """Reads the reply in a chat completion's JSON, and applies `clean` to each of its texts."""
    choice = completion["choices"][0]
    message, finish_reason = choice["message"], clean(choice.get("finish_reason") or "").lower()
    content = message.get("content")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    reasoning = _text_in(reasoning, "text") + _text_in(content, "thinking")
    refusal = _text_in(message.get("refusal"), "text") + _text_in(content, "refusal")
    if finish_reason in _REFUSED and not refusal:
        refusal = f"The reply ended with {finish_reason}."
    usage = completion.get("usage") or {}
    usage = usage | (usage.get("completion_tokens_details") or {})
    counts = {kind: usage.get(f"{kind}_tokens") for kind in ("prompt", "completion", "reasoning")}
    is_aborted = finish_reason not in _WHOLE + _CUT_OFF + _REFUSED
    return Reply(
        text=clean(_text_in(content, "text")),
        reasoning=clean(reasoning),
        refusal=clean(refusal) or None,
        cut_off=finish_reason in _CUT_OFF,
        tokens={kind: count for kind, count in counts.items() if isinstance(count, int)},
        failure=f"the server stopped the reply ({finish_reason:.40})" if is_aborted else None,
    )


def _text_in(content: Any, kind: str) -> str:
    """Joins the content parts of type `kind`, which may be nested. A string has the type "text"."""
    if isinstance(content, list):
        return "".join(_text_in(part, kind) for part in content)
    if isinstance(content, dict):
        return _text_in(content.get(kind), "text") if content.get("type") == kind else ""
    return content if isinstance(content, str) and kind == "text" else ""


def _limits_in(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: params[name] for name in _LENGTH_LIMITS if name in params}


def advice_on_length(params: Mapping[str, Any]) -> str:
    """Says how to allow longer replies, given the request parameters that the user passed."""
    if given := [f"--param {name}={limit}" for name, limit in _limits_in(params).items()]:
        return f"allow more than {' and '.join(given)}"
    return "raise the server's own limit or context size, or set one by --param max_tokens=N"


class KeptReplies:
    """A file with a line per reply, so that a run that did not finish is not paid for twice."""

    def __init__(self, path: Path, url: str, model: str, params: Mapping[str, Any]) -> None:
        self._path, self._limits = path, _limits_in(params)
        other_params = sorted(item for item in params.items() if item[0] not in self._limits)
        self._model_key = json.dumps([url, model, other_params])
        self._entries: dict[str, dict[str, Any]] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, LookupError, TypeError):  # A line may have been cut short.
                if (entry := json.loads(line))["format"] == _FORMAT_VERSION:
                    self._entries[entry["request"]] = entry

    def _digest(self, prompt: str) -> str:
        return hashlib.sha256((self._model_key + prompt).encode()).hexdigest()

    def get(self, prompt: str) -> Reply | None:
        """Returns the kept reply. One that was cut off counts only under the same length limit."""
        if (entry := self._entries.get(self._digest(prompt))) is None:
            return None
        reply = Reply(**entry["reply"])
        return None if reply.cut_off and entry["limits"] != self._limits else reply

    def add(self, prompt: str, reply: Reply) -> None:
        request = self._digest(prompt)
        entry = {"format": _FORMAT_VERSION, "request": request}
        self._entries[request] = entry | {"limits": self._limits, "reply": reply._asdict()}
        self._append([self._entries[request]])

    def forget(self, prompts: Iterable[str]) -> None:
        if not (requests := self._entries.keys() & map(self._digest, prompts)):
            return
        for request in requests:
            del self._entries[request]
        self._path.unlink(missing_ok=True)
        if self._entries:
            self._append(self._entries.values())

    def _append(self, entries: Iterable[dict[str, Any]]) -> None:
        with self._path.open("a", encoding="ascii") as file:
            # Each starts a new line, clear of one that was cut short.
            file.writelines("\n" + json.dumps(entry) for entry in entries)
