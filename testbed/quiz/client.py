"""Sends the quiz's prompts to a model, over the OpenAI-compatible chat protocol."""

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

_FATAL_STATUSES = {401, 402, 404, 405, *range(300, 400)}  # A 403 may be for one prompt alone.
_MOST_FAILURES_IN_A_ROW = 10
_MOST_CUT_OFF = 20  # The run stops after this many, if no reply has been complete.
_SHORTEST_SECRET = 8  # Local servers are given keys such as "x", which any reply may hold.
_LONGEST_ERROR = 300


class Endpoint(NamedTuple):
    """The model's address and name, and the settings of each request.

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
    """Returns the base URL from `--url` or the environment, and checks that it is complete.

    There is no default, so that nothing is sent to an address that the user did not give.
    """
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
    """Sends prompts concurrently, and stops early if the server is plainly answering none.

    Attributes:
        replies: The reply to each prompt that was asked, or resumed from an earlier run.
        stopped_by: The reason that it stopped early, if it did.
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
        """Asks the prompts, shuffled so that one failing task does not look like a dead server."""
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
                return self._failed(f"the server said {self._excerpt(str(error_sent))}")
            reply = read_completion(completion, self._sanitized)
        except openai.APITimeoutError:
            return self._failed(f"no reply came within {self._endpoint.timeout:g} seconds")
        except openai.APIConnectionError:
            return self._failed("the server could not be reached", is_fatal=not self.replies)
        except openai.APIStatusError as error:
            body = self._excerpt(error.response.text)
            is_fatal = error.status_code in _FATAL_STATUSES
            return self._failed(f"the server gave status {error.status_code} {body}", is_fatal)
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            return self._failed("the server sent something other than a chat completion")
        self._failures_in_a_row = 0
        return reply

    def _stop_if_all_are_cut_off(self) -> None:
        replies = [reply for reply in self.replies.values() if not reply.failure]
        if len(replies) >= _MOST_CUT_OFF and all(reply.cut_off for reply in replies):
            advice = advice_on_length(self._endpoint.params)
            self.stopped_by = f"every reply so far was cut off; {advice}"

    def _failed(self, failure: str, is_fatal: bool = False) -> Reply:
        self._failures_in_a_row += 1
        if is_fatal or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            self.stopped_by = failure.strip()
        return Reply(failure=failure.strip())

    def _excerpt(self, text: str) -> str:
        return " ".join(self._sanitized(text).split())[:_LONGEST_ERROR]

    def _sanitized(self, text: str) -> str:
        """Removes control characters, and the API key, which a server may echo."""
        if len(self._key) >= _SHORTEST_SECRET:
            for form in self._key, self._key.replace("/", "\\/"):  # JSON may escape a slash.
                text = text.replace(form, "(the key)")
        return "".join(char if char.isprintable() or char == "\n" else " " for char in text)
