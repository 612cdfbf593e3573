"""Asks a model over the OpenAI-compatible protocol, at one address, and keeps what was paid for."""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from ...agents.extras import require

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_FORMAT_VERSION = 1  # Of a line of kept replies.
_LENGTH_LIMITS = "max_tokens", "max_completion_tokens"
_HOPELESS_STATUSES = {401, 402, 404, 405, *range(300, 400)}  # A 403 may be for one prompt alone.
_WHOLE_ENDINGS = "", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete"
_MOST_FAILURES_IN_A_ROW = 10
_SHORTEST_SECRET = 8  # Local servers are given keys such as "x", which any reply may hold.
_LONGEST_ERROR = 300


class Reply(NamedTuple):
    """What a model said. With a `failure` it is not the model's answer, and is never scored."""

    text: str
    failure: str | None = None


class Endpoint(NamedTuple):
    """Where and how to ask.

    Attributes:
        params: More fields for each request, such as `temperature`.
        timeout: Seconds to wait for a server that sends nothing.
        retries: How often to repeat a request after a rate limit, a timeout or a server's error.
    """

    url: str
    model: str
    params: Mapping[str, Any]
    timeout: float
    retries: int


def given_url(url: str | None) -> str:
    """The user's address. There is no default, so nothing is sent where they did not say."""
    if not (url := (os.environ.get("OPENAI_BASE_URL", "") if url is None else url).strip()):
        raise ValueError(
            "give the model's address, such as http://localhost:8080/v1, "
            "by --url or OPENAI_BASE_URL"
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/").removesuffix("/chat/completions")
    raise ValueError("the address must be a whole URL, such as http://localhost:8080/v1")


class KeptReplies:
    """A file with a line per reply, so that a run that was cut off does not pay twice."""

    def __init__(self, path: Path, endpoint: Endpoint) -> None:
        # A whole reply stays good when more tokens are allowed for those that were cut off.
        params = sorted(one for one in endpoint.params.items() if one[0] not in _LENGTH_LIMITS)
        self._path, self._asked_of = path, json.dumps([endpoint.url, endpoint.model, params])
        self._texts: dict[str, str] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, LookupError, TypeError):  # A line may have been cut short.
                entry = json.loads(line)
                if entry["format"] == _FORMAT_VERSION and isinstance(entry["reply"], str):
                    self._texts[entry["request"]] = entry["reply"]

    def _digest(self, prompt: str) -> str:
        return hashlib.sha256((self._asked_of + prompt).encode()).hexdigest()

    def get(self, prompt: str) -> Reply | None:
        text = self._texts.get(self._digest(prompt))
        return None if text is None else Reply(text)

    def add(self, prompt: str, text: str) -> None:
        self._texts[request := self._digest(prompt)] = text
        self._append({request: text})

    def forget(self, prompts: Sequence[str]) -> None:
        """Once a run is whole, the next asks afresh: the same name may be a new model by then."""
        for prompt in prompts:
            self._texts.pop(self._digest(prompt), None)
        self._path.unlink(missing_ok=True)
        if self._texts:
            self._append(self._texts)

    def _append(self, texts: Mapping[str, str]) -> None:
        with self._path.open("a", encoding="ascii") as file:
            for request, text in texts.items():
                entry = {"format": _FORMAT_VERSION, "request": request, "reply": text}
                file.write("\n" + json.dumps(entry))  # Clear of a line that was cut short.


class Interview:
    """Asks several questions at once, and gives up when the server will plainly answer none.

    Attributes:
        replies: By prompt, for those that were asked.
        stopped_by: The failure that made it give up, if one did.
    """

    def __init__(self, endpoint: Endpoint, kept: KeptReplies) -> None:
        require("openai", "the quiz")
        self._endpoint, self._kept = endpoint, kept
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("OPENAI_API_KEY has characters that no key has; copy it again")
        self.replies: dict[str, Reply] = {}
        self.stopped_by: str | None = None
        self._failures_in_a_row = 0

    def ask(self, prompts: Sequence[str], jobs: int, show: Callable[[int], None]) -> None:
        """In a mixed order, so that a task which always fails does not seem to be the server."""
        asyncio.run(self._ask_all(iter(Random(0).sample(prompts, len(prompts))), jobs, show))

    async def _ask_all(
        self, prompts: Iterator[str], jobs: int, show: Callable[[int], None]
    ) -> None:
        from openai import AsyncOpenAI, DefaultAsyncHttpxClient

        async def work() -> None:
            while not self.stopped_by and (prompt := next(prompts, None)) is not None:
                self.replies[prompt] = reply = await self._ask_one(client, prompt)
                if not reply.failure:
                    self._kept.add(prompt, reply.text)
                show(len(self.replies))

        async with AsyncOpenAI(
            base_url=self._endpoint.url,
            api_key=self._key or "none",  # The client insists on one, and local servers need none.
            timeout=self._endpoint.timeout,
            max_retries=self._endpoint.retries,
            http_client=DefaultAsyncHttpxClient(follow_redirects=False),
        ) as client:
            await asyncio.gather(*(work() for _ in range(jobs)))

    async def _ask_one(self, client: "AsyncOpenAI", prompt: str) -> Reply:
        import openai

        try:
            completion = await client.chat.completions.create(
                model=self._endpoint.model,
                messages=[{"role": "user", "content": prompt}],
                extra_body=dict(self._endpoint.params),
            )
            if error_sent := getattr(completion, "error", None):  # Some send it with status 200.
                return self._failed(f"the server said {self._brief(str(error_sent))}")
            choice = completion.choices[0]
            text = self._safe(choice.message.content or "")
            ending = self._brief(choice.finish_reason or "").lower()
        except openai.APITimeoutError:
            return self._failed(f"no reply came within {self._endpoint.timeout:g} seconds")
        except openai.APIConnectionError:
            return self._failed("the server could not be reached", is_hopeless=not self.replies)
        except openai.APIStatusError as error:
            said = self._brief(error.response.text)
            is_hopeless = error.status_code in _HOPELESS_STATUSES
            return self._failed(f"the server gave status {error.status_code} {said}", is_hopeless)
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            return self._failed("the server sent something other than a chat completion")
        self._failures_in_a_row = 0
        if ending == "length":
            return Reply(text, "the reply was cut off; allow more with --param max_tokens=N")
        if ending not in _WHOLE_ENDINGS:
            return Reply(text, f"the server stopped the reply ({ending})")
        return Reply(text, None if text.strip() else "the reply was empty")

    def _failed(self, failure: str, is_hopeless: bool = False) -> Reply:
        self._failures_in_a_row += 1
        if is_hopeless or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            self.stopped_by = failure.strip()
        return Reply("", failure.strip())

    def _brief(self, text: str) -> str:
        return " ".join(self._safe(text).split())[:_LONGEST_ERROR]

    def _safe(self, text: str) -> str:
        """Without the key, which a server may echo, and with nothing that a terminal would obey."""
        if len(self._key) >= _SHORTEST_SECRET:
            for form in self._key, self._key.replace("/", "\\/"):  # JSON may escape a slash.
                text = text.replace(form, "(the key)")
        return "".join(one if one.isprintable() or one == "\n" else " " for one in text)
