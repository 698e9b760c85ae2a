"""The stock labelling stream behind the gateway, in Chromium."""

import re

from playwright.sync_api import expect

from tests.live.lab import email, tone

TERMS = """
consent = "We collect your **labels**, and publish them under a pseudonym."
seats = 2
quota = 3
id_parameter = "PROLIFIC_PID"
completion_code = "C0DE1234"

[[survey]]
name = "age"
question = "How old are you?"
options = ["Under 30", "30 or over"]
seats = { "Under 30" = 1, "30 or over" = 1 }
"""


class Stream:
    def __init__(self, lab, browser, **window):
        self.lab, self.page = lab, browser.new_page(**window)
        self.page.set_default_timeout(90_000)
        self.refused, self._left, self.width = [], None, self.page.viewport_size["width"]
        self.page.on("response", lambda r: r.status in (400, 403) and self.refused.append(r.url))

    def heading(self, text):
        self.page.get_by_role("heading", name=text, exact=True).wait_for()
        self.look(text)

    def look(self, name):
        self.page.screenshot(path=self.lab.home / f"{name}.png")
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.width

    def text(self):
        """That of the task on screen, once it is another than the last."""
        shown = self.page.locator(".lsf-richtext__container:visible")
        if self._left:
            shown = shown.filter(has_not_text=self._left)
        self._left = shown.inner_text()
        return self._left

    def press(self, button, label=None):
        if label:
            self.page.locator(f"input[name={label}]").check()
        with self.page.expect_response(lambda r: "/annotations" in r.url and "draft" not in r.url):
            self.page.locator(".lsf-controls").get_by_text(button, exact=True).click()

    def back(self):
        self.page.get_by_test_id("prev-task").click()
        return self.text()


def test_a_stranger_on_a_phone_goes_from_the_link_to_the_code_and_withdraws(lab, site, browser):
    link = site.recruit(8, TERMS, irr_percent=0, pay_per_answer=0.2, currency="GBP")
    instructions = {"expert_instruction": "<p>Rate the <b>tone</b> of each message.</p>"}
    lab.manager.call("PATCH", f"/api/projects/{lab.project}/", instructions)
    lab.up()
    phone = Stream(lab, browser, viewport={"width": 390, "height": 760}, is_mobile=True)
    page = phone.page

    page.goto(re.sub(r"{{%(\w+)%}}", r"5f0000000000000000_\1", link))
    phone.heading("Before you take part")
    page.get_by_role("button", name="I agree").click()
    page.get_by_label("Under 30").check()
    phone.heading("About you")
    page.get_by_role("button", name="Continue").click()
    phone.heading("Instructions")
    page.get_by_role("link", name="Start labelling").click()
    texts = []
    for _ in range(3):
        texts.append(phone.text())
        phone.look("Labelling")
        expect(page.locator(".lsf-controls").get_by_text("Submit")).to_be_in_viewport(ratio=1)
        expect(page.get_by_test_id("bottombar-submit-dropdown")).to_be_hidden()
        phone.press("Submit", "Neutral")
    phone.heading("You are done")
    expect(page.get_by_text("C0DE1234")).to_be_visible()
    expect(page.get_by_text("0.60 GBP")).to_be_visible()

    page.get_by_role("link", name="Correct an answer").click()
    page.get_by_text(texts[-1], exact=True).locator("visible=true").wait_for()
    phone.press("Skip")
    phone.heading("You are done")
    page.get_by_role("link", name="Correct an answer").click()
    expect(page.locator("input[name=Neutral]")).to_be_checked(timeout=90_000)
    phone.look("Correcting")
    phone.press("Update", "Pointed")
    with lab.attached.store() as store:
        (joiner,) = store.annotators.all()
    assert joiner.attributes == {"age": "Under 30"}
    for text, label in zip(texts, ("Neutral", "Neutral", "Pointed"), strict=True):
        lab.submitted[text, joiner.user_id] = tone(label)
    lab.route()
    lab.check()

    page.get_by_role("link", name="Your progress").click()
    page.get_by_role("link", name="Consent and withdrawing").click()
    phone.heading("Your consent")
    page.get_by_role("button", name="Withdraw").click()
    phone.heading("You have withdrawn")
    lab.wait_for_erasures()
    lab.submitted.clear()
    lab.check()
    assert lab.json("join", "status")["annotators"] == []
    assert phone.refused == []


def test_skipping_going_back_a_restart_and_an_empty_inbox_need_no_reload(lab, site, browser):
    lab.start(tasks=4, team=("one",), irr_percent=0, inbox_depth=3)
    site.start()
    stream = Stream(lab, browser)
    page, author = stream.page, lab.studio.account("one").id
    page.goto(site.link("one"))

    first = stream.text()
    assert "manager@" not in page.content()
    stream.press("Submit", "Friendly")
    skipped = stream.text()
    stream.look("Desktop")
    stream.press("Skip")
    postponed = stream.text()
    assert stream.back() == skipped
    with page.expect_response(
        lambda reply: reply.request.method == "GET" and "/tasks/" in reply.url
    ):
        page.get_by_text("Cancel skip").click()
    site.stop()
    page.locator("input[name=Pointed]").check()
    page.locator(".lsf-controls").get_by_text("Submit", exact=True).click()
    page.get_by_text("Reconnecting").wait_for()
    site.start()
    assert stream.text() == postponed
    stream.press("Submit", "Neutral")

    stream.heading("More is coming")
    lab.route()
    last = stream.text()
    lab.run("annotators", "pause", email("one"))
    stream.press("Submit", "Neutral")
    stream.heading("Your work is paused")
    for text, label in ((first, "Friendly"), (skipped, "Pointed"), (postponed, "Neutral")):
        lab.submitted[text, author] = tone(label)
    assert last not in (first, skipped, postponed)
    lab.route()
    lab.check()
    assert len(stream.refused) == 1


def test_on_a_phone_a_stranger_practises_flags_a_task_and_reads_new_instructions(
    lab, site, browser
):
    link = site.recruit(8, 'consent = "Yes?"\nseats = 1', irr_percent=0, pay_per_answer=0.2)
    (lab.home / "practice.csv").write_text(
        "text,tone,explanation\n"
        "Thanks a lot!,Friendly,Plain thanks with no sting.\n"
        "Noted.,Neutral|Pointed,Some hear a snub here and some do not.\n"
    )
    lab.run("practice", "practice.csv")
    lab.configure(practice_pass=100)

    def instruct(words):
        lab.manager.call("PATCH", f"/api/projects/{lab.project}/", {"expert_instruction": words})
        lab.route()

    instruct("<p>Rate the tone of each message. Sarcasm is Neutral.</p>")
    site.start()
    phone = Stream(lab, browser, viewport={"width": 360, "height": 740}, is_mobile=True)
    page, errors = phone.page, []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(link)
    page.get_by_role("button", name="I agree").click()
    phone.heading("Instructions")
    lab.route()
    page.get_by_role("link", name="Start labelling").click()
    phone.heading("First, some practice")
    for button, text, label, verdict in (
        ("Start the practice", "Thanks a lot!", "Pointed", "That does not fit the instructions"),
        ("Next task", "Noted.", "Pointed", "That fits the instructions"),
        ("Try again", "Thanks a lot!", "Friendly", "That fits the instructions"),
    ):
        page.get_by_role("button", name=button).click()
        assert phone.text() == text
        expect(page.get_by_text("Practice: ")).to_be_visible()
        phone.look("Practising")
        phone.press("Submit", label)
        phone.heading(verdict)
        phone.look(f"After {button}")
    page.get_by_role("button", name="Start labelling").click()

    first = phone.text()
    phone.press("Submit", "Neutral")
    flagged = phone.text()
    page.get_by_role("button", name="Flag").click()
    page.get_by_label("It is too distressing").check()
    page.get_by_label("Comment").fill("It names a real person.")
    phone.heading("Flag this task")
    page.get_by_role("button", name="Flag it").click()
    third = phone.text()
    expect(page.get_by_text("Flag sent")).to_be_visible()
    phone.look("Flagged")
    assert phone.back() == first
    page.reload()
    assert phone.text() == third
    instruct("<p>Rate the tone of each message. Sarcasm is Pointed.</p>")
    phone.press("Submit", "Neutral")
    phone.heading("The instructions have changed")
    expect(page.locator("p ins")).to_have_text("Pointed.")
    page.get_by_role("button", name="I have read them").click()
    assert phone.text() not in (first, flagged, third)

    lab.route()
    (queued,) = lab.json("tasks", "queue")
    (flag,) = lab.json("tasks", "show", queued["task"])["flags"]
    assert (queued["text"], flag["comment"]) == (flagged, "It names a real person.")
    assert (lab.status()["annotations"], phone.refused, errors) == (2, [], [])
    assert lab.json("join", "status")["annotators"][0]["earned"] == 1


BOXES = """<View><Image name="photo" value="$photo"/>
<RectangleLabels name="box" toName="photo"><Label value="Cat"/></RectangleLabels></View>"""


def test_a_picture_that_cannot_be_shown_is_flagged_under_a_config_with_no_question(
    lab, site, browser
):
    lab.create(0, BOXES)
    lab.add_tasks([{"data": {"photo": "/data/upload/1/missing.png"}}])
    lab.run("init", "--project", lab.project)
    lab.hire("one")
    lab.route()
    site.start()
    stream = Stream(lab, browser)
    stream.page.goto(site.link("one"))
    stream.page.get_by_text("There was an issue loading").wait_for()
    stream.look("Broken")
    stream.page.get_by_role("button", name="Flag").click()
    stream.page.get_by_label("It is broken").check()
    stream.page.get_by_role("button", name="Flag it").click()
    stream.heading("More is coming")
    lab.route()
    assert [task["outcome"] for task in lab.json("tasks", "queue")] == ["flagged"]
