"""Asking about a file's tasks, and writing the replies as a table of judges' labels."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from acal.caching import digest
from acal.data.annotations import Floats
from acal.data.questions import Question
from acal.errors import AcalError, Use
from acal.formats.batches import ROWS_AT_ONCE, Write, text_batches
from acal.formats.layout import Layout
from acal.llm.form import Form
from acal.llm.replies import Reply
from acal.llm.run import Prompt, Run
from acal.llm.setup import Setup

FOLDER = ".acal-replies"
_SCHEMA = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, spent REAL NOT NULL) WITHOUT ROWID;
"""


@contextmanager
def file_run(
    path: Path, layout: Layout, setup: Setup, form: Form, key: str, home: Path
) -> Iterator["FileRun"]:
    """The replies are kept under `home`, for any file that has the same texts."""
    folder = home / FOLDER
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            # A database with no name is on disk, and is gone when its process ends.
            tasks = held.enter_context(closing(sqlite3.connect("")))
            kept = held.enter_context(closing(sqlite3.connect(folder / "replies.sqlite3", 60)))
            run = FileRun(setup, form, key, tasks, kept, path)
            held.enter_context(FileLock(folder / f"{run.account}.lock", timeout=0))
            kept.executescript(_SCHEMA)
            run.read(path, layout)
            yield run
    except Timeout:
        raise AcalError(f"Another acal is asking the same about {path}. Wait for it.") from None
    except (sqlite3.Error, PermissionError, NotADirectoryError, FileExistsError) as error:
        raise AcalError(
            f"Cannot keep replies in {folder}: {error}. Check that the disk has room, or set "
            "ACAL_HOME to another folder."
        ) from None


class FileRun(Run):
    """The tasks wait on disk, so that memory does not grow with the file."""

    def __init__(
        self,
        setup: Setup,
        form: Form,
        key: str,
        tasks: sqlite3.Connection,
        kept: sqlite3.Connection,
        path: Path,
    ) -> None:
        super().__init__(setup, form, key)
        self._tasks, self._kept = tasks, kept
        self.account = digest(self.name, str(path.resolve()))
        """A cap covers every run with the same file, model and instructions."""

    def read(self, path: Path, layout: Layout) -> None:
        self._tasks.execute("CREATE TABLE tasks (id TEXT UNIQUE, key TEXT, message TEXT)")
        shown = (self.form.fields or {}).values()
        wanted = list(dict.fromkeys(v.steps[0] for field in shown for v in field.variables))
        for batch in text_batches(path, wanted, layout):
            texts = batch.items.drop(columns="item_id").to_dict("records")
            for item, data in zip(batch.items["item_id"], texts, strict=True):
                self._add(path, item, self.form.message({str(k): v for k, v in data.items()}))
        self._tasks.execute("CREATE INDEX by_key ON tasks (key)")

    def _add(self, path: Path, item: str, message: str | None) -> None:
        key = message and self.key_of(message)
        earlier = self._tasks.execute("SELECT key FROM tasks WHERE id = ?", [item]).fetchone()
        if key and (not item or (earlier and earlier[0] not in (None, key))):
            fault = f"the id {item} has two different texts" if item else "a text has no id"
            raise AcalError(f"{path.name}: {fault}.", Use("Name the ids' column", item_column=...))
        if not earlier or (key and not earlier[0]):
            self._tasks.execute("REPLACE INTO tasks VALUES (?, ?, ?)", [item or None, key, message])

    def prompts(self) -> Iterator[Prompt]:
        query = "SELECT key, message, id FROM tasks WHERE key NOT NULL ORDER BY key"
        for (key, message), rows in groupby(self._tasks.execute(query), lambda row: row[:2]):
            yield Prompt(key, message, [row[2] for row in rows])

    def not_sent(self) -> int:
        return int(
            self._tasks.execute("SELECT count(*) FROM tasks WHERE key IS NULL").fetchone()[0]
        )

    def replies(self, keys: Collection[str]) -> dict[str, Reply]:
        query = f"SELECT key, reply FROM replies WHERE key IN ({','.join('?' * len(keys))})"
        return {key: Reply(*json.loads(reply)) for key, reply in self._kept.execute(query, [*keys])}

    def spent(self) -> float:
        found = self._kept.execute("SELECT spent FROM accounts WHERE name = ?", [self.account])
        return sum(spent for (spent,) in found)

    @contextmanager
    def ledger(self) -> Iterator["_Ledger"]:
        yield (ledger := _Ledger(self))
        with self._kept:
            self._kept.execute("REPLACE INTO accounts VALUES (?, ?)", [self.account, ledger.spent])
            self._kept.executemany("REPLACE INTO replies VALUES (?, ?)", ledger.new)

    def write(self, write: Write) -> None:
        """In the file's order. A task that has no answer has empty cells."""
        tasks = self._tasks.execute("SELECT id, key FROM tasks WHERE id NOT NULL ORDER BY rowid")
        while part := list(islice(tasks, ROWS_AT_ONCE)):
            known = self.replies({key for _, key in part if key})
            write(self._table([(item, known.get(key, Reply())) for item, key in part]))

    def _table(self, replies: Iterable[tuple[str, Reply]]) -> pd.DataFrame:
        first, *more = self.form.questions
        rows: list[list[Any]] = []
        for item, reply in replies:
            found = dict(self.form.shares(reply.shares))
            for cells in (
                _long(found, self.form.questions) if more else [_wide(found.get(first), first)]
            ):
                rows.append([item, self.setup.llm, *cells])
        names = (
            ["question", "label", "probability"]
            if more
            else ["label", *(f"p_{x}" for x in first.labels)]
        )
        return pd.DataFrame(rows, columns=["item_id", "annotator_id", *names])


class _Ledger:
    """The run's lock keeps other processes out, so it needs no claims."""

    is_called_off = False

    def __init__(self, run: FileRun) -> None:
        self.spent, self.taken = run.spent(), run.replies
        self.new: list[tuple[str, str]] = []

    def claim(self, keys: Collection[str]) -> None:
        pass

    def release(self, replies: Mapping[str, Reply | None]) -> None:
        self.new += [(key, json.dumps(reply)) for key, reply in replies.items() if reply]


def _wide(shares: Floats | None, question: Question) -> list[Any]:
    if shares is None:
        return ["", *[np.nan] * len(question.labels)]
    return [question.labels[shares.argmax()], *shares]


def _long(found: Mapping[Question, Floats], questions: Iterable[Question]) -> Iterator[list[Any]]:
    """A row for each label that has a chance, since each question has other labels."""
    for question in questions:
        if (shares := found.get(question)) is None:
            yield [question.name, "", 0.0]
        else:
            yield from (
                [question.name, question.labels[at], shares[at]] for at in shares.nonzero()[0]
            )
