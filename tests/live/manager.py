"""A manager at the dashboard in Chromium, and an HTTPS proxy to put before it."""

import csv
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from playwright.sync_api import expect

from acal.web.dashboard.rendering import MENU
from tests.servers import program

SECRET = "the dashboard's own password"


class Manager:
    """At the dashboard, in a browser."""

    def __init__(self, lab, browser, front=None, width=1280):
        """`front` puts a proxy before the server's address."""
        self.url = lab.up(ACAL_PASSWORD=SECRET).url
        self.url = lab.enter_context(front(self.url, lab.home)) if front else self.url
        context = browser.new_context(
            permissions=["clipboard-read", "clipboard-write"],
            viewport={"width": width, "height": 800},
            ignore_https_errors=True,
        )
        lab.callback(context.close)
        self.page, self.complaints = context.new_page(), []
        self.page.set_default_timeout(120_000)
        self.page.on("console", lambda m: m.type == "error" and self.complaints.append(m.text))
        self.page.goto(self.url)
        expect(self.page.get_by_label("Password")).to_be_focused()
        self.page.keyboard.type(SECRET)
        self.page.keyboard.press("Enter")
        self.page.get_by_role("button", name="Log out").wait_for()
        self.base = self.page.url

    def open(self, name, *links):
        group = next(group for group, pages in MENU.items() if name in pages.values())
        self.page.get_by_role("navigation", name="Dashboard").get_by_text(group).click()
        if len(MENU[group]) > 1:
            self.page.get_by_role("navigation", name=group).get_by_text(name, exact=True).click()
        for link in links:
            self.page.get_by_role("link", name=link, exact=True).first.click()
        self.page.wait_for_load_state()

    def press(self, button, told=None, within=None):
        with self.page.expect_navigation():
            (within or self.page).get_by_role("button", name=button, exact=True).first.press(
                "Enter"
            )
        if told:
            expect(self.page.get_by_role("status")).to_contain_text(told)

    def set(self, values):
        self.open("Settings")
        for title, value in values.items():
            field = self.page.get_by_label(title, exact=True)
            is_list = field.evaluate("field => field.tagName") == "SELECT"
            field.select_option(label=value) if is_list else field.fill(value)
        self.press("Preview the next round")
        preview = self.page.get_by_role("region", name="Preview").inner_text()
        self.press("Apply these settings", "Saved")
        return preview

    def save(self, button):
        """The path of the file that the button downloads."""
        with self.page.expect_download() as arriving:
            self.page.get_by_role("button", name=button, exact=True).click()
        return arriving.value.path()

    def download(self, button):
        with self.save(button).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def tab_to(self, target):
        """Reach it with the Tab key alone."""
        target.wait_for()
        for _ in range(300):
            if target.evaluate("target => target === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The keyboard does not reach {target}")

    def fits(self):
        """Whether the page needs no scrolling sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def sees(self, text):
        self.page.reload()
        return text in self.page.inner_text("main")


class _Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        """As nginx does by default, it puts the upstream's name in `Host`."""
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        headers = {k: v for k, v in self.headers.items() if k.lower() != "host"}
        headers |= {"X-Forwarded-Proto": "https", "X-Forwarded-For": self.client_address[0]}
        address = self.server.upstream + self.path
        answer = httpx.request(self.command, address, headers=headers, content=body, timeout=120)
        self.send_response_only(answer.status_code)
        for name, value in answer.headers.multi_items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.content)

    do_POST = do_GET  # noqa: N815


@contextmanager
def https_proxy(upstream, folder):
    """Its address, on loopback and under a certificate of its own."""
    key, certificate = folder / "proxy.key", folder / "proxy.crt"
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-subj", "/CN=127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder) as server:
        server.upstream = upstream
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()
