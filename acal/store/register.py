"""The register: the latest state of a project's people, links and pay, and who was erased.

No restore takes it back. Each commit that changes a *kept table* also writes those rows as an
*entry*, with a stamp that only grows. The entries are copied beside the database and into Label
Studio, and when two copies meet, the later entry of each key stands (see register_copies.py).

Entries outlive migrations, so a kept column keeps its name, and a new one needs a default.
"""

import json
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Select,
    Table,
    bindparam,
    event,
    func,
    inspect,
    select,
    true,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Mapped, ORMExecuteState, Session, mapped_column

from acal.store.annotators import Annotator, Status, email_digest
from acal.store.checks import Check, CheckCopy
from acal.store.flags import Flag
from acal.store.history import EarlierAnswers
from acal.store.inboxes import Inbox
from acal.store.joining import Consent, ConsentText, Part, Recruitment
from acal.store.links import GatewayKeys, Link
from acal.store.pay import ErasedWork, Payment
from acal.store.projects import Project
from acal.store.rows import Queries, Row, UtcTime, advance_sequence, now, owned_by

_KEPT_ROWS = (
    *(Project, GatewayKeys, Annotator, Link, Check, CheckCopy, Flag),
    *(Recruitment, ConsentText, Consent, Part, Payment, ErasedWork),
)
KEPT = {row.__tablename__: Row.metadata.tables[row.__tablename__] for row in _KEPT_ROWS}
"""A table comes after those that it refers to."""
PROJECTS, MEMBERS = Project.__tablename__, Annotator.__tablename__
_OF_A_PROJECT = ("pseudonym_key", "first_release")
"""The columns of its key, and of whether annotators could read the first one."""
# Another database gives other ids, and only Label Studio knows whose an account is.
_LOCAL = ("id", "project_id", "user_id")
_HEARTBEAT = "seen_at"
"""It changes too often to be worth an entry of its own."""

ERASURE = "erasure"
ROSTER = "roster"
"""Who was there when the register began. Whoever an older database has besides was erased."""
NO_ROWS = "[]"
_EARLIEST_TIME = 10**15
"""A lower stamp is a revision."""


class Entry(NamedTuple):
    stamp: int
    """Microseconds since 1970; or the project's revision, for what the register began with."""
    content: str


Entries = dict[tuple[str, str], Entry]
"""By table and key. The key of a person's rows is the person's."""


@dataclass(frozen=True)
class Erasure:
    """All that remains of someone: enough to know them again, and nothing to read."""

    at: int
    """The person's entries with an earlier stamp are void."""
    email: str
    """As a digest."""
    user_id: int | None
    until: str | None = None
    """Set once Label Studio is clean. What they make after this time is theirs to keep."""
    orphans: list[list[int]] = field(default_factory=list)
    """The project, task and id of each annotation that had lost its author."""
    learned: bool = True
    """A model may have learned from them."""
    account_stays: bool = False

    def entry(self, stamp: int) -> Entry:
        return Entry(stamp, json.dumps(asdict(self)))

    def names(self, email: str) -> bool:
        return email_digest(email) == self.email

    def covers(self, made_at: datetime) -> bool:
        return self.until is None or made_at <= datetime.fromisoformat(self.until)


class Due(StrEnum):
    """What this database has yet to see to for an erasure."""

    EVERYWHERE = "everywhere"
    IN_STUDIO = "in-studio"
    """It was restored, and has them again."""
    IN_FILES = "in-files"
    """The last step: the copies in acal's folder, and the database's free space."""


def erasures_in(entries: Entries) -> dict[str, Erasure]:
    return {
        key: Erasure(**json.loads(entry.content))
        for (table, key), entry in entries.items()
        if table == ERASURE
    }


def news(own: Entries, other: Entries) -> Entries:
    """Those of `other` that replace or add to one's own."""
    later = {
        place: entry
        for place, entry in other.items()
        if place not in own or (entry != own[place] and entry.stamp >= own[place].stamp)
    }
    erased = erasures_in(own | later) if later else {}
    return {
        (table, key): entry
        for (table, key), entry in later.items()
        if table == ERASURE or key not in erased or entry.stamp > erased[key].at
    }


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=datetime.isoformat)


class StoredEntry(Row):
    __tablename__ = "register_entries"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    stamp: Mapped[int] = mapped_column(BigInteger, index=True)
    content: Mapped[str]
    due: Mapped[str | None]


# Built once, as they run whenever someone joins.
_ROWS = Row.metadata.tables[StoredEntry.__tablename__]
_ENTRIES = select(_ROWS.c.name, _ROWS.c.key, _ROWS.c.stamp, _ROWS.c.content)
_OF_PROJECT = _ROWS.c.project_id == bindparam("project")
_OF_TABLE = _OF_PROJECT & (_ROWS.c.name == bindparam("table"))
_OF_KEY = _OF_TABLE & (_ROWS.c.key == bindparam("of_key"))
_ALL, _IN_TABLE, _ONE = (_ENTRIES.where(of) for of in (_OF_PROJECT, _OF_TABLE, _OF_KEY))
# "+ 0" has SQLite go by the index of stamps.
_BY_STAMP = _ENTRIES.where(_ROWS.c.project_id + 0 == bindparam("project"))
_SINCE = _BY_STAMP.where(_ROWS.c.stamp > bindparam("after"))
_LAST = _BY_STAMP.order_by(_ROWS.c.stamp.desc()).limit(1)
_LATEST = select(func.max(_ROWS.c.stamp))
_REPLACING, _ADDING = _ROWS.update().where(_OF_KEY), _ROWS.insert()


def latest_stamp(session: Session) -> int:
    """Of the whole database."""
    return session.connection().scalar(_LATEST) or 0


class Register(Queries):
    """The database's own copy. It watches the session, so no change can be left unnoted."""

    def __init__(self, session: Session, project_id: int) -> None:
        super().__init__(session, project_id)
        self._tables = _KeptTables(session, project_id)
        self.has_changed = False
        """Within this session."""
        self.is_reordered = False
        """Not all that has changed has a later stamp than the rest."""
        self._touched: dict[str, set[str | None]] = defaultdict(set)
        """The keys, by table. None stands for all."""
        event.listen(session, "before_flush", self._notice_rows)
        event.listen(session, "do_orm_execute", self._notice_statement)
        event.listen(session, "before_commit", self._note_changes)

    def entries(self, table: str | None = None, key: str | None = None) -> Entries:
        if key is not None:
            return self._entries(_ONE, table=table, of_key=key)
        return self._entries(_IN_TABLE, table=table) if table else self._entries(_ALL)

    def since(self, stamp: int) -> Entries:
        return self._entries(_SINCE, after=stamp)

    def head(self) -> int:
        """The latest stamp."""
        return max((entry.stamp for entry in self._entries(_LAST).values()), default=0)

    def is_original(self, table: str, key: str = NO_ROWS) -> bool:
        """Whether the register has seen no change to it."""
        return all(entry.stamp < _EARLIEST_TIME for entry in self.entries(table, key).values())

    def erasures(self) -> dict[str, Erasure]:
        return erasures_in(self.entries(ERASURE))

    def due_erasures(self) -> dict[str, Due]:
        query = select(StoredEntry.key, StoredEntry.due).where(StoredEntry.due.is_not(None))
        found = self._session.execute(query.filter_by(project_id=self._project_id, name=ERASURE))
        return {key: Due(due) for key, due in found if due}

    def set_due(self, key: str, due: Due | None) -> None:
        query = update(StoredEntry).filter_by(project_id=self._project_id, name=ERASURE, key=key)
        if due == Due.IN_STUDIO:
            query = query.where(StoredEntry.due.is_distinct_from(Due.EVERYWHERE))
        self._session.connection().execute(query.values(due=due))

    def note_erasure(self, key: str, erasure: Erasure) -> None:
        if self.erasures().get(key) != erasure:
            self.lock()
            self.put({(ERASURE, key): erasure.entry(self._next_stamp())})

    def remembered(self, erasure: Erasure) -> list[str]:
        """The person's email, if any project of the database has their earlier answers."""
        return list(filter(erasure.names, self._all(select(EarlierAnswers.email).distinct())))

    def begin(self) -> None:
        """Take in the rows that are there, unless that has been done."""
        if self.entries(ROSTER):
            return
        self.lock()
        project = self._session.get_one(Project, self._project_id)
        people = self._all(select(Annotator).filter_by(project_id=self._project_id))
        roster = {"started_at": project.started_at, "at": now()}
        present = [[person.key, person.user_id] for person in people]
        contents = {(ROSTER, NO_ROWS): as_json(roster | {"people": present})}
        for table in KEPT.values():
            found = self._tables.read(table)
            contents |= {(table.name, key): as_json(rows) for key, rows in found.items()}
        known = self.entries()
        self.put({at: Entry(project.revision, c) for at, c in contents.items() if at not in known})
        self._note_erasures()

    def put(self, entries: Entries) -> None:
        """An erasure takes the person's earlier entries with it."""
        connection, project = self._session.connection(), self._project_id
        for (table, key), entry in entries.items():
            values = {"stamp": entry.stamp, "content": entry.content}
            place = {"project": project, "table": table, "of_key": key}
            if not connection.execute(_REPLACING, values | place).rowcount:
                connection.execute(
                    _ADDING, values | {"project_id": project, "name": table, "key": key}
                )
            self.has_changed = True
        for key, erasure in erasures_in(entries).items():
            void = _ROWS.delete().where(_ROWS.c.name != ERASURE, _ROWS.c.stamp <= erasure.at)
            connection.execute(void.filter_by(project_id=project, key=key))

    def write_rows(self, entries: Entries) -> None:
        """Make the kept tables' rows those of these entries."""
        for table in KEPT.values():
            contents = {key: e.content for (name, key), e in entries.items() if name == table.name}
            if contents:
                self._tables.write(table, contents)

    def read_afresh(self) -> None:
        """After rows have been written past the objects that this session holds."""
        self._session.flush()
        self._session.expire_all()

    def lock(self, step: int = 0) -> None:
        """Until the commit, so that stamps come in order. A `step` has readers load again."""
        moved = {"revision": Project.revision + step, "pool_revision": Project.pool_revision + step}
        self._session.connection().execute(
            update(Project).filter_by(id=self._project_id).values(moved)
        )

    def _entries(self, query: Select[str, str, int, str], **bound: object) -> Entries:
        found = self._session.connection().execute(query, {"project": self._project_id, **bound})
        return {(name, key): Entry(stamp, content) for name, key, stamp, content in found}

    def _notice_rows(self, session: Session, *_: object) -> None:
        new, deleted = session.new, session.deleted
        for row in (*new, *session.dirty, *deleted):
            table = KEPT.get(row.__tablename__)
            if table is None:
                continue
            if isinstance(row, Project) and row in new:
                # The register may know the project, and a key made just now must not replace its.
                self.has_changed = self.is_reordered = True
                continue
            state = inspect(row)
            names = {c: state.mapper.get_property_by_column(c).key for c in _kept_columns(table)}
            changes = (
                state.attrs[n].history.has_changes() for n in names.values() if n != _HEARTBEAT
            )
            if not (row in new or row in deleted or any(changes)):
                continue
            if not _is_personal(table):
                values = [getattr(row, names[column]) for column in _key_columns(table)]
                self._touch(table.name, None if None in values else as_json(values))
            elif isinstance(row, Annotator):
                self._touch(table.name, row.key)
            else:
                owner = session.get(Annotator, row.annotator_id)
                self._touch(table.name, owner.key if owner else None)
            if isinstance(row, Link):
                # Its cookies are signed with them.
                self._touch(GatewayKeys.__tablename__, NO_ROWS)

    def _notice_statement(self, state: ORMExecuteState) -> None:
        table = None if state.is_select else getattr(state.statement, "table", None)
        if table is not None and table.name in KEPT and table.name != PROJECTS:
            self._touch(table.name, None)

    def _touch(self, table: str, key: str | None) -> None:
        if not self._touched:
            self.lock()
        self._touched[table].add(key)

    def _note_changes(self, session: Session) -> None:
        session.flush()
        touched, self._touched = self._touched, defaultdict(set)
        if not touched or session.get(Project, self._project_id) is None:
            return
        if MEMBERS in touched:
            self._note_erasures()
        changed: dict[tuple[str, str], str] = {}
        for name, keys in touched.items():
            only = next(iter(keys)) if len(keys) == 1 else None
            known = {key: entry.content for (_, key), entry in self.entries(name, only).items()}
            found = self._tables.read(KEPT[name], only)
            for key in {*found, *known} if None in keys else filter(None, keys):
                if (content := as_json(found.get(key, []))) != known.get(key, NO_ROWS):
                    changed[name, key] = content
        stamp = self._next_stamp() if changed else 0
        self.put({place: Entry(stamp, content) for place, content in changed.items()})

    def _note_erasures(self) -> None:
        query = select(Annotator).filter_by(project_id=self._project_id, status=Status.ERASING)
        for person in self._all(query):
            if self.entries(MEMBERS, person.key) or not self.entries(ERASURE, person.key):
                at = self._next_stamp()
                erasure = Erasure(at, email_digest(person.email), person.user_id)
                self.put({(ERASURE, person.key): erasure.entry(at)})
            self.set_due(person.key, Due.EVERYWHERE)

    def _next_stamp(self) -> int:
        return max(time.time_ns() // 1000, self.head() + 1)


class _KeptTables(Queries):
    """Turns rows into entries, and back.

    It writes past the tables of transitions, as a row may have taken several steps since.
    """

    def read(self, table: Table, key: str | None = None) -> dict[str, list[dict[str, Any]]]:
        """The rows of this entry, or of each. Nothing names someone who is being erased."""
        query, bound = _reading(table, key is not None), self._bound(table, key)
        found: dict[str, list[dict[str, Any]]] = defaultdict(list)
        columns = [column.name for column in _kept_columns(table)]
        for row in self._session.connection().execute(query, bound).mappings():
            values = {name: row["person" if name == "member_id" else name] for name in columns}
            if not _is_personal(table):
                found[as_json([row[column.name] for column in _key_columns(table)])].append(values)
            elif row["person"]:
                found[row["person"]].append(values)
        return found

    def write(self, table: Table, contents: Mapping[str, str]) -> None:
        connection = self._session.connection()
        people = select(Annotator.key, Annotator.id).filter_by(project_id=self._project_id)
        members: dict[str, int] = dict(connection.execute(people).all())
        entries = {
            key: [self._values(table, row, members) for row in json.loads(content)]
            for key, content in contents.items()
        }
        if table.name == MEMBERS:
            self._write_members(table, entries, members)
        elif table.name == PROJECTS:
            for values in entries[NO_ROWS]:
                connection.execute(table.update().filter_by(id=self._project_id), values)
        else:
            # The gateway's keys serve every project, so those that are there stay.
            for key in entries if table.name != GatewayKeys.__tablename__ else ():
                connection.execute(table.delete().where(_of(table, True)), self._bound(table, key))
            dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
            for key, rows in entries.items():
                for values in rows if key in members or not _is_personal(table) else ():
                    connection.execute(dialect.insert(table).on_conflict_do_nothing(), values)

    def _write_members(
        self, table: Table, entries: Mapping[str, list[dict[str, Any]]], members: Mapping[str, int]
    ) -> None:
        """In place, as their answers refer to them. Only an invitation is ever simply deleted."""
        connection = self._session.connection()
        for key, rows in entries.items():
            if key in members and not rows:
                connection.execute(table.delete().filter_by(id=members[key], status=Status.INVITED))
            for values in rows:
                if values["status"] == Status.INVITED:
                    values["user_id"] = None
                if key in members or connection.scalar(select(table).filter_by(id=values["id"])):
                    del values["id"]
                if key in members:
                    connection.execute(table.update().filter_by(id=members[key]), values)
                else:
                    connection.execute(table.insert(), values)
                    advance_sequence(connection, table)

    def _values(
        self, table: Table, row: Mapping[str, Any], members: Mapping[str, int]
    ) -> dict[str, Any]:
        values = {c.name: _decoded(c, row[c.name]) for c in _kept_columns(table) if c.name in row}
        if "project_id" in table.c:
            values["project_id"] = self._project_id
        if "member_id" in table.c:
            values["member_id"] = members.get(row["member_id"])
        if "inbox_id" in table.c:
            own = select(Inbox.id).filter_by(id=row["inbox_id"], annotator_id=values["member_id"])
            values["inbox_id"] = self._session.connection().scalar(own)
        return values

    def _bound(self, table: Table, key: str | None) -> dict[str, Any]:
        """The parameters of `_of`."""
        if key is None or _is_personal(table):
            return {"project": self._project_id, "person": key}
        parts = zip(_key_columns(table), json.loads(key), strict=True)
        return {"project": self._project_id} | {f"of_{c.name}": _decoded(c, v) for c, v in parts}


def _is_personal(table: Table) -> bool:
    """Its rows go when their annotator does, and each annotator's make one entry."""
    return table.name == MEMBERS or ("member_id" in table.c and not table.c.member_id.nullable)


@cache
def _kept_columns(table: Table) -> list[Column[Any]]:
    if table.name == PROJECTS:
        return [table.c[name] for name in _OF_A_PROJECT]
    kept = [column for column in table.c if column.name not in _LOCAL]
    # Models and messages know a person by their id.
    return [table.c.id, *kept] if table.name == MEMBERS else kept


def _key_columns(table: Table) -> list[Column[Any]]:
    """Of a table that is not personal. With none, the project's rows make one entry."""
    return [column for column in table.primary_key if column.name not in _LOCAL]


def _of(table: Table, one_entry: bool) -> ColumnElement[bool]:
    """The rows of a project, or of one of its entries."""
    if _is_personal(table):
        members = KEPT[MEMBERS].alias()
        people = select(members.c.id).filter_by(project_id=bindparam("project"))
        people = people.filter_by(key=bindparam("person")) if one_entry else people
        return table.c["id" if table.name == MEMBERS else "member_id"].in_(people)
    project = table.c.id if table.name == PROJECTS else table.c.get("project_id")
    condition = true() if project is None else project == bindparam("project")
    for column in _key_columns(table) if one_entry else ():
        condition &= column == bindparam(f"of_{column.name}")
    return condition


@cache
def _reading(table: Table, one_entry: bool) -> Select[Any]:
    """Built once, as building takes far longer than running."""
    query = select(table).where(_of(table, one_entry)).order_by(*table.primary_key)
    owner = table.c.id if table.name == MEMBERS else table.c.get("member_id")
    if owner is None:
        return query
    person = KEPT[MEMBERS].alias()
    is_theirs = (person.c.id == owner) & (person.c.status != Status.ERASING)
    return query.add_columns(person.c.key.label("person")).outerjoin_from(table, person, is_theirs)


def _decoded(column: Column[Any], value: Any) -> Any:
    return datetime.fromisoformat(value) if value and isinstance(column.type, UtcTime) else value
