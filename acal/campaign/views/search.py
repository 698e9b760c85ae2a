"""Finding tasks. Each search returns item numbers, the best first."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from acal.analysis.distributions import entropy
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.embedding import nearness
from acal.campaign.learning.scores import informative_predictions
from acal.campaign.pool import Pool
from acal.campaign.views.holdout import campaign_estimator
from acal.campaign.views.model_state import why_no_predictions
from acal.campaign.workspace.models import Models
from acal.data.annotations import Indices, Mask
from acal.data.questions import Question
from acal.errors import AcalError
from acal.web.report.selections import contested_first

_TASK_NAME = re.compile(r"(?:task)?\s*#?(\d{1,17})", re.IGNORECASE | re.ASCII)
_contested_first = cached_for_latest(contested_first)


@dataclass(frozen=True, eq=False)
class Hits:
    items: Indices
    note: str = ""


def unlabelled(campaign: Campaign) -> Mask:
    answered = np.zeros(len(campaign.pool), dtype=bool)
    answered[campaign.column("item")[campaign.rated]] = True
    return np.asarray(campaign.pool.routable & ~answered)


def contested(campaign: Campaign, models: Models, question: Question) -> Hits:
    ranked = _contested_first(campaign_estimator(campaign, models, question)).index
    return Hits(pd.Index(campaign.pool.item_ids).get_indexer(ranked).astype(np.int64))


def most_uncertain(campaign: Campaign, models: Models, question: Question) -> Hits:
    predicted = informative_predictions(models, campaign.pool, question)
    if predicted is None:
        return Hits(
            np.empty(0, dtype=np.int64), why_no_predictions(campaign, models, question) or ""
        )
    items = np.flatnonzero(campaign.pool.routable & ~np.isnan(predicted[:, 0]))
    return Hits(items[np.argsort(-entropy(predicted[items]), kind="stable")])


def by_keyword(campaign: Campaign, words: str, among: Mask) -> Hits:
    """The tasks whose text holds every word, in any case; and the task with that id."""
    pool, wanted = campaign.pool, words.casefold().split()
    texts = _folded_texts(pool)
    items = np.flatnonzero(among).tolist()
    number, studio_ids = _TASK_NAME.fullmatch(words.strip()), pool.tasks["studio_id"].to_numpy()
    named = np.flatnonzero(among & (studio_ids == int(number[1]))).tolist() if number else []
    for word in wanted:
        items = [item for item in items if word in texts[item]]
    return Hits(np.array(list(dict.fromkeys(named + items)), dtype=np.int64))


def by_belief(
    campaign: Campaign, models: Models, question: Question, label: str, among: Mask
) -> Hits:
    """The tasks that the model finds likeliest to get this label."""
    column = question.labels.index(known_label(question, label))
    predicted = informative_predictions(models, campaign.pool, question)
    if predicted is None:
        why = why_no_predictions(campaign, models, question)
        raise AcalError(f"{why} Search by keyword or by meaning.")
    items = np.flatnonzero(among & ~np.isnan(predicted[:, 0]))
    return Hits(items[np.argsort(-predicted[items, column], kind="stable")])


def by_meaning(campaign: Campaign, models: Models, phrase: str, among: Mask) -> Hits:
    """The tasks nearest a phrase or a task (`#21`), of those that are embedded."""
    near, ready = nearness(campaign, models, phrase)
    items, missing = np.flatnonzero(among & ready), int((among & ~ready).sum())
    items = items[np.argsort(-near[items], kind="stable")]
    note = f"Tasks not yet embedded, and so not searched: {missing:,}. Search again to cover more."
    return Hits(items, note if missing else "")


def known_label(question: Question, label: str) -> str:
    """The label as the config spells it."""
    if label in question.labels:
        return label
    alike = [known for known in question.labels if known.casefold() == label.strip().casefold()]
    if len(alike) != 1:
        raise AcalError(
            f"{label!r} is not a label of {question.name!r}. "
            f"Choose one of: {', '.join(question.labels[:50])}."
        )
    return alike[0]


@cached_for_latest
def _folded_texts(pool: Pool) -> list[str]:
    return [" ".join(text).casefold() for text in pool.texts]
