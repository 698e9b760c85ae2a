"""They refer to no project, so a restore leaves them alone, as it does the files of a folder."""

import errno
import io
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

from sqlalchemy import (
    BigInteger,
    Connection,
    LargeBinary,
    Select,
    any_,
    bindparam,
    delete,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Mapped, mapped_column

from acal.files import scratch_folder
from acal.model.cache import Batch, Failure
from acal.store.rows import Row

Connect = Callable[[], AbstractContextManager[Connection]]
"""Opens a transaction of its own, which commits when its block ends."""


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

_PART_BYTES = 4 * 2**20


@dataclass(frozen=True)
class DatabaseShelf:
    """No copy stays on a worker's disk, where erasing a person could not reach it."""

    connect: Connect
    lock: Callable[[str], AbstractContextManager[None]]
    scratch: Path
    folder: str
    place = "the database"

    def within(self, name: str) -> Self:
        return replace(self, folder=f"{self.folder}/{name}")

    def shelves(self) -> list[str]:
        prefix = f"{self.folder}/"
        inside = FilePart.folder.startswith(prefix, autoescape=True)
        with self.connect() as connection:
            found = connection.scalars(select(FilePart.folder).where(inside).distinct())
            return sorted({folder.removeprefix(prefix).partition("/")[0] for folder in found})

    def files(self) -> list[str]:
        query = select(FilePart.name).filter_by(folder=self.folder, number=0)
        with self.connect() as connection:
            return list(connection.scalars(query))

    def stamp(self, name: str) -> int | None:
        query = select(FilePart.stamp).filter_by(folder=self.folder, name=name, number=0)
        with self.connect() as connection:
            return connection.scalar(query)

    def read(self, name: str) -> bytes:
        with self.connect() as connection:
            parts = connection.scalars(self._parts(name)).all()
        if not parts:
            raise FileNotFoundError(errno.ENOENT, "No such file", name)
        return b"".join(parts)

    def write(self, name: str, content: bytes) -> None:
        with self.connect() as connection:
            self._put(connection, name, io.BytesIO(content))

    def copy_in(self, files: Mapping[str, Path]) -> None:
        """All of them or none, by their paths within this shelf."""
        with self.connect() as connection:
            for relative, path in files.items():
                folder, _, name = f"{self.folder}/{relative}".rpartition("/")
                with path.open("rb") as file:
                    replace(self, folder=folder)._put(connection, name, file)

    def delete(self, names: Collection[str]) -> None:
        query = delete(FilePart).filter_by(folder=self.folder).where(FilePart.name.in_(names))
        with self.connect() as connection:
            connection.execute(query)

    @contextmanager
    def opened(self, names: Collection[str]) -> Iterator[Path]:
        with scratch_folder(self.scratch) as scratch:
            (folder := scratch / Path(self.folder).name).mkdir()
            with self.connect() as connection:
                for name in names:
                    for part in connection.scalars(
                        self._parts(name).execution_options(yield_per=1)
                    ):
                        with (folder / Path(name).name).open("ab") as file:
                            file.write(part)
            yield folder

    @contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        with scratch_folder(self.scratch) as scratch:
            yield scratch
            self.within(name).copy_in({path.name: path for path in scratch.iterdir()})

    def locked(self) -> AbstractContextManager[None]:
        return self.lock(self.folder.replace("/", "-"))

    def _parts(self, name: str) -> Select[bytes]:
        query = select(FilePart.content).filter_by(folder=self.folder, name=name)
        return query.order_by(FilePart.number)

    def _put(self, connection: Connection, name: str, file: BinaryIO) -> None:
        place, read = {"folder": self.folder, "name": name}, partial(file.read, _PART_BYTES)
        connection.execute(delete(FilePart).filter_by(**place))
        number, content = 0, read()
        while content or not number:
            part = {"number": number, "stamp": time.time_ns(), "content": content}
            connection.execute(insert(FilePart), place | part)
            number, content = number + 1, read()


_KEYS_A_QUERY = 2000


_KEYS = any_(bindparam("keys", type_=ARRAY(LargeBinary)))


@dataclass(frozen=True)
class DatabaseVectors:
    """Rows are written in the order of their keys, so that two workers cannot deadlock."""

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
    scratch: Path

    def shelf(self, name: str) -> DatabaseShelf:
        return DatabaseShelf(self.connect, self.lock, self.scratch, name)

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
