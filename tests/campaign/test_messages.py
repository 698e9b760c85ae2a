"""Messages go through Apprise, to a web hook and a mail server of our own."""

import json
import socketserver
import threading
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler

import pytest

from acal.campaign.messages import Messenger
from acal.store.rows import now
from acal.web.dashboard.fixes import as_text
from tests.campaign.stored import email, give, pairs, plan
from tests.web.dashboard.client import Dashboard, hidden_fields


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fails = self.path in self.server.failing
        self.server.received += [] if fails else [sent["title"].rpartition(": ")[2]]
        self.server.paths.append(self.path)
        self.send_response_only(500 if fails else 200)
        self.end_headers()


class Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        recipients = []
        for line in self.rfile:
            if line.upper().startswith(b"RCPT"):
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
            elif line.upper().startswith(b"MAIL"):
                self.server.paths.append(line.decode().partition("<")[2].partition(">")[0])
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                raw = b"".join(iter(self.rfile.readline, b".\r\n"))
                body = message_from_bytes(raw, policy=policy.default).get_body(("plain",))
                self.server.received.append((recipients, body.get_content()))
            self.wfile.write(b"250 ok\r\n")


@pytest.fixture
def serve():
    servers = []

    def start(handler):
        servers.append(server := socketserver.TCPServer(("127.0.0.1", 0), handler))
        server.received, server.paths, server.failing = [], [], set()
        server.host = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def news(attached, server, **later):
    """What a server that has just been restarted sends."""
    Messenger(attached.workspace, as_text).check(now() + timedelta(**later))
    received, server.received = server.received, []
    return received


def test_each_occasion_is_told_once_and_only_when_a_channel_is_set(fresh, run, serve, monkeypatch):
    hook = serve(Hook)
    run("pilot", 1)
    plan(fresh)
    for task, annotator in pairs(fresh):
        give(fresh, task, {annotator: "Neutral"})
    plan(fresh)
    assert news(fresh, hook) == []
    monkeypatch.setenv("ACAL_NOTIFY", f"json://{hook.host}/")
    assert (news(fresh, hook), news(fresh, hook)) == (["The pilot is complete"], [])

    run("resume")
    for task in range(1, 41):
        if not pairs(fresh, 2, task_id=task):
            give(fresh, task, {1: "Neutral", 2: ("Friendly", "Pointed")[task % 2]}, seconds=5)
    assert set(news(fresh, hook)) == {"An annotator is flagged"}
    assert (news(fresh, hook, hours=23), news(fresh, hook, hours=25)) == (
        [],
        ["The queue has stalled"],
    )

    run("set", "budget=1")
    plan(fresh)
    assert news(fresh, hook) == ["The budget is spent"]
    with fresh.store() as store:
        store.project.error = "Label Studio cannot be reached."
    assert (news(fresh, hook), news(fresh, hook, minutes=3)) == ([], ["Routing has stopped"])
    assert news(fresh, hook, minutes=9) == []


def test_a_failing_channel_is_tried_again_without_repeating_the_others(fresh, serve, monkeypatch):
    hook, messenger = serve(Hook), Messenger(fresh.workspace, as_text)
    monkeypatch.setenv("ACAL_NOTIFY", f"json://{hook.host}/secret json://{hook.host}/good")
    hook.failing.add("/secret")
    for hours in (0, 25):
        messenger.check(now() + timedelta(hours=hours))
    assert len(hook.received) == len(messenger.problems) == 1
    assert "secret" not in messenger.problems[0]
    hook.failing.clear()
    messenger.check(now() + timedelta(hours=26))
    assert (len(hook.received), messenger.problems) == (2, [])


def test_each_annotator_alone_gets_their_link_and_a_reminder_after_a_day(fresh, run, serve):
    mail, dashboard = serve(Mail), Dashboard(fresh)
    address = f"mailto://{mail.host}?from=acal@example.com&bcc=other@example.com"
    form = {"annotators": 1, "test_to": "manager@example.com", "back": f"{dashboard.base}messages"}
    assert "starts with mailtos" in dashboard.post("messages", addresses="json://x", **form).text
    page = dashboard.post("messages", addresses=address, **form).text
    assert ("test message was sent" in page, mail.host in page) == (True, False)
    assert [to for to, _ in news(fresh, mail)] == [["manager@example.com"]]

    plan(fresh)
    sent = news(fresh, mail)
    assert [to for to, _ in sent] == [[email(n)] for n in range(1, 5)]
    assert "/projects/1002/data" in sent[1][1]
    give(fresh, min(pairs(fresh, annotator_id=2))[0], {2: "Neutral"})
    assert news(fresh, mail) == []
    assert [to for to, _ in news(fresh, mail, hours=25)] == [[email(2)]]

    dashboard.post("start/gateway", reach="address", gateway_url="https://label.example.com")
    run("annotators", "link")
    sent = news(fresh, mail)
    assert [to for to, _ in sent] == [[email(n)] for n in (1, 3, 4)]
    assert "https://label.example.com/link/" in sent[0][1]


def test_a_finished_campaign_is_told_again_only_if_it_has_run_again(fresh, run, serve, monkeypatch):
    hook = serve(Hook)
    monkeypatch.setenv("ACAL_NOTIFY", f"json://{hook.host}/")

    def spend(budget):
        run("set", f"budget={budget}")
        plan(fresh)
        for task, annotator in pairs(fresh):
            give(fresh, task, {annotator: "Neutral"})
        plan(fresh)
        return news(fresh, hook)

    assert spend(2) == ["The budget is spent"]
    for command in ("pause", "resume"):
        run(command)
        assert news(fresh, hook) == []
        plan(fresh)
        assert news(fresh, hook) == []
    assert spend(4) == ["The budget is spent"]


@pytest.mark.parametrize("to", ["o'brien@example.org", "a+b@example.org", "a%41&c=d@example.org"])
def test_an_email_goes_to_the_very_address_from_the_very_sender(fresh, serve, to):
    mail, dashboard = serve(Mail), Dashboard(fresh)
    server = f"mailto://{mail.host}/other@example.com?from=acal+study@example.com"
    dashboard.post("messages", annotators=1, addresses=server, test_to=to)
    assert [recipients for recipients, _ in mail.received] == [[to]]
    assert mail.paths == ["acal+study@example.com"]


def test_a_second_address_is_kept_beside_the_first_and_a_plain_webhook_is_taken(
    fresh, serve, caplog
):
    hook, mail, dashboard = serve(Hook), serve(Mail), Dashboard(fresh)
    back, path = {"back": f"{dashboard.base}messages"}, "/hooks/acal/?key=a%2Bb&format=1"
    by_mail = f"mailto://{mail.host}?from=acal@example.com&to=o'brien@example.org"
    for address in (by_mail, f"http://{hook.host}{path}", by_mail):
        assert "test message was sent" in dashboard.post("messages", addresses=address, **back).text
    hook.failing.add("/chat")
    refused = dashboard.post("messages", addresses=f"http://{hook.host}/chat", **back)
    assert "It was posted JSON" in refused.text
    assert hook.paths == [path, "/chat"]
    assert "/hooks/acal" not in caplog.text

    def stalled(hours):
        mail.received.clear()
        hook.received.clear()
        for later in (hours, hours + 25):
            Messenger(fresh.workspace, as_text).check(now() + timedelta(hours=later))
        return [to for to, _ in mail.received], hook.received

    assert stalled(0) == ([["o'brien@example.org"]], ["The queue has stalled"])
    page = dashboard.page("messages")
    assert (page.count(">Remove<"), hook.host in page) == (2, False)
    dashboard.post("messages/remove", **hidden_fields(page, "messages/remove"))
    give(fresh, 1, {1: "Neutral"})
    assert stalled(0) == ([], ["The queue has stalled"])
