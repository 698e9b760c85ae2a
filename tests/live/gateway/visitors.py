"""An annotator at the gateway, whose answers the lab then expects."""

import re

from tests.live.gateway.rush import Browser
from tests.live.lab import tone


class Visitor(Browser):
    def __init__(self, lab, url, address=None):
        super().__init__(url, address)
        self.lab = lab

    def join(self, link, *survey):
        version = re.search(r'name="consent" value="(\d+)"', self.open(link).text)
        if version is None:
            return self.heading(link)
        answers = {f"question-{number}": answer for number, answer in enumerate(survey)}
        return self.heading(link, {"consent": version[1], "surveyed": "yes", **answers})

    def send(self, task, /, label="Neutral", *, skip=False, **more):
        body = {"result": [] if skip else tone(label), "lead_time": 4.5, "was_cancelled": skip}
        return self.http.post(f"/api/tasks/{task['id']}/annotations", json=body | more)

    def answer(self, task, label="Neutral", *, skip=False):
        """Submit it, and have the lab expect it. Returns the annotation's id."""
        reply = self.send(task, label, skip=skip).raise_for_status()
        self.lab.submitted[task["data"]["text"], self.user_id] = None if skip else tone(label)
        return reply.json()["id"]
