"""Writes that either happen whole or not at all, and leave nothing behind."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from acal.errors import AcalError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to create a file or folder at, and move that to `path` on success.

    A folder never replaces a folder that has something in it.
    """
    scratch = path.absolute().with_name(f".{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        for written in scratch.rglob("*") if scratch.is_dir() else [scratch]:
            if written.is_file():
                with written.open("r+b") as file:
                    os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise AcalError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the path, its permissions and the free space on the disk."
        ) from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        elif scratch.exists():
            scratch.unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder for the length of the block. If the process is killed, the next clears it."""
    clear_abandoned(parent)
    folder = parent / uuid.uuid4().hex
    with _holding(folder):
        folder.mkdir(mode=0o700)
        yield folder


def clear_abandoned(parent: Path) -> None:
    """They may hold the answers, or a model, of someone who has since been erased."""
    for folder in parent.glob("*/"):
        with suppress(Timeout, OSError), _holding(folder):
            pass


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """Keeps others from clearing the folder, and clears it at the end."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
