"""The tables that no restore takes back, and how their rows become entries and rows again.

Entries outlive migrations, so a kept column keeps its name, and a new one needs a default.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Column, ColumnElement, Select, Table, bindparam, select, true
from sqlalchemy.dialects import postgresql, sqlite

from acal.store.annotators import Annotator, Status
from acal.store.checks import Check, CheckCopy
from acal.store.copying import advance_sequence
from acal.store.inboxes import Inbox
from acal.store.joining import Consent, ConsentText, Part, Recruitment
from acal.store.links import GatewayKeys, Link
from acal.store.pay import ErasedWork, Payment
from acal.store.projects import Project
from acal.store.queries import Queries
from acal.store.rows import Row, UtcTime

_ROWS = (
    *(Project, GatewayKeys, Annotator, Link, Check, CheckCopy),
    *(Recruitment, ConsentText, Consent, Part, Payment, ErasedWork),
)
KEPT = {row.__tablename__: Row.metadata.tables[row.__tablename__] for row in _ROWS}
"""A table comes after those that it refers to."""
PROJECTS, MEMBERS = Project.__tablename__, Annotator.__tablename__
NO_ROWS = "[]"

_OF_A_PROJECT = ("pseudonym_key", "first_release")
# Another database gives other ids, and only Label Studio knows whose an account is.
_LOCAL = ("id", "project_id", "user_id")


def is_personal(table: Table) -> bool:
    """Its rows go when their annotator does, and each annotator's make one entry."""
    return table.name == MEMBERS or ("member_id" in table.c and not table.c.member_id.nullable)


@cache
def kept_columns(table: Table) -> list[Column[Any]]:
    if table.name == PROJECTS:
        return [table.c[name] for name in _OF_A_PROJECT]
    kept = [column for column in table.c if column.name not in _LOCAL]
    # Models and messages know a person by their id.
    return [table.c.id, *kept] if table.name == MEMBERS else kept


def key_columns(table: Table) -> list[Column[Any]]:
    """Of a table that is not personal. With none, the project's rows make one entry."""
    return [column for column in table.primary_key if column.name not in _LOCAL]


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=datetime.isoformat)


class KeptTables(Queries):
    """It writes past the tables of transitions, as a row may have taken several steps since."""

    def read(self, table: Table, keys: Collection[str] | None = None) -> dict[str, str]:
        """The content of these entries, or of all. Nothing names someone who is being erased."""
        only = next(iter(keys)) if keys and len(keys) == 1 else None
        query, bound = _reading(table, only is not None), self._bound(table, only)
        found: dict[str, list[dict[str, Any]]] = defaultdict(list)
        columns = [column.name for column in kept_columns(table)]
        for row in self._session.connection().execute(query, bound).mappings():
            values = {name: row["person" if name == "member_id" else name] for name in columns}
            if not is_personal(table):
                found[as_json([row[column.name] for column in key_columns(table)])].append(values)
            elif row["person"]:
                found[row["person"]].append(values)
        return {key: as_json(found[key]) for key in (list(found) if keys is None else keys)}

    def write(self, table: Table, contents: Mapping[str, str]) -> None:
        """Make the rows those of these entries."""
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
                for values in rows if key in members or not is_personal(table) else ():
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
        values = {c.name: _decoded(c, row[c.name]) for c in kept_columns(table) if c.name in row}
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
        if key is None or is_personal(table):
            return {"project": self._project_id, "person": key}
        parts = zip(key_columns(table), json.loads(key), strict=True)
        return {"project": self._project_id} | {f"of_{c.name}": _decoded(c, v) for c, v in parts}


def _of(table: Table, one_entry: bool) -> ColumnElement[bool]:
    """The rows of a project, or of one of its entries."""
    if is_personal(table):
        members = KEPT[MEMBERS].alias()
        people = select(members.c.id).filter_by(project_id=bindparam("project"))
        people = people.filter_by(key=bindparam("person")) if one_entry else people
        return table.c["id" if table.name == MEMBERS else "member_id"].in_(people)
    project = table.c.id if table.name == PROJECTS else table.c.get("project_id")
    condition = true() if project is None else project == bindparam("project")
    for column in key_columns(table) if one_entry else ():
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
