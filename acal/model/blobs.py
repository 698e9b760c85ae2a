"""Where saved models and scores are put: a folder here, or the database that workers share."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple, Protocol, Self

from filelock import FileLock

from acal.files import replacing


class Shelf(Protocol):
    """Named files, and named shelves within. A file that cannot be had raises `OSError`."""

    @property
    def place(self) -> Path | str:
        """For messages."""

    def within(self, name: str) -> Self: ...

    def shelves(self) -> list[str]: ...

    def files(self) -> list[str]: ...

    def stamp(self, name: str) -> int | None:
        """Moves whenever the file is written. None if there is no such file."""

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all."""

    def delete(self, names: Collection[str]) -> None: ...

    def opened(self, names: Collection[str]) -> AbstractContextManager[Path]:
        """A folder that has these files until the block ends, for libraries that want a path."""

    def adding(self, name: str) -> AbstractContextManager[Path]:
        """An empty folder, whose files become a shelf within this one: all of them or none.

        The caller holds `locked`.
        """

    def locked(self) -> AbstractContextManager[object]: ...


class ShelvedFile(NamedTuple):
    shelf: Shelf
    name: str

    def exists(self) -> bool:
        return self.shelf.stamp(self.name) is not None

    def read(self) -> bytes:
        return self.shelf.read(self.name)

    def write(self, content: bytes) -> None:
        self.shelf.write(self.name, content)

    def delete(self) -> None:
        self.shelf.delete([self.name])


@dataclass(frozen=True)
class FolderShelf:
    place: Path

    def within(self, name: str) -> "FolderShelf":
        return FolderShelf(self.place / name)

    def shelves(self) -> list[str]:
        return [path.name for path in self.place.glob("[!.]*") if path.is_dir()]

    def files(self) -> list[str]:
        return [path.name for path in self.place.glob("[!.]*") if path.is_file()]

    def stamp(self, name: str) -> int | None:
        try:
            return (self.place / name).stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def read(self, name: str) -> bytes:
        return (self.place / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        with replacing(self.place / name) as scratch:
            scratch.write_bytes(content)

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            (self.place / name).unlink(missing_ok=True)

    @contextmanager
    def opened(self, names: Collection[str]) -> Iterator[Path]:
        yield self.place

    @contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        with replacing(self.place / name) as scratch:
            scratch.mkdir()
            yield scratch

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.place.mkdir(parents=True, exist_ok=True)
        with FileLock(self.place / ".lock"):
            for abandoned in self.place.glob(".*.partial"):
                rmtree(abandoned, ignore_errors=True)
            yield
