import io
import json
import re
import zipfile
from html.parser import HTMLParser

import pytest

from acal.campaign.learning.versions import model_history
from acal.formats.export import FORMATS
from tests.campaign.stored import email, everything, give, plan
from tests.campaign.stored_campaign import answer_tasks, stored_campaign, train_model
from tests.web.dashboard.client import PAGES, Dashboard

pytestmark = pytest.mark.slow

MARKUP = "\"'><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}`"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_every_page_of_an_empty_project_shows_beside_another_project(fresh):
    dashboard = Dashboard(stored_campaign(fresh.workspace.home, 0, 0, project=2))
    pages = {path: dashboard.page(path) for path in PAGES}
    assert "Three steps to the first answers" in pages[""]
    assert "There is no model yet" in pages["model"]
    assert not any("annotator-2@example.com</" in page for page in pages.values())
    assert re.findall(r'href="/dashboard/(\d)/"', dashboard.http.get("/").text) == ["1", "2"]
    assert dashboard.http.get("/dashboard/2/annotators/1").status_code == 404
    assert dashboard.http.get("/dashboard/3/").status_code == 404
    assert "no answers to train on" in dashboard.post("train").text


def test_texts_labels_and_emails_stay_text_on_every_page(underway, run):
    with underway.store() as store:
        store.project.title = store.project.error = MARKUP
        for task in store.tasks.all():
            task.data = {"text": f"{MARKUP} {task.id}", MARKUP: MARKUP}
        for annotator in store.annotators.all():
            annotator.email, annotator.attributes = (
                f"{annotator.id}{MARKUP}",
                {MARKUP: f"{annotator.id % 2}"},
            )
        quoted = MARKUP.replace("<", "&lt;").replace('"', "&quot;")
        version = store.configs.current()
        version.label_config = version.label_config.replace(
            "</Choices>", f'<Choice value="{quoted}"/></Choices>'
        )
    run("set", "adjudicate_disagreements=true")
    run("tasks", "discard", 2)
    plan(underway)
    dashboard = Dashboard(underway)
    pages = [dashboard.page(path) for path in (*PAGES, "tasks/1", "tasks/2", "annotators/1")]
    pages += [dashboard.post(path, task=MARKUP).text for path in ("settings", "tasks/restore")]
    for page in pages:
        tags = Tags(page).found
        assert "&lt;script&gt;" in page
        assert [tag for tag, _ in tags if tag in ("script", "img")] == ["script"]
        assert not any("onerror" in attributes for _, attributes in tags)


def test_the_pages_show_the_figures_of_the_commands(underway, run):
    dashboard, agreement = Dashboard(underway), json.loads(run("agreement", "--json"))
    for figures in (agreement, agreement["all"]):
        assert f"{figures['krippendorff_alpha']['value']:.3f}" in dashboard.page("agreement")
    assert f"{agreement['krippendorff_alpha']['value']:.2f} <small>" in dashboard.page("")
    assert "Too few held-out labels to judge" in dashboard.page("model")
    assert "Likeliest to be Pointed" in dashboard.page("balance?label=Pointed")

    answer_tasks(underway, range(100, 130))
    train_model(underway)
    campaign, evaluated = underway.campaign(), json.loads(run("evaluate", "--json"))
    older, newer = model_history(campaign, underway.models, campaign.questions[0])
    assert older.held_out == newer.held_out == evaluated["items"]
    assert newer.evaluation.scores.js == pytest.approx(evaluated["js"])
    assert newer.evaluation.prior.f1 == pytest.approx(evaluated["prior"]["f1"])


def test_versions_are_charted_against_the_prior_once_enough_is_held_out(fresh):
    attached = stored_campaign(fresh.workspace.home, 300, 3, {"irr_percent": 20}, project=2)
    for items in (range(40), range(40, 300)):
        answer_tasks(attached, items, each=2)
        train_model(attached)
    page = Dashboard(attached).page("model")
    assert "closer to the team&#39;s opinions than the prior" in page
    assert page.count("<polyline") == 8


def test_the_most_contested_task_comes_first_and_any_pair_has_a_map(fresh):
    give(fresh, 5, {1: "Neutral", 2: "Neutral", 3: "Pointed"})
    give(fresh, 6, {1: "Neutral", 2: "Friendly", 3: "Pointed"})
    give(fresh, 7, {1: "Neutral", 4: "Neutral"})
    dashboard = Dashboard(fresh)
    assert re.findall(r">Task (\d+)<", dashboard.page("tasks")) == ["6", "5"]
    assert "no task in common" in dashboard.page(f"agreement?first={email(2)}&second={email(4)}")
    pair = dashboard.page(f"agreement?first={email(1)}&second={email(3)}").partition('id="pair"')[2]
    assert re.findall(r"100%<small>(\d)", pair) == ["2"]


def test_a_refused_form_keeps_what_was_typed_and_changes_nothing(fresh):
    before, dashboard = everything(fresh), Dashboard(fresh)
    page = dashboard.post("settings", budget="77", inbox_depth="0", back="/dashboard/1/settings")
    assert "Not done." in page.text
    assert 'value="77"' in page.text
    assert "“Inbox depth”" in page.text
    assert "type annotator-1" in dashboard.post("annotators/erase", email=email(1)).text
    upload = {"file": ("../our team.csv", b"email,team\nnobody@example.com,a")}
    assert "Nobody in the file" in dashboard.post("annotators/attributes", upload).text
    assert "No final label" in dashboard.post("tasks/decide", task=1, verdict="final").text
    assert everything(fresh) == before


def test_a_settings_page_left_open_does_not_undo_a_later_change(fresh, run):
    dashboard = Dashboard(fresh)
    run("set", "budget=50")
    dashboard.post("settings/apply", **{"budget": "auto", "was:budget": "auto", "daily_cap": "9"})
    assert (fresh.settings.budget, fresh.settings.daily_cap) == (50, 9)


def test_a_mistake_in_the_settings_file_is_shown_in_place_of_the_page(fresh):
    dashboard = Dashboard(fresh)
    with fresh.workspace.settings_file.path.open("a") as file:
        file.write('budget = "plenty"\n')
    assert "The setting “Budget” = &#39;plenty&#39;" in dashboard.http.get("/").text


def test_every_export_downloads_under_pseudonyms(underway):
    dashboard = Dashboard(underway)
    for name in FORMATS:
        response = dashboard.post("export", format=name)
        assert f'filename="project-1-{name}.' in response.headers["content-disposition"]
        assert b"example.com" not in response.content
    names = zipfile.ZipFile(io.BytesIO(dashboard.post("export", format="huggingface").content))
    assert "project-1-huggingface/README.md" in names.namelist()
    assert dashboard.post("export", format="csv", identify=1).text.count("@example.com") == 300
    report = dashboard.post("report").text
    assert ("Version v0001 of the project" in report, "example.com" in report) == (True, False)
    assert dashboard.page("agreement/log.csv").startswith("task,text,outcome,annotator,")


def test_a_config_with_several_questions_is_shown_and_decided_question_by_question(underway, run):
    more = (
        '<Rating name="force" toName="text" maxRating="3"/><Choices name="about" toName="text" '
        'choice="multiple"><Choice value="work"/><Choice value="home"/></Choices>'
    )
    with underway.store() as store:
        version = store.configs.current()
        version.label_config = version.label_config.replace("</Choices>", f"</Choices>{more}")
    dashboard = Dashboard(underway)
    for path in ("annotators", "annotators/1", "agreement", "model", "tasks", "balance"):
        assert '<option value="force" selected>' in dashboard.page(f"{path}?question=force")
    labels = {"label:force": "2", "label:about.home": "yes"}
    dashboard.post("tasks/decide", task=1, verdict="final", **labels)
    shown = json.loads(run("tasks", "show", 1, "--json"))
    assert shown["final_labels"] == {"force": "2", "about.home": "yes"}
    assert 'name="label:about.home" value="yes" checked' in dashboard.page("tasks/1")
