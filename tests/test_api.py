import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

import acal
from tests.analysis.examples import even_predictions, from_raters, simulated_raters, write_table

ANNOTATIONS = from_raters(simulated_raters(0, 3, 30, "abc"), "abc")


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, acal; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_public_names_are_there_and_documented():
    functions = {
        "read",
        "agreement",
        "evaluate",
        "camps",
        "judge",
        "plan",
        "prevalence",
        "load_model",
    }
    assert set(dir(acal)) == {*functions, "AcalError", "__version__"}
    assert all("Example:" in getattr(acal, name).__doc__ for name in functions)
    assert acal.__version__[0].isdigit()
    assert not hasattr(acal, "nothing")


def test_a_path_a_frame_and_read_annotations_give_the_same(tmp_path):
    path = write_table(ANNOTATIONS, tmp_path / "annotations.csv")
    sources = (path, str(path), pd.read_csv(path), acal.read(path))
    predictions = even_predictions(ANNOTATIONS)
    agreements = [acal.agreement(source, scale="ordinal", labels=list("cab")) for source in sources]
    evaluations = [acal.evaluate(source, predictions).to_dict() for source in sources]
    assert all(other.to_dict() == agreements[0].to_dict() for other in agreements)
    assert all(other == evaluations[0] for other in evaluations)
    assert agreements[0].question.labels == ("c", "a", "b")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: acal.agreement(ANNOTATIONS, label_column="x"), "Give label_column to acal.read"),
        (lambda: acal.agreement(ANNOTATIONS, sample="some"), "'random' or 'all'"),
        (lambda: acal.evaluate(ANNOTATIONS, soft_labels="hard"), "'shares' or 'softmax'"),
        (lambda: acal.evaluate(ANNOTATIONS.table), "no texts"),
        (lambda: acal.evaluate(from_raters(["123"])), "at least 10 different"),
    ],
)
def test_a_mistake_names_its_fix(call, message):
    with pytest.raises(acal.AcalError, match=message):
        call()


@pytest.mark.slow
def test_without_predictions_a_model_is_trained_and_scored_on_unseen_texts():
    things = ["soup", "film", "hotel", "book", "train", "song", "shop", "game", "park", "class"]
    words = {
        "good": ["wonderful", "excellent", "lovely", "superb", "delightful"],
        "bad": ["awful", "terrible", "dreadful", "horrible", "disgusting"],
    }
    rows = [
        (f"{thing}-{word}-{copy}", person, label, f"The {thing} was {word}.")
        for label, choices in words.items()
        for word in choices
        for thing in things
        for copy in range(3)
        for person in ("annotator-1", "annotator-2")
    ]
    frame = pd.DataFrame(rows, columns=["item_id", "annotator_id", "label", "text"])
    result = acal.evaluate(frame, model="embeddings")
    assert "trained on 240 items and scored on 60 others" in result.method
    assert result.scores.js < result.prior.js / 2
    assert result.rival.js < result.prior.js / 2
    assert result.prior_from == "training"
    assert result.scores.personalised.f1_worst > 0.9


def test_hard_labels_are_scored_as_certainty():
    annotations = from_raters(["aab" * 10, "abb" * 10, "abb" * 10], "ab")
    labels = pd.DataFrame({"item_id": annotations.items.index, "label": list("aab" * 10)})
    result = acal.evaluate(annotations, labels, judges=labels.assign(label="b")[:15])
    assert result.scores.accuracy == pytest.approx(2 / 3)
    assert any("hard labels" in note for note in result.notes)
    (judge,) = result.to_dict()["judges"]
    assert (judge["name"], judge["items"], judge["accuracy"]) == ("model", 15, pytest.approx(2 / 3))


def test_outside_models_are_weighed_without_texts():
    *raters, good = simulated_raters(0, 5, 300, "abc", skill=0.8)
    annotations = replace(from_raters(raters, "abc"), text_columns=())
    labels = {"good": good, "random": simulated_raters(1, 1, 300, "abc")[0]}
    judges = pd.concat(
        pd.DataFrame({"item_id": annotations.items.index, "annotator_id": name, "label": list(own)})
        for name, own in labels.items()
    )
    result = acal.evaluate(annotations, judges=judges)
    assert "trained on 240 items and scored on 60 others" in result.method
    assert result.scores.js < 0.6 * result.prior.js
    assert result.judges["good"].js < result.prior.js < result.judges["random"].js
    assert result.scores.cross_entropy < result.judges["good"].cross_entropy
