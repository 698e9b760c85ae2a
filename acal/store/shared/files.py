"""A shelf for model versions and scores, in the database."""

import errno
import io
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

from sqlalchemy import Connection, Select, delete, select
from sqlalchemy.dialects.postgresql import insert

from acal.files import scratch_folder
from acal.store.shared.tables import Connect, FilePart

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
