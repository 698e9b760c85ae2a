"""One set of answers in every shape is read to the same table, or refused with a way forward."""

import random

import pytest

from acal.formats.reader import read
from acal.formats.readings import UnclearLayoutError
from tests.formats.shapes import DECOYS, SHAPES, TWO_QUESTIONS, UNUSUAL, Study, write


def is_right(annotations, study, shape):
    for place in range(2 if shape in TWO_QUESTIONS else 1):
        if place >= len(annotations.questions):
            return False
        rows = annotations.rows(annotations.questions[place].name)
        given = sorted(sorted(labels) for _, labels in rows.groupby("item_id")["label"])
        if given != study.votes(place) or rows["annotator_id"].nunique() != len(study.people):
            return False
    return True


def outcome(shape, seed, folder, decoys):
    study = Study(seed, decoys)
    files = write(study, shape, folder)
    try:
        readings, annotations = None, read(files)
    except UnclearLayoutError as error:
        readings = error.readings
    if readings is None:
        assert is_right(annotations, study, shape), annotations.read_as
        return "read"
    offered = [read(files, **reading.options) for reading in readings]
    assert [one.read_as for one in offered] == [one.summary for one in readings]
    assert any(is_right(one, study, shape) for one in offered), f"Cannot choose: {readings}"
    return "asked"


def some_decoys(seed, names):
    rng = random.Random(seed)
    return {kind: rng.choice(DECOYS[kind][names]) for kind in DECOYS if rng.random() < 0.5}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape not in UNUSUAL])
def test_ordinary_shapes_just_work(tmp_path, shape, seed):
    decoys = some_decoys(seed, slice(2))
    decoys.pop("second question", None)
    assert outcome(shape, seed, tmp_path, decoys) == "read"


@pytest.mark.parametrize("seed", range(4, 10))
@pytest.mark.parametrize("shape", SHAPES)
def test_no_decoy_changes_the_answers(tmp_path, shape, seed):
    assert outcome(shape, seed, tmp_path, some_decoys(seed, slice(3))) in ("read", "asked")
