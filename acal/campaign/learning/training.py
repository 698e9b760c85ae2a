"""What a campaign's model learns from, when enough of that is new, and publishing a version."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.precision import measure_precision
from acal.caching import digest
from acal.campaign.campaign import Campaign
from acal.campaign.history import earlier_votes
from acal.campaign.models import Models, ScoreTable, model_spec
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Judges, Votes
from acal.data.questions import Question
from acal.errors import AcalError, Note
from acal.model.training import Model, train, training_is_due
from acal.store.annotators import Status
from acal.store.rows import now
from acal.store.store import Store

NO_QUESTION = Note("The labelling config asks no question that a model can learn.")
_SETTLE = timedelta(minutes=10)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a version would be trained on now."""

    votes: list[Votes]
    team: list[str]
    attributes: pd.DataFrame
    history: dict[str, Votes]
    judges: dict[str, Judges]
    setup: str
    """A digest of the model's settings, the questions, the fields and the priors."""
    content: str
    """A digest of the votes, their texts and the team."""

    @property
    def answers(self) -> int:
        return max(map(len, self.votes), default=0)

    @property
    def is_empty(self) -> bool:
        return not (self.answers or self.history)

    def require_answers(self) -> None:
        if not self.votes:
            raise AcalError(NO_QUESTION)
        if self.is_empty:
            raise AcalError("There are no answers to train on yet. Label a few tasks first.")


def training_set(campaign: Campaign) -> TrainingSet:
    answers = [_training_votes(campaign, question) for question in campaign.questions]
    counted = campaign.with_status(Status.ACTIVE, Status.PAUSED)
    counted[campaign.column("annotator")[campaign.rated]] = True
    people = zip(campaign.annotator_ids, campaign.annotators, counted, strict=True)
    team = [name for name, annotator, counts in people if counts and not annotator.left_out]
    attributes = [annotator.attributes for annotator in campaign.annotators]
    history = {q.name: votes for q in campaign.questions if (votes := earlier_votes(campaign, q))}
    judges = {q.name: found for q in campaign.questions if (found := campaign.judges.on(q))}
    content = sha256(digest(team, attributes).encode())
    for part in answers:
        for column in (campaign.pool.digests[part.item], part.annotator, part.label):
            content.update(column.tobytes())
    scales = sorted((q.name, q.labels, q.scale) for q in campaign.questions)
    fields = len(campaign.pool.contents[0]) if len(campaign.pool) else 0
    images = [campaign.settings.image_encoder] * len(campaign.config.image_fields)
    earlier = [(name, votes.annotator_ids, len(votes)) for name, votes in history.items()]
    priors = filter(None, (earlier, len(campaign.history_texts), campaign.judges.digest))
    setup = digest(asdict(model_spec(campaign)), scales, fields, *images, *priors)
    table = pd.DataFrame(attributes, index=pd.Index(campaign.annotator_ids))
    return TrainingSet(answers, team, table, history, judges, setup, content.hexdigest()[:24])


def _training_votes(campaign: Campaign, question: Question) -> Votes:
    """People's answers, and each imported label as the vote of a nameless extra annotator."""
    own = campaign.votes(question, campaign.rated & ~campaign.held_out)
    imported = campaign.votes(question, campaign.imported & ~campaign.held_out)
    items = pd.Series(campaign.column("item")[campaign.imported])
    seats = int(items.value_counts().max()) if len(items) else 0
    seat = pd.Series(imported.item).groupby(imported.item).cumcount().to_numpy(np.int64)
    return replace(
        own,
        annotator_ids=(*own.annotator_ids, *(f"imported-{number}" for number in range(seats))),
        item=np.concatenate([own.item, imported.item]),
        annotator=np.concatenate([own.annotator, len(own.annotator_ids) + seat]),
        label=np.concatenate([own.label, imported.label]),
    )


def is_due(models: Models, current: TrainingSet, finished: bool) -> bool:
    due = partial(training_is_due, answers=current.answers, history=bool(current.history))
    latest = models.versions.latest()
    if latest is None:
        return due(None, settled=finished, changed=True)
    if current.is_empty:
        return False
    loaded = models.latest()
    if loaded is None or loaded.name != latest:
        return True  # Damaged, or forgotten.
    facts = models.versions.facts(latest)
    settled = finished or now() - datetime.fromisoformat(facts["trained_at"]) > _SETTLE
    changed = facts["content"] != current.content
    return facts["setup"] != current.setup or due(
        facts["answers"], settled=settled, changed=changed
    )


def request_training(project: AttachedProject) -> None:
    with project.store() as store:
        store.project.request_training()


def retrain(store: Store, models: Models) -> None:
    """Ask for a new version, if there is an old one and something to learn from."""
    if store.answers.count_judgements() and models.versions.latest():
        store.project.request_training()


def train_version(campaign: Campaign, models: Models, current: TrainingSet) -> str:
    current.require_answers()
    pool, spec = campaign.pool, model_spec(campaign)
    embedder = models.embedder_of(campaign)
    model = train(
        pool.contents,
        current.votes,
        spec,
        embedder,
        team=current.team or None,
        attributes=current.attributes,
        history=current.history,
        history_texts=campaign.history_texts,
        judges=current.judges,
    )
    facts: dict[str, Any] = {
        "trained_at": now().isoformat(),
        "answers": current.answers,
        "model": spec.kind,
        "embedder": spec.embedder,
        "images": (images.name, images.fields) if (images := embedder.images) else (None, 0),
        "setup": current.setup,
        "content": current.content,
        "precision": _precision_facts(campaign, current, model),
        "questions": {
            name: {
                "labels": head.question.labels,
                "prior": head.prior.tolist(),
                "weight": head.weight,
                "validation_js": head.validation_js,
                "prior_js": head.prior_js,
            }
            for name, head in model.heads.items()
        },
    }
    digests, rows = np.unique(pool.digests[campaign.test_set], return_index=True)
    tested = model.predict(
        [pool.contents[item] for item in np.flatnonzero(campaign.test_set)[rows]]
    )
    version = models.versions.publish(model, facts)
    models.scores.put_test_set(ScoreTable(version, digests, tested))
    return version


def _precision_facts(campaign: Campaign, current: TrainingSet, model: Model) -> dict[str, Any]:
    """By question; only the one that drives routing is measured, on all its paid answers.

    The figure takes several fits, so it is measured with each version and kept with it.
    """
    question = campaign.question()
    votes, name = campaign.votes(question, campaign.rated), question.name
    found = measure_precision(
        votes,
        model.heads[name].sources(None, votes.item_ids, current.judges.get(name)),
        team=current.team,
        attributes=current.attributes,
        history=current.history.get(name),
    )
    return {name: asdict(found)} if found else {}
