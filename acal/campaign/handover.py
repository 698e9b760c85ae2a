"""Leaving to a judge the tasks that it can be trusted with. learning/audit.py keeps watch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from acal.analysis.handover import ALLOWANCE, RISK, TEAM, Curve, Gaps, curves
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.audit import JudgedSample, decided
from acal.campaign.models import Models
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Mask
from acal.data.questions import Question
from acal.errors import AcalError, Action, Change, Do, Note
from acal.numbers import count, joined, listing, money, percent
from acal.routing.budget import costing, owed, verdict_tasks, verdict_waits
from acal.routing.snapshot import Snapshot
from acal.store.judges import Handover

_WORTH_WAITING = 0.1
_ALLOWED = f"{100 * ALLOWANCE:g} points"


@dataclass(frozen=True, eq=False)
class Proposal:
    """The answer to "which tasks still need people?", or why there is none yet."""

    sentence: Note
    curve: Curve | None = None
    """Of the judge that can take the most."""
    notes: tuple[Note, ...] = ()
    cost: int | None = None
    """The answers that are still to pay for, if it is applied."""
    stage: float = 1
    in_force: bool = False

    @property
    def can_apply(self) -> bool:
        return bool(self.curve and self.curve.best)

    def to_dict(self) -> dict[str, Any]:
        curve = self.curve
        return {
            "sentence": self.sentence,
            "in_force": self.in_force,
            "judge": curve and curve.judge,
            "share": curve and curve.best and curve.best.share,
            "tasks": len(curve.left) if curve else None,
            "cost": self.cost,
            "curve": [
                {
                    "share": point.share,
                    "match": point.gaps[0].match,
                    "colleagues_match": point.gaps[0].colleagues_match,
                    "bound": min(point.worst.excess, 1),
                    "group": point.worst.group.name,
                }
                for point in (curve.points if curve else ())
            ],
            "notes": list(self.notes),
        }


def proposal(campaign: Campaign, models: Models) -> Proposal | None:
    """None without a judge."""
    if not campaign.questions or not campaign.judges.on(campaign.question()):
        return None
    return _proposal((campaign, models.scored_at()), models)


@cached_for_latest
def _proposal(stamp: tuple[Campaign, int | None], models: Models) -> Proposal:
    campaign, judged = stamp[0], JudgedSample(stamp[0], models)
    if campaign.left_to_judge is not None:
        return _in_force(judged)
    snapshot = bare_snapshot(campaign)
    stage, waiting = _stage(campaign, snapshot)
    tested = verdict_tasks(snapshot, campaign.policy, stage)
    more = f"{count(waiting, 'more answer')} in the random sample, which people are given first"
    if obstacle := _obstacle(campaign, tested if stage else None):
        return Proposal(obstacle)
    if not stage:
        return Proposal(Note(f"A first verdict takes about {more}."))
    trusts = {judge: judged.trust_in(judge) for judge in campaign.pool_judges}
    if not all(np.isfinite(one[tested]).any() for one in trusts.values()):
        return Proposal(Note("The verdict waits for the tasks of the random sample to be scored."))
    evidence = [
        replace(one, sample=one.sample.select(tested[one.sample.item])) for one in judged.evidence
    ]
    curve = curves(evidence, trusts)[0]
    if not curve.best:
        unsure = Note(f"Nothing can be promised yet. The full verdict takes about {more}.")
        return Proposal(unsure if waiting else _refusal(campaign, curve), curve)
    left = np.isin(np.arange(len(tested)), curve.left)
    after = replace(snapshot, left_to_judge=left, verdict_percent=stage * snapshot.verdict_percent)
    cost, otherwise = _cost(campaign, after), _cost(campaign, snapshot)
    groups = any(gap.group.kind == "bound" and gap.group.name != TEAM for gap in curve.best.gaps)
    sentence = Note(
        f"Leave these {percent(left.sum() / snapshot.routable.sum())} of the tasks to "
        f"{curve.judge}, and with {1 - RISK:.0%} confidence it matches a member of your team there "
        f"as often as a colleague does, less {_ALLOWED}{', in every camp and group' * groups}; "
        f"people on the rest and the audit will cost {_priced(campaign, cost)}, in place of "
        f"{_priced(campaign, otherwise)}."
    )
    notes = _limits(judged, curve.judge)
    if waiting and curve.trusted - curve.best.share >= _WORTH_WAITING:
        notes += (Note(f"More may be left to it after about {more}."),)
    return Proposal(sentence, curve, notes, cost, stage)


def _stage(campaign: Campaign, snapshot: Snapshot) -> tuple[float, int]:
    """The last that the sample has reached, or 0; and the answers that the next one waits for."""
    waits = verdict_waits(snapshot, campaign.policy)
    reached = max((at for at in waits if not waits[at] or campaign.progress.finished), default=0)
    return reached, next((waits[at] for at in waits if at > reached), 0)


def _obstacle(campaign: Campaign, tested: Mask | None) -> Note | None:
    """`tested` are the tasks of the stage that the sample has reached."""
    if campaign.policy.goal == "pool":
        return Note(
            "The goal is the pool's prevalence, so most tasks get no answer as it is, and the "
            "model's labels already narrow the margin."
        )
    if not campaign.pool_judges:
        return Note("Tasks can be left to a model once it has labelled half of them.")
    answers = campaign.votes(campaign.question(), campaign.rated).item_counts().sum(axis=1)
    if tested is not None and not (answers[tested] > 1).any():
        return Note(
            "A verdict takes a random sample in which two or more people answer each task.",
            Do("Add people", Action.ADD_ANNOTATORS),
            Change("Or set the sample's size", "irr_percent"),
        )
    return None


def _refusal(campaign: Campaign, curve: Curve) -> Note:
    point, start = curve.nearest, f"No tasks can be left to {curve.judge}"
    if len(campaign.pool_judges) > 1:
        start += ", which comes nearest"
    if point.holds:
        return Note(
            f"{start}: on {percent(1 - curve.trusted)} of them, most of the team or of one of its "
            "groups is expected to answer otherwise."
        )
    gap, larger = point.worst, Change("A larger random sample would tell", "irr_percent")
    if gap.excess == np.inf:
        return Note(f"{start}: the random sample has too few answers from {gap.whom}.", larger)
    found = f"{start}. Even on its best {percent(point.share)}, {gap}"
    if gap.measured > ALLOWANCE:
        return Note(f"{found}.")
    return Note(f"{found}, and the gap could be {100 * gap.high:.0f} points.", larger)


def _cost(campaign: Campaign, snapshot: Snapshot) -> int:
    policy = campaign.policy
    cost, debt = costing(snapshot, policy), owed(snapshot, policy)
    team = int(snapshot.active.sum()) + snapshot.expected_annotators
    most = min(policy.max_annotations, team or policy.max_annotations)
    room = np.maximum(most - snapshot.by_item(snapshot.answered), 0) * snapshot.for_people
    drawn = debt.random + snapshot.by_item(snapshot.open & snapshot.pairs.random)
    return max(min(cost.budget - cost.spent, int(np.maximum(room, drawn).sum())), 0)


def _priced(campaign: Campaign, answers: int) -> str:
    rate, currency = campaign.settings.pay_per_answer, campaign.settings.currency
    pay = f" ({money(rate * answers, currency)})" if rate else ""
    return count(answers, "answer") + pay


def _limits(judged: JudgedSample, judge: str) -> tuple[Note, ...]:
    """What the promise does not cover."""
    campaign, notes = judged.campaign, []
    own = [one for one in judged.evidence if judge in one.judges.names]
    if small := sorted({g.name for one in own for g in one.groups if g.kind == "small"}):
        notes.append(
            Note(
                f"These groups are too small to promise anything for: {listing(small)}. The "
                "model is only held back where their answers clearly go against it."
            )
        )
    tested: list[Question] = [one.sample.question for one in own]
    others = [repr(one.name) for one in campaign.questions if one not in tested]
    if others or campaign.config.needs_results:
        what = joined(others) or "what has no labels, such as spans"
        notes.append(Note(f"The promise does not cover {what}, which nobody will answer there."))
    return tuple(notes)


def _in_force(judged: JudgedSample) -> Proposal:
    campaign, handover, left = (
        judged.campaign,
        judged.campaign.handover,
        judged.campaign.left_to_judge,
    )
    assert handover is not None
    assert left is not None
    left = left & campaign.pool.routable
    bare = left.sum() - left[np.unique(campaign.column("item")[campaign.rated])].sum()
    words = f"{count(left.sum(), 'task')} are left to {handover.judge}, {bare:,} with no answer."
    audited = np.isin(np.arange(len(left)), judged.audited(handover)) & left
    if (
        judged.evidence
        and (gap := Gaps(judged.evidence, handover.judge).on(audited, RISK)[0]).tasks
    ):
        words += f" On the {count(gap.tasks, 'task')} audited since, {gap}."
    return Proposal(Note(words), notes=_limits(judged, handover.judge), in_force=True)


def handover_problems(campaign: Campaign) -> Iterator[Note]:
    if campaign.handover and campaign.handover.paused:
        yield Note(
            f"{campaign.handover.paused} The tasks that were left to it go to people again.",
            Do("See what can be left to it now", Action.HAND_OVER),
        )


def ready_verdict(campaign: Campaign, snapshot: Snapshot) -> Note | None:
    """Said once the sample allows for one, as each further answer could have been spared."""
    if campaign.handover or campaign.progress.finished or not campaign.verdict_percent:
        return None
    stage, waiting = _stage(campaign, snapshot)
    if not stage or _obstacle(campaign, verdict_tasks(snapshot, campaign.policy, stage)):
        return None
    return Note(
        f"The random sample is large enough for {'a first' if waiting else 'the'} verdict on "
        f"{listing(campaign.pool_judges)}.",
        Do("See which tasks still need people", Action.HAND_OVER),
    )


def handover_notes(campaign: Campaign, snapshot: Snapshot) -> Iterator[Note]:
    if campaign.handover and campaign.left_to_judge is not None:
        left = count((campaign.left_to_judge & campaign.pool.routable).sum(), "task")
        yield Note(f"Left to {campaign.handover.judge}, under a random audit: {left}.")
    elif verdict := ready_verdict(campaign, snapshot):
        yield verdict


def hand_over(project: AttachedProject) -> Note:
    """Apply the proposal as it now stands, and say what that is."""
    campaign = project.campaign()
    found = proposal(campaign, project.models)
    if found is None:
        raise AcalError("The project holds no model's labels, so no task can be left to one.")
    if found.in_force:
        raise AcalError(found.sentence.after("Tasks are already left to a model."))
    if not (found.curve and found.curve.best):
        raise AcalError(found.sentence)
    curve = found.curve
    tasks, labels = decided(campaign, curve.judge, curve.ranking, curve.left)
    handover = Handover(
        judge=curve.judge,
        question=campaign.question().name,
        share=found.curve.best.share,
        stage=found.stage * campaign.verdict_percent / campaign.full_verdict_percent,
        after_answer=int(campaign.answers["id"].max()),
        tested=len(tasks),
        tasks=tasks,
        labels=labels,
        paused=None,
    )
    with project.locked(), project.store() as store:
        store.project.require_attached()
        store.judges.hand_over(handover)
        store.project.finished = None
    return Note(
        f"{count(len(curve.left), 'task')} are left to {curve.judge}. People on the rest and the "
        f"audit will cost {_priced(campaign, found.cost or 0)}."
    )


def take_back(project: AttachedProject) -> str:
    with project.locked(), project.store() as store:
        if not (handover := store.judges.handover()):
            raise AcalError("No tasks are left to a model.")
        store.project.require_attached()
        store.judges.delete(handover)
        store.project.finished = None
        return f"The tasks that were left to {handover.judge} go back to people."
