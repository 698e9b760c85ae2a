"""Pages lead with what matters, and fold the rest away."""

import json
import re

import pytest

from acal.errors import Note
from tests.campaign.stored import give
from tests.campaign.stored_campaign import train_model
from tests.web.dashboard.client import Dashboard, words

pytestmark = pytest.mark.slow


def unfolded(page):
    return words(re.sub(r"</summary>.*?</details>", "", page, flags=re.DOTALL))


def test_agreement_shows_alpha_and_folds_kappa_and_thin_pairs(fresh, run):
    for task in range(1, 31):
        labels = {1: "Neutral" if task % 2 else "Pointed", 2: "Neutral" if task % 4 else "Pointed"}
        give(fresh, task, labels | ({3: "Neutral"} if task < 4 else {}))
    page, found = Dashboard(fresh).page("agreement"), json.loads(run("agreement", "--json"))
    seen = unfolded(page)
    assert f"Krippendorff's alpha {found['krippendorff_alpha']['value']:.2f}" in seen
    assert "Show 2 pairs with fewer than 20 shared items" in seen
    for folded in ("Fleiss's kappa", "and annotator-3@example.com"):
        assert folded in words(page)
        assert folded not in seen


def test_the_agreement_page_goes_by_a_column_of_the_tasks(underway, run):
    with underway.store() as store:
        for task in store.tasks.all():
            task.data = {**task.data, "topic": "<b>odd" if task.id % 2 else "even", "key": task.id}
    dashboard = Dashboard(underway)
    assert '<option value="topic">' in dashboard.page("agreement")
    page = dashboard.page("agreement?by=topic")
    assert "<b>odd" not in page
    for name, part in json.loads(run("agreement", "--by", "topic", "--json"))["by"][
        "topic"
    ].items():
        alpha = part["krippendorff_alpha"]
        assert f"{name} random sample {alpha['n']} few items {alpha['value']:.2f}" in words(page)
    refused = dashboard.words("agreement?by=system")
    assert "There is nothing called 'system'" in refused
    assert "Label by label" in refused


def test_the_model_page_shows_the_newest_version_and_folds_the_others(underway):
    train_model(underway)
    page = Dashboard(underway).page("model")
    assert "Version v0002 learned" in unfolded(page)
    assert "v0001" in words(page)
    assert "v0001" not in unfolded(page)


def test_a_refused_backend_is_a_note_and_needs_no_attention(underway, run):
    before = json.loads(run("status", "--json"))["attention"]
    with underway.store() as store:
        store.project.backend_problem = Note("Label Studio blocks local addresses.")
    status = json.loads(run("status", "--json"))
    assert status["attention"] == before
    assert "Routing works without it, by polling. Label Studio blocks" in status["notes"][-1]
    seen, _, alerts = Dashboard(underway).words("").partition("Needs attention")
    assert "blocks local" in seen
    assert "blocks local" not in alerts
