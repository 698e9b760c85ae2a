"""A Label Studio in memory, for tests that need hundreds of passes.

It has the methods of `Studio` that a pass calls. tests/live holds the real one to the same rules.
"""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from types import SimpleNamespace

from acal.labelstudio.connection import RefusedError, WriteLock
from acal.labelstudio.projects import Counts, StudioProject
from acal.labelstudio.tasks import StudioAnnotation, StudioTask
from acal.labelstudio.users import StudioAccount
from acal.store.rows import now


@dataclass
class Task:
    id: int
    project: int
    data: dict
    meta: dict
    created_at: object = field(default_factory=now)
    updated_at: object = field(default_factory=now)
    annotations: dict = field(default_factory=dict)
    overlap: int = 2
    is_labeled: bool = False
    postponed: bool = False

    def as_listed(self):
        annotations = list(self.annotations.values())
        fields = self.data, self.meta, annotations, self.postponed, self.updated_at
        return StudioTask(self.id, self.created_at, *deepcopy(fields))


class Tasks:
    def __init__(self):
        self.rows, self._ids, self._keys = {}, count(1), {}

    def of(self, project):
        return [task for task in self.rows.values() if task.project == project]

    def stream(self, inbox, owner):
        """As it would be served: by id, and then the postponed, even if they have a skip."""
        servable = [task for task in self.of(inbox) if task.overlap and not task.is_labeled]
        fresh = [t for t in servable if all(a.author != owner for a in t.annotations.values())]
        return [t for t in fresh if not t.postponed] + [t for t in servable if t.postponed]

    def changed(self, project, since):
        yield [t.as_listed() for t in self.of(project) if not since or t.updated_at >= since]

    def changed_again(self, project, since, read_at):
        return self.changed(project, since)

    def survey(self, project):
        return self.changed(project, None)

    def ids(self, project):
        return {task.id for task in self.of(project)}

    def get(self, project, ids):
        return [task.as_listed() for task in self.of(project) if task.id in ids]

    def last_changed(self, project, number):
        latest = sorted(self.of(project), key=lambda task: task.updated_at)[-number:]
        return {task.id: task.updated_at for task in latest}

    def changed_at(self, project, ids):
        return {task.id: task.updated_at for task in self.of(project) if task.id in ids}

    def annotated_by(self, project, user_id):
        own = (t for t in self.of(project) if user_id in (a.author for a in t.annotations.values()))
        return [task.as_listed() for task in own]

    def with_drafts(self, project):
        return []

    def as_shown(self, project, data):
        return data

    def create(self, project, tasks):
        made = [Task(next(self._ids), project, t["data"], t.get("meta", {})) for t in tasks]
        self.rows |= {task.id: task for task in made}
        return [task.id for task in made]

    def update(self, task, **fields):
        vars(self.rows[task]).update(fields, updated_at=now())

    def annotate(self, task, result, completed_by=None, was_cancelled=False, **fields):
        if (key := fields.get("unique_id")) and self._holder(self._keys.get(key)):
            raise RefusedError("It has that unique_id already.", 409)
        number = self._keys[key] = next(self._ids)
        self.rows[task].annotations[number] = StudioAnnotation(
            *(number, completed_by, completed_by, result, was_cancelled, fields.get("lead_time")),
            *(now(), now(), fields.get("import_id")),
        )
        self.update(task)
        return number

    def update_annotation(self, annotation, result, was_cancelled=False, lead_time=None):
        task = self._holder(annotation)
        changes = {"result": result, "skipped": was_cancelled, "lead_time": lead_time}
        task.annotations[annotation] = replace(
            task.annotations[annotation], **changes, updated_at=now()
        )
        self.update(task.id)

    def delete_annotation(self, annotation):
        if task := self._holder(annotation):
            del task.annotations[annotation]
            self.update(task.id)

    def _holder(self, annotation):
        return next((task for task in self.rows.values() if annotation in task.annotations), None)


class Projects:
    def __init__(self, tasks):
        self._rows, self._tasks, self._ids = {}, tasks, count(1)

    def get(self, project):
        return self._rows.get(project)

    def all(self):
        return list(self._rows.values())

    def newer_than(self, project):
        return [found for found in reversed(self.all()) if found.id > project]

    def counts(self, projects):
        tasks = {project: self._tasks.of(project) for project in projects if project in self._rows}
        return {
            p: Counts(len(own), sum(len(t.annotations) for t in own)) for p, own in tasks.items()
        }

    def create(self, **fields):
        number = next(self._ids)
        self._rows[number] = StudioProject(number, now(), "", "", "", "", False)
        self.update(number, **fields)
        return number

    create_once = create

    def update(self, project, **fields):
        kept = {
            name: fields[name]
            for name in ("title", "description", "label_config")
            if name in fields
        }
        if "expert_instruction" in fields:
            kept["instructions"] = fields["expert_instruction"]
        self._rows[project] = replace(self._rows[project], **kept)

    def delete(self, project):
        self._rows.pop(project, None)
        for task in self._tasks.of(project):
            del self._tasks.rows[task.id]

    def delete_empty(self, projects):
        assert not projects, "Nothing is replayed here."


class Users:
    def __init__(self, emails):
        self._rows, self._ids = {}, count(1)
        for email in emails:
            self.create(email)

    def accounts(self):
        return dict(self._rows)

    def emails(self):
        return {number: account.email for number, account in self._rows.items()}

    def create(self, email):
        known = {own: number for number, own in self.emails().items()}
        number = known.get(email) or next(self._ids)
        self._rows.setdefault(number, StudioAccount(email, now()))
        return number

    def delete(self, user_id):
        self._rows.pop(user_id, None)


class MemoryStudio:
    token, tells_time, version = "in-memory", True, "1.23.2"

    def __init__(self, emails):
        self.users, sealed = Users(emails), {}
        self.backends = SimpleNamespace(
            prediction_versions=lambda project: [],
            delete_predictions=lambda *_: None,
            disconnect=lambda project: None,
        )
        self.kept_texts = SimpleNamespace(
            read=sealed.get,
            write=lambda name, text: sealed.update({name: text}),
        )
        self.write_lock, self.tasks = WriteLock(None, 0), Tasks()
        self.projects = Projects(self.tasks)

    @property
    def server_time(self):
        return now()
