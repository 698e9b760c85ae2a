import pandas as pd

from tests.live.lab import TEAM, TEXTS, tone


def predict(lab, version, labels):
    records = [
        {"task": task, "result": result, "model_version": version}
        for task, result in labels.items()
    ]
    lab.manager.call("POST", f"/api/projects/{lab.project}/import/predictions", records)


def held(lab):
    campaign = lab.attached.campaign()
    judges = campaign.judges.on(campaign.question())
    labels = judges.probabilities.argmax(axis=2) + 1
    return dict(zip(judges.names, (labels * judges.covered).tolist(), strict=True))


def test_other_models_labels_are_read_tested_and_never_shown_or_counted(lab):
    rows = [{"text": text, "item_id": f"own-{at}"} for at, text in enumerate(TEXTS[:4])]
    lab.start(rows, irr_percent=100)
    tasks = sorted(task["id"] for task in lab.tasks())
    predict(lab, "big/2", dict.fromkeys(tasks[:3], tone("Friendly")))
    predict(lab, "big/2", {tasks[0]: tone("Pointed")})
    predict(lab, "acal", dict.fromkeys(tasks, tone("Neutral")))
    lab.route()
    assert held(lab) == {"big/2": [3, 1, 1, 0]}
    campaign = lab.attached.campaign()
    lab.route()
    assert lab.attached.campaign().judges is campaign.judges

    both = lab.manager.call("GET", f"/api/predictions/?task={tasks[2]}")
    (edited,) = (one for one in both if one["model_version"] == "big/2")
    for label, position in (("Neutral", 2), ("Friendly", 1)):
        lab.manager.call("PATCH", f"/api/predictions/{edited['id']}/", {"result": tone(label)})
        lab.route()
        assert held(lab) == {"big/2": [3, 1, position, 0]}

    table = pd.DataFrame({"item_id": ["own-1", "own-3"], "label": "Neutral"})
    table.to_csv(lab.home / "small.csv", index=False)
    assert "small's labels for 2 tasks" in lab.run("import", "--judges", "small.csv")
    assert held(lab) == {"big/2": [3, 1, 1, 0], "small": [0, 2, 0, 2]}
    assert not any(task["predictions"] for task in lab.tasks(lab.inbox("one")))

    for name in TEAM:
        lab.work(name)
    lab.route()
    found = lab.json("judge")
    assert [(j["name"], j["items"], j["passes"]) for j in found["judges"]] == [
        ("big/2", 3, None),
        ("small", 2, None),
    ]
    assert lab.json("agreement")["annotations"] == 12

    path = f"/api/projects/{lab.project}/model-versions/"
    lab.manager.call("DELETE", path, {"model_version": "big/2"})
    lab.route()
    assert held(lab) == {"small": [0, 2, 0, 2]}
    lab.check()


def test_a_project_that_is_attached_with_answers_gets_a_verdict_on_them(lab):
    people, labels = [lab.studio.account(name).id for name in TEAM], ["Friendly", "Pointed"] * 20
    given = [[{"result": tone(one), "completed_by": who} for who in people] for one in labels]
    lab.create(
        [{"data": {"text": t}, "annotations": a} for t, a in zip(TEXTS, given, strict=False)]
    )
    tasks = sorted(task["id"] for task in lab.tasks())
    predict(lab, "big", dict(zip(tasks, map(tone, labels), strict=True)))
    lab.run("init", "--project", lab.project)
    found = lab.json("judge")
    assert (found["sample"], found["judges"][0]["items"]) == ("all", 40)
    assert found["judges"][0]["passes"]


def test_tasks_that_are_left_to_a_model_leave_the_inboxes_and_get_estimates(lab):
    def label(text):
        return ("Friendly", "Pointed")[int(text.split()[1]) % 2]

    team = TEAM[:2]
    lab.start(
        [{"text": f"reply {at}"} for at in range(220)], team, irr_annotators=2, inbox_depth=60
    )
    texts = {task["id"]: task["data"]["text"] for task in lab.tasks()}
    predict(lab, "big", {task: tone(label(text)) for task, text in texts.items()})
    lab.route()
    for _ in range(12):
        if lab.json("judge")["handover"]["share"]:
            break
        for name in team:
            for task in lab.waiting(name)[:30]:
                lab.submit(name, task, label(task["data"]["text"]))
        lab.route()
    spent = lab.status()["budget"]["spent"]
    assert "220 tasks are left to big" in lab.run("judge", "--hand-over")
    lab.route()
    waiting = {task["data"]["text"] for name in team for task in lab.waiting(name)}
    campaign = lab.attached.campaign()
    assert waiting
    assert waiting <= {campaign.pool.texts[at][0] for at in campaign.random_sample.nonzero()[0]}
    lab.run("export", "-o", "soft.csv", "--format", "soft-labels")
    table = pd.read_csv(lab.home / "soft.csv")
    assert (len(table), table["annotations"].sum()) == (220, spent)
    assert list(table["left_to_label"]) == list(map(label, table["text"]))
    lab.check()
