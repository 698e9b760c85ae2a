"""Where a guess could give a wrong figure, the reading is refused or says what it did."""

import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import (
    LEWIDI_2025,
    LONG,
    MFTC,
    STUDIO_JSON,
    TEAM,
    TEAM_ROWS,
    answers,
    labels_table,
    noted,
    sheet,
    votes,
)

SYSTEMS = "item_id,system,rater,label\n1,old,a,x\n1,old,b,x\n1,new,a,y\n1,new,b,x\n"


@pytest.mark.parametrize(
    "content",
    [SYSTEMS, "item_id,system,rater1,rater2\n1,old,x,x\n1,new,y,x\n"],
    ids=["long", "wide"],
)
def test_repeats_that_a_column_tells_apart_are_refused(save, content):
    for options in ({}, {"item_column": "item_id"}):
        with pytest.raises(AcalError, match=r"item_column=\['item_id', 'system'\]"):
            read(save(content), **options)
    annotations = read(save(content), item_column=["item_id", "system"])
    assert annotations.votes().item_counts().tolist() == [[2, 0], [1, 1]]
    assert annotations.items["system"].to_dict() == {"1 | old": "old", "1 | new": "new"}


def test_a_table_of_texts_joins_on_a_compound_key(save):
    items = save("item_id,system,text\n1,old,Hi\n1,new,Hello\n", "items.csv")
    annotations = read(save(SYSTEMS), items=items, item_column=["item_id", "system"])
    assert annotations.texts() == [("Hi",), ("Hello",)]
    with pytest.raises(AcalError, match="item 1 has another 'text'"):
        read(save(labels_table("x", "y")), items=items)


def test_a_few_corrections_are_no_reason_to_refuse(save):
    rows = [(n, who, label, "sure") for n, _, who, label in TEAM_ROWS]
    content = sheet(("item", "rater", "label", "confidence"), *rows, (0, "ana", "odd", "unsure"))
    assert "Left out: 1 repeated answer, 1 further column." in read(save(content)).read_as


@pytest.mark.parametrize(
    "header",
    [
        "instance_id,user_id,politeness,age,job",
        "sentence_no,judge,verdict,age,job",
        "imageId,evaluator,label,age,job",
    ],
)
def test_usual_names_need_no_flag(save, header):
    rows = [
        (n, who, 1 + len(label) % 3, ord(who[0]) % 3, who * 2) for n, _, who, label in TEAM_ROWS
    ]
    annotations = read(save(sheet(header.split(","), *rows)))
    assert (annotations.votes().annotator_ids, len(annotations.table)) == (tuple(TEAM), 12)


def test_the_line_on_how_the_file_was_read(save):
    assert read(save(LONG + "9,a1,,Unseen\n8,a2,No,Fine by me\n")).read_as == (
        "Read data.csv as a table with a row per answer (items from 'item_id'; annotators from "
        "'annotator_id'; labels from 'label'): 2 annotators, 3 items, 5 answers. "
        "Left out: 1 blank or skipped label, 1 repeated answer, 1 unanswered item."
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,rater1,rater2\n1,x,y\n", {"label_column": "rater1"}, "annotator_column="),
        (
            LONG,
            {"annotator_column": ["text", "label"], "label_column": "label"},
            "one column has the annotators",
        ),
        (LEWIDI_2025, {"item_column": "id"}, "without `item_column="),
        (MFTC, {"annotator_column": "who"}, "without `annotator_column="),
        (STUDIO_JSON, {"label_column": "mood"}, "no control 'mood'.*'tone', 'stars'"),
        (STUDIO_JSON, {"annotator_column": "who"}, "no column 'who'"),
        (LONG, {"encoding": "morse"}, "no encoding 'morse'"),
        (b"PAR1", {"encoding": "utf-8"}, "without `encoding="),
    ],
)
def test_a_flag_that_cannot_be_obeyed_is_refused(save, content, options, message):
    with pytest.raises(AcalError, match=message):
        read(save(content), **options)


def test_flags_are_obeyed_in_a_label_studio_export(save):
    assert [q.name for q in read(save(STUDIO_JSON), label_column="stars").questions] == ["stars"]
    assert len(read(save(STUDIO_JSON), question="topics").questions) == 2
    assert votes(read(save(STUDIO_JSON), annotator_column="id"))[0] == ("11", "1", "rude")


def test_a_config_declares_a_plain_tables_labels_or_is_refused(save):
    def config(*names):
        tags = (f'<Rating name="{name}" toName="t" maxRating="3"/>' for name in names)
        return save(f'<View><Text name="t" value="$text"/>{"".join(tags)}</View>', "config.xml")

    table = save(labels_table(1, 2))
    assert read(table, label_config=config("stars")).question().labels == ("1", "2", "3")
    with pytest.raises(AcalError, match="labelling config asks 'a', 'b'"):
        read(table, label_config=config("a", "b"))


@pytest.mark.parametrize(
    "cells",
    [
        ["late", "rude", '"late, rude"'],
        ["late", "odd", '"late, rude"', '"rude,late"'],
        ["late", "odd", "late;rude"],
        ["late", "odd", "late|rude"],
        ["['late']", "['odd']", "\"['late', 'rude']\""],
    ],
)
def test_several_labels_in_a_cell(save, cells):
    annotations = read(save(labels_table(*cells)))
    assert [label for *_, label in votes(annotations, "label.late")][:3] == ["yes", "no", "yes"]


def test_a_comma_can_belong_to_one_label(save):
    assert len(read(save(labels_table('"yes, very"', '"no, never"'))).question().labels) == 2
    assert noted(read(save(labels_table("yes", '"yes, very"'))), "Is it several labels?")
    path = save(labels_table("agree", "deny", '"agree, fully"', '"deny, fully"'))
    with pytest.raises(AcalError, match="one label or several labels"):
        read(path)
    assert len(read(path, labels=["agree", "deny", "agree, fully", "deny, fully"]).questions) == 1
    assert len(read(path, labels=["agree", "deny", "fully"]).questions) == 3


def test_nan_is_missing_and_na_is_a_label_with_a_note(save):
    annotations = read(save(labels_table("x", "y", "nan", "NaN", "NA")))
    assert annotations.question().labels == ("NA", "x", "y")
    assert noted(annotations, "'nan', 'NaN' counts as no answer")
    assert noted(annotations, "'NA' is read as a label")


@pytest.mark.parametrize(
    ("last", "is_kept"),
    [
        ("mean,2,2", True),
        ("mean,3,3", True),
        ("total,5,4", True),
        ("Mean,3,2.67", False),
        ("Total,9,8", False),
        ("Sum,40,38", False),
    ],
)
def test_a_last_row_is_a_total_only_if_its_numbers_say_so(save, last, is_kept):
    content = f"item,rater1,rater2\nkind,1,2\nrude,5,5\nfair,3,1\n{last}\n"
    if last.startswith("Mean"):
        content = content.replace("fair,3", "fair,2").replace("Mean,3", "Mean,2.67")
    annotations = read(save(content))
    assert (len(annotations.items) == 4) == is_kept != ("1 total row" in annotations.read_as)


def test_a_table_without_a_header(save):
    rows = [(f"t{n}", f"rater_{who}", label) for n, _, who, label in TEAM_ROWS]
    expected = [(item, who, "column3", label) for item, who, label in rows]
    assert answers(read(save(sheet(*rows)))) == expected
    assert (
        answers(read(save(sheet(*((who, item, label) for item, who, label in rows))))) == expected
    )
    numbers = save(sheet(*((n, ord(who[0]) - 97, len(x) % 3) for n, _, who, x in TEAM_ROWS)))
    with pytest.raises(AcalError, match=r"(?s)has no header.*item_column='column1'"):
        read(numbers)
    assert len(read(numbers, item_column="column 1", annotator_column="column2").table) == 12


def test_a_matrix_without_a_header_keeps_its_first_row(save):
    annotations = read(save("4,4,5\n1,2,1\n4,4,5\n2,2,2\n5,4,4\n1,2,1\n"))
    assert (len(annotations.table), noted(annotations, "has no header")) == (18, True)


@pytest.mark.parametrize(
    "content",
    [
        sheet(("id", "hate", "rude", "fine"), *((n, n % 3, 3 - n % 3, 0) for n in range(9))),
        sheet(
            ("id", "count", "a", "b"), *((n, 3 + n % 3, n % 4, 3 + n % 3 - n % 4) for n in range(9))
        ),
        [{"id": 1, "votes": {"positive": 3, "negative": 1}}],
    ],
    ids=["constant sum", "sum in a column", "usual labels"],
)
def test_counts_of_votes_are_not_annotators(save, content):
    with pytest.raises(AcalError, match="seem to count the votes"):
        read(save(content))


def test_a_matrix_with_a_row_for_each_coder_is_not_read_sideways(save):
    assert votes(read(save(",u1,u2\ncoder_1,x,y\ncoder_2,x,x\n")))[1] == ("u1", "coder_2", "x")
    for header in ("Timestamp,clip,ana,ben", "user,note,ana,ben"):
        assert read(save(f"{header}\n1,a,x,y\n2,b,x,x\n")).votes().annotator_ids == ("ana", "ben")


def test_no_answers_is_said_only_of_a_file_without_any(save):
    with pytest.raises(AcalError, match="'tone' may hold answers"):
        read(save("item_id,rater,label,tone\n1,a,,x\n1,b,,y\n"))
