import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import noted, votes


def record(item, status, **given):
    responses = {"tone": [{"value": label, "user_id": who} for who, label in given.items()]}
    return {"id": item, "fields": {"text": item}, "responses": responses, "status": status}


def test_without_a_status_only_completed_records_count(save):
    records = [record("i", "completed", a="rude", b="polite"), record("j", "pending", a="rude")]
    found = read(save(records))
    assert votes(found) == [("i", "a", "rude"), ("i", "b", "polite")]
    assert "1 pending response" in found.read_as
    assert noted(found, "to_list(flatten=True)")
    with pytest.raises(AcalError, match=r"none of its records is completed.*flatten=True"):
        read(save(records[1:]))


def test_a_submitted_response_counts_on_a_pending_record(save):
    flat = {"id": "i", "text": "Hi", "status": "pending", "tone.responses": ["rude", "polite"]}
    flat |= {"tone.responses.users": ["a", "b"], "tone.responses.status": ["submitted", "draft"]}
    listed = [
        {"user_id": who, "values": {"tone": {"value": "rude"}}, "status": status}
        for who, status in (("a", "submitted"), ("b", "discarded"))
    ]
    for content in (flat, record("i", "pending") | {"responses": listed}):
        assert votes(read(save([content]))) == [("i", "a", "rude")]


def test_spans_and_rankings_of_version_1(save):
    given = {
        "places": {"start": [0, 7], "end": [3, 10], "label": ["TOWN", "TOWN"]},
        "best": {"rank": [1, 2], "value": ["x", "y"]},
    }
    answers = {q: [{"user_id": "a", "value": v, "status": "submitted"}] for q, v in given.items()}
    found = read(save([{"text": "Ely or Rye"} | answers]))
    assert found.spans["end"].tolist() == [3, 10]
    assert not found.questions
    assert noted(found, "not read: 'best'")


@pytest.mark.parametrize(
    "more", [{"fields": "law", "responses": "none"}, {"survey.responses": "12"}]
)
def test_a_table_with_argillas_words_is_not_claimed(save, more):
    rows = [{"item_id": 1, "annotator_id": who, "label": "rude"} | more for who in "ab"]
    found = read(save(rows))
    assert "Argilla" not in found.read_as
    assert len(votes(found)) == 2


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ({"label": "rude", "user_id": "b"}, "row 1: a response to 'tone' lacks its value"),
        ({"value": [{"start": 0, "label": "TOWN"}], "user_id": "b"}, "row 1: a span lacks"),
    ],
)
def test_an_unknown_response_is_refused(save, response, words):
    damaged = record("i", "completed", a="rude")
    damaged["responses"]["tone"].append(response)
    with pytest.raises(AcalError, match=words):
        read(save([damaged]))
