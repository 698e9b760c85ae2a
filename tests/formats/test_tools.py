"""Made-up files in the layouts of annotation tools, crowd platforms and surveys."""

import json

import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import TEAM, TEAM_ROWS, TEXTS, by_text, lines, noted, sheet, votes


def each_item(make):
    return [
        make(n, text, {who: labels[n] for who, labels in TEAM.items()})
        for n, text in enumerate(TEXTS)
    ]


def card(text, who, **more):
    return {"text": text, "_input_hash": len(text), "_annotator_id": who, "answer": "accept"} | more


def mturk(answers, cells):
    header = ("HITId", "Title", "WorkerId", "AssignmentStatus", "Input.text", *answers, "Reject")
    rows = [
        (f"H{n}", "Say how this sounds", who, "Submitted", text, *cells(label))
        for n, text, who, label in TEAM_ROWS
    ]
    return sheet(header, *rows, ("H0", "", "spam", "Rejected", TEXTS[0], *cells("rude")))


def argilla_flat(n, text, given):
    return {"id": f"r{n}", "status": "completed", "text": text, "tone.suggestion": "rude"} | {
        "tone.responses": [*given.values(), "rude"],
        "tone.responses.users": [*given, "dee"],
        "tone.responses.status": ["submitted"] * 3 + ["discarded"],
    }


def parallel(n, text, given):
    return {"id": n, "text": text, "labels": list(given.values()), "annotators": list(given)}


def qualtrics():
    own = ("StartDate", "Status", "ResponseId", "Finished")
    ids = (*own, "QID1_TEXT", "QID3", *(f"QID2_{n}" for n in range(4)))
    wordings = [f"How does it sound? - {text}" for text in TEXTS]
    return sheet(
        (*own, "Q1", "Q3", *(f"Q2_{n}" for n in range(4))),
        ["Start Date", "Response Type", "Response ID", "Finished", "Your town", "Age", *wordings],
        [json.dumps({"ImportId": name}) for name in ids],
        ("2025-03-01", "Survey Preview", "R_0", "True", "", "99", *["rude"] * 4),
        *(("2025-03-01", "IP Address", who, "True", "Ely", "30", *TEAM[who]) for who in TEAM),
    )


FILES = {
    "prodigy": lines(
        card(text, who, options=[{"id": "rude"}, {"id": "polite"}], accept=[label])
        for _, text, who, label in TEAM_ROWS
    ),
    "mturk": mturk(["Answer.tone", "Answer.comments"], lambda label: (label, "ok")),
    "mturk radio buttons": mturk(
        ["Answer.tone.rude", "Answer.tone.polite"], lambda x: (x == "rude", x == "polite")
    ),
    "mturk json": mturk(["Answer.taskAnswers"], lambda x: [json.dumps([{"tone": {"label": x}}])]),
    "mturk, two texts in a HIT": sheet(
        ("HITId", "WorkerId", "Input.text1", "Input.text2", "Answer.tone1", "Answer.tone2"),
        *((n, who, *TEXTS[n : n + 2], *TEAM[who][n : n + 2]) for n in (0, 2) for who in TEAM),
    ),
    "argilla": each_item(
        lambda n, text, given: (
            {"id": n, "fields": {"text": text}, "suggestions": {}}
            | {"responses": {"tone": [{"value": x, "user_id": who} for who, x in given.items()]}}
        )
    ),
    "argilla on the hub": pd.DataFrame(each_item(argilla_flat)).to_parquet(),
    "argilla 1": each_item(
        lambda n, text, given: (
            {"text": text, "tone-suggestion": "rude"}
            | {
                "tone": [
                    {"user_id": w, "value": x, "status": "submitted"} for w, x in given.items()
                ]
            }
        )
    ),
    "google forms": sheet(
        ("Timestamp", "Email Address", "Your age", *(f"How does it sound? [{t}]" for t in TEXTS)),
        *(("3/1/2025 10:00", who, 30, *labels) for who, labels in TEAM.items()),
    ),
    "google forms, a question for each text": sheet(
        ("Zeitstempel", "Name", *TEXTS, "Anything to add?"),
        *(("1.3.2025", who, *labels, f"Thanks a lot, from {who}") for who, labels in TEAM.items()),
    ),
    "microsoft forms": sheet(
        ("ID", "Start time", "Completion time", "Email", "Name", *TEXTS),
        *((len(who), "", "", "anonymous", who, *labels) for who, labels in TEAM.items()),
    ),
    "a row per annotator": sheet(("rater", *TEXTS), *((w, *x) for w, x in TEAM.items())),
    "a row per annotator, named last": sheet(
        (*TEXTS, "rater"), *((*x, w) for w, x in TEAM.items())
    ),
    "qualtrics": qualtrics(),
    "nested": lines(
        each_item(
            lambda n, text, given: (
                {"id": n, "text": text, "label": "gold"}
                | {"annotations": [{"id": 7, "user": w, "label": x} for w, x in given.items()]}
            )
        )
    ),
    "nested, by id": {
        f"p{n}": record
        for n, record in enumerate(
            each_item(
                lambda n, text, given: (
                    {"text": text}
                    | {"annotators": [{"annotator_id": w, "label": x} for w, x in given.items()]}
                )
            )
        )
    },
    "labels by annotator": each_item(lambda n, text, given: {"text": text, "ratings": given}),
    "parallel lists": each_item(parallel),
    "parallel lists from pandas": pd.DataFrame(each_item(parallel)).to_csv(index=False),
    "parallel lists with commas": sheet(
        ("id", "text", "annotators", "annotations"),
        *each_item(lambda n, text, given: (n, text, ",".join(given), ",".join(given.values()))),
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_teams_answers(save, name):
    annotations = read(save(FILES[name]))
    assert len(annotations.questions) == 1
    assert by_text(annotations) == TEAM
    assert "3 annotators, 4 items, 12 answers" in annotations.read_as


@pytest.mark.parametrize("name", ["prodigy", "mturk", "argilla", "google forms", "parallel lists"])
@pytest.mark.parametrize(
    "flag", ["item_column", "annotator_column", "label_column", "text_columns"]
)
def test_no_layout_ignores_a_flag(save, name, flag):
    with pytest.raises(AcalError, match=f"{flag}="):
        read(save(FILES[name]), **{flag: "absent"})


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("mturk", "1 rejected assignment"),
        ("qualtrics", "1 preview or spam response"),
        ("argilla on the hub", "4 draft or discarded responses"),
    ],
)
def test_what_is_left_out_is_said(save, name, left_out):
    assert left_out in read(save(FILES[name])).read_as.partition("Left out:")[2]


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        (["ResponseId"], []),
        (["ResponseId"], [0]),
        (["StartDate", "Status", "Finished"], [2]),
        (["StartDate", "Status", "Finished", "ResponseId"], [2]),
    ],
)
def test_a_qualtrics_export_is_known_with_its_own_columns_deleted(save, columns, rows):
    table = pd.read_csv(save(qualtrics())).drop(columns=columns, index=rows)
    annotations = read(save(table.to_csv(index=False)))
    assert "3 annotators, 4 items, 12 answers" in annotations.read_as
    given = pd.DataFrame(votes(annotations)).pivot(index=1, columns=0, values=2)
    assert {tuple(sorted(row)) for row in given.to_numpy()} == {
        tuple(sorted(labels)) for labels in TEAM.values()
    }


def test_qualtrics_columns_alone_show_an_export_without_ids(save):
    table = pd.read_csv(save(qualtrics())).drop(columns="ResponseId", index=1)
    table = table.drop(columns="Q1").assign(EndDate="", Progress=100)
    annotations = read(save(table.to_csv(index=False)))
    assert "3 annotators, 4 items, 12 answers" in annotations.read_as
    assert noted(annotations, "each row is an annotator")


def test_prodigys_binary_cards_ask_a_question_for_each_label(save):
    cards = [
        card("Hi", "a", label="RUDE"),
        card("Hi", "b", label="RUDE", answer="reject"),
        card("Hi", "c", label="RUDE", answer="ignore"),
        card("Hi", "a", label="SPAM", answer="reject"),
    ]
    annotations = read(save(lines(cards)))
    assert votes(annotations, "RUDE") == [("2", "a", "yes"), ("2", "b", "no")]
    assert votes(annotations, "SPAM") == [("2", "a", "no")]
    assert "1 ignored or rejected card" in annotations.read_as


def test_spans_of_other_tools(save):
    text, span = "Ely is far", {"start": 0, "end": 3, "label": "TOWN"}
    cards = [card(text, w, _view_id="ner_manual", spans=s) for w, s in (("a", [span]), ("b", []))]
    record = {"id": 1, "fields": {"text": text}}
    record |= {"responses": {"spans": [{"value": [span], "user_id": "a"}]}}
    doccano = {"id": 1, "text": text, "label": [[0, 3, "TOWN"]], "Comments": []}
    for content in (lines(cards), [record], [doccano]):
        found = read(save(content, "a.json"), annotator_per_file=content == [doccano] or None)
        assert found.spans[["annotator_id", "label", "start", "end"]].to_numpy().tolist() == [
            ["a", "TOWN", 0, 3]
        ]
        assert found.span_questions[0].text_column == "text"
    assert list(read(save(lines(cards))).annotators.index) == ["a", "b"]


def test_doccanos_unopened_texts_are_no_answer_to_a_multiple_choice(save):
    header = ("id", "text", "label", "Comments")
    files = [
        save(sheet(header, (1, "Hi", "rude#late", "[]"), (2, "Bye", "", "[]")), "a.csv"),
        save(sheet(header, (1, "Hi", "rude", "[]"), (2, "Bye", "late", "[]")), "b.csv"),
    ]
    assert votes(read(files), "label.late") == [
        ("1", "a", "yes"),
        ("1", "b", "no"),
        ("2", "b", "yes"),
    ]


def test_argillas_typed_answers_are_the_rationale_and_rankings_are_named(save):
    def responses(who, order):
        given = {"tone": "rude", "why": f"It seemed very curt to {who}", "best": order}
        return {name: {"value": value, "user_id": who} for name, value in given.items()}

    both = responses("a", ["x", "y"]), responses("b", ["y", "x"])
    record = {
        "id": 1,
        "fields": {"text": "Hi"},
        "responses": {q: [r[q] for r in both] for q in both[0]},
    }
    annotations = read(save([record]))
    assert [question.name for question in annotations.questions] == ["tone"]
    assert annotations.table["rationale"].tolist()[1] == "It seemed very curt to b"
    assert noted(annotations, "rankings are not read: 'best'")


def test_a_survey_with_two_grids_asks_two_questions(save):
    header = ("Timestamp", *(f"{title} [{text}]" for title in ("Tone", "Clear") for text in TEXTS))
    annotations = read(save(sheet(header, *(("", *x, 1, 2, 1, 2) for x in TEAM.values()))))
    assert list(by_text(annotations, "Tone").values()) == list(TEAM.values())
    assert by_text(annotations, "Clear")["row 2"] == ("1", "2", "1", "2")
    assert noted(annotations, "each row is an annotator")


def test_a_surveys_other_columns_describe_its_annotators(save):
    annotations = read(save(FILES["google forms"]))
    assert annotations.annotators["Your age"].tolist() == ["30"] * 3
    assert noted(annotations, "'Your age' describe the annotators")
    chosen = read(save(FILES["a row per annotator"]), label_column=TEXTS[:2])
    assert by_text(chosen)["ana"] == ("rude", "polite", None, None)


def test_a_list_of_labels_without_names_counts_places_as_annotators(save):
    records = each_item(
        lambda n, text, given: {"text": text, "annotator_labels": [*given.values()]}
    )
    annotations = read(save(records))
    assert list(by_text(annotations).values()) == list(TEAM.values())
    assert noted(annotations, "does not say who gave which label")


def test_each_field_of_a_nested_answer_is_a_question(save):
    record = {"id": 1, "expert_annotations": [{"fluent": 1, "true": 0}, {"fluent": 0, "true": 0}]}
    assert votes(read(save([record])), "fluent") == [("1", "place 1", "1"), ("1", "place 2", "0")]


def test_parallel_lists_must_be_as_long(save):
    with pytest.raises(AcalError, match="row 1: there are 2 labels for 1 annotators"):
        read(save([{"id": 1, "labels": ["x", "y"], "annotators": ["a"]}]))
