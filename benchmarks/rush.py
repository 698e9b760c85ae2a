"""A rush of simulated strangers at the join link, with the real Label Studio and `acal up`.

python -m benchmarks.rush
"""

import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any

import httpx
import numpy as np

from acal.campaign.attachment import attach
from acal.campaign.joining import join_status, open_joining
from acal.campaign.seats import Terms
from acal.campaign.workspace import AttachedProject, Workspace
from acal.cli.demo.samples import sample_script
from acal.cli.demo.servers import free_port
from acal.data.results import chosen_values
from acal.store.annotators import Status
from benchmarks.live_campaign import live_campaign
from benchmarks.tables import hardware, publish, table

STRANGERS, QUOTA, CODE = 200, 2, "C0MPLETE"
LABELS = ("Friendly", "Neutral", "Pointed")
CONFIG = f"""<View><Text name="text" value="$text"/><Choices name="tone" toName="text">
{"".join(f'<Choice value="{label}"/>' for label in LABELS)}</Choices></View>"""
_LONGEST_WAIT_SECONDS = 600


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

    def __init__(self, http: httpx.Client, patience: float) -> None:
        self.http, self._patience = http, patience
        self.inbox = self.user_id = 0

    def open(self, url: str = "/", form: dict[str, str] | None = None) -> httpx.Response:
        method, headers = "GET" if form is None else "POST", {"accept": "text/html"}
        page = self.http.request(method, url, data=form, headers=headers, follow_redirects=True)
        if found := re.match(r"/projects/(\d+)/data", page.raise_for_status().url.path):
            self.inbox = int(found[1])
            self.user_id = self.http.get("/api/current-user/whoami").json()["id"]
        return page

    def wait_for_task(self) -> Any:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            path = f"/api/dm/actions?id=next_task&project={self.inbox}"
            if self.inbox and (reply := self.http.post(path, json={})).is_success:
                return reply.json()
            while not self.open().url.path.startswith("/projects/") and time.monotonic() < deadline:
                time.sleep(self._patience)
        raise TimeoutError("No task came.")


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
    address = {"x-forwarded-for": f"10.0.{number // 250}.{number % 250}"}
    with httpx.Client(
        base_url=gateway, headers=address, timeout=300, trust_env=False, verify=False
    ) as http:
        browser = Browser(http, patience)
        browser.open(own)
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
            browser.open("/withdraw", {})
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


def _check(project: AttachedProject, visits: list[Visit]) -> None:
    """Each answer is in the store and the main project once, under its author."""
    wanted = [
        (*key, chosen_values(result(label))) for v in visits for key, label in v.answers.items()
    ]
    mirrored = [
        (task.data["text"], annotation.author, chosen_values(annotation.result))
        for page in project.studio.tasks.changed(project.id, None)
        for task in page
        for annotation in task.annotations
    ]
    with project.store() as store:
        stored = [
            (
                store.tasks.get(answer.task_id).data["text"],
                store.annotators.get(answer.annotator_id).user_id,
                chosen_values(answer.result),
            )
            for answer in store.answers.all()
        ]
    assert sorted(map(str, wanted)) == sorted(map(str, mirrored)) == sorted(map(str, stored))


def main(strangers: int = STRANGERS) -> str:
    texts = [task["text"] for task in sample_script().tasks.values()]
    tasks = min(strangers * QUOTA, 200)
    with live_campaign(tasks, None, CONFIG, lambda n: {"text": texts[n]}, team=0) as live:
        os.environ["ACAL_GATEWAY_PORT"] = str(free_port())
        project = attach(Workspace(live.workspace.home), live.project).project
        link = open_study(project, strangers)
        live.up()
        started = time.monotonic()
        visits = rush(link, strangers)
        ended, answers = time.monotonic(), sum(len(visit.answers) for visit in visits)
        while not is_settled(project, answers):
            assert time.monotonic() < ended + _LONGEST_WAIT_SECONDS, "The loop never caught up."
            time.sleep(0.5)
        settled = time.monotonic()
        _check(project, visits)
    seconds = {
        "Agreeing, to the instructions": [v.joining for v in visits if v.joining is not None],
        "**The instructions, to the first task**": [v.waits[0] for v in visits if v.waits],
        "Saving an answer": [wait for v in visits for wait in v.saving],
        "An answer, to the next task": [wait for v in visits for wait in v.waits[1:]],
    }
    rows = [
        (step, len(taken), *(f"{value:.1f} s" for value in np.percentile(taken, [50, 95])))
        for step, taken in seconds.items()
    ]
    fates = ", ".join(f"{n} {fate}" for fate, n in Counter(v.fate for v in visits).items())
    return (
        f"{table(('Wait', 'Count', 'Median', '95th percentile'), rows)}\n\n"
        f"The {strangers} strangers came and went in {ended - started:.0f} s: {fates}. The last "
        f"mirror and erasure were done {settled - ended:.0f} s later. All {answers} answers that "
        "should remain were in the store and the main project once, under their authors. Label "
        f"Studio, `acal` and the strangers shared {hardware()}."
    )


if __name__ == "__main__":
    publish("rush", main())
