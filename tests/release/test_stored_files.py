"""Files that the releases wrote still read, with no Label Studio."""

import csv
import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from acal.model.embeddings import Embedder
from acal.model.versions import Versions
from acal.web.report.simulation import quality_table, render
from tests.release.recording import EXPORTED_MODEL, HALF_DONE, WITH_STRANGERS, assert_kept

FOLDER = HALF_DONE.folder


def _tones(path):
    with path.open(encoding="utf-8-sig") as file:
        return Counter(
            (row["item_id"], row["label"])
            for row in csv.DictReader(file)
            if row.get("question", "tone") == "tone"
        )


@pytest.mark.parametrize("name", sorted(path.name for path in (FOLDER / "exports").iterdir()))
def test_an_export_reads_back_with_every_answer(acal, tmp_path, name):
    several = name.startswith(("named", "public"))
    options = ["--question", "tone"] if several else []
    outcome = acal("export", FOLDER / "exports" / name, "-o", tmp_path / "again.csv", *options)
    assert outcome.status == 0, outcome.err
    assert _tones(tmp_path / "again.csv") == _tones(FOLDER / "exports" / "named.csv")


def test_a_simulations_results_still_make_a_report():
    results = json.loads((FOLDER / "results.json").read_text())
    _, rows = quality_table(results)
    page = render(results, "Half done")
    assert len(rows) >= len(results["runs"]) == 4
    assert all(run["name"] in page for run in results["runs"])


def test_the_database_opens_while_label_studio_is_away(acal, tmp_path, monkeypatch):
    HALF_DONE.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    outcome = acal("status", "--json")
    assert outcome.status == 0, outcome.err
    status, then = json.loads(outcome.out), HALF_DONE.facts()["status"]
    assert [status[key] for key in ("state", "round", "annotations")] == ["running", 2, 24]
    assert status["model"]["version"] == then["model"]["version"]
    for part in ("tasks", "budget"):
        assert {key: status[part][key] for key in then[part]} == then[part]
    for person, before in zip(status["annotators"], then["annotators"], strict=True):
        assert {key: person[key] for key in before} == before


@pytest.mark.slow
def test_a_model_version_loads_and_predicts(tmp_path):
    HALF_DONE.put_home(tmp_path)
    versions = Versions(next(tmp_path.glob(".acal/projects/*/models")))
    stored = versions.facts("v0003")
    model = versions.load("v0003", Embedder(stored["embedder"], tmp_path))
    # On so few answers the release gave the text no weight.
    predicted = model.predict([("Here is the key.",)])["tone"][0]
    assert predicted == pytest.approx(stored["questions"]["tone"]["prior"], abs=1e-4)


def _assert_reports_kept(acal, then):
    for name in ("join status", "pay", "annotators list"):
        outcome = acal(*name.split(), "--json")
        assert outcome.status == 0, outcome.err
        assert_kept(then[name], json.loads(outcome.out))
    status = json.loads(acal("status", "--json").out)
    for key in ("state", "round", "annotations", "tasks", "budget"):
        assert_kept(then["status"][key], status[key])


def test_a_campaign_with_strangers_opens_while_label_studio_is_away(acal, tmp_path, monkeypatch):
    WITH_STRANGERS.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    then = WITH_STRANGERS.facts()
    _assert_reports_kept(acal, then)
    assert acal("join", "pay").out == then["approvals"] == "P-DONE\n"
    assert acal("join", "pay", "--bonuses").out == then["bonuses"] != ""


def test_a_backup_restores_whole_in_an_empty_folder(acal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = acal("restore", WITH_STRANGERS.folder / "backup.zip", "--yes")
    assert outcome.status == 0, outcome.err
    _assert_reports_kept(acal, WITH_STRANGERS.facts()["at_backup"])


def _assert_predicts_as_it_did(acal, model, rows, *options):
    then = pd.DataFrame(rows)
    assert then["p_Friendly"].max() - then["p_Friendly"].min() > 0.4, "It is not the prior"
    Path("unseen.txt").write_text("\n".join(then["text"]))
    outcome = acal("predict", model, "unseen.txt", "-o", "predicted.jsonl", *options)
    assert outcome.status == 0, outcome.err
    now = pd.DataFrame(map(json.loads, Path("predicted.jsonl").read_text().splitlines()))
    # An embedder runs in bf16 on some processors only.
    pd.testing.assert_frame_equal(now[then.columns], then, atol=0.01, rtol=0)


@pytest.mark.slow
def test_a_version_of_a_campaign_with_strangers_predicts_as_it_did(acal, tmp_path, monkeypatch):
    WITH_STRANGERS.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    outcome = acal("export-model", "-o", "model")
    assert outcome.status == 0, outcome.err
    _assert_predicts_as_it_did(acal, "model", WITH_STRANGERS.facts()["predictions"])


@pytest.mark.slow
def test_an_exported_model_predicts_as_it_did_for_the_team_and_its_camps(
    acal, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    then = json.loads((EXPORTED_MODEL / "predictions.json").read_text())
    assert "camp_b_Friendly" in then[0]
    _assert_predicts_as_it_did(acal, EXPORTED_MODEL / "model", then, "--camps")
