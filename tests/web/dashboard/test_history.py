"""Files of earlier answers: their preview, and the picker for those that are in doubt."""

import json
import re
import tempfile

import pytest

from tests.campaign.stored import email, everything
from tests.web.dashboard.client import Dashboard, hidden_fields, words

REMEMBER = "annotators/history/remember"
LABELS = ("Neutral", "Pointed")
ROWS = [
    (f"s{item}", email(person), LABELS[item * person % 3 % 2], LABELS[(item + person) % 3 % 2])
    for item in range(12)
    for person in range(1, 5)
    if (item + person) % 4
]
FIRST = {row[:3] for row in ROWS}


def table(header, rows):
    return "\n".join([header, *(",".join(row) for row in rows)])


CLEAR = table("item_id,annotator_id,label", (row[:3] for row in ROWS))
UNCLEAR = table("item_id,annotator_id,first,second", ROWS)


@pytest.fixture
def dashboard(fresh, tmp_path, monkeypatch):
    # So long that a message which cuts a path short would show a part of it.
    (folder := tmp_path / ("of-the-server-" * 5)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return Dashboard(fresh)


def upload(dashboard, *files):
    form = hidden_fields(dashboard.page("annotators"), "annotators/history/upload")
    response = dashboard.post("annotators/history/upload", [("file", f) for f in files], **form)
    assert response.status_code == 200
    assert not re.search(f"acal-upload|{tempfile.gettempdir()[:20]}", response.text)
    return response


def readings(page):
    return re.findall(r'<section class="card verdict.*?</section>', page, re.DOTALL)


def form_of(page, columns):
    return hidden_fields(
        next(r for r in readings(page) if columns in words(f"<main>{r}")), REMEMBER
    )


def remembered(attached):
    rows = attached.campaign().history
    return {(item, row.email, label) for row in rows for item, label in row.labels.items()}


def test_a_clear_file_is_shown_before_it_is_remembered(fresh, dashboard):
    before = everything(fresh)
    noted = f"{CLEAR}\nsüß és öné,{email(1)},Neutral".encode("cp1252")
    page = upload(dashboard, ("old.csv", noted)).text
    for shown in ("Read old.csv as", "37 answers", "old.csv is read as", f"s0 {email(1)}"):
        assert shown in words(page)
    assert "by 4 of the team" in words(page)
    assert everything(fresh) == before

    done = dashboard.post(REMEMBER, **hidden_fields(page, REMEMBER))
    assert "Remembered 37 answers by 4 annotators from old.csv" in words(done.text)
    assert "Learning from old.csv" in words(done.text)

    page = upload(dashboard, ("old.csv", CLEAR)).text
    assert "They replace those that are remembered from old.csv" in words(page)
    dashboard.post(REMEMBER, **hidden_fields(page, REMEMBER))
    assert remembered(fresh) == FIRST


def test_an_unclear_file_is_remembered_only_by_the_reading_that_is_chosen(fresh, dashboard):
    before, page = everything(fresh), upload(dashboard, ("old.csv", UNCLEAR)).text
    assert "Cannot tell how to read old.csv" in words(page)
    assert f"item_id annotator_id first second {' '.join(ROWS[0])}" in words(page)
    assert "--" not in words(page)
    assert len(readings(page)) > 1
    for reading in readings(page):
        assert re.search(r"\d+ annotators, \d+ items, \d+ answers", reading)
        assert ("<form" in reading) != ("This cannot be remembered" in reading)

    form = form_of(page, "labels from 'first')")
    assert form == hidden_fields(readings(page)[0], REMEMBER)
    assert form.keys() == {"csrf", "back", "shown_after", "upload_id", "reading"}
    for other in ("", "0", "-1", "9", "first"):
        assert "No reading was chosen" in dashboard.post(REMEMBER, **form | {"reading": other}).text
    assert everything(fresh) == before
    dashboard.post(REMEMBER, **form, label_column="second")
    assert remembered(fresh) == FIRST


def test_files_that_are_named_by_email_are_each_a_persons(fresh, dashboard):
    people = {email(1): email(1), email(2): f"o'brien+{'x' * 50}@example.com"}
    rows = [(item, people[who], label) for item, who, label in sorted(FIRST) if who in people]
    files = [
        (f"{name}.csv", table("item_id,label", (row[::2] for row in rows if row[1] == name)))
        for name in people.values()
    ]
    for given in (files, files[::-1]):
        dashboard.post(REMEMBER, **hidden_fields(upload(dashboard, *given).text, REMEMBER))
    assert remembered(fresh) == set(rows)
    assert len(fresh.campaign().history) == 2


POTATO = "\n".join(
    json.dumps({"id": item, "displayed_text": "Hi", "label_annotations": {"tone": {label: "true"}}})
    for item, label in enumerate(LABELS)
)
RIVAL = CLEAR.replace("Neutral", "?").replace("Pointed", "Neutral").replace("?", "Pointed")


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ([("old.csv", "a,b\nx,y\nz,w")], "Cannot tell how to read old.csv"),
        ([("old.csv", "")], "old.csv"),
        ([("old.xlsx", b"PK\x03\x04 and no more")], "old.xlsx"),
        ([("old.csv", CLEAR), ("notes.txt", "Thank you all.")], "notes.txt"),
        ([("old.csv", CLEAR), ("Old.csv", RIVAL)], "Two of the files are called Old.csv"),
        ([("old.csv", CLEAR.replace("@", "."))], "is named by an email"),
        ([("old.csv", CLEAR.replace("Pointed", "Rude"))], "does not: 'Rude'"),
        ([("annotated_instances.jsonl", POTATO)], "annotated_instances.jsonl"),
        ([], "No file was chosen"),
    ],
)
def test_files_that_cannot_be_remembered_say_why_and_can_be_replaced(fresh, dashboard, files, told):
    before, page = everything(fresh), upload(dashboard, *files)
    assert told in words(page.text)
    assert REMEMBER not in page.text
    assert 'type="file"' in page.text
    if held := page.url.params.get("upload"):
        refused = dashboard.post(REMEMBER, upload_id=held, reading=1).text
        assert "Not done" in refused
        assert "acal-upload" not in refused
    assert everything(fresh) == before


def test_a_doubt_about_several_files_names_no_folder(dashboard):
    page = upload(dashboard, ("a.csv", CLEAR), ("b.csv", RIVAL)).text
    assert "a.csv, b.csv" in words(page)
    assert readings(page)


def test_a_page_whose_file_was_replaced_in_another_tab_stores_nothing(fresh, dashboard):
    before, stale = everything(fresh), upload(dashboard, ("old.csv", UNCLEAR))
    form = form_of(stale.text, "labels from 'first')")
    upload(dashboard, ("old.csv", RIVAL))
    for response in (dashboard.post(REMEMBER, **form), dashboard.http.get(stale.url)):
        assert response.url.path.endswith("/annotators")
        assert "Choose it again" in words(response.text)
    assert everything(fresh) == before

    upload(dashboard, ("old.csv", UNCLEAR))
    dashboard.post(REMEMBER, **form)
    assert remembered(fresh) == FIRST
    dashboard.post("annotators/forget")
    assert "not done again" in dashboard.post(REMEMBER, **form).text
    assert not remembered(fresh)


def test_what_a_file_holds_stays_text(dashboard):
    marked = UNCLEAR.replace("first", "<i>first</i>").replace("s0", "<u>s0")
    page = upload(dashboard, ("<s>old.csv", marked)).text
    assert "<i>first</i>" in words(page)
    assert "<u>s0" in words(page)
    assert not re.search("<i>first|<u>|<s>", page)
