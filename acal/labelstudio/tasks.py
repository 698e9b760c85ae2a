"""Reading and writing tasks, with their annotations and drafts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from acal.data.results import Result
from acal.data.tags import Data
from acal.labelstudio.connection import Api

OVERLAP = timedelta(seconds=10)
"""A change is stamped before it is committed, so each read starts before the last one did."""

_PAGE = 1000
_IDS_A_REQUEST = 100
_LINK = re.compile(r"(?<!http)(?<!https)://|upload/")
"""What Label Studio may rewrite: a storage's scheme, or an upload that it keeps in a bucket."""
_TASK_FIELDS = "id,data,meta,created_at,updated_at"
# `include` filters the nested annotations too.
_ALL_FIELDS = (
    f"{_TASK_FIELDS},draft_exists,annotations,result,completed_by,updated_by,"
    "was_cancelled,lead_time,import_id,parent_prediction"
)
_KINDS = {"annotators": "List", "draft_exists": "Boolean"}

_Filter = dict[str, object]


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
    from_prediction: bool = False
    """Its author began with a prediction filled in."""


@dataclass(frozen=True)
class StudioTask:
    id: int
    created_at: datetime
    data: dict[str, Any]
    meta: dict[str, Any]
    annotations: list[StudioAnnotation]
    has_draft: bool
    updated_at: datetime
    """Moves with any change to the task or its annotations, and never back."""


class TasksApi(Api):
    def changed(self, project: int, since: datetime | None) -> Iterator[list[StudioTask]]:
        """Pages of the tasks changed since a time on the server's clock, or of all tasks."""
        return self._whole(project, _changed_since(since))

    def changed_again(
        self, project: int, since: datetime, read_at: datetime, large: int = 200
    ) -> Iterator[list[StudioTask]]:
        """Like `changed`, for a caller who has read the project at a later time than `since`.

        It does not list a `large` import that came between the two, but for its annotated tasks.
        """
        recent = _changed_since(since)
        first = self._list(project, _query(recent), _ALL_FIELDS, size=large)
        if len(first["tasks"]) >= first["total"]:
            yield [_task(row) for row in first["tasks"]]
            return
        before = _filter("updated_at", "less", read_at)
        for other_than_an_import in (
            _filter("created_at", "less", since),
            _filter("total_annotations", "greater", 0),
            _filter("cancelled_annotations", "greater", 0),
        ):
            yield from self._whole(project, [*recent, before, other_than_an_import])
        yield from self.changed(project, read_at)

    def survey(self, project: int) -> Iterator[list[StudioTask]]:
        """Like `changed` for all tasks, but quick: it trusts each task's count of annotations."""
        fields = f"{_TASK_FIELDS},total_annotations,cancelled_annotations"
        for page in _read_ahead(self._pages(project, [], fields)):
            annotated = {
                row["id"]
                for row in page
                if row.get("total_annotations") or row.get("cancelled_annotations")
            }
            plain = [_task(row) for row in page if row["id"] not in annotated]
            yield sorted(plain + self.get(project, sorted(annotated)), key=lambda task: task.id)

    def ids(self, project: int, *filters: _Filter) -> set[int]:
        return {row["id"] for page in self._pages(project, [*filters], "id") for row in page}

    def get(self, project: int, ids: Sequence[int]) -> list[StudioTask]:
        """Those of these tasks that exist."""
        return list(map(_task, self._selected(project, ids, _ALL_FIELDS)))

    def predictions(
        self, project: int, since: datetime | None = None
    ) -> Iterator[tuple[int, str, Result]]:
        """Each prediction's task, model version and result; a task's latest comes last."""
        predicted = [_filter("total_predictions", "greater", 0), *_changed_since(since)]
        for page in self._pages(project, predicted, "id,predictions,result,model_version"):
            for row in page:
                for entry in sorted(row.get("predictions") or [], key=lambda one: one["id"]):
                    yield row["id"], entry["model_version"] or "", _parts(entry["result"])

    def annotated_by(self, project: int, user_id: int) -> list[StudioTask]:
        """Skips count."""
        theirs = self.ids(project, _filter("annotators", "contains", user_id))
        return self.get(project, sorted(theirs))

    def with_drafts(self, project: int) -> list[int]:
        return sorted(self.ids(project, _filter("draft_exists", "equal", True)))

    def last_changed(self, project: int, number: int) -> dict[int, datetime]:
        """The `updated_at` of the tasks that changed last, by id."""
        query = {"ordering": ["-tasks:updated_at"]}
        page = self._list(project, query, "id,updated_at", size=number)
        return _stamps(page["tasks"])

    def changed_at(self, project: int, ids: Sequence[int]) -> dict[int, datetime]:
        return _stamps(self._selected(project, ids, "id,updated_at"))

    def as_shown(self, project: int, data: Mapping[int, Data]) -> dict[int, Data]:
        """These tasks' data, with links that work from any project.

        A link to cloud storage resolves only through the project that has the storage.
        """
        linked = [task for task, held in data.items() if _LINK.search(json.dumps(held))]
        rows = self._selected(project, linked, "id,data", resolved=True)
        return {**data, **{row["id"]: row["data"] for row in rows}}

    def create(self, project: int, tasks: Sequence[Mapping[str, Any]]) -> list[int]:
        """Import `{data, meta}` records, all or none."""
        with self._connection.calling("import the tasks"):
            done = self._sdk.projects.import_tasks(project, request=tasks, return_task_ids=True)
        return list(done.task_ids or [])

    def create_once(
        self, project: int, tasks: Sequence[Mapping[str, Any]], after: int | None = None
    ) -> list[int]:
        """Like `create`, and deletes what a replay on a busy SQLite has imported a second time.

        `after` is the last task that the caller knows of.
        """
        if after is None:
            last = self._list(project, {"ordering": ["-tasks:id"]}, "id", size=1)
            after = last["tasks"][0]["id"] if last["tasks"] else 0
        created = self.create(project, tasks)
        sent = {_canonical(task["data"]) for task in tasks}
        between = [_filter("id", "greater", after), _filter("id", "less", min(created, default=0))]
        rows = [row for page in self._pages(project, between, "id,data") for row in page]
        if replayed := [row["id"] for row in rows if _canonical(row["data"]) in sent]:
            with self._connection.calling("delete the tasks that it imported twice"):
                selected = {"selectedItems": {"all": False, "included": replayed}}
                path = f"/api/dm/actions?id=delete_tasks&project={project}"
                self._connection.request("POST", path, selected)
        return created

    def update(self, task: int, **fields: object) -> None:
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

    def delete_drafts(self, task: int, user_id: int) -> None:
        with self._connection.deleting(f"the drafts of task {task}"):
            for draft in self._connection.request("GET", f"/api/tasks/{task}/drafts"):
                # The only place where a draft gives its author's id: "name email, id".
                if draft["created_username"].rpartition(" ")[2] == str(user_id):
                    self._connection.request("DELETE", f"/api/drafts/{draft['id']}/")

    def _whole(self, project: int, filters: list[_Filter]) -> Iterator[list[StudioTask]]:
        for page in self._pages(project, filters, _ALL_FIELDS):
            yield [_task(row) for row in page]

    def _pages(self, project: int, filters: list[_Filter], include: str) -> Iterator[list[Any]]:
        # Page numbers skip rows when the data changes; ids do not.
        after = 0
        while True:
            query = _query([*filters, _filter("id", "greater", after)])
            page = self._list(project, query, include)
            if page["tasks"]:
                yield page["tasks"]
            if not page["tasks"] or len(page["tasks"]) >= page["total"]:
                return
            after = page["tasks"][-1]["id"]

    def _selected(
        self, project: int, ids: Sequence[int], include: str, resolved: bool = False
    ) -> Iterator[Any]:
        for start in range(0, len(ids), _IDS_A_REQUEST):
            selected = {"all": False, "included": list(ids[start : start + _IDS_A_REQUEST])}
            query = {"selectedItems": selected}
            yield from self._list(project, query, include, resolved=resolved)["tasks"]

    def _list(
        self,
        project: int,
        query: Mapping[str, object],
        include: str,
        size: int = _PAGE,
        resolved: bool = False,
    ) -> Any:
        parameters = {
            "project": project,
            "query": json.dumps(query),
            # Only "all" has the annotations and predictions, and it is slower.
            "fields": "all" if "result" in include.split(",") else "task_only",
            "include": include,
            "resolve_uri": json.dumps(resolved),
            "page_size": size,
        }
        # The SDK takes longer to make objects of the rows than Label Studio takes to list them.
        with self._connection.calling(f"list the tasks of project {project}"):
            return self._connection.request("GET", f"/api/tasks/?{urlencode(parameters)}")


def _read_ahead(pages: Iterator[list[Any]]) -> Iterator[list[Any]]:
    """Label Studio makes the next page while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, pages, None)
        while page := coming.result():
            coming = thread.submit(next, pages, None)
            yield page


def _filter(field: str, operator: str, value: int | datetime) -> _Filter:
    found = {"filter": f"filter:tasks:{field}", "operator": operator}
    if isinstance(value, datetime):
        # Any other form of the time gives HTTP 500.
        stamp = value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {**found, "type": "Datetime", "value": stamp}
    return {**found, "type": _KINDS.get(field, "Number"), "value": value}


def _changed_since(time: datetime | None) -> list[_Filter]:
    return [_filter("updated_at", "greater_or_equal", time)] if time else []


def _query(filters: list[_Filter]) -> dict[str, object]:
    return {"filters": {"conjunction": "and", "items": filters}, "ordering": ["tasks:id"]}


def _stamps(rows: Iterable[Any]) -> dict[int, datetime]:
    return {row["id"]: _time(row["updated_at"]) for row in rows}


def _canonical(data: object) -> str:
    return json.dumps(data, sort_keys=True)


def _task(row: Any) -> StudioTask:
    annotations = map(_annotation, row.get("annotations") or [])
    return StudioTask(
        id=row["id"],
        created_at=_time(row["created_at"]),
        data=row["data"] or {},
        meta=row["meta"] if isinstance(row.get("meta"), dict) else {},
        annotations=sorted(annotations, key=lambda annotation: annotation.id),
        has_draft=bool(row.get("draft_exists")),
        updated_at=_time(row["updated_at"]),
    )


def _parts(result: object) -> Result:
    return [part for part in result if isinstance(part, dict)] if isinstance(result, list) else []


def _annotation(row: Mapping[str, Any]) -> StudioAnnotation:
    parts = _parts(row.get("result"))
    return StudioAnnotation(
        id=row["id"],
        author=_user_id(row.get("completed_by")),
        editor=_user_id(row.get("updated_by")),
        result=parts,
        skipped=bool(row.get("was_cancelled")),
        lead_time=row.get("lead_time"),
        created_at=_time(row["created_at"]),
        updated_at=_time(row["updated_at"]),
        import_id=row.get("import_id"),
        # The link goes when the prediction is deleted, and an origin when its part is replaced.
        from_prediction=bool(row.get("parent_prediction"))
        or any(str(part.get("origin")).startswith("prediction") for part in parts),
    )


def _user_id(user: Any) -> int | None:
    found: int | None = user.get("id") if isinstance(user, dict) else user
    return found


def _time(value: str) -> datetime:
    return datetime.fromisoformat(value).astimezone(UTC)
