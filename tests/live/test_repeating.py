"""A campaign for the pool, and the next campaign, in the real Label Studio."""

import re

from tests.live.lab import TEAM, email


def test_a_campaign_is_repeated_on_a_sample_of_a_new_file(lab, monkeypatch):
    monkeypatch.setattr("acal.campaign.pool_sample.USEFUL_TASKS", 50)
    lab.create(4)
    guide = {"expert_instruction": "<p>Read it aloud.</p>", "show_instruction": True}
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", guide)
    lab.run("init", "--project", lab.project)
    lab.hire("one", "two")
    lab.route()
    lab.work("one", 2)
    earlier, old_inbox = lab.project, lab.inbox("one")

    rows = (f"r{n},Reply number {n}" for n in range(150))
    (lab.home / "next.csv").write_text("\n".join(["id,text", *rows]))
    repeat = "init", "--repeat", earlier, "--tasks", "next.csv", "--goal", "pool", "--margin", 25
    told = lab.run(*repeat)
    lab.project = int(re.search(r"project (\d+), with 50 tasks", told)[1])
    assert (f"{email('one')}, {email('two')}" in told, "2 earlier answers" in told) == (True, True)
    assert f"made already: project {lab.project}" in lab.run(*repeat)
    made = lab.manager.call("GET", f"/api/projects/{lab.project}/")
    assert (made["title"], guide.items() <= made.items()) == ("Tones (2)", True)
    assert {task["data"]["pool_weight"] for task in lab.tasks()} == {3}

    lab.run("resume", "--project", lab.project)
    lab.route()
    assert lab.inbox("one") != old_inbox
    assert {name for task in lab.waiting("one") for name in task["data"]} == {"text"}
    lab.submitted.clear()
    lab.work("one", 2)

    lab.configure(goal="tasks")
    told = lab.run("import", "next.csv", "--project", lab.project)
    assert "Imported 100 tasks; 50 were there already. The weights of 50 earlier" in told
    lab.route()
    pool = lab.attached.campaign().pool
    assert (len(pool), set(pool.data_field("pool_weight"))) == (150, {None})
    lab.check()


def test_a_campaign_for_the_pool_stops_at_its_margin(lab):
    lab.start(200, goal="pool", margin=15, irr_percent=2)
    lab.finish()
    status, found = lab.status(), lab.json("prevalence")["overall"]
    assert status["reason"] == "The margin of 15 points is reached."
    assert (found["pool"], 50 <= found["items"] < 100) == (200, True)
    assert not any(lab.waiting(name) for name in TEAM)
    lab.check()
