"""A team's earlier answers as the model takes them, and their erasure."""

import numpy as np
import pandas as pd

from acal.campaign.campaign import Campaign
from acal.campaign.workspace.project import AttachedProject
from acal.data.annotations import Votes
from acal.data.questions import Question
from acal.store.history import earlier_item


def earlier_votes(campaign: Campaign, question: Question) -> Votes | None:
    """People who are not in the campaign get a number, as a model must hold no emails."""
    answers = [
        (earlier_item(row.source, item), row.email, position)
        for row in campaign.history
        if row.question == question.name
        for item, label in row.labels.items()
        if (position := question.position(label)) >= 0
    ]
    left_out = {annotator.email for annotator in campaign.annotators if annotator.left_out}
    table = pd.DataFrame(answers, columns=["item", "email", "label"])
    table = table[~table["email"].isin(left_out)]
    if table.empty:
        return None
    (item, items), (annotator, emails) = pd.factorize(table["item"]), pd.factorize(table["email"])
    names = dict(
        zip((one.email for one in campaign.annotators), campaign.annotator_ids, strict=True)
    )
    return Votes(
        question,
        tuple(items),
        tuple(names.get(email, f"earlier-{number}") for number, email in enumerate(emails)),
        item.astype(np.int64),
        annotator.astype(np.int64),
        table["label"].to_numpy(np.int64),
    )


def erase_from_other_histories(project: AttachedProject, email: str, wait: float) -> None:
    """With the models that learned from them. Raises `BusyError` while one is being trained."""
    with project.store() as store:
        remembering = store.history.projects_remembering(email)
    for row in (row for row in remembering if row.id != project.id):
        other = AttachedProject(project.installation, row.id, row.uid)
        with other.training_locked(wait), other.store() as store:
            other.models.forget()
            store.history.erase(email)
            store.shared_predictions.outdate_all()
