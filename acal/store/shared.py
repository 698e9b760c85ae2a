"""What PostgreSQL holds in place of a shared disk: models, scores, embeddings and settings.

On SQLite these tables stay empty. They refer to no project, so a restore leaves them alone, as it
does the files of a folder.
"""

import errno
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    LargeBinary,
    any_,
    bindparam,
    delete,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Mapped, mapped_column

from acal.model.cache import Batch, Failure
from acal.store.rows import Row

Connect = Callable[[], AbstractContextManager[Connection]]
"""Opens a transaction of its own, which commits when its block ends."""
_PART_BYTES = 4 * 2**20
_KEYS_A_QUERY = 2000
_KEYS = any_(bindparam("keys", type_=ARRAY(LargeBinary)))


class FilePart(Row):
    """Of a model version or of scores. A large encoder would not fit in one value."""

    __tablename__ = "model_files"
    folder: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    stamp: Mapped[int] = mapped_column(BigInteger)
    content: Mapped[bytes]


class Vector(Row):
    __tablename__ = "vectors"
    encoder: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class VectorFailure(Row):
    __tablename__ = "vector_failures"
    encoder: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)
    reason: Mapped[str]
    tries: Mapped[int]
    at: Mapped[float]


class SettingsPart(Row):
    __tablename__ = "shared_settings"
    name: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


SHARED_TABLES = {row.__tablename__ for row in (FilePart, Vector, VectorFailure, SettingsPart)}


@dataclass(frozen=True)
class DatabaseBlobs:
    """No copy of them is made on a worker's disk, where erasing a person could not reach it."""

    connect: Connect
    lock: Callable[[str], AbstractContextManager[None]]

    def place(self, folder: str) -> str:
        return "the database"

    def names(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        inside = (FilePart.folder + "/").startswith(prefix, autoescape=True)
        query = select(FilePart.folder + "/" + FilePart.name).where(inside, FilePart.number == 0)
        with self.connect() as connection:
            keys = connection.scalars(query)
            return sorted({key.removeprefix(prefix).partition("/")[0] for key in keys})

    def stamp(self, key: str) -> int | None:
        query = select(FilePart.stamp).where(_parts_of(key), FilePart.number == 0)
        with self.connect() as connection:
            return connection.scalar(query)

    def read(self, key: str) -> bytes:
        query = select(FilePart.content).where(_parts_of(key)).order_by(FilePart.number)
        with self.connect() as connection:
            parts = connection.scalars(query).all()
        if not parts:
            raise FileNotFoundError(errno.ENOENT, "No such file", key)
        return b"".join(parts)

    def write(self, key: str, content: bytes) -> None:
        folder, _, name = key.rpartition("/")
        self.add(folder, [(name, content)])

    def add(self, folder: str, contents: Iterable[tuple[str, bytes]]) -> None:
        with self.connect() as connection:
            for relative, content in contents:
                within, _, name = (key := f"{folder}/{relative}").rpartition("/")
                row = {"folder": within, "name": name, "stamp": time.time_ns()}
                connection.execute(delete(FilePart).where(_parts_of(key)))
                for number, start in enumerate(range(0, len(content) or 1, _PART_BYTES)):
                    part = {"number": number, "content": content[start : start + _PART_BYTES]}
                    connection.execute(insert(FilePart), row | part)

    def delete(self, keys: Iterable[str]) -> None:
        with self.connect() as connection:
            for key in keys:
                connection.execute(delete(FilePart).where(_parts_of(key)))

    def locked(self, folder: str) -> AbstractContextManager[None]:
        return self.lock(folder.replace("/", "-"))


@dataclass(frozen=True)
class DatabaseVectors:
    """One encoder's. Rows are written in the order of their keys, so workers cannot deadlock."""

    connect: Connect
    encoder: str

    def size(self) -> int:
        query = select(func.length(Vector.vector)).where(Vector.encoder == self.encoder)
        with self.connect() as connection:
            return connection.scalar(query.order_by(Vector.key).limit(1)) or 0

    def find(self, keys: Sequence[bytes]) -> Iterator[Batch]:
        query = select(Vector.key, Vector.vector).filter_by(encoder=self.encoder)
        with self.connect() as connection:
            for begin in range(0, len(keys), _KEYS_A_QUERY):
                asked = {"keys": keys[begin : begin + _KEYS_A_QUERY]}
                rows = connection.execute(query.where(Vector.key == _KEYS), asked)
                yield [(key, vector) for key, vector in rows]

    def add(self, rows: Batch) -> None:
        values = [{"encoder": self.encoder, "key": key, "vector": v} for key, v in sorted(rows)]
        mended = delete(VectorFailure).filter_by(encoder=self.encoder)
        with self.connect() as connection:
            connection.execute(insert(Vector).on_conflict_do_nothing(), values)
            keys = {"keys": [key for key, _ in rows]}
            connection.execute(mended.where(VectorFailure.key == _KEYS), keys)

    def failures(self) -> dict[bytes, Failure]:
        row = VectorFailure
        query = select(row.key, row.reason, row.tries, row.at).filter_by(encoder=self.encoder)
        with self.connect() as connection:
            return {key: Failure(why, n, at) for key, why, n, at in connection.execute(query)}

    def add_failures(self, reasons: Mapping[bytes, str], at: float) -> None:
        same = {"encoder": self.encoder, "tries": 1, "at": at}
        values = [{"key": key, "reason": reasons[key], **same} for key in sorted(reasons)]
        query = insert(VectorFailure)
        again = {"reason": query.excluded.reason, "tries": VectorFailure.tries + 1, "at": at}
        query = query.on_conflict_do_update(index_elements=["encoder", "key"], set_=again)
        with self.connect() as connection:
            connection.execute(query, values)

    def forget_failures(self) -> None:
        with self.connect() as connection:
            connection.execute(delete(VectorFailure).filter_by(encoder=self.encoder))


@dataclass(frozen=True)
class SharedStorage:
    connect: Connect
    lock: Callable[[str], AbstractContextManager[None]]

    def blobs(self) -> DatabaseBlobs:
        return DatabaseBlobs(self.connect, self.lock)

    def vectors(self, encoder: str) -> DatabaseVectors:
        return DatabaseVectors(self.connect, encoder)

    def settings(self) -> dict[str, str]:
        with self.connect() as connection:
            rows = connection.execute(select(SettingsPart.name, SettingsPart.text))
            return {name: text for name, text in rows}  # noqa: C416

    def put_settings(self, parts: Mapping[str, str]) -> None:
        """Parts that are not given stay as they are."""
        query = insert(SettingsPart)
        query = query.on_conflict_do_update(
            index_elements=["name"], set_={"text": query.excluded.text}
        )
        with self.connect() as connection:
            connection.execute(query, [{"name": n, "text": parts[n]} for n in sorted(parts)])


def _parts_of(key: str) -> ColumnElement[bool]:
    folder, _, name = key.rpartition("/")
    return (FilePart.folder == folder) & (FilePart.name == name)
