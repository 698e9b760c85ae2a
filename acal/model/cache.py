"""Vectors on disk, by text. SQLite makes that safe for several processes and against a kill."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from acal.annotations import Mask, Vectors
from acal.errors import AcalError

KEYS_PER_QUERY = 900
BUSY_SECONDS = 120


class VectorCache:
    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, strings: Sequence[str]) -> tuple[Vectors, Mask]:
        """Vectors, zero where missing, and which were found. An empty cache gives no columns."""
        found = np.zeros(len(strings), dtype=bool)
        if not self.path.exists():
            return np.zeros((len(strings), 0), dtype=np.float32), found
        first: dict[bytes, int] = {}
        source = np.array([first.setdefault(_key(s), row) for row, s in enumerate(strings)], int)
        keys = list(first)
        with self._connection() as database:
            size = database.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone()
            vectors = np.zeros((len(strings), size[0] // 4 if size else 0), dtype=np.float32)
            for begin in range(0, len(keys) if size else 0, KEYS_PER_QUERY):
                asked = keys[begin : begin + KEYS_PER_QUERY]
                marks = ",".join("?" * len(asked))
                query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
                if stored := database.execute(query, asked).fetchall():
                    rows = [first[key] for key, _ in stored]
                    values = np.frombuffer(b"".join(vector for _, vector in stored), "<f4")
                    vectors[rows] = values.reshape(len(rows), -1)
                    found[rows] = True
        repeats = np.flatnonzero(source != np.arange(len(strings)))
        vectors[repeats] = vectors[source[repeats]]
        return vectors, found[source]

    def put(self, strings: Sequence[str], vectors: Vectors) -> None:
        """Store vectors. A text keeps the first one that it was given."""
        rows = zip(map(_key, strings), map(bytes, vectors.astype("<f4")), strict=True)
        with self._connection() as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as database:
                database.execute("PRAGMA page_size = 16384")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                )
                yield database
        except (OSError, sqlite3.Error) as error:
            raise AcalError(
                f"Cannot use the embedding cache {self.path}: {error}. Check its permissions and "
                "the free space on the disk. If it is damaged, delete it and it will be rebuilt."
            ) from error


def _key(string: str) -> bytes:
    return hashlib.blake2b(string.encode(errors="surrogatepass"), digest_size=16).digest()
