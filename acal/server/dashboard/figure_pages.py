"""The overview, and the pages on agreement and on the model."""

from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from fastapi import APIRouter, Response

from acal.campaign.collected import Collected, current
from acal.campaign.history import Version, model_history
from acal.campaign.results import project_annotations
from acal.campaign.review import irr_table, review
from acal.campaign.scores import load_scored
from acal.campaign.serving import request_training
from acal.campaign.status import campaign_status
from acal.campaign.tasks import named_question, task_lines
from acal.campaign.team import screenings
from acal.errors import AcalError
from acal.formats.spreadsheet import write_csv
from acal.metrics.agreement import measure_agreement
from acal.metrics.breakdown import pair_heat_map
from acal.metrics.coefficients import krippendorff_alpha
from acal.metrics.evaluation import ENOUGH_ANSWERS
from acal.report.charts import Series
from acal.server.dashboard.visit import Manager
from acal.store.tables import now

router = APIRouter()

_ACTIVITY_COLUMNS = 14
_PAIRS_A_PAGE = 8
_CHARTED = ("js", "f1", "js_annotator", "f1_annotator")


@router.get("/")
def overview(visit: Manager) -> Response:
    campaign = visit.campaign
    status, reviewed = campaign_status(campaign), review(campaign)
    collected = reviewed.collected
    question = collected.questions[0]
    at_random = collected.rated & reviewed.responses
    sample, everything = (
        krippendorff_alpha(collected.votes(question, rows).item_counts().astype(float), question)
        for rows in (at_random, collected.rated)
    )
    screened = screenings(campaign, collected, question)
    flagged = [
        member
        for member in collected.members
        if member.email in screened and screened[member.email].flags and not member.left_out
    ]
    return visit.page(
        "overview.html",
        status=status,
        question=question,
        balance=collected.votes(question, collected.rated).annotator_counts().sum(axis=0).tolist(),
        alpha=sample if sample.n >= ENOUGH_ANSWERS else everything,
        alpha_at_random=sample.n >= ENOUGH_ANSWERS,
        activity=_activity(collected),
        queued=len(reviewed.queue),
        flagged=flagged,
        scheduler_problem=visit.services.scheduler.problem,
        studio_url=campaign.workspace.public_url,
    )


@router.get("/agreement")
def agreement(visit: Manager) -> Response:
    campaign, collected = visit.campaign, current(visit.campaign)
    question, annotations = (
        named_question(collected, visit.asked("question")),
        project_annotations(campaign),
    )
    measured = campaign.remember(
        f"agreement {question.name}",
        annotations,
        lambda: measure_agreement(annotations, question.name),
    )
    pairs, people = (measured.all or measured).pairs, sorted(annotations.annotators.index)
    pair = visit.asked("first"), visit.asked("second")
    if not (set(pair) <= set(people)) and len(pairs):
        pair = pairs["first"].iloc[0], pairs["second"].iloc[0]
    heat_map = None
    if set(pair) <= set(people) and pair[0] != pair[1]:
        heat_map = pair_heat_map(annotations.votes(question.name), *pair)
    return visit.page(
        "agreement.html",
        question=question,
        questions=collected.questions,
        agreement=measured,
        people=people,
        pair=pair,
        heat_map=heat_map,
        pairs=visit.part_of(pairs, _PAIRS_A_PAGE),
    )


@router.get("/agreement/log")
def irr_log(visit: Manager) -> Response:
    found = review(visit.campaign)
    collected, part = found.collected, visit.part_of(found.log)
    lines = task_lines(visit.campaign, collected, collected.questions[0], part.rows)
    return visit.page(
        "irr_log.html",
        part=part,
        entries=[
            (line, found.outcomes[item], found.responses_to(item))
            for line, item in zip(lines, part.rows, strict=True)
        ],
        tally=Counter(found.outcomes[item] for item in found.log),
        settings=visit.campaign.settings,
    )


@router.get("/agreement/log.csv")
def irr_log_file(visit: Manager) -> Response:
    def write(folder: Path) -> Path:
        path = folder / f"project-{visit.campaign.id}-irr-log.csv"
        write_csv(irr_table(review(visit.campaign)), path)
        return path

    return visit.download(write)


@router.get("/model")
def model(visit: Manager) -> Response:
    campaign, collected = visit.campaign, current(visit.campaign)
    question = named_question(collected, visit.asked("question"))
    versions = model_history(campaign, collected, question)
    judged = [version for version in versions if version.held_out >= ENOUGH_ANSWERS]
    return visit.page(
        "model.html",
        question=question,
        questions=collected.questions,
        scored=load_scored(campaign, collected.pool, question),
        versions=versions,
        charts={key: _series(judged, key) for key in _CHARTED} if len(judged) > 1 else {},
        test_tasks=int((collected.test_set & collected.pool.in_use).sum()),
    )


@router.post("/train")
def train(visit: Manager) -> Response:
    collected = current(visit.campaign)
    if not ((collected.rated | collected.imported) & ~collected.held_out).any():
        raise AcalError("There are no answers to train on yet. Label a few tasks first.")
    request_training(visit.campaign)
    return visit.done("Training will start in a moment. Routing goes on meanwhile.")


def _series(versions: list[Version], key: str) -> list[Series]:
    answers = [version.answers for version in versions]
    scored = [version.evaluation for version in versions if version.evaluation]
    return [
        Series("Model", answers, [getattr(found.scores, key) for found in scored]),
        Series("Prior", answers, [getattr(found.prior, key) for found in scored], reference=True),
    ]


def _activity(collected: Collected) -> tuple[str, list[tuple[str, int]]]:
    """Answers in each of the last days; or hours, or minutes, while the campaign is that young."""
    times = collected.answers["created_at"][collected.given]
    if times.empty:
        return "day", []
    local = now().astimezone()
    age = local - times.min()
    unit, step, form = "day", timedelta(days=1), "%d %b"
    if age < timedelta(minutes=_ACTIVITY_COLUMNS):
        unit, step, form = "minute", timedelta(minutes=1), "%H:%M"
    elif age < timedelta(hours=_ACTIVITY_COLUMNS):
        unit, step, form = "hour", timedelta(hours=1), "%H:%M"
    starts = pd.date_range(
        end=pd.Timestamp(local).floor(step), periods=_ACTIVITY_COLUMNS, freq=step
    )
    column = ((times - starts[0]) // step).to_numpy(np.int64).clip(max=_ACTIVITY_COLUMNS - 1)
    counts = np.bincount(column[column >= 0], minlength=_ACTIVITY_COLUMNS).tolist()
    return unit, list(zip(starts.strftime(form), counts, strict=True))
