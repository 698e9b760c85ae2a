from playwright.sync_api import expect

from acal.cli.demo.samples import sample_config
from tests.live.lab import tone


def test_an_annotator_follows_their_link_and_their_answers_reach_the_main_project(lab, browser):
    lab.start(tasks=6, config=sample_config(), irr_percent=0, budget=6)
    own = [task["data"]["text"] for task in lab.waiting("one")]
    assert 0 < len(own) < 6
    link = lab.json("annotators", "list")[0]["link"]
    page = browser.new_page()
    page.set_default_timeout(90_000)
    lab.log_in(page, link, "one")

    for text in own:
        page.get_by_text(text, exact=True).locator("visible=true").wait_for()
        expect(page.locator("input[type=radio]")).to_have_count(3)
        expect(page.locator("input[type=radio]:checked")).to_have_count(0)
        page.screenshot(path=lab.home / "inbox.png")
        page.keyboard.press("3")
        expect(page.locator("input[name=Pointed]")).to_be_checked()
        with page.expect_response(lambda r: "/annotations" in r.url and r.status == 201):
            page.get_by_role("button", name="Submit").first.click()
        lab.submitted[text, lab.studio.account("one").id] = tone("Pointed")
    page.get_by_text("No More Tasks Left").wait_for()

    lab.route()
    lab.check()
