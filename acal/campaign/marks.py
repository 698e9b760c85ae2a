"""The marks on what acal writes to Label Studio. A lost database is rebuilt from them."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from acal.data.label_config import LabelConfig
from acal.data.results import Result, chosen_values
from acal.labelstudio.projects import ListedProject
from acal.labelstudio.tasks import StudioAnnotation, StudioTask
from acal.store.annotators import Annotator
from acal.store.answers import Answer
from acal.store.assignments import Assignment
from acal.store.projects import Project
from acal.store.tasks import Decision, Task

# An annotation's `import_id` says what it is. Real imports put small ids there.
WITHDRAWN = 7_000_000_000_001
FINAL = 7_000_000_000_002
_MIRROR = 8_000_000_000_000

_KEY = "acal"
_NAMESPACE = uuid.UUID("0f6a1c1e-6d0b-4f55-9a53-6ac7a1d0c2b4")
_INBOX = re.compile(r"\[acal (\d+\.\d+) (\d+) (\w+) (\w+)( first)?\]")


@dataclass(frozen=True)
class InboxMark:
    """Stands at the end of an inbox's description."""

    project_uid: str
    user_id: int
    status: str
    pseudonym_key: str
    """Sealed, except where the first release wrote it."""
    key_was_readable: bool = False
    """Annotators could read the project's first key. It is written " first"."""

    def __str__(self) -> str:
        words = self.project_uid, self.user_id, self.status, self.pseudonym_key
        return f"[acal {' '.join(map(str, words))}{' first' * self.key_was_readable}]"

    @classmethod
    def find(cls, description: str) -> "InboxMark | None":
        found = _INBOX.findall(description)
        if not found:
            return None
        project_uid, user_id, status, pseudonym_key, first = found[-1]
        return cls(project_uid, int(user_id), status, pseudonym_key, bool(first))


def marked_inboxes(
    listed: Sequence[ListedProject], project_uid: str
) -> dict[ListedProject, InboxMark]:
    found = {project: InboxMark.find(project.description) for project in listed}
    return {p: mark for p, mark in found.items() if mark and mark.project_uid == project_uid}


def mark_in(meta: object) -> dict[str, Any]:
    """acal's part of a task's or a result's `meta`."""
    mark = meta.get(_KEY) if isinstance(meta, Mapping) else None
    return dict(mark) if isinstance(mark, Mapping) else {}


def with_mark(meta: object, mark: Mapping[str, Any]) -> dict[str, Any]:
    others = {k: v for k, v in meta.items() if k != _KEY} if isinstance(meta, Mapping) else {}
    return {**others, _KEY: dict(mark)} if mark else others


def result_mark(result: Result) -> dict[str, Any]:
    return mark_in(result[0].get("meta")) if result else {}


def marked_result(result: Result, mark: Mapping[str, Any]) -> Result:
    """The result with this mark on its first part; an empty mark takes acal's off."""
    if not result:
        return []
    first = {key: value for key, value in result[0].items() if key != "meta"}
    meta = with_mark(result[0].get("meta"), mark)
    return [{**first, "meta": meta} if meta else first, *result[1:]]


def task_key(task: StudioTask) -> str:
    """Names a main task for good, which its id alone does not."""
    return f"{task.id}.{task.created_at:%Y%m%d%H%M%S%f}"


def restored_task(task: Task) -> dict[str, Any]:
    """What is imported for a deleted main task, so that the next sync knows it again."""
    return {"data": task.data, "meta": with_mark({}, {"key": task.key})}


def copy_meta(task: Task, assignment: Assignment) -> dict[str, Any]:
    flags = {"pinned": assignment.pinned, "charged": assignment.charged}
    return with_mark({}, {"key": task.key, **_routing_mark(assignment), **flags})


def _routing_mark(assignment: Assignment) -> dict[str, Any]:
    return {name: getattr(assignment, name) for name in ("round", "strategy", "random")}


def is_marker(annotation: StudioAnnotation) -> bool:
    # Its owner can open a marker and update it into a real answer.
    return annotation.import_id == WITHDRAWN and annotation.skipped


def unique_id(project: Project, task: Task, author: Annotator | None) -> str:
    """The idempotency key of a pair's mirror, or with no author of a task's final label.

    Label Studio refuses a second annotation with the same key, whoever sends it and whenever.
    """
    return str(uuid.uuid5(_NAMESPACE, f"{project.uid}/{task.key}/{author and author.user_id}"))


def mirror_import_id(answer: Answer) -> int:
    return _MIRROR + answer.source_id


def mirrored_source(annotation: StudioAnnotation) -> int | None:
    """The id of the inbox annotation that this one mirrors, if it is a mirror."""
    source = (annotation.import_id or 0) - _MIRROR
    return source if source > 0 else None


def mirror_mark(answer: Answer, assignment: Assignment) -> dict[str, Any]:
    return _routing_mark(assignment) | {
        "answered_at": answer.created_at.isoformat(),
        "revised_at": answer.updated_at.isoformat(),
        "instructions_version": answer.config_version,
        "saw_suggestions": answer.saw_suggestions,
    }


def as_submitted(mirror: StudioAnnotation) -> StudioAnnotation:
    """A mirror with the id and the times of the annotation that it mirrors."""
    mark = result_mark(mirror.result)
    answered_at = mark.get("answered_at") or mirror.created_at.isoformat()
    return replace(
        mirror,
        id=mirrored_source(mirror) or 0,
        created_at=datetime.fromisoformat(answered_at),
        updated_at=datetime.fromisoformat(mark.get("revised_at") or answered_at),
    )


def is_final(annotation: StudioAnnotation) -> bool:
    return annotation.import_id == FINAL or bool(result_mark(annotation.result).get("final"))


class MarkedDecision(NamedTuple):
    """The manager's word on a task. acal writes it to the main project, where it can be changed."""

    decision: Decision | None = None
    final_labels: dict[str, str] | None = None
    discarded: bool = False
    """On top of the decision, which holds again if the task is restored."""


def decision_mark(task: Task) -> dict[str, Any]:
    """For the task's `meta`. A final label is an annotation, except under a discard."""
    decision, labels, discarded = stored_decision(task)
    mark: dict[str, Any] = {Decision.DISCARDED: True} if discarded else {}
    if decision == Decision.DISAGREEMENT:
        mark[decision] = True
    elif decision == Decision.FINAL and discarded:
        mark[decision] = labels
    return mark


def stored_decision(task: Task) -> MarkedDecision:
    discarded = task.decision == Decision.DISCARDED
    decision = task.decision_before_discard if discarded else task.decision
    return MarkedDecision(Decision(decision) if decision else None, task.final_labels, discarded)


def shown_decision(task: Task, found: StudioTask, config: LabelConfig) -> MarkedDecision:
    """What Label Studio shows. Where that agrees with the store, it equals the stored one."""
    mark, (decision, labels, _) = mark_in(found.meta), stored_decision(task)
    discarded = bool(mark.get(Decision.DISCARDED))
    if mark.get(Decision.DISAGREEMENT):
        return MarkedDecision(Decision.DISAGREEMENT, None, discarded)
    if isinstance(covered := mark.get(Decision.FINAL), dict):
        return MarkedDecision(Decision.FINAL, covered, discarded)
    if discarded:
        return MarkedDecision(decision, labels, discarded)
    final = next(filter(is_final, found.annotations), None)
    if final is None:
        return MarkedDecision()
    shown = config.answers(chosen_values(final.result))
    # A result can say more than the labels that it was made from, or be for an earlier config.
    if labels and shown == config.answers(chosen_values(config.result(labels))):
        return MarkedDecision(Decision.FINAL, labels)
    return MarkedDecision(Decision.FINAL, shown) if shown else MarkedDecision()
