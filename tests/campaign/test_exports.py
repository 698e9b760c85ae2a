"""What a project's exports say under default settings, and when they are refused."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from acal.campaign.exports import complete_annotations
from acal.cli.fixes import worded
from acal.errors import AcalError
from acal.formats.pseudonyms import pseudonyms
from acal.store.rows import now
from tests.campaign.stored import email, give
from tests.web.dashboard.client import Dashboard, words


def test_without_a_file_the_attached_project_is_exported(fresh, run):
    give(fresh, 12, {3: "Pointed"})
    run("export", "--project", 1, "--question", "tone", "-o", "out.csv")
    rows = pd.read_csv("out.csv")[["item_id", "annotator_id", "label"]].to_numpy().tolist()
    assert rows == [[12, pseudonyms([email(3)], fresh.pseudonym_key)[email(3)], "Pointed"]]
    with pytest.raises(AcalError, match="no question 'stars'"):
        run("export", "--question", "stars", "-o", "out.csv")


def test_answers_with_the_same_label_each_keep_what_else_they_hold(fresh):
    give(fresh, 1, dict.fromkeys((1, 2, 3, 4), "Pointed"))
    boxes = [{"id": name, "from_name": "box", "value": {"x": 1}} for name in ("b1", "b2")]
    with fresh.store() as store:
        for answer, more in zip(store.answers.all(), ([], boxes[:1], boxes[1:], []), strict=True):
            answer.result = [answer.result[0] | {"id": f"a{answer.id}"}, *more]
    table = complete_annotations(fresh).table
    assert table["label"].tolist() == ["Pointed"] * 4
    assert [json.loads(other or "[]") for other in table["other"]] == [[], boxes[:1], boxes[1:], []]


def estimates(run, *options):
    run("export", "-o", "soft.csv", "--format", "soft-labels", *options)
    return pd.read_csv("soft.csv", index_col="item_id")


@pytest.mark.parametrize("source", ["model", "no model", "file"])
def test_soft_labels_have_the_same_estimates_whatever_the_options(underway, run, source):
    files, columns = [], ["estimate_Friendly", "estimate_Neutral", "estimate_Pointed"]
    if source == "no model":
        shutil.rmtree(underway.folder)
    if source == "file":
        run("export", "-o", "answers.csv", "--identify")
        files = ["answers.csv"]
    plain = estimates(run, *files)[columns]
    assert np.allclose(plain.sum(axis="columns"), 1)
    assert estimates(run, *files, "--identify")[columns].equals(plain)

    people = pd.DataFrame({"annotator_id": map(email, range(1, 5)), "all": "us", "two": [*"aabb"]})
    people.to_csv("people.csv", index=False)
    grouped = *files, "--annotator-info", "people.csv", "--by"
    assert np.allclose(estimates(run, *grouped, "all")[columns], plain, atol=1e-6)
    halves = estimates(run, *grouped, "two", "--identify")[columns]
    assert np.allclose(halves.groupby("item_id", sort=False).mean(), plain, atol=0.02)

    guesses = np.random.default_rng(0).choice(["Friendly", "Neutral", "Pointed"], len(plain))
    pd.DataFrame({"task_id": plain.index, "label": guesses}).to_csv("dice.csv", index=False)
    moved = (estimates(run, *files, "--judges", "dice.csv")[columns] - plain).abs()
    assert 0 < moved.max().max() < 0.05


@pytest.fixture
def readable(underway):
    """As version 0.2.0 leaves a campaign of 0.1.0, long after its notice."""
    with underway.store() as store:
        store.project.key_was_readable, store.project.pseudonym_key = True, "5eed" * 6
    return underway


def names(run):
    run("export", "-o", "out.csv")
    return set(pd.read_csv("out.csv")["annotator_id"])


def test_a_readable_key_gives_nothing_under_pseudonyms_until_it_is_kept(readable, run, monkeypatch):
    for command in ("export", "-o", "out.csv"), ("report", "-o", "out.html"):
        with pytest.raises(AcalError) as refusal:
            run(*command)
        assert re.search("`acal rekey --yes`.*`acal rekey --keep`", worded(refusal.value.note))
        assert not Path(command[-1]).exists()
    run("export", "-o", "named.csv", "--identify")
    monkeypatch.setenv("ACAL_PSEUDONYM_KEY", "5eed" * 6)
    run("export", "named.csv", "-o", "then.csv")
    run("rekey", "--keep")
    run("rekey", "--keep")
    assert names(run) == set(pd.read_csv("then.csv")["annotator_id"])


@pytest.mark.parametrize("choice", ["rekey", "keep-key"])
def test_the_dashboard_asks_for_the_choice_of_key_once(readable, choice):
    dashboard = Dashboard(readable)

    def downloads():
        log = dashboard.http.get(f"{dashboard.base}agreement/log.csv")
        return [dashboard.post("export", format="csv"), dashboard.post("report"), log]

    assert "Choose your pseudonyms first" in dashboard.words("export")
    for refused in downloads():
        assert re.search(r"Take new pseudonyms.{1,3}Or keep these", words(refused.text))
    dashboard.post(choice, confirmed=1)
    assert "Choose your pseudonyms first" not in dashboard.words("export")
    for download in downloads():
        assert "attachment" in download.headers["content-disposition"]
        assert ("annotator-" in download.text, "@example.com" in download.text) == (True, False)
    assert (readable.pseudonym_key == "5eed" * 6) == (choice == "keep-key")
    assert email(1) in dashboard.http.get(f"{dashboard.base}agreement/log.csv?identify=1").text


def test_the_projects_own_export_cannot_become_models_labels(underway, run):
    dashboard = Dashboard(underway)
    for identify in ("", 1):
        own = dashboard.post("export", format="csv", identify=identify).content
        refused = dashboard.post("judges/import", files={"file": ("own.csv", own)})
        assert "holds people's answers" in words(refused.text)
    assert underway.campaign().judges.names == ()


def test_the_dashboard_measures_each_version_of_the_instructions_apart(fresh):
    for task in range(1, 41):
        if task == 21:
            with fresh.store() as store:
                store.configs.add(store.configs.current().label_config, "<p>Be exact.</p>", now())
        first, second = ("Friendly", "Pointed") if task % 2 else ("Pointed", "Friendly")
        give(fresh, task, {1: first, 2: second if task <= 20 else first})
    dashboard = Dashboard(fresh)
    page = dashboard.words("agreement")
    assert "Under version 2 of the instructions." in page
    assert re.search(
        r"Version 1 No instructions\. 20 \S0\.95.* Version 2 Be exact\. 20 1\.00", page
    )
    assert "instructions version 2" in dashboard.words("")
