"""Several files: one for each annotator, or overlapping exports of one project."""

import json

import pandas as pd
import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import (
    TEAM,
    TEXTS,
    annotation,
    by_text,
    choice,
    lines,
    noted,
    sheet,
    task,
)

ORDERS = {"ana": (0, 1, 2, 3), "ben": (3, 2, 1, 0), "cal": (1, 0, 3, 2)}


def studio(who, *, day=1, first_task=1, first_annotation=1, order=range(4), user=1):
    return [
        task(
            first_task + place,
            TEXTS[n],
            annotation(first_annotation + place, user, choice(TEAM[who][n]), day=day),
        )
        for place, n in enumerate(order)
    ]


def rows(who):
    return [(place + 1, TEXTS[n], TEAM[who][n]) for place, n in enumerate(ORDERS[who])]


def prodigy(who):
    card = {"options": [{"id": "rude"}, {"id": "polite"}], "answer": "accept"}
    session = {"_session_id": f"2025-03-01_10-00-0{len(who)}", "_annotator_id": None}
    return lines(
        card | session | {"text": text, "_input_hash": len(text), "accept": [label]}
        for _, text, label in rows(who)
    )


KINDS = {
    "same ids and times": studio,
    "other days": lambda who: studio(who, day=ord(who[0]) - 96),
    "other order": lambda who: studio(who, order=ORDERS[who]),
    "other ids": lambda who: studio(
        who, first_task=ord(who[0]) * 9, first_annotation=ord(who[0]) * 9
    ),
    "own control name": lambda who: json.dumps(studio(who, day=ord(who[0]) - 96)).replace(
        "tone", who
    ),
    "flat": lambda who: sheet(
        ("id", "text", "tone", "annotator", "annotation_id"), *((*r, 1, r[0]) for r in rows(who))
    ),
    "sheet": lambda who: sheet(("Text", "Label"), *(row[1:] for row in rows(who))),
    "renumbered sheet": lambda who: sheet(("id", "text", "label"), *rows(who)),
    "own column name": lambda who: sheet(("text", who), *(row[1:] for row in rows(who))),
    "notes": lambda who: sheet(("id", "story", "tone", "notes"), *((*r, who) for r in rows(who))),
    "a gold label beside": lambda who: sheet(
        ("source", "text", "label", "tone"), *((t[0], t, "rude", x) for _, t, x in rows(who))
    ),
    "doccano": lambda who: lines(
        {"id": n, "text": text, "label": [label], "Comments": []} for n, text, label in rows(who)
    ),
    "prodigy": prodigy,
}


def team(save, make):
    return [save(make(who), f"{who}.export") for who in TEAM]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_for_each_annotator(save, kind):
    annotations = read(team(save, KINDS[kind]))
    assert by_text(annotations) == TEAM
    assert noted(annotations, "Each file is read as another annotator: 'ana', 'ben', 'cal'")
    assert "an annotator for each file" in annotations.read_as
    assert not any(who in annotations.read_as for who in TEAM)


def test_copies_of_a_sheet_can_ask_two_questions_about_single_words(save):
    def copy(who):
        return sheet(
            ("word", "tone", "force"), *((t.split()[1], x, len(x)) for _, t, x in rows(who))
        )

    annotations = read(team(save, copy))
    assert [question.name for question in annotations.questions] == ["tone", "force"]
    assert annotations.votes("force").item_counts().tolist() == [[2, 1], [0, 3], [1, 2], [3, 0]]


def test_a_copied_file_is_pointed_out(save):
    content = sheet(("id", "label"), *((n, n % 2) for n in range(20)))
    assert noted(read([save(content, "a"), save(content, "b")]), "exactly the answers of")


def test_matching_by_content_is_said(save):
    assert noted(read(team(save, KINDS["other order"])), "items are matched by 'text'")
    assert not noted(read(team(save, studio)), "matched by")


def test_people_with_accounts_of_their_own_keep_their_names(save):
    files = team(save, lambda who: studio(who, order=ORDERS[who], user={"email": f"{who}@x.org"}))
    assert by_text(read(files)) == {f"{who}@x.org": labels for who, labels in TEAM.items()}


def test_uploaded_images_match_by_file_name(save):
    def export(who):
        link = f"/data/upload/{len(who)}/{ord(who[0]):08x}-bus_{{}}.png"
        tasks = studio(who, order=ORDERS[who])
        return [
            t | {"data": {"image": link.format(n)}} for t, n in zip(tasks, ORDERS[who], strict=True)
        ]

    annotations = read(team(save, export))
    assert annotations.votes().item_counts().tolist() == [[1, 2], [3, 0], [2, 1], [0, 3]]
    assert annotations.media_columns == {"image": "image"}


def test_a_text_that_is_judged_twice_is_matched_with_its_target(save):
    header, first, second = ("id", "text", "target", "label"), (TEXTS[0], "bus"), (TEXTS[0], "rail")
    files = [
        save(sheet(header, (1, *first, "x"), (2, *second, "y")), "a.csv"),
        save(sheet(header, (1, *second, "y"), (2, *first, "x")), "b.csv"),
    ]
    assert read(files).votes().item_counts().tolist() == [[2, 0], [0, 2]]


def test_one_persons_two_exports_merge_beside_another_persons(save):
    files = [
        save(studio("ana")[:2], "ana.json"),
        save(studio("ana"), "ana-later.json"),
        save(studio("ben", day=2), "ben.json"),
    ]
    assert by_text(read(files)) == {who: TEAM[who] for who in ("ana", "ben")}


def test_overlapping_exports_of_a_lone_annotator_merge(save):
    later = studio("ana")
    later[0]["annotations"][0] |= {"result": [choice("odd")], "updated_at": "2025-04-01T10:00:00Z"}
    annotations = read([save(later, "april"), save(studio("ana")[:3], "march")])
    assert by_text(annotations) == {"1": ("odd", *TEAM["ana"][1:])}
    assert "Left out: 3 repeated answers" in annotations.read_as


@pytest.mark.parametrize(
    "make",
    [
        lambda who: studio(who, day=ord(who[0]) - 96, user={"email": "admin@example.com"}),
        lambda who: sheet(("text", "label", "annotator"), *((*r[1:], "me") for r in rows(who))),
    ],
)
def test_a_doubt_is_settled_by_the_flag(save, make):
    files = team(save, make)
    with pytest.raises(AcalError, match="annotator_per_file=True"):
        read(files)
    assert by_text(read(files, annotator_per_file=True)) == TEAM
    assert list(by_text(read(files, annotator_per_file=False)).values()) == [TEAM["cal"]]


def test_two_questions_in_copies_of_a_sheet_are_not_two_annotators(save):
    files = team(
        save, lambda who: sheet(("text", "q1", "q2"), *((t, x, x) for _, t, x in rows(who)))
    )
    assert by_text(read(files), "q1") == by_text(read(files), "q2") == TEAM


def test_files_with_one_name_are_told_apart_by_their_folders(save, tmp_path):
    for who in TEAM:
        (tmp_path / who).mkdir()
    files = [save(studio(who), f"{who}/export.json") for who in TEAM]
    assert list(by_text(read(files))) == ["ana/export", "ben/export", "cal/export"]


def test_data_frames_can_each_be_an_annotators():
    frames = [pd.DataFrame({"text": TEXTS, "label": labels}) for labels in TEAM.values()]
    assert list(by_text(read(frames)).values()) == list(TEAM.values())


def test_splits_with_one_label_each_are_no_team(save):
    files = [save(f"text,label\n{text},x\n", f"{n}.csv") for n, text in enumerate(TEXTS)]
    with pytest.raises(AcalError, match="name no annotators and share no item"):
        read(files)
    with pytest.raises(AcalError, match=r"give all the files, or .*annotator_per_file=True"):
        read(files[0])
    assert list(read(files[0], annotator_per_file=True).annotators.index) == ["0"]


def test_a_column_that_tells_two_files_apart_is_named(save):
    def export(system):
        return save(f"item_id,rater,system,label\n1,a,{system},x\n1,b,{system},y\n", system)

    with pytest.raises(AcalError, match="'system' tells them apart"):
        read([export("old"), export("new")])
    assert len(read([export("old"), export("new")], item_column=["item_id", "system"]).table) == 4


def test_a_text_that_someone_retyped_is_noted(save):
    def copy(who):
        texts = [f"Message number {n}" for n in range(8)]
        texts[0] += "!" * (who == "ben")
        return save(sheet(("text", "label"), *zip(texts, TEAM[who] * 2, strict=True)), f"{who}.csv")

    files = {who: copy(who) for who in TEAM}
    assert noted(read(list(files.values())), "compared with nobody: 1, in 'ben.csv'")
    assert not noted(read([files["ana"], files["cal"]]), "compared with nobody")


def test_wordy_labels_of_images_are_not_taken_for_their_text(save):
    def export(who):
        header = ("id", "image", "choice", "annotator", "annotation_id")
        labels = (f"The sign looks {label} to me" for label in TEAM[who])
        return sheet(header, *((n, f"/data/{n}.png", x, 1, n) for n, x in enumerate(labels, 1)))

    files = [save(export(who), f"{who}.csv") for who in TEAM]
    assert "3 annotators, 4 items, 12 answers" in read(files).read_as
