"""Asks a model over the OpenAI-compatible protocol, at one address."""

import asyncio
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from ...agents.extras import require
from .replies import KeptReplies, Reply, advice_on_length, read_completion

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_HOPELESS_STATUSES = {401, 402, 404, 405, *range(300, 400)}  # A 403 may be for one prompt alone.
_MOST_FAILURES_IN_A_ROW = 10
_MOST_CUT_OFF = 20  # Before any whole reply has come.
_SHORTEST_SECRET = 8  # Local servers are given keys such as "x", which any reply may hold.
_LONGEST_ERROR = 300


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


class Interview:
    """Asks several questions at once, and gives up when the server will plainly answer none.

    Attributes:
        replies: By prompt, for those that were asked or resumed.
        stopped_by: What made it give up, if anything did.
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

        asked = count(1)

        async def work() -> None:
            while not self.stopped_by and (prompt := next(prompts, None)) is not None:
                self.replies[prompt] = reply = await self._ask_one(client, prompt)
                if not reply.failure:
                    self._kept.add(prompt, reply)
                self._stop_if_all_are_cut_off()
                show(next(asked))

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
            response = await client.chat.completions.with_raw_response.create(
                model=self._endpoint.model,
                messages=[{"role": "user", "content": prompt}],
                extra_body=dict(self._endpoint.params),
            )
            completion = json.loads(response.content)  # Servers depart from the client's types.
            if error_sent := completion.get("error"):  # Some send it with status 200.
                return self._failed(f"the server said {self._brief(str(error_sent))}")
            reply = read_completion(completion, self._safe)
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
        return reply

    def _stop_if_all_are_cut_off(self) -> None:
        said = [reply for reply in self.replies.values() if not reply.failure]
        if len(said) >= _MOST_CUT_OFF and all(reply.cut_off for reply in said):
            advice = advice_on_length(self._endpoint.params)
            self.stopped_by = f"every reply so far was cut off; {advice}"

    def _failed(self, failure: str, is_hopeless: bool = False) -> Reply:
        self._failures_in_a_row += 1
        if is_hopeless or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            self.stopped_by = failure.strip()
        return Reply(failure=failure.strip())

    def _brief(self, text: str) -> str:
        return " ".join(self._safe(text).split())[:_LONGEST_ERROR]

    def _safe(self, text: str) -> str:
        """Without the key, which a server may echo, and with nothing that a terminal would obey."""
        if len(self._key) >= _SHORTEST_SECRET:
            for form in self._key, self._key.replace("/", "\\/"):  # JSON may escape a slash.
                text = text.replace(form, "(the key)")
        return "".join(char if char.isprintable() or char == "\n" else " " for char in text)
