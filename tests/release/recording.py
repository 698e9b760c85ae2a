"""Puts the campaign of half_done/ back in place, as the release left it."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

FOLDER = Path(__file__).with_name("half_done")
TEAM = ("earlier-one", "earlier-two", "earlier-three", "earlier-four")

_NUMBERED = ("tasks", "members", "copies", "assignments", "answers")


def facts():
    """What was sent to Label Studio, what the release reported, and the cases worth a look."""
    return json.loads((FOLDER / "facts.json").read_text())


def part(control, *choices):
    value = {"choices": list(choices)}
    return {"from_name": control, "to_name": "text", "type": "choices", "value": value}


def dump_rows(database, conditions):
    """INSERT statements with every value as text, which SQLite and PostgreSQL both convert."""
    statements = []
    for table, condition in conditions.items():
        found = database.execute(f"SELECT * FROM {table} WHERE {condition}")
        columns = ", ".join(f'"{column[0]}"' for column in found.description)
        if rows := ",\n".join(f"({', '.join(map(_literal, row))})" for row in found):
            statements.append(
                f"INSERT INTO {table} ({columns}) VALUES\n{rows}\nON CONFLICT DO NOTHING;\n"
            )
    return "".join(statements)


def _literal(value):
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def put_home(home, postgres=None):
    """acal's side: its settings, its model, and its database in the folder or in `postgres`."""
    shutil.copy(FOLDER / "settings.toml", home / "acal.toml")
    shutil.copytree(FOLDER / "projects", home / ".acal" / "projects")
    rows = (FOLDER / "rows.sql").read_text()
    if postgres:
        sequences = (f"SELECT setval('{t}_id_seq', max(id)) FROM {t};" for t in _NUMBERED)
        postgres.execute((FOLDER / "schema-postgresql.sql").read_text() + rows + "".join(sequences))
        return
    with closing(sqlite3.connect(home / ".acal" / "state.sqlite3")) as database:
        database.executescript((FOLDER / "schema-sqlite.sql").read_text() + rows)


@contextmanager
def put_in_label_studio(studio, database):
    """Label Studio's side, until the block ends. The accounts stay."""
    with closing(sqlite3.connect(database, timeout=60)) as rows:
        rows.executescript((FOLDER / "label-studio.sql").read_text())
    try:
        yield
    finally:
        for project in (facts()["project"], *facts()["inboxes"].values()):
            studio.manager.http.delete(f"/api/projects/{project}/")
