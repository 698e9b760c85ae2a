"""Erasing a person on their request.

The request only changes their status, which the register notes as an erasure. Each pass then sees
to what is due, in this order: Label Studio, the models and the store, and the copies of earlier
states in acal's folder. Every step can be repeated, as a restore of either side may undo some.
"""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from acal.campaign.history import erase_from_other_histories
from acal.campaign.learning.training import retrain
from acal.campaign.marks import is_final, marked_inboxes
from acal.campaign.pay import still_owed
from acal.campaign.register import exchange_register
from acal.campaign.rollback import detect_rollback
from acal.campaign.workspace import BEFORE_RESTORE, DAMAGED, AttachedProject, Workspace
from acal.files import replacing, write_text
from acal.labelstudio.connection import RefusedError
from acal.store.annotators import Annotator, Status, email_digest, is_made_up
from acal.store.database import SQLITE_FILE, BusyError, DamagedError, Database
from acal.store.register import ERASURE, Due, Entries, Erasure, erasures_in
from acal.store.register_copies import erase_rows, merge
from acal.store.store import Store

_TRAINING_WAIT_SECONDS = 5


def erase_annotator(project: AttachedProject, email: str) -> str:
    """Note the request. The next sync carries it out, and goes on until it is complete."""
    email = email.strip().lower()
    owed = still_owed(project, email)
    with project.locked(), project.store() as store:
        # Asking again for someone who is being erased is no mistake.
        annotator = store.annotators.with_email(email) or store.annotators.named(email)
        store.annotators.set_status(annotator, Status.ERASING)
    return (
        f"{email} is being erased, with their answers, their inbox and the models that learned "
        f"from them. {what_remains(project, email)} {owed}"
    ).strip()


def what_remains(project: AttachedProject, email: str) -> str:
    """What erasing this person from the project does not reach, for the manager to see to."""
    elsewhere = []
    for other in (one for one in project.workspace.all_projects() if one.id != project.id):
        with other.store() as store:
            if (found := store.annotators.with_email(email)) and found.status != Status.ERASING:
                elsewhere.append(f"{other.id} ({store.project.title})")
    theirs = "Earlier" if is_made_up(email) else "Their Label Studio account, earlier"
    text = f"{theirs} exports and backups are yours to delete."
    if elsewhere:
        text += f" Erase them from these projects too: {', '.join(elsewhere)}."
    return text


def finish_erasures(project: AttachedProject, give_way: Callable[[], bool] = lambda: False) -> None:
    """Those just asked for, and those that a restore of either side has undone in part.

    Once it should `give_way`, it ends the one in hand and leaves the rest to a later pass.
    """
    with project.store() as store:
        due = store.register.due_erasures()
        if set(due.values()) - {Due.IN_FILES}:
            # First, so that no older database can take what follows for a loss, and write it back.
            exchange_register(project.studio, store)
            cleared = _StudioEraser(project, store).clear(give_way)
            exchange_register(project.studio, store)
            # A version in training may still hold their answers, so a later pass waits for it.
            with suppress(BusyError):
                _clear_store(project, store, cleared, 0 if give_way() else _TRAINING_WAIT_SECONDS)
    if due and not give_way():
        with suppress(BusyError):
            _clear_files(project)


class Traces:
    """Knows what an erased person left in a Label Studio that has since been restored."""

    def __init__(self, store: Store, emails: Callable[[], Mapping[int, str]]) -> None:
        """`emails` gives those of Label Studio's accounts, and is asked only if need be."""
        self._store, self._emails = store, emails
        self._erasures = store.register.erasures()

    def found(self, user_id: int | None, made_at: datetime, annotation: int | None = None) -> bool:
        """Whether an erased person made this. If so, the pass deletes all that is theirs."""
        covering = {key: one for key, one in self._erasures.items() if one.covers(made_at)}
        known = self._store.annotators.with_account(user_id) if covering and user_id else None
        if known and (known.status == Status.ERASING or known.key not in covering):
            return False
        for key, erasure in covering.items():
            if user_id is None:
                is_theirs = any(annotation == orphan for *_, orphan in erasure.orphans)
            elif email := self._emails().get(user_id):
                is_theirs = erasure.names(email)
            else:
                is_theirs = user_id == erasure.user_id
            if is_theirs:
                self._store.register.set_due(key, Due.IN_STUDIO)
                return True
        return False


class _StudioEraser:
    """Deletes from Label Studio what erased people have made there."""

    def __init__(self, project: AttachedProject, store: Store) -> None:
        self._studio, self._store = project.studio, store
        self._emails = self._studio.users.emails()
        # A detached project may have been deleted there, and its id given to another.
        self._is_there = not store.project.detached_at or project.find_main_project() is not None

    def clear(self, give_way: Callable[[], bool]) -> dict[str, Due]:
        """Returns the erasures of which Label Studio has nothing left."""
        store, erasures, cleared = self._store, self._store.register.erasures(), dict[str, Due]()
        erasing = {one.key: one for one in store.annotators.with_status(Status.ERASING)}
        for key, due in store.register.due_erasures().items():
            if due == Due.IN_FILES:
                continue
            erasure, annotator, cleared[key] = erasures[key], erasing.get(key), due
            if annotator and erasure.until is None:
                erasure = self._completed(erasure, annotator)
            elif annotator and not (store.inboxes.of(annotator.id) or self._account(erasure)[0]):
                continue
            erasure = self._delete_work(erasure, annotator)
            with store.transaction():
                store.register.note_erasure(key, erasure)
            self._delete_account(key, erasure)
            if give_way():
                break
        if cleared and not store.project.detached_at:
            detect_rollback(self._studio, store)
        return cleared

    def _completed(self, erasure: Erasure, annotator: Annotator) -> Erasure:
        """With what only the person's rows can tell, before they go."""
        store, email = self._store, self._emails.get(annotator.user_id or 0)
        return replace(
            erasure,
            email=email_digest(email or annotator.email),
            user_id=annotator.user_id,
            orphans=[] if email is not None else list(self._annotations_of(annotator)),
            learned=bool(store.answers.by(annotator.id) or store.register.remembered(erasure)),
        )

    def _annotations_of(self, annotator: Annotator) -> Iterator[list[int]]:
        """Once an account is deleted, its annotations have no author."""
        store, answers = self._store, self._store.answers.by(annotator.id)
        copies = {copy.id: copy for copy in store.copies.of_tasks({a.task_id for a in answers})}
        for answer in answers:
            task = store.tasks.get(answer.task_id)
            if in_main := answer.source_id if answer.direct else answer.mirror_id:
                yield [store.project.id, task.studio_id, in_main]
            if copy := copies.get(answer.copy_id or 0):
                yield [copy.inbox_id, copy.studio_id, answer.source_id]

    def _account(self, erasure: Erasure) -> tuple[int | None, str]:
        theirs = ((user, email) for user, email in self._emails.items() if erasure.names(email))
        return next(theirs, (None, ""))

    def _delete_work(self, erasure: Erasure, annotator: Annotator | None) -> Erasure:
        """It spares whatever they have made since they were added again."""
        studio, store = self._studio, self._store
        user_id, email = self._account(erasure)
        has_returned = not annotator and store.annotators.with_email(email) is not None
        marked_as = user_id or (None if erasure.user_id in self._emails else erasure.user_id)
        times = [one.created_at for one in store.answers.by(annotator.id)] if annotator else []
        times += self._delete_inboxes(erasure, annotator, marked_as)
        # A stranger cannot log in, so they have written nothing outside their inbox.
        others = [] if is_made_up(email) else [inbox.id for inbox in store.inboxes.all()]
        for place in (store.project.id, *others) if self._is_there else ():
            times += self._delete_annotations(place, erasure, user_id)
            if user_id and not (is_made_up(email) or has_returned):
                for task_id in studio.tasks.with_drafts(place):
                    studio.tasks.delete_drafts(task_id, user_id)
        times += [studio.server_time] if studio.tells_time or not times else []
        return replace(erasure, until=erasure.until or max(times).isoformat())

    def _delete_inboxes(
        self, erasure: Erasure, annotator: Annotator | None, user_id: int | None
    ) -> list[datetime]:
        """Returns when they were made."""
        projects, store = self._studio.projects, self._store
        if annotator and (own := store.inboxes.of(annotator.id)):
            # A sweep finds any double of it.
            found = projects.get(own.id)
            projects.delete(own.id)
            with store.transaction():
                store.inboxes.delete(own)
            return [found.created_at] if found else []
        in_use = {inbox.id for inbox in store.inboxes.all()}
        marked = marked_inboxes(projects.newer_than(store.project.id), store.project.uid)
        theirs = [
            inbox
            for inbox, mark in marked.items()
            if mark.user_id == user_id and inbox.id not in in_use
            if erasure.covers(inbox.created_at)
        ]
        for inbox in theirs:
            projects.delete(inbox.id)
        return [inbox.created_at for inbox in theirs]

    def _delete_annotations(
        self, place: int, erasure: Erasure, user_id: int | None
    ) -> list[datetime]:
        """Returns when they were made."""
        tasks = self._studio.tasks
        orphans = {one: task for where, task, one in erasure.orphans if where == place}
        annotated = tasks.annotated_by(place, user_id) if user_id else []
        theirs = {
            one.id: one.created_at
            for task in (*annotated, *tasks.get(place, sorted(set(orphans.values()))))
            for one in task.annotations
            if (one.author == user_id if one.author else orphans.get(one.id) == task.id)
            if erasure.covers(one.created_at) and not is_final(one)
        }
        for annotation in theirs:
            tasks.delete_annotation(annotation)
        return list(theirs.values())

    def _delete_account(self, key: str, erasure: Erasure) -> None:
        """A stranger's. It goes last, as their annotations would stay with no author."""
        store, (user_id, email) = self._store, self._account(erasure)
        holder = store.annotators.with_email(email)
        is_in_use = holder is not None and holder.status != Status.ERASING
        if user_id is None or not is_made_up(email) or is_in_use or erasure.account_stays:
            return
        try:
            self._studio.users.delete(user_id)
        except RefusedError as error:
            with store.transaction():
                store.register.note_erasure(key, replace(erasure, account_stays=True))
                store.recovery.notify(
                    f"account-{user_id}",
                    f"{error}. It is empty, and was made for someone who has been erased. The "
                    "owner of the organization can delete it.",
                )


def _clear_store(
    project: AttachedProject, store: Store, cleared: Mapping[str, Due], wait: float
) -> None:
    """With the histories of other projects, and the models."""
    register = store.register
    erasures = {key: one for key, one in register.erasures().items() if key in cleared}
    everywhere = [erasures[key] for key, due in cleared.items() if due == Due.EVERYWHERE]
    emails = [email for erasure in everywhere for email in register.remembered(erasure)]
    for email in emails:
        erase_from_other_histories(project, email, wait)
    if emails or any(erasure.learned for erasure in erasures.values()):
        with project.training_locked(wait), store.transaction():
            _forget_models(project, store)
            for email in emails:
                store.history.erase(email)
    with store.transaction():
        for annotator in store.annotators.with_status(Status.ERASING):
            if annotator.key in cleared:
                store.payments.keep_work(annotator)
                erase_rows(store, annotator)
    with store.transaction():
        for key in cleared:
            register.set_due(key, Due.IN_FILES)


def _forget_models(project: AttachedProject, store: Store) -> None:
    project.models.forget()
    if not store.project.detached_at or project.find_main_project():
        project.studio.backends.delete_predictions(project.id, project.models.versions.names())
    store.shared_predictions.delete(store.shared_predictions.frame()["task_id"].tolist())
    retrain(store, project.models)


def _clear_files(project: AttachedProject) -> None:
    with project.store() as store:
        due = store.register.due_erasures()
    if keys := [key for key in due if due[key] == Due.IN_FILES]:
        erase_from_kept_copies(project.workspace)
        project.workspace.database.wipe_free_space()
        with project.store() as store:
            for key in keys:
                store.register.set_due(key, None)


def erase_from_kept_copies(workspace: Workspace) -> None:
    """What a restore or a detaching has left in the folder.

    Each is written again, so its time tells which erasures it has yet to follow.
    """
    folder, database = workspace.folder, workspace.database
    patterns = f"{BEFORE_RESTORE}-*.zip", f"{DAMAGED}-*", "projects/*/detached-*.json"
    if not any(any(folder.glob(pattern)) for pattern in patterns):
        return
    erasures: dict[str, Entries] = {}
    for project in database.projects():
        with database.store(project.id) as store:
            erasures[project.uid] = store.register.entries(ERASURE)
    with database.lock("kept-copies", wait=600):
        for path in [path for pattern in patterns for path in folder.glob(pattern)]:
            written = path.stat().st_mtime_ns // 1000
            later = {
                uid: {place: entry for place, entry in entries.items() if entry.stamp > written}
                for uid, entries in erasures.items()
            }
            if not any(later.values()):
                continue
            if path.is_dir():
                # Nobody can be taken out of a database that cannot be read.
                shutil.rmtree(path)
            elif path.suffix == ".zip":
                _erase_from_backup(workspace, path, later)
            else:
                # A project that the database still has keeps its own people, in its record too.
                uid = path.parent.name
                _erase_from_record(path, {uid: later[uid]} if uid in later else later)


def _erase_from_backup(workspace: Workspace, path: Path, erasures: Mapping[str, Entries]) -> None:
    with workspace.scratch_folder() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
                archive.extractall(folder)
            with closing(Database(folder)) as copy:
                _erase_from_database(copy, erasures)
        except (zipfile.BadZipFile, DamagedError):
            path.unlink()
            return
        with replacing(path) as scratch:
            scratch.touch(0o600)
            with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
                for name in {*names, SQLITE_FILE}:
                    archive.write(folder / name, name)


def _erase_from_database(copy: Database, erasures: Mapping[str, Entries]) -> None:
    for project in copy.projects():
        with copy.store(project.id) as store:
            merge(store, erasures.get(project.uid, {}))
            for erasure in _everyone(erasures):
                for email in store.register.remembered(erasure):
                    store.history.erase(email)
    copy.wipe_free_space()


def _erase_from_record(path: Path, erasures: Mapping[str, Entries]) -> None:
    everyone = _everyone(erasures)

    def stays(item: object) -> bool:
        email = item.get("annotator") if isinstance(item, dict) else None
        return not (email and any(erasure.names(email) for erasure in everyone))

    record = json.loads(path.read_text("utf-8"))
    kept = {k: list(filter(stays, v)) if isinstance(v, list) else v for k, v in record.items()}
    write_text(path, json.dumps(kept))


def _everyone(erasures: Mapping[str, Entries]) -> list[Erasure]:
    return [one for entries in erasures.values() for one in erasures_in(entries).values()]
