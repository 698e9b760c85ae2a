"""A loopback proxy in front of the test's Label Studio, which can misbehave on request."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Proxy:
    def __init__(self, target):
        self.requests = []
        self.interfere = lambda method, path, forward: forward()
        """Returns (status, content type, body), or None to drop the connection."""
        limits = httpx.Limits(max_keepalive_connections=0)
        self._client = httpx.Client(base_url=target, timeout=120, limits=limits, trust_env=False)

    def handle(self, request):
        body = request.rfile.read(int(request.headers.get("content-length", 0)))
        headers = {k: v for k, v in request.headers.items() if k.lower() != "host"}

        def forward():
            answer = self._client.request(
                request.command, request.path, content=body, headers=headers
            )
            return answer.status_code, answer.headers.get("content-type", ""), answer.content

        self.requests.append((request.command, request.path.partition("?")[0]))
        if answer := self.interfere(request.command, request.path, forward):
            status, content_type, content = answer
            with suppress(ConnectionError):
                request.send_response(status)
                request.send_header("content-type", content_type)
                request.send_header("content-length", str(len(content)))
                request.end_headers()
                request.wfile.write(content)


@contextmanager
def proxy_to(target):
    proxy = Proxy(target)
    methods = {
        f"do_{verb}": lambda r: proxy.handle(r) for verb in ("GET", "POST", "PATCH", "DELETE")
    }
    handler = type("Handler", (BaseHTTPRequestHandler,), methods | {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        proxy.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield proxy
        server.shutdown()
