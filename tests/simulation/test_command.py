import json

import pytest

from tests.simulation.made_up import long_table


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    long_table().to_csv("votes.csv", index=False)
    return "votes.csv"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--samples", "best"], "no sample strategy 'best'"),
        (["--annotators", "best"], "no annotator strategy 'best'"),
        (["--speeds", "1,fast"], "positive numbers"),
        (["--speeds", "0"], "positive numbers"),
        (["--max-load", "0.5"], "1 or more"),
        (["--min-annotations", "3", "--max-annotations", "2"], "is below --min-annotations"),
        (["-o", "votes.csv"], "Cannot write"),
    ],
)
def test_a_bad_option_names_the_fix(acal, table, options, message):
    outcome = acal("simulate", table, *options)
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("command", ["simulate", "evaluate"])
@pytest.mark.parametrize(("model", "part"), [("tinybert", "encoder"), ("embeddings", "embedder")])
def test_work_on_a_file_uses_the_model_folders_that_are_set(
    acal, table, tmp_path, monkeypatch, command, model, part
):
    (tmp_path / "own-model").mkdir()
    monkeypatch.setenv(f"ACAL_{part.upper()}", "own-model")
    assert "Cannot load the model 'own-model'" in acal(command, table, "--model", model).err


def test_data_that_cannot_be_replayed(acal, table):
    long_table().drop(columns="text").to_csv(table, index=False)
    assert "--text-column" in acal("simulate", table).err
    long_table(items=9).to_csv(table, index=False)
    assert "at least 10" in acal("simulate", table).err


@pytest.mark.slow
def test_a_grid_with_the_real_embedder_prints_writes_and_resumes(acal, table, tmp_path):
    command = ["simulate", table, "--model", "embeddings", "--rounds", 2, "--batch-size", 30]
    command += ["--samples", "entropy", "--annotators", "semantic-diversity", "--annotators", "all"]
    command += ["--passive", "--seeds", 2]
    first = acal(*command, "--json")
    results = json.loads(first.out)
    assert [(run["samples"], run["annotators"]) for run in results["runs"]] == [
        ("entropy", "semantic-diversity"),
        ("entropy", "all"),
        ("passive", "all"),
    ]
    for run in results["runs"]:
        assert run["test"]["js"] < run["prior"]["js"]
        assert set(run["test"]) == {*run["prior"], "personalised"}
    assert json.loads((tmp_path / "acal-simulation/results.json").read_text()) == results
    assert "Entropy alignment" in (tmp_path / "acal-simulation/report.html").read_text()

    again = acal(*command)
    assert again.err.count("(saved earlier)") == 6
    assert "constant prior" in again.out


@pytest.mark.slow
def test_the_papers_set_up_repeats_exactly(acal, table):
    command = ["simulate", table, "--paper", "--rounds", 1, "--batch-size", 40, "--seeds", 1]
    command += ["--samples", "entropy", "--annotators", "label-minority", "--json"]
    first, second = (json.loads(acal(*command, "-o", folder).out) for folder in "ab")
    assert first == second
    model = first["settings"]["model"]
    assert (model["kind"], model["soft_labels"]) == ("tinybert", "softmax")
    assert (model["annotator_aware"], first["settings"]["max_load"]) == (False, None)
