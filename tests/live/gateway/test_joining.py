"""Strangers, seats, crowd platforms and attention checks."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

from acal.campaign.joining import study
from acal.campaign.pay import pay_table
from acal.campaign.seats import expected_annotators
from tests.live.lab import tone
from tests.servers import wait_for

SURVEY = """
[[survey]]
name = "age"
question = "How old are you?"
options = ["Under 30", "30 or over"]
seats = { "Under 30" = 1, "30 or over" = 3 }

[[survey]]
name = "region"
question = "Where do you live?"
options = ["North", "South"]
"""
CHECKS = {f"This is check {n}: choose Pointed.": "pointed" for n in range(3)}


def test_seats_hold_in_a_rush_and_an_id_resumes_but_opens_nothing(lab, site):
    terms = 'seats = 3\nquota = 2\nid_parameter = "PROLIFIC_PID"\nplatform_reward = 0.75\n' + SURVEY
    printed = site.recruit(
        6, f'consent = "First <text>."\n{terms}', irr_percent=0, pay_per_answer=0.5
    )
    link = printed.partition("?")[0]
    site.start(joins="2/hour")

    def of(participant, secret=""):
        return f"{link}?PROLIFIC_PID={participant}&SESSION_ID={secret}"

    first, secret = site.visitor(address="192.0.2.1"), "a-secret-of-the-platform"
    for lacking in (link, of("{{%PROLIFIC_PID%}}"), of("=1+1")):
        assert first.heading(lacking) == "This link lacks your participant id"
    assert "First &lt;text&gt;." in first.open(of("P1")).text
    assert first.join(of("P1"), "", "North") == "About you"
    assert first.join(of("P1", secret), "Under 30", "Made up") == "Instructions"
    lab.route()
    assert first.heading(of("P1")) == "labelling"

    other = site.visitor(address="192.0.2.2")
    for guess in ("", "P1", "another-secret-entirely"):
        assert other.join(of("P1", guess), "30 or over") == "This id has joined already"
    assert other.heading() == "You are not logged in"
    assert other.join(of("Y1"), "Under 30") == "There is no seat left for you"
    assert other.join(of("Y2"), "Under 30") == "There is no seat left for you"
    assert other.join(of("P2"), "30 or over") == "That did not work"
    elsewhere = site.visitor()
    assert elsewhere.heading(of("P1", secret)) == "labelling"
    assert elsewhere.user_id == first.user_id
    with lab.attached.store() as store:
        assert expected_annotators(store) == 2

    assert site.open(f'consent = "Second text."\n{terms}') == printed
    assert "has just changed" in other.open(of("P2"), {"consent": "1", "surveyed": "yes"}).text
    for _ in range(2):
        first.answer(first.next_task())
    assert first.heading() == "You are done"
    rush = {f"R{n}": site.visitor(address=f"192.0.2.{10 + n}") for n in range(5)}
    with ThreadPoolExecutor(5) as pool:
        outcomes = list(pool.map(lambda r: rush[r].join(of(r), "30 or over"), rush))
    # The platform may have sent one of them in place of another.
    assert sorted(outcomes) == ["Instructions"] * 3 + ["This study is full"] * 2

    lab.route()
    status = lab.json("join", "status")
    assert [(a["state"], a["consent_version"]) for a in status["annotators"]] == [
        *(("done", 1), ("timed_out", 2), ("joined", 2), ("joined", 2))
    ]
    assert [group["taken"] for group in status["groups"]] == [1, 2]
    assert (lab.run("join", "pay"), lab.run("join", "pay", "--bonuses")) == ("P1\n", "P1,0.25\n")

    leaver = list(rush.values())[outcomes.index("Instructions")]
    assert leaver.heading("/withdraw", {}) == "You have withdrawn"
    lab.route()
    lab.run("join", "close")
    assert other.heading(of("P2")) == "This study is closed"
    assert first.heading(of("P1")) == "You are done"
    with lab.attached.store() as store:
        assert expected_annotators(store) == 0
        assert store.annotators.all()[0].attributes == {"age": "Under 30"}
        told = study(store, lab.attached.settings)
    assert (told.consent, told.consented, told.withdrew) == ("First <text>.", 1, 1)
    assert (told.hourly_pay, told.survey) == (400, ("age", "region"))
    assert lab.run("join", "open", "--new-link").partition("?")[0] != link
    assert other.heading(of("P2")) == "This link does not work"
    lab.check()


def test_failed_checks_stop_someone_and_reach_no_figure_while_dissent_stops_nobody(lab, site):
    lab.start(tasks=7, team=("one", "two"), irr_percent=0, budget=14, check_every=2)
    rows = "".join(f"{text},{label}\n" for text, label in CHECKS.items())
    (lab.home / "checks.csv").write_text(f"Text,Tone\n{rows}")
    assert "Saved 3 checks" in lab.run("checks", "checks.csv")
    site.start()

    def work(visitor, label, on_checks):
        checks, fields = [], set()
        while task := visitor.next_task():
            fields.add((*task, *task["data"]))
            if task["data"]["text"] in CHECKS:
                checks.append(task["data"]["text"])
                visitor.send(task, on_checks).raise_for_status()
            else:
                wait_for(lambda: next_is_placed(visitor), "a check")
                visitor.answer(task, label)
        assert len(fields) == 1
        return checks

    def next_is_placed(visitor):
        with lab.attached.store() as store:
            copies = store.checks.copies(store.annotators.with_account(visitor.user_id).id)
        return len(copies) == len(CHECKS) or any(copy.outcome is None for copy in copies)

    dissenter, careless = site.visitor("one"), site.visitor("two")
    assert sorted(work(dissenter, "Friendly", "Pointed")) == sorted(CHECKS)
    assert len(work(careless, "Neutral", "Neutral")) == 2
    assert careless.heading() == "There is no more work for you"
    lab.route()
    status = lab.status()
    assert [annotator["status"] for annotator in status["annotators"]] == ["active", "paused"]
    assert status["annotations"] == len(lab.submitted)
    assert any("two@example.com" in line and "attention" in line for line in status["attention"])

    # Resumed, they start with a clean slate.
    lab.run("annotators", "resume", "two@example.com")
    lab.route()
    assert len(work(careless, "Neutral", "Neutral")) == 1
    lab.route()
    assert {annotator["status"] for annotator in lab.status()["annotators"]} == {"active"}
    lab.run("export", "--output", "all.csv")
    assert "This is check" not in (lab.home / "all.csv").read_text()
    with lab.attached.store() as store:
        paid = pay_table(store, lab.attached.settings)["answers"].tolist()
        by_day = pay_table(store, lab.attached.settings, date(2000, 1, 1))
        assert by_day["answers"].tolist() == paid
    assert paid[0] == list(lab.submitted.values()).count(tone("Friendly")) + len(CHECKS)
    lab.check()
