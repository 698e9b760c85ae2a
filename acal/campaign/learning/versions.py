"""A campaign's model for its manager: what it is doing, how good each version is, its export."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.evaluation import Evaluation, compare_with_prior
from acal.analysis.plateau import Checkpoint, plateau
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.learning.training import NO_QUESTION
from acal.campaign.models import Models
from acal.campaign.results import campaign_annotations
from acal.data.annotations import Judges
from acal.data.fields import MediaField, TextField
from acal.data.questions import Question, SoftLabels
from acal.errors import AcalError, Action, Change, Do, Note
from acal.formats.model_export import Origin, export
from acal.model.exported import TeamHead
from acal.model.training import FIRST_MODEL_ANSWERS
from acal.routing.strategies.base import sample_strategy

_MOST_VERSIONS = 25


@dataclass(frozen=True)
class ModelState:
    version: str | None
    trained_on: int | None
    guides_sampling: bool
    note: str


def model_state(campaign: Campaign, models: Models) -> ModelState:
    if not campaign.questions:
        return ModelState(None, None, False, NO_QUESTION)
    question = campaign.questions[0]
    scored = load_scored(models, campaign.pool, question)
    if scored is None:
        note = f"No model has scored the tasks yet, so they are sampled {_blindly(campaign)}."
        return ModelState(models.versions.latest(), None, False, note)
    trained_on = models.versions.facts(scored.version)["answers"]
    guides = bool(scored.head.weight > 0)
    note = f"It does not yet beat the label prior, so tasks are sampled {_blindly(campaign)}."
    if guides:
        stalled = _plateau(scored, models, question.name)
        note = stalled or "It beats the label prior on validation tasks."
    return ModelState(scored.version, trained_on, guides, note)


def why_no_predictions(
    campaign: Campaign, models: Models, question: Question | None
) -> Note | None:
    """None if there are some."""
    if question is None:
        return NO_QUESTION
    if not (campaign.config.text_fields or campaign.config.image_fields):
        return Note(
            "The model cannot read what these tasks show, so it predicts nothing from them."
        )
    if models.versions.latest() is None:
        answers = len(campaign.votes(question, campaign.rated & ~campaign.held_out))
        return Note(
            f"There is no model yet. The first is trained on {FIRST_MODEL_ANSWERS} answers outside "
            f"the test set, and there {'is' if answers == 1 else 'are'} {answers:,}."
        )
    scored = load_scored(models, campaign.pool, question)
    if scored is None:
        return Note(
            f"No model that knows the present labels of {question.name} has read the tasks yet."
        )
    if scored.head.weight > 0:
        return None
    return Note(
        "The model does no better yet than guessing the usual label mix, so its predictions are "
        "neither shown nor used. More answers usually change that."
    )


def _blindly(campaign: Campaign) -> str:
    name = "random" if campaign.policy.goal == "pool" else campaign.settings.sample_strategy
    at_random = name == "random" or sample_strategy(name).needs_predictions
    return "at random" if at_random else "by their answers alone, and otherwise at random"


@cached_for_latest
def _plateau(_: Scored, models: Models, question: str) -> str | None:
    checkpoints = []
    for version in models.versions.names():
        with suppress(AcalError, KeyError):
            facts = models.versions.facts(version)
            own = facts["questions"][question]
            checkpoints.append(Checkpoint(facts["answers"], own["validation_js"], own["prior_js"]))
    return plateau(checkpoints)


@dataclass(frozen=True)
class VersionScores:
    name: str
    trained_at: datetime
    answers: int
    model: str
    held_out: int
    """The answered test tasks that it predicted."""
    evaluation: Evaluation | None
    """None if there are none."""


def model_history(campaign: Campaign, models: Models, question: Question) -> list[VersionScores]:
    """The versions, all scored on today's held-out answers so that they can be compared.

    Oldest first, thinned if there are many. Versions that knew other labels are left out.
    """
    emails = tuple(annotator.email for annotator in campaign.annotators)
    votes = campaign.votes(question, campaign.rated)
    votes = votes.select(campaign.test_set[votes.item])
    items, position = np.unique(votes.item, return_inverse=True)
    item_ids = tuple(votes.item_ids[item] for item in items)
    votes = replace(votes, item_ids=item_ids, annotator_ids=emails, item=position)
    digests = campaign.pool.digests[items]

    def score(name: str) -> VersionScores | None:
        table, facts = models.scores.of_test_set(name), _facts(models, name)
        if table is None or facts is None or not _knows(facts, question):
            return None
        predicted, evaluation = table.rows_for(digests, question.name), None
        if (seen := ~np.isnan(predicted[:, 0])).any():
            prior = np.array(facts["questions"][question.name]["prior"])
            evaluation = compare_with_prior(
                votes.select(seen[votes.item]),
                np.where(seen[:, None], predicted, prior),
                prior,
                method=f"Model version {name}, scored on the held-out tasks that it never saw.",
            )
        trained_at, held_out = datetime.fromisoformat(facts["trained_at"]), int(seen.sum())
        return VersionScores(
            name, trained_at, facts["answers"], facts["model"], held_out, evaluation
        )

    names = models.versions.names()
    spread = np.linspace(0, len(names) - 1, min(len(names), _MOST_VERSIONS)).round().astype(int)
    return [version for at in spread if (version := score(names[at]))]


def count_outdated(models: Models, question: Question) -> int:
    """The versions that were trained before the question had its present labels."""
    return sum(
        not _knows(facts, question)
        for name in models.versions.names()
        if (facts := _facts(models, name))
    )


def _facts(models: Models, name: str) -> dict[str, Any] | None:
    try:
        return models.versions.facts(name)
    except AcalError:
        return None


def _knows(facts: dict[str, Any], question: Question) -> bool:
    return tuple(facts["questions"].get(question.name, {}).get("labels", ())) == question.labels


def score_model(
    campaign: Campaign,
    models: Models,
    name: str | None = None,
    scale: SoftLabels = "shares",
    judges: Judges | None = None,
) -> Evaluation:
    """The version that has scored the pool, on the answered test tasks that it never saw."""
    everything = campaign_annotations(campaign)
    question = everything.question(name)
    scored = load_scored(models, campaign.pool, question)
    if scored is None:
        raise AcalError(
            "There is no model to evaluate yet. One is trained while the server runs, once there "
            f"are {FIRST_MODEL_ANSWERS} answers.",
            Do("Train one now", Action.TRAIN),
        )
    item_ids, head = pd.Index(campaign.pool.item_ids), scored.head
    # A new seed or irr_percent can move tasks that this version learned from into the test set.
    unseen = campaign.test_set & ~item_ids.isin(head.trained_ids)
    unseen &= item_ids.isin(everything.items.index) & ~np.isnan(scored.logits[:, 0])
    annotations = replace(
        everything,
        table=everything.table[everything.table["item_id"].isin(item_ids[unseen])],
        items=everything.items.loc[item_ids[unseen]],
    )
    votes, logits = annotations.votes(question.name), scored.logits[unseen]
    if not len(votes):
        raise AcalError(
            f"None of the {unseen.sum()} held-out tasks has an answer yet. They are half of the "
            "random sample, so wait for their answers.",
            Change("Draw a larger random sample", "irr_percent"),
        )
    names = dict(
        zip((one.email for one in campaign.annotators), campaign.annotator_ids, strict=True)
    )
    voters = [names.get(votes.annotator_ids[annotator], "") for annotator in votes.annotator]
    return compare_with_prior(
        votes,
        head.team(logits),
        head.prior,
        personal=head.personal(logits[votes.item], voters),
        method=f"Version {scored.version} of the project's model, scored on its held-out tasks.",
        scale=scale,
        judges=judges,
    )


def export_latest(campaign: Campaign, models: Models, folder: Path) -> list[TeamHead]:
    """The version that `/predict` serves."""
    config, loaded = campaign.config, models.latest()
    fields: list[TextField | MediaField] = [*config.text_fields, *config.image_fields]
    if not fields:
        raise AcalError(
            "The project shows no text or image, so its model has nothing to predict from.",
            Do("Export its estimates for the tasks", Action.EXPORT_ESTIMATES),
        )
    if loaded is None or loaded.model.fields != len(fields):
        raise AcalError(
            "No model is trained on the present config yet.", Do("Train one first", Action.TRAIN)
        )
    version, model = loaded
    head = next(iter(model.heads.values()))
    origin = Origin(
        f"a Label Studio campaign, as its model version {version}",
        len(head.trained_ids),
        models.versions.facts(version)["answers"],
        len(head.members),
        by_workload=False,
    )
    votes = [campaign.votes(question, campaign.rated) for question in campaign.questions]
    return export(model, votes, fields, origin, folder)
