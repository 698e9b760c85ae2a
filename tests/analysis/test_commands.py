import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from acal.campaign.learning.scores import load_scored
from acal.data.distributions import cross_entropy, js_divergence, soft_labels
from acal.data.questions import Question
from tests.analysis.examples import even_predictions, from_raters, simulated_raters, write_table
from tests.campaign.stored import underway

__all__ = ["underway"]
ANNOTATIONS = from_raters(simulated_raters(0, 3, 40, "abc", skill=0.8), "abc")
SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def table(tmp_path):
    return write_table(ANNOTATIONS, tmp_path / "annotations.csv")


@pytest.fixture
def predictions(tmp_path):
    even_predictions(ANNOTATIONS).to_csv(tmp_path / "predictions.csv", index=False)
    return tmp_path / "predictions.csv"


def test_agreement_json_has_the_documented_keys(acal, table):
    result = json.loads(acal("agreement", table, "--json").out)
    counts = [result[key] for key in ("items", "annotators", "annotations", "sample")]
    assert counts == [40, 3, 120, "all"]
    for key in (
        "percent_agreement",
        "cohen_kappa",
        "fleiss_kappa",
        "krippendorff_alpha",
        "gwet_ac1",
    ):
        assert list(result[key]) == ["value", "ci", "n", "reason"]
    assert (len(result["pairs"]), len(result["by_item"]), len(result["heat_map"])) == (3, 40, 3)


def test_agreement_prints_the_same_figures_as_text(acal, table, tmp_path):
    info = tmp_path / "people.csv"
    info.write_text("annotator_id,site\nannotator-1,north\nannotator-2,north\nannotator-3,south\n")
    alpha = json.loads(acal("agreement", table, "--json").out)["krippendorff_alpha"]["value"]
    text = acal("agreement", table, "--annotator-info", info).out
    assert f"{alpha:.3f}" in text
    assert "north with south" in text
    pair = acal("agreement", table, "--pair", "annotator-3", "annotator-1").out
    assert "How often annotator-3 chose the row's label and annotator-1" in pair


def test_every_question_is_reported(acal, tmp_path):
    second = ANNOTATIONS.table.assign(question="tone", label="a")
    both = replace(
        ANNOTATIONS,
        table=pd.concat([ANNOTATIONS.table, second]),
        questions=(*ANNOTATIONS.questions, Question("tone", ("a",))),
    )
    path = write_table(both, tmp_path / "both.csv")
    (other,) = json.loads(acal("agreement", path, "--json").out)["other_questions"]
    assert (other["question"], other["percent_agreement"]["value"]) == ("tone", 1)
    assert "checks only 'label'" in acal("agreement", path, "--require", "alpha=0.1").err
    failed = acal("agreement", path, "--question", "tone", "--require", "alpha=0.1")
    assert (failed.status, "is undefined" in failed.err) == (1, True)


@pytest.mark.parametrize(
    ("requirement", "status", "message"),
    [
        ("alpha=0.3", 0, ""),
        ("kappa>=.3", 0, ""),
        ("alpha=0.99", 1, "below the required 0.99"),
        ("alpha=67", 2, "as in alpha=0.67"),
        ("alpha", 2, "as in alpha=0.67"),
        ("beta=0.5", 2, "no figure 'beta'"),
        ("cohen_kappa_linear=0.5", 2, "--scale ordinal"),
    ],
)
def test_require_gates_a_pipeline(acal, table, requirement, status, message):
    outcome = acal("agreement", table, "--require", requirement, "--json")
    assert (outcome.status, message in outcome.err) == (status, True)
    assert status == 2 or json.loads(outcome.out)["items"] == 40


def test_evaluate_scores_a_predictions_file_beside_the_prior(acal, table, predictions):
    outcome = acal("evaluate", table, "--predictions", predictions, "--json")
    result = json.loads(outcome.out)
    keys = [f"{name}{whose}" for name in ("f1", "js") for whose in ("", "_annotator", "_worst")]
    keys += ["accuracy", "precision", "recall", "cross_entropy"]
    assert set(keys) < set(result["prior"]) < set(result)
    assert result["cross_entropy"] == pytest.approx(1.098612)
    assert result["rival"] is None
    assert "very answers being scored" in outcome.err
    text = acal("evaluate", table, "--predictions", predictions).out
    (marked,) = (line for line in text.splitlines() if line.strip().endswith("worst off"))
    assert marked.split()[:1] == result["worst_off"]


@pytest.mark.slow
def test_a_trained_model_stands_beside_a_rival_that_never_saw_the_scored_items(acal, tmp_path):
    # Labels that no wording foretells: only a model that was shown these items could know them.
    (labels,) = simulated_raters(0, 1, 100, "abc")
    rows = [(n, who, own, f"text {n * 7919}") for n, own in enumerate(labels) for who in "xy"]
    frame = pd.DataFrame(rows, columns=["item_id", "annotator_id", "label", "text"])
    frame.to_csv(table := tmp_path / "texts.csv", index=False)
    result = json.loads(acal("evaluate", table, "--json").out)
    assert set(result["rival"]) == set(result["prior"])
    surprise = result["rival"]["cross_entropy"]
    assert surprise == pytest.approx(result["prior"]["cross_entropy"], abs=0.1)
    lines = acal("evaluate", table).out.splitlines()
    assert any(line.split()[:4] == ["Metric", "Model", "Prior", "Rival"] for line in lines)
    assert f"{surprise:.3f}" in next(line for line in lines if "Cross-entropy" in line)


def test_a_model_cannot_be_chosen_for_given_predictions(acal, table, predictions):
    outcome = acal("evaluate", table, "--predictions", predictions, "--model", "tinybert")
    assert (outcome.status, "--model picks what to train" in outcome.err) == (2, True)


def test_without_a_file_the_projects_model_is_scored_beside_its_training_prior(acal, underway):
    campaign = underway.campaign()
    scored = load_scored(underway.models, campaign.pool, campaign.question())
    counts = campaign.votes(campaign.question(), campaign.rated).item_counts()
    held_out = campaign.test_set & counts.any(axis=1)
    shares, predicted = soft_labels(counts[held_out]), scored.head.team(scored.logits[held_out])
    result = json.loads(acal("evaluate", "--json").out)
    assert result["js"] == pytest.approx(js_divergence(shares, predicted).mean())
    surprise = cross_entropy(shares, scored.head.prior).mean()
    assert result["prior"]["cross_entropy"] == pytest.approx(surprise)
    assert 0 < result["personalised"]["f1_worst"] <= result["personalised"]["f1_annotator"]
    assert f"Version {scored.version}" in acal("evaluate").out
    assert acal("evaluate", "--labels", "c,b,a").status == 2


@pytest.mark.slow
def test_the_scripts_run_the_commands_without_heavy_imports(table, predictions):
    for script, extra, key in (
        ("compute_agreement.py", [], "krippendorff_alpha"),
        ("evaluate.py", ["--predictions", predictions], "js_worst"),
    ):
        command = [sys.executable, "-X", "importtime", SCRIPTS / script, table, "--json", *extra]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert key in json.loads(done.stdout)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "pandas" in imported
        assert not imported & {"torch", "scipy", "sklearn", "sqlalchemy"}
