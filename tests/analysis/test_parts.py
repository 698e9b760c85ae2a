"""Agreement in each part of the items, the team or the work."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import acal as api
from acal.analysis.agreement import measure_agreement
from acal.errors import AcalError
from tests.analysis.test_versions import answers

TEAM = ("ana", "ben", "cy", "dee")


@pytest.fixture
def table():
    """People agree on news and guess on jokes. Only five items are poems."""
    rng, rows = np.random.default_rng(0), []
    for topic, items, noise in (("news", 60, 0.05), ("jokes", 60, 0.9), ("poems", 5, 0.3)):
        for item in range(items):
            for person in TEAM:
                label = rng.choice(["a", "b"]) if rng.random() < noise else "ab"[item % 2]
                rows.append((f"{topic}-{item}", person, label, topic))
    return pd.DataFrame(rows, columns=["item_id", "annotator_id", "label", "topic"])


@pytest.fixture
def agreement(acal, tmp_path):
    def run(table, *options):
        table.to_csv(path := tmp_path / "answers.csv", index=False)
        return acal("agreement", path, *options)

    return run


def alpha(figures):
    return figures["krippendorff_alpha"]["value"]


def line(text, start):
    return " ".join(next(one for one in text.splitlines() if one.startswith(start)).split())


def test_each_part_has_the_figures_of_a_file_that_holds_it_alone(agreement, table, tmp_path):
    people = tmp_path / "people.csv"
    people.write_text("annotator_id,site\nana,north\nben,north\ncy,south\ndee,south\n")
    options = "--annotator-info", people, "--by", "Topic", "--by", "site", "--json"
    found = json.loads(agreement(table, *options).out)["by"]
    assert {name: list(parts) for name, parts in found.items()} == {
        "topic": ["news", "jokes", "poems"],
        "site": ["north", "south"],
    }
    assert alpha(found["topic"]["news"]) > 0.85 > 0.15 > alpha(found["topic"]["jokes"])
    for part, rows in (
        (found["topic"]["jokes"], table["topic"] == "jokes"),
        (found["site"]["south"], table["annotator_id"].isin(["cy", "dee"])),
    ):
        alone = api.agreement(table[rows])
        counts = part["items"], part["annotators"], part["annotations"]
        assert counts == (alone.items, alone.annotators, alone.annotations)
        for key, figure in alone.figures.items():
            assert [part[key]["value"], *part[key]["ci"]] == pytest.approx(
                [figure.value, *figure.ci]
            )


def test_a_part_says_which_answers_it_rests_on_and_whether_they_are_few(agreement, table):
    table["random"] = table["item_id"].isin([f"news-{item}" for item in range(30)])
    parts = json.loads(agreement(table, "--by", "topic", "--json").out)["by"]["topic"]
    news, jokes = parts["news"], parts["jokes"]
    assert (news["sample"], news["items"], news["all"]["items"]) == ("random", 30, 60)
    assert (jokes["sample"], jokes["items"], jokes["all"]) == ("all", 60, None)
    assert "too few" in parts["poems"]["notes"][0]
    said = agreement(table, "--by", "topic").out
    assert line(said, "news").startswith(f"news random sample 30 {alpha(news):.3f}")
    assert line(said, "jokes").startswith(f"jokes all answers 60 {alpha(jokes):.3f}")
    assert "few items" in line(said, "poems")
    assert "random sample" not in agreement(table, "--by", "topic", "--sample", "all").out


def test_versions_are_said_once_with_the_change_from_the_one_before(agreement):
    table = answers((1, 0.7), (2, 0.02))
    found = json.loads(agreement(table, "--by", "instructions", "--json").out)
    assert found["by"]["instructions"] == dict(zip("12", found["versions"], strict=True))
    said = agreement(table, "--by", "instructions").out
    assert said == agreement(table).out
    old, new = map(alpha, found["versions"])
    change, low, _, high = line(said, "Version 2").replace("(", "").replace(")", "").split()[-4:]
    assert float(change) == pytest.approx(new - old, abs=1e-3)
    assert 0.6 < float(low) < float(change) < float(high) < float(change) + 0.2


def test_no_part_pools_two_versions(agreement):
    table = answers((1, 0.7), (2, 0.02))
    table["month"] = np.repeat(["May", "June", "July"], 120)
    parts = json.loads(agreement(table, "--by", "month", "--json").out)["by"]["month"]
    assert [(one["instructions"]["version"], one["items"]) for one in parts.values()] == [
        ("1", 40),
        ("2", 20),
        ("2", 40),
    ]
    assert [one["items"] for one in parts["June"]["versions"]] == [20, 20]
    assert line(agreement(table, "--by", "month").out, "May").startswith("May 1 40")


def test_every_question_is_divided(agreement, table):
    both = pd.concat([table.assign(question="tone"), table[:240].assign(question="force")])
    found = json.loads(agreement(both, "--by", "topic", "--json").out)
    parts = found["other_questions"][0]["by"]["topic"]
    assert [part["annotations"] for part in parts.values()] == [240, 0, 0]
    assert "force by topic" in agreement(both, "--by", "topic").out


def test_a_pair_is_divided_by_items_and_not_by_people(table):
    annotations, pair = api.read(table), ("ana", "cy")
    news = measure_agreement(annotations, pair=pair, by="topic").by["topic"]["news"]
    assert news.cohen_kappa == api.agreement(table[:240], pair=pair).cohen_kappa
    sited = replace(annotations, annotators=annotations.annotators.assign(site=list("nnss")))
    with pytest.raises(AcalError, match="one pair cannot be divided"):
        measure_agreement(sited, pair=pair, by=["site"])


def test_answers_that_belong_to_no_part_are_counted(table):
    annotations = api.read(table)
    people = annotations.annotators.assign(site=["north", "north", "north", None])
    found = measure_agreement(replace(annotations, annotators=people), by="site")
    assert found.by["site"]["north"].annotations == 375
    assert "No part has the 125 answers with no 'site'." in found.notes


def test_an_unknown_name_is_refused_with_the_choices(agreement, table):
    refused = agreement(table, "--by", "system")
    assert refused.status == 2
    assert "only topic" in refused.err


def test_the_terminal_leads_with_alpha_and_counts_thin_pairs(agreement, table):
    table = pd.concat([table, table[table["annotator_id"] == "ana"][:3].assign(annotator_id="eve")])
    said, found = agreement(table).out, api.agreement(table)
    assert said.index("Krippendorff's alpha") < said.index("Fleiss's kappa")
    assert f"Cohen's kappa {found.cohen_kappa.value:.3f} (" in said
    assert "ana, ben" in said
    assert ", eve" not in said
    assert "Not listed: 4 pairs with fewer than 20 shared items." in said
