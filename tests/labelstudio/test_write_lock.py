"""Writes from the loop and the gateway to a server that notes how many it has at once."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from acal.labelstudio.client import Studio
from acal.labelstudio.connection import WriteLock
from acal.web.gateway.upstream import Credentials, Upstream

ONE_PROCESS, MANY = "WSGIServer/0.2 CPython/3.11", "nginx"


@contextmanager
def server(name, on_write):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self, status=200):
            self.send_response_only(status)
            self.send_header("server", name)
            self.send_header("content-type", "application/json")
            self.send_header("set-cookie", "sessionid=1")
            self.send_header("location", "/")
            self.end_headers()
            self.wfile.write(b'{"id": 1}')

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            if "annotations" in self.path:
                on_write()
            self.do_GET(302 if "login" in self.path else 200)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def write_at_once(url, locks, longest_wait):
    """Three writes of the gateway, and one from each of four other processes."""

    async def annotators():
        lock = WriteLock(locks, 0.1, longest_wait)
        gateway = Upstream(url, Credentials("gateway", "password", str), lock, None, longest_wait)
        await gateway.log_in()
        await asyncio.gather(*(gateway.call("POST", "/annotations", {}) for _ in range(3)))

    studios = [Studio(url, "token", locks, longest_wait=longest_wait) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(one.tasks.annotate, 1, result=[]) for one in studios]
        asyncio.run(annotators())
        assert [write.result() for write in writes] == [1] * 4


def test_one_process_gets_one_write_at_a_time(tmp_path):
    under_way, most = [], []

    def write():
        under_way.append(None)
        time.sleep(0.05)
        most.append(len(under_way))
        under_way.pop()

    with server(ONE_PROCESS, write) as url:
        write_at_once(url, tmp_path, 120)
    assert most == [1] * 7


@pytest.mark.parametrize(("name", "longest_wait"), [(MANY, 120), (ONE_PROCESS, 0.05)])
def test_no_write_waits_for_a_larger_server_or_for_long(tmp_path, name, longest_wait):
    everyone = threading.Barrier(7, timeout=30)
    with server(name, everyone.wait) as url:
        write_at_once(url, tmp_path, longest_wait)
    assert not everyone.broken
