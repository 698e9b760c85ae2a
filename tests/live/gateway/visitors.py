"""An annotator at the gateway, sending what the labelling stream and the forms send."""

import html
import re
import time

import httpx

from tests.live.lab import tone


class Visitor:
    def __init__(self, lab, url, address=None):
        """`address` is where they seem to come from, as a proxy on loopback would tell it."""
        self.lab = lab
        headers = {"x-forwarded-for": address} if address else {}
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=300, trust_env=False, verify=False
        )
        self.patience = 1
        self.inbox = self.user_id = None

    def open(self, url="/", form=None):
        """The page that a browser would end on."""
        method, headers = "GET" if form is None else "POST", {"accept": "text/html"}
        page = self.http.request(method, url, data=form, headers=headers, follow_redirects=True)
        if found := re.match(r"/projects/(\d+)/data", page.url.path):
            self.inbox = int(found[1])
            self.user_id = self.http.get("/api/current-user/whoami").json()["id"]
        return page

    def heading(self, url="/", form=None):
        """That of one of the gateway's pages, or "labelling" for the stream."""
        found = re.search(r"<h1>(.*?)</h1>", self.open(url, form).text)
        return html.unescape(found[1]) if found else "labelling"

    def join(self, link, *survey):
        version = re.search(r'name="consent" value="(\d+)"', self.open(link).text)
        if version is None:
            return self.heading(link)
        answers = {f"question-{number}": answer for number, answer in enumerate(survey)}
        return self.heading(link, {"consent": version[1], "surveyed": "yes", **answers})

    def next_task(self):
        reply = self.http.post(f"/api/dm/actions?id=next_task&project={self.inbox}", json={})
        return reply.json() if reply.is_success else None

    def wait_for_task(self, seconds=900):
        """As the waiting page would, which asks again and again."""
        deadline = time.monotonic() + seconds
        while not (self.inbox and (task := self.next_task())):
            assert time.monotonic() < deadline, "No task came"
            while (heading := self.heading()) != "labelling":
                assert heading == "More is coming"
                assert time.monotonic() < deadline, "No task came"
                time.sleep(self.patience)
        return task

    def send(self, task, /, label="Neutral", *, skip=False, **more):
        body = {"result": [] if skip else tone(label), "lead_time": 4.5, "was_cancelled": skip}
        return self.http.post(f"/api/tasks/{task['id']}/annotations", json=body | more)

    def answer(self, task, label="Neutral", *, skip=False):
        """Submit it, and have the lab expect it. Returns the annotation's id."""
        reply = self.send(task, label, skip=skip).raise_for_status()
        self.lab.submitted[task["data"]["text"], self.user_id] = None if skip else tone(label)
        return reply.json()["id"]
