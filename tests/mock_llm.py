"""A server of OpenAI's chat protocol that answers at once, or however a test tells it to.

`python -m tests.mock_llm` runs it alone, and prints its address.
"""

import json
import math
import re
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass(eq=False)
class Request:
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        """The task's texts."""
        message = self.body["messages"][-1]["content"]
        return "\n".join(re.findall(r'<text name=".*?">\n(.*?)\n</text>', message, re.DOTALL))

    @property
    def codes(self):
        """By question: what the reply may be."""
        questions = self.body["response_format"]["json_schema"]["schema"]["properties"]
        return {key: question["enum"] for key, question in questions.items()}


def completion(content, tokens=None, finish="stop", **message):
    """Each of `tokens` is a string, or the chances of its alternatives with the chosen first."""
    choice = {"message": {"role": "assistant", "content": content, **message}}
    choice["finish_reason"] = finish
    if tokens:
        tops = [
            [{"token": text, "logprob": math.log(chance)} for text, chance in chances.items()]
            for chances in ({one: 1} if isinstance(one, str) else one for one in tokens)
        ]
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top} for top in tops]}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    return 200, {"choices": [choice], "usage": usage}, {}


def error(status, message, headers=None, **more):
    return status, {"error": {"message": message, **more}}, headers or {}


def graded(request):
    """Three quarters for each question's last label, and a quarter for its first."""
    tokens = []
    for key, codes in request.codes.items():
        tokens += [f'{", " if tokens else "{"}"{key}": "', {codes[-1]: 0.75, codes[0]: 0.25}, '"']
    content = json.dumps({key: codes[-1] for key, codes in request.codes.items()})
    return completion(content, [*tokens, "}"])


class MockModel(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond, self.requests = graded, []

    @property
    def texts(self):
        return [request.text for request in self.requests]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        self._send(*self.server.respond(request))

    def do_GET(self):
        self._send(*error(404, "Not found"))

    def _send(self, status, body, headers):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in {
            "content-type": kind,
            "content-length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with MockModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)


if __name__ == "__main__":
    with MockModel() as alone:
        alone.requests = deque(maxlen=0)
        print(alone.url, flush=True)
        alone.serve_forever()
