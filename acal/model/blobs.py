"""Where saved models and scores are kept: one interface, and its implementation in a folder.

The other implementation, in the database that workers share, is in `acal.store.shared`.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from typing import Protocol

from filelock import FileLock

from acal.files import replacing


class Blobs(Protocol):
    """Bytes under keys that read as paths, such as `models/v0001/heads.json`."""

    def place(self, folder: str) -> Path | str:
        """For messages."""

    def names(self, folder: str) -> list[str]:
        """What lies directly in it: blobs and other folders."""

    def stamp(self, key: str) -> int | None:
        """Moves whenever the blob is written. None if there is no such blob."""

    def read(self, key: str) -> bytes:
        """Raises `OSError` if it cannot be had."""

    def write(self, key: str, content: bytes) -> None:
        """Whole or not at all."""

    def add(self, folder: str, contents: Iterable[tuple[str, bytes]]) -> None:
        """A new folder of blobs, by name: all of them or none. Its parent is `locked`."""

    def delete(self, keys: Iterable[str]) -> None: ...

    def locked(self, folder: str) -> AbstractContextManager[None]:
        """Keeps out other processes that lock it."""


@dataclass(frozen=True)
class FolderBlobs:
    """A name that begins with a dot is a lock, or something that is still being written."""

    root: Path

    def place(self, folder: str) -> Path:
        return self.root / folder

    def names(self, folder: str) -> list[str]:
        return [path.name for path in (self.root / folder).glob("[!.]*")]

    def stamp(self, key: str) -> int | None:
        try:
            return (self.root / key).stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def read(self, key: str) -> bytes:
        return (self.root / key).read_bytes()

    def write(self, key: str, content: bytes) -> None:
        with replacing(self.root / key) as scratch:
            scratch.write_bytes(content)

    def add(self, folder: str, contents: Iterable[tuple[str, bytes]]) -> None:
        with replacing(self.root / folder) as scratch:
            scratch.mkdir()
            for name, content in contents:
                (scratch / name).write_bytes(content)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.root / key).unlink(missing_ok=True)

    @contextmanager
    def locked(self, folder: str) -> Iterator[None]:
        (path := self.root / folder).mkdir(parents=True, exist_ok=True)
        with FileLock(path / ".lock"):
            for abandoned in path.glob(".*.partial"):
                rmtree(abandoned, ignore_errors=True)
            yield
