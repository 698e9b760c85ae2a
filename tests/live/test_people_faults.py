"""What people do to a running campaign. `lab.check()` is the invariant."""

import json
import shutil
from datetime import timedelta

from acal.campaign.workspace import Workspace
from acal.cli.demo.servers import StudioSession
from acal.store.assignments import State
from tests.live.lab import CONFIG, TEXTS, email, tone
from tests.release.recording import WITH_STRANGERS
from tests.servers import PASSWORD

PAIR = ("one", "two")


def main_task(lab, copy):
    return next(task for task in lab.tasks() if task["data"] == copy["data"])


def age(lab, hours):
    with lab.attached.store() as store:
        for assignment in store.assignments.in_state(*State):
            assignment.since -= timedelta(hours=hours)


def test_deleting_inbox_tasks_or_the_inbox_keeps_answers_and_open_work(lab):
    lab.start(tasks=4, team=["one"], irr_percent=0)
    answered, unanswered, *_ = lab.waiting("one")
    lab.submit("one", answered)
    lab.route()

    for task in (answered, unanswered):
        lab.manager.call("DELETE", f"/api/tasks/{task['id']}/")
    lab.route(thorough=False)
    lab.check()
    assert unanswered["data"] in [task["data"] for task in lab.waiting("one")]

    lab.work("one", 1)
    lab.route()
    deleted = lab.inbox("one")
    lab.manager.call("DELETE", f"/api/projects/{deleted}/")
    lab.route()
    assert lab.inbox("one") != deleted
    lab.finish(["one"])
    lab.check()
    assert len(lab.submitted) == 4


def test_a_deleted_main_task_gives_its_id_but_not_its_answers_to_the_next(lab):
    lab.create(0)
    lab.run("init", "--project", lab.project)
    lab.hire("one")
    lab.add_tasks([{"text": "First."}])
    lab.route()
    lab.work("one")
    lab.route()
    # SQLite reuses an id only when it is the highest, so the copy goes too.
    (gone,), (copy,) = lab.tasks(), lab.tasks(lab.inbox("one"))
    for task in (copy, gone):
        lab.manager.call("DELETE", f"/api/tasks/{task['id']}/")
    lab.add_tasks([{"text": "Second."}])
    assert lab.tasks()[0]["id"] == gone["id"]

    lab.submitted.clear()
    lab.route()
    lab.check()
    assert [task["data"]["text"] for task in lab.waiting("one")] == ["Second."]
    with lab.attached.store() as store:
        assert sum(not answer.deleted for answer in store.answers.all()) == 1


def test_changes_to_main_tasks_and_the_config_reach_the_inbox(lab):
    lab.start(tasks=3, team=["one"], irr_percent=0)
    edited, deleted, kept = lab.waiting("one")
    lab.submit("one", kept)
    lab.route()
    new_text = {"data": {"text": "Mended."}}
    lab.manager.call("PATCH", f"/api/tasks/{main_task(lab, edited)['id']}/", new_text)
    lab.manager.call("DELETE", f"/api/tasks/{main_task(lab, deleted)['id']}/")
    config = CONFIG.replace("</Choices>", '<Choice value="Baffling"/></Choices>')
    changes = {"label_config": config, "expert_instruction": "Trust your first reading."}
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", changes)
    lab.route(thorough=False)

    inbox = lab.manager.call("GET", f"/api/projects/{lab.inbox('one')}/")
    assert {name: inbox[name] for name in changes} == changes
    assert [task["data"]["text"] for task in lab.waiting("one")] == ["Mended."]
    lab.work("one", label="Baffling")
    lab.route()
    lab.check()
    lab.run("export", "-o", "out.jsonl")
    rows = map(json.loads, (lab.home / "out.jsonl").read_text().splitlines())
    versions = {row["text"]: row["instructions_version"] for row in rows}
    assert versions == {kept["data"]["text"]: 1, "Mended.": 2}


def test_answers_given_in_the_wrong_place_are_kept_under_their_author(lab):
    lab.start(tasks=3, team=["one"], irr_percent=0, budget=9)
    first, second, third = lab.waiting("one")
    lab.submit("one", main_task(lab, first), "Pointed")
    lab.submit("two", second, "Friendly")
    lab.route()
    lab.check()
    assert [task["id"] for task in lab.waiting("one")] == [second["id"], third["id"]]
    assert [p["status"] for p in lab.status()["annotators"]] == ["active", "guest"]

    # Twice by one person: the one in the main project stands, and the other stays in the store.
    lab.studio.account("one").submit(first["id"], tone("Neutral"), 1)
    lab.submit("one", third, "Neutral")
    lab.route()
    lab.submit("one", main_task(lab, third), "Friendly")
    lab.route()
    lab.check()
    with lab.attached.store() as store:
        assert sum(not answer.deleted for answer in store.answers.all()) == 5


def test_idle_work_expires_unless_it_has_a_draft_and_a_late_answer_is_kept(lab):
    lab.start(tasks=4, team=PAIR, irr_percent=0, budget=4)
    drafted, late = lab.waiting("one")
    one = lab.studio.account("one")
    age(lab, hours=49)
    lab.work("two")
    lab.route(thorough=False)
    assert len(lab.waiting("one")) == 0

    lab.submit("one", late, "Pointed")
    lab.route()
    lab.check()
    assert [task["data"] for task in lab.waiting("two")] == [drafted["data"]]

    (copy,) = lab.waiting("two")
    two = lab.studio.account("two")
    two.call("POST", f"/api/tasks/{copy['id']}/drafts", {"result": tone("Neutral")})
    lab.hire("three")
    age(lab, hours=49)
    lab.route(thorough=False)
    assert [task["id"] for task in lab.waiting("two")] == [copy["id"]]
    assert one.next_task(lab.inbox("one")) is None
    assert lab.status()["budget"] | {"minimum": 0} == {
        "total": 4,
        "spent": 3,
        "open": 1,
        "minimum": 0,
    }


def test_a_removed_account_keeps_its_answers_and_its_work_moves_on(lab):
    leavers = ("leaver", "deleted")
    lab.start(tasks=9, team=["one", *leavers], irr_percent=0, budget=9)
    for name in leavers:
        lab.work(name, 1)
    lab.route()
    leaver, deleted = (lab.studio.account(name).id for name in leavers)
    lab.manager.call("DELETE", f"/api/organizations/1/memberships/{leaver}/")
    lab.manager.call("DELETE", f"/api/users/{deleted}/")
    lab.route()
    lab.finish(["one"])

    status = lab.status()
    assert (status["state"], status["unmirrored"], status["annotations"]) == ("finished", 0, 9)
    assert [(p["email"], p["status"], p["answered"]) for p in status["annotators"]] == [
        (email("one"), "active", 7),
        (email("leaver"), "removed", 1),
        (email("deleted"), "removed", 1),
    ]
    assert [len(task["annotations"]) for task in lab.tasks()] == [1] * 9

    StudioSession(lab.studio.url, email("deleted"), PASSWORD)
    lab.run("annotators", "add", email("deleted"))
    lab.route()
    emails = [person["email"] for person in lab.status()["annotators"]]
    assert emails[2:] == [f"{email('deleted')} (account {deleted})", email("deleted")]


def test_a_task_that_everyone_skips_is_exhausted(lab):
    lab.start(tasks=1, team=PAIR, irr_percent=0)
    while waiting := [(name, task) for name in PAIR for task in lab.waiting(name)]:
        for name, task in waiting:
            lab.submit(name, task, skip=True)
        lab.route()
    lab.check()
    status = lab.status()
    assert (status["state"], status["tasks"]["exhausted"]) == ("finished", [lab.tasks()[0]["id"]])


def test_a_lost_database_is_rebuilt_from_label_studio(lab):
    lab.start(tasks=8, team=PAIR, irr_percent=25, irr_annotators=2, inbox_depth=3)
    lab.work("one", 2)
    lab.submit("two", lab.waiting("two")[0], skip=True)
    lab.run("annotators", "pause", email("two"))
    lab.route()
    lab.work("one", 1)
    inboxes = list(map(lab.inbox, PAIR))
    lab.run("export", "-o", "before.csv")

    lab.workspace.database.close()
    shutil.rmtree(lab.home / ".acal")
    lab.workspace = Workspace(lab.home)
    assert "Found 2 inboxes" in lab.run("init", "--project", lab.project)
    lab.run("export", "-o", "after.csv")
    before, after = (
        sorted((lab.home / f"{n}.csv").read_text().splitlines()) for n in ("before", "after")
    )
    assert before == after
    assert list(map(lab.inbox, PAIR)) == inboxes
    assert [person["status"] for person in lab.status()["annotators"]] == ["active", "paused"]
    lab.route()
    lab.finish(PAIR)
    lab.check()
    assert {text for text, _ in lab.submitted} == set(TEXTS[:8])


def test_detach_waits_for_drafts_then_leaves_only_the_answers(lab):
    lab.start(tasks=3, team=["one"], irr_percent=0)
    lab.work("one", 2)
    one, (last,), inbox = lab.studio.account("one"), lab.waiting("one"), lab.inbox("one")
    one.call("POST", f"/api/tasks/{last['id']}/drafts", {"result": tone("Neutral")})
    refusal = lab.acal("detach")
    assert (refusal.status, "--discard-drafts" in refusal.err) == (2, True)
    lab.check()

    lab.submit("one", last)
    folder = lab.attached.folder
    lab.run("detach")
    assert lab.manager.http.get(f"/api/projects/{inbox}/").status_code == 404
    assert [len(task["annotations"]) for task in lab.tasks()] == [1, 1, 1]
    record, released = (
        json.loads(next(place.rglob("detached-*.json")).read_text())
        for place in (folder, WITH_STRANGERS.folder)
    )
    assert (record.keys(), len(record["answers"])) == (released.keys(), 3)
    assert record["answers"][0].keys() == released["answers"][0].keys()
    assert "detached already" in lab.run("detach")

    lab.run("init", "--project", lab.project)
    lab.route()
    lab.check()
