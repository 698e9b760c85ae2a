"""Lists of tasks, one task, the search that fixes skew, and adjudication."""

import numpy as np
from fastapi import APIRouter, Response

from acal.campaign import search
from acal.campaign.collected import Collected, current
from acal.campaign.review import review
from acal.campaign.search import Hits
from acal.campaign.tasks import named_question, task_detail, task_lines
from acal.errors import AcalError
from acal.management import adjudicating, assigning
from acal.questions import Question
from acal.routing.jobs import own_workspace
from acal.server.dashboard.visit import Manager, Visit
from acal.store.tables import Status

router = APIRouter()

_EMBEDDING_SECONDS = 5
_LONGEST_PHRASE = 500


@router.get("/tasks")
def tasks(visit: Manager) -> Response:
    campaign, collected = visit.campaign, current(visit.campaign)
    question, pool = named_question(collected, visit.asked("question")), collected.pool
    view = "search" if visit.asked("q") else visit.asked("view")
    if view == "search":
        hits = search.by_keyword(campaign, collected, visit.asked("q"), np.ones(len(pool), bool))
    elif view == "uncertain":
        hits = search.most_uncertain(campaign, collected, question)
    elif view == "prioritised":
        hits = Hits(np.flatnonzero(pool.flag("prioritised") & pool.in_use))
    elif view == "decided":
        hits = Hits(np.flatnonzero(pool.tasks["verdict"].notna().to_numpy(bool) & pool.in_use))
    elif view == "discarded":
        hits = Hits(np.flatnonzero(~pool.in_use))
    else:
        view, hits = "contested", search.most_contested(collected, question)
    return _listing(visit, "tasks.html", collected, question, hits, view=view)


@router.get("/tasks/{name}")
def task(visit: Manager, name: str) -> Response:
    detail, collected = task_detail(visit.campaign, name), current(visit.campaign)
    asked = {
        row.annotator for row in detail.assignments if row.state not in ("expired", "withdrawn")
    }
    active = (member.email for member in collected.members if member.status == Status.ACTIVE)
    return visit.page(
        "task.html",
        task=detail,
        questions=collected.questions,
        free=sorted(set(active) - asked),
        studio_url=visit.campaign.workspace.public_url,
    )


@router.get("/balance")
def balance(visit: Manager) -> Response:
    campaign, collected = visit.campaign, current(visit.campaign)
    question, among = (
        named_question(collected, visit.asked("question")),
        search.unlabelled(collected),
    )
    phrase, label = visit.asked("q")[:_LONGEST_PHRASE], visit.asked("label")
    hits = Hits(np.empty(0, dtype=np.int64))
    try:
        if label:
            hits = search.by_belief(campaign, collected, question, label, among)
        elif phrase and visit.asked("by") == "meaning":
            visit.services.predictor.call(_embed, campaign.id, phrase)
            hits = search.by_meaning(campaign, collected, phrase, among)
        elif phrase:
            hits = search.by_keyword(campaign, collected, phrase, among)
    except AcalError as error:
        hits = Hits(hits.items, str(error))
    counts = collected.votes(question, collected.rated).annotator_counts().sum(axis=0).tolist()
    values = {"counts": counts, "unlabelled": int(among.sum()), "searched": bool(phrase or label)}
    return _listing(visit, "balance.html", collected, question, hits, **values)


@router.get("/adjudication")
def adjudication(visit: Manager) -> Response:
    found = review(visit.campaign)
    collected = found.collected
    return _listing(
        visit,
        "adjudication.html",
        collected,
        collected.questions[0],
        Hits(found.queue),
        review=found,
        settings=visit.campaign.settings,
    )


@router.post("/tasks/prioritise")
def prioritise(visit: Manager) -> Response:
    first = not visit.field("undo")
    return visit.done(assigning.prioritise(visit.campaign, visit.fields("task"), first))


@router.post("/tasks/assign")
def assign(visit: Manager) -> Response:
    return visit.done(assigning.assign(visit.campaign, visit.field("task"), visit.fields("email")))


@router.post("/tasks/withdraw")
def withdraw(visit: Manager) -> Response:
    emails = visit.fields("email")
    return visit.done(assigning.withdraw(visit.campaign, visit.field("task"), emails))


@router.post("/tasks/decide")
def decide(visit: Manager) -> Response:
    campaign, name, verdict = visit.campaign, visit.field("task"), visit.field("verdict")
    if verdict == "disagreement":
        return visit.done(adjudicating.keep_disagreement(campaign, name))
    if verdict == "discard":
        return visit.done(adjudicating.discard(campaign, [name]))
    if verdict == "undo":
        return visit.done(adjudicating.undo_decision(campaign, name))
    chosen = {key: visit.field(key) for key in visit.form if key.startswith("label:")}
    labels = {key.removeprefix("label:"): label for key, label in chosen.items() if label}
    return visit.done(adjudicating.settle(campaign, name, labels))


@router.post("/tasks/restore")
def restore(visit: Manager) -> Response:
    names = visit.fields("task")
    # A deleted task comes back under a new id, so its own page is gone.
    to = "tasks?view=discarded" if any(name.startswith("deleted") for name in names) else ""
    return visit.done(adjudicating.restore(visit.campaign, names), to)


def _listing(
    visit: Visit,
    template: str,
    collected: Collected,
    question: Question,
    hits: Hits,
    **more: object,
) -> Response:
    part = visit.part_of(hits.items)
    return visit.page(
        template,
        question=question,
        questions=collected.questions,
        part=part,
        lines=task_lines(visit.campaign, collected, question, part.rows),
        note=hits.note,
        **more,
    )


def _embed(project: int, phrase: str) -> None:
    """Runs in the model's process, and leaves its vectors in the cache on disk."""
    search.embed_for_search(own_workspace().campaign(project), phrase, _EMBEDDING_SECONDS)
