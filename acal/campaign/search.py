"""Finding tasks. Each search returns item numbers, the best first."""

import math
import time
from dataclasses import dataclass

import numpy as np

from acal.annotations import Indices, Mask
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected, current
from acal.campaign.embedding import embed_missing, pool_embeddings
from acal.campaign.tasks import predictions
from acal.errors import AcalError
from acal.metrics.distributions import entropy
from acal.questions import Question
from acal.report.selections import contested_first

NO_PREDICTIONS = "No model beats the label prior yet, so it has no belief about any one text."


@dataclass(frozen=True, eq=False)
class Hits:
    items: Indices
    note: str = ""


def unlabelled(collected: Collected) -> Mask:
    answered = np.zeros(len(collected.pool), dtype=bool)
    answered[collected.column("item")[collected.rated]] = True
    return np.asarray(collected.pool.routable & ~answered)


def most_contested(collected: Collected, question: Question) -> Hits:
    return Hits(contested_first(collected.votes(question, collected.rated).item_counts(), question))


def most_uncertain(campaign: Campaign, collected: Collected, question: Question) -> Hits:
    predicted = predictions(campaign, collected, question)
    if predicted is None:
        return Hits(np.empty(0, dtype=np.int64), NO_PREDICTIONS)
    items = np.flatnonzero(collected.pool.routable & ~np.isnan(predicted[:, 0]))
    return Hits(items[np.argsort(-entropy(predicted[items]), kind="stable")])


def by_keyword(campaign: Campaign, collected: Collected, words: str, among: Mask) -> Hits:
    """The tasks whose text holds every word, in any case; and the task with that id."""
    pool, wanted = collected.pool, words.casefold().split()
    texts = campaign.remember(
        "folded texts", pool, lambda: [" ".join(text).casefold() for text in pool.texts]
    )
    items = np.flatnonzero(among).tolist()
    named = [item for item in items if pool.item_ids[item] == words.strip()]
    for word in wanted:
        items = [item for item in items if word in texts[item]]
    return Hits(np.array(list(dict.fromkeys(named + items)), dtype=np.int64))


def by_belief(
    campaign: Campaign, collected: Collected, question: Question, label: str, among: Mask
) -> Hits:
    """The tasks that the model finds likeliest to get this label."""
    column = question.labels.index(known_label(question, label))
    predicted = predictions(campaign, collected, question)
    if predicted is None:
        raise AcalError(f"{NO_PREDICTIONS} Search by keyword or by meaning.")
    items = np.flatnonzero(among & ~np.isnan(predicted[:, 0]))
    return Hits(items[np.argsort(-predicted[items, column], kind="stable")])


def by_meaning(campaign: Campaign, collected: Collected, phrase: str, among: Mask) -> Hits:
    """The tasks nearest a phrase, of those that `embed_for_search` has reached."""
    vectors, ready = pool_embeddings(campaign, collected.pool)
    items, missing = np.flatnonzero(among & ready), int((among & ~ready).sum())
    if len(items):
        nearness = (vectors @ campaign.embedder.embed([phrase])[0])[items]
        items = items[np.argsort(-nearness, kind="stable")]
    note = f"Tasks not yet embedded, and so not searched: {missing:,}. Search again to cover more."
    return Hits(items, note if missing else "")


def embed_for_search(campaign: Campaign, phrase: str, seconds: float = math.inf) -> None:
    """Embed the phrase, and for about this long whatever routing has had no need to embed."""
    campaign.embedder.embed([phrase])
    embed_missing(campaign, current(campaign), time.monotonic() + seconds)


def known_label(question: Question, label: str) -> str:
    """The label as the config spells it."""
    if label in question.labels:
        return label
    alike = [known for known in question.labels if known.casefold() == label.strip().casefold()]
    if len(alike) != 1:
        raise AcalError(
            f"{label!r} is not a label of {question.name!r}. "
            f"Choose one of: {', '.join(question.labels)}."
        )
    return alike[0]
