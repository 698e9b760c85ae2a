"""Every action of the dashboard, by Chromium, with `acal up` running against Label Studio."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.live.lab import TEXTS, email
from tests.live.manager import Manager, https_proxy
from tests.servers import PASSWORD, PostgresServer, wait_for

QUICK = {"sample_strategy": "random", "annotator_strategy": "random", "model": "embeddings"}


def texts(tasks):
    return {task["data"]["text"] for task in tasks}


def test_a_manager_runs_a_pilot_and_steers_the_team(lab, browser, tmp_path):
    languages = [
        {"text": text, "language": "de" if n < 4 else "en"} for n, text in enumerate(TEXTS)
    ]
    lab.start(languages[:8], ["one"], pilot_tasks=2, irr_percent=0, budget=20, **QUICK)
    manager, one = Manager(lab, browser), lab.studio.account("one")
    page = manager.page
    assert one.http.get(manager.base).headers["location"].startswith("/dashboard/login")

    page.goto(f"{manager.url}/dashboard/{lab.project}/start/people")
    page.get_by_role("radio", name="In Label Studio itself").check()
    manager.press("Save the choice", "The gateway is off")
    manager.open("Annotators")
    page.get_by_label("Email addresses").fill("late-joiner@example.com")
    manager.press("Add")
    expect(page.get_by_role("alert")).to_contain_text("No Label Studio account")
    page.get_by_label("Invite those").check()
    manager.press("Add", "Added late-joiner@example.com")
    invite = urlsplit(page.locator("a[href*=signup]").get_attribute("href"))
    joiner = lab.studio.account("late-joiner", parse_qs(invite.query)["token"][0])
    wait_for(lambda: all(p["link"] for p in lab.status()["annotators"]), "the inbox")
    page.reload()
    page.get_by_role("row", name="late-joiner").get_by_role("button", name="Copy link").click()
    page.get_by_text("Copied").wait_for()
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == f"{lab.studio.url}/projects/{lab.inbox('late-joiner')}/data?labeling=1"

    pilot = texts(lab.waiting("one"))
    wait_for(lambda: texts(lab.waiting("late-joiner")) == pilot, "the same two tasks")
    lab.work("one", label="Neutral")
    lab.work("late-joiner", label="Pointed")
    manager.open("Overview")
    wait_for(lambda: manager.sees("The pilot is complete"), "the pause")
    instructions = {"expert_instruction": "Judge the tone, not the request."}
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", instructions)
    inbox = f"/api/projects/{lab.inbox('one')}/"
    wait_for(lambda: instructions.items() <= lab.manager.call("GET", inbox).items(), "the edit")

    (tmp_path / "team.csv").write_text(f"email,language\n{one.email},de\n{joiner.email},en\n")
    manager.open("Annotators")
    page.get_by_label("Table of attributes").set_input_files(tmp_path / "team.csv")
    manager.press("Attach", "Saved language for 2 annotators")
    manager.open("Annotators", one.email)
    page.get_by_label("Quota").fill("3")
    page.get_by_label("Daily cap").fill("50")
    manager.press("Save limits", "saved")
    preview = manager.set({"Eligibility field": "language", "Who labels each": "label-minority"})
    assert "from random to label-minority" in preview
    assert not lab.waiting("one")
    manager.open("Overview")
    manager.press("Resume routing", "Routing goes on")
    (german,) = wait_for(lambda: texts(lab.waiting("one")), "work")
    english = wait_for(lambda: texts(lab.waiting("late-joiner")), "work")
    assert german in set(TEXTS[:4]) - pilot
    assert english == set(TEXTS[4:8]) - pilot
    assert all(text in preview for text in (german, *english))
    lab.work("one")

    manager.open("Annotators", joiner.email)
    manager.press("Pause", "is paused")
    wait_for(lambda: not lab.waiting("late-joiner"), "the work to leave")
    manager.press("Resume", "gets work again")
    wait_for(lambda: lab.waiting("late-joiner"), "the work to return")
    manager.press("Leave out of training and figures", "left out")
    assert lab.status()["annotations"] == 3
    manager.press("Count their answers again", "count again")
    manager.press("Remove", "is off the team")
    wait_for(lambda: not lab.waiting("late-joiner"), "the work to leave")
    manager.open("Answers and hours")
    paid = {row["annotator"]: row["answers"] for row in manager.download("Download CSV")}
    assert paid == {one.email: "3", joiner.email: "2"}
    manager.open("Export")
    assert sorted(row["instructions_version"] for row in manager.download("Download")) == [*"11112"]
    wait_for(lambda: not lab.status()["unmirrored"], "the mirrors")
    lab.check()

    inbox = lab.inbox("late-joiner")
    manager.open("Annotators", joiner.email)
    page.get_by_label("Type their email").fill(joiner.email)
    manager.press("Erase", "is being erased")
    lab.wait_for_erasures()
    wait_for(lambda: not manager.sees(joiner.email), "the page to drop them")
    assert lab.manager.http.get(f"/api/projects/{inbox}/").status_code == 404
    lab.submitted = {pair: result for pair, result in lab.submitted.items() if pair[1] != joiner.id}
    lab.check()
    with lab.attached.store() as store:
        assert [annotator.email for annotator in store.annotators.all()] == [one.email]
    manager.press("Log out")
    page.goto(manager.base)
    expect(page.get_by_label("Password")).to_be_visible()
    assert not manager.complaints


def test_a_manager_adjudicates_and_routes_by_hand_on_postgresql_and_redis_behind_https(
    lab, browser, redis, monkeypatch
):
    postgres = PostgresServer(PASSWORD)
    postgres.start()
    lab.callback(postgres.remove)
    monkeypatch.setenv("ACAL_DATABASE_URL", postgres.url())
    monkeypatch.setenv("REDIS_URL", redis.url)
    lab.start(4, ["one", "two"], irr_percent=100, irr_annotators=2, **QUICK)
    answers = {"one": ["Neutral"] * 4, "two": ["Neutral", None, "Pointed", "Pointed"]}
    while work := [(name, task) for name in answers for task in lab.waiting(name)]:
        for name, task in work:
            label = answers[name][TEXTS.index(task["data"]["text"])]
            lab.submit(name, task, label, skip=label is None)
        lab.route()
    ids = [task["id"] for task in lab.tasks()]
    lab.spawn("worker")
    manager = Manager(lab, browser, https_proxy)
    page = manager.page
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

    def main_task(text):
        return next((task for task in lab.tasks() if task["data"]["text"] == text), None)

    def card(number):
        return page.get_by_role("region", name=f"Task {ids[number]}", exact=True)

    manager.press("Pause routing", "Routing is paused")
    manager.open("Adjudication")
    expect(page.get_by_role("region")).to_have_count(1)
    card(1).get_by_label("Friendly").check()
    manager.press("Save final label", "final label Friendly", card(1))
    (final,) = wait_for(
        lambda: [a for a in main_task(TEXTS[1])["annotations"] if a["ground_truth"]], "the label"
    )
    assert final["result"][0]["value"] == {"choices": ["Friendly"]}
    manager.set({"Adjudicate disagreements": "Yes"})
    manager.open("Adjudication")
    manager.press("Keep as disagreement", "real disagreement", card(2))
    manager.press("Discard", "Discarded 1 task", card(3))
    expect(page.get_by_text("Nothing waits for a decision")).to_be_visible()
    wait_for(lambda: main_task(TEXTS[3])["meta"] == {"acal": {"discarded": True}}, "the mark")
    manager.open("IRR log")
    expect(page.locator(".texts > li")).to_have_count(3)
    manager.open("Export")
    page.get_by_label("Add final labels").check()
    rows = manager.download("Download")
    assert (len(rows), {row["final_label"] for row in rows}) == (5, {"", "Friendly"})

    lab.manager.call("DELETE", f"/api/tasks/{ids[1]}/")
    manager.open("Tasks", "Discarded")
    wait_for(lambda: manager.sees(TEXTS[1]), "the deletion")
    for box in page.get_by_role("checkbox").all():
        box.check()
    manager.press("Restore the chosen", "Restored 2 tasks")
    wait_for(lambda: len(main_task(TEXTS[1])["annotations"]) == 3, "the answers and final label")
    lab.check()
    assert lab.status()["annotations"] == 7

    manager.set({"Random sample, in percent": "0", "Budget": "9", "Fewest answers a task": "0"})
    manager.open("Model")
    manager.press("Train now", "Training will start")
    rare, late = "The printer on the third floor is jammed again.", "Your report is late."
    lab.add_tasks([{"text": text} for text in (*TEXTS[10:16], rare, late)])
    manager.open("Balance")
    wait_for(lambda: manager.sees("Search the 8 unlabelled tasks"), "the import")
    page.get_by_label("Words or a phrase").fill("broken office equipment")
    manager.press("Search by meaning")
    expect(page.locator(".texts > li").first).to_contain_text(rare)
    page.get_by_label("Words or a phrase").fill("JAMMED printer")
    manager.press("Search by keyword")
    manager.press("Send the ticked to the front of the queue", "Sent 1 task")

    page.goto(f"{manager.base}tasks/{main_task(late)['id']}")
    page.get_by_label("Give it to").select_option(email("two"))
    manager.press("Assign", "is assigned")
    wait_for(lambda: texts(lab.waiting("two")) - {rare} == {late}, "the task")
    manager.press("Withdraw", "is withdrawn")
    wait_for(lambda: late not in texts(lab.waiting("two")), "the task to leave")
    wait_for(
        lambda: texts(lab.waiting("one") + lab.waiting("two")) == {rare}, "the hit, in a pause"
    )
    manager.open("Overview")
    manager.press("Resume routing")
    manager.open("Model")
    wait_for(lambda: manager.sees("Too few held-out labels to judge the model"), "the model")
    assert page.url.startswith("https://")
    assert not manager.complaints
