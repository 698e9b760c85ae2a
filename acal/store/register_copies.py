"""The register's copy beside the database, and how a store takes in any copy's later entries.

A restore of the database leaves that file alone. The copy in Label Studio is campaign/register.py.
"""

import json
import logging
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from acal.store.annotators import Annotator, Status, email_digest
from acal.store.checks import CheckCopy
from acal.store.joining import Part
from acal.store.recovery import Repair
from acal.store.register import (
    ERASURE,
    MEMBERS,
    NO_ROWS,
    PROJECTS,
    ROSTER,
    Due,
    Entries,
    Entry,
    Erasure,
    as_json,
    erasures_in,
    news,
)
from acal.store.store import Store

_log = logging.getLogger(__name__)

REGISTER_FILE = "register.sqlite3"
PSEUDONYMS_CHANGED = "pseudonyms-changed"
"""The topic of a notice that is void once a copy has given back the earlier key."""
SQLITE_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_SCHEMA = """
PRAGMA secure_delete=ON;
PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS entries (
    project TEXT, name TEXT, key TEXT, stamp INTEGER, content TEXT,
    PRIMARY KEY (project, name, key)
);
CREATE INDEX IF NOT EXISTS by_stamp ON entries (project, stamp);
"""
_PUT = """
INSERT INTO entries VALUES (?, ?, ?, ?, ?) ON CONFLICT (project, name, key)
DO UPDATE SET stamp = excluded.stamp, content = excluded.content WHERE excluded.stamp >= stamp
"""
_VOID = "DELETE FROM entries WHERE project = ? AND name != ? AND key = ? AND stamp <= ?"


class RegisterFile:
    """A project is named by its uid."""

    def __init__(self, folder: Path, is_home: Callable[[], bool]) -> None:
        """It is made only in a folder that `is_home`, since no erasure reaches a worker's."""
        self.path, self._is_home = folder / REGISTER_FILE, is_home

    def written_at(self) -> int | None:
        try:
            return self.path.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def exchange(self, store: Store, uid: str, uids: Collection[str], thorough: bool) -> None:
        """Give the store and the file each what the other has. `uids` are the database's."""
        register = store.register
        if thorough:
            with store.transaction():
                register.begin()
        try:
            if not (self.written_at() or self._is_home()):
                return
            # The file is read first, or a commit of this moment would seem to be missing here.
            filed = self._head(uid)
            if thorough or filed > register.head():
                entries = self._entries(uid)
                merge(store, entries)
                self._put(uid, news(entries, register.entries()), uids)
            else:
                self._put(uid, register.since(filed), uids)
        except (sqlite3.Error, OSError) as error:
            # The database has it all, and the next sweep tries again.
            _log.warning("Cannot keep %s up to date: %s.", self.path, error)
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in SQLITE_DAMAGE:
                self.path.unlink(missing_ok=True)

    def _head(self, project: str) -> int:
        with self._open() as file:
            query = "SELECT max(stamp) FROM entries WHERE project = ?"
            return file.execute(query, [project]).fetchone()[0] or 0

    def _entries(self, project: str) -> Entries:
        with self._open() as file:
            query = "SELECT name, key, stamp, content FROM entries WHERE project = ?"
            return {(n, k): Entry(s, c) for n, k, s, c in file.execute(query, [project])}

    def _put(self, project: str, entries: Entries, attached: Collection[str]) -> None:
        """An erasure also reaches the projects that are no longer attached."""
        if not entries:
            return
        erasures = erasures_in(entries)
        with self._open() as file:
            with file:
                file.executemany(_PUT, [(project, *place, *e) for place, e in entries.items()])
                projects = file.execute("SELECT DISTINCT project FROM entries") if erasures else ()
                reached = [uid for (uid,) in projects if uid == project or uid not in attached]
                file.executemany(
                    _VOID,
                    [(uid, ERASURE, key, e.at) for uid in reached for key, e in erasures.items()],
                )
            if erasures:
                file.execute("VACUUM")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            # It holds emails and the links' secrets.
            self.path.touch(0o600)
        with closing(sqlite3.connect(self.path, timeout=60)) as file:
            file.executescript(_SCHEMA)
            yield file


def merge(store: Store, other: Entries) -> None:
    """Take the entries that are later than the store's own, with their rows."""
    register = store.register
    with store.transaction():
        register.begin()
    if not news(register.entries(), other):
        return
    with store.transaction():
        register.lock(step=1)
        register.is_reordered = True
        own = register.entries()
        later = news(own, _erased_earlier(store, own, other) | other)
        _erase(store, erasures_in(own), erasures_in(later))
        register.write_rows(later)
        # Two copies that began at one revision must end up alike.
        ties = {at: e for at, e in later.items() if at in own and own[at].stamp == e.stamp}
        register.put(later | {at: Entry(e.stamp + 1, e.content) for at, e in ties.items()})
        for key in erasures_in(later):
            register.set_due(key, Due.EVERYWHERE)
        register.read_afresh()
        for annotator in store.annotators.all():
            if annotator.status != Status.ACTIVE:
                store.assignments.withdraw_annotator(annotator.id)
        if (PROJECTS, NO_ROWS) in later:
            store.recovery.withdraw_notice(PSEUDONYMS_CHANGED)
        if store.project.swept_at and not store.project.detached_at:
            store.recovery.require(Repair.STORE_BEHIND)


def relink_checks(store: Store) -> None:
    """With their inboxes, which the store may have lacked when it was merged."""
    register = store.register
    register.lock()
    register.write_rows(register.entries(CheckCopy.__tablename__))


def erase_rows(store: Store, annotator: Annotator) -> None:
    for answer in store.answers.by(annotator.id):
        store.answers.erase(answer)
    for answer in store.answers.edited_by_others():
        edits = answer.history
        answer.history = [e | {"by": None} if e["by"] == annotator.user_id else e for e in edits]
    store.assignments.erase(annotator.id)
    store.frames.erase()
    store.history.erase(annotator.email)
    store.recovery.erase_from_notices(annotator.email)
    store.annotators.delete(annotator)


def _erase(store: Store, known: dict[str, Erasure], later: dict[str, Erasure]) -> None:
    """At once, so that no export has them. Someone added after a known erasure stays."""
    for annotator in store.annotators.all() if later else ():
        erasure, earlier = later.get(annotator.key), known.get(annotator.key)
        is_new = erasure and not (earlier and earlier.at == erasure.at)
        if is_new or (erasure and erasure.until and annotator.status == Status.ERASING):
            erase_rows(store, annotator)
    store.register.read_afresh()


def _erased_earlier(store: Store, own: Entries, other: Entries) -> Entries:
    """Those who were there when this register began, and gone when the later one did."""
    entry = news(own, other).get((ROSTER, NO_ROWS))
    if entry is None:
        return {}
    first, then = json.loads(own[ROSTER, NO_ROWS].content), json.loads(entry.content)
    # A rebuilt database has another start, and lacks people whom nobody erased.
    if first["started_at"] != then["started_at"]:
        return {}
    stayed = {name for person in then["people"] for name in person if name is not None}
    gone = {key for key, user_id in first["people"] if not {key, user_id} & stayed}
    erased: Entries = {}
    for one in (one for one in store.annotators.all() if one.key in gone):
        erasure = Erasure(entry.stamp, email_digest(one.email), one.user_id, then["at"])
        if one.status == Status.INVITED:
            erased[MEMBERS, one.key] = Entry(entry.stamp, NO_ROWS)
        else:
            erased[ERASURE, one.key] = erasure.entry(entry.stamp)
        if part := store.parts.of(one.id):
            erased[Part.__tablename__, as_json([part.key])] = Entry(entry.stamp, NO_ROWS)
    return erased
