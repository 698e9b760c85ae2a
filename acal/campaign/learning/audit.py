"""A campaign's judges beside its random sample, and the audit of what is left to one."""

import logging
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.handover import (
    Evidence,
    Gaps,
    overall_trust,
    smallest_share,
    team_groups,
    trust,
)
from acal.campaign.campaign import Campaign
from acal.campaign.learning.scores import campaign_estimator, load_scored
from acal.campaign.models import Models
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Floats, Indices, Mask
from acal.routing.random_sample import tickets
from acal.store.judges import Handover

_log = logging.getLogger(__name__)

_MOST_RELABELLED = 0.05


class JudgedSample:
    """A campaign's judges beside its random sample. Each part is costly, and is made when asked."""

    def __init__(self, campaign: Campaign, models: Models) -> None:
        self.campaign, self._models = campaign, models

    @cached_property
    def drawn(self) -> Mask:
        """By answer: its author and its task were drawn at random."""
        campaign, pair = self.campaign, ["task_id", "annotator_id"]
        rows = campaign.assignments
        pairs = pd.MultiIndex.from_frame(rows.loc[rows["random"].to_numpy(bool), pair])
        return np.asarray(
            campaign.rated & pd.MultiIndex.from_frame(campaign.answers[pair]).isin(pairs)
        )

    @cached_property
    def evidence(self) -> list[Evidence]:
        """For each question that a judge labels, and that has been put to people."""
        campaign, judges = self.campaign, self.campaign.judges_by_question()
        attributes = pd.DataFrame([annotator.attributes for annotator in campaign.annotators])
        every = (campaign.votes(q, campaign.rated) for q in campaign.questions if q.name in judges)
        return [
            Evidence(
                campaign.votes(votes.question, self.drawn),
                judges[votes.question.name],
                team_groups(votes, attributes),
            )
            for votes in every
            if len(votes)
        ]

    @cached_property
    def _trusts(self) -> list[dict[str, Floats]]:
        return [
            trust(one, campaign_estimator(self.campaign, self._models, one.sample.question, True))
            for one in self.evidence
        ]

    def audited(self, handover: Handover) -> Indices:
        """The items that have had an answer in the random sample since, the latest first."""
        answers = self.campaign.answers[self.drawn]
        latest = answers[answers["id"] > handover.after_answer].sort_values("id", ascending=False)
        return np.asarray(latest["item"].unique(), dtype=np.int64)

    def trust_in(self, judge: str) -> Floats:
        """By item; NaN for a task that it has not labelled, or whose text is yet to be scored."""
        campaign, pool = self.campaign, self.campaign.pool
        lots = tickets(pool.sample_ids, campaign.policy.seed + 1)
        ready, scored = pool.routable, load_scored(self._models, pool, campaign.question())
        if scored and scored.head.weight:
            ready = ready & ~np.isnan(scored.logits[:, 0])
        return np.where(ready, overall_trust(self._trusts, judge, lots), np.nan)


def decided(
    campaign: Campaign, judge: str, items: Indices, left: Indices
) -> tuple[list[int], list[int]]:
    digests = campaign.judges.label_digests(judge, campaign.questions)[items]
    ids = campaign.pool.tasks["id"].to_numpy()[items]
    return ids.tolist(), (digests * np.isin(items, left)).tolist()


def review(project: AttachedProject, campaign: Campaign) -> None:
    """Size the sample for the team's groups, audit the handover, and decide on new tasks."""
    judged, handover = JudgedSample(campaign, project.models), campaign.handover
    changes: dict[str, Any] = {}
    if handover and not handover.paused and campaign.policy.goal == "tasks":
        if paused := _breach(judged, handover):
            _log.warning("%s: %s", campaign.progress.title, paused)
            changes = {"paused": paused}
        elif len((new := _new_tasks(judged, handover))[0]):
            changes = {"tasks": handover.tasks + new[0], "labels": handover.labels + new[1]}
    smallest = smallest_share(group for one in judged.evidence for group in one.groups)
    if not changes and smallest == campaign.progress.smallest_group:
        return
    with project.locked(), project.store() as store:
        store.project.smallest_group = smallest
        stored = store.judges.handover()
        # The manager may have ended it meanwhile, or begun another.
        if stored and handover and stored.labels == handover.labels:
            for name, value in changes.items():
                setattr(stored, name, value)


def _breach(judged: JudgedSample, handover: Handover) -> str | None:
    campaign, judge, left = judged.campaign, handover.judge, judged.campaign.left_to_judge
    if not campaign.questions or campaign.question().name != handover.question:
        return f"{judge} was tested while another question drove routing."
    promised = campaign.pool.positions(handover.tasks)[np.array(handover.labels) > 0]
    promised = promised[(promised >= 0) & campaign.pool.routable[promised]]
    if left is None or (~left[promised]).sum() > _MOST_RELABELLED * len(promised):
        return f"The labels of {judge} have changed since they were tested."
    if not any(judge in one.judges.names for one in judged.evidence):
        return f"The answers that {judge} was tested on no longer count."
    if gap := Gaps(judged.evidence, judge).drift(left, judged.audited(handover)):
        return f"The audit found {judge} falling short: on {gap.tasks:,} tasks, {gap}."
    return None


def _new_tasks(judged: JudgedSample, handover: Handover) -> tuple[list[int], list[int]]:
    """One is left to the judge if it is trusted as much as the last of those that were tested."""
    campaign, known = judged.campaign, judged.campaign.pool.positions(handover.tasks)
    waiting = campaign.judges.label_digests(handover.judge, campaign.questions) > 0
    waiting[known[known >= 0]] = False
    if not (waiting & campaign.pool.routable).any():
        return [], []
    trusted, tested = judged.trust_in(handover.judge), known[: handover.tested]
    if np.isnan(earlier := trusted[tested[tested >= 0]]).mean() > 0.5:
        return [], []
    new = np.flatnonzero(waiting & np.isfinite(trusted))
    least = max(np.nanquantile(earlier, 1 - handover.share), 0)
    return decided(campaign, handover.judge, new, new[trusted[new] >= least])
