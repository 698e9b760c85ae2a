import csv

from playwright.sync_api import expect

from tests.live.lab import email

TOPICS = {
    "Sport": "Matches, teams and athletes",
    "Cooking": "Recipes, food and baking",
    "Travel": "Flights, hotels and holidays",
    "Money": "Banks, prices and loans",
    "Health": "Illness, doctors and medicine",
    "Music": "Songs, bands and concerts",
    "Weather": "Rain, sun and storms",
}
OPTIONS = "".join(f'<Choice value="{name}" hint="{hint}"/>' for name, hint in TOPICS.items())
CONFIG = f"""<View><Text name="text" value="$text"/>
<Choices name="topic" toName="text">{OPTIONS}</Choices></View>"""


def test_an_annotator_sees_the_five_nearest_labels_until_they_are_switched_off(lab, browser):
    nearest = {"Knead the dough and let it rise.": "Cooking", "A blizzard is coming.": "Weather"}
    tasks = [{"text": text} for text in nearest]
    lab.start(tasks, ["one"], CONFIG, irr_percent=0, annotator_strategy="random")
    first, second = lab.waiting("one")
    label = nearest[first["data"]["text"]]
    page = browser.new_page()
    lab.callback(page.close)
    page.set_default_timeout(90_000)
    lab.log_in(page, lab.json("annotators", "list")[0]["link"], "one")

    line = page.get_by_text("Closest labels:").locator("visible=true").inner_text()
    suggested = line.removeprefix("Closest labels: ").split(" · ")
    assert (suggested[0], len(set(suggested) & set(TOPICS))) == (label, 5)
    expect(page.locator("input[type=checkbox][name]:checked")).to_have_count(0)
    page.screenshot(path=lab.home / "suggestions.png")
    page.locator(f"input[name={label}]").check()
    with page.expect_response(lambda r: "/annotations" in r.url and r.status == 201):
        page.get_by_role("button", name="Submit").first.click()

    lab.run("set", "suggest_labels=false")
    lab.route()
    page.reload()
    page.get_by_text(second["data"]["text"], exact=True).locator("visible=true").wait_for()
    expect(page.get_by_text("Closest labels:").locator("visible=true")).to_have_count(0)
    result = {"from_name": "topic", "to_name": "text", "type": "choices"}
    lab.submit("one", second, result=[result | {"value": {"choices": ["Sport"]}}])
    lab.run("export", "-o", "out.csv")
    with (lab.home / "out.csv").open() as file:
        saw = {row["label"]: row["saw_suggestions"].lower() for row in csv.DictReader(file)}
    assert saw == {label: "true", "Sport": "false"}


def test_erasing_removes_a_persons_answers_wherever_they_gave_them_and_no_others(lab):
    lab.start(4, ["one", "two"], irr_percent=0, budget=4, annotator_strategy="random")
    (own, *_), (strayed, kept) = lab.waiting("one"), lab.waiting("two")
    lab.submit("one", own)
    lab.submit("one", strayed)
    lab.submit("one", next(t for t in lab.tasks() if t["data"]["text"] == kept["data"]["text"]))
    lab.submit("two", kept)
    lab.route()
    lab.check()

    lab.run("annotators", "erase", email("one"), "--yes")
    erased = lab.studio.account("one").id
    lab.route()
    lab.submitted = {pair: result for pair, result in lab.submitted.items() if pair[1] != erased}
    lab.check()
    in_inbox = [a for task in lab.tasks(lab.inbox("two")) for a in task["annotations"]]
    assert erased not in {annotation["completed_by"] for annotation in in_inbox}
    assert [person["email"] for person in lab.status()["annotators"]] == [email("two")]
