"""Vectors by string, in a file of SQLite or in the database that workers share."""

import hashlib
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from acal.data.annotations import Mask, Vectors
from acal.errors import AcalError

FORMAT = 1
_KEYS_PER_QUERY = 900
_BUSY_SECONDS = 120
TEXTS, IMAGES = "", "images"
"""The kinds of vector, each named by its subfolder. One model can make both."""
_TABLES = """
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS failures (key BLOB PRIMARY KEY, reason TEXT, tries INT, at REAL);
"""

Batch = Sequence[tuple[bytes, bytes]]
"""Keys with their vectors."""


class Failure(NamedTuple):
    reason: str
    tries: int
    at: float
    """The time of the last try, in seconds since 1970."""


class VectorRows(Protocol):
    """One model's vectors as bytes. They are safe for several processes, and against a kill."""

    def size(self) -> int:
        """Of a vector, in bytes; 0 while there is none."""

    def find(self, keys: Sequence[bytes]) -> Iterator[Batch]: ...

    def add(self, rows: Batch) -> None:
        """A key keeps the first vector that it was given, and loses its failure."""

    def failures(self) -> dict[bytes, Failure]: ...

    def add_failures(self, reasons: Mapping[bytes, str], at: float) -> None: ...

    def forget_failures(self) -> None: ...


class VectorCache:
    def __init__(self, rows: VectorRows | None) -> None:
        """With no rows, nothing is kept."""
        self._rows, self.keeps = rows, rows is not None

    @staticmethod
    def of(
        model: str, place: "VectorCache | Path | str | None", kind: str = TEXTS
    ) -> "VectorCache":
        """The cache that was given, or the one in that folder for the model of this name."""
        if isinstance(place, VectorCache):
            return place
        return VectorCache(None if place is None else VectorFile.of(model, Path(place) / kind))

    def get(self, strings: Sequence[str]) -> tuple[Vectors, Mask]:
        """Vectors, zero where missing, and which were found. An empty cache gives no columns."""
        found = np.zeros(len(strings), dtype=bool)
        if not (self._rows and (size := self._rows.size())):
            return np.zeros((len(strings), 0), dtype=np.float32), found
        first: dict[bytes, int] = {}
        source = np.array([first.setdefault(_key(s), row) for row, s in enumerate(strings)], int)
        vectors = np.zeros((len(strings), size // 4), dtype=np.float32)
        for stored in filter(None, self._rows.find(list(first))):
            rows = [first[key] for key, _ in stored]
            values = np.frombuffer(b"".join(vector for _, vector in stored), "<f4")
            vectors[rows] = values.reshape(len(rows), -1)
            found[rows] = True
        repeats = np.flatnonzero(source != np.arange(len(strings)))
        vectors[repeats] = vectors[source[repeats]]
        return vectors, found[source]

    def put(self, strings: Sequence[str], vectors: Vectors) -> None:
        """Store vectors. A text keeps the first one that it was given."""
        if self._rows and len(strings):
            contents = map(bytes, vectors.astype("<f4"))
            self._rows.add(list(zip(map(_key, strings), contents, strict=True)))

    def failures(self, strings: Sequence[str]) -> dict[str, Failure]:
        """Why some of these strings have no vector."""
        failed = self._rows.failures() if self._rows and strings else {}
        return {s: failed[key] for s in strings if (key := _key(s)) in failed} if failed else {}

    def put_failures(self, reasons: Mapping[str, str]) -> None:
        if self._rows and reasons:
            self._rows.add_failures({_key(s): why for s, why in reasons.items()}, time.time())

    def forget_failures(self) -> None:
        if self._rows:
            self._rows.forget_failures()


class VectorFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def of(model: str, folder: Path) -> "VectorFile":
        identity = model
        if (own := Path(model).expanduser()).is_dir():
            # A folder's model can be replaced under the same name.
            files = sorted(path for path in own.iterdir() if path.is_file())
            identity = repr([(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
        readable = re.sub(r"[^\w.-]", "_", Path(model).name)[:60]
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        return VectorFile(folder / f"{readable}-{digest}.v{FORMAT}.sqlite")

    def size(self) -> int:
        if not self.path.exists():
            return 0
        with self._connection() as database:
            found = database.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone()
        return int(found[0]) if found else 0

    def find(self, keys: Sequence[bytes]) -> Iterator[Batch]:
        with self._connection() as database:
            for begin in range(0, len(keys), _KEYS_PER_QUERY):
                asked = keys[begin : begin + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(asked))
                query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
                yield database.execute(query, asked).fetchall()

    def everything(self) -> Iterator[Batch]:
        with self._connection() as database:
            rows = database.execute("SELECT key, vector FROM vectors")
            while batch := rows.fetchmany(_KEYS_PER_QUERY):
                yield batch

    def add(self, rows: Batch) -> None:
        with self._connection() as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            database.executemany("DELETE FROM failures WHERE key = ?", (row[:1] for row in rows))

    def failures(self) -> dict[bytes, Failure]:
        if not self.path.exists():
            return {}
        with self._connection() as database:
            rows = database.execute("SELECT * FROM failures")
            return {key: Failure(*rest) for key, *rest in rows}

    def add_failures(self, reasons: Mapping[bytes, str], at: float) -> None:
        with self._connection() as database, database:
            database.executemany(
                "INSERT INTO failures VALUES (?, ?, 1, ?) ON CONFLICT (key) DO UPDATE "
                "SET reason = excluded.reason, tries = tries + 1, at = excluded.at",
                [(key, reason, at) for key, reason in reasons.items()],
            )

    def forget_failures(self) -> None:
        with self._connection() as database, database:
            database.execute("DELETE FROM failures")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as database:
                database.execute("PRAGMA page_size = 16384")
                database.executescript(_TABLES)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise AcalError(
                f"Cannot use the embedding cache {self.path}: {error}. Check its permissions and "
                "the free space on the disk. If it is damaged, delete it and it will be rebuilt."
            ) from error


def _key(string: str) -> bytes:
    return hashlib.blake2b(string.encode(errors="surrogatepass"), digest_size=16).digest()
