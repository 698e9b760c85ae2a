"""Against two servers of our own: one stands for Label Studio, and one for any other host."""

import base64
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from acal.errors import AcalError
from acal.labelstudio import images
from acal.labelstudio.images import ImageFetcher

TOKEN = "Token secret"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        onward = parse_qs(urlsplit(self.path).query).get("to")
        self.send_response(303 if onward else 404 if "missing" in self.path else 200)
        self.send_header("Location", onward[0] if onward else "")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(b"picture")
            while "endless" in self.path or "trickle" in self.path:
                self.wfile.write(b"x" * (2**16 if "endless" in self.path else 1))
                time.sleep(0.01)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def studio():
    with serving() as server:
        yield server


@pytest.fixture
def other():
    with serving() as server:
        yield server


@pytest.fixture
def fetch(studio):
    return ImageFetcher([studio.url], lambda: TOKEN, project_id=7)


@pytest.mark.parametrize(
    ("address", "asked"),
    [
        ("/data/upload/7/a b.png", "/data/upload/7/a%20b.png"),
        ("upload/7/a#1.png", "/data/upload/7/a%231.png"),
        ("/data/local-files/?d=cats/1.png", "/data/local-files/?d=cats/1.png"),
        ("{own}/static/samples/a.jpg", "/static/samples/a.jpg"),
        ("{public}/data/upload/7/a.png", "/data/upload/7/a.png"),
        ("s3://b/a.png", "/projects/7/resolve/?fileuri=czM6Ly9iL2EucG5n"),
    ],
)
@pytest.mark.parametrize("prefix", ["", "/studio"])
def test_label_studios_files_are_fetched_with_its_token(
    fetch, studio, other, address, asked, prefix
):
    urls = {"own": studio.url + prefix, "public": other.url}
    assert replace(fetch, studio_urls=list(urls.values()))(address.format(**urls)) == b"picture"
    assert (studio.asked, other.asked) == ([(prefix + asked, TOKEN)], [])


@pytest.mark.parametrize(
    "address",
    [
        "/api/users/",
        "/data/upload/../../api/users/",
        "/data/upload/%2e%2e/%2e%2e/api/users/",
        "/data/upload/%252e%252e/api/users/",
        "cat.png",
        "{other}/a.png",
        "//{host}/data/upload/a.png",
        "{own}@{host}/data/upload/a.png",
        "file://{file}",
        "http://[",
    ],
)
def test_nothing_else_is_asked_for(fetch, studio, other, tmp_path, address):
    (file := tmp_path / "a.png").write_bytes(b"picture")
    with pytest.raises(AcalError, match=r"Mend the task|Allow that host"):
        fetch(address.format(own=studio.url, other=other.url, host=other.host, file=file))
    assert studio.asked == other.asked == []


def test_a_redirect_meets_the_same_rules_and_the_token_stays_behind(fetch, studio, other):
    signed = f"/tasks/1/resolve/?to={other.url}/a.png"
    with pytest.raises(AcalError, match=f"not fetched from {other.host}"):
        fetch(signed)
    assert other.asked == []

    allowing = replace(fetch, hosts=[other.host])
    assert allowing(signed) == b"picture"
    assert other.asked == [("/a.png", None)]
    with pytest.raises(AcalError, match="no file that Label Studio serves"):
        allowing(f"{other.url}/?to={studio.url}/api/users/")
    with pytest.raises(AcalError, match="too often"):
        allowing(f"{other.url}/" + "?to=/" * 5)


@pytest.mark.parametrize(
    ("host", "allowed"),
    [("cdn.example.org", True), ("badexample.org", False), ("cdn.example.org:22", False)],
)
def test_a_star_stands_for_subdomains_alone(fetch, host, allowed):
    assert replace(fetch, hosts=["*.Example.org"]).allows(host) == allowed


@pytest.mark.parametrize(
    ("name", "reason"), [("missing", "404"), ("endless", "over 1 MB"), ("trickle", "within 1 sec")]
)
def test_a_missing_huge_or_slow_image_says_so(fetch, monkeypatch, name, reason):
    monkeypatch.setattr(images, "MOST_BYTES", 1024**2)
    monkeypatch.setattr(images, "MOST_SECONDS", 1 if name == "trickle" else 30)
    with pytest.raises(AcalError, match=reason):
        fetch(f"/data/upload/7/{name}.png")


def test_an_image_inside_its_address_needs_no_server(fetch):
    assert fetch(f"data:image/png;base64,{base64.b64encode(b'picture').decode()}") == b"picture"
    with pytest.raises(AcalError, match="not valid"):
        fetch("data:image/png;base64")
