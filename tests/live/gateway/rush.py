"""Simulated strangers who rush a join link. A test runs a few, and a benchmark two hundred."""

import html
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any

import httpx

from acal.campaign.joining import join_status, open_joining
from acal.campaign.seats import Terms
from acal.campaign.workspace import AttachedProject
from acal.store.annotators import Status

QUOTA, CODE = 2, "C0MPLETE"
LABELS = ("Friendly", "Neutral", "Pointed")
LONGEST_WAIT_SECONDS = 900


class Fate(StrEnum):
    FINISHES = "finished"
    LEAVES = "left after one answer"
    WITHDRAWS = "withdrew"
    NEVER_STARTS = "never started"
    DECLINES = "declined"


_FATES = (Fate.FINISHES, Fate.LEAVES, Fate.FINISHES, *list(Fate)[2:])


@dataclass
class Visit:
    fate: Fate
    joining: float | None = None
    """Seconds from agreeing to the instructions."""
    waits: list[float] = field(default_factory=list)
    """Seconds to each task: from the instructions, and then from the answer before."""
    saving: list[float] = field(default_factory=list)
    """Seconds from each submit to its reply."""
    answers: dict[tuple[str, int], str] = field(default_factory=dict)
    """The labels that should remain, by text and user id."""


class Browser:
    """It sends what the gateway's forms and the labelling stream send."""

    def __init__(self, url: str, address: str | None = None, patience: float = 1) -> None:
        """`address` is where they seem to come from, as a proxy on loopback would tell it."""
        headers = {"x-forwarded-for": address} if address else {}
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=300, trust_env=False, verify=False
        )
        self._patience = patience
        self.inbox = self.user_id = 0

    def open(self, url: str = "/", form: dict[str, str] | None = None) -> httpx.Response:
        """The page that a browser would end on."""
        method, headers = "GET" if form is None else "POST", {"accept": "text/html"}
        page = self.http.request(method, url, data=form, headers=headers, follow_redirects=True)
        if found := re.match(r"/projects/(\d+)/data", page.url.path):
            self.inbox = int(found[1])
            self.user_id = self.http.get("/api/current-user/whoami").json()["id"]
        return page

    def heading(self, url: str = "/", form: dict[str, str] | None = None) -> str:
        """That of one of the gateway's pages, or "labelling" for the stream."""
        found = re.search(r"<h1>(.*?)</h1>", self.open(url, form).text)
        return html.unescape(found[1]) if found else "labelling"

    def next_task(self) -> Any:
        reply = self.http.post(f"/api/dm/actions?id=next_task&project={self.inbox}", json={})
        return reply.json() if reply.is_success else None

    def wait_for_task(self) -> Any:
        """As the waiting page would, which asks again and again."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while not (self.inbox and (task := self.next_task())):
            assert time.monotonic() < deadline, "No task came"
            while (heading := self.heading()) != "labelling":
                assert heading == "More is coming"
                assert time.monotonic() < deadline, "No task came"
                time.sleep(self._patience)
        return task


def open_study(project: AttachedProject, strangers: int) -> str:
    """Returns the join link."""
    settings = {"sample_strategy": "random", "annotator_strategy": "random", "irr_percent": 0}
    project.workspace.settings_file.change(project.id, settings | {"budget": strangers * QUOTA})
    terms = Terms(
        consent="Simulated.",
        seats=strangers,
        quota=QUOTA,
        id_parameter="worker",
        completion_code=CODE,
    )
    open_joining(project, terms)
    status = join_status(project)
    assert status is not None
    return status.link


def rush(link: str, strangers: int) -> list[Visit]:
    """A tenth of them are there at any time, and none takes any time to read or think."""
    at_once = max(strangers // 10, 3)
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(partial(_visit, link, max(at_once / 4, 1)), range(strangers)))


def _visit(link: str, patience: float, number: int) -> Visit:
    visit, rng = Visit(_FATES[number % len(_FATES)]), random.Random(number)
    own, gateway = f"{link}?worker=W{number}", link.partition("/join/")[0]
    browser = Browser(gateway, f"10.0.{number // 250}.{number % 250}", patience)
    with closing(browser.http) as http:
        browser.open(own).raise_for_status()
        if visit.fate == Fate.DECLINES:
            return visit
        agreed = time.monotonic()
        assert browser.open(own, {"consent": "1"}).url.path == "/instructions"
        visit.joining = time.monotonic() - agreed
        for _ in range({Fate.FINISHES: QUOTA, Fate.NEVER_STARTS: 0}.get(visit.fate, 1)):
            asked = time.monotonic()
            task = browser.wait_for_task()
            visit.waits.append(time.monotonic() - asked)
            label = visit.answers[task["data"]["text"], browser.user_id] = rng.choice(LABELS)
            body = {"result": result(label), "lead_time": 4.5, "was_cancelled": False}
            sent = time.monotonic()
            http.post(f"/api/tasks/{task['id']}/annotations", json=body).raise_for_status()
            visit.saving.append(time.monotonic() - sent)
        if visit.fate == Fate.WITHDRAWS:
            browser.open("/withdraw", {}).raise_for_status()
            visit.answers.clear()
        elif visit.fate == Fate.FINISHES:
            assert CODE in browser.open().text
    return visit


def result(label: str) -> list[dict[str, Any]]:
    value = {"choices": [label]}
    return [{"from_name": "tone", "to_name": "text", "type": "choices", "value": value}]


def is_settled(project: AttachedProject, answers: int) -> bool:
    """Whether the erasures are done, and so many answers are read and mirrored."""
    with project.store() as store:
        busy = store.annotators.with_status(Status.ERASING) or store.answers.count_unmirrored()
        return not busy and len(store.answers.all()) >= answers
