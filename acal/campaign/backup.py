"""Backing up acal's database and settings in one file, for either kind of database, and restoring.

A restore takes back everything but the register, and Label Studio then gives back the answers.
"""

import json
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from acal.campaign.loop.mirror import mirror
from acal.campaign.loop.sync import sync
from acal.campaign.register import exchange_register
from acal.campaign.workspace import BEFORE_RESTORE, DAMAGED, AttachedProject, Workspace
from acal.errors import AcalError
from acal.files import replacing
from acal.store.database import SQLITE_FILE, DamagedError, Database
from acal.store.recovery import Repair
from acal.store.register_copies import merge
from acal.store.rows import now

_FORMAT = 1
_MANIFEST, _SETTINGS = "backup.json", "acal.toml"
_SQLITE_HEADER = b"SQLite format 3\0"
_LOCK_WAIT_SECONDS = 600


def back_up(workspace: Workspace, path: Path) -> None:
    """One moment's state, taken while the loop runs."""
    if not workspace.all_projects():
        workspace.project()  # It raises the error that says so.
    if path.exists() and not _is_backup(path):
        raise AcalError(f"{path} exists, and is not a backup of acal. Choose another name.")
    # A damaged database must not replace the last good backup.
    workspace.database.check()
    workspace.database.catch_up()
    _write(workspace, path)


def _write(workspace: Workspace, path: Path) -> None:
    with workspace.scratch_folder() as folder, replacing(path) as scratch:
        with closing(Database(folder)) as copy:
            copy.replace_rows(workspace.database)
        # It holds emails and the pseudonym key.
        scratch.touch(0o600)
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_MANIFEST, json.dumps({"format": _FORMAT, "at": now().isoformat()}))
            archive.write(folder / SQLITE_FILE, SQLITE_FILE)
            if (settings := workspace.settings_file.content()) is not None:
                archive.writestr(_SETTINGS, settings)


def _is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, _MANIFEST).exists()


class Restored(NamedTuple):
    projects: list[int]
    replaced: Path | None
    """Where the state from before the restore is kept."""


def restore(workspace: Workspace, path: Path) -> Restored:
    """The register does not go back. `read_back`, or the next pass, does the rest."""
    with _unpacked(workspace, path) as folder, closing(_open_backup(folder, path)) as backup:
        projects = [project.id for project in backup.projects()]
        if not projects:
            raise AcalError(f"{path} holds no attached project. Nothing was changed.")
        for project_id in projects:
            with backup.store(project_id) as store:
                # A process that is still running then drops what it has loaded.
                store.project.attachment = uuid.uuid4().hex
                if not store.project.detached_at:
                    store.recovery.require(Repair.STORE_BEHIND)
        replaced = _set_aside_if_damaged(workspace)
        database = workspace.database
        present = database.projects()
        with ExitStack() as locks:
            for project_id in sorted({*projects, *(row.id for row in present)}):
                for name in (f"training-{project_id}", f"project-{project_id}"):
                    locks.enter_context(database.lock(name, _LOCK_WAIT_SECONDS))
            _carry_over(database, backup)
            if present:
                replaced = _kept_path(workspace, BEFORE_RESTORE).with_suffix(".zip")
                _write(workspace, replaced)
            # Nobody could be erased from the models of a project that is no longer attached.
            restored = {project.uid for project in backup.projects()}
            for row in (row for row in present if row.uid not in restored):
                AttachedProject(workspace, row.id, row.uid).models.forget()
            database.replace_rows(backup)
            if (folder / _SETTINGS).exists():
                with replacing(workspace.settings_file.path) as scratch:
                    shutil.copyfile(folder / _SETTINGS, scratch)
                workspace.settings_file.upload_file()
            database.catch_up()
    return Restored(projects, replaced)


def read_back(project: AttachedProject) -> None:
    """What Label Studio has had since the backup."""
    with project.locked():
        if project.is_detached:
            with project.store() as store:
                exchange_register(project.studio, store)
        sync(project)
        if not project.is_detached:
            mirror(project)


@contextmanager
def _unpacked(workspace: Workspace, path: Path) -> Iterator[Path]:
    """It may also be a bare copy of the SQLite database, as the first release advised."""
    with workspace.scratch_folder() as folder:
        try:
            with path.open("rb") as file:
                is_bare = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
            if is_bare:
                shutil.copyfile(path, folder / SQLITE_FILE)
            else:
                _extract(path, folder)
        except OSError as error:
            raise AcalError(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
            raise _not_a_backup(path) from None
        yield folder


def _extract(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if json.loads(archive.read(_MANIFEST))["format"] > _FORMAT:
            raise AcalError(f"{path} is from a newer acal. Upgrade acal. Nothing was changed.")
        archive.extract(SQLITE_FILE, folder)
        if _SETTINGS in archive.namelist():
            archive.extract(_SETTINGS, folder)


def _open_backup(folder: Path, path: Path) -> Database:
    """Opening migrates it, so a backup of an earlier release restores too."""
    try:
        backup = Database(folder)
        backup.check()
    except DamagedError:
        raise _not_a_backup(path) from None
    return backup


def _not_a_backup(path: Path) -> AcalError:
    return AcalError(f"{path} is damaged, or is not a backup of acal. Nothing was changed.")


def _set_aside_if_damaged(workspace: Workspace) -> Path | None:
    """With its write-ahead log, which would spoil any file that took its place."""
    if workspace.deployment.database_url:
        return None
    try:
        with closing(Database(workspace.folder)) as present:
            present.check()
    except DamagedError:
        kept = _kept_path(workspace, DAMAGED)
        kept.mkdir()
        for file in workspace.folder.glob(f"{SQLITE_FILE}*"):
            file.rename(kept / file.name)
        return kept
    return None


def _carry_over(present: Database, backup: Database) -> None:
    """Before the rows are replaced, so that a revoked link does not work for a moment."""
    ids = {project.uid: project.id for project in present.projects()}
    for project in (row for row in backup.projects() if row.uid in ids):
        with present.store(ids[project.uid]) as store:
            entries = store.register.entries()
        with backup.store(project.id) as store:
            merge(store, entries)


def _kept_path(workspace: Workspace, name: str) -> Path:
    return workspace.folder / f"{name}-{now():%Y-%m-%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
