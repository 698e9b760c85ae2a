"""What an export under pseudonyms must not tell, and what masking must leave alone."""

import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acal.data.annotations import Study
from acal.errors import AcalError
from acal.formats.export import FORMATS, export
from acal.formats.predictions import judges_for
from acal.formats.reader import read, refine
from acal.web.report.document import render_report
from tests.analysis.examples import from_raters

seeded = settings(max_examples=40, derandomize=True, deadline=None)
WORDS = [
    "will",
    "mark",
    "may",
    "rose",
    "bill",
    "check",
    "hope",
    "grace",
    "long",
    "koch",
    "i",
    "the",
    "it",
]
word = st.sampled_from(WORDS)


def answered(people, **columns):
    rows = [(item, person, "ab"[item]) for person in people for item in (0, 1)]
    table = pd.DataFrame(rows, columns=["item_id", "annotator_id", "label"])
    return read(table.assign(**columns))


def exported(annotations, **options):
    with tempfile.TemporaryDirectory() as folder:
        export(annotations, out := Path(folder, "out.csv"), **options)
        return pd.read_csv(out, dtype=str, keep_default_na=False)


@seeded
@given(
    names=st.lists(st.lists(word, min_size=1, max_size=2), min_size=1, max_size=4),
    said=st.lists(word, min_size=1, max_size=8),
    case=st.sampled_from([str.lower, str.upper, str.capitalize]),
)
def test_masking_takes_contacts_and_leaves_words_and_gives_no_pseudonym(names, said, case):
    emails = sorted({".".join(name) + "@example.com" for name in names})
    sentence = case(" ".join(said)) + "."
    people = [*emails, WORDS[0]]
    typed = f"{sentence} {emails[0]} +44 20 7946 0958, {sentence}"
    annotations = answered(people, rationale=typed)
    annotations = replace(
        annotations,
        items=annotations.items.assign(note=typed, first=[said[0], "else"]),
        annotators=annotations.annotators.assign(name=[p.split("@")[0].title() for p in people]),
    )
    rows = exported(annotations, free_text=True)
    assert set(rows["rationale"]) == {f"{sentence} [email removed] [phone removed], {sentence}"}
    assert set(rows["note"]) == {typed.replace(emails[0], "[email removed]")}
    assert set(rows["first"]) == {said[0], "else"}


@pytest.mark.parametrize("name", FORMATS)
def test_a_pseudonym_never_stands_where_a_name_did(tmp_path, name):
    ana, told = "ana.diaz@example.com", "Ask Ana Diaz, ana.diaz@example.com"
    annotations = answered([ana, "ben@example.com"], rationale=told)
    annotations = replace(
        annotations,
        items=annotations.items.assign(note=told, owner=ana),
        title=told,
        instructions=told,
        study=Study(told, told),
    )
    export(annotations, tmp_path / "out", name, free_text=True)
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        is_parquet = path.read_bytes()[:4] == b"PAR1"
        content = pd.read_parquet(path).to_csv() if is_parquet else path.read_text()
        assert not re.search(r"Ask (Ana Diaz, )?annotator-|example\.com|owner", content)


def test_the_report_does_not_name_the_file_of_an_annotator(save):
    path = save("item_id,annotator_id,label\n1,ana,x\n1,ben,x\n", "ana-and-ben.csv")
    assert "ana-and" not in render_report(read(path), pseudonym_key="key")


def test_by_default_typed_text_and_the_hour_stay_behind():
    said = "I am the only nurse in our Leeds office"
    annotations = answered(["ana", "ben"], rationale=said, created_at="2025-03-01T03:12:09Z")
    rows = exported(annotations)
    assert "rationale" not in rows
    assert {time[:16] for time in rows["created_at"]} == {"2025-03-01T00:00"}
    named = exported(annotations, identify=True).iloc[0]
    assert (named["rationale"], "03:12:09" in named["created_at"]) == (said, True)
    # Typed text is all that this one asks for.
    rest = annotations.table.drop(columns=["question", "label"])
    bare = replace(annotations, table=annotations.table[:0], questions=(), unlabelled=rest)
    assert set(exported(bare)["rationale"]) == {said}


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from("ffffmmx"), st.sampled_from(["uk", "uk", "de", None])),
        min_size=1,
        max_size=25,
    )
)
def test_every_published_mix_of_attributes_is_true_and_that_of_three_people(mixes):
    annotations = answered(
        [f"p{n}" for n in range(len(mixes))], lead_time=sorted(2 * [*range(len(mixes))])
    )
    people = pd.DataFrame(mixes, annotations.annotators.index, ["gender", "country"])
    rows = exported(replace(annotations, annotators=people), attributes=True)[::2]
    shown = list(zip(rows["annotator.gender"], rows["annotator.country"], strict=True))
    assert min(Counter(shown).values()) >= 3 or set(shown) == {("", "")}
    for at, published in zip(rows["lead_time"].astype(float), shown, strict=True):
        assert all(p in ("", true) for p, true in zip(published, mixes[int(at)], strict=True))
    if min(Counter(mixes).values()) >= 3:
        assert shown == [(gender, country or "") for gender, country in mixes]


@pytest.mark.parametrize("name", [name for name in FORMATS if FORMATS[name].holds_attributes])
def test_one_rare_person_costs_two_others_their_attributes_in_every_format(tmp_path, name):
    annotations = answered([f"p{n}" for n in range(21)])
    jobs = {"job": ["clerk"] * 10 + ["driver"] * 10 + ["nurse"]}
    annotations = replace(annotations, annotators=annotations.annotators.assign(**jobs))
    (note,) = export(annotations, out := tmp_path / "out", name, attributes=True)
    assert "withheld for 3 of 21 annotators" in note
    back = read(out).annotators["job"]
    assert (back.count(), "nurse" in set(back)) == (18, False)
    if name == "huggingface":
        counts = back.value_counts()
        told = f"clerk: {counts['clerk']}; driver: {counts['driver']}; withheld or not given: 3"
        assert told in (out / "README.md").read_text()


def test_ages_are_published_in_bands():
    annotations = answered([f"p{n}" for n in range(20)])
    aged = replace(annotations, annotators=annotations.annotators.assign(age=range(20, 40)))
    assert exported(aged, attributes=True)["annotator.age"][0] == "20 to 24"
    assert exported(aged, attributes=True, identify=True)["annotator.age"][0] == "20"


@pytest.mark.parametrize("identify", [False, True])
@pytest.mark.parametrize("domain", ["", "@example.com"])
@pytest.mark.parametrize("name", [name for name in FORMATS if name != "huggingface"])
def test_an_export_is_refused_as_models_labels(tmp_path, name, domain, identify):
    annotations = refine(answered([f"ana{domain}", f"ben{domain}"]), labels=["a", "b"])
    out = tmp_path / f"out{FORMATS[name].suffix}"
    export(annotations, out, name, identify=identify)
    with pytest.raises(AcalError, match="holds people's answers"):
        judges_for(annotations, out)


def test_an_email_that_was_stored_as_a_models_name_is_not_on_the_card(tmp_path):
    annotations = replace(answered(["ana", "ben"]), judges=("ana@example.com", "big@2025"))
    export(annotations, tmp_path / "out", "huggingface", identify=True)
    card = (tmp_path / "out" / "README.md").read_text()
    assert r"prior: \[email removed\], big@2025." in card


def test_the_report_does_not_give_the_make_up_of_a_camp_of_two():
    sites = {"site": ["north"] * 3 + ["south"] * 5}
    team = from_raters(["1122" * 15] * 6 + ["2211" * 15] * 2, "12", attributes=sites)
    table = "Annotators by group and camp"
    assert table in render_report(team, pseudonym_key=None)
    assert table not in render_report(team, pseudonym_key="key")
