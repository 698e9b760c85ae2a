"""A question on regions by its name, and what an export tells of regions and spans."""

import json

import pytest

from acal import agreement
from acal.formats.export import export
from acal.formats.reader import read
from tests.formats.test_spans_and_regions import (
    ALPHA,
    JUDGED,
    KINDS,
    LONG,
    check_regions,
    config,
    exported,
    span,
    tasks,
)


@pytest.mark.parametrize("kind", KINDS)
def test_a_question_on_regions_is_picked_by_name(acal, save, kind):
    path = save(exported(JUDGED, kind))
    found = json.loads(acal("agreement", path, "--question", "tone", "--json").out)
    assert (found["items"], found["annotations"], found["other_questions"]) == (4, 7, [])
    assert found["krippendorff_alpha"]["value"] == pytest.approx(ALPHA, abs=1e-4)
    assert agreement(read(path), question="tone").alpha.value == pytest.approx(ALPHA)
    assert read(path, question="mood").region_controls == ()


@pytest.mark.parametrize("name", LONG)
def test_answers_on_regions_read_back(save, tmp_path, name):
    export(read(save(JUDGED)), out := tmp_path / "out", name, identify=True)
    check_regions(read(out))
    export(read(out, question="tone"), rows := tmp_path / "rows", name)
    assert agreement(rows).alpha.value == pytest.approx(ALPHA)


@pytest.mark.parametrize("name", ["parquet", "huggingface"])
def test_the_order_of_span_labels_reads_back(save, tmp_path, name):
    labels = "".join(f'<Label value="{label}"/>' for label in "CBA")
    declared = config(save, f'<Labels name="ent" toName="text">{labels}</Labels>')
    content = tasks(("The bus", [span(0, 3, "A"), span(4, 7, "B")]))
    export(read(save(content), label_config=declared), out := tmp_path / "out", name)
    assert read(out).span_questions[0].labels == ("C", "B", "A")
