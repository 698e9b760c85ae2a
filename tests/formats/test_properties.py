"""Whatever is exported reads back, and no damaged file ends in a traceback."""

import json
import random
import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from acal.data.annotations import Annotations
from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.export import export
from acal.formats.layout import Layout
from acal.formats.people import read_annotator_info
from acal.formats.predictions import read_predictions
from acal.formats.reader import read
from acal.formats.spreadsheet import protect, unprotect
from acal.formats.tasks import open_texts, task_file
from tests.formats import samples
from tests.formats.test_tools import FILES

TEXTS = st.text("'\"=+-@#,;|\t\r\n 1.aé[{\u2028\\😀", max_size=8)
IDS = ["007", "7", "-1", "=a", "NA", "a,b", "text", "label", "id", "#1", "'x", "Total", "名"]
LABELS = ["None", "NA", "No", "-3", "+", "-", "=x", "a;b", '"q"', "text", "0.5", "comment"]
VOTES = st.dictionaries(
    st.tuples(st.sampled_from(IDS), st.sampled_from(IDS)), st.sampled_from(LABELS), min_size=1
)
FORMATS = st.sampled_from(["csv", "jsonl", "parquet", "wide", "lewidi"])

SEEDS = [
    samples.LONG,
    samples.STUDIO_CSV,
    "id,text,rater1,rater2,final_label\n1,Hi,1,2,1\n2,Bye,3,,\n",
    "item_id,annotator_id,label,question,created_at,round,random\n1,a,2,q,2025-01-31,1,true\n",
    "item_id,1,2\nx,0.5,0.5\n",
    *(samples.STUDIO_JSON, samples.STUDIO_MIN, samples.MFTC),
    *(samples.LEWIDI_2023, samples.LEWIDI_2025),
    *(content for content in FILES.values() if not isinstance(content, bytes)),
]
ODD_VALUES = [None, "", 0, -1.5, 10**30, True, [], {}, [[]], [None], {"a": []}, "a,b", "\x00"]
ODD_PIECES = ['"', ",", "\n", "", "\x00", "\t", ";", "é", "[", "text", "id", "label", "1e999", " "]


@given(TEXTS)
def test_protection_is_reversible_and_leaves_no_formula(text):
    safe = protect(text)
    assert unprotect(safe) == text
    assert not safe.lstrip().startswith(("=", "@"))


@settings(max_examples=20)
@given(VOTES, st.lists(TEXTS, min_size=len(IDS), max_size=len(IDS)), FORMATS)
def test_exports_read_back_unchanged(votes, texts, name):
    made = [(item, person, "label", label) for (item, person), label in votes.items()]
    table = pd.DataFrame(made, columns=["item_id", "annotator_id", "question", "label"])
    items = pd.DataFrame({"text": texts}, index=IDS)
    question = Question("label", tuple(LABELS))
    annotations = Annotations(table, (question,), items, pd.DataFrame(index=IDS), ("text",))
    with tempfile.TemporaryDirectory() as folder:
        export(annotations, out := Path(folder) / "out", name, identify=True)
        back = read(out, labels=LABELS)
    assert samples.answers(back) == sorted(made)
    for item, text in back.items["text"].items():
        assert text == items["text"][item] or not items["text"][item].strip()


def damaged(content, rng):
    if isinstance(content, str):
        at = rng.randrange(len(content) + 1)
        return content[:at] + rng.choice(ODD_PIECES) + content[at + rng.choice([0, 1, 5, 20]) :]
    if not isinstance(content, list | dict) or not content or rng.random() < 0.12:
        return rng.choice(ODD_VALUES)
    copy = content.copy()
    at = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.1:
        del copy[at]
    else:
        copy[at] = damaged(copy[at], rng)
    return copy


def read_damaged(seed, path):
    """The number of readers that took the file. Anything but an AcalError escapes."""
    rng = random.Random(seed)
    content = SEEDS[seed % len(SEEDS)]
    for _ in range(rng.randint(1, 3)):
        content = damaged(content, rng)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    taken = 0
    with suppress(AcalError):
        annotations = read(path)
        taken += 1
        assert not annotations.table.duplicated(["item_id", "annotator_id", "question"]).any()
        for question in annotations.questions:
            found = annotations.votes(question.name)
            assert (found.item >= 0).all()
            assert (found.annotator >= 0).all()
    others = (
        lambda p: task_file(open_texts(p, ()), Layout()).items([]),
        read_annotator_info,
        lambda p: read_predictions(p, Question("q", ("1", "2"))),
    )
    with suppress(AcalError):
        rng.choice(others)(path)
        taken += 1
    return taken


def test_damaged_files_are_read_or_refused(tmp_path):
    outcomes = {read_damaged(seed, tmp_path / "data") for seed in range(90)}
    assert outcomes == {0, 1, 2}
