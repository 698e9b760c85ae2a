"""Projects and their counters."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

from acal.labelstudio.connection import Api

_PAGE, _SHORT_PAGE = 100, 30
_MOST_REPLAYS = 15
_FIELDS = "id,title,description,created_at,label_config,expert_instruction,show_instruction"


@dataclass(frozen=True)
class StudioProject:
    id: int
    created_at: datetime
    title: str
    description: str
    label_config: str
    instructions: str
    show_instructions: bool

    @property
    def uid(self) -> str:
        """`id.created`, as Label Studio names a project to its ML backend."""
        return f"{self.id}.{int(self.created_at.timestamp())}"


@dataclass(frozen=True)
class ListedProject:
    id: int
    created_at: datetime
    description: str


class Counts(NamedTuple):
    tasks: int
    annotations: int
    """Skips included."""


class ProjectsApi(Api):
    def get(self, project: int) -> StudioProject | None:
        rows = self._rows(_FIELDS, "id", _PAGE, ids=str(project))
        return next((_project(row) for row in rows if row.id == project), None)

    def all(self) -> list[StudioProject]:
        return list(map(_project, self._rows(_FIELDS, "id", _PAGE)))

    def newer_than(self, project: int) -> list[ListedProject]:
        """The newest first. An inbox is always newer than its main project."""
        rows = self._rows("id,created_at,description", "-id", _SHORT_PAGE)
        newer = takewhile(lambda row: row.id > project, rows)
        return [ListedProject(row.id, row.created_at, row.description or "") for row in newer]

    def counts(self, projects: Collection[int]) -> dict[int, Counts]:
        """Counters of those of these projects that exist. An edit moves none of them."""
        ids, counts = sorted(projects), {}
        for start in range(0, len(ids), _PAGE):
            with self._connection.calling("count the projects' tasks"):
                page = self._sdk.projects.list_counts(
                    ids=",".join(map(str, ids[start : start + _PAGE])),
                    include="id,task_number,total_annotations_number,skipped_annotations_number",
                    page_size=_PAGE,
                )
            for row in page.results:
                annotations = row.total_annotations_number + row.skipped_annotations_number
                counts[row.id] = Counts(row.task_number, annotations)
        return counts

    def create(self, **fields: object) -> int:
        """On a busy SQLite, Label Studio replays a request that had half succeeded."""
        with self._connection.calling("create the project"):
            return int(self._sdk.projects.create(**fields).id)

    def create_once(self, **fields: object) -> int:
        """Like `create`, and deletes the doubles that a replay has left."""
        with self._connection.calling("create the project"):
            earlier = self._newest(1)
            made = _project(self._sdk.projects.create(**fields))
            newest = self._newest(_MOST_REPLAYS + 1, title=made.title)
        replays = [
            found.id
            for found in newest
            if (earlier[0].id if earlier else 0) < found.id < made.id
            and replace(found, id=made.id, created_at=made.created_at) == made
        ]
        self.delete_empty(replays)
        return made.id

    def delete_empty(self, projects: Collection[int]) -> None:
        for project, counts in self.counts(projects).items():
            if not counts.tasks:
                self.delete(project)

    def update(self, project: int, **fields: object) -> None:
        with self._connection.calling(f"update project {project}"):
            self._sdk.projects.update(project, **fields)

    def use_predictions(self, project: int, version: str) -> None:
        """Have the project sort and sample by this version, unless it has chosen another."""
        with self._connection.calling(f"read project {project}"):
            chosen = self._sdk.projects.get(project).model_version
        if not chosen:
            self.update(project, model_version=version)

    def delete(self, project: int) -> None:
        with self._connection.deleting(f"project {project}"):
            self._sdk.projects.delete(project)

    def _newest(self, number: int, **filters: str) -> list[StudioProject]:
        return list(map(_project, islice(self._rows(_FIELDS, "-id", number, **filters), number)))

    def _rows(self, fields: str, ordering: str, size: int, **filters: str) -> Iterator[Any]:
        listing = partial(self._sdk.projects.with_raw_response.list, include=fields, **filters)
        return self._listed("the projects", listing, ordering=ordering, page_size=size)


def _project(row: Any) -> StudioProject:
    return StudioProject(
        id=row.id,
        created_at=row.created_at,
        title=row.title or "",
        description=row.description or "",
        label_config=row.label_config or "",
        instructions=row.expert_instruction or "",
        show_instructions=bool(row.show_instruction),
    )
