"""Decides when enough is new, and trains and publishes a model version."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from acal.annotations import Votes
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.scores import ScoreTable, test_scores_path
from acal.campaign.serving import latest_model
from acal.errors import AcalError
from acal.model.training import train
from acal.questions import Question
from acal.routing import marks
from acal.store.tables import Status, now

FIRST_MODEL_ANSWERS = 20
_GROWTH = 0.15
_SETTLE = timedelta(minutes=10)


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a version would be trained on now."""

    votes: list[Votes]
    team: list[str]
    setup: str
    """A digest of the model's settings, the questions and the text fields."""
    content: str
    """A digest of the votes and their texts."""

    @property
    def answers(self) -> int:
        return max(map(len, self.votes))


def lesson(campaign: Campaign, collected: Collected) -> Lesson:
    votes = [_training_votes(collected, question) for question in collected.questions]
    counted = collected.with_status(Status.ACTIVE, Status.PAUSED)
    counted[collected.column("annotator")[collected.rated]] = True
    people = zip(collected.annotator_ids, collected.members, counted, strict=True)
    team = [name for name, member, counts in people if counts and not member.left_out]
    content = sha256()
    for part in votes:
        for column in (collected.pool.digests[part.item], part.annotator, part.label):
            content.update(column.tobytes())
    scales = sorted((q.name, q.labels, q.scale) for q in collected.questions)
    fields = len(collected.pool.texts[0]) if len(collected.pool) else 0
    setup = marks.digest(asdict(campaign.settings.model_spec), scales, fields)
    return Lesson(votes, team, setup, content.hexdigest()[:24])


def _enough_is_new(trained_on: int, answers: int) -> bool:
    return abs(answers - trained_on) >= max(FIRST_MODEL_ANSWERS, _GROWTH * trained_on)


def is_due(campaign: Campaign, current: Lesson, finished: bool) -> bool:
    latest = campaign.versions.latest()
    if latest is None:
        return current.answers >= (1 if finished else FIRST_MODEL_ANSWERS)
    if not current.answers:
        return False
    loaded = latest_model(campaign)
    if loaded is None or loaded[0] != latest:
        return True  # Damaged.
    facts = campaign.versions.facts(latest)
    settled = finished or now() - datetime.fromisoformat(facts["trained_at"]) > _SETTLE
    return (
        facts["setup"] != current.setup
        or _enough_is_new(facts["answers"], current.answers)
        or (settled and facts["content"] != current.content)
    )


def train_version(campaign: Campaign, collected: Collected, current: Lesson) -> str:
    if not current.answers:
        raise AcalError("There are no answers to train on yet. Label a few tasks first.")
    pool, spec = collected.pool, campaign.settings.model_spec
    # Never a warm start: the last network remembers answers that may since have been erased.
    model = train(pool.texts, current.votes, spec, campaign.embedder, team=current.team or None)
    facts: dict[str, Any] = {
        "trained_at": now().isoformat(),
        "answers": current.answers,
        "model": spec.kind,
        "embedder": spec.embedder,
        "setup": current.setup,
        "content": current.content,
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
    digests, rows = np.unique(pool.digests[collected.test_set], return_index=True)
    tested = model.predict([pool.texts[item] for item in np.flatnonzero(collected.test_set)[rows]])
    version = campaign.versions.publish(model, facts)
    ScoreTable(version, digests, tested).write(test_scores_path(campaign, version))
    return version


def _training_votes(collected: Collected, question: Question) -> Votes:
    """People's answers, and each imported label as the vote of a nameless extra annotator."""
    own = collected.votes(question, collected.rated & ~collected.held_out)
    imported = collected.votes(question, collected.imported & ~collected.held_out)
    items = pd.Series(collected.column("item")[collected.imported])
    seats = int(items.value_counts().max()) if len(items) else 0
    seat = pd.Series(imported.item).groupby(imported.item).cumcount().to_numpy(np.int64)
    return replace(
        own,
        annotator_ids=(*own.annotator_ids, *(f"imported-{number}" for number in range(seats))),
        item=np.concatenate([own.item, imported.item]),
        annotator=np.concatenate([own.annotator, len(own.annotator_ids) + seat]),
        label=np.concatenate([own.label, imported.label]),
    )
