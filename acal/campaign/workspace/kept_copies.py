"""What acal keeps of earlier states in its own folder, which an erasure must reach too."""

import json
import shutil
import zipfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from acal.campaign.workspace.project import BEFORE_RESTORE, DAMAGED, Installation
from acal.files import replacing, scratch_folder, write_text
from acal.store.database import SCRATCH, SQLITE_FILE, DamagedError, Database
from acal.store.register import ERASURE, Entries, erasures_in
from acal.store.register_copies import merge


def erase_from_kept_copies(workspace: Installation) -> None:
    """Each is written again, so its time tells which erasures it has yet to follow."""
    folder, database = workspace.folder, workspace.database
    patterns = f"{BEFORE_RESTORE}-*.zip", f"{DAMAGED}-*", "projects/*/detached-*.json"
    if not any(any(folder.glob(pattern)) for pattern in patterns):
        return
    erasures: dict[str, Entries] = {}
    for project in database.projects():
        with database.store(project.id) as store:
            erasures[project.uid] = store.recovery.register.entries(ERASURE)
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
                _erase_from_backup(path, later)
            else:
                # A project that the database still has keeps its own people, in its record too.
                uid = path.parent.name
                _erase_from_record(path, {uid: later[uid]} if uid in later else later)


def _erase_from_backup(path: Path, erasures: Mapping[str, Entries]) -> None:
    (path.parent / SCRATCH).mkdir(exist_ok=True)
    with scratch_folder(path.parent / SCRATCH) as folder:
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
    everyone = [one for entries in erasures.values() for one in erasures_in(entries).values()]
    for project in copy.projects():
        with copy.store(project.id) as store:
            merge(store, erasures.get(project.uid, {}))
            for erasure in everyone:
                for email in store.recovery.register.remembered(erasure):
                    store.history.erase(email)
    copy.wipe_free_space()


def _erase_from_record(path: Path, erasures: Mapping[str, Entries]) -> None:
    everyone = [one for entries in erasures.values() for one in erasures_in(entries).values()]

    def stays(item: object) -> bool:
        email = item.get("annotator") if isinstance(item, dict) else None
        return not (email and any(erasure.names(email) for erasure in everyone))

    record = json.loads(path.read_text("utf-8"))
    kept = {k: list(filter(stays, v)) if isinstance(v, list) else v for k, v in record.items()}
    write_text(path, json.dumps(kept))
