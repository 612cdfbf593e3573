"""A mock of an OpenAI-compatible server, on loopback."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    status: int
    body: str = "{}"
    headers: tuple = (("Retry-After-Ms", "1"),)


def first_choice(prompt):
    return re.search(r"\[.*?\]", prompt)[0]


def completion(content, ending="stop", usage=None, **fields):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **fields}}
    return Raw(200, json.dumps({"choices": [choice | {"finish_reason": ending}], "usage": usage}))


class ChatServer(ThreadingHTTPServer):
    """`respond(prompt)` returns the model's words, or a `Raw` response."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond, self.requests = first_choice, []

    @property
    def prompts(self):
        return [request["messages"][0]["content"] for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            request | {"path": self.path, "authorization": self.headers["Authorization"]}
        )
        response = self.server.respond(request["messages"][0]["content"])
        status, body, headers = response if isinstance(response, Raw) else completion(response)
        with suppress(OSError):  # The client may have stopped waiting.
            self.send_response(status)
            for header in ("Content-Type", "application/json"), *headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
