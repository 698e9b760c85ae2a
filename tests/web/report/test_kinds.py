"""The report and `acal agreement` on preferences, taxonomies, numbers, spans and boxes."""

import json
from dataclasses import replace

import pytest

from acal.analysis.overlay import overlay
from acal.analysis.project_agreement import measure_project
from acal.api import evaluate
from acal.formats.export import export
from acal.web.report import document
from acal.web.report.document import render_report
from tests.analysis.examples import even_predictions, from_raters, simulated_raters
from tests.web.report.kinds import PEOPLE, boxes, entities, pictures, preferences


@pytest.fixture
def agreement(acal, tmp_path_factory):
    def run(annotations, *options):
        path = tmp_path_factory.mktemp("kinds") / "answers.parquet"
        export(annotations, path, "parquet", identify=True)
        return acal("agreement", path, *options)

    return run


def report(annotations):
    return render_report(annotations, pseudonym_key="key")


def test_win_rates_overall_and_by_camp(agreement):
    rates = json.loads(agreement(preferences(), "--json").out)["win_rates"]
    assert [row["system"] for row in rates["systems"]] == ["terse", "middling", "chatty"]
    best = [(g["group"], g["annotators"], g["systems"][0]["system"]) for g in rates["groups"]]
    assert best == [("Camp A", 5, "terse"), ("Camp B", 3, "chatty")]
    assert "Camp B" in agreement(preferences()).out
    assert all(words in report(preferences()) for words in ("By camp", "Head to head"))


def test_camps_are_shown_unless_the_data_is_too_large_to_model_quickly(monkeypatch):
    assert "2 distinct points of view" in report(preferences())
    monkeypatch.setattr(document, "MODELLED_ANSWERS", 100)
    assert "were not sought on this question" in report(preferences())


def test_win_rates_of_a_small_group_are_withheld_from_the_report():
    plain = preferences(30)
    sites = plain.annotators.assign(site=["north"] * 4 + ["south"] * 3 + ["lighthouse"])
    html = report(replace(plain, annotators=sites))
    assert ("By site" in html, "lighthouse" in html) == (True, False)


def test_agreement_at_each_depth(agreement):
    top, leaves = json.loads(agreement(pictures(), "--json").out)["depths"]
    assert (top["depth"], top["krippendorff_alpha"]["value"]) == (1, 1)
    assert leaves["krippendorff_alpha"]["value"] < 0.6
    assert "kind: agreement at each depth" in agreement(pictures()).out
    html = report(pictures())
    assert all(words in html for words in ("kind: agreement at each depth", "/data/", "90 to 100"))
    assert "token=secret" not in html


def test_spans(agreement):
    (found,) = json.loads(agreement(entities(), "--json").out)["spans"]
    assert found["span_f1"]["value"] < found["span_f1_overlap"]["value"] < 1
    assert {row["label"] for row in found["by_label"]} == {"Person", "Place"}
    (declared,) = measure_project(entities()).to_dict()["spans"]
    assert [row["label"] for row in declared["by_label"]] == ["Person", "Place"]
    assert agreement(entities(), "--require", "span_f1_overlap=0.6").status == 0
    assert agreement(entities(), "--require", "span_f1=0.9").status == 1
    html = report(entities(text="Meet <b>me</b> Ada Quill in New Harbour."))
    assert ("<mark" in html, "<b>me" in html, "example.com" in html) == (True, False, False)


def test_with_no_question_there_is_plainly_nothing_to_measure(agreement):
    assert "no agreement to measure" in agreement(boxes()).out
    assert json.loads(agreement(boxes(), "--json").out)["question"] is None
    assert agreement(boxes(), "--require", "alpha=0.5").status == 1
    assert "no agreement to measure" in report(boxes())


def test_an_overlay_keeps_the_text_and_shows_who_marked_each_piece():
    marks = {"ann": [(0, 9, "A")], "bo": [(4, 9, "B"), (10, 99, "A")], "cy": []}
    laid = overlay("Ada Quill left", marks)
    assert [(p.text, round(3 * p.share), [n for n, _ in p.lanes]) for p in laid.pieces] == [
        ("Ada ", 1, [0]),
        ("Quill", 2, [0, 1]),
        (" ", 0, []),
        ("left", 1, [1]),
    ]
    far = overlay("x" * 900 + "Ada", {"ann": [(900, 903, "A")], "bo": []}, longest=100)
    assert (len(far.pieces[1].text), far.pieces[-1].text) == (97, "Ada")


@pytest.mark.parametrize("made", [pictures, entities])
def test_whoever_was_left_out_is_named(made):
    annotations = replace(made(), left_out=(PEOPLE[7],))
    assert "were left out: annotator-" in report(annotations)
    assert "example.com" not in report(annotations)
    assert f"were left out: {PEOPLE[7]}" in json.dumps(measure_project(annotations).to_dict())


@pytest.mark.parametrize(("items", "shown"), [(19, False), (20, True)])
def test_worst_off_figures_wait_until_someone_can_be_ranked(items, shown):
    annotations = from_raters(simulated_raters(0, 3, items))
    html = render_report(
        annotations, [evaluate(annotations, even_predictions(annotations))], pseudonym_key="key"
    )
    assert ("F1, worst-off" in html, "Too few scored answers" in html) == (shown, not shown)


def test_a_pairs_heat_map_gives_their_kappa():
    html = render_report(from_raters(["12" * 10, "12" * 8 + "2121"]), pseudonym_key="key")
    assert "kappa <b>0.60</b>, with the same answer on <b>80%</b> of 20 shared items" in html
