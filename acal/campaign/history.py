"""What the same people answered in earlier campaigns, from which a project's model starts.

Those answers guide routing and estimates, and are in no figure or export.
"""

import numpy as np
import pandas as pd

from acal.campaign.campaign import Campaign
from acal.campaign.results import campaign_annotations
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Annotations, Votes
from acal.data.questions import Question
from acal.errors import AcalError, Action, Do
from acal.formats.history import history_texts, history_votes
from acal.numbers import count
from acal.store.history import EarlierAnswers, earlier_item


def remember(project: AttachedProject, earlier: Annotations, source: str) -> str:
    """It replaces what was remembered from the same source: the same files, in any order."""
    campaign, files = project.campaign(), sorted(source.split(", "))
    alike = (name for name in remembered_sources(project) if sorted(name.split(", ")) == files)
    source = next(alike, source)
    rows = rows_to_remember(campaign, earlier, source)
    emails = {row.email for row in rows}
    with project.locked(), project.store() as store:
        store.history.replace(source, rows, history_texts(earlier))
    known = emails & {annotator.email for annotator in campaign.annotators}
    return (
        f"Remembered {count(sum(len(row.labels) for row in rows), 'answer')} by "
        f"{count(len(emails), 'annotator')} from {source}, of whom {len(known):,} are on the team "
        "so far. They guide routing and estimates, and are in no figure or export."
    )


def rows_to_remember(campaign: Campaign, earlier: Annotations, source: str) -> list[EarlierAnswers]:
    """It refuses answers that this campaign could not learn from, and stores nothing."""
    names = {question.name for question in earlier.questions}
    shared = [question for question in campaign.questions if question.name in names]
    rows = [row for one in shared or [campaign.question()] for row in _rows(earlier, one, source)]
    if not any("@" in row.email for row in rows):
        raise AcalError(
            f"No annotator of {source} is named by an email, so nobody can be recognised.",
            Do("Export a file that has their emails", Action.EXPORT_IDENTIFIED),
        )
    return rows


def remember_project(project: AttachedProject, earlier: AttachedProject) -> str:
    if earlier.id == project.id:
        raise AcalError("A campaign already learns from its own answers. Name an earlier project.")
    return remember(project, campaign_annotations(earlier.campaign()), f"project {earlier.id}")


def inherit_history(project: AttachedProject, earlier: AttachedProject) -> None:
    """For a project with the same config: the earlier one's answers, and all that it remembered."""
    campaign, own = earlier.campaign(), f"project {earlier.id}"
    answers = campaign_annotations(campaign)
    answered = set(answers.table["question"])
    left_out = {annotator.email for annotator in campaign.annotators if annotator.left_out}
    rows = [
        EarlierAnswers(source=row.source, question=row.question, email=row.email, labels=row.labels)
        for row in campaign.history
        if row.email not in left_out and row.source != own
    ]
    # No model learns a question whose labels come from the data.
    for question in (one for one in campaign.questions if one.name in answered and not one.open):
        rows += _rows(answers, question, own)
    texts = {earlier_item(own, item): text for item, text in history_texts(answers).items()}
    texts = {**campaign.history_texts, **texts}
    with project.locked(), project.store() as store:
        for source in dict.fromkeys(row.source for row in rows):
            its = [row for row in rows if row.source == source]
            items = {item: earlier_item(source, item) for row in its for item in row.labels}
            store.history.replace(
                source, its, {i: texts[n] for i, n in items.items() if n in texts}
            )


def remembered_sources(project: AttachedProject) -> list[str]:
    """The projects and files whose answers this campaign starts from."""
    return sorted({earlier.source for earlier in project.campaign().history})


def forget_history(project: AttachedProject) -> str:
    with project.training_locked(), project.locked(), project.store() as store:
        if not store.history.all():
            return "No earlier answers were remembered."
        store.history.clear()
        project.models.forget()
    return "The earlier answers are forgotten, with the models that learned from them."


def erase_from_other_histories(project: AttachedProject, email: str, wait: float) -> None:
    """With the models that learned from them. Raises `BusyError` while one is being trained."""
    with project.store() as store:
        remembering = store.history.projects_remembering(email)
    for row in (row for row in remembering if row.id != project.id):
        other = AttachedProject(project.workspace, row.id, row.uid)
        with other.training_locked(wait), other.store() as store:
            other.models.forget()
            store.history.erase(email)
            store.shared_predictions.outdate_all()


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


def _rows(earlier: Annotations, question: Question, source: str) -> list[EarlierAnswers]:
    votes = history_votes(earlier, question)
    table = pd.DataFrame(
        {
            "email": pd.Index(votes.annotator_ids).str.strip().str.lower()[votes.annotator],
            "item": pd.Index(votes.item_ids)[votes.item],
            "label": pd.Index(question.labels)[votes.label],
        }
    )
    return [
        EarlierAnswers(
            source=source,
            question=question.name,
            email=str(email),
            labels=dict(zip(own["item"], own["label"], strict=True)),
        )
        for email, own in table.groupby("email")
    ]
