"""Spans in HTML and after emoji, and answers on regions, in each export and read back."""

import json

import krippendorff
import pandas as pd
import pytest

from acal.analysis.project_agreement import measure_project
from acal.data.regions import by_region
from acal.errors import AcalError
from acal.formats.export import export
from acal.formats.reader import read
from tests.formats.samples import annotation, noted, task, votes

LONG = ["csv", "jsonl", "parquet", "lewidi", "huggingface"]
KINDS = ["json", "min", "csv"]


def part(name, kind, **value):
    return {"from_name": name, "to_name": "text", "type": kind, "value": value}


def span(start, end, label="Thing", **value):
    return part("ent", "labels", start=start, end=end, labels=[label], **value)


def in_html(start, end, **value):
    place = {"start": "/p[1]", "end": "/p[1]", "globalOffsets": {"start": start, "end": end}}
    return part("ent", "hypertextlabels", **place, hypertextlabels=["Thing"], **value)


def tasks(*given):
    """Each is a text, and then each person's result."""
    return [
        task(n, text, *(annotation(10 * n + who, who, *r) for who, r in enumerate(results, 1)))
        for n, (text, *results) in enumerate(given, 1)
    ]


def exported(content, kind):
    """As Label Studio's converter writes it."""
    if kind == "json":
        return content
    rows = []
    for one in content:
        for given in one["annotations"]:
            row = one["data"] | {"id": one["id"], "annotation_id": given["id"]}
            for name in dict.fromkeys(p["from_name"] for p in given["result"]):
                values = [p["value"] for p in given["result"] if p["from_name"] == name]
                bare = [v["choices"][0] if len(v.get("choices", ())) == 1 else v for v in values]
                row[name] = bare[0] if len(bare) == 1 and "choices" in values[0] else bare
            rows.append(row | {"annotator": given["completed_by"]})
    if kind == "min":
        return rows
    cells = [{n: v if isinstance(v, str) else json.dumps(v) for n, v in r.items()} for r in rows]
    return pd.DataFrame(cells).to_csv(index=False)


def extents(annotations):
    texts = annotations.items[annotations.span_questions[0].text_column]
    rows = annotations.spans[["item_id", "start", "end", "span_text"]].to_numpy().tolist()
    assert all(texts[item][start:end] == words for item, start, end, words in rows)
    return [tuple(row[1:]) for row in rows]


def config(save, controls, shown='<Text name="text" value="$text"/>'):
    return save(f"<View>{shown}{controls}</View>", "config.xml")


@pytest.mark.parametrize("kind", KINDS)
def test_offsets_after_emoji_count_either_way(save, kind):
    content = tasks(("😀😀 The bus", [span(9, 12, text="bus")], [span(7, 10, text="bus")]))
    annotations = read(save(exported(content, kind)))
    assert extents(annotations) == [(7, 10, "bus")] * 2
    (found,) = measure_project(annotations).spans
    assert (found.overall.span_f1.value, found.alpha.value) == (1, 1)


@pytest.mark.parametrize(
    ("telling", "start"),
    [(span(3, 6, text="bus"), 1), (span(2, 5, text="bus"), 4), (span(3, 6), 1)],
)
def test_a_span_that_fits_both_ways_goes_with_the_others(save, telling, start):
    content = tasks(("😀 bus", [telling]), ("😀😀😀a..a", [span(6, 7, text="a")]))
    assert extents(read(save(content))) == [(2, 5, "bus"), (start + 2, start + 3, "a")]


def test_a_line_break_in_a_spans_words(save):
    content = tasks(("😀 a\nb", [span(3, 6, text="a\\nb")]))
    assert extents(read(save(content))) == [(2, 5, "a\nb")]


STYLED = (
    "\n <style>p{color:red}</style>\n<div>\r\n 😀 a<script>var x=1</script><!-- c --> bus</div>"
)
PAGE = (
    "<!DOCTYPE html>\n<html>\n<head>\n<title>Tt</title>\n</head>\n<body>\n<style>b{}</style>"
    "<pre>\nab</pre><table>\n<tr><td>😀</td><td>bus</td></tr></table><iframe>zz</iframe> bus"
)


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize(
    ("html", "offsets", "start"),
    [
        ("<p>😀😀 one &amp; two</p><p>The <b>big</b>   bus<br>late</p>", (22, 22), 21),
        (STYLED, (6, 21), 4),
        (PAGE, (12, 19), 15),
    ],
)
def test_offsets_in_html_as_the_browser_gave_them(save, html, offsets, start, inline):
    first = offsets[inline]
    shown = f'<HyperText name="text" value="$text" inline="{str(inline).lower()}"/>'
    declared = config(save, '<HyperTextLabels name="ent" toName="text"/>', shown)
    wordless = read(save(tasks((html, [in_html(first, first + 3)]))), label_config=declared)
    assert extents(wordless) == [(start, start + 3, "bus")]
    for kind in KINDS:
        content = exported(tasks((html, [in_html(first, first + 3, text="bus")])), kind)
        assert extents(read(save(content))) == extents(wordless)


def test_a_span_in_html_that_is_a_little_off_goes_to_its_nearest_words(save):
    results = [in_html(0, 3, text="bus")], [in_html(10, 13, text="bus")]
    content = tasks(("<p>bus and bus, or</p>", *results))
    assert extents(read(save(content))) == [(0, 3, "bus"), (8, 11, "bus")]


def test_a_span_in_html_with_no_offsets_is_told_of(save):
    old = part("ent", "hypertextlabels", start="/p[1]", startOffset=0, hypertextlabels=["Thing"])
    annotations = read(save(tasks(("<p>bus</p>", [in_html(0, 3)], [old]))))
    assert noted(annotations, "no globalOffsets: 1")


@pytest.mark.parametrize("name", LONG)
@pytest.mark.parametrize(
    "given",
    [
        ("<p>😀</p><p>The&nbsp;bus</p>", [in_html(5, 8, text="bus")], [in_html(0, 4)]),
        ("😀 The bus", [span(7, 10, text="bus")], [span(0, 6)]),
    ],
    ids=["html", "utf-16"],
)
def test_exports_index_their_own_text(save, tmp_path, name, given):
    before = read(save(tasks(given)))
    export(before, out := tmp_path / "out", name, identify=True)
    after = read(out)
    assert extents(before) == extents(after) == [(6, 9, "bus"), (0, 5, "😀 The")]
    assert after.texts() == [("😀 The bus",)]
    assert measure_project(after).spans[0].alpha == measure_project(before).spans[0].alpha


PLACES = {
    "bus": {"start": 4, "end": 7, "text": "bus"},
    "car": {"start": 9, "end": 12, "text": "car"},
}
REGIONAL = """<Labels name="ent" toName="text"><Label value="Thing"/></Labels>
<Choices name="tone" toName="text" perRegion="true"><Choice value="fine"/><Choice value="rude"/>
</Choices><Rating name="stars" toName="text" perRegion="true"/>
<Choices name="mood" toName="text"><Choice value="glad"/><Choice value="sad"/></Choices>"""


def judged(mood, **tones):
    result = [part("mood", "choices", choices=[mood])]
    for word, tone in tones.items():
        result.append(span(**PLACES[word]))
        if tone:
            result.append(part("tone", "choices", **PLACES[word], choices=[tone]))
            result.append(part("stars", "rating", **PLACES[word], rating=1 + (tone == "fine")))
    return result


JUDGED = tasks(
    ("The bus, car", judged("sad", bus="rude", car="fine"), judged("sad", car="fine", bus="rude")),
    ("One bus, car", judged("glad", bus="fine", car="rude"), judged("sad", car="fine")),
)
ALPHA = krippendorff.alpha([[1, 0, 1], [1, 0, 0]], level_of_measurement="nominal")


def check_regions(annotations):
    assert len(annotations.questions) == 1
    assert [label for *_, label in votes(annotations)] == ["sad", "sad", "glad", "sad"]
    found = {one.question.name: one for one in measure_project(annotations).region_questions}
    assert sorted(found) == ["stars", "tone"]
    for one in found.values():
        assert (one.items, one.annotations, one.alpha.value) == (4, 7, pytest.approx(ALPHA))


@pytest.mark.parametrize("has_config", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_region_is_measured_against_the_same_region(save, kind, has_config):
    declared = config(save, REGIONAL) if has_config else None
    annotations = read(save(exported(JUDGED, kind)), label_config=declared)
    check_regions(annotations)
    regions = by_region(annotations)
    assert regions.texts()[1] == ("car", "The bus, car")
    assert ("2: 9-12", "2", "fine") in votes(regions, "tone")
    assert len(regions.question("stars").labels) == (5 if has_config else 2)


def test_regions_are_in_the_report_and_the_card(acal, save, tmp_path):
    assert acal("report", save(JUDGED), "-o", tmp_path / "r.html").status == 0
    assert "tone, by region" in (tmp_path / "r.html").read_text()
    export(read(save(JUDGED)), tmp_path / "set", "huggingface")
    assert f"| tone | all | 4 | {ALPHA:.3f}" in (tmp_path / "set" / "README.md").read_text()


def test_a_flat_choice_whose_region_is_lost_is_not_measured(save):
    partly = tasks(("The bus, car", judged("sad", bus="", car="rude"), judged("sad", car="rude")))
    annotations = read(save(exported([*partly, JUDGED[1]], "csv")))
    assert noted(annotations, "which region 1 of the answers in 'tone'")
    assert [v for v in votes(by_region(annotations), "tone") if v[0][0] == "1"] == [
        ("1: 9-12", "2", "rude")
    ]
    assert '"choices": ["rude"]' in annotations.table["other"][0]


def test_a_flat_choice_beside_one_region_each_is_asked_about(save):
    results = judged("sad", bus=""), judged("glad", car="")
    path = save(exported(tasks(("The bus, car", *results)), "csv"))
    with pytest.raises(AcalError, match="whether 'mood' is about the whole task") as refusal:
        read(path)
    for options in (refusal.value.note.fixes[0].options, {"label_config": config(save, REGIONAL)}):
        assert votes(read(path, **options)) == [("1", "1", "sad"), ("1", "2", "glad")]


def test_boxes_pages_and_parts_that_give_only_their_regions_id(save):
    def result(x, label):
        box = part("box", "rectanglelabels", x=x, y=2, rectanglelabels=["Bus"]) | {"id": "a"}
        chosen = part("kind", "choices", choices=[label, "big"]) | {"id": "a"}
        return [box, chosen, part("blur", "rating", rating=2) | {"item_index": 0}]

    annotations = read(save(tasks(("", result(10, "red"), result(10.00000000001, "blue")))))
    regions = by_region(annotations)
    assert annotations.questions == ()
    assert votes(regions, "kind.red") == [("1: x=10 y=2", "1", "yes"), ("1: x=10 y=2", "2", "no")]
    assert votes(regions, "blur") == [("1: page=0", "1", "2"), ("1: page=0", "2", "2")]


def test_a_flat_nested_choice_is_one_answer(save):
    results = ([part("kind", "choices", choices=[["Animal", leaf]])] for leaf in ("Cat", "Dog"))
    annotations = read(save(exported(tasks(("A pet", *results)), "csv")))
    assert votes(annotations) == [("1", "1", "Cat"), ("1", "2", "Dog")]


def test_flat_choices_that_could_be_nested_or_on_regions_are_asked_about(save):
    results = (judged("sad", bus="rude", car=tone) for tone in ("fine", "odd"))
    with pytest.raises(AcalError, match=r"'tone' holds a nested choice, or.*label_config="):
        read(save(exported(tasks(("The bus, car", *results)), "csv")))
