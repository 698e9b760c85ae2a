"""Links, sessions and the manager's limits, as an annotator meets them."""

from datetime import timedelta

import pytest

from acal.store.rows import now
from tests.live.lab import email, tone

# A GIF of one pixel.
PIXEL = bytes.fromhex("47494638396101000100800000ffffff0000002c00000000010001000002024401003b")


def test_labelling_correcting_and_a_restart_leave_each_answer_once_on_its_author(lab, site):
    lab.start(tasks=6, team=("one",), irr_percent=0, pay_per_answer=0.25, currency="EUR")
    site.start()
    # Someone with no account needs none, and one who has an account needs no password.
    printed = lab.run("annotators", "add", "no-account@example.com")
    lab.route()
    assert site.visitor().heading(printed.split()[1]) == "labelling"
    lab.run("annotators", "remove", "no-account@example.com")
    lab.route()
    one = site.visitor("one")
    assert one.user_id == lab.studio.account("one").id

    first = one.next_task()
    annotation = one.answer(first)
    assert one.answer(first) == annotation
    second = one.next_task()
    skip = one.answer(second, skip=True)
    postponed = one.next_task()
    body = {"result": tone("Friendly"), "was_postponed": True}
    draft = one.http.post(f"/api/tasks/{postponed['id']}/drafts", json=body).json()["id"]
    on_screen = one.next_task()
    assert len({task["id"] for task in (first, second, postponed, on_screen)}) == 4
    lab.route()

    site.stop()
    site.start()
    one.answer(on_screen)
    assert one.http.patch(f"/api/drafts/{draft}", json={"result": []}).is_success
    correction = {"result": tone("Pointed"), "lead_time": 9}
    assert one.http.patch(f"/api/annotations/{annotation}", json=correction).is_success
    lab.submitted[first["data"]["text"], one.user_id] = tone("Pointed")
    assert one.http.delete(f"/api/annotations/{annotation}").status_code == 403
    assert one.http.delete(f"/api/annotations/{skip}").status_code == 204
    assert one.http.get(f"/api/tasks/{second['id']}").json()["annotations"] == []
    one.answer(second, "Friendly")
    served = []
    while task := one.next_task():
        served.append(task["id"])
        one.answer(task)
    assert served[-1] == postponed["id"]
    assert one.heading() == "More is coming"

    lab.route()
    lab.route()
    lab.check()
    with lab.attached.store() as store:
        assert not store.answers.tasks_edited_by_others()
    assert one.heading() == "You are done"
    assert one.http.get("/progress.json").json() == {"summary": "6 answered · 1.50 EUR"}


def test_a_withdrawn_task_cannot_be_taken_up_again_and_a_pause_holds_at_once(lab, site):
    lab.start(tasks=8, team=("one",), irr_percent=0)
    site.start()
    one = site.visitor("one")
    skipped = one.next_task()
    skip = one.answer(skipped, skip=True)
    on_screen = one.next_task()
    unseen = lab.waiting("one")[-1]

    lab.run("annotators", "pause", email("one"))
    assert one.send(on_screen).headers["x-acal-go-to"] == "/"
    assert (one.next_task(), one.heading()) == (None, "Your work is paused")
    lab.route()
    lab.run("annotators", "set", email("one"), "--quota", 1)
    lab.run("annotators", "resume", email("one"))

    assert one.next_task() is None
    history = one.http.get(f"/api/projects/{one.inbox}/label-stream-history").json()
    assert [entry["taskId"] for entry in history] == [skipped["id"]]
    markers = {task["id"]: task["annotations"][0]["id"] for task in lab.tasks(one.inbox)}
    for task in (on_screen, unseen):
        marker = f"/api/annotations/{markers[task['id']]}"
        assert one.http.get(f"/api/tasks/{task['id']}").status_code == 403
        assert one.http.patch(marker, json={"result": tone("Neutral")}).status_code == 403
        assert one.http.delete(marker).status_code == 403
    refused = one.send(unseen)
    assert one.heading(refused.headers["x-acal-go-to"]) == "That task is no longer yours"
    # The one that was on screen still saves, and then the quota holds for the skipped one too.
    one.answer(on_screen)
    lab.route()
    assert one.http.delete(f"/api/annotations/{skip}").status_code == 403
    assert one.send(skipped).status_code == 403
    assert one.heading() == "You are done"
    lab.check()

    lab.run("annotators", "remove", email("one"))
    assert one.http.get(f"/api/tasks/{on_screen['id']}").status_code == 403
    assert one.heading() == "Your part has ended"


def test_links_and_sessions_expire_and_are_revoked(lab, site):
    lab.start(tasks=4, team=("one", "two"))
    site.start(links="9/hour")
    old, stranger = site.link("one"), site.visitor()
    assert lab.json("annotators", "list")[0]["link"] == old
    assert stranger.heading() == "You are not logged in"
    assert stranger.http.get("/react-app/main.js").status_code == 401
    assert stranger.heading(old[:-1]) == "This link does not work"

    one = site.visitor("one")
    cookie = site.visitor().http.get(old).headers["set-cookie"].lower()
    assert all(part in cookie for part in ("httponly", "samesite=lax", "max-age=1209600"))
    assert one.heading(site.link("two")) == "This browser is logged in already"
    name, value = next(iter(one.http.cookies.items()))
    stranger.http.cookies.set(name, value.partition(".")[0])
    assert stranger.heading() == "You are not logged in"

    new = site.link("one", "--new")
    assert (one.heading(), one.heading(old)) == ("You are not logged in", "This link does not work")
    assert one.heading(new) == "labelling"
    stranger.http.cookies = dict(one.http.cookies)
    assert one.heading("/logout", {}) == "You are logged out"
    assert stranger.heading() == "You are not logged in"

    with lab.attached.store() as store:
        owner = store.annotators.with_email(email("one"))
        store.links.of(owner.id).expires_at = now() - timedelta(seconds=1)
    assert one.heading(new) == "This link does not work"
    assert site.link("one") != new
    assert [one.open(new).status_code for _ in range(3)] == [404, 404, 429]


@pytest.mark.parametrize("restarted", [False, True])
def test_only_the_media_of_their_own_tasks_streams_through(lab, site, restarted):
    config = '<View><Image name="i" value="$image"/><Text name="text" value="$text"/>'
    config += '<Choices name="tone" toName="text"><Choice value="Neutral"/>'
    config += '<Choice value="Pointed"/></Choices></View>'
    lab.create(0, "<View><Image name='i' value='$image'/></View>")
    upload = f"/api/projects/{lab.project}/import?commit_to_project=false"
    lab.manager.http.post(upload, files={name: (name, PIXEL) for name in ("é 1.gif", "2.gif")})
    listed = lab.manager.call("GET", f"/api/projects/{lab.project}/file-uploads?all=true")
    own, other = sorted((f"/data/{file['file']}" for file in listed), key=lambda p: "é" not in p)
    lab.start([{"text": "Shown", "image": lab.studio.url + own, "raw": other}], ("one",), config)
    site.start()
    one = site.visitor("one")
    assert one.next_task()["data"] == {"text": "Shown", "image": own}
    if restarted:
        site.stop()
        site.start()
    assert one.http.get(own).content == PIXEL
    part = one.http.get(own, headers={"range": "bytes=2-5"})
    assert (part.status_code, part.content) == (206, PIXEL[2:6])
    assert part.headers["content-range"] == f"bytes 2-5/{len(PIXEL)}"
    assert one.http.get(other).status_code == 403
    assert lab.manager.http.get(other).status_code == 200
