"""The checksums by which a saved model is known to be whole."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from acal.model.content import write_json


def seal(folder: Path, name: str, manifest: Mapping[str, object]) -> None:
    """Write the manifest `name`, with a checksum of every file that is in the folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    checksums = {path.relative_to(folder).as_posix(): checksum(path) for path in files}
    write_json(folder / name, {**manifest, "checksums": checksums}, indent=1)
    for path in files:
        # safetensors writes for the owner alone, and the reader may be another user.
        path.chmod((folder / name).stat().st_mode)


def first_changed(folder: Path, checksums: Mapping[str, str], files: Iterable[str]) -> str | None:
    """Raises OSError if a file cannot be read."""
    return next((file for file in files if checksum(folder / file) != checksums.get(file)), None)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
