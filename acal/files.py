"""Writes that either happen whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
