"""Reading and writing tasks and their annotations."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from acal.label_config import Result
from acal.studio.connection import Connection

_PAGE = 1000
_IDS_A_REQUEST = 100
_TASK_FIELDS = "id,data,meta,created_at"
# `include` filters the nested annotations too.
_ALL_FIELDS = (
    f"{_TASK_FIELDS},draft_exists,annotations,result,completed_by,updated_by,updated_at,"
    "was_cancelled,lead_time,import_id"
)


@dataclass(frozen=True)
class StudioAnnotation:
    id: int
    author: int | None
    """None once the account has been deleted."""
    editor: int | None
    result: Result
    skipped: bool
    lead_time: float | None
    created_at: datetime
    updated_at: datetime
    import_id: int | None


@dataclass(frozen=True)
class StudioTask:
    id: int
    created_at: datetime
    data: dict[str, Any]
    meta: dict[str, Any]
    annotations: list[StudioAnnotation]
    has_draft: bool


class Tasks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sdk = connection.sdk

    def changed(self, project: int, since: datetime | None) -> Iterator[list[StudioTask]]:
        """Pages of the tasks changed since a time on the server's clock, or of all tasks."""
        # Any other form of the time gives HTTP 500.
        stamp = since and since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        filters = [_filter("updated_at", "greater_or_equal", "Datetime", stamp)] if since else []
        for page in self._pages(project, filters, "all", _ALL_FIELDS):
            yield [_task(row) for row in page]

    def survey(self, project: int) -> Iterator[list[StudioTask]]:
        """Like `changed` for all tasks, but quick: it trusts each task's count of annotations."""
        fields = f"{_TASK_FIELDS},total_annotations,cancelled_annotations"
        for page in self._pages(project, [], "task_only", fields):
            annotated = {
                row.id for row in page if row.total_annotations or row.cancelled_annotations
            }
            plain = [_task(row) for row in page if row.id not in annotated]
            yield sorted(plain + self.get(project, sorted(annotated)), key=lambda task: task.id)

    def ids(self, project: int) -> set[int]:
        return {row.id for page in self._pages(project, [], "task_only", "id") for row in page}

    def get(self, project: int, ids: Sequence[int]) -> list[StudioTask]:
        """Those of these tasks that exist."""
        tasks: list[StudioTask] = []
        for start in range(0, len(ids), _IDS_A_REQUEST):
            selected = {"all": False, "included": list(ids[start : start + _IDS_A_REQUEST])}
            rows = self._list(project, {"selectedItems": selected}, "all", _ALL_FIELDS).items
            tasks += map(_task, rows)
        return tasks

    def create(self, project: int, tasks: Sequence[Mapping[str, Any]]) -> list[int]:
        """Import `{data, meta}` records, all or none."""
        with self._connection.calling("import the tasks"):
            done = self._sdk.projects.import_tasks(project, request=tasks, return_task_ids=True)
        return list(done.task_ids or [])

    def update(self, task: int, **fields: Mapping[str, Any]) -> None:
        with self._connection.calling(f"update task {task}"):
            self._sdk.tasks.update(str(task), **fields)

    def annotate(self, task: int, **fields: object) -> int:
        with self._connection.calling(f"save an annotation on task {task}"):
            return int(self._sdk.annotations.create(task, **fields).id)

    def update_annotation(self, annotation: int, **fields: object) -> None:
        with self._connection.calling(f"update annotation {annotation}"):
            self._sdk.annotations.update(annotation, **fields)

    def delete_annotation(self, annotation: int) -> None:
        with self._connection.deleting(f"annotation {annotation}"):
            self._sdk.annotations.delete(annotation)

    def _pages(
        self, project: int, filters: list[dict[str, object]], fields: str, include: str
    ) -> Iterator[list[Any]]:
        # Page numbers skip rows when the data changes; ids do not.
        after = 0
        while True:
            items = [*filters, _filter("id", "greater", "Number", after)]
            query = {"filters": {"conjunction": "and", "items": items}, "ordering": ["tasks:id"]}
            page = self._list(project, query, fields, include)
            if page.items:
                yield page.items
            if not page.items or len(page.items) >= page.response.total:
                return
            after = page.items[-1].id

    def _list(self, project: int, query: Mapping[str, object], fields: str, include: str) -> Any:
        with self._connection.calling(f"list the tasks of project {project}"):
            return self._sdk.tasks.with_raw_response.list(
                project=project,
                query=json.dumps(query),
                fields=fields,
                include=include,
                resolve_uri=False,
                page_size=_PAGE,
            )


def _filter(field: str, operator: str, kind: str, value: object) -> dict[str, object]:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}


def _task(row: Any) -> StudioTask:
    annotations = [_annotation(dict(entry)) for entry in row.annotations or []]
    return StudioTask(
        id=row.id,
        created_at=row.created_at.astimezone(UTC),
        data=row.data or {},
        meta=row.meta if isinstance(row.meta, dict) else {},
        annotations=sorted(annotations, key=lambda annotation: annotation.id),
        has_draft=bool(row.draft_exists),
    )


def _annotation(row: Mapping[str, Any]) -> StudioAnnotation:
    result = row.get("result")
    return StudioAnnotation(
        id=row["id"],
        author=_user_id(row.get("completed_by")),
        editor=_user_id(row.get("updated_by")),
        result=[p for p in result if isinstance(p, dict)] if isinstance(result, list) else [],
        skipped=bool(row.get("was_cancelled")),
        lead_time=row.get("lead_time"),
        created_at=_time(row["created_at"]),
        updated_at=_time(row["updated_at"]),
        import_id=row.get("import_id"),
    )


def _user_id(user: Any) -> int | None:
    found: int | None = user.get("id") if isinstance(user, dict) else user
    return found


def _time(value: str | datetime) -> datetime:
    return (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(UTC)
