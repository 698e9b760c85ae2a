import pandas as pd
import pytest

from acal.campaign.exports import complete_annotations
from acal.campaign.history import erase_from_other_histories
from acal.campaign.learning.job import learn
from acal.campaign.learning.training import training_set
from acal.campaign.loop.routing import decide
from acal.errors import AcalError
from tests.campaign.stored import email
from tests.campaign.stored_campaign import stored_campaign


@pytest.fixture
def later(underway):
    """Three of the same people, on a second project."""
    return stored_campaign(underway.workspace.home, 30, 3, {"irr_percent": 0}, project=2)


def remembered(project):
    votes = training_set(project.campaign()).history.get("tone")
    return votes.workloads() if votes else {}


def test_a_campaign_starts_from_an_earlier_one_with_no_answer_of_its_own(later, run):
    assert {offer.decided_by for offer in decide(later.campaign(), later.models, ()).offers} == {
        "random"
    }
    for _ in range(2):
        told = run("history", "--from", 1, "--project", 2)
    assert "300 answers by 4 annotators from project 1, of whom 3 are on the team" in told
    assert sum(remembered(later).values()) == 300
    assert len(later.campaign().history_texts) == 100

    learn(later)
    assert "strategy" in {
        offer.decided_by for offer in decide(later.campaign(), later.models, ()).offers
    }
    assert complete_annotations(later).table.empty
    assert not any(b"@example" in path.read_bytes() for path in later.folder.rglob("*.json"))

    run("history", "--forget", "--project", 2)
    assert (remembered(later), later.models.latest()) == ({}, None)
    assert not later.campaign().history_texts


def test_erasing_a_person_erases_them_from_later_campaigns(underway, later, run):
    run("history", "--from", 1, "--project", 2)
    learn(later)
    erase_from_other_histories(underway, email(1), wait=0)
    assert later.models.latest() is None
    assert "user-1" not in remembered(later)
    learn(later)
    assert later.models.latest()


def test_a_file_must_name_people_by_email_and_use_the_same_labels(fresh, run):
    def remember(annotator, label):
        rows = [(item, annotator, label if item else "Neutral") for item in range(5)]
        pd.DataFrame(rows, columns=["item_id", "annotator_id", "label"]).to_csv(
            "old.csv", index=False
        )
        return run("history", "old.csv")

    with pytest.raises(AcalError, match="named by an email"):
        remember("a1", "Pointed")
    with pytest.raises(AcalError, match="labels that 'tone' does not"):
        remember(email(2), "Rude")
    remember(email(2).upper(), "Pointed")
    assert remembered(fresh) == {"user-2": 5}


def test_the_same_files_in_another_order_are_remembered_once(fresh, run):
    for name in "ab":
        rows = [(name, email(2), "Neutral")]
        pd.DataFrame(rows, columns=["item_id", "annotator_id", "label"]).to_csv(name, index=False)
    run("history", "b", "a")
    run("history", "a", "b")
    assert remembered(fresh) == {"user-2": 2}
