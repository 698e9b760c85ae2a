"""Projects with spans, boxes, taxonomies, numbers and preferences, on every page."""

import json
import re

import pytest

from acal.errors import AcalError
from tests.campaign.stored import email
from tests.web.dashboard import projects
from tests.web.dashboard.client import PAGES, Dashboard, hidden_fields
from tests.web.dashboard.projects import part, reconfigure, span, submit

SENTENCE = "Ada Byron lives in <b>Bath</b>."


def every_page(attached, run):
    for command in (["status"], ["tasks", "queue"], ["tasks", "show", 1]):
        run(*command)
    dashboard = Dashboard(attached)
    return {path: dashboard.words(path) for path in (*PAGES, "tasks/1", "annotators/1")}


def test_spans_are_overlaid_and_rationales_stand_beside_their_answers(fresh, run):
    reconfigure(fresh, projects.SPANS, lambda _: {"text": SENTENCE})
    run("set", "irr_percent=100")
    why = part("why", "textarea", text=["A <i>first</i> name."])
    results = {1: [span(0, 9, "Who")], 2: [span(0, 3, "Who"), span(4, 9, "Where"), why], 3: []}
    submit(fresh, 1, results, random=True)
    pages = every_page(fresh, run)
    assert "2 spans A <i>first</i> name." in pages["tasks/1"]
    assert f"Ada Byron Who 1 of 3 {email(1)}" in pages["tasks/1"]
    assert re.findall(r">([^<>]*)</mark>", Dashboard(fresh).page("tasks/1")) == [
        "Ada",
        " ",
        "Byron",
    ]
    assert "Overlapping F1" in pages["agreement"]
    assert "unanimous" not in pages["agreement/log"].lower()
    shown = json.loads(run("tasks", "show", 1, "--json"))["answers"][1]
    assert (shown["rationale"], shown["spans"][1]["label"]) == ("A <i>first</i> name.", "Where")


def test_a_project_with_no_question_and_no_text_says_what_cannot_be_done(fresh, run):
    reconfigure(fresh, projects.BOXES, lambda n: {"image": f"/data/upload/{n}.png", "audio": ""})
    submit(fresh, 1, {1: [part("box", "rectanglelabels", x=1, y=2, rectanglelabels=["Cat"])]})
    pages = every_page(fresh, run)
    for path in ("", "agreement", "model"):
        assert "asks no question that the model can learn" in pages[path]
    assert "1 region" in pages["tasks/1"]
    assert "Save final label" not in pages["tasks/1"]
    with pytest.raises(AcalError, match="asks no question"):
        run("tasks", "decide", 1, "Cat")


def test_a_taxonomy_and_a_number_get_final_labels(fresh, run):
    reconfigure(fresh, projects.TREE_AND_NUMBER)
    for annotator, path in ((1, ["Food", "Fruit"]), (2, ["Food", "Bread"])):
        heat = part("heat", "number", number=70 + annotator)
        submit(fresh, 1, {annotator: [part("topic", "taxonomy", taxonomy=[path]), heat]})
    assert "level" in every_page(fresh, run)["agreement"].lower()
    dashboard = Dashboard(fresh)
    fields = set(re.findall(r'name="label:(.*?)"', dashboard.page("tasks/1")))
    assert fields == {"topic.level2", "heat"}
    rail = fresh.campaign().question("topic.level2").labels[-1]
    dashboard.post("tasks/decide", task=1, verdict="final", **{"label:topic.level2": rail})
    for wrong, reason in (("101", "above the scale"), ("warm", "not a number")):
        with pytest.raises(AcalError, match=reason):
            run("tasks", "decide", 1, f"heat={wrong}")
    run("tasks", "decide", 1, "heat=71.50")
    final = json.loads(run("tasks", "show", 1, "--json"))["final_labels"]
    assert final == {"topic.level1": "Travel", "topic.level2": rail, "heat": "71.5"}


def test_a_preference_between_named_systems_has_win_rates(fresh, run):
    data = {"a": "One reply.", "b": "Another.", "model_a": "small", "model_b": "large"}
    reconfigure(fresh, projects.PREFERENCE, lambda _: data)
    for task in range(1, 5):
        result = [part("better", "pairwise", selected="left" if task == 1 else "right")]
        submit(fresh, task, {1: result, 2: result})
    assert re.search(r"Win rates.*large[^%]*75%", every_page(fresh, run)["agreement"])


def test_what_annotators_typed_is_warned_of_before_it_is_downloaded(fresh):
    reconfigure(fresh, projects.SPANS)
    submit(fresh, 1, {1: [part("why", "textarea", text=["I live here."])]})
    dashboard = Dashboard(fresh)
    warned = dashboard.post(
        "export", format="csv", **hidden_fields(dashboard.page("export"), "export")
    )
    assert "press Download again" in warned.text
    form = hidden_fields(warned.text, "export") | {"format": "csv"}
    assert "I live here." not in dashboard.post("export", **form).text
    assert "I live here." in dashboard.post("export", format="csv", free_text="yes").text


def test_media_is_served_inert_and_only_from_where_it_may_be_fetched(fresh):
    (fresh.workspace.home / ".env").write_text("LABEL_STUDIO_API_KEY=never-sent")
    data = {
        1: {"image": "data:image/png,picture", "audio": "data:audio/wav,0123456789"},
        2: {"image": "data:text/html,<p>page</p>", "audio": "https://media.invalid/a.wav"},
    }
    reconfigure(fresh, projects.BOXES, lambda n: data.get(n, data[1]))
    dashboard = Dashboard(fresh)

    def get(path, **headers):
        return dashboard.http.get(f"{dashboard.base}tasks/{path}", headers=headers)

    sources = re.findall(r'<(img|audio) src=".*?/tasks/(.*?)"', dashboard.page("tasks/1"))
    assert sources == [("img", "1/media/0"), ("audio", "1/media/1")]
    image = get("1/media/0")
    assert (image.content, image.headers["content-type"]) == (b"picture", "image/png")
    assert "sandbox" in image.headers["content-security-policy"]
    assert get("1/media/1", Range="bytes=2-4").content == b"234"
    assert get("2/media/0").headers["content-type"] == "application/octet-stream"
    assert "not fetched from media.invalid" in get("2/media/1").text
    assert get("1/media/2").status_code == 404
