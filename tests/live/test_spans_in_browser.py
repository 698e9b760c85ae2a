"""How the real editor counts offsets and orders regions, and what acal makes of that."""

import json

import pandas as pd
import pytest

from acal.data.regions import by_region
from acal.formats.reader import read
from tests.formats.samples import votes

TONE = """<Choices name="tone" toName="text" perRegion="true">
<Choice value="rude"/><Choice value="fine"/></Choices>"""
MOOD = '<Choices name="mood" toName="text"><Choice value="glad"/><Choice value="sad"/></Choices>'
ON_TEXT = """<Labels name="ent" toName="text"><Label value="Thing"/></Labels>
<Text name="text" value="$text"/>"""
CONFIG = f"""<View>{ON_TEXT}{TONE}
<HyperTextLabels name="web" toName="page"><Label value="Framed"/></HyperTextLabels>
<HyperText name="page" value="$page"/>
<ParagraphLabels name="said" toName="turns"><Label value="Spoken"/></ParagraphLabels>
<Paragraphs name="turns" value="$turns"/></View>"""
TASK = {
    "text": "😀😀 A\r\nbus or a car",
    "page": "\n<style>p{color:navy}</style><p>😀 One &amp; two</p>\n<p><b>A</b><br>  bus</p>",
    "turns": [{"author": "A", "text": "😀😀 The bus"}],
}
_WORD = """(root, word) => {
  const walker = root.ownerDocument.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !walker.currentNode.data.includes(word));
  const range = root.ownerDocument.createRange(), node = walker.currentNode;
  range.setStart(node, node.data.indexOf(word));
  range.setEnd(node, node.data.indexOf(word) + word.length);
  const box = range.getBoundingClientRect();
  return [box.left, box.right, box.top + box.height / 2];
}"""


def _mark(page, label, root, word, frame=None):
    """Drag over the word with the mouse."""
    page.get_by_text(label, exact=True).first.click()
    left, right, y = root.evaluate(_WORD, word)
    corner = frame.bounding_box() if frame else {"x": 0, "y": 0}
    page.mouse.move(corner["x"] + left + 1, corner["y"] + y)
    page.mouse.down()
    page.mouse.move(corner["x"] + right - 1, corner["y"] + y, steps=3)
    page.mouse.up()
    root.locator("[class*=htx-highlight]", has_text=word).wait_for()


def test_spans_after_emoji_and_choices_on_them(lab, browser):
    lab.start([TASK], ["one"], CONFIG)
    page = browser.new_page(viewport={"width": 1400, "height": 1400})
    page.set_default_timeout(90_000)
    lab.log_in(page, lab.workspace.inbox_link(lab.inbox("one")), "one")
    text, frame = (
        page.locator("div[class*=richtext__container]"),
        page.locator("iframe.htx-richtext, iframe[class*=richtext]"),
    )
    frame.content_frame.get_by_text("One & two").wait_for()
    for word in ("car", "bus"):
        _mark(page, "Thing", text, word)
    _mark(page, "Framed", frame.content_frame.locator("body"), "bus", frame)
    _mark(page, "Spoken", page.locator("[class*=paragraphs]").first, "bus")
    # Not in the order of marking, which a flat export follows.
    for word, tone in (("bus", "rude"), ("car", "fine")):
        text.locator("[class*=htx-highlight]", has_text=word).click()
        page.locator(f"input[name={tone}]").check()
    with page.expect_response(lambda r: "/annotations" in r.url and r.status == 201) as sent:
        page.get_by_role("button", name="Submit").first.click()
    given = [part["value"] for part in sent.value.json()["result"]]
    page.close()
    lab.route()

    (mirror,) = lab.tasks()[0]["annotations"]
    assert [part["value"] for part in mirror["result"]] == given
    assert [v["start"] for v in given if "labels" in v] == [15, 6]
    assert [v["globalOffsets"]["start"] for v in given if "hypertextlabels" in v] == [16]
    assert [v["startOffset"] for v in given if "paragraphlabels" in v] == [9]
    lab.run("export", "-o", "out.jsonl")
    rows = pd.read_json(lab.home / "out.jsonl", lines=True).to_dict("records")
    columns = {"ent": "text.text", "web": "text.page"}
    words = [row[columns[row["question"]]][row["start"] : row["end"]] for row in rows]
    assert words == ["car", "bus", "bus"]
    (lab.home / "config.xml").write_text(CONFIG)
    for kind in ("JSON", "JSON_MIN", "CSV"):
        path, url = lab.home / kind, f"/api/projects/{lab.project}/export?exportType={kind}"
        path.write_bytes(lab.manager.http.get(url).content)
        found = read(path, label_config=lab.home / "config.xml")
        assert sorted(found.spans["start"]) == [6, 14, 15]
        tones = [(item.partition(": ")[2], label) for item, _, label in votes(by_region(found))]
        assert (found.questions, tones) == ((), [("15-18", "fine"), ("6-9", "rude")])


@pytest.mark.parametrize("whole", [MOOD, ""], ids=["beside", "alone"])
def test_a_campaign_with_choices_on_regions(lab, whole):
    """The answers count UTF-16 units, as imported ones may."""
    tasks = [{"text": f"😀 bus, car {n}"} for n in range(2)]
    lab.start(tasks, ["one", "two"], f"<View>{ON_TEXT}{TONE}{whole}</View>", irr_percent=100)

    def part(name, kind, **value):
        return {"from_name": name, "to_name": "text", "type": kind, "value": value}

    result = [part("mood", "choices", choices=["glad"])] if whole else []
    for start, word, tone in ((3, "bus", "rude"), (8, "car", "fine")):
        place = {"start": start, "end": start + 3, "text": word}
        result += [part("ent", "labels", **place, labels=["Thing"])]
        result += [part("tone", "choices", **place, choices=[tone])]
    for name in ("one", "two"):
        for task in lab.waiting(name):
            lab.submit(name, task, result=result)
    lab.route()
    lab.check()

    task = lab.tasks()[0]
    assert [p["value"] for p in task["annotations"][0]["result"]] == [p["value"] for p in result]
    shown = lab.json("tasks", "show", task["id"])["answers"][0]
    assert [span["start"] for span in shown["spans"]] == [2, 7]
    found = lab.json("agreement")
    tone = found["other_questions"][0] if whole else found
    assert (tone["question"], tone["items"], tone["annotations"]) == ("tone", 4, 8)
    assert tone["krippendorff_alpha"]["value"] == 1
    lab.run("report", "-o", "report.html")
    assert "Question: tone" in (lab.home / "report.html").read_text()
    lab.run("export", "-o", "out.jsonl")
    rows = list(map(json.loads, (lab.home / "out.jsonl").read_text().splitlines()))
    assert {row["text"][row["start"] : row["end"]] for row in rows if row["end"]} == {"bus", "car"}
