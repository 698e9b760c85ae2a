"""Attention checks: reading them from a table, putting one into an inbox, and grading it.

They go straight into an inbox and are no tasks of the campaign, so no figure has to leave them out.
Practice tasks are read, delivered and graded in the same way; practice.py has the rest.
"""

import json
import random
from collections.abc import Sequence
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
from acal.data.questions import Question
from acal.data.results import Result, chosen_values
from acal.errors import AcalError, Action, Do, Note
from acal.formats.containers.opening import Input, open_table
from acal.numbers import count
from acal.store.annotators import Status
from acal.store.checks import Check, CheckCopy, Outcome
from acal.store.joining import PartState, Reason
from acal.store.links import Standing
from acal.store.rows import now
from acal.store.store import Store

_random = random.SystemRandom()
_EXPLANATION = "explanation"
_SEPARATORS = ("|", ";", "\n", ",", " or ")


def set_checks(project: AttachedProject, source: Input | None) -> Note:
    """Replace them with a table's rows: the fields that the config shows, and the right answer."""
    checks = [] if source is None else read_checks(project, source)
    with project.store() as store:
        store.checks.replace(checks)
    if not checks:
        return Note("There are no attention checks any more.")
    saved = f"Saved {count(len(checks), 'check')}. {describe_checks(project)}"
    if any(check.explanation for check in checks):
        return Note(
            f"{saved} Their explanations are not shown, as that would give them away.",
            Do("To teach with them, make them practice tasks", Action.SET_PRACTICE),
        )
    return Note(saved)


def read_checks(project: AttachedProject, source: Input, *, practice: bool = False) -> list[Check]:
    gateway_url(project.workspace.deployment)
    config = project.campaign().config
    names = [*config.shown_fields, *(control.name for control in config.controls)]
    table = open_table(source, names)
    columns = {name.strip().casefold(): name for name in table.columns}
    questions = [q for q in config.questions() if q.name.casefold() in columns]
    wanted = [*sorted(config.shown_fields), *[_EXPLANATION] * practice]
    # With nothing to grade, such as spans alone, a practice task can still be explained.
    needs_answer = not practice or bool(config.controls)
    if any(name.casefold() not in columns for name in wanted) or (needs_answer and not questions):
        asked = ", ".join(question.name for question in config.questions()) or "none here"
        explained = f"a column named {_EXPLANATION}, " if practice else ""
        raise AcalError(
            f"{table.name} needs a column for each field that the labelling config shows "
            f"({', '.join(sorted(config.shown_fields))}), {explained}and the right answer in a "
            f"column named after a question ({asked}). It has {', '.join(table.columns)}."
        )
    answers = {question: table.tidy(columns[question.name.casefold()]) for question in questions}
    checks = []
    for row, cells in table.frame.iterrows():
        data = config.shown_data(
            {name: _value(cells[columns[name.casefold()]]) for name in config.shown_fields}
        )
        try:
            expected = {
                question.name: typed_labels(config, question, typed)
                for question, column in answers.items()
                if (typed := column.get(row)) and isinstance(typed, str)
            }
        except AcalError as error:
            raise table.error(row, str(error)) from None
        if (needs_answer and not expected) or config.shows_nothing(data):
            raise table.error(row, "a check needs both something to show and its right answer.")
        explanation = str(_value(cells.get(columns.get(_EXPLANATION, ""))) or "").strip()
        if practice and not explanation:
            raise table.error(row, "its explanation is empty. Say why the answer is acceptable.")
        checks.append(Check(data=data, expected=expected, explanation=explanation))
    if not checks:
        raise AcalError(f"{table.name} has no rows. Give one for each task.")
    add_suggestions(project, checks)
    return checks


def add_suggestions(project: AttachedProject, checks: Sequence[Check]) -> None:
    """A check without them would stand out among tasks that have label suggestions."""
    campaign = project.campaign()
    texts = [campaign.config.text(check.data) for check in checks]
    embedder = partial(project.models.text_embedder, campaign)
    hints = suggestions(campaign.config, project.settings, embedder, texts)
    for check, hint in zip(checks, hints, strict=True):
        check.data = check.data | hint


def typed_labels(config: LabelConfig, question: Question, *typed: str) -> str | list[str]:
    """The stored label or labels, given as themselves or in the words that annotators see."""
    titles = config.control_of(question).titles
    by_name = {titles.get(label, label).casefold(): label for label in question.labels}
    by_name |= {label.casefold(): label for label in question.labels}

    def label(text: str) -> str | None:
        at = question.position(text)
        return question.labels[at] if at >= 0 else by_name.get(text.casefold())

    def labels_in(text: str) -> list[str | None]:
        # The whole comes first, as a label may hold a separator.
        for parts in ([text], *map(text.split, _SEPARATORS)):
            if (found := [label(part.strip()) for part in parts if part.strip()]) and all(found):
                return found
        raise AcalError(
            f"{text!r} is no answer here. Use one of: {', '.join(question.labels)}. "
            "Put a | between several."
        )

    named = {one for text in typed for one in labels_in(text)}
    labels = [one for one in question.labels if one in named]
    return labels if labels[1:] else labels[0]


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
    if places:
        deliver(project, standing, _random.choice(unused), due=_random.choice(places))


def deliver(
    project: AttachedProject, standing: Standing, check: Check, *, due: int = 0, attempt: int = 0
) -> None:
    """A practice task, which has an `attempt`, is served at once."""
    if standing.inbox_id is None:
        return
    record = {"data": check.data, "meta": marks.with_mark({}, {"check": check.id})}
    (studio_id,) = project.studio.tasks.create(standing.inbox_id, [record])
    copy = CheckCopy(annotator_id=standing.annotator_id, inbox_id=standing.inbox_id)
    copy.studio_id, copy.due, copy.attempt, copy.served = studio_id, due, attempt, bool(attempt)
    copy.data, copy.expected, copy.likeness = check.data, check.expected, check.likeness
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
        copy = served_copy(store, standing, task)
        # The explanation of a practice task can be seen from its first answer on.
        if copy is None or (copy.attempt and copy.answered_at):
            return
        config = current_config(store)
        copy.given = None if result is None else config.answers(chosen_values(result))
        copy.outcome = _outcome(config, copy)
        copy.lead_time, copy.answered_at = seconds, copy.answered_at or now()
        if copy.attempt:
            return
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


def served_copy(store: Store, standing: Standing, task: int) -> CheckCopy | None:
    copy = store.checks.copy_in(standing.inbox_id, task)
    if copy is None or not copy.served or copy.inbox_id is None:
        return None
    # After Label Studio is restored from a backup, the id can be that of an ordinary copy.
    others = store.copies.by_studio_id(copy.inbox_id, [task])
    return None if any(other.task_id for other in others) else copy


def is_accepted(question: Question, copy: CheckCopy) -> bool:
    """Nobody fails for an answer that has since been edited out of the config."""
    wanted = set(map(question.position, copy.acceptable[question.name]))
    return -1 in wanted or question.position((copy.given or {}).get(question.name, "")) in wanted


def _outcome(config: LabelConfig, copy: CheckCopy) -> Outcome:
    if copy.given is None:
        return Outcome.SKIPPED
    asked = (question for question in config.questions() if question.name in copy.expected)
    return Outcome.PASSED if all(is_accepted(one, copy) for one in asked) else Outcome.FAILED
