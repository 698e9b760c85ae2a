"""Exports of projects that ask more than one choice, and who can be told from them."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from acal.data.annotations import LeftOutNote, Study
from acal.errors import AcalError, Note
from acal.formats.export import FORMATS, export
from acal.formats.reader import read
from acal.formats.redaction import Masker
from tests.analysis.examples import from_raters
from tests.data.results import Submission, config, options, part, span, tabulated

CAROL, DAN = "carol.smith@example.com", "dan@example.com"
TYPED = "Ask Carol Smith:\nstranger@example.org, +44 20 7946 0958"
DATA = {
    "1": {"text": "Ada met Bo", "id": 7, "label": "gold", "meta": {"by": DAN}, "rater_name": "Zed"},
    "2": {"text": "Nobody", "id": 8, "lang": "de"},
}
BOX = part("box", x=1.5, y=2, rectanglelabels=["Cat"]) | {"meta": {"text": [TYPED]}}
SLIDER = '<Number name="n" slider="true"/>'
SPANS = '<Labels name="ner" toName="t"><Label value="PER"/></Labels>'
INDIVIDUAL = [name for name in FORMATS if name != "soft-labels"]


def project(controls, first, second=(), third=()):
    people = [("1", CAROL), ("1", DAN), ("2", DAN)]
    results = map(list, (first, second, third))
    return tabulated(
        config(controls), list(map(Submission, *zip(*people, strict=True), results)), DATA
    )


def rated():
    why = part("why", text=[TYPED])
    numbers = ([part("n", number=number)] for number in (73.5, 78, 0))
    return project(SLIDER, [*next(numbers), why, BOX], *numbers)


def marked():
    return project(SPANS, [span(0, 3, "PER"), span(8, 10, "PER")], [span(0, 3, "PER")])


def written(annotations, folder, name, **options):
    """Everything that an export holds, as text."""
    export(annotations, folder / name / "out", name, **options)
    files = [path for path in (folder / name).rglob("*") if path.is_file()]
    return "\n".join(
        pd.read_parquet(path).to_csv() if path.read_bytes()[:4] == b"PAR1" else path.read_text()
        for path in files
    )


def table(annotations, folder, name="csv", **options):
    export(annotations, out := folder / "out.csv", name, **options)
    return pd.read_csv(out)


@pytest.mark.parametrize("name", FORMATS)
def test_free_text_and_data_name_nobody(tmp_path, name):
    study = Study(consent=f"Write to {DAN}.")
    annotations = replace(rated(), left_out=("eve@example.com",), study=study)
    content = written(annotations, tmp_path, name, free_text=True)
    for secret in ("example", "Carol", "7946", "Zed"):
        assert secret not in content
    assert ("Ask [removed]" in content) == (name != "soft-labels")


def test_what_was_masked_or_held_back_is_said(tmp_path):
    typed, lost, masked = export(rated(), tmp_path / "out.csv", free_text=True)
    assert "free_text=False" in typed
    assert ("'rater_name'" in lost, "'meta'" in masked) == (True, True)
    assert export(rated(), tmp_path / "out.csv", identify=True) == []
    without = table(rated(), tmp_path, identify=True, free_text=False)
    assert "Carol" not in without.to_csv()
    assert json.loads(without["other"][0])[0]["value"] == BOX["value"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("'Dan@Example.com'.", "'[email removed]'."),
        ("dan thinks so, but not Danny or A1B2C3", "dan thinks so, but not Danny or [removed]"),
        ("Carol Smith, or carol_smith", "[removed], or [removed]"),
        ("请联系dan@example.com谢谢", "请联系[email removed]谢谢"),
        ("GB29 NWBK 6016 1331 9268 19 I SAID THAT", "[removed] I SAID THAT"),
        ("Call (415) 555-0134 or 020 7946 0958", "Call [phone removed] or [phone removed]"),
        ("I am @dan_99 at 10.1.2.3", "I am [removed] at [removed]"),
        ("1 2 3 4 5 6 7 8 9 10, 2025-03-01 10:00, 0.123456789012, 7, logo@2x.png", None),
    ],
)
def test_masking(text, masked):
    assert Masker([CAROL, DAN, "A1B2C3", "7"]).typed(text) == (masked or text)


@pytest.mark.parametrize("name", INDIVIDUAL)
def test_exact_numbers_rationales_and_own_columns_are_in_every_format(tmp_path, name):
    content = written(rated(), tmp_path, name, identify=True)
    for kept in ("73.5", "Ask Carol Smith", "gold", "Zed"):
        assert kept in content


@pytest.mark.parametrize("name", INDIVIDUAL)
def test_a_project_with_no_question_exports_whole(tmp_path, name):
    boxes = project('<RectangleLabels name="box" toName="t"/>', [BOX])
    content = written(boxes, tmp_path, name, identify=True)
    assert all(kept in content for kept in ("rectanglelabels", "1.5", CAROL))
    with pytest.raises(AcalError, match="no question, so they have no soft labels"):
        export(boxes, tmp_path / "soft.csv", "soft-labels")


def test_an_export_joins_to_the_imported_file(tmp_path):
    export(rated(), out := tmp_path / "out.parquet")
    joined = pd.read_parquet(out).merge(pd.DataFrame({"id": [7, 8], "mine": ["a", "b"]}))
    assert joined[["label", "mine"]].to_numpy().tolist() == [["73.5", "a"], ["78", "a"], ["0", "b"]]
    assert joined["data.label"][0] == "gold"


def test_spans_are_rows_and_marking_nothing_is_an_answer(tmp_path):
    rows = table(marked(), tmp_path, identify=True).astype(object).fillna("")
    assert rows[["annotator_id", "question", "label", "span_text"]].to_numpy().tolist() == [
        [CAROL, "ner", "PER", "Ada"],
        [CAROL, "ner", "PER", "Bo"],
        [DAN, "ner", "PER", "Ada"],
        [DAN, "", "", ""],
    ]
    wide = table(marked(), tmp_path, "wide", identify=True).astype(object).fillna("")
    assert wide.filter(like=DAN).iloc[:2, 0].tolist() == ["PER", ""]
    soft = table(marked(), tmp_path, "soft-labels")
    assert soft[["start", "end", "share"]].to_numpy().tolist() == [[0, 3, 1], [8, 10, 0.5]]
    export(marked(), out := tmp_path / "out.json", identify=True)
    spans = [e["other_info"]["acal"]["spans"][DAN] for e in json.loads(out.read_text()).values()]
    assert [[span["span_text"] for span in own] for own in spans] == [["Ada"], []]
    assert "| ner | all | PER | 3 | 0.667" in written(marked(), tmp_path, "huggingface")


def test_soft_labels_of_numbers_have_bins_and_the_exact_mean(tmp_path):
    first = table(rated(), tmp_path, "soft-labels").iloc[0]
    assert (first["share_70 to 79"], first["mean"]) == (1, 75.75)


def test_lewidi_has_a_language_and_a_split(tmp_path):
    export(rated(), out := tmp_path / "out.json", language="en")
    entries = json.loads(out.read_text()).values()
    assert [entry["lang"] for entry in entries] == ["en", "de"]
    assert all(entry["split"] in ("train", "dev", "test") for entry in entries)


def test_pandas_reads_every_label_of_a_crowd_kit_export(tmp_path):
    labels = "None", "=1+1", "-3 (worst)"
    choices = f'<Choices name="c">{options(*labels)}</Choices>'
    annotations = project(choices, *([part("c", choices=[label])] for label in labels))
    notes = export(annotations, out := tmp_path / "out.csv", "crowd-kit", identify=True)
    assert pd.read_csv(out)["label"].tolist() == ["None ", "=1+1", "-3 (worst)"]
    assert ("a space follows" in notes[0], "Load this file with pandas" in notes[1]) == (True, True)


def team():
    sites = {"site": ["north"] * 5 + ["south"] * 3 + ["lighthouse"]}
    return from_raters(
        ["1112" * 10] * 5 + ["2212" * 9 + "221."] * 3 + ["1" * 40], "12", attributes=sites
    )


def test_soft_labels_by_group_withhold_small_groups(tmp_path):
    notes = export(team(), out := tmp_path / "out.csv", "soft-labels", by="Site")
    rows = pd.read_csv(out).set_index(["item_id", "group"])
    assert rows.loc["item-0", "share_1"].to_dict() == {"north": 1, "south": 0}
    unseen = rows.loc["item-39", "south"]
    assert (unseen["annotations"], pd.isna(unseen["share_2"])) == (0, True)
    assert unseen["estimate_2"] > 0.7
    assert rows.loc["item-0", "annotators"].to_dict() == {"north": 3, "south": 3}
    assert "fewer than 3 annotators, 3 of 9 are in no group" in notes[0]
    assert "lighthouse" in set(
        table(team(), tmp_path, "soft-labels", by="site", identify=True).group
    )
    assert set(table(team(), tmp_path, "soft-labels", by="camp")["group"]) >= {"Camp A"}


@pytest.mark.parametrize(
    ("name", "by", "message"),
    [("csv", "site", "format='soft-labels'"), ("soft-labels", "age", "'camp', 'site'")],
)
def test_a_grouping_that_cannot_be_made_is_refused(tmp_path, name, by, message):
    with pytest.raises(AcalError, match=message):
        export(team(), tmp_path / "out.csv", name, by=by)


def test_only_the_note_on_who_was_left_out_is_repeated():
    notes = (
        Note("eve@example.com is read as one label."),
        LeftOutNote("3 answers are not included."),
    )
    annotations = replace(team(), left_out=("eve@example.com",), notes=notes)
    assert annotations.left_out_notes() == notes[1:]
    assert replace(annotations, left_out=()).left_out_notes() == ()


def test_the_card_tells_of_recruitment_consent_pay_and_the_team(tmp_path):
    study = Study("Through a mailing list.", "I agree.", 9, 1, 14.5, "EUR", ("site",))
    note = LeftOutNote("3 answers by eve@example.com, who was left out, are not included.")
    annotations = replace(team(), study=study, left_out=("eve@example.com",), notes=(note,))
    card = written(annotations, tmp_path, "huggingface")
    for told in (
        "Through a mailing list.",
        "Annotators agreed to a consent text",
        "> I agree.",
        "1 annotator who withdrew is not included.",
        "14.50 EUR an hour",
        "| site | north: 5; south: 3; withheld or not given: 1 |",
        "3 answers by annotator-",
    ):
        assert told in card
    assert "lighthouse" not in card


def test_judges_inform_estimates_and_are_never_votes(acal, tmp_path):
    sparse = from_raters(["12" * 20, "12" * 15 + "." * 10, "12" * 15 + "." * 10], "12")
    sparse.table.to_csv(answers := tmp_path / "answers.csv", index=False)
    judged = sparse.table.head(40).assign(annotator_id="some-model")
    judged.to_csv(judges := tmp_path / "judges.csv", index=False)
    for name, out in (("soft-labels", "soft.csv"), ("huggingface", "set")):
        command = "export", answers, "-o", tmp_path / out, "--format", name, "--judges", judges
        assert acal(*command).status == 0
    last = pd.read_csv(tmp_path / "soft.csv").set_index("item_id").loc["item-39"]
    assert (last["annotations"], last["estimate_2"] > 0.8) == (1, True)
    card = (tmp_path / "set" / "README.md").read_text()
    assert "used as a prior: some-model" in card
    assert "100 annotations of 40 items by 3 annotators" in card
    assert acal("export", answers, "-o", judges, "--judges", judges).status == 2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:::crowdkit")
def test_crowd_kit_aggregates_the_export(tmp_path):
    from crowdkit.aggregation import DawidSkene, MajorityVote

    rows = table(team(), tmp_path, "crowd-kit")
    assert MajorityVote().fit_predict(rows)[["item-0", "item-3"]].tolist() == [1, 2]
    assert len(DawidSkene(n_iter=3).fit_predict(rows)) == 40


@pytest.mark.slow
@pytest.mark.parametrize("made", [rated, marked])
def test_datasets_loads_the_exports(tmp_path, monkeypatch, made):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    rows, cache = len(table(made(), tmp_path)), str(tmp_path / "cache")
    export(made(), folder := tmp_path / "set", "huggingface")
    assert sum(datasets.load_dataset(str(folder), cache_dir=cache).num_rows.values()) == rows
    loaders = datasets.Dataset.from_csv, datasets.Dataset.from_json, datasets.Dataset.from_parquet
    for suffix, load in zip(("csv", "jsonl", "parquet"), loaders, strict=True):
        export(made(), out := tmp_path / f"out.{suffix}")
        assert load(str(out), cache_dir=cache).num_rows == rows


def both():
    """A choice and spans, on tasks whose own columns are named like those of an export."""
    choices = f'<Choices name="c">{options("a", "b")}</Choices>'
    answer = [part("c", choices=["a"]), part("why", text=["As I read it"]), span(0, 3, "PER")]
    annotations = project(choices + SPANS, answer, [part("c", choices=["b"])], answer[:1])
    names = "user_id category comment score date skipped question age annotator email start tags"
    own = {name: ["a", "b"] for name in names.split()} | {"tags": [["a"], ["a", "b"]]}
    return replace(annotations, items=annotations.items.assign(**own))


@pytest.mark.parametrize("made", [rated, marked, both])
@pytest.mark.parametrize("name", ["csv", "jsonl", "parquet", "huggingface", "lewidi"])
def test_an_export_of_any_kind_reads_back(tmp_path, name, made):
    given = made()
    export(given, out := tmp_path / "out", name, identify=True)
    back = read(out)
    columns = ["item_id", "annotator_id", "label"]
    assert sorted(back.table[columns].to_numpy().tolist()) == sorted(
        given.table[columns].to_numpy().tolist()
    )
    assert back.texts()[0] == ("Ada met Bo",)
    assert set(back.items.columns) >= set(given.items.columns)
    if given.spans is not None:
        assert back.spans.to_numpy().tolist() == given.spans.to_numpy().tolist()
        assert len(back.answers()) == 3
    if name in ("parquet", "huggingface", "lewidi"):
        assert back.questions == given.questions


def test_the_span_rows_of_a_wide_export_are_never_read_as_votes(tmp_path):
    export(both(), out := tmp_path / "out.csv", "wide", identify=True)
    assert sorted(read(out).table["label"]) == ["a", "a", "b"]
