"""One project's published models. A version is a folder of JSON and safetensors files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file

from acal.errors import AcalError
from acal.model.blobs import FolderShelf, Shelf
from acal.model.content import (
    load_content,
    read_settings,
    save_content,
    write_arrays,
    write_json,
)
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.manifest import first_changed, seal
from acal.model.training import Model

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
                    save(model, scratch)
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
        return self._shelf.within(name).stamp(HEAD_FILES[0]) is not None

    def facts(self, name: str) -> dict[str, Any]:
        return dict(self._manifest(name)["facts"])

    def heads(self, name: str) -> dict[str, Head]:
        """By question name. Needs neither torch nor the embedder."""
        with self._verified(name, HEAD_FILES) as folder:
            return load_heads(folder)

    def load(self, name: str, embedder: Embedder) -> Model:
        with self._verified(name, None) as folder:
            return load(folder, embedder)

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


HEAD_FILES = ("heads.json", "heads.safetensors")


def save(model: Model, folder: Path) -> None:
    questions, arrays = zip(*(head.to_stored() for head in model.heads.values()), strict=True)
    write_json(folder / "heads.json", {"questions": questions})
    write_arrays(
        folder / "heads.safetensors",
        {f"{n}.{key}": array for n, own in enumerate(arrays) for key, array in own.items()},
    )
    save_content(model.content, folder)


def load_heads(folder: Path) -> dict[str, Head]:
    saved = json.loads((folder / "heads.json").read_bytes())
    arrays = load_file(folder / "heads.safetensors")
    heads = {}
    for n, entry in enumerate(saved.pop("questions")):
        own = {key.partition(".")[2]: a for key, a in arrays.items() if key.startswith(f"{n}.")}
        # Format 1 keeps the ids that all questions share beside them.
        heads[entry["name"]] = Head.from_stored(saved | entry, own)
    return heads


def load(folder: Path, embedder: Embedder) -> Model:
    settings, images = read_settings(folder), embedder.images
    trained = settings.get("embedder", embedder.name), settings.get("images")
    given = embedder.name, {"encoder": images.name, "fields": images.fields} if images else None
    for what, then, now in zip(("embedder", "images"), trained, given, strict=True):
        if then != now:
            raise AcalError(
                f"Model version {folder.name} was trained with the {what} {then!r}, not {now!r}. "
                "Go back to that, or train a new version."
            )
    heads = load_heads(folder)
    questions = tuple(head.question for head in heads.values())
    priors = {name: head.prior for name, head in heads.items()}
    return Model(heads, load_content(folder, questions, priors, embedder))
