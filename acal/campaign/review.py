"""The IRR log and the adjudication queue. Both follow from the answers, so neither is stored."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from acal.annotations import Indices, Mask
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected, load_collected
from acal.campaign.snapshot import bare_snapshot
from acal.settings.fields import CampaignSettings
from acal.store.tables import Status
from acal.strategies.budget import costing, owed, sampled
from acal.strategies.snapshot import Snapshot
from acal.strategies.tally import Tally


class Outcome(StrEnum):
    WAITING = "waiting"
    UNANIMOUS = "unanimous"
    SPLIT = "split"
    SKIPPED = "skipped"
    EXHAUSTED = "exhausted"
    """It has no answer, and nobody is left to ask."""


@dataclass(frozen=True, eq=False)
class Review:
    collected: Collected
    outcomes: dict[int, Outcome]
    """By item, for the tasks of the log and the queue."""
    log: Indices
    """The random sample's tasks that someone has responded to, the latest first."""
    queue: Indices
    responses: Mask
    """By answer: the answers and skips of the people who were drawn at random."""

    def responses_to(self, item: int) -> list[tuple[str, dict[str, str] | None]]:
        """Each person's labels, or None for a skip."""
        collected = self.collected
        rows = collected.answers[self.responses & (collected.column("item") == item)]
        return [
            (collected.members[person].email, None if skipped else collected.readings[reading])
            for person, skipped, reading in zip(
                rows["annotator"], rows["skipped"], rows["reading"], strict=True
            )
        ]


def review(campaign: Campaign) -> Review:
    with campaign.ledger() as ledger:
        collected, settings = load_collected(campaign, ledger), campaign.settings
        return campaign.remember(
            "review",
            collected,
            lambda: _review(collected, bare_snapshot(ledger, collected, settings), settings),
        )


def irr_table(found: Review) -> pd.DataFrame:
    """The log, with a row for each response and question."""
    collected, pool = found.collected, found.collected.pool
    rows = collected.answers[found.responses & np.isin(collected.column("item"), found.log)]
    columns = (rows[name] for name in ("item", "annotator", "skipped", "reading", "created_at"))
    return pd.DataFrame(
        [
            (
                pool.item_ids[item],
                "\n".join(pool.texts[item]),
                found.outcomes[item].value,
                collected.members[person].email,
                question.name,
                "" if skipped else collected.readings[reading].get(question.name, ""),
                skipped,
                at.isoformat(),
            )
            for item, person, skipped, reading, at in zip(*columns, strict=True)
            for question in collected.questions
        ],
        columns=["task", "text", "outcome", "annotator", "question", "label", "skipped", "at"],
    )


def _review(collected: Collected, snapshot: Snapshot, settings: CampaignSettings) -> Review:
    pool, policy, item = collected.pool, settings.policy, collected.column("item")
    responses = _responses(collected)
    skipped = collected.answers["skipped"].to_numpy(bool)
    answers = np.bincount(item[responses & ~skipped], minlength=len(pool))
    skips = np.bincount(item[responses & skipped], minlength=len(pool))
    pairs = Tally(snapshot, snapshot.pairs)
    # A small team, or one that is eligible only in part, may have no more people to ask.
    coming = owed(pairs, policy).random + pairs.by_item(pairs.open & snapshot.pairs.random)
    complete = (answers + skips >= policy.irr_annotators) | ((coming == 0) & snapshot.active.any())
    split = np.zeros(len(pool), dtype=bool)
    for question in collected.questions:
        split |= (collected.votes(question, responses & ~skipped).item_counts() > 0).sum(axis=1) > 1

    def outcome(task: int) -> Outcome:
        if complete[task] and skips[task]:
            return Outcome.SKIPPED
        if not complete[task] or answers[task] < 2:
            return Outcome.WAITING
        return Outcome.SPLIT if split[task] else Outcome.UNANIMOUS

    latest = collected.answers[responses].groupby("item")["created_at"].max()
    log: Indices = latest.sort_values(ascending=False).index.to_numpy(np.int64)
    log = log[sampled(snapshot, policy)[log]]
    exhausted = dict.fromkeys(costing(snapshot, policy).exhausted.tolist(), Outcome.EXHAUSTED)
    outcomes = exhausted | {task: outcome(task) for task in log.tolist()}
    queued = {Outcome.SKIPPED, Outcome.EXHAUSTED}
    queued |= {Outcome.SPLIT} if settings.adjudicate_disagreements else set()
    undecided = pool.tasks["verdict"].isna().to_numpy(bool)
    queue = sorted(task for task, found in outcomes.items() if found in queued and undecided[task])
    return Review(collected, outcomes, log, np.array(queue, dtype=np.int64), responses)


def _responses(collected: Collected) -> Mask:
    people = len(collected.members)
    drawn = collected.assignments[collected.assignments["random"].to_numpy(bool)]
    drawn_pairs = drawn["item"].to_numpy(np.int64) * people + drawn["annotator"].to_numpy(np.int64)
    counted = np.array(
        [member.status != Status.IMPORTER and not member.left_out for member in collected.members],
        dtype=bool,
    )
    person = collected.column("annotator")
    at_random = np.isin(collected.column("item") * people + person, drawn_pairs)
    return np.asarray(at_random & counted[person] & collected.answers["current"].to_numpy(bool))
