"""Files that the release wrote still read, with no Label Studio."""

import csv
import json
from collections import Counter

import pytest

from acal.model.embeddings import Embedder
from acal.model.versions import Versions
from acal.simulation.presentation import quality_table, render
from tests.release.recording import FOLDER, facts, put_home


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
    put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    outcome = acal("status", "--json")
    assert outcome.status == 0, outcome.err
    status, then = json.loads(outcome.out), facts()["status"]
    assert [status[key] for key in ("state", "round", "annotations")] == ["running", 2, 24]
    assert status["model"]["version"] == then["model"]["version"]
    for part in ("tasks", "budget"):
        assert {key: status[part][key] for key in then[part]} == then[part]
    for person, before in zip(status["annotators"], then["annotators"], strict=True):
        assert {key: person[key] for key in before} == before


@pytest.mark.slow
def test_a_model_version_loads_and_predicts(tmp_path):
    put_home(tmp_path)
    versions = Versions(next(tmp_path.glob(".acal/projects/*/models")))
    stored = versions.facts("v0003")
    model = versions.load("v0003", Embedder(stored["embedder"], tmp_path))
    # On so few answers the release gave the text no weight.
    predicted = model.predict([("Here is the key.",)])["tone"][0]
    assert predicted == pytest.approx(stored["questions"]["tone"]["prior"], abs=1e-4)
