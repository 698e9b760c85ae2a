"""Each version of the instructions has its own figure."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import acal as api
from acal.analysis.spans import measure_spans
from acal.data.questions import SpanQuestion
from acal.formats.export import FORMATS, export
from acal.web.report.document import render_report

TEXTS = {"1": "Pick a label.", "2": "Pick <b> only for insults."}


def answers(*versions):
    """Three people on 60 items for each (version, chance of a random answer)."""
    rng, rows = np.random.default_rng(0), []
    for part, (version, noise) in enumerate(versions):
        for item in range(60):
            for person in ("ana", "ben", "cy"):
                label = rng.choice(["a", "b"]) if rng.random() < noise else "ab"[item % 2]
                rows.append((f"{part}-{item}", person, label, version))
    return pd.DataFrame(rows, columns=["item_id", "annotator_id", "label", "instructions_version"])


def alpha(table):
    return api.agreement(table.drop(columns="instructions_version")).krippendorff_alpha.value


@pytest.fixture(scope="module")
def mended():
    return replace(api.read(answers((1, 0.7), (2, 0.02))), versions=TEXTS, instructions=TEXTS["2"])


@pytest.fixture(scope="module")
def apart():
    table = answers((1, 0.7), (2, 0.02))
    return [alpha(table[:180]), alpha(table[180:])]


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "soft-labels"])
def test_every_export_reads_back_with_a_figure_for_each_version(
    acal, tmp_path, mended, apart, name
):
    export(mended, out := tmp_path / "out", name)
    found = json.loads(acal("agreement", out, "--json").out)
    assert [one["krippendorff_alpha"]["value"] for one in found["versions"]] == pytest.approx(apart)
    assert found["krippendorff_alpha"]["value"] == pytest.approx(apart[1])
    text = TEXTS["2"] if name in ("parquet", "huggingface") else None
    assert found["instructions"] == {"version": "2", "text": text}


def test_the_terminal_the_report_and_the_card_show_both_and_never_the_pool(
    acal, tmp_path, mended, apart
):
    export(mended, out := tmp_path / "out", "huggingface")
    pooled = alpha(mended.table)
    shown = (
        acal("agreement", out).out,
        (out / "README.md").read_text(),
        render_report(mended, pseudonym_key="key"),
    )
    for page, places in zip(shown, (3, 3, 2), strict=True):
        assert all(f"{value:.{places}f}" in page for value in apart)
        assert all(part in page for part in ("Pick a label.", "only for insults."))
        assert "Pick <b>" not in page or page is shown[0]
    assert all(f"{pooled:.3f}" not in page for page in shown[:2])
    assert "a: 1" in shown[1].partition("## Labels")[2]


def test_numbers_with_the_same_text_are_one_version():
    annotations = api.read(answers((1, 0.7), (2, 0.1), (10, 0.1)))
    assert [str(one.instructions) for one in api.agreement(annotations).versions] == [
        "1",
        "2",
        "10",
    ]
    edited = api.agreement(replace(annotations, versions=TEXTS | {"10": TEXTS["2"]}))
    assert (str(edited.instructions), edited.items) == ("2, 10", 120)
    same = api.agreement(replace(annotations, versions=dict.fromkeys(("1", "2", "10"), "")))
    assert (same.instructions, same.versions, same.items) == (None, (), 180)


def test_the_headline_is_the_latest_version_that_can_be_measured_fairly():
    table = answers((1, 0.7), (2, 0.1))
    assert str(api.agreement(table[:181]).instructions) == "1"
    sampled = table.assign(random=table["instructions_version"] == 1)
    found = api.agreement(sampled)
    assert [(str(one.instructions), one.sample) for one in (found, *found.versions)] == [
        ("1", "random"),
        ("1", "random"),
        ("2", "all"),
    ]
    assert str(api.agreement(sampled, sample="all").instructions) == "2"


def test_spans_are_measured_by_version_too(mended):
    spans = mended.table[mended.table["label"] == "a"].assign(start=0, end=1, span_text="x")
    found = measure_spans(replace(mended, spans=spans), SpanQuestion("label", ("a",), "text"))
    first, second = (one.overall.span_f1.value for one in found.versions)
    assert (first < 0.7, second > 0.9, found.overall.span_f1.value) == (True, True, second)
