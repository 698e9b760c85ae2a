"""One project's published models. A version is a folder of JSON and safetensors files."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError

from acal.errors import AcalError
from acal.files import replacing
from acal.model import storage
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.trained import Model

FORMAT = 1
KEPT_VERSIONS = 3
_MANIFEST = "version.json"
_NAME = re.compile(r"v\d{4,}")


class Versions:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)

    def names(self) -> list[str]:
        """Oldest first, with those whose weights have been pruned."""
        found = [path.name for path in self.folder.glob("v*") if _NAME.fullmatch(path.name)]
        return sorted(found, key=lambda name: int(name[1:]))

    def latest(self) -> str | None:
        return next(reversed(self.names()), None)

    def publish(self, model: Model, facts: dict[str, Any]) -> str:
        """Save the model whole or not at all, with facts that JSON can hold. Returns its name."""
        with self._publishing():
            for abandoned in self.folder.glob(".*.partial"):
                rmtree(abandoned, ignore_errors=True)
            name = f"v{int((self.latest() or 'v0')[1:]) + 1:04d}"
            with replacing(self.folder / name) as scratch:
                scratch.mkdir()
                try:
                    storage.save(model, scratch)
                except SafetensorError as error:
                    raise OSError(str(error)) from error
                checksums = {path.name: _checksum(path) for path in sorted(scratch.iterdir())}
                manifest = {"format": FORMAT, "facts": facts, "checksums": checksums}
                (scratch / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
                for file in checksums:
                    # safetensors writes for the owner alone, and a worker may be another user.
                    (scratch / file).chmod((scratch / _MANIFEST).stat().st_mode)
            self._prune(self.names()[:-KEPT_VERSIONS])
        return name

    def forget(self) -> None:
        """Delete every version's weights. Their names and facts stay, so no name is used twice."""
        with self._publishing():
            self._prune(self.names())

    def facts(self, name: str) -> dict[str, Any]:
        return dict(self._manifest(name)["facts"])

    def heads(self, name: str) -> dict[str, Head]:
        """By question name. Needs neither torch nor the embedder."""
        with self._verified(name, storage.HEAD_FILES) as folder:
            return storage.load_heads(folder)

    def load(self, name: str, embedder: Embedder) -> Model:
        with self._verified(name, None) as folder:
            return storage.load(folder, embedder)

    def _prune(self, names: list[str]) -> None:
        for path in (path for name in names for path in (self.folder / name).iterdir()):
            if path.name != _MANIFEST:
                with suppress(OSError):
                    path.unlink()

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):
                yield
        except OSError as error:
            raise AcalError(
                f"Cannot publish a model in {self.folder}: {error.strerror or error}. "
                "Check the path, its permissions and the free space on the disk."
            ) from error

    def _manifest(self, name: str) -> dict[str, Any]:
        if not _NAME.fullmatch(name) or not os.path.lexists(self.folder / name):
            raise AcalError(
                f"There is no model version {name!r} in {self.folder}. "
                + (f"The latest is {self.latest()}." if self.latest() else "Train one first.")
            )
        try:
            manifest: dict[str, Any] = json.loads((self.folder / name / _MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise AcalError(
                    f"Model version {name} in {self.folder} has format {manifest['format']}, and "
                    f"this release reads up to {FORMAT}. Upgrade acal, or train a new version."
                )
            return {key: dict(manifest[key]) for key in ("facts", "checksums")}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(name, f"{_MANIFEST} cannot be read") from error

    @contextmanager
    def _verified(self, name: str, files: tuple[str, ...] | None) -> Iterator[Path]:
        checksums, folder = self._manifest(name)["checksums"], self.folder / name
        try:
            for file in files or checksums:
                if _checksum(folder / file) != checksums.get(file):
                    raise self._damaged(name, f"{file} does not match its checksum")
            yield folder
        except OSError as error:
            if name in self.names()[:-KEPT_VERSIONS]:
                raise AcalError(
                    f"Only the last {KEPT_VERSIONS} model versions keep their weights, and {name} "
                    f"is older. Use {self.latest()}."
                ) from error
            raise self._damaged(name, str(error)) from error

    def _damaged(self, name: str, reason: str) -> AcalError:
        return AcalError(
            f"Model version {name} in {self.folder} is damaged: {reason}. Train a new version."
        )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
