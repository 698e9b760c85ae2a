"""The IRR log and the adjudication queue. Both follow from the answers, so neither is stored."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from acal.analysis.coefficients import interval_alpha, krippendorff_alpha
from acal.analysis.evaluation import ENOUGH_ANSWERS
from acal.analysis.figure import Figure
from acal.analysis.samples import headline_version, version_rows
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.pilot import pilot_items
from acal.campaign.results import instruction_versions
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.views.pilot import is_at_pilot
from acal.campaign.views.scope import by_those_who_count
from acal.data.annotations import Indices, Mask
from acal.data.questions import Question
from acal.formats.pseudonyms import pseudonyms
from acal.routing.budget import costing, owed, sampled
from acal.routing.strategies.tally import Tally


class Outcome(StrEnum):
    WAITING = "waiting"
    UNANIMOUS = "unanimous"
    SPLIT = "split"
    SKIPPED = "skipped"
    COMPLETE = "complete"
    """It has its answers, but the config asks no question to compare them on."""
    EXHAUSTED = "exhausted"
    """It has no answer, and nobody is left to ask."""


@dataclass(frozen=True, eq=False)
class Review:
    campaign: Campaign
    outcomes: dict[int, Outcome]
    """By item, for the tasks of the log and the queue."""
    log: Indices
    """The random sample's tasks that someone has responded to, the latest first."""
    queue: Indices
    responses: Mask
    """By answer: the answers and skips of the people who were drawn at random."""

    def responses_to(self, item: int) -> list[tuple[str, dict[str, str] | None]]:
        """Each person's labels, or None for a skip."""
        campaign = self.campaign
        rows = campaign.answers[self.responses & (campaign.column("item") == item)]
        return [
            (campaign.annotators[person].email, None if skipped else campaign.readings[reading])
            for person, skipped, reading in zip(
                rows["annotator"], rows["skipped"], rows["reading"], strict=True
            )
        ]


def irr_table(found: Review, pseudonym_key: str | None = None) -> pd.DataFrame:
    """The log, with a row for each response and question. With no key, it names people."""
    campaign, pool = found.campaign, found.campaign.pool
    emails = [annotator.email for annotator in campaign.annotators]
    names = {} if pseudonym_key is None else pseudonyms(emails, pseudonym_key)
    rows = campaign.answers[found.responses & np.isin(campaign.column("item"), found.log)]
    columns = (rows[name] for name in ("item", "annotator", "skipped", "reading", "created_at"))
    return pd.DataFrame(
        [
            (
                pool.item_ids[item],
                "\n".join(pool.texts[item]),
                found.outcomes[item].value,
                names.get(emails[person], emails[person]),
                question,
                "" if skipped else campaign.readings[reading].get(question, ""),
                skipped,
                (at.date() if names else at).isoformat(),
            )
            for item, person, skipped, reading, at in zip(*columns, strict=True)
            for question in [question.name for question in campaign.questions] or [""]
        ],
        columns=["task", "text", "outcome", "annotator", "question", "label", "skipped", "at"],
    )


def headline_alpha(campaign: Campaign, question: Question) -> tuple[Figure, str]:
    """Alpha under one version of the instructions, with the tasks that it rests on in words."""
    numbers = pd.DataFrame({"instructions_version": campaign.column("config_version")})
    versions = version_rows(numbers, instruction_versions(campaign))

    def on(rows: Mask, tasks: str) -> tuple[Figure, str]:
        rows = rows & campaign.rated & (campaign.labels(question) >= 0)
        if len(versions) > 1:
            version = headline_version(versions, campaign.column("item"), rows)
            rows, tasks = rows & versions[version], f"{tasks} (instructions version {version})"
        votes = campaign.votes(question, rows)
        if votes.number is not None:
            return interval_alpha(votes.item, votes.number), tasks
        return krippendorff_alpha(votes.item_counts().astype(float), question), tasks

    if is_at_pilot(campaign):
        return on(pilot_items(campaign)[campaign.column("item")], "the pilot's tasks")
    if (sample := on(review(campaign).responses, "the random sample"))[0].n >= ENOUGH_ANSWERS:
        return sample
    return on(campaign.rated, "all tasks, since the random sample is small")


@cached_for_latest
def review(campaign: Campaign) -> Review:
    snapshot, settings = bare_snapshot(campaign), campaign.settings
    pool, policy, item = campaign.pool, settings.policy, campaign.column("item")
    responses = _responses(campaign)
    skipped = campaign.answers["skipped"].to_numpy(bool)
    answers = np.bincount(item[responses & ~skipped], minlength=len(pool))
    skips = np.bincount(item[responses & skipped], minlength=len(pool))
    pairs = Tally(snapshot, snapshot.pairs)
    # A small team, or one that is eligible only in part, may have no more people to ask.
    coming = owed(pairs, policy).random + pairs.by_item(pairs.open & snapshot.pairs.random)
    complete = (answers + skips >= policy.irr_annotators) | ((coming == 0) & snapshot.active.any())
    split = np.zeros(len(pool), dtype=bool)
    for question in campaign.questions:
        given = [
            reading[question.name] for reading in campaign.readings if question.name in reading
        ]
        votes = campaign.votes(question.including(given), responses & ~skipped)
        split |= (votes.item_counts() > 0).sum(axis=1) > 1

    def outcome(task: int) -> Outcome:
        if complete[task] and skips[task]:
            return Outcome.SKIPPED
        if not complete[task] or answers[task] < 2:
            return Outcome.WAITING
        if not campaign.questions:
            return Outcome.COMPLETE
        return Outcome.SPLIT if split[task] else Outcome.UNANIMOUS

    latest = campaign.answers[responses].groupby("item")["created_at"].max()
    log: Indices = latest.sort_values(ascending=False).index.to_numpy(np.int64)
    log = log[sampled(snapshot, policy)[log]]
    exhausted = dict.fromkeys(costing(snapshot, policy).exhausted.tolist(), Outcome.EXHAUSTED)
    outcomes = exhausted | {task: outcome(task) for task in log.tolist()}
    queued = {Outcome.SKIPPED, Outcome.EXHAUSTED}
    queued |= {Outcome.SPLIT} if settings.adjudicate_disagreements else set()
    undecided = pool.tasks["decision"].isna().to_numpy(bool)
    queue = sorted(task for task, found in outcomes.items() if found in queued and undecided[task])
    return Review(campaign, outcomes, log, np.array(queue, dtype=np.int64), responses)


def _responses(campaign: Campaign) -> Mask:
    people = len(campaign.annotators)
    drawn = campaign.assignments[campaign.assignments["random"].to_numpy(bool)]
    drawn_pairs = drawn["item"].to_numpy(np.int64) * people + drawn["annotator"].to_numpy(np.int64)
    person = campaign.column("annotator")
    at_random = np.isin(campaign.column("item") * people + person, drawn_pairs)
    current = campaign.answers["current"].to_numpy(bool)
    return np.asarray(at_random & by_those_who_count(campaign) & current)
