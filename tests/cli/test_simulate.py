import json

import pytest

from tests.routing.simulation.made_up import long_table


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
        (["--team", "4"], "Add --live"),
        (["--live", "--rounds", "0"], "no use for --rounds"),
        (["--live", "--samples", "random", "--samples", "margin"], "a second strategy"),
        (["--live", "--samples", "best"], "no sample strategy 'best'"),
        (["--live", "--project", "7"], "No project is attached"),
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
    assert "--text-column" in acal("simulate", table, "--annotators", "semantic-diversity").err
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
@pytest.mark.usefixtures("with_encoder")
def test_the_papers_set_up_repeats_exactly(acal, table):
    command = ["simulate", table, "--paper", "--rounds", 1, "--batch-size", 40, "--seeds", 1]
    command += ["--samples", "entropy", "--annotators", "label-minority", "--json"]
    first, second = (json.loads(acal(*command, "-o", folder).out) for folder in "ab")
    assert first == second
    model = first["settings"]["model"]
    assert (model["kind"], model["soft_labels"]) == ("tinybert", "softmax")
    assert (model["annotator_aware"], first["settings"]["max_load"]) == (False, None)


def quick(acal, table, *options):
    common = ["--rounds", 0, "--batch-size", 40, "--seeds", 1, "--min-annotations", 1, "--json"]
    return acal("simulate", table, *common, *options)


def test_judges_help_where_there_are_no_texts_and_only_one_run_is_the_default(acal, table):
    votes = long_table().drop(columns="text")
    votes.to_csv(table, index=False)
    majority = votes.groupby("item_id")["label"].agg(lambda labels: labels.mode()[0])
    majority.reset_index().assign(annotator_id="llm").to_csv("judges.csv", index=False)
    alone, helped = (
        json.loads(quick(acal, table, *o).out) for o in ([], ["--judges", "judges.csv"])
    )
    assert [run["name"] for run in alone["runs"] if run["default"]] == ["precision + perspective"]
    assert (helped["data"]["judges"], helped["data"]["annotators"]) == (["llm"], 6)
    before, after = (results["runs"][-1]["curve"][0] for results in (alone, helped))
    assert after["unheard_js"] < 0.8 * before["unheard_js"]
    assert after["votes_js"] == before["votes_js"]


def test_a_history_never_holds_the_replayed_items(acal, table):
    votes = long_table(80).drop(columns="text")
    votes[: 50 * 6].to_csv(table, index=False)
    votes.to_csv("earlier.csv", index=False)
    outcome = quick(acal, table, "--history", "earlier.csv", "--samples", "precision")
    assert json.loads(outcome.out)["data"]["history"] == 30 * 6
    assert "as the data has them too: 50" in outcome.err
    assert "no answers on other items" in quick(acal, table, "--history", table).err
    for column, message in (("annotator_id", "same ids"), ("label", "same scale")):
        votes.assign(**{column: votes[column] + "!"}).to_csv("earlier.csv", index=False)
        assert message in quick(acal, table, "--history", "earlier.csv").err


@pytest.mark.slow
@pytest.mark.usefixtures("with_encoder")
def test_a_table_of_texts_may_hold_the_historys_items_too(acal, table):
    everything = long_table(80)
    texts, votes = (
        everything[["item_id", "text"]].drop_duplicates(),
        everything.drop(columns="text"),
    )
    texts.to_csv("items.csv", index=False)
    texts[:50].to_csv("own-items.csv", index=False)
    votes[: 50 * 6].to_csv(table, index=False)
    votes[50 * 6 :].to_csv("earlier.csv", index=False)
    flags = "--history", "earlier.csv", "--samples", "precision", "--annotators", "perspective"
    whole, own = (quick(acal, table, "--items", f"{n}items.csv", *flags) for n in ("", "own-"))
    assert "Items left out" not in whole.err
    whole, own = json.loads(whole.out), json.loads(own.out)
    assert whole["data"] == own["data"]
    assert whole["data"]["history"] == 30 * 6
    # The model learned from the earlier texts.
    assert whole["runs"][0]["test"]["js"] != own["runs"][0]["test"]["js"]


@pytest.mark.slow
def test_a_live_replay_follows_the_settings_and_then_the_options(acal, table, tmp_path):
    long_table(people=8).drop(columns="text").to_csv(table, index=False)
    (tmp_path / "acal.toml").write_text("budget = 120\nmax_annotations = 3\nirr_percent = 0")
    command = ["simulate", table, "--live", "--team", 6, "--max-annotations", 4]
    results = json.loads(acal(*command, "--json").out)
    policy = results["settings"]["policy"]
    assert (results["answers"], policy["max_annotations"], policy["irr_percent"]) == (120, 4, 0)
    assert results["raters_per_task"] == 6
    shown, claims = results["shown"]["counted"], [one["shown"] for one in results["seeds"]]
    assert shown["true"] == results["baselines"]["counted"]["saving"]
    assert shown["highest"] == max(1 - 120 / claim["counted_votes"] for claim in claims)
    assert list(results["baselines"]) == ["counted", "smoothed", "same_model"]
    assert json.loads((tmp_path / "acal-simulation/results.json").read_text()) == results
    assert "6 of 8 annotators" in (tmp_path / "acal-simulation/report.html").read_text()

    again = acal(*command)
    assert again.err.count("(saved earlier)") == again.err.count("squared error") >= 3
    counted = results["baselines"]["counted"]["answers_per_task"]["value"]
    assert f"120 answers, 2.4 a task, tell as much as {50 * counted:.0f} counted" in again.out


def test_a_live_replay_says_when_it_collected_everything(acal, table):
    long_table(items=20, people=1).drop(columns="text").to_csv(table, index=False)
    outcome = acal("simulate", table, "--live", "--seeds", 1)
    assert "collected every answer in the data" in outcome.out
    assert "cannot match short of asking everyone" in outcome.out
