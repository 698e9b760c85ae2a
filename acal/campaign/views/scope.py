"""Which answers a page's figures count, said wherever that is fewer than were given."""

from collections.abc import Sequence

import numpy as np

from acal.campaign.campaign import Campaign
from acal.data.annotations import Mask
from acal.data.questions import Question
from acal.store.annotators import Status
from acal.store.assignments import PILOT, State
from acal.web.report.numbers import count

_LISTED = 8


def scope_notes(campaign: Campaign, question: Question | None = None) -> list[str]:
    notes, annotator = [], campaign.column("annotator")
    left_out = campaign.left_out & ~campaign.with_status(Status.ERASING)
    if dropped := int((campaign.given & left_out[annotator]).sum()):
        emails = [campaign.annotators[at].email for at in np.flatnonzero(left_out)]
        notes.append(
            f"Left out of training, figures and exports: {listing(emails)}, "
            f"with {count(dropped, 'answer')}."
        )
    if set_aside := int((judgements(campaign) & ~campaign.rated).sum()):
        notes.append(f"Not counted: {count(set_aside, 'answer')} on discarded or deleted tasks.")
    if question is not None:
        answers = int(campaign.rated.sum())
        labelled = int((campaign.rated & (campaign.labels(question) >= 0)).sum())
        if labelled < answers:
            notes.append(
                f"Of {count(answers, 'answer')}, {labelled:,} have a label for {question.name}."
            )
    return notes


def budget_notes(campaign: Campaign) -> list[str]:
    rows = campaign.assignments
    free = (rows["strategy"] == PILOT) & (rows["state"] == State.ANSWERED) & ~rows["charged"]
    free &= rows["round"] >= campaign.progress.first_round
    if not free.any():
        return []
    return [f"The budget does not count {count(int(free.sum()), 'answer')} given in a pilot."]


def judgements(campaign: Campaign) -> Mask:
    """By answer: what `rated` would be if no task were discarded or deleted."""
    answers = campaign.answers
    judged = answers["current"].to_numpy(bool) & ~answers["skipped"].to_numpy(bool)
    return np.asarray(judged & by_those_who_count(campaign))


def by_those_who_count(campaign: Campaign) -> Mask:
    """By answer: its author is a person, and is not left out."""
    counts = ~campaign.with_status(Status.IMPORTER) & ~campaign.left_out
    return counts[campaign.column("annotator")]


def listing(values: Sequence[object]) -> str:
    more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
    return ", ".join(map(str, values[:_LISTED])) + more
