"""Exports of numbers, spans, boxes and rationales read back."""

import pytest

from acal.errors import AcalError
from acal.formats.export import export
from acal.formats.reader import read
from tests.formats.samples import answers
from tests.formats.test_label_studio import BOX, EVERY_KIND, annotation, part, task

FORMATS = ["csv", "jsonl", "parquet", "lewidi", "huggingface"]
NOTHING_MARKED = task(6, "Oh", annotation(3, 1), annotation(4, 2, part("b", "rectangle", **BOX)))


def back(save, tmp_path, content, name, **options):
    annotations = read(save(content), **options)
    export(annotations, out := tmp_path / "out", name, identify=True)
    return annotations, read(out)


def said(annotations):
    rows = annotations.answers().sort_values(["item_id", "annotator_id"])
    return rows[["item_id", "annotator_id", "rationale", "other"]].fillna("").to_numpy().tolist()


@pytest.mark.parametrize("name", FORMATS)
def test_every_kind_of_answer(save, tmp_path, name):
    before, after = back(save, tmp_path, [*EVERY_KIND, NOTHING_MARKED], name)
    assert answers(after) == answers(before)
    assert after.spans.iloc[:, :6].equals(before.spans.iloc[:, :6])
    assert said(after) == said(before)
    assert after.items.loc["5", "shop"] == '{"town": "Ely"}'
    assert after.text_columns == ("text",)


@pytest.mark.parametrize("name", FORMATS)
def test_spans_alone(save, tmp_path, name):
    before, after = back(save, tmp_path, EVERY_KIND, name, question="words")
    assert (after.questions, after.span_questions) == ((), before.span_questions)


def test_parquet_keeps_a_numbers_bins(save, tmp_path):
    before, after = back(save, tmp_path, EVERY_KIND, "parquet")
    assert after.question("score").bins == before.question("score").bins


def test_a_wide_tables_spans_are_never_votes(save, tmp_path):
    before, after = back(save, tmp_path, EVERY_KIND, "wide")
    assert answers(after) == answers(before)
    assert "1 span row" in after.read_as
    with pytest.raises(AcalError, match="holds spans"):
        back(save, tmp_path, EVERY_KIND, "wide", question="words")
