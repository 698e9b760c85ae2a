import pytest

from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.export import export
from acal.formats.reader import read, refine
from tests.formats.samples import STUDIO_JSON, annotation, choice, labels_table, noted, task


@pytest.mark.parametrize(
    ("given", "options", "labels", "scale"),
    [
        (["4.0", "4", '"4,0"', "4.000e+00", "3", "10"], {"scale": "nominal"}, "3 4 10", "nominal"),
        (["-3", "\u22122", "1"], {}, "-3 -2 -1 0 1", "ordinal"),
        (["0", "25", "100"], {}, "0 25 50 75 100", "ordinal"),
        (["0.5", "1", "2"], {"scale": "interval"}, "0.5 1 2", "interval"),
        (["0", "1"], {}, "0 1", "nominal"),
        (["yes", "YES", "yes", "No"], {}, "No yes", "nominal"),
        (["1", "2", "3", "unsure"], {"scale": "nominal"}, "1 2 3 unsure", "nominal"),
        (["0", "1", "unsure", "unsure"], {}, "0 1 unsure", "nominal"),
        (["1", "NA", "2", "NA", "3"], {}, "1 2 3", "ordinal"),
        (
            ["High", "low"],
            {"labels": ["low", "mid", "high"], "scale": "ordinal"},
            "low mid high",
            "ordinal",
        ),
        (["2.0", "NA", "3"], {"labels": [1, 2, 3]}, "1 2 3", "ordinal"),
        (["a", "A", "skip"], {"labels": ["a", "A", "skip"]}, "a A skip", "nominal"),
    ],
)
def test_the_scale(save, given, options, labels, scale):
    annotations = read(save(labels_table(*given)), **options)
    assert annotations.question() == Question("label", tuple(labels.split()), scale)
    assert len(annotations.votes()) == len(given) - given.count("NA")


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (["1", "2", "3", "odd", "odd"], {}, r"row 5: 'odd' could be.*labels=\['1', '2', '3'\]"),
        (["1", "2", "3", "-99"], {}, "row 5: '-99' could be a label"),
        (["1", "2", "33", "3"], {}, "row 4: '33' could be a label"),
        (["x", "#REF!"], {}, "row 3: '#REF!' could be"),
        (["x", "z"], {"labels": ["x", "y"]}, "row 3: the label 'z' is not on the scale.*labels="),
        (["low", "mid", "high"], {"scale": "ordinal"}, "order of the labels.*labels="),
        (["x"], {"labels": ["x", "x"]}, "two or more different labels"),
        (["x"], {"labels": "xy"}, "two or more different labels"),
        (["x"], {"scale": "ratio"}, "no scale 'ratio'"),
    ],
)
def test_doubtful_labels_are_refused(save, given, options, message):
    with pytest.raises(AcalError, match=message):
        read(save(labels_table(*given)), **options)


def test_one_odd_cell_is_named_and_leaves_the_scale_a_scale(save):
    path = save(labels_table(1, "about 2", 3, 4, 2))
    for annotations in (read(path), read(path, labels=[1, 2, 3, 4])):
        assert annotations.question() == Question("label", tuple("1234"), "ordinal")
        assert noted(annotations, "'about 2' counts as no answer (1 in all; the first is in ")
        assert noted(annotations, "data.csv, row 3)")
    assert "about 2" in read(path, labels=[1, 2, "about 2", 3, 4]).question().labels


def test_a_word_that_a_form_offered_among_numbers_is_a_label(save, tmp_path):
    given = [
        annotation(n, n, choice(label)) for n, label in enumerate(["1", "2", "3", "N/A", "odd"])
    ]
    annotations = read(save([task(1, "Hi", *given)]))
    export(annotations, out := tmp_path / "out.csv", "csv")
    assert annotations.question() == Question("tone", ("1", "2", "3", "N/A", "odd"))
    assert read(out).question() == Question("label", ("1", "2", "3", "N/A", "odd"))


def test_merged_spellings_are_noted(save):
    assert noted(read(save(labels_table("yes", "Yes", "yes"))), "read 'Yes' as 'yes'")


def test_options_apply_to_annotations_from_elsewhere(save):
    annotations = read(save(STUDIO_JSON))
    refined = refine(annotations, question="stars", labels=range(1, 8), scale="interval")
    assert refined.questions == (Question("stars", tuple("1234567"), "interval"),)
    assert refined.table["label"].tolist() == ["2", "4", "5"]
    with pytest.raises(AcalError, match="Item 11: the label 'rude'"):
        refine(annotations, labels=["polite", "curt"])
