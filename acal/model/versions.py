"""One project's published models. A version is a folder of JSON and safetensors files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from acal.errors import AcalError
from acal.model import storage
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.manifest import first_changed, seal
from acal.model.shelves import FolderShelf, Shelf
from acal.model.trained import Model

FORMAT = 2
KEPT_VERSIONS = 3
_MANIFEST = "version.json"
_NAME = re.compile(r"v\d{4,}")


class Versions:
    def __init__(self, shelf: Shelf | Path | str) -> None:
        self._shelf: Shelf = FolderShelf(Path(shelf)) if isinstance(shelf, Path | str) else shelf
        self.folder = self._shelf.place

    def names(self) -> list[str]:
        """Oldest first, with those whose weights have been pruned."""
        found = filter(_NAME.fullmatch, self._shelf.shelves())
        return sorted(found, key=lambda name: int(name[1:]))

    def latest(self) -> str | None:
        return next(reversed(self.names()), None)

    def publish(self, model: Model, facts: dict[str, Any]) -> str:
        """Save the model whole or not at all, with facts that JSON can hold. Returns its name."""
        with self._publishing():
            name = f"v{int((self.latest() or 'v0')[1:]) + 1:04d}"
            with self._shelf.adding(name) as scratch:
                try:
                    storage.save(model, scratch)
                except SafetensorError as error:
                    raise OSError(str(error)) from error
                seal(scratch, _MANIFEST, {"format": FORMAT, "facts": facts})
            self._prune(self.names()[:-KEPT_VERSIONS])
        return name

    def forget(self) -> None:
        """Delete every version's weights. Their names and facts stay, so no name is used twice."""
        with self._publishing():
            self._prune(self.names())

    def has_weights(self, name: str) -> bool:
        """False once it has been pruned or forgotten."""
        return self._shelf.within(name).stamp(storage.HEAD_FILES[0]) is not None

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
        for version in map(self._shelf.within, names):
            for file in set(version.files()) - {_MANIFEST}:
                with suppress(OSError):
                    version.delete([file])

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        try:
            with self._shelf.locked():
                yield
        except OSError as error:
            raise AcalError(
                f"Cannot publish a model in {self.folder}: {error.strerror or error}. "
                "Check the path, its permissions and the free space on the disk."
            ) from error

    def _manifest(self, name: str) -> dict[str, Any]:
        if not _NAME.fullmatch(name):
            raise self._unknown(name)
        try:
            manifest: dict[str, Any] = json.loads(self._shelf.within(name).read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise AcalError(
                    f"Model version {name} in {self.folder} has format {manifest['format']}, and "
                    f"this release reads up to {FORMAT}. Upgrade acal, or train a new version."
                )
            return {key: dict(manifest[key]) for key in ("facts", "checksums")}
        except (OSError, ValueError, KeyError, TypeError) as error:
            if name not in self.names():
                raise self._unknown(name) from None
            raise self._damaged(name, f"{_MANIFEST} cannot be read") from error

    @contextmanager
    def _verified(self, name: str, files: tuple[str, ...] | None) -> Iterator[Path]:
        checksums = self._manifest(name)["checksums"]
        try:
            with self._shelf.within(name).opened(files or checksums) as folder:
                if file := first_changed(folder, checksums, files or checksums):
                    raise self._damaged(name, f"{file} does not match its checksum")
                yield folder
        except OSError as error:
            if name in self.names()[:-KEPT_VERSIONS]:
                raise AcalError(
                    f"Only the last {KEPT_VERSIONS} model versions keep their weights, and {name} "
                    f"is older. Use {self.latest()}."
                ) from error
            raise self._damaged(name, str(error)) from error

    def _unknown(self, name: str) -> AcalError:
        return AcalError(
            f"There is no model version {name!r} in {self.folder}. "
            + (f"The latest is {self.latest()}." if self.latest() else "Train one first.")
        )

    def _damaged(self, name: str, reason: str) -> AcalError:
        return AcalError(
            f"Model version {name} in {self.folder} is damaged: {reason}. Train a new version."
        )
