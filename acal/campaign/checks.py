"""Attention checks: reading them from a table, putting one into an inbox, and grading it.

They go straight into an inbox and are no tasks of the campaign, so no figure has to leave them out.
"""

import json
import random
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from acal.campaign import marks
from acal.campaign.campaign import current_config
from acal.campaign.learning.suggestions import suggestions
from acal.campaign.links import gateway_url
from acal.campaign.seats import stored_terms
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.workspace import AttachedProject
from acal.data.label_config import LabelConfig
from acal.data.results import Result, chosen_values
from acal.errors import AcalError
from acal.formats.containers.opening import Input, open_table
from acal.formats.containers.table import Table
from acal.numbers import count
from acal.store.annotators import Status
from acal.store.checks import Check, CheckCopy, Outcome
from acal.store.joining import PartState, Reason
from acal.store.links import Standing
from acal.store.rows import now

_random = random.SystemRandom()


def set_checks(project: AttachedProject, source: Input | None) -> int:
    """Replace them with a table's rows: the fields that the config shows, and the right answer."""
    with project.store() as store:
        config = current_config(store)
    checks = []
    if source is not None:
        gateway_url(project.workspace.deployment)
        names = [*config.shown_fields, *(control.name for control in config.controls)]
        checks = _read(open_table(source, names), config)
        # A check without them would stand out among tasks that have label suggestions.
        texts = [config.text(check.data) for check in checks]
        embedder = partial(project.models.text_embedder, project.campaign())
        hints = suggestions(config, project.settings, embedder, texts)
        for check, hint in zip(checks, hints, strict=True):
            check.data = check.data | hint
    with project.store() as store:
        store.checks.replace(checks)
    return len(checks)


def _read(table: Table, config: LabelConfig) -> list[Check]:
    columns = {name.strip().casefold(): name for name in table.columns}
    questions = [q for q in config.questions() if q.name.casefold() in columns]
    missing = sorted(name for name in config.shown_fields if name.casefold() not in columns)
    if missing or not questions:
        asked = ", ".join(question.name for question in config.questions()) or "none here"
        raise AcalError(
            f"{table.name} needs a column for each field that the labelling config shows "
            f"({', '.join(sorted(config.shown_fields))}), and the right answer in a column named "
            f"after a question ({asked}). It has {', '.join(table.columns)}."
        )
    answers = {
        question.name: table.tidy(columns[question.name.casefold()]) for question in questions
    }
    checks = []
    for row, cells in table.frame.iterrows():
        data = config.shown_data(
            {name: _value(cells[columns[name.casefold()]]) for name in config.shown_fields}
        )
        expected = {
            question.name: _label(table, row, typed, question.labels, config)
            for question in questions
            if (typed := answers[question.name].get(row)) and isinstance(typed, str)
        }
        if not expected or config.shows_nothing(data):
            raise table.error(row, "a check needs both something to show and its right answer.")
        checks.append(Check(data=data, expected=expected))
    if not checks:
        raise AcalError(f"{table.name} has no rows. Give one for each check.")
    return checks


def _label(
    table: Table, row: object, typed: str, labels: Sequence[str], config: LabelConfig
) -> str:
    """The stored label, given as itself or in the words that annotators see."""
    titles = (pair for control in config.controls for pair in control.titles.items())
    by_name = {title.casefold(): label for label, title in titles if label in labels}
    by_name |= {label.casefold(): label for label in labels}
    if typed.casefold() not in by_name:
        raise table.error(row, f"{typed!r} is no answer here. Use one of: {', '.join(labels)}.")
    return by_name[typed.casefold()]


def _value(cell: Any) -> Any:
    """As JSON holds it. An empty cell is NaN, which JSON has no word for."""
    return json.loads(json.dumps(cell, default=str), parse_constant=lambda _: None)


def describe_checks(project: AttachedProject) -> str:
    """The schedule that someone who joins today gets."""
    settings = project.settings
    with project.store() as store:
        terms, saved = stored_terms(store), len(store.checks.all())
    quota, failures = terms.quota if terms else None, settings.check_failures
    schedule = f"Everyone gets one in {count(_interval(settings, quota), 'task')}, each once"
    if min(saved, quota or saved) < failures:
        return f"{schedule}. That is too few to stop anybody, which takes {failures} failures."
    return f"{schedule}, and is stopped on failing {failures}."


def _interval(settings: CampaignSettings, quota: int | None) -> int:
    """Short enough that a quota holds as many checks as it takes to be stopped."""
    fitting = quota // settings.check_failures if quota else settings.check_every
    return max(min(settings.check_every, fitting), 1)


def place_next(project: AttachedProject, standing: Standing) -> None:
    """Put a check that they have not had into their inbox, due somewhere in the next stretch."""
    with project.store() as store:
        checks = store.checks.all()
        earlier = store.checks.copies(standing.annotator_id) if checks else []
    unused = [check for check in checks if all(copy.data != check.data for copy in earlier)]
    if not unused or any(c.inbox_id == standing.inbox_id and not c.outcome for c in earlier):
        return
    settings, quota = project.settings, standing.quota
    every = _interval(settings, quota)
    stretch = max([standing.answered // every, *(copy.due // every + 1 for copy in earlier)])
    start, end = max(stretch * every, 1), (stretch + 1) * every
    places = range(start, min(end, quota or end))
    if not places and len(earlier) < settings.check_failures:
        places = range(last := min(start, quota or start), last + 1)
    if not places or standing.inbox_id is None:
        return
    check = _random.choice(unused)
    record = {"data": check.data, "meta": marks.with_mark({}, {"check": check.id})}
    (studio_id,) = project.studio.tasks.create(standing.inbox_id, [record])
    copy = CheckCopy(annotator_id=standing.annotator_id, inbox_id=standing.inbox_id)
    copy.studio_id, copy.due = studio_id, _random.choice(places)
    copy.data, copy.expected = check.data, check.expected
    with project.store() as store:
        store.checks.add_copy(copy)


def note_served(project: AttachedProject, standing: Standing, task: int) -> None:
    with project.store() as store:
        if copy := store.checks.copy_in(standing.inbox_id, task):
            copy.served = True


def grade(
    project: AttachedProject, standing: Standing, task: int, result: Result | None, seconds: float
) -> None:
    """If this task is a check. No `result` is a skip, which neither passes nor fails."""
    with project.store() as store:
        copy = store.checks.copy_in(standing.inbox_id, task)
        if copy is None or not copy.served or copy.inbox_id is None:
            return
        # After Label Studio is restored from a backup, the id can be that of an ordinary copy.
        if any(other.task_id for other in store.copies.by_studio_id(copy.inbox_id, [task])):
            return
        config = current_config(store)
        copy.outcome = _outcome(config, copy.expected, result)
        copy.lead_time, copy.answered_at = seconds, copy.answered_at or now()
        latest_first = reversed(store.checks.copies(standing.annotator_id))
        since_resumed = takewhile(lambda one: not one.stopped, latest_first)
        failed = sum(one.outcome == Outcome.FAILED for one in since_resumed)
        annotator = store.annotators.get(standing.annotator_id)
        if failed < project.settings.check_failures or annotator.status != Status.ACTIVE:
            return
        part = store.parts.lock(annotator.id)
        if part is None or part.may_become(PartState.STOPPED):
            # On the latest, which is not the one just graded if they went back to change it.
            graded = [one for one in store.checks.copies(annotator.id) if one.outcome]
            graded[-1].stopped = True
            store.annotators.set_status(annotator, Status.PAUSED)
            if part:
                part.move(PartState.STOPPED, Reason.CHECKS)


def _outcome(config: LabelConfig, expected: Mapping[str, str], result: Result | None) -> Outcome:
    # Nobody fails a check whose question or answer has since been edited out of the config.
    questions = {question.name: question for question in config.questions()}
    asked = all(
        name in questions and questions[name].position(label) >= 0
        for name, label in expected.items()
    )
    if result is None or not asked:
        return Outcome.SKIPPED
    given = config.answers(chosen_values(result))
    is_right = all(given.get(name) == label for name, label in expected.items())
    return Outcome.PASSED if is_right else Outcome.FAILED
